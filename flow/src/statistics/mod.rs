//! What each flow has done since it was deployed, in a server that keeps statistics.
//!
//! Each thread has a [`Meter`], which writes to a [`Tally`] that no other thread writes to. So counting takes no lock,
//! and a reader adds the tallies up whenever it likes.

mod deeds;
mod meter;
mod stopwatch;
mod tally;

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

pub use deeds::{Deed, DeedKind};
pub use meter::Meter;
pub use tally::{Cost, Counter, NodeTally, ParserTally, Spread, Tally, WireTally};

use crate::engine::{FlowModel, Links, Role};
use crate::locked;

pub struct Statistics {
    pub since: SystemTime,
    clock: quanta::Clock,
    /// For each node, its role and how many entries and exits it has.
    nodes: Vec<(Role, usize, usize)>,
    wires: usize,
    /// One for each thread. That of a thread which has ended passes to the next that starts.
    tallies: Mutex<Vec<Arc<Tally>>>,
    threads: AtomicUsize,
    busy_threads: AtomicUsize,
}

impl Statistics {
    pub(crate) fn new(model: &FlowModel, links: &[Links]) -> Arc<Self> {
        let shape = |(node, links): (usize, &Links)| (model.role(node), links.entries.len(), links.exits.len());
        Arc::new(Self {
            since: SystemTime::now(),
            clock: quanta::Clock::new(),
            nodes: links.iter().enumerate().map(shape).collect(),
            wires: model.wires.len(),
            tallies: Mutex::default(),
            threads: AtomicUsize::new(0),
            busy_threads: AtomicUsize::new(0),
        })
    }

    pub fn of_each_thread(&self) -> Vec<Arc<Tally>> {
        locked(&self.tallies).clone()
    }

    pub fn total(&self) -> Tally {
        let total = self.new_tally();
        self.of_each_thread().iter().for_each(|tally| total.absorb(tally));
        total
    }

    /// The latest deeds of every thread, each with when it began, the oldest first.
    pub fn deeds(&self) -> Vec<(SystemTime, Deed)> {
        let tallies = self.of_each_thread();
        let mut deeds: Vec<_> = tallies.iter().flat_map(|tally| tally.deeds.latest()).collect();
        deeds.sort_by_key(|deed| deed.began);
        let (now, reading) = (SystemTime::now(), self.clock.raw());
        let when = |deed: &Deed| now - Duration::from_nanos(self.clock.delta_as_nanos(deed.began, reading));
        deeds.into_iter().map(|deed| (when(&deed), deed)).collect()
    }

    fn free_tally(&self) -> Arc<Tally> {
        let mut tallies = locked(&self.tallies);
        tallies.iter().find(|tally| tally.take()).cloned().unwrap_or_else(|| {
            let tally = Arc::new(self.new_tally());
            tally.take();
            tallies.push(tally.clone());
            tally
        })
    }

    fn new_tally(&self) -> Tally {
        Tally::new(self.nodes.iter().map(|&(_, entries, exits)| (entries, exits)), self.wires)
    }
}
