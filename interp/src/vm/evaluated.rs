//! What an expression or a path comes to, as a prompt, a Trace node or a trace shows it.

use esql_runtime::tree::{Filter, NodeId, Tree};
use esql_runtime::{Result, Value};

use super::paths;
use super::registers::Registers;
use crate::bytecode::Step;

/// What an expression gave. Its fields are in the machine's tree, and are good until ESQL next runs there.
#[derive(Clone, Debug)]
pub enum Evaluated {
    Value(Value),
    /// What a path leads to.
    Field(NodeId),
    /// A row that the expression built.
    Row(NodeId),
    /// The children of `parent` that match.
    List {
        parent: NodeId,
        filter: Filter,
    },
    /// A path leads as far as `parent`, where its next step selects nothing.
    Missing {
        parent: NodeId,
        filter: Filter,
        is_list: bool,
    },
}

impl Evaluated {
    /// The result as a scalar, as ESQL would read it. A list gives its first member.
    pub fn value(&self, tree: &mut Tree) -> Result<Value> {
        match *self {
            Self::Value(ref value) => Ok(value.clone()),
            Self::Field(field) | Self::Row(field) => tree.value(field),
            Self::List { parent, filter } => {
                tree.child(parent, &filter)?.map_or(Ok(Value::Null), |first| tree.value(first))
            }
            Self::Missing { .. } => Ok(Value::Null),
        }
    }

    /// Where `steps` lead from `base`. With `is_list`, they end with `[]`.
    pub(super) fn at(
        tree: &mut Tree,
        registers: &Registers,
        base: NodeId,
        steps: &[Step],
        is_list: bool,
    ) -> Result<Self> {
        Ok(match (paths::follow(tree, registers, base, steps)?, steps.last()) {
            ((parent, [step, ..]), _) => {
                Self::Missing { parent, filter: paths::filter(tree, registers, step)?, is_list }
            }
            ((first, []), Some(last)) if is_list && let Some(parent) = tree.parent(first) => {
                Self::List { parent, filter: paths::filter(tree, registers, last)? }
            }
            ((field, []), _) => Self::Field(field),
        })
    }
}
