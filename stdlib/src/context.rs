//! What operators and functions need from their surroundings: the clock, the time zone and chance.
//!
//! Nothing here is read from the system until an expression asks for it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, NaiveDateTime, SubsecRound, TimeDelta, Utc};
use esql_runtime::{Exception, Result, Text};

use crate::{Format, Zone, errors};

/// How many FORMAT patterns that were computed at run time stay compiled.
const CACHED_FORMATS: usize = 16;
/// A buffer for building text that has grown past this is given up.
const SCRATCH_LIMIT: usize = 4096;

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
        // In short naps, so that Ctrl-C at a prompt ends it.
        let started = std::time::Instant::now();
        while let Some(left) = duration.checked_sub(started.elapsed()) {
            if esql_runtime::interrupt::check().is_err() {
                return false;
            }
            std::thread::sleep(left.min(Duration::from_millis(100)));
        }
        true
    }
}

/// One for each running thread of ESQL.
pub struct Context {
    pub clock: Box<dyn Clock>,
    /// Inside BEGIN ATOMIC, where SLEEP does not wait.
    pub in_atomic: bool,
    zone: Option<Zone>,
    /// The clock and the zone's offset as the running node first saw them.
    reading: Option<NaiveDateTime>,
    offset: Option<TimeDelta>,
    random: Option<fastrand::Rng>,
    /// Apart from `random`, so that `RAND(seed)` never makes UUIDs repeat.
    seeded_uuids: Option<fastrand::Rng>,
    /// Unused randomness from the operating system, which is asked for many UUIDs at once.
    entropy: Vec<[u8; 16]>,
    formats: Vec<Arc<Format>>,
    scratch: Vec<u8>,
}

impl Default for Context {
    fn default() -> Self {
        Self::new(Box::new(SystemClock))
    }
}

impl Context {
    pub fn new(clock: Box<dyn Clock>) -> Self {
        Self {
            clock,
            in_atomic: false,
            zone: None,
            reading: None,
            offset: None,
            random: None,
            seeded_uuids: None,
            entropy: Vec::new(),
            formats: Vec::new(),
            scratch: Vec::new(),
        }
    }

    /// Replaces the system's time zone.
    pub fn set_zone(&mut self, zone: Zone) {
        (self.zone, self.offset) = (Some(zone), None);
    }

    pub fn zone(&mut self) -> &Zone {
        self.zone.get_or_insert_with(Zone::system)
    }

    /// Lets the time move on. Call it as a node starts: within a node the clock stands still.
    #[inline]
    pub fn reset_clock(&mut self) {
        (self.reading, self.offset) = (None, None);
    }

    /// What the running node has read from the clock, to give `restore_reading` after other nodes have run.
    #[inline]
    pub fn reading(&self) -> Option<NaiveDateTime> {
        self.reading
    }

    #[inline]
    pub fn restore_reading(&mut self, reading: Option<NaiveDateTime>) {
        (self.reading, self.offset) = (reading, None);
    }

    /// CURRENT_GMTTIMESTAMP
    pub fn gmt_now(&mut self) -> NaiveDateTime {
        *self.reading.get_or_insert_with(|| self.clock.now().trunc_subsecs(6))
    }

    /// CURRENT_TIMESTAMP
    pub fn local_now(&mut self) -> NaiveDateTime {
        self.gmt_now() + self.local_offset()
    }

    /// LOCAL_TIMEZONE: local time less GMT, at present.
    pub fn local_offset(&mut self) -> TimeDelta {
        if let Some(offset) = self.offset {
            return offset;
        }
        let now = self.gmt_now();
        let offset = self.zone().offset_at_gmt(now);
        *self.offset.insert(offset)
    }

    /// Makes both RAND and UUIDs repeatable, for tests.
    pub fn seed(&mut self, seed: u64) {
        self.seed_random(seed);
        self.seeded_uuids = Some(fastrand::Rng::with_seed(seed));
    }

    /// Restarts the sequence of `random`, as `RAND(seed)` does.
    pub fn seed_random(&mut self, seed: u64) {
        self.random = Some(fastrand::Rng::with_seed(seed));
    }

    /// From 0 up to 1.
    pub fn random(&mut self) -> f64 {
        self.random.get_or_insert_with(fastrand::Rng::new).f64()
    }

    /// The random bytes of one UUID.
    pub(crate) fn unique_bytes(&mut self) -> Result<[u8; 16]> {
        if let Some(seeded) = &mut self.seeded_uuids {
            return Ok(seeded.u128(..).to_be_bytes());
        }
        if let Some(bytes) = self.entropy.pop() {
            return Ok(bytes);
        }
        let mut fresh = [[0; 16]; 32];
        getrandom::fill(fresh.as_flattened_mut())
            .map_err(|error| Exception::recoverable(2111, format!("the system gave no random bytes: {error}")))?;
        self.entropy.extend(&fresh[1..]);
        Ok(fresh[0])
    }

    pub(crate) fn format(&mut self, pattern: &str) -> Arc<Format> {
        if let Some(known) = self.formats.iter().find(|format| format.text() == pattern) {
            return known.clone();
        }
        self.formats.truncate(CACHED_FORMATS - 1);
        self.formats.insert(0, Arc::new(Format::new(pattern)));
        self.formats[0].clone()
    }

    /// The UTF-8 that `write` gives. Short text takes no allocation.
    pub(crate) fn build_text(&mut self, write: impl FnOnce(&mut Self, &mut Vec<u8>)) -> Result<Text> {
        let mut bytes = std::mem::take(&mut self.scratch);
        bytes.clear();
        write(self, &mut bytes);
        let len = errors::check_length(bytes.len())?;
        if len > SCRATCH_LIMIT {
            return Ok(String::from_utf8(bytes).expect("text is written as UTF-8").into());
        }
        // With bytes after it, short text is copied as one word.
        bytes.extend_from_slice(&[0; 16]);
        let text = Text::copied(&bytes, 0..len).expect("text is written as UTF-8");
        self.scratch = bytes;
        Ok(text)
    }
}
