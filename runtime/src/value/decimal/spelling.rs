//! Decimals to and from text, and FLOAT, which goes by way of text.

use std::fmt::{self, NumBuffer};
use std::io::Write;

use super::{Decimal, POWERS_OF_TEN, Rounding, wide};
use crate::value::literal::write_short_number;
use crate::{Exception, Result, Text};

/// The most zeros that `write_plain` puts between the digits and the point.
const MAX_PLAIN_ZEROS: usize = 10_000;

impl Decimal {
    /// Reads `[sign] digits [. digits] [E [sign] digits]`, keeping the scale written. One run of digits beside the
    /// point may be empty. Digits past the 34th are rounded.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        match Self::parse_short(text) {
            Some((coefficient, scale)) => Some(Self::small(coefficient, scale.into())),
            None => wide::parse(text),
        }
    }

    /// As `parse`, for up to 18 digits with no exponent and no `+`. Gives the coefficient and the scale.
    #[inline(always)]
    pub fn parse_short(text: &[u8]) -> Option<(i64, u8)> {
        let (negative, digits) = match text {
            [b'-', rest @ ..] => (true, rest),
            _ => (false, text),
        };
        if digits.len() > 18 || matches!(digits, [] | [b'.']) {
            return None;
        }
        let (mut coefficient, mut scale) = (0, None);
        for (at, &byte) in digits.iter().enumerate() {
            match byte {
                b'0'..=b'9' => coefficient = coefficient * 10 + i64::from(byte - b'0'),
                b'.' if scale.is_none() => scale = Some(digits.len() - at - 1),
                _ => return None,
            }
        }
        Some((if negative { -coefficient } else { coefficient }, scale.unwrap_or(0) as u8))
    }

    /// As `parse`, and also the words that `DECIMAL '...'` takes.
    pub fn parse_literal(text: &[u8]) -> Option<Self> {
        let greatest = || Self::exact(super::COEFFICIENT_LIMIT as i128 - 1, 33 - Self::MAX_SCALE);
        Self::parse(text).or_else(|| match &text.to_ascii_uppercase()[..] {
            b"NAN" => Some(Self::NAN),
            b"INF" | b"+INF" | b"INFINITY" | b"+INFINITY" => Some(Self::INFINITY),
            b"-INF" | b"-INFINITY" => Some(Self::NEG_INFINITY),
            b"MAX" => Some(greatest()),
            b"MIN" => Some(greatest().neg()),
            _ => None,
        })
    }

    /// Appends ESQL's text: `19.90`, but `1E+3` for a negative scale and `1E-7` for a very small value.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>) {
        if !self.small_parts().is_some_and(|(coefficient, scale)| write_short_number(out, coefficient, scale)) {
            out.extend_from_slice(self.spell().as_bytes());
        }
    }

    #[inline]
    pub fn to_text(&self) -> Text {
        let spelling = self.spell();
        Text::copied(&spelling.bytes, spelling.start..spelling.end).unwrap_or_default()
    }

    /// Appends the digits with no exponent. Refuses NaN, the infinities and a run of over 10,000 zeros.
    #[inline]
    pub fn write_plain(&self, out: &mut Vec<u8>) -> Result<()> {
        if matches!(self.small_parts(), Some((_, 0..=6))) {
            self.write(out);
            return Ok(());
        }
        self.write_any_plain(out)
    }

    fn write_any_plain(&self, out: &mut Vec<u8>) -> Result<()> {
        let (coefficient, scale) = self.parts().ok_or_else(|| self.no_plain_form())?;
        let mut buffer = NumBuffer::new();
        let digits = coefficient.unsigned_abs().format_into(&mut buffer).as_bytes();
        let places = scale.max(0) as usize;
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
        let zeros = if scale < 0 && coefficient != 0 { -scale as usize } else { places - fraction.len() };
        if zeros > MAX_PLAIN_ZEROS {
            return Err(self.no_plain_form());
        }
        out.extend((coefficient < 0).then_some(b'-'));
        out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
        out.extend((places > 0).then_some(b'.'));
        out.resize(out.len() + zeros, b'0');
        out.extend_from_slice(fraction);
        Ok(())
    }

    #[cold]
    fn no_plain_form(&self) -> Box<Exception> {
        Exception::recoverable(2521, format!("the DECIMAL {self} cannot be written as plain digits"))
            .with_state("S22003")
    }

    /// The fewest digits that read back as `float`. A whole number of up to 34 digits has scale 0.
    pub fn from_f64(float: f64) -> Self {
        let mut spelling = Spelling::default();
        spelling.append(format_args!("{float:e}"));
        let decimal = Self::parse_literal(spelling.as_bytes()).unwrap_or(Self::NAN);
        match decimal.parts() {
            Some((_, ..0)) => decimal.rescale(0, Rounding::Down).unwrap_or(decimal),
            _ => decimal,
        }
    }

    /// The nearest FLOAT, which may be an infinity.
    #[inline]
    pub fn to_f64(&self) -> f64 {
        match self.small_parts() {
            // Both operands are exact, so the quotient is rounded once.
            Some((coefficient, scale @ 0..=18)) if coefficient.unsigned_abs() < 1 << f64::MANTISSA_DIGITS => {
                coefficient as f64 / POWERS_OF_TEN[scale as usize] as i64 as f64
            }
            _ => self.to_text().parse().unwrap_or(f64::NAN),
        }
    }

    #[inline]
    fn spell(&self) -> Spelling {
        let mut spelling = Spelling::default();
        match self.small_parts() {
            Some((coefficient, scale @ 0..=6)) => spelling.prepend_short(coefficient, scale),
            _ => self.spell_any(&mut spelling),
        }
        spelling
    }

    fn spell_any(&self, spelling: &mut Spelling) {
        let sign = if self.is_negative() { "-" } else { "" };
        let Some((coefficient, scale)) = self.parts() else {
            return spelling.append(format_args!("{sign}{}", if self.is_nan() { "NaN" } else { "Infinity" }));
        };
        let mut buffer = NumBuffer::new();
        let digits = coefficient.unsigned_abs().format_into(&mut buffer);
        let exponent = digits.len() as i32 - 1 - scale;
        let scientific = scale < 0 || exponent < -6;
        if !scientific && exponent < 0 {
            return spelling.append(format_args!("{sign}0.{digits:0>places$}", places = scale as usize));
        }
        let (whole, fraction) = digits.split_at(if scientific { 1 } else { exponent as usize + 1 });
        spelling.append(format_args!("{sign}{whole}{}{fraction}", if fraction.is_empty() { "" } else { "." }));
        if scientific {
            spelling.append(format_args!("E{exponent:+}"));
        }
    }
}

