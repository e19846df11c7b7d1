//! Casts to and from INTERVAL, and its literal.

use esql_runtime::value::{IntervalField, Qualifier};
use esql_runtime::{Decimal, Exception, Interval, Result, Rounding, Type, Value};

use super::text::{after_keyword, parse_integer};
use super::{numbers, unsupported};
use crate::errors;
use crate::scanner::Scanner;

/// `INTERVAL [-] 'text' qualifier`
pub fn interval_literal(negative: bool, text: &str, qualifier: Qualifier) -> Result<Value> {
    let interval = read_fields(text, negative, qualifier).ok_or_else(|| malformed(text, Some(qualifier)))?;
    Ok(interval.into())
}

pub(super) fn from_value(source: &Value, qualifier: Option<Qualifier>) -> Result<Value> {
    match source {
        Value::Character(text) => from_text(text, qualifier),
        Value::Interval(interval) => requalified(*interval, qualifier),
        Value::Integer(_) | Value::Decimal(_) | Value::Float(_) => from_numbers(&[source], qualifier),
        _ => Err(unsupported(source, Type::Interval)),
    }
}

/// A whole literal, or with a qualifier its bare fields.
pub(super) fn from_text(text: &str, qualifier: Option<Qualifier>) -> Result<Value> {
    let interval = read_literal(text.trim_ascii()).or_else(|| read_fields(text, false, qualifier?));
    requalified(interval.ok_or_else(|| malformed(text, qualifier))?, qualifier)
}

/// One number for each field. Only seconds keep a fraction.
pub(super) fn from_numbers(parts: &[&Value], qualifier: Option<Qualifier>) -> Result<Value> {
    let qualifier = qualifier.filter(|qualifier| qualifier.fields().len() == parts.len()).ok_or_else(|| {
        errors::wrong_type("an INTERVAL takes a qualifier, such as DAY, and one number for each of its fields")
    })?;
    let mut amount = 0i128;
    for (part, &field) in parts.iter().zip(qualifier.fields()) {
        let (kept, whole) = if field == IntervalField::Second { (field.unit(), 1) } else { (1, field.unit()) };
        amount += i128::from(numbers::scaled_part(part, kept, Type::Interval)?) * i128::from(whole);
    }
    let too_long = |_| errors::out_of_range("the interval is too long").with_state("S22015");
    Ok(Interval::new(amount.try_into().map_err(too_long)?, qualifier).into())
}

/// The interval of so many months or microseconds, if it is in range.
pub(crate) fn interval_of(amount: &Decimal, qualifier: Qualifier) -> Option<Value> {
    let rounding = if qualifier.counts_months() { Rounding::Down } else { Rounding::HalfEven };
    Some(Interval::new(amount.to_i64(rounding)?, qualifier).into())
}

pub(super) fn to_number(interval: Interval, target: Type) -> Result<Value> {
    let Qualifier { first, last } = interval.qualifier;
    if !matches!(target, Type::Integer | Type::Decimal | Type::Float) {
        return Err(unsupported(&interval.into(), target));
    }
    if first != last {
        return Err(errors::wrong_type("only an INTERVAL of one field casts to a number"));
    }
    // Only a count of seconds can have a fraction.
    let count = if interval.amount % last.unit() == 0 || target == Type::Integer {
        Value::Integer(interval.field(last))
    } else {
        Decimal::new(interval.amount, 6).normalized().into()
    };
    numbers::convert(&count, target)
}

fn requalified(interval: Interval, qualifier: Option<Qualifier>) -> Result<Value> {
    let qualifier = qualifier.unwrap_or(interval.qualifier);
    if qualifier.counts_months() != interval.qualifier.counts_months() {
        return Err(errors::wrong_type(format!("an INTERVAL {} does not convert to {qualifier}", interval.qualifier)));
    }
    Ok(Interval::new(interval.amount, qualifier).into())
}

fn read_literal(text: &str) -> Option<Interval> {
    let (sign, rest) = after_keyword(text, "INTERVAL")?.split_once('\'')?;
    let (fields, qualifier) = rest.split_once('\'')?;
    let negative = ["", "+", "-"].into_iter().find(|&known| known == sign.trim_ascii())? == "-";
    let (first, last) = match qualifier.split_ascii_whitespace().collect::<Vec<_>>()[..] {
        [only] => (only, only),
        [first, to, last] if to.eq_ignore_ascii_case("TO") => (first, last),
        _ => return None,
    };
    read_fields(fields, negative, Qualifier::new(IntervalField::from_name(first)?, IntervalField::from_name(last)?)?)
}

fn read_fields(text: &str, negative: bool, qualifier: Qualifier) -> Option<Interval> {
    let mut scanner = Scanner::new(text.trim_ascii());
    let negative = negative != scanner.sign().unwrap_or(false);
    scanner.skip_blanks();
    let mut amount = parse_integer(scanner.digits(1, usize::MAX)?)?.checked_mul(qualifier.first.unit())?;
    for pair in qualifier.fields().windows(2) {
        scanner.byte(pair[1].separator())?;
        let part = i64::from(scanner.number(1, 2)?) * pair[1].unit();
        amount = amount.checked_add(part).filter(|_| part < pair[0].unit())?;
    }
    if qualifier.last == IntervalField::Second {
        amount = amount.checked_add(scanner.optional_fraction().into())?;
    }
    scanner.is_empty().then(|| Interval::new(if negative { -amount } else { amount }, qualifier))
}

#[cold]
fn malformed(text: &str, qualifier: Option<Qualifier>) -> Box<Exception> {
    let Some(qualifier) = qualifier else {
        return errors::malformed(text, Type::Interval, "a whole literal, such as INTERVAL '3' DAY");
    };
    let later = qualifier.fields().iter().skip(1).map(|field| format!("{}02", char::from(field.separator())));
    errors::malformed(
        text,
        Type::Interval,
        format_args!("the fields of {qualifier}, such as '1{}'", later.collect::<String>()),
    )
}
