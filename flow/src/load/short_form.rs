//! Reading the TOML form of a flow, which docs/flows.md describes.

use std::collections::{BTreeMap, HashMap, VecDeque};

use serde::Deserialize;
use toml::Value;

use super::drawing::{Drawing, DrawnNode};
use crate::engine::{End, NodeModel, Row, Wire};
use crate::nodes;
use crate::settings::{Scalar, parse_toml};

/// The distance between the nodes of a drawing, across and down.
const SPACING: (i32, i32) = (160, 90);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    wires: Vec<String>,
    properties: BTreeMap<String, Scalar>,
    nodes: BTreeMap<String, BTreeMap<String, Value>>,
}

pub fn read(text: &str) -> Result<Drawing, String> {
    let file: File = parse_toml(text).map_err(|(line, reason)| format!("line {line}: {reason}"))?;
    let properties = file.properties.into_iter().map(|(name, value)| (name, Some(value.0))).collect();
    let mut drawing = Drawing { properties, ..Drawing::default() };
    for (name, keys) in file.nodes {
        let node = node(&name, keys, &drawing).map_err(|reason| format!("[nodes.{name}] {reason}"))?;
        drawing.nodes.push(node);
    }
    let places = drawing.nodes.iter().enumerate().map(|(place, node)| (node.model.id.as_str(), place)).collect();
    for chain in &file.wires {
        let wires = wires(chain, &places, &drawing.nodes).map_err(|reason| format!("the wire '{chain}' {reason}"))?;
        drawing.wires.extend(wires);
    }
    lay_out(&mut drawing);
    Ok(drawing)
}

fn node(name: &str, mut keys: BTreeMap<String, Value>, drawing: &Drawing) -> Result<DrawnNode, String> {
    let mut node = DrawnNode::default();
    (node.model.id, node.model.label) = (name.into(), name.into());
    node.model.type_name = match (keys.remove("type"), keys.remove("subflow")) {
        (Some(Value::String(title)), None) => nodes::find(&title).map_or(title, |known| known.name.into()),
        (None, Some(Value::String(path))) => {
            node.subflow = Some(path);
            NodeModel::SUBFLOW.into()
        }
        _ => return Err("needs either a type or a subflow, as text".into()),
    };
    for (key, value) in keys {
        let key = property_name(&node.model.type_name, key);
        let scalar =
            |value: Value| value.try_into().map(|Scalar(text)| text).map_err(|_| format!("{key} is not a value"));
        match value {
            Value::Array(rows) => {
                for row in rows {
                    let Value::Table(row) = row else { return Err(format!("each row of {key} must be a table")) };
                    let cells = row.into_iter().map(|(name, cell)| Ok((name, scalar(cell)?)));
                    node.model.rows.push(Row { table: key.clone(), cells: cells.collect::<Result<_, String>>()? });
                }
            }
            Value::Table(table) => match table.get("property").and_then(Value::as_str).filter(|_| table.len() == 1) {
                Some(promoted) if drawing.properties.contains_key(promoted) => {
                    node.promoted.push((key, promoted.into()))
                }
                _ => {
                    return Err(format!("{key} must be a value, or {{ property = \"NAME\" }} for one of [properties]"));
                }
            },
            value => _ = node.model.properties.insert(key.clone(), scalar(value)?),
        }
    }
    Ok(node)
}

/// Two keys are shorter than IBM's names.
fn property_name(type_name: &str, key: String) -> String {
    match (type_name, key.as_str()) {
        (NodeModel::SUBFLOW, _) => key,
        ("Filter", "module") => "filterExpression".into(),
        ("Database", "module") => "statement".into(),
        (_, "module") => "computeExpression".into(),
        (_, "domain") => "messageDomainProperty".into(),
        _ => key,
    }
}

/// `A -> B.out1 -> C:EOD`. A name after `.` is the terminal that the wire leaves by, and after `:` that it arrives at.
fn wires(chain: &str, places: &HashMap<&str, usize>, nodes: &[DrawnNode]) -> Result<Vec<Wire>, String> {
    let mut stops = Vec::new();
    for stop in chain.split("->").map(str::trim) {
        let cut = |text, separator| match str::rsplit_once(text, separator) {
            Some((name, terminal)) if !places.contains_key(text) => (name, Some(terminal)),
            _ => (text, None),
        };
        let (name, exit) = cut(stop, '.');
        let (name, entry) = cut(name, ':');
        let node = *places.get(name).ok_or(format!("names '{name}', which is not one of the nodes"))?;
        let usual = match nodes[node].subflow {
            Some(_) => (NodeModel::SUBFLOW_INPUT, NodeModel::SUBFLOW_OUTPUT),
            None => ("in", "out"),
        };
        stops.push([entry.unwrap_or(usual.0), exit.unwrap_or(usual.1)].map(|it| End { node, terminal: it.into() }));
    }
    if stops.len() < 2 {
        return Err("needs two nodes with -> between them".into());
    }
    Ok(stops.windows(2).map(|pair| Wire { from: pair[0][1].clone(), to: pair[1][0].clone() }).collect())
}

/// A node stands one column to the right of the first node that leads to it.
fn lay_out(Drawing { nodes, wires, .. }: &mut Drawing) {
    let (mut following, mut is_target) = (vec![Vec::new(); nodes.len()], vec![false; nodes.len()]);
    for wire in wires {
        following[wire.from.node].push(wire.to.node);
        is_target[wire.to.node] = true;
    }
    let mut starts: Vec<_> = (0..nodes.len()).collect();
    starts.sort_by_key(|&node| is_target[node]);
    let (mut is_placed, mut heights) = (vec![false; nodes.len()], HashMap::new());
    for start in starts {
        let (mut pending, top) = (VecDeque::from([(start, 0)]), heights.values().copied().max().unwrap_or(0));
        while let Some((node, column)) = pending.pop_front() {
            if !std::mem::replace(&mut is_placed[node], true) {
                let height = heights.entry(column).or_insert(0);
                *height = top.max(*height) + 1;
                nodes[node].model.location = (40 + column * SPACING.0, 40 + (*height - 1) * SPACING.1);
                pending.extend(following[node].iter().map(|&next| (next, column + 1)));
            }
        }
    }
}
