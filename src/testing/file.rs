//! From a test file to its cases.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use chrono::{NaiveDate, NaiveDateTime};
use esql_flow::report::Reporter;
use esql_grammar::Span;
use esql_interp::{ComputeMode, Diagnostic};
use esql_runtime::domain::DomainId;
use esql_runtime::exception::SourceFile;
use esql_runtime::{CodePage, Value};
use esql_stdlib::Zone;
use toml::de::{DeTable, DeValue};

use super::case::*;
use super::diff::PathPattern;
use super::flow::NodeStub;
use super::keys::{self, Fault, Item, Keys, Reading, fault, wrong};
use super::stubs::Stub;

/// At the top of a file, these serve each of its tests.
const SETTINGS: &[&str] = &[
    "sources",
    "module",
    "flow",
    "at",
    "mode",
    "externals",
    "code",
    "schema",
    "routines",
    "routine",
    "input",
    "domain",
    "ccsid",
    "encoding",
    "message",
    "xsd",
    "headers",
    "local_environment",
    "environment",
    "exception_list",
    "now",
    "zone",
    "seed",
    "timeout",
    "ignore",
    "exact",
    "basis",
    "source",
    "stub",
    "database",
    "class_path",
];
const OF_A_TEST: &[&str] = &[
    "name",
    "main",
    "expr",
    "args",
    "want",
    "want_args",
    "want_environment",
    "want_rows",
    "label",
    "node",
    "log",
    "error",
    "rejected",
];
const TERMINALS: &[&str] = &["out", "out1", "out2", "out3", "out4", "failure"];
const FORMS: &[&str] = &["text", "hex", "file", "like"];

/// A Thursday, whose parts all differ so that a wrong date pattern shows.
const NOW: NaiveDateTime = NaiveDate::from_ymd_opt(2024, 3, 14).unwrap().and_hms_micro_opt(15, 9, 26, 535_897).unwrap();

pub struct TestFile {
    pub cases: Vec<Case>,
}

impl TestFile {
    /// The error is a report for a person to read.
    pub fn read(path: &Path, reporter: Reporter) -> Result<Self, String> {
        Self::parse(path, &read_text(path).map_err(|error| format!("error: {error}\n"))?.0, reporter)
    }

    /// `path` names the file in reports, and the paths in it start from its folder.
    pub fn parse(path: &Path, text: &str, reporter: Reporter) -> Result<Self, String> {
        // A file with Windows line ends means the same.
        let source = Arc::new(SourceFile { name: path.display().to_string(), text: text.replace("\r\n", "\n") });
        let file = Arc::new(Origin { path: path.to_owned(), source });
        cases(&file).map(|cases| Self { cases }).map_err(|Fault { place, message }| {
            let span = Span::new(place.start as u32, place.end as u32);
            reporter.diagnostic(&Diagnostic::error(&file.source, span, "test-file", message))
        })
    }
}

/// The text, its code page and its byte order mark. Without a mark it has to be UTF-8.
pub(super) fn read_text(path: &Path) -> std::io::Result<(String, CodePage, Vec<u8>)> {
    let about = |error| esql_flow::sources::about(path, error);
    let bytes = std::fs::read(path).map_err(about)?;
    let code_page = CodePage::from_byte_order_mark(&bytes).unwrap_or(CodePage::UTF8);
    let (mark, text) = bytes.split_at(code_page.byte_order_mark_len(&bytes));
    let text = code_page.decode(text).map_err(|error| about(std::io::Error::other(error.root_cause().text.clone())))?;
    Ok((text.to_string(), code_page, mark.to_vec()))
}

fn cases(file: &Arc<Origin>) -> Reading<Vec<Case>> {
    let text = &file.source.text;
    let document = DeTable::parse(text).or_else(|error| fault(error.span().unwrap_or(0..0), error.message()))?;
    let defaults = Keys::new(document.get_ref(), &[&["test"], SETTINGS])?;
    let (mut names, mut counted, mut line) = (HashSet::new(), 0, 1);
    let cases = defaults.list("test", |test| {
        let keys = Keys::new(keys::table(test)?, &[OF_A_TEST, TERMINALS, SETTINGS])?.with_defaults(defaults);
        let Some(name) = keys.item("name") else { return fault(test.span(), "this test needs a `name`") };
        if !names.insert(keys::text(name)?) {
            return fault(name.span(), "an earlier test of this file has the same name");
        }
        line += text[std::mem::replace(&mut counted, name.span().start)..name.span().start].matches('\n').count();
        Reader { file, keys }.case(name, line)
    })?;
    if cases.is_empty() { fault(0..0, "this file has no tests; each starts with [[test]]") } else { Ok(cases) }
}

