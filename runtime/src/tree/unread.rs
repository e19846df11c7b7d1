//! Parsing on demand: unread gaps, and the table of the readers that fill them.
//!
//! An unread gap runs from a place in a bit stream to the end of the field that was being parsed there. It holds
//! all that is needed to go on, so it can be copied, and survives any edit of its siblings.

use std::sync::Arc;

use super::{
    Builder, Filter, Node, NodeId, OriginId, ParserEvent, Place, Reach, Reader, Rest, Span, Tree, Unread, flag,
};
use crate::Result;
use crate::domain::{BitStream, DomainId};

/// A search that has read this often without a match stops building what it passes.
const READS_BEFORE_PASSING: u32 = 4;

type Skip = fn(&(dyn Reader + 'static), &mut Tree, Place) -> Result<u64>;

#[derive(Default)]
pub(super) struct Origins {
    readers: Vec<Option<Arc<dyn Reader>>>,
    free: Vec<OriginId>,
}

pub(super) struct UsedOrigins(Vec<bool>);

impl UsedOrigins {
    #[inline]
    pub fn add(&mut self, origin: OriginId) {
        self.0[origin.0 as usize] = true;
    }
}

impl Origins {
    pub fn clear(&mut self) {
        self.readers.clear();
        self.free.clear();
    }

    pub fn none_used(&self) -> UsedOrigins {
        UsedOrigins(vec![false; self.readers.len() + 1])
    }

    pub fn retain(&mut self, UsedOrigins(kept): &UsedOrigins) {
        for (place, reader) in self.readers.iter_mut().enumerate() {
            if !kept[place + 1] && reader.take().is_some() {
                self.free.push(OriginId(place as u32 + 1));
            }
        }
    }
}

impl Node {
    #[inline]
    pub(super) fn place(&self) -> Place {
        let state = if self.is(flag::UNREAD) { self.kind } else { 0 };
        Place { origin: self.origin, offset: self.start, state, hint: self.hint }
    }

    #[inline]
    pub(super) fn unread(&self) -> Unread {
        Unread { place: self.place(), after_open_field: self.is(flag::PENDING) }
    }

    #[inline]
    fn set_unread(&mut self, Unread { place, after_open_field }: Unread) {
        (self.origin, self.start, self.kind, self.hint) = (place.origin, place.offset, place.state, place.hint);
        self.flags = self.flags & !(flag::PENDING | flag::SEAM) | if after_open_field { flag::PENDING } else { 0 };
    }
}

impl Tree {
    /// Registers a reader. It is dropped once no field was parsed by it.
    pub fn add_origin(&mut self, reader: Arc<dyn Reader>) -> OriginId {
        self.add_weight(2 * size_of::<Node>());
        let Origins { readers, free } = &mut self.origins;
        match free.pop() {
            Some(origin) => {
                readers[origin.0 as usize - 1] = Some(reader);
                origin
            }
            None => {
                readers.push(Some(reader));
                OriginId(readers.len() as u32)
            }
        }
    }

    #[inline]
    pub fn reader(&self, origin: OriginId) -> &Arc<dyn Reader> {
        self.origins.readers[origin.0 as usize - 1].as_ref().expect("an origin lives as long as its fields")
    }

    /// Makes the childless `body` the root of what `reader` parses, from offset 0 in state 0. Reads nothing.
    pub fn set_body(&mut self, body: NodeId, reader: Arc<dyn Reader>) {
        self.add_weight(reader.bit_stream().source.weight());
        let origin = self.add_origin(reader);
        self.share_body(body, origin);
    }

    /// Gives the childless `parent` what `reader` adds, on demand. Unlike a body, it is never written as it arrived.
    pub(crate) fn add_unread(&mut self, parent: NodeId, reader: Arc<dyn Reader>) {
        let origin = self.add_origin(reader);
        self.add_gap(parent, Place { origin, ..Place::default() }.into(), self.domain(parent), 0);
    }

    pub(super) fn share_body(&mut self, body: NodeId, origin: OriginId) {
        self.touch(body);
        self.add_gap(body, Place { origin, ..Place::default() }.into(), self.domain(body), 0);
        let node = &mut self.nodes[body];
        node.origin = origin;
        node.flags = node.flags & !flag::SPANNED | flag::PRISTINE | flag::WHOLE;
    }

    /// The bytes that a body was parsed from, if nothing in it has changed.
    #[inline]
    pub fn unchanged_bit_stream(&self, body: NodeId) -> Option<&BitStream> {
        let node = &self.nodes[body];
        node.is_all(flag::PRISTINE | flag::WHOLE).then(|| self.reader(node.origin).bit_stream())
    }

    /// Whether an unchanged body is to be written with another Encoding than it was read with.
    pub(crate) fn changes_encoding(&mut self, body: NodeId, asked: i64) -> Result<bool> {
        let read = self.unchanged_bit_stream(body).and_then(|_| self.reader(self.nodes[body].origin).encoding());
        let Some(read) = read else { return Ok(false) };
        let written = if asked == 0 { self.encoding_of(body)?.1 } else { Some(asked) };
        Ok(written.is_some_and(|written| written != read))
    }

    /// Throws the first fault in the unread parts of a subtree, without building them.
    pub fn check_unread(&mut self, top: NodeId) -> Result<()> {
        let mut pending = vec![top];
        while let Some(node) = pending.pop() {
            if self.nodes[node].is(flag::UNREAD) {
                let from = self.settle(node)?;
                self.skip(node, from, Reader::skip_rest)?;
            } else {
                let known = pending.len();
                pending.extend(self.nodes.from(self.nodes[node].first));
                pending[known..].reverse();
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn add_gap(&mut self, parent: NodeId, unread: Unread, domain: DomainId, flags: u32) -> NodeId {
        let mut gap = Node { flags: flag::UNREAD | flags, domain, ..Node::default() };
        gap.set_unread(unread);
        self.nodes.append(parent, gap)
    }

    /// Gives `target`, which has no children, those of the unchanged `source`, by sharing their bytes.
    pub(super) fn share_children(&mut self, target: NodeId, source: NodeId) -> Result<()> {
        let Node { origin, start, end, hint, domain, .. } = self.nodes[source];
        let reader = self.reader(origin).clone();
        let builder = &mut Builder { tree: self, parent: target, domain };
        if let Some(rest) = reader.reopen(builder, Span { origin, start, end, hint })? {
            self.add_gap(target, rest, domain, 0);
        }
        Ok(())
    }

    /// Reads on in `gap`, and gives what now stands where it began.
    #[inline]
    pub(super) fn read_ahead(&mut self, gap: NodeId) -> Result<NodeId> {
        self.read(gap, Reach::Ahead).map(|(first, _)| first)
    }

    /// As `read_ahead`, on the way to the `n`th match. `reads` counts the calls of one search.
    pub(super) fn read_towards(&mut self, gap: NodeId, filter: &Filter, n: u64, reads: &mut u32) -> Result<NodeId> {
        *reads = reads.saturating_add(1);
        if *reads > READS_BEFORE_PASSING { self.pass_page(gap, filter, n) } else { self.read_ahead(gap) }
    }

    /// Gives what now stands where `gap` began, and whether the gap is still there.
    pub(super) fn read(&mut self, gap: NodeId, reach: Reach) -> Result<(NodeId, bool)> {
        let from = self.settle(gap)?;
        let Node { parent, previous, next, domain, flags, .. } = self.nodes[gap];
        let reader = self.reader(from.origin).clone();
        reader.bit_stream().source.set_frugal(self.is_large());

        // The reader appends, so the list is cut at the gap meanwhile.
        let last = self.nodes[parent].last;
        self.nodes.bridge(parent, previous, NodeId::NONE);
        let rest = reader.read(&mut Builder { tree: self, parent, domain }, from, reach);
        let added = self.nodes[parent].last;
        self.nodes.bridge(parent, added, gap);
        self.nodes[parent].last = last;

        let (reached, stays) = match rest.inspect_err(|_| self.note(domain, ParserEvent::FailedRead))? {
            Rest::Unread(rest) => {
                self.nodes[gap].set_unread(rest);
                (self.furthest_offset(added).max(rest.place.offset), true)
            }
            Rest::End(end) => {
                if flags & flag::OWN != 0 {
                    self.nodes[parent].end = end;
                }
                self.nodes.bridge(parent, added, next);
                self.free(gap);
                // The last field may have been left open, to be counted as it is read.
                let rest = &self.nodes[self.nodes[added].last];
                (if added != previous && rest.is(flag::UNREAD) { rest.start } else { end }, false)
            }
        };
        self.stats.bytes_parsed += reached.saturating_sub(from.offset);
        let first = previous.get().map_or(self.nodes[parent].first, |previous| self.nodes[previous].next);
        if let Some(first) = first.get() {
            self.nodes[first].flags |= flags & flag::SEAM;
        }
        Ok((first, stays))
    }

    /// Where reading stopped under a field that is still open.
    fn furthest_offset(&self, mut node: NodeId) -> u64 {
        let mut offset = 0;
        while self.nodes[node].is(flag::SPANNED)
            && self.nodes[node].end == 0
            && let gap = &self.nodes[self.nodes[node].last]
            && gap.is(flag::UNREAD)
        {
            (offset, node) = (gap.start, gap.previous);
        }
        offset
    }

    /// Where `gap` begins, which may take finding the end of the field before it.
    #[inline]
    pub(super) fn settle(&mut self, gap: NodeId) -> Result<Place> {
        let node = &self.nodes[gap];
        if node.is(flag::PENDING) {
            let (place, before) = (node.place(), &self.nodes[node.previous]);
            let end = if before.is(flag::SPANNED) && (before.origin, before.start) == (place.origin, place.offset) {
                self.end_of(node.previous)?
            } else {
                self.skip(gap, place, Reader::skip_field)?
            };
            let node = &mut self.nodes[gap];
            node.start = end;
            node.flags &= !flag::PENDING;
        }
        Ok(self.nodes[gap].place())
    }

    fn end_of(&mut self, field: NodeId) -> Result<u64> {
        let node = &self.nodes[field];
        if node.end == 0 {
            self.nodes[field].end = if self.nodes[node.last].is_all(flag::UNREAD | flag::OWN) {
                let from = self.settle(node.last)?;
                self.skip(field, from, Reader::skip_rest)?
            } else {
                self.skip(field, node.place(), Reader::skip_field)?
            };
        }
        Ok(self.nodes[field].end)
    }

    /// `node` is the field or gap for whose sake it is done.
    fn skip(&mut self, node: NodeId, from: Place, how: Skip) -> Result<u64> {
        let end = how(&*self.reader(from.origin).clone(), self, from);
        let end = end.inspect_err(|_| self.note(self.nodes[node].domain, ParserEvent::FailedRead))?;
        self.stats.bytes_parsed += end.saturating_sub(from.offset);
        Ok(end)
    }
}