/// ASCII text on the stack, which grows either way from `ORIGIN`.
struct Spelling {
    bytes: [u8; 80],
    start: usize,
    end: usize,
}

impl Spelling {
    /// Before it there is room for a small value, and after it for any.
    const ORIGIN: usize = 24;

    #[inline]
    fn as_bytes(&self) -> &[u8] {
        &self.bytes[self.start..self.end]
    }

    #[inline]
    fn prepend_short(&mut self, coefficient: i64, scale: i32) {
        let (mut rest, mut places) = (coefficient.unsigned_abs(), scale);
        while rest != 0 || places >= 0 {
            self.prepend(b'0' + (rest % 10) as u8);
            (rest, places) = (rest / 10, places - 1);
            if places == 0 {
                self.prepend(b'.');
            }
        }
        if coefficient < 0 {
            self.prepend(b'-');
        }
    }

    #[inline(always)]
    fn prepend(&mut self, byte: u8) {
        self.start -= 1;
        self.bytes[self.start] = byte;
    }

    fn append(&mut self, text: fmt::Arguments) {
        let capacity = self.bytes.len();
        let mut free = &mut self.bytes[self.end..];
        free.write_fmt(text).expect("a number takes at most 48 characters");
        self.end = capacity - free.len();
    }
}

impl Default for Spelling {
    #[inline]
    fn default() -> Self {
        Self { bytes: [0; 80], start: Self::ORIGIN, end: Self::ORIGIN }
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(str::from_utf8(self.spell().as_bytes()).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
