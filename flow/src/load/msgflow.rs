//! Reading the XMI that IBM's toolkit saves as `.msgflow` and `.subflow`.

use std::collections::{BTreeMap, HashMap};

use roxmltree::{Document, Node};

use super::drawing::{Drawing, DrawnNode};
use crate::engine::{End, NodeModel, Row, Wire};

const XMI: &str = "http://www.omg.org/XMI";
/// The children of a node that are not rows of a table.
const NOT_ROWS: [&str; 5] = ["translation", "shortDescription", "longDescription", "inTerminals", "outTerminals"];

pub fn parse(text: &str) -> Result<Document<'_>, String> {
    crate::xml_file::parse(text).map_err(|error| format!("it is not well-formed XML: {error}"))
}

pub fn read(text: &str) -> Result<Drawing, String> {
    let document = parse(text)?;
    let flow = children(document.root_element(), "eClassifiers").find(|it| children(*it, "composition").count() > 0);
    let flow = flow.ok_or("it holds no message flow")?;
    let parts = |name| children(flow, "composition").flat_map(move |composition| children(composition, name));
    let elements: Vec<_> = parts("nodes").collect();
    let places: HashMap<_, _> = elements.iter().enumerate().map(|(place, it)| (xmi(*it, "id"), place)).collect();
    let mut drawing = Drawing { nodes: elements.iter().map(|element| node(*element)).collect(), ..Drawing::default() };
    for wire in parts("connections") {
        let end = |node, terminal, dynamic| {
            let id = wire.attribute(node).unwrap_or_default();
            let node = *places.get(id).ok_or(format!("a wire joins the node '{id}', which is not there"))?;
            let name = wire.attribute(terminal).unwrap_or_default();
            let dynamic = children(elements[node], dynamic).find(|it| it.attribute("terminalNodeID") == Some(name));
            let terminal = dynamic.and_then(|it| it.attribute("label")).unwrap_or(bare(name)).to_owned();
            Ok::<_, String>(End { node, terminal })
        };
        let from = end("sourceNode", "sourceTerminalName", "outTerminals")?;
        drawing.wires.push(Wire { from, to: end("targetNode", "targetTerminalName", "inTerminals")? });
    }
    let mut names = HashMap::new();
    for feature in children(flow, "eStructuralFeatures") {
        let name = feature.attribute("name").unwrap_or_default();
        names.insert(xmi(feature, "id"), name);
        drawing.properties.insert(name.into(), feature.attribute("defaultValueLiteral").map(String::from));
    }
    for link in children(flow, "attributeLinks") {
        let Some(&name) = link.attribute("promotedAttribute").and_then(|id| names.get(id)) else { continue };
        let hrefs =
            children(link, "overriddenAttribute").filter_map(|it| it.attribute("href")?.split_once("#Property."));
        let ids = link.attribute("overriddenNodes").unwrap_or_default().split_whitespace();
        for (_, property) in hrefs {
            for &place in ids.clone().filter_map(|id| places.get(id)) {
                drawing.nodes[place].promoted.push((property.into(), name.into()));
            }
        }
    }
    Ok(drawing)
}

fn node(element: Node) -> DrawnNode {
    let (prefix, local) = xmi(element, "type").split_once(':').unwrap_or_default();
    // Underscores make the prefix ambiguous, so the path is taken from its namespace.
    let path = element.lookup_namespace_uri(Some(prefix)).unwrap_or(prefix);
    let (type_name, subflow) = match (local, path.strip_suffix(".msgnode")) {
        ("FCMSource", _) => (NodeModel::SUBFLOW_INPUT, None),
        ("FCMSink", _) => (NodeModel::SUBFLOW_OUTPUT, None),
        (_, Some(name)) => (name.trim_prefix("ComIbm"), None),
        (_, None) => (NodeModel::SUBFLOW, Some(path.replace("%20", " "))),
    };
    let id = bare(xmi(element, "id"));
    let label =
        children(element, "translation").find_map(|it| it.attribute("string").or(it.attribute("key").map(bare)));
    let mut properties = attributes(element);
    properties.remove("rotation");
    let location = properties.remove("location").and_then(|text| {
        let (x, y) = text.split_once(',')?;
        Some((x.trim().parse().ok()?, y.trim().parse().ok()?))
    });
    let rows = element.children().filter(|child| child.is_element() && !NOT_ROWS.contains(&child.tag_name().name()));
    let model = NodeModel {
        type_name: type_name.into(),
        id: id.into(),
        label: label.unwrap_or(id).into(),
        location: location.unwrap_or_default(),
        parent: None,
        properties,
        rows: rows.map(|row| Row { table: row.tag_name().name().into(), cells: attributes(row) }).collect(),
    };
    DrawnNode { model, subflow, promoted: Vec::new() }
}

fn attributes(element: Node) -> BTreeMap<String, String> {
    let plain = element.attributes().filter(|attribute| attribute.namespace().is_none());
    plain.map(|attribute| (attribute.name().into(), attribute.value().into())).collect()
}

fn children<'a, 'x>(parent: Node<'a, 'x>, name: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    parent.children().filter(move |child| child.tag_name().name() == name)
}

fn xmi<'a>(element: Node<'a, '_>, name: &str) -> &'a str {
    element.attribute((XMI, name)).unwrap_or_default()
}

fn bare(terminal: &str) -> &str {
    terminal.strip_prefix("OutTerminal.").or(terminal.strip_prefix("InTerminal.")).unwrap_or(terminal)
}
