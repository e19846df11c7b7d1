//! The sink that builds fields, and decides how far to read.

use std::ops::Range;
use std::sync::Arc;

use super::dtd::DocumentType;
use super::element::{Attribute, Content, Element};
use super::fault::Lexed;
use super::lexer::{self, Piece, PieceKind, Run};
use super::prolog::Declaration;
use super::scanner::{Ending, Scanner, Sink, State};
use super::{Document, XmlReader};
use crate::domain::xml::{DECLARATION_PARTS, Xml};
use crate::field_type::{xml, xmlnsc};
use crate::names::{Name, Names};
use crate::source::{Source, Window, checked_value_len};
use crate::tree::{Builder, NodeId, OriginId, Place, Reach, Rest, Span, Unread};
use crate::{Text, options};

/// A document up to this size is built whole.
const SMALL_DOCUMENT: u64 = 4 << 10;
/// A larger one is read in steps that grow with the offset, so that reading its header costs little.
const LEAST_STEP: u64 = 512;
const GREATEST_STEP: u64 = 16 << 10;

#[derive(Default)]
pub struct Scratch {
    /// For each open element: its start, and the origin and state of the list that it is in.
    open: Vec<Place>,
    text: Vec<u8>,
}

pub struct Build<'a, 't> {
    builder: &'a mut Builder<'t>,
    document: &'a Arc<Document>,
    source: &'a Source,
    scratch: &'a mut Scratch,
    is_compact: bool,
    /// Those of the list that is being added to.
    origin: OriginId,
    state: u32,
    /// Reading stops between two siblings past the first offset, and anywhere past the second.
    limits: (u64, u64),
    has_added: bool,
    /// How many more siblings may be added.
    room: u32,
    /// The first element is not added: its content goes to the builder's parent.
    is_reopening: bool,
    opaque: Option<OpaqueElement>,
}

/// An opaque element whose end has not been reached.
struct OpaqueElement {
    name: Name,
    start: u64,
    open: usize,
}

impl<'a, 't> Build<'a, 't> {
    /// With no `reach`, it reopens the element at `from`.
    #[inline]
    pub(super) fn new(
        builder: &'a mut Builder<'t>,
        document: &'a Arc<Document>,
        source: &'a Source,
        scratch: &'a mut Scratch,
        from: Place,
        reach: Option<Reach>,
    ) -> Self {
        let step = from.offset.clamp(LEAST_STEP, GREATEST_STEP);
        let limits = match reach {
            Some(Reach::Ahead) if source.len() <= SMALL_DOCUMENT => (u64::MAX, u64::MAX),
            Some(Reach::Ahead) => (from.offset + step / 2, from.offset + step),
            Some(Reach::AtMost(_)) => (from.offset + GREATEST_STEP, from.offset + 2 * GREATEST_STEP),
            Some(Reach::Passing) | None => (0, 0),
        };
        Self {
            builder,
            document,
            source,
            scratch,
            is_compact: document.domain == Xml::Compact,
            origin: from.origin,
            state: from.state,
            limits,
            has_added: false,
            room: if let Some(Reach::AtMost(most)) = reach { most } else { u32::MAX },
            is_reopening: reach.is_none(),
            opaque: None,
        }
    }

    /// Leaves a gap in each list that the scan stopped in, at `offset`.
    #[inline]
    pub fn finish(self, ending: Lexed<Ending>, offset: u64, outside: Option<State>) -> Lexed<Rest> {
        self.scratch.text.shrink_to(GREATEST_STEP as usize);
        match ending {
            Ok(Ending::Ended) => return Ok(Rest::End(offset)),
            Err(fault) if !self.has_added => return Err(fault),
            _ if self.is_reopening && self.state == 0 => return Ok(Rest::End(offset)),
            _ => {}
        }
        let offset = self.opaque.map_or(offset, |opaque| opaque.start);
        let mut rest = Unread::from(Place { origin: self.origin, offset, state: self.state, hint: 0 });
        while let Some(place) = self.scratch.open.pop() {
            self.builder.leave_unread(rest);
            rest = Unread { after_open_field: true, ..place.into() };
        }
        if let Some(state) = outside {
            rest.place.state = if rest.after_open_field { State::AFTER_ROOT.0 } else { state.0 };
        }
        Ok(Rest::Unread(rest))
    }

    /// Notes a field that is about to be added to the list of the innermost open element.
    #[inline(always)]
    fn count_field(&mut self) {
        self.has_added = true;
        if self.scratch.open.is_empty() {
            self.room -= 1;
            if self.room == 0 {
                self.limits.0 = 0;
            }
        }
    }

