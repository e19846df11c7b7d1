//! A flow as it was drawn, whatever file it came from, with its overrides applied.
//!
//! Subflows are inlined, and stay drawable: a use of one is a node of type `Subflow`, which is the `parent` of its own
//! copy of that subflow's nodes. A wire joins two nodes that have the same parent.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default)]
pub struct FlowModel {
    /// With its broker schema: `a.b.Orders`.
    pub name: String,
    pub application: String,
    /// The file, as messages call it.
    pub file: String,
    /// Its user-defined and promoted properties, and such as `additionalInstances`.
    pub properties: BTreeMap<String, String>,
    /// The user-defined properties, its own and its subflows', that are declared with no default.
    pub valueless: BTreeSet<String>,
    /// The names of the subflows in it.
    pub subflows: BTreeSet<String>,
    /// A parent comes before its children.
    pub nodes: Vec<NodeModel>,
    pub wires: Vec<Wire>,
}

#[derive(Clone, Debug, Default)]
pub struct NodeModel {
    /// IBM's name less `ComIbm` and `.msgnode`, such as `WSInput`; or one of the constants below.
    pub type_name: String,
    /// Unique among the nodes of one parent. That of a subflow's end is the name of its terminal.
    pub id: String,
    /// Led by the labels of the subflow nodes around it: `Audit.Write log`.
    pub label: String,
    /// In its parent's drawing.
    pub location: (i32, i32),
    pub parent: Option<usize>,
    /// A property at its default is left out. A subflow node has the user-defined properties of its subflow.
    pub properties: BTreeMap<String, String>,
    pub rows: Vec<Row>,
}

/// A row of one of a node's tables.
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// Such as `filterTable`.
    pub table: String,
    pub cells: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub struct Wire {
    pub from: End,
    pub to: End,
}

#[derive(Clone, Debug)]
pub struct End {
    /// The place in [`FlowModel::nodes`].
    pub node: usize,
    /// With no `OutTerminal.` or `InTerminal.` before it.
    pub terminal: String,
}

impl NodeModel {
    pub const SUBFLOW: &str = "Subflow";
    pub const SUBFLOW_INPUT: &str = "Input";
    pub const SUBFLOW_OUTPUT: &str = "Output";
}

impl Row {
    /// Empty if the row has no such cell.
    pub fn cell(&self, name: &str) -> &str {
        self.cells.get(name).map_or("", String::as_str)
    }
}

impl FlowModel {
    /// `Application/a.b.Flow`, which no other flow of a server has.
    pub fn key(&self) -> String {
        format!("{}/{}", self.application, self.name)
    }

    /// `node` and the subflow nodes around it, from the inside out.
    pub fn enclosing(&self, node: usize) -> impl Iterator<Item = &NodeModel> {
        std::iter::successors(Some(&self.nodes[node]), |inner| inner.parent.map(|parent| &self.nodes[parent]))
    }

    /// The user-defined property that `node` sees: that of the nearest subflow that has one, or else the flow's.
    pub fn user_property(&self, node: usize, name: &str) -> Option<&str> {
        let mut scopes = self.enclosing(node).skip(1).map(|subflow| &subflow.properties).chain([&self.properties]);
        let found = scopes.find_map(|scope| {
            scope.get(name).or_else(|| scope.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|it| it.1))
        });
        found.map(String::as_str)
    }

    /// The node with this label.
    pub fn find(&self, label: &str) -> Option<usize> {
        self.nodes.iter().position(|node| node.label == label)
    }
}
