//! `esql check`, and `esql run` on projects, driven through the command.

mod archives;
mod golden;
mod projects;

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

struct Outcome {
    status: i32,
    output: String,
    errors: String,
}

/// Runs the command in `folder`. No argument holds a space.
fn esql(folder: impl AsRef<Path>, arguments: &str) -> Outcome {
    let done =
        Command::new(env!("CARGO_BIN_EXE_esql")).current_dir(folder).args(arguments.split(' ')).output().unwrap();
    let [output, errors] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { status: done.status.code().unwrap(), output, errors }
}

/// The exit status of `esql check`, and each diagnostic as `file:line severity code`.
fn check(folder: impl AsRef<Path>, arguments: &str) -> (i32, Vec<String>) {
    let outcome = esql(folder, &format!("check --format json {arguments}"));
    let brief = |line| {
        let found: serde_json::Value = serde_json::from_str(line).unwrap();
        let [file, severity, code] = ["file", "severity", "code"].map(|key| found[key].as_str().unwrap());
        format!("{}:{} {severity} {code}", file.replace('\\', "/"), found["line"])
    };
    (outcome.status, outcome.output.lines().map(brief).collect())
}

/// What a module that was made by [`module`] answers.
fn answer(folder: impl AsRef<Path>, arguments: &str) -> String {
    fs::write(folder.as_ref().join("in.json"), "{}").unwrap();
    let outcome = esql(folder, &format!("run {arguments} -i in.json"));
    assert_eq!(outcome.status, 0, "{}", outcome.errors);
    serde_json::from_str::<serde_json::Value>(&outcome.output).unwrap()["answer"].as_str().unwrap().to_owned()
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn module(name: &str, answer: &str) -> String {
    format!(
        "CREATE COMPUTE MODULE {name} CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN
           SET OutputRoot.JSON.Data.answer = {answer};
         END; END MODULE;"
    )
}

fn function(name: &str, value: &str) -> String {
    format!("CREATE FUNCTION {name}() RETURNS CHARACTER RETURN {value};")
}

fn descriptor(shared_library: &str) -> String {
    format!(
        "<d:appDescriptor xmlns='urn:base' xmlns:d='urn:app'><references><sharedLibraryReference>\
         <libraryName>{shared_library}</libraryName></sharedLibraryReference></references></d:appDescriptor>"
    )
}
