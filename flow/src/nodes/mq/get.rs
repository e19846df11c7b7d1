//! MQGet (IBM: "How the MQGet node implements IBM MQ MQGet API calls").

use std::time::Duration;

use esql_runtime::domain::DomainId;
use esql_runtime::message::Assembly;
use esql_runtime::tree::NodeId;
use esql_runtime::{Exception, Result, Value};

use super::incoming::Reading;
use super::outgoing::Outgoing;
use super::{Mode, Received, id_of};
use crate::engine::{Context, Exit, Node, Setup};
use crate::location::{Location, Top};
use crate::paths;
use crate::queue::{Browse, Connection, Destination, Get, Message, stored};

const NO_MESSAGE_AVAILABLE: i64 = 2033;

struct MqGet {
    connection: Connection,
    queue: String,
    reading: Reading,
    mode: Mode,
    wait_millis: i64,
    browse: Option<Browse>,
    by_message_id: bool,
    by_correlation_id: bool,
    makes_message: bool,
    makes_local_environment: bool,
    copied: Copied,
    copies_local_environment: bool,
    /// `None` for the message's own headers.
    mqmd: Option<Location>,
    parameters: Location,
    outcome: Location,
    result: Location,
    output: Location,
    no_message: Exit,
}

#[derive(Clone, Copy)]
enum Copied {
    Nothing,
    Headers,
    Everything,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let modes = [
        ("message", (true, false)),
        ("localEnvironment", (false, true)),
        ("messageAndLocalEnvironment", (true, true)),
        ("none", (false, false)),
    ];
    let (makes_message, makes_local_environment) = setup.choice("generateMode", (true, false), &modes);
    let copies =
        [("none", Copied::Nothing), ("copyHeaders", Copied::Headers), ("copyEntireMessage", Copied::Everything)];
    let first_or_next = if setup.flag("browseFirst", false) { Browse::First } else { Browse::Next };
    // No message is truncated or converted, which is what MQ warns of.
    setup.exit("warning");
    setup.ignore(&["minimumMessageBufferSize", "initialBufferSize", "warningDataLocation"]);
    let mqmd = setup.location("inputMQMDLocation", "InputRoot.MQMD");
    Some(Box::new(MqGet {
        connection: Connection::of_mq_node(setup),
        queue: setup.text("queueName").unwrap_or_default().into(),
        reading: Reading::new(setup),
        mode: Mode::of_transaction(setup, Mode::Yes),
        wait_millis: setup.number("waitInterval", 1000),
        browse: setup.flag("browse", false).then_some(first_or_next),
        by_message_id: setup.flag("getWithMessageID", false),
        by_correlation_id: setup.flag("getWithCorrelID", false),
        makes_message,
        makes_local_environment,
        copied: setup.choice("copyMessage", Copied::Nothing, &copies),
        copies_local_environment: setup.choice(
            "copyLocalEnv",
            true,
            &[("none", false), ("copyEntireLocalEnvironment", true)],
        ),
        mqmd: Some(mqmd).filter(|it| Location::parse("Root.MQMD", &|_| None).as_ref() != Ok(it)),
        parameters: setup.location("inputMQParmsLocation", "InputLocalEnvironment.MQ.GET"),
        outcome: setup.location("outputMQParmsLocation", "OutputLocalEnvironment.MQ.GET"),
        result: setup.location("resultDataLocation", "ResultRoot"),
        output: setup.location("outputDataLocation", "OutputRoot"),
        no_message: setup.exit("noMessage"),
    }))
}

impl Node for MqGet {
    fn evaluate(&self, context: &mut Context, input: Assembly) -> Result<()> {
        let (queue, mut request) = self.request(context, input)?;
        let channel =
            self.connection.channel(context.flow, context.worker, self.mode != Mode::No || self.browse.is_some())?;
        // Each input message browses from the start.
        if self.browse.is_some() && !channel.browsed.iter().any(|browsed| browsed == queue.name()) {
            channel.browsed.push(queue.name().into());
            request.browse = Some(Browse::First);
        }
        let got = channel.get(&queue, &request)?;
        let (mut output, is_found) = (self.output_from(context, input)?, got.is_some());
        if let Some(message) = got {
            let root = self.receive(context, &queue, message)?;
            self.place(context, Assembly { root, ..input }, &mut output)?;
        }
        if self.is_made(self.outcome.top) {
            let tree = &mut context.vm.tree;
            let outcome = self.outcome.create(tree, output)?;
            paths::set(tree, outcome, &["CC"], Value::Integer(if is_found { 0 } else { 2 }))?;
            paths::set(tree, outcome, &["RC"], if is_found { 0 } else { NO_MESSAGE_AVAILABLE })?;
            paths::set(tree, outcome, &["Browsed"], is_found && self.browse.is_some())?;
        }
        context.propagate(if is_found { Exit::OUT } else { self.no_message }, output)
    }
}

