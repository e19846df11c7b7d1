//! Running a flow under test: a [`Harness`] takes the place of everything outside it.

use esql_interp::Vm;
use esql_runtime::message::Assembly;
use esql_runtime::tree::Tree;
use esql_runtime::{Exception, Result};

use super::context::stack_address;
use super::{Context, Entry, Exit, Flow, FlowModel, Node, NodeModel, Role, Setup, Worker};
use crate::{Outlet, nodes};

/// As an [`Outlet`] it gets the flow's LOG statements, database requests and routine calls.
pub trait Harness: Outlet {
    /// A message has reached a stand-in. Gives the terminal that a message leaves by, and that message.
    fn answer(&mut self, tree: &mut Tree, node: &NodeModel, role: Role, input: Assembly) -> Result<(String, Assembly)>;
}

struct StandIn(Role);

impl FlowModel {
    /// How a node meets the outside. The ends of a subflow do so when it runs by itself.
    pub fn role(&self, node: usize) -> Role {
        match (self.nodes[node].type_name.as_str(), self.nodes[node].parent) {
            (NodeModel::SUBFLOW_INPUT, None) => Role::Input,
            (NodeModel::SUBFLOW_OUTPUT, None) => Role::Output,
            (name, _) => nodes::role_of(name),
        }
    }
}

impl Setup<'_> {
    /// A stand-in for this node, if it is stubbed or meets the outside. Its type need not be supported.
    pub fn stand_in(&mut self, is_stubbed: bool) -> Option<Box<dyn Node>> {
        let role = match self.flow.role(self.index) {
            Role::Inner if is_stubbed => Role::Request,
            Role::Inner => return None,
            role => role,
        };
        self.wired_exits().for_each(|name| _ = self.exit(name));
        self.wired_entries().for_each(|name| _ = self.entry(name));
        Some(Box::new(StandIn(role)))
    }
}

impl Node for StandIn {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let node = context.model();
        let harness = context.harness.as_mut().ok_or_else(|| Exception::recoverable(2111, "no test is running"))?;
        let (terminal, message) = harness.answer(&mut context.vm.tree, node, self.0, message)?;
        context.flow.exit(context.node, &terminal).map_or(Ok(()), |exit| context.propagate(exit, message))
    }
}

impl Flow {
    /// Sends a message, which is in the tree of `vm`, from the Out terminal of an input node.
    pub fn inject(&self, node: usize, vm: &mut Vm, message: Assembly, harness: &mut dyn Harness) -> Result<()> {
        let worker = &mut Worker::new(&self.server);
        worker.stack_base = stack_address();
        let mut context = Context { vm, worker, harness: Some(harness), flow: self, node, entry: Entry::IN };
        let outcome = context.propagate_and_catch(Exit::OUT, message);
        worker.finish(outcome)
    }
}
