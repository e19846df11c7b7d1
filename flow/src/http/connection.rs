//! A listening port: it accepts connections, reads requests within the limits, and waits for their replies.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::exchange::{Identifier, Peer, Waiting};
use super::fields::decode_path;
use super::socket::{Head, MAX_HEAD, Socket};
use super::{FaultFormat, HttpSettings, Listeners, Request, Response, Route, Routes};
use crate::engine::locked;

/// How long the nodes on a Timeout terminal have to reply.
const LAST_CHANCE: Duration = Duration::from_secs(10);
/// The unfinished requests of a port may take as much memory as this many of the largest, and no less than the second.
const ROOM: (usize, usize) = (4, 256 << 20);

type Refusal = (StatusCode, &'static str);
const TOO_LARGE: Refusal = (StatusCode::PAYLOAD_TOO_LARGE, "The request's body is larger than the server allows.");
const TOO_SLOW: Refusal = (StatusCode::REQUEST_TIMEOUT, "The request's body did not arrive in time.");
const UNREADABLE: Refusal = (StatusCode::BAD_REQUEST, "The request's body cannot be read.");
const OVERLOADED: Refusal = (StatusCode::SERVICE_UNAVAILABLE, "Too many requests are waiting.");
const STOPPED: Refusal = (StatusCode::SERVICE_UNAVAILABLE, "The flow has stopped.");
const NO_REPLY: Refusal = (StatusCode::GATEWAY_TIMEOUT, "The flow did not reply in time.");

pub struct Port {
    pub routes: Routes,
    /// With the number that the system chose, if 0 was asked for.
    pub address: SocketAddr,
    tls: Option<TlsAcceptor>,
    settings: HttpSettings,
    waiting: Arc<Waiting>,
    room: Arc<Semaphore>,
    open: Mutex<Option<(JoinHandle<()>, GracefulShutdown)>>,
}

/// Forgets a caller that has gone.
struct Awaited<'a>(&'a Waiting, Identifier);

impl Port {
    pub(super) fn open(listeners: &Listeners, address: SocketAddr, tls: Option<TlsAcceptor>) -> io::Result<Arc<Self>> {
        let _inside = listeners.reactor.runtime.enter();
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let (listener, settings) = (TcpListener::from_std(listener)?, listeners.settings.clone());
        let room =
            (settings.max_body_bytes.get() as usize).saturating_mul(ROOM.0).clamp(ROOM.1, Semaphore::MAX_PERMITS);
        let port = Arc::new(Self {
            routes: Routes::default(),
            address: listener.local_addr()?,
            tls,
            settings,
            waiting: listeners.waiting.clone(),
            room: Arc::new(Semaphore::new(room)),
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

    async fn serve(
        self: &Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
        peer: Arc<Peer>,
        watcher: Watcher,
    ) {
        let (head, patience) = (Arc::new(Head::default()), self.settings.transfer_time());
        let socket = TokioIo::new(Socket::new(stream, head.clone(), patience));
        let port = self.clone();
        let service = service_fn(move |request| {
            let (port, head, peer) = (port.clone(), head.clone(), peer.clone());
            async move {
                let response = port.answer(request, &head, peer).await;
                head.clear();
                Ok::<_, Infallible>(response)
            }
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(MAX_HEAD);
        builder.title_case_headers(true).half_close(true);
        if let Err(error) = watcher.watch(builder.serve_connection(socket, service)).await {
            tracing::debug!("a connection ended: {error}");
        }
    }

    async fn answer(&self, request: hyper::Request<Incoming>, head: &Head, peer: Arc<Peer>) -> Response {
        let Some(route) = self.routes.find(&decode_path(request.uri().path())) else {
            return FaultFormat::Html.reply(StatusCode::NOT_FOUND, "No flow serves this path.");
        };
        let outcome = self.exchange(&route, request, head, peer).await;
        outcome.unwrap_or_else(|(status, detail)| route.fault_format.reply(status, detail))
    }

    async fn exchange(
        &self,
        route: &Route,
        request: hyper::Request<Incoming>,
        head: &Head,
        peer: Arc<Peer>,
    ) -> Result<Response, Refusal> {
        let (hyper::http::request::Parts { method, uri, version, headers, .. }, body) = request.into_parts();
        let headers = head.spell(&headers);
        let mut room =
            self.reserve(1024 + headers.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>())?;
        let body = timeout(self.settings.transfer_time(), self.read(body, &mut room)).await.or(Err(TOO_SLOW))??;
        let (identifier, mut reply) = self.waiting.add();
        let _awaited = Awaited(&self.waiting, identifier);
        let request = Request { identifier, method, uri, version, headers, body: body.into(), peer, _room: Some(room) };
        let again = route.timeouts.as_ref().map(|inbox| (inbox, request.head()));
        if !route.inbox.push(request) {
            return Err(STOPPED);
        }
        let mut outcome = timeout(route.client_wait, &mut reply).await;
        if let (Err(_), Some((inbox, request))) = (&outcome, again) {
            inbox.push(request);
            outcome = timeout(LAST_CHANCE, reply).await;
        }
        let timed_out = |_| {
            tracing::warn!(flow = route.owner, "no reply was made to a request for {} in time", route.path);
            NO_REPLY
        };
        outcome.map_err(timed_out)?.or(Err(STOPPED))
    }

    async fn read(&self, mut body: Incoming, room: &mut OwnedSemaphorePermit) -> Result<Vec<u8>, Refusal> {
        let (mut bytes, limit) = (Vec::new(), u64::from(self.settings.max_body_bytes.get()));
        while bytes.len() as u64 + body.size_hint().lower() <= limit {
            let frame = if body.is_end_stream() { None } else { body.frame().await };
            let Some(frame) = frame else { return Ok(bytes) };
            if let Some(data) = frame.or(Err(UNREADABLE))?.data_ref() {
                room.merge(self.reserve(data.len())?);
                bytes.extend_from_slice(data);
            }
        }
        Err(TOO_LARGE)
    }

    fn reserve(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Refusal> {
        self.room.clone().try_acquire_many_owned(bytes.try_into().or(Err(TOO_LARGE))?).or(Err(OVERLOADED))
    }
}

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        self.0.remove(&self.1);
    }
}
