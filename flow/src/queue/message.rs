//! A message as a provider holds it: the fields of an MQMD, typed properties and a body.
//!
//! The embedded store keeps [`Header`] in its serialised form, so a change to these types needs a new format version.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use esql_runtime::message::NATIVE_ENCODING;
use esql_runtime::source::Source;
use serde::{Deserialize, Serialize};

use super::Destination;

/// The length of MQ's message, correlation and group ids.
pub const ID_LEN: usize = 24;
const STATE: &str = "esql.state";

#[derive(Clone)]
pub struct Message {
    pub header: Header,
    pub body: Source,
}

/// Text is held without MQ's padding, and an id that is not set is empty. Times are milliseconds since 1970.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub message_id: Vec<u8>,
    pub correlation_id: Vec<u8>,
    pub kind: BodyKind,
    /// Such as `MQSTR`.
    pub format: String,
    pub ccsid: i64,
    pub encoding: i64,
    /// From 0, the lowest, to 9.
    pub priority: u8,
    pub persistent: bool,
    /// Set by the provider if it is 0.
    pub put_time: i64,
    pub expires: Option<i64>,
    /// See [`super::Get::only_due`].
    pub due: Option<i64>,
    /// How often the message was got and not committed. A put ignores it.
    #[serde(skip)]
    pub backout_count: u32,
    /// How many of those times its process ended, where the provider can tell.
    #[serde(skip)]
    pub interruptions: u32,
    pub reply_to: Option<Destination>,
    pub reply_to_queue_manager: String,
    /// MQMD.MsgType, such as [`Header::REQUEST`].
    pub message_type: i64,
    pub report: i64,
    pub feedback: i64,
    /// JMSType.
    pub type_name: String,
    /// The other fields of the MQMD that are set, such as `UserIdentifier` and `GroupId`, by IBM's names.
    pub descriptor: Vec<(String, Property)>,
    /// JMS properties, which are the simple fields of `MQRFH2.usr`.
    pub properties: Vec<(String, Property)>,
    /// The rest of the MQRFH2's folders, such as `mcd`, in document order.
    pub folders: Vec<FolderField>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BodyKind {
    Bytes,
    /// Characters in the header's CCSID.
    Text,
    /// A JMS map or stream, in the XML form that MQ gives it.
    Map,
    Stream,
    /// A serialised Java object, which stays bytes.
    Object,
    None,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Property {
    Boolean(bool),
    Byte(i8),
    Short(i16),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Text(String),
    Bytes(Vec<u8>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FolderField {
    /// 0 for a folder of the header itself.
    pub depth: u32,
    pub name: String,
    pub value: Option<Property>,
}

impl Default for Header {
    /// A persistent datagram of UTF-8 text.
    fn default() -> Self {
        Self {
            message_id: Vec::new(),
            correlation_id: Vec::new(),
            kind: BodyKind::Text,
            format: "MQSTR".into(),
            ccsid: 1208,
            encoding: NATIVE_ENCODING,
            priority: 0,
            persistent: true,
            put_time: 0,
            expires: None,
            due: None,
            backout_count: 0,
            interruptions: 0,
            reply_to: None,
            reply_to_queue_manager: String::new(),
            message_type: Self::DATAGRAM,
            report: 0,
            feedback: 0,
            type_name: String::new(),
            descriptor: Vec::new(),
            properties: Vec::new(),
            folders: Vec::new(),
        }
    }
}

impl Header {
    pub const REQUEST: i64 = 1;
    pub const REPLY: i64 = 2;
    pub const DATAGRAM: i64 = 8;

    pub fn property(&self, name: &str) -> Option<&Property> {
        self.properties.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    /// A field of [`Header::descriptor`].
    pub fn described(&self, name: &str) -> Option<&Property> {
        self.descriptor.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    pub fn described_text(&self, name: &str) -> Option<&str> {
        if let Property::Text(text) = self.described(name)? { Some(text) } else { None }
    }

    /// What a node keeps with a message that it has stored for itself.
    pub fn state<T: serde::de::DeserializeOwned>(&self) -> super::Result<T> {
        Ok(postcard::from_bytes(if let Some(Property::Bytes(bytes)) = self.described(STATE) { bytes } else { &[] })?)
    }

    pub fn set_state(&mut self, state: &impl Serialize) {
        let bytes = postcard::to_stdvec(state).expect("plain data always has an encoding");
        self.descriptor.retain(|(name, _)| name != STATE);
        self.descriptor.push((STATE.into(), Property::Bytes(bytes)));
    }

    /// Text in a folder of the MQRFH2, such as `mcd.Msd`.
    pub fn folder_text(&self, folder: &str, name: &str) -> Option<&str> {
        let from_folder = self.folders.iter().skip_while(|field| field.depth > 0 || field.name != folder);
        let mut inside = from_folder.skip(1).take_while(|field| field.depth > 0);
        match &inside.find(|field| field.depth == 1 && field.name == name)?.value {
            Some(Property::Text(text)) => Some(text),
            _ => None,
        }
    }
}

impl Property {
    pub fn as_integer(&self) -> Option<i64> {
        match *self {
            Self::Byte(number) => Some(number.into()),
            Self::Short(number) => Some(number.into()),
            Self::Int(number) => Some(number.into()),
            Self::Long(number) => Some(number),
            _ => None,
        }
    }
}

/// An id without the zeros that pad it. Ids are compared in this form.
pub fn significant(id: &[u8]) -> &[u8] {
    &id[..id.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

/// An id in hexadecimal, at MQ's width or more.
pub fn hex_id(id: &[u8]) -> String {
    let digits: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{digits:0<width$}", width = 2 * ID_LEN)
}

/// A new message id. Those of one process rise, which keeps an index of them compact.
pub fn unique_id() -> Vec<u8> {
    static PROCESS: LazyLock<u128> = LazyLock::new(unique_number);
    static COUNT: AtomicU64 = AtomicU64::new(1);
    [&b"ESQL"[..], &PROCESS.to_be_bytes()[4..], &COUNT.fetch_add(1, Ordering::Relaxed).to_be_bytes()].concat()
}

/// 96 bits: the time, and a random number.
pub(super) fn unique_number() -> u128 {
    u128::from(now_millis().unsigned_abs()) << 48 | u128::from(RandomState::new().hash_one(0) >> 16)
}

pub fn now_millis() -> i64 {
    chrono::Utc::now().timestamp_millis()
}
