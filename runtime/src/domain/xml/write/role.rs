//! What a field's type makes of it in the output.
//!
//! The `XML.*` and `XMLNSC.*` types are both understood in every domain. Only NameValue means different things: an
//! element in XMLNSC, and an attribute elsewhere.

use super::without_form;
use crate::field_type::{self, xml, xmlnsc};
use crate::names::Atom;
use crate::tree::{NodeId, Tree};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Element,
    /// Also a namespace declaration.
    Attribute,
    Text,
    CData,
    Comment,
    Instruction,
    EntityReference,
    BitStream,
    AsIs,
    XmlDeclaration,
    DocumentType,
    /// Tells a program something, and is not written.
    Marker,
    /// A part of an XML declaration or a DTD.
    PrologPart,
}

impl Role {
    #[inline(always)]
    pub fn of(tree: &Tree, field: NodeId, has_namespaces: bool) -> Self {
        let (kind, name) = (tree.kind(field), tree.name(field));
        if tree.domain(field).is_attribute(kind) {
            Self::Attribute
        } else if matches!(kind, field_type::NAME | field_type::NAME_VALUE) {
            // A declaration loses its type in another parser's tree, such as the Environment.
            let is_declaration = matches!(name.namespace, Atom::XMLNS_URI | Atom::XMLNS)
                || name.local == Atom::XMLNS && name.namespace == Atom::EMPTY && !tree.may_have_children(field);
            if is_declaration && has_namespaces { Self::Attribute } else { Self::Element }
        } else {
            Self::of_unusual(kind)
        }
    }

    fn of_unusual(kind: u32) -> Self {
        match kind {
            xml::NAMESPACE_DECL => Self::Attribute,
            xml::WHITE_SPACE => Self::Text,
            xml::CDATA_SECTION => Self::CData,
            xmlnsc::COMMENT | xml::COMMENT => Self::Comment,
            xmlnsc::PROCESSING_INSTRUCTION | xml::PROCESSING_INSTRUCTION => Self::Instruction,
            xmlnsc::ENTITY_REFERENCE => Self::EntityReference,
            xmlnsc::BIT_STREAM | xml::BIT_STREAM => Self::BitStream,
            xmlnsc::ASIS_ELEMENT_CONTENT | xml::ASIS_ELEMENT_CONTENT => Self::AsIs,
            xmlnsc::XML_DECLARATION | xml::XML_DECL => Self::XmlDeclaration,
            xmlnsc::DOCUMENT_TYPE | xml::DOC_TYPE_DECL => Self::DocumentType,
            xml::REQUESTED_DOMAIN | xml::ENTITY_REFERENCE_START | xml::ENTITY_REFERENCE_END => Self::Marker,
            xmlnsc::ENTITY_DEFINITION | xmlnsc::SINGLE_ENTITY_DEFINITION => Self::PrologPart,
            _ if kind & field_type::SPECIAL != 0 => Self::PrologPart,
            _ if without_form(kind) & field_type::NAME_VALUE == field_type::VALUE => Self::Text,
            _ => Self::Element,
        }
    }
}
