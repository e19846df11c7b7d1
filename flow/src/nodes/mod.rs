//! The node types. [`crate::engine`] says how to write one.

mod aggregate;
mod compute;
mod control;
pub mod file;
mod header_action;
mod http;
mod jms;
pub mod kafka;
pub mod mq;
mod passthrough;
mod reset_content;
mod route;
mod soap;
mod timeout;
mod trace;
mod validate;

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
    NodeType::new("RouteToLabel", Role::Inner, control::route_to_label),
    NodeType::new("Route", Role::Inner, route::route),
    NodeType::new("FlowOrder", Role::Inner, control::flow_order),
    NodeType::new("TryCatch", Role::Inner, control::try_catch),
    NodeType::new("Throw", Role::Inner, control::throw),
    NodeType::new("ResetContentDescriptor", Role::Inner, reset_content::reset_content),
    NodeType::new("Trace", Role::Inner, trace::trace),
    NodeType::new("Log", Role::Inner, trace::log),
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
    NodeType::new("WSInput", Role::Input, http::input::build).titled("HTTPInput"),
    NodeType::new("WSReply", Role::Output, http::reply::build).titled("HTTPReply"),
    NodeType::new("WSRequest", Role::Request, http::request::build).titled("HTTPRequest"),
    NodeType::new("HTTPHeader", Role::Inner, http::header::build),
    NodeType::new("FileInput", Role::Input, file::input::build),
    NodeType::new("FileOutput", Role::Output, file::output::build),
    NodeType::new("FileRead", Role::Request, file::read::build),
    // JMS and Kafka
    NodeType::new("JMSClientInput", Role::Input, jms::input).titled("JMSInput"),
    NodeType::new("JMSClientOutput", Role::Output, jms::output::output).titled("JMSOutput"),
    NodeType::new("JMSClientReply", Role::Output, jms::output::reply).titled("JMSReply"),
    NodeType::new("JMSClientReceive", Role::Request, jms::receive::build).titled("JMSReceive"),
    NodeType::new("JMSHeader", Role::Inner, jms::header::build),
    NodeType::new("JMSMQTransform", Role::Inner, jms::header::to_mq),
    NodeType::new("MQJMSTransform", Role::Inner, jms::header::from_mq),
    NodeType::new("com_ibm_connector_kafka_ComIbmEventInput", Role::Input, kafka::consumer).titled("KafkaConsumer"),
    NodeType::new("com_ibm_connector_kafka_ComIbmOutput", Role::Output, kafka::producer).titled("KafkaProducer"),
    // SOAP and validation
    NodeType::new("SOAPInput", Role::Input, soap::input::build),
    NodeType::new("SOAPReply", Role::Output, soap::reply::build),
    NodeType::new("SOAPRequest", Role::Request, soap::request::build),
    NodeType::new("SOAPExtract", Role::Inner, soap::extract::extract),
    NodeType::new("SOAPEnvelope", Role::Inner, soap::extract::envelope),
    NodeType::new("Validate", Role::Inner, validate::build),
];

/// By IBM's internal name, or by its title.
pub fn find(name: &str) -> Option<&'static NodeType> {
    TYPES.iter().find(|known| known.name == name || known.title == name)
}

/// As IBM's palette has it, for a type that we have.
pub fn title(name: &str) -> &str {
    find(name).map_or(name, |known| known.title)
}

/// That of a type which we lack is told from its name.
pub fn role_of(name: &str) -> Role {
    let ends = [("Input", Role::Input), ("Output", Role::Output), ("Reply", Role::Output), ("Request", Role::Request)];
    let by_name = || ends.iter().find(|(end, _)| name.ends_with(end)).map_or(Role::Inner, |found| found.1);
    find(name).map_or_else(by_name, |known| known.role)
}
