//! INTERVAL: a count of months or of microseconds, and the fields that it is spelt with.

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
