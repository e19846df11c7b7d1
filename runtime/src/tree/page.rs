//! Pages: runs of siblings that are out of memory, but counted.
//!
//! A page's value starts with a tally of the names and types of its siblings, so a search passes over it without
//! opening it. Unchanged parsed siblings are folded to their place in the bit stream, and any others are packed.

use super::{Filter, Node, NodeId, Reach, Tree, flag};
use crate::names::{Atom, Name};
use crate::{Bytes, Exception, Result, Value};

/// A shorter run is not worth a page.
pub(super) const MIN_RUN: usize = 16;
/// A run with more names than this, such as the keys of a cache, stays in memory.
const MAX_LABELS: usize = 24;
const PAGE_BYTES: u64 = 64 << 10;
const PAGE_SIBLINGS: u32 = 512;
const LABEL_BYTES: usize = 16;

/// The siblings that a page is being made of.
#[derive(Default)]
pub(super) struct Tally {
    labels: Vec<(Name, u32, u32)>,
    pub siblings: u32,
}

impl Tally {
    /// Counts a sibling, unless that would take one label too many.
    #[inline]
    pub fn add(&mut self, node: &Node) -> bool {
        self.add_label(node.name, node.kind)
    }

    #[inline]
    fn add_label(&mut self, name: Name, kind: u32) -> bool {
        match self.labels.iter().position(|label| (label.0, label.1) == (name, kind)) {
            Some(known) => self.labels[known].2 += 1,
            None if self.labels.len() == MAX_LABELS => return false,
            None => self.labels.push((name, kind, 1)),
        }
        self.siblings += 1;
        true
    }

    /// The value of a page: this tally, and then `packed`.
    pub fn before(&self, packed: &[u8]) -> Value {
        let mut bytes = Vec::with_capacity(1 + LABEL_BYTES * self.labels.len() + packed.len());
        bytes.push(self.labels.len() as u8);
        for &(name, kind, count) in &self.labels {
            bytes.extend([name.namespace.0, name.local.0, kind, count].map(u32::to_le_bytes).as_flattened());
        }
        bytes.extend_from_slice(packed);
        bytes.into()
    }
}

impl Node {
    /// The bytes of a page, and where its tally ends.
    #[inline]
    pub(super) fn page_bytes(&self) -> (&Bytes, usize) {
        let Value::Blob(bytes) = &self.value else { unreachable!("a page's value is its bytes") };
        (bytes, 1 + LABEL_BYTES * usize::from(bytes[0]))
    }

    /// Gives the name, type and count of each kind of field that this field or page stands for.
    #[inline]
    pub(super) fn labels(&self, mut each: impl FnMut(Name, u32, u64)) {
        if !self.is(flag::PAGE) {
            return each(self.name, self.kind, 1);
        }
        let (bytes, end) = self.page_bytes();
        for label in bytes[1..end].as_chunks::<4>().0.as_chunks::<4>().0 {
            let [namespace, local, kind, count] = label.map(u32::from_le_bytes);
            each(Name { namespace: Atom(namespace), local: Atom(local) }, kind, count.into());
        }
    }

    /// How many matches this field or page stands for.
    #[inline]
    pub(super) fn matches_in(&self, filter: &Filter) -> u64 {
        let mut matches = 0;
        self.labels(|name, kind, count| matches += count * u64::from(filter.accepts(name, kind)));
        matches
    }

    fn can_be_reparsed(&self) -> bool {
        self.is_all(flag::PRISTINE | flag::SPANNED)
    }

    /// Whether parsing on from `first`, the start of an unbroken run, comes to this field within one page.
    fn shares_page_with(&self, first: &Node) -> bool {
        self.can_be_reparsed()
            && !self.is(flag::SEAM)
            && self.origin == first.origin
            && self.start < end_of_page(first.start)
    }
}

/// Pages grow with the bit stream, so that their number hardly does.
fn end_of_page(start: u64) -> u64 {
    start + PAGE_BYTES.max(start / 2048)
}

impl Tree {
    /// Folds what it can of `run`: consecutive siblings that nothing refers to or into.
    pub(super) fn fold(&mut self, mut run: &[NodeId]) {
        while !run.is_empty() {
            let folded = self.fold_to_source(run).or_else(|| self.fold_to_packed(run));
            run = match folded {
                Some(count) => &run[count..],
                // The last few of many different names would fit a tally, but only cost the list its index.
                None if run.len() < MIN_RUN + 4 * MAX_LABELS => return,
                None => &run[MIN_RUN..],
            };
        }
    }

