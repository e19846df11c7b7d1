//! The syntax of ESQL: tokens, the syntax tree and syntax errors.

pub mod ast;
mod visit;

pub use ast::Span;
pub use visit::Part;

/// The largest source text, in bytes.
pub const MAX_SOURCE_BYTES: usize = 32 << 20;
/// How deeply blocks may nest, and how deeply brackets may.
pub const MAX_NESTING: usize = 250;
/// The depth of an expression's tree. Each operator of a chain such as `a || b || c` adds one.
pub const MAX_EXPRESSION_DEPTH: u32 = 5000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub message: String,
    pub span: Span,
    /// A second place that explains the first, with its label.
    pub related: Option<(Span, String)>,
    pub help: Option<String>,
    /// More text at the end could mend it, so a REPL should read another line.
    pub incomplete: bool,
}

/// A tree, or at least one error, in the order of the text.
pub type Parsed<T> = Result<T, Vec<SyntaxError>>;

/// Parses an `.esql` file.
pub fn parse_file(_source: &str) -> Parsed<ast::File> {
    unsupported()
}

/// Parses a list of statements, as EVAL runs them.
pub fn parse_statements(_source: &str) -> Parsed<ast::Block> {
    unsupported()
}

/// Parses one expression.
pub fn parse_expression(_source: &str) -> Parsed<ast::Expr> {
    unsupported()
}

/// Parses any mix of modules, routines and statements, as typed into a REPL.
pub fn parse_interactive(_source: &str) -> Parsed<ast::File> {
    unsupported()
}

fn unsupported<T>() -> Parsed<T> {
    let message = "parsing is not supported yet".to_owned();
    Err(vec![SyntaxError { message, span: Span::default(), related: None, help: None, incomplete: false }])
}
