//! Cutting a stream into records, in constant memory.

use std::io::{self, Read};

use esql_runtime::Bytes;

const BLOCK: usize = 256 << 10;

/// One record, and where it lies in its stream.
pub struct Record {
    pub bytes: Bytes,
    /// From 1.
    pub number: u64,
    pub offset: u64,
}

/// The lines of a stream, without their line ends. Records share the block that they were read into.
pub struct Lines<R> {
    reader: R,
    block: Bytes,
    /// Where the next record starts in `block`, and how far past that no line end has been found.
    start: usize,
    searched: usize,
    /// The offset of `block` in the stream.
    offset: u64,
    number: u64,
    has_ended: bool,
}

impl<R: Read> Lines<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, block: Bytes::default(), start: 0, searched: 0, offset: 0, number: 0, has_ended: false }
    }

    /// `before_waiting` is called ahead of each read, which may block.
    pub fn next(&mut self, mut before_waiting: impl FnMut() -> io::Result<()>) -> io::Result<Option<Record>> {
        loop {
            let found = memchr::memchr(b'\n', &self.block[self.searched..]).map(|at| self.searched + at);
            if let Some(end) = found.or((self.has_ended && self.start < self.block.len()).then_some(self.block.len())) {
                let start = std::mem::replace(&mut self.start, (end + 1).min(self.block.len()));
                (self.searched, self.number) = (self.start, self.number + 1);
                let end = end - usize::from(self.block[start..end].ends_with(b"\r"));
                return Ok(Some(Record {
                    bytes: self.block.slice(start..end),
                    number: self.number,
                    offset: self.offset + start as u64,
                }));
            }
            if self.has_ended {
                return Ok(None);
            }
            before_waiting()?;
            self.read_more()?;
        }
    }

    fn read_more(&mut self) -> io::Result<()> {
        let rest = self.block[self.start..].to_vec();
        if rest.len() + BLOCK.max(rest.len()) > Bytes::MAX_LEN {
            return Err(io::Error::other(format!("record {} is longer than the limit of 2 GiB", self.number + 1)));
        }
        (self.offset, self.start, self.searched) = (self.offset + self.start as u64, 0, rest.len());
        let read = self.block.refill(|block| {
            block.extend_from_slice(&rest);
            (&mut self.reader).take(BLOCK.max(rest.len()) as u64).read_to_end(block)
        })?;
        self.has_ended = read == 0;
        Ok(())
    }
}
