//! Casts from one datetime type to another, and from several values to a datetime.

use chrono::{NaiveDate, NaiveTime};
use esql_runtime::{Result, Type, Value};

use super::numbers::scaled_part;
use super::unsupported;
use crate::calendar::{self, EPOCH, Moment, has_date, has_time, is_datetime};
use crate::{Context, errors};

const MICROSECONDS: i64 = 1_000_000;

/// The part that the source lacks comes from the clock: even a DATE takes the present time of day.
pub(super) fn convert(context: &mut Context, source: &Value, target: Type) -> Result<Value> {
    let moment = Moment::of(source)
        .filter(|moment| has_date(moment.kind) && has_date(target) || has_time(moment.kind) && has_time(target))
        .ok_or_else(|| unsupported(source, target))?;
    let mut at = moment.on_clock_of(context, target);
    if has_time(target) && !has_time(moment.kind) {
        at = at.date().and_time(calendar::now(context, target).time());
    } else if has_date(target) && !has_date(moment.kind) {
        at = calendar::now(context, target).date().and_time(at.time());
    }
    Moment { at, kind: target }.value().ok_or_else(|| no_such_moment(target))
}

pub(super) fn from_parts(context: &mut Context, parts: &[&Value], target: Type) -> Result<Value> {
    let at = match (parts, has_date(target), has_time(target)) {
        ([Value::Date(date), Value::Time(time)], true, true) => {
            return convert(context, &Value::Timestamp(date.and_time(*time)), target);
        }
        ([Value::Date(date), Value::GmtTime(time)], true, true) => {
            return convert(context, &Value::GmtTimestamp(date.and_time(*time)), target);
        }
        ([year, month, day], true, false) => date([year, month, day], target)?.and_time(NaiveTime::MIN),
        ([hour, minute, second], false, true) => EPOCH.and_time(time([hour, minute, second], target)?),
        ([year, month, day, hour, minute, second], true, true) => {
            date([year, month, day], target)?.and_time(time([hour, minute, second], target)?)
        }
        _ if is_datetime(target) => {
            let text = "a date or a time takes three numbers, and a timestamp six, or a date and a time";
            return Err(errors::wrong_type(text));
        }
        _ => return Err(errors::wrong_type(format!("a cast to {target} takes one value"))),
    };
    Moment { at, kind: target }.value().ok_or_else(|| no_such_moment(target))
}

fn date([year, month, day]: [&Value; 3], target: Type) -> Result<NaiveDate> {
    NaiveDate::from_ymd_opt(field(year, 1, target)?, field(month, 1, target)?, field(day, 1, target)?)
        .ok_or_else(|| no_such_moment(target))
}

fn time([hour, minute, second]: [&Value; 3], target: Type) -> Result<NaiveTime> {
    let (microseconds, per_second): (u32, _) = (field(second, MICROSECONDS, target)?, MICROSECONDS as u32);
    let (hour, minute) = (field(hour, 1, target)?, field(minute, 1, target)?);
    NaiveTime::from_hms_micro_opt(hour, minute, microseconds / per_second, microseconds % per_second)
        .ok_or_else(|| no_such_moment(target))
}

fn field<T: TryFrom<i64>>(part: &Value, per_one: i64, target: Type) -> Result<T> {
    scaled_part(part, per_one, target)?.try_into().map_err(|_| no_such_moment(target))
}

#[cold]
fn no_such_moment(target: Type) -> Box<esql_runtime::Exception> {
    errors::out_of_range(format!("a field is out of the range of {target}")).with_state("S22008")
}
