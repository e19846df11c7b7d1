//! The administration listener: health, metrics, the API and the web page.
//!
//! One thread answers whatever only reads. A change goes to the command's own thread, so that a stop which waits for
//! a long message holds up no probe.
//!
//! Everything that tells or changes anything needs the token, in a header. A browser adds no such header by itself,
//! and lets no other site add one, as nothing here answers a CORS request.

mod changes;
mod depths;
mod journal;
mod metrics;
mod reply;
mod statistics;
mod token;
mod views;

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::time::{Duration, SystemTime};

use esql_flow::engine::{ADMINISTRATION, Stop};
use esql_flow::http::fields::decode_path;
use esql_flow::http::{FaultFormat, Inbox, Listeners, Request, Response, Route};
use http::{Method, StatusCode};

use self::changes::Change;
use self::depths::Depths;
pub use self::journal::Journal;
use self::reply::Refused;
use self::token::Token;
use crate::failure::Failure;
use crate::serve::Applications;

/// How long a caller is kept waiting for a change, which goes on if it takes longer.
const LONGEST_CHANGE: Duration = Duration::from_secs(600);
/// They hold no data, so they need no token.
const PAGE: [(&str, &str, &str); 3] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/page.css", "text/css; charset=utf-8", include_str!("page/page.css")),
    ("/page.js", "text/javascript; charset=utf-8", include_str!("page/page.js")),
];

pub struct Admin {
    applications: Arc<Applications>,
    journal: Arc<Journal>,
    listeners: Arc<Listeners>,
    token: Token,
    depths: Depths,
    started: SystemTime,
    /// The flows have been deployed, and the server is not stopping.
    is_serving: AtomicBool,
}

impl Admin {
    pub fn start(
        applications: &Arc<Applications>,
        journal: Arc<Journal>,
        changes: Sender<Change>,
    ) -> Result<Arc<Self>, Failure> {
        let server = &applications.deployments.server;
        let (settings, inbox) = (server.settings.admin.clone().unwrap_or_default(), Arc::<Inbox>::default());
        let token = Token::of(&settings, server).map_err(Failure::Usage)?;
        let open = || -> esql_runtime::Result<_> {
            let listeners = server.service::<Listeners>()?;
            let port =
                listeners.private_port(server, SocketAddr::new(settings.address, settings.port), settings.https)?;
            port.routes.claim(Route {
                path: "/*".into(),
                owner: ADMINISTRATION.into(),
                inbox: inbox.clone(),
                timeouts: None,
                client_wait: LONGEST_CHANGE,
                fault_format: FaultFormat::Json,
            })?;
            Ok((listeners, format!("{}://{}/", port.scheme(), port.address)))
        };
        let (listeners, url) = open().map_err(|exception| {
            tracing::error!("the administration listener cannot start: {}", exception.text);
            Failure::Run
        })?;
        tracing::info!("administration is at {url} with the token {}", token.place());
        if !settings.address.is_loopback() && !settings.https {
            tracing::warn!("the administration token crosses the network unencrypted; set https = true in [admin]");
        }
        // Only for the eyes of whoever started the server: it is no part of the log.
        if std::io::stderr().is_terminal()
            && let Some(link) = token.link(&url)
        {
            eprintln!("open {link}");
        }
        let admin = Arc::new(Self {
            applications: applications.clone(),
            journal,
            listeners,
            token,
            depths: Depths::default(),
            started: SystemTime::now(),
            is_serving: AtomicBool::new(false),
        });
        let shared = admin.clone();
        std::thread::Builder::new().name("admin".into()).spawn(move || shared.serve(&inbox, &changes))?;
        Ok(admin)
    }

    pub fn set_serving(&self, is_serving: bool) {
        self.is_serving.store(is_serving, Ordering::SeqCst);
    }

    /// Until the process ends.
    fn serve(self: &Arc<Self>, inbox: &Inbox, changes: &Sender<Change>) {
        let never = Stop::default();
        loop {
            let Some(request) = inbox.next(&self.listeners, Duration::from_secs(60), &never) else { continue };
            if let Some(answer) = self.answer(&request, changes).transpose() {
                self.listeners.reply(&request.identifier, answer.unwrap_or_else(Refused::response));
            }
        }
    }

    /// Gives nothing for a change, which answers when it is done.
    fn answer(
        self: &Arc<Self>,
        request: &Request<impl Sized>,
        changes: &Sender<Change>,
    ) -> Result<Option<Response>, Refused> {
        let path = &*decode_path(request.uri.path());
        let only_reads = matches!(request.method, Method::GET | Method::HEAD);
        if only_reads && let Some(response) = self.public(path) {
            return Ok(Some(response));
        }
        self.token.admit(request)?;
        if only_reads {
            return self.view(path).map(Some);
        }
        if request.method != Method::POST {
            return Err(Refused(StatusCode::METHOD_NOT_ALLOWED, "GET reads, and POST changes".into()));
        }
        let is_sent = changes.send(Change::of(self, path, request)?).is_ok();
        if is_sent { Ok(None) } else { Err(Refused(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping".into())) }
    }

    fn public(&self, path: &str) -> Option<Response> {
        match path {
            "/health" => Some(reply::text(StatusCode::OK, "alive\n")),
            "/ready" => Some(match self.why_not_ready() {
                Some(reason) => reply::text(StatusCode::SERVICE_UNAVAILABLE, reason),
                None => reply::text(StatusCode::OK, "ready\n"),
            }),
            _ => {
                PAGE.iter().find(|file| file.0 == path).map(|&(_, kind, body)| reply::with(StatusCode::OK, kind, body))
            }
        }
    }

    fn why_not_ready(&self) -> Option<&'static str> {
        let flows = self.applications.deployments.list();
        if !self.is_serving.load(Ordering::SeqCst) {
            Some("the server is starting or stopping\n")
        } else if !flows.iter().any(|state| state.is_running) {
            Some("no flow is running\n")
        } else {
            let is_broken = flows.iter().any(|state| state.flow.broken_inputs.load(Ordering::SeqCst) > 0);
            is_broken.then_some("a flow cannot read its input\n")
        }
    }
}

/// The flow's key and what follows it, in `/api/flows/Application/Flow/what`.
fn flow_path(path: &str) -> Option<(&str, &str)> {
    path.strip_prefix("/api/flows/")?.rsplit_once('/')
}

/// The resident set, in bytes.
fn memory() -> Option<usize> {
    memory_stats::memory_stats().map(|memory| memory.physical_mem)
}
