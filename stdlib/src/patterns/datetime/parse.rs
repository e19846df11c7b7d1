//! Reads the fields of datetime text by a pattern.

use chrono::TimeDelta;
use esql_runtime::{Result, Type, Value};

use super::fields::Displacement;
use super::{DatetimePattern, Field, Fields, Item, MONTHS, WEEKDAYS};
use crate::scanner::Scanner;
use crate::zone::ZONE_NAMES;
use crate::{Context, Zone, errors};

/// A two-digit year from this one on is in the 1900s, and an earlier one in the 2000s.
const CENTURY_WINDOW: u32 = 53;
const MOST_DIGITS: usize = 9;

impl DatetimePattern {
    pub(crate) fn parse(&self, context: &mut Context, text: &str, target: Type) -> Result<Value> {
        let mismatch = |reason: &str| errors::pattern_mismatch(text, &self.text, reason);
        let stopped = |scanner: Scanner| match text.get(text.len() - scanner.rest.len()..) {
            Some("") | None => mismatch("it ends too soon"),
            Some(rest) => mismatch(&format!("the match stops at {}", errors::quoted(rest))),
        };
        let mut scanner = Scanner::new(text);
        let mut fields = Fields::default();
        for (index, item) in self.items.iter().enumerate() {
            // Only its width tells where a number ends that runs into another, as in `yyyyMMdd`.
            let exact = self.items.get(index + 1).is_some_and(Item::starts_with_digit);
            read(item, exact, &mut scanner, &mut fields).ok_or_else(|| stopped(scanner))?;
        }
        if !scanner.rest.trim_ascii().is_empty() {
            return Err(stopped(scanner));
        }
        fields.resolve(context, target).ok_or_else(|| mismatch("there is no such date or time"))
    }
}

impl Item {
    fn starts_with_digit(&self) -> bool {
        match self {
            Self::Text(text) => text.starts_with(|character: char| character.is_ascii_digit()),
            _ => matches!(self, Self::Number(..) | Self::Fraction(_) | Self::IsoDateTime { .. } | Self::IsoTime { .. }),
        }
    }
}

fn read(item: &Item, exact: bool, scanner: &mut Scanner, fields: &mut Fields) -> Option<()> {
    if let Item::Text(text) = item {
        scanner.rest = scanner.rest.strip_prefix(text.as_bytes())?;
        return Some(());
    }
    scanner.skip_blanks();
    let digits = |width: usize| if exact { (width, width.min(MOST_DIGITS)) } else { (1, MOST_DIGITS) };
    match *item {
        Item::Text(_) => {}
        Item::Number(field, width) => {
            let ((least, most), before) = (digits(width), scanner.rest.len());
            let mut number = scanner.number(least, most)?;
            if matches!(field, Field::Year | Field::WeekYear) && width <= 2 && before - scanner.rest.len() == 2 {
                number += if number >= CENTURY_WINDOW { 1900 } else { 2000 };
            }
            fields.set(field, number);
        }
        Item::Fraction(width) => fields.microsecond = Some(scanner.fraction(digits(width).0, digits(width).1)?),
        Item::MonthName { .. } => fields.set(Field::Month, read_name(scanner, &MONTHS)?),
        Item::WeekdayName { .. } => fields.set(Field::Weekday, read_name(scanner, &WEEKDAYS)?),
        Item::AmOrPm => fields.afternoon = Some(read_name(scanner, &["AM", "PM"])? == 2),
        Item::Era => fields.before_christ = read_name(scanner, &["AD", "BC"])? == 2,
        Item::ZoneName { .. } | Item::Offset { .. } => fields.displacement = Some(read_zone(scanner)?),
        Item::IsoTime { .. } => read_iso_time(scanner, fields)?,
        Item::IsoDateTime { .. } if scanner.rest.get(2) == Some(&b':') => read_iso_time(scanner, fields)?,
        Item::IsoDateTime { .. } => read_iso_date_time(scanner, fields)?,
    }
    Some(())
}

/// The place, from 1, of a name in full or by its first three letters.
fn read_name(scanner: &mut Scanner, names: &[&str]) -> Option<u32> {
    let found = names.iter().position(|name| scanner.word(name).or_else(|| scanner.word(name.get(..3)?)).is_some());
    found.map(|index| index as u32 + 1)
}

/// Any leading part of `yyyy-MM-ddTHH:mm:ss.SSS`, and perhaps an offset.
fn read_iso_date_time(scanner: &mut Scanner, fields: &mut Fields) -> Option<()> {
    fields.set(Field::Year, scanner.number(4, 4)?);
    for field in [Field::Month, Field::Day] {
        // In `2024-03-05:00`, the last part is an offset.
        let number = scanner.attempt(|ahead| ahead.field_after(b'-').filter(|_| ahead.rest.first() != Some(&b':')));
        fields.set(field, number.unwrap_or(1));
    }
    let mut timed = *scanner;
    if timed.byte(b'T').or_else(|| timed.byte(b' ')).and_then(|()| read_iso_time(&mut timed, fields)).is_some() {
        *scanner = timed;
    } else {
        // A date alone is that day's midnight in any zone.
        fields.set(Field::Hour0To23, 0);
        scanner.offset();
    }
    Some(())
}

fn read_iso_time(scanner: &mut Scanner, fields: &mut Fields) -> Option<()> {
    fields.set(Field::Hour0To23, scanner.number(2, 2)?);
    fields.set(Field::Minute, scanner.field_after(b':').unwrap_or(0));
    fields.set(Field::Second, scanner.field_after(b':').unwrap_or(0));
    fields.microsecond = Some(scanner.optional_fraction());
    fields.displacement = scanner.offset().map(Displacement::Fixed);
    Some(())
}

/// An offset, perhaps after `GMT`; a zone's name or abbreviation; or a name such as `Europe/Paris`.
fn read_zone(scanner: &mut Scanner) -> Option<Displacement> {
    let offset = scanner.attempt(|ahead| {
        ahead.word("GMT").or_else(|| ahead.word("UTC"));
        ahead.offset()
    });
    if let Some(offset) = offset {
        return Some(Displacement::Fixed(offset));
    }
    let length = scanner.rest.iter().take_while(|&&byte| byte.is_ascii_alphabetic() || b"/_".contains(&byte)).count();
    let word = str::from_utf8(&scanner.rest[..length]).ok()?;
    for &(short, minutes, long) in ZONE_NAMES {
        if scanner.word(if short.eq_ignore_ascii_case(word) { short } else { long }).is_some() {
            return Some(Displacement::Fixed(TimeDelta::minutes(minutes)));
        }
    }
    let zone = Zone::named(word)?;
    scanner.word(word)?;
    Some(Displacement::Zone(zone))
}
