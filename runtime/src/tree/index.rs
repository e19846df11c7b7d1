//! The index of a wide list of children. It makes `Item[i]`, CARDINALITY and `cache.{key}` take amortised
//! constant time.
//!
//! An index covers the children from the first up to `upto`, each marked `COUNTED`, and never an unread gap. It
//! catches up when it is asked, so parsing and appending pay nothing for it.

use foldhash::HashMap;

use super::{Arena, Filter, NodeId, Tree, flag};
use crate::Result;
use crate::names::{Atom, Name};

const CURSORS_KEPT: usize = 8;

#[derive(Default)]
pub(super) struct ChildIndex {
    upto: NodeId,
    /// How many children and pages are covered.
    covered: u64,
    by_name: HashMap<Atom, Named>,
    cursors: Vec<Cursor>,
    /// The last few children found, which the collector leaves in memory.
    pub recent: [NodeId; 4],
}

/// The children that share a local name.
struct Named {
    /// The first of them, or the page that holds it. Absent when an edit has lost it.
    first: NodeId,
    count: u64,
    /// Their full name and type, if all have the same.
    label: Option<(Name, u32)>,
}

/// The last subscript used with a filter.
struct Cursor {
    filter: Filter,
    total: u64,
    /// A child, and the count of matches before it. Absent when an edit has lost the place.
    at: NodeId,
    before: u64,
    /// Steps taken since `table` was built or lost. Once they would have paid for building it, it is built.
    walked: u64,
    /// Each child or page that matches, with the count of matches before it. The first match of a page that has
    /// been opened since stands for them all.
    table: Vec<(NodeId, u64)>,
}

impl Cursor {
    fn forget_table(&mut self) {
        self.table.clear();
        self.walked = 0;
    }

    /// Puts `new` in the table for `old`, which has as many matches before it.
    fn replace_entry(&mut self, old: NodeId, new: NodeId) {
        // The table is searched from the cursor, as that is nearly always where `old` is.
        let near = self.table.partition_point(|&(_, before)| before < self.before);
        let (earlier, later) = self.table.split_at_mut(near);
        if let Some(entry) = later.iter_mut().chain(earlier).find(|entry| entry.0 == old) {
            entry.0 = new;
        }
    }

    /// Starts from wherever is nearest to the `n`th match: where it is, either end, or an entry of the table.
    #[inline]
    fn approach(&mut self, n: u64, first: NodeId, last: (NodeId, u64)) {
        let distance = if self.at == NodeId::NONE { u64::MAX } else { (self.before + 1).abs_diff(n) };
        if distance <= 1 {
            return;
        }
        let entry = match self.table.len() as u64 {
            0 => (first, 0),
            len if len == self.total => self.table[n as usize - 1],
            _ => self.table[self.table.partition_point(|&(_, before)| before < n) - 1],
        };
        let from_entry = n - 1 - entry.1;
        if self.table.is_empty() && self.total - n < distance.min(from_entry) {
            (self.at, self.before) = last;
        } else if from_entry < distance {
            (self.at, self.before) = entry;
        }
    }
}

/// The last few subscripts that indexes have answered, as a run of statements often repeats `Item[i]`. They are
/// forgotten at any change to an index, other than its catching up.
#[derive(Default)]
pub(super) struct Answers {
    kept: Vec<(NodeId, u64, Filter, NodeId)>,
    oldest: usize,
}

impl Answers {
    const KEPT: usize = 4;

    #[inline(always)]
    pub fn recall(&self, parent: NodeId, filter: &Filter, n: u64) -> Option<NodeId> {
        self.kept.iter().find(|kept| (kept.0, kept.1) == (parent, n) && kept.2 == *filter).map(|kept| kept.3)
    }

    #[inline]
    fn keep(&mut self, parent: NodeId, filter: &Filter, n: u64, child: NodeId) {
        let answer = (parent, n, *filter, child);
        if self.kept.len() < Self::KEPT {
            return self.kept.push(answer);
        }
        self.kept[self.oldest] = answer;
        self.oldest = (self.oldest + 1) % Self::KEPT;
    }

    #[inline]
    pub fn forget(&mut self) {
        self.kept.clear();
    }
}

impl Tree {
    pub(super) fn indexed_nth(&mut self, parent: NodeId, filter: &Filter, n: u64) -> Result<Option<NodeId>> {
        let (mut reads, mut opened_page) = (0, false);
        loop {
            let (index, nodes, unread) = self.current_index(parent);
            let total = index.count(nodes, parent, filter);
            if n <= total {
                let found = index.locate(nodes, parent, filter, n, total);
                if nodes[found].is(flag::PAGE) {
                    self.unfold(found)?;
                    opened_page = true;
                    continue;
                }
                if !index.recent.contains(&found) {
                    index.recent.rotate_right(1);
                    index.recent[0] = found;
                }
                self.note_subscript(opened_page);
                self.answers.keep(parent, filter, n, found);
                return Ok(Some(found));
            }
            let Some(gap) = unread.get() else { return Ok(None) };
            self.read_towards(gap, filter, n - total, &mut reads)?;
        }
    }

