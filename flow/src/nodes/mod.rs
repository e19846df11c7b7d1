//! The node types. [`crate::engine`] says how to write one.

mod compute;
mod passthrough;

use crate::engine::{NodeModel, NodeType, Role};

pub static TYPES: &[NodeType] = &[
    // ESQL
    NodeType::new("Compute", Role::Inner, compute::compute),
    NodeType::new("Filter", Role::Inner, compute::filter),
    NodeType::new("Database", Role::Inner, compute::database),
    // Construction and routing
    NodeType::new(NodeModel::SUBFLOW, Role::Inner, passthrough::subflow_part),
    NodeType::new(NodeModel::SUBFLOW_INPUT, Role::Inner, passthrough::subflow_part),
    NodeType::new(NodeModel::SUBFLOW_OUTPUT, Role::Inner, passthrough::subflow_part),
    NodeType::new("Passthru", Role::Inner, passthrough::passthrough).titled("Passthrough"),
    NodeType::new("Label", Role::Inner, passthrough::label),
    // Queues, timers and aggregation

    // HTTP and files

    // JMS and Kafka

    // SOAP and validation
];

/// By IBM's internal name, or by its title.
pub fn find(name: &str) -> Option<&'static NodeType> {
    TYPES.iter().find(|known| known.name == name || known.title == name)
}
