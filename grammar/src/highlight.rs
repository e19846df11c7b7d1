//! Classes of tokens, for colouring source text.

use crate::ast::Span;
use crate::lexer::lex;
use crate::token::{Goal, Kind};
use crate::{MAX_SOURCE_BYTES, context};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenClass {
    Keyword,
    Type,
    Name,
    Number,
    /// Also a BLOB or BIT literal.
    String,
    Comment,
    Punctuation,
    Invalid,
}

/// The tokens of any text, valid or not, in order. A keyword that is used as a name is a [`TokenClass::Name`].
/// A text past the limit on size or nesting has none.
pub fn highlight(source: &str) -> Vec<(Span, TokenClass)> {
    if source.len() > MAX_SOURCE_BYTES {
        return Vec::new();
    }
    let Ok(mut tokens) = context::tokens(source, Goal::File) else { return Vec::new() };
    tokens.retain(|token| token.kind != Kind::EndOfSelect);
    tokens.extend(lex(source).filter(|token| token.kind == Kind::Comment));
    tokens.sort_by_key(|token| token.span.start);
    tokens.iter().map(|token| (token.span, class(token.kind, &source[token.span.range()]))).collect()
}

fn class(kind: Kind, text: &str) -> TokenClass {
    match kind {
        Kind::Word | Kind::QuotedName | Kind::Label => TokenClass::Name,
        Kind::DataType(_) => TokenClass::Type,
        Kind::Number => TokenClass::Number,
        Kind::Comment => TokenClass::Comment,
        Kind::Unterminated if text.starts_with('/') => TokenClass::Comment,
        Kind::Unterminated if text.starts_with('"') => TokenClass::Name,
        Kind::String | Kind::Blob | Kind::Bits | Kind::Unterminated => TokenClass::String,
        Kind::Invalid => TokenClass::Invalid,
        _ if text.starts_with(char::is_alphabetic) => TokenClass::Keyword,
        _ => TokenClass::Punctuation,
    }
}
