//! The aggregation nodes (IBM: "Message flow aggregation"). Their state is on the embedded queues, and commits with
//! the flows that change it.
//!
//! The fan-out stores a tally for the aggregation and a note for each request. AggregateReply only queues the replies
//! that it is given. Its own thread matches them, so replies that arrive together cannot miss each other.

pub mod fan_in;
pub mod fan_out;

use crate::queue::{Connection, Destination, Queues};

/// The queues of one aggregate name.
struct Ledger {
    connection: Connection,
    /// A tally has the aggregation's id as its message id, the number of replies to come as its state, and is due when
    /// the aggregation times out.
    tallies: Destination,
    /// A note has the aggregation's id as its message id, the reply's as its correlation id, and its folder as its state.
    notes: Destination,
    /// Replies that have not been looked at.
    arrived: Destination,
    /// Replies whose request is not known, and may yet be.
    unknown: Destination,
    /// Replies that wait for the others. Each has the message id and state of its note.
    matched: Destination,
}

impl Ledger {
    fn new(name: &str) -> Self {
        let queue = |part: &str| Destination::queue(format!("SYSTEM.BROKER.AGGR.{part}.{name}"));
        Self {
            connection: Connection::new(Queues::embedded),
            tallies: queue("CONTROL"),
            notes: queue("REQUEST"),
            arrived: queue("ARRIVED"),
            unknown: queue("UNKNOWN"),
            matched: queue("REPLY"),
        }
    }
}
