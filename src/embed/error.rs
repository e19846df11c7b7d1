//! The library's one error.

use std::fmt;

use esql_flow::report::Reporter;
use esql_interp::Diagnostic;
use esql_runtime::Exception;

const PLAIN: Reporter = Reporter { colour: false };

/// Why a module could not be compiled or run. It displays as the report that the command would print.
pub struct Error {
    kind: ErrorKind,
    report: String,
    numbers: Vec<i64>,
}

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file cannot be read, a schema cannot be used, or the choice of module or an EXTERNAL value is wrong.
    Setup,
    /// The sources do not compile.
    Source,
    /// An exception that the module did not handle. A message that cannot be parsed or written gives one too.
    Exception,
}

impl Error {
    /// What it is about.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The BIP numbers of an exception, with its root cause last. Empty for any other error.
    pub fn numbers(&self) -> &[i64] {
        &self.numbers
    }

    pub(super) fn setup(report: impl ToString) -> Self {
        Self { kind: ErrorKind::Setup, report: report.to_string(), numbers: Vec::new() }
    }

    pub(super) fn in_sources<'d>(errors: impl Iterator<Item = &'d Diagnostic>) -> Self {
        let report = errors.map(|error| PLAIN.diagnostic(error)).collect();
        Self { kind: ErrorKind::Source, report, numbers: Vec::new() }
    }

    pub(super) fn exception(exception: &Exception) -> Self {
        let numbers = exception.chain().map(|level| level.number).collect();
        Self { kind: ErrorKind::Exception, report: PLAIN.exception(exception, None), numbers }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.report.trim_end())
    }
}

/// The same as `Display`, so that `main` returning one prints a report.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
