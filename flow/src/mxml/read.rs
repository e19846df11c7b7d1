//! From a recording to its trees. The XML is parsed by XMLNSC, in a tree of its own.

use esql_runtime::domain::{BitStream, DomainId, Options};
use esql_runtime::message::Assembly;
use esql_runtime::names::Name;
use esql_runtime::source::Source;
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{CodePage, Exception, Result, Text, Type, Value, field_type};

use super::{NAMESPACE, PARSERS, sections};

pub struct Recording {
    pub assembly: Assembly,
    /// Whether the file has the message, LocalEnvironment, Environment and ExceptionList. A missing one is empty.
    pub holds: [bool; 4],
}

/// Builds the recorded trees in `tree`.
pub fn read(tree: &mut Tree, source: Source) -> Result<Recording> {
    let mut reader = Reader { xml: Tree::default(), tree };
    let document = reader.xml.parse(DomainId::XMLNSC, BitStream { source, code_page: None }, &Options::default())?;
    reader.xml.check_unread(document)?;
    let top = reader.xml.child_named(document, "MessageAssembly")?;
    let top = top.ok_or_else(|| malformed("its root element is not MessageAssembly".into()))?;
    let (assembly, mut holds) = (Assembly::new(reader.tree), [false; 4]);
    for ((name, root), is_held) in sections(assembly).zip(&mut holds) {
        if let Some(section) = reader.xml.child_named(top, name)? {
            *is_held = true;
            reader.children(section, root)?;
        }
    }
    if holds[0] { Ok(Recording { assembly, holds }) } else { Err(malformed("it has no message element".into())) }
}

struct Reader<'t> {
    xml: Tree,
    tree: &'t mut Tree,
}

impl Reader<'_> {
    fn children(&mut self, element: NodeId, parent: NodeId) -> Result<()> {
        let mut at = self.xml.first_child(element)?;
        while let Some(child) = at {
            if self.xml.is_element(child) {
                let field = self.field(child, parent)?;
                self.children(child, field)?;
            }
            at = self.xml.next_sibling(child)?;
        }
        Ok(())
    }

    fn field(&mut self, element: NodeId, parent: NodeId) -> Result<NodeId> {
        let (namespace, local) = if self.xml.namespace(element).as_str() == NAMESPACE {
            (
                self.attribute(element, "namespace").unwrap_or_default(),
                self.attribute(element, "name").unwrap_or_default(),
            )
        } else {
            (self.xml.namespace(element).clone(), self.xml.local_name(element).clone())
        };
        let name = Name { namespace: self.tree.names.intern(&namespace), local: self.tree.names.intern(&local) };
        let value = self.value(element).map_err(|cause| self.malformed_at(element, &cause.root_cause().text))?;
        let kind = match self.attribute(element, "elementType") {
            Some(kind) => u32::from_str_radix(kind.trim_start_matches("0x"), 16)
                .map_err(|_| self.malformed_at(element, &format!("'{kind}' is not a field type in hexadecimal")))?,
            None if value.is_null() => field_type::NAME,
            None => field_type::NAME_VALUE,
        };
        let field = self.tree.append(parent, name, kind);
        if let Some(domain) = self.attribute(element, "parser").and_then(|parser| domain_of(&parser)) {
            self.tree.set_domain(field, domain);
        }
        self.tree.set_value(field, value);
        Ok(field)
    }

    fn value(&mut self, element: NodeId) -> Result<Value> {
        let Some(type_name) = self.attribute(element, "valueType") else { return Ok(Value::Null) };
        if let Some(hex) = self.attribute(element, "hex")
            && let Value::Blob(bytes) = esql_stdlib::typed_literal(Type::Blob, &hex)?
        {
            return CodePage::UTF8.decode(&bytes).map(Value::from);
        }
        let text = match (self.attribute(element, "value"), self.xml.value(element)?) {
            (Some(text), _) | (None, Value::Character(text)) => text,
            _ => Text::EMPTY,
        };
        match Type::from_name(&type_name) {
            Some(Type::Character) => Ok(text.detached().into()),
            Some(known) => esql_stdlib::typed_literal(known, &text),
            None => Err(Exception::parser(5009, format!("'{type_name}' is not a type of value"))),
        }
    }

    fn attribute(&self, element: NodeId, name: &str) -> Option<Text> {
        let xml = &self.xml;
        let mut attributes = xml.attributes(element);
        let found = attributes
            .find(|&child| xml.local_name(child).as_str() == name && xml.namespace(child).as_str() == NAMESPACE)?;
        if let Value::Character(text) = xml.own_value(found) { Some(text.clone()) } else { None }
    }

    fn malformed_at(&self, element: NodeId, why: &str) -> Box<Exception> {
        let mut path: Vec<_> = self.xml.ancestors(element).map(|above| self.xml.local_name(above).as_str()).collect();
        path.reverse();
        malformed(format!("at {}, {why}", path[2..].join("/")))
    }
}

/// A field whose parser we lack keeps that of its parent, and can be read and copied all the same.
fn domain_of(parser: &str) -> Option<DomainId> {
    let mut known = PARSERS.into_iter().chain(DomainId::all().map(|domain| (domain.name(), domain)));
    known.find(|(name, _)| name.eq_ignore_ascii_case(parser)).map(|(_, domain)| domain)
}

fn malformed(why: String) -> Box<Exception> {
    Exception::parser(5009, format!("this is not a recorded message assembly: {why}"))
}
