//! The tokens of RFC 8259 and of JSONP, in one window of a bit stream.
//!
//! Each function takes the offset of a token and gives the offset after it. It keeps no state, so a token that the
//! window cuts short is simply scanned again in the next.

use std::ops::Range;

use wide::u8x16;

use super::fault::{Fault, Problem};
use crate::tree::MAX_DEPTH;
use crate::{Decimal, Text, Value};

pub type Scanned<T = usize> = Result<T, Fault>;

/// Any number of up to this many digits fits an INTEGER.
const SHORT_NUMBER: usize = 18;

/// The kind of list that a field stands in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    /// The body, of which nothing has been read.
    Start,
    Object,
    Array,
    /// The body, from its `Data` on.
    Document,
    PaddedDocument,
}

/// What follows an opening bracket or a sibling.
pub enum Next {
    Sibling(usize),
    /// The list has ended, before this offset.
    End(usize),
}

/// The inside of a string's quotes.
pub struct Quoted {
    pub range: Range<usize>,
    pub has_escapes: bool,
}

/// Is given a value and its end. It is called where the value's type is known, so it can store that directly.
pub trait Taker {
    type Output;

    fn take(&mut self, value: Value, end: usize) -> Self::Output;
}

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub bytes: &'a [u8],
    /// Whether the bit stream ends with `bytes`.
    pub is_last: bool,
    pub parses_floats: bool,
    pub refuses_blanks: bool,
}

