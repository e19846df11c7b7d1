//! Making a flow's model: each use of a subflow gets its own copy, and each property its final value.
//!
//! From the weakest to the strongest, a value comes from the node, from the property that it is promoted to, and from
//! an override. A subflow's property likewise: its default, an override of the subflow, the node that uses it, and an
//! override of that node.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::drawing::{Drawing, FlowFile};
use super::overrides::Overrides;
use crate::engine::{End, FlowModel, Lack, NodeModel, Role, Wire};
use crate::nodes;
use crate::project::{Project, ProjectFile, ProjectKind};
use crate::settings::Settings;

const MAX_NODES: usize = 20_000;
const MAX_NESTING: usize = 100;
const VARIABLE: &str = "[iib.user-";

/// Properties of a whole flow that ask for what we do not do, with the values that ask for nothing.
const UNSUPPORTED: [(&str, &[&str]); 2] =
    [("coordinatedTransaction", &["", "no", "false"]), ("securityProfileName", &["", "No Security"])];

type Values = BTreeMap<String, String>;

pub struct Inliner<'a> {
    projects: &'a [&'a Project],
    settings: &'a Settings,
    overrides: Overrides,
    /// By the file's name.
    drawings: HashMap<String, Result<Rc<Drawing>, String>>,
    embedded: HashSet<String>,
    /// The flow that is being modelled, and its path.
    model: FlowModel,
    path: String,
    lacks: Vec<Lack>,
    /// The flow and the subflows that are being put in: the name of each, and how much of a label comes before it.
    open: Vec<(String, usize)>,
}

