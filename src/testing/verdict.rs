//! Holding what happened against what a test expects.

use std::fmt::Write;
use std::path::Path;

use esql_flow::mxml;
use esql_flow::report::{Reporter, headline};
use esql_flow::sources::about;
use esql_interp::Diagnostic;
use esql_runtime::domain::{BitStream, DomainId, Options};
use esql_runtime::tree::Tree;
use esql_runtime::{Bytes, CodePage, Exception, Result, Value};

use super::Problem;
use super::bless::{self, Fix};
use super::case::{Case, Clue, Content, Form, Message, Terminal};
use super::diff::{self, Difference, Extent, around_difference};
use super::field::Field;
use super::outcome::{Body, Outcome, Sent};

const DIFFERENCES_SHOWN: usize = 20;

/// `report` draws the errors.
pub fn of_rejection(clues: &[Clue], errors: &[Diagnostic], report: impl Fn() -> String) -> Vec<Problem> {
    if errors.is_empty() {
        return vec![Problem::new("expected a compile error, but the source compiles")];
    }
    let problem = |clue: &Clue| match clue {
        Clue::Text(text) if errors.iter().any(|error| error.message.contains(text) || error.code == text) => None,
        _ => Some(Problem::new(format!("expected a compile error with {clue}, but got\n{}", report()))),
    };
    clues.iter().filter_map(problem).collect()
}

pub fn of_outcome(case: &Case, outcome: &Outcome, reporter: Reporter) -> Vec<Problem> {
    let (expected, mut judge) = (&case.expected, Judge { case, problems: Vec::new() });
    match (&expected.error, &outcome.exception) {
        (None, None) => {}
        (Some(_), None) => judge.fail("expected an exception, but none was thrown"),
        (Some(clues), Some(exception)) if !outcome.was_stopped => {
            if let Some(clue) = clues.iter().find(|clue| !clue.is_in(exception)) {
                judge.fail(format!(
                    "expected an exception with {clue}, but got\n{}",
                    reporter.exception(exception, None)
                ));
            }
        }
        (_, Some(exception)) => return vec![Problem::new(reporter.exception(exception, None))],
    }
    outcome.complaints.iter().for_each(|complaint| judge.fail(complaint));
    judge.want(outcome);
    if !expected.terminals.is_empty() {
        judge.terminals(&outcome.sent);
    }
    judge.given("", "want_args", &expected.args, &outcome.args);
    judge.given("", "Environment", &expected.environment, &outcome.environment);
    judge.log(&outcome.log);
    if expected.is_nothing()
        && !case.stubs.iter().any(|stub| stub.calls.is_some())
        && case.node_stubs.iter().all(|stub| stub.calls.is_none())
    {
        judge.suggest(outcome);
    }
    judge.problems
}

impl Clue {
    fn is_in(&self, exception: &Exception) -> bool {
        exception.chain().any(|level| match self {
            Self::Number(number) => level.number == *number,
            Self::Text(text) => headline(level).contains(text) || level.sql.state == *text,
        })
    }
}

impl std::fmt::Display for Clue {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Number(number) => write!(f, "BIP{number}"),
            Self::Text(text) => write!(f, "{text:?}"),
        }
    }
}

struct Judge<'a> {
    case: &'a Case,
    problems: Vec<Problem>,
}