impl Scanner<'_> {
    /// The first byte from `at` on that is not white space, and its offset.
    #[inline(always)]
    pub fn token(&self, at: usize) -> Scanned<(u8, usize)> {
        match self.bytes.get(at) {
            Some(&byte) if byte > b' ' => Ok((byte, at)),
            Some(_) if self.refuses_blanks => Err(Problem::NotVerbatim.at(at)),
            _ => {
                let at = after_blanks(self.bytes, at);
                Ok((byte_at(self.bytes, at)?, at))
            }
        }
    }

    /// From the start of the bit stream to its first bracket: any JSONP name, and the list that `Data` is in.
    #[inline]
    pub fn prologue(&self) -> Scanned<(Range<usize>, List, usize)> {
        let mark = "\u{FEFF}".as_bytes();
        let (_, start) = self.token(if self.bytes.starts_with(mark) { mark.len() } else { 0 })?;
        let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_$.".contains(byte);
        let name = start..start + self.bytes[start..].iter().take_while(is_name).count();
        let (list, opener) = match self.token(name.end) {
            Ok(token) if name.is_empty() => (List::Document, token),
            Ok((b'(', at)) if !self.bytes[start].is_ascii_digit() => (List::PaddedDocument, self.token(at + 1)?),
            Err(fault) if !self.is_last => return Err(fault),
            _ => return Err(Problem::NoDocument.at(start)),
        };
        match opener {
            (b'{' | b'[', at) => Ok((name, list, at)),
            (_, at) => Err(Problem::NoDocument.at(at)),
        }
    }

    /// Enters the object or array that opens with `bracket` at `at`, as a field at `depth`.
    #[inline(always)]
    pub fn open(&self, bracket: u8, at: usize, depth: u32) -> Scanned<(List, Next)> {
        if depth as usize > MAX_DEPTH {
            return Err(Problem::TooDeep.at(at));
        }
        let (list, closer) = if bracket == b'{' { (List::Object, b'}') } else { (List::Array, b']') };
        let (byte, at) = self.token(at + 1)?;
        Ok((list, if byte == closer { Next::End(at + 1) } else { Next::Sibling(at) }))
    }

    /// What follows the sibling that ends at `at`.
    #[inline(always)]
    pub fn separator(&self, at: usize, list: List) -> Scanned<Next> {
        let (closer, problem) = match list {
            List::Object => (b'}', Problem::NoCommaInObject),
            List::Array => (b']', Problem::NoCommaInArray),
            _ => return self.epilogue(at, list).map(Next::End),
        };
        match self.token(at)? {
            (b',', at) => Ok(Next::Sibling(self.token(at + 1)?.1)),
            (byte, at) if byte == closer => Ok(Next::End(at + 1)),
            (_, at) => Err(problem.at(at)),
        }
    }

    #[inline]
    fn epilogue(self, mut at: usize, list: List) -> Scanned {
        if list == List::PaddedDocument {
            at = match self.token(at)? {
                (b')', at) => after_blanks(self.bytes, at + 1),
                (_, at) => return Err(Problem::NoParenthesis.at(at)),
            };
            at += usize::from(self.bytes.get(at) == Some(&b';'));
        }
        match after_blanks(self.bytes, at) {
            end if end < self.bytes.len() => Err(Problem::TrailingText.at(end)),
            end if self.is_last => Ok(end),
            end => Err(Problem::CutShort.at(end)),
        }
    }

    /// A member's name, and the offset after its colon.
    #[inline(always)]
    pub fn name(&self, at: usize) -> Scanned<(Quoted, usize)> {
        if byte_at(self.bytes, at)? != b'"' {
            return Err(Problem::NoName.at(at));
        }
        let name = self.string(at)?;
        match self.token(name.range.end + 1)? {
            (b':', at) => Ok((name, at + 1)),
            (_, at) => Err(Problem::NoColon.at(at)),
        }
    }

    /// Finds the end of the string whose quote is at `at`. Its escapes and its UTF-8 are not checked.
    #[inline(always)]
    pub fn string(&self, at: usize) -> Scanned<Quoted> {
        let (mut end, mut has_escapes) = (at + 1, false);
        loop {
            end = find_special(self.bytes, end, b'"');
            match byte_at(self.bytes, end)? {
                b'"' => return Ok(Quoted { range: at + 1..end, has_escapes }),
                b'\\' => (end, has_escapes) = (end + 2, true),
                _ => return Err(Problem::ControlCharacter.at(end)),
            }
        }
    }

    /// A number, `true`, `false` or `null`, whose first byte is `first`.
    #[inline(always)]
    pub fn bare_value<T: Taker>(&self, first: u8, at: usize, taker: &mut T) -> Scanned<T::Output> {
        let (truth, end) = match first {
            b'0'..=b'9' | b'-' => return self.number(first == b'-', at, taker),
            b't' => (true, self.word(b"true", at)?),
            b'f' => (false, self.word(b"false", at)?),
            b'n' => return self.word(b"null", at).map(|end| taker.take(Value::Null, end)),
            _ => return Err(Problem::NoValue.at(at)),
        };
        Ok(taker.take(truth.into(), end))
    }

    #[inline(always)]
    fn word<const N: usize>(&self, word: &[u8; N], at: usize) -> Scanned {
        match &self.bytes[at..] {
            rest if rest.first_chunk() == Some(word) => Ok(at + N),
            rest if word.starts_with(rest) => Err(Problem::CutShort.at(self.bytes.len())),
            _ => Err(Problem::NoValue.at(at)),
        }
    }

    /// A number is whole only once the byte after it has been seen.
    #[inline(always)]
    fn number<T: Taker>(&self, is_negative: bool, start: usize, taker: &mut T) -> Scanned<T::Output> {
        let (bytes, first) = (self.bytes, start + usize::from(is_negative));
        let signed = |digits: i64| if is_negative { -digits } else { digits };
        let (whole, point, next) = digits(bytes, first, 0)?;
        if point == first || (bytes[first] == b'0' && point > first + 1) {
            return Err(Problem::BadNumber.at(start));
        }
        let mut end = point;
        if next == b'.' {
            let (coefficient, after, next) = digits(bytes, point + 1, whole)?;
            end = after;
            if end == point + 1 {
                return Err(Problem::BadNumber.at(start));
            }
            if next | 0x20 != b'e' && end - first <= SHORT_NUMBER + 1 && !self.parses_floats {
                let scale = (end - point - 1) as u8;
                return Ok(taker.take(Decimal::new(signed(coefficient), scale.into()).into(), end));
            }
        } else if next | 0x20 != b'e' && end - first <= SHORT_NUMBER {
            return Ok(taker.take(signed(whole).into(), end));
        }
        long_number(bytes, start..end, self.parses_floats).map(|(value, end)| taker.take(value, end))
    }

    /// The text of a string, with its escapes undone.
    pub fn unescaped(self, Range { start, end }: Range<usize>) -> Scanned<Text> {
        let mut rest = utf8(self.bytes, start..end)?;
        let mut text = String::with_capacity(rest.len());
        while let Some(backslash) = memchr::memchr(b'\\', rest.as_bytes()) {
            text.push_str(&rest[..backslash]);
            rest = &rest[backslash..];
            let (character, len) = escape(rest.as_bytes()).map_err(|problem| problem.at(end - rest.len()))?;
            text.push(character);
            rest = &rest[len..];
        }
        Ok((text + rest).into())
    }
}

