//! A flow of one node, which is what `esql run` and `esql test` run.

use std::collections::HashMap;

use esql_interp::{
    ComputeMode, DatabaseErrors, DatabaseReply, DatabaseRequest, Destination, External, Host, LogEntry, Module,
    ModuleKind, Observation, Program, RoutineCall, Vm,
};
use esql_runtime::exception::NodePlace;
use esql_runtime::message::Assembly;
use esql_runtime::tree::Tree;
use esql_runtime::{Exception, Result, Text, Value};

use crate::{broker, module};

/// What the node's terminals are wired to.
pub trait Outlet {
    /// A Filter's terminals are the labels `true`, `false` and `unknown`.
    fn send(&mut self, tree: &mut Tree, destination: &Destination, message: Assembly) -> Result<()>;

    fn log(&mut self, entry: LogEntry);

    /// A request that names no data source has been given the node's, if it has one.
    fn database(&mut self, request: DatabaseRequest) -> Result<DatabaseReply> {
        request.unconfigured()
    }

    fn call_routine(&mut self, _tree: &mut Tree, call: RoutineCall) -> Result<Value> {
        Err(call.unconfigured())
    }

    fn observe(&mut self, _vm: &mut Vm, _observation: Observation) -> Result<()> {
        Ok(())
    }
}

/// A module, deployed. Threads can share one.
pub struct SingleNode<'p> {
    pub program: &'p Program,
    pub module: &'p Module,
    pub mode: ComputeMode,
    pub externals: HashMap<String, Value>,
    pub data_source: Option<String>,
    pub database_errors: DatabaseErrors,
}

impl<'p> SingleNode<'p> {
    pub fn new(program: &'p Program, module: &'p Module) -> Self {
        let mode = if module.kind == ModuleKind::Compute { ComputeMode::MESSAGE } else { ComputeMode::NONE };
        Self {
            program,
            module,
            mode,
            externals: HashMap::new(),
            data_source: None,
            database_errors: DatabaseErrors::default(),
        }
    }

    /// The EXTERNAL variables that the module uses, and that have neither a default nor a value.
    pub fn missing_externals(&self) -> Vec<&'p External> {
        let mut missing = self.program.externals_of(self.module);
        missing.retain(|external| !external.has_default && !self.externals.contains_key(&external.name));
        missing
    }

    /// Runs the module on a message in the tree of `vm`.
    pub fn process(&self, vm: &mut Vm, input: Assembly, outlet: &mut dyn Outlet) -> Result<()> {
        module::run(vm, (self.program, self.module), self.mode, input, &mut Wiring { node: self, outlet })
            .map_err(|cause| self.node_exception(cause))
    }

    fn node_type(&self) -> &'static str {
        match self.module.kind {
            ModuleKind::Compute => "ComIbmComputeNode",
            ModuleKind::Filter => "ComIbmFilterNode",
            ModuleKind::Database => "ComIbmDatabaseNode",
            ModuleKind::DatabaseEvent => "ComIbmDatabaseInputNode",
        }
    }

    #[cold]
    fn node_exception(&self, cause: Box<Exception>) -> Box<Exception> {
        let flow = &self.module.name;
        let (name, label) = (format!("{flow}#FCMComposite_1_1"), format!("{flow}.{flow}"));
        module::at_node(NodePlace { node_type: self.node_type().into(), name, label }, module::THROWING, cause)
    }
}

struct Wiring<'a> {
    node: &'a SingleNode<'a>,
    outlet: &'a mut dyn Outlet,
}

impl Host for Wiring<'_> {
    fn propagate(&mut self, vm: &mut Vm, destination: Destination, message: Assembly) -> Result<()> {
        self.outlet.send(&mut vm.tree, &destination, message)
    }

    fn log(&mut self, entry: LogEntry) {
        self.outlet.log(entry);
    }

    fn external(&mut self, name: &str) -> Option<Value> {
        self.node.externals.get(name).cloned()
    }

    /// With no flow around it, the module's name serves for the application, the flow and the node.
    fn property(&mut self, name: &str) -> Value {
        match name {
            "ApplicationLabel" | "MessageFlowLabel" | "NodeLabel" => Text::from(self.node.module.name.as_str()).into(),
            "NodeType" => self.node.node_type().into(),
            _ => broker::node_property(name, self.node.data_source.as_deref(), self.node.database_errors),
        }
    }

    fn database(&mut self, request: DatabaseRequest) -> Result<DatabaseReply> {
        self.outlet.database(request.or_source(self.node.data_source.as_deref()))
    }

    fn database_errors(&self) -> DatabaseErrors {
        self.node.database_errors
    }

    fn call_routine(&mut self, tree: &mut Tree, call: RoutineCall) -> Result<Value> {
        self.outlet.call_routine(tree, call)
    }

    fn observe(&mut self, vm: &mut Vm, observation: Observation) -> Result<()> {
        self.outlet.observe(vm, observation)
    }
}