    pub(super) fn indexed_count(&mut self, parent: NodeId, filter: &Filter) -> Result<u64> {
        let mut reads = 0;
        loop {
            let (index, nodes, unread) = self.current_index(parent);
            let Some(gap) = unread.get() else { return Ok(index.count(nodes, parent, filter)) };
            self.read_towards(gap, filter, u64::MAX, &mut reads)?;
        }
    }

    /// The index of `parent`, brought up to its first unread gap, and that gap.
    #[inline]
    fn current_index(&mut self, parent: NodeId) -> (&mut ChildIndex, &mut Arena, NodeId) {
        let (index, nodes) = (self.indexes.entry(parent).or_default(), &mut self.nodes);
        nodes[parent].flags |= flag::INDEXED;
        let mut at = index.upto.get().map_or(nodes[parent].first, |upto| nodes[upto].next);
        while at != NodeId::NONE && !nodes[at].is(flag::UNREAD) {
            nodes[at].flags |= flag::COUNTED;
            index.add_last(nodes, at);
            at = nodes[at].next;
        }
        (index, nodes, at)
    }

    #[inline]
    pub(super) fn drop_index(&mut self, parent: NodeId) {
        if self.nodes[parent].is(flag::INDEXED) {
            self.indexes.remove(&parent);
            self.answers.forget();
            self.nodes[parent].flags &= !flag::INDEXED;
            let mut at = self.nodes[parent].first;
            while let Some(child) = at.get() {
                self.nodes[child].flags &= !flag::COUNTED;
                at = self.nodes[child].next;
            }
        }
    }

    fn index_over(&mut self, child: NodeId) -> (&mut ChildIndex, &mut Arena) {
        self.answers.forget();
        (self.indexes.entry(self.nodes[child].parent).or_default(), &mut self.nodes)
    }

    /// `node` has been linked in before a counted child.
    pub(super) fn count_inserted(&mut self, node: NodeId) {
        if self.nodes[node].is(flag::GAP) {
            return self.drop_index(self.nodes[node].parent);
        }
        let (index, nodes) = self.index_over(node);
        nodes[node].flags |= flag::COUNTED;
        index.covered += 1;
        index.add_within(nodes, node);
    }

    /// The counted `node` is about to be unlinked.
    pub(super) fn count_removed(&mut self, node: NodeId) {
        if self.nodes[node].is(flag::GAP) {
            return self.drop_index(self.nodes[node].parent);
        }
        let (index, nodes) = self.index_over(node);
        index.remove(nodes, node);
        index.covered -= 1;
        if index.upto == node {
            index.upto = nodes[node].previous;
        }
        nodes[node].flags &= !flag::COUNTED;
    }

    /// Gives the counted `node` another name or type.
    pub(super) fn recount(&mut self, node: NodeId, name: Name, kind: u32) {
        let (index, nodes) = self.index_over(node);
        index.remove(nodes, node);
        (nodes[node].name, nodes[node].kind) = (name, kind);
        index.add_within(nodes, node);
    }

    /// The counted `page` has been replaced by the siblings from `first` to `last`.
    pub(super) fn count_unfolded(&mut self, page: NodeId, first: NodeId, last: NodeId) {
        let (index, nodes) = self.index_over(first);
        let (mut at, stop) = (first, nodes[last].next);
        index.covered -= 1;
        while at != stop {
            index.covered += 1;
            nodes[at].flags |= flag::COUNTED;
            if let Some(named) = index.by_name.get_mut(&nodes[at].name.local).filter(|named| named.first == page) {
                named.first = at;
            }
            at = nodes[at].next;
        }
        for cursor in &mut index.cursors {
            if nodes[page].matches_in(&cursor.filter) > 0 {
                cursor.replace_entry(page, first_match(nodes, first, &cursor.filter));
            }
            if cursor.at == page {
                cursor.at = first;
            }
        }
        if index.upto == page {
            index.upto = last;
        }
    }
}

impl ChildIndex {
    fn add_last(&mut self, nodes: &Arena, id: NodeId) {
        self.upto = id;
        self.covered += 1;
        let node = &nodes[id];
        node.labels(|name, kind, count| self.add_named(id, name, kind, count));
        for cursor in &mut self.cursors {
            let count = node.matches_in(&cursor.filter);
            if count > 0 && !cursor.table.is_empty() {
                cursor.table.push((id, cursor.total));
            }
            cursor.total += count;
        }
    }

    fn add_named(&mut self, id: NodeId, name: Name, kind: u32, count: u64) {
        let named = self.by_name.entry(name.local).or_insert(Named { first: id, count: 0, label: Some((name, kind)) });
        named.count += count;
        if named.label != Some((name, kind)) {
            named.label = None;
        }
    }

