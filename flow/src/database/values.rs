//! Values as SQL text, which is how decimals and timestamps travel without loss.

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use esql_runtime::value::literal::write_bare;
use esql_runtime::{Decimal, Type, Value};

pub(super) fn spell(value: &Value) -> String {
    match value {
        Value::Character(text) => text.to_string(),
        Value::Float(float) => float.to_string(),
        _ => {
            let mut text = Vec::new();
            if !matches!(value, Value::Decimal(decimal) if decimal.write_plain(&mut text).is_ok()) {
                write_bare(&mut text, value);
            }
            String::from_utf8_lossy_owned(text)
        }
    }
}

/// The value of a column of this type. Text that is no such value stays text, so nothing is lost.
pub(super) fn parse(text: &str, data_type: Type) -> Value {
    let date = || text.parse::<NaiveDate>().ok();
    let parsed = match data_type {
        Type::Boolean => ["0", "1"].iter().position(|digit| *digit == text).map(|digit| Value::Boolean(digit == 1)),
        Type::Integer => text.parse().ok().map(Value::Integer),
        Type::Float => text.parse().ok().map(Value::Float),
        Type::Decimal => Decimal::parse(text.as_bytes()).map(Value::Decimal),
        Type::Date => date().map(Value::Date).or_else(|| timestamp(text)),
        Type::Time => text.parse::<NaiveTime>().ok().and_then(to_microseconds).map(Value::Time),
        Type::Timestamp => timestamp(text).or_else(|| date().map(|date| Value::Timestamp(date.into()))),
        _ => None,
    };
    parsed.unwrap_or_else(|| text.into())
}

fn timestamp(text: &str) -> Option<Value> {
    text.replacen(' ', "T", 1).parse::<NaiveDateTime>().ok().and_then(to_microseconds).map(Value::Timestamp)
}

/// ESQL has nothing finer, and no leap second, which chrono holds as a fraction above one.
fn to_microseconds<T: Timelike>(time: T) -> Option<T> {
    time.with_nanosecond(time.nanosecond() / 1000 * 1000).filter(|time| time.nanosecond() < 1_000_000_000)
}

#[test]
fn a_leap_second_stays_text() {
    for (data_type, before, leap) in [
        (Type::Time, "23:59:59.500", "23:59:60"),
        (Type::Timestamp, "2016-12-31 23:59:59.000001", "2016-12-31 23:59:60"),
    ] {
        let value = parse(before, data_type);
        assert_eq!((value.data_type(), spell(&value).as_str()), (Some(data_type), before));
        assert_eq!(parse(leap, data_type), leap.into());
    }
}
