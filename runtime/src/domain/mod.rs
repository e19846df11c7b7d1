//! Parser domains: how a bit stream becomes fields, and fields a bit stream.
//!
//! To add one, implement [`Domain`] and give it a row in `DOMAINS`. Nothing outside this crate changes.

mod blob;
mod dfdl;
mod json;
mod output;
pub mod soap;
mod split;
mod validation;
mod xml;

use std::io::Write;
use std::sync::Arc;

pub use blob::from_hex;
pub use json::JsonSettings;
pub use output::{Output, unwritable};
pub use split::{Cut, Splitter};
pub use validation::{Check, Typed, XmlValidator};

use crate::codepage::CodePage;
use crate::models::Models;
use crate::names::{Atom, Name};
use crate::source::{Source, Spool, unreadable};
use crate::tree::{NodeId, ParserEvent, Reader, Tree};
use crate::{Exception, Result, Text, field_type, options};

/// A parser and a writer.
pub trait Domain: Sync {
    /// A reader that starts at offset 0 in state 0. It reads nothing yet, so a fault in the bytes is no error here.
    fn open(&self, bit_stream: BitStream, options: &Options) -> Result<Arc<dyn Reader>>;

    /// Writes the children of `field` as one document or, for FolderBitStream, the field itself.
    fn write(&self, tree: &mut Tree, field: NodeId, options: &Options, out: &mut Output) -> Result<()>;

    /// Whether a bit stream is text, which has a code page and which a line end may follow.
    fn is_text(&self) -> bool {
        true
    }

    /// Whether the CCSID has a say in how a bit stream is read and written.
    fn has_code_page(&self) -> bool {
        self.is_text()
    }

    /// The code page of a bit stream that came with no CCSID, from its first bytes.
    fn detect_code_page(&self, _start: &[u8]) -> Result<CodePage> {
        Ok(CodePage::UTF8)
    }

    /// What finds the end of each document in a stream of them, if the domain's documents show their end.
    fn splitter(&self, _code_page: CodePage, _options: &Options) -> Option<Box<dyn Splitter>> {
        None
    }
}

/// Bytes, and what is known of how they are encoded.
#[derive(Clone)]
pub struct BitStream {
    pub source: Source,
    /// `None` leaves it to the domain to tell.
    pub code_page: Option<CodePage>,
}

/// The clauses of PARSE and ASBITSTREAM, and the parser properties of a node.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// See [`options`].
    pub bits: i64,
    pub message_set: Text,
    pub message_type: Text,
    pub format: Text,
    /// The elements that XMLNSC leaves unparsed, as paths such as `//Name`.
    pub opaque_elements: Vec<String>,
    /// MQ's mask for the byte order of numbers, or 0 if none is given.
    pub encoding: i64,
    /// `Tree::parse` supplies its own. A splitter has no tree, so needs them here.
    pub models: Option<Arc<Models>>,
    /// The path of a WSDL whose schemas stand in for those of the message set, or nothing.
    pub wsdl: Text,
}

impl Options {
    /// The default, with nothing to build or drop.
    pub const NONE: &Self = &Self {
        bits: 0,
        message_set: Text::EMPTY,
        message_type: Text::EMPTY,
        format: Text::EMPTY,
        opaque_elements: Vec::new(),
        encoding: 0,
        models: None,
        wsdl: Text::EMPTY,
    };

    #[inline]
    pub fn validates(&self) -> bool {
        self.bits & options::VALIDATE_CONTENT_AND_VALUE != 0
    }

    pub fn without_validation(&self) -> Self {
        Self { bits: self.bits & !options::VALIDATE_CONTENT_AND_VALUE, ..self.clone() }
    }

    pub fn is_folder(&self) -> bool {
        self.bits & options::BIT_STREAM_MASK == options::FOLDER_BIT_STREAM
    }
}

