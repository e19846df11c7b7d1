//! Tree copies, as `SET target = source` makes them.
//!
//! Between fields of one parser a copy is exact, and shares the bytes of whatever is unchanged or unparsed. Between
//! parsers only the names and values of folders and leaves are copied ("Changing message format").

use std::mem::ManuallyDrop;

use super::{Filter, Node, NodeId, Position, Tree, Walk, check_depth, flag};
use crate::domain::DomainId;
use crate::names::Name;
use crate::{Result, Value, field_type};

/// A long copy packs this many siblings at a time, as nothing can refer to them yet.
const FOLD_EVERY: usize = 512;

impl Tree {
    /// Gives `target` the value and children of `source`. It keeps its name, and an attribute stays one.
    #[inline(always)]
    pub fn copy(&mut self, target: NodeId, source: NodeId) -> Result<()> {
        // The commonest copy by far gives a new field the value of a plain leaf.
        let (to, from) = (&self.nodes[target], &self.nodes[source]);
        let is_new = (to.first, to.kind, to.flags) == (NodeId::NONE, field_type::NAME, 0);
        if is_new && from.is_plain_leaf() {
            self.assign(target, from.value.clone());
            return Ok(());
        }
        self.copy_any(target, source)
    }

    /// A loose copy of a field.
    pub fn snapshot(&mut self, source: NodeId) -> Result<NodeId> {
        let copy = self.new_loose(self.name(source), self.kind(source), self.domain(source));
        self.copy_any(copy, source).map(|()| copy)
    }

    fn copy_any(&mut self, target: NodeId, source: NodeId) -> Result<()> {
        if target == source {
            return Ok(());
        }
        let is_attribute = self.domain(target).is_attribute(self.kind(target));
        if is_attribute || !self.may_have_children(source) {
            let value = self.value(source)?;
            let (kind, flags) = (self.copied_kind(target, source), self.nodes[source].flags);
            self.remove_children(target);
            self.set_value(target, value);
            self.set_kind(target, kind);
            self.nodes[target].flags |= flags & flag::PARSED_EMPTY;
            return Ok(());
        }
        if !self.may_have_children(target) && !self.ancestors(target).any(|above| above == source) {
            return self.fill(target, source, 0);
        }
        // The two may overlap, so the source is read whole before the target changes.
        let holder = self.holder_like(target);
        self.fill(holder, source, 0)?;
        self.adopt(target, holder);
        Ok(())
    }

    /// Gives `target`, made for a path step that has no name, the name, type and parser of `source`.
    pub fn take_identity(&mut self, target: NodeId, source: NodeId, with_kind: bool) {
        let Node { name, kind, domain, .. } = self.nodes[source];
        self.remove_children(target);
        self.set_name(target, name);
        if let Some(parent) = self.parent(target) {
            self.set_domain(target, self.domain_of_child(parent, name));
        }
        if with_kind && self.domain(target) == domain {
            self.set_kind(target, kind);
        }
    }

    /// A loose, empty field of the same type and parser, in which to build what `adopt` then moves.
    pub fn holder_like(&mut self, node: NodeId) -> NodeId {
        self.new_loose(Name::NONE, self.kind(node), self.domain(node))
    }

    /// Replaces the content of `target` by that of the loose `holder`, which is freed.
    pub fn adopt(&mut self, target: NodeId, holder: NodeId) {
        self.remove_children(target);
        let Node { kind, flags, origin, .. } = self.nodes[holder];
        let value = std::mem::take(&mut self.nodes[holder].value);
        self.set_value(target, value);
        self.set_kind(target, kind);
        self.nodes[target].flags |= flags & flag::CONTENT;
        if flags & flag::WHOLE != 0 && flags & flag::PRISTINE != 0 {
            self.share_body(target, origin);
        } else {
            self.take_children(holder, |tree, child| tree.link(child, target, tree.nodes[target].last));
        }
        self.free(holder);
    }