struct Reader<'a> {
    file: &'a Arc<Origin>,
    keys: Keys<'a>,
}

impl<'a> Reader<'a> {
    fn case(&self, name: &Item, line: usize) -> Reading<Case> {
        let keys = self.keys;
        self.check_combinations()?;
        let zone = keys.read("zone", zone)?.unwrap_or(Zone::UTC);
        let now = keys.read("now", |item| match keys::scalar(item)? {
            Value::GmtTimestamp(gmt) => Ok(gmt),
            Value::Timestamp(local) => Ok(local - zone.offset_at_local(local)),
            _ => wrong(item, "a date and time such as 2024-03-14T15:09:26Z, without quotes,"),
        })?;
        let is_of_node = |item: &&Item| item.get_ref().as_table().is_some_and(|table| table.contains_key("node"));
        let (node_stubs, stubs): (Vec<_>, _) =
            keys.own_and_default("stub").flat_map(keys::members).partition(is_of_node);
        Ok(Case {
            name: keys::text(name)?,
            basis: keys.text("basis")?,
            source: keys.text("source")?,
            file: self.file.clone(),
            end: keys.end(&self.file.source.text),
            line,
            subject: self.subject()?,
            input: self.input("input")?,
            now: now.unwrap_or(NOW),
            zone,
            seed: keys.read("seed", keys::integer)?.unwrap_or(0) as u64,
            timeout: keys.read("timeout", seconds)?,
            stubs: stubs.into_iter().map(Stub::read).collect::<Reading<_>>()?,
            node_stubs: node_stubs.into_iter().map(|item| self.node_stub(item)).collect::<Reading<_>>()?,
            database: (keys.own_and_default("database").rev().flat_map(keys::members))
                .map(|script| self.content(script, &["text", "file"]))
                .collect::<Reading<_>>()?,
            class_path: keys.read("class_path", |item| {
                let folder = self.file.path.parent().unwrap_or(Path::new(""));
                keys::members(item).iter().map(|entry| Ok(folder.join(keys::text(entry)?))).collect()
            })?,
            expected: self.expected()?,
        })
    }

    /// Refuses a key that another would leave without effect.
    fn check_combinations(&self) -> Reading<()> {
        let has = |key: &str| self.keys.item(key).is_some();
        const NEEDS: [(&str, &[&str]); 7] = [
            ("at", &["flow"]),
            ("node", &["flow"]),
            ("want_rows", &["database"]),
            ("args", &["routine"]),
            ("want_args", &["routine"]),
            ("routines", &["main", "expr", "routine"]),
            ("schema", &["main", "expr", "routine"]),
        ];
        for (key, any_of) in NEEDS {
            if let Some(item) = self.keys.item(key).filter(|_| !any_of.iter().any(|key| has(key))) {
                return fault(item.span(), format!("`{key}` needs `{}`", any_of.join("` or `")));
            }
        }
        let results = ["want", "want_args", "want_environment", "want_rows", "label", "node", "log", "error"]
            .iter()
            .chain(TERMINALS);
        let of_a_module = ["module", "mode", "code", "main", "expr", "routine", "label"].iter().chain(TERMINALS);
        let clashes = results.map(|&key| (key, "rejected")).chain(of_a_module.map(|&key| (key, "flow")));
        for (key, other) in clashes.chain([("expr", "routine")]) {
            if let Some(item) = self.keys.item(key).filter(|_| has(other)) {
                return fault(item.span(), format!("a test cannot have both `{key}` and `{other}`"));
            }
        }
        Ok(())
    }

