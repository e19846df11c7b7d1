//! What the binary carries with it, for those who have nothing else.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use esql_flow::sources::files_under;

fn run(folder: &Path, arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_esql")).current_dir(folder).args(arguments).output().unwrap()
}

#[track_caller]
fn printed(folder: &Path, arguments: &[&str]) -> String {
    let ran = run(folder, arguments);
    assert!(ran.status.success(), "{ran:?}");
    String::from_utf8(ran.stdout).unwrap()
}

/// As `esql --help` lists them.
fn commands(folder: &Path) -> Vec<String> {
    let help = printed(folder, &["--help"]);
    let rows = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = rows.map_while(|row| row.split_whitespace().next()).filter(|name| *name != "help");
    let names: Vec<_> = names.map(String::from).collect();
    assert!(names.len() >= 8, "{help}");
    names
}

#[test]
fn the_examples_are_those_of_the_repository() {
    let folder = tempfile::tempdir().unwrap();
    printed(folder.path(), &["examples"]);
    let [written, original] = [folder.path(), Path::new(env!("CARGO_MANIFEST_DIR"))].map(|root| {
        let content = |path: &Path| (path.strip_prefix(root).unwrap().to_owned(), fs::read(path).unwrap());
        files_under(&root.join("examples")).unwrap().iter().map(|path| content(path)).collect::<Vec<_>>()
    });
    assert!(written == original);
}

#[test]
fn writing_the_examples_again_keeps_changes_and_restores_what_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    assert!(!printed(folder.path(), &["examples", "a/b"]).contains("already there"));
    let [changed, removed] = ["order.esql", "order.xml"].map(|name| folder.path().join("a/b/order-to-json").join(name));
    fs::write(&changed, "mine").and_then(|()| fs::remove_file(&removed)).unwrap();
    assert!(printed(folder.path(), &["examples", "a/b"]).contains("already there"));
    assert_eq!(fs::read_to_string(changed).unwrap(), "mine");
    assert!(removed.is_file());
}

#[test]
fn a_file_in_the_place_of_the_folder_is_named() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("taken"), "").unwrap();
    for command in ["examples", "man-pages"] {
        let ran = run(folder.path(), &[command, "taken"]);
        assert!(ran.status.code() == Some(2) && ran.stderr.starts_with(b"error: taken"), "{ran:?}");
    }
}

#[test]
fn every_command_has_a_manual_page() {
    let folder = tempfile::tempdir().unwrap();
    printed(folder.path(), &["man-pages", "man1"]);
    let page = |name: &str| fs::read_to_string(folder.path().join(format!("man1/{name}.1"))).expect(name);
    for command in commands(folder.path()) {
        assert!(page(&format!("esql-{command}")).contains(".SH SYNOPSIS"));
        assert!(page("esql").contains(&format!("esql-{command}(1)").replace('-', r"\-")));
    }
    assert!(page("esql-run").contains(r"\-\-records") && page("esql-queue-put").contains("queue"));
}

#[test]
fn every_shell_completes_every_command() {
    let commands = commands(Path::new("."));
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = printed(Path::new("."), &["completions", shell]);
        assert!(commands.iter().all(|command| script.contains(command)), "{shell}");
    }
}
