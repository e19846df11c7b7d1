//! The part of a stream that is in memory.

use std::io::{self, Read};

use esql_runtime::Bytes;

pub const LONGEST_RECORD: usize = 1 << 30;
/// Small enough to stay in a core's cache between being read, parsed and written.
const BLOCK: usize = 256 << 10;

pub struct Block<R> {
    reader: R,
    /// Keeps its full length, so that it is zeroed once and not for each read.
    buffer: Bytes,
    /// What has been read and not taken.
    start: usize,
    end: usize,
    /// That of `start` in the stream.
    offset: u64,
    pub has_ended: bool,
}

impl<R: Read> Block<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, buffer: Bytes::default(), start: 0, end: 0, offset: 0, has_ended: false }
    }

    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn take(&mut self, len: usize) -> Bytes {
        (self.start, self.offset) = (self.start + len, self.offset + len as u64);
        self.buffer.slice(self.start - len..self.start)
    }

    /// Reads once, so it waits only until something arrives.
    pub fn read_more(&mut self) -> io::Result<()> {
        let (unread, kept) = (self.start..self.end, self.end - self.start);
        let wanted = BLOCK.max((kept + BLOCK / 2).next_power_of_two()).min(LONGEST_RECORD + BLOCK);
        let mut buffer = match std::mem::take(&mut self.buffer).into_buffer() {
            Ok(mut own) => {
                if unread.start > 0 {
                    own.copy_within(unread, 0);
                }
                own
            }
            Err(shared) => {
                let mut fresh = vec![0; wanted];
                fresh[..kept].copy_from_slice(&shared[unread]);
                fresh
            }
        };
        buffer.resize(buffer.len().max(wanted), 0);
        let read = loop {
            match self.reader.read(&mut buffer[kept..wanted]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => break read,
            }
        };
        (self.buffer, self.start, self.end) = (buffer.into(), 0, kept);
        let read = read?;
        (self.end, self.has_ended) = (kept + read, read == 0);
        Ok(())
    }
}
