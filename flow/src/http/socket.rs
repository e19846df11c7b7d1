//! What is left to the stream under hyper: the spelling of header names, which flows depend on
//! (`HTTPInputHeader.SOAPAction`), and limits on how long a request's head may take and a write may stall.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Sleep, sleep};

use crate::locked;

/// The longest request line and headers.
pub const MAX_HEAD: usize = 64 << 10;

/// The time that a head may take is watched in so many parts, and may be overrun by one.
const PARTS: u32 = 8;

pub struct Socket<S> {
    stream: S,
    recorder: Arc<Recorder>,
    stall: Limit,
    /// Runs on from request to request, as setting it for each would cost more than parsing the head does.
    part: Limit,
    /// How many requests had begun when the last part ended, and how many parts have ended since that changed.
    overdue: (u64, u32),
}

/// Keeps the first bytes that are read after a reply, up to a blank line. Only spellings are taken from them: hyper
/// says what the headers are.
#[derive(Default)]
pub struct Recorder(Mutex<Recording>);

#[derive(Default)]
struct Recording {
    bytes: Vec<u8>,
    is_paused: bool,
    requests: u64,
}

/// A time limit that begins, and takes a timer, only when something has to wait.
pub struct Limit {
    patience: Duration,
    timer: Option<Pin<Box<Sleep>>>,
}

impl Recorder {
    /// Records no more until `start`.
    pub fn take(&self) -> Vec<u8> {
        let Recording { bytes, is_paused, requests } = &mut *locked(&self.0);
        (*is_paused, *requests) = (true, *requests + 1);
        std::mem::take(bytes)
    }

    pub fn start(&self) {
        locked(&self.0).is_paused = false;
    }

    fn record(&self, read: &[u8]) {
        let Recording { bytes, is_paused, .. } = &mut *locked(&self.0);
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
        Self { stream, recorder, stall: Limit::new(patience), part: Limit::new(patience / PARTS), overdue: (0, 0) }
    }

    /// Called while there is nothing to read.
    fn await_head(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        // A task that has had its turn is polled again soon, and a timer would not take its waker now.
        if !tokio::task::coop::has_budget_remaining() {
            return Poll::Pending;
        }
        // Until it ends, it has this task's waker already.
        while self.part.timer.as_ref().is_none_or(|timer| timer.is_elapsed()) && self.part.poll(context).is_ready() {
            let Recording { is_paused, requests, .. } = *locked(&self.recorder.0);
            let parts = if !is_paused && requests == self.overdue.0 { self.overdue.1 + 1 } else { 0 };
            (self.part.timer, self.overdue) = (None, (requests, parts));
            if parts == PARTS {
                return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
            }
        }
        Poll::Pending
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
        if Pin::new(&mut self.stream).poll_read(context, buffer)?.is_pending() {
            return self.await_head(context);
        }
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
