//! CHARACTER values: UTF-8, inline when short and shared when long.
//!
//! ESQL counts text in UTF-16 code units, called units here. UTF-8 cannot hold half of a surrogate pair, so a pair
//! belongs to its first unit: text cut into pieces and joined again loses nothing.
//!
//! Invariant: the bytes are valid UTF-8, and `ascii` is true only if they are all ASCII.

use std::fmt;
use std::ops::{Deref, Range};

use super::Bytes;

const INLINE: usize = 16;
/// Bytes between two marks of the index that turns units into byte offsets.
const MARK_STEP: usize = 64;
/// Text shorter than this is counted from its start, with no index.
const INDEXED_FROM: usize = 256;

#[derive(Clone)]
pub struct Text(Repr);

#[derive(Clone)]
enum Repr {
    Inline { shape: Shape, bytes: Padded },
    SharedAscii(Bytes),
    Shared(Bytes),
}

macro_rules! shapes {
    ($($shape:ident)*) => {
        /// Twice the length of inline text, plus one if it is ASCII. It fills a word, which is also the tag of a
        /// `Value`: a value made of single bytes stalls the processor whenever it is moved soon after.
        #[derive(Clone, Copy, PartialEq)]
        #[repr(u64)]
        enum Shape { $($shape,)* }

        const SHAPES: [Shape; 2 * (INLINE + 1)] = [$(Shape::$shape,)*];
    };
}

shapes!(U0 A0 U1 A1 U2 A2 U3 A3 U4 A4 U5 A5 U6 A6 U7 A7 U8 A8 U9 A9 U10 A10 U11 A11 U12 A12 U13 A13 U14 A14 U15 A15 U16 A16);

impl Shape {
    #[inline(always)]
    fn len(self) -> usize {
        self as usize / 2
    }

    #[inline(always)]
    fn is_ascii(self) -> bool {
        self as usize % 2 == 1
    }
}

/// Zero past the text's length, and aligned so that it moves as two words.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Padded([u8; INLINE]);

impl Text {
    /// Text of up to so many bytes allocates nothing.
    pub const INLINE: usize = INLINE;
    pub const EMPTY: Self = Self(Repr::Inline { shape: Shape::A0, bytes: Padded([0; INLINE]) });

    /// Copies `source[range]`, if it is UTF-8. The bytes around the range only make the copy quicker.
    #[inline(always)]
    pub fn copied(source: &[u8], range: Range<usize>) -> Option<Self> {
        match Self::short_ascii(source, range.clone()) {
            None => Self::from_utf8(&source[range]),
            short => short,
        }
    }

    fn from_utf8(bytes: &[u8]) -> Option<Self> {
        str::from_utf8(bytes).ok().map(Self::from)
    }

    /// As `copied`, but long text shares the buffer of `source`.
    #[inline(always)]
    pub fn shared(source: &Bytes, range: Range<usize>) -> Option<Self> {
        if range.len() <= INLINE {
            return Self::copied(source, range);
        }
        let bytes = &source[range.clone()];
        let ascii = bytes.is_ascii();
        (ascii || str::from_utf8(bytes).is_ok()).then(|| Self::long(source.slice(range), ascii))
    }

    /// As `copied`, but only for ASCII that is held inline and that is not at the very end of `source`.
    #[inline(always)]
    pub fn short_ascii(source: &[u8], range: Range<usize>) -> Option<Self> {
        let len = range.end - range.start;
        let chunk = source.get(range.start..)?.first_chunk::<INLINE>().filter(|_| len <= INLINE)?;
        let word = u128::from_le_bytes(*chunk) & low_bytes(len);
        word_is_ascii(word).then(|| Self::inline(word, len, true))
    }

    #[inline(always)]
    fn inline(word: u128, len: usize, ascii: bool) -> Self {
        Self(Repr::Inline { shape: SHAPES[2 * len + usize::from(ascii)], bytes: Padded(word.to_le_bytes()) })
    }

    #[inline(always)]
    fn long(bytes: Bytes, ascii: bool) -> Self {
        Self(if ascii { Repr::SharedAscii(bytes) } else { Repr::Shared(bytes) })
    }