    fn fold_to_source(&mut self, run: &[NodeId]) -> Option<usize> {
        if let Some(count) = self.extend_page_before(run) {
            return Some(count);
        }
        let first = &self.nodes[run[0]];
        let mut tally = Tally::default();
        if !(first.can_be_reparsed() && tally.add(first)) {
            return None;
        }
        let count = 1 + self.tally_on(&mut tally, first, &run[1..]);
        // A few large siblings are worth a page too.
        let is_large = self.nodes[run[count.min(run.len() - 1)]].start >= first.start + PAGE_BYTES / 4;
        if count < MIN_RUN.min(run.len()) && !is_large {
            return None;
        }
        let Node { origin, start, hint, domain, flags, .. } = *first;
        let (flags, kind, value) = (flag::PAGE | flags & flag::SEAM, tally.siblings, tally.before(&[]));
        let page = self.nodes.add(Node { origin, start, hint, domain, flags, kind, value, ..Node::default() });
        self.replace_run(&run[..count], page);
        Some(count)
    }

    /// Fills up the page before `run`, so that how often the tree is collected does not decide how many pages it has.
    fn extend_page_before(&mut self, run: &[NodeId]) -> Option<usize> {
        let before = self.nodes[run[0]].previous;
        let page = Some(&self.nodes[before]).filter(|page| page.is(flag::PAGE) && !page.is(flag::COUNTED))?;
        let mut tally = Tally { labels: Vec::new(), siblings: page.kind };
        page.labels(|name, kind, count| tally.labels.push((name, kind, count as u32)));
        let count = Some(self.tally_on(&mut tally, page, run)).filter(|&count| count > 0)?;
        let page = &mut self.nodes[before];
        (page.kind, page.value) = (tally.siblings, tally.before(&[]));
        self.free_run(&run[..count]);
        Some(count)
    }

    /// Counts as much of `run` as fits the page that starts with `first`.
    fn tally_on(&self, tally: &mut Tally, first: &Node, run: &[NodeId]) -> usize {
        run.iter().map(|&id| &self.nodes[id]).take_while(|node| node.shares_page_with(first) && tally.add(node)).count()
    }

    fn fold_to_packed(&mut self, run: &[NodeId]) -> Option<usize> {
        let mut names = Tally::default();
        let alike = run.iter().take(PAGE_SIBLINGS as usize).take_while(|&&id| names.add(&self.nodes[id])).count();
        if alike < run.len() && alike < 4 * MAX_LABELS {
            return None;
        }
        let (page, count) = self.pack(&run[..alike], PAGE_BYTES as usize)?;
        self.replace_run(&run[..count], page);
        Some(count)
    }

    fn replace_run(&mut self, run: &[NodeId], page: NodeId) {
        let Node { parent, previous, flags, .. } = self.nodes[run[0]];
        if flags & flag::COUNTED != 0 {
            self.drop_index(parent);
        }
        self.nodes[page].parent = parent;
        self.nodes.bridge(parent, previous, page);
        self.nodes.bridge(parent, page, run[0]);
        self.free_run(run);
    }

    fn free_run(&mut self, run: &[NodeId]) {
        let Node { parent, previous, .. } = self.nodes[run[0]];
        let next = std::mem::take(&mut self.nodes[run[run.len() - 1]].next);
        self.nodes.bridge(parent, previous, next);
        self.free_from(run[0]);
    }

    /// Reads up to a page of `gap` without building what is under each sibling, and stops early at the `n`th match.
    /// Gives what now stands where the gap began.
    pub(super) fn pass_page(&mut self, gap: NodeId, filter: &Filter, mut n: u64) -> Result<NodeId> {
        let Node { parent, previous, .. } = self.nodes[gap];
        if let Some(page) = self.pass_unbuilt(gap, filter, n)? {
            return Ok(page);
        }
        let mut passed: Vec<NodeId> = Vec::new();
        loop {
            let (sibling, stays) = match self.read(gap, Reach::Passing) {
                Ok(read) => read,
                Err(fault) if passed.is_empty() => return Err(fault),
                // The search may not need to go this far.
                Err(_) => break,
            };
            if !stays {
                break;
            }
            let node = &self.nodes[sibling];
            n -= u64::from(filter.matches(node));
            let is_full = passed.first().is_some_and(|&first| !node.shares_page_with(&self.nodes[first]));
            if n == 0 || !node.may_fold() || self.settle(gap).is_err() {
                break;
            }
            passed.push(sibling);
            if is_full || passed.len() >= 16 * PAGE_SIBLINGS as usize {
                break;
            }
        }
        if self.collects() && passed.len() > 1 {
            // The last is the one that did not fit; alone, it would be a page of its own.
            self.fold(&passed[..passed.len() - 1]);
        }
        Ok(previous.get().map_or(self.nodes[parent].first, |previous| self.nodes[previous].next))
    }

