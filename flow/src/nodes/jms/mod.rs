//! The JMS nodes, which work on any provider of queues. JMSInput is MQInput's reader with other properties.

pub mod header;
pub mod output;
pub mod receive;
pub(super) mod transport;

use super::mq::Mode;
use super::mq::incoming::Reading;
use super::mq::input::{OwnBackout, QueueInput};
use crate::engine::{Node, Setup};
use crate::queue::{Connection, Destination, Get, Selector};

/// As a reply-to destination or the source of a JMSReceive: a queue that this thread has to itself.
const TEMPORARY: &str = "$temporary";

/// A message is got in a transaction whatever the mode, so that it is acknowledged only after its flow.
pub fn input(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let queue = destination(setup, "sourceQueueName")?;
    let subscription = setup.text("durableSubscriptionID").map(String::from);
    let is_topic = matches!(queue, Destination::Topic(_));
    if subscription.is_some() && !is_topic {
        setup.lack("durableSubscriptionID needs a topic");
    }
    let own_backout = OwnBackout {
        threshold: Some(setup.number("backoutThreshold", 0)).filter(|threshold| *threshold > 0),
        queue: setup.text("backoutDestination").map(|name| without_scheme(name).into()),
    };
    Some(Box::new(QueueInput {
        connection: connection(setup),
        reading: Reading::of_jms_node(setup),
        mode: if is_transacted(setup) { Mode::Yes } else { Mode::No },
        is_transacted: true,
        request: Get { selector: selector(setup), subscription, ..Get::default() },
        browse_reset: None,
        topic: is_topic.then(|| queue.name().into()),
        // Each further subscriber would get each message too.
        keeps_order: is_topic,
        own_backout,
        queue,
    }))
}

/// By the JMS Connection tab, which is only compared with the settings.
fn connection(setup: &mut Setup) -> Connection {
    setup.ignore(&["initialContextFactory", "connectionFactoryName", "securityIdentity"]);
    let [provider, location] =
        ["jmsProviderName", "locationJndiBindings"].map(|name| setup.text(name).unwrap_or_default().to_owned());
    Connection::new(move |queues| queues.jms_provider(&provider, &location))
}

fn is_transacted(setup: &mut Setup) -> bool {
    setup.choice("transactionMode", false, &[("yes", true), ("local", true), ("no", false), ("none", false)])
}

fn destination(setup: &mut Setup, queue_property: &str) -> Option<Destination> {
    match (setup.text(queue_property), setup.text("topic")) {
        (Some(queue), None) => Some(named(queue)),
        (None, Some(topic)) => Some(Destination::Topic(without_scheme(topic).into())),
        _ => setup.refuse(format!("one of {queue_property} and topic must be set")),
    }
}

fn selector(setup: &mut Setup) -> Option<Selector> {
    let text = setup.text("applicationProperty")?;
    Selector::parse(text).map_or_else(|error| setup.refuse(format!("applicationProperty: {error}")), Some)
}

/// A destination in a tree or a property: a queue, unless it starts with `topic://`.
fn named(text: &str) -> Destination {
    match text.trim().strip_prefix("topic://") {
        Some(topic) => Destination::Topic(topic.into()),
        None => Destination::queue(without_scheme(text)),
    }
}

/// `queue://QM/NAME` is left whole for IBM's client, as the queue is on that queue manager.
fn without_scheme(text: &str) -> &str {
    let text = text.trim();
    let local = text.strip_prefix("queue://").map(|name| name.trim_start_matches('/')).filter(|it| !it.contains('/'));
    local.or_else(|| text.strip_prefix("jndi://")).unwrap_or(text)
}

fn spelled(destination: &Destination) -> String {
    match destination {
        Destination::Topic(name) if !name.starts_with("topic://") => format!("topic://{name}"),
        Destination::Queue(name) if !name.contains('/') => format!("queue://{name}"),
        other => other.name().into(),
    }
}
