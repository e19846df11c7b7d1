//! Functions that measure a string, search it or take a part of it. None copies a long string.

use std::ops::Range;

use esql_runtime::{Result, Text, Value};
use memchr::memmem;

use super::sequence::{Sequence, count, find};
use crate::builtin::builtins;
use crate::{Returns, errors};

/// `SUBSTRING(source FROM start [FOR length])`
#[inline]
pub fn substring_from(source: &Text, start: i64, length: Option<i64>) -> Result<Text> {
    let range = overlap(start, length)?;
    Ok(source.unit_slice(count(range.start)..count(range.end)))
}

/// `POSITION(wanted IN source)`
#[inline]
pub fn position(wanted: &Text, source: &Text) -> i64 {
    find(source.as_bytes(), wanted.as_bytes()).map_or(0, |offset| source.unit_at(offset) as i64 + 1)
}

/// The elements, from 0, that `FROM start FOR length` names. They may lie outside the string.
#[inline]
fn overlap(start: i64, length: Option<i64>) -> Result<Range<i64>> {
    let first = start.saturating_sub(1);
    Ok(first..checked_length(length)?.map_or(i64::MAX, |length| first.saturating_add(length)))
}

#[inline]
pub(super) fn checked_length(length: Option<i64>) -> Result<Option<i64>> {
    match length {
        Some(negative @ ..0) => Err(errors::negative_length(negative)),
        _ => Ok(length),
    }
}

/// The offset of the `nth` match that starts at `from` or later. Matches may overlap.
fn find_forward(source: &[u8], wanted: &[u8], mut from: usize, nth: u64) -> Option<usize> {
    for _ in 0..nth {
        from += find(&source[from..], wanted)? + 1;
    }
    Some(from - 1)
}

/// The offset of the `nth` match, going back, that starts before `limit`.
fn find_backward(source: &[u8], wanted: &[u8], mut limit: usize, nth: u64) -> Option<usize> {
    let finder = memmem::FinderRev::new(wanted);
    for _ in 0..nth {
        limit = finder.rfind(&source[..source.len().min(limit + wanted.len() - 1)])?;
    }
    Some(limit)
}

