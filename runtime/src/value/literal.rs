//! Values as text: the ESQL literal of any value, and the pieces that the writers of messages share.
//!
//! Every function appends UTF-8 to a buffer.

use std::fmt::{self, NumBuffer};
use std::io::Write;

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

use super::{Interval, IntervalField, Value};

/// Shows a value as ESQL spells it: `'it''s'`, `DATE '2024-03-09'`, `1.25E+3`, `NULL`.
pub struct Literal<'a>(pub &'a Value);

impl Value {
    pub fn literal(&self) -> Literal<'_> {
        Literal(self)
    }
}

impl fmt::Display for Literal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut text = Vec::new();
        write_literal(&mut text, self.0);
        f.pad(&String::from_utf8_lossy(&text))
    }
}

pub fn write_literal(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Null | Value::Boolean(_) | Value::Integer(_) | Value::Float(_) | Value::Decimal(_) => {
            return write_bare(out, value);
        }
        Value::Character(text) => return write_shown(out, format_args!("'{}'", text.replace('\'', "''"))),
        Value::Blob(_) => out.push(b'X'),
        Value::Bit(_) => out.push(b'B'),
        _ => {
            out.extend_from_slice(value.type_name().as_bytes());
            out.push(b' ');
        }
    }
    out.push(b'\'');
    write_bare(out, value);
    out.push(b'\'');
    if let Value::Interval(interval) = value {
        write_shown(out, format_args!(" {}", interval.qualifier));
    }
}

/// A literal without its keyword, quotes and qualifier.
pub fn write_bare(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Null => out.extend_from_slice(b"NULL"),
        Value::Boolean(truth) => out.extend_from_slice(if *truth { b"TRUE" } else { b"FALSE" }),
        Value::Integer(number) => write_integer(out, *number),
        Value::Float(number) => write_float(out, *number),
        Value::Decimal(number) => number.write(out),
        Value::Character(text) => out.extend_from_slice(text.as_bytes()),
        Value::Blob(bytes) => write_hex(out, bytes),
        Value::Bit(bits) => out.extend(bits.iter().map(|bit| b'0' + bit)),
        Value::Date(date) => write_date(out, *date),
        Value::Time(time) | Value::GmtTime(time) => write_time(out, *time),
        Value::Timestamp(moment) | Value::GmtTimestamp(moment) => write_timestamp(out, *moment, b' '),
        Value::Interval(interval) => write_interval_fields(out, *interval),
    }
}

fn write_shown(out: &mut Vec<u8>, shown: impl fmt::Display) {
    write!(out, "{shown}").expect("a Vec takes any bytes");
}

#[inline]
pub fn write_integer(out: &mut Vec<u8>, number: i64) {
    if !write_short_number(out, number, 0) {
        write_long_integer(out, number);
    }
}

fn write_long_integer(out: &mut Vec<u8>, number: i64) {
    out.extend_from_slice(number.format_into(&mut NumBuffer::new()).as_bytes());
}

/// Writes up to eight digits, with up to six of them after a point, or gives false. It takes no loop and no call.
#[inline(always)]
pub(super) fn write_short_number(out: &mut Vec<u8>, coefficient: i64, scale: i32) -> bool {
    let (magnitude @ ..100_000_000, scale @ ..=6) = (coefficient.unsigned_abs(), scale as u32) else { return false };
    let digits = eight_digits(magnitude);
    let skipped = (digits.trailing_zeros() / 8).min(7 - scale);
    let (text, sign) = (digits | u64::from_le_bytes([b'0'; 8]), usize::from(coefficient < 0));
    write_block(out, &[b'-'; 24], |block| {
        block[sign..sign + 8].copy_from_slice(&(text >> (8 * skipped)).to_le_bytes());
        let point = sign + (8 - skipped - scale) as usize;
        if scale == 0 {
            return point;
        }
        block[point..point + 8].copy_from_slice(&(text >> (64 - 8 * scale) << 8 | u64::from(b'.')).to_le_bytes());
        point + 1 + scale as usize
    });
    true
}

