//! Each kind of expectation can fail, and says why. So does a test file that is wrong.

use crate::one_test;
use crate::support::{COPY, Folder};

#[test]
fn a_difference_is_shown_by_its_path() {
    let cases = [
        ("<A><B>1</B><B>2</B></A>", "<A><B>1</B><B>3</B></A>", "Root.XMLNSC.A.B[2]: expected '3' but got '2'"),
        ("<A><B>1</B></A>", "<A><B>1</B><C>2</C></A>", "Root.XMLNSC.A.C: is missing; expected '2'"),
        ("<A><B>1</B><C>2</C></A>", "<A><B>1</B></A>", "Root.XMLNSC.A.C: is not expected; got '2'"),
        ("<A><B/><C/></A>", "<A><C/><B/></A>", "Root.XMLNSC.A.B: comes before C"),
        ("<A b=\"1\"/>", "<A><b>1</b></A>", "Root.XMLNSC.A.(XMLNSC.Attribute)b: is not expected"),
        ("<A xmlns=\"urn:a\"/>", "<A/>", "Root.XMLNSC.{'urn:a'}:A: is not expected"),
        ("<A>x<B/>y</A>", "<A>x<B/>z</A>", "expected 'z' but got 'y'"),
        ("<A> </A>", "<A/>", "expected '' but got ' '"),
        ("{\"a b\":1}", "{\"a b\":\"1\"}", "Root.JSON.Data.\"a b\": expected '1' but got 1"),
        ("{\"a\":[]}", "{\"a\":{}}", "Root.JSON.Data.a: expected an object but got an array"),
        ("{\"a\":null}", "{\"a\":{}}", "expected an object but got null"),
        ("[1,2]", "[2,1]", "Root.JSON.Data.Item[1]: expected 2 but got 1"),
        ("<A/>", "<A>", "differs at byte 3"),
        ("abc", "abd", "differs at byte 3"),
    ];
    for (input, out, shown) in cases {
        one_test(COPY, &format!("input = '{input}'\nout = '{out}'"))
            .test("")
            .showed(1, &["FAIL m.test.toml:2  t", shown]);
    }
}

#[test]
fn only_what_is_ignored_may_differ() {
    let keys = "input = '<A><B><Id>1</Id></B><B><Id>2</Id></B></A>'\nout = '<A><B><Id>8</Id></B><B><Id>9</Id></B></A>'";
    for (ignore, status) in
        [("**.Id", 0), ("OutputRoot.XMLNSC.A.B", 0), ("XMLNSC.*.B.Id", 0), ("XMLNSC.A.B[1]", 1), ("Id", 1)]
    {
        one_test(COPY, &format!("{keys}\nignore = '{ignore}'")).test("").showed(status, &[]);
    }
}

#[test]
fn each_expectation_can_fail() {
    let main = "SET OutputRoot = InputRoot; SET Environment.n = 1; LOG EVENT VALUES('seen');";
    let cases = [
        ("out1 = '<A/>'", "out1: expected 1 message but got 0"),
        ("out1 = []", "out: expected nothing but got 1 message"),
        ("want = '<B/>'", "Root.XMLNSC.B: is missing"),
        ("want.like = '<B.*'", "expected a match for '<B.*'"),
        ("out.file = 'none.xml'", "none.xml does not exist"),
        ("out.headers.Properties.Encoding = 273", "Root.Properties.Encoding: expected 273 but got 546"),
        ("out.local_environment.a = 1", "LocalEnvironment.a: is missing"),
        ("want_environment.n = '2'", "Environment.n: expected '2' but got 1"),
        ("log = 'other'", "log: expected a line for each of [\"other\"]"),
        ("log = []", "but got 1"),
        ("error = true", "expected an exception, but none was thrown"),
        ("rejected = true", "expected a compile error, but the source compiles"),
        ("expr = 'nowhere'\nrejected = 'semicolon'", "expected a compile error with \"semicolon\""),
        ("expr = '1 / 0'\nerror = 2451", "expected an exception with BIP2451"),
        ("expr = '1 / 0'\nwant = 1", "BIP2450"),
        ("expr = 'NULL'\nwant = ''", "but got  <NULL>"),
        ("stub = [{ sql = 'INSERT', calls = 1 }]", "expected 1 for `calls` but got 0"),
        ("", "this test expects nothing"),
    ];
    for (keys, shown) in cases {
        one_test(main, &format!("input = '<A/>'\n{keys}")).test("").showed(1, &[shown, "0 passed, 1 failed"]);
    }
}

#[test]
fn a_call_that_no_stub_answers_fails_even_if_it_is_handled() {
    let main = "DECLARE CONTINUE HANDLER FOR SQLSTATE LIKE '%' BEGIN END; DELETE FROM Database.T AS t WHERE t.k = 7;";
    one_test(main, "out = ''").test("").showed(1, &["no stub answers DELETE FROM T"]);
}

#[test]
fn a_runaway_loop_is_stopped_whatever_the_test_expects() {
    let main = "DECLARE CONTINUE HANDLER FOR SQLSTATE LIKE '%' BEGIN END; l: LOOP END LOOP;";
    one_test(main, "timeout = 0.05\nerror = true")
        .test("")
        .showed(1, &["the test was stopped here after 50ms", "m.esql:2"]);
}

#[test]
fn a_test_that_cannot_run_is_refused_with_the_reason() {
    let cases = [
        ("wnat = 1", "unknown key `wnat`; did you mean `want`?"),
        ("wnat = 1", "m.test.toml:3:1"),
        ("input.fiel = 'a'", "did you mean `file`?"),
        ("want = ", "m.test.toml:3:8"),
        ("expr = 1", "expected a string here, and not this integer"),
        ("input = { text = 'a', hex = '00' }", "not both"),
        ("input.hex = '0g'", "hexadecimal"),
        ("input.file = 'none.xml'", "none.xml"),
        ("input.file = 'm.mxml'", "not a recorded message assembly"),
        ("sources = 'none.esql'", "none.esql"),
        ("zone = 'Mars/Olympus'", "a zone is a name"),
        ("want.like = '('", "not a regular expression"),
        ("args = [1]", "`args` needs `routine`"),
        ("rejected = true\nwant = 1", "cannot have both"),
        ("module = 'other'", "there is no module called other; the modules are m"),
        ("routine = 'other'", "no routine called other"),
        ("externals.n = 1", "no EXTERNAL variable"),
        ("headers.MQMD.Priority = 'high'\nerror = true", "headers: "),
        ("[[test]]\nname = 't'", "the same name"),
        ("[[test]]", "needs a `name`"),
    ];
    for (keys, shown) in cases {
        one_test(COPY, keys).write("m.mxml", "<A/>").test("").showed(2, &[shown]);
    }
    one_test("SET = ;", "out = ''").test("").showed(2, &["m.esql:2"]);
}

#[test]
fn finding_no_tests_is_a_failure() {
    Folder::with_main("").test("").showed(1, &["no tests were found"]);
    one_test("", "out = ''").test("-k other").showed(1, &["none matches the filter"]);
    Folder::with_main("").write("a.test.toml", "").test("").showed(2, &["this file has no tests"]);
    Folder::with_main("").test("nowhere").showed(2, &["nowhere"]);
}
