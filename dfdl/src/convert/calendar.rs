//! Dates and times: as text, as packed digits, or as a count from an epoch.
//!
//! A value whose pattern has a time zone is read as GMT. Any other is read as it stands.

use chrono::{Datelike, NaiveDateTime, TimeDelta};
use esql_runtime::{Type, Value};
use esql_stdlib::{Cast, Clauses, Format, Zone};

use super::binary::Binary;
use super::packed::Packed;
use super::primitive::in_zone;
use super::{Misfit, NOT_TEXT, Primitive, spelling};
use crate::format::Charset;
use crate::schema::Properties;

const MALFORMED: Misfit = "is not a date or time that its calendarPattern allows";

pub enum Calendar {
    Text(Pattern),
    Packed(Pattern, Packed),
    Count { binary: Binary, epoch: NaiveDateTime, milliseconds: i64 },
}

pub struct Pattern {
    reading: Cast,
    writing: Cast,
    zone: Zone,
    /// The first of the hundred years that two digits can name, if the pattern has such a year.
    first_year: Option<i32>,
    len: usize,
    /// A timestamp whose pattern has no time, which is midnight.
    is_dated_only: bool,
}

impl Calendar {
    pub fn compile(properties: &Properties, primitive: Primitive, is_text: bool) -> Result<Self, String> {
        let milliseconds = match properties.or("binaryCalendarRep", "") {
            _ if is_text => return Pattern::compile(properties, primitive).map(Self::Text),
            "binarySeconds" if primitive == Primitive::DateTime => 1000,
            "binaryMilliseconds" if primitive == Primitive::DateTime => 1,
            _ => {
                let packed = Packed::compile(properties, "binaryCalendarRep", primitive)?;
                return Ok(Self::Packed(Pattern::compile(properties, primitive)?, packed));
            }
        };
        let Ok(Value::Timestamp(epoch)) = primitive.cast(&properties.required("binaryCalendarEpoch")?.into()) else {
            return Err(properties.unsupported("binaryCalendarEpoch"));
        };
        Ok(Self::Count { binary: Binary::whole(properties, true)?, epoch, milliseconds })
    }

    pub fn read(&self, content: &[u8], charset: &Charset, buffer: &mut Vec<u8>) -> Result<Value, Misfit> {
        match self {
            Self::Text(pattern) => pattern.read(&charset.text(content, buffer).ok_or(NOT_TEXT)?.into()),
            Self::Packed(pattern, packed) => {
                pattern.read(&format!("{:01$}", packed.read(content)?, pattern.len).into())
            }
            Self::Count { binary, epoch, milliseconds } => {
                let count =
                    i64::try_from(binary.read(content)?).ok().and_then(|count| count.checked_mul(*milliseconds));
                let moment =
                    count.and_then(TimeDelta::try_milliseconds).and_then(|since| epoch.checked_add_signed(since));
                moment
                    .filter(|moment| (1..=9999).contains(&moment.year()))
                    .map(Value::Timestamp)
                    .ok_or("is past the year 9999")
            }
        }
    }

    pub fn write(&self, value: &Value, bits: Option<u64>, charset: &Charset, out: &mut Vec<u8>) -> Result<(), String> {
        match (self, value) {
            (Self::Text(pattern), _) => charset.encode(&pattern.write(value)?, out),
            (Self::Packed(pattern, packed), _) => packed.write(
                pattern.write(value)?.parse().map_err(|_| "its calendarPattern gives more than digits")?,
                bits,
                out,
            ),
            (Self::Count { binary, epoch, milliseconds }, Value::Timestamp(moment) | Value::GmtTimestamp(moment)) => {
                binary.write((*moment - *epoch).num_milliseconds().div_euclid(*milliseconds).into(), bits, out)
            }
            _ => Err(format!("a {} is not a timestamp", value.type_name())),
        }
    }
}

