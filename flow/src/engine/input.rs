//! How an input node gets work. The engine gives it threads; each opens a [`Source`] and polls it until the flow stops.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use esql_runtime::Result;

use super::Instance;
use crate::locked;

pub trait Input: Sync {
    /// Called on each thread. After an error, here or from `poll`, the engine logs it, waits, and opens again.
    fn open<'a>(&'a self, instance: &mut Instance) -> Result<Box<dyn Source + 'a>>;

    /// How many threads to run, when one and the additional instances make `configured`.
    fn threads(&self, configured: usize) -> usize {
        configured
    }

    /// Called once [`Instance::stop`] is set, to end any `poll` that is waiting for work.
    fn wake(&self) {}
}

/// One thread's hold on where its messages come from.
pub trait Source {
    /// Processes what is waiting, with [`Instance::process`]; one message is enough. If nothing is, it waits for at
    /// most [`Instance::patience`]. A message that fails is no error here: an error means that the source is broken.
    fn poll(&mut self, instance: &mut Instance) -> Result<Poll>;

    /// The flow is stopping. This is the last chance to process what has been taken and would be lost.
    fn close(&mut self, _instance: &mut Instance) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Poll {
    /// It did some work, or knows of some that `--until-idle` must wait for, such as a file that is still growing.
    Busy,
    /// Nothing is waiting.
    Idle,
}

/// A signal that is set once.
#[derive(Default)]
pub struct Stop {
    is_set: AtomicBool,
    lock: Mutex<()>,
    changed: Condvar,
}

impl Stop {
    pub fn set(&self) {
        let _guard = locked(&self.lock);
        self.is_set.store(true, Ordering::SeqCst);
        self.changed.notify_all();
    }

    pub fn is_set(&self) -> bool {
        self.is_set.load(Ordering::SeqCst)
    }

    /// Sleeps, but wakes when the signal is set.
    pub fn sleep(&self, duration: Duration) {
        drop(self.changed.wait_timeout_while(locked(&self.lock), duration, |()| !self.is_set()));
    }
}
