//! From trees to a recording, laid out as IBM's toolkit saves one.

use std::fmt::Write;

use esql_runtime::domain::DomainId;
use esql_runtime::message::Assembly;
use esql_runtime::tree::{NodeId, Tree, check_depth};
use esql_runtime::value::literal::{write_bare, write_hex};
use esql_runtime::{Result, Value, field_type};

use super::{NAMESPACE, PARSERS, sections};
use crate::markup::{escaped, is_xml_char};

/// The recording, which ends with a line end. Whatever is still unparsed is parsed.
pub fn write(tree: &mut Tree, assembly: Assembly) -> Result<String> {
    let mut out = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?><MessageAssembly xmlns:iib=\"{NAMESPACE}\">\n");
    out.push_str("   <version iib:valueType=\"INTEGER\">1</version>\n");
    for (name, root) in sections(assembly) {
        _ = write!(out, "   <{name}{}", if root == assembly.root { " iib:parser=\"WSRoot\"" } else { "" });
        children(tree, root, name, 1, &mut out)?;
    }
    Ok(out + "</MessageAssembly>\n")
}

/// Ends the start tag of `parent`, and writes the rest of its element.
fn children(tree: &mut Tree, parent: NodeId, tag: &str, depth: usize, out: &mut String) -> Result<()> {
    check_depth(depth)?;
    let mut at = tree.first_child(parent)?;
    if at.is_none() {
        out.push_str("/>\n");
        return Ok(());
    }
    out.push_str(">\n");
    while let Some(child) = at {
        field(tree, child, tree.domain(parent), depth + 1, out)?;
        at = tree.next_sibling(child)?;
    }
    _ = writeln!(out, "{:1$}</{tag}>", "", 3 * depth);
    Ok(())
}

fn field(tree: &mut Tree, node: NodeId, outer: DomainId, depth: usize, out: &mut String) -> Result<()> {
    let (namespace, local) = (tree.namespace(node).as_str(), tree.local_name(node).as_str());
    let is_reserved =
        matches!(namespace, NAMESPACE | "http://www.w3.org/2000/xmlns/" | "http://www.w3.org/XML/1998/namespace");
    let (tag, attributes) = match (is_xml_name(local) && !is_reserved, namespace) {
        (true, "") => (local.to_owned(), String::new()),
        (true, _) => (format!("NS1:{local}"), attribute("xmlns:NS1", namespace)),
        (false, "") => ("iib:element".into(), attribute("iib:name", local)),
        (false, _) => ("iib:element".into(), attribute("iib:name", local) + &attribute("iib:namespace", namespace)),
    };
    _ = write!(out, "{:1$}<{tag}{attributes}", "", 3 * depth);
    let domain = tree.domain(node);
    if domain != outer {
        let known = PARSERS.iter().find(|known| known.1 == domain);
        *out += &attribute("iib:parser", &known.map_or(domain.name().to_lowercase(), |known| known.0.into()));
    }
    let has_children = tree.first_child(node)?.is_some();
    let (value, kind) = (tree.own_value(node), tree.kind(node));
    let text = spelt(value);
    let plain_kind = if text.is_empty() { field_type::NAME } else { field_type::NAME_VALUE };
    if kind != plain_kind || text.is_empty() && !value.is_null() {
        _ = write!(out, " iib:elementType=\"{kind:#010x}\"");
    }
    if !value.is_null() {
        *out += &attribute("iib:valueType", value.type_name());
    }
    if !text.chars().all(is_xml_char) {
        // Our own attribute: XML has no way to write these characters.
        let mut hex = Vec::new();
        write_hex(&mut hex, text.as_bytes());
        *out += &attribute("iib:hex", &String::from_utf8_lossy(&hex));
    } else if has_children && !value.is_null() {
        *out += &attribute("iib:value", &text);
    } else if !text.is_empty() {
        _ = writeln!(out, ">{}</{tag}>", escaped(&text, false));
        return Ok(());
    }
    children(tree, node, &tag, depth, out)
}

fn spelt(value: &Value) -> String {
    let mut text = Vec::new();
    match value {
        Value::Null => {}
        // Without its qualifier it could not be read again.
        Value::Interval(_) => return value.literal().to_string(),
        _ => write_bare(&mut text, value),
    }
    String::from_utf8_lossy_owned(text)
}

/// Errs towards no, as `iib:element` serves for any name.
fn is_xml_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'))
}

fn attribute(name: &str, value: &str) -> String {
    format!(" {name}=\"{}\"", escaped(value, true))
}
