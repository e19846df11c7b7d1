//! The packed form of finished fields: a few bytes for each name and type, then the value with its data type.
//!
//! It exists only in memory. What does not suit it (pages, long or rare values) stays a node, as a hidden child of
//! the page, in the order in which the bytes ask for it. After those, a hidden child keeps each reader alive that the
//! bytes name.

use chrono::{DateTime, Datelike, NaiveDate};

use super::page::Tally;
use super::{Arena, Node, NodeId, OriginId, Tree, flag};
use crate::domain::DomainId;
use crate::names::{Atom, Name};
use crate::{Bytes, Decimal, Text, Value, field_type};

/// Longer values are not copied.
const LONG_VALUE: usize = 4 << 10;
/// Deeper subtrees are not packed.
const MAX_DEPTH: usize = 100;

/// The low four bits of a field's first byte say what its value is.
mod tag {
    pub const NULL: u8 = 0;
    pub const FALSE: u8 = 1;
    pub const TRUE: u8 = 2;
    pub const INTEGER: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const DECIMAL: u8 = 5;
    pub const CHARACTER: u8 = 6;
    pub const BLOB: u8 = 7;
    pub const DATE: u8 = 8;
    pub const TIMESTAMP: u8 = 9;
    pub const HELD_VALUE: u8 = 10;
    pub const HELD_PAGE: u8 = 11;
    pub const END_OF_CHILDREN: u8 = 12;
    pub const UNREAD: u8 = 13;
    pub const HAS_CHILDREN: u8 = 1 << 4;
    /// The type is not the plain one for the value.
    pub const HAS_KIND: u8 = 1 << 5;
    /// The namespace is not that of the field before.
    pub const HAS_NAMESPACE: u8 = 1 << 6;
    /// The field has content flags, or another parser than the field before.
    pub const HAS_OWNER: u8 = 1 << 7;
}

fn plain_kind(value: &Value) -> u32 {
    if value.is_null() { field_type::NAME } else { field_type::NAME_VALUE }
}

/// Turns the high byte to the low end, where it takes one byte.
fn compact_kind(kind: u32) -> u64 {
    kind.rotate_left(8).into()
}

#[derive(Default)]
struct Packer {
    bytes: Vec<u8>,
    held: Vec<NodeId>,
    origins: Vec<OriginId>,
    namespace: Atom,
    domain: DomainId,
}

impl Packer {
    #[inline]
    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    #[inline]
    fn signed(&mut self, number: i64) {
        self.number(((number << 1) ^ (number >> 63)) as u64);
    }

    #[inline]
    fn run(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.bytes.extend_from_slice(bytes);
    }

    fn field(&mut self, nodes: &Arena, id: NodeId, depth: usize) -> Option<()> {
        let node = &nodes[id];
        if node.is(flag::PAGE) {
            self.held.push(id);
            self.bytes.push(tag::HELD_PAGE);
            return Some(());
        }
        if node.is(flag::UNREAD) {
            self.unread(node);
            return Some(());
        }
        // An unchanged body has to stay one, to be written as it arrived.
        if node.is_all(flag::PRISTINE | flag::WHOLE) {
            return None;
        }
        let head = self.bytes.len();
        self.bytes.push(0);
        let mut tags = self.value(id, &node.value);
        self.number(node.name.local.0.into());
        if node.kind != plain_kind(&node.value) {
            tags |= tag::HAS_KIND;
            self.number(compact_kind(node.kind));
        }
        if node.name.namespace != self.namespace {
            (tags, self.namespace) = (tags | tag::HAS_NAMESPACE, node.name.namespace);
            self.number(self.namespace.0.into());
        }
        if node.domain != self.domain || node.is(flag::CONTENT) {
            (tags, self.domain) = (tags | tag::HAS_OWNER, node.domain);
            let content = (node.flags & flag::CONTENT) >> flag::CONTENT.trailing_zeros();
            self.bytes.extend([self.domain.index() as u8, content as u8]);
        }
        if node.first != NodeId::NONE {
            tags |= tag::HAS_CHILDREN;
            let depth = depth.checked_sub(1)?;
            nodes.from(node.first).try_for_each(|child| self.field(nodes, child, depth))?;
            self.bytes.push(tag::END_OF_CHILDREN);
        }
        self.bytes[head] = tags;
        Some(())
    }

    fn unread(&mut self, gap: &Node) {
        self.bytes.extend([tag::UNREAD, gap.domain.index() as u8, gap.hint, gap.is(flag::PENDING).into()]);
        for number in [gap.origin.0.into(), gap.kind.into(), gap.start, gap.end] {
            self.number(number);
        }
        if self.origins.last() != Some(&gap.origin) {
            self.origins.push(gap.origin);
        }
    }

