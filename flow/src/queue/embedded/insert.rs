//! Writing puts: numbering them, staging them, and copying a publication to each subscription.

use std::collections::HashMap;

use esql_runtime::Bytes;
use rusqlite::{Connection, params};

use super::database::{execute, exists, rows};
use super::session::Holder;
use crate::queue::{Destination, Error, Header, Result, Selector, significant};

/// The bits of an id below its priority.
pub(super) const SEQUENCE_BITS: u32 = 59;
pub(super) const SEQUENCE_MASK: i64 = (1 << SEQUENCE_BITS) - 1;
pub(super) const HIGHEST_PRIORITY: u8 = 9;
/// The sequence numbers that a stage sets aside.
pub(super) const STAGE_LEN: i64 = 1 << 28;
pub(super) const TEMPORARY_PREFIX: &str = "ESQL.TEMP.";

pub(super) struct Put {
    pub to: Destination,
    pub header: Header,
    /// Empty if there is a file.
    pub body: Bytes,
    pub file: Option<String>,
}

/// Adds committed messages.
pub(super) fn directly(connection: &Connection, puts: &[Put]) -> Result<()> {
    if !puts.is_empty() {
        let next = insert_all(connection, puts, next_in_sequence(connection)?)?;
        execute(connection, "UPDATE sequence SET next = ?1", [next])?;
    }
    Ok(())
}

/// Adds messages to the stage of `holder`, which is made if need be. Gives whether they fit.
pub(super) fn staged(connection: &Connection, puts: &[Put], holder: &Holder) -> Result<bool> {
    let sql = "SELECT first, next FROM stages WHERE owner = ?1 AND session = ?2";
    let (first, next) = match rows::<(i64, i64)>(connection, sql, holder.key())?.pop() {
        Some(stage) => stage,
        None => {
            let first = next_in_sequence(connection)?;
            execute(connection, "UPDATE sequence SET next = ?1", [first + STAGE_LEN])?;
            (first, first)
        }
    };
    // Half is kept spare, because a publication takes a number for each subscription.
    if next - first > STAGE_LEN / 2 {
        return Ok(false);
    }
    let next = insert_all(connection, puts, next)?;
    execute(connection, "REPLACE INTO stages VALUES (?1, ?2, ?3, ?4)", (first, next, &*holder.owner, holder.session))?;
    Ok(true)
}

pub(super) fn too_many() -> Error {
    Error::new(Error::NO_SPACE, format!("one transaction may put at most {} messages", STAGE_LEN / 2))
}

/// Whether `queue` is a temporary queue whose session has ended.
pub(super) fn is_gone(connection: &Connection, queue: &str) -> Result<bool> {
    let sql = "SELECT 1 FROM temporary_queues WHERE queue = ?1";
    Ok(queue.starts_with(TEMPORARY_PREFIX) && !exists(connection, sql, [queue])?)
}

fn next_in_sequence(connection: &Connection) -> Result<i64> {
    Ok(connection.prepare_cached("SELECT next FROM sequence")?.query_row([], |row| row.get(0))?)
}

/// Gives the number after the last that it used.
fn insert_all(connection: &Connection, puts: &[Put], mut next: i64) -> Result<i64> {
    let mut statement =
        connection.prepare_cached("INSERT INTO messages VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)")?;
    let mut subscribers = HashMap::new();
    let mut encoded = Vec::new();
    for Put { to, header, body, file } in puts {
        encoded.clear();
        encoded = postcard::to_extend(header, encoded)?;
        let mut insert = |queue: &str| {
            let id = i64::from(HIGHEST_PRIORITY - header.priority) << SEQUENCE_BITS | next;
            next += 1;
            let message_id = significant(&header.message_id);
            let correlation_id = Some(significant(&header.correlation_id)).filter(|id| !id.is_empty());
            let Header { expires, due, .. } = header;
            statement.execute(params![id, queue, message_id, correlation_id, expires, due, file, encoded, &body[..]])
        };
        match to {
            // It was there at the put, and its messages would have gone with it.
            Destination::Queue(queue) if is_gone(connection, queue)? => {}
            Destination::Queue(queue) => drop(insert(queue)?),
            Destination::Topic(topic) => {
                if !subscribers.contains_key(topic) {
                    subscribers.insert(topic, subscriptions(connection, topic)?);
                }
                for (queue, _) in subscribers[topic].iter().filter(|(_, selector)| selector.admits(header)) {
                    insert(queue)?;
                }
            }
        }
    }
    Ok(next)
}

fn subscriptions(connection: &Connection, topic: &str) -> Result<Vec<(String, Selector)>> {
    let all =
        rows::<(String, String)>(connection, "SELECT queue, selector FROM subscriptions WHERE topic = ?1", [topic])?;
    all.into_iter().map(|(queue, selector)| Ok((queue, Selector::parse(&selector)?))).collect()
}
