//! Building rows and lists in loose fields, moving them to their target, and comparing them.

use esql_runtime::Result;
use esql_runtime::domain::DomainId;
use esql_runtime::names::Name;
use esql_runtime::tree::{NodeId, Tree, check_depth};
use esql_stdlib::{Context, operators};

use super::paths::{self, filter};
use super::registers::Registers;
use super::{Cursor, Vm};
use crate::bytecode::{FieldReg, Step};

impl Vm {
    pub(super) fn new_row(&mut self, dst: FieldReg) {
        self.safe_point();
        let row = self.tree.new_root(DomainId::NONE);
        self.set_cursor(dst, Cursor::at(&self.tree, row, false));
    }

    /// A holder is in this thread's tree even for a SHARED target, so that no other thread sees it half built.
    pub(super) fn new_holder(&mut self, dst: FieldReg, like: FieldReg) -> Result<()> {
        self.safe_point();
        let like = self.with_field(self.cursor(like), |tree, like| Ok((tree.kind(like), tree.domain(like))))?;
        let holder = like.map(|(kind, domain)| self.tree.new_loose(Name::NONE, kind, domain));
        self.set_cursor(dst, holder.map_or_default(|holder| Cursor::at(&self.tree, holder, false)));
        Ok(())
    }

    pub(super) fn add_member(
        &mut self,
        registers: &Registers,
        dst: FieldReg,
        parent: FieldReg,
        step: &Step,
    ) -> Result<()> {
        self.safe_point();
        let member = self.reach(self.cursor(parent), |tree, parent| {
            let filter = filter(tree, registers, step)?;
            Ok(Some(paths::add(tree, parent, &filter)))
        })?;
        self.set_cursor(dst, member.unwrap_or_default());
        Ok(())
    }

    pub(super) fn add_children(&mut self, parent: FieldReg, src: FieldReg) -> Result<()> {
        self.with_both(self.cursor(parent), self.cursor(src), Tree::append_copies_of_children)
    }

    pub(super) fn adopt(&mut self, target: FieldReg, holder: FieldReg) -> Result<()> {
        self.with_both(self.cursor(target), self.cursor(holder), |tree, target, holder| {
            tree.adopt(target, holder);
            Ok(())
        })
    }

    pub(super) fn splice(
        &mut self,
        registers: &Registers,
        parent: FieldReg,
        holder: FieldReg,
        step: &Step,
    ) -> Result<()> {
        self.with_both(self.cursor(parent), self.cursor(holder), |tree, parent, holder| {
            let filter = filter(tree, registers, step)?;
            tree.splice(parent, &filter, holder)
        })
    }

    /// Both are trees that the instructions before have just built.
    pub(super) fn compare_children(&mut self, a: FieldReg, b: FieldReg, by_name: bool) -> Result<Option<bool>> {
        let [Some(a), Some(b)] = [a, b].map(|side| self.tree.resolve(self.cursor(side).field)) else { return Ok(None) };
        children_equal(&mut self.tree, &mut self.context, [a, b], by_name, 0)
    }
}

/// FALSE if any pair differs, and otherwise UNKNOWN if any has a NULL.
fn children_equal(
    tree: &mut Tree,
    context: &mut Context,
    [a, b]: [NodeId; 2],
    by_name: bool,
    depth: usize,
) -> Result<Option<bool>> {
    check_depth(depth)?;
    let (mut pair, mut so_far) = ((tree.first_child(a)?, tree.first_child(b)?), Some(true));
    while let (Some(a), Some(b)) = pair {
        let values = (tree.value(a)?, tree.value(b)?);
        let is_row = tree.may_have_children(a) || tree.may_have_children(b);
        let verdicts = [
            Some(!by_name || tree.name(a) == tree.name(b)),
            if is_row && values.0.is_null() && values.1.is_null() {
                Some(true)
            } else {
                operators::equals(context, &values.0, &values.1)?
            },
            children_equal(tree, context, [a, b], true, depth + 1)?,
        ];
        if verdicts.contains(&Some(false)) {
            return Ok(Some(false));
        }
        so_far = so_far.filter(|_| !verdicts.contains(&None));
        pair = (tree.next_sibling(a)?, tree.next_sibling(b)?);
    }
    Ok(if pair.0.or(pair.1).is_some() { Some(false) } else { so_far })
}
