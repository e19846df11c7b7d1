//! Two things that hyper leaves to the stream under it: the spelling of header names, which flows depend on
//! (`HTTPInputHeader.SOAPAction`), and a limit on how long a write may stall.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Sleep, sleep};

use crate::engine::locked;

/// The longest request line and headers.
pub const MAX_HEAD: usize = 64 << 10;

pub struct Socket<S> {
    stream: S,
    recorder: Arc<Recorder>,
    stall: Limit,
}

/// Keeps the first bytes that are read after a reply, up to a blank line. Only spellings are taken from them: hyper
/// says what the headers are.
#[derive(Default)]
pub struct Recorder(Mutex<Recording>);

#[derive(Default)]
struct Recording {
    bytes: Vec<u8>,
    is_paused: bool,
}

/// A time limit that begins, and takes a timer, only when something has to wait.
pub struct Limit {
    patience: Duration,
    timer: Option<Pin<Box<Sleep>>>,
}

impl Recorder {
    /// Records no more until `start`.
    pub fn take(&self) -> Vec<u8> {
        std::mem::replace(&mut *locked(&self.0), Recording { bytes: Vec::new(), is_paused: true }).bytes
    }

    pub fn start(&self) {
        locked(&self.0).is_paused = false;
    }

    fn record(&self, read: &[u8]) {
        let Recording { bytes, is_paused } = &mut *locked(&self.0);
        if !*is_paused {
            let blank_line = memchr::memchr_iter(b'\n', read).find(|&at| read[at..].starts_with(b"\n\r\n"));
            bytes.extend_from_slice(&read[..blank_line.unwrap_or(read.len()).min(MAX_HEAD - bytes.len())]);
        }
    }
}

impl Limit {
    pub fn new(patience: Duration) -> Self {
        Self { patience, timer: None }
    }

    pub fn poll(&mut self, context: &mut Context) -> Poll<()> {
        self.timer.get_or_insert_with(|| Box::pin(sleep(self.patience))).as_mut().poll(context)
    }
}

impl<S> Socket<S> {
    pub fn new(stream: S, recorder: Arc<Recorder>, patience: Duration) -> Self {
        Self { stream, recorder, stall: Limit::new(patience) }
    }

    fn limited<T>(&mut self, context: &mut Context, progress: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if progress.is_ready() {
            self.stall.timer = None;
            return progress;
        }
        self.stall.poll(context).map(|()| Err(io::ErrorKind::TimedOut.into()))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Socket<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        self.recorder.record(&buffer.filled()[before..]);
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Socket<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let progress = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.limited(context, progress)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        let progress = Pin::new(&mut self.stream).poll_flush(context);
        self.limited(context, progress)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        let progress = Pin::new(&mut self.stream).poll_shutdown(context);
        self.limited(context, progress)
    }
}
