//! The slots that hold a tree's nodes, and the links between them. Nothing here does the bookkeeping of an edit.
//!
//! Free slots below `used` are chained by `next`. Those from `used` on have no `next`. No free slot owns memory.

use std::mem::{self, ManuallyDrop};
use std::ops::{Index, IndexMut};

use super::{Node, NodeId, flag};
use crate::Value;

/// The slots that are kept from one message to the next, and that are added when none is free.
const SLOTS_KEPT: usize = 64 << 10;
const SLOTS_AT_ONCE: usize = 64;
/// For each slot, as tidying looks at them all.
const FREES_BEFORE_TIDYING: usize = 8;

pub(super) struct Arena {
    /// The first is a sentinel that no reference matches.
    pub nodes: Vec<Node>,
    /// The slots from here on have not been used since the last reset.
    pub used: usize,
    free: NodeId,
    pub live: usize,
    /// The slots that have been freed since the free ones were last in order.
    freed: usize,
}

impl Default for Arena {
    fn default() -> Self {
        let sentinel = Node { generation: u32::MAX, flags: flag::FREE, ..Node::default() };
        Self { nodes: vec![sentinel], used: 1, free: NodeId::NONE, live: 0, freed: 0 }
    }
}

impl Index<NodeId> for Arena {
    type Output = Node;

    #[inline(always)]
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }
}

impl IndexMut<NodeId> for Arena {
    #[inline(always)]
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.0 as usize]
    }
}

impl Arena {
    #[inline(always)]
    pub fn add(&mut self, node: Node) -> NodeId {
        let node = ManuallyDrop::new(node);
        let id = self.vacant_slot();
        self.free = self[id].occupy(node);
        id
    }

    /// Adds `node` as the last child of `parent`.
    #[inline(always)]
    pub fn append(&mut self, parent: NodeId, node: Node) -> NodeId {
        self.append_and_get(parent, ManuallyDrop::new(node)).0
    }

    /// As `append`, for a `node` that has no value. That goes last and by itself, for the reason that `occupy` gives.
    #[inline(always)]
    pub fn append_with(&mut self, parent: NodeId, node: Node, value: ManuallyDrop<Value>) -> NodeId {
        let (id, slot) = self.append_and_get(parent, ManuallyDrop::new(node));
        mem::forget(mem::replace(&mut slot.value, ManuallyDrop::into_inner(value)));
        id
    }

    #[inline(always)]
    fn append_and_get(&mut self, parent: NodeId, mut node: ManuallyDrop<Node>) -> (NodeId, &mut Node) {
        let id = self.vacant_slot();
        // The vector's address and length would be loaded again after each store.
        let nodes = self.nodes.as_mut_slice();
        let above = &mut nodes[parent.0 as usize];
        (node.parent, node.previous) = (parent, mem::replace(&mut above.last, id));
        match node.previous.get() {
            Some(previous) => nodes[previous.0 as usize].next = id,
            None => above.first = id,
        }
        let slot = &mut nodes[id.0 as usize];
        self.free = slot.occupy(node);
        (id, slot)
    }

    #[inline(always)]
    fn vacant_slot(&mut self) -> NodeId {
        self.live += 1;
        if self.free != NodeId::NONE {
            return self.free;
        }
        let id = self.used;
        if id == self.nodes.len() {
            self.grow();
        }
        self.used = id + 1;
        NodeId(id as u32)
    }

    #[cold]
    fn grow(&mut self) {
        self.nodes.resize_with(self.used + SLOTS_AT_ONCE, || Node { flags: flag::FREE, ..Node::default() });
    }

    /// Frees `first`, the siblings after it and all under them, and tells `forget` of each that has an entry in a
    /// table. It uses no stack, as a program can nest fields without limit.
    ///
    /// The slots are used again in the same order, which keeps neighbours in the tree neighbours in memory.
    #[inline(always)]
    pub fn free_from(&mut self, first: NodeId, mut forget: impl FnMut(NodeId)) {
        let (nodes, mut at, mut freed) = (self.nodes.as_mut_slice(), first, 1);
        loop {
            let node = &mut nodes[at.0 as usize];
            if node.is(flag::INDEXED | flag::STAMPED) {
                forget(at);
            }
            node.vacate();
            at = if let Some(child) = node.first.get() {
                let last = node.last;
                nodes[last.0 as usize].next = mem::replace(&mut node.next, child);
                child
            } else if let Some(next) = node.next.get() {
                next
            } else {
                node.next = mem::replace(&mut self.free, first);
                break;
            };
            freed += 1;
        }
        self.live -= freed;
        self.freed += freed;
    }

    /// Now and then chains the free slots by their address again. Each freeing cuts the chain, and following one that
    /// has been shuffled misses the processor's cache at every link.
    pub fn tidy(&mut self) {
        if self.freed < FREES_BEFORE_TIDYING * self.used {
            return;
        }
        (self.free, self.freed) = (NodeId::NONE, 0);
        for (id, node) in self.nodes[..self.used].iter_mut().enumerate().skip(1).rev() {
            if node.is(flag::FREE) {
                node.next = mem::replace(&mut self.free, NodeId(id as u32));
            }
        }
    }

    pub fn clear(&mut self) {
        for node in &mut self.nodes[1..self.used] {
            node.vacate();
            node.next = NodeId::NONE;
        }
        (self.used, self.free, self.live, self.freed) = (1, NodeId::NONE, 0, 0);
        self.nodes.truncate(SLOTS_KEPT);
        self.nodes.shrink_to(SLOTS_KEPT);
    }

    /// Makes two children of `parent` neighbours. Either may be absent.
    #[inline(always)]
    pub fn bridge(&mut self, parent: NodeId, previous: NodeId, next: NodeId) {
        match previous.get() {
            Some(previous) => self[previous].next = next,
            None => self[parent].first = next,
        }
        match next.get() {
            Some(next) => self[next].previous = previous,
            None => self[parent].last = previous,
        }
    }

    /// `first` and the siblings after it that are in memory, gaps included.
    #[inline]
    pub fn from(&self, first: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(first.get(), |&id| self[id].next.get())
    }
}

impl Node {
    /// Fills this free slot, and gives the next one.
    ///
    /// A node that a panic might have to drop is put together on the stack and then copied, which stalls the
    /// processor. This one is written straight to its slot, a field at a time.
    #[inline(always)]
    fn occupy(&mut self, node: ManuallyDrop<Node>) -> NodeId {
        let next_free = mem::replace(&mut self.next, node.next);
        (self.parent, self.previous, self.first, self.last) = (node.parent, node.previous, node.first, node.last);
        (self.name, self.kind, self.flags, self.domain) = (node.name, node.kind, node.flags, node.domain);
        (self.origin, self.start, self.end, self.hint) = (node.origin, node.start, node.end, node.hint);
        mem::forget(mem::replace(&mut self.value, ManuallyDrop::into_inner(node).value));
        next_free
    }

    /// Makes this a free slot, which no reference matches.
    #[inline(always)]
    fn vacate(&mut self) {
        if self.value.may_own_memory() {
            self.value.clear();
        }
        self.flags = flag::FREE;
        self.generation = self.generation.wrapping_add(1);
    }
}
