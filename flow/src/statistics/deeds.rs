//! One thread's part of the activity log: a ring that it writes with no lock, and that others may read meanwhile.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};

const SLOTS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Deed {
    /// A reading of the flow's clock.
    pub(super) began: u64,
    pub elapsed: u64,
    pub node: usize,
    pub kind: DeedKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeedKind {
    Message {
        size: u64,
        is_committed: bool,
    },
    /// A node that sends or fetches has run.
    Outside {
        has_failed: bool,
    },
}

pub(super) struct Deeds {
    slots: Box<[[AtomicU64; 4]; SLOTS]>,
    /// How many have been written whole. The next may be half written, over the oldest.
    count: AtomicU64,
}

impl Default for Deeds {
    fn default() -> Self {
        Self { slots: Box::new(std::array::from_fn(|_| Default::default())), count: AtomicU64::new(0) }
    }
}

impl Deeds {
    #[inline]
    pub fn add(&self, Deed { began, elapsed, node, kind }: Deed) {
        let (size, tag) = match kind {
            DeedKind::Message { size, is_committed } => (size, u64::from(is_committed)),
            DeedKind::Outside { has_failed } => (0, 2 + u64::from(has_failed)),
        };
        let count = self.count.load(Relaxed);
        // Whoever sees one of these words also sees the count that came before.
        fence(Release);
        for (word, value) in self.slot(count).iter().zip([began, elapsed, size, (node as u64) << 2 | tag]) {
            word.store(value, Relaxed);
        }
        self.count.store(count + 1, Release);
    }

    /// The oldest first, without those that were written over while they were read.
    pub fn latest(&self) -> Vec<Deed> {
        let oldest = |count: u64| (count + 1).saturating_sub(SLOTS as u64);
        let count = self.count.load(Acquire);
        let read = |number| {
            let [began, elapsed, size, last] = self.slot(number).each_ref().map(|word| word.load(Relaxed));
            let kind = match last & 3 {
                tag @ ..2 => DeedKind::Message { size, is_committed: tag == 1 },
                tag => DeedKind::Outside { has_failed: tag == 3 },
            };
            Deed { began, elapsed, node: (last >> 2) as usize, kind }
        };
        let mut deeds: Vec<_> = (oldest(count)..count).map(read).collect();
        fence(Acquire);
        let spoilt = (oldest(self.count.load(Relaxed)) - oldest(count)) as usize;
        deeds.split_off(spoilt.min(deeds.len()))
    }

    #[inline]
    fn slot(&self, number: u64) -> &[AtomicU64; 4] {
        &self.slots[number as usize % SLOTS]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn deed(number: u64) -> Deed {
        let kinds = [
            DeedKind::Message { size: number, is_committed: number % 4 < 2 },
            DeedKind::Outside { has_failed: number % 4 < 2 },
        ];
        Deed { began: number, elapsed: number * 3, node: number as usize, kind: kinds[number as usize % 2] }
    }

    #[test]
    fn a_reader_gets_only_whole_deeds_and_in_the_end_the_latest() {
        const COUNT: u64 = 200_000;
        let deeds = Deeds::default();
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| (0..COUNT).for_each(|number| deeds.add(deed(number))));
            while !writer.is_finished() {
                let read = deeds.latest();
                assert!((0..).zip(&read).all(|(place, found)| *found == deed(read[0].began + place)));
            }
        });
        assert_eq!(deeds.latest(), (COUNT - 255..COUNT).map(deed).collect::<Vec<_>>());
    }
}
