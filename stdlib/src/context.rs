//! What operators and functions need from their surroundings: the clock, the time zone and chance.
//!
//! Nothing here is read from the system until an expression asks for it.

use std::time::{Duration, SystemTime};

use chrono::{DateTime, NaiveDateTime, Utc};

/// The passing of time, which a test can replace.
pub trait Clock: Send {
    /// The time in GMT.
    fn now(&self) -> NaiveDateTime;

    /// Waits, and tells whether the whole duration passed.
    fn sleep(&self, duration: Duration) -> bool;

    /// Whether the flow has been asked to stop.
    fn instance_stopping(&self) -> bool {
        false
    }
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> NaiveDateTime {
        DateTime::<Utc>::from(SystemTime::now()).naive_utc()
    }

    fn sleep(&self, duration: Duration) -> bool {
        std::thread::sleep(duration);
        true
    }
}

/// One for each running thread of ESQL.
pub struct Context {
    pub clock: Box<dyn Clock>,
    /// Inside BEGIN ATOMIC, where SLEEP does not wait.
    pub in_atomic: bool,
    random: Option<fastrand::Rng>,
}

impl Default for Context {
    fn default() -> Self {
        Self::new(Box::new(SystemClock))
    }
}

impl Context {
    pub fn new(clock: Box<dyn Clock>) -> Self {
        Self { clock, in_atomic: false, random: None }
    }

    /// Restarts the sequence of `random`, as `RAND(seed)` does.
    pub fn seed_random(&mut self, seed: u64) {
        self.random = Some(fastrand::Rng::with_seed(seed));
    }

    /// From 0 up to 1.
    pub fn random(&mut self) -> f64 {
        self.random.get_or_insert_with(fastrand::Rng::new).f64()
    }
}
