//! Rows and lists.
//!
//! Neither exists as a value. A list is compiled to a loop, or to a run of code, that hands each member to whatever
//! wants it, so `CARDINALITY(SELECT ...)` builds nothing and `SET a[] = SELECT ...` builds each row once.

use esql_grammar::ast::{Column, Expr, ExprKind, Index, Path, Selection, StepName};
use esql_runtime::Type;

use super::join::Join;
use super::path::{is_list, split_last};
use super::{Compiler, Compiling, Typed};
use crate::bytecode::{Binding, FieldPath, FieldReg, LOOP_REGISTERS, NamePart, Op, Outcomes, Step, StepIndex, Target};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// A scalar, or one field.
    Scalar,
    /// At most one member, which is a row or, from THE, anything.
    Row,
    List,
}

#[derive(Clone, Copy)]
pub(super) enum Member<'a> {
    Expr(&'a Expr),
    Field(FieldReg),
    Columns(Columns<'a>),
}

/// The children of a row.
#[derive(Clone, Copy)]
pub(super) enum Columns<'a> {
    Row(&'a [Column]),
    Selected(&'a [Column]),
    /// `SELECT *`: the children of each of these.
    ChildrenOf(&'a [FieldReg]),
}

pub(super) type EachMember<'f, 's> = &'f mut dyn FnMut(&mut Compiler<'s>, Member) -> Compiling;

impl<'s> Compiler<'s> {
    pub(super) fn shape(&self, expr: &Expr) -> Shape {
        match &expr.kind {
            ExprKind::Path(path) if is_list(path) => Shape::List,
            ExprKind::List(_) | ExprKind::Passthru(_) => Shape::List,
            ExprKind::Row(_) => Shape::Row,
            ExprKind::Select(select) if self.aggregate(select).is_some() => Shape::Scalar,
            ExprKind::Select(select) => {
                let repeats = select.sources.iter().any(|source| is_list(&source.path) || self.is_table(&source.path));
                if repeats { Shape::List } else { Shape::Row }
            }
            _ if self.argument_of_the(expr).is_some() => Shape::Row,
            _ => Shape::Scalar,
        }
    }

    pub(super) fn argument_of_the<'e>(&self, expr: &'e Expr) -> Option<&'e Expr> {
        let ExprKind::Call(call) = &expr.kind else { return None };
        let [list] = &call.args[..] else { return None };
        (call.name.text.eq_ignore_ascii_case("THE") && self.builtin_name(expr).is_some()).then_some(list)
    }

    /// Compiles `each` for the members of `list`. Anything else is a list of one.
    pub(super) fn for_each_member(&mut self, list: &Expr, each: EachMember<'_, 's>) -> Compiling {
        let (mark, outer) = (self.mark(), self.code.span);
        match &list.kind {
            ExprKind::Path(path) if is_list(path) => {
                self.for_each_field(path, None, &mut |this, field| each(this, Member::Field(field)))?
            }
            ExprKind::List(members) => members.iter().try_for_each(|member| self.for_each_member(member, each))?,
            ExprKind::Row(columns) => each(self, Member::Columns(Columns::Row(columns)))?,
            ExprKind::Select(select) if self.aggregate(select).is_none() => {
                self.for_each_row(select, &mut |this, rows| {
                    each(
                        this,
                        match &select.selection {
                            Selection::All => Member::Columns(Columns::ChildrenOf(rows)),
                            Selection::Item(item) => Member::Expr(item),
                            Selection::Columns(columns) => Member::Columns(Columns::Selected(columns)),
                        },
                    )
                })?
            }
            ExprKind::Passthru(passthru) => {
                let rows = self.passthru_rows(passthru)?;
                self.for_each_child(rows.into(), Step::any(StepIndex::First), None, &mut |this, row| {
                    each(this, Member::Columns(Columns::ChildrenOf(&[row])))
                })?;
            }
            _ if let Some(inner) = self.argument_of_the(list) => {
                let done = self.label();
                self.for_each_member(inner, &mut |this, member| {
                    each(this, member)?;
                    this.emit(Op::Jump { to: done });
                    Ok(())
                })?;
                self.place(done);
            }
            _ => each(self, Member::Expr(list))?,
        }
        self.release(mark);
        self.code.span = outer;
        Ok(())
    }

    /// Compiles `each` for the fields at a path: all that match if it ends with `[]`, and otherwise the one.
    pub(super) fn for_each_field(
        &mut self,
        path: &Path,
        join: Option<Join>,
        each: &mut dyn FnMut(&mut Self, FieldReg) -> Compiling,
    ) -> Compiling {
        let compiled = self.steady_path(path)?;
        self.code.span = path.span;
        self.trace_path(path, crate::Access::Read, &compiled);
        if is_list(path)
            && let (parent, Some(step)) = split_last(compiled.clone())
        {
            return self.for_each_child(parent, step, join, each);
        }
        if is_list(path) && self.is_row_variable(path) {
            return self.for_each_child(compiled, Step::any(StepIndex::First), join, each);
        }
        let (field, missing) = (self.field_register(), self.label());
        self.emit(Op::Find { dst: field, path: compiled });
        self.emit(Op::JumpIfMissing { field, to: missing });
        each(self, field)?;
        self.place(missing);
        Ok(())
    }

    fn is_row_variable(&self, path: &Path) -> bool {
        matches!(self.peek(&path.root.text), Some((Binding::Tree { .. }, _)))
    }

    /// A path whose last step means the same on every pass of a loop, whatever the loop assigns to.
    fn steady_path(&mut self, path: &Path) -> Compiling<FieldPath> {
        let mut compiled = self.field_path(path)?;
        if let Some(Step::General(step)) = compiled.steps.last_mut() {
            for part in [&mut step.namespace, &mut step.local] {
                if let NamePart::Computed(src) = part {
                    let dst = self.register();
                    self.emit(Op::Move { dst, src: std::mem::replace(src, dst.into()) });
                }
            }
        }
        Ok(compiled)
    }

    pub(super) fn for_each_child(
        &mut self,
        parent: FieldPath,
        step: Step,
        join: Option<Join>,
        each: &mut dyn FnMut(&mut Self, FieldReg) -> Compiling,
    ) -> Compiling {
        let (span, state, next) = (self.code.span, self.field_registers(LOOP_REGISTERS), self.label());
        self.emit(Op::StartLoop { state, path: parent });
        let join = join.map(|join| self.start_join(join, state, &step, next)).transpose()?;
        self.emit(Op::Jump { to: next });
        let (body, mark, locals) = (self.here(), self.mark(), self.scope.locals.len());
        each(self, state)?;
        self.scope.locals.truncate(locals);
        self.release(mark);
        self.place(next);
        self.code.span = span;
        self.emit(match join {
            Some(join) => Op::NextJoined { to: body, join },
            None => Op::Next { state, to: body, step },
        });
        Ok(())
    }

    /// Adds the columns to `row`, which is new.
    pub(super) fn fill_row(&mut self, row: FieldReg, columns: Columns) -> Compiling {
        let is_selected = matches!(columns, Columns::Selected(_));
        let (columns, first_number) = match columns {
            Columns::ChildrenOf(sources) => {
                sources.iter().for_each(|&src| self.emit(Op::AddChildren { parent: row, src }));
                return Ok(());
            }
            Columns::Row(columns) => (columns, 0),
            Columns::Selected(columns) => (columns, 1),
        };
        for (column, number) in columns.iter().zip(first_number..) {
            let mark = self.mark();
            self.code.span = column.span;
            match self.whole_row(column).filter(|_| is_selected) {
                Some(src) if columns.len() == 1 => {
                    self.emit(Op::Copy { src, take_name: false, path: Box::new(row.into()) })
                }
                Some(src) => self.emit(Op::AddChildren { parent: row, src }),
                None => self.column(row, column, number)?,
            }
            self.release(mark);
        }
        Ok(())
    }

    /// In `SELECT T FROM x[] AS T`, the column is the row itself, and real modules read its fields as columns.
    fn whole_row(&self, column: &Column) -> Option<FieldReg> {
        let ExprKind::Path(path) = &column.value.kind else { return None };
        let (Binding::Reference(row), _) = self.peek(&path.root.text)? else { return None };
        (path.steps.is_empty() && column.alias.is_empty()).then_some(row)
    }

    fn column(&mut self, row: FieldReg, column: &Column, number: usize) -> Compiling {
        let value = &column.value;
        if let Some(last) = column.alias.last() {
            let steps = column.alias.iter().map(|step| self.step(step)).collect::<Compiling<_>>()?;
            let repeats = matches!(last.index, Index::All) || self.shape(value) == Shape::List;
            return self.assign_field(&Target::new(FieldPath { base: row, steps }, repeats), value);
        }
        if column.insert {
            let src = self.field_argument(value)?;
            self.emit(Op::AddChildren { parent: row, src });
            return Ok(());
        }
        let step = match &value.kind {
            ExprKind::Path(path) if self.as_field(value)?.is_some() => match path.steps.last() {
                // `t.*` is every column of `t`.
                Some(last) if matches!((&last.name, &last.index), (StepName::Any, Index::None)) => {
                    let parent = Path { steps: path.steps[..path.steps.len() - 1].to_vec(), ..path.clone() };
                    let src = self.find_path(&parent)?;
                    self.emit(Op::AddChildren { parent: row, src });
                    return Ok(());
                }
                // A field keeps its name.
                _ => {
                    let any = Step::any(StepIndex::First);
                    return self.for_each_field(path, None, &mut |this, field| {
                        this.add_member(row, &any, Member::Field(field))
                    });
                }
            },
            _ => self.named_step(&format!("Column{number}")),
        };
        self.add_members(row, &step, value)
    }

    /// A member as a scalar. A row counts as its first column.
    pub(super) fn member_value(&mut self, member: Member) -> Compiling<Typed> {
        let path = match member {
            Member::Expr(expr) => return self.value(expr),
            Member::Columns(Columns::Row([first, ..]) | Columns::Selected([first, ..])) => {
                return self.value(&first.value);
            }
            Member::Columns(Columns::ChildrenOf([row, ..])) => {
                FieldPath { base: *row, steps: [Step::any(StepIndex::First)].into() }
            }
            Member::Columns(_) => return Ok(Typed::null()),
            Member::Field(field) => field.into(),
        };
        Ok(self.result(self.mark(), None, |dst| Op::Read { dst, path }))
    }

    /// The first member of a list as a scalar, or NULL.
    pub(super) fn first_value(&mut self, list: &Expr) -> Compiling<Typed> {
        let (dst, done) = (self.register(), self.label());
        self.for_each_member(list, &mut |this, member| {
            let mark = this.mark();
            let value = this.member_value(member)?;
            this.move_into(dst, value.operand, mark);
            this.emit(Op::Jump { to: done });
            Ok(())
        })?;
        self.emit(Op::Move { dst, src: Typed::null().operand });
        self.place(done);
        Ok(Typed::in_register(dst, None))
    }

    pub(super) fn cardinality(&mut self, list: &Expr) -> Compiling<Typed> {
        let mark = self.mark();
        if let ExprKind::Path(path) = &list.kind
            && is_list(path)
            && !path.steps.is_empty()
            && let (parent, Some(step)) = split_last(self.field_path(path)?)
        {
            let parent = self.find(parent);
            return Ok(self.result(mark, Some(Type::Integer), |dst| Op::Count { dst, parent, step }));
        }
        self.count_up_to(list, None)
    }

    /// EXISTS, or SINGULAR if `only_one`. Neither looks further than it has to.
    pub(super) fn has_members(&mut self, list: &Expr, only_one: bool) -> Compiling<Typed> {
        let mark = self.mark();
        let a = self.count_up_to(list, Some(1 + i64::from(only_one)))?.operand;
        let b = self.constant(1).operand;
        Ok(self.result(mark, Some(Type::Boolean), |dst| Op::Compare { dst, test: Outcomes::EQUAL, a, b }))
    }

    fn count_up_to(&mut self, list: &Expr, limit: Option<i64>) -> Compiling<Typed> {
        let (dst, done, zero) = (self.register(), self.label(), self.constant(0).operand);
        let mark = self.mark();
        self.emit(Op::Move { dst, src: zero });
        let count = |this: &mut Self| {
            this.emit(Op::AddConstant { dst, a: dst, b: 1 });
            limit.inspect(|&b| this.emit(Op::BranchConstant { on: Outcomes::EQUAL, a: dst, b, to: done }));
            Ok(())
        };
        match &list.kind {
            ExprKind::Path(path) => self.for_each_field(path, None, &mut |this, _| count(this))?,
            _ => self.for_each_member(list, &mut |this, _| count(this))?,
        }
        self.release(mark);
        self.place(done);
        Ok(Typed::in_register(dst, Some(Type::Integer)))
    }

    pub(super) fn compares_lists(&self, left: &Expr, right: &Expr) -> bool {
        let is_explicit = |expr: &Expr| matches!(expr.kind, ExprKind::Row(_) | ExprKind::List(_));
        is_explicit(left) || is_explicit(right) || self.shape(left) == Shape::List && self.shape(right) == Shape::List
    }

    pub(super) fn compare_lists(&mut self, test: Outcomes, left: &Expr, right: &Expr) -> Compiling<Typed> {
        if !test.ignores_order() {
            return Err(self.error(
                left.span.to(right.span),
                "wrong-shape",
                "rows and lists can only be compared with = and <>",
            ));
        }
        let mark = self.mark();
        let by_name = self.shape(left) != Shape::List && self.shape(right) != Shape::List;
        let (a, b) = (self.materialize(left)?, self.materialize(right)?);
        let equal = self.result(mark, Some(Type::Boolean), |dst| Op::CompareChildren { dst, by_name, a, b });
        Ok(if test == Outcomes::EQUAL {
            equal
        } else {
            self.result(mark, equal.data_type, |dst| Op::Not { dst, a: equal.operand })
        })
    }
}
