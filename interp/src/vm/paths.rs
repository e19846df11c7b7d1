//! Following the steps of a path through a tree, and creating the fields that are missing.

use esql_runtime::names::Atom;
use esql_runtime::tree::{Filter, NodeId, Tree};
use esql_runtime::{Exception, Result, Rounding, Text, Value, field_type};
use esql_stdlib::cast::{integer_text, parse_integer};
use esql_stdlib::errors;

use super::registers::Registers;
use crate::bytecode::{GeneralStep, NamePart, Step, StepIndex};

/// The children that a step selects among, whatever its index.
#[inline(always)]
pub(super) fn filter(tree: &mut Tree, registers: &Registers, step: &Step) -> Result<Filter> {
    match *step {
        Step::Named { name, kind } => {
            let filter = Filter::named(tree.names.link(name));
            Ok(kind.map_or(filter, |kind| filter.of_kind(kind)))
        }
        Step::Nth { name, .. } => Ok(Filter::named(tree.names.link(name))),
        Step::General(ref step) => general_filter(tree, registers, step),
    }
}

fn general_filter(tree: &mut Tree, registers: &Registers, step: &GeneralStep) -> Result<Filter> {
    let mut atom = |part, what| -> Result<Option<Atom>> {
        Ok(match part {
            NamePart::Any => None,
            NamePart::Fixed(symbol) => Some(tree.names.link(symbol).local),
            NamePart::Computed(operand) => Some(match registers.get(operand) {
                Value::Character(name) => tree.names.intern(name),
                other => tree.names.intern(&text(other, what)?),
            }),
        })
    };
    let filter = Filter::new(atom(step.namespace, "a field's namespace")?, atom(step.local, "a field's name")?);
    registers.optional(step.kind).map_or(Ok(filter), |kind| Ok(filter.of_kind(integer(kind, "a field's type")? as u32)))
}

#[inline]
fn subscript(value: &Value) -> Result<u64> {
    match integer(value, "a subscript")? {
        index @ 1.. => Ok(index as u64),
        index => Err(Exception::recoverable(2426, format!("a subscript counts from 1, and this one is {index}"))),
    }
}

/// The child that a step selects. Each kind of step has its own search, so that a plain name tests nothing else.
#[inline(always)]
fn select(tree: &mut Tree, registers: &Registers, parent: NodeId, step: &Step) -> Result<Option<NodeId>> {
    match *step {
        Step::Named { name, kind: None } => {
            let name = tree.names.link(name);
            tree.child_called(parent, name)
        }
        Step::Nth { name, n } => {
            let name = tree.names.link(name);
            tree.nth_child_called(parent, name, subscript(registers.get(n))?)
        }
        _ => select_other(tree, registers, parent, step),
    }
}

fn select_other(tree: &mut Tree, registers: &Registers, parent: NodeId, step: &Step) -> Result<Option<NodeId>> {
    let filter = &filter(tree, registers, step)?;
    let Step::General(step) = step else { return tree.child(parent, filter) };
    match step.index {
        StepIndex::First => tree.child(parent, filter),
        StepIndex::Last => tree.nth_last_child(parent, filter, 1),
        StepIndex::FromStart(n) => tree.nth_child(parent, filter, subscript(registers.get(n))?),
        StepIndex::FromEnd(n) => tree.nth_last_child(parent, filter, subscript(registers.get(n))?),
    }
}

/// The deepest field on the way that exists, and the steps that are left from there.
#[inline(always)]
pub(super) fn follow<'s>(
    tree: &mut Tree,
    registers: &Registers,
    mut node: NodeId,
    mut steps: &'s [Step],
) -> Result<(NodeId, &'s [Step])> {
    while let [step, rest @ ..] = steps {
        let Some(child) = select(tree, registers, node, step)? else { break };
        (node, steps) = (child, rest);
    }
    Ok((node, steps))
}

#[inline(always)]
pub(super) fn find(tree: &mut Tree, registers: &Registers, node: NodeId, steps: &[Step]) -> Result<Option<NodeId>> {
    follow(tree, registers, node, steps).map(|(node, left)| left.is_empty().then_some(node))
}

#[inline(always)]
pub(super) fn make(tree: &mut Tree, registers: &Registers, node: NodeId, steps: &[Step]) -> Result<NodeId> {
    let (node, missing) = follow(tree, registers, node, steps)?;
    create(tree, registers, node, missing)
}

/// Creates the fields of steps that `follow` has left.
#[inline(always)]
pub(super) fn create(tree: &mut Tree, registers: &Registers, mut node: NodeId, missing: &[Step]) -> Result<NodeId> {
    for step in missing {
        node = match *step {
            Step::Named { name, kind: None } => {
                let name = tree.names.link(name);
                tree.append(node, name, field_type::NAME)
            }
            _ => create_other(tree, registers, node, step)?,
        };
    }
    Ok(node)
}

fn create_other(tree: &mut Tree, registers: &Registers, parent: NodeId, step: &Step) -> Result<NodeId> {
    let filter = filter(tree, registers, step)?;
    check_no_gap(tree, registers, parent, step.index(), &filter)?;
    Ok(add(tree, parent, &filter))
}

/// A new last child that matches `filter`.
#[inline(always)]
pub(super) fn add(tree: &mut Tree, parent: NodeId, filter: &Filter) -> NodeId {
    tree.append(parent, filter.name(), filter.kind().unwrap_or(field_type::NAME))
}

/// Only the field on the direct path is created: `A[n]` needs the n-1 before it.
fn check_no_gap(
    tree: &mut Tree,
    registers: &Registers,
    parent: NodeId,
    index: StepIndex,
    filter: &Filter,
) -> Result<()> {
    let (StepIndex::FromStart(n) | StepIndex::FromEnd(n)) = index else { return Ok(()) };
    let (n, count) = (subscript(registers.get(n))?, tree.count_children(parent, filter)?);
    if n == count + 1 && (count == 0 || matches!(index, StepIndex::FromStart(_))) {
        return Ok(());
    }
    let name = filter.local().map_or("*", |local| tree.names.text(local));
    let there = if count == 1 { "is only 1".to_owned() } else { format!("are only {count}") };
    Err(Exception::recoverable(2437, format!("{name}[{n}] cannot be created, as there {there} so far")))
}

/// A clause or subscript that has to be a whole number. `what` names it.
#[inline]
pub(super) fn integer(value: &Value, what: &str) -> Result<i64> {
    let converted = match value {
        Value::Integer(integer) => return Ok(*integer),
        Value::Decimal(decimal) => decimal.to_i64(Rounding::HalfEven),
        Value::Float(float) => Some(*float as i64),
        Value::Character(text) => parse_integer(text.trim().as_bytes()),
        _ => None,
    };
    converted.ok_or_else(|| unsuitable(value, what, "an INTEGER"))
}

/// A clause or name that has to be text.
pub(super) fn text(value: &Value, what: &str) -> Result<Text> {
    match value {
        Value::Character(text) => Ok(text.clone()),
        Value::Integer(integer) => Ok(integer_text(*integer)),
        Value::Decimal(decimal) => Ok(decimal.to_text()),
        other => Err(unsuitable(other, what, "CHARACTER")),
    }
}

#[cold]
pub(super) fn unsuitable(value: &Value, what: &str, expected: &str) -> Box<Exception> {
    let exception =
        Exception::recoverable(2328, format!("{what} must be {expected}, not {}", errors::described(value)));
    if value.is_null() { exception.with_state("S22004") } else { exception }
}