impl Judge<'_> {
    fn fail(&mut self, text: impl Into<String>) {
        self.problems.push(Problem::new(text));
    }

    fn fixable(&mut self, text: String, fix: Option<Fix>) {
        self.problems.push(Problem { text, fixes: fix.into_iter().collect() });
    }

    fn want(&mut self, outcome: &Outcome) {
        let Some(want) = &self.case.expected.want else { return };
        if !self.case.subject.has_value() {
            return self.exactly("want", want, &printed(&outcome.sent));
        }
        match &outcome.value {
            Some(value) => self.exactly("want", want, &value_body(value)),
            None => self.fail("want: no value was returned"),
        }
    }

    /// A test that expects nothing checks nothing, so it fails until it has been blessed.
    fn suggest(&mut self, outcome: &Outcome) {
        let mut lines: Vec<_> =
            outcome.value.iter().map(|value| format!("want = {}", bless::body(Some(&value_body(value))))).collect();
        lines.extend(
            outcome
                .args
                .iter()
                .map(|arg| format!("want_args.{} = {}", bless::key(&arg.name), bless::value(&arg.value))),
        );
        lines.extend(
            terminals_of(&outcome.sent).into_iter().map(|name| bless::terminal(name, &sent_to(&outcome.sent, name))),
        );
        if lines.is_empty() && self.case.subject.flow.is_some() {
            lines.push(r#"want = """#.into());
        } else if lines.is_empty() {
            lines.push("out = []".into());
        }
        let lines = lines.join("\n");
        let fix = Fix::addition(self.case, &lines);
        self.fixable(format!("this test expects nothing; --bless adds what happened:\n{lines}"), Some(fix));
    }

    fn terminals(&mut self, sent: &[Sent]) {
        let terminals = &self.case.expected.terminals;
        for Terminal { name, messages, place } in terminals {
            let got = sent_to(sent, name);
            if got.len() != messages.len() {
                let fix = place.clone().map(|place| Fix::edit(self.case, place, bless::messages(&got)));
                self.fixable(
                    format!("{name}: expected {} but got {}{}", count(messages.len()), got.len(), preview(&got)),
                    fix,
                );
                continue;
            }
            for (index, (message, sent)) in messages.iter().zip(got).enumerate() {
                self.message(
                    &if messages.len() > 1 { format!("{name}[{}]", index + 1) } else { name.clone() },
                    message,
                    sent,
                );
            }
        }
        for name in
            terminals_of(sent).into_iter().filter(|name| !terminals.iter().any(|terminal| terminal.name == *name))
        {
            let got = sent_to(sent, name);
            let fix = Fix::addition(self.case, &bless::terminal(name, &got));
            self.fixable(
                format!(
                    "{}: expected nothing but got {}{}",
                    esql_runtime::view::printable(name),
                    count(got.len()),
                    preview(&got)
                ),
                Some(fix),
            );
        }
    }

    fn message(&mut self, label: &str, expected: &Message, sent: &Sent) {
        match (&expected.body, &sent.body) {
            (None, _) => {}
            (Some(content), _) if let Some(path) = content.recording() => self.recording(label, path, sent),
            (Some(content), Some(body)) if body.is_text && !self.case.expected.exact => {
                self.by_path(label, content, body)
            }
            (Some(content), Some(body)) => self.exactly(label, content, body),
            (Some(content), None) => self.exactly(label, content, &value_body(&"".into())),
        }
        self.given(label, "Root", &expected.headers, &sent.trees[0]);
        self.given(label, "LocalEnvironment", &expected.local_environment, &sent.trees[1]);
    }

    fn by_path(&mut self, label: &str, content: &Content, body: &Body) {
        match self.bytes_of(content, body).map(|expected| self.differences(&expected, content, body)) {
            Some(Ok(differences)) if differences.is_empty() => {}
            Some(Ok(differences)) => {
                self.fixable(listed(label, &differences), Fix::of_content(self.case, content, body))
            }
            // Bytes that cannot be parsed can still be the same.
            _ => self.exactly(label, content, body),
        }
    }

    fn differences(&self, expected: &[u8], content: &Content, body: &Body) -> Result<Vec<Difference>> {
        let mut tree = Tree::default();
        let mut parse = |bytes: &[u8], code_page| -> Result<Field> {
            let stream = BitStream { source: Bytes::from(bytes.to_vec()).into(), code_page: Some(code_page) };
            let root = tree.parse(
                body.domain,
                stream,
                &Options { bits: esql_runtime::options::MIXED_CONTENT_RETAIN_ALL, ..Options::default() },
            )?;
            let mut children = Field::children_of(&mut tree, root)?;
            drop_layout(&mut children);
            Ok(Field { name: body.domain.name().into(), children, ..Field::default() })
        };
        let marked = CodePage::from_byte_order_mark(expected).filter(|_| matches!(content.form, Form::File(_)));
        let (expected, actual) =
            (parse(expected, marked.unwrap_or(body.code_page))?, parse(&body.bytes, body.code_page)?);
        Ok(diff::compare("Root", &[expected], &[actual], Extent::Whole, &self.case.expected.ignore))
    }

    /// `None` for a pattern, and for what cannot be had, which `exactly` reports.
    fn bytes_of(&self, content: &Content, body: &Body) -> Option<Vec<u8>> {
        match &content.form {
            Form::Like(_) => None,
            Form::Hex(bytes) => Some(bytes.clone()),
            Form::File(path) => std::fs::read(path).ok(),
            Form::Text(text) => {
                let mut bytes = Vec::new();
                body.code_page.encode(text, &mut bytes).ok().map(|()| bytes)
            }
        }
    }

    /// Byte for byte, but for one last line end, which editors add.
    fn exactly(&mut self, label: &str, content: &Content, body: &Body) {
        let text = match (&content.form, self.bytes_of(content, body)) {
            (Form::Like(pattern), _) => {
                let text = body.text().unwrap_or_else(|| String::from_utf8_lossy(&body.bytes).into_owned());
                if pattern.is_match(text.trim_suffix('\n')).unwrap_or(false) {
                    return;
                }
                let source = &self.case.file.source.text[content.place.clone()];
                format!("{label}: expected a match for {source}\n  but got {}", around_difference(&text, "").0)
            }
            (Form::File(path), None) => return self.unreadable(label, path, body.bytes.clone()),
            (_, None) => format!("{label}: the expected text cannot be written in CCSID {}", body.code_page.ccsid()),
            (_, Some(expected)) => {
                let has_line_end = body.is_text && !matches!(content.form, Form::Hex(_)) || label == "want";
                let (wanted, got) = match has_line_end {
                    true => (
                        without_line_end(&expected, matches!(content.form, Form::File(_))),
                        without_line_end(&body.bytes, false),
                    ),
                    false => (&expected[..], &body.bytes[..]),
                };
                if wanted == got {
                    return;
                }
                let fields = body.is_text.then(|| self.differences(&expected, content, body));
                let fields = fields.and_then(Result::ok).unwrap_or_default();
                first_difference(label, wanted, got, body.code_page) + &lines(&fields)
            }
        };
        self.fixable(text, Fix::of_content(self.case, content, body));
    }

    /// Only the trees that the recording holds are compared.
    fn recording(&mut self, label: &str, path: &Path, sent: &Sent) {
        let Ok(bytes) = std::fs::read(path) else { return self.unreadable(label, path, sent.recording.clone().into()) };
        let mut tree = Tree::default();
        let differences =
            mxml::read(&mut tree, Bytes::from(bytes).into()).and_then(|mxml::Recording { assembly, holds }| {
                let mut differences = Vec::new();
                for (which, (name, root)) in
                    mxml::trees(assembly).into_iter().enumerate().filter(|(which, _)| holds[*which])
                {
                    let expected = Field::children_of(&mut tree, root)?;
                    let ignore = &self.case.expected.ignore;
                    differences.extend(diff::compare(name, &expected, &sent.trees[which], Extent::Whole, ignore));
                }
                Ok(differences)
            });
        let text = match differences {
            Ok(differences) if differences.is_empty() => return,
            Ok(differences) => listed(label, &differences),
            Err(error) => format!("{label}: {}: {}", path.display(), error.root_cause().text),
        };
        self.fixable(text, Some(Fix::golden(path, sent.recording.clone().into())));
    }

    fn unreadable(&mut self, label: &str, path: &Path, bytes: Vec<u8>) {
        match std::fs::read(path).err().filter(|error| error.kind() != std::io::ErrorKind::NotFound) {
            Some(error) => self.fail(format!("{label}: {}", about(path, error))),
            None => self.fixable(
                format!("{label}: {} does not exist; --bless writes it", path.display()),
                Some(Fix::golden(path, bytes)),
            ),
        }
    }

    fn given(&mut self, label: &str, root: &str, expected: &[Field], actual: &[Field]) {
        if expected.is_empty() {
            return;
        }
        for Difference { text, correction } in
            diff::compare(root, expected, actual, Extent::Given, &self.case.expected.ignore)
        {
            let fix = correction.map(|(place, value)| Fix::edit(self.case, place, bless::value(&value)));
            self.fixable(if label.is_empty() { text } else { format!("{label}: {text}") }, fix);
        }
    }

    fn log(&mut self, log: &[String]) {
        let Some((expected, place)) = &self.case.expected.log else { return };
        if expected.len() != log.len() || !log.iter().zip(expected).all(|(line, part)| line.contains(part)) {
            let got: String = log.iter().take(DIFFERENCES_SHOWN).map(|line| format!("\n  {line}")).collect();
            let fix = Fix::edit(self.case, place.clone(), bless::array(log.iter().map(|line| bless::string(line))));
            self.fixable(
                format!("log: expected a line for each of {expected:?} but got {}{got}", log.len()),
                Some(fix),
            );
        }
    }
}

