//! The node types. [`crate::engine`] says how to write one.

mod aggregate;
mod compute;
pub mod mq;
mod passthrough;
mod timeout;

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
    NodeType::new("MQInput", Role::Input, mq::input::build),
    NodeType::new("MQOutput", Role::Output, mq::output::output),
    NodeType::new("MQReply", Role::Output, mq::output::reply),
    NodeType::new("MQGet", Role::Request, mq::get::build),
    NodeType::new("MQHeader", Role::Inner, mq::header::build),
    NodeType::new("TimeoutNotification", Role::Input, timeout::notification::build),
    NodeType::new("TimeoutControl", Role::Output, timeout::control::build),
    NodeType::new("AggregateControl", Role::Inner, aggregate::fan_out::control),
    NodeType::new("AggregateRequest", Role::Output, aggregate::fan_out::request),
    NodeType::new("AggregateReply", Role::Input, aggregate::fan_in::build),
    // HTTP and files

    // JMS and Kafka

    // SOAP and validation
];

/// By IBM's internal name, or by its title.
pub fn find(name: &str) -> Option<&'static NodeType> {
    TYPES.iter().find(|known| known.name == name || known.title == name)
}
