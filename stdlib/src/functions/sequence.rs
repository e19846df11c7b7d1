//! CHARACTER, BLOB and BIT as one kind of thing, so that each string function is written once.
//!
//! Searching and cutting work on bytes. ESQL's positions count elements: UTF-16 units, bytes or bits.

use std::ops::Range;

use esql_runtime::{Result, Value};
use memchr::memmem;

use crate::builtin::Argument;
use crate::errors;

#[derive(Clone, Copy)]
pub(crate) struct Sequence<'a> {
    pub value: &'a Value,
    pub bytes: &'a [u8],
}

impl<'a> Argument<'a> for Sequence<'a> {
    const EXPECTED: &'static str = "CHARACTER, BLOB or BIT";

    #[inline]
    fn from_value(value: &'a Value) -> Option<Self> {
        match value {
            Value::Character(text) => Some(Self { value, bytes: text.as_bytes() }),
            Value::Blob(bytes) | Value::Bit(bytes) => Some(Self { value, bytes }),
            _ => None,
        }
    }
}

impl Sequence<'_> {
    /// The bytes of another string argument of `function`, which must have this one's type.
    #[inline]
    pub fn partner<'b>(self, function: &str, other: Sequence<'b>) -> Result<&'b [u8]> {
        if self.value.data_type() != other.value.data_type() {
            return Err(errors::mixed_strings(function, self.value, other.value));
        }
        Ok(other.bytes)
    }

    #[inline]
    pub fn elements(self) -> i64 {
        self.elements_before(self.bytes.len())
    }

    #[inline]
    pub fn elements_before(self, offset: usize) -> i64 {
        match self.value {
            Value::Character(text) => text.unit_at(offset) as i64,
            _ => offset as i64,
        }
    }

    /// The byte offset after so many elements, kept within the string.
    #[inline]
    pub fn offset_after(self, elements: i64) -> usize {
        match self.value {
            Value::Character(text) => text.byte_at(count(elements)),
            _ => count(elements).min(self.bytes.len()),
        }
    }

    /// A part by byte offsets, which shares the buffer of a long string.
    #[inline]
    pub fn slice(self, range: Range<usize>) -> Value {
        match self.value {
            Value::Character(text) => Value::Character(text.byte_slice(range)),
            Value::Blob(bytes) => Value::Blob(bytes.slice(range)),
            Value::Bit(bits) => Value::Bit(bits.slice(range)),
            _ => unreachable!("a sequence is a string"),
        }
    }

    /// A new string of this one's type, from whole elements.
    pub fn with_bytes(self, bytes: Vec<u8>) -> Result<Value> {
        errors::check_length(bytes.len())?;
        Ok(match self.value {
            Value::Character(_) => String::from_utf8(bytes).expect("whole characters make UTF-8").into(),
            Value::Bit(_) => Value::Bit(bytes.into()),
            _ => bytes.into(),
        })
    }
}

/// A negative count is none.
#[inline]
pub(crate) fn count(number: i64) -> usize {
    usize::try_from(number.max(0)).unwrap_or(usize::MAX)
}

#[inline]
pub(crate) fn find(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    match *needle {
        // Setting up a vector search costs more than reading a few bytes.
        [wanted] if haystack.len() < 16 => haystack.iter().position(|&byte| byte == wanted),
        [wanted] => memchr::memchr(wanted, haystack),
        _ => memmem::find(haystack, needle),
    }
}
