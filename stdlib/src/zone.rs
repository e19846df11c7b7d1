//! Time zones: the offset from GMT at any moment, and the names that FORMAT patterns print and read.
//!
//! An offset is local time less GMT.

use chrono::{NaiveDateTime, TimeDelta};
use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

#[derive(Clone, Debug)]
pub struct Zone(TimeZone);

impl Zone {
    pub const UTC: Self = Self(TimeZone::UTC);

    /// The zone that `TZ` names, or else the machine's. As in the C library, an unknown one is UTC.
    pub fn system() -> Self {
        Self(TimeZone::try_system().unwrap_or(TimeZone::UTC))
    }

    /// A zone of the IANA database, such as `Europe/Berlin`.
    pub fn named(name: &str) -> Option<Self> {
        TimeZone::get(name).ok().map(Self)
    }

    /// A zone that is always so many minutes ahead of GMT.
    pub fn fixed(minutes: i32) -> Option<Self> {
        Offset::from_seconds(minutes.checked_mul(60)?).ok().map(|offset| Self(TimeZone::fixed(offset)))
    }

    pub fn offset_at_gmt(&self, gmt: NaiveDateTime) -> TimeDelta {
        delta(self.0.to_offset(instant(gmt)))
    }

    /// A local time that a change of the clocks skips or repeats takes the offset from before the change.
    pub fn offset_at_local(&self, local: NaiveDateTime) -> TimeDelta {
        use jiff::tz::AmbiguousOffset::{Fold, Gap, Unambiguous};
        let civil = Offset::UTC.to_datetime(instant(local));
        let (Unambiguous { offset } | Gap { before: offset, .. } | Fold { before: offset, .. }) =
            self.0.to_ambiguous_timestamp(civil).offset();
        delta(offset)
    }

    /// Such as `CEST`. Some zones have none.
    pub(crate) fn abbreviation(&self, gmt: NaiveDateTime) -> Option<String> {
        let info = self.0.to_offset_info(instant(gmt));
        info.abbreviation().starts_with(char::is_alphabetic).then(|| info.abbreviation().to_owned())
    }
}

fn instant(gmt: NaiveDateTime) -> Timestamp {
    let second = gmt.and_utc().timestamp();
    Timestamp::from_second(second).unwrap_or(if second < 0 { Timestamp::MIN } else { Timestamp::MAX })
}

fn delta(offset: Offset) -> TimeDelta {
    TimeDelta::seconds(offset.seconds().into())
}

/// Abbreviation, offset in minutes and English name. An abbreviation with several meanings is read as its first.
pub(crate) const ZONE_NAMES: &[(&str, i64, &str)] = &[
    ("GMT", 0, "Greenwich Mean Time"),
    ("UTC", 0, "Coordinated Universal Time"),
    ("BST", 60, "British Summer Time"),
    ("WET", 0, "Western European Standard Time"),
    ("WEST", 60, "Western European Summer Time"),
    ("CET", 60, "Central European Standard Time"),
    ("CEST", 120, "Central European Summer Time"),
    ("EET", 120, "Eastern European Standard Time"),
    ("EEST", 180, "Eastern European Summer Time"),
    ("MSK", 180, "Moscow Standard Time"),
    ("WAT", 60, "West Africa Standard Time"),
    ("CAT", 120, "Central Africa Time"),
    ("SAST", 120, "South Africa Standard Time"),
    ("EAT", 180, "East Africa Time"),
    ("PKT", 300, "Pakistan Standard Time"),
    ("IST", 330, "India Standard Time"),
    ("HKT", 480, "Hong Kong Standard Time"),
    ("JST", 540, "Japan Standard Time"),
    ("KST", 540, "Korean Standard Time"),
    ("AWST", 480, "Australian Western Standard Time"),
    ("ACST", 570, "Australian Central Standard Time"),
    ("ACDT", 630, "Australian Central Daylight Time"),
    ("AEST", 600, "Australian Eastern Standard Time"),
    ("AEDT", 660, "Australian Eastern Daylight Time"),
    ("NZST", 720, "New Zealand Standard Time"),
    ("NZDT", 780, "New Zealand Daylight Time"),
    ("AST", -240, "Atlantic Standard Time"),
    ("ADT", -180, "Atlantic Daylight Time"),
    ("EST", -300, "Eastern Standard Time"),
    ("EDT", -240, "Eastern Daylight Time"),
    ("CST", -360, "Central Standard Time"),
    ("CDT", -300, "Central Daylight Time"),
    ("MST", -420, "Mountain Standard Time"),
    ("MDT", -360, "Mountain Daylight Time"),
    ("PST", -480, "Pacific Standard Time"),
    ("PDT", -420, "Pacific Daylight Time"),
    ("AKST", -540, "Alaska Standard Time"),
    ("AKDT", -480, "Alaska Daylight Time"),
    ("HST", -600, "Hawaii-Aleutian Standard Time"),
    ("CST", 480, "China Standard Time"),
];
