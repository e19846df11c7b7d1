//! Reading XML on demand: a reader is a document and the namespaces in scope at some place in it.

mod build;
mod dtd;
mod element;
mod entities;
mod expand;
mod fault;
pub(super) mod lexer;
mod opaque;
mod prolog;
mod scanner;
mod scope;
mod skip;
mod tags;

use std::sync::{Arc, OnceLock};

pub(super) use build::{attribute_kind, leaf_value, run_value};
pub(super) use element::{Content, Element};
pub(super) use fault::Lexed;
pub(super) use scanner::{Scanner, Sink};
pub(super) use scope::forbidden_binding;

use self::build::{Build, Scratch};
use self::opaque::OpaqueElements;
use self::scanner::{Start, State};
use self::scope::Scope;
use self::skip::{Pass, Skip};
use super::Xml;
use crate::domain::{BitStream, Options};
use crate::names::{Name, Names};
use crate::source::Source;
use crate::tree::{Builder, CacheSlot, Place, Reach, Reader, Rest, Span, Tree, Unread};
use crate::{Result, options};

const RETAIN_ALL: i64 =
    options::MIXED_CONTENT_RETAIN_ALL | options::COMMENTS_RETAIN_ALL | options::PROCESSING_INSTRUCTIONS_RETAIN_ALL;

pub(super) struct XmlReader {
    document: Arc<Document>,
    scope: Scope,
}

struct Document {
    domain: Xml,
    bit_stream: BitStream,
    /// The bits of `RETAIN_ALL` that apply.
    retained: i64,
    opaque: OpaqueElements,
    /// What offsets refer to: the document in UTF-8, with the declarations of its DTD applied.
    text: OnceLock<Result<Source>>,
}

#[derive(Default)]
struct Cache {
    scanner: Scanner,
    scratch: Scratch,
}

impl Document {
    #[inline]
    fn text(&self) -> Result<&Source> {
        let prepare = || expand::apply_dtd(self.bit_stream.to_utf8(&self.domain)?);
        self.text.get_or_init(prepare).as_ref().map_err(Clone::clone)
    }

    #[inline(always)]
    fn retains(&self, option: i64) -> bool {
        self.retained & option != 0
    }

    #[inline]
    fn take_cache(&self, tree: &mut Tree) -> Box<Cache> {
        let mut cache: Box<Cache> = tree.take_cache(CacheSlot::reader(self.domain.id()));
        cache.scanner.tags.have_namespaces = self.domain.has_namespaces();
        cache
    }

    #[inline]
    fn keep_cache(&self, tree: &mut Tree, cache: Box<Cache>) {
        tree.keep_cache(CacheSlot::reader(self.domain.id()), cache);
    }
}

impl XmlReader {
    pub fn new(domain: Xml, bit_stream: BitStream, options: &Options) -> Result<Self> {
        let retained = if domain == Xml::Compact { options.bits & RETAIN_ALL } else { RETAIN_ALL };
        let opaque = OpaqueElements::new(domain, options)?;
        let document = Document { domain, bit_stream, retained, opaque, text: OnceLock::new() };
        Ok(Self { document: Arc::new(document), scope: Scope::default() })
    }

    /// Whether the fields at `place` are only elements and attributes, as a sink with the default methods sees them.
    pub fn has_only_elements_at(&self, place: Place) -> bool {
        self.document.retained == 0 && self.document.opaque.is_empty() && State(place.state).depth() > 0
    }

    /// Lets `scan` run a sink over the siblings from `from` on.
    #[inline]
    pub fn scan_rest<T>(
        &self,
        tree: &mut Tree,
        from: Place,
        scan: impl FnOnce(&mut Names, Scan) -> Lexed<T>,
    ) -> Result<T> {
        self.scan_from(tree, from.offset, start_of_list(from), scan)
    }

