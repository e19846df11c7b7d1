//! Entries from standard input.

use crate::support::{Folder, Ran};

fn on(message: &str, script: &str) -> Ran {
    Folder::new().run(&["repl", message, "--load", "m.esql"], script)
}

#[test]
fn state_outlives_redefinitions_and_errors() {
    let script = "\u{feff}DECLARE n INT 2;\r
DECLARE second REFERENCE TO InputBody.Data.items.Item[2];
SET OutputRoot.JSON.Data.kept = counted();
CREATE FUNCTION f(a INT) RETURNS INT
BEGIN

  RETURN a * n;
END;
f(10)
CREATE FUNCTION f(a INT) RETURNS INT RETURN a + n;
CREATE FUNCTION f(a INT) RETURNS INT RETURN undeclared;
BEGIN ATOMIC SET n = 3; SET n = 1 / 0; END;
f(10)
DECLARE pointer REFERENCE TO n; SET pointer = 4;
f(10)
DECLARE n INT n + 1;
LIST{f(10), second.sku, counted(), OutputRoot.JSON.Data.kept}";
    on("o.json", script).ended(2, "20\n13\n14\n[1] 15\n[2] 'b'\n[3] 2\n[4] 1\n", &["undeclared", "BIP2450"]);
}

#[test]
fn the_status_is_that_of_the_gravest_problem() {
    on("o.json", "1\n").ended(0, "1\n", &[]);
    on("o.json", "1 / 0\n2").ended(1, "2\n", &["script line 1"]);
    on("o.json", "1\nIF TRUE THEN\n").ended(2, "1\n", &["script line 2"]);
    on("o.json", ":quit\n1 / 0").ended(0, "", &[]);
}

#[test]
fn a_path_that_finds_nothing_says_what_is_there() {
    for (message, entry, advice) in [
        ("o.json", "InputBody.Data.Items", "case-sensitive: write items"),
        ("o.json", "InputBody.items", "write Data.items"),
        ("o.json", "LENGTH(InputBody.Data.items.sku)", "write Item[1].sku"),
        ("o.json", "InputBody.Data.items.Item[3]", "has only 2 Item"),
        ("o.json", "InputBody.Data.other", "it has items, note, none"),
        ("o.xml", "InputBody.Order", "write {'urn:shop'}:Order"),
        ("o.xml", "DECLARE q NAMESPACE 'urn:shop'; SET Environment.a = InputBody.Order;\nNULL", "write q:Order"),
        ("o.xml", "DECLARE q NAMESPACE 'urn:shop';\nInputBody.s:Order", "may not be declared: write q:Order"),
    ] {
        on(message, entry).ended(0, "NULL\n", &[advice]);
    }
}

#[test]
fn commands_move_about_and_print_paths_that_work() {
    let path = "InputRoot.XMLNSC.s:Order.Item[2].\"unit-price\"";
    let script = format!(":namespaces\n:cd s:Order.Item[2]\nls\n:json\n:cd ..\n:pwd\n:find 2\n{path}\n:hex id");
    let expected = format!(
        "DECLARE s NAMESPACE 'urn:shop';
InputRoot.XMLNSC.s:Order.Item[2]
  \"unit-price\" = '2'
{{
  \"unit-price\": \"2\"
}}
InputRoot.XMLNSC.s:Order
{path} = '2'
'2'
00000000  37                                               7
"
    );
    on("o.xml", &script).ended(0, &expected, &[]);
}

#[test]
fn a_module_that_fails_leaves_its_messages_trees_and_variables() {
    let sent = "→ out1: {\"sku\":\"a\",\"part\":25}\n";
    let locals = "row1 REFERENCE TO InputRoot.JSON.Data.items.Item[2]\ndivisor INTEGER = 0\n";
    let script = "OutputRoot.JSON.Data.sku\npart(InputBody.Data.items.Item) + whole + divisor";
    let expected = format!("{sent}[1] {sent}{locals}'b'\n125\n");
    on("o.json", &format!(":run\n:sent\n:debug\n{script}")).ended(1, &expected, &["BIP2450"]);
    let debugged = Folder::new().run(&["run", "m.esql", "-i", "o.json", "--debug"], script);
    debugged.ended(1, &format!("{{\"sku\":\"a\",\"part\":25}}\n{locals}'b'\n125\n"), &["BIP2450"]);
}

