//! A shared run of bytes. Slicing takes constant time, and appending to a run that nothing else holds is in place.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

#[derive(Default)]
pub(super) struct Buffer {
    pub bytes: Vec<u8>,
    /// Built when long non-ASCII text is first indexed; see `Text`.
    pub marks: OnceLock<Vec<u32>>,
}

#[derive(Clone, Default)]
pub struct Bytes {
    pub(super) buffer: Arc<Buffer>,
    pub(super) start: u32,
    len: u32,
}

impl Bytes {
    /// The longest CHARACTER, BLOB or BIT value, in bytes. Whatever makes a value checks this first.
    pub const MAX_LEN: usize = u32::MAX as usize;

    /// A part of this run, sharing its buffer.
    #[inline(always)]
    pub fn slice(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len as usize);
        Self { buffer: self.buffer.clone(), start: self.start + range.start as u32, len: range.len() as u32 }
    }

    /// Appends in amortised constant time for each byte.
    pub fn push(&mut self, more: &[u8]) {
        let end = self.start as usize + self.len as usize;
        match Arc::get_mut(&mut self.buffer) {
            // A run that has left most of its buffer behind moves, so that a sliding window stays small.
            Some(buffer)
                if end == buffer.bytes.len() && self.start <= self.len && end + more.len() <= Self::MAX_LEN =>
            {
                buffer.bytes.extend_from_slice(more);
                if let Some(marks) = buffer.marks.get_mut() {
                    super::text::extend_marks(marks, &buffer.bytes);
                }
                self.len += more.len() as u32;
            }
            _ => *self = [&self[..], more].concat().into(),
        }
    }

    /// Replaces the content with what `fill` writes, in the same allocation if nothing else holds it.
    pub fn refill<T>(&mut self, fill: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let Some(buffer) = Arc::get_mut(&mut self.buffer) else {
            let mut bytes = Vec::new();
            let result = fill(&mut bytes);
            *self = bytes.into();
            return result;
        };
        buffer.marks.take();
        buffer.bytes.clear();
        let result = fill(&mut buffer.bytes);
        (self.start, self.len) = (0, checked_len(&buffer.bytes));
        result
    }

    /// The whole buffer that this run lies in, to be written over, unless something else holds it.
    pub fn into_buffer(self) -> Result<Vec<u8>, Self> {
        let Self { buffer, start, len } = self;
        Arc::try_unwrap(buffer).map(|buffer| buffer.bytes).map_err(|buffer| Self { buffer, start, len })
    }

    /// The same bytes, holding on to no larger buffer.
    pub fn detached(&self) -> Self {
        if self.len() * 2 >= self.buffer.bytes.capacity() { self.clone() } else { self[..].into() }
    }
}

fn checked_len(bytes: &[u8]) -> u32 {
    u32::try_from(bytes.len()).expect("the maker of a value checks Bytes::MAX_LEN")
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.buffer.bytes[self.start as usize..self.start as usize + self.len as usize]
    }
}

impl From<Vec<u8>> for Bytes {
    #[inline]
    fn from(bytes: Vec<u8>) -> Self {
        Self { start: 0, len: checked_len(&bytes), buffer: Arc::new(Buffer { bytes, marks: OnceLock::new() }) }
    }
}

impl From<&[u8]> for Bytes {
    #[inline]
    fn from(bytes: &[u8]) -> Self {
        bytes.to_vec().into()
    }
}

impl PartialEq for Bytes {
    fn eq(&self, other: &Self) -> bool {
        self[..] == other[..]
    }
}

impl Eq for Bytes {}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "b\"{}\"", self.escape_ascii())
    }
}
