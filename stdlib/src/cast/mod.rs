//! CAST, and the implicit casts of assignment and comparison.
//!
//! The files below return the cause of a failure; this one wraps it in BIP2521, or gives the DEFAULT instead.
//! IBM's pages: "CAST function", "Supported casts".

mod binary;
mod format;
mod intervals;
mod moments;
mod numbers;
mod text;

use esql_runtime::value::Qualifier;
use esql_runtime::{CodePage, Exception, Result, Type, Value};

use crate::{Context, errors};
pub(crate) use binary::packed_bits;
pub use format::Format;
pub use intervals::interval_literal;
pub(crate) use intervals::interval_of;
pub(crate) use numbers::exact_number;
pub use text::{integer_text, parse_integer, typed_literal};

/// MQ's mask for big-endian numbers, which a CCSID without an ENCODING implies.
const BIG_ENDIAN: i64 = 273;

/// `CAST(source AS target)`, and assignment to a variable of that type. An interval keeps its qualifier.
#[inline]
pub fn cast(context: &mut Context, source: &Value, target: Type) -> Result<Value> {
    match (source, target) {
        (Value::Character(text), Type::Integer) if let Some(number) = parse_integer(text.as_bytes()) => {
            Ok(number.into())
        }
        (Value::Character(text), Type::Decimal) if let Some(number) = esql_runtime::Decimal::parse(text.as_bytes()) => {
            Ok(number.into())
        }
        (Value::Integer(number), Type::Character) => Ok(integer_text(*number).into()),
        (Value::Decimal(number), Type::Character) => Ok(number.to_text().into()),
        _ if source.data_type().is_none_or(|own| own == target) => Ok(source.clone()),
        _ => convert(context, source, target, None).map_err(|cause| errors::cast_failed(&[source], target, cause)),
    }
}

/// The part of a CAST that is known when it is compiled. Threads can share one.
#[derive(Clone, Debug)]
pub struct Cast {
    pub target: Type,
    /// `DECIMAL(precision, scale)`
    pub digits: Option<(u32, i32)>,
    pub qualifier: Option<Qualifier>,
    /// A FORMAT that is a constant.
    pub format: Option<Format>,
}

/// The clauses of a CAST that are computed at run time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clauses<'a> {
    pub ccsid: Option<&'a Value>,
    pub encoding: Option<&'a Value>,
    pub format: Option<&'a Value>,
    pub default: Option<&'a Value>,
}

impl Cast {
    pub fn to(target: Type) -> Self {
        Self { target, digits: None, qualifier: None, format: None }
    }

    /// A NULL source, CCSID, ENCODING or FORMAT gives NULL, even with a DEFAULT.
    pub fn apply(&self, context: &mut Context, sources: &[&Value], clauses: &Clauses) -> Result<Value> {
        let options = [clauses.ccsid, clauses.encoding, clauses.format];
        if sources.iter().chain(options.iter().flatten()).any(|value| value.is_null()) {
            return Ok(Value::Null);
        }
        self.attempt(context, sources, clauses).or_else(|cause| match clauses.default {
            Some(default) if default.data_type().is_none_or(|own| own == self.target) => Ok(default.clone()),
            Some(default) => {
                let text = format!("the DEFAULT must be of type {}, not {}", self.target, errors::described(default));
                Err(errors::cast_failed(sources, self.target, errors::wrong_type(text)))
            }
            None => Err(errors::cast_failed(sources, self.target, cause)),
        })
    }

    fn attempt(&self, context: &mut Context, sources: &[&Value], clauses: &Clauses) -> Result<Value> {
        let converted = match *sources {
            [source] => self.convert_one(context, source, clauses)?,
            _ if self.target == Type::Interval => intervals::from_numbers(sources, self.qualifier)?,
            _ => moments::from_parts(context, sources, self.target)?,
        };
        match (&converted, self.digits) {
            (Value::Decimal(number), Some((precision, scale))) => numbers::fit(number, precision, scale),
            _ => Ok(converted),
        }
    }

    /// A clause that has no meaning for the two types is passed over, as in IBM's runtime.
    fn convert_one(&self, context: &mut Context, source: &Value, clauses: &Clauses) -> Result<Value> {
        if clauses.ccsid.or(clauses.encoding).is_some() {
            match (source, self.target) {
                (Value::Character(text), Type::Blob | Type::Bit) => {
                    return binary::encode(text, code_page(context, clauses)?, self.target);
                }
                (Value::Blob(bytes), Type::Character) => {
                    return Ok(code_page(context, clauses)?.decode_shared(bytes)?.into());
                }
                (Value::Bit(bits), Type::Character) => {
                    return Ok(code_page(context, clauses)?.decode(&packed_bits(bits)?)?.into());
                }
                _ => {}
            }
        }
        let formatted = match (&self.format, clauses.format) {
            (Some(format), _) => format.apply(context, source, self.target)?,
            (None, Some(Value::Character(pattern))) => context.format(pattern).apply(context, source, self.target)?,
            (None, Some(other)) => {
                return Err(errors::wrong_type(format!(
                    "a FORMAT must be CHARACTER, not {}",
                    errors::described(other)
                )));
            }
            (None, None) => None,
        };
        formatted.map_or_else(|| convert(context, source, self.target, self.qualifier), Ok)
    }
}

fn code_page(context: &mut Context, clauses: &Clauses) -> Result<CodePage> {
    let mut number = |clause: Option<&Value>, default: i64| match clause {
        Some(value) if let Value::Integer(number) = convert(context, value, Type::Integer, None)? => Ok(number),
        _ => Result::<i64>::Ok(default),
    };
    CodePage::new(number(clauses.ccsid, CodePage::UTF8.ccsid())?, number(clauses.encoding, BIG_ENDIAN)?)
}

/// One value that is not NULL, with no clauses.
fn convert(context: &mut Context, source: &Value, target: Type, qualifier: Option<Qualifier>) -> Result<Value> {
    match (source, target) {
        (_, Type::Interval) => intervals::from_value(source, qualifier),
        _ if source.data_type() == Some(target) => Ok(source.clone()),
        (Value::Character(source), _) => text::parse(context, source, target),
        (_, Type::Character) => text::spell(context, source),
        (Value::Blob(_) | Value::Bit(_), _) | (_, Type::Blob | Type::Bit) => binary::convert(source, target),
        (Value::Interval(interval), _) => intervals::to_number(*interval, target),
        (_, Type::Integer | Type::Decimal | Type::Float) => numbers::convert(source, target),
        _ => moments::convert(context, source, target),
    }
}

#[cold]
fn unsupported(source: &Value, target: Type) -> Box<Exception> {
    errors::wrong_type(format!("there is no cast from {} to {target}", source.type_name()))
}