/// Drops the white space that lays XML out, and keeps other mixed text.
fn drop_layout(fields: &mut Vec<Field>) {
    let is_blank = |field: &Field| matches!(&field.value, Value::Character(text) if text.trim_ascii().is_empty());
    if fields.iter().any(|field| !field.name.is_empty() && !field.is_attribute()) {
        fields.retain(|field| !(field.is_xml() && field.name.is_empty() && is_blank(field)));
    }
    fields.iter_mut().for_each(|field| drop_layout(&mut field.children));
}

fn value_body(value: &Value) -> Body {
    let bytes = if let Value::Character(text) = value { text.as_bytes().to_vec() } else { b"<NULL>".to_vec() };
    Body { bytes, domain: DomainId::BLOB, code_page: CodePage::UTF8, is_text: false }
}

/// What `esql run` would write.
fn printed(sent: &[Sent]) -> Body {
    let mut all = value_body(&"".into());
    for body in sent.iter().filter_map(|sent| sent.body.as_ref()) {
        (all.domain, all.is_text) = (body.domain, all.bytes.is_empty() && body.is_text);
        all.bytes.extend(&body.bytes);
        if body.is_text {
            _ = body.code_page.encode("\n", &mut all.bytes);
        }
    }
    all
}

fn without_line_end(bytes: &[u8], may_be_crlf: bool) -> &[u8] {
    bytes.strip_suffix(b"\r\n").filter(|_| may_be_crlf).or(bytes.strip_suffix(b"\n")).unwrap_or(bytes)
}

