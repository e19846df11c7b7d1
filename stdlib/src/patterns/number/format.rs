//! Writing a number by a pattern. Surplus fraction digits round half to even.

use std::iter::repeat_n;

use esql_runtime::{Decimal, Exception, Result, Rounding, Text, Value};

use super::{Exponent, Grouping, NumberPattern, Place, invalid};
use crate::errors;

impl NumberPattern {
    pub fn format(&self, value: &Value) -> Result<Text> {
        let number = match value {
            Value::Integer(integer) => Decimal::from(*integer),
            Value::Decimal(decimal) => decimal.clone(),
            Value::Float(float) => Decimal::from_f64(*float),
            _ => return Err(self.cannot_format(value)),
        };
        let (coefficient, scale) = number.parts().ok_or_else(|| self.cannot_format(value))?;
        let affixes = if coefficient < 0 { &self.negative } else { &self.positive };
        let mut out = String::with_capacity(32);
        out.push_str(&affixes.prefix);
        match self.digits.exponent {
            Some(exponent) => self.write_scientific(coefficient.abs(), scale, exponent, &mut out)?,
            None => {
                let rounded = number.abs().limit_scale(self.digits.max_fraction as i32, Rounding::HalfEven);
                self.write_digits(&rounded, self.digits.min_whole, self.digits.min_fraction, &mut out)?;
            }
        }
        out.push_str(&affixes.suffix);
        if let Some(padding) = self.padding {
            let at = match padding.place {
                Place::BeforePrefix => 0,
                Place::AfterPrefix => affixes.prefix.len(),
                Place::BeforeSuffix => out.len() - affixes.suffix.len(),
                Place::AfterSuffix => out.len(),
            };
            let fill: String = repeat_n(padding.fill, padding.width.saturating_sub(out.chars().count())).collect();
            out.insert_str(at, &fill);
        }
        Ok(out.into())
    }

    fn write_digits(&self, magnitude: &Decimal, min_whole: usize, min_fraction: usize, out: &mut String) -> Result<()> {
        let mut plain = Vec::with_capacity(32);
        magnitude.write_plain(&mut plain)?;
        let plain = String::from_utf8_lossy(&plain);
        let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
        let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
        let fraction_len = fraction.len().max(min_fraction);
        let whole_len = whole.len().max(min_whole).max(usize::from(fraction_len == 0));
        for (digit, following) in repeat_n('0', whole_len - whole.len()).chain(whole.chars()).zip((0..whole_len).rev())
        {
            out.push(digit);
            if let Some(Grouping { primary, secondary }) = self.digits.grouping
                && following.checked_sub(primary).is_some_and(|beyond| beyond.is_multiple_of(secondary))
            {
                out.push_str(&self.group_separator);
            }
        }
        if fraction_len > 0 || self.digits.always_point {
            out.push_str(&self.decimal_separator);
        }
        out.extend(fraction.chars().chain(repeat_n('0', fraction_len - fraction.len())));
        Ok(())
    }

    /// `00.0E0` fixes the count of whole digits. `##0.0E0` makes the exponent a multiple of three instead.
    fn write_scientific(&self, coefficient: i128, scale: i32, form: Exponent, out: &mut String) -> Result<()> {
        let digits = &self.digits;
        let engineering = digits.max_whole > digits.min_whole.max(1);
        let min_whole = if engineering { 1 } else { digits.min_whole.max(digits.max_whole.min(1)) };
        // `#E0` asks for no digit in particular, and gets them all.
        let all_digits = digits.min_whole + digits.max_fraction == 0;
        let significant = if all_digits { Decimal::MAX_PRECISION } else { (min_whole + digits.max_fraction) as u32 };
        let rounded = Decimal::from_parts(coefficient, 0).limit_precision(significant);
        let (coefficient, dropped) = rounded.parts().unwrap_or_default();
        let leading = rounded.precision().unwrap_or(0) as i32 - 1 - dropped - scale;
        let exponent = match coefficient {
            0 => 0,
            _ if engineering => leading - leading.rem_euclid(digits.max_whole as i32),
            _ => leading + 1 - min_whole as i32,
        };
        let (mantissa_scale, extra_whole) = match coefficient {
            0 => (0, 0),
            _ => (scale + dropped + exponent, if engineering { (leading - exponent) as usize } else { 0 }),
        };
        let mantissa = Decimal::from_parts(coefficient, mantissa_scale);
        self.write_digits(&mantissa, min_whole, digits.min_fraction.saturating_sub(extra_whole), out)?;
        out.push(form.letter);
        out.extend(if exponent < 0 { Some('-') } else { form.always_signed.then_some('+') });
        out.push_str(&format!("{:0width$}", exponent.unsigned_abs(), width = form.min_digits));
        Ok(())
    }

    #[cold]
    fn cannot_format(&self, value: &Value) -> Box<Exception> {
        invalid(format!("the number pattern '{}' cannot write {}", self.source, errors::described(value)))
    }
}
