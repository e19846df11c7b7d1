//! The XMLNSC, XMLNS and XML domains.
//!
//! One scanner (`read`) checks all of well-formedness, whether its fields are built, skipped or written straight
//! from their bytes. One writer (`write`) serves the three domains, which differ in the types of their fields.

mod chars;
mod outline;
mod read;
mod write;

use std::sync::Arc;

use super::split::{Splitter, TextSplitter};
use super::{BitStream, Domain, DomainId, Options, Output};
use crate::tree::{NodeId, Reader, Tree};
use crate::{CodePage, Result, field_type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Xml {
    /// XMLNSC: an element holds its own text, and layout is dropped.
    Compact,
    /// XMLNS: text is a child of its element, and everything is kept.
    Namespaced,
    /// XML: as XMLNS, but a colon is only part of a name.
    Plain,
}

impl Xml {
    fn id(self) -> DomainId {
        match self {
            Self::Compact => DomainId::XMLNSC,
            Self::Namespaced => DomainId::XMLNS,
            Self::Plain => DomainId::XML,
        }
    }

    fn has_namespaces(self) -> bool {
        self != Self::Plain
    }
}

impl Domain for Xml {
    fn open(&self, bit_stream: BitStream, options: &Options) -> Result<Arc<dyn Reader>> {
        Ok(Arc::new(read::XmlReader::new(*self, bit_stream, options)?))
    }

    fn write(&self, tree: &mut Tree, field: NodeId, options: &Options, out: &mut Output) -> Result<()> {
        write::write(*self, tree, field, options.is_folder(), out)
    }

    fn detect_code_page(&self, start: &[u8]) -> Result<CodePage> {
        CodePage::detect_xml(start)
    }

    fn splitter(&self, code_page: CodePage, _: &Options) -> Option<Box<dyn Splitter>> {
        Some(Box::new(TextSplitter::<outline::XmlOutline>::new(code_page)))
    }
}

/// A part of the XML declaration. XMLNSC knows it by its name, and the other domains by its type.
struct DeclarationPart {
    keyword: &'static str,
    compact_name: &'static str,
    kind: u32,
}

const DECLARATION_PARTS: [DeclarationPart; 3] = [
    DeclarationPart { keyword: "version", compact_name: "Version", kind: field_type::xml::VERSION },
    DeclarationPart { keyword: "encoding", compact_name: "Encoding", kind: field_type::xml::ENCODING },
    DeclarationPart { keyword: "standalone", compact_name: "StandAlone", kind: field_type::xml::STANDALONE },
];

/// The place of an item that has the key of an earlier one, in less than quadratic time.
#[inline]
fn find_repeat<T>(items: &[T], key: impl Fn(&T) -> u64) -> Option<usize> {
    if items.len() <= 12 {
        return (1..items.len()).find(|&at| items[..at].iter().any(|earlier| key(earlier) == key(&items[at])));
    }
    let mut seen = foldhash::HashSet::default();
    items.iter().position(|item| !seen.insert(key(item)))
}
