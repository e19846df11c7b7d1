//! The manual's commands run, and print what it says.
//!
//! Each page runs in its own folder, after `esql examples` if it names `examples/`. A fenced block with `file=NAME` after
//! its language is saved there. In a `console` block, each `$` line must print the lines under it, in which `...` stands
//! for anything.
//!
//! `esql ...`, `echo TEXT | esql ...` and `esql ... < FILE` are run directly, so they are tested on any system. A page
//! with any other command is given to `sh`, by a test that runs only when it is asked for.

use std::fs;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use esql_flow::sources::{files_under, has_extension};

const ESQL: &str = env!("CARGO_BIN_EXE_esql");

#[test]
fn the_commands_of_the_manual_print_what_it_says() {
    let count = run_pages(false);
    assert!(count >= 10, "only {count} commands were found");
}

#[test]
#[ignore = "needs sh and curl"]
fn the_pages_that_need_a_shell_do_too() {
    assert!(run_pages(true) > 0);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split("\n```").step_by(2).flat_map(|part| part.split('`').step_by(2)).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !anchor.is_empty() && !anchors(&target).iter().any(|known| known == anchor) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let under = ["docs", "examples"].into_iter().flat_map(|folder| files_under(&root.join(folder)).unwrap());
    let top = ["README.md", "ARCHITECTURE.md", "CHANGELOG.md"].map(|name| root.join(name));
    under.filter(|path| has_extension(path, "md")).chain(top).collect()
}

fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap().to_lowercase();
    let headings = text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
    let is_dropped = |c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_');
    headings.map(|heading| heading.replace(' ', "-").replace(is_dropped, "")).collect()
}

enum Step {
    Save { name: String, content: String },
    Run { line: String, expected: String },
}

/// Runs the pages that need a shell, or those that do not, and gives the number of commands.
fn run_pages(in_shell: bool) -> usize {
    let (mut count, mut failures) = (0, Vec::new());
    for page in pages() {
        let (text, folder) = (fs::read_to_string(&page).unwrap(), tempfile::tempdir().unwrap());
        let (steps, folder) = (steps(&text), folder.path());
        if in_shell != steps.iter().any(|step| matches!(step, Step::Run { line, .. } if Plain::parse(line).is_none())) {
            continue;
        }
        if text.contains("examples/") && !text.contains("$ esql examples\n") {
            printed(Command::new(ESQL).arg("examples"), folder);
        }
        for step in steps {
            match step {
                Step::Save { name, content } => {
                    let path = folder.join(name);
                    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, content)).unwrap();
                }
                Step::Run { line, expected } => {
                    let mut command = Plain::parse(&line).map_or_else(|| shell(&line), |plain| plain.command(folder));
                    let (got, page) = (printed(&mut command, folder), page.display());
                    if !matches(expected.trim_end(), got.trim_end()) {
                        failures.push(format!("{page}: $ {line}\nshould print\n{expected}\nbut printed\n{got}\n"));
                    }
                    count += 1;
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    count
}

fn steps(page: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    for block in page.split("\n```").skip(1).step_by(2) {
        let (info, body) = block.split_once('\n').unwrap_or((block, ""));
        if let Some((_, name)) = info.split_once(" file=") {
            steps.push(Step::Save { name: name.into(), content: format!("{body}\n") });
        } else if info == "console" {
            for step in format!("\n{}", body.replace("\\\n", "")).split("\n$ ").skip(1) {
                let (line, expected) = step.split_once('\n').unwrap_or((step, ""));
                // The README's first command builds the binary that this test already has.
                steps.push(Step::Run { line: line.replace("cargo run -q --", "esql"), expected: expected.into() });
            }
        }
    }
    steps
}

/// One run of `esql`, with nothing in it for a shell to do but supply its input.
#[derive(Default)]
struct Plain {
    arguments: Vec<String>,
    echoed: String,
    input_file: Option<String>,
}

impl Plain {
    fn parse(line: &str) -> Option<Self> {
        let (words, mut plain) = (shlex::split(line)?, Self::default());
        let mut words = &words.iter().map(String::as_str).collect::<Vec<_>>()[..];
        let mut redirections = 0;
        if let ["echo", text, "|", rest @ ..] = words {
            (plain.echoed, words, redirections) = (format!("{text}\n"), rest, 1);
        } else if let [rest @ .., "<", file] = words {
            (plain.input_file, words, redirections) = (Some(file.to_string()), rest, 1);
        }
        let ["esql", arguments @ ..] = words else { return None };
        plain.arguments = arguments.iter().map(|word| word.to_string()).collect();
        (operators_in(line) == redirections).then_some(plain)
    }

    fn command(&self, folder: &Path) -> Command {
        let input = self.input_file.as_ref().map(|name| fs::read(folder.join(name)).unwrap());
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_deref().unwrap_or(self.echoed.as_bytes())).and_then(|()| file.rewind()).unwrap();
        let mut command = Command::new(ESQL);
        command.args(&self.arguments).stdin(file);
        command
    }
}

/// Counts the characters that a shell would act on.
fn operators_in(line: &str) -> usize {
    let mut quote = None;
    let is_operator = |&c: &char| match (quote, c) {
        (None, '\'' | '"') => quote.replace(c).is_some(),
        (Some(open), _) if open == c => quote.take().is_none(),
        (Some('"'), _) => "$`".contains(c),
        _ => quote.is_none() && "|&;<>()$`*?~".contains(c),
    };
    line.chars().filter(is_operator).count()
}

fn shell(line: &str) -> Command {
    let (binaries, path) = (Path::new(ESQL).parent().unwrap().to_owned(), std::env::var_os("PATH").unwrap_or_default());
    let path = std::env::join_paths([binaries].into_iter().chain(std::env::split_paths(&path))).unwrap();
    let mut command = Command::new("sh");
    command.args(["-c", line]).env("PATH", path).stdin(Stdio::null());
    command
}

/// Standard output and standard error together, without blanks at the ends of lines, and with `/` in paths.
fn printed(command: &mut Command, folder: &Path) -> String {
    // A server that a command leaves running would hold a pipe open.
    let (mut file, mut bytes) = (tempfile::tempfile().unwrap(), Vec::new());
    command.stdout(file.try_clone().unwrap()).stderr(file.try_clone().unwrap());
    command.current_dir(folder).env("TZ", "UTC").env_remove("ESQL_BLESS").status().unwrap();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
    let text = String::from_utf8_lossy(&bytes).replace(std::path::MAIN_SEPARATOR, "/");
    text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once("...") else { return pattern == text };
    let Some(text) = text.strip_prefix(first) else { return false };
    (0..=text.len()).filter_map(|skipped| text.get(skipped..)).any(|text| matches(rest, text))
}
