//! Bit streams: the bytes that a tree is parsed from.
//!
//! A small one is held in memory. A large one stays on disk and is read in windows, not mapped: memory is then
//! bounded by construction, and a file that another program changes gives an error rather than a signal.

use std::cell::RefCell;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use crate::exception::InputPlace;
use crate::{Bytes, Exception, ExceptionKind, Result, Text};

/// Bit streams up to this size are held in memory.
const IN_MEMORY: usize = 1 << 20;
const WINDOW: usize = 128 << 10;
/// Enough for a few lists of one file to be read in step.
const WINDOWS_KEPT: usize = 4;
const SHARED_EXCERPT: usize = 2 << 10;
const EXCERPT_REACH: u64 = 40;

/// A bit stream. Clones share it.
#[derive(Clone)]
pub struct Source(Store);

#[derive(Clone)]
enum Store {
    Memory(Bytes),
    Disk(Arc<DiskFile>),
}

struct DiskFile {
    len: u64,
    modified: Option<SystemTime>,
    furthest: AtomicU64,
    /// See `Source::set_frugal`.
    is_frugal: AtomicBool,
    /// The most recently used window is last.
    state: Mutex<(File, Vec<Window>)>,
}

/// A stretch of a bit stream that is in memory.
#[derive(Clone)]
pub struct Window {
    pub bytes: Bytes,
    /// The offset of `bytes[0]` in the bit stream.
    pub start: u64,
    /// Whether the bit stream ends where `bytes` does.
    pub is_last: bool,
    is_whole: bool,
    is_frugal: bool,
    /// The last copy that `text` made, and where it starts in `bytes`.
    excerpt: RefCell<(usize, Option<Bytes>)>,
}

impl Window {
    /// The text at `range` of `bytes`, if it is UTF-8.
    #[inline]
    pub fn text(&self, range: Range<usize>) -> Option<Text> {
        if self.is_whole {
            return Text::shared(&self.bytes, range);
        }
        if range.len() <= Text::INLINE || self.is_frugal {
            Text::copied(&self.bytes, range)
        } else {
            self.long_text(range)
        }
    }

    /// Text must not keep a passing window alive, so it shares a small copy of it with the texts that follow.
    fn long_text(&self, range: Range<usize>) -> Option<Text> {
        let (start, excerpt) = &mut *self.excerpt.borrow_mut();
        if range.start < *start || excerpt.as_ref().is_none_or(|excerpt| range.end > *start + excerpt.len()) {
            let end = range.end.max(range.start + SHARED_EXCERPT).min(self.bytes.len());
            (*start, *excerpt) = (range.start, Some(self.bytes[range.start..end].into()));
        }
        Text::shared(excerpt.as_ref()?, range.start - *start..range.end - *start)
    }

    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl From<Bytes> for Source {
    #[inline]
    fn from(bytes: Bytes) -> Self {
        Self(Store::Memory(bytes))
    }
}

impl Source {
    /// The content of a file, which may also be a pipe or a device.
    pub fn from_file(file: File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        if metadata.is_file() && metadata.len() > IN_MEMORY as u64 {
            return Ok(Self::on_disk(file, &metadata));
        }
        Self::from_reader(file)
    }

    /// Everything that `reader` gives, spooled to a temporary file if it is large.
    pub fn from_reader(mut reader: impl Read) -> io::Result<Self> {
        let mut head = Vec::new();
        (&mut reader).take(IN_MEMORY as u64 + 1).read_to_end(&mut head)?;
        if head.len() <= IN_MEMORY {
            return Ok(Bytes::from(head).into());
        }
        let mut spool = Spool { held: head, file: None };
        io::copy(&mut io::BufReader::with_capacity(WINDOW, reader), &mut spool)?;
        spool.finish()
    }

    fn on_disk(file: File, metadata: &Metadata) -> Self {
        Self(Store::Disk(Arc::new(DiskFile {
            len: metadata.len(),
            modified: metadata.modified().ok(),
            furthest: AtomicU64::new(0),
            is_frugal: AtomicBool::new(false),
            state: Mutex::new((file, Vec::new())),
        })))
    }

