//! A quicker way through the commonest fields: those that occur at most once, with nothing around them.
//!
//! It takes a field only when the general way would give the same, and otherwise changes nothing.

use std::ops::Range;
use std::sync::Arc;

use esql_runtime::{Bytes, Decimal, Text};
use wide::u8x16;

use super::Parser;
use crate::convert::{Conversion, Primitive};
use crate::format::{Charset, Finder, Format, NilKind, Scope};
use crate::model::{Content, Count, ElementName, Length, Term, Units};

const COPY_LEN: usize = 2 << 10;

pub struct Shortcut {
    term: Arc<Term>,
    name: ElementName,
    primitive: Primitive,
    /// The least and the greatest value of a type whose values are all INTEGERs.
    integers: Option<(i64, i64)>,
    charset: &'static Charset,
    is_optional: bool,
    /// In bytes. `None` for a delimited field.
    length: Option<usize>,
    /// The length is one in bytes only if they are ASCII.
    needs_ascii: bool,
    quote: Option<u8>,
    /// A string that is trimmed at its end at most, with the byte that is trimmed.
    string: Option<Option<u8>>,
}

impl Shortcut {
    pub fn of(term: &Arc<Term>) -> Option<Self> {
        let (element, format) = (term.element()?, term.formats.fixed()?);
        let (Content::Simple(leaf), Count::Once | Count::Implicit, 1, true) =
            (&element.content, &element.count, element.max_occurs, element.is_bare)
        else {
            return None;
        };
        let charset = format.charset;
        let length = match (&element.length, element.units) {
            (Length::Delimited, _) if charset.is_ascii_based => None,
            (Length::Fixed(length @ 1..), Units::Bytes | Units::Characters) => {
                Some(u16::try_from(*length).ok()?.into())
            }
            _ => return None,
        };
        let is_nil_empty = |kind: &NilKind| matches!(kind, NilKind::Literal(literals) if literals.source == "%ES;");
        if charset.stride != 1 || format.nil.as_ref().is_some_and(|nil| !is_nil_empty(&nil.kind)) {
            return None;
        }
        let quote = match &format.escape {
            Some(escape) if length.is_none() => Some(escape.quote().filter(|quote| !b"-.0123456789".contains(quote))?),
            _ => None,
        };
        let string = format.padding.only_trailing().filter(|_| matches!(format.conversion, Conversion::String));
        let needs_ascii = length.is_some() && element.units == Units::Characters && charset.width != 1;
        let (term, name, primitive) = (term.clone(), element.name, leaf.primitive);
        let is_optional = element.min_occurs == 0;
        let integers = primitive.integers().map(|range| range.into_inner());
        Some(Self { term, name, primitive, integers, charset, is_optional, length, needs_ascii, quote, string })
    }
}

/// A stretch of the input with each character in ASCII, if it has a place there. Long texts share it.
#[derive(Default)]
pub struct AsciiCopy {
    bytes: Option<Bytes>,
    range: Range<usize>,
    charset: Option<&'static Charset>,
}

impl AsciiCopy {
    /// The copy, and where `range` of `input` lies in it.
    #[inline(always)]
    fn of(&mut self, input: &[u8], range: Range<usize>, charset: &'static Charset) -> Option<(&Bytes, Range<usize>)> {
        // It keeps to one character set, or a record that mixes them would be copied again for each field.
        let own = *self.charset.get_or_insert(charset);
        (std::ptr::eq(own, charset) || own.is_ascii_based && charset.is_ascii_based).then_some(())?;
        if range.start < self.range.start || range.end > self.range.end {
            self.refill(input, range.clone(), charset);
        }
        Some((self.bytes.as_ref()?, range.start - self.range.start..range.end - self.range.start))
    }

    #[cold]
    fn refill(&mut self, input: &[u8], wanted: Range<usize>, charset: &Charset) {
        self.range = wanted.start..input.len().min(wanted.end + COPY_LEN);
        self.bytes.get_or_insert_default().refill(|copy| {
            copy.reserve(self.range.len() + Text::INLINE);
            copy.extend_from_slice(&input[self.range.clone()]);
            if !charset.is_ascii_based {
                charset.make_ascii(copy);
            }
            // Short text is quicker to copy with bytes after it.
            copy.extend_from_slice(&[0; Text::INLINE]);
        });
    }
}

/// Where a value ends once it is trimmed, unless it is all padding or at the very start of `bytes`.
#[inline(always)]
fn end_without_padding(bytes: &[u8], Range { start, mut end }: Range<usize>, pad: u8) -> Option<usize> {
    loop {
        let chunk = u8x16::from_array(*bytes.get(..end)?.last_chunk()?);
        let padding = (chunk.simd_eq(u8x16::splat(pad)).to_bitmask() as u16).leading_ones() as usize;
        end = Some(end - padding).filter(|&end| end > start)?;
        if padding < 16 {
            return Some(end);
        }
    }
}

