//! Which provider a node means, and what the settings say of each queue.
//!
//! The addresses in a flow are only compared with the settings. Nothing connects to them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::Deserialize;

use super::embedded::Embedded;
use super::jms::Jms;
use super::{Error, Header, Provider, Result};
use crate::java::Java;
use crate::locked;
use crate::settings::Settings;

pub const DEAD_LETTER_QUEUE: &str = "SYSTEM.DEAD.LETTER.QUEUE";
/// Where no threshold is set, a message may be in flight so often when its server dies before that is held against it.
const INTERRUPTIONS_FORGIVEN: u32 = 10;

/// `[queues.NAME]`, or `[queues."*"]` for every queue.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct QueueSettings {
    pub backout_threshold: Option<u32>,
    pub backout_queue: Option<String>,
}

/// `[queue-managers.NAME]`, which serves the nodes that name that queue manager or policy. `"*"` serves the others.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct QueueManagerSettings {
    /// It also serves the nodes that have this host and this channel, as far as they are given.
    pub host: Option<String>,
    pub channel: Option<String>,
    /// A data folder of its own, in place of `--data`.
    pub data: Option<PathBuf>,
    /// The name of the `[jms.NAME]` that has its queues.
    pub jms: Option<String>,
}

/// What a node says of its connection. Whatever it does not say is empty.
#[derive(Clone, Copy, Default)]
pub struct ConnectionProperties<'a> {
    pub queue_manager: &'a str,
    pub host: &'a str,
    pub channel: &'a str,
    /// Such as `{Policies}:QM1`.
    pub policy: &'a str,
}

/// The providers of one process. Each is opened when it is first asked for.
pub struct Queues {
    data: PathBuf,
    settings: Settings,
    stores: Mutex<BTreeMap<PathBuf, Arc<Embedded>>>,
    brokers: BTreeMap<String, Arc<Jms>>,
}

/// What becomes of a message that keeps being rolled back.
#[derive(Clone, Debug)]
pub struct Backout {
    pub threshold: u32,
    pub queue: String,
    interruptions_forgiven: u32,
}

impl Queues {
    pub fn new(data: &Path, settings: &Settings) -> Self {
        let java = Java::new(settings);
        let broker = |name: &str, section| Arc::new(Jms::new(name, section, settings.folder.clone(), java.clone()));
        let brokers = settings.jms.iter().map(|(name, section)| (name.clone(), broker(name, section))).collect();
        Self { data: data.to_owned(), settings: settings.clone(), stores: Mutex::default(), brokers }
    }

    /// Equal connections give the same provider.
    pub fn provider(&self, connection: ConnectionProperties) -> Result<Arc<dyn Provider>> {
        match self.queue_manager(connection) {
            Some(QueueManagerSettings { jms: Some(name), .. }) => self.broker(name),
            Some(QueueManagerSettings { data: Some(data), .. }) => self.store(&self.settings.folder.join(data)),
            _ => self.embedded(),
        }
    }

    /// For a JMS node with this provider or policy, and this Location JNDI bindings.
    pub fn jms_provider(&self, provider: &str, location: &str) -> Result<Arc<dyn Provider>> {
        let all = &self.settings.jms;
        let by_location = all.iter().find(|(_, section)| section.serves.iter().any(|served| served == location));
        let by_name = all.get_key_value(crate::settings::section_of_policy(provider));
        let found = by_location.or(by_name).or_else(|| all.get_key_value("*"));
        if found.is_none() && !location.is_empty() {
            tracing::warn!("no [jms.NAME] serves a node's Location JNDI bindings, so it uses the embedded queues");
        }
        found.map_or_else(|| self.embedded(), |(name, _)| self.broker(name))
    }

    fn broker(&self, name: &str) -> Result<Arc<dyn Provider>> {
        match self.brokers.get(name) {
            Some(broker) => Ok(broker.clone()),
            None => Err(Error::new(Error::NOT_AVAILABLE, format!("the settings have no [jms.{name}]"))),
        }
    }

    /// The store under `--data`.
    pub fn embedded(&self) -> Result<Arc<dyn Provider>> {
        self.store(&self.data)
    }

    /// By name, the depths of the queues in the embedded stores that are open. It reads every message's index entry.
    pub fn depths(&self) -> Result<BTreeMap<String, u64>> {
        let stores: Vec<_> = locked(&self.stores).values().cloned().collect();
        let mut depths = BTreeMap::new();
        for store in stores {
            store.depths()?.into_iter().for_each(|(queue, depth)| *depths.entry(queue).or_default() += depth);
        }
        Ok(depths)
    }

    pub fn backout(&self, queue: &str) -> Backout {
        let sections = || [queue, "*"].into_iter().filter_map(|name| self.settings.queues.get(name));
        let threshold = sections().find_map(|section| section.backout_threshold);
        Backout {
            threshold: threshold.unwrap_or(1).max(1),
            queue: sections().find_map(|section| section.backout_queue.clone()).unwrap_or(DEAD_LETTER_QUEUE.into()),
            interruptions_forgiven: if threshold.is_some() { 0 } else { INTERRUPTIONS_FORGIVEN },
        }
    }

    fn queue_manager(&self, connection: ConnectionProperties) -> Option<&QueueManagerSettings> {
        let all = &self.settings.queue_managers;
        let policy = crate::settings::section_of_policy(connection.policy);
        let by_address = |section: &&QueueManagerSettings| {
            (section.host.is_some() || section.channel.is_some())
                && section.host.as_ref().is_none_or(|host| host.eq_ignore_ascii_case(connection.host))
                && section.channel.as_ref().is_none_or(|channel| channel == connection.channel)
        };
        let by_name = all.get(policy).or_else(|| all.get(connection.queue_manager));
        by_name.or_else(|| all.values().find(by_address)).or_else(|| all.get("*"))
    }

    fn store(&self, data: &Path) -> Result<Arc<dyn Provider>> {
        let mut stores = locked(&self.stores);
        if !stores.contains_key(data) {
            stores.insert(data.to_owned(), Arc::new(Embedded::open(data)?));
        }
        Ok(stores[data].clone())
    }
}

impl Backout {
    /// The backouts that count towards the threshold.
    pub fn tries(&self, header: &Header) -> u32 {
        header.backout_count.saturating_sub(header.interruptions.min(self.interruptions_forgiven))
    }
}
