//! Arithmetic on datetimes and intervals. It goes by the wall clock: a day is 24 hours, whatever the zone does.
//!
//! IBM's page: "Using numeric operators with datetime values".

use chrono::{Datelike, Months, NaiveDateTime, TimeDelta};
use esql_runtime::value::{IntervalField, Qualifier};
use esql_runtime::{Decimal, Interval, Result, Value};

use super::arithmetic::Operator::{self, Add, Divide, Multiply, Subtract};
use crate::calendar::{Moment, has_date, has_time};
use crate::cast::{exact_number, interval_of};
use crate::{Context, errors};

/// `(left - right) qualifier`. What is finer than the qualifier is dropped.
pub fn difference(context: &mut Context, left: &Value, right: &Value, qualifier: Qualifier) -> Result<Value> {
    if left.is_null() || right.is_null() {
        return Ok(Value::Null);
    }
    let moments = Moment::of(left).zip(Moment::of(right));
    let (end, start) = moments
        .filter(|(end, _)| has_date(end.kind) || !qualifier.counts_months())
        .and_then(|(end, start)| end.aligned(context, start))
        .ok_or_else(|| errors::incompatible(left, &format!("(a - b) {qualifier}"), right))?;
    let amount =
        if qualifier.counts_months() { Some(whole_months(start, end)) } else { (end - start).num_microseconds() };
    Ok(Interval::new(amount.ok_or_else(|| errors::overflow(left, "-", right))?, qualifier).into())
}

fn whole_months(start: NaiveDateTime, end: NaiveDateTime) -> i64 {
    if end < start {
        return -whole_months(end, start);
    }
    let months = i64::from(end.year() - start.year()) * 12 + i64::from(end.month()) - i64::from(start.month());
    months - i64::from((end.day(), end.time()) < (start.day(), start.time()))
}

/// An operator on anything but two numbers. `None` is an overflow.
pub(super) fn apply(operator: Operator, left: &Value, right: &Value) -> Result<Option<Value>> {
    let incompatible = || errors::incompatible(left, operator.symbol(), right);
    match (operator, left, right) {
        (Add | Subtract, Value::Interval(a), Value::Interval(b)) => {
            let qualifier = a.qualifier.spanning(b.qualifier).ok_or_else(incompatible)?;
            Ok(operator.on_integers(a.amount, b.amount).map(|amount| Interval::new(amount, qualifier).into()))
        }
        (Add | Subtract, other, Value::Interval(interval)) | (Add, Value::Interval(interval), other) => {
            let moment =
                Moment::of(other).filter(|moment| has_date(moment.kind) || !interval.qualifier.counts_months());
            let moment = moment.ok_or_else(incompatible)?;
            Ok(operator.on_integers(0, interval.amount).and_then(|amount| shift(moment, amount, interval.qualifier)))
        }
        (Multiply | Divide, Value::Interval(interval), other) | (Multiply, other, Value::Interval(interval)) => {
            let factor = exact_number(other).ok_or_else(incompatible)?;
            let amount = Decimal::from(interval.amount);
            let amount = if operator == Divide { amount.div(&factor) } else { amount.mul(&factor) }?;
            Ok(interval_of(&amount, interval.qualifier))
        }
        _ => Err(incompatible()),
    }
}

/// A month that lacks the day gives its last one. A time wraps at midnight, and a date moves by whole days.
fn shift(moment: Moment, amount: i64, qualifier: Qualifier) -> Option<Value> {
    let at = if qualifier.counts_months() {
        let months = Months::new(amount.unsigned_abs().try_into().ok()?);
        if amount < 0 { moment.at.checked_sub_months(months) } else { moment.at.checked_add_months(months) }
    } else {
        let within_day = amount % IntervalField::Day.unit();
        let days = if has_date(moment.kind) { amount - within_day } else { 0 };
        moment.at.checked_add_signed(TimeDelta::microseconds(days + if has_time(moment.kind) { within_day } else { 0 }))
    };
    Moment { at: at?, ..moment }.value()
}