    #[inline(always)]
    pub fn as_bytes(&self) -> &[u8] {
        match &self.0 {
            Repr::Inline { shape, bytes } => &bytes.0[..shape.len()],
            Repr::SharedAscii(bytes) | Repr::Shared(bytes) => bytes,
        }
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn as_str(&self) -> &str {
        // SAFETY: every constructor in this file takes a `str` or validates its bytes, `byte_slice` cuts only at
        // character boundaries, and a buffer changes only while one value holds it. Validating here instead would
        // make each SUBSTRING of a long text cost that text's length.
        unsafe { str::from_utf8_unchecked(self.as_bytes()) }
    }

    /// The bytes of inline text, and zeros after them.
    #[inline(always)]
    pub fn padded(&self) -> Option<&[u8; INLINE]> {
        let Repr::Inline { bytes, .. } = &self.0 else { return None };
        Some(&bytes.0)
    }

    /// The UTF-8 bytes, shared where the text is long.
    pub fn to_bytes(&self) -> Bytes {
        match &self.0 {
            Repr::Inline { .. } => self.as_bytes().into(),
            Repr::SharedAscii(bytes) | Repr::Shared(bytes) => bytes.clone(),
        }
    }

    /// True only for ASCII text, in constant time. A long ASCII part of other text may give false.
    #[inline(always)]
    pub fn known_ascii(&self) -> bool {
        match self.0 {
            Repr::Inline { shape, .. } => shape.is_ascii(),
            Repr::SharedAscii(_) => true,
            Repr::Shared(_) => false,
        }
    }

    /// The bytes, if they are known to be ASCII: each is then one unit.
    #[inline(always)]
    pub fn as_ascii(&self) -> Option<&[u8]> {
        match &self.0 {
            Repr::Inline { shape, bytes } if shape.is_ascii() => Some(&bytes.0[..shape.len()]),
            Repr::SharedAscii(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// The character in the low seven bits.
    #[inline(always)]
    pub fn from_ascii_byte(byte: u8) -> Self {
        Self::inline((byte & 0x7F).into(), 1, true)
    }

    /// Copies up to 16 bytes, if they are ASCII.
    #[inline(always)]
    pub fn from_short_ascii(bytes: &[u8]) -> Option<Self> {
        let word = load(Some(bytes).filter(|bytes| bytes.len() <= INLINE)?);
        word_is_ascii(word).then(|| Self::inline(word, bytes.len(), true))
    }

    /// The length that ESQL sees.
    #[inline]
    pub fn units(&self) -> usize {
        self.unit_at(self.as_bytes().len())
    }

    /// The units before a byte offset.
    #[inline]
    pub fn unit_at(&self, offset: usize) -> usize {
        if self.known_ascii() { offset } else { self.count_units_to(offset) }
    }

    /// The byte offset of the first character at or after a unit, or the length if there is none.
    #[inline]
    pub fn byte_at(&self, unit: usize) -> usize {
        if self.known_ascii() { unit.min(self.as_bytes().len()) } else { self.find_unit(unit) }
    }

    fn count_units_to(&self, offset: usize) -> usize {
        match self.index() {
            Some((index, start)) => index.units_before(start + offset) - index.units_before(start),
            None => count_units(&self.as_bytes()[..offset]),
        }
    }

    fn find_unit(&self, unit: usize) -> usize {
        let Some((index, start)) = self.index() else { return skip_units(self.as_bytes(), unit) };
        let wanted = index.units_before(start).saturating_add(unit);
        let mark = index.marks.partition_point(|&units| (units as usize) < wanted).saturating_sub(1);
        let from = (mark * MARK_STEP).max(start);
        let found = from + skip_units(&index.bytes[from..], wanted - index.units_before(from));
        (found - start).min(self.len())
    }

    /// The index of the buffer under long text, and where the text starts in that buffer.
    fn index(&self) -> Option<(UnitIndex<'_>, usize)> {
        let Repr::Shared(bytes) = &self.0 else { return None };
        (bytes.len() >= INDEXED_FROM).then(|| {
            let marks = bytes.buffer.marks.get_or_init(|| {
                let mut marks = vec![0];
                extend_marks(&mut marks, &bytes.buffer.bytes);
                marks
            });
            (UnitIndex { marks, bytes: &bytes.buffer.bytes }, bytes.start as usize)
        })
    }

    /// The text between two byte offsets, which must be character boundaries. Long text is shared.
    #[inline(always)]
    pub fn byte_slice(&self, range: Range<usize>) -> Self {
        let len = range.end - range.start;
        match &self.0 {
            Repr::Inline { shape, bytes } if shape.is_ascii() && range.end <= shape.len() => {
                let word = u128::from_le_bytes(bytes.0).unbounded_shr(8 * range.start as u32);
                Self::inline(word & low_bytes(len), len, true)
            }
            Repr::SharedAscii(bytes) if len <= INLINE => Self::inline(load(&bytes[range]), len, true),
            _ => self.byte_slice_checked(range),
        }
    }

    fn byte_slice_checked(&self, range: Range<usize>) -> Self {
        let part = &self.as_str()[range.clone()];
        match &self.0 {
            Repr::SharedAscii(bytes) | Repr::Shared(bytes) if part.len() > INLINE => {
                Self::long(bytes.slice(range), self.known_ascii())
            }
            _ => part.into(),
        }
    }

    /// The text between two units, cut off at its end.
    #[inline]
    pub fn unit_slice(&self, range: Range<usize>) -> Self {
        self.byte_slice(self.byte_at(range.start)..self.byte_at(range.end))
    }

    /// Appends, in place if nothing else holds this text. The caller checks `Bytes::MAX_LEN`.
    #[inline]
    pub fn push(&mut self, more: &Text) {
        let ascii = self.known_ascii() && more.known_ascii();
        match (&mut self.0, &more.0) {
            (Repr::Inline { shape, bytes }, Repr::Inline { shape: added, bytes: tail })
                if shape.len() + added.len() <= INLINE =>
            {
                let tail = u128::from_le_bytes(tail.0).unbounded_shl(8 * shape.len() as u32);
                *self = Self::inline(u128::from_le_bytes(bytes.0) | tail, shape.len() + added.len(), ascii);
            }
            (Repr::SharedAscii(bytes), _) if !ascii => {
                bytes.push(more.as_bytes());
                self.0 = Repr::Shared(bytes.clone());
            }
            (Repr::SharedAscii(bytes) | Repr::Shared(bytes), _) => bytes.push(more.as_bytes()),
            _ => {
                // One append is usually followed by another.
                let mut bytes = Vec::with_capacity(more.len() + 4 * INLINE);
                bytes.extend_from_slice(self.as_bytes());
                bytes.extend_from_slice(more.as_bytes());
                *self = Self::long(bytes.into(), ascii);
            }
        }
    }

    /// `parts`, whose bytes number `len` in all, as one text.
    #[inline]
    pub fn joined<'a>(parts: impl Iterator<Item = &'a Text>, len: usize) -> Self {
        let mut whole = Self::EMPTY;
        if len <= INLINE {
            parts.for_each(|part| whole.push(part));
            return whole;
        }
        let (mut bytes, mut ascii) = (Vec::with_capacity(len), true);
        for part in parts {
            bytes.extend_from_slice(part.as_bytes());
            ascii &= part.known_ascii();
        }
        Self::long(bytes.into(), ascii)
    }

    /// The same text, holding on to no larger buffer.
    pub fn detached(&self) -> Self {
        match &self.0 {
            Repr::SharedAscii(bytes) | Repr::Shared(bytes) => Self::long(bytes.detached(), self.known_ascii()),
            Repr::Inline { .. } => self.clone(),
        }
    }
}

/// `marks[n]` is the count of units in the first `n * MARK_STEP` bytes.
struct UnitIndex<'a> {
    marks: &'a [u32],
    bytes: &'a [u8],
}

impl UnitIndex<'_> {
    fn units_before(&self, offset: usize) -> usize {
        let mark = offset / MARK_STEP;
        self.marks[mark] as usize + count_units(&self.bytes[mark * MARK_STEP..offset])
    }
}

pub(super) fn extend_marks(marks: &mut Vec<u32>, bytes: &[u8]) {
    let mut units = marks[marks.len() - 1];
    for step in bytes[(marks.len() - 1) * MARK_STEP..].as_chunks::<MARK_STEP>().0 {
        units = units.saturating_add(count_units(step) as u32);
        marks.push(units);
    }
}

/// A character's units are counted at its first byte.
fn units_of(byte: u8) -> usize {
    usize::from(byte & 0xC0 != 0x80) + usize::from(byte >= 0xF0)
}

fn count_units(bytes: &[u8]) -> usize {
    bytes.iter().map(|&byte| units_of(byte)).sum()
}

fn skip_units(bytes: &[u8], units: usize) -> usize {
    let mut passed = 0;
    let found = bytes.iter().position(|&byte| {
        let here = passed >= units && units_of(byte) > 0;
        passed += units_of(byte);
        here
    });
    found.unwrap_or(bytes.len())
}

/// A mask of up to 16 bytes. Loading it is quicker than shifting a word so wide.
#[inline(always)]
fn low_bytes(count: usize) -> u128 {
    const EDGE: &[[u8; INLINE]; 2] = &[[0xFF; INLINE], [0; INLINE]];
    EDGE.as_flattened()[INLINE - count..].first_chunk().map_or(0, |mask| u128::from_le_bytes(*mask))
}

#[inline(always)]
fn word_is_ascii(word: u128) -> bool {
    word & u128::from_le_bytes([0x80; INLINE]) == 0
}

/// Up to 16 bytes as one word, by two loads that may overlap. A call to `memcpy` costs several times as much.
#[inline(always)]
fn load(bytes: &[u8]) -> u128 {
    let len = bytes.len();
    if let (Some(head), Some(tail)) = (bytes.first_chunk::<8>(), bytes.last_chunk::<8>()) {
        let high = u64::from_le_bytes(*tail).unbounded_shr(8 * (INLINE - len) as u32);
        u128::from(u64::from_le_bytes(*head)) | u128::from(high) << 64
    } else if let (Some(head), Some(tail)) = (bytes.first_chunk::<4>(), bytes.last_chunk::<4>()) {
        u128::from(u64::from(u32::from_le_bytes(*head)) | u64::from(u32::from_le_bytes(*tail)) << (8 * (len - 4)))
    } else if len > 0 {
        let byte = |at: usize| u32::from(bytes[at]) << (8 * at);
        u128::from(byte(0) | byte(len / 2) | byte(len - 1))
    } else {
        0
    }
}

impl From<&str> for Text {
    #[inline]
    fn from(text: &str) -> Self {
        if text.len() > INLINE {
            return Self::long(text.as_bytes().into(), text.is_ascii());
        }
        let word = load(text.as_bytes());
        Self::inline(word, text.len(), word_is_ascii(word))
    }
}

impl From<String> for Text {
    #[inline]
    fn from(text: String) -> Self {
        if text.len() <= INLINE {
            return text.as_str().into();
        }
        let ascii = text.is_ascii();
        Self::long(text.into_bytes().into(), ascii)
    }
}

impl Default for Text {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Deref for Text {
    type Target = str;

