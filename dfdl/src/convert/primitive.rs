//! The built-in types of XML Schema that DFDL has, and the ESQL types that their values take.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use esql_runtime::{Decimal, Rounding, Type, Value};
use esql_stdlib::{Context, Zone};

use super::{Misfit, decimal_of, spelling};
use crate::schema::Properties;

const OUT_OF_RANGE: Misfit = "is out of range for its type";

#[derive(Clone, Copy, PartialEq)]
pub enum Primitive {
    String,
    HexBinary,
    Boolean,
    Float,
    Double,
    Decimal,
    Integer(Integer),
    Date,
    Time,
    DateTime,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Integer {
    /// 0 for no limit.
    bytes: u8,
    is_signed: bool,
}

impl Primitive {
    pub fn named(name: &str) -> Option<Self> {
        let integer = |bytes, is_signed| Self::Integer(Integer { bytes, is_signed });
        Some(match name {
            "string" => Self::String,
            "hexBinary" => Self::HexBinary,
            "boolean" => Self::Boolean,
            "float" => Self::Float,
            "double" => Self::Double,
            "decimal" => Self::Decimal,
            "date" => Self::Date,
            "time" => Self::Time,
            "dateTime" => Self::DateTime,
            "integer" | "nonNegativeInteger" => integer(0, name == "integer"),
            "long" | "unsignedLong" => integer(8, name == "long"),
            "int" | "unsignedInt" => integer(4, name == "int"),
            "short" | "unsignedShort" => integer(2, name == "short"),
            "byte" | "unsignedByte" => integer(1, name == "byte"),
            _ => return None,
        })
    }

    pub fn is_text(self, properties: &Properties) -> Result<bool, String> {
        Ok(self == Self::String || self != Self::HexBinary && !properties.is("representation", ["text", "binary"])?)
    }

    pub fn is_signed(self, properties: &Properties) -> Result<bool, String> {
        if let Self::Integer(integer) = self {
            Ok(integer.is_signed)
        } else {
            Ok(!properties.is("decimalSigned", ["yes", "no"])?)
        }
    }

    /// The bytes of a binary value, if the type tells.
    pub fn binary_size(self, properties: &Properties) -> Option<u64> {
        match (self, properties.or("binaryCalendarRep", "")) {
            (Self::Boolean | Self::Float, _) | (Self::DateTime, "binarySeconds") => Some(4),
            (Self::Double, _) | (Self::DateTime, "binaryMilliseconds") => Some(8),
            (Self::Integer(Integer { bytes: bytes @ 1.., .. }), _) => {
                (properties.or("binaryNumberRep", "binary") == "binary").then_some(bytes.into())
            }
            _ => None,
        }
    }

    /// The values of an integer type, if they are all INTEGERs.
    pub fn integers(self) -> Option<RangeInclusive<i64>> {
        let Self::Integer(integer) = self else { return None };
        let most = i64::MAX >> 63u32.checked_sub(integer.bits())?;
        Some(if integer.is_signed { !most } else { 0 }..=most)
    }

    /// The value of `digits` with a point `scale` places from their end.
    #[inline(always)]
    pub fn scaled(self, digits: i128, scale: i32) -> Result<Value, Misfit> {
        match self {
            Self::Integer(integer) if scale == 0 => integer.value(digits),
            Self::Decimal if let Ok(small) = i64::try_from(digits) => Ok(Decimal::new(small, scale).into()),
            _ => self.number(Decimal::from_parts(digits, scale)),
        }
    }

    pub fn number(self, number: Decimal) -> Result<Value, Misfit> {
        match self {
            Self::Float | Self::Double => Ok(number.to_f64().into()),
            Self::Integer(integer) => {
                let whole = number.rescale(0, Rounding::Down).ok_or(OUT_OF_RANGE)?;
                if !whole.compare(&number).is_some_and(|order| order.is_eq()) {
                    return Err("is not a whole number");
                }
                integer.value(whole.parts().ok_or(OUT_OF_RANGE)?.0)
            }
            _ => Ok(number.into()),
        }
    }

    /// A value of any type as one of this, as ESQL casts it. Text may also be spelt as in XML.
    pub fn cast(self, value: &Value) -> Result<Value, String> {
        let target = match (self, value) {
            (Self::String, Value::Character(_)) | (_, Value::Null) => return Ok(value.clone()),
            (Self::String, Value::Integer(_) | Value::Decimal(_) | Value::Float(_)) => Type::Character,
            (Self::String, _) => return Ok(spelling(value).into()),
            (Self::Boolean, Value::Character(text)) if matches!(text.trim(), "0" | "1") => {
                return Ok((text.trim() == "1").into());
            }
            (Self::Boolean, _) if let Some(number) = decimal_of(value) => return Ok((!number.is_zero()).into()),
            (Self::Boolean, _) => Type::Boolean,
            (Self::HexBinary, _) => Type::Blob,
            (Self::Float | Self::Double, _) => Type::Float,
            (Self::Integer(integer), Value::Integer(number)) if let Ok(value) = integer.value((*number).into()) => {
                return Ok(value);
            }
            (Self::Integer(_) | Self::Decimal, Value::Boolean(truth)) => return self.cast(&i64::from(*truth).into()),
            (Self::Integer(_) | Self::Decimal, _) => Type::Decimal,
            (Self::Date, _) => Type::Date,
            (Self::Time, Value::GmtTime(_) | Value::GmtTimestamp(_)) => Type::GmtTime,
            (Self::Time, _) => Type::Time,
            (Self::DateTime, Value::GmtTimestamp(_)) => Type::GmtTimestamp,
            (Self::DateTime, _) => Type::Timestamp,
        };
        let cast = in_zone(&Zone::UTC, |context| esql_stdlib::cast(context, value, target));
        match cast.map_err(|exception| exception.root_cause().text.clone())? {
            Value::Decimal(number) => self.number(number).map_err(|misfit| format!("{} {misfit}", value.literal())),
            cast => Ok(cast),
        }
    }
}

impl Integer {
    /// Those of its magnitude.
    #[inline(always)]
    fn bits(self) -> u32 {
        if self.bytes == 0 { 126 } else { 8 * u32::from(self.bytes) - u32::from(self.is_signed) }
    }

    /// A DECIMAL if the type has values that an INTEGER lacks.
    #[inline(always)]
    fn value(self, number: i128) -> Result<Value, Misfit> {
        let bits = self.bits();
        match number >> bits {
            0 => {}
            -1 if self.is_signed => {}
            _ => return Err(OUT_OF_RANGE),
        }
        Ok(if bits < 64 { (number as i64).into() } else { Decimal::from_parts(number, 0).into() })
    }
}

/// Casts need a context, though these read nothing from it but the time zone.
pub fn in_zone<T>(zone: &Zone, work: impl FnOnce(&mut Context) -> T) -> T {
    thread_local!(static CONTEXT: RefCell<Context> = RefCell::default());
    CONTEXT.with_borrow_mut(|context| {
        context.set_zone(zone.clone());
        work(context)
    })
}
