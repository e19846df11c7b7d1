//! `--records` and `--failed`.

use std::fs;
use std::io::{BufRead, BufReader, Write};

use crate::support::{COPY, DIVIDE, Folder, finish, numbered, utf16};

const AS_TEXT: &str =
    "SET OutputRoot.JSON.Data.t = CAST(InputRoot.BLOB.BLOB AS CHARACTER CCSID InputProperties.CodedCharSetId);";

#[test]
fn lines_as_windows_saves_them_give_the_same_result() {
    let (folder, text) = (Folder::with_main(DIVIDE), "\u{FEFF}\r\n{\"n\":4}\r\n \r\n{\"n\":5}");
    for bytes in [text.into(), utf16(text), utf16(&text[3..]), numbered([4, 5]).into_bytes()] {
        for how in ["lines", "parsed"] {
            folder.pipe(&bytes, &format!("--records {how}")).gave("{\"q\":25}\n{\"q\":20}\n");
        }
    }
}

#[test]
fn blob_records_are_cut_by_lines_length_or_delimiter() {
    let (folder, expected) = (Folder::with_main(AS_TEXT), "{\"t\":\"ab\"}\n{\"t\":\"\"}\n{\"t\":\"c\"}\n");
    folder.pipe("ab\r\n\nc\n", "--records lines").gave(expected);
    folder.pipe(utf16("\u{FEFF}ab\r\n\r\nc"), "--records lines").gave(expected);
    folder.pipe(b"\x81\x82\x15\x25\x83", "--records lines --ccsid 37").gave(expected);
    folder.pipe("ab|;|;c|;", "--records delimited:7c3B").gave(expected);
    folder.pipe("abc", "--records fixed:2").gave("{\"t\":\"ab\"}\n{\"t\":\"c\"}\n");
}

#[test]
fn no_input_is_no_records() {
    for how in ["lines", "parsed", "fixed:1", "delimited:00"] {
        Folder::with_main(DIVIDE).pipe("", &format!("--records {how}")).gave("");
    }
}

#[test]
fn a_record_from_a_pipe_is_answered_before_the_next_arrives() {
    let folder = Folder::with_main(COPY);
    for (arguments, record) in
        [("lines", "{}\n"), ("lines --jobs 2", "<a/>\n"), ("parsed", "<a></a>"), ("parsed --failed f", "[]")]
    {
        let mut child = folder.start(&format!("--records {arguments}"));
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        for _ in 0..3 {
            child.stdin.as_ref().unwrap().write_all(record.as_bytes()).unwrap();
            assert_eq!(answers.next().unwrap().unwrap(), record.trim_end());
        }
        finish(child).gave("");
    }
}

#[test]
fn a_failing_record_is_named_and_stops_the_run() {
    let ran = Folder::with_main(DIVIDE).pipe(numbered([4, 0, 5]), "--records lines");
    ran.failed(1, &["BIP2450", "m.esql:2:", "standard input, record 2 at byte offset 8"]);
    assert_eq!(ran.output, "{\"q\":25}\n");
}

#[test]
fn a_fault_in_a_record_is_placed_in_its_input() {
    let folder = Folder::with_main(DIVIDE);
    folder
        .pipe("{\"n\":4}\n\n{\"n\":x}\n", "--records lines")
        .failed(1, &["record 3 at byte offset 9, line 3, column 6"]);
    folder
        .pipe("{\n\"n\":4} {\"n\":x}", "--records parsed")
        .failed(1, &["record 2 at byte offset 9, line 2, column 13"]);
    let embedded = "CREATE LASTCHILD OF OutputRoot DOMAIN 'JSON' PARSE('[x]' CCSID 1208); SET Environment.a = OutputRoot.JSON.Data.Item;";
    Folder::with_main(embedded).pipe("\n\n[]", "--records lines").failed(1, &["record 3", "line 1, column 2"]);
}

#[test]
fn a_parsed_record_without_its_end_cannot_hide_the_rest() {
    let ran = Folder::with_main(COPY).pipe("<a/>\n<a><b>\n<a/>\n", "--records parsed");
    assert_eq!(ran.failed(1, &["record 2 at byte offset 5"]).output, "<a/>\n");
}

#[test]
fn failed_records_are_kept_as_they_came_and_write_nothing() {
    let folder = Folder::with_main(&format!(
        "LOG EVENT VALUES('seen'); SET OutputRoot.JSON.Data.pad = SPACE(3000000 * (1 - SIGN(InputRoot.JSON.Data.n))); PROPAGATE; {DIVIDE}"
    ));
    let ran = folder.pipe("{\"n\":0}\r\n{\"n\":4}\n{oops", "--records lines --failed f.jsonl -o out");
    ran.failed(1, &["record 1 at", "record 3 at", "2 records failed, and are in f.jsonl"]);
    assert_eq!(ran.errors.matches("BIP2951: 'seen'").count(), 3);
    assert_eq!(folder.read("out"), "{\"pad\":\"\"}\n{\"q\":25}\n");
    assert_eq!(folder.read("f.jsonl"), "{\"n\":0}\r\n{oops\n");
}

#[test]
fn failed_records_can_be_fed_in_again_even_from_the_same_file() {
    let folder = Folder::with_main(DIVIDE);
    folder.write("f.jsonl", utf16("\u{FEFF}{\"n\":0}{\"n\":4} {\"n\": 0}"));
    for output in ["{\"q\":25}\n", ""] {
        let ran = folder.run("--records parsed -i f.jsonl --failed f.jsonl");
        assert_eq!(ran.failed(1, &["2 records failed"]).output, output);
        assert_eq!(fs::read(folder.path("f.jsonl")).unwrap(), utf16("\u{FEFF}{\"n\":0}\n{\"n\": 0}\n"));
    }
    folder.pipe(numbered([4]), "--records lines --failed f.jsonl").gave("{\"q\":25}\n");
    assert_eq!(folder.read("f.jsonl"), "");
}

#[test]
fn failed_whole_messages_go_to_a_folder() {
    let folder = Folder::with_main(DIVIDE);
    folder.write("a.json", numbered([0])).write("b.json", numbered([4]));
    folder.run("-i a.json -i b.json --failed f").failed(2, &["DIR/"]);
    assert_eq!(folder.run("-i a.json -i b.json --failed f/").failed(1, &["a.json"]).output, "{\"q\":25}\n");
    assert_eq!(folder.read("f/000001.json"), numbered([0]));
}

#[test]
fn lines_that_end_in_a_carriage_return_alone_are_not_lost_quietly() {
    let (folder, text) = (Folder::with_main(DIVIDE), "{\"n\":4}\r{\"n\":5}\r");
    folder.pipe(text, "--records lines").failed(1, &["nothing more after the JSON document"]);
    folder.pipe(text, "--records delimited:0D").gave("{\"q\":25}\n{\"q\":20}\n");
}