    #[inline]
    pub fn len(&self) -> u64 {
        match &self.0 {
            Store::Memory(bytes) => bytes.len() as u64,
            Store::Disk(file) => file.len,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes held in memory for as long as this source lives.
    pub(crate) fn weight(&self) -> usize {
        match &self.0 {
            Store::Memory(bytes) => bytes.len(),
            Store::Disk(_) => WINDOW,
        }
    }

    /// While this is set, each text gets a copy of only its own bytes: that is slower, and smaller.
    #[inline]
    pub(crate) fn set_frugal(&self, is_frugal: bool) {
        if let Store::Disk(file) = &self.0 {
            file.is_frugal.store(is_frugal, Ordering::Relaxed);
        }
    }

    /// How far reading has come, for a progress bar.
    pub fn progress(&self) -> u64 {
        match &self.0 {
            Store::Memory(bytes) => bytes.len() as u64,
            Store::Disk(file) => file.furthest.load(Ordering::Relaxed),
        }
    }

    /// A window that holds `offset` and at least `wanted` bytes from there, or as many as there are.
    #[inline]
    pub fn window(&self, offset: u64, wanted: usize) -> Result<Window> {
        match &self.0 {
            Store::Memory(bytes) => Ok(Window {
                bytes: bytes.clone(),
                start: 0,
                is_last: true,
                is_whole: true,
                is_frugal: false,
                excerpt: RefCell::default(),
            }),
            Store::Disk(file) => file
                .window(offset, wanted)
                .map(|window| Window { is_frugal: file.is_frugal.load(Ordering::Relaxed), ..window }),
        }
    }

    /// Hands `range` to `each`, a piece at a time.
    #[inline]
    pub fn pieces(&self, range: Range<u64>, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let (mut at, end) = (range.start, range.end.min(self.len()));
        if let Store::Memory(bytes) = &self.0 {
            return each(&bytes[at.min(end) as usize..end as usize]);
        }
        while at < end {
            let window = self.window(at, 1)?;
            let stop = window.end().min(end);
            each(&window.bytes[(at - window.start) as usize..(stop - window.start) as usize])?;
            at = stop;
        }
        Ok(())
    }

    /// The whole bit stream as one value.
    pub fn to_bytes(&self) -> Result<Bytes> {
        if let Store::Memory(bytes) = &self.0 {
            return Ok(bytes.clone());
        }
        let mut whole = Vec::with_capacity(checked_value_len(self.len())?);
        self.pieces(0..self.len(), |piece| {
            whole.extend_from_slice(piece);
            Ok(())
        })?;
        Ok(whole.into())
    }

    /// The line and column of an offset in UTF-8 text. Reads everything before it.
    #[cold]
    pub fn place(&self, offset: u64) -> InputPlace {
        let offset = offset.min(self.len());
        let (mut line, mut column) = (1, 1);
        let mut around = Vec::new();
        let from = offset.saturating_sub(EXCERPT_REACH);
        // If the file cannot be read again, the fault that is being placed matters more than its place.
        _ = self.pieces(0..offset, |mut piece| {
            if let Some(last) = memchr::memrchr(b'\n', piece) {
                line += memchr::memchr_iter(b'\n', piece).count() as u64;
                (column, piece) = (1, &piece[last + 1..]);
            }
            column += piece.iter().filter(|&&byte| byte & 0xC0 != 0x80).count() as u64;
            Ok(())
        });
        _ = self.pieces(from..offset + EXCERPT_REACH, |piece| {
            around.extend_from_slice(piece);
            Ok(())
        });
        let (before, after) = around.split_at(((offset - from) as usize).min(around.len()));
        let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
        let shown = |bytes: Option<&[u8]>| {
            String::from_utf8_lossy(bytes.unwrap_or_default()).replace(|c: char| c.is_control(), "\u{FFFD}")
        };
        let before = shown(before.rsplit(is_line_end).next());
        let excerpt_offset = before.len();
        InputPlace { offset, line, column, excerpt: before + &shown(after.split(is_line_end).next()), excerpt_offset }
    }
}

impl DiskFile {
    fn window(&self, offset: u64, wanted: usize) -> Result<Window> {
        let (file, windows) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let offset = offset.min(self.len);
        let end = offset.saturating_add(wanted as u64).min(self.len);
        if let Some(found) = windows.iter().rposition(|window| window.start <= offset && end <= window.end()) {
            windows[found..].rotate_left(1);
            return Ok(windows[windows.len() - 1].clone());
        }
        let len = checked_value_len((end - offset).max(WINDOW as u64).min(self.len - offset))?;
        crate::interrupt::before_reading(len)?;
        // A window that had to grow for one long item is not kept beside the next.
        windows.retain(|window| window.bytes.len() <= WINDOW);
        let mut bytes = if windows.len() == WINDOWS_KEPT { windows.remove(0).bytes } else { Bytes::default() };
        file.seek(SeekFrom::Start(offset)).map_err(unreadable)?;
        bytes
            .refill(|buffer| {
                buffer.shrink_to(len);
                buffer.reserve_exact(len);
                (&*file).take(len as u64).read_to_end(buffer)
            })
            .map_err(unreadable)?;
        let now = file.metadata().map_err(unreadable)?;
        if bytes.len() < len || now.len() != self.len || now.modified().ok() != self.modified {
            return Err(unreadable(io::Error::other("another program changed it while it was being read")));
        }
        let window = Window {
            bytes,
            start: offset,
            is_last: offset + len as u64 == self.len,
            is_whole: false,
            is_frugal: false,
            excerpt: RefCell::default(),
        };
        self.furthest.fetch_max(window.end(), Ordering::Relaxed);
        windows.push(window.clone());
        Ok(window)
    }
}

/// Collects a bit stream of unknown size: in memory while it is small, and then in a temporary file.
#[derive(Default)]
pub struct Spool {
    held: Vec<u8>,
    file: Option<File>,
}

impl Spool {
    pub fn finish(mut self) -> io::Result<Source> {
        self.flush()?;
        match self.file {
            Some(file) => file.metadata().map(|metadata| Source::on_disk(file, &metadata)),
            None => Ok(Bytes::from(self.held).into()),
        }
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.file.is_none() && self.held.len() + bytes.len() > IN_MEMORY {
            self.file = Some(tempfile::tempfile()?);
        }
        if self.held.len() >= WINDOW {
            self.flush()?;
        }
        self.held.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Some(file) = &mut self.file {
            file.write_all(&self.held)?;
            self.held.clear();
        }
        Ok(())
    }
}

/// `len` as the length of one value, if it may be that long.
pub fn checked_value_len(len: u64) -> Result<usize> {
    if len > Bytes::MAX_LEN as u64 {
        return Err(Exception::recoverable(
            2106,
            format!("{len} bytes are too many for one value; the limit is 4 GiB"),
        ));
    }
    Ok(len as usize)
}

#[cold]
pub fn unreadable(error: io::Error) -> Box<Exception> {
    Exception::new(ExceptionKind::Fatal, 3330, format!("cannot read the message: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn large_file() -> (tempfile::NamedTempFile, Vec<u8>) {
        let content: Vec<u8> = (0..3 * IN_MEMORY).map(|at| (at % 251) as u8).collect();
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(&content).unwrap();
        (file, content)
    }

    #[test]
    fn a_file_and_a_pipe_give_the_same_bytes() {
        let (file, content) = large_file();
        for source in [Source::from_file(file.reopen().unwrap()), Source::from_reader(&content[..])] {
            assert!(source.unwrap().to_bytes().unwrap()[..] == content[..]);
        }
    }

    #[test]
    fn a_file_truncated_meanwhile_is_an_error() {
        let (file, _) = large_file();
        let source = Source::from_file(file.reopen().unwrap()).unwrap();
        source.window(0, 1).unwrap();
        file.as_file().set_len(2 * IN_MEMORY as u64).unwrap();
        let error = source.window(IN_MEMORY as u64, 1).err().unwrap();
        assert!(error.text.contains("another program changed it"), "{error}");
    }

    #[test]
    fn a_place_counts_lines_and_characters() {
        let place = Source::from(Bytes::from("one\r\ntwé <x\r\nthree".as_bytes())).place(10);
        assert_eq!((place.line, place.column), (2, 5));
        assert_eq!(place.excerpt.split_at(place.excerpt_offset), ("twé ", "<x"));
    }
}
