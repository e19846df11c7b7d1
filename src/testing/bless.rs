//! Making tests expect what happened. In a test file only the bytes of the values that were wrong are replaced.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use esql_flow::files::Replacement;
use esql_flow::report::Reporter;
use esql_flow::sources::about;
use esql_runtime::value::literal::write_bare;
use esql_runtime::{CodePage, Value};
use toml_writer::{ToTomlKey, ToTomlValue, TomlKeyBuilder, TomlStringBuilder};

use super::case::{Case, Content, Form, Origin, Place};
use super::outcome::{Body, Sent};
use super::{TestFile, TestResult};

pub struct Fix(Change);

enum Change {
    Golden { path: PathBuf, bytes: Vec<u8> },
    Edit { file: Arc<Origin>, place: Place, text: String },
}

impl Fix {
    pub(super) fn golden(path: &Path, bytes: Vec<u8>) -> Self {
        Self(Change::Golden { path: path.to_owned(), bytes })
    }

    pub(super) fn edit(case: &Case, place: Place, text: String) -> Self {
        Self(Change::Edit { file: case.file.clone(), place, text })
    }

    /// Adds lines to a test, after its last key.
    pub(super) fn addition(case: &Case, lines: &str) -> Self {
        let text = &case.file.source.text;
        let end = text[case.end..].find('\n').map_or(text.len(), |at| case.end + at);
        Self::edit(case, end..end, format!("\n{lines}"))
    }

    /// A pattern is never rewritten, nor text that would have to hold bytes which are not text.
    pub(super) fn of_content(case: &Case, content: &Content, body: &Body) -> Option<Self> {
        let text = match &content.form {
            Form::Like(_) => return None,
            Form::File(path) => return Some(Self::golden(path, body.bytes.clone())),
            Form::Hex(_) => string(&hex(&body.bytes)),
            // `want` is every body with its line end, of which the last need not be written.
            Form::Text(_) => body.text().map(|text| {
                string(
                    text.strip_suffix('\n')
                        .filter(|rest| {
                            body.domain.parser().is_ok_and(|parser| parser.is_text()) && !rest.ends_with('\n')
                        })
                        .unwrap_or(&text),
                )
            })?,
        };
        Some(Self::edit(case, content.place.clone(), text))
    }
}

/// Rewrites what each test that can be blessed expects, and gives the files that were written.
pub fn bless(results: &[TestResult]) -> io::Result<Vec<PathBuf>> {
    let (mut files, mut edits) = (BTreeMap::new(), BTreeMap::<_, (&Origin, Vec<_>)>::new());
    let problems = results.iter().filter(|result| result.can_be_blessed()).flat_map(|result| &result.problems);
    for Fix(change) in problems.flat_map(|problem| &problem.fixes) {
        match change {
            Change::Golden { path, bytes } => {
                if files.insert(path.clone(), bytes.clone()).is_some_and(|other| other != *bytes) {
                    return Err(refusal(path, "several tests share this golden file, and their results differ"));
                }
            }
            Change::Edit { file, place, text } => {
                edits.entry(&file.path).or_insert((file, Vec::new())).1.push((place, text))
            }
        }
    }
    for (path, (file, edits)) in edits {
        files.insert(path.clone(), edited(file, edits)?);
    }
    files.iter().try_for_each(|(path, bytes)| replace(path, bytes).map_err(|error| about(path, error)))?;
    Ok(files.into_keys().collect())
}

/// The file with its edits, in the encoding and with the line ends that it has on disk.
fn edited(file: &Origin, mut edits: Vec<(&Place, &String)>) -> io::Result<Vec<u8>> {
    let (old, path) = (&file.source.text, &file.path);
    let (on_disk, code_page, mark) = super::file::read_text(path)?;
    if on_disk.replace("\r\n", "\n") != *old {
        return Err(refusal(path, "it changed while its tests ran"));
    }
    edits.sort_by_key(|(place, _)| place.start);
    let (mut text, mut done) = (String::new(), 0);
    for (place, replacement) in edits {
        text.extend([&old[done..place.start], replacement]);
        done = place.end;
    }
    text += &old[done..];
    if TestFile::parse(path, &text, Reporter { colour: false }).is_err() {
        return Err(refusal(
            path,
            "the results cannot be added to tests laid out like these; give each a [[test]] table",
        ));
    }
    let (text, mut bytes) = (if on_disk.contains("\r\n") { text.replace('\n', "\r\n") } else { text }, mark);
    CodePage::encode(code_page, &text, &mut bytes).map_err(|error| refusal(path, &error.text))?;
    Ok(bytes)
}

/// An interrupted write leaves the old file whole.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    std::fs::create_dir_all(std::path::absolute(path)?.parent().unwrap_or(path))?;
    let mut new = Replacement::of(path)?;
    new.file().write_all(bytes)?;
    new.commit()
}

fn refusal(path: &Path, why: &str) -> io::Error {
    about(path, io::Error::other(format!("nothing was blessed: {why}")))
}

/// `NAME = messages`, for a terminal.
pub(super) fn terminal(name: &str, sent: &[&Sent]) -> String {
    let name = name.split_once('.').map_or(name.to_owned(), |(kind, label)| format!("{kind}.{}", key(label)));
    format!("{name} = {}", messages(sent))
}

pub(super) fn messages(sent: &[&Sent]) -> String {
    match sent {
        [one] => body(one.body.as_ref()),
        _ => array(sent.iter().map(|sent| body(sent.body.as_ref()))),
    }
}

pub(super) fn body(body: Option<&Body>) -> String {
    let is_readable = |text: &String| !text.contains(|c: char| c.is_control() && !c.is_ascii_whitespace());
    body.map_or(string(""), |body| match body.text().filter(is_readable) {
        Some(text) => string(&text),
        None => format!("{{ hex = \"{}\" }}", hex(&body.bytes)),
    })
}

pub(super) fn array(members: impl Iterator<Item = String>) -> String {
    let lines: String = members.map(|member| format!("\n    {member},")).collect();
    if lines.is_empty() { "[]".into() } else { format!("[{lines}\n]") }
}

pub(super) fn value(value: &Value) -> String {
    match value {
        Value::Null => "{ null = true }".into(),
        Value::Boolean(truth) => truth.to_string(),
        Value::Integer(number) => number.to_string(),
        _ => string(&bare(value)),
    }
}

pub(super) fn string(text: &str) -> String {
    TomlStringBuilder::new(text).as_default().to_toml_value()
}

pub(super) fn key(name: &str) -> String {
    TomlKeyBuilder::new(name).as_default().to_toml_key()
}

fn hex(bytes: &[u8]) -> String {
    bare(&bytes.to_vec().into())
}

/// A value's literal without its keyword and quotes.
pub(super) fn bare(value: &Value) -> String {
    let mut text = Vec::new();
    write_bare(&mut text, value);
    String::from_utf8_lossy_owned(text)
}
