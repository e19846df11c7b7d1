//! Changing a decimal's scale, and the rounding modes of ESQL's ROUND.

use super::{COEFFICIENT_LIMIT, Decimal, POWERS_OF_TEN, digit_count, signed, small_power};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rounding {
    /// Away from zero.
    Up,
    /// Toward zero.
    Down,
    Ceiling,
    Floor,
    HalfUp,
    HalfDown,
    #[default]
    HalfEven,
}

impl Rounding {
    /// Rounds the magnitude `quotient + remainder / divisor` to a whole number.
    #[inline(always)]
    pub(super) fn apply(self, quotient: u128, remainder: u128, divisor: u128, negative: bool) -> u128 {
        let against_half = remainder.cmp(&(divisor - remainder));
        let away = match self {
            Self::Up => true,
            Self::Down => false,
            Self::Ceiling => !negative,
            Self::Floor => negative,
            Self::HalfUp => against_half.is_ge(),
            Self::HalfDown => against_half.is_gt(),
            Self::HalfEven => against_half.is_gt() || against_half.is_eq() && quotient % 2 == 1,
        };
        quotient + u128::from(away && remainder != 0)
    }
}

impl Decimal {
    /// The nearest value of that scale. `None` if it needs more than 34 digits, or this value is not finite.
    #[inline]
    pub fn rescale(&self, scale: i32, rounding: Rounding) -> Option<Self> {
        if let Some((coefficient, old_scale)) = self.small_parts() {
            let gained = scale.saturating_sub(old_scale);
            if let Some(padded) = small_power(gained).and_then(|power| coefficient.checked_mul(power)) {
                return Some(Self::new(padded, scale));
            }
            if let Some(divisor) = small_power(gained.saturating_neg()).filter(|_| gained < 0) {
                let (magnitude, divisor, negative) = (coefficient.unsigned_abs(), divisor as u64, coefficient < 0);
                let (quotient, remainder) = (magnitude / divisor, magnitude % divisor);
                let rounded = rounding.apply(quotient.into(), remainder.into(), divisor.into(), negative);
                return Some(Self::new(signed(rounded, negative) as i64, scale));
            }
        }
        self.rescale_wide(scale, rounding)
    }

    fn rescale_wide(&self, scale: i32, rounding: Rounding) -> Option<Self> {
        let (coefficient, old_scale) = self.parts().filter(|_| scale.unsigned_abs() <= Self::MAX_SCALE as u32)?;
        let (magnitude, negative) = (coefficient.unsigned_abs(), coefficient < 0);
        // Any shift past the precision has the same effect as the table's last.
        let power = POWERS_OF_TEN[(scale.abs_diff(old_scale) as usize).min(POWERS_OF_TEN.len() - 1)];
        let rescaled = if scale >= old_scale {
            magnitude.checked_mul(power).filter(|&padded| padded < COEFFICIENT_LIMIT)?
        } else {
            rounding.apply(magnitude / power, magnitude % power, power, negative)
        };
        Some(Self::from_parts(signed(rescaled, negative), scale)).filter(Self::is_finite)
    }

    /// Rounds away the digits past `scale`, and adds none.
    pub fn limit_scale(&self, scale: i32, rounding: Rounding) -> Self {
        match self.parts() {
            Some((_, old_scale)) if old_scale > scale => self.rescale(scale, rounding).unwrap_or_else(|| self.clone()),
            _ => self.clone(),
        }
    }

    /// Rounds half to even after that many significant digits.
    pub fn limit_precision(&self, digits: u32) -> Self {
        let Some((coefficient, scale)) = self.parts() else { return self.clone() };
        let surplus = digit_count(coefficient.unsigned_abs()).saturating_sub(digits);
        self.limit_scale(scale - surplus as i32, Rounding::HalfEven)
    }

    /// The nearest INTEGER, if there is one.
    #[inline]
    pub fn to_i64(&self, rounding: Rounding) -> Option<i64> {
        self.rescale(0, rounding)?.small_parts().map(|(integer, _)| integer)
    }
}
