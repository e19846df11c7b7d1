//! A quicker way through the commonest fields: short, required, and with nothing around them.
//!
//! It takes a field only when the general way would give the same, and otherwise changes nothing.

use std::ops::Range;

use esql_runtime::{Bytes, Text, Value};
use wide::u8x16;

use super::Parser;
use crate::convert::{Conversion, Primitive};
use crate::format::{Charset, Format, NilKind, Scope};
use crate::infoset::Item;
use crate::model::{Content, Count, Element, ElementName, Length, Units};

/// A field is looked at so many bytes at once.
const REACH: usize = 32;
const COPY_LEN: usize = 2 << 10;

pub struct Shortcut {
    name: ElementName,
    primitive: Primitive,
    /// In bytes. `None` for a delimited field.
    length: Option<usize>,
    /// The length is one in bytes only if they are ASCII.
    needs_ascii: bool,
    quote: Option<u8>,
    /// A string that is trimmed at its end at most, with the ASCII character that is trimmed.
    string: Option<Option<u8>>,
}

impl Shortcut {
    pub fn of(element: &Element, format: &Format) -> Option<Self> {
        let (Content::Simple(leaf), Count::Once, true) = (&element.content, &element.count, element.is_bare) else {
            return None;
        };
        let charset = format.charset;
        let length = match (&element.length, element.units) {
            (Length::Delimited, _) if charset.is_ascii_based => None,
            (Length::Fixed(length @ 1..), Units::Bytes | Units::Characters) if *length <= REACH as u64 => {
                Some(*length as usize)
            }
            _ => return None,
        };
        let is_nil_empty = |kind: &NilKind| matches!(kind, NilKind::Literal(literals) if literals.source == "%ES;");
        if charset.stride != 1 || format.nil.as_ref().is_some_and(|nil| !is_nil_empty(&nil.kind)) {
            return None;
        }
        let quote = match &format.escape {
            Some(escape) => Some(escape.quote()?),
            None => None,
        };
        let string = format.padding.only_trailing().filter(|_| matches!(format.conversion, Conversion::String));
        let string =
            string.map(|pad| pad.map(|pad| charset.ascii_of(pad))).filter(|pad| pad.is_none_or(|pad| pad.is_ascii()));
        let needs_ascii = length.is_some() && element.units == Units::Characters && charset.width != 1;
        Some(Self { name: element.name, primitive: leaf.primitive, length, needs_ascii, quote, string })
    }
}

/// A stretch of the input with each character in ASCII, if it has a place there. Long texts share it.
#[derive(Default)]
pub struct AsciiCopy {
    /// With `REACH` zeros after it.
    bytes: Option<Bytes>,
    range: Range<usize>,
    charset: Option<&'static Charset>,
}

impl AsciiCopy {
    #[inline(always)]
    fn around(&mut self, input: &[u8], at: usize, charset: &'static Charset) -> Option<(&Bytes, usize)> {
        let is_held = self.range.start <= at && input.len().min(at + REACH) <= self.range.end;
        // It keeps to one character set, or a record that mixes them would be copied again for each field.
        let own = *self.charset.get_or_insert(charset);
        (std::ptr::eq(own, charset) || own.is_ascii_based && charset.is_ascii_based).then_some(())?;
        if !is_held {
            self.refill(input, at, charset);
        }
        Some((self.bytes.as_ref()?, at - self.range.start))
    }

    #[cold]
    fn refill(&mut self, input: &[u8], at: usize, charset: &Charset) {
        self.range = at..input.len().min(at + COPY_LEN);
        let original = &input[self.range.clone()];
        self.bytes.get_or_insert_default().refill(|copy| {
            copy.reserve(original.len() + REACH);
            if charset.is_ascii_based {
                copy.extend_from_slice(original);
            } else {
                copy.extend(original.iter().map(|&byte| charset.ascii_of(byte)));
            }
            copy.extend_from_slice(&[0; REACH]);
        });
    }
}

/// What ends the fields of one sequence.
pub struct Stops<'a> {
    pub scope: &'a Scope<'a>,
    /// The bytes that a delimiter can start with, if they are few.
    pub starts: Option<[u8; 4]>,
    pub separator: Option<u8>,
}

/// A bit for each byte that `test` gives a high bit.
#[inline(always)]
fn mask(halves: [u8x16; 2], test: impl Fn(u8x16) -> u8x16) -> u64 {
    u64::from(test(halves[0]).to_bitmask() | test(halves[1]).to_bitmask() << 16)
}

impl Parser<'_> {
    #[inline(always)]
    pub(super) fn shortcut(
        &mut self,
        field: &Shortcut,
        format: &Format,
        stops: &Stops,
        has_previous: bool,
    ) -> Option<()> {
        let input = self.input.bytes;
        let start = match stops.separator.filter(|_| has_previous) {
            Some(separator) => (*input.get(self.at)? == separator).then_some(self.at + 1)?,
            None => self.at,
        };
        let (copy, from) = self.ascii.around(self.stretch.bytes, start, format.charset)?;
        let (halves, _) = copy.get(from..from + REACH)?.as_chunks::<16>();
        let halves = [u8x16::from_array(halves[0]), u8x16::from_array(halves[1])];
        let len = match field.length {
            Some(length) => length,
            None => {
                let [a, b, c, d] = stops.starts?.map(u8x16::splat);
                let found = mask(halves, |half| half.simd_eq(a) | half.simd_eq(b) | half.simd_eq(c) | half.simd_eq(d));
                let len = Some(found.trailing_zeros() as usize).filter(|len| (1..REACH).contains(len))?;
                let is_end = Some(*input.get(start + len)?) == stops.separator
                    || stops.scope.has_longer_at(self.input, start + len, 0);
                is_end.then_some(len)?
            }
        };
        let (content, own) = (input.get(start..start + len)?, (1u64 << len) - 1);
        let is_ascii = mask(halves, |half| half) & own == 0;
        if field.needs_ascii && !is_ascii {
            return None;
        }
        let name = field.name;
        let item = |value: Value| Item { name, size: 1, occurrence: 0, value: Some(value) };
        if let Some(pad) = field.string.filter(|_| is_ascii || format.charset.page.is_utf8()) {
            let kept = pad.map_or(own, |pad| own & !mask(halves, |half| half.simd_eq(u8x16::splat(pad))));
            if kept == 0 || field.quote == Some(content[0]) {
                return None;
            }
            let text = Text::shared(copy, from..from + 64 - kept.leading_zeros() as usize)?;
            // Unlike `push`, this is inlined, so the item is made in its place.
            self.infoset.items.extend(std::iter::once_with(|| item(text.into())));
        } else {
            let trimmed = format.padding.trim(content);
            if field.quote == Some(*trimmed.first()?) {
                return None;
            }
            let value =
                format.conversion.read(trimmed, field.primitive, format.charset, &mut self.buffers.decoded).ok()?;
            self.infoset.items.extend(std::iter::once_with(|| item(value)));
        }
        self.at = start + len;
        Some(())
    }
}