impl<'a> Inliner<'a> {
    pub fn new(projects: &'a [&'a Project], settings: &'a Settings) -> Self {
        let (drawings, embedded, model, path, lacks, open) = Default::default();
        let overrides = Overrides::new(projects, settings);
        Self { projects, settings, overrides, drawings, embedded, model, path, lacks, open }
    }

    pub fn model(&mut self, file: &ProjectFile) -> (FlowModel, Vec<Lack>) {
        let name = flow_name(file);
        let application = self.projects.first().map_or_default(|project| project.name.clone());
        self.model = FlowModel { name: name.clone(), application, file: file.name.clone(), ..FlowModel::default() };
        self.path = file.path.clone();
        self.lacks = self.overrides.faults.iter().map(Lack::new).collect();
        match self.drawing(file) {
            Ok(drawing) => {
                self.model.properties = self.defaults(&drawing, &name);
                self.add(&drawing, name, &self.model.properties.clone(), None);
                self.fill_in_variables();
                self.check_flow_properties();
            }
            Err(reason) => self.lacks.push(Lack::new(reason)),
        }
        (std::mem::take(&mut self.model), std::mem::take(&mut self.lacks))
    }

    /// Whether a `.msgflow` is meant to be embedded. Ask when the flows that might embed it have been modelled.
    pub fn is_old_style_subflow(&self, file: &ProjectFile) -> bool {
        let Some(Ok(drawing)) = self.drawings.get(&file.name) else { return false };
        let is_end = |name: &str| matches!(name, NodeModel::SUBFLOW_INPUT | NodeModel::SUBFLOW_OUTPUT);
        let is_input = |name: &str| nodes::role_of(name) == Role::Input;
        drawing.has_node(is_end) && (self.embedded.contains(&file.name) || !drawing.has_node(is_input))
    }

    fn drawing(&mut self, file: &ProjectFile) -> Result<Rc<Drawing>, String> {
        self.drawings.entry(file.name.clone()).or_insert_with(|| Drawing::read(file).map(Rc::new)).clone()
    }

    fn defaults(&self, drawing: &Drawing, name: &str) -> Values {
        let defaults = drawing.properties.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_deref()?)));
        let is_own = |(name, _): &(&str, _)| !name.contains('.') || drawing.properties.contains_key(*name);
        let overridden = self.overrides.under(name, "").filter(is_own);
        defaults.chain(overridden).map(|(name, value)| (name.into(), value.into())).collect()
    }

    fn add(&mut self, drawing: &Drawing, name: String, values: &Values, parent: Option<usize>) {
        let prefix = parent.map_or_default(|parent| format!("{}.", self.model.nodes[parent].label));
        self.open.push((name, prefix.len()));
        let valueless = drawing.properties.iter().filter(|(_, default)| default.is_none());
        self.model.valueless.extend(valueless.map(|(name, _)| name.clone()));
        let first = self.model.nodes.len();
        for drawn in &drawing.nodes {
            let mut node = NodeModel { label: format!("{prefix}{}", drawn.model.label), parent, ..drawn.model.clone() };
            let promoted =
                drawn.promoted.iter().filter_map(|(own, name)| Some((own.clone(), values.get(name)?.clone())));
            node.properties.extend(promoted);
            for (flow, skipped) in self.open.iter().rev() {
                let target = format!("{}.", &node.label[*skipped..]);
                let is_own = |(name, _): &(&str, _)| drawn.subflow.is_some() || !name.contains('.');
                let overridden = self.overrides.under(flow, &target).filter(is_own);
                node.properties.extend(overridden.map(|(name, value)| (name.into(), value.into())));
            }
            self.model.nodes.push(node);
        }
        let moved = |end: &End| End { node: first + end.node, ..end.clone() };
        self.model.wires.extend(drawing.wires.iter().map(|wire| Wire { from: moved(&wire.from), to: moved(&wire.to) }));
        for (node, drawn) in (first..).zip(&drawing.nodes) {
            if let Some(Err(reason)) = drawn.subflow.as_ref().map(|path| self.add_subflow(node, path)) {
                self.lacks.push(Lack::at(&self.model.nodes[node], reason));
                self.model.wires.retain(|wire| wire.from.node != node && wire.to.node != node);
            }
        }
        self.open.pop();
    }

    fn add_subflow(&mut self, node: usize, path: &str) -> Result<(), String> {
        let file = self.find(path).ok_or_else(|| {
            let missing = self.projects.iter().flat_map(|project| project.missing_libraries());
            let missing: String = missing.map(|library| format!(", nor was the library {}", library.name)).collect();
            format!("the subflow {path} was not found{missing}")
        })?;
        let name = flow_name(file);
        if self.open.iter().skip(1).any(|(open, _)| *open == name) {
            return Err(format!("the subflow {path} contains itself"));
        }
        if self.model.nodes.len() > MAX_NODES || self.open.len() > MAX_NESTING {
            return Err(format!("a flow has at most {MAX_NODES} nodes, in subflows at most {MAX_NESTING} deep"));
        }
        self.model.subflows.insert(name.clone());
        self.embedded.insert(file.name.clone());
        let drawing = self.drawing(file)?;
        let mut values = self.defaults(&drawing, &name);
        values.append(&mut self.model.nodes[node].properties);
        values.retain(|name, _| !name.contains('.') || drawing.properties.contains_key(name));
        self.add(&drawing, name, &values, Some(node));
        self.model.nodes[node].properties = values;
        Ok(())
    }

    /// Files that are in no project may start at any folder above the flow.
    fn find(&self, path: &str) -> Option<&'a ProjectFile> {
        let loose = self.projects.first().filter(|project| project.kind == ProjectKind::Loose);
        let near =
            || self.path.rmatch_indices('/').find_map(|(end, _)| loose?.file(&format!("{}/{path}", &self.path[..end])));
        near().or_else(|| self.projects.iter().find_map(|project| project.file(path)))
    }

    /// `[iib.user-NAME]` in a node's property stands for one of `[variables]`.
    fn fill_in_variables(&mut self) {
        for NodeModel { label, properties, .. } in &mut self.model.nodes {
            for value in properties.values_mut().filter(|value| value.contains(VARIABLE)) {
                match with_variables(value, self.settings) {
                    Ok(filled) => *value = filled,
                    Err(reason) => self.lacks.push(Lack { node: Some(label.clone()), ..Lack::new(reason) }),
                }
            }
        }
    }

    fn check_flow_properties(&mut self) {
        let model = &self.model;
        for (name, harmless) in UNSUPPORTED {
            if model.properties.get(name).is_some_and(|value| !harmless.contains(&value.as_str())) {
                self.lacks.push(Lack::new(format!("the flow's property {name} is not supported")));
            }
        }
        // A misspelt override would leave the flow talking to whatever it was drawn for.
        let targets = self.settings.overrides.keys().filter_map(|uri| uri.strip_prefix(&model.name)?.strip_prefix('#'));
        for target in targets.filter(|target| !model.properties.contains_key(*target)) {
            let has_it = |node: &NodeModel| {
                let property = target.strip_prefix(&node.label).and_then(|rest| rest.strip_prefix('.'));
                property.is_some_and(|property| node.properties.contains_key(property))
            };
            if !model.nodes.iter().any(has_it) {
                self.lacks.push(Lack::new(format!("the override {}#{target} names none of its nodes", model.name)));
            }
        }
    }
}

fn with_variables(mut text: &str, settings: &Settings) -> Result<String, String> {
    let mut filled = String::new();
    while let Some((before, (name, after))) =
        text.split_once(VARIABLE).and_then(|it| Some((it.0, it.1.split_once(']')?)))
    {
        let variable =
            settings.variables.get(name).ok_or(format!("{VARIABLE}{name}] needs a value under [variables]"))?;
        filled = filled + before + &variable.reveal(&settings.folder)?;
        text = after;
    }
    Ok(filled + text)
}

fn flow_name(file: &ProjectFile) -> String {
    FlowFile::of(&file.path).map_or_else(|| file.path.clone(), |flow| flow.name)
}
