//! Finding the next message of a queue. One step looks at a bounded number of rows, and passes a stage in one jump.

use std::collections::HashSet;

use rusqlite::{Connection, OptionalExtension};

use super::database::{execute, exists, rows};
use super::insert::{SEQUENCE_MASK, STAGE_LEN};
use super::session::Holder;
use crate::queue::{Get, Header, Property, Result, now_millis, significant};

const ROWS_IN_A_STEP: usize = 256;

/// A search that is under way.
pub(super) struct Scan {
    queue: String,
    request: Get,
    holder: Holder,
    /// The id of the last row that was passed.
    after: i64,
    rows_passed: i64,
    /// The message groups of which an earlier message was passed.
    busy_groups: HashSet<String>,
}

pub(super) enum Step {
    Found(Box<Found>),
    Unfinished(Box<Scan>),
    Nothing,
}

pub(super) struct Found {
    pub id: i64,
    pub header: Header,
    pub body: Vec<u8>,
    pub file: Option<String>,
}

/// What is due comes in the order of its times.
const NEXT_DUE: &str = "SELECT id, EXISTS (SELECT 1 FROM leases WHERE message = id) FROM messages INDEXED BY by_due
                        WHERE queue = ?1 AND due <= ?3 ORDER BY due LIMIT 1 OFFSET ?2";

/// The query for the first row after `?2` that meets `$test`, in which `?3` is the key.
macro_rules! next_row {
    ($index:literal, $test:literal) => {
        concat!(
            "SELECT id, EXISTS (SELECT 1 FROM leases WHERE message = id) FROM messages INDEXED BY ",
            $index,
            " WHERE queue = ?1 AND id > ?2 AND ",
            $test,
            " ORDER BY id LIMIT 1"
        )
    };
}

impl Scan {
    pub fn new(queue: &str, request: &Get, holder: &Holder, after: i64) -> Box<Self> {
        let (queue, request, holder) = (queue.to_owned(), request.clone(), holder.clone());
        Box::new(Self { queue, request, holder, after, rows_passed: 0, busy_groups: HashSet::new() })
    }

    /// Leases the message that it finds, unless it is browsing.
    pub fn step(mut self: Box<Self>, connection: &Connection) -> Result<Step> {
        let now = now_millis();
        for _ in 0..ROWS_IN_A_STEP {
            let Some((id, is_leased)) = self.next_row(connection, now)? else { return Ok(Step::Nothing) };
            (self.after, self.rows_passed) = (id, self.rows_passed + 1);
            if is_leased && !self.sees_through_lease(connection, id)? {
                continue;
            }
            let sql = "SELECT first FROM stages WHERE first <= ?1 AND ?1 < next";
            if let Some((first,)) = rows::<(i64,)>(connection, sql, [id & SEQUENCE_MASK])?.pop() {
                self.after = (id & !SEQUENCE_MASK) + first + STAGE_LEN - 1;
                continue;
            }
            let header = read_header(connection, id)?;
            if self.admits(&header, now) && (self.request.browse.is_some() || self.lease(connection, id, &header)?) {
                let sql = "SELECT body, file FROM messages WHERE id = ?1";
                let (body, file) = connection.prepare_cached(sql)?.query_row([id], |row| row.try_into())?;
                return Ok(Step::Found(Box::new(Found { id, header, body, file })));
            }
        }
        Ok(Step::Unfinished(self))
    }

    fn next_row(&self, connection: &Connection, now: i64) -> Result<Option<(i64, bool)>> {
        let ids = (significant(&self.request.message_id), significant(&self.request.correlation_id));
        let (sql, from, key): (_, _, &dyn rusqlite::ToSql) = match &ids {
            ([], []) if self.request.only_due => (NEXT_DUE, self.rows_passed, &now),
            ([], []) => (next_row!("by_queue", "?3"), self.after, &true),
            ([], id) => (next_row!("by_correlation_id", "correlation_id = ?3"), self.after, id),
            (id, _) => (next_row!("by_message_id", "message_id = ?3"), self.after, id),
        };
        Ok(connection.prepare_cached(sql)?.query_row((&self.queue, from, key), |row| row.try_into()).optional()?)
    }

