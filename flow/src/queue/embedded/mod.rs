//! The embedded queues: one SQLite file under the data folder, which several processes may use at once.
//!
//! SQLite has one writer, so none of its transactions lasts while a flow runs. A get takes a *lease*, puts are held in
//! memory or written to a *stage* that readers pass over, and a commit is one short transaction that deletes the leased
//! messages and opens the stage. Whatever a dead process held is recovered by the next one that looks.

mod bodies;
mod database;
mod insert;
mod owner;
mod recovery;
mod scan;
mod session;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use super::{Error, Provider, Result, Session};
use crate::locked;
use bodies::Bodies;
use database::Database;
use owner::Owner;

/// How often a waiting get looks for the work of other processes.
const POLL: Duration = Duration::from_millis(20);

pub struct Embedded(Arc<Store>);

struct Store {
    database: Database,
    bodies: Bodies,
    owner: Owner,
    chores: Mutex<recovery::Chores>,
    /// The queues on which a get is under way.
    signals: Mutex<HashMap<String, Arc<Signal>>>,
}

/// Counts the times that this process has made messages available on a queue.
#[derive(Default)]
struct Signal {
    count: Mutex<u64>,
    raised: Condvar,
}

impl Embedded {
    /// Opens the store under the folder `data`, or makes it.
    pub fn open(data: &Path) -> Result<Self> {
        let folder = data.join("queues");
        let open = || {
            fs::create_dir_all(&folder)?;
            let store = Store {
                database: Database::open(&folder.join("queues.db"))?,
                bodies: Bodies::open(folder.join("bodies"))?,
                owner: Owner::register(folder.join("owners"))?,
                chores: Mutex::default(),
                signals: Mutex::default(),
            };
            bodies::sync_folder(&folder).and_then(|()| bodies::sync_folder(data))?;
            // If the disk is full, the chores try again.
            _ = store.free_leases_of_the_dead();
            Ok(Self(Arc::new(store)))
        };
        open()
            .map_err(|Error { reason, text }| Error::new(reason, format!("the queues in {}: {text}", folder.display())))
    }

    /// The depth of each queue that holds messages, or that this process is waiting on.
    pub fn depths(&self) -> Result<Vec<(String, u64)>> {
        let mut queues = self.0.database.read(scan::queues)?;
        queues.extend(locked(&self.0.signals).keys().cloned());
        queues.sort();
        queues.dedup();
        let depth = |queue: &str| self.0.database.read(|connection| scan::depth(connection, queue));
        queues.into_iter().map(|queue| depth(&queue).map(|depth| (queue, depth))).collect()
    }
}

impl Provider for Embedded {
    fn session(&self, transacted: bool) -> Result<Box<dyn Session>> {
        Ok(Box::new(session::EmbeddedSession::new(self.0.clone(), transacted)))
    }
}

impl Store {
    /// Calls `attempt` until it gives something or `wait` is over, and again only when `queue` may have changed.
    fn wait_for<T>(
        &self,
        queue: &str,
        wait: Duration,
        mut attempt: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        self.do_chores()?;
        if let found @ Some(_) = attempt()? {
            return Ok(found);
        }
        if wait.is_zero() {
            return Ok(None);
        }
        let (started, signal) = (Instant::now(), self.signal(queue));
        let mut seen = None;
        loop {
            let count = *locked(&signal.count);
            let state = Some((count, self.database.outside_version()?));
            if std::mem::replace(&mut seen, state) != state
                && let found @ Some(_) = attempt()?
            {
                return Ok(found);
            }
            let Some(left) = wait.checked_sub(started.elapsed()) else { return Ok(None) };
            drop(signal.raised.wait_timeout_while(locked(&signal.count), left.min(POLL), |now| *now == count));
            self.do_chores()?;
        }
    }

    fn signal(&self, queue: &str) -> Arc<Signal> {
        let mut signals = locked(&self.signals);
        signals.retain(|_, signal| Arc::strong_count(signal) > 1);
        signals.entry(queue.to_owned()).or_default().clone()
    }

    /// Wakes the gets that wait on the queues for which `is_changed` holds.
    fn wake(&self, is_changed: impl Fn(&str) -> bool) {
        for (_, signal) in locked(&self.signals).iter().filter(|(queue, _)| is_changed(queue)) {
            *locked(&signal.count) += 1;
            signal.raised.notify_all();
        }
    }
}
