//! FORMAT patterns for numbers: `positive[;negative][:groupsep=chars][:decsep=chars]`.
//!
//! IBM's page is "Formatting and parsing numbers as strings". Where it is silent, ICU's DecimalFormat is followed.

mod compile;
mod format;
mod parse;
#[cfg(test)]
mod tests;

use esql_runtime::Exception;

#[derive(Clone, Debug)]
pub struct NumberPattern {
    source: String,
    positive: Affixes,
    negative: Affixes,
    /// Of the positive subpattern. The negative one gives only its affixes.
    digits: Digits,
    padding: Option<Padding>,
    group_separator: String,
    decimal_separator: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Affixes {
    prefix: String,
    suffix: String,
}

#[derive(Clone, Debug, Default)]
struct Digits {
    min_whole: usize,
    /// Matters only with an exponent: whole digits are never cut.
    max_whole: usize,
    min_fraction: usize,
    max_fraction: usize,
    /// The pattern ends its digits with the point.
    always_point: bool,
    grouping: Option<Grouping>,
    exponent: Option<Exponent>,
}

/// Neither size is zero.
#[derive(Clone, Copy, Debug)]
struct Grouping {
    /// The group next to the point.
    primary: usize,
    secondary: usize,
}

#[derive(Clone, Copy, Debug)]
struct Exponent {
    letter: char,
    always_signed: bool,
    min_digits: usize,
}

#[derive(Clone, Copy, Debug)]
struct Padding {
    fill: char,
    place: Place,
    /// In characters.
    width: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    BeforePrefix,
    AfterPrefix,
    BeforeSuffix,
    AfterSuffix,
}

#[cold]
fn invalid(text: String) -> Box<Exception> {
    Exception::recoverable(3204, text).with_state("S22018")
}
