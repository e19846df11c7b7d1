//! Field types, and the options of ASBITSTREAM and PARSE.

use esql_runtime::field_type::{self, xml, xmlnsc};
use esql_runtime::options;

type Table = &'static [(&'static str, i64)];

/// By prefix. A SOAP tree is made of XMLNSC's fields.
const TABLES: [(&str, Table); 7] = [
    ("", UNQUALIFIED),
    ("XMLNSC.", XMLNSC),
    ("SOAP.", XMLNSC),
    ("XML.", XML),
    ("JSON.", JSON),
    ("MQRFH2.", MQRFH2),
    ("MQRFH2C.", MQRFH2),
];

pub fn value(name: &str) -> Option<i64> {
    TABLES.iter().find_map(|(prefix, table)| {
        let name = name.strip_prefix(prefix)?;
        table.iter().find(|(known, _)| *known == name).map(|&(_, value)| value)
    })
}

pub fn names() -> impl Iterator<Item = String> {
    TABLES.iter().flat_map(|(prefix, table)| table.iter().map(move |(name, _)| format!("{prefix}{name}")))
}

macro_rules! table {
    ($($($name:ident)|+ = $value:expr,)*) => { &[$($((stringify!($name), $value as i64),)+)*] };
}

const UNQUALIFIED: Table = table! {
    Name = field_type::NAME,
    Value = field_type::VALUE,
    NameValue = field_type::NAME_VALUE,
    RootBitStream = options::ROOT_BIT_STREAM,
    EmbeddedBitStream = options::EMBEDDED_BIT_STREAM,
    FolderBitStream = options::FOLDER_BIT_STREAM,
    ValidateNone = options::VALIDATE_NONE,
    ValidateContent = options::VALIDATE_CONTENT,
    ValidateValue = options::VALIDATE_VALUE,
    ValidateContentAndValue = options::VALIDATE_CONTENT_AND_VALUE,
    ValidateException = options::VALIDATE_EXCEPTION,
    ValidateExceptionList = options::VALIDATE_EXCEPTION_LIST,
    ValidateLocalError = options::VALIDATE_LOCAL_ERROR,
    ValidateUserTrace = options::VALIDATE_USER_TRACE,
    ParseOnDemand | ValidateDeferred = options::PARSE_ON_DEMAND,
    ParseImmediate | ValidateImmediate = options::PARSE_IMMEDIATE,
    ParseComplete | ValidateComplete = options::PARSE_COMPLETE,
    // Choices of the MRM parser in old releases, which change nothing in any other domain.
    ValidateFullConstraints | ValidateBasicConstraints | ValidateFixUpNone | ValidateFixUpFull = 0,
};

const XMLNSC: Table = table! {
    // These two carry bits that no field holds, so FIELDTYPE never equals them.
    Folder = 0xFF << 32 | xmlnsc::FOLDER as u64,
    Attribute = 0xF1 << 32 | xmlnsc::ATTRIBUTE as u64,
    Element = xmlnsc::ELEMENT,
    Field | PCDataField = xmlnsc::FIELD,
    CDataField = xmlnsc::CDATA_FIELD,
    HybridField = xmlnsc::HYBRID_FIELD,
    Value | PCDataValue | AnyValue = xmlnsc::VALUE,
    CDataValue = xmlnsc::CDATA_VALUE,
    HybridValue = xmlnsc::HYBRID_VALUE,
    DoubleAttribute = xmlnsc::ATTRIBUTE,
    SingleAttribute = xmlnsc::SINGLE_ATTRIBUTE,
    NamespaceDecl | SingleNamespaceDecl = xmlnsc::NAMESPACE_DECL,
    DoubleNamespaceDecl = xmlnsc::DOUBLE_NAMESPACE_DECL,
    XmlDeclaration = xmlnsc::XML_DECLARATION,
    DocumentType = xmlnsc::DOCUMENT_TYPE,
    EntityDefinition | DoubleEntityDefinition = xmlnsc::ENTITY_DEFINITION,
    SingleEntityDefinition = xmlnsc::SINGLE_ENTITY_DEFINITION,
    EntityReference = xmlnsc::ENTITY_REFERENCE,
    Comment = xmlnsc::COMMENT,
    ProcessingInstruction = xmlnsc::PROCESSING_INSTRUCTION,
    BitStream = xmlnsc::BIT_STREAM,
    AsisElementContent = xmlnsc::ASIS_ELEMENT_CONTENT,
    gYear = xmlnsc::G_YEAR,
    gMonth = xmlnsc::G_MONTH,
    gDay = xmlnsc::G_DAY,
    gYearMonth = xmlnsc::G_YEAR_MONTH,
    gMonthDay = xmlnsc::G_MONTH_DAY,
    base64Binary = xmlnsc::BASE64_BINARY,
    List = xmlnsc::LIST,
    MixedContentRetainAll = options::MIXED_CONTENT_RETAIN_ALL,
    CommentsRetainAll = options::COMMENTS_RETAIN_ALL,
    ProcessingInstructionsRetainAll = options::PROCESSING_INSTRUCTIONS_RETAIN_ALL,
    MixedContentRetainNone | CommentsRetainNone | ProcessingInstructionsRetainNone = 0,
    BuildTreeUsingSchemaTypes = options::BUILD_TREE_USING_SCHEMA_TYPES,
};

const XML: Table = table! {
    Element | Tag | tag = xml::ELEMENT,
    Attribute | Attr | attr = xml::ATTRIBUTE,
    Content | pcdata = xml::CONTENT,
    CDataSection = xml::CDATA_SECTION,
    NamespaceDecl = xml::NAMESPACE_DECL,
    ParserRoot = xml::PARSER_ROOT,
    RequestedDomain = xml::REQUESTED_DOMAIN,
    XmlDecl = xml::XML_DECL,
    Version = xml::VERSION,
    Encoding = xml::ENCODING,
    Standalone = xml::STANDALONE,
    WhiteSpace = xml::WHITE_SPACE,
    Comment = xml::COMMENT,
    ProcessingInstruction = xml::PROCESSING_INSTRUCTION,
    EntityReferenceStart = xml::ENTITY_REFERENCE_START,
    EntityReferenceEnd = xml::ENTITY_REFERENCE_END,
    AsisElementContent | AsIsElementContent = xml::ASIS_ELEMENT_CONTENT,
    BitStream = xml::BIT_STREAM,
    DocTypeDecl = xml::DOC_TYPE_DECL,
    IntSubset = xml::INT_SUBSET,
    SystemId = xml::SYSTEM_ID,
    PublicId = xml::PUBLIC_ID,
};

const JSON: Table = table! {
    Object = field_type::JSON_OBJECT,
    Array = field_type::JSON_ARRAY,
};

const MQRFH2: Table = table! {
    Field = field_type::NAME_VALUE,
};
