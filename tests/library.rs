//! The library, as a Rust program uses it.

use std::thread;

use esql::{Builder, Domain, Error, ErrorKind, Module, Results};

const THREE_FORMATS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/three-formats");

fn with_main(declarations: &str, statements: &str) -> Builder {
    let main = format!("CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN {statements} RETURN TRUE; END;");
    Module::builder().text("m.esql", &format!("CREATE COMPUTE MODULE m {declarations} {main} END MODULE;"))
}

#[track_caller]
fn body(outcome: Result<Results, Error>) -> String {
    String::from_utf8(outcome.unwrap().messages.remove(0).body).unwrap()
}

#[test]
fn threads_run_one_module_and_share_its_variables() {
    let statements = "BEGIN ATOMIC SET seen = seen + 1; SET OutputRoot.BLOB.BLOB = CAST(seen AS BLOB); END;";
    let module = with_main("DECLARE seen SHARED INTEGER 0;", statements).compile().unwrap();
    let work = || {
        let mut runner = module.runner();
        [(); 100].map(|()| runner.run(Domain::Blob, "").unwrap().messages.remove(0).body)
    };
    let mut counts = thread::scope(|scope| [(); 4].map(|()| scope.spawn(work)).map(|it| it.join().unwrap())).concat();
    counts.sort_unstable();
    assert_eq!(counts, (1..=400_i64).map(i64::to_be_bytes).collect::<Vec<_>>());
}

#[test]
fn a_run_gives_destinations_and_log_lines_and_an_exception_spoils_only_its_own() {
    let statements = "LOG EVENT VALUES('here'); SET OutputRoot = InputRoot; PROPAGATE TO TERMINAL 'out1';
        SET OutputRoot.JSON.Data.q = 6 / InputRoot.JSON.Data.Item;";
    let module = with_main("", statements).compile().unwrap();
    let mut runner = module.runner();
    let error = runner.run(Domain::Json, "[0]").unwrap_err();
    assert_eq!((error.kind(), error.numbers().last()), (ErrorKind::Exception, Some(&2450)));
    let Results { messages, log, .. } = runner.run(Domain::Json, "[2]").unwrap();
    let sent: Vec<_> = messages.iter().map(|message| (&*message.destination, &*message.body)).collect();
    assert_eq!(sent, [("out1", &b"[2]"[..]), ("out", br#"{"q":3}"#)]);
    std::assert_matches!(&log[..], [line] if line.contains("'here'"), "{log:?}");
}

#[test]
fn what_stops_compiling_is_named() {
    let external = || with_main("DECLARE n EXTERNAL INTEGER;", "SET Environment.n = n;");
    for (builder, kind, text) in [
        (with_main("", "SET x = 1;"), ErrorKind::Source, "m.esql:1:"),
        (Module::builder().path("absent.esql"), ErrorKind::Setup, "absent.esql"),
        (with_main("", "").module("other"), ErrorKind::Setup, "other"),
        (with_main("", "").schema("absent.xsd"), ErrorKind::Setup, "absent.xsd"),
        (with_main("", "").validate(true), ErrorKind::Setup, "cannot validate"),
        (external(), ErrorKind::Setup, r#"external("n""#),
        (external().external("n", "many"), ErrorKind::Setup, "'many'"),
    ] {
        let error = builder.compile().unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(text), "{error}");
    }
}

#[test]
fn dfdl_schemas_parse_and_write() {
    let file = |name: &str| std::fs::read_to_string(format!("{THREE_FORMATS}/{name}")).unwrap();
    let builder = Module::builder().path(THREE_FORMATS).schema(THREE_FORMATS);
    let invoice = builder.clone().module("Invoice").compile().unwrap();
    assert_eq!(
        body(invoice.runner().run(Domain::Dfdl("CsvOrder"), file("order.csv"))),
        file("invoice.json").trim_end()
    );
    let convert = builder.module("Convert").external("target", "FixedOrder").compile().unwrap();
    assert_eq!(body(convert.runner().run(Domain::Xmlnsc, file("order.xml"))), file("order.txt"));
}

#[test]
fn xml_is_validated_only_when_that_is_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let schema = r#"<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="n" type="int"/></schema>"#;
    std::fs::write(folder.path().join("n.xsd"), schema).unwrap();
    let builder = with_main("", "SET OutputRoot = InputRoot;").schema(folder.path());
    let [lax, strict] = [false, true].map(|validates| builder.clone().validate(validates).compile().unwrap());
    assert_eq!(body(lax.runner().run(Domain::Xmlnsc, "<n>x</n>")), "<n>x</n>");
    assert_eq!(body(strict.runner().run(Domain::Xmlnsc, "<n>1</n>")), "<n>1</n>");
    assert_eq!(body(strict.runner().run(Domain::Json, "[]")), "[]");
    assert!(strict.runner().run(Domain::Xmlnsc, "<n>x</n>").unwrap_err().numbers().contains(&5025));
}

/// A test's thread has Rust's default stack.
#[test]
fn no_message_overflows_an_ordinary_stack() {
    for target in ["XMLNSC.r", "XMLNS.r", "JSON.Data"] {
        let statements = format!("SET OutputRoot.{target} = InputBody; SET Environment.copy = OutputRoot;");
        let module = with_main("", &statements).compile().unwrap();
        for (domain, open, close) in [(Domain::Xmlnsc, "<a>", "</a>"), (Domain::Json, r#"{"a":"#, "}")] {
            let run = |depth| module.runner().run(domain, open.repeat(depth) + "1" + &close.repeat(depth));
            assert!(body(run(990)).len() > 990);
            assert_eq!(run(100_000).unwrap_err().kind(), ErrorKind::Exception);
        }
    }
}
