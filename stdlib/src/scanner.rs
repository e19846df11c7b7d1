//! Reads the digits, words and offsets of datetime and interval text. A method that finds nothing consumes nothing.

use chrono::TimeDelta;

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub rest: &'a [u8],
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.as_bytes() }
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// Runs `read`, and goes back to where it began if it fails.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let found = read(&mut ahead)?;
        *self = ahead;
        Some(found)
    }

    #[inline]
    pub fn byte(&mut self, wanted: u8) -> Option<()> {
        self.rest = self.rest.strip_prefix(&[wanted])?;
        Some(())
    }

    /// Matches in any case.
    pub fn word(&mut self, wanted: &str) -> Option<()> {
        let (head, rest) = self.rest.split_at_checked(wanted.len())?;
        head.eq_ignore_ascii_case(wanted.as_bytes()).then(|| self.rest = rest)
    }

    pub fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_ascii_start();
    }

    /// Whether a minus sign stands here, if either sign does.
    pub fn sign(&mut self) -> Option<bool> {
        self.byte(b'-').map(|()| true).or_else(|| self.byte(b'+').map(|()| false))
    }

    /// From `least` to `most` digits. `most` is 9 or less.
    #[inline]
    pub fn number(&mut self, least: usize, most: usize) -> Option<u32> {
        let digits = self.digits(least, most)?;
        Some(digits.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0')))
    }

    #[inline]
    pub fn digits(&mut self, least: usize, most: usize) -> Option<&'a [u8]> {
        let count = self.rest.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = self.rest.split_at(count);
        (count >= least).then(|| self.rest = rest)?;
        Some(digits)
    }

    /// The digits of a fraction of a second, as microseconds. Finer ones are cut.
    pub fn fraction(&mut self, least: usize, most: usize) -> Option<u32> {
        let digits = self.digits(least, most)?;
        Some((0..6).fold(0, |number, at| number * 10 + digits.get(at).map_or(0, |digit| u32::from(digit - b'0'))))
    }

    /// The microseconds of a point and digits, or 0 if there are none.
    pub fn optional_fraction(&mut self) -> u32 {
        self.attempt(|ahead| ahead.byte(b'.').and_then(|()| ahead.fraction(1, usize::MAX))).unwrap_or(0)
    }

    /// A separator and two digits.
    pub fn field_after(&mut self, separator: u8) -> Option<u32> {
        self.attempt(|ahead| ahead.byte(separator).and_then(|()| ahead.number(2, 2)))
    }

    /// `Z`, `+5`, `+05`, `+0530` or `+05:30`.
    pub fn offset(&mut self) -> Option<TimeDelta> {
        if self.byte(b'Z').is_some() {
            return Some(TimeDelta::zero());
        }
        self.attempt(|ahead| {
            let negative = ahead.sign()?;
            let hours = ahead.number(1, 2).filter(|&hours| hours < 24)?;
            let minutes = ahead.field_after(b':').or_else(|| ahead.number(2, 2)).unwrap_or(0);
            let offset = TimeDelta::minutes((hours * 60 + minutes).into());
            (minutes < 60).then_some(if negative { -offset } else { offset })
        })
    }
}
