//! Keeping the tree small: frees what nothing refers to, and folds away long runs of siblings.
//!
//! This is what lets a plain FOR over a huge message, or a loop that appends to a huge output, run in little
//! memory. A collection costs the fields in memory, and waits until their number has doubled.

use super::page::MIN_RUN;
use super::{Node, NodeId, Reference, Tree, flag};
use crate::Value;

/// The fields that may be in memory before any is folded. They fit a processor's second-level cache.
const FIRST_BUDGET: usize = 16 << 10;
/// After its pages have been opened this many times over, a program is taken to need more of them at once.
const PASSES_BEFORE_GROWING: usize = 3;
/// A page counts this many times if subscripts used less than this part of it.
const JUMP_COST: usize = 16;

pub(super) struct Collector {
    /// False for a tree whose references are not all known, as other threads hold some.
    enabled: bool,
    first_budget: usize,
    budget: usize,
    /// A collection is due when the fields, and `weight`, pass this.
    limit: usize,
    /// Values and bit streams added since the last collection, in units of one field's size.
    weight: usize,
    opened: Opened,
    /// Pages opened, since the budget last grew, at times when that was most of the work.
    churn: usize,
    pins: Vec<Reference>,
}

/// What has been opened since the last collection, and how many subscripts have been served.
#[derive(Default)]
struct Opened {
    pages: usize,
    siblings: usize,
    fields: usize,
    subscripts: usize,
}

impl Default for Collector {
    fn default() -> Self {
        let budget = FIRST_BUDGET;
        let pins = Vec::new();
        Self {
            enabled: true,
            first_budget: budget,
            budget,
            limit: budget,
            weight: 0,
            opened: Opened::default(),
            churn: 0,
            pins,
        }
    }
}

impl Tree {
    /// A tree that outlives messages and that threads take turns at. It frees at once what is removed, and folds
    /// nothing.
    pub fn shared() -> Self {
        Self { collector: Collector { enabled: false, ..Collector::default() }, ..Self::default() }
    }

    /// Sets how many fields may be in memory before any is folded. Results do not depend on it.
    pub fn set_budget(&mut self, fields: usize) {
        self.collector.first_budget = fields;
        (self.collector.budget, self.collector.limit) = (fields, fields);
    }

    #[inline]
    pub(super) fn collects(&self) -> bool {
        self.collector.enabled
    }

    pub(super) fn reset_collector(&mut self) {
        let collector = &mut self.collector;
        (collector.weight, collector.opened, collector.churn) = (0, Opened::default(), 0);
        collector.pins.clear();
        let budget = collector.first_budget;
        self.set_budget(budget);
    }

    /// Keeps a field through collections, until `unpin` is given what this returns.
    #[inline]
    pub fn pin(&mut self, node: NodeId) -> usize {
        self.collector.pins.push(self.reference(node));
        self.collector.pins.len() - 1
    }

    /// Undoes a `pin` and all later ones.
    #[inline]
    pub fn unpin(&mut self, mark: usize) {
        self.collector.pins.truncate(mark);
    }

    #[inline]
    pub(super) fn add_weight(&mut self, bytes: usize) {
        self.collector.weight += bytes / size_of::<Node>();
    }

    /// Accounts for a long value that is about to be stored.
    pub(super) fn weigh(&mut self, value: Value) -> Value {
        self.add_weight(value.byte_len());
        if self.collects() { value } else { value.detached() }
    }

    pub(super) fn unweigh(&mut self, value: &Value) {
        self.collector.weight = self.collector.weight.saturating_sub(value.byte_len() / size_of::<Node>());
    }

    pub(super) fn note_unfolded(&mut self, siblings: usize, fields: usize) {
        let opened = &mut self.collector.opened;
        opened.pages += 1;
        opened.siblings += siblings;
        opened.fields += fields;
    }

    #[inline]
    pub(super) fn note_subscript(&mut self) {
        self.collector.opened.subscripts += 1;
    }

    #[inline(always)]
    pub fn wants_collection(&self) -> bool {
        self.nodes.live + self.collector.weight > self.collector.limit
    }

