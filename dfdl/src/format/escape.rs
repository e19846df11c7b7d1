//! Escape schemes, which let a delimited value hold delimiters: CSV's quotes, and EDIFACT's release character.

use std::cell::Cell;

use super::delimiters::{Delimiters, Input, Scope};
use super::{Charset, Format, literal};
use crate::schema::Properties;

pub struct Escape {
    /// The escape character, or the start of a block.
    opener: Vec<u8>,
    /// The end of a block.
    closer: Option<Vec<u8>>,
    /// Makes the escape character, or the end of a block, stand for itself. May be empty.
    protector: Vec<u8>,
    /// What else is escaped when it is written.
    extra: Delimiters,
    always_opens: bool,
}

pub enum Scanned {
    /// The value is the bytes up to here.
    Plain(usize),
    /// The value is in the buffer, and its bytes end here.
    Escaped(usize),
    Block(usize),
    Unclosed,
}

impl Escape {
    pub fn compile(properties: &Properties, charset: &Charset) -> Result<Self, String> {
        let bytes = |name| literal::bytes_of(properties, name, "", charset);
        let needed = |name| {
            Some(bytes(name)?)
                .filter(|bytes| !bytes.is_empty())
                .ok_or_else(|| properties.fault(name, "must not be empty"))
        };
        let is_block = properties.is("escapeKind", ["escapeCharacter", "escapeBlock"])?;
        Ok(Self {
            opener: needed(if is_block { "escapeBlockStart" } else { "escapeCharacter" })?,
            closer: is_block.then(|| needed("escapeBlockEnd")).transpose()?,
            protector: bytes("escapeEscapeCharacter")?,
            extra: Delimiters::compile(properties, "extraEscapedCharacters", charset)?.unwrap_or_default(),
            always_opens: is_block && properties.is("generateEscapeBlock", ["whenNeeded", "always"])?,
        })
    }

    /// The first byte of a block's start. `None` for an escape character, which may stand anywhere.
    pub fn quote(&self) -> Option<u8> {
        self.closer.as_ref().map(|_| self.opener[0])
    }

    #[inline(always)]
    pub fn scan(&self, input: Input, start: usize, scope: &Scope, format: &Format, value: &mut Vec<u8>) -> Scanned {
        let Some(closer) = &self.closer else {
            return self.scan_characters(input, start, scope, format.charset, value);
        };
        let opening = start + format.padding.leading_len(&input.bytes[start..]);
        if input.has_at(opening, &self.opener) {
            return self.scan_block(input, opening + self.opener.len(), closer, scope, format, value);
        }
        Scanned::Plain(scope.end_of_value(input, start, Some(format.charset)))
    }

    fn is_protected(&self, input: Input, at: usize, special: &[u8]) -> bool {
        !self.protector.is_empty()
            && input.has_at(at, &self.protector)
            && input.has_at(at + self.protector.len(), special)
    }

    fn scan_block(
        &self,
        input: Input,
        mut at: usize,
        closer: &[u8],
        scope: &Scope,
        format: &Format,
        value: &mut Vec<u8>,
    ) -> Scanned {
        value.clear();
        loop {
            if format.charset.stride == 1 {
                let rest = &input.bytes[at..];
                let plain = memchr::memchr2(closer[0], *self.protector.first().unwrap_or(&closer[0]), rest);
                let plain = &rest[..plain.unwrap_or(rest.len())];
                value.extend_from_slice(plain);
                at += plain.len();
            }
            if input.ends_at(at) {
                return Scanned::Unclosed;
            } else if self.is_protected(input, at, closer) {
                value.extend_from_slice(closer);
                at += self.protector.len() + closer.len();
            } else if input.has_at(at, closer) {
                // Whatever stands between the block and the delimiter belongs to the value.
                let end = scope.end_of_value(input, at + closer.len(), Some(format.charset));
                value.extend_from_slice(format.padding.trim_end(&input.bytes[at + closer.len()..end]));
                return Scanned::Block(end);
            } else {
                at = copy_character(input.bytes, at, format.charset, value);
            }
        }
    }

    fn scan_characters(
        &self,
        input: Input,
        start: usize,
        scope: &Scope,
        charset: &Charset,
        value: &mut Vec<u8>,
    ) -> Scanned {
        let mut at = start;
        value.clear();
        while !scope.ends_value_at(input, at) {
            if self.is_protected(input, at, &self.opener) {
                at += self.protector.len();
            } else if input.has_at(at, &self.opener) {
                at += self.opener.len();
            }
            if input.ends_at(at) {
                return Scanned::Unclosed;
            }
            at = copy_character(input.bytes, at, charset, value);
        }
        if value.len() == at - start { Scanned::Plain(at) } else { Scanned::Escaped(at) }
    }

    /// Appends `value`, so that it reads back the same within `scope`.
    pub fn write(&self, value: &[u8], scope: &Scope, format: &Format, out: &mut Vec<u8>) -> Result<(), String> {
        let input = Input { bytes: value, wanted_more: &Cell::new(false) };
        let is_special = |at| scope.ends_value_at(input, at) || self.extra.len_at(input, at) > Some(0);
        if self.closer.is_some() {
            let extra = scope.with(Some(&self.extra));
            let opens = value[format.padding.leading_len(value)..].starts_with(&self.opener);
            if !(self.always_opens || opens || extra.end_of_value(input, 0, Some(format.charset)) < value.len()) {
                out.extend_from_slice(value);
                return Ok(());
            }
            out.extend_from_slice(&self.opener);
        }
        // Left bare, it would disarm the escape character that is written after it.
        let would_protect = |at: usize| {
            let next = at + self.protector.len();
            next > at && input.has_at(at, &self.protector) && next < value.len() && is_special(next)
        };
        let (special, mut at) = (self.closer.as_ref().unwrap_or(&self.opener), 0);
        while at < value.len() {
            if input.has_at(at, special) {
                if self.protector.is_empty() && self.closer.is_some() {
                    return Err(
                        "it holds the end of an escape block, and the schema has no escapeEscapeCharacter".into()
                    );
                }
                out.extend_from_slice(if self.protector.is_empty() { &self.opener } else { &self.protector });
            } else if self.closer.is_none() && (is_special(at) || would_protect(at)) {
                out.extend_from_slice(&self.opener);
            }
            at = copy_character(value, at, format.charset, out);
        }
        out.extend(self.closer.iter().flatten());
        Ok(())
    }
}

/// Gives the offset after it.
#[inline]
fn copy_character(bytes: &[u8], at: usize, charset: &Charset, out: &mut Vec<u8>) -> usize {
    let len = if charset.stride == 1 { 1 } else { charset.character_len(&bytes[at..]) };
    let end = bytes.len().min(at + len);
    out.extend_from_slice(&bytes[at..end]);
    end
}
