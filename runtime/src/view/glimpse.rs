//! The first children of a field, found without parsing far.

use std::fmt;

use crate::tree::{NodeId, Remainder, Tree};
use crate::{Exception, interrupt};

/// A sibling that starts further than this after the one before it is left unparsed.
const REACH: u64 = 1 << 20;

pub struct Glimpse {
    pub children: Vec<NodeId>,
    /// What is wrong with the message after them.
    pub fault: Option<Box<Exception>>,
}

impl Tree {
    /// Up to `most` children. It stops at one that is too large to pass over at once.
    pub fn glimpse(&mut self, parent: NodeId, most: usize) -> Glimpse {
        let mut children: Vec<NodeId> = Vec::new();
        while children.len() < most {
            let next = interrupt::reading_at_most(REACH, || match children.last() {
                Some(&last) => self.next_sibling(last),
                None => self.first_child(parent),
            });
            match next.map(Option::flatten) {
                Ok(Some(child)) => children.push(child),
                ended => return Glimpse { children, fault: ended.err() },
            }
        }
        Glimpse { children, fault: None }
    }
}

impl fmt::Display for Remainder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let fields = match (self.follows_some, self.known) {
            (true, _) => "more",
            (false, 1) => "field",
            (false, _) => "fields",
        };
        match (self.known, self.unparsed) {
            (0, true) => write!(f, "… not yet parsed"),
            (known, true) => write!(f, "… {known} {fields}, and the rest not yet parsed"),
            (known, false) => write!(f, "… {known} {fields}"),
        }
    }
}
