//! Reading a list of children once, in constant memory, for writers and copies.
//!
//! A gap is not opened in place. Its fields are built apart and freed as they are passed, so the tree is no larger
//! after a walk than before.

use super::{Filter, NodeId, Tree, Unread, flag};
use crate::names::Name;
use crate::{Result, Value};

/// A child that it gives is good until the next is asked for, and can itself be walked once.
pub struct Walk {
    /// The next child of the list itself.
    at: NodeId,
    /// The parent of the fields being used up, and whether the walk made it.
    scratch: NodeId,
    owns_scratch: bool,
    /// The field last given from `scratch`.
    given: NodeId,
}

pub enum Met {
    Field(NodeId),
    /// Unparsed siblings. The walk goes on into them, unless `pass_unread` says that they have been dealt with.
    Unread(Unread),
}

impl Tree {
    #[inline]
    pub fn walk(&self, parent: NodeId) -> Walk {
        // Reading the rest in place finds where the field ends, which the walk that made it needs next.
        let node = &self.nodes[parent];
        if node.is(flag::SCRATCH) && self.nodes[node.last].is(flag::UNREAD) {
            return Walk { at: NodeId::NONE, scratch: parent, owns_scratch: false, given: NodeId::NONE };
        }
        self.walk_keeping(parent)
    }

    /// A walk that leaves the children of `parent` even where it came from another walk.
    #[inline]
    pub fn walk_keeping(&self, parent: NodeId) -> Walk {
        Walk { at: self.nodes[parent].first, scratch: NodeId::NONE, owns_scratch: false, given: NodeId::NONE }
    }
}

impl Walk {
    #[inline]
    pub fn next(&mut self, tree: &mut Tree) -> Result<Option<NodeId>> {
        loop {
            match self.step(tree)? {
                Some(gap) if tree.nodes[gap].is(flag::UNREAD) => {}
                field => return Ok(field),
            }
        }
    }

    /// The name and value of the next child, if it is in memory and has nothing else to it. Most children are such,
    /// and a loop over them need not change the tree. Otherwise the walk stays where it is.
    #[inline(always)]
    pub fn next_leaf<'t>(&mut self, tree: &'t Tree) -> Option<(Name, &'t Value)> {
        let node = &tree.nodes[self.at];
        (node.is_plain_leaf() && self.scratch == NodeId::NONE).then(|| {
            self.at = node.next;
            (node.name, &node.value)
        })
    }

    /// As `next`, but first offers each unread gap, which a writer may be able to write from its bytes.
    #[inline(always)]
    pub fn meet(&mut self, tree: &mut Tree) -> Result<Option<Met>> {
        let Some(met) = self.step(tree)? else { return Ok(None) };
        let node = &tree.nodes[met];
        Ok(Some(if node.is(flag::UNREAD) { Met::Unread(node.unread()) } else { Met::Field(met) }))
    }

    /// The next field, or the unread gap that is on offer.
    #[inline(always)]
    fn step(&mut self, tree: &mut Tree) -> Result<Option<NodeId>> {
        if self.scratch == NodeId::NONE {
            let Some(child) = self.at.get() else { return Ok(None) };
            let node = &tree.nodes[child];
            if !node.is(flag::GAP) {
                self.at = node.next;
                return Ok(Some(child));
            }
        }
        Ok(self.step_in_gap(tree)?.get())
    }

    /// Goes on after the unread siblings just met.
    pub fn pass_unread(&mut self, tree: &mut Tree) {
        if self.scratch == NodeId::NONE {
            self.at = tree.nodes[self.at].next;
        } else {
            tree.delete(tree.nodes[self.scratch].first);
        }
        self.given = NodeId::NONE;
    }

    fn step_in_gap(&mut self, tree: &mut Tree) -> Result<NodeId> {
        // While a gap is on offer, `given` is that gap.
        if self.scratch == NodeId::NONE {
            let gap = self.at;
            if tree.nodes[gap].is(flag::UNREAD) && self.given != gap {
                return self.offer(tree, gap);
            }
            (self.scratch, self.owns_scratch) = (tree.new_loose(Name::NONE, 0, tree.domain(gap)), true);
            self.given = tree.clone_gap(gap, self.scratch);
            self.at = tree.nodes[gap].next;
        }
        let given = std::mem::take(&mut self.given);
        // A gap is offered only where a list's content begins, as a writer may look at all of it before it declines.
        let mut is_at_start = given == NodeId::NONE;
        if given != NodeId::NONE && !tree.nodes[given].is(flag::GAP) {
            is_at_start = tree.domain(given).is_attribute(tree.kind(given));
            // The gap after a field may need that field to find where it begins.
            let next = tree.nodes[given].next;
            if tree.nodes[next].is(flag::UNREAD) {
                tree.settle(next)?;
            }
            tree.delete(given);
        }
        let first = tree.nodes[self.scratch].first;
        if is_at_start && tree.nodes[first].is(flag::UNREAD) {
            return self.offer(tree, first);
        }
        if let Some(child) = tree.forward(first, &Filter::ANY)? {
            tree.nodes[child].flags |= flag::SCRATCH;
            self.given = child;
            return Ok(child);
        }
        let scratch = std::mem::take(&mut self.scratch);
        if self.owns_scratch {
            tree.free(scratch);
        }
        Ok(self.step(tree)?.unwrap_or_default())
    }

    fn offer(&mut self, tree: &mut Tree, gap: NodeId) -> Result<NodeId> {
        tree.settle(gap)?;
        self.given = gap;
        Ok(gap)
    }
}
