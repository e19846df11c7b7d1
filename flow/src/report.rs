//! Drawing diagnostics and exceptions for a person to read. Nothing here prints.

use std::fmt::{self, Write};
use std::io;
use std::ops::Range;

use esql_interp::{Diagnostic, LogEntry};
use esql_runtime::exception::{InputPlace, SourceFile};
use esql_runtime::view::printable;
use esql_runtime::{Exception, ExceptionKind, Value};
use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan,
    SpanContents,
};

/// A longer line is not drawn.
const WIDEST_LINE: usize = 1000;

#[derive(Clone, Copy)]
pub struct Reporter {
    pub colour: bool,
}

/// The message, or the record of a file, that was being processed.
#[derive(Clone, Default)]
pub struct MessagePlace {
    pub input: String,
    /// The record's number, from 1, and its byte offset.
    pub record: Option<(u64, u64)>,
}

impl Reporter {
    /// Colours what it draws if standard error is a terminal.
    pub fn for_stderr() -> Self {
        Self::for_stream(&io::stderr())
    }

    pub fn for_stdout() -> Self {
        Self::for_stream(&io::stdout())
    }

    fn for_stream(stream: &impl io::IsTerminal) -> Self {
        let is_wanted = !anstyle_query::no_color() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        // A Windows console shows the escapes as text until it is asked not to.
        Self {
            colour: stream.is_terminal() && is_wanted && anstyle_query::windows::enable_ansi_colors() != Some(false),
        }
    }

    pub fn diagnostic(self, diagnostic: &Diagnostic) -> String {
        let mut labels = vec![LabeledSpan::new_primary_with_span(None, diagnostic.span.range())];
        labels.extend(diagnostic.related.iter().map(|(span, label)| LabeledSpan::at(span.range(), label)));
        let severity = if diagnostic.is_error() { miette::Severity::Error } else { miette::Severity::Warning };
        self.draw(
            Drawing::new(diagnostic.message.clone(), severity, diagnostic.help.clone()).at(&diagnostic.file, labels),
        )
    }

    /// The root cause, the source line, the place in the input, the callers, and each BIP number.
    pub fn exception(self, exception: &Exception, message: Option<&MessagePlace>) -> String {
        let places: Vec<_> = exception.chain().filter_map(|level| level.source.as_ref()).collect();
        let mut drawing = Drawing::new(headline(exception.root_cause()), miette::Severity::Error, None);
        if let Some(place) = places.last() {
            let label = format!("in {}", place.routine.trim_start_matches('.'));
            drawing = drawing.at(
                &place.file,
                vec![LabeledSpan::new_primary_with_span(Some(label), first_line(&place.file, &place.span))],
            );
        }
        let mut text = self.draw(drawing);
        let fault = exception.chain().filter_map(|level| level.input.as_ref()).last();
        _ = write_input_place(&mut text, message, fault);
        for caller in places.iter().rev().skip(1) {
            let (line, column) = caller.file.line_and_column(caller.span.start);
            _ = writeln!(
                text,
                "  called from {} at {}:{line}:{column}",
                caller.routine.trim_start_matches('.'),
                caller.file.name
            );
        }
        let levels: Vec<_> = exception.chain().collect();
        let mut causes: Vec<_> = levels[..levels.len() - 1]
            .iter()
            .filter(|level| !matches!(level.number, 2230 | 2488))
            .map(|level| headline(level))
            .collect();
        causes.dedup();
        causes.iter().rev().for_each(|cause| _ = writeln!(text, "  within {cause}"));
        let mut numbers: Vec<_> = levels.iter().map(|level| format!("BIP{}", level.number)).collect();
        numbers.dedup();
        _ = writeln!(text, "  exception list: {}", numbers.join(" > "));
        text
    }

    fn draw(self, drawing: Drawing) -> String {
        let theme = if self.colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
        let mut text = String::new();
        _ = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).render_report(&mut text, &drawing);
        text
    }
}

/// One line for a LOG statement.
pub fn log_line(entry: &LogEntry) -> String {
    let kind = if entry.user_trace { "trace" } else { "event" };
    let handled =
        entry.exception.iter().flat_map(|exception| exception.chain()).map(|level| format!(" | {}", headline(level)));
    format!("{kind}: BIP{}: {}{}", entry.message.number, inserts(&entry.message.inserts), handled.collect::<String>())
}

/// A user's exception has no text of its own: its inserts are what it says.
pub fn headline(level: &Exception) -> String {
    if level.kind == ExceptionKind::User && !level.inserts.is_empty() {
        format!("{level}: {}", inserts(&level.inserts))
    } else {
        printable(&level.to_string()).into_owned()
    }
}

