//! One test, as data: what to run, on what, and what should come of it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use chrono::NaiveDateTime;
use esql_interp::ComputeMode;
use esql_runtime::domain::DomainId;
use esql_runtime::exception::SourceFile;
use esql_runtime::{CodePage, Value};
use esql_stdlib::Zone;
use fancy_regex::Regex;

use super::diff::PathPattern;
use super::field::Field;
use super::flow::NodeStub;
use super::stubs::Stub;

/// Bytes of the test file.
pub(super) type Place = Range<usize>;

pub struct Case {
    pub name: String,
    /// How the expected result is known, and where from. The runner only shows them.
    pub basis: Option<String>,
    pub source: Option<String>,
    pub(super) file: Arc<Origin>,
    /// Where the last of its keys ends, before any table under it.
    pub(super) end: usize,
    pub(super) line: usize,
    pub(super) subject: Subject,
    pub(super) input: Input,
    pub(super) now: NaiveDateTime,
    pub(super) zone: Zone,
    pub(super) seed: u64,
    pub(super) timeout: Option<Duration>,
    pub(super) stubs: Vec<Stub>,
    pub(super) node_stubs: Vec<NodeStub>,
    /// The SQL that sets up its database.
    pub(super) database: Vec<Content>,
    /// With one, the routines that no stub answers go to Java.
    pub(super) class_path: Option<Vec<PathBuf>>,
    pub(super) expected: Expected,
}

/// A test file.
pub(super) struct Origin {
    pub path: PathBuf,
    pub source: Arc<SourceFile>,
}

impl Case {
    pub fn file_name(&self) -> &str {
        &self.file.source.name
    }

    pub fn line(&self) -> usize {
        self.line
    }

    /// Adds schemas, and says how the input is parsed if the test does not.
    pub fn use_model(
        &mut self,
        schemas: &[PathBuf],
        domain: Option<DomainId>,
        message: Option<&str>,
        encoding: Option<i64>,
    ) {
        self.subject.schemas.extend_from_slice(schemas);
        let input = &mut self.input;
        if input.domain.is_none() && input.message.is_none() {
            (input.domain, input.message) = (domain, message.map(String::from));
        }
        input.encoding = input.encoding.or(encoding);
    }

    /// What reports call the ESQL that is written in the test.
    pub(super) fn title(&self) -> String {
        format!("{}: {}", self.file_name(), self.name)
    }

    /// The files and folders that it reads.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let golden = self.expected.messages().filter_map(|message| message.body.as_ref());
        let replies = self.node_stubs.iter().filter_map(|stub| stub.reply.body.as_ref());
        let contents =
            self.input.body.iter().chain(replies).chain(&self.database).chain(&self.expected.want).chain(golden);
        let files = contents.filter_map(|content| if let Form::File(path) = &content.form { Some(path) } else { None });
        files.chain(&self.subject.sources).chain(&self.subject.schemas).map(PathBuf::as_path)
    }
}

/// The ESQL under test.
pub(super) struct Subject {
    pub sources: Vec<PathBuf>,
    pub schemas: Vec<PathBuf>,
    pub module: Option<String>,
    /// A flow or subflow, and the label of the input node that the message leaves.
    pub flow: Option<String>,
    pub at: Option<String>,
    pub mode: Option<ComputeMode>,
    pub externals: Vec<(String, Value)>,
    /// A whole source file.
    pub code: Option<String>,
    /// What comes before the module that is made for the test, beside its Main, and in it.
    pub schema: Option<String>,
    pub routines: Option<String>,
    pub main: Option<String>,
    pub expr: Option<String>,
    pub routine: Option<String>,
    pub args: Vec<Argument>,
}

impl Subject {
    /// Whether the test runs a module that is made for it, as against one of the sources.
    pub fn has_driver(&self) -> bool {
        self.main.is_some() || self.has_value()
    }

    pub fn has_value(&self) -> bool {
        self.expr.is_some() || self.routine.is_some()
    }
}

pub(super) enum Argument {
    Value(Value),
    Esql(String),
}

pub(super) struct Input {
    pub body: Option<Content>,
    pub domain: Option<DomainId>,
    pub code_page: Option<CodePage>,
    /// The DFDL message, and MQ's Encoding.
    pub message: Option<String>,
    pub encoding: Option<i64>,
    pub headers: Vec<Field>,
    pub local_environment: Vec<Field>,
    pub environment: Vec<Field>,
    pub exception_list: Vec<Field>,
}

/// Some text or bytes, and the place of the value that gives them.
pub(super) struct Content {
    pub form: Form,
    pub place: Place,
}

pub(super) enum Form {
    Text(String),
    Hex(Vec<u8>),
    File(PathBuf),
    /// Only of what is expected. It has to match the whole.
    Like(Regex),
}

impl Content {
    pub fn recording(&self) -> Option<&PathBuf> {
        match &self.form {
            Form::File(path) if esql_flow::mxml::is_recording(path) => Some(path),
            _ => None,
        }
    }
}

pub(super) struct Expected {
    /// The value of an expression or routine, or else every body as `esql run` prints them.
    pub want: Option<Content>,
    /// OUT and INOUT parameters.
    pub args: Vec<Field>,
    /// If there are any, the terminals that are left out must get nothing.
    pub terminals: Vec<Terminal>,
    pub environment: Vec<Field>,
    pub rows: Vec<super::fixture::WantedRows>,
    pub log: Option<(Vec<String>, Place)>,
    /// What the report of an exception, or of a compile error, has to hold.
    pub error: Option<Vec<Clue>>,
    pub rejected: Option<Vec<Clue>>,
    pub ignore: Vec<PathPattern>,
    pub exact: bool,
}

impl Expected {
    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.terminals.iter().flat_map(|terminal| &terminal.messages)
    }

    pub fn is_nothing(&self) -> bool {
        self.want.is_none()
            && self.args.is_empty()
            && self.terminals.is_empty()
            && self.environment.is_empty()
            && self.rows.is_empty()
            && self.log.is_none()
            && self.error.is_none()
    }
}

pub(super) struct Terminal {
    /// `out1`, `label.NAME` or `node.LABEL`.
    pub name: String,
    pub messages: Vec<Message>,
    /// Where the whole value is, if it is only inline text and so can be written afresh.
    pub place: Option<Place>,
}

/// What is left out is not compared.
pub(super) struct Message {
    pub body: Option<Content>,
    pub headers: Vec<Field>,
    pub local_environment: Vec<Field>,
}

pub(super) enum Clue {
    Number(i64),
    Text(String),
}
