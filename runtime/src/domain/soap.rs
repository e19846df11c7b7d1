//! The SOAP domain: an envelope, seen as `Context`, `Header` and `Body` (IBM: "SOAP tree overview").
//!
//! Only the root belongs to this parser. The fields under it are XMLNSC's, so copies between the two are exact and
//! share bytes, and what a Body holds is parsed on demand.

use std::sync::Arc;

use super::xml::Xml;
use super::{BitStream, Domain, DomainId, Options, Output};
use crate::field_type::{self, xmlnsc};
use crate::names::{Atom, Name};
use crate::tree::{NodeId, Position, Reader, Tree};
use crate::{CodePage, Exception, Result, Value};

/// The numbers of the exceptions for a document that is no SOAP message.
pub const NOT_AN_ENVELOPE: i64 = 3605;
pub const WRONG_VERSION: i64 = 3606;

const PREFIX: &str = "soapenv";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Version {
    #[default]
    Soap11,
    Soap12,
}

impl Version {
    pub const ALL: [Self; 2] = [Self::Soap11, Self::Soap12];

    /// That of its envelope.
    pub fn namespace(self) -> &'static str {
        ["http://schemas.xmlsoap.org/soap/envelope/", "http://www.w3.org/2003/05/soap-envelope"][self as usize]
    }

    pub fn number(self) -> &'static str {
        ["1.1", "1.2"][self as usize]
    }

    /// The version in which `field` is the element `local` of an envelope, if it is that in any.
    pub fn of_element(tree: &Tree, field: NodeId, local: &str) -> Option<Self> {
        let is_named = tree.local_name(field).as_str() == local;
        Self::ALL.into_iter().find(|version| is_named && tree.namespace(field).as_str() == version.namespace())
    }
}

pub(super) struct Soap;

impl Domain for Soap {
    fn open(&self, bit_stream: BitStream, options: &Options) -> Result<Arc<dyn Reader>> {
        Xml::Compact.open(bit_stream, options)
    }

    fn write(&self, tree: &mut Tree, field: NodeId, _: &Options, out: &mut Output) -> Result<()> {
        let document = to_document(tree, field)?;
        let outcome = Xml::Compact.write(tree, document, &Options::default(), out);
        tree.free_loose(document);
        outcome
    }

    fn detect_code_page(&self, start: &[u8]) -> Result<CodePage> {
        CodePage::detect_xml(start)
    }
}

/// A loose SOAP tree that has no children.
pub fn empty(tree: &mut Tree) -> NodeId {
    tree.new_loose(DomainId::SOAP.field_name(), field_type::NAME, DomainId::SOAP)
}

/// Takes a loose XMLNSC body apart, and gives the loose SOAP tree that its envelope makes.
pub fn from_document(tree: &mut Tree, document: NodeId) -> Result<NodeId> {
    let envelope = first_element(tree, document)?.filter(|&root| tree.local_name(root).as_str() == "Envelope");
    let envelope = envelope.ok_or_else(|| Exception::parser(NOT_AN_ENVELOPE, "the root element is not an Envelope"))?;
    let version = Version::of_element(tree, envelope, "Envelope").ok_or_else(|| {
        Exception::parser(WRONG_VERSION, "the namespace of the Envelope is not that of SOAP 1.1 or 1.2")
    })?;
    let soap = empty(tree);
    let context = tree.append_folder(soap, "Context");
    tree.append_value(context, "SOAP_Version", version.number());
    let namespaces = tree.append_folder(context, "Namespace");
    let (mut parts, mut at) = ([None, None], tree.first_child(envelope)?);
    while let Some(child) = at {
        at = tree.next_sibling(child)?;
        let is = |local| Version::of_element(tree, child, local) == Some(version);
        match parts {
            _ if tree.kind(child) == xmlnsc::NAMESPACE_DECL => tree.attach(child, namespaces, Position::LastChild)?,
            _ if DomainId::XMLNSC.is_attribute(tree.kind(child)) => {
                let own = folder(tree, context, "XmlRoot").and_then(|root| folder(tree, root, "Envelope"))?;
                tree.attach(child, own, Position::LastChild)?;
            }
            _ if !tree.is_element(child) => {}
            [None, None] if is("Header") => parts[0] = Some(child),
            [_, None] if is("Body") => parts[1] = Some(child),
            _ => {
                let text = format!("an Envelope holds a Header and then a Body, not {} here", tree.local_name(child));
                return Err(Exception::parser(NOT_AN_ENVELOPE, text));
            }
        }
    }
    parts[1].ok_or_else(|| Exception::parser(NOT_AN_ENVELOPE, "the Envelope has no Body"))?;
    if let Some(declaration) = tree.first_child(document)?.filter(|&it| tree.kind(it) == xmlnsc::XML_DECLARATION) {
        let name = tree.plain_name("_XmlDeclaration");
        tree.set_name(declaration, name);
        tree.attach(declaration, context, Position::LastChild)?;
    }
    for (part, local) in parts.into_iter().zip(["Header", "Body"]) {
        let part = part.unwrap_or_else(|| tree.append_folder(soap, local));
        let name = tree.plain_name(local);
        tree.set_name(part, name);
        tree.attach(part, soap, Position::LastChild)?;
    }
    tree.free_loose(document);
    Ok(soap)
}

