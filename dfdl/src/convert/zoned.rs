//! Zoned decimal numbers: a digit to a byte, with the sign punched into the first or the last.

use std::fmt::NumBuffer;

use esql_runtime::Value;

use super::standard::{Rounder, virtual_scale};
use super::{Misfit, Primitive, from_digits};
use crate::format::Charset;
use crate::schema::Properties;

pub struct Zoned {
    pub scale: i32,
    rounder: Rounder,
    min_digits: usize,
    /// Whether the sign is in the first digit, if there is one.
    is_sign_leading: Option<bool>,
    is_signed: bool,
    is_ebcdic: bool,
    /// The bytes of the ten digits: plain, positive and negative.
    digits: [[u8; 10]; 3],
}

impl Zoned {
    pub fn compile(properties: &Properties, primitive: Primitive, charset: &Charset) -> Result<Self, String> {
        let from = |zero: u8| std::array::from_fn(|digit| zero + digit as u8);
        let digits = if charset.is_ebcdic {
            [from(0xF0), from(0xC0), from(0xD0)]
        } else if charset.is_ascii_based {
            let styles = [
                ("asciiStandard", [from(b'0'), from(0x70)]),
                ("asciiTranslatedEBCDIC", [*b"{ABCDEFGHI", *b"}JKLMNOPQR"]),
                ("asciiCARealiaModified", [from(b'0'), from(0x20)]),
                ("asciiTandemModified", [from(b'0'), from(0x80)]),
            ];
            let [positive, negative] = properties.choose("textZonedSignStyle", &styles)?;
            [from(b'0'), positive, negative]
        } else {
            return Err(properties.fault("encoding", "cannot hold zoned numbers"));
        };
        let pattern = properties.required("textNumberPattern")?;
        if !pattern.trim_matches('+').chars().all(|symbol| "0#VP".contains(symbol)) {
            return Err(properties.fault("textNumberPattern", "may hold only 0, #, V, P and + for a zoned number"));
        }
        let scale = virtual_scale(pattern);
        Ok(Self {
            scale,
            rounder: Rounder::compile(properties, scale)?,
            min_digits: pattern.matches('0').count(),
            is_sign_leading: pattern.contains('+').then(|| pattern.starts_with('+')),
            is_signed: primitive.is_signed(properties)?,
            is_ebcdic: charset.is_ebcdic,
            digits,
        })
    }

    #[inline(always)]
    pub fn read(&self, bytes: &[u8]) -> Result<i128, Misfit> {
        const MALFORMED: Misfit = "is not a zoned decimal number";
        let plain = |byte: &u8| byte.wrapping_sub(self.digits[0][0]);
        let (signed, others) = match self.is_sign_leading {
            Some(true) => bytes.split_first(),
            _ => bytes.split_last(),
        }
        .ok_or(MALFORMED)?;
        if plain(signed) <= 9 || self.is_sign_leading.is_none() {
            return from_digits(bytes.iter().map(plain), MALFORMED);
        }
        let ((digit, is_negative), others) = (self.unpunch(*signed).ok_or(MALFORMED)?, others.iter().map(plain));
        let magnitude = match self.is_sign_leading {
            Some(true) => from_digits([digit].into_iter().chain(others), MALFORMED),
            _ => from_digits(others.chain([digit]), MALFORMED),
        }?;
        Ok(if is_negative { -magnitude } else { magnitude })
    }

    #[inline]
    fn unpunch(&self, byte: u8) -> Option<(u8, bool)> {
        if self.is_ebcdic {
            return (byte >= 0xA0 && byte & 0xF <= 9).then_some((byte & 0xF, matches!(byte >> 4, 0xB | 0xD)));
        }
        let place = self.digits[1..].as_flattened().iter().position(|&known| known == byte)?;
        Some((place as u8 % 10, place >= 10))
    }

    pub fn write(&self, value: &Value, out: &mut Vec<u8>) -> Result<(), String> {
        let number = super::unscaled(&self.rounder.round(value)?, self.scale)?;
        let is_sign_leading = self.is_sign_leading.filter(|_| self.is_signed);
        if number < 0 && is_sign_leading.is_none() {
            return Err(format!("{} is negative, and the element has no sign", value.literal()));
        }
        let (mut buffer, start) = (NumBuffer::new(), out.len());
        let digits = number.unsigned_abs().format_into(&mut buffer);
        out.resize(start + self.min_digits.saturating_sub(digits.len()), self.digits[0][0]);
        out.extend(digits.bytes().map(|digit| self.digits[0][usize::from(digit - b'0')]));
        if let Some(is_leading) = is_sign_leading {
            let at = if is_leading { start } else { out.len() - 1 };
            out[at] = self.digits[1 + usize::from(number < 0)][usize::from(out[at] & 0xF)];
        }
        Ok(())
    }
}
