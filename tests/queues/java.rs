//! `LANGUAGE JAVA` routines, in each command.

use std::process::{Command, Output};

use crate::support::Site;

const ROUTINES: &str = r#"
CREATE FUNCTION Describe(a INTEGER, b FLOAT, c DECIMAL, d CHARACTER, e BLOB, f BIT, g BOOLEAN) RETURNS CHARACTER
    LANGUAGE JAVA EXTERNAL NAME "Routines.describe";
CREATE PROCEDURE Change(INOUT a DECIMAL, INOUT b BLOB, INOUT c BIT, OUT d CHARACTER, INOUT e INTEGER)
    LANGUAGE JAVA EXTERNAL NAME "Routines.change";
CREATE FUNCTION NextDay(a TIMESTAMP) RETURNS TIMESTAMP LANGUAGE JAVA EXTERNAL NAME "Routines.nextDay";
CREATE FUNCTION Twice(a INTEGER) RETURNS INTEGER LANGUAGE JAVA EXTERNAL NAME "Routines.twice";
CREATE FUNCTION Doubled(a CHARACTER) RETURNS CHARACTER LANGUAGE JAVA EXTERNAL NAME "Routines.twice";
CREATE FUNCTION Unfitting(a FLOAT) RETURNS FLOAT LANGUAGE JAVA EXTERNAL NAME "Routines.twice";
CREATE PROCEDURE Fail() LANGUAGE JAVA EXTERNAL NAME "Routines.fail";
CREATE PROCEDURE Absent() LANGUAGE JAVA EXTERNAL NAME "a.Missing.method";"#;

fn site() -> Site {
    let site = Site::new();
    site.write("app/routines.esql", ROUTINES).write("in.xml", "<a/>");
    site
}

/// With the classes in `classes`, and in `jar`.
fn compiled(jar: &str) -> Site {
    let site = site();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/queues/java/Routines.java");
    for (tool, arguments) in [("javac", &["-d", "classes", source][..]), ("jar", &["cf", jar, "-C", "classes", "."])] {
        assert!(Command::new(tool).current_dir(site.path("")).args(arguments).status().unwrap().success());
    }
    site
}

fn run(site: &Site, statements: &str) -> Output {
    site.module("Main", statements).run("run app -i in.xml")
}

fn said(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

#[test]
fn without_java_only_a_call_fails_and_it_says_what_to_install() {
    let site = site();
    let without_java = |statements| {
        site.module("Main", statements)
            .command("run app -i in.xml")
            .env("JAVA_HOME", site.path("app"))
            .output()
            .unwrap()
    };
    assert!(without_java("IF InputRoot.XMLNSC.a = 'never' THEN CALL Fail(); END IF;").status.success());
    let failed = without_java("CALL Fail();");
    assert_eq!(failed.status.code(), Some(1));
    assert!(said(&failed.stderr).contains("no Java was found"), "{}", said(&failed.stderr));
}

#[test]
#[ignore = "needs a JDK: see scripts/services"]
fn each_scalar_type_goes_in_and_comes_out() {
    let ran = run(
        &compiled("app/routines.jar"),
        "DECLARE a DECIMAL 1234567890123456789012345678901.230; DECLARE b BLOB X'0102'; DECLARE c BIT B'01';
        DECLARE d CHARACTER 'hidden'; DECLARE e INTEGER 5;
        SET OutputRoot.XMLNSC.r.a = Describe(1, 2.5, a, 'é😀', b, c, TRUE);
        SET OutputRoot.XMLNSC.r.b = Describe(NULL, NULL, NULL, NULL, NULL, NULL, NULL);
        CALL Change(a, b, c, d, e);
        SET OutputRoot.XMLNSC.r.c = Describe(e, NULL, a, d, b, c, FALSE);
        SET OutputRoot.XMLNSC.r.d = NextDay(TIMESTAMP '2024-02-28 23:59:58.125');
        SET OutputRoot.XMLNSC.r.e = Doubled(CAST(Twice(21) AS CHARACTER));",
    );
    let expected = "<r><a>1 2.5 1234567890123456789012345678901.230 é😀 2 {1} true</a>\
        <b>null null null null null null null</b>\
        <c>null null 1234567890123456789012345678902.230 was null 1 {1, 9} false</c>\
        <d>2024-02-29T23:59:58.125</d><e>4242</e></r>\n";
    assert_eq!(said(&ran.stdout), expected, "{}", said(&ran.stderr));
}

#[test]
#[ignore = "needs a JDK: see scripts/services"]
fn a_fault_is_an_exception_that_names_its_cause() {
    let site = compiled("routines.jar");
    site.write("esql.toml", "java.class-path = ['*']");
    let handled = "DECLARE CONTINUE HANDLER FOR SQLSTATE LIKE '%' SET OutputRoot.XMLNSC.r.a = 'caught';
        CALL Fail(); SET OutputRoot.XMLNSC.r.b = Twice(2);";
    assert_eq!(said(&run(&site, handled).stdout), "<r><a>caught</a><b>4</b></r>\n");
    let check = |statements, parts: &[&str]| {
        let report = said(&run(&site, statements).stderr);
        assert!(parts.iter().all(|part| report.contains(part)), "{report}");
    };
    check("CALL Fail();", &["BIP2917", "IllegalStateException", "ArithmeticException"]);
    check("CALL Absent();", &["BIP2943", "a.Missing", "class-path"]);
    check("DECLARE a FLOAT Unfitting(1);", &["twice(java.lang.Double)", "Routines.twice(java.lang.Long)"]);
    site.write("esql.toml", "java.class-path = ['lost.jar']");
    check("CALL Fail();", &["lost.jar"]);
}

#[test]
#[ignore = "needs a JDK: see scripts/services"]
fn routines_work_in_serve_at_the_prompt_and_in_tests() {
    let site = compiled("app/routines.jar");
    site.flow("F", "In -> Main -> Out", &["In MQInput queueName=IN", "Main Compute", "Out MQOutput queueName=OUT"]);
    site.module("Main", "SET OutputRoot.XMLNSC.r = Twice(4);").put("IN", "").serve();
    assert_eq!(site.bodies("OUT"), ["<r>8</r>"]);
    assert_eq!(said(&site.run("eval Twice(5) --load app").stdout).trim(), "10");
    let tests =
        "sources = 'routines.esql'\nclass_path = ['../classes']\n[[test]]\nname = 'n'\nexpr = 'Twice(6)'\nwant = 12";
    let tested = site.write("app/a.test.toml", tests).run("test app");
    assert!(tested.status.success(), "{}{}", said(&tested.stdout), said(&tested.stderr));
}
