//! All that a run writes, as one sequence of events, which can be held back and written later in the same order.

use std::io::{self, Read, Seek, Write};

use tempfile::SpooledTempFile;

/// A longer journal moves to a temporary file.
const IN_MEMORY: usize = 2 << 20;
/// The most that a `Stream` puts in one event, which a replay holds in memory.
const LONGEST_PIECE: usize = 512 << 10;

/// Each comes with some bytes.
#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    Output,
    /// Text for standard error.
    Note,
    /// With `FOLDER/EXTENSION`. These three come only with `-o DIR/`.
    BeginFile,
    EndFile,
    DiscardFile,
    /// As `BeginFile`, for a failed record.
    BeginFailed,
    /// To be written only at the start of a file of failed records.
    ByteOrderMark,
    Failed,
    EndFailed,
}

impl Event {
    /// In the order of their numbers.
    const ALL: [Self; 9] = {
        use Event::*;
        [Output, Note, BeginFile, EndFile, DiscardFile, BeginFailed, ByteOrderMark, Failed, EndFailed]
    };
}

pub trait Sink {
    fn accept(&mut self, event: Event, bytes: &[u8]) -> io::Result<()>;
}

/// Turns writes into events of one kind.
pub struct Stream<'a> {
    pub sink: &'a mut dyn Sink,
    pub event: Event,
}

impl Write for Stream<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(LONGEST_PIECE)];
        self.sink.accept(self.event, piece).map(|()| piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Events that wait for their turn, in bounded memory.
pub struct Journal {
    store: SpooledTempFile,
    events: u64,
    /// A write has failed, so the journal is incomplete.
    trouble: Option<io::Error>,
}

impl Default for Journal {
    fn default() -> Self {
        Self { store: SpooledTempFile::new(IN_MEMORY), events: 0, trouble: None }
    }
}

impl Sink for Journal {
    fn accept(&mut self, event: Event, bytes: &[u8]) -> io::Result<()> {
        let header = (bytes.len() as u64) << 8 | event as u64;
        self.events += 1;
        self.store.write_all(&header.to_le_bytes()).and_then(|()| self.store.write_all(bytes)).map_err(|error| {
            let folder = std::env::temp_dir();
            self.trouble.insert(esql_flow::sources::about(&folder, error)).kind().into()
        })
    }
}

impl Journal {
    pub fn replay(mut self, sink: &mut dyn Sink, is_wanted: impl Fn(Event) -> bool) -> io::Result<()> {
        self.trouble.map_or(Ok(()), Err)?;
        self.store.rewind()?;
        let (mut header, mut bytes) = ([0; 8], Vec::new());
        for _ in 0..self.events {
            self.store.read_exact(&mut header)?;
            let (event, len) = (Event::ALL[usize::from(header[0])], (u64::from_le_bytes(header) >> 8) as usize);
            bytes.resize(bytes.len().max(len), 0);
            self.store.read_exact(&mut bytes[..len])?;
            if is_wanted(event) {
                sink.accept(event, &bytes[..len])?;
            }
        }
        Ok(())
    }
}