impl Pattern {
    fn compile(properties: &Properties, primitive: Primitive) -> Result<Self, String> {
        let is_explicit = properties.is("calendarPatternKind", ["implicit", "explicit"])?;
        let source = match primitive {
            _ if is_explicit => properties.required("calendarPattern")?,
            Primitive::Date => "yyyy-MM-dd",
            Primitive::Time => "HH:mm:ssxxx",
            _ => "yyyy-MM-dd'T'HH:mm:ss",
        };
        let (pattern, letters) = translate(source).map_err(|reason| properties.fault("calendarPattern", reason))?;
        let has = |run: &str| letters.iter().any(|known| known.starts_with(run));
        if (has("MMM") || has("E") || has("a") || has("G"))
            && !properties.or("calendarLanguage", "en").starts_with("en")
        {
            return Err(properties.unsupported("calendarLanguage"));
        }
        let weeks = [("calendarFirstDayOfWeek", "Sunday"), ("calendarDaysInFirstWeek", "1")];
        if ["w", "W", "Y", "e"].into_iter().any(has)
            && let Some((name, _)) = weeks.iter().find(|(name, only)| properties.or(name, only) != *only)
        {
            return Err(properties.fault(name, "is not supported with a pattern that counts weeks"));
        }
        let has_zone = is_explicit && ["Z", "z", "X", "x"].into_iter().any(has);
        let is_dated_only = is_explicit
            && primitive == Primitive::DateTime
            && !["H", "h", "K", "k", "m", "s", "S", "I", "T"].into_iter().any(has);
        let target = match (primitive, has_zone) {
            (Primitive::Date, _) => Type::Date,
            (Primitive::Time, false) => Type::Time,
            (Primitive::Time, true) => Type::GmtTime,
            // A cast would take the time from the clock.
            _ if is_dated_only => Type::Date,
            (_, false) => Type::Timestamp,
            (_, true) => Type::GmtTimestamp,
        };
        let cast = |target, pattern: &str| Cast { format: Some(Format::new(pattern)), ..Cast::to(target) };
        let start = properties.number::<u8>("calendarCenturyStart", Some(53))?;
        let compiled = Self {
            reading: cast(target, if is_explicit { &pattern } else { "I" }),
            writing: cast(Type::Character, &pattern),
            zone: zone(properties.or("calendarTimeZone", ""))
                .ok_or_else(|| properties.unsupported("calendarTimeZone"))?,
            first_year: letters.iter().any(|run| matches!(&**run, "y" | "yy")).then_some(1900 + i32::from(start)),
            len: source.len(),
            is_dated_only,
        };
        let trial = compiled.write(&Value::Timestamp(NaiveDateTime::default()));
        trial.map(|_| compiled).map_err(|reason| properties.fault("calendarPattern", format_args!("fails: {reason}")))
    }

    fn apply(&self, cast: &Cast, value: &Value) -> esql_runtime::Result<Value> {
        in_zone(&self.zone, |context| cast.apply(context, &[value], &Clauses::default()))
    }

    fn read(&self, text: &Value) -> Result<Value, Misfit> {
        let value = match self.apply(&self.reading, text).map_err(|_| MALFORMED)? {
            Value::Date(date) if self.is_dated_only => Value::Timestamp(date.into()),
            value => value,
        };
        let Some(first) = self.first_year else { return Ok(value) };
        // A cast puts a year of two digits between these.
        let year = |read: i32| if (1953..2053).contains(&read) { first + (read - first).rem_euclid(100) } else { read };
        let moved = match value {
            Value::Date(date) => date.with_year(year(date.year())).map(Value::Date),
            Value::Timestamp(moment) => moment.with_year(year(moment.year())).map(Value::Timestamp),
            Value::GmtTimestamp(moment) => moment.with_year(year(moment.year())).map(Value::GmtTimestamp),
            time => Some(time),
        };
        moved.ok_or(MALFORMED)
    }

    fn write(&self, value: &Value) -> Result<esql_runtime::Text, String> {
        let text = self.apply(&self.writing, value).map_err(|exception| exception.root_cause().text.clone())?;
        Ok(spelling(&text))
    }
}

/// ICU's pattern as CAST's, which differs in its letters for zones, and the runs of letters in it.
fn translate(source: &str) -> Result<(String, Vec<String>), String> {
    let (mut pattern, mut letters, mut is_quoted, mut rest) = (String::new(), Vec::new(), false, source);
    while let Some(first) = rest.chars().next() {
        let (run, after) = rest.split_at(rest.len() - rest.trim_start_matches(first).len());
        is_quoted ^= first == '\'' && run.len() % 2 == 1;
        let is_field = !is_quoted && first.is_ascii_alphabetic();
        pattern += match run {
            _ if !is_field => run,
            "Z" | "ZZ" | "ZZZ" | "xx" => "ZZZZZ",
            "XX" => "ZZZZZU",
            "xxx" => "ZZZ",
            "ZZZZZ" | "XXX" => "ZZZU",
            _ if "vVXxuQqLcgA".contains(first) => return Err(format!("has '{run}', which is not supported")),
            _ => run,
        };
        letters.extend(is_field.then(|| run.to_owned()));
        rest = after;
    }
    Ok((pattern, letters))
}

/// `UTC`, `UTC+05:30`, or a name such as `Europe/Paris`.
fn zone(name: &str) -> Option<Zone> {
    match name.strip_prefix("UTC") {
        None if name.is_empty() => Some(Zone::UTC),
        None => Zone::named(name),
        Some("") => Some(Zone::UTC),
        Some(offset) => {
            let (hours, minutes) = offset.split_once(':').unwrap_or((offset, "0"));
            let minutes = i32::from(hours.parse::<i8>().ok()?).abs() * 60 + i32::from(minutes.parse::<u8>().ok()?);
            Zone::fixed(if offset.starts_with('-') { -minutes } else { minutes })
        }
    }
}
