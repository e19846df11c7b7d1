//! Queues and topics behind one pair of traits, [`Provider`] and [`Session`]. The embedded store is the default
//! provider, and [`Queues`] picks the one that a node's connection properties stand for.

mod connection;
pub mod embedded;
pub mod jms;
mod message;
mod registry;
mod selector;
pub mod stored;

use std::time::Duration;
use std::{fmt, io};

use esql_runtime::Exception;

pub use connection::{Channel, Connection, outage_only};
pub use message::{
    BodyKind, FolderField, Header, ID_LEN, Message, Property, hex_id, now_millis, significant, unique_id,
};
pub use registry::{Backout, ConnectionProperties, QueueManagerSettings, QueueSettings, Queues};
pub use selector::Selector;

/// A queue manager or broker. Threads share it, and each opens sessions of its own.
pub trait Provider: Send + Sync {
    /// In a transacted session, gets and puts take effect together at `commit`. In any other, each does at once.
    fn session(&self, transacted: bool) -> Result<Box<dyn Session>>;
}

/// One thread's conversation with a provider. Dropping it rolls back, and removes its temporary queues.
pub trait Session: Send {
    /// The first message that `request` admits: by priority, and then the oldest.
    fn get(&mut self, from: &Destination, request: &Get) -> Result<Option<Message>>;

    /// Gives the message's id, which is made up if it has none.
    fn put(&mut self, to: &Destination, message: Message) -> Result<Vec<u8>>;

    /// A commit that fails has rolled back. Where the provider is at fault, that need not count as a backout.
    fn commit(&mut self) -> Result<()>;

    /// Discards the puts. The messages that were got return to their queues, each with one more backout.
    fn rollback(&mut self) -> Result<()>;

    /// A new queue that lasts as long as this session.
    fn temporary_queue(&mut self) -> Result<Destination>;

    /// The number of messages whose put has been committed, and whose get has not.
    fn depth(&mut self, queue: &str) -> Result<u64>;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Destination {
    Queue(String),
    Topic(String),
}

impl Destination {
    pub fn queue(name: impl Into<String>) -> Self {
        Self::Queue(name.into())
    }

    pub fn name(&self) -> &str {
        let (Self::Queue(name) | Self::Topic(name)) = self;
        name
    }
}

/// Which message to get, and how. The default takes any message, and does not wait.
#[derive(Clone, Default)]
pub struct Get {
    pub wait: Duration,
    /// Leaves the message where it is.
    pub browse: Option<Browse>,
    /// An empty id admits any.
    pub message_id: Vec<u8>,
    pub correlation_id: Vec<u8>,
    pub selector: Option<Selector>,
    /// For a topic, the name of a durable subscription. Without one, the session subscribes for as long as it lasts.
    /// Either kind begins with the first get.
    pub subscription: Option<String>,
    /// Takes a message that is not persistent outside the transaction. A provider that cannot do so keeps it inside.
    pub only_persistent_is_transacted: bool,
    /// The same get will follow again and again, so a provider may fetch messages ahead for it.
    pub is_standing: bool,
    /// Admits only a message whose [`Header::due`] has come. Only the embedded store is asked for this.
    pub only_due: bool,
    /// A browse also sees what other sessions have got and not yet committed. Only the embedded store is asked for this.
    pub sees_taken: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Browse {
    First,
    /// The one after that which this session last browsed on the queue.
    Next,
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub struct Error {
    /// MQ's reason code for the same fault.
    pub reason: u32,
    pub text: String,
}

impl Error {
    pub const CONNECTION_BROKEN: u32 = 2009;
    pub const NO_SPACE: u32 = 2056;
    pub const NOT_AVAILABLE: u32 = 2059;
    pub const UNKNOWN_QUEUE: u32 = 2085;
    pub const RESOURCE_PROBLEM: u32 = 2102;
    pub const BAD_SELECTOR: u32 = 2459;

    pub fn new(reason: u32, text: impl Into<String>) -> Self {
        Self { reason, text: text.into() }
    }

    /// The exception `BIP<number>`, for a failure to do `what`.
    #[cold]
    pub fn raise(self, number: i64, what: impl fmt::Display) -> Box<Exception> {
        let text = format!("cannot {what}: {self} (reason {})", self.reason);
        Exception::new(esql_runtime::ExceptionKind::Message, number, text).with_inserts([i64::from(self.reason).into()])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let is_full = matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge);
        Self::new(if is_full { Self::NO_SPACE } else { Self::RESOURCE_PROBLEM }, error.to_string())
    }
}

impl From<Box<Exception>> for Error {
    fn from(exception: Box<Exception>) -> Self {
        Self::new(Self::RESOURCE_PROBLEM, exception.text.as_str())
    }
}
