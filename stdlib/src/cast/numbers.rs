//! Casts between the three kinds of number.

use esql_runtime::{Decimal, Exception, Result, Rounding, Type, Value};

use super::unsupported;
use crate::errors;

/// A FLOAT loses its fraction on the way to INTEGER, whereas a DECIMAL is rounded.
pub(super) fn convert(source: &Value, target: Type) -> Result<Value> {
    let converted = match (source, target) {
        (Value::Integer(number), Type::Float) => Some((*number as f64).into()),
        (Value::Decimal(number), Type::Float) => {
            Some(number.to_f64()).filter(|float| float.is_finite() == number.is_finite()).map(Value::from)
        }
        (Value::Decimal(number), Type::Integer) => number.to_i64(Rounding::HalfEven).map(Value::from),
        (Value::Float(number), Type::Integer) => {
            (i64::MIN as f64..i64::MAX as f64).contains(number).then(|| (*number as i64).into())
        }
        (_, Type::Decimal) if let Some(number) = exact_number(source) => Some(number.into()),
        _ if source.data_type() == Some(target) => Some(source.clone()),
        _ => return Err(unsupported(source, target)),
    };
    converted.ok_or_else(|| Exception::overflow(errors::shown(source), target.name()))
}

/// Any number as a DECIMAL.
pub(crate) fn exact_number(value: &Value) -> Option<Decimal> {
    match value {
        Value::Integer(number) => Some((*number).into()),
        Value::Decimal(number) => Some(number.clone()),
        Value::Float(number) => Some(without_noise(*number)),
        _ => None,
    }
}

/// IBM keeps 15 digits of a FLOAT, so that `0.1e0 + 0.2e0` is the DECIMAL 0.3.
fn without_noise(number: f64) -> Decimal {
    let shortest = Decimal::from_f64(number);
    if shortest.precision() <= Some(15) {
        return shortest;
    }
    let rounded = format!("{number:.14e}").parse().ok().filter(|rounded: &f64| rounded.is_finite());
    rounded.map_or(shortest, Decimal::from_f64)
}

/// `DECIMAL(precision, scale)`
pub(super) fn fit(number: &Decimal, precision: u32, scale: i32) -> Result<Value> {
    let fitted = number.rescale(scale, Rounding::HalfEven).filter(|fitted| fitted.precision() <= Some(precision));
    let too_long = || Exception::overflow(number, &format!("DECIMAL({precision}, {scale})"));
    fitted.map(Value::from).ok_or_else(too_long)
}

/// One of several sources of a CAST, in units of which `per_one` make one, such as microseconds.
pub(super) fn scaled_part(part: &Value, per_one: i64, target: Type) -> Result<i64> {
    let number = exact_number(part).ok_or_else(|| {
        errors::wrong_type(format!("the fields of {target} must be numbers, not {}", errors::described(part)))
    })?;
    let scaled = number.mul(&per_one.into())?.to_i64(Rounding::HalfEven);
    scaled.ok_or_else(|| Exception::overflow(number, target.name()))
}
