//! AggregateReply.

use std::time::Duration;

use esql_runtime::domain::DomainId;
use esql_runtime::message::{Assembly, Properties};
use esql_runtime::{Exception, Result, Value};
use serde::de::DeserializeOwned;

use super::Ledger;
use crate::engine::{Context, Entry, Exit, Input, Instance, Node, Poll, Setup, Source};
use crate::nodes::mq::{note_stored_input, outgoing::Outgoing};
use crate::paths;
use crate::queue::{Backout, Destination, Get, Message, Queues, now_millis, outage_only, significant, stored};

/// A timeout is noticed at most this late.
const TICK: Duration = Duration::from_millis(50);
/// A request that is put outside the transaction can be answered before its note commits, so an unknown reply is held
/// for at least this many milliseconds.
const GRACE: i64 = 1000;

struct AggregateReply {
    ledger: Ledger,
    unknown_millis: i64,
    is_transactional: bool,
    timeout: Exit,
    unknown: Exit,
}

struct Matcher<'a> {
    node: &'a AggregateReply,
    backout: Backout,
    /// The end of the last unknown reply's grace.
    busy_until: i64,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    setup.entry("control");
    Some(Box::new(AggregateReply {
        unknown_millis: GRACE.max((setup.number("unsolicitedTimeout", 0.0) * 1000.0f64) as i64),
        is_transactional: setup.flag("transactionMode", true),
        timeout: setup.exit("timeout"),
        unknown: setup.exit("unknown"),
        ledger: Ledger::new(setup.required("aggregateName")?),
    }))
}

impl Node for AggregateReply {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        // What arrives at Control is not needed, as the fan-out has stored it.
        if context.entry == Entry::IN {
            let mut reply = stored::pack(&mut context.vm.tree, message.root)?;
            reply.header.correlation_id = Outgoing::read(context, message.root)?.header.correlation_id;
            self.ledger.connection.transacted(context)?.put(&self.ledger.arrived, reply)?;
        }
        Ok(())
    }

    fn as_input(&self) -> Option<&dyn Input> {
        Some(self)
    }
}

impl Input for AggregateReply {
    fn open<'a>(&'a self, instance: &mut Instance) -> Result<Box<dyn Source + 'a>> {
        let backout = instance.at.flow.server.service::<Queues>()?.backout(self.ledger.matched.name());
        note_stored_input(&mut instance.worker, self.is_transactional);
        Ok(Box::new(Matcher { node: self, backout, busy_until: 0 }))
    }

    fn threads(&self, _configured: usize) -> usize {
        1
    }
}

impl Source for Matcher<'_> {
    fn poll(&mut self, instance: &mut Instance) -> Result<Poll> {
        let ledger = &self.node.ledger;
        let due = Get { only_due: true, ..Get::default() };
        let waiting = Get { wait: instance.patience(TICK), ..Get::default() };
        let channel = ledger.connection.channel(&instance.at.flow, &mut instance.worker, true)?;
        let mut found = None;
        // Replies go before timeouts, so that those which came in time count after a restart too.
        for (queue, request) in [
            (&ledger.unknown, &due),
            (&ledger.arrived, &Get::default()),
            (&ledger.tallies, &due),
            (&ledger.arrived, &waiting),
        ] {
            if let Some(message) = channel.get(queue, request)? {
                found = Some((queue, message));
                break;
            }
        }
        let Some((queue, message)) = found else {
            return Ok(if now_millis() < self.busy_until { Poll::Busy } else { Poll::Idle });
        };
        let is_spent = self.backout.tries(&message.header) >= self.backout.threshold;
        let outcome = instance.transact(message.body.len(), |context| match queue == &ledger.tallies {
            true => self.finish(context, self.node.timeout, &message.header.message_id, None, is_spent),
            false => self.place(context, message, is_spent),
        });
        outage_only(outcome).map(|()| Poll::Busy)
    }
}

