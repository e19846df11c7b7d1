//! Where the shell writes: results to standard output, and all else to standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use esql_flow::report::Reporter;
use esql_runtime::interrupt;
use esql_runtime::view::printable_lines;

use crate::problem::{Failed, Problem};

pub struct Console {
    pub is_terminal: bool,
    pub colour: bool,
    /// Whoever was reading the results has gone.
    pub is_closed: bool,
    /// Any other reason why results were lost.
    pub fault: Option<io::Error>,
    pub reporter: Reporter,
    /// How many lines `put` has written.
    pub lines_put: usize,
}

impl Default for Console {
    fn default() -> Self {
        let (is_terminal, colour) = (io::stdout().is_terminal(), Reporter::for_stdout().colour);
        Self { is_terminal, colour, is_closed: false, fault: None, reporter: Reporter::for_stderr(), lines_put: 0 }
    }
}

impl Console {
    /// Text that is safe to print, with its line ends.
    pub fn put(&mut self, text: &[u8]) {
        self.lines_put += text.iter().filter(|&&byte| byte == b'\n').count();
        _ = self.write_all(text);
    }

    /// A line of any text.
    pub fn line(&mut self, text: impl Display) {
        self.put(format!("{}\n", printable_lines(&text.to_string())).as_bytes());
    }

    /// A remark that is not a result.
    pub fn note(&mut self, text: impl Display) {
        let (start, end) = if self.reporter.colour { ("\x1b[2m", "\x1b[0m") } else { ("", "") };
        self.remark(format_args!("{start}{}{end}\n", printable_lines(&text.to_string())));
    }

    pub fn report(&mut self, problem: &Problem) -> Failed {
        match problem {
            _ if self.is_closed => {}
            Problem::Usage(message) => self.remark(format_args!("error: {}\n", printable_lines(message))),
            Problem::Source(errors) => errors.iter().for_each(|error| self.remark(self.reporter.diagnostic(error))),
            Problem::Exception(exception) if interrupt::is_cause_of(exception) => {
                let place = exception.chain().filter_map(|level| level.source.as_ref()).last();
                // A routine's name has its schema, which the prompt lacks.
                let place = place.filter(|place| place.routine.contains('.'));
                let place = place.map(|place| format!(" in {}", place.routine.trim_start_matches('.')));
                self.remark(format_args!("\ninterrupted{}\n", place.unwrap_or_default()));
            }
            Problem::Exception(exception) => self.remark(self.reporter.exception(exception, None)),
        }
        if matches!(problem, Problem::Exception(_)) { Failed::Exception } else { Failed::Source }
    }

    pub fn remark(&mut self, text: impl Display) {
        _ = self.flush();
        _ = write!(io::stderr(), "{text}");
    }

    fn noting<T>(&mut self, outcome: io::Result<T>) -> io::Result<T> {
        outcome.inspect_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => {}
            io::ErrorKind::BrokenPipe => self.is_closed = true,
            kind => self.fault = Some(io::Error::new(kind, format!("cannot write the results: {error}"))),
        })
    }
}

impl Write for Console {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.noting(io::stdout().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.noting(io::stdout().flush())
    }
}

/// Escapes the text that passes through it. A character may be split between two writes.
pub struct Escaping<W> {
    inner: W,
    held: Vec<u8>,
}

impl<W: Write> Escaping<W> {
    pub fn new(inner: W) -> Self {
        Self { inner, held: Vec::new() }
    }
}

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.held.extend_from_slice(bytes);
        let unfinished = self.held.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let rest = self.held.split_off(self.held.len() - unfinished);
        let whole = std::mem::replace(&mut self.held, rest);
        self.inner.write_all(printable_lines(&String::from_utf8_lossy(&whole)).as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
