//! The facets of a simple type, for validation and `dfdl:checkConstraints`.

use std::cmp::Ordering;
use std::sync::{Arc, OnceLock};

use esql_runtime::Value;

use super::set::Node;
use crate::convert::{Primitive, compare, decimal_of, spelling};
use crate::pattern::Pattern;

#[derive(Default)]
pub struct Facets {
    pub min_length: u64,
    pub max_length: Option<u64>,
    /// A facet's name, its value, and the orders against it that are allowed.
    bounds: Vec<(String, Value, [Ordering; 2])>,
    total_digits: Option<u64>,
    fraction_digits: Option<u64>,
    enumeration: Vec<Value>,
    patterns: Vec<String>,
    /// Compiled when first used, as most runs do not validate.
    pattern: OnceLock<Result<Pattern, String>>,
    /// One of these must hold too: the base of a restriction, or the members of a union.
    bases: Vec<Arc<Facets>>,
}

impl Facets {
    pub fn any_of(bases: Vec<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self { bases, ..Self::default() })
    }

    pub fn restrict(base: Arc<Self>, restriction: Node, primitive: Primitive) -> Result<Arc<Self>, String> {
        use Ordering::{Equal, Greater, Less};
        let mut facets =
            Self { min_length: base.min_length, max_length: base.max_length, bases: vec![base], ..Self::default() };
        for facet in restriction.children() {
            let text = facet.attribute("value").unwrap_or_default();
            let count = || text.trim().parse().map_err(|_| facet.fault(format_args!("'{text}' is not a count")));
            let value = || primitive.cast(&text.into()).map_err(|reason| facet.fault(reason));
            let mut bound = |allowed| value().map(|value| facets.bounds.push((facet.name().into(), value, allowed)));
            match facet.name() {
                "minInclusive" => bound([Greater, Equal])?,
                "minExclusive" => bound([Greater; 2])?,
                "maxInclusive" => bound([Less, Equal])?,
                "maxExclusive" => bound([Less; 2])?,
                "length" => (facets.min_length, facets.max_length) = (count()?, Some(count()?)),
                "minLength" => facets.min_length = count()?,
                "maxLength" => facets.max_length = Some(count()?),
                "totalDigits" => facets.total_digits = Some(count()?),
                "fractionDigits" => facets.fraction_digits = Some(count()?),
                "enumeration" => facets.enumeration.push(value()?),
                "pattern" => facets.patterns.push(text.into()),
                "simpleType" => {}
                "whiteSpace" if text == "preserve" => {}
                other => return Err(facet.fault(format_args!("the facet '{other}' is not part of DFDL"))),
            }
        }
        Ok(Arc::new(facets))
    }

    /// Tells which facet a value breaks.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        let broken = |facet: &str, limit: &dyn std::fmt::Display| {
            Err(format!("{} breaks the facet {facet} {limit}", value.literal()))
        };
        let length = match value {
            Value::Null => return Ok(()),
            Value::Character(text) => Some(text.chars().count() as u64),
            Value::Blob(bytes) => Some(bytes.len() as u64),
            _ => None,
        };
        if length.is_some_and(|length| length < self.min_length) {
            return broken("minLength", &self.min_length);
        }
        let (digits, scale) = digits_of(value).unzip();
        let sizes = [
            ("maxLength", length, self.max_length),
            ("totalDigits", digits, self.total_digits),
            ("fractionDigits", scale, self.fraction_digits),
        ];
        for (facet, size, limit) in sizes {
            if let Some(limit) = limit.filter(|&limit| size > Some(limit)) {
                return broken(facet, &limit);
            }
        }
        for (facet, limit, allowed) in &self.bounds {
            if !compare(value, limit).is_some_and(|order| allowed.contains(&order)) {
                return broken(facet, &limit.literal());
            }
        }
        let is_listed = |listed| compare(value, listed) == Some(Ordering::Equal);
        if !self.enumeration.is_empty() && !self.enumeration.iter().any(is_listed) {
            return broken("enumeration", &format_args!("of {} values", self.enumeration.len()));
        }
        if !self.patterns.is_empty() {
            let pattern = self.pattern.get_or_init(|| Pattern::compile(&self.patterns.join("|"), true));
            if pattern.as_ref()?.matched(&spelling(value))?.is_none() {
                return broken("pattern", &self.patterns.join("|"));
            }
        }
        self.bases.iter().map(|base| base.check(value)).reduce(Result::or).unwrap_or(Ok(()))
    }
}

/// The digits of a number in all, and after its point.
fn digits_of(value: &Value) -> Option<(u64, u64)> {
    let number = decimal_of(value)?.normalized();
    let (digits, scale) = (i64::from(number.precision()?), i64::from(number.parts()?.1));
    Some(((digits - scale.min(0)).max(scale) as u64, scale.max(0) as u64))
}
