//! What one thread tells of each message and node. All its time goes to one node, or to waiting for a message.
//!
//! Reading the clock twice takes longer than many nodes do. So one that works on the message alone, and has long been
//! quick, is timed only now and then. In between it is given its latest time, out of that of the timed node above it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use esql_runtime::{Exception, ExceptionKind, Text};

use super::stopwatch::{Stopwatch, Times};
use super::{Deed, DeedKind, Statistics, Tally};
use crate::engine::{Exit, Role, Target};

/// A node that has taken fewer nanoseconds than the first, so many times running, goes untimed so often between timings.
const QUICK: u64 = 2_000;
const STREAK: u32 = 100;
const SKIPS: u32 = 31;

pub struct Meter {
    statistics: Arc<Statistics>,
    pub tally: Arc<Tally>,
    watch: Stopwatch,
    /// What the message has taken so far, and how much of that has been given to nodes that have finished.
    message: Times,
    given: u64,
    has_error: bool,
    /// Whether the message counts among the flow's busy threads.
    is_counted: bool,
    /// `Environment.Broker.AccountingOrigin`
    pub origin: Option<Text>,
    /// The innermost invocation that is timed, and those around it.
    running: Running,
    suspended: Vec<Running>,
    paces: Box<[Pace]>,
}

#[derive(Clone, Copy, Default)]
struct Running {
    own: Times,
    /// What untimed nodes have been given of `own`.
    lent: u64,
    /// The clock's reading when it began.
    began: u64,
    has_failed: bool,
}

/// How quick a node has been.
#[derive(Clone, Copy, Default)]
struct Pace {
    latest: u64,
    streak: u32,
    skips_left: u32,
}

/// From [`Meter::enter`], for [`Meter::leave`].
#[derive(Clone, Copy, Default)]
pub struct Visit {
    is_timed: bool,
    given_before: u64,
}

impl Meter {
    /// For the current thread.
    pub fn new(statistics: &Arc<Statistics>) -> Self {
        statistics.threads.fetch_add(1, Relaxed);
        Self {
            statistics: statistics.clone(),
            tally: statistics.free_tally(),
            watch: Stopwatch::start(statistics.clock.clone()),
            message: Times::default(),
            given: 0,
            has_error: false,
            is_counted: false,
            origin: None,
            running: Running::default(),
            suspended: Vec::new(),
            paces: vec![Pace::default(); statistics.nodes.len()].into(),
        }
    }

    #[inline]
    pub fn begin_message(&mut self) {
        let waited = self.watch.lap();
        self.tally.waiting_elapsed.add(waited.elapsed);
        self.tally.waiting_cpu.add(waited.cpu);
        (self.message, self.has_error) = (Times::default(), false);
        self.running = Running { began: self.watch.reading, ..Running::default() };
        let threads = self.statistics.threads.load(Relaxed);
        self.is_counted = threads > 1;
        let is_last = !self.is_counted || self.statistics.busy_threads.fetch_add(1, Relaxed) + 1 >= threads;
        self.tally.times_all_busy.add(is_last.into());
    }

    /// `node` is the input node, whose time includes the commit.
    #[inline]
    pub fn end_message(&mut self, node: usize, size: u64, is_committed: bool, peak_fields: usize) {
        self.lap();
        // A panic leaves nodes unfinished.
        if let Some(input) = self.suspended.first() {
            self.running = *input;
            self.suspended.clear();
        }
        if self.is_counted {
            self.statistics.busy_threads.fetch_sub(1, Relaxed);
        }
        let tally = &*self.tally;
        tally.nodes[node].cost.add(self.running.times());
        tally.cost.add(self.message);
        tally.size.add(size);
        if self.has_error || !is_committed {
            tally.messages_with_errors.add(1);
            tally.backouts.add((!is_committed).into());
        }
        tally.peak_fields.raise_to(peak_fields as u64);
        if self.origin.is_some() {
            tally.charge(&self.origin.take().unwrap_or_default(), self.message);
        }
        let kind = DeedKind::Message { size, is_committed };
        tally.deeds.add(Deed { began: self.running.began, elapsed: self.message.elapsed, node, kind });
    }

