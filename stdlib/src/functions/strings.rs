//! Functions that make a changed copy of a string.

use std::collections::HashMap;

use esql_runtime::{Result, Text, Value};

use super::sequence::{Sequence, count, find};
use super::substrings::checked_length;
use crate::builtin::builtins;
use crate::{Context, Returns, errors};

/// IBM's limit on the count of REPLICATE and SPACE.
const MOST_COPIES: i64 = 32 * 1024 * 1024;

fn repeated(function: &str, bytes: &[u8], copies: i64) -> Result<Vec<u8>> {
    if copies > MOST_COPIES {
        return Err(errors::invalid_argument(function, format_args!("the count {copies} is over {MOST_COPIES}")));
    }
    errors::check_length(bytes.len().saturating_mul(count(copies)))?;
    Ok(bytes.repeat(count(copies)))
}

#[inline]
fn trimmed(source: Sequence, padding: Option<Sequence>, leading: bool, trailing: bool) -> Result<Value> {
    let padding = match (padding, source.value) {
        (Some(padding), _) => source.partner("TRIM", padding)?,
        (None, Value::Character(_)) => b" ",
        (None, _) => &[0],
    };
    // Comparing by element spares the usual one-byte padding a call to `memcmp`.
    let is_padding = |piece: &&[u8]| piece.iter().eq(padding);
    let (mut start, mut end) = (0, source.bytes.len());
    if leading && !padding.is_empty() {
        start += source.bytes.chunks_exact(padding.len()).take_while(is_padding).count() * padding.len();
    }
    if trailing && !padding.is_empty() {
        end -= source.bytes[start..].rchunks_exact(padding.len()).take_while(is_padding).count() * padding.len();
    }
    Ok(source.slice(start..end))
}

fn recased(context: &mut Context, text: &Text, ascii: fn(&mut [u8]), unicode: fn(&str) -> String) -> Result<Text> {
    context.build_text(|_, out| {
        if text.known_ascii() {
            out.extend_from_slice(text.as_bytes());
            ascii(out);
        } else {
            out.extend_from_slice(unicode(text).as_bytes());
        }
    })
}

fn translate_bytes(source: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let mut partners: [Option<u8>; 256] = std::array::from_fn(|byte| Some(byte as u8));
    // Backwards, so that the first mention of an element wins.
    for (index, &byte) in from.iter().enumerate().rev() {
        partners[usize::from(byte)] = to.get(index).copied();
    }
    let mut result = Vec::with_capacity(source.len());
    result.extend(source.iter().filter_map(|&byte| partners[usize::from(byte)]));
    result
}

fn translate_characters(source: &str, from: &str, to: &str) -> Vec<u8> {
    let (mut partners, mut to) = (HashMap::new(), to.chars());
    for character in from.chars() {
        partners.entry(character).or_insert(to.next());
    }
    let partner = |character| partners.get(&character).copied().unwrap_or(Some(character));
    source.chars().filter_map(partner).collect::<String>().into_bytes()
}