/// A digit in each byte, the first in the lowest. Each step halves all the parts at once, dividing by multiplying.
#[inline(always)]
fn eight_digits(number: u64) -> u64 {
    let fours = (number / 10_000) | (number % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007F_0000_007F;
    let pairs = hundreds | (fours - hundreds * 100) << 16;
    let tens = (pairs * 103) >> 10 & 0x000F_000F_000F_000F;
    tens | (pairs - tens * 10) << 8
}

/// Appends `block`, and keeps as much as `finish` says, once that has written over it. A copy of a fixed size is a
/// few moves, where any other is a call.
#[inline(always)]
pub(crate) fn write_block<const N: usize>(out: &mut Vec<u8>, block: &[u8; N], finish: impl FnOnce(&mut [u8]) -> usize) {
    let start = out.len();
    out.extend_from_slice(block);
    let end = out.len();
    let len = finish(&mut out[end - N..end]);
    out.truncate(start + len);
}

/// At least `width` digits, with zeros in front.
#[inline]
pub fn write_padded(out: &mut Vec<u8>, number: u32, width: usize) {
    if width == 2 && number < 100 {
        return out.extend_from_slice(&[b'0' + (number / 10) as u8, b'0' + (number % 10) as u8]);
    }
    let mut buffer = NumBuffer::new();
    let digits = number.format_into(&mut buffer).as_bytes();
    out.resize(out.len() + width.saturating_sub(digits.len()), b'0');
    out.extend_from_slice(digits);
}

/// Always scientific, with the fewest digits that read back as the same FLOAT: `1.25E+3`.
pub fn write_float(out: &mut Vec<u8>, number: f64) {
    if !number.is_finite() {
        return write_shown(
            out,
            if number.is_nan() {
                "NAN"
            } else if number > 0.0 {
                "INF"
            } else {
                "-INF"
            },
        );
    }
    // Adding zero turns -0 into 0.
    write_shown(out, format_args!("{:E}", number + 0.0));
    if let Some(at) = out.iter().rposition(|byte| !byte.is_ascii_digit()).filter(|&at| out[at] == b'E') {
        out.insert(at + 1, b'+');
    }
}

/// Two lower-case digits for each byte.
pub fn write_hex(out: &mut Vec<u8>, bytes: &[u8]) {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    out.extend(bytes.iter().flat_map(|byte| [DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]));
}

/// `yyyy-MM-dd`
pub fn write_date(out: &mut Vec<u8>, date: NaiveDate) {
    if date.year() < 0 {
        out.push(b'-');
    }
    write_padded(out, date.year().unsigned_abs(), 4);
    for field in [date.month(), date.day()] {
        out.push(b'-');
        write_padded(out, field, 2);
    }
}

/// `HH:mm:ss`, and the fraction as `write_fraction` gives it.
pub fn write_time(out: &mut Vec<u8>, time: NaiveTime) {
    write_padded(out, time.hour(), 2);
    for field in [time.minute(), time.second()] {
        out.push(b':');
        write_padded(out, field, 2);
    }
    write_fraction(out, time.nanosecond() / 1000);
}

/// The separator is a blank in ESQL, and `T` in XML and JSON.
pub fn write_timestamp(out: &mut Vec<u8>, moment: NaiveDateTime, separator: u8) {
    write_date(out, moment.date());
    out.push(separator);
    write_time(out, moment.time());
}

/// Nothing for zero, a point and three digits for whole milliseconds, and otherwise a point and six.
pub fn write_fraction(out: &mut Vec<u8>, microseconds: u32) {
    if microseconds == 0 {
        return;
    }
    out.push(b'.');
    match microseconds % 1000 {
        0 => write_padded(out, microseconds / 1000, 3),
        _ => write_padded(out, microseconds, 6),
    }
}

/// What stands between the quotes of an INTERVAL literal: `-3 04:05`.
pub fn write_interval_fields(out: &mut Vec<u8>, interval: Interval) {
    if interval.amount < 0 {
        out.push(b'-');
    }
    write_integer(out, interval.field(interval.qualifier.first).saturating_abs());
    for &field in interval.qualifier.fields().iter().skip(1) {
        out.push(field.separator());
        write_padded(out, interval.field(field).unsigned_abs() as u32, 2);
    }
    if interval.qualifier.last == IntervalField::Second {
        write_fraction(out, (interval.amount % IntervalField::Second.unit()).unsigned_abs() as u32);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Qualifier;

    #[test]
    fn short_numbers_are_spelt_as_any_other() {
        let halves = (0..10_000).flat_map(|half| [half, half * 10_000, half * 10_001]);
        for coefficient in halves.chain([100_000_000]).flat_map(|number| [number, -number]) {
            assert_eq!(Value::Integer(coefficient).literal().to_string(), coefficient.to_string());
            let decimal = crate::Decimal::new(coefficient, coefficient.rem_euclid(9) as i32 - 1);
            assert_eq!(Value::from(decimal.clone()).literal().to_string(), decimal.to_string());
        }
    }

    #[test]
    fn each_type_is_spelt_as_esql_reads_it() {
        let date = NaiveDate::from_ymd_opt(987, 3, 9).unwrap();
        let at = |microseconds| date.and_hms_micro_opt(7, 5, 0, microseconds).unwrap();
        let day_to_second = Qualifier { first: IntervalField::Day, last: IntervalField::Second };
        for (value, expected) in [
            (Value::Null, "NULL"),
            ("it's".into(), "'it''s'"),
            (1250.0.into(), "1.25E+3"),
            ((-0.0625).into(), "-6.25E-2"),
            ((-0.0).into(), "0E+0"),
            (vec![0x31, 0xC0].into(), "X'31c0'"),
            (Value::Bit(vec![0, 1].into()), "B'01'"),
            (date.into(), "DATE '0987-03-09'"),
            (Value::Time(at(0).time()), "TIME '07:05:00'"),
            (Value::GmtTime(at(500_000).time()), "GMTTIME '07:05:00.500'"),
            (Value::Timestamp(at(20)), "TIMESTAMP '0987-03-09 07:05:00.000020'"),
            (Interval::new(-90_061_250_000, day_to_second).into(), "INTERVAL '-1 01:01:01.250' DAY TO SECOND"),
            (Interval::new(35, Qualifier::single(IntervalField::Year)).into(), "INTERVAL '2' YEAR"),
        ] {
            assert_eq!(value.literal().to_string(), expected);
        }
    }
}