/// A loose XMLNSC body with the envelope that a SOAP tree stands for.
pub fn to_document(tree: &mut Tree, soap: NodeId) -> Result<NodeId> {
    refuse_strays(tree, soap)?;
    let version = version_of(tree, soap)?.unwrap_or_default();
    let namespace = tree.names.intern(version.namespace());
    let document = tree.new_loose(DomainId::XMLNSC.field_name(), field_type::NAME, DomainId::XMLNSC);
    if let Some(given) = find(tree, soap, &["Context", "_XmlDeclaration"])? {
        let declaration = tree.append(document, tree.name(given), xmlnsc::XML_DECLARATION);
        tree.append_copies_of_children(declaration, given)?;
    }
    let local = tree.names.intern("Envelope");
    let envelope = tree.append(document, Name { namespace, local }, field_type::NAME);
    for path in [&["Context", "Namespace"][..], &["Context", "XmlRoot", "Envelope"]] {
        if let Some(attributes) = find(tree, soap, path)? {
            tree.append_copies_of_children(envelope, attributes)?;
        }
    }
    declare_prefix(tree, envelope, namespace)?;
    for local in ["Header", "Body"] {
        let given = tree.child_named(soap, local)?;
        if local == "Body" || given.map_or(Ok(None), |header| first_element(tree, header))?.is_some() {
            let name = Name { namespace, local: tree.names.intern(local) };
            let part = tree.append(envelope, name, field_type::NAME);
            given.map_or(Ok(()), |given| tree.copy(part, given))?;
        }
    }
    Ok(document)
}

/// What `Context.SOAP_Version` says.
pub fn version_of(tree: &mut Tree, soap: NodeId) -> Result<Option<Version>> {
    let given = find(tree, soap, &["Context", "SOAP_Version"])?;
    let number = match given.map(|field| tree.own_value(field)) {
        None | Some(Value::Null) => return Ok(None),
        Some(Value::Character(number)) => number.clone(),
        Some(Value::Decimal(number)) => number.to_text(),
        Some(other) => other.type_name().into(),
    };
    let found = Version::ALL.into_iter().find(|version| version.number() == number.as_str());
    found.map(Some).ok_or_else(|| Exception::parser(WRONG_VERSION, format!("SOAP_Version is {number}, not 1.1 or 1.2")))
}

/// The first element in the Body.
pub fn payload(tree: &mut Tree, soap: NodeId) -> Result<Option<NodeId>> {
    tree.child_named(soap, "Body")?.map_or(Ok(None), |body| first_element(tree, body))
}

pub fn first_element(tree: &mut Tree, parent: NodeId) -> Result<Option<NodeId>> {
    let mut at = tree.first_child(parent)?;
    while let Some(child) = at.filter(|&child| !tree.is_element(child)) {
        at = tree.next_sibling(child)?;
    }
    Ok(at)
}

/// Anything else under the root would be lost.
fn refuse_strays(tree: &mut Tree, soap: NodeId) -> Result<()> {
    let mut at = tree.first_child(soap)?;
    while let Some(child) = at {
        let text = match (tree.name(child).namespace, tree.local_name(child).as_str()) {
            (Atom::EMPTY, "Context" | "Header" | "Body") => None,
            (Atom::EMPTY, "Attachment") if !tree.may_have_children(child) => None,
            (Atom::EMPTY, "Attachment") => Some("SOAP attachments are not supported".into()),
            (_, name) => Some(format!("a SOAP tree holds Context, Header and Body, in no namespace, and not {name}")),
        };
        text.map_or(Ok(()), |text| Err(Exception::parser(NOT_AN_ENVELOPE, text)))?;
        at = tree.next_sibling(child)?;
    }
    Ok(())
}

/// Gives the envelope's namespace a prefix. As the default one it would take in a Fault's children, which have none.
fn declare_prefix(tree: &mut Tree, envelope: NodeId, namespace: Atom) -> Result<()> {
    let (uri, prefix) = (tree.names.text(namespace).clone(), tree.names.intern(PREFIX));
    let (mut is_needed, mut at) = (true, tree.first_child(envelope)?);
    while let Some(declaration) = at {
        at = tree.next_sibling(declaration)?;
        let is_own = matches!(tree.own_value(declaration), Value::Character(declared) if *declared == uri);
        match tree.name(declaration).local {
            Atom::XMLNS if is_own => tree.delete(declaration),
            declared => is_needed &= !is_own && declared != prefix,
        }
    }
    if is_needed {
        let field = tree.append(envelope, Name { namespace: Atom::XMLNS_URI, local: prefix }, xmlnsc::NAMESPACE_DECL);
        tree.set_value(field, uri.into());
    }
    Ok(())
}

fn find(tree: &mut Tree, from: NodeId, path: &[&str]) -> Result<Option<NodeId>> {
    path.iter().try_fold(Some(from), |at, name| at.map_or(Ok(None), |parent| tree.child_named(parent, name)))
}

fn folder(tree: &mut Tree, parent: NodeId, name: &str) -> Result<NodeId> {
    Ok(tree.child_named(parent, name)?.unwrap_or_else(|| tree.append_folder(parent, name)))
}
