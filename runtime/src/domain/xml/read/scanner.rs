//! The one loop that checks a document, from any place between two siblings, and hands its items to a [`Sink`].
//!
//! A sink sees only whole, checked items, so nothing is ever taken back.

use std::ops::Range;

use super::dtd::{self, DocumentType};
use super::element::{Attribute, Content, Element};
use super::fault::{LOOKAHEAD, Lexed, expected, in_windows, malformed};
use super::lexer::{self, Piece, PieceKind, Run};
use super::prolog::{self, Declaration};
use super::scope::{Scope, Scopes};
use super::tags::{Step, TAG_BITS, TagId, Tags};
use crate::domain::xml::chars::skip_space;
use crate::names::Names;
use crate::source::{Source, Window};
use crate::tree::MAX_DEPTH;

/// What a gap remembers: the tag and depth of its parent or, at depth 0, how far the document has come.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct State(pub u32);

impl State {
    pub const START: Self = Self(0);
    const BEFORE_DOCTYPE: Self = Self(1);
    const BEFORE_ROOT: Self = Self(2);
    pub const AFTER_ROOT: Self = Self(3);

    #[inline(always)]
    pub fn inside(tag: TagId, depth: usize) -> Self {
        Self((depth as u32) << TAG_BITS | tag.0)
    }

    #[inline]
    pub fn depth(self) -> usize {
        (self.0 >> TAG_BITS) as usize
    }
}

const _: () = assert!(MAX_DEPTH < 1 << (32 - TAG_BITS));

/// Where a scan begins.
#[derive(Clone, Copy)]
pub enum Start {
    /// In a list, which is scanned up to its end.
    List(State),
    /// At a field whose parent is not known. The sink stops the scan before the parent's end.
    Field { depth: usize },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// The sink wants no more.
    Paused,
    /// The list has ended.
    Ended,
}

pub trait Sink {
    fn names(&mut self) -> &mut Names;

    /// Whether text beside child elements is wanted.
    #[inline(always)]
    fn keeps_text(&self) -> bool {
        false
    }

    /// Asked before each item.
    #[inline(always)]
    fn is_done(&self, _offset: u64) -> bool {
        false
    }

    fn element(&mut self, window: &Window, scanner: &Scanner, element: &Element) -> Lexed<()>;

    /// The end tag of an element that this sink was given.
    fn end(&mut self, window: &Window, end_tag: Range<usize>) -> Lexed<()>;

    fn piece(&mut self, _: &Window, _: &Piece, _is_in_element: bool) {}

    fn declaration(&mut self, _: &Window, _: &Declaration) {}

    fn document_type(&mut self, _: &Window, _: &DocumentType) {}

    /// The offsets that follow are in another window, if there are any.
    #[inline(always)]
    fn leave_window(&mut self, _: &Window) -> Lexed<()> {
        Ok(())
    }
}

/// Kept by a tree for as long as its names are, since the states of its gaps name tags.
#[derive(Default)]
pub struct Scanner {
    pub tags: Tags,
    pub scopes: Scopes,
    /// Those of the element last lexed.
    pub attributes: Vec<Attribute>,
    /// The open elements, from the parent of the list on, and whether each has a scope of its own.
    open: Vec<(TagId, bool)>,
    /// The open elements, from the root on.
    pub depth: usize,
    /// The state outside the root element, if the scan began there.
    pub outside: Option<State>,
    /// What the next start tag follows.
    pub(super) last: (TagId, Step),
}

impl Scanner {
    /// Scans from `offset`, which is left after the last whole item, also on a fault.
    #[inline(always)]
    pub fn scan(
        &mut self,
        source: &Source,
        scope: &Scope,
        start: Start,
        offset: &mut u64,
        sink: &mut impl Sink,
    ) -> Lexed<Ending> {
        let (parent, depth, outside) = match start {
            Start::List(state) if state.depth() == 0 => (TagId::default(), 0, Some(state)),
            Start::List(state) => (TagId(state.0 & ((1 << TAG_BITS) - 1)), state.depth(), None),
            Start::Field { depth } => (TagId::default(), depth, None),
        };
        (self.last, self.depth, self.outside) = ((parent, Step::FirstChild), depth, outside);
        self.open.clear();
        if outside.is_none() {
            self.open.push((parent, false));
        }
        self.scopes.start_in(scope);
        in_windows(source, offset, |window, resume| {
            // An item that is lexed again must not enter its scope twice.
            let outcome = self.scan_window(window, resume, sink);
            self.scopes.leave_to(self.open.iter().filter(|open| open.1).count());
            sink.leave_window(window)?;
            outcome
        })
    }

