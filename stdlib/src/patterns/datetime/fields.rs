//! The fields that were read from datetime text, and the value that they make.

use chrono::{Datelike, NaiveDate, NaiveTime, TimeDelta, Weekday};
use esql_runtime::{Type, Value};

use super::Field;
use crate::calendar::{self, EPOCH, Moment, has_date, has_time, is_gmt};
use crate::scanner::Scanner;
use crate::{Context, Zone};

#[derive(Default)]
pub(crate) struct Fields {
    numbers: [Option<u32>; Field::Second as usize + 1],
    pub(super) microsecond: Option<u32>,
    pub(super) afternoon: Option<bool>,
    pub(super) before_christ: bool,
    pub(super) displacement: Option<Displacement>,
}

/// The zone that the text says it is in.
pub(super) enum Displacement {
    Fixed(TimeDelta),
    Zone(Zone),
}

impl Fields {
    /// Reads the quoted part of a literal of the type. XML's `T` and a closing offset are taken too.
    pub fn of_literal(text: &str, kind: Type) -> Option<Self> {
        let (mut scanner, mut fields) = (Scanner::new(text), Self::default());
        if has_date(kind) {
            fields.set(Field::Year, scanner.number(4, 4)?);
            fields.set(Field::Month, scanner.field_after(b'-')?);
            fields.set(Field::Day, scanner.field_after(b'-')?);
        }
        if has_date(kind) && has_time(kind) {
            scanner.byte(b' ').or_else(|| scanner.byte(b'T'))?;
        }
        if has_time(kind) {
            fields.set(Field::Hour0To23, scanner.number(2, 2)?);
            fields.set(Field::Minute, scanner.field_after(b':')?);
            fields.set(Field::Second, scanner.field_after(b':')?);
            fields.microsecond = Some(scanner.optional_fraction());
            fields.displacement = scanner.offset().map(Displacement::Fixed);
        }
        scanner.is_empty().then_some(fields)
    }

    pub fn names_a_zone(&self) -> bool {
        self.displacement.is_some()
    }

    /// `None` where the fields name no real date or time.
    pub fn resolve(&self, context: &mut Context, target: Type) -> Option<Value> {
        let date = self.date()?;
        let timed = self.numbers[Field::Hour0To23 as usize..].iter().any(Option::is_some) || self.microsecond.is_some();
        if !timed {
            let time = if has_time(target) { calendar::now(context, target).time() } else { NaiveTime::MIN };
            return Moment { at: date.and_time(time), kind: target }.value();
        }
        let mut at = date.and_time(self.time()?);
        if let Some(displacement) = &self.displacement {
            // Text with no date goes by the offsets of today.
            let dated = self.numbers[..Field::Hour0To23 as usize].iter().any(Option::is_some);
            at -= match displacement {
                Displacement::Fixed(offset) => *offset,
                Displacement::Zone(zone) if dated => zone.offset_at_local(at),
                Displacement::Zone(zone) => zone.offset_at_gmt(context.gmt_now()),
            };
            if !is_gmt(target) {
                at += if dated { context.zone().offset_at_gmt(at) } else { context.local_offset() };
            }
        }
        Moment { at, kind: target }.value()
    }

    pub(super) fn set(&mut self, field: Field, number: u32) {
        self.numbers[field as usize] = Some(number);
    }

    fn get(&self, field: Field) -> Option<u32> {
        self.numbers[field as usize]
    }

    fn date(&self) -> Option<NaiveDate> {
        let year = self.get(Field::Year).or(self.get(Field::WeekYear)).map_or(EPOCH.year(), |year| year as i32);
        let year = Some(if self.before_christ { 1 - year } else { year }).filter(|year| year.abs() <= 9999)?;
        let month = self.get(Field::Month).unwrap_or(1);
        if let Some(day) = self.get(Field::DayOfYear) {
            return NaiveDate::from_yo_opt(year, day);
        }
        if let Some(day) = self.get(Field::Day) {
            return NaiveDate::from_ymd_opt(year, month, day);
        }
        let weekday = self.get(Field::Weekday).unwrap_or(1).checked_sub(1).filter(|&weekday| weekday < 7)?;
        let first = NaiveDate::from_ymd_opt(year, month, 1)?;
        match (self.get(Field::WeekOfYear), self.get(Field::WeekOfMonth), self.get(Field::WeekdayInMonth)) {
            (Some(week @ 1..=53), _, _) => calendar::day_in_week(first.with_ordinal(1)?, week, weekday),
            (None, Some(week @ 1..=6), _) => calendar::day_in_week(first, week, weekday),
            (None, None, Some(nth @ 1..=5)) => {
                let weekday = Weekday::try_from(weekday as u8).ok()?.pred();
                NaiveDate::from_weekday_of_month_opt(year, month, weekday, nth as u8)
            }
            (None, None, None) => Some(first),
            _ => None,
        }
    }

    fn time(&self) -> Option<NaiveTime> {
        let of_day =
            self.get(Field::Hour0To23).or(self.get(Field::Hour1To24).map(|hour| if hour == 24 { 0 } else { hour }));
        let of_half = self.get(Field::Hour0To11).or(self.get(Field::Hour1To12)).unwrap_or(0);
        let hour = match of_day {
            Some(hour) => hour,
            // Authors often write `hh` for `HH`, and an hour past 12 can mean only one thing.
            None if of_half > 12 && self.afternoon != Some(false) => of_half,
            None if of_half > 12 => return None,
            None => of_half % 12 + if self.afternoon == Some(true) { 12 } else { 0 },
        };
        let (minute, second) = (self.get(Field::Minute).unwrap_or(0), self.get(Field::Second).unwrap_or(0));
        NaiveTime::from_hms_micro_opt(hour, minute, second, self.microsecond.unwrap_or(0))
    }
}
