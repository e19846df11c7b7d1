//! Datetime FORMAT patterns, such as `yyyy-MM-dd'T'HH:mm`: compiled once, then used to print or to parse.
//!
//! IBM's page: "Formatting and parsing dateTimes as strings".

mod fields;
mod parse;
mod print;

use esql_runtime::Result;

use crate::errors;
pub(crate) use fields::Fields;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

#[derive(Clone, Debug)]
pub struct DatetimePattern {
    text: String,
    items: Vec<Item>,
}

#[derive(Clone, Debug)]
enum Item {
    Text(String),
    /// A field as digits, and how often its letter was repeated.
    Number(Field, usize),
    /// So many leading digits of the fraction of the second.
    Fraction(usize),
    MonthName {
        long: bool,
    },
    WeekdayName {
        long: bool,
    },
    AmOrPm,
    Era,
    ZoneName {
        long: bool,
    },
    /// `Z` to `ZZZZZ`. With `zulu`, which a `U` asks for, a zero offset is `Z`.
    Offset {
        width: usize,
        zulu: bool,
    },
    IsoDateTime {
        zulu: bool,
    },
    IsoTime {
        zulu: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Field {
    Year,
    WeekYear,
    Month,
    Day,
    DayOfYear,
    Weekday,
    /// The second Tuesday of a month is 2.
    WeekdayInMonth,
    WeekOfYear,
    WeekOfMonth,
    Hour0To23,
    Hour1To24,
    Hour0To11,
    Hour1To12,
    Minute,
    Second,
}

impl DatetimePattern {
    pub fn compile(text: &str) -> Result<Self> {
        let mut items = Vec::new();
        let mut characters = text.chars().peekable();
        let mut quoted = false;
        while let Some(character) = characters.next() {
            if character == '\'' && characters.next_if_eq(&'\'').is_none() {
                quoted = !quoted;
            } else if quoted || !character.is_ascii_alphabetic() {
                match items.last_mut() {
                    Some(Item::Text(text)) => text.push(character),
                    _ => items.push(Item::Text(character.into())),
                }
            } else {
                let width = 1 + std::iter::from_fn(|| characters.next_if_eq(&character)).count();
                let zulu = matches!(character, 'I' | 'T' | 'Z') && characters.next_if_eq(&'U').is_some();
                items.push(Item::of_letter(character, width, zulu).ok_or_else(|| {
                    errors::bad_pattern(text, format_args!("{character} is no pattern letter; put text in quotes"))
                })?);
            }
        }
        if quoted {
            return Err(errors::bad_pattern(text, "a quote is not closed"));
        }
        Ok(Self { text: text.into(), items })
    }
}

impl Item {
    fn of_letter(letter: char, width: usize, zulu: bool) -> Option<Self> {
        let long = width >= 4;
        let field = match letter {
            'y' => Field::Year,
            'Y' => Field::WeekYear,
            'M' if width < 3 => Field::Month,
            'd' => Field::Day,
            'D' => Field::DayOfYear,
            'e' => Field::Weekday,
            'F' => Field::WeekdayInMonth,
            'w' => Field::WeekOfYear,
            'W' => Field::WeekOfMonth,
            'H' => Field::Hour0To23,
            'k' => Field::Hour1To24,
            'K' => Field::Hour0To11,
            'h' => Field::Hour1To12,
            'm' => Field::Minute,
            's' => Field::Second,
            'S' => return Some(Self::Fraction(width)),
            'M' => return Some(Self::MonthName { long }),
            'E' => return Some(Self::WeekdayName { long }),
            'a' => return Some(Self::AmOrPm),
            'G' => return Some(Self::Era),
            'z' => return Some(Self::ZoneName { long }),
            'Z' => return Some(Self::Offset { width, zulu }),
            'I' => return Some(Self::IsoDateTime { zulu }),
            'T' => return Some(Self::IsoTime { zulu }),
            _ => return None,
        };
        Some(Self::Number(field, width))
    }
}
