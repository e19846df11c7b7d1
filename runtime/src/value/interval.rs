//! INTERVAL: a count of months or of microseconds, and the fields that it is spelt with.
//!
//! Invariant: an amount holds nothing finer than the last field of its qualifier. `Interval::new` sees to that.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum IntervalField {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

/// `first TO last`; the two are equal for a single field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Qualifier {
    pub first: IntervalField,
    pub last: IntervalField,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    /// Months where the qualifier is of years or months, and otherwise microseconds.
    pub amount: i64,
    pub qualifier: Qualifier,
}

impl IntervalField {
    pub const ALL: [Self; 6] = [Self::Year, Self::Month, Self::Day, Self::Hour, Self::Minute, Self::Second];

    pub fn name(self) -> &'static str {
        ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"][self as usize]
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|field| field.name().eq_ignore_ascii_case(name))
    }

    /// One of this field, in months or microseconds.
    pub const fn unit(self) -> i64 {
        [12, 1, 86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000][self as usize]
    }

    /// Whether this field is of the family of months, and not that of days.
    pub fn counts_months(self) -> bool {
        self <= Self::Month
    }

    /// What stands before this field when it is not the first.
    pub fn separator(self) -> u8 {
        match self {
            Self::Year | Self::Month => b'-',
            Self::Day | Self::Hour => b' ',
            Self::Minute | Self::Second => b':',
        }
    }
}

impl Qualifier {
    /// `None` where the fields are out of order or of two families.
    pub fn new(first: IntervalField, last: IntervalField) -> Option<Self> {
        (first <= last && first.counts_months() == last.counts_months()).then_some(Self { first, last })
    }

    pub const fn single(field: IntervalField) -> Self {
        Self { first: field, last: field }
    }

    pub fn counts_months(self) -> bool {
        self.first.counts_months()
    }

    pub fn fields(self) -> &'static [IntervalField] {
        IntervalField::ALL.get(self.first as usize..=self.last as usize).unwrap_or_default()
    }

    /// The qualifier that has the fields of both, if they are of one family.
    pub fn spanning(self, other: Self) -> Option<Self> {
        Self::new(self.first.min(other.first), self.last.max(other.last))
    }
}

impl fmt::Display for Qualifier {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.first.name())?;
        if self.first == self.last { Ok(()) } else { write!(f, " TO {}", self.last.name()) }
    }
}

impl Interval {
    /// Drops what is finer than the qualifier. Seconds keep their fraction.
    pub fn new(amount: i64, qualifier: Qualifier) -> Self {
        let finer = if qualifier.last == IntervalField::Second { 0 } else { amount % qualifier.last.unit() };
        Self { amount: amount - finer, qualifier }
    }

    /// The whole part of one of the qualifier's fields, with the interval's sign. Only the first has no limit.
    pub fn field(self, field: IntervalField) -> i64 {
        if field <= self.qualifier.first {
            return self.amount / field.unit();
        }
        self.amount % IntervalField::ALL[field as usize - 1].unit() / field.unit()
    }
}