    fn subject(&self) -> Reading<Subject> {
        let keys = self.keys;
        let argument = |item| match keys::sole(item, "esql") {
            Some(esql) => keys::text(esql).map(Argument::Esql),
            None => keys::scalar(item).map(Argument::Value),
        };
        let mut subject = Subject {
            sources: keys.list("sources", |item| self.path(item))?,
            schemas: keys.list("xsd", |item| self.path(item))?,
            module: keys.text("module")?,
            flow: keys.text("flow")?,
            at: keys.text("at")?,
            mode: keys.read("mode", mode)?,
            externals: keys
                .fields("externals")?
                .into_iter()
                .map(|field| (field.name.to_string(), field.value))
                .collect(),
            code: keys.text("code")?,
            schema: keys.text("schema")?,
            routines: keys.text("routines")?,
            main: keys.text("main")?,
            expr: keys.text("expr")?,
            routine: keys.text("routine")?,
            args: keys.list("args", argument)?,
        };
        let is_inline = subject.code.is_some() || subject.routines.is_some() || subject.schema.is_some();
        let names_a_source = subject.module.is_some() || subject.routine.is_some() || !subject.has_driver();
        if keys.item("sources").is_none() && names_a_source && !is_inline {
            subject.sources.push(self.beside(""));
        }
        Ok(subject)
    }

    fn node_stub(&self, item: &'a Item<'a>) -> Reading<NodeStub> {
        const KEYS: &[&str] = &[
            "node",
            "terminal",
            "reply",
            "domain",
            "message",
            "ccsid",
            "encoding",
            "headers",
            "local_environment",
            "error",
            "calls",
        ];
        if self.keys.item("flow").is_none() {
            return fault(item.span(), "a stub for a node needs `flow`");
        }
        let keys = Keys::new(keys::table(item)?, &[KEYS])?;
        Ok(NodeStub {
            node: keys.text("node")?.unwrap_or_default(),
            terminal: keys.text("terminal")?.unwrap_or_else(|| "out".into()),
            reply: Reader { file: self.file, keys }.input("reply")?,
            error: keys.text("error")?,
            calls: keys.read("calls", keys::integer)?,
        })
    }

    fn input(&self, key: &str) -> Reading<Input> {
        let keys = self.keys;
        let refuse =
            |item: &Item, error: Box<esql_runtime::Exception>| Fault { place: item.span(), message: error.text };
        Ok(Input {
            body: keys.read(key, |item| self.content(item, &FORMS[..3]))?,
            domain: keys.read("domain", |item| {
                DomainId::from_name(&keys::text(item)?.to_ascii_uppercase()).map_err(|error| refuse(item, error))
            })?,
            code_page: keys
                .read("ccsid", |item| CodePage::new(keys::integer(item)?, 0).map_err(|error| refuse(item, error)))?,
            message: keys.text("message")?,
            encoding: keys.read("encoding", keys::integer)?,
            headers: keys.fields("headers")?,
            local_environment: keys.fields("local_environment")?,
            environment: keys.fields("environment")?,
            exception_list: keys.fields("exception_list")?,
        })
    }

    fn expected(&self) -> Reading<Expected> {
        let keys = self.keys;
        let mut terminals = Vec::new();
        for name in TERMINALS {
            terminals.extend(keys.read(name, |item| self.terminal(name.to_string(), item))?);
        }
        for kind in ["label", "node"] {
            for (name, item) in keys.read(kind, keys::table)?.into_iter().flatten() {
                terminals.push(self.terminal(format!("{kind}.{}", name.get_ref()), item)?);
            }
        }
        let pattern = |item| PathPattern::new(&keys::text(item)?).or_else(|why| fault(item.span(), why));
        Ok(Expected {
            want: keys.read("want", |item| self.content(item, FORMS))?,
            args: keys.fields("want_args")?,
            terminals,
            environment: keys.fields("want_environment")?,
            rows: keys.list("want_rows", super::fixture::WantedRows::read)?,
            log: keys.read("log", |item| Ok((keys.list("log", keys::text)?, item.span())))?,
            error: keys.read("error", clues)?,
            rejected: keys.read("rejected", clues)?,
            ignore: keys.list("ignore", pattern)?,
            exact: keys.read("exact", keys::boolean)?.unwrap_or(false),
        })
    }

    fn terminal(&self, name: String, item: &'a Item<'a>) -> Reading<Terminal> {
        let members = keys::members(item);
        let messages = members.iter().map(|member| self.message(member)).collect::<Reading<_>>()?;
        let place = members.iter().all(|member| member.get_ref().is_str()).then(|| item.span());
        Ok(Terminal { name, messages, place })
    }

