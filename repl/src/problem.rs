//! The ways in which an entry goes wrong.

use std::io;

use esql_interp::{Diagnostic, Refusal};
use esql_runtime::Exception;

pub enum Problem {
    /// A command was used wrongly, or a file cannot be read.
    Usage(String),
    Source(Vec<Diagnostic>),
    Exception(Box<Exception>),
}

pub type Done<T = ()> = Result<T, Problem>;

/// A problem that has been reported. The greater is the graver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Failed {
    Exception,
    /// Wrong usage too.
    Source,
}

pub fn usage<T>(message: impl Into<String>) -> Done<T> {
    Err(Problem::Usage(message.into()))
}

impl From<Box<Exception>> for Problem {
    fn from(exception: Box<Exception>) -> Self {
        Self::Exception(exception)
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Source(errors) => Self::Source(errors),
            Refusal::Exception(exception) => Self::Exception(exception),
        }
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        Self::Usage(error.to_string())
    }
}
