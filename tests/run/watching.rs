//! `--trace`, `--stats` and `--profile`.

use crate::support::{DIVIDE, Folder, numbered};

#[test]
fn a_trace_shows_each_statement_and_what_it_read_and_set() {
    let folder = Folder::with_main(
        "DECLARE line REFERENCE TO InputRoot.XMLNSC.Order.Line;
        DECLARE total INTEGER 0;
        WHILE LASTMOVE(line) DO
            SET total = total + CAST(line.Count AS INTEGER);
            MOVE line NEXTSIBLING;
        END WHILE;
        CREATE LASTCHILD OF OutputRoot.XMLNSC.Sum NAME 'Total' VALUE total;
        SET OutputRoot.XMLNSC.Sum.Id = InputRoot.XMLNSC.Order.id;
        DECLARE CONTINUE HANDLER FOR SQLSTATE LIKE '%' SET Environment.failed = TRUE;
        SET total = total / 0;",
    );
    let ran = folder.pipe("<Order><Id>7</Id><Line><Count>2</Count></Line></Order>", "--trace");
    assert_eq!(ran.output, "<Sum><Total>2</Total></Sum>\n");
    assert_eq!(ran.errors, include_str!("trace.txt"));
}

#[test]
fn a_trace_keeps_the_order_of_records_on_any_number_of_threads() {
    let trace =
        |jobs| Folder::with_main(DIVIDE).pipe(numbered(1..50), &format!("--records lines --trace --jobs {jobs}"));
    assert!(trace(1).errors.contains("message: standard input, record 49\n"));
    assert_eq!(trace(1), trace(3));
}

#[test]
fn a_message_cannot_forge_a_line_of_the_trace() {
    let ran = Folder::with_main("SET Environment.a = InputRoot.JSON.Data;").pipe(r#"{"a\n\u001b":1}"#, "--trace");
    assert!(ran.errors.contains(r"(a\n\u{1b})"), "{}", ran.errors);
}

#[test]
fn stats_add_up_the_threads_and_follow_a_failure_too() {
    let (folder, input) = (Folder::with_main(DIVIDE), numbered(1..10));
    folder
        .pipe(&input, "--records lines --jobs 2 --stats")
        .failed(0, &["messages      9\n", "bytes parsed  63\n", "peak fields"]);
    folder.pipe("{\"n\":0}", "--stats").failed(1, &["BIP2450", "messages      1\n"]);
}

#[test]
fn a_profile_counts_the_statements_of_each_line() {
    let folder = Folder::with_main(DIVIDE);
    folder.pipe(numbered(1..10), "--records lines --profile").failed(0, &[&format!(" 9  m.esql:2  {DIVIDE}")]);
    folder.pipe("", "--profile --jobs 2").failed(2, &["--profile"]);
}
