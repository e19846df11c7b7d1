//! Prints a datetime by a pattern.

use chrono::{Datelike, NaiveDateTime, TimeDelta, Timelike};
use esql_runtime::value::literal::{write_date, write_padded};

use super::{DatetimePattern, Field, Item, MONTHS, WEEKDAYS};
use crate::Context;
use crate::calendar::{self, Moment, has_date, has_time, is_gmt};
use crate::zone::ZONE_NAMES;

impl DatetimePattern {
    pub(crate) fn print(&self, context: &mut Context, moment: Moment, out: &mut Vec<u8>) {
        let at = moment.at;
        for item in &self.items {
            match *item {
                Item::Text(ref text) => out.extend_from_slice(text.as_bytes()),
                Item::Number(field @ (Field::Year | Field::WeekYear), 2) => {
                    write_padded(out, number(at, field) % 100, 2)
                }
                Item::Number(field, width) => write_padded(out, number(at, field), width),
                Item::Fraction(width) => write_fraction(out, at, width),
                Item::MonthName { long } => write_name(out, MONTHS[at.month0() as usize], long),
                Item::WeekdayName { long } => write_name(out, WEEKDAYS[calendar::weekday(at.date()) as usize], long),
                Item::AmOrPm => out.extend_from_slice(if at.hour() < 12 { b"AM" } else { b"PM" }),
                Item::Era => out.extend_from_slice(if at.year() > 0 { b"AD" } else { b"BC" }),
                Item::ZoneName { long } => write_zone_name(out, context, moment, long),
                Item::Offset { width, zulu } => write_offset(out, offset(context, moment), width, zulu),
                Item::IsoDateTime { zulu } if has_date(moment.kind) => {
                    write_date(out, at.date());
                    if has_time(moment.kind) {
                        out.push(b'T');
                        write_iso_time(out, context, moment, zulu);
                    }
                }
                Item::IsoDateTime { zulu } | Item::IsoTime { zulu } => write_iso_time(out, context, moment, zulu),
            }
        }
    }
}

fn number(at: NaiveDateTime, field: Field) -> u32 {
    // The year before 1 AD is 1 BC.
    let year_of_era = |year: i32| if year > 0 { year } else { 1 - year }.unsigned_abs();
    match field {
        Field::Year => year_of_era(at.year()),
        Field::WeekYear => year_of_era(calendar::week_year(at.date()).0),
        Field::Month => at.month(),
        Field::Day => at.day(),
        Field::DayOfYear => at.ordinal(),
        Field::Weekday => calendar::weekday(at.date()) + 1,
        Field::WeekdayInMonth => at.day0() / 7 + 1,
        Field::WeekOfYear => calendar::week_year(at.date()).1,
        Field::WeekOfMonth => calendar::week_number(at.date(), at.day0()),
        Field::Hour0To23 => at.hour(),
        Field::Hour1To24 => (at.hour() + 23) % 24 + 1,
        Field::Hour0To11 => at.hour() % 12,
        Field::Hour1To12 => at.hour12().1,
        Field::Minute => at.minute(),
        Field::Second => at.second(),
    }
}

fn write_fraction(out: &mut Vec<u8>, at: NaiveDateTime, width: usize) {
    let end = out.len() + width;
    write_padded(out, at.nanosecond() / 1000, 6);
    out.resize(end, b'0');
}

fn write_name(out: &mut Vec<u8>, name: &str, long: bool) {
    out.extend_from_slice(if long { name } else { &name[..3] }.as_bytes());
}

fn write_iso_time(out: &mut Vec<u8>, context: &mut Context, moment: Moment, zulu: bool) {
    for (field, separator) in [(moment.at.hour(), b':'), (moment.at.minute(), b':'), (moment.at.second(), b'.')] {
        write_padded(out, field, 2);
        out.push(separator);
    }
    write_fraction(out, moment.at, 3);
    write_offset(out, offset(context, moment), 3, zulu);
}

/// The offset that held on the value's date, or for a TIME the present one.
fn offset(context: &mut Context, moment: Moment) -> TimeDelta {
    if is_gmt(moment.kind) {
        TimeDelta::zero()
    } else if has_date(moment.kind) {
        context.zone().offset_at_local(moment.at)
    } else {
        context.local_offset()
    }
}

/// By width: `+5`, `+05`, `+05:30`, `GMT+05:30`, `+0530`.
fn write_offset(out: &mut Vec<u8>, offset: TimeDelta, width: usize, zulu: bool) {
    let minutes = offset.num_minutes().unsigned_abs() as u32;
    if zulu && minutes == 0 {
        return out.push(b'Z');
    }
    if width == 4 {
        out.extend_from_slice(b"GMT");
    }
    out.push(if offset.num_minutes() < 0 { b'-' } else { b'+' });
    write_padded(out, minutes / 60, width.min(2));
    if matches!(width, 3 | 4) {
        out.push(b':');
    }
    if width >= 3 {
        write_padded(out, minutes % 60, 2);
    }
}

fn write_zone_name(out: &mut Vec<u8>, context: &mut Context, moment: Moment, long: bool) {
    let offset = offset(context, moment);
    let gmt = if has_date(moment.kind) { moment.at - offset } else { context.gmt_now() };
    let short = if is_gmt(moment.kind) { Some("GMT".into()) } else { context.zone().abbreviation(gmt) };
    let name = short.as_deref().and_then(|short| {
        let known = ZONE_NAMES.iter().find(|known| known.0 == short && known.1 == offset.num_minutes());
        if long { known.map(|known| known.2) } else { Some(short) }
    });
    match name {
        Some(name) => out.extend_from_slice(name.as_bytes()),
        None => write_offset(out, offset, 4, false),
    }
}