    /// Frees the trees that neither `held` nor a pin reaches, and folds runs of siblings that they do not reach.
    /// Any other `NodeId` is void afterwards.
    #[cold]
    pub fn collect(&mut self, held: impl Iterator<Item = Reference>) {
        let mut marked = Vec::new();
        for reference in held.chain(self.collector.pins.clone()) {
            self.mark(self.resolve(reference).unwrap_or_default(), &mut marked);
        }
        let mut pending = Vec::new();
        for id in (1..self.nodes.used as u32).map(NodeId) {
            let node = &self.nodes[id];
            match (node.parent.get(), node.is(flag::FREE), node.is(flag::MARKED)) {
                (None, false, true) => pending.push(id),
                (None, false, false) => self.free(id),
                _ => {}
            }
        }
        let recent = self.indexes.iter().flat_map(|(&parent, index)| index.recent.map(|child| (parent, child)));
        for (parent, child) in recent.collect::<Vec<_>>() {
            if self.nodes[child].parent == parent && !self.nodes[child].is(flag::FREE) {
                self.mark(child, &mut marked);
            }
        }
        let mut run = Vec::new();
        while let Some(parent) = pending.pop() {
            self.fold_children(parent, &mut run);
            pending.extend(self.resident_children(parent).filter(|&child| self.may_have_children(child)));
        }
        for id in marked {
            self.nodes[id].flags &= !flag::MARKED;
        }
        let live = || self.nodes.nodes[..self.nodes.used].iter().filter(|node| !node.is(flag::FREE));
        let mut pages = 0;
        self.origins.retain(live().inspect(|node| pages += usize::from(node.is(flag::PAGE))).map(|node| node.origin));
        self.plan_next_collection(pages);
    }

    fn mark(&mut self, mut node: NodeId, marked: &mut Vec<NodeId>) {
        while node != NodeId::NONE && !self.nodes[node].is(flag::MARKED) {
            self.nodes[node].flags |= flag::MARKED;
            marked.push(node);
            node = self.nodes[node].parent;
        }
    }

    fn fold_children(&mut self, parent: NodeId, run: &mut Vec<NodeId>) {
        let mut at = self.nodes[parent].first;
        while at != NodeId::NONE {
            let folds = |node: &Node| !node.is(flag::GAP | flag::MARKED) && node.domain.may_fold(node.name, node.kind);
            run.clear();
            run.extend(self.nodes.from(at).take_while(|&child| folds(&self.nodes[child])));
            at = self.nodes[*run.last().unwrap_or(&at)].next;
            if self.is_worth_folding(run) {
                self.fold(run);
            }
        }
    }

    fn is_worth_folding(&self, run: &[NodeId]) -> bool {
        let [first, .., last] = run else { return false };
        let (first, last) = (&self.nodes[*first], &self.nodes[*last]);
        let spans_much = first.is(flag::SPANNED) && last.is(flag::SPANNED) && last.start > first.start + (16 << 10);
        run.len() >= MIN_RUN || spans_much
    }

    fn plan_next_collection(&mut self, pages: usize) {
        let collector = &mut self.collector;
        let opened = std::mem::take(&mut collector.opened);
        if opened.fields > collector.budget / 2 {
            let is_jumping = opened.subscripts >= opened.pages && opened.subscripts * JUMP_COST < opened.siblings;
            collector.churn += opened.pages * if is_jumping { JUMP_COST } else { 1 };
        }
        // Doubling bounds the work of parsing again, even for a program that jumps about.
        if collector.churn > PASSES_BEFORE_GROWING * pages {
            (collector.budget, collector.churn) = (2 * collector.budget, 0);
        }
        collector.weight = 0;
        let live = self.nodes.live;
        collector.limit = (live + live.max(collector.budget)).max(self.nodes.used / 2);
    }

    /// In a shared tree, forgets the names of deleted fields once they outnumber the rest.
    pub fn forget_unused_names(&mut self) {
        if self.collects() || self.names.len() <= super::NAMES_KEPT + 4 * self.nodes.used {
            return;
        }
        // Readers hold atoms, and a gap's state may too.
        if self.nodes.nodes.iter().any(|node| !node.is(flag::FREE) && node.origin != Default::default()) {
            return;
        }
        self.origins.clear();
        let old = self.replace_names();
        self.indexes.clear();
        for node in self.nodes.nodes.iter_mut().filter(|node| !node.is(flag::FREE)) {
            node.flags &= !(flag::INDEXED | flag::COUNTED);
            node.name.namespace = self.names.intern(old.text(node.name.namespace));
            node.name.local = self.names.intern(old.text(node.name.local));
        }
    }
}
