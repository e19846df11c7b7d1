//! The flow engine. A [`FlowModel`] is a flow as it was drawn; [`Flow::link`] gives each of its nodes a [`Node`]; and
//! [`Deployments`] starts a thread, an [`Instance`], for each input node.
//!
//! A message runs depth first on one thread: [`Context::propagate`] returns when everything downstream has finished.
//!
//! # Writing a node
//!
//! Add a file to `nodes/` and a row to its `TYPES`. `nodes/passthrough.rs` is the smallest example.
//!
//! - The row's function reads properties and declares terminals through [`Setup`]. It touches nothing outside, as
//!   `esql check --support` calls it too. A property that is set and that it never reads refuses the flow.
//! - [`Node::evaluate`] is given each message. It returns an error for its own faults, and the engine routes that to
//!   Failure. It never changes the trees that it is given, but copies them: [`Context::copy_local_environment`].
//! - What flows share is a [`Service`]. What a thread keeps is [`Worker::local`], or a [`Resource`] if it commits.
//! - An input node is also an [`Input`], whose [`Source`] waits for work and calls [`Instance::process`].
//! - Its [`Role`] is all that a test needs to put a stand-in in its place.

mod context;
mod deployments;
mod flow;
mod harness;
mod host;
mod input;
mod instance;
mod model;
mod node;
mod parsing;
mod resources;
mod server;
mod setup;
mod threads;
mod validation;
mod worker;

pub use context::{Context, HANDLED};
pub use deployments::{ADMINISTRATION, Deployments, FlowState};
pub use flow::{Flow, Lack, Links, NodeHandle, StandIns, Target};
pub use harness::Harness;
pub use host::{Binding, NodeHost};
pub use input::{Input, Poll, Source, Stop};
pub use instance::{Arrival, Instance};
pub use model::{End, FlowModel, NodeModel, Row, Wire};
pub use node::{Entry, Exit, Node, NodeType, Role};
pub use parsing::{Written, write_body};
pub use resources::{Code, Resources};
pub use server::{Server, Service};
pub use setup::Setup;
pub use validation::Validation;
pub use worker::{Phase, Resource, Worker};