    #[inline]
    fn scan_from<T>(
        &self,
        tree: &mut Tree,
        offset: u64,
        start: Start,
        scan: impl FnOnce(&mut Names, Scan) -> Lexed<T>,
    ) -> Result<T> {
        let source = self.document.text()?;
        let mut cache = self.document.take_cache(tree);
        let end =
            scan(&mut tree.names, Scan { scanner: &mut cache.scanner, source, scope: &self.scope, start, offset });
        self.document.keep_cache(tree, cache);
        end.map_err(|fault| fault.into_exception(source))
    }

    #[inline]
    fn build(&self, builder: &mut Builder, from: Place, start: Start, reach: Option<Reach>) -> Result<Rest> {
        let source = self.document.text()?;
        let mut cache = self.document.take_cache(builder.tree);
        let Cache { scanner, scratch } = &mut *cache;
        let mut build = Build::new(builder, &self.document, source, scratch, from, reach);
        let mut offset = from.offset;
        let ending = scanner.scan(source, &self.scope, start, &mut offset, &mut build);
        let rest = build.finish(ending, offset, scanner.outside);
        self.document.keep_cache(builder.tree, cache);
        rest.map_err(|fault| fault.into_exception(source))
    }
}

/// State 0 is the start of the document, and elsewhere the start of a page.
fn start_of_list(from: Place) -> Start {
    if from.state == 0 && from.offset > 0 { Start::Field { depth: 0 } } else { Start::List(State(from.state)) }
}

impl Reader for XmlReader {
    fn bit_stream(&self) -> &BitStream {
        &self.document.bit_stream
    }

    fn read(&self, builder: &mut Builder, from: Place, reach: Reach) -> Result<Rest> {
        self.build(builder, from, start_of_list(from), Some(reach))
    }

    fn skip_field(&self, tree: &mut Tree, at: Place) -> Result<u64> {
        let start = Start::Field { depth: State(at.state).depth() };
        self.scan_from(tree, at.offset, start, |names, scan| {
            scan.run(&mut Skip { names, open: 0, up_to: at.offset + 1 })
        })
    }

    fn skip_rest(&self, tree: &mut Tree, from: Place) -> Result<u64> {
        self.scan_rest(tree, from, |names, scan| scan.run(&mut Skip { names, open: 0, up_to: u64::MAX }))
    }

    fn pass(&self, tree: &mut Tree, from: Place, admit: &mut dyn FnMut(Name, u32, u64) -> bool) -> Option<u64> {
        if !self.has_only_elements_at(from) {
            return None;
        }
        let end = self.scan_rest(tree, from, |names, scan| {
            let mut pass = Pass { names, admit, open: 0, end: from.offset, is_refused: false };
            // A fault is met again, and only then given its place, if the search goes that far.
            Ok(scan.run(&mut pass).ok().map(|_| pass.end))
        });
        end.ok()?
    }

    fn reopen(&self, builder: &mut Builder, span: Span) -> Result<Option<Unread>> {
        let from = Place { origin: span.origin, offset: span.start, ..Place::default() };
        Ok(match self.build(builder, from, Start::Field { depth: 0 }, None)? {
            Rest::Unread(rest) => Some(rest),
            Rest::End(_) => None,
        })
    }
}

/// A scan that lacks only its sink.
pub(super) struct Scan<'a> {
    scanner: &'a mut Scanner,
    source: &'a Source,
    scope: &'a Scope,
    start: Start,
    offset: u64,
}

impl Scan<'_> {
    /// Gives the offset at which the scan ended.
    #[inline]
    pub fn run(mut self, sink: &mut impl Sink) -> Lexed<u64> {
        self.scanner.scan(self.source, self.scope, self.start, &mut self.offset, sink)?;
        Ok(self.offset)
    }
}

/// Whether `text` is one well-formed DOCTYPE.
pub(super) fn is_document_type(text: &[u8]) -> bool {
    dtd::document_type(text, 0).is_ok_and(|found| found.end == text.len())
}
