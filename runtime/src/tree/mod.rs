//! The message tree: every field that one thread is working on, in one arena.
//!
//! A list of children holds fields and *gaps*. A gap stands for siblings that are not in memory:
//!
//! - an *unread* gap is the part of a bit stream that its parser has not reached (`unread`);
//! - a *page* is a run of siblings folded away, to their place in the bit stream or to packed bytes (`page`).
//!
//! Navigation opens the gaps that it meets, so nothing outside this module and the writers ever sees one.
//!
//! A [`NodeId`] is good until the next `collect` or `reset`, or until its field is deleted. Whoever holds a field
//! for longer holds a [`Reference`], and names it to `collect`.

mod arena;
mod collect;
mod copy;
mod edit;
mod filter;
mod index;
mod navigate;
mod pack;
mod page;
mod reader;
mod stats;
mod survey;
mod unread;
mod walk;

use std::any::Any;
use std::sync::Arc;

use foldhash::HashMap;

pub use edit::Position;
pub use filter::Filter;
pub(crate) use pack::PackedFields;
pub use reader::{Builder, OriginId, Place, Reach, Reader, Rest, Span, Unread};
pub use stats::{FIELD_BYTES, ParserEvent, ParserWatch};
pub use survey::Remainder;
pub use walk::{Met, Walk};

use self::arena::Arena;
use crate::domain::{DomainId, JsonSettings};
use crate::models::Models;
use crate::names::{Atom, Name, Names};
use crate::{Exception, Result, Text, Value, field_type};

/// The deepest nesting of fields that is parsed, copied or written.
pub const MAX_DEPTH: usize = 1000;
/// The names that a tree keeps from one message to the next.
const NAMES_KEPT: usize = 16 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeId(u32);

impl NodeId {
    const NONE: Self = Self(0);

    #[inline(always)]
    fn get(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }
}

/// A hold on a field that notices when the field is deleted. The default refers to nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Reference(
    /// The node, and above it its generation: one word, so that it moves as one.
    u64,
);

mod flag {
    pub const UNREAD: u32 = 1 << 0;
    pub const PAGE: u32 = 1 << 1;
    pub const GAP: u32 = UNREAD | PAGE;
    pub const FREE: u32 = 1 << 2;
    /// A correlation name or ROW variable: deleting it only empties it.
    pub const ROOT: u32 = 1 << 3;
    /// Unchanged since it was parsed, and so is everything under it.
    pub const PRISTINE: u32 = 1 << 4;
    /// Unchanged since `watch`, and so is everything under it.
    pub const WATCHED: u32 = 1 << 5;
    pub const UNCHANGED: u32 = PRISTINE | WATCHED;
    /// Has an entry in `stamps`.
    pub const STAMPED: u32 = 1 << 6;
    /// Has an entry in `indexes`.
    pub const INDEXED: u32 = 1 << 7;
    /// Covered by its parent's index.
    pub const COUNTED: u32 = 1 << 8;
    /// `origin`, `start` and `hint` say where to parse it again; `end` is 0 until it is known.
    pub const SPANNED: u32 = 1 << 9;
    /// In the bit stream, it may not follow its previous sibling.
    pub const SEAM: u32 = 1 << 10;
    /// A body: `origin` is its whole bit stream.
    pub const WHOLE: u32 = 1 << 11;
    /// An unread gap whose `start` is that of the field before it, whose end is not yet known.
    pub const PENDING: u32 = 1 << 12;
    /// An unread gap that ends where its parent does; a copy's gap does not.
    pub const OWN: u32 = 1 << 13;
    /// Parsed from `<a/>` or `<a></a>`: reads as `''`, but is written as an empty tag.
    pub const PARSED_EMPTY: u32 = 1 << 14;
    /// Its value is the text of its children, as in XMLNS.
    pub const TEXT_IN_CHILDREN: u32 = 1 << 15;
    /// Made by a `Walk`, which frees it once it has been passed.
    pub const SCRATCH: u32 = 1 << 16;
    pub const MARKED: u32 = 1 << 17;
    /// The flags that are part of a field's content.
    pub const CONTENT: u32 = PARSED_EMPTY | TEXT_IN_CHILDREN;
}

/// What is 0 in most new nodes stands together, so that it is written at once.
#[derive(Clone, Default)]
#[repr(C)]
struct Node {
    value: Value,
    name: Name,
    /// The field type. An unread gap keeps its reader's state here, and a page its count of siblings.
    kind: u32,
    flags: u32,
    parent: NodeId,
    previous: NodeId,
    next: NodeId,
    first: NodeId,
    last: NodeId,
    origin: OriginId,
    start: u64,
    end: u64,
    generation: u32,
    domain: DomainId,
    hint: u8,
}

