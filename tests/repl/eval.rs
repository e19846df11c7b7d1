//! `esql eval`, and `esql completions`.

use crate::support::Folder;

#[test]
fn each_kind_of_result_is_printed_for_a_script() {
    let folder = Folder::new();
    for (expression, input, expected) in [
        ("-1 - 2", "o.json", "-3\n"),
        ("'it''s'", "o.json", "it's\n"),
        ("DATE '2024-03-09'", "o.json", "2024-03-09\n"),
        ("InputBody.Data.absent", "o.json", "NULL\n"),
        ("InputBody.Data.absent[]", "o.json", ""),
        ("InputBody.Data.none", "o.json", "[]\n"),
        ("InputBody.Data.note", "o.json", "x\x1b[2Jy\n"),
        ("InputBody.Data.items.Item[2]", "o.json", "{\"sku\":\"b\",\"n\":0}\n"),
        ("SELECT ITEM I.sku FROM InputBody.Data.items.Item[] AS I", "o.json", "a\nb\n"),
        ("SELECT I.n + 1 AS m FROM InputBody.Data.items.Item[] AS I", "o.json", "{\"m\":5}\n{\"m\":1}\n"),
        ("DECLARE s NAMESPACE 'urn:shop'; InputBody.s:Order.id;", "o.xml", "7\n"),
        ("InputBody.*:Order.Item[<]", "o.xml", "<Item><unit-price>2</unit-price></Item>\n"),
    ] {
        folder.run(&["eval", expression, "-i", input], "").ended(0, expected, &[]);
    }
}

#[test]
fn the_format_can_be_chosen() {
    let folder = Folder::new();
    let run = |format| folder.run(&["eval", "ROW('a' AS b)", "--output-format", format], "");
    run("xml").ended(0, "<Root><b>a</b></Root>\n", &[]);
    run("tree").ended(0, "( ['MQROOT' : 0x0]\n  (0x03000000:NameValue):b = 'a' (CHARACTER)\n)\n", &[]);
    folder.run(&["eval", "'a\"'", "--output-format", "json"], "").ended(0, "\"a\\\"\"\n", &[]);
}

#[test]
fn standard_input_is_the_message_of_an_expression_that_names_one() {
    Folder::new().run(&["eval", "InputRoot.JSON.Data.a"], r#"{"a":1}"#).ended(0, "1\n", &[]);
}

#[test]
fn the_status_tells_an_exception_from_a_mistake() {
    let folder = Folder::new();
    folder.run(&["eval", "1 / 0"], "").ended(1, "", &["BIP2450"]);
    folder.run(&["eval", "1 +"], "").ended(2, "", &["missing"]);
    folder.run(&["eval", "1", "-i", "absent.xml"], "").ended(2, "", &["absent.xml"]);
}

#[test]
fn completions_name_the_options() {
    let ran = Folder::new().run(&["completions", "bash"], "");
    assert!(ran.status == 0 && ran.output.contains("--output-format"), "{ran:?}");
}