    /// Makes a page of the front of `gap` with no field built, if its reader can and enough stands before the `n`th
    /// match.
    fn pass_unbuilt(&mut self, gap: NodeId, filter: &Filter, mut n: u64) -> Result<Option<NodeId>> {
        if !self.collects() {
            return Ok(None);
        }
        let (from, mut tally) = (self.settle(gap)?, Tally::default());
        let Node { parent, previous, domain, flags, .. } = self.nodes[gap];
        let end = self.reader(from.origin).clone().pass(self, from, &mut |name, kind, start| {
            n -= u64::from(filter.accepts(name, kind));
            n > 0 && start < end_of_page(from.offset) && domain.may_fold(name, kind) && tally.add_label(name, kind)
        });
        let is_worth_a_page = |&end: &u64| tally.siblings as usize >= MIN_RUN || end >= from.offset + PAGE_BYTES / 4;
        let Some(end) = end.filter(is_worth_a_page) else { return Ok(None) };
        let (flags, kind, value) = (flag::PAGE | flags & flag::SEAM, tally.siblings, tally.before(&[]));
        let (origin, start, hint) = (from.origin, from.offset, from.hint);
        let page = self.nodes.add(Node { parent, origin, start, hint, domain, flags, kind, value, ..Node::default() });
        self.nodes.bridge(parent, previous, page);
        self.nodes.bridge(parent, page, gap);
        self.nodes[gap].start = end;
        self.nodes[gap].flags &= !flag::SEAM;
        self.stats.bytes_parsed += end - from.offset;
        Ok(Some(page))
    }

    /// Replaces `page` by its siblings, and gives the first and the last.
    pub(super) fn unfold(&mut self, page: NodeId) -> Result<(NodeId, NodeId)> {
        let Node { parent, previous, next, domain, flags, kind: siblings, .. } = self.nodes[page];
        let before = self.nodes.live;
        let holder = self.new_loose(Name::NONE, 0, domain);
        if self.nodes[page].origin == Default::default() {
            self.unpack(page, holder, self.nodes[parent].flags & flag::UNCHANGED);
        } else if let Err(fault) = self.reparse(page, holder) {
            self.free(holder);
            return Err(fault);
        }
        let (first, last) = (self.nodes[holder].first, self.nodes[holder].last);
        let mut at = first;
        while let Some(sibling) = at.get() {
            self.nodes[sibling].parent = parent;
            at = self.nodes[sibling].next;
        }
        self.nodes[first].flags |= flags & flag::SEAM;
        self.nodes.bridge(parent, previous, first);
        self.nodes.bridge(parent, last, next);
        if flags & flag::COUNTED != 0 {
            self.count_unfolded(page, first, last);
        }
        self.nodes[holder].first = NodeId::NONE;
        self.free(holder);
        self.free(page);
        let was_among_pages = self.nodes[previous].is(flag::PAGE) || self.nodes[next].is(flag::PAGE);
        self.note_unfolded(siblings as usize, self.nodes.live.saturating_sub(before), was_among_pages);
        Ok((first, last))
    }

    fn reparse(&mut self, page: NodeId, holder: NodeId) -> Result<()> {
        let Node { domain, kind: siblings, .. } = self.nodes[page];
        let gap = self.add_gap(holder, self.nodes[page].place().into(), domain, 0);
        let mut left = siblings;
        while left > 0 {
            let (first, stays) = self.read(gap, Reach::AtMost(left))?;
            left -= self.nodes.from(first).take_while(|&added| added != gap).count() as u32;
            match (stays, left) {
                (true, _) => {}
                (false, 0) => return Ok(()),
                (false, _) => {
                    return Err(Exception::parser(5285, "the message ends sooner than when it was first read"));
                }
            }
        }
        self.nodes.bridge(holder, self.nodes[gap].previous, NodeId::NONE);
        self.free(gap);
        Ok(())
    }

    /// Adds to `parent` a gap that stands for the same fields as `gap`.
    pub(super) fn clone_gap(&mut self, gap: NodeId, parent: NodeId) -> NodeId {
        let node = &self.nodes[gap];
        let Node { name, kind, origin, domain, hint, start, end, first, .. } = *node;
        let (flags, value) = (node.flags & (flag::GAP | flag::PENDING) | flag::SEAM, node.value.clone());
        let clone = Node { name, kind, flags, origin, domain, hint, start, end, value, ..Node::default() };
        let clone = self.nodes.append(parent, clone);
        let mut held = first;
        while held != NodeId::NONE {
            self.clone_gap(held, clone);
            held = self.nodes[held].next;
        }
        clone
    }
}
