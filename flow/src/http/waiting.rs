//! The callers that wait for replies. One task tells them all when their time is up, so a request sets no timer.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hyper::StatusCode;
use tokio::sync::oneshot;

use super::exchange::Head;
use super::{Request, Response, Route};
use crate::locked;

/// A caller waits for up to twice this longer than its route says.
const SWEEP: Duration = Duration::from_millis(100);
/// How long the nodes on a Timeout terminal have to reply.
const LAST_CHANCE: Duration = Duration::from_secs(10);

/// `Destination.HTTP.RequestIdentifier`
pub type Identifier = [u8; 24];
pub(super) type Caller = oneshot::Sender<Response>;

pub(super) struct Waiting {
    /// What each identifier starts with. It differs from an earlier process's, whose identifiers may lie on a queue.
    prefix: [u8; 16],
    /// The last serial number, and the callers by theirs.
    callers: Mutex<(u64, HashMap<u64, Waiter, foldhash::fast::RandomState>)>,
}

struct Waiter {
    caller: Caller,
    route: Arc<Route>,
    /// For the route's Timeout terminal, until it has been sent there.
    head: Option<Arc<esql_runtime::headers::OnDemand<Head>>>,
    /// Set by the first sweep that meets it.
    due: Option<Instant>,
}

impl Default for Waiting {
    fn default() -> Self {
        let mut prefix = *b"EVHT\0\0\0\0\0\0\0\0\0\0\0\0";
        prefix[8..].copy_from_slice(&RandomState::new().hash_one(()).to_be_bytes());
        Self { prefix, callers: Mutex::default() }
    }
}

impl Waiting {
    /// Gives the request its identifier.
    pub fn add(&self, request: &mut Request<bytes::Bytes>, route: Arc<Route>) -> oneshot::Receiver<Response> {
        let ((caller, reply), head) = (oneshot::channel(), route.timeouts.as_ref().map(|_| request.head.clone()));
        let (serial, callers) = &mut *locked(&self.callers);
        *serial += 1;
        request.identifier = self.identifier(*serial);
        callers.insert(*serial, Waiter { caller, route, head, due: None });
        reply
    }

    pub fn has(&self, identifier: &Identifier) -> bool {
        self.serial(identifier).is_some_and(|serial| locked(&self.callers).1.contains_key(&serial))
    }

    pub fn remove(&self, identifier: &Identifier) -> Option<Caller> {
        let waiter = locked(&self.callers).1.remove(&self.serial(identifier)?);
        waiter.map(|waiter| waiter.caller)
    }

    pub fn abandon_all(&self) {
        locked(&self.callers).1.clear();
    }

    /// Runs for as long as the listeners do.
    pub async fn keep_time(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SWEEP).await;
            let (now, mut callers) = (Instant::now(), locked(&self.callers));
            let is_over = |&serial: &u64, waiter: &mut Waiter| waiter.is_over(self.identifier(serial), now);
            let over: Vec<_> = callers.1.extract_if(is_over).collect();
            drop(callers);
            for (_, Waiter { caller, route, .. }) in over.into_iter().filter(|(_, it)| !it.caller.is_closed()) {
                tracing::warn!(flow = route.owner, "no reply was made to a request for {} in time", route.path);
                _ = caller
                    .send(route.fault_format.reply(StatusCode::GATEWAY_TIMEOUT, "The flow did not reply in time."));
            }
        }
    }

    fn identifier(&self, serial: u64) -> Identifier {
        let mut identifier = [0; 24];
        identifier[..16].copy_from_slice(&self.prefix);
        identifier[16..].copy_from_slice(&serial.to_be_bytes());
        identifier
    }

    fn serial(&self, identifier: &Identifier) -> Option<u64> {
        Some(u64::from_be_bytes(identifier.strip_prefix(&self.prefix)?.try_into().ok()?))
    }
}

impl Waiter {
    /// Whether it has gone, or has had all its time. The first time that runs out, its Timeout terminal is told.
    fn is_over(&mut self, identifier: Identifier, now: Instant) -> bool {
        if self.caller.is_closed() {
            return true;
        }
        if now < *self.due.get_or_insert(now + self.route.client_wait) {
            return false;
        }
        self.due = Some(now + LAST_CHANCE);
        let again = self.route.timeouts.as_ref().zip(self.head.take());
        !again.is_some_and(|(inbox, head)| inbox.push(Request { identifier, head, body: Default::default() }))
    }
}
