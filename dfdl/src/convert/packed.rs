//! Decimal numbers with two digits to a byte: COBOL's COMP-3, BCD, and that of IBM's 4690 tills.

use std::fmt::NumBuffer;

use super::{Misfit, Primitive, from_digits};
use crate::schema::Properties;

const MALFORMED: Misfit = "is not a packed decimal number";

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// The last half byte is the sign.
    Packed,
    Bcd,
    /// F fills the front, and D before the digits is a minus.
    Ibm4690,
}

pub struct Packed {
    layout: Layout,
    pub scale: i32,
    is_signed: bool,
    is_strict: bool,
    /// For a positive number, a negative one, one of an unsigned type, and zero.
    signs: [u8; 4],
}

impl Packed {
    /// `name` is the property that tells the layout.
    pub fn compile(properties: &Properties, name: &str, primitive: Primitive) -> Result<Self, String> {
        let layout = properties
            .choose(name, &[("packed", Layout::Packed), ("bcd", Layout::Bcd), ("ibm4690Packed", Layout::Ibm4690)])?;
        let codes = properties.or("binaryPackedSignCodes", "C D F C").split_whitespace();
        let codes: Option<Vec<_>> =
            codes.map(|code| u8::from_str_radix(code, 16).ok().filter(|&code| code < 16)).collect();
        Ok(Self {
            layout,
            scale: super::binary::virtual_point(properties, primitive)?,
            is_signed: name == "binaryNumberRep" && primitive.is_signed(properties)?,
            is_strict: properties.is("binaryNumberCheckPolicy", ["lax", "strict"])?,
            signs: codes
                .and_then(|codes| codes.try_into().ok())
                .ok_or_else(|| properties.unsupported("binaryPackedSignCodes"))?,
        })
    }

    #[inline(always)]
    pub fn read(&self, bytes: &[u8]) -> Result<i128, Misfit> {
        let half = |index: usize| bytes[index / 2] >> (4 - index % 2 * 4) & 0xF;
        let (mut digits, mut is_negative) = (0..2 * bytes.len(), false);
        match self.layout {
            Layout::Bcd => {}
            Layout::Packed => {
                let sign = half(digits.next_back().ok_or(MALFORMED)?);
                if !self.signs.contains(&sign) && (self.is_strict || sign < 0xA) {
                    return Err("has no sign of a packed decimal number at its end");
                }
                is_negative = matches!(sign, 0xB | 0xD);
            }
            Layout::Ibm4690 => {
                digits.start = digits.clone().take_while(|&index| half(index) == 0xF).count();
                is_negative = !digits.is_empty() && half(digits.start) == 0xD;
                digits.start += usize::from(is_negative);
            }
        }
        from_digits(digits.map(half), MALFORMED).map(|magnitude| if is_negative { -magnitude } else { magnitude })
    }

    pub fn write(&self, number: i128, bits: Option<u64>, out: &mut Vec<u8>) -> Result<(), String> {
        if number < 0 && (!self.is_signed || self.layout == Layout::Bcd) {
            return Err(format!("{number} is negative, and the element has no sign"));
        }
        let mut buffer = NumBuffer::new();
        let digits = number.unsigned_abs().format_into(&mut buffer).bytes().map(|digit| digit - b'0');
        let sign = match number.signum() {
            -1 => self.signs[1],
            _ if !self.is_signed => self.signs[2],
            0 => self.signs[3],
            _ => self.signs[0],
        };
        let minus = (self.layout == Layout::Ibm4690 && number < 0).then_some(0xD);
        let halves = minus.into_iter().chain(digits).chain((self.layout == Layout::Packed).then_some(sign));
        let needed = halves.clone().count();
        let len = bits.map_or(needed.div_ceil(2), |bits| bits.div_ceil(8) as usize);
        let spare =
            (2 * len).checked_sub(needed).ok_or_else(|| format!("{number} has too many digits for {len} bytes"))?;
        let mut halves = std::iter::repeat_n(if self.layout == Layout::Ibm4690 { 0xF } else { 0 }, spare).chain(halves);
        out.extend(std::iter::from_fn(|| Some(halves.next()? << 4 | halves.next()?)));
        Ok(())
    }
}