    /// Replaces the children of `parent` that match by the children of the loose `holder`, which is freed. The new
    /// ones take the places of the old, and any more go last.
    pub fn splice(&mut self, parent: NodeId, filter: &Filter, holder: NodeId) -> Result<()> {
        let mut old = self.child(parent, filter)?;
        while let Some(replaced) = old {
            old = self.neighbour(replaced, Position::NextSibling, filter)?;
            if let Some(new) = self.first_child(holder)? {
                self.detach(new);
                self.link(new, parent, replaced);
            }
            self.remove(replaced);
        }
        self.take_children(holder, |tree, child| tree.link(child, parent, tree.nodes[parent].last));
        self.free(holder);
        Ok(())
    }

    /// Adds to `parent` a copy of each child of `source`.
    pub fn append_copies_of_children(&mut self, parent: NodeId, source: NodeId) -> Result<()> {
        let holder = self.holder_like(parent);
        self.fill(holder, source, 0)?;
        self.take_children(holder, |tree, child| tree.link(child, parent, tree.nodes[parent].last));
        self.free(holder);
        Ok(())
    }

    /// A loose, exact copy of a field of another tree.
    pub fn import(&mut self, other: &mut Tree, source: NodeId) -> Result<NodeId> {
        self.import_at(other, source, 0)
    }

    fn import_at(&mut self, other: &mut Tree, source: NodeId, depth: usize) -> Result<NodeId> {
        check_depth(depth)?;
        let namespace = self.names.intern(other.namespace(source));
        let name = Name { namespace, local: self.names.intern(other.local_name(source)) };
        let Node { kind, domain, flags, ref value, .. } = other.nodes[source];
        let (flags, value) = (flags & (flag::CONTENT | flag::ROOT), value.detached());
        let copy = self.nodes.add(Node { name, kind, domain, flags, value, ..Node::default() });
        let mut walk = other.walk(source);
        let mut add_children = |tree: &mut Self| {
            while let Some(child) = walk.next(other)? {
                let child = tree.import_at(other, child, depth + 1)?;
                tree.link(child, copy, tree.nodes[copy].last);
            }
            Ok(copy)
        };
        add_children(self).inspect_err(|_| self.free(copy))
    }

    /// The type that `target` has once `source` is copied to it. A type that was chosen for it stays.
    #[inline]
    fn copied_kind(&self, target: NodeId, source: NodeId) -> u32 {
        let (target, source) = (&self.nodes[target], &self.nodes[source]);
        let is_plain = matches!(target.kind, field_type::NAME | field_type::NAME_VALUE);
        if !is_plain || target.domain.keeps_text_in_children() {
            return target.kind;
        }
        let is_content = source.kind & field_type::NAME == 0;
        if target.domain == source.domain && !source.domain.is_attribute(source.kind) && !is_content {
            return source.kind;
        }
        let has_value = source.kind & field_type::VALUE != 0 || !source.value.is_null();
        if has_value || source.is(flag::TEXT_IN_CHILDREN) { field_type::NAME_VALUE } else { field_type::NAME }
    }

    /// Copies into a `target` that has no children, and is not under `source`.
    fn fill(&mut self, target: NodeId, source: NodeId, depth: usize) -> Result<()> {
        self.set_kind(target, self.copied_kind(target, source));
        if self.domain(target) != self.domain(source) {
            return self.fill_unlike(target, source, depth);
        }
        self.set_value(target, self.nodes[source].value.clone());
        self.nodes[target].flags |= self.nodes[source].flags & flag::CONTENT;
        self.clone_children(target, source, depth)
    }