    fn sees_through_lease(&self, connection: &Connection, id: i64) -> Result<bool> {
        let (Holder { owner, session }, Get { browse, sees_taken, .. }) = (&self.holder, &self.request);
        let sql = "SELECT 1 FROM leases WHERE message = ?1 AND (owner, session) <> (?2, ?3)";
        Ok(*sees_taken && browse.is_some() && exists(connection, sql, (id, &**owner, session))?)
    }

    fn admits(&self, header: &Header, now: i64) -> bool {
        let Get { correlation_id, selector, only_due, .. } = &self.request;
        let wanted = significant(correlation_id);
        header.expires.is_none_or(|expires| now < expires)
            && (wanted.is_empty() || wanted == significant(&header.correlation_id))
            && (!only_due || header.due.is_some_and(|due| due <= now))
            && selector.as_ref().is_none_or(|selector| selector.admits(header))
    }

    /// The messages of a JMS group go to one session at a time, and so stay in order.
    fn lease(&mut self, connection: &Connection, id: i64, header: &Header) -> Result<bool> {
        let Holder { owner, session } = &self.holder;
        let group = match header.property("JMSXGroupID") {
            Some(Property::Text(group)) => Some(format!("{}\n{group}", self.queue)),
            _ => None,
        };
        let sql = "SELECT 1 FROM (SELECT owner, session FROM leases WHERE message_group = ?1 LIMIT 1)
                   WHERE (owner, session) <> (?2, ?3)";
        if let Some(group) = &group
            && (self.busy_groups.contains(group) || exists(connection, sql, (group, &**owner, session))?)
        {
            self.busy_groups.insert(group.clone());
            return Ok(false);
        }
        execute(connection, "INSERT INTO leases VALUES (?1, ?2, ?3, ?4)", (id, &**owner, session, group))?;
        Ok(true)
    }
}

fn read_header(connection: &Connection, id: i64) -> Result<Header> {
    let sql = "SELECT header, ifnull(count, 0), ifnull(interruptions, 0)
               FROM messages LEFT JOIN backouts ON message = id WHERE id = ?1";
    let (encoded, backout_count, interruptions): (Vec<u8>, _, _) =
        connection.prepare_cached(sql)?.query_row([id], |row| row.try_into())?;
    Ok(Header { backout_count, interruptions, ..postcard::from_bytes(&encoded)? })
}

/// Deletes a message, and adds the name of its body's file, if it has one, to `files`.
pub(super) fn delete(connection: &Connection, id: i64, files: &mut Vec<String>) -> Result<()> {
    let mut statement = connection.prepare_cached("SELECT file FROM messages WHERE id = ?1")?;
    files.extend(statement.query_row([id], |row| row.get::<_, Option<String>>(0)).optional()?.flatten());
    execute(connection, "DELETE FROM messages WHERE id = ?1", [id])?;
    execute(connection, "DELETE FROM leases WHERE message = ?1", [id])?;
    execute(connection, "DELETE FROM backouts WHERE message = ?1", [id]).map(drop)
}

pub(super) fn depth(connection: &Connection, queue: &str) -> Result<u64> {
    let sql = "SELECT count(*) FROM messages INDEXED BY by_queue WHERE queue = ?1
               AND NOT EXISTS (SELECT 1 FROM stages WHERE first <= id & ?2 AND id & ?2 < next)
               AND id NOT IN (SELECT id FROM messages WHERE expires <= ?3)";
    let count: i64 =
        connection.prepare_cached(sql)?.query_row((queue, SEQUENCE_MASK, now_millis()), |row| row.get(0))?;
    Ok(count.unsigned_abs())
}

/// The queues that hold anything, committed or not.
pub(super) fn queues(connection: &Connection) -> Result<Vec<String>> {
    Ok(rows::<(String,)>(connection, "SELECT DISTINCT queue FROM messages", [])?.into_iter().map(|row| row.0).collect())
}
