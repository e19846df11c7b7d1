//! JMSOutput and JMSReply.

use esql_runtime::domain::Options;
use esql_runtime::message::Assembly;
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{Exception, Result};

use super::{TEMPORARY, named, spelled, transport};
use crate::engine::{Context, Exit, Node, Setup};
use crate::nodes::mq::Received;
use crate::paths;
use crate::queue::jms::{FROM_JMS_NODE, id};
use crate::queue::{BodyKind, Connection, Destination, Header, Message, Property, now_millis, unique_id};

const DEFAULT_PRIORITY: u8 = 4;
pub const DELIVERY_MODES: [(&str, Option<bool>); 4] =
    [("automatic", None), ("persistent", Some(true)), ("non_persistent", Some(false)), ("nonPersistent", Some(false))];

struct JmsOutput {
    connection: Connection,
    target: Target,
    is_transacted: bool,
    /// Whatever is `None` is left to the message.
    reply_to: Option<Destination>,
    kind: Option<BodyKind>,
    persistent: Option<bool>,
    priority: Option<u8>,
    lifetime_millis: Option<i64>,
    has_new_correlation_id: bool,
    options: Options,
}

enum Target {
    Fixed(Destination),
    List,
    Reply,
}

/// The message and correlation ids of this thread's last request whose reply comes on its temporary queue.
#[derive(Default)]
pub struct Awaited(pub Vec<String>);

pub fn output(setup: &mut Setup) -> Option<Box<dyn Node>> {
    build(setup, |setup| super::destination(setup, "destinationQueueName").map(Target::Fixed))
}

pub fn reply(setup: &mut Setup) -> Option<Box<dyn Node>> {
    build(setup, |_| Some(Target::Reply))
}

fn build(setup: &mut Setup, target: fn(&mut Setup) -> Option<Target>) -> Option<Box<dyn Node>> {
    let target = if setup.flag("useDistList", false) {
        setup.ignore(&["destinationQueueName", "topic"]);
        Target::List
    } else {
        target(setup)?
    };
    let (reply_to, is_transacted) = (setup.text("replyToDestination").map(named), super::is_transacted(setup));
    if is_transacted && reply_to.as_ref().is_some_and(|it| it.name() == TEMPORARY) {
        setup.lack(format!("a request with a {TEMPORARY} reply queue must be sent at once, with no transactionMode"));
    }
    Some(Box::new(JmsOutput {
        connection: super::connection(setup),
        target,
        is_transacted,
        reply_to,
        kind: setup.choice("messageType", None, &transport::KINDS.map(|(name, kind)| (name, Some(kind)))),
        persistent: setup.choice("deliveryMode", None, &DELIVERY_MODES),
        priority: u8::try_from(setup.number("messagePriority", -1i8).min(9)).ok(),
        lifetime_millis: Some(setup.number("messageExpiration", -1)).filter(|millis| *millis >= 0),
        has_new_correlation_id: setup.flag("newCorrelationID", false),
        options: setup.validation(),
    }))
}

