//! The clock, and the fields of datetimes and intervals.

use chrono::{Datelike, NaiveDate, NaiveTime, Timelike};
use esql_runtime::value::{IntervalField, Qualifier};
use esql_runtime::{Interval, Result, Type, Value};

use crate::builtin::builtins;
use crate::calendar::{self, Moment, has_date, has_time};
use crate::{Returns, errors};

fn date_field(field: &str, date: NaiveDate) -> Option<Value> {
    let years_before = u32::try_from(date.year() - 1).ok();
    let days = u32::try_from(date.num_days_from_ce()).ok().filter(|&days| days > 0);
    let number = match field {
        "YEAR" => return Some(i64::from(date.year()).into()),
        "ISLEAPYEAR" => return Some(date.leap_year().into()),
        "MONTH" => date.month(),
        "DAY" => date.day(),
        "DAYOFWEEK" => calendar::weekday(date) + 1,
        "DAYOFYEAR" => date.ordinal(),
        "QUARTEROFYEAR" => date.quarter(),
        "WEEKOFYEAR" => calendar::week_number(date, date.ordinal0()),
        "WEEKOFMONTH" => calendar::week_number(date, date.day0()),
        "DAYS" => days?,
        "WEEKS" => calendar::week_number(date, days? - 1),
        "MONTHS" => years_before? * 12 + date.month(),
        "QUARTERS" => years_before? * 4 + date.quarter(),
        _ => return None,
    };
    Some(i64::from(number).into())
}

fn time_field(field: &str, time: NaiveTime) -> Option<Value> {
    match field {
        "HOUR" => Some(i64::from(time.hour()).into()),
        "MINUTE" => Some(i64::from(time.minute()).into()),
        "SECOND" => Some((f64::from(time.second() * 1_000_000 + time.nanosecond() / 1000) / 1e6).into()),
        _ => None,
    }
}

/// A field above the qualifier can be had too: IBM documents `EXTRACT(HOUR FROM LOCAL_TIMEZONE)`.
fn interval_field(field: &str, interval: Interval) -> Option<Value> {
    let field = IntervalField::from_name(field)?;
    Qualifier::new(field, interval.qualifier.last)?;
    if field != IntervalField::Second {
        return Some(interval.field(field).into());
    }
    let microseconds = interval.field(field) * field.unit() + interval.amount % field.unit();
    Some((microseconds as f64 / 1e6).into())
}

