//! The exceptions of operators and functions, with IBM's numbers, nesting and SQLSTATEs.

use std::fmt::Display;

use esql_runtime::{Bytes, Exception, ExceptionKind, Result, Type, Value};

use crate::calendar::{Moment, is_datetime};

/// How many characters, bytes or bits of a value a message shows.
const SHOWN: usize = 40;

/// The result of `left operator right` does not fit its type.
#[cold]
pub fn overflow(left: &Value, operator: &str, right: &Value) -> Box<Exception> {
    let cause = out_of_range(format!("the result of {} {operator} {} is out of range", shown(left), shown(right)));
    let state = match (left, right) {
        _ if Moment::of(left).or(Moment::of(right)).is_some() => "S22008",
        (Value::Interval(_), _) | (_, Value::Interval(_)) => "S22015",
        _ => "S22003",
    };
    arithmetic(left, operator, right).caused_by(cause.with_state(state))
}

#[cold]
pub fn division_by_zero(dividend: &Value, divisor: &Value) -> Box<Exception> {
    let cause = Exception::division_by_zero(shown(dividend));
    arithmetic(dividend, "/", divisor).caused_by(cause.with_inserts([calculation(dividend, "/", divisor)]))
}

/// What failed arithmetic throws, around its cause.
#[cold]
pub(crate) fn arithmetic(left: &Value, operator: &str, right: &Value) -> Box<Exception> {
    Exception::recoverable(2439, format!("cannot calculate {} {operator} {}", shown(left), shown(right)))
        .with_inserts([calculation(left, operator, right)])
}

fn calculation(left: &Value, operator: &str, right: &Value) -> Value {
    format!("{} {operator} {}", shown(left), shown(right)).into()
}

/// A number does not fit its type.
#[cold]
pub fn out_of_range(text: impl Into<String>) -> Box<Exception> {
    Exception::recoverable(2451, text).with_state("S22003")
}

/// The types of the operands do not suit the operator.
#[cold]
pub fn incompatible(left: &Value, operator: &str, right: &Value) -> Box<Exception> {
    let is_text = |value: &Value| matches!(value, Value::Character(_));
    let advice = match operator {
        "-" if Moment::of(left).is_some() && Moment::of(right).is_some() => {
            "; a difference takes two datetimes of a kind and a qualifier, as in (a - b) DAY"
        }
        "+" | "-" | "*" | "/" if is_text(left) || is_text(right) => "; CAST the text first",
        "||" if is_text(left) || is_text(right) => "; CAST both to CHARACTER first",
        _ => "",
    };
    let text = format!("{operator} cannot be applied to {} and {}{advice}", described(left), described(right));
    Exception::recoverable(2420, text).with_inserts([operator.into()])
}

#[cold]
pub fn incompatible_operand(operator: &str, operand: &Value) -> Box<Exception> {
    Exception::recoverable(2420, format!("{operator} cannot be applied to {}", described(operand)))
        .with_inserts([operator.into()])
}

#[cold]
pub fn incomparable(left: &Value, right: &Value) -> Box<Exception> {
    Exception::recoverable(2420, format!("{} cannot be compared with {}", described(left), described(right)))
}

/// Passes the byte length of a string that is about to be made, if a value can hold it.
#[inline]
pub fn check_length(bytes: usize) -> Result<usize> {
    #[cold]
    fn too_long() -> Box<Exception> {
        out_of_range(format!("the result would be longer than {} bytes, the limit for one value", Bytes::MAX_LEN))
    }
    if bytes <= Bytes::MAX_LEN { Ok(bytes) } else { Err(too_long()) }
}

/// What every failed CAST throws, around its cause.
#[cold]
pub fn cast_failed(sources: &[&Value], target: Type, cause: Box<Exception>) -> Box<Exception> {
    let values: Vec<_> = sources.iter().map(|source| described(source)).collect();
    let types: Vec<_> = sources.iter().map(|source| source.type_name()).collect();
    Exception::recoverable(2521, format!("cannot cast {} to {target}", values.join(", ")))
        .with_inserts([types.join(", ").into(), target.name().into()])
        .caused_by(cause)
}

