//! A second, small loop for the instructions on INTEGER and short ASCII text.
//!
//! It calls nothing and throws nothing, so its state stays in the processor's registers. It stops before whatever
//! is not the plain case, such as NULL or an overflow, and the main loop then does that by the general rules.

use esql_runtime::{Text, Value};

use crate::bytecode::{Op, Operand, OperandKind, Reg};

/// Runs from `pc`, and gives the first instruction that it has not run.
#[inline(never)]
pub(super) fn run(code: &[Op], mut pc: usize, locals: &mut [Value], constants: &[Value]) -> usize {
    while let Some(next) = code.get(pc).and_then(|op| step(op, code, pc + 1, locals, constants)) {
        pc = next;
    }
    pc
}

#[inline(always)]
fn step(op: &Op, code: &[Op], next: usize, locals: &mut [Value], constants: &[Value]) -> Option<usize> {
    let read = |operand: Operand| match operand.kind() {
        OperandKind::Register(register) => locals.get(usize::from(register.0)),
        OperandKind::Constant(index) => constants.get(index),
        OperandKind::Global(_) => None,
    };
    let local = |register: Reg| locals.get(usize::from(register.0));
    let integer = |register: Reg| as_integer(local(register)?);
    let branch = |taken: bool, to: u32, otherwise: usize| {
        if taken {
            // Left to itself the compiler picks the next instruction with a conditional move, which is not predicted.
            std::hint::black_box(());
            return Some(to as usize);
        }
        Some(otherwise)
    };
    // Stores an integer. A test of it, or a jump, that follows is done here too: that saves a turn of the loop.
    macro_rules! give {
        ($dst:expr, $integer:expr) => {
            give!($dst, $integer, next)
        };
        ($dst:expr, $integer:expr, $next:expr) => {{
            let (result, next) = ($integer, $next);
            match locals.get_mut(usize::from($dst.0))? {
                Value::Integer(slot) => *slot = result,
                slot => put(slot, Value::Integer(result))?,
            }
            match code.get(next) {
                Some(&Op::BranchConstant { on, a, to, b }) if a == $dst => {
                    branch(on.holds_between(result, b), to, next + 1)
                }
                Some(&Op::BranchLength { on, a, text, to })
                    if a == $dst
                        && let Some(text) = locals.get(usize::from(text.0)).and_then(as_ascii) =>
                {
                    branch(on.holds_between(result, text.len() as i64), to, next + 1)
                }
                Some(&Op::Jump { to }) => branch(true, to, next),
                _ => Some(next),
            }
        }};
    }
    match *op {
        Op::Move { dst, src } => match *read(src)? {
            Value::Integer(integer) => give!(dst, integer),
            Value::Boolean(truth) => put(locals.get_mut(usize::from(dst.0))?, truth.into()).map(|()| next),
            _ => None,
        },
        Op::AddIntegers { dst, a, b } => give!(dst, integer(a)?.checked_add(integer(b)?)?),
        Op::SubtractIntegers { dst, a, b } => give!(dst, integer(a)?.checked_sub(integer(b)?)?),
        Op::MultiplyIntegers { dst, a, b } => give!(dst, integer(a)?.checked_mul(integer(b)?)?),
        Op::AddConstant { dst, a, b } => give!(dst, integer(a)?.checked_add(b)?),
        Op::MultiplyConstant { dst, a, b } => give!(dst, integer(a)?.checked_mul(b)?),
        Op::MultiplyAdd { dst, a, b, plus } => {
            give!(dst, integer(a)?.checked_mul(b)?.checked_add(as_integer(read(plus)?)?)?)
        }
        Op::DivideConstant { dst, a, b } => give!(dst, b.divide(integer(a)?)?),
        Op::ModConstant { dst, a, b } => give!(dst, b.remainder(integer(a)?)?),
        Op::Length { dst, a } => give!(dst, as_ascii(read(a)?)?.len() as i64),
        Op::Substring { dst, source, from, length } => {
            let (from, length) = (as_integer(read(from)?)?, as_integer(read(length)?)?);
            let part = as_ascii(read(source)?)?.get((from as usize).wrapping_sub(1)..)?.get(..length as usize)?;
            let part = Text::from_short_ascii(part)?;
            put(locals.get_mut(usize::from(dst.0))?, part.into()).map(|()| next)
        }
        Op::CharacterAt { dst, source, at } => {
            let &byte = as_ascii(local(source)?)?.get((integer(at)? as usize).wrapping_sub(1))?;
            let slot = locals.get_mut(usize::from(dst.0)).filter(|slot| byte.is_ascii() && !slot.may_own_memory())?;
            std::mem::forget(std::mem::replace(slot, Text::from_ascii_byte(byte).into()));
            // What a character is usually read for.
            match code.get(next) {
                Some(&Op::PositionAmong { dst: result, wanted, ref places, .. }) if wanted == dst => {
                    give!(result, i64::from(places.0[usize::from(byte)]), next + 1)
                }
                _ => Some(next),
            }
        }
        Op::PositionAmong { dst, wanted, ref places, .. } => {
            let &[wanted] = as_ascii(local(wanted)?)? else { return None };
            give!(dst, i64::from(*places.0.get(usize::from(wanted))?))
        }
        Op::Convert { dst, to: esql_runtime::Type::Integer, src } => {
            give!(dst, esql_stdlib::cast::parse_integer(as_ascii(read(src)?)?)?)
        }
        Op::Not { dst, a } => {
            let &Value::Boolean(truth) = read(a)? else { return None };
            put(locals.get_mut(usize::from(dst.0))?, (!truth).into()).map(|()| next)
        }
        Op::Jump { to } => Some(to as usize),
        Op::JumpIf { on, cond, to } => {
            let &Value::Boolean(truth) = read(cond)? else { return None };
            branch(on.holds(Some(truth)), to, next)
        }
        Op::BranchIntegers { on, a, b, to } => branch(on.holds_between(integer(a)?, integer(b)?), to, next),
        Op::BranchConstant { on, a, to, b } => branch(on.holds_between(integer(a)?, b), to, next),
        Op::BranchLength { on, a, text, to } => {
            branch(on.holds_between(integer(a)?, as_ascii(local(text)?)?.len() as i64), to, next)
        }
        _ => None,
    }
}

#[inline(always)]
fn as_integer(value: &Value) -> Option<i64> {
    if let Value::Integer(integer) = value { Some(*integer) } else { None }
}

#[inline(always)]
fn as_ascii(value: &Value) -> Option<&[u8]> {
    if let Value::Character(text) = value { text.as_ascii() } else { None }
}

/// Overwrites a register that has nothing to drop, with a value that has nothing either.
#[inline(always)]
fn put(slot: &mut Value, value: Value) -> Option<()> {
    if slot.may_own_memory() {
        std::mem::forget(value);
        return None;
    }
    slot.set(value);
    Some(())
}