builtins! {
    /// The string with `length` elements from position `start` replaced by `insert`. By default `length` is that of
    /// `insert`.
    names: ["OVERLAY PLACING"],
    syntax: "OVERLAY(string PLACING insert FROM start [FOR length])",
    examples: [
        "OVERLAY('12345678' PLACING '***' FROM 3)" => "12***678",
        "OVERLAY('0930' PLACING ':' FROM 3 FOR 0)" => "09:30",
    ],
    returns: Returns::FirstArgument,
    fn overlay(source: Sequence, insert: Sequence, start: i64, length: Option<i64>) -> Result<Value> {
        let (kept, length) = (start.saturating_sub(1), checked_length(length)?.unwrap_or_else(|| insert.elements()));
        let before = &source.bytes[..source.offset_after(kept)];
        let after = &source.bytes[source.offset_after(kept.saturating_add(length))..];
        source.with_bytes([before, source.partner("OVERLAY", insert)?, after].concat())
    }

    /// The string with each `old` replaced by `new`, or deleted. One pass is made from the left, and what was put in
    /// is not searched.
    names: ["REPLACE"],
    syntax: "REPLACE(string, old [, new])",
    examples: ["REPLACE('a, b, c', ', ', ';')" => "a;b;c", "REPLACE('1 000 000', ' ')" => "1000000"],
    returns: Returns::FirstArgument,
    fn replace(source: Sequence, old: Sequence, new: Option<Sequence>) -> Result<Value> {
        let old = source.partner("REPLACE", old)?;
        let new = new.map_or(Ok(&[][..]), |new| source.partner("REPLACE", new))?;
        let (mut rest, mut result) = (source.bytes, Vec::new());
        while let Some(offset) = find(rest, old).filter(|_| !old.is_empty()) {
            errors::check_length(result.len() + offset + new.len())?;
            result.reserve(rest.len() + new.len());
            result.extend_from_slice(&rest[..offset]);
            result.extend_from_slice(new);
            rest = &rest[offset + old.len()..];
        }
        if rest.len() == source.bytes.len() {
            return Ok(source.value.clone());
        }
        result.extend_from_slice(rest);
        source.with_bytes(result)
    }

    /// The string with each element of `from` replaced by the one at the same position in `to`. One that has no
    /// partner there is deleted.
    names: ["TRANSLATE"],
    syntax: "TRANSLATE(string, from [, to])",
    examples: ["TRANSLATE('crème brûlée', 'èûé', 'eue')" => "creme brulee", "TRANSLATE('(01) 23', '() ')" => "0123"],
    returns: Returns::FirstArgument,
    fn translate(source: Sequence, from: Sequence, to: Option<Sequence>) -> Result<Value> {
        let from_bytes = source.partner("TRANSLATE", from)?;
        let to_bytes = to.map_or(Ok(&[][..]), |to| source.partner("TRANSLATE", to))?;
        source.with_bytes(match source.value {
            Value::Character(text) if !(from_bytes.is_ascii() && to_bytes.is_ascii()) => {
                translate_characters(text, &String::from_utf8_lossy(from_bytes), &String::from_utf8_lossy(to_bytes))
            }
            _ => translate_bytes(source.bytes, from_bytes, to_bytes),
        })
    }

    /// The string `count` times over. A count above 33,554,432 is an error.
    names: ["REPLICATE"],
    syntax: "REPLICATE(string, count)",
    examples: ["REPLICATE('ab', 3)" => "ababab", "REPLICATE(X'FF', 0)" => "X''"],
    returns: Returns::FirstArgument,
    fn replicate(source: Sequence, copies: i64) -> Result<Value> {
        source.with_bytes(repeated("REPLICATE", source.bytes, copies)?)
    }

    /// `count` blanks, with the limit of REPLICATE.
    names: ["SPACE"],
    syntax: "SPACE(count)",
    examples: ["'<' || SPACE(2) || '>'" => "<  >"],
    fn space(copies: i64) -> Result<String> {
        Ok(String::from_utf8(repeated("SPACE", b" ", copies)?).expect("blanks are UTF-8"))
    }

    /// The string without `padding` at either end. The default is a blank, `X'00'` or `B'0'`: tabs and line ends stay.
    names: ["TRIM", "TRIM BOTH"],
    syntax: "TRIM([[BOTH] [padding] FROM] string)",
    examples: ["TRIM('  net due ')" => "net due", "TRIM('#' FROM '##7#1#')" => "7#1"],
    returns: Returns::FirstArgument,
    fn trim(source: Sequence, padding: Option<Sequence>) -> Result<Value> {
        trimmed(source, padding, true, true)
    }

    /// As TRIM, at the start only.
    names: ["LTRIM", "TRIM LEADING"],
    syntax: "LTRIM(string)\nTRIM(LEADING [padding] FROM string)",
    examples: ["LTRIM('  a ') || '|'" => "a |", "TRIM(LEADING '0' FROM '00700')" => "700"],
    returns: Returns::FirstArgument,
    fn trim_leading(source: Sequence, padding: Option<Sequence>) -> Result<Value> {
        trimmed(source, padding, true, false)
    }

    /// As TRIM, at the end only.
    names: ["RTRIM", "TRIM TRAILING"],
    syntax: "RTRIM(string)\nTRIM(TRAILING [padding] FROM string)",
    examples: ["'|' || RTRIM(' a  ') || '|'" => "| a|", "TRIM(TRAILING '0' FROM '00700')" => "007"],
    returns: Returns::FirstArgument,
    fn trim_trailing(source: Sequence, padding: Option<Sequence>) -> Result<Value> {
        trimmed(source, padding, false, true)
    }

    /// The text in capitals, by Unicode's rules.
    names: ["UPPER", "UCASE"],
    syntax: "UPPER(text)",
    examples: ["UPPER('Malmö 2b')" => "MALMÖ 2B"],
    pure: true,
    fn upper[context](text: &Text) -> Result<Text> {
        recased(context, text, <[u8]>::make_ascii_uppercase, str::to_uppercase)
    }

    /// The text in small letters, by Unicode's rules.
    names: ["LOWER", "LCASE"],
    syntax: "LOWER(text)",
    examples: ["LOWER('MALMÖ 2B')" => "malmö 2b"],
    pure: true,
    fn lower[context](text: &Text) -> Result<Text> {
        recased(context, text, <[u8]>::make_ascii_lowercase, str::to_lowercase)
    }
}
