//! A flow that can run: a node for each of its model's, and its wires resolved through subflows.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use esql_interp::{Diagnostic, Shared, Vm};
use esql_runtime::Exception;
use esql_runtime::exception::NodePlace;
use esql_runtime::models::Models;

use super::{End, Entry, Exit, FlowModel, Node, NodeModel, Resources, Role, Server, Setup};
use crate::java::Java;
use crate::nodes;
use crate::report::Reporter;
use crate::statistics::Statistics;

pub struct Flow {
    /// [`FlowModel::key`]
    pub key: String,
    pub model: FlowModel,
    pub server: Arc<Server>,
    /// One for each node of the model.
    pub links: Vec<Links>,
    /// In a server that keeps them.
    pub statistics: Option<Arc<Statistics>>,
    /// Switches user trace on, from each thread's next message.
    pub is_traced: AtomicBool,
    /// How many of its threads cannot read their input.
    pub broken_inputs: AtomicUsize,
    pub(super) nodes: Vec<Box<dyn Node>>,
    shared: Arc<Shared>,
    models: Arc<Models>,
    pub(super) java: Arc<Java>,
    labels: HashMap<String, usize>,
}

/// A node's terminals, and where they lead.
pub struct Links {
    pub entries: Vec<String>,
    pub exits: Vec<String>,
    /// For each exit. A wire to a subflow leads to its Input node, and its Output node has the wires from it.
    pub targets: Vec<Vec<Target>>,
    pub additional_instances: usize,
}

#[derive(Clone, Copy)]
pub struct Target {
    pub node: usize,
    pub entry: Entry,
    /// The place in [`FlowModel::wires`]. No wire leads to a label.
    pub wire: Option<usize>,
}

/// One node of a flow, held apart from any message.
#[derive(Clone)]
pub struct NodeHandle {
    pub flow: Arc<Flow>,
    pub index: usize,
}

/// A reason why a flow cannot run.
#[derive(Clone, Debug)]
pub struct Lack {
    /// The label of the node that it concerns.
    pub node: Option<String>,
    pub reason: String,
    /// What the compiler said, if the reason is in ESQL.
    pub diagnostics: Vec<Diagnostic>,
}

/// Offered each node before it is built. One that it replaces has no property refused.
pub type StandIns<'a> = dyn Fn(&mut Setup) -> Option<Box<dyn Node>> + 'a;

impl Flow {
    pub const MAX_ADDITIONAL_INSTANCES: usize = 256;

    /// Builds every node, and starts nothing.
    pub fn link(
        model: FlowModel,
        server: &Arc<Server>,
        resources: &Resources,
        stand_ins: Option<&StandIns>,
    ) -> Result<Arc<Self>, Vec<Lack>> {
        let (mut nodes, mut links, mut lacks, mut labels) = (Vec::new(), Vec::new(), Vec::new(), HashMap::new());
        for index in 0..model.nodes.len() {
            let mut setup = Setup::new(server, resources, &model, index);
            let additional_instances = additional_instances(&mut setup);
            nodes.push(stand_ins.and_then(|replace| replace(&mut setup)).or_else(|| build(&mut setup)));
            for label in std::mem::take(&mut setup.labels) {
                if labels.insert(label.clone(), index).is_some() {
                    setup.lack(format!("another Label node is also named {label}"));
                }
            }
            let Setup { entries, exits, lacks: own, .. } = setup;
            lacks.extend(own);
            links.push(Links { targets: vec![Vec::new(); exits.len()], entries, exits, additional_instances });
        }
        let is_built = |end: &End| nodes[end.node].is_some();
        for (place, wire) in model.wires.iter().enumerate().filter(|(_, it)| is_built(&it.from) && is_built(&it.to)) {
            let from = resolve(&model, &wire.from, NodeModel::SUBFLOW_OUTPUT, &links[wire.from.node].exits);
            match (from, resolve(&model, &wire.to, NodeModel::SUBFLOW_INPUT, &links[wire.to.node].entries)) {
                (Ok((from, exit)), Ok((node, entry))) => {
                    links[from].targets[exit].push(Target { node, entry: Entry(entry as u32), wire: Some(place) })
                }
                (Err(lack), _) | (_, Err(lack)) => lacks.push(lack),
            }
        }
        match nodes.into_iter().collect() {
            Some(nodes) if lacks.is_empty() => Ok(Arc::new(Self {
                key: model.key(),
                statistics: server.keeps_statistics.then(|| Statistics::new(&model, &links)),
                model,
                server: server.clone(),
                links,
                is_traced: AtomicBool::new(false),
                broken_inputs: AtomicUsize::new(0),
                nodes,
                shared: Arc::default(),
                models: resources.models.clone(),
                java: resources.java.get_or_init(|| server.java.with_projects(&resources.projects)).clone(),
                labels,
            })),
            _ => Err(lacks),
        }
    }