fn sent_to<'a>(sent: &'a [Sent], terminal: &str) -> Vec<&'a Sent> {
    sent.iter().filter(|sent| sent.terminal == terminal).collect()
}

fn terminals_of(sent: &[Sent]) -> std::collections::BTreeSet<&str> {
    sent.iter().map(|sent| sent.terminal.as_str()).collect()
}

fn count(messages: usize) -> String {
    if messages == 1 { "1 message".into() } else { format!("{messages} messages") }
}

fn preview(sent: &[&Sent]) -> String {
    let texts = sent.iter().take(5).filter_map(|sent| sent.body.as_ref()?.text());
    texts.map(|text| format!("\n  {}", around_difference(&text, "").0)).collect()
}

fn listed(label: &str, differences: &[Difference]) -> String {
    format!("{label}:{}", lines(differences))
}

fn lines(differences: &[Difference]) -> String {
    let mut text: String =
        differences.iter().take(DIFFERENCES_SHOWN).map(|difference| format!("\n  {}", difference.text)).collect();
    if differences.len() > DIFFERENCES_SHOWN {
        _ = write!(text, "\n  and {} more", differences.len() - DIFFERENCES_SHOWN);
    }
    text
}

fn first_difference(label: &str, expected: &[u8], actual: &[u8], code_page: CodePage) -> String {
    let offset = expected.iter().zip(actual).take_while(|(a, b)| a == b).count();
    let (wanted, got) = match (code_page.decode(expected), code_page.decode(actual)) {
        (Ok(wanted), Ok(got)) if wanted != got => around_difference(&wanted, &got),
        _ => {
            let hex = |bytes: &[u8]| Value::from(bytes.to_vec()).literal().to_string();
            around_difference(&hex(expected), &hex(actual))
        }
    };
    format!("{label}: differs at byte {}\n  expected {wanted}\n  but got  {got}", offset + 1)
}