    #[inline(always)]
    fn span(&self, start: u64, end: u64) -> Span {
        Span { origin: self.origin, start, end, hint: 0 }
    }

    #[inline(always)]
    fn add_attributes(&mut self, window: &Window, scanner: &Scanner) {
        for attribute in &scanner.attributes {
            let kind = match attribute.is_declaration {
                _ if self.is_compact => attribute_kind(attribute),
                true => xml::NAMESPACE_DECL,
                false => xml::ATTRIBUTE,
            };
            match short_value(window, attribute.value) {
                Some(value) => _ = self.builder.add(attribute.name, kind, value.into()),
                None => self.add_other_attribute(window, attribute, kind),
            }
        }
    }

    #[inline(never)]
    fn add_other_attribute(&mut self, window: &Window, attribute: &Attribute, kind: u32) {
        let value = run_value::<true>(window, attribute.value, &mut self.scratch.text);
        self.builder.add(attribute.name, kind, value.into());
    }

    #[inline(always)]
    fn add_compact_leaf(&mut self, window: &Window, scanner: &Scanner, element: &Element) {
        let span = self.span(window.start + element.start as u64, window.start + element.end as u64);
        let is_one_run = element.content == Content::Text && element.text.end > element.text.start;
        let leaf = match short_value(window, element.text) {
            Some(value) if is_one_run => self.builder.add_spanned(element.name, xmlnsc::FIELD, value.into(), span),
            _ => self.add_other_leaf(window, element.name, element.content, element.text, span),
        };
        if !scanner.attributes.is_empty() || element.content == Content::Pieces {
            self.builder.enter(leaf);
            self.add_attributes(window, scanner);
            if element.content == Content::Pieces {
                self.add_pieces(window, element.content, element.text);
            }
            self.builder.leave(span.end, 0);
        }
    }

    #[inline(never)]
    fn add_other_leaf(&mut self, window: &Window, name: Name, content: Content, text: Run, span: Span) -> NodeId {
        let (kind, value) = leaf_value(window, content, text, &mut self.scratch.text);
        let is_empty = kind == xmlnsc::FIELD && value.is_empty();
        let leaf = self.builder.add_spanned(name, kind, value.into(), span);
        if is_empty {
            self.builder.mark_parsed_empty(leaf);
        }
        leaf
    }

    /// Adds an element whose content is its children.
    #[inline(always)]
    fn add_parent(&mut self, window: &Window, scanner: &Scanner, element: &Element) {
        let start = window.start + element.start as u64;
        if !self.is_reopening {
            let parent = self.builder.add_spanned(element.name, xml::ELEMENT, Default::default(), self.span(start, 0));
            if !self.is_compact {
                self.builder.mark_text_in_children(parent);
                if element.content != Content::Open && element.text.range().is_empty() {
                    self.builder.mark_parsed_empty(parent);
                }
            }
            self.builder.enter(parent);
        }
        self.add_attributes(window, scanner);
        if element.content != Content::Open {
            self.add_pieces(window, element.content, element.text);
            if !self.is_reopening {
                self.builder.leave(window.start + element.end as u64, 0);
            }
            return;
        }
        if !self.is_reopening {
            self.scratch.open.push(Place { origin: self.origin, offset: start, state: self.state, hint: 0 });
        }
        self.state = State::inside(element.tag, scanner.depth + 1).0;
        if element.declares {
            let reader = XmlReader { document: self.document.clone(), scope: scanner.scopes.current.clone() };
            self.origin = self.builder.tree.add_origin(Arc::new(reader));
        }
    }

    /// Adds the content of a leaf, other than what an XMLNSC field holds as its value.
    fn add_pieces(&mut self, window: &Window, content: Content, text: Run) {
        match content {
            Content::Text if text.end > text.start => self.add_piece(window, &text.into(), false),
            Content::Pieces => {
                for piece in lexer::pieces(&window.bytes, text.start) {
                    if !(self.is_compact && matches!(piece.kind, PieceKind::Text | PieceKind::CData)) {
                        self.add_piece(window, &piece, false);
                    }
                }
            }
            _ => {}
        }
    }

