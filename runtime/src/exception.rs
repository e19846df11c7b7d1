//! Exceptions, as data. They nest as IBM's do: the outermost says where, the innermost says why.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::Value;

pub type Result<T, E = Box<Exception>> = std::result::Result<T, E>;

/// The name of an exception's level in the ExceptionList.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExceptionKind {
    Recoverable,
    Parser,
    Conversion,
    Cast,
    Database,
    User,
    Message,
    Socket,
    SocketTimeout,
    Configuration,
    /// Ends the run: no ESQL handler catches it.
    Fatal,
}

/// One level of an exception.
#[derive(Clone, Debug)]
pub struct Exception {
    pub kind: ExceptionKind,
    /// The BIP number.
    pub number: i64,
    /// What went wrong, in an author's words.
    pub text: String,
    pub catalog: String,
    pub severity: i64,
    pub inserts: Vec<Value>,
    pub sql: SqlStatus,
    pub source: Option<SourcePlace>,
    pub input: Option<InputPlace>,
    pub node: Option<NodePlace>,
    pub cause: Option<Box<Exception>>,
}

/// What SQLSTATE, SQLCODE, SQLNATIVEERROR and SQLERRORTEXT read in a handler.
#[derive(Clone, Debug, Default)]
pub struct SqlStatus {
    pub state: String,
    pub code: i64,
    pub native_error: i64,
    pub text: String,
}

/// A source file, or the text given to EVAL.
#[derive(Debug)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
}

impl SourceFile {
    /// The line and column of a byte offset, both from 1.
    pub fn line_and_column(&self, offset: usize) -> (usize, usize) {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        (memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1, before[line_start..].chars().count() + 1)
    }
}

/// The ESQL that was running.
#[derive(Clone, Debug)]
pub struct SourcePlace {
    pub file: Arc<SourceFile>,
    pub span: Range<usize>,
    /// As IBM spells it: `schema.Module.Main`.
    pub routine: Arc<str>,
}

/// The place in a bit stream that a parser refused.
#[derive(Clone, Debug)]
pub struct InputPlace {
    /// Bytes from the start of the bit stream.
    pub offset: u64,
    pub line: u64,
    pub column: u64,
    /// A short stretch of that line, and the byte offset of the fault within it.
    pub excerpt: String,
    pub excerpt_offset: usize,
}

/// The flow node that raised or passed on an exception.
#[derive(Clone, Debug, Default)]
pub struct NodePlace {
    /// `ComIbmComputeNode`
    pub node_type: String,
    /// `Flow#FCMComposite_1_5`
    pub name: String,
    /// `Flow.Node`
    pub label: String,
}

impl Exception {
    #[cold]
    pub fn new(kind: ExceptionKind, number: i64, text: impl Into<String>) -> Box<Self> {
        Box::new(Self {
            kind,
            number,
            text: text.into(),
            catalog: "BIPmsgs".into(),
            severity: 3,
            inserts: Vec::new(),
            sql: SqlStatus::default(),
            source: None,
            input: None,
            node: None,
            cause: None,
        })
    }

    #[cold]
    pub fn recoverable(number: i64, text: impl Into<String>) -> Box<Self> {
        Self::new(ExceptionKind::Recoverable, number, text)
    }

    #[cold]
    pub fn parser(number: i64, text: impl Into<String>) -> Box<Self> {
        Self::new(ExceptionKind::Parser, number, text)
    }

    #[cold]
    pub fn division_by_zero(dividend: impl fmt::Display) -> Box<Self> {
        Self::recoverable(2450, format!("cannot divide {dividend} by zero")).with_state("S22012")
    }

    /// `what` is the number or the calculation that the type cannot hold.
    #[cold]
    pub fn overflow(what: impl fmt::Display, type_name: &str) -> Box<Self> {
        Self::recoverable(2451, format!("{what} is out of range for {type_name}")).with_state("S22003")
    }

    /// Sets the SQLSTATE that handlers match, such as `S22012`.
    pub fn with_state(mut self: Box<Self>, state: &str) -> Box<Self> {
        self.sql.state = state.into();
        self
    }

    pub fn with_inserts(mut self: Box<Self>, inserts: impl IntoIterator<Item = Value>) -> Box<Self> {
        self.inserts.extend(inserts);
        self
    }

    /// Nests `cause` inside this exception.
    pub fn caused_by(mut self: Box<Self>, cause: Box<Self>) -> Box<Self> {
        self.cause = Some(cause);
        self
    }

    /// This level and those inside it, outermost first.
    pub fn chain(&self) -> impl Iterator<Item = &Exception> {
        std::iter::successors(Some(self), |level| level.cause.as_deref())
    }

    pub fn root_cause(&self) -> &Exception {
        self.chain().last().unwrap_or(self)
    }

    /// The status that handlers see: that of the innermost level which has one.
    pub fn sql_status(&self) -> &SqlStatus {
        &self.chain().filter(|level| !level.sql.state.is_empty()).last().unwrap_or(self.root_cause()).sql
    }
}

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "BIP{}: {}", self.number, self.text)
    }
}

impl std::error::Error for Exception {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.as_deref().map(|cause| cause as _)
    }
}
