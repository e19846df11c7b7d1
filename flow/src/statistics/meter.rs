//! What one thread tells of each message and node. All its time goes to one node, or to waiting for a message.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use esql_runtime::{Exception, ExceptionKind, Text};

use super::stopwatch::{Stopwatch, Times};
use super::{Deed, DeedKind, Statistics, Tally};
use crate::engine::{Exit, Role, Target};

pub struct Meter {
    statistics: Arc<Statistics>,
    pub tally: Arc<Tally>,
    watch: Stopwatch,
    /// The clock's reading when the message arrived, and what it has taken since.
    arrived: u64,
    message: Times,
    has_error: bool,
    /// `Environment.Broker.AccountingOrigin`
    pub origin: Option<Text>,
    running: Running,
    /// The nodes upstream of the one that is running.
    suspended: Vec<Running>,
}

/// An invocation of a node.
#[derive(Clone, Copy, Default)]
struct Running {
    own: Times,
    /// The clock's reading when it began, and what the message had taken by then.
    began: u64,
    before: u64,
    has_failed: bool,
}

impl Meter {
    /// For the current thread.
    pub fn new(statistics: &Arc<Statistics>) -> Self {
        statistics.threads.fetch_add(1, Relaxed);
        let (tally, watch) = (statistics.free_tally(), Stopwatch::start(statistics.clock.clone()));
        let (arrived, message, has_error, origin, running, suspended) = Default::default();
        Self { statistics: statistics.clone(), tally, watch, arrived, message, has_error, origin, running, suspended }
    }

    pub fn begin_message(&mut self) {
        let waited = self.watch.lap();
        self.tally.waiting_elapsed.add(waited.elapsed);
        self.tally.waiting_cpu.add(waited.cpu);
        (self.arrived, self.message, self.has_error) = (self.watch.reading, Times::default(), false);
        self.running = Running::default();
        // A panic leaves these behind.
        self.suspended.clear();
        let Statistics { threads, busy_threads, .. } = &*self.statistics;
        self.tally.times_all_busy.add((busy_threads.fetch_add(1, Relaxed) + 1 >= threads.load(Relaxed)).into());
    }

    /// `node` is the input node, whose time includes the commit.
    pub fn end_message(&mut self, node: usize, size: u64, is_committed: bool, peak_fields: usize) {
        self.lap();
        self.statistics.busy_threads.fetch_sub(1, Relaxed);
        let tally = &*self.tally;
        tally.nodes[node].cost.add(self.running.own);
        tally.cost.add(self.message);
        tally.size.add(size);
        tally.backouts.add((!is_committed).into());
        tally.messages_with_errors.add((self.has_error || !is_committed).into());
        tally.peak_fields.raise_to(peak_fields as u64);
        if let Some(origin) = self.origin.take() {
            tally.charge(&origin, self.message);
        }
        let kind = DeedKind::Message { size, is_committed };
        tally.log(Deed { began: self.arrived, elapsed: self.message.elapsed, node, kind });
    }

    #[inline]
    pub fn pass(&self, node: usize, exit: Exit) {
        self.tally.nodes[node].exits[exit.index()].add(1);
    }

    pub fn enter(&mut self, target: &Target) {
        self.lap();
        self.suspended.push(self.running);
        self.running = Running { began: self.watch.reading, before: self.message.elapsed, ..Running::default() };
        self.tally.nodes[target.node].entries[target.entry.index()].add(1);
    }

    pub fn leave(&mut self, &Target { node, wire, .. }: &Target) {
        self.lap();
        let outer = self.suspended.pop().unwrap_or_default();
        let Running { own, began, before, has_failed } = std::mem::replace(&mut self.running, outer);
        self.tally.nodes[node].cost.add(own);
        if let Some(wire) = wire.map(|wire| &self.tally.wires[wire]) {
            wire.count.add(1);
            wire.elapsed.add(self.message.elapsed - before);
        }
        if matches!(self.statistics.nodes[node].0, Role::Output | Role::Request) {
            self.tally.log(Deed { began, elapsed: own.elapsed, node, kind: DeedKind::Outside { has_failed } });
        }
    }

    /// An exception has arisen in `node`, which is running.
    #[cold]
    pub fn fail(&mut self, node: usize, exception: &Exception) {
        (self.has_error, self.running.has_failed) = (true, true);
        self.tally.nodes[node].errors.add(1);
        self.tally.queue_errors.add((exception.root_cause().kind == ExceptionKind::Message).into());
    }

    #[inline]
    fn lap(&mut self) {
        let lap = self.watch.lap();
        self.running.own += lap;
        self.message += lap;
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.statistics.threads.fetch_sub(1, Relaxed);
        self.tally.release();
    }
}
