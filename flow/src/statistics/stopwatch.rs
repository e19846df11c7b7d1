//! Elapsed and processor time, cheaply enough to take between any two nodes.

use std::ops::{Add, AddAssign};

use cpu_time::ThreadTime;

/// A thread's processor time takes a system call to read. A lap of fewer nanoseconds than this has had no time to wait
/// for anything, so it is taken to have been spent on the processor. The next longer lap corrects any error.
const SHORT: u64 = 50_000;

/// In nanoseconds.
#[derive(Clone, Copy, Default)]
pub struct Times {
    pub elapsed: u64,
    pub cpu: u64,
}

/// It stays on the thread that made it.
pub struct Stopwatch {
    clock: quanta::Clock,
    /// The clock's reading when the current lap began.
    pub reading: u64,
    /// How much of the thread's processor time has been given to laps.
    charged: u64,
}

impl Stopwatch {
    pub fn start(clock: quanta::Clock) -> Self {
        Self { reading: clock.raw(), clock, charged: processor_time() }
    }

    /// Ends one lap and begins the next.
    #[inline]
    pub fn lap(&mut self) -> Times {
        let began = std::mem::replace(&mut self.reading, self.clock.raw());
        let elapsed = self.clock.delta_as_nanos(began, self.reading);
        let cpu = if elapsed < SHORT { elapsed } else { processor_time().saturating_sub(self.charged).min(elapsed) };
        self.charged += cpu;
        Times { elapsed, cpu }
    }
}

#[cold]
fn processor_time() -> u64 {
    ThreadTime::try_now().map_or(0, |time| time.as_duration().as_nanos() as u64)
}

impl Add for Times {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { elapsed: self.elapsed + other.elapsed, cpu: self.cpu + other.cpu }
    }
}

impl AddAssign for Times {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
