//! Sources and messages that are wrong: the exit status, and what the report says.

use std::fs::File;
use std::io::Read;

use crate::support::{COPY, DIVIDE, Folder, finish, numbered, utf16};

#[test]
fn a_source_error_is_placed_and_nothing_runs() {
    Folder::with_main("  SET a b;").pipe("", "-o out").failed(2, &["m.esql:2:9"]);
    let folder = Folder::with_main("SET Environment.a = absent;");
    folder.pipe("", "-o out").failed(2, &["absent", "m.esql:2:21"]);
    assert_eq!(folder.names_in(""), ["m.esql"]);
}

#[test]
fn an_exception_leads_with_its_cause_and_lists_its_chain() {
    let ran = Folder::with_main(DIVIDE).write("zero.json", numbered([0])).run("-i zero.json");
    ran.failed(1, &[DIVIDE, "m.esql:2:", "message: zero.json", "BIP2230 > BIP2488"]);
    assert!(ran.errors.lines().next().unwrap().contains("BIP2450") && ran.output.is_empty());
}

#[test]
fn a_malformed_message_fails_once_parsing_reaches_the_fault() {
    for (domain, document, place) in [
        ("XMLNSC", "<Data><a>1</a>\n<b>é</c></Data>", "line 2, column "),
        ("XMLNSC", "<Data><a>1</a>\n<b>é", "line 2, column 5"),
        ("JSON", "{\"a\":\"1\",\n\"b\":[\"é\" 2]}", "line 2, column 10"),
        ("JSON", "{\"a\":\"1\",\n\"b\":[\"é\"", "line 2, column 9"),
    ] {
        let reading = |name| Folder::with_main(&format!("SET OutputRoot.XMLNSC.v = InputRoot.{domain}.Data.{name};"));
        reading("a").pipe(document, "").gave("<v>1</v>\n");
        reading("z").pipe(document, "").failed(1, &[place, "m.esql:2:"]);
        assert_eq!(reading("a").pipe(document, "--parse-timing complete").failed(1, &[place]).output, "");
    }
}

#[test]
fn an_unreadable_input_is_named_before_anything_runs() {
    let folder = Folder::with_main(COPY);
    assert_eq!(folder.run("-i m.esql -i absent.xml").failed(2, &["absent.xml: "]).output, "");
    folder.run("-i .").failed(2, &["this is a folder"]);
    folder.run("absent.esql").failed(2, &["absent.esql: "]);
}

#[test]
fn endless_recursion_is_an_exception() {
    let folder = Folder::with_main("RETURN Main();");
    for jobs in ["", "--jobs 2"] {
        let ran = folder.pipe("", jobs);
        assert!(ran.failed(1, &["Main"]).errors.lines().count() < 100);
    }
}

#[test]
fn very_deep_input_is_an_exception() {
    let folder = Folder::with_main("SET OutputRoot.XMLNS.a = InputBody;");
    for (open, close) in [("<a>", "</a>"), ("[", "]")] {
        folder.write("deep", open.repeat(200_000) + &close.repeat(200_000));
        for arguments in ["", "--parse-timing complete", "--records parsed --jobs 2"] {
            folder.run(&format!("-i deep {arguments}")).failed(1, &["deep"]);
        }
    }
}

#[test]
fn a_file_truncated_meanwhile_is_an_error() {
    let folder = Folder::with_main(COPY);
    for arguments in ["", "--records lines", "--records lines --jobs 2", "--records lines --failed f"] {
        folder.write("i", format!("{}\n", "x".repeat(999)).repeat(20_000));
        let mut child = folder.start(&format!("-i i {arguments}"));
        // The run has begun, and cannot get far while its output is not read.
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        File::options().write(true).open(folder.path("i")).unwrap().set_len(15_000_000).unwrap();
        finish(child).failed(1, &["another program changed it"]);
    }
}

#[test]
fn files_as_windows_saves_them_give_the_same_result() {
    let folder = Folder::with_main("-- é\nSET OutputRoot.JSON.Data.v = 'é\n' || InputBody.Data.v;");
    let saved = |text: &str| {
        let marked = format!("\u{FEFF}{}\r\n\r\n", text.replace('\n', "\r\n"));
        [text.into(), utf16(&marked), marked.into_bytes()]
    };
    let xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Data>\n<v>ü\n</v></Data>";
    for source in saved(&folder.read("m.esql")) {
        for (name, text) in [("i.XML", xml), ("i", xml), ("i.JSON", "{\n\"v\":\"ü\\n\"}")] {
            for message in saved(text) {
                folder.write("m.esql", &source).write(name, message);
                folder.run(&format!("-i {name}")).gave("{\"v\":\"é\\nü\\n\"}\n");
            }
        }
    }
}

#[test]
fn a_file_of_lines_taken_whole_is_not_cut_short_quietly() {
    let folder = Folder::with_main(DIVIDE);
    folder.write("two.jsonl", numbered([4, 5])).run("-i two.jsonl").failed(1, &["line 2, column 1"]);
    folder.write("one.jsonl", numbered([4])).run("-i one.jsonl").gave("{\"q\":25}\n");
}
