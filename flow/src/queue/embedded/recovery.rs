//! Undoing what a session holds, whether it rolls back or its process has died, and removing what has expired.
//!
//! Every step can be repeated, and long deletions go in short transactions, so any of this may itself be interrupted.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rusqlite::Connection;

use super::database::{Durability, execute, exists, rows};
use super::insert::{HIGHEST_PRIORITY, SEQUENCE_BITS};
use super::session::Holder;
use super::{Store, scan};
use crate::locked;
use crate::queue::{Error, Result, now_millis};

const CHORES_EVERY: Duration = Duration::from_secs(1);
const DELETED_AT_ONCE: i64 = 1000;

#[derive(Default)]
pub(super) struct Chores {
    last_done: Option<Instant>,
    /// The sessions of this process whose rollback failed, as it may on a full disk.
    pub unreleased: Vec<(Holder, Cause)>,
}

/// Why leases are given up.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    Rollback,
    Death,
    /// The store failed, which is not held against the messages.
    Outage,
}

impl Store {
    /// Does the chores if they are due. A full disk does not stop anyone from looking at what is there.
    pub(super) fn do_chores(&self) -> Result<()> {
        let mut chores = locked(&self.chores);
        if chores.last_done.is_some_and(|last| last.elapsed() < CHORES_EVERY) {
            return Ok(());
        }
        chores.last_done = Some(Instant::now());
        let unreleased = std::mem::take(&mut chores.unreleased);
        drop(chores);
        let released =
            unreleased.iter().map(|(holder, cause)| self.roll_back(holder, *cause)).fold(Ok(()), Result::and);
        match released.and(self.recover_the_dead()).and_then(|()| self.delete_expired()) {
            Err(error) if error.reason == Error::NO_SPACE => Ok(()),
            outcome => outcome,
        }
    }

    /// If this fails, the chores try again.
    pub(super) fn roll_back(&self, holder: &Holder, cause: Cause) -> Result<()> {
        self.release(holder, cause).inspect_err(|_| locked(&self.chores).unreleased.push((holder.clone(), cause)))
    }

    /// Comes before any get, so that the messages which were in flight keep their place in line.
    pub(super) fn free_leases_of_the_dead(&self) -> Result<()> {
        let sql = "SELECT DISTINCT owner, session FROM leases";
        for (owner, session) in self.database.read(|connection| rows::<(String, i64)>(connection, sql, []))? {
            if !self.owner.is_alive(&owner)? {
                self.free_leases(Holder { owner: owner.into(), session }, Cause::Death)?;
            }
        }
        Ok(())
    }

    fn free_leases(&self, holder: Holder, cause: Cause) -> Result<()> {
        self.database.write(Durability::Written, move |connection| {
            let count = "INSERT INTO backouts SELECT message, 1, ?3 FROM leases WHERE owner = ?1 AND session = ?2
                         ON CONFLICT DO UPDATE SET count = count + 1, interruptions = interruptions + ?3";
            if cause != Cause::Outage {
                execute(connection, count, (&*holder.owner, holder.session, cause == Cause::Death))?;
            }
            execute(connection, "DELETE FROM leases WHERE owner = ?1 AND session = ?2", holder.key())
        })?;
        self.wake(|_| true);
        Ok(())
    }

    fn release(&self, holder: &Holder, cause: Cause) -> Result<()> {
        self.free_leases(holder.clone(), cause)?;
        let sql = "SELECT first, next FROM stages WHERE owner = ?1 AND session = ?2";
        let stages = self.database.read(|connection| rows::<(i64, i64)>(connection, sql, holder.key()))?;
        for (first, next) in stages {
            for rank in (0..=i64::from(HIGHEST_PRIORITY)).map(|rank| rank << SEQUENCE_BITS) {
                let sql = "SELECT id FROM messages WHERE id >= ?1 AND id < ?2 LIMIT ?3";
                self.delete_all(move |connection| rows(connection, sql, (rank + first, rank + next, DELETED_AT_ONCE)))?;
            }
            let sql = "DELETE FROM stages WHERE first = ?1";
            self.database.write(Durability::Written, move |connection| execute(connection, sql, [first]))?;
        }
        Ok(())
    }

    /// Removes a temporary queue or a subscription, with its messages.
    pub(super) fn remove_queue(&self, queue: String) -> Result<()> {
        let forget = |sql: &'static str| {
            let queue = queue.clone();
            self.database.write(Durability::Written, move |connection| execute(connection, sql, [queue]))
        };
        forget("DELETE FROM subscriptions WHERE queue = ?1")?;
        let (sql, name) = ("SELECT id FROM messages WHERE queue = ?1 LIMIT ?2", queue.clone());
        self.delete_all(move |connection| rows(connection, sql, (&name, DELETED_AT_ONCE)))?;
        forget("DELETE FROM temporary_queues WHERE queue = ?1").map(drop)
    }

    /// Removes those of `files` that no message names. The copies of a publication share one.
    pub(super) fn remove_unused(&self, files: &[String]) -> Result<()> {
        for file in files {
            if !self.database.read(|connection| exists(connection, "SELECT 1 FROM messages WHERE file = ?1", [file]))? {
                self.bodies.remove(file);
            }
        }
        Ok(())
    }

    fn recover_the_dead(&self) -> Result<()> {
        let holders = || {
            let sql = "SELECT owner, session, NULL FROM leases UNION SELECT owner, session, NULL FROM stages
                       UNION SELECT owner, session, queue FROM temporary_queues";
            self.database.read(|connection| rows::<(String, i64, Option<String>)>(connection, sql, []))
        };
        let mut dead = BTreeSet::new();
        for name in holders()?.into_iter().map(|holder| holder.0).chain(self.owner.registered()?) {
            if !self.owner.is_alive(&name)? {
                dead.insert(name);
            }
        }
        if dead.is_empty() {
            return Ok(());
        }
        // They are read again, because a process may have taken more just before it died.
        for (owner, session, queue) in holders()?.into_iter().filter(|holder| dead.contains(&holder.0)) {
            match queue {
                Some(queue) => self.remove_queue(queue)?,
                None => self.release(&Holder { owner: owner.into(), session }, Cause::Death)?,
            }
        }
        self.remove_unused(&self.bodies.of_the_dead(&self.owner)?)?;
        Ok(dead.iter().try_for_each(|name| self.owner.forget(name))?)
    }

    fn delete_expired(&self) -> Result<()> {
        let sql = "SELECT id FROM messages WHERE expires <= ?1 AND id NOT IN (SELECT message FROM leases) LIMIT ?2";
        let now = now_millis();
        self.delete_all(move |connection| rows(connection, sql, (now, DELETED_AT_ONCE)))
    }

    /// Deletes the messages that `some` finds, until it finds none.
    fn delete_all(&self, some: impl Fn(&Connection) -> Result<Vec<(i64,)>> + Clone + Send + 'static) -> Result<()> {
        while !self.database.read(&some)?.is_empty() {
            let some = some.clone();
            let files = self.database.write(Durability::Written, move |connection| {
                let mut files = Vec::new();
                some(connection)?.into_iter().try_for_each(|(id,)| scan::delete(connection, id, &mut files))?;
                Ok(files)
            })?;
            self.remove_unused(&files)?;
        }
        Ok(())
    }
}
