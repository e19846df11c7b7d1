//! DECIMAL: up to 34 digits, with a scale that belongs to the value.
//!
//! Results equal those of the General Decimal Arithmetic at precision 34, half to even, except that zero has no sign.
//! A value whose coefficient fits 64 bits is inline, and its arithmetic is integer arithmetic while that is exact.
//! Each value has one representation, so `==` is identity: `1.0 != 1.00`. `compare` is numeric.

mod rounding;
mod spelling;
#[cfg(test)]
mod tests;
mod wide;

use std::cmp::Ordering;
use std::sync::Arc;

pub use rounding::Rounding;
use wide::Operation;

use crate::Result;

#[derive(Clone, PartialEq, Eq)]
pub struct Decimal(Repr);

#[derive(Clone, PartialEq, Eq)]
enum Repr {
    /// The scale is within `SMALL_SCALE` of zero.
    Small {
        coefficient: i64,
        scale: i32,
    },
    /// The coefficient and scale of any other finite value.
    Wide(Arc<(i128, i32)>),
    Infinite {
        negative: bool,
    },
    NaN,
}

const _: () = assert!(size_of::<Decimal>() <= 16);

/// So far inside the exponent's range that no operation on two small values overflows or underflows.
const SMALL_SCALE: u32 = 400_000_000;

const POWERS_OF_TEN: [u128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// The least coefficient that has too many digits.
const COEFFICIENT_LIMIT: u128 = POWERS_OF_TEN[Decimal::MAX_PRECISION as usize];

/// What numerically equal decimals have in common, for hashing. All NaNs share one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DecimalKey(i128, i32);

impl Decimal {
    pub const MAX_PRECISION: u32 = 34;
    pub const MAX_SCALE: i32 = 999_999_999;
    pub const ZERO: Self = Self::small(0, 0);
    pub const NAN: Self = Self(Repr::NaN);
    pub const INFINITY: Self = Self(Repr::Infinite { negative: false });
    pub const NEG_INFINITY: Self = Self(Repr::Infinite { negative: true });

    /// `coefficient / 10^scale`. Past the exponent's range that is zero or an infinity.
    #[inline]
    pub fn new(coefficient: i64, scale: i32) -> Self {
        if scale.unsigned_abs() <= SMALL_SCALE {
            Self::small(coefficient, scale)
        } else {
            wide::rounded(coefficient.into(), scale)
        }
    }

    /// As `new`, rounding a coefficient of more than 34 digits.
    #[inline]
    pub fn from_parts(coefficient: i128, scale: i32) -> Self {
        if coefficient.unsigned_abs() < COEFFICIENT_LIMIT && scale.unsigned_abs() <= SMALL_SCALE {
            Self::exact(coefficient, scale)
        } else {
            wide::rounded(coefficient, scale)
        }
    }

    #[inline(always)]
    const fn small(coefficient: i64, scale: i32) -> Self {
        Self(Repr::Small { coefficient, scale })
    }

    /// For parts that are known to be in range.
    #[inline]
    fn exact(coefficient: i128, scale: i32) -> Self {
        match i64::try_from(coefficient) {
            Ok(coefficient) if scale.unsigned_abs() <= SMALL_SCALE => Self::small(coefficient, scale),
            _ => Self(Repr::Wide(Arc::new((coefficient, scale)))),
        }
    }

    /// The coefficient and scale, if the value is inline.
    #[inline(always)]
    pub fn small_parts(&self) -> Option<(i64, i32)> {
        match self.0 {
            Repr::Small { coefficient, scale } => Some((coefficient, scale)),
            _ => None,
        }
    }

    /// The coefficient and scale, if the value is finite.
    #[inline]
    pub fn parts(&self) -> Option<(i128, i32)> {
        match &self.0 {
            &Repr::Small { coefficient, scale } => Some((coefficient.into(), scale)),
            Repr::Wide(parts) => Some(**parts),
            Repr::Infinite { .. } | Repr::NaN => None,
        }
    }

    /// The digits of the coefficient, if the value is finite. Zero has none.
    pub fn precision(&self) -> Option<u32> {
        self.parts().map(|(coefficient, _)| digit_count(coefficient.unsigned_abs()))
    }

    pub fn is_nan(&self) -> bool {
        matches!(self.0, Repr::NaN)
    }

    pub fn is_infinite(&self) -> bool {
        matches!(self.0, Repr::Infinite { .. })
    }

    pub fn is_finite(&self) -> bool {
        matches!(self.0, Repr::Small { .. } | Repr::Wide(_))
    }

    pub fn is_zero(&self) -> bool {
        matches!(self.parts(), Some((0, _)))
    }

    pub fn is_negative(&self) -> bool {
        matches!(self.0, Repr::Infinite { negative: true }) || matches!(self.parts(), Some((..0, _)))
    }

    #[inline]
    pub fn add(&self, other: &Self) -> Result<Self> {
        if let Some((left, right, scale)) = self.aligned(other)
            && let Some(sum) = left.checked_add(right)
        {
            return Ok(Self::small(sum, scale));
        }
        wide::apply(Operation::Add, self, other)
    }

    #[inline]
    pub fn sub(&self, other: &Self) -> Result<Self> {
        if let Some((left, right, scale)) = self.aligned(other)
            && let Some(difference) = left.checked_sub(right)
        {
            return Ok(Self::small(difference, scale));
        }
        wide::apply(Operation::Subtract, self, other)
    }

    #[inline]
    pub fn mul(&self, other: &Self) -> Result<Self> {
        if let (Some((left, left_scale)), Some((right, right_scale))) = (self.small_parts(), other.small_parts())
            && let Some(product) = left.checked_mul(right)
        {
            return Ok(Self::new(product, left_scale + right_scale));
        }
        wide::apply(Operation::Multiply, self, other)
    }

    /// An exact quotient keeps the difference of the scales where it can, so `6.00 / 2` is `3.00`.
    pub fn div(&self, other: &Self) -> Result<Self> {
        match (self.small_parts(), other.small_parts()) {
            (Some((left, left_scale)), Some((right, right_scale))) if right != 0 => {
                let (quotient, places) = long_division(left.unsigned_abs(), right.unsigned_abs());
                Ok(Self::exact(signed(quotient, (left < 0) != (right < 0)), left_scale - right_scale + places as i32))
            }
            _ => wide::apply(Operation::Divide, self, other),
        }
    }

    #[inline]
    pub fn neg(&self) -> Self {
        match (self.parts(), &self.0) {
            (Some((coefficient, scale)), _) => Self::exact(-coefficient, scale),
            (None, Repr::Infinite { negative }) => Self(Repr::Infinite { negative: !negative }),
            (None, _) => Self::NAN,
        }
    }

    pub fn abs(&self) -> Self {
        if self.is_negative() { self.neg() } else { self.clone() }
    }

    /// The numeric order, which NaN lacks.
    #[inline]
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match self.aligned(other) {
            Some((left, right, _)) => Some(left.cmp(&right)),
            None => wide::compare(self, other),
        }
    }

    /// Both coefficients at the larger scale, if they fit 64 bits there.
    #[inline(always)]
    fn aligned(&self, other: &Self) -> Option<(i64, i64, i32)> {
        let ((left, left_scale), (right, right_scale)) = (self.small_parts()?, other.small_parts()?);
        match left_scale.cmp(&right_scale) {
            Ordering::Equal => Some((left, right, left_scale)),
            Ordering::Less => Some((left.checked_mul(small_power(right_scale - left_scale)?)?, right, right_scale)),
            Ordering::Greater => Some((left, right.checked_mul(small_power(left_scale - right_scale)?)?, left_scale)),
        }
    }

    /// The same number without trailing zeros in its coefficient.
    pub fn normalized(&self) -> Self {
        let DecimalKey(coefficient, scale) = self.key();
        if self.is_finite() { Self::exact(coefficient, scale) } else { self.clone() }
    }

    pub fn key(&self) -> DecimalKey {
        match self.parts() {
            Some((0, _)) => DecimalKey(0, 0),
            Some((mut coefficient, mut scale)) => {
                while coefficient % 10 == 0 {
                    (coefficient, scale) = (coefficient / 10, scale - 1);
                }
                DecimalKey(coefficient, scale)
            }
            None if self.is_nan() => DecimalKey(0, i32::MIN),
            None => DecimalKey(signed(1, self.is_negative()), i32::MIN),
        }
    }
}