impl Node for JmsOutput {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let mut whole = self.message(context, message)?;
        let destinations = match &self.target {
            Target::Fixed(destination) => vec![destination.clone()],
            Target::List => listed(&mut context.vm.tree, message.local_environment)?,
            Target::Reply => vec![make_reply(&mut whole.header, context.worker.local::<Received>().input.as_ref())?],
        };
        // Every JMS send makes a new id, but an object message is found by its old one.
        if whole.header.kind != BodyKind::Object {
            whole.header.message_id.clear();
        }
        let is_awaited = self.reply_to.as_ref().is_some_and(|it| it.name() == TEMPORARY);
        if is_awaited {
            let channel = self.connection.channel(context.flow, context.worker, false)?;
            whole.header.reply_to = Some(channel.temporary_queue()?);
        } else if self.reply_to.is_some() {
            whole.header.reply_to.clone_from(&self.reply_to);
        }
        let correlation_id = id::to_text(&whole.header.correlation_id);
        let passed_on = context.is_wired(Exit::OUT).then(|| context.copy_local_environment(message)).transpose()?;
        let mut ids: Vec<_> = correlation_id.iter().cloned().collect();
        for (to, each) in destinations.iter().zip(std::iter::repeat_n(whole, destinations.len())) {
            let channel = self.connection.channel(context.flow, context.worker, self.is_transacted)?;
            let message_id = id::to_text(&channel.put(to, each)?);
            if let Some(passed_on) = passed_on {
                let tree = &mut context.vm.tree;
                let list = paths::create(tree, passed_on.local_environment, &["WrittenDestination", "JMS"])?;
                let entry = tree.append_folder(list, "DestinationData");
                tree.append_value(entry, "destinationName", spelled(to));
                tree.append_value(entry, "JMSMessageID", message_id.as_deref());
                tree.append_value(entry, "JMSCorrelationID", correlation_id.as_deref());
            }
            ids.extend(message_id);
        }
        if is_awaited {
            *context.worker.local() = Awaited(ids);
        }
        passed_on.map_or(Ok(()), |message| context.propagate(Exit::OUT, message))
    }
}

impl JmsOutput {
    fn message(&self, context: &mut Context, message: Assembly) -> Result<Message> {
        let (outgoing, kind) = transport::read(context, message.root)?;
        let mut whole = outgoing.into_message(context, message, &self.options)?;
        let header = &mut whole.header;
        // A flow that gave a body to a message without one means that body to go.
        let kind = kind.filter(|kind| !matches!(kind, BodyKind::None | BodyKind::Object) || whole.body.is_empty());
        header.kind = self.kind.or(kind).unwrap_or(header.kind);
        header.format = if header.kind == BodyKind::Bytes { "" } else { "MQSTR" }.into();
        header.persistent = self.persistent.unwrap_or(header.persistent);
        let is_unset = header.priority == 0 && kind.is_none();
        header.priority = self.priority.unwrap_or(if is_unset { DEFAULT_PRIORITY } else { header.priority });
        if let Some(millis) = self.lifetime_millis {
            header.expires = (millis > 0).then(|| now_millis().saturating_add(millis));
        }
        if self.has_new_correlation_id {
            header.correlation_id = unique_id();
        }
        header.put_time = 0;
        header.descriptor.push((FROM_JMS_NODE.into(), Property::Boolean(true)));
        Ok(whole)
    }
}

/// Makes the header that of a reply, and gives where it goes. What the flow did not copy is taken from the input.
fn make_reply(header: &mut Header, input: Option<&Header>) -> Result<Destination> {
    let ids = [&*header].into_iter().chain(input).flat_map(|it| [&it.correlation_id, &it.message_id]);
    let id = ids.into_iter().find(|id| !id.is_empty()).cloned();
    header.correlation_id = id.unwrap_or_default();
    header.message_type = Header::REPLY;
    let reply_to = header.reply_to.take().or_else(|| input?.reply_to.clone());
    reply_to.ok_or_else(|| Exception::recoverable(2617, "cannot reply: JMSReplyTo names no destination"))
}

fn listed(tree: &mut Tree, local_environment: NodeId) -> Result<Vec<Destination>> {
    let mut destinations = Vec::new();
    if let Some(list) = paths::find(tree, local_environment, &["Destination", "JMSDestinationList"])? {
        for entry in paths::children(tree, list)? {
            let is_topic = paths::text(tree, entry, &["DestinationType"])?.is_some_and(|it| it.as_str() == "Topic");
            destinations.extend(paths::as_text(tree.value(entry)?)?.map(|name| match named(&name) {
                Destination::Queue(name) if is_topic => Destination::Topic(name),
                destination => destination,
            }));
        }
    }
    if destinations.is_empty() {
        return Err(Exception::recoverable(2211, "Destination.JMSDestinationList has no DestinationData"));
    }
    Ok(destinations)
}