builtins! {
    /// Today's date in the local time zone. The clock is read once in a node: this function and those below agree
    /// with each other throughout it.
    names: ["CURRENT_DATE"],
    syntax: "CURRENT_DATE",
    examples: ["CURRENT_DATE = CAST(CURRENT_TIMESTAMP AS DATE)" => "TRUE"],
    returns: Returns::Fixed(Type::Date),
    bare: true,
    fn current_date[context]() -> Value {
        Value::Date(context.local_now().date())
    }

    /// The local time of day.
    names: ["CURRENT_TIME"],
    syntax: "CURRENT_TIME",
    examples: ["CURRENT_TIME = CAST(CURRENT_TIMESTAMP AS TIME)" => "TRUE"],
    returns: Returns::Fixed(Type::Time),
    bare: true,
    fn current_time[context]() -> Value {
        Value::Time(context.local_now().time())
    }

    /// The local date and time, to the microsecond.
    names: ["CURRENT_TIMESTAMP"],
    syntax: "CURRENT_TIMESTAMP",
    examples: ["CURRENT_TIMESTAMP = CURRENT_TIMESTAMP" => "TRUE"],
    returns: Returns::Fixed(Type::Timestamp),
    bare: true,
    fn current_timestamp[context]() -> Value {
        Value::Timestamp(context.local_now())
    }

    /// Today's date in GMT, as a DATE.
    names: ["CURRENT_GMTDATE"],
    syntax: "CURRENT_GMTDATE",
    examples: ["EXTRACT(DAY FROM CURRENT_GMTDATE) = EXTRACT(DAY FROM CURRENT_GMTTIMESTAMP)" => "TRUE"],
    returns: Returns::Fixed(Type::Date),
    bare: true,
    fn current_gmt_date[context]() -> Value {
        Value::Date(context.gmt_now().date())
    }

    /// The time of day in GMT.
    names: ["CURRENT_GMTTIME"],
    syntax: "CURRENT_GMTTIME",
    examples: ["CURRENT_GMTTIME = CURRENT_TIME" => "TRUE"],
    returns: Returns::Fixed(Type::GmtTime),
    bare: true,
    fn current_gmt_time[context]() -> Value {
        Value::GmtTime(context.gmt_now().time())
    }

    /// The date and time in GMT.
    names: ["CURRENT_GMTTIMESTAMP"],
    syntax: "CURRENT_GMTTIMESTAMP",
    examples: ["CURRENT_GMTTIMESTAMP = CURRENT_TIMESTAMP" => "TRUE"],
    returns: Returns::Fixed(Type::GmtTimestamp),
    bare: true,
    fn current_gmt_timestamp[context]() -> Value {
        Value::GmtTimestamp(context.gmt_now())
    }

    /// Local time less GMT at present, with daylight saving, as an interval of minutes. The environment variable `TZ`
    /// sets the zone; without it the machine's is used.
    names: ["LOCAL_TIMEZONE"],
    syntax: "LOCAL_TIMEZONE",
    examples: ["LOCAL_TIMEZONE" => "INTERVAL '0' MINUTE"],
    returns: Returns::Fixed(Type::Interval),
    bare: true,
    fn local_timezone[context]() -> Value {
        let amount = context.local_offset().num_seconds() * IntervalField::Second.unit();
        Interval::new(amount, Qualifier::single(IntervalField::Minute)).into()
    }

    /// One field of a datetime or an interval. A field that the value lacks is an error.
    ///
    /// | Field | Result |
    /// | --- | --- |
    /// | `YEAR`, `MONTH`, `DAY`, `HOUR`, `MINUTE` | INTEGER |
    /// | `SECOND` | FLOAT, with the fraction |
    /// | `DAYOFWEEK` | 1 for Sunday to 7 for Saturday |
    /// | `DAYOFYEAR`, `QUARTEROFYEAR`, `WEEKOFYEAR`, `WEEKOFMONTH` | from 1; a week begins on Sunday |
    /// | `DAYS`, `WEEKS`, `MONTHS`, `QUARTERS` | the count from 0001-01-01, which is in the first of each |
    /// | `ISLEAPYEAR` | BOOLEAN |
    names: ["EXTRACT FROM"],
    syntax: "EXTRACT(field FROM value)",
    examples: [
        "EXTRACT(MONTH FROM DATE '2024-03-09')" => "3",
        "EXTRACT(DAYOFWEEK FROM DATE '2024-03-09')" => "7",
        "EXTRACT(SECOND FROM TIME '07:05:01.5')" => "1.5E+0",
        "EXTRACT(MINUTE FROM INTERVAL '2:45' HOUR TO MINUTE)" => "45",
    ],
    fn extract(field: &str, source: &Value) -> Result<Value> {
        if field.bytes().any(|byte| byte.is_ascii_lowercase()) {
            return extract(&field.to_ascii_uppercase(), source);
        }
        let found = match (source, Moment::of(source)) {
            (Value::Interval(interval), _) => interval_field(field, *interval),
            (_, Some(Moment { at, kind })) => time_field(field, at.time())
                .filter(|_| has_time(kind))
                .or_else(|| date_field(field, at.date()).filter(|_| has_date(kind))),
            _ => return Err(errors::wrong_argument("EXTRACT", 1, "a datetime or an INTERVAL", source)),
        };
        let lacking = || errors::invalid_argument("EXTRACT", format_args!("{} has no {field}", errors::shown(source)));
        found.ok_or_else(lacking)
    }
}
