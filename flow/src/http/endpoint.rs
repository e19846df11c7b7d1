//! What every input node that listens has in common: its path, its threads, and the reply to a message that fails.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use esql_runtime::{Bytes, Result};

use super::fields::decode_path;
use super::{FaultFormat, Inbox, Listeners, Port, Request, Response, Route, misconfigured};
use crate::engine::{Exit, Input, Instance, Node, NodeHandle, Poll, Setup, Source};
use crate::locked;

/// The part of an input node that knows what a request means.
pub trait Handler: Send + Sync {
    /// Runs the flow, through `exit`, which is Out or Timeout. What it gives is sent unless the flow has replied.
    fn handle(&self, instance: &mut Instance, request: &Request, exit: Exit) -> Result<Option<Response>>;
}

/// The node itself.
pub struct Endpoint<H> {
    pub handler: H,
    path: String,
    is_secure: bool,
    client_wait: Duration,
    fault_format: FaultFormat,
    /// If it is wired it has a thread of its own, as the others may be what the caller is waiting for.
    timeout: Option<Exit>,
    has_timeout_thread: AtomicBool,
    claimed: Mutex<Option<(Arc<Port>, Arc<Route>)>>,
}

struct Taker<'a, H> {
    endpoint: &'a Endpoint<H>,
    listeners: Arc<Listeners>,
    inbox: Arc<Inbox>,
    exit: Exit,
    buffer: Bytes,
}

impl<H: Handler> Endpoint<H> {
    /// Reads `useHTTPS`, and declares the Timeout terminal. `path` may be a whole URL. 0 seconds sets no limit.
    pub fn new(setup: &mut Setup, path: &str, wait_seconds: u32, fault_format: FaultFormat, handler: H) -> Self {
        let path = path.trim();
        let path = path.split_once("://").map_or(path, |(_, rest)| rest.find('/').map_or("", |at| &rest[at..]));
        let timeout = setup.exit("timeout");
        Self {
            handler,
            path: format!("/{}", decode_path(path.trim_prefix('/'))),
            is_secure: setup.flag("useHTTPS", false),
            client_wait: Duration::from_secs(if wait_seconds == 0 { u32::MAX } else { wait_seconds }.into()),
            fault_format,
            timeout: setup.wired_exits().any(|name| name.eq_ignore_ascii_case("timeout")).then_some(timeout),
            has_timeout_thread: AtomicBool::new(false),
            claimed: Mutex::default(),
        }
    }
}

impl<H: Handler> Node for Endpoint<H> {
    fn as_input(&self) -> Option<&dyn Input> {
        Some(self)
    }

    fn start(&self, at: &NodeHandle) -> Result<()> {
        let port = at.flow.server.service::<Listeners>()?.flow_port(&at.flow.server, self.is_secure)?;
        let route = port.routes.claim(Route {
            path: self.path.clone(),
            owner: at.flow.key.clone(),
            inbox: Arc::default(),
            timeouts: self.timeout.map(|_| Arc::default()),
            client_wait: self.client_wait,
            fault_format: self.fault_format,
        })?;
        tracing::info!(flow = route.owner, "serving {}://{}{}", port.scheme(), port.address, self.path);
        self.has_timeout_thread.store(false, SeqCst);
        *locked(&self.claimed) = Some((port, route));
        Ok(())
    }

    fn stop(&self) {
        if let Some((port, route)) = locked(&self.claimed).take() {
            port.routes.release(&route);
        }
    }
}

impl<H: Handler> Input for Endpoint<H> {
    fn open<'a>(&'a self, instance: &mut Instance) -> Result<Box<dyn Source + 'a>> {
        let (_, route) =
            locked(&self.claimed).clone().ok_or_else(|| misconfigured("the node has not started".into()))?;
        let (inbox, exit) = match route.timeouts.clone().zip(self.timeout) {
            Some(timeouts) if !self.has_timeout_thread.swap(true, SeqCst) => timeouts,
            _ => (route.inbox.clone(), Exit::OUT),
        };
        Ok(Box::new(Taker {
            endpoint: self,
            listeners: instance.at.flow.server.service()?,
            inbox,
            exit,
            buffer: Bytes::default(),
        }))
    }

    fn threads(&self, configured: usize) -> usize {
        configured + usize::from(self.timeout.is_some())
    }

    fn wake(&self) {
        if let Some((_, route)) = &*locked(&self.claimed) {
            route.timeouts.iter().chain([&route.inbox]).for_each(|inbox| inbox.wake());
        }
    }
}

impl<H: Handler> Source for Taker<'_, H> {
    fn poll(&mut self, instance: &mut Instance) -> Result<Poll> {
        let patience = instance.patience(Duration::from_secs(60));
        let Some(request) = self.inbox.next(&self.listeners, patience, &instance.stop) else { return Ok(Poll::Idle) };
        // A caller that was told of a timeout while its request waited may well send it again.
        if self.listeners.waiting.has(&request.identifier) {
            let request = request.open(&mut self.buffer);
            let outcome = self.endpoint.handler.handle(instance, &request, self.exit);
            if let Some(response) = outcome.unwrap_or_else(|error| Some(self.endpoint.fault_format.failure(&error))) {
                self.listeners.reply(&request.identifier, response);
            }
        }
        Ok(Poll::Busy)
    }
}
