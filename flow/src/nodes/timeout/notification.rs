//! TimeoutNotification: fires at an interval of its own, or as TimeoutControl nodes ask.

use std::time::Duration;

use esql_runtime::Result;
use esql_runtime::message::{Assembly, Properties};

use super::{Request, Timers};
use crate::engine::{Context, Exit, Input, Instance, Node, Poll, Setup, Source};
use crate::nodes::mq::note_stored_input;
use crate::paths;
use crate::queue::{Backout, Get, Message, Queues, now_millis, outage_only, stored};

/// A controlled timer fires at most this late.
const TICK: Duration = Duration::from_millis(100);

struct TimeoutNotification {
    timers: Timers,
    identifier: String,
    /// In seconds. `None` if it is controlled.
    interval: Option<i64>,
    is_transactional: bool,
}

struct Automatic<'a> {
    node: &'a TimeoutNotification,
    request: Request,
}

struct Controlled<'a> {
    node: &'a TimeoutNotification,
    backout: Backout,
    /// The times before this were missed.
    started: i64,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    // A stored message is parsed as it was when it was stored.
    setup.parser_options();
    setup.only("validateMaster", &["none", "inherit"]);
    let interval = setup.number("timeoutInterval", std::num::NonZeroU32::MIN).get().into();
    let modes = [("yes", true), ("automatic", true), ("no", false)];
    Some(Box::new(TimeoutNotification {
        timers: Timers::new(setup),
        identifier: setup.text("uniqueIdentifier").unwrap_or_default().into(),
        interval: setup
            .choice("operationMode", true, &[("automatic", true), ("controlled", false)])
            .then_some(interval),
        is_transactional: setup.choice("transactionMode", true, &modes),
    }))
}

impl Node for TimeoutNotification {
    fn as_input(&self) -> Option<&dyn Input> {
        Some(self)
    }
}

impl Input for TimeoutNotification {
    fn open<'a>(&'a self, instance: &mut Instance) -> Result<Box<dyn Source + 'a>> {
        note_stored_input(&mut instance.worker, self.is_transactional);
        let Some(interval) = self.interval else {
            let backout = instance.at.flow.server.service::<Queues>()?.backout(self.timers.schedule.name());
            return Ok(Box::new(Controlled { node: self, backout, started: now_millis() }));
        };
        let request = Request {
            identifier: self.identifier.clone(),
            is_cancel: false,
            start: now_millis(),
            interval,
            count: -1,
            ignores_missed: true,
            allows_overwrite: true,
            passed: 0,
        };
        Ok(Box::new(Automatic { node: self, request }))
    }

    fn threads(&self, _configured: usize) -> usize {
        1
    }
}

impl TimeoutNotification {
    fn fire(&self, context: &mut Context, request: &Request, stored: Option<&Message>) -> Result<()> {
        let tree = &mut context.vm.tree;
        let message = Assembly::new(tree);
        message.pin(tree);
        stored.map_or(Ok(()), |stored| stored::unpack(tree, message.root, stored))?;
        if tree.child_named(message.root, "Properties")?.is_none() {
            let properties = Properties { creation_time: chrono::Utc::now().naive_utc(), ..Properties::default() };
            let properties = properties.add_to(tree, message.root);
            tree.attach(properties, message.root, esql_runtime::tree::Position::FirstChild)?;
        }
        paths::set(tree, message.root, &["Properties", "Transactional"], self.is_transactional)?;
        request.describe(tree, message.local_environment)?;
        context.propagate_and_catch(Exit::OUT, message)
    }
}

impl Source for Automatic<'_> {
    fn poll(&mut self, instance: &mut Instance) -> Result<Poll> {
        // `--until-idle` would otherwise never end for a flow that takes longer than the interval.
        let is_over = instance.at.flow.server.until_idle && self.request.passed > 0;
        let left = self.request.due().filter(|_| !is_over).unwrap_or(i64::MAX) - now_millis();
        if left > 0 {
            instance.wait(Duration::from_millis(left.unsigned_abs()).min(Duration::from_secs(1)));
            return Ok(Poll::Idle);
        }
        // A failure has been logged, and there is nothing to try again.
        _ = instance.transact(0, |context| self.node.fire(context, &self.request, None));
        self.request.passed += 1;
        self.request.skip_until(now_millis());
        Ok(Poll::Busy)
    }
}

impl Source for Controlled<'_> {
    fn poll(&mut self, instance: &mut Instance) -> Result<Poll> {
        let (timers, wait) = (&self.node.timers, instance.patience(TICK));
        let channel = timers.connection.channel(&instance.at.flow, &mut instance.worker, true)?;
        let mut request = channel.get(&timers.requests, &Get::default())?;
        if request.is_none() {
            if let Some(due) = channel.get(&timers.schedule, &Get { only_due: true, ..Get::default() })? {
                return outage_only(instance.transact(due.body.len(), |context| self.fire(context, due)))
                    .map(|()| Poll::Busy);
            }
            request = channel.get(&timers.requests, &Get { wait, ..Get::default() })?;
        }
        let Some(request) = request else { return Ok(Poll::Idle) };
        instance.transact(0, |context| self.apply(context, request)).map(|()| Poll::Busy)
    }
}

impl Controlled<'_> {
    fn apply(&self, context: &mut Context, message: Message) -> Result<()> {
        let (timers, request) = (&self.node.timers, Request::of(&message.header)?);
        timers.connection.transacted(context)?.get(&timers.schedule, &request.namesakes(None))?;
        if request.is_cancel { Ok(()) } else { self.schedule(context, &request, message) }
    }

    fn fire(&self, context: &mut Context, message: Message) -> Result<()> {
        let (timers, flow, mut request) = (&self.node.timers, context.flow, Request::of(&message.header)?);
        request.skip_until(self.started);
        if request.due().is_some_and(|due| due <= now_millis()) {
            if self.backout.tries(&message.header) < self.backout.threshold {
                self.node.fire(context, &request, Some(&message))?;
            } else {
                timers.connection.transacted(context)?.back_out(
                    flow,
                    &self.backout,
                    &timers.schedule,
                    message.clone(),
                )?;
            }
            request.passed += 1;
        }
        self.schedule(context, &request, message)
    }

    fn schedule(&self, context: &mut Context, request: &Request, mut message: Message) -> Result<()> {
        let timers = &self.node.timers;
        message.header.due = request.due();
        message.header.set_state(request);
        if message.header.due.is_some() {
            timers.connection.transacted(context)?.put(&timers.schedule, message)?;
        }
        Ok(())
    }
}