/// The values are not of the types that a CAST or its clause takes.
#[cold]
pub(crate) fn wrong_type(text: impl Into<String>) -> Box<Exception> {
    Exception::recoverable(2328, text).with_state("S22018")
}

/// Text does not spell a value of the type. `form` completes "expected ...".
#[cold]
pub(crate) fn malformed(text: &str, target: Type, form: impl Display) -> Box<Exception> {
    let number = match target {
        Type::Date => 2460,
        Type::Time | Type::GmtTime => 2461,
        Type::Timestamp | Type::GmtTimestamp => 2462,
        Type::Interval => 2463,
        Type::Blob | Type::Bit => 2590,
        _ => 2595,
    };
    Exception::new(
        ExceptionKind::Conversion,
        number,
        format!("{} is not a valid {target}: expected {form}", quoted(text)),
    )
    .with_state(if is_datetime(target) { "S22007" } else { "S22018" })
    .with_inserts([text.into()])
}

#[cold]
pub(crate) fn bad_pattern(pattern: &str, reason: impl Display) -> Box<Exception> {
    Exception::recoverable(3204, format!("the FORMAT {} is not valid: {reason}", quoted(pattern))).with_state("S22007")
}

#[cold]
pub(crate) fn pattern_mismatch(text: &str, pattern: &str, reason: &str) -> Box<Exception> {
    Exception::recoverable(3204, format!("{} does not match the FORMAT {}: {reason}", quoted(text), quoted(pattern)))
        .with_state("S22007")
        .with_inserts([text.into(), pattern.into()])
}

#[cold]
pub(crate) fn mixed_strings(function: &str, first: &Value, second: &Value) -> Box<Exception> {
    let (first, second) = (described(first), described(second));
    invalid_argument(function, format_args!("its strings must be of one type, unlike {first} and {second}"))
        .with_state("S22018")
}

#[cold]
pub(crate) fn negative_length(length: i64) -> Box<Exception> {
    Exception::recoverable(2453, format!("the length after FOR is {length}, and must not be negative"))
        .with_state("S22011")
}

/// Argument `position`, from 1, has the wrong type. `expected` completes "must be ...".
#[cold]
pub fn wrong_argument(function: &str, position: usize, expected: &str, found: &Value) -> Box<Exception> {
    let text = format!("argument {position} of {} must be {expected}, not {}", keyword(function), described(found));
    Exception::recoverable(2453, text).with_state("S22018")
}

#[cold]
pub fn wrong_argument_count(function: &str, count: usize) -> Box<Exception> {
    Exception::recoverable(2453, format!("{} does not take {count} arguments", keyword(function)))
}

/// An argument has the right type and a value that the function refuses.
#[cold]
pub fn invalid_argument(function: &str, reason: impl Display) -> Box<Exception> {
    Exception::recoverable(2453, format!("{}: {reason}", keyword(function))).with_state("S22003")
}

/// `SUBSTRING`, of `SUBSTRING FROM`.
fn keyword(function: &str) -> &str {
    function.split(' ').next().unwrap_or(function)
}

/// A value as a message shows it: its literal, cut short.
pub fn shown(value: &Value) -> String {
    match value {
        Value::Character(text) => quoted(text),
        Value::Blob(bytes) if bytes.len() > SHOWN => format!("{}...", Value::Blob(bytes.slice(0..SHOWN)).literal()),
        Value::Bit(bits) if bits.len() > SHOWN => format!("{}...", Value::Bit(bits.slice(0..SHOWN)).literal()),
        _ => value.literal().to_string(),
    }
}

/// Text as `shown` gives it. Control characters are escaped, so that a message stays on its line.
pub fn quoted(text: &str) -> String {
    let mut shown = String::from("'");
    let mut characters = text.chars();
    for character in characters.by_ref().take(SHOWN) {
        match character {
            '\'' => shown.push_str("''"),
            _ if character.is_control() => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown + if characters.next().is_some() { "'..." } else { "'" }
}

/// As `shown`, with the type where the literal does not name it: `the CHARACTER '12'`.
pub fn described(value: &Value) -> String {
    match value {
        Value::Integer(_) | Value::Float(_) | Value::Decimal(_) | Value::Character(_) => {
            format!("the {} {}", value.type_name(), shown(value))
        }
        _ => shown(value),
    }
}
