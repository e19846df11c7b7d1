//! Fields at fixed paths, such as `["Destination", "HTTP", "RequestURL"]` under LocalEnvironment.

use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{Result, Text, Type, Value};

pub fn find(tree: &mut Tree, from: NodeId, path: &[&str]) -> Result<Option<NodeId>> {
    let mut at = from;
    for name in path {
        let Some(child) = tree.child_named(at, name)? else { return Ok(None) };
        at = child;
    }
    Ok(Some(at))
}

/// NULL if there is no such field.
pub fn value(tree: &mut Tree, from: NodeId, path: &[&str]) -> Result<Value> {
    find(tree, from, path)?.map_or(Ok(Value::Null), |field| tree.value(field))
}

/// The value, cast to CHARACTER.
pub fn text(tree: &mut Tree, from: NodeId, path: &[&str]) -> Result<Option<Text>> {
    as_text(value(tree, from, path)?)
}

/// The value, cast to INTEGER.
pub fn integer(tree: &mut Tree, from: NodeId, path: &[&str]) -> Result<Option<i64>> {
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
pub fn create(tree: &mut Tree, from: NodeId, path: &[&str]) -> Result<NodeId> {
    path.iter()
        .try_fold(from, |at, name| Ok(tree.child_named(at, name)?.unwrap_or_else(|| tree.append_folder(at, name))))
}

pub fn set(tree: &mut Tree, from: NodeId, path: &[&str], value: impl Into<Value>) -> Result<()> {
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
