//! JMS message selectors: `region IN ('EU', 'UK') AND amount > 100`.
//!
//! Logic has three values, and a message is selected only by TRUE. Values of unlike types are never equal or unequal.

mod parse;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

use esql_stdlib::operators::like_text;

use super::{Error, Header, Property, Result, hex_id, significant};

/// Clones share it.
#[derive(Clone)]
pub struct Selector(Arc<(String, Expression)>);

enum Expression {
    Literal(Operand<'static>),
    Name(String),
    Not(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
    /// The first operand, and then each operator with the one on its right.
    Arithmetic(Box<Expression>, Vec<(char, Expression)>),
    Compare(Box<[Expression; 2]>, Comparison),
    Between(Box<[Expression; 3]>),
    In(Box<Expression>, Vec<Expression>),
    /// The pattern is respelt with [`ESCAPE`].
    Like(Box<Expression>, String),
    IsNull(Box<Expression>),
}

#[derive(Clone, Copy)]
struct Comparison {
    accepts: fn(Ordering) -> bool,
    needs_order: bool,
}

const ESCAPE: char = '\\';
const EQUAL: Comparison = Comparison { accepts: Ordering::is_eq, needs_order: false };
const AT_MOST: Comparison = Comparison { accepts: Ordering::is_le, needs_order: true };

#[derive(Clone, PartialEq)]
enum Operand<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Text(Cow<'a, str>),
}

impl Selector {
    pub fn parse(text: &str) -> Result<Self> {
        match parse::parse(text) {
            Ok(expression) => Ok(Self(Arc::new((text.to_owned(), expression)))),
            Err(fault) => Err(Error::new(Error::BAD_SELECTOR, format!("the selector is not valid: {fault}"))),
        }
    }

    pub fn text(&self) -> &str {
        &self.0.0
    }

    pub fn admits(&self, header: &Header) -> bool {
        self.0.1.truth(header) == Some(true)
    }
}

impl Expression {
    fn truth(&self, header: &Header) -> Option<bool> {
        match self {
            Self::Not(inner) => inner.truth(header).map(|truth| !truth),
            Self::All(terms) => decided_by(false, terms.iter().map(|term| term.truth(header))),
            Self::Any(terms) => decided_by(true, terms.iter().map(|term| term.truth(header))),
            Self::Compare(sides, comparison) => comparison.of(&sides[0].value(header), &sides[1].value(header)),
            Self::Between(parts) => {
                let [value, low, high] = parts.each_ref().map(|part| part.value(header));
                decided_by(false, [AT_MOST.of(&low, &value), AT_MOST.of(&value, &high)].into_iter())
            }
            Self::In(value, list) => {
                let value = value.value(header);
                decided_by(true, list.iter().map(|item| EQUAL.of(&value, &item.value(header))))
            }
            Self::Like(value, pattern) => match value.value(header) {
                Operand::Null => None,
                Operand::Text(text) => Some(like_text(&text, pattern, ESCAPE)),
                _ => Some(false),
            },
            Self::IsNull(value) => Some(value.value(header) == Operand::Null),
            Self::Literal(_) | Self::Name(_) | Self::Arithmetic(..) => match self.value(header) {
                Operand::Boolean(truth) => Some(truth),
                _ => None,
            },
        }
    }

    fn value<'a>(&'a self, header: &'a Header) -> Operand<'a> {
        match self {
            Self::Literal(Operand::Text(text)) => Operand::Text(Cow::Borrowed(text)),
            Self::Literal(other) => other.clone(),
            Self::Name(name) => look_up(name, header),
            Self::Arithmetic(first, rest) => rest.iter().fold(first.value(header), |left, (operator, right)| {
                calculate(&left, *operator, &right.value(header)).unwrap_or(Operand::Null)
            }),
            _ => self.truth(header).map_or(Operand::Null, Operand::Boolean),
        }
    }
}

/// AND is decided by a FALSE, and OR by a TRUE.
fn decided_by(decisive: bool, truths: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(!decisive);
    for truth in truths {
        match truth {
            Some(truth) if truth == decisive => return Some(decisive),
            Some(_) => {}
            None => result = None,
        }
    }
    result
}

impl Comparison {
    fn of(self, left: &Operand, right: &Operand) -> Option<bool> {
        let order = match (left, right) {
            (Operand::Null, _) | (_, Operand::Null) => return None,
            (Operand::Integer(left), Operand::Integer(right)) => Some(left.cmp(right)),
            (Operand::Text(left), Operand::Text(right)) if !self.needs_order => Some(left.cmp(right)),
            (Operand::Boolean(left), Operand::Boolean(right)) if !self.needs_order => Some(left.cmp(right)),
            _ => left.as_float().zip(right.as_float()).and_then(|(left, right)| left.partial_cmp(&right)),
        };
        Some(order.is_some_and(self.accepts))
    }
}

impl Operand<'_> {
    fn as_float(&self) -> Option<f64> {
        match *self {
            Self::Integer(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }
}

/// As in Java: integers wrap, and their division truncates.
fn calculate(left: &Operand, operator: char, right: &Operand) -> Option<Operand<'static>> {
    if let (&Operand::Integer(left), &Operand::Integer(right)) = (left, right) {
        return Some(Operand::Integer(match operator {
            '+' => left.wrapping_add(right),
            '-' => left.wrapping_sub(right),
            '*' => left.wrapping_mul(right),
            _ => left.checked_div(right)?,
        }));
    }
    let (left, right) = (left.as_float()?, right.as_float()?);
    Some(Operand::Float(match operator {
        '+' => left + right,
        '-' => left - right,
        '*' => left * right,
        _ => left / right,
    }))
}

fn look_up<'a>(name: &str, header: &'a Header) -> Operand<'a> {
    let text = |text: &'a str| if text.is_empty() { Operand::Null } else { Operand::Text(text.into()) };
    let in_hex = |id: &[u8]| Operand::Text(format!("ID:{}", hex_id(id)).into());
    match name {
        "JMSPriority" => Operand::Integer(header.priority.into()),
        "JMSTimestamp" => Operand::Integer(header.put_time),
        "JMSXDeliveryCount" => Operand::Integer(i64::from(header.backout_count) + 1),
        "JMSDeliveryMode" => text(if header.persistent { "PERSISTENT" } else { "NON_PERSISTENT" }),
        "JMSType" => text(&header.type_name),
        "JMSMessageID" => in_hex(&header.message_id),
        "JMSCorrelationID" => match std::str::from_utf8(significant(&header.correlation_id)) {
            Ok(id) if !id.contains(char::is_control) => text(id),
            _ => in_hex(&header.correlation_id),
        },
        _ => match header.property(name) {
            Some(Property::Boolean(truth)) => Operand::Boolean(*truth),
            Some(Property::Float(number)) => Operand::Float((*number).into()),
            Some(Property::Double(number)) => Operand::Float(*number),
            Some(Property::Text(text)) => Operand::Text(text.into()),
            other => other.and_then(Property::as_integer).map_or(Operand::Null, Operand::Integer),
        },
    }
}
