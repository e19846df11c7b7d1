//! What a test can say, shown by the sample project.

use crate::one_test;
use crate::support::{COPY, Folder, utf16};

#[test]
fn the_sample_project_passes_on_any_number_of_threads() {
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/testing/sample");
    for jobs in ["-j 1", "-j 4"] {
        let ran = crate::support::finish(Folder::with_main("").test_command(jobs).arg(sample).spawn().unwrap());
        ran.showed(0, &["19 passed, 0 failed"]);
    }
}

#[test]
fn layout_prefixes_and_the_order_of_attributes_and_members_are_not_differences() {
    let input = r#"input = '<p:A xmlns:p="urn:a" x="1" y="2"><B>1</B></p:A>'"#;
    let out = "out = '''\n<q:A y=\"2\" x=\"1\" xmlns:q=\"urn:a\">\n  <B>1</B>\n</q:A>\n'''";
    one_test(COPY, &format!("{input}\n{out}")).test("").showed(0, &["1 passed"]);
    one_test(COPY, &format!("{input}\n{out}\nexact = true")).test("").showed(1, &["out: differs at byte 2"]);
    one_test(COPY, "input = '{\"a\":1,\"b\":2}'\nout = '{ \"b\": 2, \"a\": 1 }'").test("").showed(0, &["1 passed"]);
}

#[test]
fn files_as_windows_saves_them_mean_the_same() {
    let tests = "\u{feff}[[test]]\r\nname = 't'\r\nexpr = \"\"\"LENGTH('a\r\nb')\"\"\"\r\nwant = 3\r\n\r\n\
                 [[test]]\r\nname = 'u'\r\ninput = '<A/>'\r\nout.file = 'OUT.XML'\r\n";
    for bytes in [tests.as_bytes().to_vec(), utf16(tests)] {
        let folder = Folder::with_main(COPY);
        folder.write("M.TEST.TOML", bytes).write("OUT.XML", "\u{feff}<A/>\r\n").test("").showed(0, &["2 passed"]);
    }
}

#[test]
fn each_test_has_its_own_shared_variables() {
    let folder = Folder::with_main("");
    folder.write(
        "count.esql",
        "DECLARE n SHARED INT 0; CREATE FUNCTION Next() RETURNS INT BEGIN SET n = n + 1; RETURN n; END;",
    );
    folder.write("n.test.toml", "routine = 'Next'\n[[test]]\nname = 'a'\nwant = 1\n[[test]]\nname = 'b'\nwant = 1");
    folder.test("-j 1").showed(0, &["2 passed"]);
}

#[test]
fn an_error_that_a_test_cannot_reach_does_not_stop_it() {
    let folder = one_test(COPY, "input = '<A/>'\nout = '<A/>'\n[[test]]\nname = 'bad'\nroutine = 'Bad'\nwant = 1");
    folder.write("other.esql", "CREATE FUNCTION Bad() RETURNS INT BEGIN RETURN nowhere; END;");
    folder.test("").showed(2, &["1 passed, 1 failed", "other.esql:1:48"]);
}
