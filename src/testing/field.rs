//! Fields that belong to no tree: those that a test file gives, and copies of those that a run made.

use std::collections::{HashMap, HashSet};

use esql_runtime::domain::DomainId;
use esql_runtime::tree::{Filter, NodeId, Tree, check_depth};
use esql_runtime::{Result, Text, Value, field_type, headers};

use super::case::Place;

#[derive(Clone, Default)]
pub struct Field {
    pub namespace: Text,
    pub name: Text,
    pub kind: u32,
    pub domain: DomainId,
    pub value: Value,
    pub children: Vec<Field>,
    /// Where a test file gives the value.
    pub place: Option<Place>,
}

impl Field {
    /// Copies of the children of `parent`, all parsed.
    pub fn children_of(tree: &mut Tree, parent: NodeId) -> Result<Vec<Self>> {
        Self::children_at(tree, parent, 0)
    }

    fn children_at(tree: &mut Tree, parent: NodeId, depth: usize) -> Result<Vec<Self>> {
        check_depth(depth)?;
        let (mut fields, mut at) = (Vec::new(), tree.first_child(parent)?);
        while let Some(node) = at {
            fields.push(Self {
                namespace: tree.namespace(node).clone(),
                name: tree.local_name(node).clone(),
                children: Self::children_at(tree, node, depth + 1)?,
                kind: tree.kind(node),
                domain: tree.domain(node),
                value: tree.own_value(node).clone(),
                place: None,
            });
            at = tree.next_sibling(node)?;
        }
        Ok(fields)
    }

    /// Sets the fields under `parent`, as SET would. A header's own field keeps its type and its width.
    pub fn set_all(fields: &[Self], tree: &mut Tree, parent: NodeId) -> Result<()> {
        let mut counts = HashMap::new();
        for field in fields {
            let name = tree.plain_name(&field.name);
            let nth = counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
            let found = tree.nth_child(parent, &Filter::named(name), *nth)?;
            let node = found.unwrap_or_else(|| tree.append(parent, name, field_type::NAME));
            if field.children.is_empty() {
                let domain = tree.domain(parent);
                let value = match tree.own_value(node).data_type().filter(|_| domain.is_header()) {
                    Some(kept) => esql_stdlib::cast(&mut Default::default(), &field.value, kept)?,
                    None => field.value.clone(),
                };
                tree.assign(node, if found.is_some() { headers::padded(domain, &field.name, value)? } else { value });
            }
            Self::set_all(&field.children, tree, node)?;
        }
        Ok(())
    }

    /// Lays `upper` over `lower`: two tables of one name are merged, and anything else is replaced.
    pub fn overlay(lower: &mut Vec<Self>, upper: Vec<Self>) {
        if lower.is_empty() {
            return *lower = upper;
        }
        let mut seen = HashSet::new();
        for field in upper {
            let mut same = lower.iter_mut().filter(|other| other.name == field.name);
            match (seen.insert(field.name.to_string()), same.next(), same.next()) {
                (true, Some(only), None) if !field.children.is_empty() => {
                    Self::overlay(&mut only.children, field.children)
                }
                (true, Some(only), None) => *only = field,
                (true, ..) => {
                    lower.retain(|other| other.name != field.name);
                    lower.push(field);
                }
                (false, ..) => lower.push(field),
            }
        }
    }

    pub fn is_attribute(&self) -> bool {
        self.is_xml() && self.domain.is_attribute(self.kind)
    }

    pub fn is_xml(&self) -> bool {
        matches!(self.domain, DomainId::XMLNSC | DomainId::XMLNS | DomainId::XML | DomainId::SOAP)
    }
}
