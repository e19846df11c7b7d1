//! Validation as parsers and writers ask for it. The checker lies above this crate, and comes with the message models.
//!
//! It is given a tree of its own, in which mixed content is kept, and walks that once. So a large message is checked
//! in constant memory, and the message's own tree stays lazy unless it is to have the schema's types.

use std::io::{self, Write};

use super::{BitStream, DomainId, Options, Output};
use crate::source::{Spool, unreadable};
use crate::tree::{NodeId, Tree, check_depth};
use crate::{CodePage, Exception, Result, Value, options};

pub trait XmlValidator: Sync {
    /// Checks the XMLNSC body `document`. If the options ask for types, gives them in document order.
    fn validate(&self, tree: &mut Tree, document: NodeId, options: &Options, check: Check) -> Result<Vec<Typed>>;
}

#[derive(Clone, Copy)]
pub struct Check {
    /// The schemas describe what a SOAP envelope carries, and not the envelope.
    pub is_envelope: bool,
    pub is_writing: bool,
}

/// The value that its schema gives a field.
pub struct Typed {
    /// How many elements, attributes and namespace declarations come before the field.
    pub place: u64,
    pub value: Value,
    /// The bits of a field type that say how the value is written.
    pub form: u32,
}

impl Tree {
    /// Checks what `write` would give for `field`.
    #[cold]
    pub fn validate(&mut self, field: NodeId, options: &Options) -> Result<()> {
        let domain = self.domain(field);
        let mut options = options.clone();
        options.bits &= !options::BUILD_TREE_USING_SCHEMA_TYPES;
        let (mut rest, mut spool) = (Vec::new(), Spool::default());
        if domain == DomainId::DFDL {
            let (code_page, mut nowhere) = (self.code_page_of(field)?, io::sink());
            let mut out = Output::new(&mut rest, Some(&mut nowhere), code_page);
            let outcome = domain.parser()?.write(self, field, &options, &mut out);
            return out.finish(outcome);
        }
        refuse_unless_xml(domain)?;
        let message = self.ancestors(field).find(|&above| self.domain(above) == DomainId::MESSAGE);
        if let Some(root) = message.filter(|_| options.message_set.is_empty()) {
            options.message_set = self.property_text(root, "MessageSet")?;
        }
        let mut out = Output::new(&mut rest, Some(&mut spool), CodePage::UTF8);
        let outcome = self.write(field, &options.without_validation(), &mut out);
        out.finish(outcome)?;
        let source = spool.write_all(&rest).and_then(|()| spool.finish()).map_err(unreadable)?;
        let check = Check { is_envelope: domain == DomainId::SOAP, is_writing: true };
        self.check_xml(BitStream { source, code_page: Some(CodePage::UTF8) }, &options, check).map(drop)
    }

    /// As `parse`, for options that validate. A SOAP message is given as the XMLNSC body of its envelope.
    #[cold]
    pub(super) fn parse_valid(&mut self, domain: DomainId, bit_stream: BitStream, options: &Options) -> Result<NodeId> {
        refuse_unless_xml(domain)?;
        let check = Check { is_envelope: domain == DomainId::SOAP, is_writing: false };
        let domain = if check.is_envelope { DomainId::XMLNSC } else { domain };
        let types = self.check_xml(bit_stream.clone(), options, check)?;
        let mut options = options.without_validation();
        options.bits &= !options::PARSE_TIMING_MASK;
        if types.is_empty() || domain != DomainId::XMLNSC {
            return self.parse(domain, bit_stream, &options);
        }
        options.opaque_elements.clear();
        let top = self.parse(domain, bit_stream, &options)?;
        self.give_types(top, &mut 0, &mut types.into_iter().peekable(), usize::from(options.is_folder()))?;
        Ok(top)
    }

    fn check_xml(&mut self, bit_stream: BitStream, options: &Options, check: Check) -> Result<Vec<Typed>> {
        let validator = self.models.validator()?;
        let whole = Options { bits: options::MIXED_CONTENT_RETAIN_ALL, ..Options::default() };
        let document = self.parse(DomainId::XMLNSC, bit_stream, &whole)?;
        let outcome = validator.validate(self, document, options, check);
        self.free_loose(document);
        outcome
    }

    /// At depth 0 `field` is a body, which has no place of its own.
    fn give_types(
        &mut self,
        field: NodeId,
        place: &mut u64,
        types: &mut std::iter::Peekable<std::vec::IntoIter<Typed>>,
        depth: usize,
    ) -> Result<()> {
        check_depth(depth)?;
        let own = types.next_if(|typed| depth > 0 && typed.place == *place);
        *place += u64::from(depth > 0);
        let (mut at, mut has_text_children) = (self.first_child(field)?, false);
        while let Some(child) = at {
            has_text_children |= DomainId::XMLNSC.is_text_content(self.kind(child));
            if DomainId::XMLNSC.is_portable(self.kind(child)) {
                self.give_types(child, place, types, depth + 1)?;
            }
            at = self.next_sibling(child)?;
        }
        if let Some(Typed { value, form, .. }) = own.filter(|_| !has_text_children) {
            self.set_value(field, value);
            self.set_kind(field, self.kind(field) | form);
        }
        Ok(())
    }
}

impl DomainId {
    /// Whether XML schemas describe its messages.
    pub fn is_xml(self) -> bool {
        matches!(self, Self::XMLNSC | Self::XMLNS | Self::XML | Self::SOAP)
    }
}

fn refuse_unless_xml(domain: DomainId) -> Result<()> {
    if domain.is_xml() {
        return Ok(());
    }
    Err(Exception::parser(5025, format!("validation in the {} domain is not supported", domain.name())))
}
