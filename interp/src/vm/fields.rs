//! The instructions that read, assign and move about fields.
//!
//! A register that holds no field reads as NULL, and whatever is done through it does nothing.

use esql_runtime::names::Name;
use esql_runtime::tree::{Filter, NodeId, Position, Tree};
use esql_runtime::{Result, Value};

use super::paths::{self, filter, integer, text};
use super::registers::Registers;
use super::{Cursor, Vm, scalars};
use crate::bytecode::{CopyOp, FieldFact, FieldPart, FieldPath, FieldReg, Operand, Reg, Step};

impl Vm {
    #[inline]
    pub(super) fn is_connected(&mut self, cursor: Cursor) -> bool {
        matches!(self.with_field(cursor, |_, _| Ok(())), Ok(Some(())))
    }

    #[inline(never)]
    pub(super) fn read(&mut self, registers: &mut Registers, dst: Reg, path: &FieldPath) -> Result<()> {
        self.safe_point();
        let found = self.with_field(self.cursor(path.base), |tree, base| {
            let Some(field) = paths::find(tree, registers, base, &path.steps)? else { return Ok(false) };
            tree.read_value(field, &mut registers.locals[usize::from(dst.0)]).map(|()| true)
        })?;
        if found != Some(true) {
            registers.locals[usize::from(dst.0)].clear();
        }
        Ok(())
    }

    /// The field that `step` reaches from that of `from`, if there is one.
    #[inline(always)]
    pub(super) fn reach(
        &mut self,
        from: Cursor,
        step: impl FnOnce(&mut Tree, NodeId) -> Result<Option<NodeId>>,
    ) -> Result<Option<Cursor>> {
        let reached =
            self.with_field(from, |tree, node| Ok(step(tree, node)?.map(|field| Cursor::at(tree, field, from.shared))));
        reached.map(Option::flatten)
    }

    /// Where the field is missing, `dst` gets the path's base if `or_base`, and otherwise nothing.
    #[inline(never)]
    pub(super) fn find(&mut self, registers: &Registers, dst: FieldReg, path: &FieldPath, or_base: bool) -> Result<()> {
        self.safe_point();
        let base = self.cursor(path.base);
        let found = self.reach(base, |tree, node| paths::find(tree, registers, node, &path.steps))?;
        self.set_cursor(
            dst,
            found.unwrap_or(if or_base { Cursor { moved: false, ..base } } else { Cursor::default() }),
        );
        Ok(())
    }

    #[inline(never)]
    pub(super) fn make(&mut self, registers: &Registers, dst: FieldReg, path: &FieldPath) -> Result<()> {
        self.safe_point();
        let made =
            self.reach(self.cursor(path.base), |tree, node| paths::make(tree, registers, node, &path.steps).map(Some))?;
        self.set_cursor(dst, made.unwrap_or_default());
        Ok(())
    }

    #[inline(never)]
    pub(super) fn store(&mut self, registers: &Registers, path: &FieldPath, src: Operand) -> Result<()> {
        self.safe_point();
        let value = registers.get(src);
        if value.is_null() {
            return self.store_null(registers, path);
        }
        self.with_field(self.cursor(path.base), |tree, base| {
            let field = paths::make(tree, registers, base, &path.steps)?;
            // A type that the path names is kept.
            match path.steps.last() {
                Some(step) if step.has_kind() => tree.set_value(field, value.clone()),
                _ => tree.assign(field, value.clone()),
            }
            Ok(())
        })
        .map(drop)
    }

    /// Removes the field. Its parents are created all the same, as in IBM's runtime.
    #[inline(never)]
    fn store_null(&mut self, registers: &Registers, path: &FieldPath) -> Result<()> {
        let (parents, last) = path.steps.split_at(path.steps.len().saturating_sub(1));
        self.with_field(self.cursor(path.base), |tree, base| {
            let parent = paths::make(tree, registers, base, parents)?;
            paths::find(tree, registers, parent, last).map(|field| field.map(|field| tree.remove(field)))
        })
        .map(drop)
    }

