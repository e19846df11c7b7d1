//! The exceptions of operators and functions, with IBM's numbers, nesting and SQLSTATEs.

use esql_runtime::{Exception, Value};

/// The result of `left operator right` does not fit its type.
#[cold]
pub fn overflow(left: &Value, operator: &str, right: &Value) -> Box<Exception> {
    let cause = out_of_range(format!("the result of {} {operator} {} is out of range", shown(left), shown(right)));
    arithmetic(left, operator, right).caused_by(cause)
}

#[cold]
pub fn division_by_zero(dividend: &Value, divisor: &Value) -> Box<Exception> {
    let text = format!("cannot divide {} by zero", shown(dividend));
    let cause = Exception::recoverable(2450, text).with_state("S22012");
    arithmetic(dividend, "/", divisor).caused_by(cause.with_inserts([calculation(dividend, "/", divisor)]))
}

fn arithmetic(left: &Value, operator: &str, right: &Value) -> Box<Exception> {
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
pub fn invalid_argument(function: &str, reason: impl std::fmt::Display) -> Box<Exception> {
    Exception::recoverable(2453, format!("{}: {reason}", keyword(function))).with_state("S22003")
}

/// `SUBSTRING`, of `SUBSTRING FROM`.
fn keyword(function: &str) -> &str {
    function.split(' ').next().unwrap_or(function)
}

/// A value as a message shows it: its literal, cut short.
pub fn shown(value: &Value) -> String {
    format!("{value:?}")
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
