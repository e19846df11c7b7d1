//! The general case of decimal arithmetic, which IBM's decNumber library works out.

use std::cmp::Ordering;

use dec::Context;

use super::{Decimal, POWERS_OF_TEN, digit_count, signed};
use crate::{Exception, Result};

/// Units of three digits: enough for any `i128`.
const UNITS: usize = 13;
/// decNumber's sign flag.
const NEGATIVE: u8 = 0x80;

type Number = dec::Decimal<UNITS>;

#[derive(Clone, Copy, Debug)]
pub(super) enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[inline(never)]
pub(super) fn apply(operation: Operation, left: &Decimal, right: &Decimal) -> Result<Decimal> {
    let (mut context, mut result, operand) = (context(), to_number(left), to_number(right));
    match operation {
        Operation::Add => context.add(&mut result, &operand),
        Operation::Subtract => context.sub(&mut result, &operand),
        Operation::Multiply => context.mul(&mut result, &operand),
        Operation::Divide if right.is_zero() => return Err(Exception::division_by_zero(left)),
        Operation::Divide => context.div(&mut result, &operand),
    }
    if context.status().overflow() {
        return Err(Exception::overflow(format_args!("the result for {left} and {right}"), "DECIMAL"));
    }
    Ok(from_number(&result))
}

#[inline(never)]
pub(super) fn compare(left: &Decimal, right: &Decimal) -> Option<Ordering> {
    context().partial_cmp(&to_number(left), &to_number(right))
}

/// The nearest value that is in range.
#[cold]
pub(super) fn rounded(coefficient: i128, scale: i32) -> Decimal {
    // Further out the result is the same, and decNumber's own sums could overflow.
    let reach = Decimal::MAX_SCALE + 100;
    let mut number = number_from_parts(coefficient, scale.clamp(-reach, reach));
    context().plus(&mut number);
    from_number(&number)
}

/// Reads a finite number whose exponent is in range.
pub(super) fn parse(text: &[u8]) -> Option<Decimal> {
    let mut context = context();
    let number = context.parse(text).ok()?;
    (number.is_finite() && !context.status().underflow()).then(|| from_number(&number))
}

/// Exponents reach ±999,999,999 by default.
fn context() -> Context<Number> {
    let mut context = Context::<Number>::default();
    context.set_precision(Decimal::MAX_PRECISION as usize).expect("a number has room for 34 digits");
    context.set_rounding(dec::Rounding::HalfEven);
    context
}

fn to_number(decimal: &Decimal) -> Number {
    match decimal.parts() {
        Some((coefficient, scale)) => number_from_parts(coefficient, scale),
        None if decimal.is_nan() => Number::nan(),
        None if decimal.is_negative() => -Number::infinity(),
        None => Number::infinity(),
    }
}

fn number_from_parts(coefficient: i128, scale: i32) -> Number {
    let magnitude = coefficient.unsigned_abs();
    let mut units = [0; UNITS];
    let mut rest = magnitude;
    // Six units at a time, so that most of the divisions are of 64 bits.
    for group in units.chunks_mut(6) {
        let mut digits = (rest % POWERS_OF_TEN[18]) as u64;
        rest /= POWERS_OF_TEN[18];
        for unit in group {
            (*unit, digits) = ((digits % 1000) as u16, digits / 1000);
        }
    }
    Number::from_raw_parts(digit_count(magnitude).max(1), -scale, if coefficient < 0 { NEGATIVE } else { 0 }, units)
}

fn from_number(number: &Number) -> Decimal {
    if number.is_nan() {
        return Decimal::NAN;
    }
    if number.is_infinite() {
        return if number.is_negative() { Decimal::NEG_INFINITY } else { Decimal::INFINITY };
    }
    let magnitude = number.coefficient_units().iter().rev().fold(0, |sum, &unit| sum * 1000 + u128::from(unit));
    Decimal::exact(signed(magnitude, number.is_negative()), -number.exponent())
}
