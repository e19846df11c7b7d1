//! The calendar rules that operators, casts, patterns and EXTRACT share. Weeks run from Sunday to Saturday.

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use esql_runtime::{Type, Value};

use crate::Context;

/// The date that a TIME is taken to have.
pub const EPOCH: NaiveDate = NaiveDate::from_ymd_opt(1970, 1, 1).unwrap();

/// A value of any of the five datetime types, with the part that it lacks filled from `EPOCH` or midnight.
#[derive(Clone, Copy)]
pub struct Moment {
    pub at: NaiveDateTime,
    pub kind: Type,
}

impl Moment {
    pub fn of(value: &Value) -> Option<Self> {
        let at = match *value {
            Value::Date(date) => date.and_time(NaiveTime::MIN),
            Value::Time(time) | Value::GmtTime(time) => EPOCH.and_time(time),
            Value::Timestamp(at) | Value::GmtTimestamp(at) => at,
            _ => return None,
        };
        Some(Self { at, kind: value.data_type()? })
    }

    /// `None` if the year has more than four digits.
    pub fn value(self) -> Option<Value> {
        (self.at.year().abs() <= 9999).then(|| match self.kind {
            Type::Date => Value::Date(self.at.date()),
            Type::Time => Value::Time(self.at.time()),
            Type::GmtTime => Value::GmtTime(self.at.time()),
            Type::GmtTimestamp => Value::GmtTimestamp(self.at),
            _ => Value::Timestamp(self.at),
        })
    }

    /// The same moment on the clock of another type, by the present LOCAL_TIMEZONE. A DATE has no zone to leave.
    pub fn on_clock_of(self, context: &mut Context, target: Type) -> NaiveDateTime {
        if self.kind == Type::Date || is_gmt(self.kind) == is_gmt(target) {
            return self.at;
        }
        let shifted = if is_gmt(target) { self.at - context.local_offset() } else { self.at + context.local_offset() };
        if has_date(self.kind) { shifted } else { EPOCH.and_time(shifted.time()) }
    }

    /// Two moments on one clock, to be compared or subtracted. `None` if only one has a date.
    pub fn aligned(self, context: &mut Context, other: Self) -> Option<(NaiveDateTime, NaiveDateTime)> {
        if has_date(self.kind) != has_date(other.kind) {
            return None;
        }
        if self.kind == other.kind || self.kind == Type::Date || other.kind == Type::Date {
            return Some((self.at, other.at));
        }
        Some((self.on_clock_of(context, Type::Timestamp), other.on_clock_of(context, Type::Timestamp)))
    }
}

pub fn is_datetime(kind: Type) -> bool {
    has_date(kind) || has_time(kind)
}

pub fn has_date(kind: Type) -> bool {
    matches!(kind, Type::Date | Type::Timestamp | Type::GmtTimestamp)
}

pub fn has_time(kind: Type) -> bool {
    matches!(kind, Type::Time | Type::GmtTime | Type::Timestamp | Type::GmtTimestamp)
}

pub fn is_gmt(kind: Type) -> bool {
    matches!(kind, Type::GmtTime | Type::GmtTimestamp)
}

/// The node's clock reading, local or GMT as the type is.
pub fn now(context: &mut Context, kind: Type) -> NaiveDateTime {
    if is_gmt(kind) { context.gmt_now() } else { context.local_now() }
}

/// 0 for Sunday.
pub fn weekday(date: NaiveDate) -> u32 {
    date.weekday().num_days_from_sunday()
}

/// The week, from 1, of a date that lies `days` after the start of its month or year. A partial week counts.
pub fn week_number(date: NaiveDate, days: u32) -> u32 {
    (days + 6 - weekday(date)) / 7 + 1
}

/// The year that a date's week belongs to, and the week's number in it. The week of 1 January is the first.
pub fn week_year(date: NaiveDate) -> (i32, u32) {
    let saturday = date + TimeDelta::days((6 - weekday(date)).into());
    (saturday.year(), saturday.ordinal0() / 7 + 1)
}

/// The converse of `week_number`: a weekday of a week, counted from the week that holds `start`.
pub fn day_in_week(start: NaiveDate, week: u32, day: u32) -> Option<NaiveDate> {
    start.checked_add_signed(TimeDelta::days((i64::from(week) - 1) * 7 + i64::from(day) - i64::from(weekday(start))))
}