    #[inline]
    pub fn pass(&self, node: usize, exit: Exit) {
        self.tally.nodes[node].exits[exit.index()].add(1);
    }

    #[inline]
    pub fn enter(&mut self, target: &Target) -> Visit {
        self.tally.nodes[target.node].entries[target.entry.index()].add(1);
        let skips_left = &mut self.paces[target.node].skips_left;
        let is_timed = skips_left.checked_sub(1).map(|fewer| *skips_left = fewer).is_none();
        if is_timed {
            self.lap();
            self.suspended.push(self.running);
            self.running = Running { began: self.watch.reading, ..Running::default() };
        }
        Visit { is_timed, given_before: self.given }
    }

    #[inline]
    pub fn leave(&mut self, &Target { node, wire, .. }: &Target, visit: Visit) {
        let elapsed = if visit.is_timed {
            self.end_timing(node)
        } else {
            let latest = self.paces[node].latest;
            self.running.lent += latest;
            self.tally.nodes[node].cost.repeat(latest);
            latest
        };
        self.given += elapsed;
        if let Some(wire) = wire.map(|wire| &self.tally.wires[wire]) {
            wire.count.add(1);
            wire.elapsed.add(self.given - visit.given_before);
        }
    }

    /// An exception has arisen in `node`, which is running.
    #[cold]
    pub fn fail(&mut self, node: usize, exception: &Exception) {
        self.has_error = true;
        self.running.has_failed |= self.statistics.nodes[node].0 != Role::Inner;
        self.tally.nodes[node].errors.add(1);
        self.tally.queue_errors.add((exception.root_cause().kind == ExceptionKind::Message).into());
    }

    /// Gives the node's own elapsed time.
    fn end_timing(&mut self, node: usize) -> u64 {
        self.lap();
        let ended = std::mem::replace(&mut self.running, self.suspended.pop().unwrap_or_default());
        let times @ Times { elapsed, .. } = ended.times();
        self.tally.nodes[node].cost.add(times);
        match self.statistics.nodes[node].0 {
            Role::Inner => {
                let streak = if elapsed < QUICK { STREAK.min(self.paces[node].streak + 1) } else { 0 };
                self.paces[node] =
                    Pace { latest: elapsed, streak, skips_left: if streak == STREAK { SKIPS } else { 0 } };
            }
            Role::Output | Role::Request => {
                let kind = DeedKind::Outside { has_failed: ended.has_failed };
                self.tally.deeds.add(Deed { began: ended.began, elapsed, node, kind });
            }
            Role::Input => {}
        }
        elapsed
    }

    #[inline]
    fn lap(&mut self) {
        let lap = self.watch.lap();
        self.running.own += lap;
        self.message += lap;
    }
}

impl Running {
    #[inline]
    fn times(&self) -> Times {
        Times { elapsed: self.own.elapsed.saturating_sub(self.lent), cpu: self.own.cpu.saturating_sub(self.lent) }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.statistics.threads.fetch_sub(1, Relaxed);
        self.tally.release();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Entry, FlowModel, Links, NodeModel};

    #[test]
    fn a_node_that_goes_untimed_is_still_counted_and_given_its_latest_time() {
        let node = |type_name: &str| NodeModel { type_name: type_name.into(), ..NodeModel::default() };
        let model = FlowModel { nodes: vec![node("MQInput"), node("Compute")], ..FlowModel::default() };
        let links = || Links { entries: vec!["in".into()], exits: vec![], targets: vec![], additional_instances: 0 };
        let mut meter = Meter::new(&Statistics::new(&model, &[links(), links()]));
        let target = Target { node: 1, entry: Entry::IN, wire: None };
        meter.paces[1] = Pace { latest: 7, streak: STREAK, skips_left: 3 };
        meter.begin_message();
        let mut visit = || {
            let visit = meter.enter(&target);
            meter.leave(&target, visit);
            let cost = &meter.tally.nodes[1].cost;
            (visit.is_timed, cost.count.get(), cost.elapsed.total.get())
        };
        assert_eq!([visit(), visit(), visit()], [(false, 1, 7), (false, 2, 14), (false, 3, 21)]);
        std::assert_matches!(visit(), (true, 4, 21..));
        assert_eq!(meter.running.lent, 21);
    }
}