    fn clone_children(&mut self, target: NodeId, source: NodeId, depth: usize) -> Result<()> {
        let node = &self.nodes[source];
        if node.is_all(flag::PRISTINE | flag::WHOLE) {
            self.share_body(target, node.origin);
            return Ok(());
        }
        // A field with a value has at most attributes, which are cheaper to clone than to parse.
        if node.is_all(flag::PRISTINE | flag::SPANNED) && node.value.is_null() {
            return self.share_children(target, source);
        }
        check_depth(depth)?;
        let mut at = node.first;
        while let Some(child) = at.get() {
            let Node { name, kind, domain, flags, first, next, ref value, .. } = self.nodes[child];
            if flags & flag::GAP != 0 {
                self.clone_gap(child, target);
            } else {
                let clone =
                    Node { name, kind, domain, flags: flags & flag::CONTENT, value: value.clone(), ..Node::default() };
                let clone = self.nodes.append(target, clone);
                if first != NodeId::NONE || flags & flag::WHOLE != 0 {
                    self.clone_children(clone, child, depth + 1)?;
                }
            }
            at = next;
        }
        Ok(())
    }

    fn fill_unlike(&mut self, target: NodeId, source: NodeId, depth: usize) -> Result<()> {
        check_depth(depth)?;
        let Node { flags, domain, .. } = self.nodes[source];
        let mut value = self.nodes[source].value.clone();
        let (mut text, mut has_elements) = (crate::Text::EMPTY, false);
        let (mut walk, mut unfolded) = (self.walk(source), 0);
        loop {
            let leaves = self.copy_leaves(target, &mut walk, FOLD_EVERY - unfolded);
            has_elements |= leaves > 0 && !domain.is_attribute(field_type::NAME_VALUE);
            unfolded += leaves;
            if unfolded == FOLD_EVERY {
                self.fold_last(target, std::mem::take(&mut unfolded));
            }
            let Some(child) = walk.next(self)? else { break };
            let Node { name, kind, .. } = self.nodes[child];
            if !domain.is_portable(kind) {
                if let Value::Character(part) = &self.nodes[child].value
                    && domain.is_text_content(kind)
                    && !has_elements
                {
                    text.push(part);
                }
                continue;
            }
            has_elements |= !domain.is_attribute(kind);
            let copy = self.append(target, name, field_type::NAME);
            if self.may_have_children(child) { self.fill(copy, child, depth + 1) } else { self.copy(copy, child) }?;
            unfolded += 1;
        }
        if flags & flag::TEXT_IN_CHILDREN != 0 {
            if !has_elements {
                value = text.into();
            } else if self.kind(target) == field_type::NAME_VALUE {
                self.set_kind(target, field_type::NAME);
            }
        }
        self.set_value(target, value);
        self.nodes[target].flags |= flags & flag::PARSED_EMPTY;
        Ok(())
    }

    /// Copies the plain leaves that `walk` has come to, up to `most`, and counts them. Under the root of a message it
    /// copies none, as each has the parser that its name gives.
    #[inline(never)]
    fn copy_leaves(&mut self, target: NodeId, walk: &mut Walk, most: usize) -> usize {
        if self.domain(target) == DomainId::MESSAGE {
            return 0;
        }
        let domain = self.domain_of_child(target, Name::NONE);
        let kind = if domain.keeps_text_in_children() { field_type::NAME } else { field_type::NAME_VALUE };
        for copied in 0..most {
            let Some((name, value)) = walk.next_leaf(self) else { return copied };
            let (is_long, value) = (value.may_own_memory(), ManuallyDrop::new(value.clone()));
            let copy = self.nodes.append_with(target, Node { name, kind, domain, ..Node::default() }, value);
            if is_long {
                self.weigh(copy);
            }
        }
        most
    }

    /// Folds up to `count` of the last children of `parent`.
    #[cold]
    fn fold_last(&mut self, parent: NodeId, count: usize) {
        let backwards = std::iter::successors(self.nodes[parent].last.get(), |&id| self.nodes[id].previous.get());
        let mut run: Vec<_> = backwards.take(count).take_while(|&id| self.nodes[id].may_fold()).collect();
        if self.collects() {
            run.reverse();
            self.fold(&run);
        }
    }
}