    #[inline(never)]
    fn scan_window(&mut self, window: &Window, resume: &mut usize, sink: &mut impl Sink) -> Lexed<Ending> {
        let bytes: &[u8] = &window.bytes;
        while !sink.is_done(window.start + *resume as u64) {
            let mut at = *resume;
            if let Some(&(parent, declares)) = self.open.last() {
                if bytes.get(at) != Some(&b'<') {
                    let text = lexer::text(bytes, at)?;
                    at = text.end;
                    if sink.keeps_text() && at < bytes.len() {
                        sink.piece(window, &text.into(), true);
                        *resume = at;
                        continue;
                    }
                }
                match bytes.get(at + 1) {
                    Some(b'/') => {
                        *resume = self.end_tag(bytes, at, parent)?;
                        self.open.pop();
                        if self.open.is_empty() && self.outside.is_none() {
                            return Ok(Ending::Ended);
                        }
                        sink.end(window, at..*resume)?;
                        self.depth -= 1;
                        self.close(parent, declares);
                        continue;
                    }
                    Some(b'!' | b'?') => {
                        let piece = lexer::markup(bytes, at)?;
                        sink.piece(window, &piece, true);
                        *resume = piece.end;
                        continue;
                    }
                    Some(_) => {}
                    None => return Err(self.unclosed(bytes, parent)),
                }
            } else if at == bytes.len() && window.is_last && self.outside == Some(State::AFTER_ROOT) {
                return Ok(Ending::Ended);
            } else if let Some(end) = self.outside_root(window, at, sink)? {
                *resume = end;
                continue;
            }
            let element = self.element(bytes, at, sink.names())?;
            if self.depth == MAX_DEPTH {
                return Err(malformed(at, format!("the elements are nested more than {MAX_DEPTH} deep")));
            }
            sink.element(window, self, &element)?;
            *resume = element.end;
            if element.content == Content::Open {
                self.open.push((element.tag, element.declares));
                (self.depth, self.last) = (self.depth + 1, (element.tag, Step::FirstChild));
                if sink.keeps_text() {
                    *resume = element.text.start;
                }
            } else {
                self.close(element.tag, element.declares);
            }
        }
        Ok(Ending::Paused)
    }

    #[inline(always)]
    fn close(&mut self, tag: TagId, declares: bool) {
        self.last = (tag, Step::NextSibling);
        if declares {
            self.scopes.leave();
        }
        if self.open.is_empty() {
            self.outside = Some(State::AFTER_ROOT);
        }
    }

    /// Passes the item at `at` and gives its end, unless the root element starts there.
    #[inline(never)]
    fn outside_root(&mut self, window: &Window, at: usize, sink: &mut impl Sink) -> Lexed<Option<usize>> {
        let (bytes, state) = (&window.bytes[..], self.outside.unwrap_or_default());
        let space_end = skip_space(bytes, at);
        if !window.is_last && space_end + LOOKAHEAD > bytes.len() {
            return Err(expected(bytes, bytes.len(), "more"));
        }
        if state == State::START {
            let mut end = prolog::after_byte_order_mark(bytes);
            if let Some(declaration) = prolog::declaration(bytes, end)? {
                sink.declaration(window, &declaration);
                end = declaration.end;
            }
            self.outside = Some(State::BEFORE_DOCTYPE);
            return Ok(Some(end));
        }
        let piece = match bytes[at..] {
            _ if space_end > at => {
                Piece { kind: PieceKind::Space, ..Run { end: space_end, is_encoded: true, ..Run::empty(at) }.into() }
            }
            [b'<', b'?', ..] | [b'<', b'!', b'-', ..] => lexer::markup(bytes, at)?,
            [b'<', b'!', b'D', ..] if state == State::BEFORE_DOCTYPE => {
                let document_type = dtd::document_type(bytes, at)?;
                sink.document_type(window, &document_type);
                self.outside = Some(State::BEFORE_ROOT);
                return Ok(Some(document_type.end));
            }
            _ if state == State::AFTER_ROOT => {
                return Err(malformed(at, "only comments and processing instructions may follow the root element"));
            }
            [b'<', ..] => return Ok(None),
            _ => return Err(expected(bytes, at, "the root element")),
        };
        sink.piece(window, &piece, false);
        Ok(Some(piece.end))
    }
}