    #[inline(never)]
    pub(super) fn copy_path(&mut self, registers: &Registers, op: &CopyOp) -> Result<()> {
        self.safe_point();
        let (base, from) = (self.cursor(op.target.base), self.cursor(op.source.base));
        if !(base.shared || from.shared)
            && let (Some(base), Some(from)) = (self.tree.resolve(base.field), self.tree.resolve(from.field))
        {
            return match paths::find(&mut self.tree, registers, from, &op.source.steps)? {
                Some(source) => copy_to(&mut self.tree, registers, base, &op.target.steps, source, op.take_name),
                None => self.store_null(registers, &op.target),
            };
        }
        let source = self.reach(from, |tree, from| paths::find(tree, registers, from, &op.source.steps))?;
        self.copy(registers, &op.target, source.unwrap_or_default(), op.take_name)
    }

    #[inline(never)]
    pub(super) fn copy(
        &mut self,
        registers: &Registers,
        path: &FieldPath,
        source: Cursor,
        take_name: bool,
    ) -> Result<()> {
        if !self.is_connected(source) {
            return self.store_null(registers, path);
        }
        self.with_both(self.cursor(path.base), source, |tree, base, source| {
            copy_to(tree, registers, base, &path.steps, source, take_name)
        })
    }

    #[inline(never)]
    pub(super) fn append_to_field(&mut self, registers: &Registers, path: &FieldPath, parts: &[Operand]) -> Result<()> {
        self.safe_point();
        let has_value = self.with_field(self.cursor(path.base), |tree, base| {
            let Some(field) = paths::find(tree, registers, base, &path.steps)? else { return Ok(false) };
            let mut whole = tree.take_value(field)?;
            let outcome = scalars::append_all(registers, &mut whole, parts);
            let has_value = !whole.is_null();
            tree.set_value(field, whole);
            outcome.map(|()| has_value)
        })?;
        if has_value == Some(false) { self.store_null(registers, path) } else { Ok(()) }
    }

    pub(super) fn set_part(&mut self, field: FieldReg, part: FieldPart, value: &Value) -> Result<()> {
        self.with_field(self.cursor(field), |tree, field| {
            let mut name = tree.name(field);
            match part {
                FieldPart::Value => tree.assign(field, value.clone()),
                FieldPart::Type => tree.set_kind(field, integer(value, "a field's type")? as u32),
                FieldPart::Name => name.local = tree.names.intern(&text(value, "a field's name")?),
                FieldPart::Namespace => name.namespace = tree.names.intern(&text(value, "a field's namespace")?),
            }
            tree.set_name(field, name);
            Ok(())
        })
        .map(drop)
    }

    pub(super) fn inspect(&mut self, field: FieldReg, what: FieldFact) -> Result<Value> {
        let cursor = self.cursor(field);
        let fact = self.with_field(cursor, |tree, field| {
            Ok(match what {
                FieldFact::Name => tree.local_name(field).clone().into(),
                FieldFact::Namespace => tree.namespace(field).clone().into(),
                FieldFact::Type => i64::from(tree.kind(field)).into(),
                FieldFact::LastMove => cursor.moved.into(),
            })
        })?;
        Ok(fact.unwrap_or(if what == FieldFact::LastMove { false.into() } else { Value::Null }))
    }

    pub(super) fn same_field(&mut self, a: FieldReg, b: FieldReg) -> Value {
        let (a, b) = (self.cursor(a), self.cursor(b));
        (self.is_connected(a) && (a.field, a.shared) == (b.field, b.shared)).into()
    }

    pub(super) fn count(&mut self, registers: &Registers, parent: FieldReg, step: &Step) -> Result<i64> {
        self.safe_point();
        let count = self.with_field(self.cursor(parent), |tree, parent| {
            let filter = filter(tree, registers, step)?;
            tree.count_children(parent, &filter)
        })?;
        Ok(count.unwrap_or(0) as i64)
    }

