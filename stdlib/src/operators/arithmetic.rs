//! `+`, `-`, `*` and `/`. Of two numbers FLOAT wins over DECIMAL, and DECIMAL over INTEGER. Text is never cast.

use esql_runtime::{Decimal, Exception, Interval, Result, Value};

use super::temporal;
use crate::builtin::Argument;
use crate::errors;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[inline]
pub fn add(left: &Value, right: &Value) -> Result<Value> {
    Operator::Add.apply(left, right)
}

/// The difference of two datetimes needs a qualifier: see `difference`.
#[inline]
pub fn subtract(left: &Value, right: &Value) -> Result<Value> {
    Operator::Subtract.apply(left, right)
}

#[inline]
pub fn multiply(left: &Value, right: &Value) -> Result<Value> {
    Operator::Multiply.apply(left, right)
}

/// The quotient of two INTEGERs is cut toward zero.
#[inline]
pub fn divide(left: &Value, right: &Value) -> Result<Value> {
    Operator::Divide.apply(left, right)
}

pub fn negate(operand: &Value) -> Result<Value> {
    let negated = |number: i64| number.checked_neg().ok_or_else(|| errors::overflow(&Value::Integer(0), "-", operand));
    Ok(match operand {
        Value::Null => Value::Null,
        Value::Integer(number) => negated(*number)?.into(),
        Value::Decimal(number) => number.neg().into(),
        Value::Float(number) => (-number).into(),
        Value::Interval(interval) => Interval { amount: negated(interval.amount)?, ..*interval }.into(),
        _ => return Err(errors::incompatible_operand("-", operand)),
    })
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        ["+", "-", "*", "/"][self as usize]
    }

    #[inline(always)]
    pub fn apply(self, left: &Value, right: &Value) -> Result<Value> {
        match (left, right) {
            (Value::Integer(a), Value::Integer(b)) if let Some(result) = self.on_integers(*a, *b) => Ok(result.into()),
            (Value::Decimal(a), Value::Decimal(b)) if self != Self::Divide => self.on_decimals(a, b),
            (Value::Decimal(a), Value::Integer(b)) if self != Self::Divide => self.on_decimals(a, &(*b).into()),
            (Value::Integer(a), Value::Decimal(b)) if self != Self::Divide => self.on_decimals(&(*a).into(), b),
            _ => self.on_others(left, right),
        }
    }

    #[inline(always)]
    pub fn on_integers(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Divide => left.checked_div(right),
        }
    }

    #[inline(always)]
    fn on_decimals(self, left: &Decimal, right: &Decimal) -> Result<Value> {
        let result = match self {
            Self::Add => left.add(right),
            Self::Subtract => left.sub(right),
            Self::Multiply => left.mul(right),
            Self::Divide => left.div(right),
        };
        result.map(Value::Decimal).map_err(|cause| self.failed(left, right, cause))
    }

    #[cold]
    fn failed(self, left: &Decimal, right: &Decimal, cause: Box<Exception>) -> Box<Exception> {
        errors::arithmetic(&left.clone().into(), self.symbol(), &right.clone().into()).caused_by(cause)
    }

    fn on_floats(self, left: f64, right: f64) -> Option<f64> {
        let result = match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
        };
        (result.is_finite() || !left.is_finite() || !right.is_finite()).then_some(result)
    }

    fn on_others(self, left: &Value, right: &Value) -> Result<Value> {
        let overflow = || errors::overflow(left, self.symbol(), right);
        match (left, right) {
            (Value::Null, _) | (_, Value::Null) => Ok(Value::Null),
            (Value::Integer(_) | Value::Decimal(_) | Value::Float(_) | Value::Interval(_), _)
                if self == Self::Divide && is_zero(right) =>
            {
                Err(errors::division_by_zero(left, right))
            }
            (Value::Integer(a), Value::Integer(b)) => self.on_integers(*a, *b).map(Value::from).ok_or_else(overflow),
            (Value::Decimal(a), Value::Decimal(b)) => self.on_decimals(a, b),
            (Value::Decimal(a), Value::Integer(b)) => self.on_decimals(a, &(*b).into()),
            (Value::Integer(a), Value::Decimal(b)) => self.on_decimals(&(*a).into(), b),
            _ => match (f64::from_value(left), f64::from_value(right)) {
                (Some(a), Some(b)) => self.on_floats(a, b).map(Value::from).ok_or_else(overflow),
                _ => temporal::apply(self, left, right)?.ok_or_else(overflow),
            },
        }
    }
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Integer(number) => *number == 0,
        Value::Decimal(number) => number.is_zero(),
        Value::Float(number) => *number == 0.0,
        _ => false,
    }
}
