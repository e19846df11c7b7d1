//! The functions of XPath and DFDL, known by their local names.

use esql_runtime::{Decimal, Rounding, Value};

use super::{Context, Expression, Outcome};
use crate::convert::{Primitive, number, spelling};

#[derive(Clone, Copy)]
pub enum Function {
    /// Of the values of its arguments alone.
    Pure(fn(&[Value]) -> Outcome<Value>),
    Constructor(Primitive),
    /// Whether the argument's truth is this.
    Truth(bool),
    Count,
    /// Whether the element's being there is this.
    Exists(bool),
    OccursIndex,
    CheckConstraints,
}

impl Function {
    pub fn named(name: &str, arguments: &[Expression]) -> Option<Self> {
        let path = if let [Expression::Path(path)] = arguments { Some(path) } else { None };
        Some(Self::Pure(match (name, arguments.len()) {
            ("not", 1) => return Some(Self::Truth(false)),
            ("count", _) => return path.map(|_| Self::Count),
            ("exists" | "empty", _) => return path.map(|_| Self::Exists(name == "exists")),
            ("occursIndex" | "position", 0) => return Some(Self::OccursIndex),
            ("checkConstraints", _) => return path.filter(|path| path.source == ".").map(|_| Self::CheckConstraints),
            ("true", 0) => |_| Ok(true.into()),
            ("false", 0) => |_| Ok(false.into()),
            ("nilled", 1) => |values| Ok(values[0].is_null().into()),
            ("concat", 1..) => {
                |values| Ok(values.iter().map(|value| spelling(value).to_string()).collect::<String>().into())
            }
            ("string-length", 1) => |values| Ok((spelling(&values[0]).chars().count() as i64).into()),
            ("upper-case", 1) => |values| Ok(spelling(&values[0]).to_uppercase().into()),
            ("lower-case", 1) => |values| Ok(spelling(&values[0]).to_lowercase().into()),
            ("contains", 2) => |values| of_texts(values, |text, part| text.contains(part).into()),
            ("starts-with", 2) => |values| of_texts(values, |text, part| text.starts_with(part).into()),
            ("ends-with", 2) => |values| of_texts(values, |text, part| text.ends_with(part).into()),
            ("substring-before", 2) => {
                |values| of_texts(values, |text, part| text.split_once(part).unwrap_or_default().0.into())
            }
            ("substring-after", 2) => {
                |values| of_texts(values, |text, part| text.split_once(part).unwrap_or_default().1.into())
            }
            ("substring", 2 | 3) => substring,
            ("abs", 1) => |values| Ok(number(&values[0])?.abs().into()),
            ("ceiling", 1) => |values| rounded(values, Rounding::Ceiling),
            ("floor", 1) => |values| rounded(values, Rounding::Floor),
            ("round", 1) => |values| Ok(round(&values[0])?.into()),
            ("round-half-to-even", 1 | 2) => |values| rounded(values, Rounding::HalfEven),
            ("testBit", 2) => |values| Ok((round(&values[0])? >> (round(&values[1])? & 7) & 1 == 1).into()),
            (_, 1) => return Primitive::named(name).map(Self::Constructor),
            _ => return None,
        }))
    }

    pub fn reads_infoset(self) -> bool {
        !matches!(self, Self::Pure(_) | Self::Constructor(_) | Self::Truth(_))
    }

    pub fn call(self, arguments: &[Expression], context: Context) -> Outcome<Value> {
        let count = || match arguments {
            [Expression::Path(path)] => Outcome::Ok(path.find(context)?.map_or(0, |(_, count)| count as i64)),
            _ => Ok(0),
        };
        Ok(match self {
            Self::Pure(function) => {
                function(&arguments.iter().map(|argument| argument.evaluate(context)).collect::<Outcome<Vec<_>>>()?)?
            }
            Self::Constructor(Primitive::String) => arguments[0].text(context)?.into(),
            Self::Constructor(primitive) => match arguments[0].evaluate(context)? {
                Value::Decimal(number) if let Primitive::Integer(_) = primitive => {
                    primitive.cast(&number.limit_scale(0, Rounding::Down).into())?
                }
                value => primitive.cast(&value)?,
            },
            Self::Truth(wanted) => (arguments[0].truth(context)? == wanted).into(),
            Self::Count => count()?.into(),
            Self::Exists(wanted) => ((count()? > 0) == wanted).into(),
            Self::OccursIndex => {
                let mut occurrences = context.infoset.open.iter().map(|&index| context.infoset.items[index].occurrence);
                i64::from(occurrences.rfind(|&occurrence| occurrence > 0).unwrap_or(1)).into()
            }
            Self::CheckConstraints => {
                let facets = context.facets.ok_or("checkConstraints needs a simple element")?;
                facets.check(&arguments[0].evaluate(context)?).is_ok().into()
            }
        })
    }
}

fn of_texts(values: &[Value], function: fn(&str, &str) -> Value) -> Outcome<Value> {
    Ok(function(&spelling(&values[0]), &spelling(&values[1])))
}

/// XPath rounds a half upwards, whatever the sign.
fn round(value: &Value) -> Outcome<i64> {
    let raised = number(value)?.add(&Decimal::new(5, 1)).ok().and_then(|raised| raised.to_i64(Rounding::Floor));
    raised.ok_or_else(|| format!("{} is too large", value.literal()))
}

fn rounded(values: &[Value], rounding: Rounding) -> Outcome<Value> {
    let scale = values.get(1).map_or(Ok(0), round)?.clamp(-100, 100);
    Ok(number(&values[0])?.limit_scale(scale as i32, rounding).into())
}

fn substring(values: &[Value]) -> Outcome<Value> {
    let start = round(&values[1])?;
    let end = values.get(2).map(round).transpose()?.map_or(i64::MAX, |length| start.saturating_add(length));
    let text = spelling(&values[0]);
    let kept = text.chars().zip(1..).filter(|(_, position)| (start..end).contains(position));
    Ok(kept.map(|(character, _)| character).collect::<String>().into())
}
