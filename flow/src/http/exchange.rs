//! A request as a flow is given it, and the response that it makes.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll};

use bytes::Bytes;
use esql_runtime::Text;
use esql_runtime::headers::OnDemand;
use hyper::body::{self, Frame, SizeHint};
use hyper::header::{AsHeaderName, HOST};
use hyper::{HeaderMap, Method, Uri, Version};

use super::Identifier;
use super::fields::header_text;

/// hyper copies each piece of a response behind its head, so that a small one leaves in one plain write.
const PIECE: usize = 64 << 10;

pub type Response = hyper::Response<Payload>;

/// Until a flow takes it, its body is in hyper's kind of buffer.
pub struct Request<Body = esql_runtime::Bytes> {
    pub identifier: Identifier,
    /// A message's tree holds it too, and reads it only if the flow looks at HTTPInputHeader.
    pub head: Arc<OnDemand<Head>>,
    pub body: Body,
}

pub struct Head {
    pub method: Method,
    pub uri: Uri,
    pub version: Version,
    pub headers: HeaderMap,
    /// As it was sent, for the spelling of the names. That of a pipelined request is not known.
    pub(super) bytes: Vec<u8>,
    pub share: Share,
}

/// What the requests of one connection have in common.
pub struct Peer {
    pub remote_address: String,
    pub local_address: String,
    pub port: u16,
    pub scheme: &'static str,
    /// How many more bytes the unfinished requests of its port may take.
    pub(super) room: Arc<AtomicUsize>,
}

/// A request's hold on its connection, and on a part of the port's room.
pub struct Share {
    pub peer: Arc<Peer>,
    bytes: usize,
}

/// The body of a response.
#[derive(Default)]
pub struct Payload(Bytes);

impl Request<Bytes> {
    /// A small body is copied to `buffer`, which a thread uses again and again. A large one is taken as it is.
    pub(super) fn open(self, buffer: &mut esql_runtime::Bytes) -> Request {
        let body = if self.body.len() > PIECE {
            Vec::from(self.body).into()
        } else {
            buffer.refill(|bytes| bytes.extend_from_slice(&self.body));
            buffer.clone()
        };
        Request { identifier: self.identifier, head: self.head, body }
    }
}

impl<Body> std::ops::Deref for Request<Body> {
    type Target = Head;

    fn deref(&self) -> &Head {
        &self.head.0
    }
}

impl Head {
    pub fn header(&self, name: impl AsHeaderName) -> Option<Text> {
        self.headers.get(name).map(|value| header_text(value.as_bytes()))
    }

    /// As the caller named the server, with any port.
    pub fn host(&self) -> Text {
        self.header(HOST).unwrap_or_else(|| self.share.peer.local_address.as_str().into())
    }

    pub fn url(&self) -> String {
        [self.share.peer.scheme, "://", &self.host(), self.uri.path_and_query().map_or("/", |it| it.as_str())].concat()
    }
}

impl Share {
    pub(super) fn new(peer: Arc<Peer>) -> Self {
        Self { peer, bytes: 0 }
    }

    /// False if there is no room.
    pub(super) fn grow(&mut self, bytes: usize) -> bool {
        let fits = self.peer.room.try_update(Relaxed, Relaxed, |room| room.checked_sub(bytes)).is_ok();
        self.bytes += if fits { bytes } else { 0 };
        fits
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.peer.room.fetch_add(self.bytes, Relaxed);
    }
}

impl<T: Into<Bytes>> From<T> for Payload {
    fn from(bytes: T) -> Self {
        Self(bytes.into())
    }
}

impl body::Body for Payload {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, _: &mut Context) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let piece = if self.0.len() > PIECE { self.0.split_to(PIECE) } else { std::mem::take(&mut self.0) };
        Poll::Ready((!piece.is_empty()).then(|| Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_empty()
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.0.len() as u64)
    }
}