/// The quotient to at most 34 digits, and how many of them follow the point.
fn long_division(dividend: u64, divisor: u64) -> (u128, u32) {
    let (mut quotient, mut remainder) = (u128::from(dividend / divisor), u128::from(dividend % divisor));
    let divisor = u128::from(divisor);
    let mut places = 0;
    while remainder != 0 {
        // Nineteen digits at a time is what 128 bits allow.
        let mut step = (Decimal::MAX_PRECISION - digit_count(quotient)).min(19);
        if step == 0 {
            // No quotient of two 64-bit numbers starts with 34 nines, so rounding cannot add a digit.
            return (Rounding::HalfEven.apply(quotient, remainder, divisor, false), places);
        }
        let scaled = remainder * POWERS_OF_TEN[step as usize];
        let mut digits = (scaled / divisor) as u64;
        remainder = scaled - u128::from(digits) * divisor;
        if remainder == 0 {
            for zeros in [16, 8, 4, 2, 1] {
                let power = POWERS_OF_TEN[zeros as usize] as u64;
                if digits.is_multiple_of(power) {
                    (digits, step) = (digits / power, step - zeros);
                }
            }
        }
        quotient = quotient * POWERS_OF_TEN[step as usize] + u128::from(digits);
        places += step;
    }
    (quotient, places)
}

/// `10^exponent`, if that is a whole number that fits.
#[inline(always)]
fn small_power(exponent: i32) -> Option<i64> {
    POWERS_OF_TEN[..=18].get(exponent as usize).map(|&power| power as i64)
}

#[inline]
fn digit_count(magnitude: u128) -> u32 {
    magnitude.checked_ilog10().map_or(0, |log| log + 1)
}

#[inline]
fn signed(magnitude: u128, negative: bool) -> i128 {
    if negative { -(magnitude as i128) } else { magnitude as i128 }
}

impl From<i64> for Decimal {
    #[inline]
    fn from(integer: i64) -> Self {
        Self::small(integer, 0)
    }
}

impl Default for Decimal {
    fn default() -> Self {
        Self::ZERO
    }
}
