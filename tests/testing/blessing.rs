//! `--bless`

use crate::one_test;
use crate::support::{COPY, Folder, finish};

const BEFORE: &str = "# Kept.
input = '<A>1</A>'

[[test]]
name = 'wrong'   # kept
out   =   '<A>2</A>'  # kept
want_environment = { n = 2, same = 'x' }
log = []

[[test]]
name = 'new'
input = '<B>2</B>' # kept

[test.environment]
a = 1

[[test]]
name = 'value'
expr = '1 + 1'
";

#[test]
fn only_the_wrong_values_of_a_test_file_change() {
    let after = BEFORE
        .replace("'<A>2</A>'", "\"<A>1</A>\"")
        .replace("n = 2", "n = 1")
        .replace("log = []", "log = [\n    \"event: BIP2951: 7\",\n]")
        .replace("</B>' # kept", "</B>' # kept\nout = \"<B>2</B>\"")
        .replace("'1 + 1'", "'1 + 1'\nwant = \"2\"");
    for (mark, line_end) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let saved = |text: &str| mark.to_owned() + &text.replace('\n', line_end);
        let folder = Folder::with_main(&format!(
            "{COPY} SET Environment.n = 1; SET Environment.same = 'x'; LOG EVENT VALUES(7);"
        ));
        folder.write("m.test.toml", saved(BEFORE)).test("--bless").showed(0, &["wrote m.test.toml", "3 passed"]);
        assert_eq!(folder.read("m.test.toml"), saved(&after));
    }
}

#[test]
fn golden_files_are_written_and_a_right_one_is_left() {
    let main = format!("{COPY} PROPAGATE DELETE NONE; PROPAGATE DELETE NONE;");
    let folder = one_test(
        &main,
        "input = '<A>1</A>'\nout = [{ file = 'new/a.xml' }, { file = 'a.mxml' }, { file = 'right.xml' }]",
    );
    folder.write("right.xml", "<A >1</A >\n");
    finish(folder.test_command("").env("ESQL_BLESS", "1").spawn().unwrap()).showed(0, &["1 passed"]);
    assert_eq!([folder.read("new/a.xml"), folder.read("right.xml")], ["<A>1</A>", "<A >1</A >\n"]);
    folder.write("a.mxml", folder.read("a.mxml").replace("\"CHARACTER\">1<", "\"INTEGER\">1<"));
    folder.test("").showed(1, &["out[2]:", "Root.XMLNSC.A: expected 1 but got '1'"]);
}

#[test]
fn the_number_of_messages_and_bytes_that_are_not_text_can_be_blessed() {
    let main = "SET OutputRoot.BLOB.BLOB = X'00ff'; PROPAGATE DELETE NONE; PROPAGATE TO LABEL 'a b' DELETE NONE;";
    let folder = one_test(main, "out = []");
    folder.test("--bless").showed(0, &["1 passed"]);
    assert!(folder.read("m.test.toml").ends_with("    { hex = \"00ff\" },\n]\nlabel.\"a b\" = { hex = \"00ff\" }\n"));
}

#[test]
fn an_exception_or_a_pattern_is_never_blessed() {
    for keys in ["expr = '1 / 0'\nwant = 1", "expr = '1'\nwant.like = '2'", "expr = '1'\nwant = 2\nerror = true"] {
        let folder = one_test("", keys);
        let before = folder.read("m.test.toml");
        folder.test("--bless").showed(1, &["1 failed"]);
        assert_eq!(folder.read("m.test.toml"), before);
    }
}

#[test]
fn tests_that_disagree_about_a_golden_file_write_nothing() {
    let keys = "input = '<A/>'\nout.file = 'g.xml'\n[[test]]\nname = 'u'\ninput = '<B/>'\nout.file = 'g.xml'";
    let folder = one_test(COPY, keys);
    folder.test("--bless").showed(2, &["several tests share this golden file"]);
    assert!(!folder.path("g.xml").exists());
}