#[test]
fn a_typed_module_runs_and_its_output_is_saved() {
    let folder = Folder::new();
    let script = "CREATE COMPUTE MODULE m CREATE FUNCTION Main() BEGIN CALL later(); RETURN TRUE; END; END MODULE;
CREATE PROCEDURE later() SET OutputRoot.XMLNSC.a = 1;
:run
:save 'out put.xml'";
    folder.run(&["repl"], script).ended(0, "→ out: <a>1</a>\n", &["later"]);
    assert_eq!(std::fs::read_to_string(folder.0.path().join("out put.xml")).unwrap(), "<a>1</a>");
}

#[test]
fn text_from_a_message_is_escaped_wherever_it_is_shown() {
    let script = "InputBody.Data.note\n:tree\n:trace\n:ls Data\n:find note\nCAST(InputBody.Data.note AS INT)
DECLARE t CHAR InputBody.Data.note;\n:vars\nInputBody.{t}\nTHROW USER EXCEPTION VALUES(t);\nLOG EVENT VALUES(t);
SET OutputRoot.BLOB.BLOB = CAST(t AS BLOB CCSID 1208); PROPAGATE TO LABEL t;";
    let Ran { output, errors, .. } = on("o.json", script);
    assert!(!output.contains('\x1b') && !errors.contains('\x1b'), "{output:?} {errors:?}");
    assert_eq!(output.matches("x\\u{1b}[2Jy").count(), 8, "{output}");
}

#[test]
fn views_of_a_large_message_stop_long_before_its_fault() {
    let folder = Folder::new();
    folder.write("big.xml", &format!("<list>{}<broken", "<row><name>some text</name></row>".repeat(300_000)));
    let ran = folder.run(
        &["repl", "big.xml"],
        ":tree\n:ls list\n:xml\n:hex\n:find name\nInputBody.list.row[]\nInputBody.list.Row[1].x",
    );
    assert!(ran.output.lines().count() < 400 && ran.output.contains("not yet parsed"), "{ran:?}");
    assert_eq!(
        (ran.status, ran.errors.matches("  × ").count()),
        (1, 1),
        "only the last entry reads on: {}",
        ran.errors
    );
}

#[test]
fn the_limit_bounds_a_list_until_it_is_off() {
    let list = "InputBody.Data.items.Item[]";
    let expected =
        "[1] Item\n  … 2 fields\n… 2 members in all\n[1] Item\n  sku = 'a'\n  n = 4\n[2] Item\n  sku = 'b'\n  n = 0\n";
    on("o.json", &format!(":limit 2\n{list}\n:limit off\n{list}")).ended(0, expected, &[]);
}

#[test]
fn a_filter_that_fails_is_opened_with_its_own_names() {
    let folder = Folder::new();
    folder
        .write("f.esql", "CREATE FILTER MODULE f CREATE FUNCTION Main() RETURNS BOOLEAN RETURN 1 / 0 = 1; END MODULE;");
    let ran = folder.run(&["run", "f.esql", "-i", "o.json", "--debug"], "Body.Data.items.Item.n\n:pwd");
    ran.ended(1, "4\nInputRoot.JSON\n", &["BIP2450"]);
}

#[test]
fn help_and_bytecode_are_shown() {
    let ran = on("o.json", ":help substring\n:help counted\n:bytecode counted\n:bytecode SET calls = 1");
    let parts = ["SUBSTRING(", "counted() RETURNS INT\n  at m.esql:3", "shop.counted\n", "SetPart"];
    assert!(ran.status == 0 && parts.iter().all(|part| ran.output.contains(part)), "{ran:?}");
}
