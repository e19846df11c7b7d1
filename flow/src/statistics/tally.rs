//! The counts of one thread, or the sum of several. Times are in nanoseconds, and sizes in bytes.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use esql_runtime::domain::DomainId;
use esql_runtime::tree::{ParserEvent, ParserWatch};

use super::deeds::Deeds;
use super::stopwatch::Times;
use crate::locked;

/// Origins come from messages, so there must be an end to them. Later ones count as `Other`.
const MOST_ORIGINS: usize = 1000;
const LONGEST_ORIGIN: usize = 100;

#[derive(Default)]
pub struct Tally {
    is_taken: AtomicBool,
    /// Of whole messages, from their arrival to their commit.
    pub cost: Cost,
    pub size: Spread,
    /// Between messages.
    pub waiting_elapsed: Counter,
    pub waiting_cpu: Counter,
    /// Messages that were rolled back. The others were committed.
    pub backouts: Counter,
    pub messages_with_errors: Counter,
    pub queue_errors: Counter,
    /// Messages whose arrival left the flow no idle thread.
    pub times_all_busy: Counter,
    pub peak_fields: Counter,
    /// As in the flow's model.
    pub nodes: Box<[NodeTally]>,
    pub wires: Box<[WireTally]>,
    /// In the order of [`DomainId::all`].
    pub parsers: Box<[ParserTally]>,
    /// By `Environment.Broker.AccountingOrigin`, for the messages that set it.
    pub origins: Mutex<BTreeMap<String, Cost>>,
    pub(super) deeds: Deeds,
}

#[derive(Default)]
pub struct NodeTally {
    /// Without the nodes downstream.
    pub cost: Cost,
    /// Exceptions that arose in it.
    pub errors: Counter,
    /// The messages at each terminal, as in [`Links`](crate::engine::Links).
    pub entries: Box<[Counter]>,
    pub exits: Box<[Counter]>,
}

#[derive(Default)]
pub struct WireTally {
    pub count: Counter,
    /// The time of everything downstream.
    pub elapsed: Counter,
}

#[derive(Default)]
pub struct ParserTally {
    pub reads: Counter,
    pub failed_reads: Counter,
    pub writes: Counter,
    pub failed_writes: Counter,
    pub largest_read: Counter,
    pub largest_written: Counter,
}

/// How often something has finished, and how long it took.
#[derive(Default)]
pub struct Cost {
    pub count: Counter,
    pub elapsed: Spread,
    pub cpu: Spread,
}

#[derive(Default)]
pub struct Spread {
    pub total: Counter,
    pub most: Counter,
    /// With its bits inverted, so that it starts at 0 and only rises.
    least: Counter,
}

/// Only one thread may change it.
#[derive(Default)]
pub struct Counter(AtomicU64);

impl Tally {
    /// `nodes` gives the numbers of entries and exits of each.
    pub(super) fn new(nodes: impl Iterator<Item = (usize, usize)>, wires: usize) -> Self {
        let node = |(entries, exits)| NodeTally { entries: zeros(entries), exits: zeros(exits), ..Default::default() };
        let parsers = zeros(DomainId::all().count());
        Self { nodes: nodes.map(node).collect(), wires: zeros(wires), parsers, ..Self::default() }
    }

    /// Whether it was free for a thread to write to. It no longer is.
    pub(super) fn take(&self) -> bool {
        !self.is_taken.swap(true, SeqCst)
    }

    pub(super) fn release(&self) {
        self.is_taken.store(false, SeqCst);
    }

    pub(super) fn charge(&self, origin: &str, times: Times) {
        let (mut origins, origin) = (locked(&self.origins), &origin[..origin.floor_char_boundary(LONGEST_ORIGIN)]);
        match origins.get(origin) {
            Some(cost) => cost.add(times),
            None => {
                let name = if origins.len() < MOST_ORIGINS { origin } else { "Other" };
                origins.entry(name.into()).or_default().add(times);
            }
        }
    }

    pub fn commits(&self) -> u64 {
        self.cost.count.get().saturating_sub(self.backouts.get())
    }

    pub fn errors(&self) -> u64 {
        self.nodes.iter().map(|node| node.errors.get()).sum()
    }

