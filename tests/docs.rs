//! The manual's commands run, and print what it says.
//!
//! Each page runs in its own folder, with a copy of `examples/` if it names that. A fenced block with `file=NAME` after its
//! language is saved there. In a `console` block, each `$` line is run by the shell and must print the lines under it,
//! in which `...` stands for anything.

#![cfg(unix)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

fn pages(folder: &Path) -> Vec<PathBuf> {
    let files = esql_flow::sources::files_under(folder).unwrap();
    files.into_iter().filter(|path| esql_flow::sources::has_extension(path, "md")).collect()
}

#[test]
fn the_commands_of_the_manual_print_what_it_says() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = [vec![root.join("README.md")], pages(&root.join("docs")), pages(&root.join("examples"))].concat();
    let outcomes: Vec<_> = pages.iter().flat_map(|page| run_page(root, page)).collect();
    let failures: Vec<_> = outcomes.iter().flatten().map(String::as_str).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(outcomes.len() >= 10, "only {} commands were found", outcomes.len());
}

/// For each command, what was wrong with it.
fn run_page(root: &Path, page: &Path) -> Vec<Option<String>> {
    let (text, folder) = (fs::read_to_string(page).unwrap(), tempfile::tempdir().unwrap());
    if text.contains("examples/") {
        assert!(Command::new("cp").arg("-R").arg(root.join("examples")).arg(folder.path()).status().unwrap().success());
    }
    let mut outcomes = Vec::new();
    for block in text.split("\n```").skip(1).step_by(2) {
        let (info, body) = block.split_once('\n').unwrap_or((block, ""));
        if let Some((_, name)) = info.split_once(" file=") {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{body}\n")).unwrap();
        } else if info == "console" {
            for step in format!("\n{}", body.replace("\\\n", "")).split("\n$ ").skip(1) {
                let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
                let printed = shell(command, folder.path());
                let wrong =
                    format!("{}: $ {command}\nshould print\n{expected}\nbut printed\n{printed}\n", page.display());
                outcomes.push((!matches(expected.trim_end(), printed.trim_end())).then_some(wrong));
            }
        }
    }
    outcomes
}

/// Standard output and standard error together, without blanks at the ends of lines.
fn shell(command: &str, folder: &Path) -> String {
    let binaries = Path::new(env!("CARGO_BIN_EXE_esql")).parent().unwrap().to_owned();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths([binaries].into_iter().chain(std::env::split_paths(&path))).unwrap();
    // The README's first command builds the binary that this test already has.
    let script = format!("exec 2>&1; {}", command.replace("cargo run -q --", "esql"));
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).current_dir(folder).env("PATH", path).env("TZ", "UTC").env_remove("ESQL_BLESS");
    let output = shell.stdin(Stdio::null()).output().unwrap();
    String::from_utf8_lossy(&output.stdout).lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once("...") else { return pattern == text };
    let Some(text) = text.strip_prefix(first) else { return false };
    (0..=text.len()).filter_map(|skipped| text.get(skipped..)).any(|text| matches(rest, text))
}
