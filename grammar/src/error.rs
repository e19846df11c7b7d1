//! A syntax error, as plain data for the caller to draw.

use crate::ast::Span;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub message: String,
    pub span: Span,
    /// A second place that explains the first, with its label.
    pub related: Option<(Span, String)>,
    pub help: Option<String>,
    /// More text at the end could mend it, so a REPL should read another line. All errors of a text agree on this.
    pub incomplete: bool,
}

impl SyntaxError {
    pub(crate) fn new(span: Span, message: impl Into<String>) -> SyntaxError {
        SyntaxError { message: message.into(), span, related: None, help: None, incomplete: false }
    }

    pub(crate) fn related(self, span: Span, label: impl Into<String>) -> SyntaxError {
        SyntaxError { related: Some((span, label.into())), ..self }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> SyntaxError {
        SyntaxError { help: Some(help.into()), ..self }
    }
}

impl std::fmt::Display for SyntaxError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for SyntaxError {}
