//! Why a step of a path selects nothing, in terms of what is there instead.

use super::Prefixes;
use crate::field_type::JSON_ARRAY;
use crate::tree::{Filter, NodeId, Tree};

/// The children that are searched for a near miss, and those of each child.
const CHILDREN_SEARCHED: usize = 2000;
const GRANDCHILDREN_SEARCHED: usize = 50;
const NAMES_LISTED: usize = 12;

impl Prefixes<'_> {
    /// One printable sentence on a step that found nothing under `parent`, such as
    /// `Order has no item; names are case-sensitive: write Item`. It parses only a little, and frees no field.
    pub fn explain_missing(self, tree: &mut Tree, parent: NodeId, filter: &Filter) -> String {
        let owner = match tree.parent(parent) {
            Some(_) if !tree.local_name(parent).is_empty() => self.name("", tree.local_name(parent)),
            _ => "the root".to_owned(),
        };
        let text = |atom| tree.names.text(atom).as_str();
        let wanted = match filter.local() {
            Some(local) => self.name(filter.namespace().map_or("", text), text(local)),
            None => "such field".to_owned(),
        };
        let children = tree.glimpse(parent, CHILDREN_SEARCHED).children;
        if children.iter().any(|&child| filter.accepts(tree.name(child), tree.kind(child))) {
            let count = tree.known_matches(parent, filter);
            let what = if filter.local().is_some() { &wanted } else { "of them" };
            return format!("{owner} has only {count} {what}");
        }
        let advice = self
            .near_miss(tree, &children, filter)
            .or_else(|| self.one_level_down(tree, parent, &children, filter))
            .unwrap_or_else(|| self.inventory(tree, parent, &children));
        format!("{owner} has no {wanted}; {advice}")
    }

    /// A child whose name differs only in its case, its namespace or its type.
    fn near_miss(self, tree: &Tree, children: &[NodeId], filter: &Filter) -> Option<String> {
        let child = alike(tree, children, filter)?;
        let (name, step) = (tree.name(child), self.step(tree, child).0);
        let reason = match filter.namespace() {
            _ if filter.local() != Some(name.local) => "names are case-sensitive",
            Some(namespace) if namespace != name.namespace => match tree.namespace(child).is_empty() {
                true => "the one there is in no namespace",
                false if tree.names.text(namespace).is_empty() => "the one there is in a namespace",
                false if !tree.names.text(namespace).contains([':', '/']) => "the prefix may not be declared",
                false => "the one there is in another namespace",
            },
            _ => "the one there has another type",
        };
        Some(format!("{reason}: write {step}"))
    }

    /// A step has been left out: `Item` in an array, `Data` under JSON, or any other.
    fn one_level_down(self, tree: &mut Tree, parent: NodeId, children: &[NodeId], filter: &Filter) -> Option<String> {
        children.iter().take(GRANDCHILDREN_SEARCHED).find_map(|&child| {
            let grandchildren = tree.glimpse(child, GRANDCHILDREN_SEARCHED).children;
            let found = alike(tree, &grandchildren, filter)?;
            let (first, second) = (self.step(tree, child).0, self.step(tree, found).0);
            Some(match is_array(tree, parent) {
                true => format!("it is an array, whose members are called {first}: write {first}[1].{second}"),
                false => format!("there is one a level down: write {first}.{second}"),
            })
        })
    }

    fn inventory(self, tree: &Tree, parent: NodeId, children: &[NodeId]) -> String {
        let mut names = Vec::new();
        for name in children.iter().map(|&child| self.step(tree, child).0) {
            if !names.contains(&name) && !name.contains("NamespaceDecl)") && names.len() <= NAMES_LISTED {
                names.push(name);
            }
        }
        let is_all = names.len() <= NAMES_LISTED && !tree.remainder(parent, children.last().copied()).unparsed;
        names.truncate(NAMES_LISTED);
        match &names[..] {
            [] => "it has no children".to_owned(),
            [member] if is_array(tree, parent) => format!("it is an array, whose members are called {member}"),
            _ => format!("it has {}{}", names.join(", "), if is_all { "" } else { ", …" }),
        }
    }
}

fn is_array(tree: &Tree, field: NodeId) -> bool {
    tree.kind(field) == JSON_ARRAY
}

/// The first field with the local name that is wanted, or else with that name in another case.
fn alike(tree: &Tree, fields: &[NodeId], filter: &Filter) -> Option<NodeId> {
    let local = filter.local()?;
    let lower = tree.names.text(local).to_lowercase();
    let exact = fields.iter().find(|&&field| tree.name(field).local == local);
    exact.or_else(|| fields.iter().find(|&&field| tree.local_name(field).to_lowercase() == lower)).copied()
}