    fn message(&self, item: &'a Item<'a>) -> Reading<Message> {
        let Some(table) = item.get_ref().as_table() else {
            return Ok(Message { body: Some(self.content(item, FORMS)?), headers: vec![], local_environment: vec![] });
        };
        let keys = Keys::new(table, &[FORMS, &["headers", "local_environment"]])?;
        Ok(Message {
            body: self.form(keys)?,
            headers: keys.fields("headers")?,
            local_environment: keys.fields("local_environment")?,
        })
    }

    fn content(&self, item: &'a Item<'a>, forms: &[&str]) -> Reading<Content> {
        let text = match item.get_ref() {
            DeValue::Table(table) => {
                let content = self.form(Keys::new(table, &[forms])?)?;
                return content.map_or_else(|| fault(item.span(), format!("give one of {}", forms.join(", "))), Ok);
            }
            DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) => keys::scalar(item)?.literal().to_string(),
            _ => keys::text(item)?,
        };
        Ok(Content { form: Form::Text(text), place: item.span() })
    }

    fn form(&self, keys: Keys<'a>) -> Reading<Option<Content>> {
        let mut given = FORMS.iter().filter_map(|&key| Some((key, keys.item(key)?)));
        let Some((key, item)) = given.next() else { return Ok(None) };
        if let Some((other, item)) = given.next() {
            return fault(item.span(), format!("give `{key}` or `{other}`, and not both"));
        }
        let form = match key {
            "text" => Form::Text(keys::text(item)?),
            "hex" => Form::Hex(keys::hex(item)?),
            "file" => Form::File(self.path(item)?),
            _ => Form::Like(
                fancy_regex::Regex::new(&format!("(?s)^(?:{})$", keys::text(item)?))
                    .or_else(|error| fault(item.span(), format!("this is not a regular expression: {error}")))?,
            ),
        };
        Ok(Some(Content { form, place: item.span() }))
    }

    fn path(&self, item: &Item) -> Reading<PathBuf> {
        keys::text(item).map(|path| self.beside(&path))
    }

    fn beside(&self, path: &str) -> PathBuf {
        super::tidy(&self.file.path.parent().unwrap_or(Path::new("")).join(path))
    }
}

fn clues<'a>(item: &'a Item<'a>) -> Reading<Vec<Clue>> {
    let clue = |item: &Item| match item.get_ref() {
        DeValue::Integer(_) => keys::integer(item).map(Clue::Number),
        DeValue::String(_) => keys::text(item).map(Clue::Text),
        _ => wrong(item, "true, a BIP number or some of the error's text"),
    };
    if item.get_ref().as_bool() == Some(true) { Ok(Vec::new()) } else { keys::members(item).iter().map(clue).collect() }
}

/// The words of a Compute node's "Compute mode".
fn mode<'a>(item: &'a Item<'a>) -> Reading<ComputeMode> {
    keys::members(item).iter().try_fold(ComputeMode::NONE, |mode, word| match keys::text(word)?.as_str() {
        "all" => Ok(ComputeMode::ALL),
        "message" => Ok(ComputeMode { message: true, ..mode }),
        "local_environment" => Ok(ComputeMode { local_environment: true, ..mode }),
        "exception_list" => Ok(ComputeMode { exception_list: true, ..mode }),
        _ => {
            fault(word.span(), "a mode is \"all\", or any of \"message\", \"local_environment\" and \"exception_list\"")
        }
    })
}

fn zone(item: &Item) -> Reading<Zone> {
    let name = keys::text(item)?;
    let fixed = || Zone::fixed(name.parse::<chrono::FixedOffset>().ok()?.local_minus_utc() / 60);
    let zone = if name == "UTC" { Some(Zone::UTC) } else { Zone::named(&name).or_else(fixed) };
    zone.map_or_else(
        || fault(item.span(), "a zone is a name such as \"Europe/Berlin\", or an offset such as \"+05:30\""),
        Ok,
    )
}

fn seconds<'a>(item: &'a Item<'a>) -> Reading<Duration> {
    let seconds = keys::scalar(item)?.literal().to_string().parse().ok();
    let limit = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).filter(|limit| !limit.is_zero());
    limit.map_or_else(|| wrong(item, "a number of seconds above 0"), Ok)
}
