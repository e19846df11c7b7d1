//! Keeping the tree small: frees what nothing refers to, and folds away long runs of siblings.
//!
//! This is what lets a plain FOR over a huge message, or a loop that appends to a huge output, run in little
//! memory. A collection costs the fields that it looks at, and the next waits until twice as many have been added.

use foldhash::HashMap;

use super::page::MIN_RUN;
use super::{Node, NodeId, Reference, Tree, flag};
use crate::Value;

/// The fields that may be in memory before any is folded.
const FIRST_BUDGET: usize = 16 << 10;
/// A program that does not look back gets this part of the budget, which fits a processor's second-level cache.
const STREAMING_SHARE: usize = 8;
/// After its pages have been opened this many times over, a program is taken to need more of them at once.
const PASSES_BEFORE_GROWING: usize = 3;
/// A page counts this many times if subscripts used less than this part of it.
const JUMP_COST: usize = 16;

/// An unchanged field parsed from fewer bytes than this is not searched for runs to fold.
const SMALL_SUBTREE: u64 = 2 << 10;
/// No reader goes so many bytes beyond what it was asked for.
const READ_AHEAD: u64 = 32 << 10;

pub(super) struct Collector {
    /// False for a tree whose references are not all known, as other threads hold some.
    enabled: bool,
    first_budget: usize,
    budget: usize,
    /// A collection is due when the fields, and `weight`, pass this.
    limit: usize,
    /// Values and bit streams added since the last collection, in units of one field's size.
    weight: usize,
    /// The same since the last sweep, and the fewest fields that there have been since then.
    unswept_weight: usize,
    swept_live: usize,
    opened: Opened,
    /// Pages opened, since the budget last grew, at times when that was most of the work.
    churn: usize,
    pins: Vec<Reference>,
    spared: Vec<Reference>,
    /// The long runs of pages that the last collection found, by their first. Only opening a page can break one.
    page_runs: HashMap<Reference, PageRun>,
}

#[derive(Clone, Copy)]
struct PageRun {
    last: NodeId,
    count: usize,
    /// The nodes that were looked at to find it.
    visited: usize,
}

/// One collection's way through the trees that are held.
#[derive(Default)]
struct Survey {
    pending: Vec<NodeId>,
    run: Vec<NodeId>,
    /// The fields and gaps that stay, of those looked at.
    visited: usize,
    pages: usize,
    page_runs: HashMap<Reference, PageRun>,
}

/// What has been opened since the last collection, and how many subscripts have been served.
#[derive(Default)]
struct Opened {
    pages: usize,
    siblings: usize,
    fields: usize,
    subscripts: usize,
    pages_for_subscripts: usize,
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
            unswept_weight: 0,
            swept_live: 0,
            opened: Opened::default(),
            churn: 0,
            pins,
            spared: Vec::new(),
            page_runs: HashMap::default(),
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

    /// Whether fields are staying in memory, as against passing through it.
    #[inline]
    pub(super) fn is_large(&self) -> bool {
        self.nodes.live > 4 * FIRST_BUDGET
    }

    #[inline]
    pub(super) fn collects(&self) -> bool {
        self.collector.enabled
    }

    pub(super) fn reset_collector(&mut self) {
        let collector = &mut self.collector;
        (collector.weight, collector.opened, collector.churn) = (0, Opened::default(), 0);
        (collector.unswept_weight, collector.swept_live) = (0, 0);
        collector.pins.clear();
        collector.page_runs.clear();
        let budget = collector.first_budget;
        self.set_budget(budget);
    }

    /// Keeps a field through collections, until `unpin` is given what this returns.
    #[inline]
    pub fn pin(&mut self, node: NodeId) -> usize {
        self.collector.pins.push(self.reference(node));
        self.collector.pins.len() - 1
    }

