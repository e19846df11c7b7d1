//! What is known of a list of siblings without opening its gaps, for views.

use super::{Filter, NodeId, Position, Tree, flag};
use crate::Result;

/// The children that a view leaves out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Remainder {
    pub known: u64,
    /// Some of the list has not been parsed, so there may be more.
    pub unparsed: bool,
    pub follows_some: bool,
}

impl Tree {
    /// The children of `parent` that follow `after`, or all of them.
    pub fn remainder(&self, parent: NodeId, after: Option<NodeId>) -> Remainder {
        let first = after.map_or(self.nodes[parent].first, |after| self.nodes[after].next);
        let (known, unparsed) = self.tally(self.nodes.from(first), &Filter::ANY);
        Remainder { known, unparsed, follows_some: after.is_some() }
    }

    /// How many of the children that have been parsed match.
    pub fn known_matches(&self, parent: NodeId, filter: &Filter) -> u64 {
        self.tally(self.nodes.from(self.nodes[parent].first), filter).0
    }

    /// The subscript of a field that `filter` matches.
    pub fn position_among(&mut self, field: NodeId, filter: &Filter) -> Result<u64> {
        let earlier = std::iter::successors(Some(field), |&id| self.nodes[id].previous.get());
        if let (position, false) = self.tally(earlier, filter) {
            return Ok(position);
        }
        let (mut at, mut position) = (field, 1);
        while let Some(earlier) = self.neighbour(at, Position::PreviousSibling, filter)? {
            (at, position) = (earlier, position + 1);
        }
        Ok(position)
    }

    /// Whether a later sibling that has been parsed also matches.
    pub fn is_known_to_repeat(&self, field: NodeId, filter: &Filter) -> bool {
        let mut later = self.nodes.from(self.nodes[field].next).map(|id| &self.nodes[id]);
        later.any(|node| !node.is(flag::UNREAD) && node.matches_in(filter) > 0)
    }

    /// The matches among `siblings`, and whether some of those are unread.
    fn tally(&self, siblings: impl Iterator<Item = NodeId>, filter: &Filter) -> (u64, bool) {
        siblings.map(|id| &self.nodes[id]).fold((0, false), |(matches, unread), node| match node.is(flag::UNREAD) {
            true => (matches, true),
            false => (matches + node.matches_in(filter), unread),
        })
    }
}
