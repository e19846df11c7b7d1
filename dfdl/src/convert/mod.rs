//! Between the content of a simple element and its value.

mod binary;
mod calendar;
mod packed;
mod primitive;
mod standard;
mod values;
mod zoned;

use esql_runtime::{Decimal, Value};

use self::binary::{Binary, Float};
use self::calendar::Calendar;
use self::packed::Packed;
pub use self::primitive::Primitive;
use self::standard::Standard;
pub use self::values::{compare, decimal_of, number, spelling};
use self::zoned::Zoned;
use crate::format::{Charset, Delimiters};
use crate::schema::Properties;

/// Completes "the content ...". It costs nothing, as a parser that backtracks meets many.
pub type Misfit = &'static str;

const NOT_TEXT: Misfit = "is not text in the schema's encoding";

pub enum Conversion {
    String,
    Bytes,
    Standard(Box<Standard>),
    Zoned(Zoned),
    Packed(Packed),
    Binary(Binary),
    Float(Float),
    TextBoolean(Box<[Delimiters; 2]>),
    /// Without a number for true, any but false's is.
    BinaryBoolean {
        binary: Binary,
        if_false: i128,
        if_true: Option<i128>,
    },
    Calendar(Box<Calendar>),
}

impl Conversion {
    pub fn compile(
        properties: &Properties,
        primitive: Primitive,
        is_text: bool,
        charset: &Charset,
    ) -> Result<Self, String> {
        Ok(match primitive {
            Primitive::String => Self::String,
            Primitive::HexBinary => Self::Bytes,
            Primitive::Date | Primitive::Time | Primitive::DateTime => {
                Self::Calendar(Box::new(Calendar::compile(properties, primitive, is_text)?))
            }
            Primitive::Boolean if is_text => {
                let words = |name| Delimiters::list(properties, name, properties.required(name)?, charset);
                Self::TextBoolean(Box::new([words("textBooleanFalseRep")?, words("textBooleanTrueRep")?]))
            }
            Primitive::Boolean => {
                let has_true = !properties.or("binaryBooleanTrueRep", "").is_empty();
                Self::BinaryBoolean {
                    binary: Binary::whole(properties, false)?,
                    if_false: properties.number("binaryBooleanFalseRep", None)?,
                    if_true: has_true.then(|| properties.number("binaryBooleanTrueRep", None)).transpose()?,
                }
            }
            _ if is_text && properties.is("textNumberRep", ["standard", "zoned"])? => {
                Self::Zoned(Zoned::compile(properties, primitive, charset)?)
            }
            _ if is_text => Self::Standard(Box::new(Standard::compile(properties, primitive)?)),
            Primitive::Float | Primitive::Double => Self::Float(Float::compile(properties)?),
            _ if properties.or("binaryNumberRep", "binary") == "binary" => {
                Self::Binary(Binary::compile(properties, primitive)?)
            }
            _ => Self::Packed(Packed::compile(properties, "binaryNumberRep", primitive)?),
        })
    }

    pub fn read(
        &self,
        content: &[u8],
        primitive: Primitive,
        charset: &Charset,
        buffer: &mut Vec<u8>,
    ) -> Result<Value, Misfit> {
        match self {
            Self::String => charset.text(content, buffer).map(Value::from).ok_or(NOT_TEXT),
            Self::Bytes => Ok(content.to_vec().into()),
            Self::Standard(number) => number.read(charset.utf8(content, buffer).ok_or(NOT_TEXT)?, primitive),
            Self::Zoned(zoned) => primitive.scaled(zoned.read(content)?, zoned.scale),
            Self::Packed(packed) => primitive.scaled(packed.read(content)?, packed.scale),
            Self::Binary(binary) => primitive.scaled(binary.read(content)?, binary.scale),
            Self::Float(float) => float.read(content).map(Value::from),
            Self::TextBoolean(words) => {
                let found = words.iter().position(|words| words.is_whole_of(content));
                found.map(|index| (index == 1).into()).ok_or("is neither textBooleanTrueRep nor textBooleanFalseRep")
            }
            Self::BinaryBoolean { binary, if_false, if_true } => match binary.read(content)? {
                number if number == *if_false || if_true.is_none_or(|known| known == number) => {
                    Ok((number != *if_false).into())
                }
                _ => Err("is neither binaryBooleanTrueRep nor binaryBooleanFalseRep"),
            },
            Self::Calendar(calendar) => calendar.read(content, charset, buffer),
        }
    }

