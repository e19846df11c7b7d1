//! What ESQL that runs in a node reaches: the flow's wires, properties, databases and log.

use std::collections::HashMap;

use esql_interp::{
    DatabaseAction, DatabaseErrors, DatabaseReply, DatabaseRequest, Destination, Host, LogEntry, Observation,
    RoutineCall, Terminal, Vm,
};
use esql_runtime::domain::Options;
use esql_runtime::message::Assembly;
use esql_runtime::tree::Tree;
use esql_runtime::{Result, Value};

use super::context::lend;
use super::{Context, Entry, Exit, Flow, Harness, Worker};
use crate::{broker, report, user_trace};

/// What a node's properties mean to its ESQL.
#[derive(Default)]
pub struct Binding {
    pub externals: HashMap<String, Value>,
    pub data_source: Option<String>,
    pub database_errors: DatabaseErrors,
    /// The node's Transaction is Commit: its database work is committed before any message leaves it.
    pub commits: bool,
    /// How a message is validated before it leaves by any terminal but Failure.
    pub validation: Option<Options>,
    /// The terminals that a module can send to, by the names that [`Destination`] gives them.
    pub exits: Vec<(Destination, Exit)>,
}

pub struct NodeHost<'a> {
    binding: &'a Binding,
    worker: &'a mut Worker,
    harness: Option<&'a mut dyn Harness>,
    flow: &'a Flow,
    node: usize,
}

impl Context<'_> {
    /// The two things that it takes to run a module, or evaluate an expression, as this node.
    pub fn esql<'a>(&'a mut self, binding: &'a Binding) -> (&'a mut Vm, NodeHost<'a>) {
        let harness = lend(&mut self.harness);
        (self.vm, NodeHost { binding, worker: self.worker, harness, flow: self.flow, node: self.node })
    }
}

impl NodeHost<'_> {
    pub fn commit_if_asked(&mut self) -> Result<()> {
        let Binding { commits, data_source, .. } = self.binding;
        match &mut self.harness {
            _ if !commits => Ok(()),
            Some(harness) => {
                harness.database(DatabaseRequest { source: None, action: DatabaseAction::Commit }).map(drop)
            }
            None => self.worker.databases.commit_source(data_source.as_deref()),
        }
    }
}

impl Host for NodeHost<'_> {
    fn propagate(&mut self, vm: &mut Vm, destination: Destination, message: Assembly) -> Result<()> {
        if let Some(options) = &self.binding.validation
            && destination != Destination::Terminal(Terminal::Failure)
            && let Some(body) = vm.tree.body_of(message.root)?
        {
            vm.tree.validate(body, options)?;
        }
        self.commit_if_asked()?;
        let harness = lend(&mut self.harness);
        let mut context =
            Context { vm, worker: self.worker, harness, flow: self.flow, node: self.node, entry: Entry::IN };
        match (self.binding.exits.iter().find(|(known, _)| *known == destination), destination) {
            (Some(&(_, exit)), Destination::Terminal(Terminal::Failure)) => {
                context.propagate_or_log(exit, message, format_args!("PROPAGATE sent it there"))
            }
            (Some(&(_, exit)), _) => context.propagate(exit, message),
            (None, Destination::Label(label)) => context.propagate_to_label(&label, message),
            (None, Destination::Terminal(_)) => Ok(()),
        }
    }

    fn log(&mut self, entry: LogEntry) {
        let (flow, node) = (&self.flow.key, &self.flow.model.nodes[self.node].label);
        if let Some(harness) = &mut self.harness {
            harness.log(entry);
        } else if !entry.user_trace {
            tracing::info!(flow, node, "{}", report::log_line(&entry));
        } else if user_trace::is_wanted() {
            user_trace::write(Some(flow), Some(node), report::log_line(&entry));
        }
    }

    fn external(&mut self, name: &str) -> Option<Value> {
        self.binding.externals.get(name).cloned()
    }

    fn property(&mut self, name: &str) -> Value {
        let model = &self.flow.model;
        match name {
            "ApplicationLabel" => model.application.as_str().into(),
            "MessageFlowLabel" => model.name.as_str().into(),
            "NodeLabel" => model.nodes[self.node].label.as_str().into(),
            "NodeType" => self.flow.place(self.node).node_type.into(),
            "AdditionalInstances" => {
                Value::Integer(self.flow.links.iter().map(|it| it.additional_instances).max().unwrap_or(0) as i64)
            }
            _ => broker::node_property(name, self.binding.data_source.as_deref(), self.binding.database_errors),
        }
    }

    fn database(&mut self, request: DatabaseRequest) -> Result<DatabaseReply> {
        let request = request.or_source(self.binding.data_source.as_deref());
        match &mut self.harness {
            Some(harness) => harness.database(request),
            None => self.worker.databases.execute(request),
        }
    }

    fn call_routine(&mut self, tree: &mut Tree, call: RoutineCall) -> Result<Value> {
        match &mut self.harness {
            Some(harness) => harness.call_routine(tree, call),
            None => self.flow.java.call_routine(call),
        }
    }

    fn database_errors(&self) -> DatabaseErrors {
        self.binding.database_errors
    }

    fn observe(&mut self, vm: &mut Vm, observation: Observation) -> Result<()> {
        if let Some(harness) = &mut self.harness {
            return harness.observe(vm, observation);
        }
        if let Some(tracer) = &mut self.worker.tracer {
            tracer.observe(vm, observation, &self.flow.model.nodes[self.node].label);
        }
        Ok(())
    }
}
