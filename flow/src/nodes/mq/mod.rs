//! The MQ nodes, which work on any provider of queues.

pub mod get;
pub mod header;
pub mod incoming;
pub mod input;
pub mod outgoing;
pub mod output;
mod rfh2;

use esql_runtime::{Result, Type, Value};

use crate::engine::{Setup, Worker};
use crate::paths;
use crate::queue::{Header, ID_LEN, Property, significant};

/// A Transaction mode or Persistence mode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Yes,
    No,
    Automatic,
}

impl Mode {
    const NAMES: [(&str, Self); 3] = [("yes", Self::Yes), ("no", Self::No), ("automatic", Self::Automatic)];

    fn of_transaction(setup: &mut Setup, default: Self) -> Self {
        setup.choice("transactionMode", default, &Self::NAMES)
    }

    fn or(self, automatic: bool) -> bool {
        if self == Self::Automatic { automatic } else { self == Self::Yes }
    }
}

/// What this thread last received. Properties and the MQMD say some things twice, and this tells which was changed.
#[derive(Default)]
pub(super) struct Received {
    pub input: Option<Header>,
    got: Option<Header>,
    is_transactional: bool,
}

/// For a node that starts a message which it had stored: its MQMD counts as that of one from a queue does.
pub fn note_stored_input(worker: &mut Worker, is_transactional: bool) {
    *worker.local() = Received::of_input(Header { persistent: false, ..Header::default() }, is_transactional, false);
}

impl Received {
    fn of_input(header: Header, is_transactional: bool, is_jms: bool) -> Self {
        Self { input: Some(if is_jms { header } else { Self::as_in_a_tree(header) }), got: None, is_transactional }
    }

    fn as_in_a_tree(mut header: Header) -> Header {
        header.correlation_id = at_full_width(&header.correlation_id);
        header
    }
}

/// Empty for an id that is all zeros.
fn at_full_width(id: &[u8]) -> Vec<u8> {
    if significant(id).is_empty() { Vec::new() } else { id_bytes(id).into() }
}

/// An id at MQ's width. A JMS provider's may be longer.
fn id_bytes(id: &[u8]) -> [u8; ID_LEN] {
    if id.len() > ID_LEN {
        return crate::queue::jms::id::alias(id);
    }
    std::array::from_fn(|at| id.get(at).copied().unwrap_or(0))
}

fn id_of(value: Value) -> Result<Option<Vec<u8>>> {
    if let Value::Character(text) = &value
        && text.len() <= ID_LEN
    {
        return Ok(Some(at_full_width(text.as_bytes())));
    }
    Ok(match paths::cast(value, Type::Blob)? {
        Value::Blob(bytes) => Some(at_full_width(&bytes[..bytes.len().min(ID_LEN)])),
        _ => None,
    })
}

pub fn value_of(property: &Property) -> Value {
    match property {
        Property::Boolean(truth) => Value::Boolean(*truth),
        Property::Float(number) => Value::Float((*number).into()),
        Property::Double(number) => Value::Float(*number),
        Property::Text(text) => text.as_str().into(),
        Property::Bytes(bytes) => bytes.clone().into(),
        whole => whole.as_integer().map_or(Value::Null, Value::Integer),
    }
}

/// A type that JMS lacks becomes text.
pub fn property_of(value: Value) -> Result<Option<Property>> {
    Ok(match value {
        Value::Boolean(truth) => Some(Property::Boolean(truth)),
        Value::Integer(number) => Some(Property::Long(number)),
        Value::Float(number) => Some(Property::Double(number)),
        Value::Blob(bytes) => Some(Property::Bytes(bytes.to_vec())),
        Value::Date(date) => Some(Property::Text(date.to_string())),
        Value::Time(time) | Value::GmtTime(time) => Some(Property::Text(time.to_string())),
        Value::Timestamp(time) | Value::GmtTimestamp(time) => Some(Property::Text(format!("{time:?}"))),
        other => paths::as_text(other)?.map(|text| Property::Text(text.to_string())),
    })
}