impl Parser<'_> {
    /// Takes members from the first on, for as long as their shortcuts will do, and counts them.
    #[inline(never)]
    pub(super) fn shortcuts(
        &mut self,
        shortcuts: &[Option<Shortcut>],
        scope: &Scope,
        separator: Option<u8>,
        has_previous: bool,
    ) -> usize {
        let (finder, mut before) = (scope.finder(), separator.filter(|_| has_previous));
        for (taken, shortcut) in shortcuts.iter().enumerate() {
            let Some(field) = shortcut else { return taken };
            let Some(content) = self.content_of(field, before, separator, scope, &finder) else { return taken };
            let end = content.end;
            if self.add_value(field, content).is_none() {
                return taken;
            }
            (self.at, before) = (end, separator);
        }
        shortcuts.len()
    }

    /// It is not empty, and lies within the input.
    #[inline(always)]
    fn content_of(
        &self,
        field: &Shortcut,
        before: Option<u8>,
        separator: Option<u8>,
        scope: &Scope,
        finder: &Option<Finder>,
    ) -> Option<Range<usize>> {
        let input = self.input;
        let start = match before {
            Some(separator) => (*input.bytes.get(self.at)? == separator).then_some(self.at + 1)?,
            None => self.at,
        };
        if field.is_optional && start > self.at && scope.has_longer_at(input, self.at, 1) {
            return None;
        }
        if let Some(length) = field.length {
            let content = input.bytes.get(start..start + length)?;
            return (!field.needs_ascii || content.is_ascii()).then_some(start..start + length);
        }
        let is_end = |at, byte| Some(byte) == separator || scope.ends_value_at(input, at);
        let end = finder.as_ref()?.first(input.bytes, start, is_end)?;
        (end > start && field.quote != Some(input.bytes[start])).then_some(start..end)
    }

    /// Each kind of value is added where it is made, so that it goes straight to its place.
    #[inline(always)]
    fn add_value(&mut self, field: &Shortcut, content: Range<usize>) -> Option<()> {
        if let Some(pad) = field.string
            && self.add_string(field, pad, content.clone()).is_some()
        {
            return Some(());
        }
        let format = field.term.formats.fixed()?;
        let trimmed = format.padding.trim(&self.input.bytes[content]);
        match (format.conversion.read_short(trimmed, field.charset), &field.integers) {
            (Some((number, 0)), Some((least, most))) if (least..=most).contains(&&number) => {
                self.infoset.add_leaf(field.name, 0, number.into());
            }
            (Some((digits, scale)), _) if field.primitive == Primitive::Decimal => {
                self.infoset.add_leaf(field.name, 0, Decimal::new(digits, scale.into()).into());
            }
            _ => return self.add_any_value(field, format, trimmed),
        }
        Some(())
    }

    #[inline(always)]
    fn add_string(&mut self, field: &Shortcut, pad: Option<u8>, mut range: Range<usize>) -> Option<()> {
        let (bytes, charset) = (self.stretch.bytes, field.charset);
        if let Some(pad) = pad {
            range.end = end_without_padding(bytes, range.clone(), pad)?;
        }
        if range.len() <= Text::INLINE {
            let short = if charset.is_ascii_based {
                Text::short_ascii(bytes, range)
            } else {
                let (copy, range) = self.ascii.of(bytes, range, charset)?;
                Text::short_ascii(copy, range)
            }?;
            self.infoset.add_leaf(field.name, 0, short.into());
            return Some(());
        }
        let (copy, range) = self.ascii.of(bytes, range, charset)?;
        (range.len() > Text::INLINE && (charset.page.is_utf8() || copy[range.clone()].is_ascii())).then_some(())?;
        self.infoset.add_leaf(field.name, 0, Text::shared(copy, range)?.into());
        Some(())
    }

    #[inline(never)]
    fn add_any_value(&mut self, field: &Shortcut, format: &Format, trimmed: &[u8]) -> Option<()> {
        let is_plain = match trimmed.first() {
            Some(&first) => field.quote != Some(first),
            None => field.length.is_some() && format.nil.is_none(),
        };
        is_plain.then_some(())?;
        let value = format.conversion.read(trimmed, field.primitive, field.charset, &mut self.buffers.decoded).ok()?;
        self.infoset.add_leaf(field.name, 0, value);
        Some(())
    }
}
