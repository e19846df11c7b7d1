//! The SQLite file, its format version, and group commit: the jobs that threads hand in while one transaction is being
//! synced all go into the next.

use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, Params, Row};

use crate::locked;
use crate::queue::{Error, Result};

pub(super) const FORMAT_VERSION: i64 = 1;
/// A busy server leaves only short gaps between its transactions, so another process must look often.
const BUSY_PAUSE: Duration = Duration::from_micros(500);
const BUSY_TRIES: i32 = 120_000;

pub(super) struct Database {
    writer: Mutex<Writer>,
    reader: Mutex<Connection>,
    line: Mutex<Line>,
    finished: Condvar,
}

struct Writer {
    connection: Connection,
    durability: Option<Durability>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Durability {
    /// Outlives the process. A power cut may undo it, unless a synced transaction has followed.
    #[default]
    Written,
    Synced,
}

#[derive(Default)]
struct Line {
    next: Group,
    is_writing: bool,
}

type Job = Box<dyn FnOnce(&Connection) -> Result<()> + Send>;

#[derive(Default)]
struct Group {
    jobs: Vec<Job>,
    durability: Durability,
    outcome: Arc<std::sync::OnceLock<Result<()>>>,
}

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = connect(path)?;
        let is_new = format_version(&connection)? == 0;
        // Changing the journal mode does not call the busy handler.
        let mut tries = 0;
        while let Err(error) = connection.execute_batch("PRAGMA journal_mode = WAL") {
            tries += 1;
            if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || !pause_if_busy(tries) {
                return Err(error.into());
            }
        }
        connection.execute_batch(
            "PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432",
        )?;
        let database = Self {
            writer: Mutex::new(Writer { connection, durability: None }),
            reader: Mutex::new(connect(path)?),
            line: Mutex::default(),
            finished: Condvar::new(),
        };
        if is_new {
            database.write(Durability::Synced, |connection| {
                if format_version(connection)? == 0 {
                    connection.execute_batch(include_str!("schema.sql"))?;
                    connection.pragma_update(None, "user_version", FORMAT_VERSION)?;
                }
                Ok(())
            })?;
        }
        Ok(database)
    }

    /// Runs `job` in a transaction, maybe on another thread. A job that fails undoes its whole group, so it may fail
    /// only for a fault of the store.
    pub fn write<T: Send + 'static>(
        &self,
        durability: Durability,
        job: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let result = Arc::new(Mutex::new(None));
        let slot = result.clone();
        let mut line = locked(&self.line);
        line.next.jobs.push(Box::new(move |connection| job(connection).map(|value| *locked(&slot) = Some(value))));
        line.next.durability = line.next.durability.max(durability);
        let outcome = line.next.outcome.clone();
        let waits = |line: &mut Line| line.is_writing && outcome.get().is_none();
        line = self.finished.wait_while(line, waits).unwrap_or_else(PoisonError::into_inner);
        if outcome.get().is_none() {
            let group = std::mem::take(&mut line.next);
            line.is_writing = true;
            drop(line);
            outcome.get_or_init(|| locked(&self.writer).run(group));
            line = locked(&self.line);
            line.is_writing = false;
            self.finished.notify_all();
        }
        drop(line);
        outcome.wait().clone()?;
        Ok(locked(&result).take().expect("a group that succeeds has run each job"))
    }

    /// Runs `job` on one state of the store, and holds up no writer.
    pub fn read<T>(&self, job: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let reader = locked(&self.reader);
        let transaction = reader.unchecked_transaction()?;
        job(&transaction)
    }

    /// A number that changes when another process has written.
    pub fn outside_version(&self) -> Result<i64> {
        Ok(locked(&self.writer).connection.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))?)
    }
}

impl Writer {
    fn run(&mut self, group: Group) -> Result<()> {
        let connection = &self.connection;
        if self.durability != Some(group.durability) {
            connection.execute_batch(match group.durability {
                Durability::Written => "PRAGMA synchronous = NORMAL",
                Durability::Synced => "PRAGMA synchronous = FULL",
            })?;
            self.durability = Some(group.durability);
        }
        execute(connection, "BEGIN IMMEDIATE", [])?;
        let outcome = group.jobs.into_iter().try_for_each(|job| job(connection));
        let outcome = outcome.and_then(|()| execute(connection, "COMMIT", []).map(drop));
        if !connection.is_autocommit() {
            execute(connection, "ROLLBACK", [])?;
        }
        outcome
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let mut connection = Connection::open(path)?;
    connection.busy_handler(Some(pause_if_busy))?;
    connection.set_prepared_statement_cache_capacity(64);
    Ok(connection)
}

fn pause_if_busy(tries: i32) -> bool {
    std::thread::sleep(BUSY_PAUSE);
    tries < BUSY_TRIES
}

fn format_version(connection: &Connection) -> Result<i64> {
    let version = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version > FORMAT_VERSION {
        let text =
            format!("they have format {version}, and this esql reads only format {FORMAT_VERSION}; use a newer one");
        return Err(Error::new(Error::NOT_AVAILABLE, text));
    }
    Ok(version)
}

pub(super) fn execute(connection: &Connection, sql: &str, parameters: impl Params) -> Result<usize> {
    Ok(connection.prepare_cached(sql)?.execute(parameters)?)
}

pub(super) fn exists(connection: &Connection, sql: &str, parameters: impl Params) -> Result<bool> {
    Ok(connection.prepare_cached(sql)?.exists(parameters)?)
}

pub(super) fn rows<T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>>(
    connection: &Connection,
    sql: &str,
    parameters: impl Params,
) -> Result<Vec<T>> {
    Ok(connection
        .prepare_cached(sql)?
        .query_map(parameters, |row| T::try_from(row))?
        .collect::<rusqlite::Result<_>>()?)
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::new(Self::NO_SPACE, "the disk is full"),
            Some(ErrorCode::SystemIoFailure) => {
                Self::new(Self::RESOURCE_PROBLEM, format!("{error}; the disk may be full"))
            }
            _ => Self::new(Self::RESOURCE_PROBLEM, error.to_string()),
        }
    }
}

impl From<postcard::Error> for Error {
    fn from(error: postcard::Error) -> Self {
        Self::new(Self::RESOURCE_PROBLEM, format!("a stored message's header is damaged: {error}"))
    }
}