enum Role {
    /// Holds fields, and has no bit stream.
    Fields,
    /// Stands before the body. Its fields are for a transport to read.
    Header,
    Body(&'static dyn Domain),
    /// A body that IBM has and we lack. Its tree can be built and read, but not parsed or written.
    Unsupported,
}

macro_rules! domains {
    ($($(#[$doc:meta])* $constant:ident = $name:literal, $role:expr;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Row { $($constant,)* }
        impl DomainId { $($(#[$doc])* pub const $constant: Self = Self(Row::$constant as u8);)* }
        static DOMAINS: &[(&str, Role)] = &[$(($name, $role),)*];
    };
}

domains! {
    /// No parser: Environment, LocalEnvironment, ExceptionList and ROW variables.
    NONE = "", Role::Fields;
    /// The root of a message, whose children take the parser that their name gives.
    MESSAGE = "Root", Role::Fields;
    PROPERTIES = "Properties", Role::Header;
    XMLNSC = "XMLNSC", Role::Body(&xml::Xml::Compact);
    XMLNS = "XMLNS", Role::Body(&xml::Xml::Namespaced);
    XML = "XML", Role::Body(&xml::Xml::Plain);
    BLOB = "BLOB", Role::Body(&blob::Blob);
    MQMD = "MQMD", Role::Header;
    JSON = "JSON", Role::Body(&json::Json);
    MQRFH2 = "MQRFH2", Role::Header;
    MQRFH2C = "MQRFH2C", Role::Header;
    MQDLH = "MQDLH", Role::Header;
    MQCIH = "MQCIH", Role::Header;
    MQIIH = "MQIIH", Role::Header;
    HTTP_INPUT_HEADER = "HTTPInputHeader", Role::Header;
    HTTP_REPLY_HEADER = "HTTPReplyHeader", Role::Header;
    HTTP_REQUEST_HEADER = "HTTPRequestHeader", Role::Header;
    HTTP_RESPONSE_HEADER = "HTTPResponseHeader", Role::Header;
    JMS_TRANSPORT = "JMSTransport", Role::Header;
    EMAIL_INPUT_HEADER = "EmailInputHeader", Role::Header;
    EMAIL_OUTPUT_HEADER = "EmailOutputHeader", Role::Header;
    SOAP = "SOAP", Role::Body(&soap::Soap);
    DFDL = "DFDL", Role::Body(&dfdl::Dfdl);
    MRM = "MRM", Role::Unsupported;
    MIME = "MIME", Role::Unsupported;
    DATA_OBJECT = "DataObject", Role::Unsupported;
    IDOC = "IDOC", Role::Unsupported;
    JMS_MAP = "JMSMap", Role::Unsupported;
    JMS_STREAM = "JMSStream", Role::Unsupported;
    MQPCF = "MQPCF", Role::Unsupported;
}

/// The parser that owns a field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DomainId(u8);

impl DomainId {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..DOMAINS.len() as u8).map(Self)
    }

    /// The domain that a DOMAIN clause or a node names.
    pub fn from_name(name: &str) -> Result<Self> {
        let found = Self::all().skip(Self::PROPERTIES.index()).find(|domain| domain.name() == name);
        found.or((name == "NONE").then_some(Self::BLOB)).ok_or_else(|| {
            let text = format!("there is no parser for the domain '{name}'");
            Exception::recoverable(2310, text).with_inserts([name.into()])
        })
    }

    pub fn name(self) -> &'static str {
        DOMAINS[self.index()].0
    }

    /// The name of a field that is named after this domain.
    #[inline]
    pub fn field_name(self) -> Name {
        Name::plain(Atom::of_domain(self))
    }

    /// Its place in `all`.
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn at(index: u8) -> Self {
        Self(index)
    }

    #[inline]
    pub(crate) fn named_at(index: usize) -> Option<Self> {
        (Self::PROPERTIES.index()..DOMAINS.len()).contains(&index).then_some(Self(index as u8))
    }

    #[inline]
    pub fn is_body(self) -> bool {
        matches!(DOMAINS[self.index()].1, Role::Body(_) | Role::Unsupported)
    }

    #[inline]
    pub fn is_header(self) -> bool {
        matches!(DOMAINS[self.index()].1, Role::Header)
    }

    #[inline]
    pub fn parser(self) -> Result<&'static dyn Domain> {
        match DOMAINS[self.index()].1 {
            Role::Body(domain) => Ok(domain),
            _ => {
                Err(Exception::parser(2310, format!("parsing and writing the {} domain is not supported", self.name())))
            }
        }
    }

    /// Whether an element is always a Name field, whose text is in its children when it has been parsed.
    #[inline(always)]
    pub fn keeps_text_in_children(self) -> bool {
        matches!(self, Self::XMLNS | Self::XML)
    }

    /// Whether a field of this type is written in its parent's start tag.
    #[inline(always)]
    pub fn is_attribute(self, kind: u32) -> bool {
        if self.keeps_text_in_children() && matches!(kind, field_type::xml::ATTRIBUTE | field_type::xml::NAMESPACE_DECL)
        {
            return true;
        }
        kind & !0xFF == field_type::xmlnsc::ATTRIBUTE
    }

    /// Whether a field of this type is a run of its parent's text.
    #[inline]
    pub fn is_text_content(self, kind: u32) -> bool {
        kind & !0x3 == field_type::VALUE
    }

    /// Whether a copy to another parser takes a field of this type: elements, members and attributes.
    #[inline]
    pub fn is_portable(self, kind: u32) -> bool {
        let is_named = kind & field_type::NAME != 0 && kind & field_type::SPECIAL == 0;
        is_named && (kind & 0xE00 == 0 || !matches!(self, Self::XMLNSC | Self::SOAP))
    }

    /// Attributes stay in memory, as a writer needs them before it walks the other children. So does a namespace
    /// declaration that has lost its type, and is known by its name.
    #[inline]
    pub(crate) fn may_fold(self, name: Name, kind: u32) -> bool {
        !self.is_attribute(kind)
            && !matches!(name.namespace, Atom::XMLNS_URI | Atom::XMLNS)
            && name.local != Atom::XMLNS
    }
}

impl BitStream {
    /// The code page that is given, or else the one that `domain` finds.
    #[inline]
    pub fn code_page_in(&self, domain: &dyn Domain) -> Result<CodePage> {
        if let Some(known) = self.code_page.filter(|page| page.is_utf8()) {
            return Ok(known);
        }
        let window = self.source.window(0, CodePage::DETECTION_LEN)?;
        match self.code_page {
            Some(known) => Ok(known.with_byte_order_of(&window.bytes)),
            None => domain.detect_code_page(&window.bytes),
        }
    }

    /// The same text in UTF-8, which is what text domains parse. A large one is converted to a temporary file.
    #[inline]
    pub fn to_utf8(&self, domain: &dyn Domain) -> Result<Source> {
        let code_page = self.code_page_in(domain)?;
        if code_page.is_utf8() { Ok(self.source.clone()) } else { convert(&self.source, code_page) }
    }
}

fn convert(source: &Source, code_page: CodePage) -> Result<Source> {
    let (mut decoder, mut text, mut spool) = (code_page.decoder(), Vec::new(), Spool::default());
    let mut left = source.len();
    source.pieces(0..source.len(), |piece| {
        text.clear();
        left -= piece.len() as u64;
        decoder.push(piece, left == 0, &mut text)?;
        spool.write_all(&text).map_err(unreadable)
    })?;
    spool.finish().map_err(unreadable)
}

impl Tree {
    /// A loose field parsed, on demand, from `bit_stream`: the parser's root, named after its domain, or for
    /// FolderBitStream the document's top field.
    pub fn parse(&mut self, domain: DomainId, bit_stream: BitStream, options: &Options) -> Result<NodeId> {
        self.parse_with_encoding(domain, bit_stream, options.encoding, options)
    }

    /// As `parse`, with the Encoding that the message's headers give.
    pub fn parse_with_encoding(
        &mut self,
        domain: DomainId,
        bit_stream: BitStream,
        encoding: i64,
        options: &Options,
    ) -> Result<NodeId> {
        if domain == DomainId::SOAP {
            let options = &Options { bits: options.bits & !options::BIT_STREAM_MASK, ..options.clone() };
            let document = match options.validates() {
                true => self.parse_valid(domain, bit_stream, options)?,
                false => self.parse(DomainId::XMLNSC, bit_stream, options)?,
            };
            return soap::from_document(self, document);
        }
        // DFDL validates as it reads, and any bytes are a valid BLOB.
        if options.validates() && !matches!(domain, DomainId::DFDL | DomainId::BLOB) {
            return self.parse_valid(domain, bit_stream, options);
        }
        self.note(domain, ParserEvent::Read { bytes: bit_stream.source.len() });
        let reader = if domain == DomainId::DFDL {
            let models = options.models.clone().or_else(|| Some(self.models.clone()));
            domain.parser()?.open(bit_stream, &Options { models, encoding, ..options.clone() })?
        } else {
            domain.parser()?.open(bit_stream, options)?
        };
        let body = self.new_loose(domain.field_name(), field_type::NAME, domain);
        self.set_body(body, reader);
        if options.bits & options::PARSE_TIMING_MASK != options::PARSE_ON_DEMAND {
            self.check_unread(body)?;
        }
        if !options.is_folder() {
            return Ok(body);
        }
        let mut at = self.first_child(body)?;
        while let Some(child) = at.filter(|&child| !domain.is_portable(self.kind(child))) {
            at = self.next_sibling(child)?;
        }
        let top = at.ok_or_else(|| Exception::parser(5009, "the bit stream holds no field"))?;
        self.detach(top);
        self.delete(body);
        Ok(top)
    }

    /// Writes `field` with its own parser. An unchanged body in the same code page and Encoding is written as it arrived.
    pub fn write(&mut self, field: NodeId, options: &Options, out: &mut Output) -> Result<()> {
        let (domain, before) = (self.domain(field), out.bytes_written());
        let outcome = match options.validates() {
            true => {
                self.validate(field, options).and_then(|()| self.serialise(field, &options.without_validation(), out))
            }
            false => self.serialise(field, options, out),
        };
        let wrote = ParserEvent::Wrote { bytes: out.bytes_written().saturating_sub(before) };
        self.note(domain, if outcome.is_ok() { wrote } else { ParserEvent::FailedWrite });
        outcome
    }

    #[inline]
    fn serialise(&mut self, field: NodeId, options: &Options, out: &mut Output) -> Result<()> {
        let parser = self.domain(field).parser()?;
        let is_rewritten = options.is_folder() || self.changes_encoding(field, options.encoding)?;
        match self.unchanged_bit_stream(field).filter(|_| !is_rewritten) {
            Some(original)
                if !parser.has_code_page()
                    || original.code_page_in(parser).is_ok_and(|page| page == out.code_page()) =>
            {
                original.source.pieces(0..original.source.len(), |piece| out.raw(piece))
            }
            _ => parser.write(self, field, options, out),
        }
    }
}
