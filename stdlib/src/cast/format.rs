//! The FORMAT clause.

use std::sync::OnceLock;

use esql_runtime::{Result, Type, Value};

use super::numbers;
use crate::Context;
use crate::calendar::{Moment, is_datetime};
use crate::patterns::datetime::DatetimePattern;
use crate::patterns::number::NumberPattern;

/// A FORMAT pattern. Whether it is for numbers or datetimes depends on the value, so each reading of it is compiled
/// when it is first needed, and kept.
#[derive(Clone, Debug)]
pub struct Format {
    text: String,
    number: OnceLock<Result<NumberPattern>>,
    datetime: OnceLock<Result<DatetimePattern>>,
}

impl Format {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), number: OnceLock::new(), datetime: OnceLock::new() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// `None` unless the cast is between text and a number or datetime.
    pub(super) fn apply(&self, context: &mut Context, source: &Value, target: Type) -> Result<Option<Value>> {
        Ok(Some(match (source, target) {
            (Value::Character(text), Type::Integer | Type::Decimal | Type::Float) => {
                numbers::convert(&self.number()?.parse(text)?.into(), target)?
            }
            (Value::Character(text), _) if is_datetime(target) => self.datetime()?.parse(context, text, target)?,
            (Value::Integer(_) | Value::Decimal(_) | Value::Float(_), Type::Character) => {
                self.number()?.format(source)?.into()
            }
            (_, Type::Character) if let Some(moment) = Moment::of(source) => {
                let pattern = self.datetime()?;
                context.build_text(|context, out| pattern.print(context, moment, out))?.into()
            }
            _ => return Ok(None),
        }))
    }

    fn number(&self) -> Result<&NumberPattern> {
        self.number.get_or_init(|| NumberPattern::compile(&self.text)).as_ref().map_err(Clone::clone)
    }

    fn datetime(&self) -> Result<&DatetimePattern> {
        self.datetime.get_or_init(|| DatetimePattern::compile(&self.text)).as_ref().map_err(Clone::clone)
    }
}
