//! Finding where an element's content ends, by each kind of length.

use super::element::Occurrence;
use super::{Parsed, Parser};
use crate::convert::decimal_of;
use crate::format::{Charset, Format, Scanned, Scope};
use crate::model::{Element, Length, Term, Units};
use crate::pattern::Pattern;

/// A pattern is shown so many bytes, and more for as long as it matches all of them.
const PATTERN_REACH: usize = 8 << 10;

/// The content of a simple element.
#[derive(Clone, Copy)]
pub struct Content {
    pub start: usize,
    pub end: usize,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Plain,
    /// It is in `Buffers::content`.
    Copied,
    /// Likewise, from between quotes: it is neither trimmed, nor nil, nor empty.
    Quoted,
}

impl Parser<'_> {
    #[inline(always)]
    pub(super) fn content(&mut self, element: &Element, format: &Format, scope: &Scope) -> Parsed<Content> {
        match element.length {
            Length::Delimited => {
                self.align_to_byte();
                self.delimited(format, scope)
            }
            Length::Fixed(length) if self.bit == 0 && element.units != Units::Bits => {
                let (start, end) = (self.at, self.end_after(length, element.units, format.charset)?);
                self.at = end;
                Ok(Content { start, end, form: Form::Plain })
            }
            _ => self.measured(element, format),
        }
    }

    #[inline(always)]
    fn delimited(&mut self, format: &Format, scope: &Scope) -> Parsed<Content> {
        let start = self.at;
        let scanned = match &format.escape {
            Some(escape) => escape.scan(self.input, start, scope, format, &mut self.buffers.content),
            None => Scanned::Plain(scope.end_of_value(self.input, start, format.is_text.then_some(format.charset))),
        };
        let (end, form) = match scanned {
            Scanned::Plain(end) => (end, Form::Plain),
            Scanned::Escaped(end) => (end, Form::Copied),
            Scanned::Block(end) => (end, Form::Quoted),
            Scanned::Unclosed => return Err(self.mismatch(|| "a quote or an escape in it is not closed".into())),
        };
        self.at = end;
        Ok(Content { start, end, form })
    }

    fn measured(&mut self, element: &Element, format: &Format) -> Parsed<Content> {
        if format.is_text {
            self.align_to_byte();
        }
        let end = self.end_by_length(element, format)?;
        let start = self.place();
        (self.at, self.bit) = end;
        if start.1 == 0 && end.1 == 0 {
            return Ok(Content { start: start.0, end: end.0, form: Form::Plain });
        }
        self.copy_bits(8 * start.0 + usize::from(start.1)..8 * end.0 + usize::from(end.1), format);
        Ok(Content { start: start.0, end: end.0, form: Form::Copied })
    }

    /// Widens some bits to whole bytes that have the same value.
    fn copy_bits(&mut self, mut bits: std::ops::Range<usize>, format: &Format) {
        let (bytes, content, binary) = (self.input.bytes, &mut self.buffers.content, format.conversion.binary());
        let (len, odd) = (bits.len().div_ceil(8), bits.len() % 8);
        let most_significant =
            if binary.is_some_and(|binary| binary.is_little_endian) { len.saturating_sub(1) } else { 0 };
        content.clear();
        for index in 0..len {
            let width = if index == most_significant && odd > 0 { odd } else { 8 };
            let byte =
                bits.by_ref().take(width).fold(0, |byte: u8, bit| byte << 1 | bytes[bit / 8] >> (7 - bit % 8) & 1);
            let is_signed = binary.is_some_and(|binary| binary.is_signed);
            content.push(if is_signed {
                ((byte << (8 - width)).cast_signed() >> (8 - width)).cast_unsigned()
            } else {
                byte
            });
        }
    }

    /// Where the content ends, for a length that is known beforehand. A prefix is read.
    pub(super) fn end_by_length(&mut self, element: &Element, format: &Format) -> Parsed<(usize, u8)> {
        let length = match &element.length {
            Length::Fixed(length) => *length,
            Length::Computed(length) => self.evaluated(|context| length.count(context))?.into(),
            Length::Prefixed { prefix, counts_itself } => self.prefix(prefix, *counts_itself)?,
            Length::Pattern(pattern) => {
                self.align_to_byte();
                return Ok((self.at + self.pattern_len(pattern, format.charset)?, 0));
            }
            Length::EndOfParent | Length::Delimited | Length::OfContent => {
                self.input.wanted_more.set(true);
                return Ok((self.input.bytes.len(), 0));
            }
        };
        if element.units == Units::Characters {
            self.align_to_byte();
            return Ok((self.end_after(length, element.units, format.charset)?, 0));
        }
        self.end_after_bits(if element.units == Units::Bits { length } else { 8 * length })
    }

    pub(super) fn end_after_bits(&mut self, bits: u64) -> Parsed<(usize, u8)> {
        let start = self.place();
        self.skip(bits)?;
        let end = self.place();
        (self.at, self.bit) = start;
        Ok(end)
    }

    #[inline(always)]
    fn end_after(&mut self, length: u64, units: Units, charset: &Charset) -> Parsed<usize> {
        let rest = &self.input.bytes[self.at..];
        let len = if units == Units::Bytes { length as usize } else { charset.len_of(rest, length as usize) };
        if len > rest.len() { Err(self.too_short(len as u64)) } else { Ok(self.at + len) }
    }

    fn prefix(&mut self, prefix: &Term, counts_itself: bool) -> Parsed<u64> {
        let element = prefix.element().expect("a prefix is an element");
        let (start, items) = (self.at, self.infoset.items.len());
        self.element(prefix, element, Occurrence::ONLY, &Scope::default())?;
        let value = self.infoset.items.drain(items..).next().and_then(|item| item.value);
        let own = if let (Length::Fixed(own), true) = (&element.length, counts_itself) { *own } else { 0 };
        let length = value.and_then(|value| u32::try_from(decimal_of(&value)?.to_i64(Default::default())?).ok());
        let length = length.and_then(|length| u64::from(length).checked_sub(own));
        length.ok_or_else(|| self.mismatch_at(start, || "its prefix is not a length".into()))
    }

    /// The bytes that a pattern matches from here. No match is 0.
    pub(super) fn pattern_len(&mut self, pattern: &Pattern, charset: &Charset) -> Parsed<usize> {
        let (rest, mut reach) = (&self.input.bytes[self.at..], PATTERN_REACH);
        loop {
            let is_all = self.input.ends_at(self.at + reach);
            let bytes = &rest[..reach.min(rest.len())];
            let decoded;
            let text = match charset.utf8(bytes, &mut self.buffers.decoded).map(str::from_utf8) {
                Some(Ok(text)) => text,
                _ => {
                    decoded = charset.lossy(bytes);
                    &decoded
                }
            };
            let count = pattern.matched(text).map_err(|reason| self.mismatch(|| reason))?.unwrap_or(0);
            let len = charset.len_of(bytes, count).min(bytes.len());
            // The last character may have been cut in two.
            if is_all || len + 4 < reach {
                return Ok(len);
            }
            reach *= 2;
        }
    }
}
