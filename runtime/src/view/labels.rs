//! What each parser calls itself and its field types.

use crate::domain::DomainId;
use crate::field_type::{self, xml, xmlnsc};

/// The name in `['xmlnsc' : 0x0]`.
pub fn parser(domain: DomainId) -> &'static str {
    match domain {
        DomainId::NONE | DomainId::MESSAGE => "MQROOT",
        DomainId::PROPERTIES => "MQPROPERTYPARSER",
        DomainId::XMLNSC => "xmlnsc",
        DomainId::XMLNS => "xmlns",
        DomainId::XML => "xml",
        DomainId::JSON => "json",
        DomainId::DFDL => "dfdl",
        DomainId::BLOB => "none",
        DomainId::MQMD => "MQHMD",
        DomainId::MQRFH2 => "MQHRF2",
        DomainId::HTTP_INPUT_HEADER => "WSINPHDR",
        DomainId::HTTP_REPLY_HEADER => "WSREPHDR",
        DomainId::HTTP_REQUEST_HEADER => "WSREQHDR",
        DomainId::HTTP_RESPONSE_HEADER => "WSRSPHDR",
        other => other.name(),
    }
}

/// The label in `(0x01000000:Folder)`.
pub fn kind(domain: DomainId, kind: u32) -> &'static str {
    specific(domain, kind).map_or_else(|| generic(kind), |(_, label)| label)
}

/// The qualifier and name of the ESQL constant for a type, where its parser has one.
pub fn specific(domain: DomainId, kind: u32) -> Option<(&'static str, &'static str)> {
    match domain {
        DomainId::XMLNSC | DomainId::SOAP => Some(("XMLNSC", compact_xml(kind & !xmlnsc::VALUE_FORM_MASK)?)),
        DomainId::XMLNS | DomainId::XML => Some(("XML", full_xml(kind)?)),
        DomainId::JSON if kind == field_type::JSON_OBJECT => Some(("JSON", "Object")),
        DomainId::JSON if kind == field_type::JSON_ARRAY => Some(("JSON", "Array")),
        _ => None,
    }
}

/// Whether a type says no more than that a field is an element, a member or a folder.
pub fn is_ordinary(domain: DomainId, kind: u32) -> bool {
    matches!(kind, field_type::NAME | field_type::NAME_VALUE | xml::PARSER_ROOT) && !domain.is_attribute(kind)
}

fn generic(kind: u32) -> &'static str {
    match kind & field_type::NAME_VALUE {
        field_type::NAME_VALUE => "NameValue",
        field_type::VALUE => "Value",
        _ => "Name",
    }
}

fn compact_xml(kind: u32) -> Option<&'static str> {
    Some(match kind {
        xmlnsc::FOLDER => "Folder",
        xmlnsc::DOCUMENT_TYPE => "DocumentType",
        xmlnsc::XML_DECLARATION => "XmlDeclaration",
        xmlnsc::VALUE => "PCDataValue",
        xmlnsc::CDATA_VALUE => "CDataValue",
        xmlnsc::HYBRID_VALUE => "HybridValue",
        xmlnsc::ENTITY_REFERENCE => "EntityReference",
        xmlnsc::FIELD => "PCDataField",
        xmlnsc::CDATA_FIELD => "CDataField",
        xmlnsc::HYBRID_FIELD => "HybridField",
        xmlnsc::ATTRIBUTE => "Attribute",
        xmlnsc::SINGLE_ATTRIBUTE => "SingleAttribute",
        xmlnsc::NAMESPACE_DECL => "NamespaceDecl",
        xmlnsc::DOUBLE_NAMESPACE_DECL => "DoubleNamespaceDecl",
        xmlnsc::BIT_STREAM => "BitStream",
        xmlnsc::ENTITY_DEFINITION => "EntityDefinition",
        xmlnsc::SINGLE_ENTITY_DEFINITION => "SingleEntityDefinition",
        xmlnsc::COMMENT => "Comment",
        xmlnsc::PROCESSING_INSTRUCTION => "ProcessingInstruction",
        xmlnsc::ASIS_ELEMENT_CONTENT => "AsisElementContent",
        _ => return None,
    })
}

fn full_xml(kind: u32) -> Option<&'static str> {
    Some(match kind {
        xml::ELEMENT => "Element",
        xml::CONTENT => "pcdata",
        xml::CDATA_SECTION => "CDataSection",
        xml::ATTRIBUTE => "Attribute",
        xml::NAMESPACE_DECL => "NamespaceDecl",
        xml::PARSER_ROOT => "ParserRoot",
        xml::REQUESTED_DOMAIN => "RequestedDomain",
        xml::XML_DECL => "XmlDecl",
        xml::VERSION => "Version",
        xml::ENCODING => "Encoding",
        xml::STANDALONE => "Standalone",
        xml::WHITE_SPACE => "WhiteSpace",
        xml::COMMENT => "Comment",
        xml::PROCESSING_INSTRUCTION => "ProcessingInstruction",
        xml::ENTITY_REFERENCE_START => "EntityReferenceStart",
        xml::ENTITY_REFERENCE_END => "EntityReferenceEnd",
        xml::ASIS_ELEMENT_CONTENT => "AsisElementContent",
        xml::BIT_STREAM => "BitStream",
        xml::DOC_TYPE_DECL => "DocTypeDecl",
        xml::INT_SUBSET => "IntSubset",
        xml::SYSTEM_ID => "SystemId",
        xml::PUBLIC_ID => "PublicId",
        _ => return None,
    })
}
