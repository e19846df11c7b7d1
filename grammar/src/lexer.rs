//! Cuts text into tokens. Every word comes out as [`Kind::Word`]; `context` decides which are keywords.

use logos::{Lexer, Logos};

use crate::ast::Span;
use crate::token::{Kind, Token};

/// The tokens of `source`, comments included. Text that is no token becomes [`Kind::Invalid`].
pub fn lex(source: &str) -> impl Iterator<Item = Token> {
    // DOS editors end a file with Ctrl-Z.
    let text = source.trim_end_matches(|c: char| c == '\x1a' || c.is_ascii_whitespace());
    Lexeme::lexer(text).spanned().map(|(lexeme, range)| Token {
        kind: lexeme.map_or(Kind::Invalid, |Lexeme::Token(kind)| kind),
        span: Span::new(range.start as u32, range.end as u32),
        starts_fragment: false,
    })
}

#[derive(Default)]
struct Comments {
    /// Set once a comment fails to close as a nested one. Searching again for each would be quadratic.
    flat: bool,
}

#[derive(Logos)]
#[logos(extras = Comments)]
#[logos(skip r"[ \t\r\n\x0c\u{feff}]+")]
enum Lexeme {
    #[regex(r"[A-Za-z_][A-Za-z0-9_]*|[^\x00-\x7f\u{feff}]", word)]
    #[regex(r"0[xX][0-9A-Fa-f]+|([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?", |_| Kind::Number)]
    #[token("'", |lexer| quoted(lexer, '\'', Kind::String))]
    #[token("\"", |lexer| quoted(lexer, '"', Kind::QuotedName))]
    #[regex("[xX]'", |lexer| quoted(lexer, '\'', Kind::Blob))]
    #[regex("[bB]'", |lexer| quoted(lexer, '\'', Kind::Bits))]
    #[token("--", line_comment)]
    #[token("/*", block_comment)]
    // What stands between these two marks is hidden from IBM's editor, but runs.
    #[regex(r"/\*!\{|\}!\*/", |_| Kind::Comment)]
    #[token(".", |_| Kind::Dot)]
    #[token(",", |_| Kind::Comma)]
    #[token(":", |_| Kind::Colon)]
    #[token(";", |_| Kind::Semicolon)]
    #[token("+", |_| Kind::Plus)]
    #[token("-", |_| Kind::Minus)]
    #[token("*", |_| Kind::Times)]
    #[token("/", |_| Kind::Slash)]
    #[token("||", |_| Kind::Concatenate)]
    #[token("=", |_| Kind::Equal)]
    #[token("<>", |_| Kind::NotEqual)]
    #[token("<", |_| Kind::Less)]
    #[token("<=", |_| Kind::LessOrEqual)]
    #[token(">", |_| Kind::Greater)]
    #[token(">=", |_| Kind::GreaterOrEqual)]
    #[token("(", |_| Kind::OpenParen)]
    #[token(")", |_| Kind::CloseParen)]
    #[token("[", |_| Kind::OpenBracket)]
    #[token("]", |_| Kind::CloseBracket)]
    #[token("{", |_| Kind::OpenBrace)]
    #[token("}", |_| Kind::CloseBrace)]
    // Other languages' operators stay whole, so that an error can name them.
    #[regex("!=|==|&&|:=|//|=>|=<", |_| Kind::Invalid)]
    Token(Kind),
}

/// Takes in letters outside ASCII here, which keeps Unicode's tables out of the generated lexer.
fn word(lexer: &mut Lexer<Lexeme>) -> Kind {
    if !lexer.slice().starts_with(|c: char| c.is_alphabetic() || c == '_') {
        return Kind::Invalid;
    }
    let rest = lexer.remainder();
    lexer.bump(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()));
    Kind::Word
}

fn quoted(lexer: &mut Lexer<Lexeme>, quote: char, kind: Kind) -> Kind {
    while let Some(end) = lexer.remainder().find(quote) {
        lexer.bump(end + 1);
        if !lexer.remainder().starts_with(quote) {
            return kind;
        }
        lexer.bump(1);
    }
    unterminated(lexer)
}

fn line_comment(lexer: &mut Lexer<Lexeme>) -> Kind {
    let rest = lexer.remainder();
    lexer.bump(rest.bytes().position(|byte| byte == b'\n' || byte == b'\r').unwrap_or(rest.len()));
    Kind::Comment
}

/// Comments nest. Where that would leave one open, as in `/* in/*.xml */`, the first `*/` closes it.
fn block_comment(lexer: &mut Lexer<Lexeme>) -> Kind {
    let rest = lexer.remainder();
    let nested = if lexer.extras.flat { None } else { nested_length(rest.as_bytes()) };
    lexer.extras.flat = nested.is_none();
    let Some(length) = nested.or_else(|| rest.find("*/").map(|end| end + 2)) else { return unterminated(lexer) };
    lexer.bump(length);
    Kind::Comment
}

fn nested_length(text: &[u8]) -> Option<usize> {
    let (mut depth, mut length) = (1, 0);
    while depth > 0 {
        let (change, width) = match text.get(length..length + 2)? {
            b"/*" => (1, 2),
            b"*/" => (-1, 2),
            _ => (0, 1),
        };
        depth += change;
        length += width;
    }
    Some(length)
}

fn unterminated(lexer: &mut Lexer<Lexeme>) -> Kind {
    lexer.bump(lexer.remainder().len());
    Kind::Unterminated
}
