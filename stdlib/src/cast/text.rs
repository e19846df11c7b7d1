//! Casts to and from CHARACTER without clauses. The text is the value's literal; keyword and quotes are optional
//! on the way in, and white space around it is dropped.

use std::fmt::NumBuffer;

use esql_runtime::domain::from_hex;
use esql_runtime::value::literal::write_literal;
use esql_runtime::{Decimal, Result, Text, Type, Value};

use super::{intervals, numbers};
use crate::calendar::is_datetime;
use crate::patterns::datetime::Fields;
use crate::{Context, Zone, errors};

pub(super) fn spell(context: &mut Context, source: &Value) -> Result<Value> {
    Ok(context.build_text(|_, out| write_literal(out, source))?.into())
}

#[inline]
pub fn integer_text(number: i64) -> Text {
    number.format_into(&mut NumBuffer::new()).into()
}

/// An optional sign and decimal digits, and nothing else.
#[inline]
pub fn parse_integer(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        [sign @ (b'-' | b'+'), digits @ ..] => (*sign == b'-', digits),
        _ => (false, text),
    };
    let mut magnitude = (!digits.is_empty()).then_some(0u64)?;
    for digit in digits.iter().map(|byte| byte.wrapping_sub(b'0')) {
        if digit > 9 || magnitude > i64::MAX as u64 / 10 {
            return None;
        }
        magnitude = magnitude * 10 + u64::from(digit);
    }
    if negative { 0i64.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
}

/// The value of `DATE '...'`, `DECIMAL '...'` and the like, from the text between the quotes.
pub fn typed_literal(kind: Type, text: &str) -> Result<Value> {
    // Compiled code must not depend on the zone that it was compiled in.
    let mut context = Context::default();
    context.set_zone(Zone::UTC);
    if is_datetime(kind) && Fields::of_literal(text.trim_ascii(), kind).is_some_and(|fields| fields.names_a_zone()) {
        return Err(errors::malformed(text, kind, form(kind)));
    }
    parse(&mut context, text, kind)
}

pub(super) fn parse(context: &mut Context, source: &str, target: Type) -> Result<Value> {
    let text = source.trim_ascii();
    let parsed = match target {
        Type::Character => Some(source.into()),
        Type::Interval => return intervals::from_text(source, None),
        Type::Boolean => [("TRUE", Some(true)), ("FALSE", Some(false)), ("UNKNOWN", None)]
            .into_iter()
            .find_map(|(word, truth)| word.eq_ignore_ascii_case(text).then(|| truth.into())),
        Type::Integer => return integer(source),
        Type::Decimal => Decimal::parse_literal(unquoted(text, "DECIMAL").as_bytes()).map(Value::from),
        Type::Float => text.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::from),
        Type::Blob => from_hex(unquoted(text, "X")).map(Value::from),
        Type::Bit => {
            let bits = unquoted(text, "B").chars().map(|digit| digit.to_digit(2).map(|bit| bit as u8));
            bits.collect::<Option<Vec<_>>>().map(|bits| Value::Bit(bits.into()))
        }
        _ => {
            Fields::of_literal(unquoted(text, target.name()), target).and_then(|fields| fields.resolve(context, target))
        }
    };
    parsed.ok_or_else(|| errors::malformed(source, target, form(target)))
}

fn integer(source: &str) -> Result<Value> {
    let text = source.trim_ascii();
    if let Some(number) = parse_integer(text.as_bytes()).or_else(|| hex_integer(text)) {
        return Ok(number.into());
    }
    match Decimal::parse(text.as_bytes()) {
        // Well formed, and so too large.
        Some(number) if !text.contains(['.', 'e', 'E']) => numbers::convert(&number.into(), Type::Integer),
        _ => Err(errors::malformed(source, Type::Integer, form(Type::Integer))),
    }
}

fn hex_integer(text: &str) -> Option<i64> {
    let digits =
        text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")).filter(|digits| !digits.starts_with('+'))?;
    u64::from_str_radix(digits, 16).ok().map(u64::cast_signed)
}

/// What is between the quotes of `keyword '...'`, or else the text as it is.
fn unquoted<'a>(text: &'a str, keyword: &str) -> &'a str {
    let inner = || after_keyword(text, keyword)?.strip_circumfix('\'', '\'');
    inner().unwrap_or(text)
}

pub(super) fn after_keyword<'a>(text: &'a str, keyword: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(keyword.len())?;
    head.eq_ignore_ascii_case(keyword).then(|| rest.trim_ascii_start())
}

fn form(kind: Type) -> &'static str {
    match kind {
        Type::Boolean => "TRUE, FALSE or UNKNOWN",
        Type::Integer => "digits, with no fraction",
        Type::Blob => "pairs of hexadecimal digits; to encode text, give the CAST a CCSID",
        Type::Bit => "the digits 0 and 1",
        Type::Date => "a real date as yyyy-MM-dd",
        Type::Time | Type::GmtTime => "a real time as HH:mm:ss",
        Type::Timestamp | Type::GmtTimestamp => "a real date and time as yyyy-MM-dd HH:mm:ss",
        _ => "a number such as -12.5 or 1.25E3",
    }
}
