//! Numbers as ordinary text. The pattern is ICU's, as in CAST, with `V` and `P` for a point that is not written.

use std::fmt::NumBuffer;

use esql_runtime::{Decimal, Rounding, Value};
use esql_stdlib::cast::parse_integer;
use esql_stdlib::patterns::NumberPattern;

use super::{Misfit, Primitive, decimal_of};
use crate::format::{Charset, text_of};
use crate::schema::Properties;

const MALFORMED: Misfit = "is not a number that its textNumberPattern allows";

pub struct Standard {
    pattern: NumberPattern,
    /// Bare digits with a sign and a point mean what they seem to.
    pub takes_plain: bool,
    /// The least digits of a pattern that writes an integer bare.
    plain_digits: Option<usize>,
    is_lax: bool,
    base: u32,
    scale: i32,
    rounder: Rounder,
    /// The first of each is the one that is written.
    points: Vec<String>,
    zeros: Vec<String>,
    grouping: String,
    exponent: String,
    has_exponent: bool,
    infinity: String,
    not_a_number: String,
}

impl Standard {
    pub fn compile(properties: &Properties, primitive: Primitive) -> Result<Self, String> {
        let text =
            |name, default| text_of(properties.or(name, default)).map_err(|reason| properties.fault(name, reason));
        let list = |name, default| {
            let words = properties.or(name, default).split_ascii_whitespace().map(text_of);
            words.collect::<Result<Vec<_>, _>>().map_err(|reason| properties.fault(name, reason))
        };
        let base = properties.choose("textStandardBase", &[("10", 10), ("2", 2), ("8", 8), ("16", 16)])?;
        if base != 10 && !matches!(primitive, Primitive::Integer(_)) {
            return Err(properties.fault("textStandardBase", "needs an integer type"));
        }
        let source = if base == 10 { properties.required("textNumberPattern")? } else { "0" };
        // Every other part lies between quotes.
        let parts = || source.split('\'').zip([false, true].into_iter().cycle());
        let unquoted: String = parts().filter(|part| !part.1).map(|part| part.0).collect();
        let positive = unquoted.split(';').next().unwrap_or_default();
        if positive.contains(|symbol| matches!(symbol, '@' | '1'..='9' | '%' | '‰' | '¤')) {
            return Err(properties
                .fault("textNumberPattern", "has significant digits, an increment, % or ¤, which are not supported"));
        }
        let mantissa = positive.split('E').next().unwrap_or_default();
        let is_virtual = ["0V", "#V", "V0", "P0", "0P"].iter().any(|pair| mantissa.contains(pair));
        let visible = parts()
            .map(|(part, is_quoted)| if is_quoted || !is_virtual { part.into() } else { part.replace(['V', 'P'], "") });
        let (points, grouping) =
            (list("textStandardDecimalSeparator", ".")?, text("textStandardGroupingSeparator", ",")?);
        let point = points.first().map_or(".", String::as_str);
        let grouping = if grouping == point { String::new() } else { grouping };
        let quoted = |text: &str| if matches!(text, "" | "'") { text.repeat(2) } else { format!("'{text}'") };
        let pattern = format!(
            "{}:groupsep={}:decsep={}",
            visible.collect::<Vec<_>>().join("'"),
            quoted(&grouping),
            quoted(point)
        );
        let pattern = NumberPattern::compile(&pattern)
            .map_err(|exception| properties.fault("textNumberPattern", format_args!("fails: {}", exception.text)))?;

        let scale = if is_virtual { virtual_scale(mantissa) } else { 0 };
        let has_exponent = ["E0", "E+"].iter().any(|pair| positive.contains(pair));
        let places =
            mantissa.split_once('.').map_or(scale, |(_, fraction)| fraction.matches(['0', '#']).count() as i32);
        let is_lax = !properties.is("textNumberCheckPolicy", ["lax", "strict"])?;
        let (zeros, exponent) = (list("textStandardZeroRep", "")?, text("textStandardExponentRep", "E")?);
        let is_bare = |symbols: &str| source.chars().all(|symbol| symbols.contains(symbol));
        Ok(Self {
            pattern,
            takes_plain: base == 10 && scale == 0 && point == "." && (is_bare("#0.,") || is_lax && is_bare("#0.,+-;E")),
            plain_digits: (is_bare("#0") && zeros.is_empty()).then(|| source.matches('0').count()),
            is_lax,
            base,
            scale,
            rounder: Rounder::compile(properties, if has_exponent { i32::MAX } else { places })?,
            points,
            zeros,
            grouping,
            exponent,
            has_exponent,
            infinity: text("textStandardInfinityRep", "Inf")?,
            not_a_number: text("textStandardNaNRep", "NaN")?,
        })
    }

    #[inline(always)]
    pub fn read(&self, text: &[u8], primitive: Primitive) -> Result<Value, Misfit> {
        if self.takes_plain {
            if let Primitive::Integer(_) = primitive
                && let Some(number) = parse_integer(text)
            {
                return primitive.scaled(number.into(), 0);
            }
            if let Some(number) = Decimal::parse(text) {
                return if primitive == Primitive::Decimal { Ok(number.into()) } else { primitive.number(number) };
            }
        }
        self.read_by_pattern(str::from_utf8(text).map_err(|_| MALFORMED)?, primitive)
    }

