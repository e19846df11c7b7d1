//! What the compiler has to say about a source, as data.

use std::sync::Arc;

use esql_grammar::{Span, SyntaxError};
use esql_runtime::exception::SourceFile;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub file: Arc<SourceFile>,
    pub span: Span,
    pub severity: Severity,
    /// A stable name for the kind of mistake, such as `undeclared-name`.
    pub code: &'static str,
    pub message: String,
    /// A second place in the same file, with its label.
    pub related: Option<(Span, String)>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(file: &Arc<SourceFile>, span: Span, code: &'static str, message: impl Into<String>) -> Self {
        let (file, message) = (file.clone(), message.into());
        Self { file, span, severity: Severity::Error, code, message, related: None, help: None }
    }

    pub fn warning(file: &Arc<SourceFile>, span: Span, code: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(file, span, code, message) }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn from_syntax(file: &Arc<SourceFile>, error: SyntaxError) -> Self {
        Self { related: error.related, help: error.help, ..Self::error(file, error.span, "syntax", error.message) }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The line and column, both from 1.
    pub fn place(&self) -> (usize, usize) {
        self.file.line_and_column(self.span.start as usize)
    }
}
