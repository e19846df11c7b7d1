//! Comparisons, with their implicit casts, and the IS predicates.
//!
//! IBM's page: "Implicit CASTs for comparisons".

use std::cmp::Ordering;

use esql_runtime::{Result, Text, Value};

use crate::builtin::Argument;
use crate::calendar::Moment;
use crate::{Context, cast, errors};

/// The order of two values. `None` is unknown: an operand is NULL or NaN.
#[inline]
pub fn compare(context: &mut Context, left: &Value, right: &Value) -> Result<Option<Ordering>> {
    match (left, right) {
        (Value::Integer(a), Value::Integer(b)) => Ok(Some(a.cmp(b))),
        (Value::Decimal(a), Value::Decimal(b)) => Ok(a.compare(b)),
        (Value::Character(a), Value::Character(b)) => Ok(Some(compare_text(a, b))),
        _ => compare_others(context, left, right),
    }
}

/// `left = right`
#[inline]
pub fn equals(context: &mut Context, left: &Value, right: &Value) -> Result<Option<bool>> {
    match (left, right) {
        (Value::Integer(a), Value::Integer(b)) => Ok(Some(a == b)),
        (Value::Boolean(a), Value::Boolean(b)) => Ok(Some(a == b)),
        (Value::Character(a), Value::Character(b)) => Ok(Some(text_equals(a, b))),
        _ => Ok(compare_others(context, left, right)?.map(Ordering::is_eq)),
    }
}

/// Trailing blanks do not count.
#[inline]
fn text_equals(left: &Text, right: &Text) -> bool {
    let padded = |text: &Text| text.as_bytes().last() == Some(&b' ');
    left == right || (padded(left) || padded(right)) && unpadded(left) == unpadded(right)
}

/// Trailing blanks do not count, and the order is that of UTF-16 code units.
#[inline]
fn compare_text(left: &Text, right: &Text) -> Ordering {
    let (a, b) = (unpadded(left), unpadded(right));
    if left.known_ascii() || right.known_ascii() {
        return a.cmp(b);
    }
    // UTF-16 puts the supplementary characters before U+E000 to U+FFFF, whose first bytes these are.
    let rank = |byte: &u8| if matches!(byte, 0xEE | 0xEF) { byte + 0x10 } else { *byte };
    a.iter().map(rank).cmp(b.iter().map(rank))
}

#[inline]
fn unpadded(text: &Text) -> &[u8] {
    let mut bytes = text.as_bytes();
    while let [rest @ .., b' '] = bytes {
        bytes = rest;
    }
    bytes
}

fn compare_others(context: &mut Context, left: &Value, right: &Value) -> Result<Option<Ordering>> {
    let (Some(left_type), Some(right_type)) = (left.data_type(), right.data_type()) else { return Ok(None) };
    Ok(match (left, right) {
        (Value::Character(_), _) => {
            let left = cast(context, left, right_type)?;
            compare(context, &left, right)?
        }
        (_, Value::Character(_)) => {
            let right = cast(context, right, left_type)?;
            compare(context, left, &right)?
        }
        (Value::Decimal(a), Value::Decimal(b)) => a.compare(b),
        (Value::Decimal(a), Value::Integer(b)) => a.compare(&(*b).into()),
        (Value::Integer(a), Value::Decimal(b)) => b.compare(&(*a).into()).map(Ordering::reverse),
        (Value::Boolean(a), Value::Boolean(b)) => Some(a.cmp(b)),
        (Value::Blob(a), Value::Blob(b)) | (Value::Bit(a), Value::Bit(b)) => Some(a[..].cmp(b)),
        (Value::Interval(a), Value::Interval(b)) if a.qualifier.counts_months() == b.qualifier.counts_months() => {
            Some(a.amount.cmp(&b.amount))
        }
        _ if let (Some(a), Some(b)) = (f64::from_value(left), f64::from_value(right)) => a.partial_cmp(&b),
        _ => {
            let moments = Moment::of(left).zip(Moment::of(right)).and_then(|(a, b)| a.aligned(context, b));
            let (a, b) = moments.ok_or_else(|| errors::incomparable(left, right))?;
            Some(a.cmp(&b))
        }
    })
}

/// An operand of `operator`, which is AND, OR, NOT or a statement that takes a condition.
#[inline]
pub fn truth(operator: &str, operand: &Value) -> Result<Option<bool>> {
    match operand {
        Value::Boolean(truth) => Ok(Some(*truth)),
        Value::Null => Ok(None),
        _ => Err(errors::incompatible_operand(operator, operand)),
    }
}

/// What may follow IS. UNKNOWN is `Null`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predicate {
    Null,
    True,
    False,
    /// Of either sign.
    Infinite,
    PositiveInfinity,
    NegativeInfinity,
    NotANumber,
    Number,
}

/// `value IS predicate`, which is never unknown. A value of an unsuitable type gives false: `'12' IS NUMBER` does.
#[inline]
pub fn is(value: &Value, predicate: Predicate) -> bool {
    // Only the class of a number matters, and a finite DECIMAL may be too large for a FLOAT.
    let number = || match value {
        Value::Decimal(number) if number.is_finite() => Some(0.0),
        _ => f64::from_value(value),
    };
    match predicate {
        Predicate::Null => value.is_null(),
        Predicate::True => matches!(value, Value::Boolean(true)),
        Predicate::False => matches!(value, Value::Boolean(false)),
        Predicate::Infinite => number().is_some_and(f64::is_infinite),
        Predicate::PositiveInfinity => number() == Some(f64::INFINITY),
        Predicate::NegativeInfinity => number() == Some(f64::NEG_INFINITY),
        Predicate::NotANumber => number().is_some_and(f64::is_nan),
        Predicate::Number => number().is_some_and(f64::is_finite),
    }
}
