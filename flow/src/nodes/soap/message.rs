//! Between a message's body, in whatever domain, and SOAP on the wire.

use esql_runtime::domain::soap::{self, Version};
use esql_runtime::domain::{BitStream, DomainId, Options, Output};
use esql_runtime::field_type::{self, xmlnsc};
use esql_runtime::names::Atom;
use esql_runtime::tree::{NodeId, Position, Tree};
use esql_runtime::{Bytes, CodePage, Exception, Result, Text, Value};
use hyper::HeaderMap;
use hyper::header::CONTENT_TYPE;

use crate::engine::{Context, Written, write_body};
use crate::http::fields;
use crate::paths;

/// A message that is ready to be sent.
pub struct Outgoing {
    pub body: Vec<u8>,
    pub headers: HeaderMap,
    pub version: Version,
    pub is_fault: bool,
}

/// Writes the message at `root`, with the HTTP headers of its child `header`. A SOAP tree and a bare payload are sent
/// in `version`, if there is one; a whole envelope in another domain stays in its own.
pub fn write(
    context: &mut Context,
    (root, header): (NodeId, &str),
    version: Option<Version>,
    options: &Options,
) -> Result<Outgoing> {
    let tree = &mut context.vm.tree;
    let (message, is_whole) = as_soap(tree, root)?;
    let version = match version.filter(|_| !is_whole) {
        Some(version) => version,
        None => soap::version_of(tree, message)?.unwrap_or_default(),
    };
    paths::set(tree, message, &["Context", "SOAP_Version"], version.number())?;
    let is_fault = soap::payload(tree, message)?.is_some_and(|it| Version::of_element(tree, it, "Fault").is_some());
    let code_page = tree.body_of(root)?.map_or(Ok(CodePage::UTF8), |body| tree.code_page_of(body))?;
    let charset = fields::charset(code_page);
    // The declaration that came with a request may name another encoding.
    let declaration = paths::create(tree, message, &["Context", "_XmlDeclaration"])?;
    add_attributes(tree, declaration, &[("Version", "1.0".into()), ("Encoding", charset.to_uppercase().into())])?;
    let mut body = Vec::with_capacity(2048);
    let mut out = Output::new(&mut body, None, code_page);
    let outcome = tree.write(message, options, &mut out);
    out.finish(outcome)?;
    tree.free_loose(message);
    let own = tree.child_named(root, header)?;
    let mut headers = fields::outgoing(context, root, (own, None), None)?;
    let media_type = if version == Version::Soap11 { "text/xml" } else { "application/soap+xml" };
    headers.insert(CONTENT_TYPE, fields::header_value("Content-Type", &format!("{media_type}; charset={charset}"))?);
    Ok(Outgoing { body, headers, version, is_fault })
}

/// A loose SOAP tree for the body of the message at `root`, and whether that was a whole envelope in another domain.
/// Any other XML is taken for what the Body holds.
pub fn as_soap(tree: &mut Tree, root: NodeId) -> Result<(NodeId, bool)> {
    let document = match tree.body_of(root)? {
        None => return Ok((soap::empty(tree), false)),
        Some(body) if tree.domain(body) == DomainId::SOAP => return Ok((tree.snapshot(body)?, false)),
        Some(body) if tree.domain(body) == DomainId::XMLNSC => tree.snapshot(body)?,
        Some(_) => {
            let mut bytes = Vec::new();
            let written = write_body(tree, root, &Options::default(), &mut bytes, None)?;
            let code_page = written.map(|Written { code_page, .. }| code_page);
            tree.parse(
                DomainId::XMLNSC,
                BitStream { source: Bytes::from(bytes).into(), code_page },
                &Options::default(),
            )?
        }
    };
    if soap::first_element(tree, document)?.is_some_and(|it| Version::of_element(tree, it, "Envelope").is_some()) {
        return Ok((soap::from_document(tree, document)?, true));
    }
    let message = soap::empty(tree);
    let body = tree.append_folder(message, "Body");
    move_elements(tree, document, body)?;
    tree.free_loose(document);
    Ok((message, false))
}

/// Takes what the Body holds out of a SOAP tree, and gives it as a loose XMLNSC body.
pub fn take_payload(tree: &mut Tree, message: NodeId) -> Result<NodeId> {
    let document = tree.new_loose(DomainId::XMLNSC.field_name(), field_type::NAME, DomainId::XMLNSC);
    let body = paths::create(tree, message, &["Body"])?;
    let envelope = paths::find(tree, message, &["Context", "Namespace"])?;
    for payload in paths::children(tree, body)? {
        if tree.is_element(payload) {
            inherit_prefixes(tree, body, payload)?;
            envelope.map_or(Ok(()), |envelope| inherit_prefixes(tree, envelope, payload))?;
        }
    }
    move_elements(tree, body, document).map(|()| document)
}

/// Values such as that of `xsi:type` may use a prefix that only the envelope declares.
fn inherit_prefixes(tree: &mut Tree, from: NodeId, payload: NodeId) -> Result<()> {
    for declaration in paths::children(tree, from)?.into_iter().rev() {
        let name = tree.name(declaration);
        if name.namespace != Atom::XMLNS_URI || name.local == Atom::XMLNS {
            continue;
        }
        let uri = tree.own_value(declaration).clone();
        let is_soap = |uri: &Text| soap::Version::ALL.iter().any(|version| version.namespace() == uri.as_str());
        if matches!(&uri, Value::Character(uri) if !is_soap(uri)) && tree.child_called(payload, name)?.is_none() {
            let copy = tree.new_loose(name, xmlnsc::NAMESPACE_DECL, DomainId::XMLNSC);
            tree.set_value(copy, uri);
            tree.insert(copy, payload, Position::FirstChild)?;
        }
    }
    Ok(())
}

pub fn move_elements(tree: &mut Tree, from: NodeId, to: NodeId) -> Result<()> {
    for child in paths::children(tree, from)? {
        if tree.is_element(child) || matches!(tree.kind(child), xmlnsc::BIT_STREAM | xmlnsc::ASIS_ELEMENT_CONTENT) {
            tree.attach(child, to, Position::LastChild)?;
        }
    }
    Ok(())
}

/// Sets attributes of `field`. New ones go before its other children, in this order.
pub fn add_attributes(tree: &mut Tree, field: NodeId, attributes: &[(&str, Text)]) -> Result<()> {
    for (name, value) in attributes.iter().rev() {
        let name = tree.plain_name(name);
        let attribute = match tree.child_called(field, name)? {
            Some(known) => known,
            None => {
                let new = tree.new_loose(name, xmlnsc::ATTRIBUTE, DomainId::XMLNSC);
                tree.insert(new, field, Position::FirstChild).map(|()| new)?
            }
        };
        tree.set_value(attribute, value.clone().into());
    }
    Ok(())
}

/// Parses a message that has arrived.
pub fn read(tree: &mut Tree, bit_stream: BitStream, content_type: &str, options: &Options) -> Result<NodeId> {
    if content_type.trim_start().get(..10).is_some_and(|start| start.eq_ignore_ascii_case("multipart/")) {
        return Err(Exception::parser(soap::NOT_AN_ENVELOPE, "SOAP attachments and MTOM are not supported"));
    }
    tree.parse(DomainId::SOAP, bit_stream, options)
}
