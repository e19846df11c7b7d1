//! The instructions on scalars that are too long to stand in the dispatch loop. The rules are the standard library's.

use std::cmp::Ordering;

use esql_runtime::{Bytes, Exception, Result, Text, Value};
use esql_stdlib::functions::numeric::modulo;
use esql_stdlib::{Clauses, Context, errors, operators};

use super::registers::Registers;
use crate::bytecode::{Aggregate, CastOp, Op, Operand, Outcomes, Reg};

/// What an instruction of the quick loop gives for any operands.
#[inline(never)]
pub(super) fn general(context: &mut Context, registers: &Registers, op: &Op) -> Result<Value> {
    let local = |register: Reg| registers.get(register.into());
    let mut builtin = |name, arguments: &[&Value]| {
        if arguments.iter().any(|value| value.is_null()) {
            return Ok(Value::Null);
        }
        (esql_stdlib::lookup(name).expect("the instruction was made for this built-in").call)(context, arguments)
    };
    let mut substring = |source: &Value, from: &Value, length: &Value| match (source, from, length) {
        (Value::Character(source), Value::Integer(from), Value::Integer(length)) => {
            esql_stdlib::substring_from(source, *from, Some(*length)).map(Value::from)
        }
        _ => builtin("SUBSTRING FROM", &[source, from, length]),
    };
    match *op {
        Op::AddIntegers { a, b, .. } => operators::add(local(a), local(b)),
        Op::SubtractIntegers { a, b, .. } => operators::subtract(local(a), local(b)),
        Op::MultiplyIntegers { a, b, .. } => operators::multiply(local(a), local(b)),
        Op::AddConstant { a, b, .. } => operators::add(local(a), &b.into()),
        Op::MultiplyConstant { a, b, .. } => operators::multiply(local(a), &b.into()),
        Op::MultiplyAdd { a, b, plus, .. } => {
            operators::add(&operators::multiply(local(a), &b.into())?, registers.get(plus))
        }
        Op::DivideConstant { a, b, .. } => operators::divide(local(a), &b.value().into()),
        Op::ModConstant { a, b, .. } => match local(a) {
            Value::Integer(a) => modulo(*a, b.value()).map(Value::from),
            other => builtin("MOD", &[other, &b.value().into()]),
        },
        Op::Length { a, .. } => match registers.get(a) {
            Value::Character(text) => Ok((text.units() as i64).into()),
            other => builtin("LENGTH", &[other]),
        },
        Op::Substring { source, from, length, .. } => {
            substring(registers.get(source), registers.get(from), registers.get(length))
        }
        Op::CharacterAt { source, at, .. } => substring(local(source), local(at), &Value::Integer(1)),
        Op::PositionAmong { wanted, source, .. } => match [local(wanted), registers.get(source)] {
            [Value::Character(wanted), Value::Character(source)] => Ok(esql_stdlib::position(wanted, source).into()),
            others => builtin("POSITION IN", &others),
        },
        _ => unreachable!("the quick loop has no other instruction of its own"),
    }
}

pub(super) fn cast(context: &mut Context, registers: &Registers, op: &CastOp) -> Result<Value> {
    let (ccsid, encoding) = (registers.optional(op.ccsid), registers.optional(op.encoding));
    let (format, default) = (registers.optional(op.format), registers.optional(op.default));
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
