//! Two's complement integers, and floating-point numbers.

use super::{Misfit, Primitive};
use crate::schema::Properties;

/// A DECIMAL holds any integer of so many bytes.
const MOST_BYTES: usize = 14;

pub struct Binary {
    pub is_little_endian: bool,
    pub is_signed: bool,
    pub scale: i32,
}

fn is_little_endian(properties: &Properties) -> Result<bool, String> {
    properties.is("byteOrder", ["bigEndian", "littleEndian"])
}

pub fn virtual_point(properties: &Properties, primitive: Primitive) -> Result<i32, String> {
    if primitive == Primitive::Decimal {
        properties.number::<i8>("binaryDecimalVirtualPoint", Some(0)).map(i32::from)
    } else {
        Ok(0)
    }
}

impl Binary {
    pub fn compile(properties: &Properties, primitive: Primitive) -> Result<Self, String> {
        Ok(Self {
            scale: virtual_point(properties, primitive)?,
            ..Self::whole(properties, primitive.is_signed(properties)?)?
        })
    }

    pub fn whole(properties: &Properties, is_signed: bool) -> Result<Self, String> {
        Ok(Self { is_little_endian: is_little_endian(properties)?, is_signed, scale: 0 })
    }

    #[inline]
    pub fn read(&self, bytes: &[u8]) -> Result<i128, Misfit> {
        if !(1..=MOST_BYTES).contains(&bytes.len()) {
            return Err("is not a binary number of 1 to 14 bytes");
        }
        let push = |number: i128, &byte: &u8| number << 8 | i128::from(byte);
        let number = if self.is_little_endian { bytes.iter().rfold(0, push) } else { bytes.iter().fold(0, push) };
        let unused = 128 - 8 * bytes.len();
        Ok(if self.is_signed { number << unused >> unused } else { number })
    }

    pub fn write(&self, number: i128, bits: Option<u64>, out: &mut Vec<u8>) -> Result<(), String> {
        let needed =
            u64::from(128 - (if number < 0 { !number } else { number }).leading_zeros()) + u64::from(self.is_signed);
        let bits = bits.unwrap_or(needed.max(1).next_multiple_of(8));
        if needed > bits || number < 0 && !self.is_signed || bits > 8 * MOST_BYTES as u64 {
            return Err(format!("{number} does not fit in {bits} bits"));
        }
        append(&number.to_be_bytes()[16 - bits.div_ceil(8) as usize..], self.is_little_endian, out);
        Ok(())
    }
}

fn append(big_endian: &[u8], is_little_endian: bool, out: &mut Vec<u8>) {
    if is_little_endian { out.extend(big_endian.iter().rev()) } else { out.extend_from_slice(big_endian) }
}

pub struct Float {
    bits: Binary,
    /// System/390's: a sign, seven bits of a power of 16 that has 64 added, and a fraction.
    is_hexadecimal: bool,
}

impl Float {
    pub fn compile(properties: &Properties) -> Result<Self, String> {
        Ok(Self {
            bits: Binary::whole(properties, false)?,
            is_hexadecimal: properties.is("binaryFloatRep", ["ieee", "ibm390Hex"])?,
        })
    }

    pub fn read(&self, bytes: &[u8]) -> Result<f64, Misfit> {
        if !matches!(bytes.len(), 4 | 8) {
            return Err("is not a floating-point number of 4 or 8 bytes");
        }
        let bits = self.bits.read(bytes)? as u64;
        if self.is_hexadecimal {
            let bits = bits << (64 - 8 * bytes.len());
            let magnitude = (bits << 8 >> 8) as f64 * 2f64.powi(4 * ((bits >> 56 & 0x7F) as i32 - 64) - 56);
            return Ok(if bits >> 63 == 1 { -magnitude } else { magnitude });
        }
        // By way of its digits, so that a float's 0.1 is not read as 0.10000000149.
        let widened = || f32::from_bits(bits as u32).to_string().parse().unwrap_or(f64::NAN);
        Ok(if bytes.len() == 4 { widened() } else { f64::from_bits(bits) })
    }

    pub fn write(&self, number: f64, length: Option<u64>, out: &mut Vec<u8>) -> Result<(), String> {
        let length = length.unwrap_or(64);
        let bits = match length {
            32 | 64 if self.is_hexadecimal => hexadecimal(number).map(|bits| bits >> (64 - length)),
            32 => ((number as f32).is_finite() || !number.is_finite()).then(|| (number as f32).to_bits().into()),
            64 => Some(number.to_bits()),
            _ => None,
        };
        let bits = bits.ok_or_else(|| format!("{number} does not fit in a floating-point number of {length} bits"))?;
        self.bits.write(bits.into(), Some(length), out)
    }
}

fn hexadecimal(number: f64) -> Option<u64> {
    if number == 0.0 {
        return Some(0);
    }
    let power = (-64..64).find(|&power| number.abs() < 16f64.powi(power))?;
    let fraction = (number.abs() * 2f64.powi(56 - 4 * power)) as u64;
    Some(u64::from(number < 0.0) << 63 | ((power + 64) as u64) << 56 | fraction)
}
