//! The nodes that pass a message on as it is: Passthrough, Label, and the ends of a subflow.

use esql_runtime::Result;
use esql_runtime::message::Assembly;

use crate::engine::{Context, Exit, Node, Setup};

struct Passthrough;

pub fn passthrough(setup: &mut Setup) -> Option<Box<dyn Node>> {
    // It holds a subflow's version.
    setup.ignore(&["label"]);
    Some(Box::new(Passthrough))
}

pub fn label(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let name = setup.required("labelName")?;
    setup.label(name);
    Some(Box::new(Passthrough))
}

/// A subflow node's properties have been given to the nodes inside it, and its wires lead to them.
pub fn subflow_part(setup: &mut Setup) -> Option<Box<dyn Node>> {
    setup.ignore(&["*"]);
    Some(Box::new(Passthrough))
}

impl Node for Passthrough {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        context.propagate(Exit::OUT, message)
    }
}
