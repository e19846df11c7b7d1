//! The types that fields hold, which FIELDTYPE returns.
//!
//! The top byte is generic: whether the field has a name, a value or both. The rest belongs to the field's parser.
//! As ESQL constants some of these carry more bits, above the 32 here.

pub const NAME: u32 = 0x0100_0000;
pub const VALUE: u32 = 0x0200_0000;
pub const NAME_VALUE: u32 = 0x0300_0000;
/// Marks a field that a copy to another parser leaves behind.
pub const SPECIAL: u32 = 0x0400_0000;

pub const JSON_OBJECT: u32 = NAME;
pub const JSON_ARRAY: u32 = 0x0100_1000;

/// The XMLNSC domain.
pub mod xmlnsc {
    pub const FOLDER: u32 = super::NAME;
    /// In a path, a folder or a field. IBM publishes no value.
    pub const ELEMENT: u32 = 0x0100_0004;
    pub const DOCUMENT_TYPE: u32 = 0x0100_0300;
    pub const XML_DECLARATION: u32 = 0x0100_0400;

    pub const VALUE: u32 = super::VALUE;
    pub const CDATA_VALUE: u32 = 0x0200_0001;
    pub const HYBRID_VALUE: u32 = 0x0200_0002;
    pub const ENTITY_REFERENCE: u32 = 0x0200_0100;

    pub const FIELD: u32 = super::NAME_VALUE;
    pub const CDATA_FIELD: u32 = 0x0300_0001;
    pub const HYBRID_FIELD: u32 = 0x0300_0002;
    pub const ATTRIBUTE: u32 = 0x0300_0100;
    pub const SINGLE_ATTRIBUTE: u32 = 0x0300_0101;
    /// What the parser makes of a declaration, whichever its quotes.
    pub const NAMESPACE_DECL: u32 = 0x0300_0102;
    pub const DOUBLE_NAMESPACE_DECL: u32 = 0x0300_0103;
    pub const BIT_STREAM: u32 = 0x0300_0200;
    pub const ENTITY_DEFINITION: u32 = 0x0300_0300;
    pub const SINGLE_ENTITY_DEFINITION: u32 = 0x0300_0301;
    pub const COMMENT: u32 = 0x0300_0400;
    pub const PROCESSING_INSTRUCTION: u32 = 0x0300_0401;
    pub const ASIS_ELEMENT_CONTENT: u32 = 0x0300_0600;

    /// The bits, added to a field or an attribute, that say how its value is written.
    pub const VALUE_FORM_MASK: u32 = 0xF0;
    pub const G_YEAR: u32 = 0x10;
    pub const G_MONTH: u32 = 0x20;
    pub const G_DAY: u32 = 0x30;
    pub const G_YEAR_MONTH: u32 = 0x40;
    pub const G_MONTH_DAY: u32 = 0x50;
    pub const BASE64_BINARY: u32 = 0x60;
    pub const LIST: u32 = 0x70;
}

/// The XMLNS and XML domains. IBM publishes no values for these.
pub mod xml {
    pub const ELEMENT: u32 = super::NAME;
    pub const CONTENT: u32 = super::VALUE;
    pub const CDATA_SECTION: u32 = 0x0200_0001;
    pub const ATTRIBUTE: u32 = super::NAME_VALUE;
    pub const NAMESPACE_DECL: u32 = 0x0700_0012;

    pub const PARSER_ROOT: u32 = 0x0100_0010;
    pub const REQUESTED_DOMAIN: u32 = 0x0700_0015;
    pub const XML_DECL: u32 = 0x0500_0018;
    pub const VERSION: u32 = 0x0600_0011;
    pub const ENCODING: u32 = 0x0600_0012;
    pub const STANDALONE: u32 = 0x0600_0014;

    pub const WHITE_SPACE: u32 = 0x0600_0002;
    pub const COMMENT: u32 = 0x0600_0018;
    pub const PROCESSING_INSTRUCTION: u32 = 0x0700_0011;
    pub const ENTITY_REFERENCE_START: u32 = 0x0600_0020;
    pub const ENTITY_REFERENCE_END: u32 = 0x0600_0021;
    pub const ASIS_ELEMENT_CONTENT: u32 = 0x0600_0028;
    pub const BIT_STREAM: u32 = 0x0600_0029;

    pub const DOC_TYPE_DECL: u32 = 0x0500_0020;
    pub const INT_SUBSET: u32 = 0x0500_0021;
    pub const SYSTEM_ID: u32 = 0x0600_0008;
    pub const PUBLIC_ID: u32 = 0x0600_0004;
}
