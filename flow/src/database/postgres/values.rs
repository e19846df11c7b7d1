//! Values on the wire. They are sent as text, which the server reads as whatever type the statement needs, since a
//! message's fields are mostly text. They arrive in binary.

use std::error::Error;
use std::fmt::Write;

use bytes::BytesMut;
use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use esql_runtime::value::{Interval, IntervalField, Qualifier};
use esql_runtime::{Decimal, Value};
use postgres::types::{Format, FromSql, IsNull, Kind, ToSql, Type, to_sql_checked};

use crate::database::values::spell;

type Converting<T> = Result<T, Box<dyn Error + Sync + Send>>;

const EPOCH: NaiveDateTime = NaiveDate::from_ymd_opt(2000, 1, 1).unwrap().and_time(NaiveTime::MIN);

/// The server infers the type, except where it might infer an integer for a fraction, or text for bytes.
pub(super) fn declared_type(value: &Value) -> &'static Type {
    match value {
        Value::Decimal(decimal) if decimal.parts().is_none_or(|(_, scale)| scale > 0) => &Type::NUMERIC,
        Value::Float(_) => &Type::FLOAT8,
        Value::Blob(_) => &Type::BYTEA,
        Value::Interval(_) => &Type::INTERVAL,
        _ => &Type::UNKNOWN,
    }
}

#[derive(Debug)]
pub(super) struct Parameter<'a>(pub &'a Value);

impl ToSql for Parameter<'_> {
    fn to_sql(&self, wanted: &Type, out: &mut BytesMut) -> Converting<IsNull> {
        match self.0 {
            Value::Null => return Ok(IsNull::Yes),
            Value::Character(text) => out.extend_from_slice(text.as_bytes()),
            Value::Blob(bytes) => out.extend_from_slice(bytes),
            Value::Integer(integer) => write!(out, "{integer}")?,
            Value::Interval(Interval { amount, qualifier }) => {
                write!(out, "{amount} {}", if qualifier.counts_months() { "months" } else { "microseconds" })?
            }
            Value::GmtTimestamp(_) | Value::GmtTime(_) if matches!(*wanted, Type::TIMESTAMPTZ | Type::TIMETZ) => {
                write!(out, "{}+00", spell(self.0))?
            }
            other => out.extend_from_slice(spell(other).as_bytes()),
        }
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    /// Text for a `bytea` is its bytes, with no escapes.
    fn encode_format(&self, wanted: &Type) -> Format {
        if *wanted == Type::BYTEA { Format::Binary } else { Format::Text }
    }

    to_sql_checked!();
}

pub(super) struct Received(pub Value);

impl FromSql<'_> for Received {
    fn from_sql(data_type: &Type, raw: &[u8]) -> Converting<Self> {
        let whole = || i64::from_sql(data_type, raw);
        let out_of_range = "holds a date that ESQL cannot";
        let moment = |since: TimeDelta| EPOCH.checked_add_signed(since).ok_or(out_of_range);
        Ok(Self(match *data_type {
            Type::BOOL => bool::from_sql(data_type, raw)?.into(),
            Type::INT2 => i64::from(i16::from_sql(data_type, raw)?).into(),
            Type::INT4 => i64::from(i32::from_sql(data_type, raw)?).into(),
            Type::OID => i64::from(u32::from_sql(data_type, raw)?).into(),
            Type::INT8 => whole()?.into(),
            // Widening the bits would turn 0.1 into 0.10000000149.
            Type::FLOAT4 => Value::Float(f32::from_sql(data_type, raw)?.to_string().parse()?),
            Type::FLOAT8 => f64::from_sql(data_type, raw)?.into(),
            Type::NUMERIC => numeric(raw).ok_or("holds a number that a DECIMAL cannot")?.into(),
            Type::BYTEA => Value::Blob(raw.into()),
            Type::DATE => moment(TimeDelta::days(i32::from_sql(data_type, raw)?.into()))?.date().into(),
            Type::TIME => Value::Time(NaiveTime::MIN + TimeDelta::microseconds(whole()?)),
            Type::TIMESTAMP => Value::Timestamp(moment(TimeDelta::microseconds(whole()?))?),
            Type::TIMESTAMPTZ => Value::GmtTimestamp(moment(TimeDelta::microseconds(whole()?))?),
            Type::INTERVAL => {
                interval(raw).ok_or("holds an interval of both months and days, which ESQL cannot")?.into()
            }
            Type::UUID => uuid(u128::from_be_bytes(raw.try_into()?)).into(),
            Type::VOID => Value::Null,
            // After the byte that gives its version.
            Type::JSONB => str::from_utf8(raw.get(1..).unwrap_or_default())?.into(),
            Type::JSON | Type::XML | Type::CHAR | Type::REFCURSOR => str::from_utf8(raw)?.into(),
            _ if <&str as FromSql>::accepts(data_type) || matches!(data_type.kind(), Kind::Enum(_)) => {
                str::from_utf8(raw)?.into()
            }
            _ => return Err(format!("is of type {data_type}, which ESQL lacks; cast it to text in a PASSTHRU").into()),
        }))
    }

    fn from_sql_null(_: &Type) -> Converting<Self> {
        Ok(Self(Value::Null))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// A count of digits in base 10,000, the weight of the first, a sign and a decimal scale, and then the digits.
fn numeric(raw: &[u8]) -> Option<Decimal> {
    let mut words = raw.as_chunks().0.iter().map(|&word| i16::from_be_bytes(word));
    let (count, weight, sign, scale) = (words.next()?, words.next()?, words.next()? as u16, words.next()?);
    let mut text = String::from(match sign {
        0x0000 => "0",
        0x4000 => "-0",
        0xD000 => return Some(Decimal::INFINITY),
        0xF000 => return Some(Decimal::NEG_INFINITY),
        _ => return Some(Decimal::NAN),
    });
    words.try_for_each(|digit| write!(text, "{digit:04}")).ok()?;
    // The digits stop at the last that is not zero, and the value has exactly `scale` places.
    let missing = i64::from(scale) - 4 * (i64::from(count) - 1 - i64::from(weight));
    text.truncate(text.len().checked_add_signed(missing.min(0) as isize)?);
    text.extend(std::iter::repeat_n('0', missing.max(0) as usize));
    write!(text, "E-{scale}").ok()?;
    Decimal::parse(text.as_bytes())
}

fn interval(raw: &[u8]) -> Option<Interval> {
    let (time, rest) = raw.split_first_chunk()?;
    let &[days, months] = rest.as_chunks().0 else { return None };
    let days = i64::from(i32::from_be_bytes(days)).checked_mul(IntervalField::Day.unit())?;
    let (amount, first, last) = match (days.checked_add(i64::from_be_bytes(*time))?, i32::from_be_bytes(months)) {
        (time, 0) => (time, IntervalField::Day, IntervalField::Second),
        (0, months) => (months.into(), IntervalField::Year, IntervalField::Month),
        _ => return None,
    };
    Some(Interval::new(amount, Qualifier { first, last }))
}

fn uuid(bits: u128) -> String {
    let hex = format!("{bits:032x}");
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
