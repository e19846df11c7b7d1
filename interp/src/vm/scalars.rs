//! The instructions on scalars that are too long to stand in the dispatch loop. The rules are the standard library's.

use std::cmp::Ordering;

use esql_runtime::{Bytes, Exception, Result, Text, Value};
use esql_stdlib::{Clauses, Context, errors, operators};

use super::registers::Registers;
use crate::bytecode::{Aggregate, CastOp, Operand, Outcomes};

type Operator = fn(&Value, &Value) -> Result<Value>;

/// What a typed instruction does with NULL, or where the result does not fit.
#[cold]
pub(super) fn general(operator: Operator, a: &Value, b: &Value) -> Result<Value> {
    operator(a, b)
}

#[cold]
pub(super) fn general_with_constant(operator: Operator, a: &Value, b: i64) -> Result<Value> {
    operator(a, &b.into())
}

/// What an instruction that stands for a pure built-in does with any other arguments.
#[cold]
pub(super) fn builtin(name: &str, arguments: &[&Value]) -> Result<Value> {
    if arguments.iter().any(|value| value.is_null()) {
        return Ok(Value::Null);
    }
    let builtin = esql_stdlib::lookup(name).expect("the instruction was made for this built-in");
    (builtin.call)(&mut Context::default(), arguments)
}

pub(super) fn cast(context: &mut Context, registers: &Registers, op: &CastOp) -> Result<Value> {
    let [ccsid, encoding, format, default] =
        [op.ccsid, op.encoding, op.format, op.default].map(|clause| registers.optional(clause));
    registers
        .with_all(&op.sources, |sources| op.cast.apply(context, sources, &Clauses { ccsid, encoding, format, default }))
}

/// Where `test` only asks for equality, unequal values are given as `Less`.
#[inline(always)]
pub(super) fn compare(context: &mut Context, test: Outcomes, a: &Value, b: &Value) -> Result<Option<Ordering>> {
    if test.ignores_order() {
        Ok(operators::equals(context, a, b)?.map(|equal| if equal { Ordering::Equal } else { Ordering::Less }))
    } else {
        operators::compare(context, a, b)
    }
}

#[inline(always)]
pub(super) fn condition(value: &Value) -> Result<Option<bool>> {
    match value {
        Value::Boolean(truth) => Ok(Some(*truth)),
        other => other_condition(other),
    }
}

#[cold]
fn other_condition(value: &Value) -> Result<Option<bool>> {
    match value {
        Value::Null => Ok(None),
        other => {
            Err(Exception::recoverable(2328, format!("a condition must be BOOLEAN, not {}", errors::described(other))))
        }
    }
}

/// AND, for which FALSE decides, or OR, for which TRUE does.
#[inline]
pub(super) fn logic(name: &str, deciding: bool, a: &Value, b: &Value) -> Result<Option<bool>> {
    let (a, b) = (operators::truth(name, a)?, operators::truth(name, b)?);
    Ok(if a == Some(deciding) || b == Some(deciding) { Some(deciding) } else { a.and(b) })
}

pub(super) fn accumulate(context: &mut Context, how: Aggregate, so_far: &Value, value: &Value) -> Result<Value> {
    let wanted = match (how, so_far) {
        _ if value.is_null() => return Ok(so_far.clone()),
        (Aggregate::Count, _) => return operators::add(so_far, &Value::Integer(1)),
        (Aggregate::Sum, Value::Null)
            if !matches!(value, Value::Integer(_) | Value::Decimal(_) | Value::Float(_) | Value::Interval(_)) =>
        {
            return Err(errors::wrong_argument("SUM", 1, "a number (CAST the text of an XML field first)", value));
        }
        (_, Value::Null) => return Ok(value.clone()),
        (Aggregate::Sum, _) => return operators::add(so_far, value),
        (Aggregate::Minimum, _) => Ordering::Less,
        (Aggregate::Maximum, _) => Ordering::Greater,
    };
    Ok(if operators::compare(context, value, so_far)? == Some(wanted) { value } else { so_far }.clone())
}

pub(super) fn concatenate(registers: &Registers, parts: &[Operand]) -> Result<Value> {
    let text = |part: &Operand| if let Value::Character(text) = registers.get(*part) { Some(text) } else { None };
    let length = parts.iter().try_fold(0, |length, part| Some(length + text(part)?.len()));
    if let Some(length) = length.filter(|&length| length <= Bytes::MAX_LEN) {
        return Ok(Text::joined(parts.iter().filter_map(text), length).into());
    }
    let mut whole = registers.get(parts[0]).clone();
    parts[1..].iter().try_for_each(|&part| operators::append(&mut whole, registers.get(part)))?;
    Ok(whole)
}

pub(super) fn append(registers: &mut Registers, variable: Operand, parts: &[Operand]) -> Result<()> {
    let slot = registers.variable(variable);
    let mut whole = if parts.contains(&variable) { slot.clone() } else { std::mem::take(slot) };
    let outcome = append_all(registers, &mut whole, parts);
    *registers.variable(variable) = whole;
    outcome
}

/// Leaves `whole` as it was if it fails.
#[inline]
pub(super) fn append_all(registers: &Registers, whole: &mut Value, parts: &[Operand]) -> Result<()> {
    let values = || parts.iter().map(|&part| registers.get(part));
    let append_to = |whole: &mut Value| values().try_for_each(|part| operators::append(whole, part));
    let fits = values().map(Value::byte_len).sum::<usize>() + whole.byte_len() <= Bytes::MAX_LEN;
    if fits && values().all(|part| part.data_type() == whole.data_type()) {
        return append_to(whole);
    }
    let mut copy = whole.clone();
    append_to(&mut copy).map(|()| *whole = copy)
}
