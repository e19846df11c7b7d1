//! The file nodes, driven by files in a temporary folder.

mod crashes;
mod input;
mod output;
mod read;
#[path = "../queues/support.rs"]
#[allow(dead_code, reason = "it is shared with the tests of queues")]
mod site;

use std::fs;

use site::Site;

/// It has a folder `in`, whose files are taken at once.
fn new_site() -> Site {
    let site = Site::new();
    fs::create_dir(site.path("in")).unwrap();
    site.write("esql.toml", "files.settle-milliseconds = 0\ndirectories.'C:\\data' = '.'");
    site
}

/// From `in` to `out`, by way of `statements`. End of Data finishes the file.
fn file_to_file(site: &Site, input: &str, statements: &str, output: &str) {
    let nodes = [
        &format!("In FileInput inputDirectory=C:\\data\\in {input}"),
        "Work Compute computeMode=all",
        &format!("Out FileOutput outputDirectory=out {output}"),
    ];
    site.flow("a", "In -> Work -> Out, In.EOD -> Out:EOD", &nodes);
    site.module("Work", &format!("SET OutputLocalEnvironment = InputLocalEnvironment; {statements}"));
}

const COPY: &str = "SET OutputRoot = InputRoot;";

fn text(site: &Site, path: &str) -> String {
    fs::read_to_string(site.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// The files of a folder, and not its folders.
fn names(site: &Site, folder: &str) -> Vec<String> {
    let files = fs::read_dir(site.path(folder)).into_iter().flatten().flatten().filter(|entry| entry.path().is_file());
    let mut names: Vec<_> = files.map(|entry| entry.file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
