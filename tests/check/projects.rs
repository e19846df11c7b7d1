//! Projects on disk, and their libraries.

use crate::{answer, check, descriptor, esql, folder, function, module};

fn project(name: &str, references: &[&str]) -> String {
    let references: String = references.iter().map(|name| format!("<project>{name}</project>")).collect();
    format!(
        "\u{feff}<projectDescription><name>{name}</name><projects>{references}</projects><natures>\r\n\
         <nature>com.ibm.etools.msgbroker.tooling.messageBrokerProjectNature</nature></natures></projectDescription>"
    )
}

#[test]
fn a_project_brings_in_the_libraries_beside_it_and_theirs() {
    let root = folder(&[
        ("App/application.descriptor", &descriptor("Shared")),
        ("App/main.ESQL", &module("Main", "outer()")),
        ("App/bin/main.ESQL", &module("Main", "'a copy'")),
        ("renamed/.project", &project("Shared", &["Static"])),
        ("renamed/outer.esql", &function("outer", "inner()")),
        ("Static/.project", &project("Static", &["Shared"])),
        ("Static/inner.esql", &(function("inner", "'deep'") + &module("Other", "'other'"))),
    ]);
    assert_eq!(answer(&root, "App"), "deep");
    assert_eq!(answer(&root, "App/main.ESQL"), "deep");
    assert_eq!(answer(root.path().join("App"), "."), "deep");
    assert_eq!(check(&root, "App"), (0, vec![]));
    assert_eq!(esql(&root, "check . App").errors, "checked 3 files: 0 errors, 0 warnings\n");
}

#[test]
fn the_nearest_library_of_a_name_wins() {
    let root = folder(&[
        (".git/HEAD", ""),
        ("one/libs/Lib/.project", &project("Lib", &[])),
        ("one/libs/Lib/lib.esql", &function("which", "'one'")),
        ("two/apps/App/.project", &project("App", &["Lib"])),
        ("two/apps/App/main.esql", &module("Main", "which()")),
        ("two/libs/Lib/.project", &project("Lib", &[])),
        ("two/libs/Lib/lib.esql", &function("which", "'two'")),
    ]);
    assert_eq!(answer(&root, "."), "two");
    assert_eq!(answer(&root, "two/apps/App"), "two");
    assert_eq!(answer(&root, "two/apps/App one/libs/Lib"), "one");
}

#[test]
fn only_errors_that_the_module_reaches_or_in_a_named_file_block_a_run() {
    let root = folder(&[
        ("A/.project", &project("A", &[])),
        ("A/good.esql", &(module("Good", "helper()") + &function("helper", "'a'") + &function("unused", "nothing"))),
        ("A/broken.esql", "CREATE FUNCTION ("),
        ("B/.project", &project("B", &[])),
        ("B/bad.esql", &(module("Bad", "helper()") + &function("helper", "nothing"))),
        ("B/twice.esql", &(module("Twice", "again()") + &function("again", "'1'") + &function("again", "'2'"))),
    ]);
    assert_eq!(answer(&root, ". --module Good"), "a");
    for (arguments, cause) in [
        (". --module Bad", "nothing is not declared"),
        (". --module Twice", "again is already defined"),
        ("A/good.esql", "nothing is not declared"),
        ("A A/broken.esql --module Good", "broken.esql"),
        ("B", "choose a module with --module: Bad, Twice"),
    ] {
        let outcome = esql(&root, &format!("run {arguments} -i in.json"));
        assert!(outcome.status == 2 && outcome.errors.contains(cause), "{arguments}: {}", outcome.errors);
    }
}

#[test]
fn a_library_that_does_not_parse_is_reported_once_and_has_no_echoes() {
    let root = folder(&[
        ("A/.project", &project("A", &["Lib"])),
        ("A/a.esql", &module("A", "helper()")),
        ("B/.project", &project("B", &["Lib"])),
        ("B/b.esql", &module("B", "helper() || misspelt")),
        ("B/c.esql", &module("C", "misspelt")),
        ("Lib/.project", &project("Lib", &[])),
        ("Lib/lib.esql", &function("helper", "'a' ||")),
    ]);
    let (own, syntax) = ("B/c.esql:2 error undeclared-name".to_owned(), "Lib/lib.esql:1 error syntax".to_owned());
    assert_eq!(check(&root, "."), (2, vec![own, syntax.clone()]));
    assert_eq!(check(&root, "A"), (2, vec![syntax.clone()]));
    assert_eq!(check(&root, ". --syntax-only"), (2, vec![syntax]));
}