    pub fn has_input(&self) -> bool {
        self.nodes.iter().any(|node| node.as_input().is_some())
    }

    /// A machine that sees the flow's SHARED variables and its application's schemas.
    pub(super) fn new_vm(&self) -> Vm {
        let mut vm = Vm::new(self.shared.clone());
        vm.tree.models = self.models.clone();
        vm
    }

    /// The Label node of this name.
    pub fn label(&self, name: &str) -> Option<usize> {
        self.labels.get(name).copied()
    }

    pub fn exit(&self, node: usize, name: &str) -> Option<Exit> {
        self.links[node].exits.iter().position(|known| known == name).map(|place| Exit(place as u32))
    }

    pub fn handles(self: &Arc<Self>) -> impl Iterator<Item = NodeHandle> {
        (0..self.nodes.len()).map(|index| NodeHandle { flow: self.clone(), index })
    }

    /// A node, as an ExceptionList names it.
    pub fn place(&self, node: usize) -> NodePlace {
        let (flow, model) = (&self.model.name, &self.model.nodes[node]);
        let mut ids: Vec<_> = self.model.enclosing(node).map(|node| node.id.as_str()).collect();
        ids.reverse();
        NodePlace {
            node_type: format!("ComIbm{}Node", model.type_name),
            name: format!("{}#{}", flow.replace('.', "/"), ids.join(".")),
            label: format!("{flow}.{}", model.label),
        }
    }

    /// `what` says what came of the exception.
    #[cold]
    pub fn log_exception(&self, node: usize, what: &str, exception: &Exception) {
        let thrower = exception.chain().filter_map(|level| level.node.as_ref()).last();
        let (flow, node) = (&self.key, &self.model.nodes[node].label);
        let (thrower, report) = (thrower.map(|it| &it.label), Reporter { colour: false }.exception(exception, None));
        tracing::error!(flow, node, thrower, "{what}\n{}", report.trim_end());
    }
}

fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let name = &setup.node.type_name;
    let node_type = nodes::find(name).or_else(|| setup.refuse(format!("the node type {name} is not supported")))?;
    let node = (node_type.build)(setup);
    // A node that gave up has not read all that it supports.
    if node.is_some() {
        setup.refuse_unread();
    }
    node
}

/// The node's own pool if it has one, and otherwise as many as the flow's.
fn additional_instances(setup: &mut Setup) -> usize {
    if nodes::find(&setup.node.type_name).is_none_or(|known| known.role != Role::Input) {
        return 0;
    }
    let own = setup.text("additionalInstances");
    let has_pool = setup.choice("componentLevel", own.is_some(), &[("flow", false), ("node", true)]);
    let text = if has_pool { own } else { setup.flow.properties.get("additionalInstances").map(String::as_str) };
    let most = Flow::MAX_ADDITIONAL_INSTANCES;
    let count = text.unwrap_or("0").trim().parse().ok().filter(|count| *count <= most);
    count.or_else(|| setup.refuse(format!("additionalInstances must be from 0 to {most}"))).unwrap_or(0)
}

/// The node and the place of the terminal that one end of a wire means. A subflow's terminal is one of its ends.
fn resolve(model: &FlowModel, end: &End, end_type: &str, terminals: &[String]) -> Result<(usize, usize), Lack> {
    let node = &model.nodes[end.node];
    let found = if node.type_name == NodeModel::SUBFLOW {
        let is_it = |it: &NodeModel| it.parent == Some(end.node) && it.type_name == end_type && it.id == end.terminal;
        model.nodes.iter().position(is_it).map(|inner| (inner, 0))
    } else {
        let place = |same: fn(&str, &str) -> bool| terminals.iter().position(|name| same(name, &end.terminal));
        place(|a, b| a == b).or_else(|| place(str::eq_ignore_ascii_case)).map(|place| (end.node, place))
    };
    found.ok_or_else(|| Lack::at(node, format!("a wire needs the terminal {}, which it does not have", end.terminal)))
}

impl NodeHandle {
    pub fn model(&self) -> &NodeModel {
        &self.flow.model.nodes[self.index]
    }

    pub fn is_wired(&self, exit: Exit) -> bool {
        !self.flow.links[self.index].targets[exit.index()].is_empty()
    }
}

impl Lack {
    pub fn new(reason: impl Display) -> Self {
        Self { node: None, reason: reason.to_string(), diagnostics: Vec::new() }
    }

    pub fn at(node: &NodeModel, reason: impl Display) -> Self {
        Self { node: Some(node.label.clone()), ..Self::new(reason) }
    }
}

impl Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.node {
            Some(node) => write!(f, "node '{node}': {}", self.reason),
            None => f.write_str(&self.reason),
        }
    }
}