    fn add_within(&mut self, nodes: &Arena, id: NodeId) {
        let node = &nodes[id];
        self.add_named(id, node.name, node.kind, 1);
        if let Some(named) = self.by_name.get_mut(&node.name.local).filter(|named| named.count > 1) {
            if node.previous == NodeId::NONE || (node.next == named.first && node.next != NodeId::NONE) {
                named.first = id;
            } else if nodes[node.previous].matches_in(&Filter::new(None, Some(node.name.local))) == 0 {
                named.first = NodeId::NONE;
            }
        }
        for cursor in self.cursors.iter_mut().filter(|cursor| cursor.filter.matches(node)) {
            cursor.total += 1;
            cursor.forget_table();
            if node.next == cursor.at || node.previous == NodeId::NONE {
                cursor.before += 1;
            } else if node.previous != cursor.at {
                cursor.at = NodeId::NONE;
            }
        }
    }

    fn remove(&mut self, nodes: &Arena, id: NodeId) {
        let node = &nodes[id];
        let local = node.name.local;
        if let Some(named) = self.by_name.get_mut(&local) {
            named.count -= 1;
            if named.count == 0 {
                self.by_name.remove(&local);
            } else if named.first == id {
                named.first = first_match(nodes, node.next, &Filter::new(None, Some(local)));
            }
        }
        for cursor in &mut self.cursors {
            let matches = cursor.filter.matches(node);
            if matches {
                cursor.total -= 1;
                cursor.forget_table();
            }
            if cursor.at == id {
                cursor.at = if nodes[node.next].is(flag::COUNTED) { node.next } else { NodeId::NONE };
            } else if matches && cursor.at != NodeId::NONE {
                if node.next == cursor.at || node.previous == NodeId::NONE {
                    cursor.before -= 1;
                } else if node.previous != cursor.at && id != self.upto {
                    cursor.at = NodeId::NONE;
                }
            }
        }
    }

    /// The count of matches, if the table of names gives it.
    #[inline]
    fn count_by_name(&self, filter: &Filter) -> Option<u64> {
        let Some(named) = self.by_name.get(&filter.local()?) else { return Some(0) };
        named.label.map(|(name, kind)| if filter.accepts(name, kind) { named.count } else { 0 })
    }

    #[inline]
    fn count(&mut self, nodes: &Arena, parent: NodeId, filter: &Filter) -> u64 {
        match self.cursors.iter().find(|cursor| cursor.filter == *filter) {
            Some(cursor) => cursor.total,
            None => self.count_by_name(filter).unwrap_or_else(|| self.cursor(nodes, parent, filter).total),
        }
    }

    #[inline]
    fn cursor(&mut self, nodes: &Arena, parent: NodeId, filter: &Filter) -> &mut Cursor {
        if let Some(found) = self.cursors.iter().position(|cursor| cursor.filter == *filter) {
            return &mut self.cursors[found];
        }
        let total = self
            .count_by_name(filter)
            .unwrap_or_else(|| counted(nodes, parent).map(|child| nodes[child].matches_in(filter)).sum());
        let at = filter.local().and_then(|local| self.by_name.get(&local)).map_or(NodeId::NONE, |named| named.first);
        self.cursors.truncate(CURSORS_KEPT - 1);
        self.cursors.insert(0, Cursor { filter: *filter, total, at, before: 0, walked: 0, table: Vec::new() });
        &mut self.cursors[0]
    }

    /// The `n`th of the `total` matches, or the page that holds it.
    #[inline]
    fn locate(&mut self, nodes: &Arena, parent: NodeId, filter: &Filter, n: u64, total: u64) -> NodeId {
        if n == 1
            && let Some(local) = filter.local()
            && let Some(named) = self.by_name.get_mut(&local).filter(|named| named.label.is_some())
        {
            if named.first == NodeId::NONE {
                named.first = first_match(nodes, nodes[parent].first, filter);
            }
            return named.first;
        }
        let (upto, covered) = (self.upto, self.covered);
        let cursor = self.cursor(nodes, parent, filter);
        cursor.approach(n, nodes[parent].first, (upto, total - nodes[upto].matches_in(filter)));
        let mut steps = 0u64;
        while cursor.before >= n {
            cursor.at = nodes[cursor.at].previous;
            cursor.before -= nodes[cursor.at].matches_in(filter);
            steps += 1;
        }
        while let here = nodes[cursor.at].matches_in(filter)
            && cursor.before + here < n
        {
            (cursor.at, cursor.before) = (nodes[cursor.at].next, cursor.before + here);
            steps += 1;
        }
        // A step or two is the price of a loop in order, which needs no table.
        cursor.walked += steps.saturating_sub(4);
        if cursor.walked > covered + 1024 {
            cursor.forget_table();
            let mut before = 0;
            for child in counted(nodes, parent) {
                let count = nodes[child].matches_in(filter);
                if count > 0 {
                    cursor.table.push((child, before));
                }
                before += count;
            }
        }
        cursor.at
    }
}

fn counted(nodes: &Arena, parent: NodeId) -> impl Iterator<Item = NodeId> {
    nodes.from(nodes[parent].first).take_while(|&child| nodes[child].is(flag::COUNTED))
}

/// The first match, or page with a match, among counted children that are known to hold one.
fn first_match(nodes: &Arena, from: NodeId, filter: &Filter) -> NodeId {
    nodes.from(from).find(|&child| nodes[child].matches_in(filter) > 0).unwrap_or_default()
}
