//! Moving about the tree, which opens gaps on the way.

use super::{Filter, Node, NodeId, Position, Tree, flag};
use crate::Result;
use crate::names::Name;

/// A list is searched from its start up to this many children, and past that through an index.
const WIDE: usize = 32;
const GLANCE_IF_INDEXED: usize = 2;

impl Tree {
    #[inline]
    pub fn first_child(&mut self, parent: NodeId) -> Result<Option<NodeId>> {
        self.forward(self.nodes[parent].first, &Filter::ANY)
    }

    #[inline]
    pub fn next_sibling(&mut self, node: NodeId) -> Result<Option<NodeId>> {
        self.forward(self.nodes[node].next, &Filter::ANY)
    }

    #[inline(always)]
    pub fn next_matching(&mut self, node: NodeId, filter: &Filter) -> Result<Option<NodeId>> {
        self.forward(self.nodes[node].next, filter)
    }

    /// The nearest match in a direction from `node`. LASTCHILD and PREVIOUSSIBLING search backwards.
    #[inline]
    pub fn neighbour(&mut self, node: NodeId, position: Position, filter: &Filter) -> Result<Option<NodeId>> {
        let field = &self.nodes[node];
        match position {
            Position::FirstChild => self.child(node, filter),
            Position::NextSibling => self.forward(field.next, filter),
            Position::LastChild => self.nth_last_child(node, filter, 1),
            Position::PreviousSibling => self.backward(field.previous, filter),
        }
    }

    /// The first child that matches.
    #[inline(always)]
    pub fn child(&mut self, parent: NodeId, filter: &Filter) -> Result<Option<NodeId>> {
        match self.glance(parent, |child| filter.matches(child)) {
            Some(settled) => Ok(settled.get()),
            None => self.search_nth(parent, filter, 1),
        }
    }

    /// The first child with a name.
    #[inline(always)]
    pub fn child_called(&mut self, parent: NodeId, name: Name) -> Result<Option<NodeId>> {
        match self.glance(parent, |child| child.name.bits() == name.bits()) {
            Some(settled) => Ok(settled.get()),
            None => self.nth_child_called(parent, name, 1),
        }
    }

    /// The first match, or the want of one, if the first few children in memory settle it.
    #[inline(always)]
    fn glance(&self, parent: NodeId, matches: impl Fn(&Node) -> bool) -> Option<NodeId> {
        let field = &self.nodes[parent];
        let (mut at, mut left) = (field.first, if field.is(flag::INDEXED) { GLANCE_IF_INDEXED } else { WIDE });
        while left > 0 {
            let child = &self.nodes[at];
            // The end of a list is the sentinel, which is free.
            if child.is(flag::GAP | flag::FREE) {
                return (at == NodeId::NONE).then_some(at);
            }
            if matches(child) {
                return Some(at);
            }
            (at, left) = (child.next, left - 1);
        }
        None
    }

    /// The first child with a name in no namespace.
    pub fn child_named(&mut self, parent: NodeId, name: &str) -> Result<Option<NodeId>> {
        let filter = Filter::named(self.plain_name(name));
        self.child(parent, &filter)
    }

    /// The `n`th child that matches, from 1.
    #[inline(always)]
    pub fn nth_child(&mut self, parent: NodeId, filter: &Filter, n: u64) -> Result<Option<NodeId>> {
        match self.answers.recall(parent, filter, n) {
            Some(child) => Ok(Some(child)),
            None => self.search_nth(parent, filter, n),
        }
    }

    pub fn nth_child_called(&mut self, parent: NodeId, name: Name, n: u64) -> Result<Option<NodeId>> {
        self.nth_child(parent, &Filter::named(name), n)
    }

    fn search_nth(&mut self, parent: NodeId, filter: &Filter, n: u64) -> Result<Option<NodeId>> {
        match self.scan(parent, filter, n)? {
            Scan::Found(child) => Ok(Some(child)),
            Scan::Counted(_) => Ok(None),
            Scan::Wide => self.indexed_nth(parent, filter, n),
        }
    }