    #[inline(always)]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::Inline { shape: a, bytes: left }, Repr::Inline { shape: b, bytes: right }) => {
                a.len() == b.len() && left.0 == right.0
            }
            _ => self.as_bytes() == other.as_bytes(),
        }
    }
}

impl Eq for Text {}

impl std::hash::Hash for Text {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_length_round_trips() {
        let source = "abcdefghijklmnopqrstuvwxyz0123456789ABCD";
        for start in 0..=20 {
            for end in start..=source.len() {
                assert_eq!(Text::from(source).byte_slice(start..end).as_str(), &source[start..end]);
                assert_eq!(Text::copied(source.as_bytes(), start..end), Some(source[start..end].into()));
                let mut joined = Text::from(&source[..start]);
                joined.push(&source[start..end].into());
                assert_eq!(joined, Text::from(&source[..end]));
            }
        }
    }

    #[test]
    fn units_are_those_of_utf16_and_pieces_join_again() {
        let whole = Text::from("aé€😀".repeat(200));
        for text in [whole.byte_slice(0..10), whole.clone(), whole.byte_slice(101..1503)] {
            assert_eq!(text.units(), text.encode_utf16().count());
            let mut joined = Text::EMPTY;
            for unit in 0..text.units() {
                joined.push(&text.unit_slice(unit..unit + 1));
                assert_eq!(joined.units(), joined.encode_utf16().count());
            }
            assert_eq!(joined, text);
        }
    }

    #[test]
    fn bytes_that_are_not_utf8_are_refused() {
        let source = Bytes::from(&b"0123456789\xFF0123456789012345678"[..]);
        assert_eq!(Text::shared(&source, 8..12), None);
        assert_eq!(Text::shared(&source, 0..29), None);
    }
}
