//! A listening port: it accepts connections, reads requests within the limits, and waits for their replies.

use std::convert::Infallible;
use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use esql_runtime::headers::OnDemand;
use hyper::StatusCode;
use hyper::body::{Body, Incoming};
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::exchange::{Head, Peer, Share};
use super::fields::decode_path;
use super::socket::{Limit, MAX_HEAD, Recorder, Socket};
use super::{FaultFormat, HttpSettings, Listeners, Request, Response, Routes, Waiting};
use crate::locked;

/// The bytes that a request is taken to hold beside its own, mostly in the buffer that it was read into.
const OVERHEAD: usize = 8 << 10;
/// The unfinished requests of a port may take as much memory as this many of the largest, and no less than the second.
const ROOM: (usize, usize) = (4, 256 << 20);

type Refusal = (StatusCode, &'static str);
const TOO_LARGE: Refusal = (StatusCode::PAYLOAD_TOO_LARGE, "The request's body is larger than the server allows.");
const TOO_SLOW: Refusal = (StatusCode::REQUEST_TIMEOUT, "The request's body did not arrive in time.");
const UNREADABLE: Refusal = (StatusCode::BAD_REQUEST, "The request's body cannot be read.");
const OVERLOADED: Refusal = (StatusCode::SERVICE_UNAVAILABLE, "Too many requests are waiting.");
const STOPPED: Refusal = (StatusCode::SERVICE_UNAVAILABLE, "The flow has stopped.");

pub struct Port {
    pub routes: Routes,
    /// With the number that the system chose, if 0 was asked for.
    pub address: SocketAddr,
    tls: Option<TlsAcceptor>,
    settings: HttpSettings,
    waiting: Arc<Waiting>,
    room: Arc<AtomicUsize>,
    open: Mutex<Option<(JoinHandle<()>, GracefulShutdown)>>,
}

/// The pieces of a body. Most have only one, which is not copied.
#[derive(Default)]
struct Gathered {
    only: Bytes,
    joined: Vec<u8>,
}

impl Port {
    pub(super) fn open(listeners: &Listeners, address: SocketAddr, tls: Option<TlsAcceptor>) -> io::Result<Arc<Self>> {
        let _inside = listeners.reactor.runtime.enter();
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let (listener, settings) = (TcpListener::from_std(listener)?, listeners.settings.clone());
        let room = (settings.max_body_bytes.get() as usize).saturating_mul(ROOM.0).max(ROOM.1);
        let port = Arc::new(Self {
            routes: Routes::default(),
            address: listener.local_addr()?,
            tls,
            settings,
            waiting: listeners.waiting.clone(),
            room: Arc::new(room.into()),
            open: Mutex::default(),
        });
        locked(&port.open)
            .get_or_insert_with(|| (tokio::spawn(port.clone().accept(listener)), GracefulShutdown::new()));
        Ok(port)
    }

    pub fn is_secure(&self) -> bool {
        self.tls.is_some()
    }

    pub fn scheme(&self) -> &'static str {
        if self.is_secure() { "https" } else { "http" }
    }

    /// Returns when each connection has written its last reply.
    pub(super) async fn close(&self) {
        let Some((accepting, connections)) = locked(&self.open).take() else { return };
        accepting.abort();
        connections.shutdown().await;
    }

    async fn accept(self: Arc<Self>, listener: TcpListener) {
        let places = Arc::new(Semaphore::new(Semaphore::MAX_PERMITS.min(self.settings.max_connections.get() as usize)));
        while let Ok(place) = places.clone().acquire_owned().await {
            let (stream, remote) = match listener.accept().await {
                Ok(accepted) => accepted,
                Err(error) => {
                    tracing::warn!("cannot accept a connection on {}: {error}", self.address);
                    sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            let Some(watcher) = locked(&self.open).as_ref().map(|open| open.1.watcher()) else { return };
            _ = stream.set_nodelay(true);
            let peer = Arc::new(Peer {
                remote_address: remote.ip().to_canonical().to_string(),
                local_address: stream.local_addr().unwrap_or(self.address).to_string(),
                port: self.address.port(),
                scheme: self.scheme(),
                room: self.room.clone(),
            });
            let port = self.clone();
            tokio::spawn(async move {
                let _place = place;
                let Some(tls) = &port.tls else { return port.serve(stream, peer, watcher).await };
                match timeout(port.settings.transfer_time(), tls.accept(stream)).await {
                    Ok(Ok(stream)) => port.serve(stream, peer, watcher).await,
                    Ok(Err(error)) => tracing::debug!("the TLS handshake with {remote} failed: {error}"),
                    Err(_) => tracing::debug!("the TLS handshake with {remote} timed out"),
                }
            });
        }
    }

    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin + 'static, peer: Arc<Peer>, watcher: Watcher) {
        let (recorder, patience) = (&Arc::new(Recorder::default()), self.settings.transfer_time());
        let (socket, peer) = (TokioIo::new(Socket::new(stream, recorder.clone(), patience)), &peer);
        let service = service_fn(|request| async move {
            let response = self.answer(request, recorder.take(), peer).await;
            recorder.start();
            Ok::<_, Infallible>(response)
        });
        let mut builder = http1::Builder::new();
        builder.header_read_timeout(None).max_buf_size(MAX_HEAD);
        builder.title_case_headers(true).half_close(true).writev(false);
        if let Err(error) = watcher.watch(builder.serve_connection(socket, service)).await {
            tracing::debug!("a connection ended: {error}");
        }
    }

    /// `bytes` are the request's head, as it was sent.
    async fn answer(&self, request: hyper::Request<Incoming>, bytes: Vec<u8>, peer: &Arc<Peer>) -> Response {
        let Some(route) = self.routes.find(&decode_path(request.uri().path())) else {
            return FaultFormat::Html.reply(StatusCode::NOT_FOUND, "No flow serves this path.");
        };
        let (Parts { method, uri, version, headers, .. }, mut body) = request.into_parts();
        let mut head = Head { method, uri, version, headers, bytes, share: Share::new(peer.clone()) };
        let (fault_format, mut whole, mut limit) =
            (route.fault_format, Gathered::default(), Limit::new(self.settings.transfer_time()));
        let refuse = |(status, detail): Refusal| fault_format.reply(status, detail);
        if !head.share.grow(OVERHEAD + 2 * head.bytes.len()) {
            return refuse(OVERLOADED);
        }
        let read = poll_fn(|context| match self.poll_body(context, &mut body, &mut whole, &mut head.share) {
            Poll::Pending => limit.poll(context).map(|()| Err(TOO_SLOW)),
            ready => ready,
        });
        if let Err(refusal) = read.await {
            return refuse(refusal);
        }
        let mut request = Request { identifier: [0; 24], head: Arc::new(OnDemand(head)), body: whole.finish() };
        let (inbox, reply) = (route.inbox.clone(), self.waiting.add(&mut request, route));
        if inbox.push(request) { reply.await.unwrap_or_else(|_| refuse(STOPPED)) } else { refuse(STOPPED) }
    }

    fn poll_body(
        &self,
        context: &mut Context,
        body: &mut Incoming,
        whole: &mut Gathered,
        share: &mut Share,
    ) -> Poll<Result<(), Refusal>> {
        while whole.len() as u64 + body.size_hint().lower() <= self.settings.max_body_bytes.get().into() {
            let frame = if body.is_end_stream() { None } else { ready!(Pin::new(&mut *body).poll_frame(context)) };
            let Some(frame) = frame else { return Poll::Ready(Ok(())) };
            if let Ok(data) = frame.or(Err(UNREADABLE))?.into_data() {
                share.grow(data.len()).then(|| whole.push(data)).ok_or(OVERLOADED)?;
            }
        }
        Poll::Ready(Err(TOO_LARGE))
    }
}

impl Gathered {
    fn len(&self) -> usize {
        self.only.len() + self.joined.len()
    }

    fn push(&mut self, piece: Bytes) {
        if self.len() == 0 {
            self.only = piece;
        } else {
            self.joined.extend_from_slice(&std::mem::take(&mut self.only));
            self.joined.extend_from_slice(&piece);
        }
    }

    fn finish(self) -> Bytes {
        if self.joined.is_empty() { self.only } else { self.joined.into() }
    }
}
