//! Spelling the ESQL path of a field. What this gives compiles, finds that field, and is safe to print.

use std::borrow::Cow;

use super::{is_unprintable, labels};
use crate::domain::DomainId;
use crate::field_type::xmlnsc;
use crate::names::{Atom, Name};
use crate::tree::{Filter, NodeId, Tree};
use crate::{Result, Value};

/// The NAMESPACE constants that are declared: each name, and its URI.
#[derive(Clone, Copy, Default)]
pub struct Prefixes<'a>(pub &'a [(String, String)]);

impl<'a> Prefixes<'a> {
    /// The steps from `top` down to `field`, each after a dot: `.XMLNSC.ns:Order.Item[2].(XMLNSC.Attribute)id`.
    /// If `top` is not above `field`, they start at the root of its tree.
    pub fn path(self, tree: &mut Tree, top: Option<NodeId>, field: NodeId) -> Result<String> {
        let below_top = tree.ancestors(field).take_while(|&node| Some(node) != top && tree.parent(node).is_some());
        let mut path = String::new();
        for node in below_top.collect::<Vec<_>>().into_iter().rev() {
            let (step, filter) = self.step(tree, node);
            path += &format!(".{step}");
            let position = tree.position_among(node, &filter)?;
            if position > 1 || tree.is_known_to_repeat(node, &filter) {
                path += &format!("[{position}]");
            }
        }
        Ok(path)
    }

    /// The step that names a field, without a subscript, and the siblings that it matches.
    pub fn step(self, tree: &Tree, field: NodeId) -> (String, Filter) {
        let (name, kind, domain) = (tree.name(field), tree.kind(field), tree.domain(field));
        let constant = labels::specific(domain, kind).filter(|_| kind != crate::field_type::JSON_ARRAY);
        let typed = match constant {
            Some((_, "Attribute" | "SingleAttribute")) if !domain.keeps_text_in_children() => {
                Some((("XMLNSC", "Attribute"), xmlnsc::ATTRIBUTE))
            }
            Some((_, "CDataField" | "HybridField")) | None => None,
            Some(constant) => (!labels::is_ordinary(domain, kind)).then_some((constant, kind)),
        };
        let typed = typed.or_else(|| element_beside_attribute(tree, field));
        let is_nameless = name == Name::NONE && domain != DomainId::JSON;
        let (spelt, filter) = match is_nameless {
            true => ("*".to_owned(), Filter::ANY),
            false => (self.name(tree.namespace(field), tree.local_name(field)), Filter::named(name)),
        };
        match typed {
            Some(((qualifier, label), kind)) => (format!("({qualifier}.{label}){spelt}"), filter.of_kind(kind)),
            None => (spelt, filter),
        }
    }

    /// `Order`, `ns:Order`, `{'urn:shop'}:Order` or `"unit price"`.
    pub fn name(self, namespace: &str, local: &str) -> String {
        format!("{}{}", self.qualifier(namespace), quoted_name(local))
    }

    /// What stands before a name in this namespace.
    pub(super) fn qualifier(self, uri: &str) -> String {
        match self.of(uri) {
            _ if uri.is_empty() => String::new(),
            Some(prefix) => format!("{}:", quoted_name(prefix)),
            None => format!("{{{}}}:", text_literal(uri)),
        }
    }

    pub fn of(self, uri: &str) -> Option<&'a str> {
        let declared = self.0.iter().find(|(_, known)| known == uri).map(|(prefix, _)| prefix.as_str());
        declared.or(match uri {
            "http://www.w3.org/2000/xmlns/" => Some("xmlns"),
            "http://www.w3.org/XML/1998/namespace" => Some("xml"),
            _ => None,
        })
    }
}

/// The type that tells an element from an attribute of the same name, if there is one.
fn element_beside_attribute(tree: &Tree, field: NodeId) -> Option<((&'static str, &'static str), u32)> {
    let domain = tree.domain(field);
    let mut attributes = tree.attributes(tree.parent(field)?);
    attributes.find(|&attribute| tree.name(attribute) == tree.name(field) && tree.name(field).local != Atom::EMPTY)?;
    match domain {
        DomainId::XMLNSC => Some((("XMLNSC", "Element"), xmlnsc::ELEMENT)),
        DomainId::XMLNS | DomainId::XML => Some((("XML", "Element"), crate::field_type::xml::ELEMENT)),
        _ => None,
    }
}

/// A name as it is written after a dot.
pub fn quoted_name(name: &str) -> Cow<'_, str> {
    if name.is_empty() || name.contains(is_unprintable) {
        format!("{{{}}}", text_literal(name)).into()
    } else if name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|character| character.is_alphanumeric() || character == '_')
    {
        name.into()
    } else {
        format!("\"{}\"", name.replace('"', "\"\"")).into()
    }
}

/// An expression whose value is `text`. ESQL has no escapes, so what cannot be printed is given in hexadecimal.
pub fn text_literal(text: &str) -> String {
    if text.contains(is_unprintable) {
        format!("CAST({} AS CHARACTER CCSID 1208)", Value::from(text.as_bytes().to_vec()).literal())
    } else {
        Value::from(text).literal().to_string()
    }
}
