//! Values as numbers, in order and as text: what conversions, facets and expressions have in common.

use std::cmp::Ordering;

use esql_runtime::{Decimal, Text, Value};

use super::Primitive;
use crate::format::hex;

pub fn decimal_of(value: &Value) -> Option<Decimal> {
    match value {
        Value::Integer(number) => Some((*number).into()),
        Value::Decimal(number) => Some(number.clone()),
        Value::Float(number) => Some(Decimal::from_f64(*number)),
        _ => None,
    }
}

/// Any value that can be cast to a number.
pub fn number(value: &Value) -> Result<Decimal, String> {
    let converted = decimal_of(value).or_else(|| decimal_of(&Primitive::Decimal.cast(value).ok()?));
    converted.ok_or_else(|| format!("{} is not a number", value.literal()))
}

/// Text that is compared with a number is read as one.
pub fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    use Value::{Blob, Boolean, Character, Date, GmtTime, GmtTimestamp, Integer, Time, Timestamp};
    Some(match (left, right) {
        (Character(left), Character(right)) => left.as_str().cmp(right),
        (Integer(left), Integer(right)) => left.cmp(right),
        (Boolean(left), Boolean(right)) => left.cmp(right),
        (Blob(left), Blob(right)) => left[..].cmp(right),
        (Date(left), Date(right)) => left.cmp(right),
        (Time(left) | GmtTime(left), Time(right) | GmtTime(right)) => left.cmp(right),
        (Timestamp(left) | GmtTimestamp(left), Timestamp(right) | GmtTimestamp(right)) => left.cmp(right),
        _ => number(left).ok()?.compare(&number(right).ok()?)?,
    })
}

/// A value as XML Schema spells it.
pub fn spelling(value: &Value) -> Text {
    match value {
        Value::Character(text) => text.clone(),
        Value::Null => Text::EMPTY,
        Value::Boolean(truth) => truth.to_string().into(),
        Value::Blob(bytes) => hex(bytes).into(),
        Value::Date(date) => date.to_string().into(),
        Value::Time(time) | Value::GmtTime(time) => time.to_string().into(),
        Value::Timestamp(moment) | Value::GmtTimestamp(moment) => format!("{moment:?}").into(),
        other => decimal_of(other).map_or_else(|| other.literal().to_string().into(), |number| number.to_text()),
    }
}