#[inline(always)]
fn byte_at(bytes: &[u8], at: usize) -> Scanned<u8> {
    bytes.get(at).copied().ok_or(Problem::CutShort.at(bytes.len()))
}

#[inline]
fn after_blanks(bytes: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\n' | b'\r' | b'\t') = bytes.get(at) {
        at += 1;
    }
    at
}

#[inline]
pub fn utf8(bytes: &[u8], range: Range<usize>) -> Scanned<&str> {
    str::from_utf8(&bytes[range.clone()]).map_err(|error| Problem::NotUtf8.at(range.start + error.valid_up_to()))
}

/// The offset of the first quote, backslash, control character or `also` from `at` on, or at least the length.
#[inline(always)]
pub fn find_special(bytes: &[u8], mut at: usize, also: u8) -> usize {
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        match specials(chunk, also) {
            0 => at += chunk.len(),
            found => return at + found.trailing_zeros() as usize,
        }
    }
    // The last chunk overlaps what has been passed.
    if let Some(chunk) = bytes.last_chunk().filter(|_| at < bytes.len()) {
        let found = (specials(chunk, also) | 1 << chunk.len()) >> (at + chunk.len() - bytes.len());
        return at + found.trailing_zeros() as usize;
    }
    while bytes.get(at).is_some_and(|&byte| byte >= b' ' && byte != b'"' && byte != b'\\' && byte != also) {
        at += 1;
    }
    at
}

/// One bit for each byte that `find_special` stops at.
#[inline(always)]
pub fn specials(chunk: &[u8; 16], also: u8) -> u32 {
    let chunk = u8x16::from_array(*chunk);
    let is = |byte| chunk.simd_eq(u8x16::splat(byte));
    (is(b'"') | is(b'\\') | is(also) | chunk.min(u8x16::splat(b' ' - 1)).simd_eq(chunk)).to_bitmask()
}

/// Adds the digits at `at` to `number`, which may wrap. Gives also the offset after them, and the byte there.
#[inline(always)]
fn digits(bytes: &[u8], mut at: usize, mut number: i64) -> Scanned<(i64, usize, u8)> {
    loop {
        match byte_at(bytes, at)? {
            digit @ b'0'..=b'9' => number = number.wrapping_mul(10).wrapping_add(i64::from(digit - b'0')),
            other => return Ok((number, at, other)),
        }
        at += 1;
    }
}

/// A number whose digits up to any exponent are at `start..end`.
fn long_number(bytes: &[u8], Range { start, mut end }: Range<usize>, as_float: bool) -> Scanned<(Value, usize)> {
    if bytes[end] | 0x20 == b'e' {
        let exponent = end + 1 + usize::from(matches!(byte_at(bytes, end + 1)?, b'+' | b'-'));
        end = digits(bytes, exponent, 0)?.1;
        if end == exponent {
            return Err(Problem::BadNumber.at(start));
        }
    }
    let text = utf8(bytes, start..end)?;
    let value = match text.parse() {
        Ok(integer) => Some(Value::Integer(integer)),
        Err(_) if as_float => text.parse().ok().filter(|float: &f64| float.is_finite()).map(Value::Float),
        Err(_) => Decimal::parse(text.as_bytes()).filter(Decimal::is_finite).map(Value::Decimal),
    };
    Ok((value.ok_or(Problem::HugeNumber.at(start))?, end))
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &[u8]) -> Result<(char, usize), Problem> {
    let unit = |at: usize| {
        let hex = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        hex.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
    };
    let short = match text.get(1) {
        Some(&same @ (b'"' | b'\\' | b'/')) => same,
        Some(b'b') => 0x08,
        Some(b'f') => 0x0C,
        Some(b'n') => b'\n',
        Some(b'r') => b'\r',
        Some(b't') => b'\t',
        _ => {
            let units = std::iter::once(unit(0).ok_or(Problem::BadEscape)?).chain(unit(6));
            let character = char::decode_utf16(units).next().and_then(Result::ok).ok_or(Problem::LoneSurrogate)?;
            return Ok((character, 6 * character.len_utf16()));
        }
    };
    Ok((short.into(), 2))
}