builtins! {
    /// The number of characters, bytes or bits. Trailing blanks count, and a character outside the Basic
    /// Multilingual Plane counts as two.
    names: ["LENGTH"],
    syntax: "LENGTH(string)",
    examples: ["LENGTH('Genève ')" => "7", "LENGTH(X'0A0B')" => "2", "LENGTH(NULL)" => "<NULL>"],
    fn length(source: Sequence) -> i64 {
        source.elements()
    }

    /// The first `count` elements, or as many as there are.
    names: ["LEFT"],
    syntax: "LEFT(string, count)",
    examples: ["LEFT('invoice', 3)" => "inv", "LEFT('in', 3)" => "in", "LEFT(X'010203', -1)" => "X''"],
    returns: Returns::FirstArgument,
    fn left(source: Sequence, count: i64) -> Value {
        source.slice(0..source.offset_after(count))
    }

    /// The last `count` elements, or as many as there are.
    names: ["RIGHT"],
    syntax: "RIGHT(string, count)",
    examples: ["RIGHT('0000' || '42', 4)" => "0042", "RIGHT(B'1100', 9)" => "B'1100'"],
    returns: Returns::FirstArgument,
    fn right(source: Sequence, count: i64) -> Value {
        source.slice(source.offset_after(source.elements().saturating_sub(count))..source.bytes.len())
    }

    /// The elements from position `start`, where the first is 1. Positions outside the string are left out, so a
    /// `start` below 1 shortens the result. A negative `length` is an error.
    names: ["SUBSTRING FROM"],
    syntax: "SUBSTRING(string FROM start [FOR length])",
    examples: [
        "SUBSTRING('invoice' FROM 3)" => "voice",
        "SUBSTRING('invoice' FROM 3 FOR 2)" => "vo",
        "SUBSTRING('invoice' FROM 0 FOR 3)" => "in",
    ],
    returns: Returns::FirstArgument,
    fn substring(source: Sequence, start: i64, length: Option<i64>) -> Result<Value> {
        let range = overlap(start, length)?;
        Ok(source.slice(source.offset_after(range.start)..source.offset_after(range.end)))
    }

    /// What precedes the first `marker`, or the last `length` elements of that. Empty if there is no `marker`.
    names: ["SUBSTRING BEFORE"],
    syntax: "SUBSTRING(string BEFORE marker [FOR length])",
    examples: ["SUBSTRING('a12.b.c' BEFORE '.')" => "a12", "SUBSTRING('a12.b.c' BEFORE '.' FOR 2)" => "12"],
    returns: Returns::FirstArgument,
    fn substring_before(source: Sequence, marker: Sequence, length: Option<i64>) -> Result<Value> {
        let end = find(source.bytes, source.partner("SUBSTRING", marker)?).unwrap_or(0);
        let start_before = |length: i64| source.offset_after(source.elements_before(end) - length);
        Ok(source.slice(checked_length(length)?.map_or(0, start_before)..end))
    }

    /// What follows the first `marker`, or the first `length` elements of that. Empty if there is no `marker`.
    names: ["SUBSTRING AFTER"],
    syntax: "SUBSTRING(string AFTER marker [FOR length])",
    examples: ["SUBSTRING('a12.b.c' AFTER '.')" => "b.c", "SUBSTRING('a12.b.c' AFTER '.' FOR 1)" => "b"],
    returns: Returns::FirstArgument,
    fn substring_after(source: Sequence, marker: Sequence, length: Option<i64>) -> Result<Value> {
        let (marker, whole) = (source.partner("SUBSTRING", marker)?, source.bytes.len());
        let start = find(source.bytes, marker).map_or(whole, |offset| offset + marker.len());
        let end_after = |length: i64| source.offset_after(source.elements_before(start).saturating_add(length));
        Ok(source.slice(start..checked_length(length)?.map_or(whole, end_after)))
    }

    /// The position of `wanted` in the whole string, from 1, or 0 if it is absent. The search begins at `start`, and
    /// `REPEAT` picks a later match. A negative `count` searches backwards.
    names: ["POSITION IN"],
    syntax: "POSITION(wanted IN string [FROM start [REPEAT count]])",
    examples: [
        "POSITION('/' IN 'a/b/c/d')" => "2",
        "POSITION('/' IN 'a/b/c/d' FROM 3 REPEAT 2)" => "6",
        "POSITION('/' IN 'a/b/c/d' FROM 5 REPEAT -1)" => "4",
    ],
    fn position_in(wanted: Sequence, source: Sequence, start: Option<i64>, repeat: Option<i64>) -> Result<i64> {
        let wanted = source.partner("POSITION", wanted)?;
        if wanted.is_empty() {
            return Ok(1);
        }
        let start = start.unwrap_or(1);
        let found = match repeat.unwrap_or(1) {
            0 => None,
            nth @ 1.. => find_forward(source.bytes, wanted, source.offset_after(start.saturating_sub(1)), nth as u64),
            nth => find_backward(source.bytes, wanted, source.offset_after(start), nth.unsigned_abs()),
        };
        Ok(found.map_or(0, |offset| source.elements_before(offset) + 1))
    }

    /// With no FROM, a positive `count` counts matches from the start of the string, and a negative one from its end.
    names: ["POSITION REPEAT"],
    syntax: "POSITION(wanted IN string REPEAT count)",
    examples: ["POSITION('/' IN 'a/b/c/d' REPEAT 2)" => "4", "POSITION('/' IN 'a/b/c/d' REPEAT -1)" => "6"],
    fn position_repeat(wanted: Sequence, source: Sequence, repeat: i64) -> Result<i64> {
        position_in(wanted, source, (repeat < 0).then_some(i64::MAX), Some(repeat))
    }

    /// Tells whether `wanted` occurs in the string.
    names: ["CONTAINS"],
    syntax: "CONTAINS(string, wanted)",
    examples: ["CONTAINS('invoice', 'voi')" => "TRUE", "CONTAINS('invoice', 'VOI')" => "FALSE"],
    fn contains(source: Sequence, wanted: Sequence) -> Result<bool> {
        Ok(find(source.bytes, source.partner("CONTAINS", wanted)?).is_some())
    }

    /// Tells whether the string begins with `prefix`.
    names: ["STARTSWITH"],
    syntax: "STARTSWITH(string, prefix)",
    examples: ["STARTSWITH('invoice', 'in')" => "TRUE", "STARTSWITH('invoice', NULL)" => "<NULL>"],
    fn starts_with(source: Sequence, prefix: Sequence) -> Result<bool> {
        Ok(source.bytes.starts_with(source.partner("STARTSWITH", prefix)?))
    }

    /// Tells whether the string ends with `suffix`.
    names: ["ENDSWITH"],
    syntax: "ENDSWITH(string, suffix)",
    examples: ["ENDSWITH('invoice.xml', '.xml')" => "TRUE", "ENDSWITH(X'0D0A', X'0D')" => "FALSE"],
    fn ends_with(source: Sequence, suffix: Sequence) -> Result<bool> {
        Ok(source.bytes.ends_with(source.partner("ENDSWITH", suffix)?))
    }
}
