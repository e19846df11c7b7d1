//! LIKE. Only the last `%` is ever retried, so a match takes at most the product of the two lengths.

use std::str::Chars;

use esql_runtime::{Exception, Result, Value};

use crate::errors;

/// `source LIKE pattern [ESCAPE escape]`. The default escape is a backslash.
pub fn like(source: &Value, pattern: &Value, escape: Option<&Value>) -> Result<Option<bool>> {
    if source.is_null() || pattern.is_null() || escape.is_some_and(Value::is_null) {
        return Ok(None);
    }
    let (Value::Character(text), Value::Character(wanted)) = (source, pattern) else {
        return Err(errors::incompatible(source, "LIKE", pattern));
    };
    let escape = match escape {
        None => '\\',
        Some(Value::Character(escape)) if let Ok(character) = escape.parse() => character,
        Some(other) => {
            let text = format!("ESCAPE takes one character, not {}", errors::described(other));
            return Err(Exception::recoverable(2420, text).with_state("S22019"));
        }
    };
    Ok(Some(like_text(text, wanted, escape)))
}

pub fn like_text(source: &str, pattern: &str, escape: char) -> bool {
    let (mut source, mut pattern) = (source.chars(), pattern.chars());
    // The pattern after the last `%`, and the source after what that `%` has taken.
    let mut retry: Option<(Chars, Chars)> = None;
    loop {
        match next_token(&mut pattern, escape) {
            Some(Token::Run) if pattern.as_str().is_empty() => return true,
            Some(Token::Run) => retry = Some((pattern.clone(), source.clone())),
            Some(Token::Any) if source.next().is_some() => {}
            Some(Token::Exactly(wanted)) if source.next() == Some(wanted) => {}
            None if source.as_str().is_empty() => return true,
            _ => {
                let Some((after_run, untaken)) = &mut retry else { return false };
                if untaken.next().is_none() {
                    return false;
                }
                (pattern, source) = (after_run.clone(), untaken.clone());
            }
        }
    }
}

enum Token {
    Run,
    Any,
    Exactly(char),
}

/// An escape that precedes nothing special stands for itself.
#[inline]
fn next_token(pattern: &mut Chars, escape: char) -> Option<Token> {
    Some(match pattern.next()? {
        first if first == escape && pattern.as_str().starts_with(['%', '_', escape]) => Token::Exactly(pattern.next()?),
        '%' => Token::Run,
        '_' => Token::Any,
        other => Token::Exactly(other),
    })
}
