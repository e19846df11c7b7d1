//! The timer nodes (IBM: "Sending timeout request messages").
//!
//! TimeoutControl only puts each request on a queue, in its flow's transaction. The one thread of TimeoutNotification
//! applies those to a second queue, the schedule, before each firing. So a request never races with a firing, even
//! when a firing's own flow cancels it.

pub mod control;
pub mod notification;

use chrono::{DateTime, Local};
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{Exception, Result, Value};
use serde::{Deserialize, Serialize};

use crate::engine::Setup;
use crate::paths;
use crate::queue::{Browse, Connection, Destination, Get, Header, Queues};

/// The queues of the nodes that have one unique identifier.
struct Timers {
    connection: Connection,
    requests: Destination,
    schedule: Destination,
}

#[derive(Serialize, Deserialize)]
struct Request {
    identifier: String,
    is_cancel: bool,
    /// In milliseconds since 1970.
    start: i64,
    /// In seconds.
    interval: i64,
    /// -1 for ever.
    count: i64,
    ignores_missed: bool,
    allows_overwrite: bool,
    /// How many of its times have passed.
    passed: i64,
}

impl Timers {
    fn new(setup: &mut Setup) -> Self {
        let name = setup.text("uniqueIdentifier").unwrap_or_default();
        Self {
            connection: Connection::new(Queues::embedded),
            requests: Destination::queue(format!("SYSTEM.BROKER.TIMEOUT.REQUEST.{name}")),
            schedule: Destination::queue(format!("SYSTEM.BROKER.TIMEOUT.QUEUE.{name}")),
        }
    }
}

impl Request {
    fn of(header: &Header) -> Result<Self> {
        header.state().map_err(|error| Exception::recoverable(4601, format!("cannot read a stored timer: {error}")))
    }

    /// Finds the messages that have its identifier.
    fn namesakes(&self, browse: Option<Browse>) -> Get {
        Get { correlation_id: self.identifier.clone().into(), browse, sees_taken: true, ..Get::default() }
    }

    /// When it next fires, if it does.
    fn due(&self) -> Option<i64> {
        let offset = self.passed.saturating_mul(self.interval).saturating_mul(1000);
        (self.count < 0 || self.passed < self.count).then_some(self.start.saturating_add(offset))
    }

    /// Passes over the times before `time`, but for the last of all, which still fires once.
    fn skip_until(&mut self, time: i64) {
        if self.ignores_missed && self.interval > 0 && self.due().is_some_and(|due| due < time) {
            let passed = (time - self.start - 1) / self.interval.saturating_mul(1000) + 1;
            self.passed = if self.count < 0 { passed } else { passed.min(self.count - 1) };
        }
    }

    /// Fills `LocalEnvironment.TimeoutRequest` for the firing that is due. Its Count is the number of that firing.
    fn describe(&self, tree: &mut Tree, local_environment: NodeId) -> Result<()> {
        let time =
            DateTime::from_timestamp_millis(self.due().unwrap_or(self.start)).unwrap_or_default().with_timezone(&Local);
        let fields: [(&str, Value); _] = [
            ("Action", "SET".into()),
            ("Identifier", self.identifier.as_str().into()),
            ("StartDate", time.format("%Y-%m-%d").to_string().into()),
            ("StartTime", time.format("%H:%M:%S%.3f").to_string().into()),
            ("Count", (self.passed + 1).into()),
            ("Interval", self.interval.into()),
            ("IgnoreMissed", self.ignores_missed.into()),
            ("AllowOverwrite", self.allows_overwrite.into()),
        ];
        fields
            .into_iter()
            .try_for_each(|(name, value)| paths::set(tree, local_environment, &["TimeoutRequest", name], value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missed_times_are_skipped_but_for_the_last() {
        let due_after = |count, ignores_missed, time| {
            let (identifier, is_cancel, allows_overwrite) = (String::new(), false, true);
            let mut request = Request {
                identifier,
                is_cancel,
                start: 0,
                interval: 10,
                count,
                ignores_missed,
                allows_overwrite,
                passed: 0,
            };
            request.skip_until(time);
            request.due()
        };
        assert_eq!(due_after(-1, true, 25_000), Some(30_000));
        assert_eq!(due_after(-1, true, 30_000), Some(30_000));
        assert_eq!(due_after(2, true, 95_000), Some(10_000));
        assert_eq!(due_after(-1, false, 25_000), Some(0));
    }
}
