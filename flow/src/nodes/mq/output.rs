//! MQOutput and MQReply (IBM: "Data types for elements in the MQ DestinationData subtree", "Contents of the IBM MQ
//! reply message").

use esql_runtime::domain::Options;
use esql_runtime::message::Assembly;
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{Exception, Result, Text, Value};

use super::incoming::gmt;
use super::outgoing::{IDENTITY, ORIGIN, Outgoing};
use super::{Mode, id_bytes};
use crate::engine::{Context, Exit, Node, Setup};
use crate::paths;
use crate::queue::{Connection, Destination, Header, Property, now_millis, unique_id};

/// The bits of MQMD.Report that shape a reply.
const PASS_CORRELATION_ID: i64 = 0x40;
const PASS_MESSAGE_ID: i64 = 0x80;
const PERSISTENCE: [(&str, Mode); 4] = [Mode::NAMES[0], Mode::NAMES[1], Mode::NAMES[2], ("asQdef", Mode::Yes)];
const YES_OR_NO: [(&str, bool); 4] = [("yes", true), ("no", false), ("true", true), ("false", false)];

struct MqOutput {
    connection: Connection,
    target: Target,
    defaults: Put,
    /// Set if the messages are requests. It is empty if their MQMD names the reply queue.
    reply_to: Option<String>,
    reply_to_queue_manager: Option<String>,
    keeps_identity: bool,
    keeps_origin: bool,
    options: Options,
}

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Queue,
    Reply,
    List,
}

/// What a destination list may say of each put.
#[derive(Clone)]
struct Put {
    queue: Destination,
    queue_manager: Option<Text>,
    transaction: Mode,
    persistence: Mode,
    has_new_id: bool,
    has_new_correlation_id: bool,
}

pub fn output(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let targets = [("fixed", Target::Queue), ("reply", Target::Reply), ("list", Target::List)];
    let target = setup.choice("destinationMode", Target::Queue, &targets);
    build(setup, target)
}

pub fn reply(setup: &mut Setup) -> Option<Box<dyn Node>> {
    build(setup, Target::Reply)
}

fn build(setup: &mut Setup, target: Target) -> Option<Box<dyn Node>> {
    // No message is too long to go whole, and no user is checked.
    setup.ignore(&["segmentationAllowed", "alternateUserAuthority"]);
    if !setup.flag("AddRequestToGroup", false) {
        setup.ignore(&["GroupRequest*"]);
    } else {
        setup.lack("AddRequestToGroup is not supported");
    }
    let (both, neither) = ((true, true), (false, false));
    let identity = [("passIdentity", (true, false)), ("setIdentity", (true, false))];
    let contexts = [&[("passAll", both), ("setAll", both), ("default", neither), ("none", neither)], &identity[..]];
    let (keeps_identity, keeps_origin) = setup.choice("messageContext", both, &contexts.concat());
    let (is_request, reply_to) = (setup.flag("request", false), setup.text("replyToQ").unwrap_or_default());
    let queue = if target == Target::Queue { setup.required("queueName") } else { setup.text("queueName") };
    Some(Box::new(MqOutput {
        connection: Connection::of_mq_node(setup),
        target,
        defaults: Put {
            queue: Destination::queue(queue.unwrap_or_default().trim()),
            queue_manager: setup.text("queueManagerName").map(Text::from),
            transaction: Mode::of_transaction(setup, Mode::Automatic),
            persistence: setup.choice("persistenceMode", Mode::Automatic, &PERSISTENCE),
            has_new_id: setup.flag("newMsgId", false),
            has_new_correlation_id: setup.flag("newCorrelId", false),
        },
        reply_to: is_request.then(|| reply_to.trim().to_owned()),
        reply_to_queue_manager: setup.text("replyToQMgr").filter(|_| is_request).map(String::from),
        keeps_identity,
        keeps_origin,
        options: setup.validation(),
    }))
}

impl Node for MqOutput {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let mut outgoing = Outgoing::read(context, message.root)?;
        let puts = match self.target {
            Target::Queue => vec![self.defaults.clone()],
            Target::Reply => vec![Put { queue: make_reply(&mut outgoing.header)?, ..self.defaults.clone() }],
            Target::List => self.listed(&mut context.vm.tree, message.local_environment)?,
        };
        self.apply_to(&mut outgoing.header);
        let is_transactional = outgoing.is_transactional;
        let whole = outgoing.into_message(context, message, &self.options)?;
        let passed_on = context.is_wired(Exit::OUT).then(|| context.copy_local_environment(message)).transpose()?;
        for (put, mut each) in puts.iter().zip(std::iter::repeat_n(whole, puts.len())) {
            put.apply_to(&mut each.header);
            let header = passed_on.map(|_| each.header.clone());
            let channel =
                self.connection.channel(context.flow, context.worker, put.transaction.or(is_transactional))?;
            let message_id = channel.put(&put.queue, each)?;
            if let Some((passed_on, header)) = passed_on.zip(header) {
                record(&mut context.vm.tree, passed_on.local_environment, put, &Header { message_id, ..header })?;
            }
        }
        passed_on.map_or(Ok(()), |message| context.propagate(Exit::OUT, message))
    }
}

