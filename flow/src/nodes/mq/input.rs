//! MQInput, and the reader that JMSInput shares (IBM: "Handling MQInput node errors").
//!
//! A message that has been rolled back as often as its queue's threshold goes to Failure. If that is not wired, or has
//! rolled it back as often again, it goes to the backout queue.

use std::time::{Duration, Instant};

use esql_runtime::domain::from_hex;
use esql_runtime::{Exception, Result};

use super::incoming::Reading;
use super::{Mode, Received};
use crate::engine::{Arrival, Exit, Input, Instance, Node, Poll, Resource, Setup, Source};
use crate::paths;
use crate::queue::{Backout, BodyKind, Browse, Connection, Destination, Get, ID_LEN, Message, Queues, outage_only};

/// A stop is noticed after at most this.
const WAIT: Duration = Duration::from_millis(250);
/// The pause after each failure of a message that has nowhere else to go.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub(in crate::nodes) struct QueueInput {
    pub connection: Connection,
    pub queue: Destination,
    pub reading: Reading,
    pub mode: Mode,
    pub request: Get,
    /// How long a browser that finds nothing waits before it starts again from the first message.
    pub browse_reset: Option<Duration>,
    pub topic: Option<String>,
    pub keeps_order: bool,
    pub is_transacted: bool,
    pub own_backout: OwnBackout,
}

/// What a node says of backout itself, which outranks the settings.
#[derive(Default)]
pub struct OwnBackout {
    pub threshold: Option<u32>,
    pub queue: Option<String>,
}

struct Reader<'a> {
    node: &'a QueueInput,
    backout: Backout,
    request: Get,
    last_found: Instant,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let mode = Mode::of_transaction(setup, Mode::Yes);
    let request = Get {
        browse: setup.flag("browse", false).then_some(Browse::Next),
        message_id: id_to_match(setup, "matchMsgId"),
        correlation_id: id_to_match(setup, "matchCorrelId"),
        only_persistent_is_transacted: mode == Mode::Automatic,
        ..Get::default()
    };
    setup.ignore(&["serializationToken"]);
    for grouping in ["allMsgsAvailable", "commitByMessageGroup"] {
        setup.only(grouping, &["false", "no"]);
    }
    let orders = [("default", false), ("byUserId", true), ("byQueueOrder", true)];
    Some(Box::new(QueueInput {
        connection: Connection::of_mq_node(setup),
        reading: Reading::new(setup),
        mode,
        browse_reset: u64::try_from(setup.number("resetBrowseTimeout", -1i64)).ok().map(Duration::from_millis),
        topic: setup.text("topicProperty").map(String::from),
        keeps_order: setup.choice("orderMode", false, &orders) || request.browse.is_some(),
        is_transacted: mode != Mode::No && request.browse.is_none(),
        own_backout: OwnBackout::default(),
        request,
        queue: Destination::queue(setup.required("queueName")?.trim()),
    }))
}

fn id_to_match(setup: &mut Setup, name: &str) -> Vec<u8> {
    let Some(text) = setup.text(name) else { return Vec::new() };
    let id = from_hex(text.trim_start_matches("0x")).filter(|id| id.len() <= ID_LEN);
    id.or_else(|| setup.refuse(format!("{name} is '{text}', which is not an id in hexadecimal"))).unwrap_or_default()
}

impl Node for QueueInput {
    fn as_input(&self) -> Option<&dyn Input> {
        Some(self)
    }
}

impl Input for QueueInput {
    fn open<'a>(&'a self, instance: &mut Instance) -> Result<Box<dyn Source + 'a>> {
        let mut backout = instance.at.flow.server.service::<Queues>()?.backout(self.queue.name());
        backout.threshold = self.own_backout.threshold.unwrap_or(backout.threshold);
        backout.queue = self.own_backout.queue.clone().unwrap_or(backout.queue);
        let request = Get { wait: instance.patience(WAIT), is_standing: true, ..self.request.clone() };
        Ok(Box::new(Reader { node: self, backout, request, last_found: Instant::now() }))
    }

    fn threads(&self, configured: usize) -> usize {
        if self.keeps_order { 1 } else { configured }
    }
}

impl Source for Reader<'_> {
    fn poll(&mut self, instance: &mut Instance) -> Result<Poll> {
        let Self { node, backout, request, last_found } = self;
        let is_transacted = node.is_transacted;
        let channel = node.connection.channel(&instance.at.flow, &mut instance.worker, is_transacted)?;
        let got = channel.get(&node.queue, request).inspect_err(|_| channel.rollback())?;
        let restarts = got.is_none() && node.browse_reset.is_some_and(|reset| last_found.elapsed() >= reset);
        request.browse = request.browse.map(|_| if restarts { Browse::First } else { Browse::Next });
        let Some(message) = got else { return Ok(Poll::Idle) };
        let tries = if is_transacted { backout.tries(&message.header) } else { 0 };
        let allowed = backout.threshold.saturating_mul(if instance.at.is_wired(Exit::FAILURE) { 2 } else { 1 });
        let is_stuck = backout.queue == node.queue.name();
        let outcome = if tries < allowed || is_stuck {
            node.process(instance, message, tries >= backout.threshold && instance.at.is_wired(Exit::FAILURE))
        } else {
            let flow = instance.at.flow.clone();
            instance.transact(0, |context| {
                node.connection.transacted(context)?.back_out(&flow, backout, &node.queue, message)
            })
        };
        *last_found = Instant::now();
        if is_stuck && tries >= allowed && outcome.is_err() {
            instance.stop.sleep(RETRY_PAUSE);
            return outcome.map(|()| Poll::Busy);
        }
        outage_only(outcome).map(|()| Poll::Busy)
    }
}

impl QueueInput {
    fn process(&self, instance: &mut Instance, Message { header, body }: Message, is_spent: bool) -> Result<()> {
        let is_transactional = self.mode.or(header.persistent);
        let (domain, options, properties) = self.reading.describe(&header, is_transactional);
        let fault = is_spent.then(|| {
            let (queue, count) = (self.queue.name(), header.backout_count);
            let text = format!("the message on {queue} has reached its backout threshold, with a count of {count}");
            Exception::recoverable(2652, text).with_inserts([queue.into()])
        });
        let is_unreadable = header.kind == BodyKind::Object && body.is_empty() && !self.reading.is_jms;
        let fault = fault.or_else(|| {
            is_unreadable.then(|| Exception::recoverable(2622, "only a JMSInput node can take a JMS object message"))
        });
        let arrival = Arrival {
            domain,
            options: &options,
            properties: properties.clone(),
            body: Some(body),
            exit: Exit::OUT,
            fault,
        };
        instance.process(arrival, |context, message| {
            let tree = &mut context.vm.tree;
            let added = self.reading.add_headers(tree, message.root, &self.queue, &header, &properties);
            if let Some(topic) = &self.topic {
                paths::set(tree, message.root, &["Properties", "Topic"], topic.as_str())?;
            }
            *context.worker.local() = Received::of_input(header, is_transactional, self.reading.is_jms);
            added
        })
    }
}