impl Matcher<'_> {
    fn place(&mut self, context: &mut Context, mut reply: Message, is_spent: bool) -> Result<()> {
        let ledger = &self.node.ledger;
        let channel = ledger.connection.transacted(context)?;
        let by_reply = Get { correlation_id: reply.header.correlation_id.clone(), ..Get::default() };
        let has_id = !significant(&by_reply.correlation_id).is_empty();
        let Some(note) = has_id.then(|| channel.get(&ledger.notes, &by_reply)).transpose()?.flatten() else {
            return self.hold(context, reply, is_spent);
        };
        let id = note.header.message_id.clone();
        let Some(mut tally) = channel.get(&ledger.tallies, &of_aggregation(&id))? else {
            // Another process is at work on this aggregation.
            channel.put(&ledger.notes, note)?;
            return self.hold(context, reply, is_spent);
        };
        reply.header.message_id.clone_from(&id);
        reply.header.set_state(&state::<String>(&note)?);
        match state::<usize>(&tally)? {
            ..=1 => self.finish(context, Exit::OUT, &id, Some(reply), is_spent),
            to_come => {
                tally.header.set_state(&(to_come - 1));
                channel.put(&ledger.tallies, tally).and_then(|_| channel.put(&ledger.matched, reply)).map(drop)
            }
        }
    }

    /// Looks again, ever less often, for the request of an unknown reply, until its time is up.
    fn hold(&mut self, context: &mut Context, mut reply: Message, is_spent: bool) -> Result<()> {
        let (node, now, arrived) = (self.node, now_millis(), reply.header.put_time);
        let deadline = arrived.saturating_add(node.unknown_millis);
        if now < deadline {
            self.busy_until = self.busy_until.max(arrived + GRACE);
            reply.header.due = Some(deadline.min(now + (now - arrived).clamp(10, GRACE)));
            return node.ledger.connection.transacted(context)?.put(&node.ledger.unknown, reply).map(drop);
        }
        if is_spent {
            return self.back_out(context, &node.ledger.unknown, vec![reply]);
        }
        let message = Assembly::new(&mut context.vm.tree);
        stored::unpack(&mut context.vm.tree, message.root, &reply)?;
        send(context, node.unknown, message, "it answers no request that is known")
    }

    /// Ends an aggregation whose tally has been taken.
    fn finish(
        &self,
        context: &mut Context,
        exit: Exit,
        id: &[u8],
        last: Option<Message>,
        is_spent: bool,
    ) -> Result<()> {
        let (ledger, request, mut replies) = (&self.node.ledger, of_aggregation(id), Vec::new());
        let channel = ledger.connection.transacted(context)?;
        while channel.get(&ledger.notes, &request)?.is_some() {}
        while let Some(reply) = channel.get(&ledger.matched, &request)? {
            replies.push(reply);
        }
        replies.extend(last);
        if is_spent {
            return self.back_out(context, &ledger.matched, replies);
        }
        let tree = &mut context.vm.tree;
        let message = Assembly::new(tree);
        // IBM's recordings have no value in any other field.
        let properties = Properties::default().add_to(tree, message.root);
        paths::children(tree, properties)?.into_iter().for_each(|field| tree.set_value(field, Value::Null));
        paths::set(tree, properties, &["ReplyProtocol"], "MQ")?;
        let body = tree.append_folder(message.root, "ComIbmAggregateReplyBody");
        for reply in &replies {
            let folder = tree.append_folder(body, &state::<String>(reply)?);
            tree.set_domain(folder, DomainId::MESSAGE);
            stored::unpack(tree, folder, reply)?;
        }
        send(context, exit, message, "an aggregation has ended")
    }

    fn back_out(&self, context: &mut Context, from: &Destination, replies: Vec<Message>) -> Result<()> {
        let flow = context.flow;
        let channel = self.node.ledger.connection.transacted(context)?;
        replies.into_iter().try_for_each(|reply| channel.back_out(flow, &self.backout, from, reply))
    }
}

fn send(context: &mut Context, exit: Exit, message: Assembly, what: &str) -> Result<()> {
    message.pin(&mut context.vm.tree);
    match context.is_wired(exit) {
        true => context.propagate_and_catch(exit, message),
        false => context.propagate_or_log(exit, message, format_args!("{what}")),
    }
}

fn of_aggregation(id: &[u8]) -> Get {
    Get { message_id: id.into(), ..Get::default() }
}

fn state<T: DeserializeOwned>(message: &Message) -> Result<T> {
    message.header.state().map_err(|error| Exception::recoverable(4402, format!("cannot read an aggregation: {error}")))
}