    #[inline]
    fn value(&mut self, id: NodeId, value: &Value) -> u8 {
        match value {
            Value::Null => tag::NULL,
            Value::Boolean(false) => tag::FALSE,
            Value::Boolean(true) => tag::TRUE,
            Value::Integer(integer) => {
                self.signed(*integer);
                tag::INTEGER
            }
            Value::Float(float) => {
                self.number(float.to_bits().swap_bytes());
                tag::FLOAT
            }
            Value::Decimal(decimal) if let Some((coefficient, scale)) = decimal.small_parts() => {
                self.signed(coefficient);
                self.signed(scale.into());
                tag::DECIMAL
            }
            Value::Character(text) if text.len() < LONG_VALUE => {
                self.run(text.as_bytes());
                tag::CHARACTER
            }
            Value::Blob(bytes) if bytes.len() < LONG_VALUE => {
                self.run(bytes);
                tag::BLOB
            }
            Value::Date(date) => {
                self.signed(date.num_days_from_ce().into());
                tag::DATE
            }
            Value::Timestamp(timestamp) => {
                self.signed(timestamp.and_utc().timestamp_micros());
                tag::TIMESTAMP
            }
            _ => {
                self.held.push(id);
                tag::HELD_VALUE
            }
        }
    }
}

struct Unpacker<'a> {
    page: &'a Bytes,
    bytes: &'a [u8],
    at: usize,
    namespace: Atom,
    domain: DomainId,
}

impl<'a> Unpacker<'a> {
    fn new(page: &'a Bytes, at: usize) -> Self {
        Self { page, bytes: page, at, namespace: Atom::EMPTY, domain: DomainId::NONE }
    }

    #[inline]
    fn byte(&mut self) -> u8 {
        self.at += 1;
        self.bytes[self.at - 1]
    }

    #[inline]
    fn number(&mut self) -> u64 {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = self.byte();
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return number;
            }
            shift += 7;
        }
    }

    #[inline]
    fn signed(&mut self) -> i64 {
        let number = self.number();
        (number >> 1) as i64 ^ -((number & 1) as i64)
    }

    #[inline]
    fn run(&mut self) -> std::ops::Range<usize> {
        let len = self.number() as usize;
        self.at += len;
        self.at - len..self.at
    }

    fn unread(&mut self) -> Node {
        let [domain, hint, is_pending] = [(); 3].map(|()| self.byte());
        let [origin, state, start, end] = [(); 4].map(|()| self.number());
        let (domain, origin) = (DomainId::at(domain), OriginId(origin as u32));
        let flags = flag::UNREAD | flag::SEAM | if is_pending == 0 { 0 } else { flag::PENDING };
        Node { kind: state as u32, flags, origin, domain, hint, start, end, ..Node::default() }
    }

    /// The value that `tags` announce; NULL if a hidden child holds it.
    #[inline]
    fn value(&mut self, tags: u8) -> Value {
        match tags & 0xF {
            tag::FALSE => false.into(),
            tag::TRUE => true.into(),
            tag::INTEGER => self.signed().into(),
            tag::FLOAT => f64::from_bits(self.number().swap_bytes()).into(),
            tag::DECIMAL => Decimal::new(self.signed(), self.signed() as i32).into(),
            tag::CHARACTER => Text::shared(self.page, self.run()).into(),
            tag::BLOB => self.page.slice(self.run()).into(),
            tag::DATE => NaiveDate::from_num_days_from_ce_opt(self.signed() as i32).into(),
            tag::TIMESTAMP => DateTime::from_timestamp_micros(self.signed())
                .map_or(Value::Null, |instant| Value::Timestamp(instant.naive_utc())),
            _ => Value::Null,
        }
    }

    #[inline]
    fn field(&mut self, tags: u8, value: Value) -> Node {
        let local = Atom(self.number() as u32);
        let kind = if tags & tag::HAS_KIND != 0 { (self.number() as u32).rotate_right(8) } else { plain_kind(&value) };
        if tags & tag::HAS_NAMESPACE != 0 {
            self.namespace = Atom(self.number() as u32);
        }
        let mut flags = 0;
        if tags & tag::HAS_OWNER != 0 {
            self.domain = DomainId::at(self.byte());
            flags = u32::from(self.byte()) << flag::CONTENT.trailing_zeros();
        }
        let name = Name { namespace: self.namespace, local };
        Node { name, kind, flags, domain: self.domain, value, ..Node::default() }
    }
}

