//! Changing the tree. Every edit calls `touch`, which is what makes `PRISTINE` and `WATCHED` true.

use super::{Node, NodeId, Tree, flag};
use crate::domain::DomainId;
use crate::names::Name;
use crate::{Exception, Result, Value, field_type};

/// A place beside or under a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    FirstChild,
    LastChild,
    PreviousSibling,
    NextSibling,
}

impl Tree {
    /// Notes that `node` has changed, and so have the fields above it.
    #[inline(always)]
    pub(super) fn touch(&mut self, node: NodeId) {
        if self.nodes[node].is(flag::UNCHANGED) {
            self.touch_upwards(node);
        }
    }

    fn touch_upwards(&mut self, mut node: NodeId) {
        while self.nodes[node].is(flag::UNCHANGED) {
            let field = &mut self.nodes[node];
            if field.is(flag::STAMPED) {
                self.stamps.remove(&node);
            }
            field.flags &= !(flag::UNCHANGED | flag::STAMPED);
            node = field.parent;
        }
    }

    /// A number that stays the same for as long as nothing under `node` changes.
    pub fn watch(&mut self, node: NodeId) -> u64 {
        if let Some(stamp) = self.stamp(node) {
            return stamp;
        }
        let mut pending = vec![node];
        while let Some(next) = pending.pop() {
            let field = &mut self.nodes[next];
            let (covered, first) = (field.is(flag::UNCHANGED | flag::GAP), field.first);
            field.flags |= flag::WATCHED;
            if !covered {
                pending.extend(self.nodes.from(first));
            }
        }
        self.nodes[node].flags |= flag::STAMPED;
        self.last_stamp += 1;
        self.stamps.insert(node, self.last_stamp);
        self.last_stamp
    }

    /// What `watch` gave, if nothing under `node` has changed since.
    #[inline]
    pub fn stamp(&self, node: NodeId) -> Option<u64> {
        self.nodes[node].is(flag::STAMPED).then(|| self.stamps.get(&node).copied())?
    }

    /// The parser of a new child: its parent's, except under the root of a message, where the name decides.
    #[inline(always)]
    pub fn domain_of_child(&self, parent: NodeId, name: Name) -> DomainId {
        match self.domain(parent) {
            DomainId::MESSAGE => name.local.domain().unwrap_or(DomainId::NONE),
            DomainId::SOAP => DomainId::XMLNSC,
            inherited => inherited,
        }
    }

    /// Adds a last child.
    #[inline(always)]
    pub fn append(&mut self, parent: NodeId, name: Name, kind: u32) -> NodeId {
        self.touch(parent);
        let domain = self.domain_of_child(parent, name);
        self.nodes.append(parent, Node { name, kind, domain, ..Node::default() })
    }

    /// Adds a last child that has a value.
    pub fn append_value(&mut self, parent: NodeId, name: &str, value: impl Into<Value>) -> NodeId {
        let child = self.append_folder(parent, name);
        self.assign(child, value.into());
        child
    }

    /// Adds a last child that is to have children.
    pub fn append_folder(&mut self, parent: NodeId, name: &str) -> NodeId {
        let name = self.plain_name(name);
        self.append(parent, name, field_type::NAME)
    }

    /// The parent that a field at `position` of `anchor` has.
    #[inline]
    pub fn parent_at(&self, anchor: NodeId, position: Position) -> Result<NodeId> {
        match position {
            Position::FirstChild | Position::LastChild => Ok(anchor),
            Position::PreviousSibling | Position::NextSibling => self
                .parent(anchor)
                .ok_or_else(|| Exception::recoverable(2331, "a field with no parent cannot have a sibling")),
        }
    }

    /// Puts a field that has no parent at `position` of `anchor`. The field must not be above `anchor`.
    #[inline]
    pub fn insert(&mut self, node: NodeId, anchor: NodeId, position: Position) -> Result<()> {
        let parent = self.parent_at(anchor, position)?;
        let previous = match position {
            Position::FirstChild => NodeId::NONE,
            Position::LastChild => self.nodes[parent].last,
            Position::PreviousSibling => self.nodes[anchor].previous,
            Position::NextSibling => anchor,
        };
        self.link(node, parent, previous);
        Ok(())
    }

