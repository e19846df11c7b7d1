//! DFDL's expressions, a subset of XPath 2.0. A path gives one element, and its steps compare local names.

mod functions;
mod syntax;

use std::cmp::Ordering;

use esql_runtime::{Rounding, Text, Value};

use self::functions::Function;
use crate::convert::{compare, decimal_of, number, spelling};
use crate::infoset::Infoset;
use crate::model::Uses;
use crate::schema::Facets;

type Outcome<T> = Result<T, String>;

pub enum Expression {
    Constant(Value),
    Variable(usize, String),
    Path(Path),
    If(Box<[Expression; 3]>),
    Binary(Operator, Box<[Expression; 2]>),
    Call(Function, Vec<Expression>),
}

pub struct Path {
    source: String,
    /// How many levels above the present element it starts. `None` starts above the root.
    ascent: Option<usize>,
    steps: Vec<(u32, Option<Expression>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Or,
    And,
    /// True for either of these orders.
    Compare([Ordering; 2]),
    Add,
    Subtract,
    Multiply,
    Divide,
    DivideWhole,
    Modulo,
}

/// What the names in an expression mean.
pub trait Surroundings {
    fn variable(&mut self, name: &str) -> Outcome<Expression>;
    fn local_name(&mut self, name: &str) -> u32;
    fn uses(&mut self) -> &mut Uses;
}

/// An expression is evaluated at the innermost open element.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub infoset: &'a Infoset,
    /// Those of that element, once it has its value.
    pub facets: Option<&'a Facets>,
}

impl<'a> From<&'a Infoset> for Context<'a> {
    #[inline]
    fn from(infoset: &'a Infoset) -> Self {
        Self { infoset, facets: None }
    }
}

impl Expression {
    pub fn constant_text(&self) -> Option<Text> {
        if let Self::Constant(value) = self { Some(spelling(value)) } else { None }
    }

    pub fn text(&self, context: Context) -> Outcome<Text> {
        self.evaluate(context).map(|value| spelling(&value))
    }

    pub fn truth(&self, context: Context) -> Outcome<bool> {
        Ok(match self.evaluate(context)? {
            Value::Boolean(truth) => truth,
            Value::Character(text) => !text.is_empty(),
            other => decimal_of(&other).is_some_and(|number| !number.is_zero()),
        })
    }

    pub fn count(&self, context: Context) -> Outcome<u32> {
        let value = self.evaluate(context)?;
        let whole = number(&value)?.to_i64(Rounding::Down).and_then(|count| u32::try_from(count).ok());
        whole.filter(|&count| count < u32::MAX).ok_or_else(|| format!("{} is not a length or a count", value.literal()))
    }

    pub fn evaluate(&self, context: Context) -> Outcome<Value> {
        match self {
            Self::Constant(value) => Ok(value.clone()),
            Self::Variable(slot, name) => match &context.infoset.variables[*slot] {
                Value::Null => Err(format!("the variable '{name}' has no value yet")),
                value => Ok(value.clone()),
            },
            Self::Path(path) => {
                let value = path.find(context)?.and_then(|(index, _)| context.infoset.items[index].value.clone());
                value.ok_or_else(|| format!("the path {} leads to no value", path.source))
            }
            Self::If(parts) => parts[if parts[0].truth(context)? { 1 } else { 2 }].evaluate(context),
            Self::Binary(Operator::Or, sides) => Ok((sides[0].truth(context)? || sides[1].truth(context)?).into()),
            Self::Binary(Operator::And, sides) => Ok((sides[0].truth(context)? && sides[1].truth(context)?).into()),
            Self::Binary(operator, sides) => operator.apply(&sides[0].evaluate(context)?, &sides[1].evaluate(context)?),
            Self::Call(function, arguments) => function.call(arguments, context),
        }
    }
}

impl Path {
    /// The element and how many have its name. A step into an array without an index takes the latest occurrence.
    fn find(&self, context: Context) -> Outcome<Option<(usize, usize)>> {
        let Infoset { items, open, .. } = context.infoset;
        let mut found = match self.ascent.map(|ascent| open.len().checked_sub(ascent + 1)) {
            Some(None) => return Ok(None),
            level => level.flatten().map(|level| (open[level], 1)),
        };
        for (name, position) in &self.steps {
            let (first, end) =
                found.map_or((0, items.len()), |(parent, _)| (parent + 1, context.infoset.end_of(parent)));
            let mut named = context.infoset.siblings(first, end).filter(|&child| items[child].name.local == *name);
            found = match position {
                Some(position) => position
                    .count(context)?
                    .checked_sub(1)
                    .and_then(|before| named.nth(before as usize))
                    .map(|child| (child, 1)),
                None => named.zip(1..).last(),
            };
            if found.is_none() {
                break;
            }
        }
        Ok(found)
    }
}

impl Operator {
    fn apply(self, left: &Value, right: &Value) -> Outcome<Value> {
        if let Self::Compare(orders) = self {
            if left.is_null() || right.is_null() {
                return Ok(false.into());
            }
            let unlike = || format!("{} cannot be compared with {}", left.literal(), right.literal());
            return Ok(orders.contains(&compare(left, right).ok_or_else(unlike)?).into());
        }
        let (left, right) = (number(left)?, number(right)?);
        let quotient = || left.div(&right).map(|quotient| quotient.limit_scale(0, Rounding::Down));
        let result = match self {
            Self::Add => left.add(&right),
            Self::Subtract => left.sub(&right),
            Self::Multiply => left.mul(&right),
            Self::Divide => left.div(&right),
            Self::DivideWhole => quotient(),
            _ => quotient().and_then(|quotient| left.sub(&quotient.mul(&right)?)),
        };
        result.map(Value::from).map_err(|exception| exception.text)
    }
}
