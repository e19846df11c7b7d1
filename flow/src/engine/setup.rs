//! What a node is built from. Every read is recorded, so that a property which no one read can refuse the flow.
//!
//! A fault is recorded too, and the read gives the default, so that one pass finds all that a flow lacks.

use std::collections::HashSet;
use std::fmt::Display;
use std::str::FromStr;

use super::{Entry, Exit, FlowModel, Lack, NodeModel, Resources, Row, Server};
use crate::location::Location;
use crate::project::ProjectFile;

/// These change no message: events are emitted only where monitoring is switched on.
const ALWAYS_IGNORED: [&str; 2] = ["monitorEvents", "nsMappingTable"];

pub struct Setup<'a> {
    pub server: &'a Server,
    pub resources: &'a Resources<'a>,
    pub flow: &'a FlowModel,
    pub node: &'a NodeModel,
    /// The node's place in the flow.
    pub index: usize,
    read: HashSet<String>,
    pub(super) exits: Vec<String>,
    pub(super) entries: Vec<String>,
    pub(super) labels: Vec<String>,
    pub(super) lacks: Vec<Lack>,
}

impl<'a> Setup<'a> {
    pub(super) fn new(server: &'a Server, resources: &'a Resources<'a>, flow: &'a FlowModel, index: usize) -> Self {
        Self {
            server,
            resources,
            flow,
            node: &flow.nodes[index],
            index,
            read: ALWAYS_IGNORED.map(String::from).into(),
            exits: Exit::NAMES.map(String::from).into(),
            entries: vec!["in".into()],
            labels: Vec::new(),
            lacks: Vec::new(),
        }
    }

    /// `None` if the property is absent or empty.
    pub fn text(&mut self, name: &str) -> Option<&'a str> {
        self.read.insert(name.into());
        self.node.properties.get(name).map(String::as_str).filter(|text| !text.is_empty())
    }

    pub fn required(&mut self, name: &str) -> Option<&'a str> {
        self.text(name).or_else(|| self.refuse(format!("the property {name} is not set")))
    }

    /// Takes true, false, yes and no.
    pub fn flag(&mut self, name: &str, default: bool) -> bool {
        self.choice(name, default, &[("true", true), ("yes", true), ("false", false), ("no", false)])
    }

    pub fn number<T: FromStr>(&mut self, name: &str, default: T) -> T {
        let Some(text) = self.text(name) else { return default };
        let number = text.trim().parse().ok();
        number.or_else(|| self.refuse(format!("{name} is '{text}', which is not a number in range"))).unwrap_or(default)
    }

    /// Case is ignored. A value that is not among `choices` is unsupported.
    pub fn choice<T: Copy>(&mut self, name: &str, default: T, choices: &[(&str, T)]) -> T {
        let Some(text) = self.text(name) else { return default };
        let found = choices.iter().find(|(known, _)| known.eq_ignore_ascii_case(text)).map(|choice| choice.1);
        found.or_else(|| self.refuse(format!("{name} = {text} is not supported"))).unwrap_or(default)
    }

    /// The property is supported only while it is absent or has one of these values.
    pub fn only(&mut self, name: &str, values: &[&str]) {
        self.choice(name, (), &values.iter().map(|value| (*value, ())).collect::<Vec<_>>());
    }

    /// These properties or tables cannot change the result here. A name that ends with `*` stands for all that start so.
    pub fn ignore(&mut self, names: &[&str]) {
        self.read.extend(names.iter().map(|name| name.to_string()));
    }

    pub fn table(&mut self, name: &str) -> Vec<&'a Row> {
        self.read.insert(name.into());
        self.node.rows.iter().filter(|row| row.table == name).collect()
    }

    /// The namespace that the node's own table gives a prefix.
    pub fn namespace(&self, prefix: &str) -> Option<&'a str> {
        let is_it = |row: &&Row| row.table == "nsMappingTable" && row.cell("nsPrefix") == prefix;
        self.node.rows.iter().find(is_it).map(|row| row.cell("namespace"))
    }

    /// A property that names a field, in ESQL or XPath: `InputLocalEnvironment.A.B` or `$LocalEnvironment/A/B`.
    pub fn location(&mut self, name: &str, default: &str) -> Location {
        let text = self.text(name).unwrap_or(default);
        let location = Location::parse(text, &|prefix| self.namespace(prefix));
        location.unwrap_or_else(|reason| {
            self.lack(format!("{name} = {text} is not supported: {reason}"));
            Location::default()
        })
    }

    /// Declares an output terminal, by the name that wires give it. A wire from one not declared refuses the flow.
    pub fn exit(&mut self, name: &str) -> Exit {
        Exit(place_of(&mut self.exits, name))
    }

    /// Declares an input terminal.
    pub fn entry(&mut self, name: &str) -> Entry {
        Entry(place_of(&mut self.entries, name))
    }

    /// The terminals that wires leave by, for a node that may have any.
    pub fn wired_exits(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let index = self.index;
        self.flow.wires.iter().filter(move |wire| wire.from.node == index).map(|wire| wire.from.terminal.as_str())
    }

    pub fn wired_entries(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let index = self.index;
        self.flow.wires.iter().filter(move |wire| wire.to.node == index).map(|wire| wire.to.terminal.as_str())
    }

    /// Makes this node the target of a label.
    pub fn label(&mut self, name: &str) {
        self.labels.push(name.into());
    }

    /// The file at `path` in the application, or else in a library of it.
    pub fn file(&self, path: &str) -> Option<&'a ProjectFile> {
        self.resources.projects.iter().find_map(|project| project.file(path))
    }

    /// Refuses the flow. The reason need not name the node.
    pub fn lack(&mut self, reason: impl Display) {
        self.add_lack(Lack::at(self.node, reason));
    }

    pub fn add_lack(&mut self, lack: Lack) {
        self.lacks.push(lack);
    }

    /// As `lack`, for use with `?`.
    pub fn refuse<T>(&mut self, reason: impl Display) -> Option<T> {
        self.lack(reason);
        None
    }

    pub(super) fn refuse_unread(&mut self) {
        let is_read = |name: &str| {
            let mut prefixes = self.read.iter().filter_map(|known| known.strip_suffix('*'));
            self.read.contains(name) || prefixes.any(|prefix| name.starts_with(prefix))
        };
        let set = self.node.properties.iter().filter(|(_, value)| !value.is_empty()).map(|(name, _)| name);
        let mut unread: Vec<_> = set.chain(self.node.rows.iter().map(|row| &row.table)).collect();
        unread.retain(|name| !is_read(name));
        unread.dedup();
        unread.into_iter().for_each(|name| self.lack(format!("the property {name} is not supported")));
    }
}

fn place_of(names: &mut Vec<String>, name: &str) -> u32 {
    let known = names.iter().position(|known| known == name);
    known.unwrap_or_else(|| {
        names.push(name.into());
        names.len() - 1
    }) as u32
}
