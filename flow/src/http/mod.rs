//! HTTP for the nodes that speak it: the server's listeners, a client, and HTTP's headers as trees.
//!
//! A request is read by `connection`, found an [`Inbox`] by [`Routes`], taken from there by a thread of its flow
//! ([`Endpoint`]), and answered by its identifier through [`Listeners::reply`]. `reactor` says which thread does what.

mod client;
mod connection;
mod endpoint;
mod exchange;
mod fault;
pub mod fields;
mod reactor;
pub mod rest;
mod routes;
mod settings;
mod socket;
mod tls;
mod waiting;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use esql_runtime::{Exception, ExceptionKind, Result};

pub use self::client::{Call, Client, Fetched};
pub use self::connection::Port;
pub use self::endpoint::{Endpoint, Handler};
pub use self::exchange::{Request, Response};
pub use self::fault::FaultFormat;
pub use self::reactor::Inbox;
use self::reactor::Reactor;
pub use self::routes::{Route, Routes};
pub use self::settings::HttpSettings;
pub use self::waiting::Identifier;
use self::waiting::Waiting;
use crate::engine::{Server, Service};
use crate::locked;

/// A port is opened when the first flow needs it.
pub struct Listeners {
    reactor: Arc<Reactor>,
    waiting: Arc<Waiting>,
    settings: HttpSettings,
    /// Each with whether flows share it.
    ports: Mutex<Vec<(bool, Arc<Port>)>>,
}

impl Service for Listeners {
    fn create(server: &Arc<Server>) -> Result<Self> {
        let reactor = Reactor::start().map_err(|error| misconfigured(format!("cannot start a listener: {error}")))?;
        let waiting = Arc::<Waiting>::default();
        reactor.runtime.spawn(waiting.clone().keep_time());
        Ok(Self { reactor, waiting, settings: server.settings.http.clone(), ports: Mutex::default() })
    }

    fn settle(&self) {
        for route in locked(&self.ports).iter().flat_map(|(_, port)| port.routes.remove_vacant()) {
            // A caller that is forgotten is told that the flow has stopped.
            route.inbox.close().iter().for_each(|request| _ = self.waiting.remove(&request.identifier));
        }
    }

    fn stop(&self) {
        self.waiting.abandon_all();
        let ports = std::mem::take(&mut *locked(&self.ports));
        self.reactor.stop(async {
            for (_, port) in ports {
                port.close().await;
            }
        });
    }
}

impl Listeners {
    /// The port that flows share, for HTTP or for HTTPS.
    pub fn flow_port(&self, server: &Server, is_secure: bool) -> Result<Arc<Port>> {
        let (settings, mut ports) = (&self.settings, locked(&self.ports));
        if let Some((_, port)) = ports.iter().find(|(is_shared, port)| *is_shared && port.is_secure() == is_secure) {
            return Ok(port.clone());
        }
        let number = if is_secure { settings.https_port } else { server.http_port.unwrap_or(settings.port) };
        let port = self.open(server, SocketAddr::new(settings.address, number), is_secure)?;
        tracing::info!("listening on {}://{}", port.scheme(), port.address);
        ports.push((true, port.clone()));
        Ok(port)
    }

    /// A port that no flow can claim a path on.
    pub fn private_port(&self, server: &Server, address: SocketAddr, is_secure: bool) -> Result<Arc<Port>> {
        self.open(server, address, is_secure).inspect(|port| locked(&self.ports).push((false, port.clone())))
    }

    fn open(&self, server: &Server, address: SocketAddr, is_secure: bool) -> Result<Arc<Port>> {
        let tls = is_secure.then(|| tls::acceptor(&server.settings)).transpose().map_err(misconfigured)?;
        Port::open(self, address, tls).map_err(|error| misconfigured(format!("cannot listen on {address}: {error}")))
    }

    pub fn is_waiting(&self, identifier: &Identifier) -> bool {
        self.waiting.has(identifier)
    }

    /// False if no caller waits under that identifier: it has had its answer, or has timed out.
    pub fn reply(&self, identifier: &Identifier, response: Response) -> bool {
        self.waiting.remove(identifier).map(|caller| self.reactor.send(caller, response)).is_some()
    }
}

fn misconfigured(text: String) -> Box<Exception> {
    Exception::new(ExceptionKind::Configuration, 3144, text)
}
