//! JMSReceive: removes or browses a message in the middle of a flow.

use std::time::{Duration, Instant};

use esql_runtime::Result;
use esql_runtime::message::Assembly;

use super::output::Awaited;
use super::{TEMPORARY, named};
use crate::engine::{Context, Exit, Node, Setup};
use crate::location::{Location, Top};
use crate::nodes::mq::incoming::Reading;
use crate::paths;
use crate::queue::jms::id;
use crate::queue::{Browse, Connection, Destination, Get, Message};

/// Where LocalEnvironment may overrule the node.
const OVERRIDES: [&str; 3] = ["Destination", "JMS", "Receive"];

struct JmsReceive {
    connection: Connection,
    queue: Destination,
    reading: Reading,
    is_transacted: bool,
    request: Get,
    result: Location,
    output: Location,
    no_message: Exit,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    setup.only("copyLocalEnvironment", &["true", "yes"]);
    let request = Get {
        wait: Duration::from_millis(setup.number("receiveTimeout", 1000)),
        browse: setup.flag("browse", false).then_some(Browse::First),
        selector: super::selector(setup),
        ..Get::default()
    };
    Some(Box::new(JmsReceive {
        connection: super::connection(setup),
        reading: Reading::of_jms_node(setup),
        is_transacted: super::is_transacted(setup),
        request,
        result: setup.location("resultDataLocation", "$ResultRoot"),
        output: setup.location("outputDataLocation", "$OutputRoot"),
        no_message: setup.exit("noMessage"),
        queue: named(setup.required("sourceQueueName")?),
    }))
}

impl Node for JmsReceive {
    fn evaluate(&self, context: &mut Context, input: Assembly) -> Result<()> {
        let (queue, request) = self.request(context, input)?;
        let got = if queue.name() == TEMPORARY {
            self.reply(context, request)?
        } else {
            self.connection.channel(context.flow, context.worker, self.is_transacted)?.get(&queue, &request)?
        };
        let Some(message) = got else { return context.propagate(self.no_message, input) };
        let root = self.reading.tree_of(&mut context.vm.tree, &queue, &message, self.is_transacted)?;
        let output = match self.result.find(&mut context.vm.tree, Assembly { root, ..input })? {
            Some(part) if part == root && self.output.is_whole(Top::Root) => Assembly { root, ..input },
            Some(part) => {
                let output = context.copy_root(input).and_then(|output| context.copy_local_environment(output))?;
                let target = self.output.create(&mut context.vm.tree, output)?;
                context.vm.tree.copy(target, part).map(|()| output)?
            }
            None => input,
        };
        context.propagate(Exit::OUT, output)
    }
}

impl JmsReceive {
    fn request(&self, context: &mut Context, input: Assembly) -> Result<(Destination, Get)> {
        let (tree, mut queue, mut request) = (&mut context.vm.tree, self.queue.clone(), self.request.clone());
        if let Some(overrides) = paths::find(tree, input.local_environment, &OVERRIDES)? {
            let mut text = |name| paths::text(tree, overrides, &[name]);
            queue = text("sourceQueueName")?.map_or(queue, |name| named(&name));
            request.message_id = id::from_text(&text("JMSMessageID")?.unwrap_or_default());
            request.correlation_id = id::from_text(&text("JMSCorrelationID")?.unwrap_or_default());
            let millis = paths::integer(tree, overrides, &["receiveTimeout"])?;
            request.wait = millis.map_or(request.wait, |millis| Duration::from_millis(millis.max(0) as u64));
        }
        Ok((queue, request))
    }

    /// A reply that came too late for an earlier request is thrown away.
    fn reply(&self, context: &mut Context, request: Get) -> Result<Option<Message>> {
        let (Awaited(ids), started) = (std::mem::take(context.worker.local()), Instant::now());
        let channel = self.connection.channel(context.flow, context.worker, false)?;
        let queue = channel.temporary_queue()?;
        loop {
            let wait = request.wait.saturating_sub(started.elapsed());
            let got = channel.get(&queue, &Get { wait, ..Get::default() })?;
            if got.as_ref().and_then(|it| id::to_text(&it.header.correlation_id)).is_none_or(|id| ids.contains(&id)) {
                return Ok(got);
            }
        }
    }
}