    #[inline]
    pub fn nth_last_child(&mut self, parent: NodeId, filter: &Filter, n: u64) -> Result<Option<NodeId>> {
        let last = self.nodes[parent].last;
        if n == 1 && !self.nodes[last].is(flag::GAP | flag::FREE) && filter.matches(&self.nodes[last]) {
            return Ok(Some(last));
        }
        self.count_back(parent, filter, n)
    }

    fn count_back(&mut self, parent: NodeId, filter: &Filter, n: u64) -> Result<Option<NodeId>> {
        match self.count_children(parent, filter)?.checked_sub(n) {
            Some(before) => self.nth_child(parent, filter, before + 1),
            None => Ok(None),
        }
    }

    pub fn count_children(&mut self, parent: NodeId, filter: &Filter) -> Result<u64> {
        match self.scan(parent, filter, u64::MAX)? {
            Scan::Counted(count) => Ok(count),
            Scan::Found(_) | Scan::Wide => self.indexed_count(parent, filter),
        }
    }

    /// Looks for the `n`th match in a list that is short.
    #[inline]
    fn scan(&mut self, parent: NodeId, filter: &Filter, n: u64) -> Result<Scan> {
        if self.nodes[parent].is(flag::INDEXED) {
            return Ok(Scan::Wide);
        }
        let (mut at, mut matches, mut passed) = (self.nodes[parent].first, 0, 0);
        while let Some(id) = at.get() {
            let child = &self.nodes[id];
            if child.is(flag::PAGE) || passed == WIDE {
                return Ok(Scan::Wide);
            }
            if child.is(flag::UNREAD) {
                at = self.read_ahead(id)?;
                continue;
            }
            matches += u64::from(filter.matches(child));
            if matches == n {
                return Ok(Scan::Found(id));
            }
            (at, passed) = (child.next, passed + 1);
        }
        Ok(Scan::Counted(matches))
    }

    /// The first match at or after `at`.
    #[inline(always)]
    pub(super) fn forward(&mut self, at: NodeId, filter: &Filter) -> Result<Option<NodeId>> {
        let node = &self.nodes[at];
        if at == NodeId::NONE || !node.is(flag::GAP) && filter.matches(node) {
            return Ok(at.get());
        }
        self.search_forward(at, filter)
    }

    fn search_forward(&mut self, mut at: NodeId, filter: &Filter) -> Result<Option<NodeId>> {
        let mut reads = 0;
        while let Some(id) = at.get() {
            let node = &self.nodes[id];
            at = if node.is(flag::UNREAD) {
                self.read_towards(id, filter, 1, &mut reads)?
            } else if node.matches_in(filter) == 0 {
                node.next
            } else if node.is(flag::PAGE) {
                self.unfold(id)?.0
            } else {
                return Ok(Some(id));
            };
        }
        Ok(None)
    }

    /// The first match at or before `at`.
    fn backward(&mut self, mut at: NodeId, filter: &Filter) -> Result<Option<NodeId>> {
        while let Some(id) = at.get() {
            let node = &self.nodes[id];
            at = if node.is(flag::UNREAD) {
                // A gap is read from its front, so it is passed whole. It has a next sibling: we came from there.
                let (next, mut reads) = (node.next, 0);
                while self.nodes[self.nodes[next].previous].is(flag::UNREAD) {
                    self.read_towards(self.nodes[next].previous, filter, u64::MAX, &mut reads)?;
                }
                self.nodes[next].previous
            } else if node.matches_in(filter) == 0 {
                node.previous
            } else if node.is(flag::PAGE) {
                self.unfold(id)?.1
            } else {
                return Ok(Some(id));
            };
        }
        Ok(None)
    }
}

enum Scan {
    Found(NodeId),
    /// The list ended after so many matches.
    Counted(u64),
    Wide,
}
