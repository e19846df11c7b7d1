//! `-o`, and outputs that go away.

use std::io::Write;

use crate::support::{COPY, DIVIDE, Folder, finish, numbered};

#[test]
fn only_a_run_that_succeeds_replaces_its_file_which_may_be_its_input() {
    let folder = Folder::with_main(DIVIDE);
    for jobs in [1, 2] {
        let arguments = format!("-i f.jsonl -o f.jsonl --records lines --jobs {jobs}");
        folder.write("f.jsonl", numbered([4, 0])).run(&arguments).failed(1, &["record 2"]);
        assert_eq!(folder.read("f.jsonl"), numbered([4, 0]));
        folder.write("f.jsonl", numbered([4])).run(&arguments).gave("");
        assert_eq!(folder.read("f.jsonl"), "{\"q\":25}\n");
        assert_eq!(folder.names_in(""), ["f.jsonl", "m.esql"]);
    }
}

#[test]
fn a_run_with_failed_records_leaves_its_file_and_loses_no_output() {
    let folder = Folder::with_main(DIVIDE);
    let run = |numbers: &[usize]| folder.pipe(numbered(numbers.to_vec()), "--records lines --failed f -o out.jsonl");
    run(&[4, 0]).failed(1, &["1 record failed"]);
    assert_eq!(folder.names_in(""), ["f", "m.esql", "out.jsonl"]);
    run(&[5, 0]).failed(1, &["out.jsonl is as it was; the output is in out.jsonl.partial"]);
    assert_eq!([folder.read("out.jsonl"), folder.read("out.jsonl.partial")], ["{\"q\":25}\n", "{\"q\":20}\n"]);
    run(&[10]).gave("");
    assert_eq!(folder.read("out.jsonl"), "{\"q\":10}\n");
}

#[test]
fn a_killed_run_leaves_its_file_and_nothing_else() {
    let folder = Folder::with_main(COPY);
    let mut child = folder.write("out", "old").start("--records fixed:1000 -o out");
    // More than a pipe holds, so the run is under way.
    child.stdin.as_ref().unwrap().write_all(&vec![b'x'; 2 << 20]).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(folder.names_in(""), ["m.esql", "out"]);
    assert_eq!(folder.read("out"), "old");
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::with_main(COPY);
    std::fs::set_permissions(folder.write("real", "").path("real"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real", folder.path("link")).unwrap();
    folder.pipe("new", "-o link").gave("");
    assert_eq!(folder.read("real"), "new");
    assert_eq!(folder.path("real").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_folder_gets_a_file_for_each_whole_message_and_loses_none() {
    let folder = Folder::with_main(&format!(
        "{COPY} PROPAGATE TO TERMINAL 'out1'; {COPY} PROPAGATE TO LABEL '../x';
        SET OutputRoot.XMLNSC.a.b = SPACE(1000000); SET OutputRoot.XMLNSC.a.{{InputRoot.JSON.Data.name}} = 1;"
    ));
    folder.pipe(r#"{"name":"c"}"#, "-o d/").gave("");
    folder.pipe(r#"{"name":"no name"}"#, "-o d").failed(1, &["no name"]);
    assert_eq!(folder.names_in("d"), ["___x", "out", "out1"]);
    assert_eq!(folder.names_in("d/out"), ["000001.xml"]);
    assert_eq!(folder.names_in("d/out1"), ["000001.json", "000002.json"]);
    assert_eq!(folder.read("d/out1/000001.json"), r#"{"name":"c"}"#);
}

#[test]
fn a_device_is_written_to_and_not_replaced() {
    let folder = Folder::with_main(COPY);
    folder.pipe("x", if cfg!(windows) { "-o NUL" } else { "-o /dev/null" }).gave("");
    assert_eq!(folder.names_in(""), ["m.esql"]);
}

#[test]
fn an_output_that_cannot_be_made_is_named() {
    Folder::with_main(COPY).pipe("x", "-o absent/out").failed(2, &["absent/out: "]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let folder = Folder::with_main(COPY);
    folder.write("small", "x").write("large", "x".repeat(3 << 20)).write("bad", "{x}");
    for arguments in ["-i small", "-i large", "-i large --jobs 2", "-i large --failed f"] {
        let ran = folder.run(&format!("{arguments} -o /dev/full"));
        assert_eq!(ran.failed(1, &["cannot write to /dev/full: No space left"]).errors.lines().count(), 1);
    }
    folder.run("-i bad --parse-timing complete --failed /dev/full -o out").failed(1, &["/dev/full: No space left"]);
    assert!(!folder.path("out").exists());
}

fn closed_pipe() -> std::io::PipeWriter {
    std::io::pipe().unwrap().1
}

#[test]
fn a_closed_pipe_ends_an_endless_run_quietly() {
    let folder = Folder::with_main(&format!("LOOP {COPY} PROPAGATE; END LOOP;"));
    finish(folder.write("i", "<a/>").command("-i i").stdout(closed_pipe()).spawn().unwrap()).gave("");
    let folder = Folder::with_main(COPY);
    let mut command = folder.write("i", numbered(0..50_000)).command("-i i --records lines --jobs 2");
    finish(command.stdout(closed_pipe()).spawn().unwrap()).gave("");
}

#[test]
fn a_closed_standard_error_changes_nothing_else() {
    for (statements, status) in [("LOG EVENT;", 0), ("THROW USER EXCEPTION;", 1), ("SET;", 2)] {
        let folder = Folder::with_main(statements);
        assert_eq!(finish(folder.command("").stderr(closed_pipe()).spawn().unwrap()).status, status);
    }
}
