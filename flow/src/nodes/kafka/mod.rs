//! KafkaConsumer and KafkaProducer, in a build with the feature `kafka`. Only the settings say where to connect.

#[cfg(feature = "kafka")]
mod client;
#[cfg(feature = "kafka")]
mod consumer;
#[cfg(feature = "kafka")]
mod producer;

use std::collections::BTreeMap;

use serde::Deserialize;

#[cfg(feature = "kafka")]
pub use self::{consumer::build as consumer, producer::build as producer};
#[cfg(not(feature = "kafka"))]
pub use self::{refuse as consumer, refuse as producer};
use crate::settings::Variable;

/// `[kafka.NAME]`, which serves the nodes that name its servers, or it as their policy. `"*"` serves the others.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct KafkaSettings {
    pub bootstrap_servers: String,
    /// It also serves the nodes whose Bootstrap servers is one of these.
    #[serde(default)]
    pub serves: Vec<String>,
    /// librdkafka's properties.
    #[serde(default)]
    pub properties: BTreeMap<String, Variable>,
}

#[cfg(not(feature = "kafka"))]
pub fn refuse(setup: &mut crate::engine::Setup) -> Option<Box<dyn crate::engine::Node>> {
    setup.refuse("this build has no Kafka client; build one with `cargo install --path . --features kafka`")
}
