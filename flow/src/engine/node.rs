//! What a node is to the engine.

use esql_runtime::Result;
use esql_runtime::message::Assembly;

use super::{Context, Input, NodeHandle, Setup};

/// One node of one flow. All the flow's threads share it.
pub trait Node: Send + Sync {
    /// Handles a message that arrived at [`Context::entry`]. Its trees stay pinned until this returns.
    ///
    /// An input node is given none, and so needs no more than the default.
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        context.propagate(Exit::OUT, message)
    }

    /// Called before any thread of the flow runs, and again after each `stop`. An error keeps the flow from starting.
    fn start(&self, _at: &NodeHandle) -> Result<()> {
        Ok(())
    }

    /// Called when the flow's threads have finished, if `start` succeeded. Work that arrives should wait until
    /// [`Service::settle`](super::Service::settle), as this flow or a new version of it may start next.
    fn stop(&self) {}

    /// An input node gives itself.
    fn as_input(&self) -> Option<&dyn Input> {
        None
    }
}

/// A row of the registry.
pub struct NodeType {
    /// As in [`NodeModel::type_name`](super::NodeModel::type_name): `WSInput`.
    pub name: &'static str,
    /// As IBM's palette has it: `HTTPInput`. The TOML form takes either name.
    pub title: &'static str,
    pub role: Role,
    /// Gives `None` only after telling [`Setup`] what is lacking.
    pub build: fn(&mut Setup) -> Option<Box<dyn Node>>,
}

impl NodeType {
    pub const fn new(name: &'static str, role: Role, build: fn(&mut Setup) -> Option<Box<dyn Node>>) -> Self {
        Self { name, title: name, role, build }
    }

    pub const fn titled(self, title: &'static str) -> Self {
        Self { title, ..self }
    }
}

/// How a node meets the outside. A test builds only the `Inner` ones, and puts stand-ins in place of the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It works on the message alone, or on databases.
    Inner,
    /// Messages start here. A test injects them.
    Input,
    /// It sends the message away, and passes it to Out. A test expects messages here.
    Output,
    /// It fetches something. A test says what leaves it, and by which terminal.
    Request,
}

/// An output terminal of one node. [`Setup::exit`] gives those that are not constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit(pub(super) u32);

impl Exit {
    pub const OUT: Self = Self(0);
    pub const FAILURE: Self = Self(1);
    pub const CATCH: Self = Self(2);
    pub(super) const NAMES: [&str; 3] = ["out", "failure", "catch"];

    /// The place in [`Links::exits`](super::Links::exits).
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An input terminal of one node. [`Setup::entry`] gives any but In.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry(pub(super) u32);

impl Entry {
    pub const IN: Self = Self(0);

    /// The place in [`Links::entries`](super::Links::entries).
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