impl Tree {
    /// Packs siblings from the start of `run` until they take `limit` bytes. Gives the loose page and their count.
    pub(super) fn pack(&mut self, run: &[NodeId], limit: usize) -> Option<(NodeId, usize)> {
        let (mut packer, mut tally) = (Packer::default(), Tally::default());
        for &sibling in run {
            let (bytes, held) = (packer.bytes.len(), packer.held.len());
            if packer.field(&self.nodes, sibling, MAX_DEPTH).is_none() || !tally.add(&self.nodes[sibling]) {
                packer.bytes.truncate(bytes);
                packer.held.truncate(held);
                break;
            }
            if packer.bytes.len() >= limit {
                break;
            }
        }
        let count = (tally.siblings > 0).then_some(tally.siblings)?;
        let (value, domain) = (tally.before(&packer.bytes), self.domain(run[0]));
        let page =
            self.nodes.add(Node { flags: flag::PAGE | flag::SEAM, kind: count, domain, value, ..Node::default() });
        for held in packer.held {
            if self.nodes[held].is(flag::PAGE) {
                self.clone_gap(held, page);
            } else {
                let value = self.nodes[held].value.detached();
                self.nodes.append(page, Node { value, ..Node::default() });
            }
        }
        packer.origins.sort_unstable_by_key(|origin| origin.0);
        packer.origins.dedup();
        for origin in packer.origins {
            self.nodes.append(page, Node { origin, ..Node::default() });
        }
        Some((page, count as usize))
    }

    /// Adds the siblings of a packed page to `holder`, each with `flags`.
    pub(super) fn unpack(&mut self, page: NodeId, holder: NodeId, flags: u32) {
        let (bytes, start) = self.nodes[page].page_bytes();
        let bytes = bytes.clone();
        let mut unpacker = Unpacker::new(&bytes, start);
        let (mut parent, mut held) = (holder, self.nodes[page].first);
        while unpacker.at < unpacker.bytes.len() {
            let tags = unpacker.byte();
            let value = match tags & 0xF {
                tag::END_OF_CHILDREN => {
                    parent = self.nodes[parent].parent;
                    continue;
                }
                tag::UNREAD => {
                    self.nodes.append(parent, unpacker.unread());
                    continue;
                }
                tag::HELD_PAGE => {
                    self.clone_gap(held, parent);
                    held = self.nodes[held].next;
                    continue;
                }
                tag::HELD_VALUE => {
                    let value = std::mem::take(&mut self.nodes[held].value);
                    held = self.nodes[held].next;
                    value
                }
                _ => unpacker.value(tags),
            };
            let mut node = unpacker.field(tags, value);
            node.flags |= flags;
            let id = self.nodes.append(parent, node);
            if tags & tag::HAS_CHILDREN != 0 {
                parent = id;
            }
        }
    }

    /// The children of `parent`, which are leaves of a few kinds with short values, as bytes that `add_packed`
    /// can give to any number of fields at the cost of one.
    pub(crate) fn packed_children(&mut self, parent: NodeId) -> PackedFields {
        let children: Vec<_> = self.resident_children(parent).collect();
        let (page, count) = self.pack(&children, usize::MAX).expect("there are children, and they are leaves");
        assert_eq!(count, children.len());
        let held = self.nodes.from(self.nodes[page].first).map(|held| self.nodes[held].value.clone()).collect();
        let packed = PackedFields { bytes: std::mem::take(&mut self.nodes[page].value), count: count as u32, held };
        self.free(page);
        packed
    }

    #[inline]
    pub(crate) fn add_packed(&mut self, parent: NodeId, fields: &PackedFields) {
        let (value, domain) = (fields.bytes.clone(), self.domain(parent));
        let page = Node { flags: flag::PAGE | flag::SEAM, kind: fields.count, domain, value, ..Node::default() };
        let page = self.nodes.append(parent, page);
        for value in &fields.held {
            self.nodes.append(page, Node { value: value.clone(), ..Node::default() });
        }
    }

    /// Whether the children of `parent` are still just `fields`.
    #[inline]
    pub(crate) fn has_only_packed(&self, parent: NodeId, fields: &PackedFields) -> bool {
        let only = &self.nodes[self.nodes[parent].first];
        only.is(flag::PAGE)
            && only.next == NodeId::NONE
            && matches!(&fields.bytes, Value::Blob(bytes) if std::ptr::eq(&bytes[..], &only.page_bytes().0[..]))
    }
}

/// See `packed_children`. It holds atoms, so it belongs to one tree.
pub(crate) struct PackedFields {
    bytes: Value,
    count: u32,
    held: Vec<Value>,
}
