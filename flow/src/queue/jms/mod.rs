//! A JMS provider, reached through its own client and JNDI. Only the settings say where to connect.
//!
//! Each session has a connection of its own, which it opens on first use.

mod entries;
pub mod id;
mod link;
mod read;
mod receive;
mod session;
mod write;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::Deserialize;

use super::{Error, Header, Provider, Result, Session};
use crate::java::Java;
use crate::java::bridge::Fault;
use crate::locked;
use crate::settings::{Secret, Variable};

/// Set in [`Header::descriptor`] by the JMS nodes. Without it, a message may be meant for a reader that is not a JMS client.
pub const FROM_JMS_NODE: &str = "esql.jms";
/// Of how many messages the rollbacks are remembered.
const ROLLBACKS_KEPT: usize = 10_000;
/// MQ's reason codes, beside those of [`Error`].
const NOT_AUTHORISED: u32 = 2035;
const FORMAT_ERROR: u32 = 2110;
const HANDSHAKE_HINT: &str =
    "; the TLS handshake failed: see that trust-store in [java] holds the broker's certificate";

/// `[jms.NAME]`, which serves the nodes that name that provider or policy. `"*"` serves the others.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct JmsSettings {
    pub initial_context_factory: String,
    /// Where JNDI finds its bindings.
    pub url: Secret,
    /// The JNDI name of the connection factory.
    pub connection_factory: Option<String>,
    pub user: Option<String>,
    pub password: Option<Secret>,
    /// It also serves the nodes whose Location JNDI bindings is one of these.
    #[serde(default)]
    pub serves: Vec<String>,
    /// A durable subscriber connects as this, a hyphen and the subscription's name.
    pub client_id: Option<String>,
    /// That of a bytes message which does not give its own.
    pub ccsid: Option<i64>,
    /// More of JNDI's environment.
    #[serde(default)]
    pub properties: BTreeMap<String, Variable>,
}

pub struct Jms(Arc<Shared>);

struct Shared {
    name: String,
    settings: JmsSettings,
    folder: PathBuf,
    java: Arc<Java>,
    /// How often this process has rolled each message back. A provider's count also rises when a connection is lost,
    /// even for the messages that a client had only fetched ahead.
    rollbacks: Mutex<HashMap<Vec<u8>, u32>>,
}

impl Jms {
    pub fn new(name: &str, settings: &JmsSettings, folder: PathBuf, java: Arc<Java>) -> Self {
        Self(Arc::new(Shared {
            name: name.into(),
            settings: settings.clone(),
            folder,
            java,
            rollbacks: Mutex::default(),
        }))
    }
}

impl Provider for Jms {
    fn session(&self, transacted: bool) -> Result<Box<dyn Session>> {
        Ok(Box::new(session::JmsSession::new(self.0.clone(), transacted)))
    }
}

impl Shared {
    fn note_rollbacks(&self, ids: impl Iterator<Item = Vec<u8>>) {
        let mut rollbacks = locked(&self.rollbacks);
        if rollbacks.len() >= ROLLBACKS_KEPT {
            rollbacks.clear();
        }
        ids.for_each(|id| *rollbacks.entry(id).or_default() += 1);
    }

    /// The deliveries that this process did not roll back count as interruptions.
    fn tell_interruptions(&self, header: &mut Header) {
        if header.backout_count > 0 {
            let own = locked(&self.rollbacks).get(&header.message_id).copied().unwrap_or(0);
            header.backout_count = header.backout_count.max(own);
            header.interruptions = header.backout_count - own;
        }
    }

    /// What is not known to be the fault of the request is taken for a broken connection.
    fn error(&self, fault: &Fault, is_connected: bool) -> Error {
        let reasons = [
            ("InvalidDestinationException", Error::UNKNOWN_QUEUE),
            ("InvalidSelectorException", Error::BAD_SELECTOR),
            ("JMSSecurityException", NOT_AUTHORISED),
            ("MessageFormatException", FORMAT_ERROR),
            ("IllegalArgumentException", FORMAT_ERROR),
            ("ClassCastException", FORMAT_ERROR),
        ];
        let reason = match reasons.iter().find(|(class, _)| fault.is(class)) {
            _ if !is_connected => Error::CONNECTION_BROKEN,
            Some(&(_, reason)) => reason,
            None if fault.classes.is_empty() => FORMAT_ERROR,
            None => Error::CONNECTION_BROKEN,
        };
        let hint = if is_failed_handshake(&fault.text) { HANDSHAKE_HINT } else { "" };
        Error::new(reason, format!("[jms.{}] {fault}{hint}", self.name))
    }
}

/// Two threads of ActiveMQ's client race to shake hands. If its reader wins, we hear only that the socket has closed.
fn is_failed_handshake(text: &str) -> bool {
    let never_connected = ["ConnectException", "UnknownHostException", "NoRouteToHostException", "connect timed out"];
    text.contains("Could not connect to broker URL: ssl:") && !never_connected.iter().any(|it| text.contains(it))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_socket_that_closes_under_tls_is_a_failed_handshake() {
        let failed = |scheme, cause| {
            super::is_failed_handshake(&format!("Could not connect to broker URL: {scheme}://b:1. Reason: {cause}"))
        };
        assert!(failed("ssl", "java.net.SocketException: Connection or outbound has closed"));
        assert!(failed("ssl", "javax.net.ssl.SSLHandshakeException: PKIX path building failed"));
        assert!(!failed("ssl", "java.net.ConnectException: Connection refused"));
        assert!(!failed("tcp", "java.net.SocketException: Broken pipe"));
    }
}
