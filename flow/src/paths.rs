//! Fields at fixed paths, such as `["Destination", "HTTP", "RequestURL"]` under LocalEnvironment.

use esql_runtime::names::{Name, Symbol};
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{Result, Text, Type, Value, field_type};

/// Where an input node leaves the label that RouteToLabel is to take.
pub const LABEL: [&str; 4] = ["Destination", "RouterList", "DestinationData", "labelName"];

/// A name in no namespace. A `Symbol` is found without hashing, for a path that every message takes.
pub trait Step {
    fn name(&self, tree: &mut Tree) -> Name;
}

impl Step for &str {
    fn name(&self, tree: &mut Tree) -> Name {
        tree.plain_name(self)
    }
}

impl Step for Symbol {
    fn name(&self, tree: &mut Tree) -> Name {
        tree.names.link(*self)
    }
}

pub fn find(tree: &mut Tree, from: NodeId, path: &[impl Step]) -> Result<Option<NodeId>> {
    let mut at = from;
    for step in path {
        let name = step.name(tree);
        let Some(child) = tree.child_called(at, name)? else { return Ok(None) };
        at = child;
    }
    Ok(Some(at))
}

/// NULL if there is no such field.
pub fn value(tree: &mut Tree, from: NodeId, path: &[impl Step]) -> Result<Value> {
    find(tree, from, path)?.map_or(Ok(Value::Null), |field| tree.value(field))
}

/// The value, cast to CHARACTER.
pub fn text(tree: &mut Tree, from: NodeId, path: &[impl Step]) -> Result<Option<Text>> {
    as_text(value(tree, from, path)?)
}

/// The value, cast to INTEGER.
pub fn integer(tree: &mut Tree, from: NodeId, path: &[impl Step]) -> Result<Option<i64>> {
    Ok(match cast(value(tree, from, path)?, Type::Integer)? {
        Value::Integer(number) => Some(number),
        _ => None,
    })
}

/// Every child, for a folder that is small.
pub fn children(tree: &mut Tree, parent: NodeId) -> Result<Vec<NodeId>> {
    let (mut all, mut next) = (Vec::new(), tree.first_child(parent)?);
    while let Some(child) = next {
        all.push(child);
        next = tree.next_sibling(child)?;
    }
    Ok(all)
}

/// The field, which is made if it is missing.
pub fn create(tree: &mut Tree, from: NodeId, path: &[impl Step]) -> Result<NodeId> {
    path.iter().try_fold(from, |at, step| {
        let name = step.name(tree);
        Ok(tree.child_called(at, name)?.unwrap_or_else(|| tree.append(at, name, field_type::NAME)))
    })
}

pub fn set(tree: &mut Tree, from: NodeId, path: &[impl Step], value: impl Into<Value>) -> Result<()> {
    create(tree, from, path).map(|field| tree.assign(field, value.into()))
}

pub fn as_text(value: Value) -> Result<Option<Text>> {
    Ok(match cast(value, Type::Character)? {
        Value::Character(text) => Some(text),
        _ => None,
    })
}

pub fn as_boolean(value: Value) -> Result<Option<bool>> {
    Ok(if let Value::Boolean(truth) = cast(value, Type::Boolean)? { Some(truth) } else { None })
}

pub fn cast(value: Value, to: Type) -> Result<Value> {
    if value.data_type().is_none_or(|found| found == to) {
        return Ok(value);
    }
    esql_stdlib::cast(&mut Default::default(), &value, to)
}
