//! What consumers and producers share: the cluster that a node stands for, and its faults.

use std::fmt::Display;

use esql_runtime::{Exception, Result};
use rdkafka::ClientConfig;

use super::KafkaSettings;
use crate::engine::{Server, Setup};

const KAFKA_FAULT: i64 = 3894;

pub struct Cluster {
    settings: KafkaSettings,
    client_id: String,
    protocol: String,
}

impl Cluster {
    pub fn of(setup: &mut Setup) -> Option<Self> {
        setup.ignore(&["connectorName", "useClientIdSuffix", "sslProtocol", "securityIdentity"]);
        let [servers, policy] = ["bootstrapServers", "policyUrl"].map(|name| setup.text(name).unwrap_or_default());
        let all = &setup.server.settings.kafka;
        let serves = |it: &&KafkaSettings| it.bootstrap_servers == servers || it.serves.iter().any(|it| it == servers);
        let by_policy = all.get(crate::settings::section_of_policy(policy));
        let settings = by_policy.or_else(|| all.values().find(serves)).or_else(|| all.get("*")).or_else(|| {
            setup.refuse(format!("no [kafka.NAME] in esql.toml serves the bootstrap servers '{servers}'"))
        })?;
        Some(Self {
            settings: settings.clone(),
            client_id: setup.text("clientId").unwrap_or("esql").into(),
            protocol: setup.text("securityProtocol").unwrap_or("PLAINTEXT").into(),
        })
    }

    /// The settings' properties outrank the node's.
    pub fn config(&self, server: &Server, own: &[(&str, &str)]) -> Result<ClientConfig> {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.settings.bootstrap_servers);
        config.set("client.id", &self.client_id).set("security.protocol", &self.protocol);
        own.iter().for_each(|&(key, value)| _ = config.set(key, value));
        for (key, value) in &self.settings.properties {
            config.set(key, value.reveal(&server.settings.folder).map_err(|error| fault("read its settings", error))?);
        }
        Ok(config)
    }
}

#[cold]
pub fn fault(what: &str, error: impl Display) -> Box<Exception> {
    Exception::recoverable(KAFKA_FAULT, format!("the Kafka client cannot {what}: {error}"))
}

/// The library's own text would show the value of a property, which may be a password.
#[cold]
pub fn cannot_start(error: rdkafka::error::KafkaError) -> Box<Exception> {
    match error {
        rdkafka::error::KafkaError::ClientConfig(_, reason, key, _) => fault("start", format!("{key}: {reason}")),
        error => fault("start", error),
    }
}