    fn read_by_pattern(&self, text: &str, primitive: Primitive) -> Result<Value, Misfit> {
        if self.base != 10 {
            return primitive.scaled(
                u64::from_str_radix(text, self.base).map_err(|_| "is not a number in its textStandardBase")?.into(),
                0,
            );
        }
        if self.zeros.iter().any(|zero| zero == text) {
            return primitive.scaled(0, 0);
        }
        let text = if self.is_lax { text.trim() } else { text };
        if let Primitive::Float | Primitive::Double = primitive {
            if text == self.not_a_number {
                return Ok(f64::NAN.into());
            } else if text.trim_start_matches(['+', '-']) == self.infinity {
                return Ok(if text.starts_with('-') { f64::NEG_INFINITY } else { f64::INFINITY }.into());
            }
        }
        let mut text =
            self.points.iter().skip(1).fold(text.to_owned(), |text, point| text.replace(point, &self.points[0]));
        if !matches!(&*self.exponent, "E" | "") {
            text = text.replace(&self.exponent, "E");
        }
        let lax = || {
            let text = if self.grouping.is_empty() { text.clone() } else { text.replace(&self.grouping, "") };
            let plain =
                || Decimal::parse(text.replace(self.points.first().map_or(".", String::as_str), ".").as_bytes());
            self.pattern.parse(&text).ok().or_else(plain)
        };
        let number = self.pattern.parse(&text).ok().or_else(|| self.is_lax.then(lax)?).ok_or(MALFORMED)?;
        primitive.number(shifted(&number, self.scale).ok_or(MALFORMED)?)
    }

    pub fn write(&self, value: &Value, charset: &Charset, out: &mut Vec<u8>) -> Result<(), String> {
        let text = match *value {
            _ if self.base != 10 => {
                let number =
                    u64::try_from(super::unscaled(value, 0)?).map_err(|_| "only base 10 has negative numbers")?;
                match self.base {
                    2 => format!("{number:b}"),
                    8 => format!("{number:o}"),
                    _ => format!("{number:X}"),
                }
            }
            Value::Integer(number @ 0..)
                if let Some(least) = self.plain_digits
                    && self.rounder.increment.is_none() =>
            {
                let mut buffer = NumBuffer::new();
                let digits = number.format_into(&mut buffer);
                (digits.len()..least).try_for_each(|_| charset.encode("0", out))?;
                return charset.encode(digits, out);
            }
            Value::Float(number) if number.is_nan() => self.not_a_number.clone(),
            Value::Float(number) if number.is_infinite() => {
                format!("{}{}", if number < 0.0 { "-" } else { "" }, self.infinity)
            }
            _ => {
                let number = decimal_of(&self.rounder.round(value)?).and_then(|number| shifted(&number, -self.scale));
                let number = number.ok_or_else(|| format!("{} is not a finite number", value.literal()))?;
                // COBOL's formats name 0 itself, and their fields still have the width of the pattern.
                if let Some(zero) = self.zeros.first().filter(|zero| number.is_zero() && *zero != "0") {
                    return charset.encode(zero, out);
                }
                let text = self.pattern.format(&number.into()).map_err(|exception| exception.text)?;
                if !self.has_exponent {
                    return charset.encode(&text, out);
                }
                text.replacen('E', &self.exponent, 1)
            }
        };
        charset.encode(&text, out)
    }
}

/// With its point moved so many places to the left.
fn shifted(number: &Decimal, places: i32) -> Option<Decimal> {
    number.parts().map(|(digits, scale)| Decimal::from_parts(digits, scale + places))
}

/// How many places from the end of the digits a pattern's `V` or `P` puts the point.
pub fn virtual_scale(pattern: &str) -> i32 {
    let symbols: String = pattern.matches(['0', '#', 'V', 'P']).collect();
    match symbols.split_once('V') {
        Some((_, fraction)) => fraction.len() as i32,
        None if symbols.starts_with('P') => symbols.len() as i32,
        None => -(symbols.matches('P').count() as i32),
    }
}

pub struct Rounder {
    places: i32,
    /// `None` refuses a number that would need rounding.
    mode: Option<Rounding>,
    increment: Option<Decimal>,
}

impl Rounder {
    pub fn compile(properties: &Properties, places: i32) -> Result<Self, String> {
        if !properties.is("textNumberRounding", ["pattern", "explicit"])? {
            return Ok(Self { places, mode: Some(Rounding::HalfEven), increment: None });
        }
        let modes = [
            ("roundHalfEven", Some(Rounding::HalfEven)),
            ("roundHalfUp", Some(Rounding::HalfUp)),
            ("roundHalfDown", Some(Rounding::HalfDown)),
            ("roundUp", Some(Rounding::Up)),
            ("roundDown", Some(Rounding::Down)),
            ("roundCeiling", Some(Rounding::Ceiling)),
            ("roundFloor", Some(Rounding::Floor)),
            ("roundUnnecessary", None),
        ];
        let increment = Decimal::parse(properties.or("textNumberRoundingIncrement", "0").trim().as_bytes());
        let increment = increment.ok_or_else(|| properties.unsupported("textNumberRoundingIncrement"))?;
        Ok(Self {
            places,
            mode: properties.choose("textNumberRoundingMode", &modes)?,
            increment: Some(increment).filter(|step| !step.is_zero()),
        })
    }

    pub fn round(&self, value: &Value) -> Result<Value, String> {
        let number = decimal_of(value).ok_or_else(|| format!("{} is not a number", value.literal()))?;
        let mode = self.mode.unwrap_or_default();
        let stepped = match &self.increment {
            Some(step) => number
                .div(step)
                .and_then(|steps| steps.limit_scale(0, mode).mul(step))
                .map_err(|exception| exception.text)?,
            None => number.clone(),
        };
        let rounded = if self.places == i32::MAX { stepped } else { stepped.limit_scale(self.places, mode) };
        if self.mode.is_none() && !rounded.compare(&number).is_some_and(|order| order.is_eq()) {
            return Err(format!("{number} would have to be rounded"));
        }
        Ok(rounded.into())
    }
}
