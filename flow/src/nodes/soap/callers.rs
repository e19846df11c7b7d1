//! What SOAPReply needs to know of a request, which may have arrived in another flow.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use esql_runtime::domain::soap::Version;
use esql_runtime::{Result, Text};

use crate::engine::{Server, Service};
use crate::http::{Identifier, Listeners};
use crate::locked;

pub const REPLY_IDENTIFIER: [&str; 4] = ["Destination", "SOAP", "Reply", "ReplyIdentifier"];

const FEWEST_SWEPT: usize = 1024;

#[derive(Clone)]
pub struct Caller {
    pub identifier: Identifier,
    pub version: Version,
    /// It has been told that its request is accepted, and waits for no more.
    pub is_one_way: bool,
    /// The schemas of its service, as `Options` names them.
    pub wsdl: Text,
    pub message_set: Text,
}

/// The callers that wait for a reply.
pub struct Callers {
    pub listeners: Arc<Listeners>,
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    callers: HashMap<Identifier, Caller>,
    /// At this many, those that have timed out are forgotten.
    sweep_at: usize,
}

impl Service for Callers {
    fn create(server: &Arc<Server>) -> Result<Self> {
        Ok(Self { listeners: server.service()?, waiting: Mutex::default() })
    }
}

impl Callers {
    pub fn add(&self, caller: Caller) {
        let mut waiting = locked(&self.waiting);
        if waiting.callers.len() >= waiting.sweep_at {
            waiting.callers.retain(|identifier, _| self.listeners.is_waiting(identifier));
            waiting.sweep_at = FEWEST_SWEPT.max(2 * waiting.callers.len());
        }
        waiting.callers.insert(caller.identifier, caller);
    }

    pub fn find(&self, identifier: &Identifier) -> Option<Caller> {
        locked(&self.waiting).callers.get(identifier).cloned()
    }

    pub fn remove(&self, identifier: &Identifier) {
        locked(&self.waiting).callers.remove(identifier);
    }
}