    #[inline]
    pub(super) fn link(&mut self, node: NodeId, parent: NodeId, previous: NodeId) {
        self.touch(parent);
        let next = previous.get().map_or(self.nodes[parent].first, |previous| self.nodes[previous].next);
        self.nodes[node].parent = parent;
        self.nodes[node].flags |= flag::SEAM;
        self.nodes.bridge(parent, previous, node);
        self.nodes.bridge(parent, node, next);
        if let Some(next) = next.get() {
            self.nodes[next].flags |= flag::SEAM;
            if self.nodes[next].is(flag::COUNTED) {
                self.count_inserted(node);
            }
        }
    }

    /// Moves a field, from wherever it is, to `position` of `anchor`.
    pub fn attach(&mut self, node: NodeId, anchor: NodeId, position: Position) -> Result<()> {
        if self.nodes[node].is(flag::ROOT) || self.ancestors(anchor).any(|above| above == node) {
            return Err(Exception::recoverable(2331, "a field cannot be attached to itself, nor a root to anything"));
        }
        self.parent_at(anchor, position)?;
        self.detach(node);
        self.insert(node, anchor, position)
    }

    /// Takes a field out of its parent. It lives on while something refers to it.
    #[inline]
    pub fn detach(&mut self, node: NodeId) {
        let Node { parent, previous, next, .. } = self.nodes[node];
        if parent == NodeId::NONE {
            return;
        }
        self.touch(parent);
        if self.nodes[node].is(flag::COUNTED) {
            self.count_removed(node);
        }
        self.nodes.bridge(parent, previous, next);
        if let Some(next) = next.get() {
            self.nodes[next].flags |= flag::SEAM;
        }
        let field = &mut self.nodes[node];
        (field.parent, field.previous, field.next) = (NodeId::NONE, NodeId::NONE, NodeId::NONE);
    }

    /// Frees a field and everything under it, which disconnects the references to them. A root is only emptied.
    #[inline(always)]
    pub fn delete(&mut self, node: NodeId) {
        let field = &mut self.nodes[node];
        if field.is(flag::ROOT) {
            field.value.clear();
            if field.first != NodeId::NONE {
                self.delete_children(node);
            }
        } else {
            self.free_loose(node);
        }
    }

    /// Frees a whole tree, even that of a root.
    pub fn free_loose(&mut self, node: NodeId) {
        self.detach(node);
        self.free(node);
    }

    /// Takes a field out as `SET ... = NULL` does: references to it keep the loose subtree.
    pub fn remove(&mut self, node: NodeId) {
        if self.nodes[node].is(flag::ROOT) {
            self.remove_children(node);
            self.nodes[node].value = Value::Null;
        } else if self.collects() {
            self.detach(node);
        } else {
            self.delete(node);
        }
    }

    pub fn delete_children(&mut self, parent: NodeId) {
        if self.may_have_children(parent) {
            let first = self.unlink_children(parent);
            self.free_from(first);
        }
    }

    #[inline]
    pub(super) fn remove_children(&mut self, parent: NodeId) {
        if self.may_have_children(parent) {
            self.take_children(parent, |tree, child| {
                if !tree.collects() {
                    tree.free(child);
                }
            });
        }
    }

    /// Empties `parent`, and hands each former child, loose, to `each`.
    pub(super) fn take_children(&mut self, parent: NodeId, mut each: impl FnMut(&mut Self, NodeId)) {
        let mut at = self.unlink_children(parent);
        while let Some(child) = at.get() {
            let field = &mut self.nodes[child];
            at = std::mem::take(&mut field.next);
            (field.parent, field.previous) = (NodeId::NONE, NodeId::NONE);
            field.flags &= !flag::OWN;
            each(self, child);
        }
    }