    /// A MOVE that finds nothing leaves the reference where it was.
    #[inline]
    pub(super) fn move_by(
        &mut self,
        field: FieldReg,
        step: impl FnOnce(&mut Tree, NodeId) -> Result<Option<NodeId>>,
    ) -> Result<()> {
        self.safe_point();
        let from = self.cursor(field);
        let to = self.reach(from, step)?;
        self.set_cursor(field, to.unwrap_or(Cursor { moved: false, ..from }));
        Ok(())
    }

    pub(super) fn seek(
        &mut self,
        registers: &Registers,
        field: FieldReg,
        position: Position,
        step: &Step,
    ) -> Result<()> {
        self.move_by(field, |tree, node| {
            let filter = filter(tree, registers, step)?;
            tree.neighbour(node, position, &filter)
        })
    }

    pub(super) fn seek_alike(
        &mut self,
        field: FieldReg,
        position: Position,
        same_type: bool,
        same_name: bool,
    ) -> Result<()> {
        self.move_by(field, |tree, node| {
            let filter = if same_name { Filter::named(tree.name(node)) } else { Filter::ANY };
            tree.neighbour(node, position, &if same_type { filter.of_kind(tree.kind(node)) } else { filter })
        })
    }

    pub(super) fn start_loop(&mut self, registers: &Registers, state: FieldReg, path: &FieldPath) -> Result<()> {
        self.rewind_loop(state);
        self.find(registers, state.plus(1), path, false)
    }

    pub(super) fn rewind_loop(&mut self, state: FieldReg) {
        for held in [state, state.plus(2), state.plus(3)] {
            self.set_cursor(held, Cursor::default());
        }
    }

    /// Goes on from the current row or, if the loop's body has removed that, from the row before it.
    #[inline(never)]
    pub(super) fn next(&mut self, registers: &Registers, state: FieldReg, step: &Step) -> Result<bool> {
        self.safe_point();
        let (parent, current, before) =
            (self.cursor(state.plus(1)), self.cursor(state.plus(2)), self.cursor(state.plus(3)));
        let mut from = current;
        let next = self.reach(parent, |tree, parent| {
            let filter = filter(tree, registers, step)?;
            let still_there = |row: Cursor| tree.resolve(row.field).filter(|&node| tree.parent(node) == Some(parent));
            let last_seen = still_there(current).or_else(|| {
                from = before;
                still_there(before)
            });
            match last_seen {
                Some(row) => tree.next_matching(row, &filter),
                None => tree.child(parent, &filter),
            }
        })?;
        let Some(next) = next else { return Ok(false) };
        self.set_cursor(state, next);
        self.set_cursor(state.plus(2), next);
        self.set_cursor(state.plus(3), from);
        Ok(true)
    }
}

#[inline(always)]
fn copy_to(
    tree: &mut Tree,
    registers: &Registers,
    base: NodeId,
    steps: &[Step],
    source: NodeId,
    take_name: bool,
) -> Result<()> {
    let (deepest, missing) = paths::follow(tree, registers, base, steps)?;
    // In `SET a.b = a`, the new b must not be part of what is copied.
    let mut snapshot = None;
    if !missing.is_empty()
        && (deepest == source || tree.may_have_children(source) && tree.ancestors(deepest).any(|above| above == source))
    {
        snapshot = Some(tree.snapshot(source)?);
    }
    let copied = match paths::create(tree, registers, deepest, missing) {
        Ok(target) => {
            if take_name && tree.name(target) == Name::NONE {
                tree.take_identity(target, source, steps.last().is_none_or(|step| !step.has_kind()));
            }
            tree.copy(target, snapshot.unwrap_or(source))
        }
        Err(exception) => Err(exception),
    };
    snapshot.inspect(|&snapshot| tree.free_loose(snapshot));
    copied
}
