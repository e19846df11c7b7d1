//! What a domain's [`Reader`] is asked for, and what it is given to add fields with.

use std::any::Any;
use std::mem::ManuallyDrop;

use super::{Node, NodeId, Tree, flag};
use crate::domain::{BitStream, DomainId};
use crate::names::Name;
use crate::{Result, Value};

/// A bit stream with the context in which a part of it is parsed, such as the namespaces in scope.
pub trait Reader: Any + Send + Sync {
    /// The bytes as they arrived.
    fn bit_stream(&self) -> &BitStream;

    /// MQ's Encoding of the bytes, where the domain has binary numbers.
    fn encoding(&self) -> Option<i64> {
        None
    }

    /// Adds the siblings at `from` to `builder`, and tells where their list goes on.
    ///
    /// Every field added has its final name, type and value, though its children may be left unread. A fault is
    /// returned only if it prevents adding the first sibling; a later one ends the reading, and is met again by
    /// whoever goes on from there.
    fn read(&self, builder: &mut Builder, from: Place, reach: Reach) -> Result<Rest>;

    /// Checks, without building it, the field that starts at `at`, and gives the offset after it.
    fn skip_field(&self, tree: &mut Tree, at: Place) -> Result<u64>;

    /// Checks, without building them, the siblings from `from` on, and gives the offset after their parent.
    fn skip_rest(&self, tree: &mut Tree, from: Place) -> Result<u64>;

    /// Checks, without building them, the siblings from `from` on, until `admit` refuses the name, type and offset of
    /// one. Gives the offset after the last one admitted; or nothing, and then they are read one by one.
    fn pass(&self, _: &mut Tree, _from: Place, _admit: &mut dyn FnMut(Name, u32, u64) -> bool) -> Option<u64> {
        None
    }

    /// Begins a copy of the parsed field at `span`, which has children: adds those that its start holds (such as
    /// attributes) to `builder`, and gives the rest, if any is left.
    fn reopen(&self, builder: &mut Builder, span: Span) -> Result<Option<Unread>>;
}

/// A reader in one tree's table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OriginId(pub(super) u32);

/// A place between two siblings in a bit stream. `state` and `hint` are the reader's own.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    pub origin: OriginId,
    pub offset: u64,
    /// 0 when a page is parsed again, which never goes as far as the end of its list.
    pub state: u32,
    pub hint: u8,
}

/// Where a field was parsed from. It is parsed again from `Place { origin, offset: start, state: 0, hint }`.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub origin: OriginId,
    pub start: u64,
    /// 0 until it is known.
    pub end: u64,
    pub hint: u8,
}

/// The content of an unread gap.
#[derive(Clone, Copy, Debug)]
pub struct Unread {
    pub place: Place,
    /// `place` is the start of the last sibling added, whose end is not known; the gap begins after that sibling.
    pub after_open_field: bool,
}

impl From<Place> for Unread {
    #[inline]
    fn from(place: Place) -> Self {
        Self { place, after_open_field: false }
    }
}

/// How much a reader is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// One sibling or more, with as much under them as is cheap.
    Ahead,
    /// One sibling or more, but no more than this, with as much under them as is cheap.
    AtMost(u32),
    /// Exactly one sibling, with as little under it as can be: it is being passed over.
    Passing,
}

/// What follows the siblings that a reader has added.
#[derive(Clone, Copy, Debug)]
pub enum Rest {
    Unread(Unread),
    /// The list has ended, and its parent ends at this offset.
    End(u64),
}

/// Adds parsed fields under a current parent.
pub struct Builder<'t> {
    /// For names and caches. The list being read must not be navigated meanwhile.
    pub tree: &'t mut Tree,
    pub(super) parent: NodeId,
    pub(super) domain: DomainId,
}

impl Builder<'_> {
    /// Adds a field that cannot be parsed again by itself, such as an attribute.
    #[inline(always)]
    pub fn add(&mut self, name: Name, kind: u32, value: Value) -> NodeId {
        self.add_field(name, kind, ManuallyDrop::new(value), None)
    }

    #[inline(always)]
    pub fn add_spanned(&mut self, name: Name, kind: u32, value: Value, span: Span) -> NodeId {
        self.add_field(name, kind, ManuallyDrop::new(value), Some(span))
    }

    #[inline(always)]
    fn add_field(&mut self, name: Name, kind: u32, value: ManuallyDrop<Value>, span: Option<Span>) -> NodeId {
        let mut node = Node { name, kind, flags: flag::PRISTINE, domain: self.domain, ..Node::default() };
        if let Some(Span { origin, start, end, hint }) = span {
            (node.origin, node.start, node.end, node.hint) = (origin, start, end, hint);
            node.flags |= flag::SPANNED;
        }
        self.tree.nodes.append_with(self.parent, node, value)
    }

    #[inline(always)]
    pub fn mark_parsed_empty(&mut self, node: NodeId) {
        self.tree.nodes[node].flags |= flag::PARSED_EMPTY;
    }

    #[inline(always)]
    pub fn mark_text_in_children(&mut self, node: NodeId) {
        self.tree.nodes[node].flags |= flag::TEXT_IN_CHILDREN;
    }

    /// Makes a field just added the current parent.
    #[inline(always)]
    pub fn enter(&mut self, node: NodeId) {
        self.parent = node;
    }

    /// Ends the current parent at offset `end`, with what the reader has learnt of it in `hint`.
    #[inline(always)]
    pub fn leave(&mut self, end: u64, hint: u8) {
        let node = &mut self.tree.nodes[self.parent];
        (node.end, node.hint) = (end, hint);
        self.parent = node.parent;
    }

    /// Leaves the current parent with the rest of its children unread.
    #[inline]
    pub fn leave_unread(&mut self, rest: Unread) {
        self.tree.add_gap(self.parent, rest, self.domain, flag::OWN);
        self.parent = self.tree.nodes[self.parent].parent;
    }

    /// The current parent.
    #[inline]
    pub fn parent(&self) -> NodeId {
        self.parent
    }
}