    /// Empties `parent`, and gives its first child.
    #[inline(always)]
    fn unlink_children(&mut self, parent: NodeId) -> NodeId {
        self.touch(parent);
        self.drop_index(parent);
        let field = &mut self.nodes[parent];
        field.last = NodeId::NONE;
        std::mem::take(&mut field.first)
    }

    /// Frees a subtree that nothing links to.
    #[inline]
    pub(super) fn free(&mut self, top: NodeId) {
        self.nodes[top].next = NodeId::NONE;
        self.free_from(top);
    }

    /// Frees a list of siblings that nothing links to.
    pub(super) fn free_from(&mut self, first: NodeId) {
        let Self { nodes, indexes, answers, stamps, .. } = self;
        nodes.free_from(
            first,
            #[cold]
            |id| {
                indexes.remove(&id);
                answers.forget();
                stamps.remove(&id);
            },
        );
    }

    /// Gives a field a value as SET does: a plain Name field becomes a NameValue one.
    #[inline(always)]
    pub fn assign(&mut self, node: NodeId, value: Value) {
        let field = &mut self.nodes[node];
        field.value.set(value);
        let is_retyped = field.kind == field_type::NAME && !field.domain.keeps_text_in_children();
        if field.is(flag::UNCHANGED | flag::CONTENT | flag::COUNTED) || field.value.may_own_memory() {
            self.note_assignment(node, is_retyped);
        } else if is_retyped {
            field.kind = field_type::NAME_VALUE;
        }
    }

    #[inline(never)]
    fn note_assignment(&mut self, node: NodeId, is_retyped: bool) {
        self.note_new_value(node);
        if is_retyped {
            self.set_kind(node, field_type::NAME_VALUE);
        }
    }

    /// Gives a field a value, and leaves its type.
    #[inline(always)]
    pub fn set_value(&mut self, node: NodeId, value: Value) {
        let field = &mut self.nodes[node];
        field.value.set(value);
        if field.is(flag::UNCHANGED | flag::CONTENT) || field.value.may_own_memory() {
            self.note_new_value(node);
        }
    }

    fn note_new_value(&mut self, node: NodeId) {
        self.touch(node);
        self.weigh(node);
        if self.nodes[node].is(flag::TEXT_IN_CHILDREN) {
            self.remove_text_children(node);
        }
        self.nodes[node].flags &= !flag::CONTENT;
    }

    /// Takes the value out, so that appending to it need not copy it.
    pub fn take_value(&mut self, node: NodeId) -> Result<Value> {
        if self.nodes[node].is(flag::TEXT_IN_CHILDREN) {
            return self.value(node);
        }
        self.touch(node);
        let value = std::mem::take(&mut self.nodes[node].value);
        self.unweigh(&value);
        Ok(value)
    }

    #[cold]
    fn remove_text_children(&mut self, node: NodeId) {
        // A fault in unread content stays in its gap, and is thrown when that is next read or written.
        let mut at = self.first_child(node);
        while let Ok(Some(child)) = at {
            at = self.next_sibling(child);
            if self.domain(child).is_text_content(self.kind(child)) {
                self.remove(child);
            }
        }
    }

    #[inline(always)]
    pub fn set_kind(&mut self, node: NodeId, kind: u32) {
        self.relabel(node, self.name(node), kind);
    }

    #[inline]
    pub fn set_name(&mut self, node: NodeId, name: Name) {
        self.relabel(node, name, self.kind(node));
    }

    #[inline(always)]
    fn relabel(&mut self, node: NodeId, name: Name, kind: u32) {
        self.touch(node);
        let field = &mut self.nodes[node];
        if !field.is(flag::COUNTED) {
            (field.name, field.kind) = (name, kind);
        } else if (field.name, field.kind) != (name, kind) {
            self.recount(node, name, kind);
        }
    }

    /// Gives a childless field another parser.
    #[inline]
    pub fn set_domain(&mut self, node: NodeId, domain: DomainId) {
        self.nodes[node].domain = domain;
    }
}