impl MqGet {
    fn request(&self, context: &mut Context, input: Assembly) -> Result<(Destination, Get)> {
        let (message_id, correlation_id) = match &self.mqmd {
            _ if !self.by_message_id && !self.by_correlation_id => Default::default(),
            None => Outgoing::read(context, input.root).map(|it| (it.header.message_id, it.header.correlation_id))?,
            Some(location) => {
                let tree = &mut context.vm.tree;
                let mqmd = location.find(tree, input)?;
                let mut id = |name| mqmd.map_or(Ok(None), |mqmd| id_of(paths::value(tree, mqmd, &[name])?));
                (id("MsgId")?.unwrap_or_default(), id("CorrelId")?.unwrap_or_default())
            }
        };
        let (tree, mut queue, mut wait_millis) = (&mut context.vm.tree, None, None);
        if let Some(parameters) = self.parameters.find(tree, input)? {
            queue = paths::text(tree, parameters, &["QueueName"])?;
            wait_millis = paths::integer(tree, parameters, &["MQGMO", "WaitInterval"])?;
            for name in ["Options", "MatchOptions"] {
                if paths::find(tree, parameters, &["MQGMO", name])?.is_some() {
                    return Err(Exception::recoverable(2211, format!("MQGMO.{name} is not supported")));
                }
            }
        }
        let request = Get {
            // MQWI_UNLIMITED is -1.
            wait: u64::try_from(wait_millis.unwrap_or(self.wait_millis)).map_or(Duration::MAX, Duration::from_millis),
            browse: self.browse,
            message_id: if self.by_message_id { message_id } else { Vec::new() },
            correlation_id: if self.by_correlation_id { correlation_id } else { Vec::new() },
            only_persistent_is_transacted: self.mode == Mode::Automatic,
            ..Get::default()
        };
        match queue.as_deref().unwrap_or(&self.queue).trim() {
            "" => Err(Exception::recoverable(2211, "no queue is named, on the node or in MQ.GET.QueueName")),
            queue => Ok((Destination::queue(queue), request)),
        }
    }

    /// The trees that leave the node, before the result is put in them.
    fn output_from(&self, context: &mut Context, input: Assembly) -> Result<Assembly> {
        let mut output = input;
        match self.copied {
            _ if !self.makes_message => {}
            Copied::Everything => output = context.copy_root(output)?,
            Copied::Nothing => output.root = context.vm.tree.new_root(DomainId::MESSAGE),
            Copied::Headers => {
                output.root = context.vm.tree.new_root(DomainId::MESSAGE);
                stored::copy_headers(&mut context.vm.tree, output.root, input.root)?;
            }
        }
        match self.copies_local_environment {
            _ if !self.makes_local_environment => Ok(output),
            true => context.copy_local_environment(output),
            false => Ok(Assembly { local_environment: context.vm.tree.new_root(DomainId::NONE), ..output }),
        }
    }

    /// Whether changes to a tree leave the node.
    fn is_made(&self, top: Top) -> bool {
        match top {
            Top::Root | Top::Body => self.makes_message,
            Top::LocalEnvironment => self.makes_local_environment,
            Top::Environment => true,
            Top::ExceptionList => false,
        }
    }

    /// Gives ResultRoot.
    fn receive(&self, context: &mut Context, from: &Destination, message: Message) -> Result<NodeId> {
        let root =
            self.reading.tree_of(&mut context.vm.tree, from, &message, self.mode.or(message.header.persistent))?;
        context.worker.local::<Received>().got = Some(Received::as_in_a_tree(message.header));
        Ok(root)
    }

    fn place(&self, context: &mut Context, result: Assembly, output: &mut Assembly) -> Result<()> {
        let tree = &mut context.vm.tree;
        match self.result.find(tree, result)?.filter(|_| self.is_made(self.output.top)) {
            Some(part) if part == result.root && self.output.is_whole(Top::Root) => output.root = part,
            Some(part) => self.output.create(tree, *output).and_then(|target| tree.copy(target, part))?,
            None => {}
        }
        Ok(())
    }
}