impl MqOutput {
    fn apply_to(&self, header: &mut Header) {
        if let Some(queue) = &self.reply_to {
            (header.message_type, header.message_id) = (Header::REQUEST, Vec::new());
            if !queue.is_empty() {
                header.reply_to = Some(Destination::queue(queue));
            }
        }
        if let Some(queue_manager) = &self.reply_to_queue_manager {
            header.reply_to_queue_manager.clone_from(queue_manager);
        }
        header.descriptor.retain(|(name, _)| {
            (self.keeps_identity || !IDENTITY.contains(&&**name)) && (self.keeps_origin || !ORIGIN.contains(&&**name))
        });
        if !self.keeps_origin || header.put_time == 0 {
            header.put_time = now_millis();
        }
    }

    fn listed(&self, tree: &mut Tree, local_environment: NodeId) -> Result<Vec<Put>> {
        let (mut defaults, mut puts) = (self.defaults.clone(), Vec::new());
        if let Some(list) = paths::find(tree, local_environment, &["Destination", "MQ"])? {
            if let Some(entry) = tree.child_named(list, "Defaults")? {
                defaults = defaults.overridden(tree, entry)?;
            }
            for entry in paths::children(tree, list)? {
                if &**tree.local_name(entry) == "DestinationData" {
                    puts.push(defaults.clone().overridden(tree, entry)?);
                }
            }
        }
        if puts.is_empty() {
            // IBM puts nothing here, and goes on.
            tracing::warn!("no message is put, as LocalEnvironment.Destination.MQ has no DestinationData");
        }
        Ok(puts)
    }
}

impl Put {
    fn overridden(mut self, tree: &mut Tree, entry: NodeId) -> Result<Self> {
        for field in paths::children(tree, entry)? {
            let Some(text) = paths::as_text(tree.value(field)?)? else { continue };
            match &**tree.local_name(field) {
                "queueName" => self.queue = Destination::queue(text.trim()),
                "queueManagerName" => self.queue_manager = Some(text),
                name @ "transactionMode" => self.transaction = one_of(name, &text, &Mode::NAMES)?,
                name @ "persistenceMode" => self.persistence = one_of(name, &text, &PERSISTENCE)?,
                name @ "newMsgId" => self.has_new_id = one_of(name, &text, &YES_OR_NO)?,
                name @ "newCorrelId" => self.has_new_correlation_id = one_of(name, &text, &YES_OR_NO)?,
                _ => {}
            }
        }
        Ok(self)
    }

    fn apply_to(&self, header: &mut Header) {
        header.persistent = self.persistence.or(header.persistent);
        if self.has_new_id {
            header.message_id.clear();
        }
        if self.has_new_correlation_id {
            header.correlation_id = unique_id();
        }
    }
}

fn one_of<T: Copy>(name: &str, text: &str, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(known, _)| known.eq_ignore_ascii_case(text.trim())).map(|choice| choice.1);
    found.ok_or_else(|| Exception::recoverable(2211, format!("{name} in the destination list cannot be '{text}'")))
}

/// Turns the header of a request into that of its reply, and gives the queue for that.
fn make_reply(header: &mut Header) -> Result<Destination> {
    if header.report & PASS_CORRELATION_ID == 0 {
        header.correlation_id.clone_from(&header.message_id);
    }
    if header.report & PASS_MESSAGE_ID == 0 {
        header.message_id.clear();
    }
    (header.message_type, header.report, header.put_time) = (Header::REPLY, 0, 0);
    header.reply_to_queue_manager.clear();
    header.reply_to.take().ok_or_else(|| Exception::recoverable(2617, "cannot reply: MQMD.ReplyToQ names no queue"))
}

fn record(tree: &mut Tree, local_environment: NodeId, put: &Put, header: &Header) -> Result<()> {
    let id = |id: &[u8]| Value::from(id_bytes(id).to_vec());
    let passes_correlation_id = header.report & PASS_CORRELATION_ID != 0;
    let group = match header.described("GroupId") {
        Some(Property::Bytes(group)) => &group[..],
        _ => &[],
    };
    let time = gmt(header.put_time);
    let fields: [(&str, Value); _] = [
        ("queueManagerName", put.queue_manager.clone().map_or(Value::Null, Value::from)),
        ("queueName", put.queue.name().into()),
        ("msgId", id(&header.message_id)),
        ("replyIdentifier", id(if passes_correlation_id { &header.correlation_id } else { &header.message_id })),
        ("correlId", id(&header.correlation_id)),
        ("GroupId", id(group)),
        ("putDate", time.format("%Y%m%d").to_string().into()),
        ("putTime", format!("{}{:02}", time.format("%H%M%S"), header.put_time.rem_euclid(1000) / 10).into()),
    ];
    let list = paths::create(tree, local_environment, &["WrittenDestination", "MQ"])?;
    let entry = tree.append_folder(list, "DestinationData");
    fields.into_iter().for_each(|(name, value)| _ = tree.append_value(entry, name, value));
    Ok(())
}
