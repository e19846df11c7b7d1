//! The ESQL values of XML Schema's types (IBM: "XMLNSC data types").

use chrono::{NaiveDate, NaiveDateTime, TimeDelta};
use esql_runtime::field_type::xmlnsc;
use esql_runtime::value::{IntervalField, Qualifier};
use esql_runtime::{Decimal, Interval, Value};
use xsd_schema::XmlTypeCode as Code;
use xsd_schema::types::value::{DurationValue, TimezoneOffset, XmlAtomicValue as Atomic, XmlValue, XmlValueKind};

const DECIMAL_DIGITS: usize = Decimal::MAX_PRECISION as usize;

/// The value, and the bits that have it written in the same form. `None` leaves `text` as it is: a string, a list, or
/// a value that its ESQL type cannot hold.
pub fn typed(value: &XmlValue, text: &str) -> Option<(Value, u32)> {
    let atomic = match &value.value {
        XmlValueKind::Atomic(atomic) => atomic,
        XmlValueKind::Union(member) => return typed(member, text),
        _ => return None,
    };
    let date = |year, month: u8, day: u8| NaiveDate::from_ymd_opt(year, month.into(), day.into());
    let partial = |year, month, day, form| Some((Value::Date(date(year, month, day)?), form));
    let is_small = matches!(
        value.type_code,
        Code::Long
            | Code::Int
            | Code::Short
            | Code::Byte
            | Code::UnsignedInt
            | Code::UnsignedShort
            | Code::UnsignedByte
    );
    let text = text.trim();
    let value = match atomic {
        Atomic::Boolean(truth) => Value::Boolean(*truth),
        Atomic::Integer(_) if is_small => Value::Integer(text.parse().ok()?),
        Atomic::Integer(_) | Atomic::Decimal(_)
            if text.bytes().filter(u8::is_ascii_digit).count() <= DECIMAL_DIGITS =>
        {
            Decimal::parse(text.as_bytes())?.into()
        }
        Atomic::Float(_) | Atomic::Double(_) => Value::Float(text.parse().ok()?),
        Atomic::HexBinary(bytes) => Value::Blob(bytes[..].into()),
        Atomic::Base64Binary(bytes) => return Some((Value::Blob(bytes[..].into()), xmlnsc::BASE64_BINARY)),
        Atomic::Date(it) => Value::Date(date(it.year, it.month, it.day)?),
        Atomic::DateTime(it) => {
            let moment = moment(date(it.year, it.month, it.day)?, (it.hour, it.minute, it.second), it.timezone)?;
            if it.timezone.is_some() { Value::GmtTimestamp(moment) } else { Value::Timestamp(moment) }
        }
        Atomic::Time(it) => {
            let time = moment(NaiveDate::default(), (it.hour, it.minute, it.second), it.timezone)?.time();
            if it.timezone.is_some() { Value::GmtTime(time) } else { Value::Time(time) }
        }
        Atomic::Duration(it) => Value::Interval(interval(it)?),
        Atomic::GYear(it) => return partial(it.year, 1, 1, xmlnsc::G_YEAR),
        Atomic::GYearMonth(it) => return partial(it.year, it.month, 1, xmlnsc::G_YEAR_MONTH),
        // A leap year, so that every day of the year is in it.
        Atomic::GMonthDay(it) => return partial(1972, it.month, it.day, xmlnsc::G_MONTH_DAY),
        Atomic::GMonth(it) => return partial(1972, it.month, 1, xmlnsc::G_MONTH),
        Atomic::GDay(it) => return partial(1972, 1, it.day, xmlnsc::G_DAY),
        _ => return None,
    };
    Some((value, 0))
}

/// In GMT, if it has a zone.
fn moment(
    date: NaiveDate,
    (hour, minute, second): (u8, u8, impl ToString),
    zone: Option<TimezoneOffset>,
) -> Option<NaiveDateTime> {
    let minutes = i64::from(hour) * 60 + i64::from(minute) - zone.map_or(0, |zone| zone.0.into());
    let since_midnight = TimeDelta::minutes(minutes) + TimeDelta::microseconds(microseconds(second)?);
    NaiveDateTime::from(date).checked_add_signed(since_midnight)
}

/// An INTERVAL counts months or seconds, and never both.
fn interval(duration: &DurationValue) -> Option<Interval> {
    let months = i64::from(duration.years) * 12 + i64::from(duration.months);
    let minutes = (i64::from(duration.days) * 24 + i64::from(duration.hours)) * 60 + i64::from(duration.minutes);
    let (amount, first, last) = match minutes.checked_mul(60_000_000)?.checked_add(microseconds(duration.seconds)?)? {
        rest if months == 0 => (rest, IntervalField::Day, IntervalField::Second),
        0 => (months, IntervalField::Year, IntervalField::Month),
        _ => return None,
    };
    Some(Interval::new(if duration.negative { -amount } else { amount }, Qualifier::new(first, last)?))
}

fn microseconds(seconds: impl ToString) -> Option<i64> {
    let text = seconds.to_string();
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    format!("{whole}{fraction:0<6.6}").parse().ok()
}