    pub(super) fn absorb(&self, other: &Self) {
        self.cost.absorb(&other.cost);
        self.size.absorb(&other.size);
        add_each(self.sums(), other.sums());
        for (own, other) in self.nodes.iter().zip(&other.nodes) {
            own.cost.absorb(&other.cost);
            own.errors.add(other.errors.get());
            add_each(&own.entries, &other.entries);
            add_each(&own.exits, &other.exits);
        }
        for (own, other) in self.wires.iter().zip(&other.wires) {
            add_each([&own.count, &own.elapsed], [&other.count, &other.elapsed]);
        }
        self.parsers.iter().zip(&other.parsers).for_each(|(own, other)| own.absorb(other));
        let mut origins = locked(&self.origins);
        locked(&other.origins).iter().for_each(|(name, cost)| origins.entry(name.clone()).or_default().absorb(cost));
    }

    fn sums(&self) -> [&Counter; 7] {
        let Self { waiting_elapsed, waiting_cpu, backouts, messages_with_errors, queue_errors, .. } = self;
        [
            waiting_elapsed,
            waiting_cpu,
            backouts,
            messages_with_errors,
            queue_errors,
            &self.times_all_busy,
            &self.peak_fields,
        ]
    }
}

impl ParserWatch for Tally {
    fn note(&self, domain: DomainId, event: ParserEvent) {
        let parser = &self.parsers[domain.index()];
        let (count, size) = match event {
            ParserEvent::Read { bytes } => (&parser.reads, Some((&parser.largest_read, bytes))),
            ParserEvent::Wrote { bytes } => (&parser.writes, Some((&parser.largest_written, bytes))),
            ParserEvent::FailedRead => (&parser.failed_reads, None),
            ParserEvent::FailedWrite => (&parser.failed_writes, None),
        };
        count.add(1);
        size.into_iter().for_each(|(largest, bytes)| largest.raise_to(bytes));
    }
}

impl ParserTally {
    pub fn is_used(&self) -> bool {
        self.sums().iter().any(|count| count.get() > 0)
    }

    pub fn absorb(&self, other: &Self) {
        add_each(self.sums(), other.sums());
        self.largest_read.raise_to(other.largest_read.get());
        self.largest_written.raise_to(other.largest_written.get());
    }

    fn sums(&self) -> [&Counter; 4] {
        [&self.reads, &self.failed_reads, &self.writes, &self.failed_writes]
    }
}

impl Cost {
    #[inline]
    pub(super) fn add(&self, times: Times) {
        self.count.add(1);
        self.elapsed.add(times.elapsed);
        self.cpu.add(times.cpu);
    }

    /// Once more, in a time that has been added before, all of it on the processor.
    #[inline]
    pub(super) fn repeat(&self, time: u64) {
        self.count.add(1);
        self.elapsed.total.add(time);
        self.cpu.total.add(time);
    }

    fn absorb(&self, other: &Self) {
        self.count.add(other.count.get());
        self.elapsed.absorb(&other.elapsed);
        self.cpu.absorb(&other.cpu);
    }
}

impl Spread {
    /// 0 until there is one.
    pub fn least(&self) -> u64 {
        (!self.least.get()).min(self.most.get())
    }

    #[inline]
    pub(super) fn add(&self, amount: u64) {
        self.total.add(amount);
        self.most.raise_to(amount);
        self.least.raise_to(!amount);
    }

    fn absorb(&self, other: &Self) {
        self.total.add(other.total.get());
        self.most.raise_to(other.most.get());
        self.least.raise_to(other.least.get());
    }
}

impl Counter {
    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline]
    pub(super) fn add(&self, amount: u64) {
        self.0.store(self.get().wrapping_add(amount), Relaxed);
    }

    #[inline]
    pub(super) fn raise_to(&self, amount: u64) {
        if amount > self.get() {
            self.0.store(amount, Relaxed);
        }
    }
}

fn zeros<T: Default>(count: usize) -> Box<[T]> {
    (0..count).map(|_| T::default()).collect()
}

fn add_each<'a>(own: impl IntoIterator<Item = &'a Counter>, other: impl IntoIterator<Item = &'a Counter>) {
    own.into_iter().zip(other).for_each(|(own, other)| own.add(other.get()));
}