    /// The digits and scale of a number that `read` would take as it stands, if they are few. They pass in registers,
    /// where a value does not.
    #[inline(always)]
    pub fn read_short(&self, content: &[u8], charset: &Charset) -> Option<(i64, u8)> {
        let (digits, scale) = match self {
            Self::Standard(number) if number.takes_plain && charset.is_ascii_based => {
                return Decimal::parse_short(content);
            }
            Self::Zoned(zoned) => (zoned.read(content).ok()?, zoned.scale),
            Self::Packed(packed) => (packed.read(content).ok()?, packed.scale),
            Self::Binary(binary) => (binary.read(content).ok()?, binary.scale),
            _ => return None,
        };
        digits.try_into().ok().zip(scale.try_into().ok())
    }

    /// `value` has the element's type. A binary number takes `bits`, if the element has a length.
    pub fn write(&self, value: &Value, bits: Option<u64>, charset: &Charset, out: &mut Vec<u8>) -> Result<(), String> {
        let is_true = matches!(value, Value::Boolean(true));
        match (self, value) {
            (Self::String, Value::Character(text)) => return charset.encode(text, out),
            (Self::Bytes, Value::Blob(bytes)) => out.extend_from_slice(bytes),
            (Self::Standard(number), _) => return number.write(value, charset, out),
            (Self::Zoned(zoned), _) => return zoned.write(value, out),
            (Self::Packed(packed), _) => return packed.write(unscaled(value, packed.scale)?, bits, out),
            (Self::Binary(binary), _) => return binary.write(unscaled(value, binary.scale)?, bits, out),
            (Self::Float(float), Value::Float(number)) => return float.write(*number, bits, out),
            (Self::TextBoolean(words), _) => out.extend_from_slice(&words[usize::from(is_true)].written),
            (Self::BinaryBoolean { binary, if_false, if_true }, _) => {
                let complement = !if_false & ((1 << bits.unwrap_or(32).min(32)) - 1);
                return binary.write(if is_true { if_true.unwrap_or(complement) } else { *if_false }, bits, out);
            }
            (Self::Calendar(calendar), _) => return calendar.write(value, bits, charset, out),
            _ => return Err(format!("a {} is not of its type", value.type_name())),
        }
        Ok(())
    }

    /// How a binary integer is laid out, which matters where it does not fill whole bytes.
    pub fn binary(&self) -> Option<&Binary> {
        match self {
            Self::Binary(binary) | Self::BinaryBoolean { binary, .. } => Some(binary),
            _ => None,
        }
    }
}

/// The digits of a number whose point is `scale` places from their end. Binary numbers are never rounded.
fn unscaled(value: &Value, scale: i32) -> Result<i128, String> {
    if let (Value::Integer(number), 0) = (value, scale) {
        return Ok((*number).into());
    }
    let exact = decimal_of(value).and_then(|number| {
        number
            .rescale(scale, Default::default())
            .filter(|fitted| fitted.compare(&number).is_some_and(|order| order.is_eq()))
    });
    let digits = exact.and_then(|number| number.parts()).map(|(digits, _)| digits);
    digits.ok_or_else(|| format!("{} does not fit in {scale} decimal places", value.literal()))
}

/// The number that up to 34 decimal digits spell. One above 9 is `malformed`.
#[inline(always)]
fn from_digits(digits: impl Iterator<Item = u8>, malformed: Misfit) -> Result<i128, Misfit> {
    if digits.size_hint().1.is_none_or(|count| count > 18) {
        return from_many_digits(digits, malformed);
    }
    let mut number = 0;
    for digit in digits {
        if digit > 9 {
            return Err(malformed);
        }
        number = number * 10 + i64::from(digit);
    }
    Ok(number.into())
}

#[inline(never)]
fn from_many_digits(mut digits: impl Iterator<Item = u8>, malformed: Misfit) -> Result<i128, Misfit> {
    digits.try_fold(0, |number, digit| match digit {
        10.. => Err(malformed),
        _ if number >= 10i128.pow(33) => Err("has more than 34 digits"),
        _ => Ok(number * 10 + i128::from(digit)),
    })
}