const _: () = assert!(size_of::<Node>() <= 88);

impl Node {
    #[inline(always)]
    fn is(&self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    #[inline(always)]
    fn is_all(&self, flags: u32) -> bool {
        self.flags & flags == flags
    }

    /// Whether it is just a name and a value, as most fields are.
    #[inline(always)]
    fn is_plain_leaf(&self) -> bool {
        self.kind == field_type::NAME_VALUE && self.first == NodeId::NONE && !self.is(flag::GAP | flag::CONTENT)
    }

    #[inline]
    fn may_fold(&self) -> bool {
        !self.is(flag::GAP) && self.domain.may_fold(self.name, self.kind)
    }
}

/// What a tree has done, for `--stats`.
#[derive(Clone, Copy, Debug, Default)]
pub struct TreeStats {
    /// The most fields that were in memory at once.
    pub peak_fields: usize,
    /// Bytes of bit stream that parsers have passed, counted again where they were parsed again.
    pub bytes_parsed: u64,
}

pub struct Tree {
    nodes: Arena,
    pub names: Names,
    pub json: JsonSettings,
    /// The schemas of the application that is running.
    pub models: Arc<Models>,
    origins: unread::Origins,
    indexes: HashMap<NodeId, index::ChildIndex>,
    answers: index::Answers,
    stamps: HashMap<NodeId, u64>,
    last_stamp: u64,
    collector: collect::Collector,
    caches: Vec<Option<Box<dyn Any + Send>>>,
    stats: TreeStats,
    parser_watch: Option<Arc<dyn ParserWatch>>,
    pub(crate) properties: Option<crate::message::PackedProperties>,
}

impl Default for Tree {
    fn default() -> Self {
        Self {
            nodes: Arena::default(),
            names: Names::default(),
            json: JsonSettings::default(),
            models: Models::none(),
            origins: Default::default(),
            indexes: HashMap::default(),
            answers: Default::default(),
            stamps: HashMap::default(),
            last_stamp: 0,
            collector: Default::default(),
            caches: Vec::new(),
            stats: TreeStats::default(),
            parser_watch: None,
            properties: None,
        }
    }
}

impl Tree {
    /// Frees every field, and keeps the memory for the next message.
    pub fn reset(&mut self) {
        self.stats = self.stats();
        self.nodes.clear();
        self.origins.clear();
        self.indexes.clear();
        self.answers.forget();
        self.stamps.clear();
        self.reset_collector();
        if self.names.len() > NAMES_KEPT {
            self.replace_names();
        }
    }

    /// Starts a new table of names, and forgets everything that held atoms of the old one.
    fn replace_names(&mut self) -> Names {
        self.caches.clear();
        self.properties = None;
        std::mem::take(&mut self.names)
    }

    pub fn stats(&self) -> TreeStats {
        TreeStats { peak_fields: self.stats.peak_fields.max(self.nodes.used - 1), ..self.stats }
    }

    /// The fields and gaps that are in memory now.
    pub fn live_fields(&self) -> usize {
        self.nodes.live
    }

    #[inline]
    pub fn reference(&self, node: NodeId) -> Reference {
        Reference(u64::from(node.0) | u64::from(self.nodes[node].generation) << 32)
    }

    /// The field that a reference holds, unless it has been deleted.
    #[inline(always)]
    pub fn resolve(&self, reference: Reference) -> Option<NodeId> {
        let (id, generation) = (NodeId(reference.0 as u32), (reference.0 >> 32) as u32);
        (self.nodes.nodes.get(id.0 as usize)?.generation == generation).then_some(id)
    }

    #[inline]
    pub fn name(&self, node: NodeId) -> Name {
        self.nodes[node].name
    }

    #[inline]
    pub fn local_name(&self, node: NodeId) -> &Text {
        self.names.text(self.name(node).local)
    }

    #[inline]
    pub fn namespace(&self, node: NodeId) -> &Text {
        self.names.text(self.name(node).namespace)
    }

    /// The field type.
    #[inline]
    pub fn kind(&self, node: NodeId) -> u32 {
        self.nodes[node].kind
    }

    /// The parser that owns the field.
    #[inline]
    pub fn domain(&self, node: NodeId) -> DomainId {
        self.nodes[node].domain
    }

    #[inline]
    pub fn parent(&self, node: NodeId) -> Option<NodeId> {
        self.nodes[node].parent.get()
    }

    /// `node` and the fields above it.
    pub fn ancestors(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(node), |&node| self.parent(node))
    }

