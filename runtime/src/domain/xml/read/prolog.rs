//! What stands before the root element: the byte order mark and the XML declaration.

use std::ops::Range;

use super::fault::{LOOKAHEAD, Lexed, expected, malformed, shown};
use super::lexer;
use crate::domain::xml::DECLARATION_PARTS;
use crate::domain::xml::chars::{is_space, is_valid_in_declaration, skip_space};
use crate::source::Window;

pub struct Declaration {
    /// The value of each of `DECLARATION_PARTS`.
    pub parts: [Option<Range<usize>>; 3],
    pub end: usize,
}

pub fn after_byte_order_mark(bytes: &[u8]) -> usize {
    if bytes.starts_with("\u{FEFF}".as_bytes()) { 3 } else { 0 }
}

/// The XML declaration at `start`, if one is there.
pub fn declaration(bytes: &[u8], start: usize) -> Lexed<Option<Declaration>> {
    if !matches!(bytes[start..], [b'<', b'?', b'x', b'm', b'l', next, ..] if is_space(next)) {
        return Ok(None);
    }
    let (mut parts, mut at) = ([const { None }; 3], start + 5);
    for (place, part) in DECLARATION_PARTS.iter().enumerate() {
        let name = skip_space(bytes, at);
        if name > at && bytes[name..].starts_with(part.keyword.as_bytes()) {
            let value =
                lexer::literal(bytes, skip_space(bytes, lexer::after(bytes, name + part.keyword.len(), b'=')?))?;
            if !is_valid_in_declaration(part.keyword, &bytes[value.clone()]) {
                let text = format!("'{}' is not a valid value of {}", shown(&bytes[value.clone()]), part.keyword);
                return Err(malformed(value.start, text));
            }
            (at, parts[place]) = (value.end + 1, Some(value));
        } else if place == 0 {
            return Err(expected(bytes, name, "the version in the XML declaration"));
        }
    }
    at = skip_space(bytes, at);
    if !bytes[at..].starts_with(b"?>") {
        return Err(expected(bytes, at, "'?>' to end the XML declaration"));
    }
    Ok(Some(Declaration { parts, end: at + 2 }))
}

pub fn says_standalone(document: &[u8]) -> bool {
    let found = declaration(document, after_byte_order_mark(document));
    matches!(found, Ok(Some(Declaration { parts: [.., Some(value)], .. })) if &document[value.clone()] == b"yes")
}

/// The offset of the DOCTYPE in the first window of a document, if it has one.
#[inline]
pub fn find_document_type(window: &Window) -> Lexed<Option<usize>> {
    let bytes = &window.bytes[..];
    let mut at = after_byte_order_mark(bytes);
    loop {
        at = skip_space(bytes, at);
        let (opener, closer): (_, &[u8]) = match bytes[at..] {
            _ if !window.is_last && at + LOOKAHEAD > bytes.len() => return Err(expected(bytes, at, "more")),
            [b'<', b'?', ..] => (2, b"?>"),
            [b'<', b'!', b'-', b'-', ..] => (4, b"-->"),
            _ => return Ok(bytes[at..].starts_with(b"<!DOCTYPE").then_some(at)),
        };
        let rest = &bytes[at + opener..];
        match memchr::memchr_iter(b'>', rest).find(|&last| rest[..=last].ends_with(closer)) {
            Some(last) => at += opener + last + 1,
            // The scanner reports it.
            None if window.is_last => return Ok(None),
            None => at = bytes.len(),
        }
    }
}