    fn add_piece(&mut self, window: &Window, piece: &Piece, can_be_reparsed: bool) {
        let (option, compact_kind, kind) = match piece.kind {
            PieceKind::Space if self.is_compact => return,
            PieceKind::Space => (options::MIXED_CONTENT_RETAIN_ALL, xml::WHITE_SPACE, xml::WHITE_SPACE),
            PieceKind::Text => (options::MIXED_CONTENT_RETAIN_ALL, xmlnsc::VALUE, xml::CONTENT),
            PieceKind::CData => (options::MIXED_CONTENT_RETAIN_ALL, xmlnsc::CDATA_VALUE, xml::CDATA_SECTION),
            PieceKind::Comment => (options::COMMENTS_RETAIN_ALL, xmlnsc::COMMENT, xml::COMMENT),
            PieceKind::Instruction { .. } => (
                options::PROCESSING_INSTRUCTIONS_RETAIN_ALL,
                xmlnsc::PROCESSING_INSTRUCTION,
                xml::PROCESSING_INSTRUCTION,
            ),
        };
        if !self.document.retains(option) {
            return;
        }
        let name = match &piece.kind {
            PieceKind::Instruction { target } => self.builder.tree.plain_name(&text(window, target.clone())),
            _ => Name::NONE,
        };
        let value = match piece.inner.is_encoded {
            true => decoded(&mut self.scratch.text, |out| piece.decode(&window.bytes, out)),
            false => text(window, piece.inner.range()),
        };
        let kind = if self.is_compact { compact_kind } else { kind };
        if can_be_reparsed {
            let span = self.span(window.start + piece.start as u64, window.start + piece.end as u64);
            self.count_field();
            self.builder.add_spanned(name, kind, value.into(), span);
        } else {
            self.has_added = true;
            self.builder.add(name, kind, value.into());
        }
    }

    /// Whether the element is opaque, or inside one that is.
    #[cold]
    fn pass_opaque(&mut self, window: &Window, scanner: &Scanner, element: Element) -> Lexed<bool> {
        let (name, spelling) = (element.name, &scanner.tags[element.tag].spelling);
        if self.opaque.is_none() && !self.document.opaque.include(name, spelling, &self.builder.tree.names) {
            return Ok(false);
        }
        let start = window.start + element.start as u64;
        self.opaque.get_or_insert(OpaqueElement { name, start, open: 0 }).open += 1;
        if element.content != Content::Open {
            self.close_in_opaque(window.start + element.end as u64)?;
        }
        Ok(true)
    }

    #[cold]
    fn close_in_opaque(&mut self, end: u64) -> Lexed<()> {
        let Some(OpaqueElement { name, start, open }) = &mut self.opaque else { return Ok(()) };
        *open -= 1;
        if *open == 0 {
            let (name, start) = (*name, *start);
            let window = self.source.window(start, checked_value_len(end - start)?)?;
            let value = text(&window, (start - window.start) as usize..(end - window.start) as usize);
            let kind = if self.is_compact { xmlnsc::ASIS_ELEMENT_CONTENT } else { xml::ASIS_ELEMENT_CONTENT };
            self.builder.add_spanned(name, kind, value.into(), self.span(start, end));
            self.opaque = None;
            self.count_field();
        }
        Ok(())
    }

    /// Adds a field of the prolog, and a child for each part of it that is present.
    fn add_with_parts(&mut self, window: &Window, field: (&str, u32), parts: [(&str, u32, &Option<Range<usize>>); 3]) {
        let name = self.builder.tree.plain_name(field.0);
        let parent = self.builder.add(name, field.1, Default::default());
        self.builder.enter(parent);
        for (name, kind, range) in parts {
            if let Some(range) = range {
                let name = self.builder.tree.plain_name(name);
                self.builder.add(name, kind, text(window, range.clone()).into());
            }
        }
        self.builder.leave(0, 0);
        self.has_added = true;
    }
}

impl Sink for Build<'_, '_> {
    #[inline(always)]
    fn names(&mut self) -> &mut Names {
        &mut self.builder.tree.names
    }

    #[inline(always)]
    fn keeps_text(&self) -> bool {
        self.document.retains(options::MIXED_CONTENT_RETAIN_ALL)
    }

    #[inline(always)]
    fn is_done(&self, offset: u64) -> bool {
        offset >= self.limits.0
            && self.has_added
            && (self.scratch.open.is_empty() || offset >= self.limits.1)
            && self.opaque.is_none()
    }

    #[inline(always)]
    fn element(&mut self, window: &Window, scanner: &Scanner, element: &Element) -> Lexed<()> {
        if !self.document.opaque.is_empty() && self.pass_opaque(window, scanner, *element)? {
            return Ok(());
        }
        self.count_field();
        if self.is_compact && element.content != Content::Open {
            self.add_compact_leaf(window, scanner, element);
        } else {
            self.add_parent(window, scanner, element);
        }
        Ok(())
    }