#[test]
fn a_missing_library_is_an_error_only_where_names_are_missing_too() {
    let root = folder(&[
        ("Needs/.project", &project("Needs", &["Gone"])),
        ("Needs/a.esql", &(module("A", "gone.first()") + &module("B", "second()"))),
        ("Spares/.project", &project("Spares", &["Java"])),
        ("Spares/a.esql", &module("A", "'a'")),
    ]);
    assert_eq!(check(&root, "Needs"), (2, vec!["Needs/.project:1 error missing-library".into()]));
    assert!(esql(&root, "check Needs").output.contains("Gone, which Needs references, was not found"));
    let warning = vec!["Spares/.project:1 warning missing-library".to_owned()];
    assert_eq!(check(&root, "Spares"), (0, warning.clone()));
    assert_eq!(check(&root, "Spares --deny-warnings"), (2, warning));
    assert_eq!(check(&root, "Spares --deny-warnings --allow missing-library"), (0, vec![]));
}

#[test]
fn a_deployed_application_sees_the_static_libraries_inside_it() {
    let root = folder(&[
        ("App/application.descriptor", "<appDescriptor/>"),
        ("App/main.esql", &module("Main", "packed()")),
        ("App/Lib/library.descriptor", "<libDescriptor/>"),
        ("App/Lib/lib.esql", &function("packed", "'inside'")),
    ]);
    assert_eq!(answer(&root, "App"), "inside");
}

#[test]
fn bad_paths_and_descriptors_are_reported_and_the_rest_is_checked() {
    let root = folder(&[("App/.project", "<projectDescription"), ("App/a.esql", "?"), ("empty/notes.txt", "")]);
    let expected = ["absent:1 error unreadable", "App/.project:1 warning bad-descriptor", "App/a.esql:1 error syntax"];
    assert_eq!(check(&root, "absent App"), (2, expected.map(String::from).into()));
    let outcome = esql(&root, "check empty");
    assert_eq!((outcome.status, &*outcome.errors), (2, "error: there is no .esql file in empty\n"));
}

#[test]
fn the_deprecated_bitstream_function_gives_a_body() {
    let root = folder(&[("a.esql", &module("A", "CAST(BITSTREAM(InputBody) AS CHARACTER CCSID 1208)"))]);
    assert_eq!(answer(&root, "a.esql"), "{}");
}

#[test]
fn each_flow_is_drawn_as_well_formed_svg_with_its_subflows() {
    let main = "wires = ['In -> <a&b> -> Sub', 'In.failure -> Odd']
        nodes = { In.type = 'HTTPInput', '<a&b>'.type = 'Passthrough', Sub.subflow = 'S.subflow.toml', Odd.type = 'Odd' }";
    let inner = "wires = ['Input -> Output']\nnodes = { Input.type = 'Input', Output.type = 'Output' }";
    let site = folder(&[("app/a b.flow.toml", main), ("app/S.subflow.toml", inner)]);
    let drawn = esql(&site, "check app --svg out");
    assert_eq!((drawn.status, drawn.output.trim().replace('\\', "/")), (0, "out/app.a_b.svg".into()));
    let text = std::fs::read_to_string(site.path().join("out/app.a_b.svg")).unwrap();
    let svg = roxmltree::Document::parse(&text).unwrap();
    let titles: Vec<_> = svg.descendants().filter(|it| it.has_tag_name("title")).filter_map(|it| it.text()).collect();
    let nodes = ["<a&b> (Passthrough)", "In (HTTPInput)", "Odd (Odd, which is not supported)", "Sub (Subflow)"];
    assert_eq!(titles, [&["app/a b"], &nodes[..], &["Input (Input)", "Output (Output)"]].concat());
    assert_eq!(svg.descendants().filter(|it| it.has_attribute("data-wire")).count(), 4);
    assert!(text.contains(">failure<") && text.contains(">Subflow Sub<"));
}

#[test]
fn a_descriptor_may_be_deep_but_not_endlessly_wide() {
    let deep = format!("<a>{}{}</a>", "<b>".repeat(60_000), "</b>".repeat(60_000));
    let wide = format!("<a {}/>", (0..6_000).map(|n| format!("a{n}='' ")).collect::<String>());
    let checked = |text: &str| {
        let root = folder(&[("App/application.descriptor", text), ("App/main.esql", &module("Main", "'a'"))]);
        esql(root.path(), "check App")
    };
    assert_eq!(checked(&deep).errors, "checked 1 file: 0 errors, 0 warnings\n");
    let refused = checked(&wide);
    assert!(format!("{}{}", refused.output, refused.errors).contains("too many attributes"), "{}", refused.errors);
}
