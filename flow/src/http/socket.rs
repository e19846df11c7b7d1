//! Two things that hyper leaves to the stream under it: the spelling of header names, which flows depend on
//! (`HTTPInputHeader.SOAPAction`), and a limit on how long a write may stall.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use esql_runtime::Text;
use hyper::HeaderMap;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Sleep, sleep};

use super::fields::{header_text, usual_spelling};
use crate::engine::locked;

/// The longest request line and headers.
pub const MAX_HEAD: usize = 64 << 10;

pub struct Socket<S> {
    stream: S,
    head: Arc<Head>,
    patience: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
}

/// The first bytes read since the last reply. Only spellings are taken from them: hyper says what the headers are.
#[derive(Default)]
pub struct Head(Mutex<Vec<u8>>);

impl Head {
    pub fn spell(&self, headers: &HeaderMap) -> Vec<(Text, Text)> {
        let bytes = locked(&self.0);
        let lines = || bytes.split(|&byte| byte == b'\n').skip(1).take_while(|line| line.len() > 1);
        let spelling = |name: &str| {
            let is_it = |line: &&[u8]| {
                line.get(name.len()) == Some(&b':') && line[..name.len()].eq_ignore_ascii_case(name.as_bytes())
            };
            // A pipelined request was read before the last reply.
            lines().find(is_it).map_or_else(|| usual_spelling(name), |line| header_text(&line[..name.len()]))
        };
        headers.iter().map(|(name, value)| (spelling(name.as_str()), header_text(value.as_bytes()))).collect()
    }

    pub fn clear(&self) {
        locked(&self.0).clear();
    }
}

impl<S> Socket<S> {
    pub fn new(stream: S, head: Arc<Head>, patience: Duration) -> Self {
        Self { stream, head, patience, stalled: None }
    }

    fn limited<T>(&mut self, context: &mut Context, progress: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if progress.is_ready() {
            self.stalled = None;
            return progress;
        }
        let stalled = self.stalled.get_or_insert_with(|| Box::pin(sleep(self.patience)));
        stalled.as_mut().poll(context).map(|()| Err(io::ErrorKind::TimedOut.into()))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Socket<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        let (mut head, read) = (locked(&self.head.0), &buffer.filled()[before..]);
        let room = MAX_HEAD - head.len();
        head.extend_from_slice(&read[..read.len().min(room)]);
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Socket<S> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        parts: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let progress = Pin::new(&mut self.stream).poll_write_vectored(context, parts);
        self.limited(context, progress)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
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