    /// The value that ESQL reads.
    #[inline(always)]
    pub fn value(&mut self, node: NodeId) -> Result<Value> {
        let field = &self.nodes[node];
        if field.is(flag::TEXT_IN_CHILDREN) { self.text_of_children(node) } else { Ok(field.value.clone()) }
    }

    /// As `value`, straight into `slot`.
    #[inline(always)]
    pub fn read_value(&mut self, node: NodeId, slot: &mut Value) -> Result<()> {
        let field = &self.nodes[node];
        if field.is(flag::TEXT_IN_CHILDREN) {
            return self.text_of_children(node).map(|text| *slot = text);
        }
        slot.set(field.value.clone());
        Ok(())
    }

    /// The value that the field itself holds, which is what a writer writes.
    #[inline]
    pub fn own_value(&self, node: NodeId) -> &Value {
        &self.nodes[node].value
    }

    /// Whether the field was parsed from an empty element, and has been given no value since.
    #[inline]
    pub fn parsed_empty(&self, node: NodeId) -> bool {
        self.nodes[node].is(flag::PARSED_EMPTY)
    }

    /// False only if the field has no children. Parses nothing, so unread content counts.
    #[inline]
    pub fn may_have_children(&self, node: NodeId) -> bool {
        self.nodes[node].first != NodeId::NONE
    }

    /// The children that are in memory. Attributes always are.
    #[inline]
    pub fn resident_children(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.nodes.from(self.nodes[node].first).filter(|&child| !self.nodes[child].is(flag::GAP))
    }

    /// The attributes and namespace declarations of a parsed element, which stand before its other children.
    pub fn attributes(&self, element: NodeId) -> impl Iterator<Item = NodeId> {
        self.resident_children(element).take_while(|&child| self.domain(child).is_attribute(self.kind(child)))
    }

    /// Whether a field is an element, a member or a folder, as against an attribute, text or other markup.
    pub fn is_element(&self, node: NodeId) -> bool {
        let (domain, kind) = (self.domain(node), self.kind(node));
        domain.is_portable(kind) && !domain.is_attribute(kind)
    }

    fn text_of_children(&mut self, node: NodeId) -> Result<Value> {
        let mut text = Text::EMPTY;
        let mut walk = self.walk_keeping(node);
        while let Some(child) = walk.next(self)? {
            let child = &self.nodes[child];
            if child.domain.is_text_content(child.kind) {
                match &child.value {
                    Value::Character(part) if text.is_empty() => text = part.clone(),
                    Value::Character(part) => {
                        crate::source::checked_value_len((text.len() + part.len()) as u64)?;
                        text.push(part);
                    }
                    Value::Null => {}
                    typed => return Ok(typed.clone()),
                }
            }
        }
        Ok(text.into())
    }

    /// What a domain keeps from message to message, such as tables by atom. It is dropped with the names.
    #[inline]
    pub fn take_cache<T: Any + Send + Default>(&mut self, slot: CacheSlot) -> Box<T> {
        let kept = self.caches.get_mut(slot.0).and_then(Option::take);
        kept.and_then(|cache| cache.downcast().ok()).unwrap_or_default()
    }

    #[inline]
    pub fn keep_cache<T: Any + Send>(&mut self, slot: CacheSlot, cache: Box<T>) {
        if self.caches.len() <= slot.0 {
            self.caches.resize_with(slot.0 + 1, || None);
        }
        self.caches[slot.0] = Some(cache);
    }

    /// A name in no namespace.
    pub fn plain_name(&mut self, local: &str) -> Name {
        Name::plain(self.names.intern(local))
    }

    /// A new tree for a correlation name or a ROW variable.
    #[inline]
    pub fn new_root(&mut self, domain: DomainId) -> NodeId {
        let name = Name::plain(Atom::ROOT);
        self.nodes.add(Node { name, kind: field_type::NAME, flags: flag::ROOT, domain, ..Node::default() })
    }

    /// A new field with no parent.
    #[inline]
    pub fn new_loose(&mut self, name: Name, kind: u32, domain: DomainId) -> NodeId {
        self.nodes.add(Node { name, kind, domain, ..Node::default() })
    }
}

/// Where a domain's reader or writer keeps its cache.
#[derive(Clone, Copy)]
pub struct CacheSlot(usize);

impl CacheSlot {
    pub const fn reader(domain: DomainId) -> Self {
        Self(2 * domain.index())
    }

    pub const fn writer(domain: DomainId) -> Self {
        Self(2 * domain.index() + 1)
    }
}

/// Refuses to go deeper than `MAX_DEPTH`.
#[inline]
pub fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(Exception::recoverable(5285, "the fields are nested more than 1000 deep"));
    }
    Ok(())
}
