//! What `--stats` and `--profile` gather as a run goes, and report at its end.

use std::fmt::Write;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use esql::observe::Profile;
use esql_interp::{Observation, Program};
use esql_runtime::tree::TreeStats;

use super::Arguments;

pub struct Watch {
    started: Instant,
    compiling: Duration,
    totals: Option<Mutex<Totals>>,
    profile: Option<Mutex<Profile>>,
}

#[derive(Default)]
struct Totals {
    messages: u64,
    tree: TreeStats,
}

impl Watch {
    /// The sources have been compiled since `started`.
    pub fn new(arguments: &Arguments, started: Instant) -> Self {
        let (totals, profile) = (arguments.stats.then(Mutex::default), arguments.profile.then(Mutex::default));
        Self { started, compiling: started.elapsed(), totals, profile }
    }

    /// Adds a batch, which took one thread's tree from `before` to `after`.
    pub fn add(&self, messages: u64, before: TreeStats, after: TreeStats) {
        if let Some(mut totals) = locked(&self.totals) {
            totals.messages += messages;
            totals.tree.bytes_parsed += after.bytes_parsed - before.bytes_parsed;
            totals.tree.peak_fields = totals.tree.peak_fields.max(after.peak_fields);
        }
    }

    pub fn observe(&self, program: &Program, observation: &Observation) {
        if let Some(mut profile) = locked(&self.profile) {
            profile.observe(observation, |file| program.files().any(|known| Arc::ptr_eq(known, file)));
        }
    }

    #[inline]
    pub fn end_message(&self) {
        if let Some(mut profile) = locked(&self.profile) {
            profile.pause();
        }
    }

    pub fn report(&self) -> String {
        let running = self.started.elapsed() - self.compiling;
        let mut text = locked(&self.profile).map_or_default(|profile| profile.report());
        if let Some(totals) = locked(&self.totals) {
            let milliseconds = |time: Duration| format!("{:.3} ms", 1000.0 * time.as_secs_f64());
            let rows = [
                ("compile time", milliseconds(self.compiling)),
                ("run time", milliseconds(running)),
                ("messages", totals.messages.to_string()),
                ("bytes parsed", totals.tree.bytes_parsed.to_string()),
                ("peak fields", totals.tree.peak_fields.to_string()),
                (
                    "peak memory",
                    peak_kilobytes()
                        .map_or("not known on this system".into(), |size| format!("{:.1} MiB", size / 1024.0)),
                ),
            ];
            rows.iter().for_each(|(name, value)| _ = writeln!(text, "{name:13} {value}"));
        }
        text
    }
}

#[inline]
fn locked<T>(gathered: &Option<Mutex<T>>) -> Option<MutexGuard<'_, T>> {
    gathered.as_ref().map(esql_flow::locked)
}

/// The largest resident set of this process, as Linux gives it.
fn peak_kilobytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?.parse().ok()
}
