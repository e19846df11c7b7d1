//! The syntax of ESQL: tokens, the syntax tree and syntax errors.
//!
//! `lexer` cuts the text into tokens, `context` tells keywords from names, `blocks` matches each END, and the
//! lalrpop grammar builds the tree through `build`. Only if that fails does `diagnose` look for every error.

pub mod ast;
mod blocks;
mod build;
mod context;
mod diagnose;
mod driver;
mod error;
mod highlight;
mod lexer;
mod parse;
mod token;
mod visit;

pub use ast::Span;
pub use error::SyntaxError;
pub use highlight::{TokenClass, highlight};
pub use parse::{Parsed, parse_expression, parse_file, parse_interactive, parse_statements};
pub use token::KEYWORDS;
pub use visit::Part;

/// The largest source text, in bytes.
pub const MAX_SOURCE_BYTES: usize = 16 << 20;
/// How deeply blocks may nest, and how deeply brackets may.
pub const MAX_NESTING: usize = 250;
/// The depth of an expression's tree. Each operator of a chain such as `a || b || c` adds one.
pub const MAX_EXPRESSION_DEPTH: u32 = 5000;
/// The most errors that are reported for one text. One more says that the rest are left out.
pub const MAX_ERRORS: usize = 100;