/// Control characters are escaped, so that a message's text cannot forge a line or drive a terminal.
fn inserts(values: &[Value]) -> String {
    let spelt = values.iter().map(|value| value.literal().to_string()).collect::<Vec<_>>().join(", ");
    printable(&spelt).into_owned()
}

fn write_input_place(text: &mut String, message: Option<&MessagePlace>, fault: Option<&InputPlace>) -> fmt::Result {
    let mut parts: Vec<_> = message.iter().map(|message| message.input.clone()).collect();
    parts.extend(
        message
            .and_then(|message| message.record)
            .map(|(number, offset)| format!("record {number} at byte offset {offset}")),
    );
    parts.extend(fault.map(|fault| format!("line {}, column {}", fault.line, fault.column)));
    if !parts.is_empty() {
        writeln!(text, "  message: {}", parts.join(", "))?;
    }
    fault.map_or(Ok(()), |fault| {
        let indent = fault.excerpt[..fault.excerpt_offset].chars().count();
        writeln!(text, "    {}\n    {:indent$}^", fault.excerpt, "")
    })
}

/// A statement of many lines is shown by its first.
fn first_line(file: &SourceFile, span: &Range<usize>) -> Range<usize> {
    let text = file.text.get(span.clone()).unwrap_or_default();
    span.start..span.start + text.find(['\r', '\n']).unwrap_or(text.len())
}

#[derive(Debug)]
struct Drawing {
    message: String,
    severity: miette::Severity,
    help: Option<String>,
    source: Option<Excerpt>,
    labels: Vec<LabeledSpan>,
}

impl Drawing {
    fn new(message: String, severity: miette::Severity, help: Option<String>) -> Self {
        Self { message, severity, help, source: None, labels: Vec::new() }
    }

    fn at(mut self, file: &SourceFile, labels: Vec<LabeledSpan>) -> Self {
        if let Some(excerpt) = Excerpt::around(file, &labels) {
            (self.source, self.labels) = (Some(excerpt), labels);
        } else {
            let (line, column) = file.line_and_column(labels[0].offset());
            _ = write!(self.message, " [{}:{line}:{column}]", file.name);
        }
        self
    }
}

impl fmt::Display for Drawing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Drawing {}

impl miette::Diagnostic for Drawing {
    fn severity(&self) -> Option<miette::Severity> {
        Some(self.severity)
    }

    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        self.help.as_ref().map(|help| Box::new(help) as _)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.source.as_ref().map(|source| source as _)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.labels.iter().cloned()))
    }
}

/// The lines around some labels. miette reads a source from its start, which for each of a long file's warnings is slow.
#[derive(Debug)]
struct Excerpt {
    name: String,
    text: String,
    /// Where `text` starts in the file, in bytes and in lines from 0.
    offset: usize,
    line: usize,
}

impl Excerpt {
    /// `None` if it is not fit to draw.
    fn around(file: &SourceFile, labels: &[LabeledSpan]) -> Option<Self> {
        let bytes = file.text.as_bytes();
        let lines = |label: &LabeledSpan| {
            let (start, end) = (label.offset().min(bytes.len()), (label.offset() + label.len()).min(bytes.len()));
            let start = memchr::memrchr_iter(b'\n', &bytes[..start]).nth(1).map_or(0, |at| at + 1);
            start..memchr::memchr_iter(b'\n', &bytes[end..]).nth(1).map_or(bytes.len(), |at| end + at + 1)
        };
        let is_narrow = |label| file.text[lines(label)].lines().all(|line| line.len() < WIDEST_LINE);
        if bytes.is_empty() || !labels.iter().all(|label| label.len() < 10 * WIDEST_LINE && is_narrow(label)) {
            return None;
        }
        let range = labels.iter().map(lines).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))?;
        let line = file.line_and_column(range.start).0 - 1;
        Some(Self { name: file.name.clone(), offset: range.start, line, text: file.text[range].to_owned() })
    }
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        before: usize,
        after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let start = span.offset().checked_sub(self.offset).ok_or(MietteError::OutOfBounds)?;
        let found = self.text.read_span(&(start, span.len()).into(), before, after)?;
        let span = (found.span().offset() + self.offset, found.span().len()).into();
        let (line, lines) = (found.line() + self.line, found.line_count());
        Ok(Box::new(MietteSpanContents::new_named(self.name.clone(), found.data(), span, line, found.column(), lines)))
    }
}
