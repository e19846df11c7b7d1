//! ESQL's scalar values. A value is three words, and cloning one never copies long text.

mod bytes;
mod decimal;
mod interval;
pub mod literal;
mod text;
mod words;

use std::fmt;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime};

pub use bytes::Bytes;
pub use decimal::{Decimal, DecimalKey, Rounding};
pub use interval::{Interval, IntervalField, Qualifier};
pub use text::Text;

/// `==` on values is identity of type and content, for tests and caches. ESQL's `=` is in the standard library.
#[derive(Debug, Default, PartialEq)]
pub enum Value {
    // Those that may own memory come first, and text first of all, so that few comparisons tell.
    Character(Text),
    Blob(Bytes),
    /// One byte, 0 or 1, for each bit.
    Bit(Bytes),
    Decimal(Decimal),
    /// Also the BOOLEAN UNKNOWN.
    #[default]
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Date(NaiveDate),
    Time(NaiveTime),
    GmtTime(NaiveTime),
    Timestamp(NaiveDateTime),
    GmtTimestamp(NaiveDateTime),
    Interval(Interval),
}

const _: () = assert!(size_of::<Value>() <= 24);

/// A scalar data type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Boolean,
    Integer,
    Float,
    Decimal,
    Character,
    Blob,
    Bit,
    Date,
    Time,
    GmtTime,
    Timestamp,
    GmtTimestamp,
    Interval,
}

impl Type {
    pub fn from_name(name: &str) -> Option<Self> {
        use Type::*;
        [Boolean, Integer, Float, Decimal, Character, Blob, Bit, Date, Time, GmtTime, Timestamp, GmtTimestamp, Interval]
            .into_iter()
            .find(|known| known.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Boolean => "BOOLEAN",
            Self::Integer => "INTEGER",
            Self::Float => "FLOAT",
            Self::Decimal => "DECIMAL",
            Self::Character => "CHARACTER",
            Self::Blob => "BLOB",
            Self::Bit => "BIT",
            Self::Date => "DATE",
            Self::Time => "TIME",
            Self::GmtTime => "GMTTIME",
            Self::Timestamp => "TIMESTAMP",
            Self::GmtTimestamp => "GMTTIMESTAMP",
            Self::Interval => "INTERVAL",
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Value {
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The data type, which NULL lacks.
    #[inline]
    pub fn data_type(&self) -> Option<Type> {
        Some(match self {
            Self::Null => return None,
            Self::Boolean(_) => Type::Boolean,
            Self::Integer(_) => Type::Integer,
            Self::Float(_) => Type::Float,
            Self::Decimal(_) => Type::Decimal,
            Self::Character(_) => Type::Character,
            Self::Blob(_) => Type::Blob,
            Self::Bit(_) => Type::Bit,
            Self::Date(_) => Type::Date,
            Self::Time(_) => Type::Time,
            Self::GmtTime(_) => Type::GmtTime,
            Self::Timestamp(_) => Type::Timestamp,
            Self::GmtTimestamp(_) => Type::GmtTimestamp,
            Self::Interval(_) => Type::Interval,
        })
    }

    pub fn type_name(&self) -> &'static str {
        self.data_type().map_or("NULL", Type::name)
    }

    /// The bytes that a CHARACTER, BLOB or BIT value takes; 0 for the other types.
    #[inline]
    pub fn byte_len(&self) -> usize {
        match self {
            Self::Character(text) => text.as_bytes().len(),
            Self::Blob(bytes) | Self::Bit(bytes) => bytes.len(),
            _ => 0,
        }
    }

    /// False if dropping the value would do nothing. Asking is much quicker than dropping.
    #[inline(always)]
    pub fn may_own_memory(&self) -> bool {
        // One `match` would first work out the number of the variant. These compare the tag as it stands.
        let is_short_text = matches!(self, Self::Character(text) if text.padded().is_some());
        !is_short_text
            && matches!(self, Self::Character(_))
                | matches!(self, Self::Blob(_))
                | matches!(self, Self::Bit(_))
                | matches!(self, Self::Decimal(_))
            && !matches!(self, Self::Decimal(decimal) if decimal.small_parts().is_some())
    }

    /// The same value, holding on to no larger buffer. For values that outlive their message.
    pub fn detached(&self) -> Self {
        match self {
            Self::Character(text) => Self::Character(text.detached()),
            Self::Blob(bytes) => Self::Blob(bytes.detached()),
            Self::Bit(bits) => Self::Bit(bits.detached()),
            other => other.clone(),
        }
    }
}

macro_rules! value_from {
    ($($from:ty => $variant:ident),* $(,)?) => {$(
        impl From<$from> for Value {
            #[inline]
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from! {
    bool => Boolean, i64 => Integer, f64 => Float, Decimal => Decimal, Interval => Interval, NaiveDate => Date,
    Text => Character, &str => Character, String => Character, Bytes => Blob, Vec<u8> => Blob,
}

impl<T: Into<Value>> From<Option<T>> for Value {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