    #[inline(always)]
    fn end(&mut self, window: &Window, end_tag: Range<usize>) -> Lexed<()> {
        let end = window.start + end_tag.end as u64;
        if self.opaque.is_some() {
            return self.close_in_opaque(end);
        }
        if let Some(outer) = self.scratch.open.pop() {
            (self.origin, self.state) = (outer.origin, outer.state);
            self.builder.leave(end, 0);
        }
        Ok(())
    }

    fn piece(&mut self, window: &Window, piece: &Piece, is_in_element: bool) {
        if self.opaque.is_none() {
            self.add_piece(window, piece, is_in_element);
        }
    }

    fn declaration(&mut self, window: &Window, declaration: &Declaration) {
        let parts = std::array::from_fn(|place| {
            let (part, value) = (&DECLARATION_PARTS[place], &declaration.parts[place]);
            if self.is_compact { (part.compact_name, xmlnsc::ATTRIBUTE, value) } else { ("", part.kind, value) }
        });
        let field = if self.is_compact { ("XmlDeclaration", xmlnsc::XML_DECLARATION) } else { ("", xml::XML_DECL) };
        self.add_with_parts(window, field, parts);
    }

    fn document_type(
        &mut self,
        window: &Window,
        DocumentType { name, public_id, system_id, subset, .. }: &DocumentType,
    ) {
        if !self.is_compact {
            let parts =
                [("", xml::PUBLIC_ID, public_id), ("", xml::SYSTEM_ID, system_id), ("", xml::INT_SUBSET, subset)];
            self.add_with_parts(window, (&text(window, name.clone()), xml::DOC_TYPE_DECL), parts);
        }
    }
}

/// The type of an attribute in XMLNSC.
#[inline(always)]
pub fn attribute_kind(attribute: &Attribute) -> u32 {
    match (attribute.is_declaration, attribute.is_single_quoted) {
        (true, _) => xmlnsc::NAMESPACE_DECL,
        (false, true) => xmlnsc::SINGLE_ATTRIBUTE,
        (false, false) => xmlnsc::ATTRIBUTE,
    }
}

/// The type and value of a leaf in XMLNSC.
#[inline(always)]
pub fn leaf_value(window: &Window, content: Content, text: Run, scratch: &mut Vec<u8>) -> (u32, Text) {
    match content {
        Content::Pieces => joined_pieces(window, text.start, scratch),
        _ => (xmlnsc::FIELD, run_value::<false>(window, text, scratch)),
    }
}

fn joined_pieces(window: &Window, start: usize, scratch: &mut Vec<u8>) -> (u32, Text) {
    let (mut has_text, mut has_cdata) = (false, false);
    let value = decoded(scratch, |out| {
        for piece in lexer::pieces(&window.bytes, start) {
            match piece.kind {
                PieceKind::Text => has_text = true,
                PieceKind::CData => has_cdata = true,
                _ => continue,
            }
            piece.decode(&window.bytes, out);
        }
    });
    match (has_text, has_cdata) {
        (_, false) => (xmlnsc::FIELD, value),
        (false, true) => (xmlnsc::CDATA_FIELD, value),
        (true, true) => (xmlnsc::HYBRID_FIELD, value),
    }
}

/// The usual value, which goes to its field by a path of its own: merged with the others, it would pass through memory.
#[inline(always)]
fn short_value(window: &Window, run: Run) -> Option<Text> {
    if run.is_encoded { None } else { Text::short_ascii(&window.bytes, run.range()) }
}

#[inline(always)]
pub fn run_value<const IN_ATTRIBUTE: bool>(window: &Window, run: Run, scratch: &mut Vec<u8>) -> Text {
    match run.is_encoded {
        true => decoded(scratch, |out| lexer::decode::<IN_ATTRIBUTE>(&window.bytes[run.range()], out)),
        false => text(window, run.range()),
    }
}

#[inline(always)]
fn text(window: &Window, range: Range<usize>) -> Text {
    window.text(range).expect("the lexer has checked that it is UTF-8")
}

#[inline(never)]
fn decoded(scratch: &mut Vec<u8>, decode: impl FnOnce(&mut Vec<u8>)) -> Text {
    scratch.clear();
    decode(scratch);
    Text::copied(scratch, 0..scratch.len()).expect("the lexer has checked that it is UTF-8")
}
