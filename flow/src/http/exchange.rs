//! A request as a flow is given it, and the callers that wait for replies.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use esql_runtime::Text;
use http_body_util::Full;
use hyper::{Method, Uri, Version};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use crate::engine::locked;

/// `Destination.HTTP.RequestIdentifier`
pub type Identifier = [u8; 24];
pub type Response = hyper::Response<Full<Bytes>>;
pub(super) type Caller = oneshot::Sender<Response>;

pub struct Request {
    pub identifier: Identifier,
    pub method: Method,
    pub uri: Uri,
    pub version: Version,
    /// In the caller's spelling.
    pub headers: Vec<(Text, Text)>,
    pub body: esql_runtime::Bytes,
    pub peer: Arc<Peer>,
    /// Its share of the memory that all unfinished requests may take.
    pub(super) _room: Option<OwnedSemaphorePermit>,
}

/// What the requests of one connection have in common.
pub struct Peer {
    pub remote_address: String,
    pub local_address: String,
    pub port: u16,
    pub scheme: &'static str,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&Text> {
        header(&self.headers, name)
    }

    /// As the caller named the server, with any port.
    pub fn host(&self) -> &str {
        self.header("host").map_or(&self.peer.local_address, |host| host)
    }

    pub fn url(&self) -> String {
        [self.peer.scheme, "://", self.host(), self.uri.path_and_query().map_or("/", |it| it.as_str())].concat()
    }

    /// The same request with no body, for a Timeout terminal.
    pub(super) fn head(&self) -> Self {
        let (method, uri, headers) = (self.method.clone(), self.uri.clone(), self.headers.clone());
        Self { method, uri, headers, body: Default::default(), peer: self.peer.clone(), _room: None, ..*self }
    }
}

pub(super) fn header<'a>(headers: &'a [(Text, Text)], name: &str) -> Option<&'a Text> {
    headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

pub(super) struct Waiting {
    /// Tells this process's identifiers from those of an earlier one, which may still lie on a queue.
    salt: u64,
    /// The last serial number, and the callers.
    callers: Mutex<(u64, HashMap<Identifier, Caller, foldhash::fast::RandomState>)>,
}

impl Default for Waiting {
    fn default() -> Self {
        Self { salt: RandomState::new().hash_one(()), callers: Mutex::default() }
    }
}

impl Waiting {
    pub fn add(&self) -> (Identifier, oneshot::Receiver<Response>) {
        let ((caller, reply), mut identifier) = (oneshot::channel(), [0; 24]);
        let (serial, callers) = &mut *locked(&self.callers);
        *serial += 1;
        identifier[..4].copy_from_slice(b"EVHT");
        identifier[8..16].copy_from_slice(&self.salt.to_be_bytes());
        identifier[16..].copy_from_slice(&serial.to_be_bytes());
        callers.insert(identifier, caller);
        (identifier, reply)
    }

    pub fn has(&self, identifier: &Identifier) -> bool {
        locked(&self.callers).1.contains_key(identifier)
    }

    pub fn remove(&self, identifier: &Identifier) -> Option<Caller> {
        locked(&self.callers).1.remove(identifier)
    }

    pub fn abandon_all(&self) {
        locked(&self.callers).1.clear();
    }
}