    /// Has the next collection leave everything under a field in memory, without looking at it.
    pub fn spare(&mut self, field: Reference) {
        self.collector.spared.push(field);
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

    /// Accounts for the value that a field has just been given.
    #[inline]
    pub(super) fn weigh(&mut self, node: NodeId) {
        self.add_weight(self.nodes[node].value.byte_len());
        if !self.collects() {
            self.nodes[node].value = self.nodes[node].value.detached();
        }
    }

    pub(super) fn unweigh(&mut self, value: &Value) {
        self.collector.weight = self.collector.weight.saturating_sub(value.byte_len() / size_of::<Node>());
    }

    pub(super) fn note_unfolded(&mut self, siblings: usize, fields: usize, was_among_pages: bool) {
        if was_among_pages {
            self.collector.page_runs.clear();
        }
        let opened = &mut self.collector.opened;
        opened.pages += 1;
        opened.siblings += siblings;
        opened.fields += fields;
    }

    #[inline]
    pub(super) fn note_subscript(&mut self, opened_page: bool) {
        self.collector.opened.pages_for_subscripts += usize::from(opened_page);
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
        let (mut marked, mut roots) = (Vec::new(), Vec::new());
        self.answers.forget();
        let spared = std::mem::take(&mut self.collector.spared);
        for reference in held.chain(self.collector.pins.clone()).chain(spared.iter().copied()) {
            roots.extend(self.mark(self.resolve(reference).unwrap_or_default(), &mut marked));
        }
        let recent = self.indexes.iter().flat_map(|(&parent, index)| index.recent.map(|child| (parent, child)));
        for (parent, child) in recent.collect::<Vec<_>>() {
            let node = &self.nodes[child];
            if node.parent == parent
                && !node.is(flag::FREE)
                && self.ancestors(parent).any(|above| self.nodes[above].is(flag::MARKED))
            {
                self.mark(child, &mut marked);
            }
        }
        let mut survey = Survey { pending: roots, ..Survey::default() };
        while let Some(parent) = survey.pending.pop() {
            if !spared.contains(&self.reference(parent)) {
                self.fold_children(parent, &mut survey);
            }
        }
        // Finding what is unreachable takes a look at every field, so it waits until folding is not enough.
        let Collector { budget, weight, unswept_weight, swept_live, .. } = &mut self.collector;
        *unswept_weight += std::mem::take(weight);
        if self.nodes.live + *unswept_weight >= *swept_live + (self.nodes.used / 4).max(*budget / 2) {
            self.sweep();
        }
        for id in marked {
            self.nodes[id].flags &= !flag::MARKED;
        }
        self.nodes.tidy();
        self.plan_next_collection(survey);
    }

    /// Marks a field and those above it, and gives their root if it was not marked before.
    fn mark(&mut self, mut node: NodeId, marked: &mut Vec<NodeId>) -> Option<NodeId> {
        while node != NodeId::NONE && !self.nodes[node].is(flag::MARKED) {
            self.nodes[node].flags |= flag::MARKED;
            marked.push(node);
            match self.nodes[node].parent.get() {
                Some(parent) => node = parent,
                None => return Some(node),
            }
        }
        None
    }

    /// Frees the loose trees that are not marked, and the readers that no field needs.
    fn sweep(&mut self) {
        let mut origins = self.origins.none_used();
        for id in (1..self.nodes.used as u32).map(NodeId) {
            let node = &self.nodes[id];
            if node.parent == NodeId::NONE && !node.is(flag::FREE | flag::MARKED) {
                self.free(id);
            } else if !node.is(flag::FREE) {
                // A reader kept by a tree that is freed further on waits for the next sweep.
                origins.add(node.origin);
            }
        }
        self.origins.retain(&origins);
        (self.collector.swept_live, self.collector.unswept_weight) = (self.nodes.live, 0);
    }

    fn fold_children(&mut self, parent: NodeId, survey: &mut Survey) {
        let mut at = self.nodes[parent].first;
        while at != NodeId::NONE {
            let folds = |node: &Node| !node.is(flag::MARKED) && node.may_fold();
            survey.run.clear();
            survey.run.extend(self.nodes.from(at).take_while(|&child| folds(&self.nodes[child])));
            at = self.nodes[survey.run.last().copied().unwrap_or_else(|| self.pages_from(at).last)].next;
            if self.is_worth_folding(&survey.run) && !self.is_read_ahead(&survey.run) {
                self.fold(&survey.run);
            }
        }
        at = self.nodes[parent].first;
        while at != NodeId::NONE {
            let (node, pages) = (&self.nodes[at], self.pages_from(at));
            survey.visited += pages.visited;
            survey.pages += pages.count;
            if pages.count >= MIN_RUN {
                survey.page_runs.insert(self.reference(at), pages);
            }
            let is_small = node.is_all(flag::PRISTINE | flag::SPANNED)
                && (node.start + 1..node.start + SMALL_SUBTREE).contains(&node.end);
            if node.first != NodeId::NONE && !node.is(flag::GAP) && !is_small {
                survey.pending.push(at);
            }
            at = self.nodes[pages.last].next;
        }
    }

    /// The pages that follow each other from `first` on. If that is no page, it is the last of none.
    #[inline]
    fn pages_from(&self, first: NodeId) -> PageRun {
        let mut run = PageRun { last: first, count: 0, visited: 1 };
        let mut at = first;
        while self.nodes[at].is(flag::PAGE) {
            let known = self.collector.page_runs.get(&self.reference(at));
            let (last, count) = known.map_or((at, 1), |known| (known.last, known.count));
            run = PageRun { last, count: run.count + count, visited: run.visited + usize::from(at != first) };
            at = self.nodes[last].next;
        }
        run
    }

    fn is_worth_folding(&self, run: &[NodeId]) -> bool {
        let [first, .., last] = run else { return false };
        let (first, last) = (&self.nodes[*first], &self.nodes[*last]);
        let spans_much = first.is(flag::SPANNED) && last.is(flag::SPANNED) && last.start > first.start + (16 << 10);
        run.len() >= MIN_RUN || spans_much
    }

    /// Whether `run` is the little that has been read beyond a field that is held, and so is about to be wanted.
    fn is_read_ahead(&self, run: &[NodeId]) -> bool {
        let (first, after) = (&self.nodes[run[0]], &self.nodes[self.nodes[run[run.len() - 1]].next]);
        self.nodes[first.previous].is(flag::MARKED)
            && first.is(flag::SPANNED)
            && after.is(flag::UNREAD)
            && after.start < first.start + READ_AHEAD
            && run.len() < self.collector.budget / STREAMING_SHARE
    }

    fn plan_next_collection(&mut self, survey: Survey) {
        let collector = &mut self.collector;
        let opened = std::mem::take(&mut collector.opened);
        if opened.fields > collector.budget / 2 {
            let is_jumping =
                2 * opened.pages_for_subscripts >= opened.pages && opened.subscripts * JUMP_COST < opened.siblings;
            collector.churn += opened.pages * if is_jumping { JUMP_COST } else { 1 };
        }
        // Doubling bounds the work of parsing again, even for a program that jumps about.
        if collector.churn > PASSES_BEFORE_GROWING * survey.pages {
            (collector.budget, collector.churn) = (2 * collector.budget, 0);
        }
        collector.swept_live = collector.swept_live.min(self.nodes.live);
        let is_streaming = opened.pages == 0 && collector.churn == 0 && collector.budget == collector.first_budget;
        let allowance = if is_streaming { collector.budget / STREAMING_SHARE } else { collector.budget };
        collector.limit = self.nodes.live + allowance.max(2 * survey.visited);
        collector.page_runs = survey.page_runs;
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
        self.answers.forget();
        for node in self.nodes.nodes.iter_mut().filter(|node| !node.is(flag::FREE)) {
            node.flags &= !(flag::INDEXED | flag::COUNTED);
            node.name.namespace = self.names.intern(old.text(node.name.namespace));
            node.name.local = self.names.intern(old.text(node.name.local));
        }
    }
}
