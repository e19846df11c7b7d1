//! SET: to a variable, to a field, or to a list of fields.

use esql_grammar::ast::{BinaryOperator, Expr, ExprKind, FieldPart, Path};
use esql_runtime::{Exception, Type};

use super::list::{Member, Shape};
use super::operator::chain;
use super::path::{Resolved, is_list, split_last};
use super::{Compiler, Compiling, Reported, Typed};
use crate::Access;
use crate::bytecode::{Binding, CopyOp, EvalForm, FieldReg, Mark, Op, Role, Slot, Step, StepIndex, Target};

impl Compiler<'_> {
    pub(super) fn set(&mut self, target: &Path, value: &Expr) -> Compiling {
        let mark = self.mark();
        let appended = self.appended_parts(target, value);
        match self.resolve(target)? {
            Resolved::Variable {
                slot: Slot::Operand(variable),
                data_type: Type::Character | Type::Blob | Type::Bit,
                role: Role::Variable,
                ..
            } if let Some(parts) = &appended => {
                let parts = self.operand_list(parts.iter().copied())?;
                self.emit(Op::Append { variable, parts });
                self.trace_value(target.span, Access::Set, Typed { operand: variable, data_type: None });
                Ok(())
            }
            Resolved::Field(syntax) => {
                self.check_writable(target)?;
                let path = self.compile_path(syntax)?;
                if let Some(parts) = appended {
                    let parts = self.operand_list(parts)?;
                    self.emit(Op::AppendToField(Box::new((path.clone(), parts))));
                } else {
                    self.assign_field(&Target::new(path.clone(), is_list(target)), value)?;
                }
                self.trace_path(target, Access::Set, &path);
                Ok(())
            }
            _ => {
                let value = self.value(value)?;
                self.assign_value(target, value, mark)
            }
        }
    }

    /// For `SET s = s || a || b`, the terms after the first, if adding them in place gives the same.
    fn appended_parts<'e>(&self, target: &Path, value: &'e Expr) -> Option<Vec<&'e Expr>> {
        let mut terms = chain(BinaryOperator::Concatenate, value);
        let is_target = |term: &Expr| {
            matches!(term.kind, ExprKind::Path(_)) && self.source_text(term.span) == self.source_text(target.span)
        };
        let is_steady = || {
            let mut steady = !self.may_run_esql(terms[0]);
            target.for_each_expr(&mut |part| steady &= self.is_pure(part));
            steady
        };
        // A routine cannot reach the caller's local variable except as an argument, but it can reach anything else.
        let is_local = matches!(self.peek(&target.root.text), Some((Binding::Scalar { slot: Slot::Operand(operand), .. }, _)) if operand.register().is_some());
        let is_safe =
            |term: &&Expr| !self.may_run_esql(term) || is_local && !self.passes_to_esql(term, &target.root.text);
        (terms.len() > 1 && is_target(terms[0]) && !is_list(target) && is_steady() && terms[1..].iter().all(is_safe))
            .then(|| terms.split_off(1))
    }

    /// Whether `expr` hands the variable to a routine, or calls EVAL.
    fn passes_to_esql(&self, expr: &Expr, variable: &str) -> bool {
        let mut found = false;
        expr.walk(&mut |inner| {
            if let ExprKind::Call(call) = &inner.kind {
                let is_it =
                    |argument: &Expr| matches!(&argument.kind, ExprKind::Path(path) if path.root.text == variable);
                found |=
                    self.builtin_name(inner).map_or_else(|| call.args.iter().any(is_it), |(name, _)| name == "EVAL");
            }
        });
        found
    }

    pub(super) fn check_writable(&mut self, target: &Path) -> Compiling {
        match self.peek(&target.root.text) {
            Some((Binding::Tree { role: Role::Constant, .. }, _)) => Err(self.read_only(target, "a constant")),
            _ => Ok(()),
        }
    }

    fn read_only(&mut self, target: &Path, what: &str) -> Reported {
        self.error(
            target.span,
            "read-only",
            format!("{} is {what}, so it cannot be assigned to", self.source_text(target.span)),
        )
    }

    /// Assigns a scalar that has been computed above `mark`.
    pub(super) fn assign_value(&mut self, target: &Path, value: Typed, mark: Mark) -> Compiling {
        match self.resolve(target)? {
            Resolved::Variable { slot, data_type, role: Role::Variable, .. } => {
                let value = self.convert(value, data_type, mark);
                self.trace_value(target.span, Access::Set, value);
                let src = value.operand;
                match slot {
                    Slot::Operand(variable) if let Some(dst) = variable.register() => self.move_into(dst, src, mark),
                    Slot::Operand(global) => self.emit(Op::SetGlobal { global, src }),
                    Slot::Field(field) => self.emit(Op::SetPart { field, part: FieldPart::Value, src }),
                    Slot::Constant(_) => unreachable!("a variable is never folded"),
                }
                Ok(())
            }
            Resolved::Variable { role: Role::External, .. } => Err(self.read_only(target, "EXTERNAL")),
            Resolved::Variable { .. } | Resolved::Provided(_) => Err(self.read_only(target, "a constant")),
            Resolved::Field(syntax) => {
                let path = Box::new(self.compile_path(syntax)?);
                self.emit(Op::Store { src: value.operand, path });
                Ok(())
            }
        }
    }

    pub(super) fn set_part(&mut self, target: &Path, part: FieldPart, value: &Expr) -> Compiling {
        let Resolved::Field(syntax) = self.resolve(target)? else {
            let message =
                format!("{} is a scalar, so it has no TYPE, NAMESPACE, NAME or VALUE to set", target.root.text);
            return Err(self.error(target.span, "not-a-field", message));
        };
        self.check_writable(target)?;
        let path = self.compile_path(syntax)?;
        let src = if part == FieldPart::Type { self.field_type(value)? } else { self.value(value)?.operand };
        let field = self.make(path);
        self.emit(Op::SetPart { field, part, src });
        self.trace_path(target, Access::Set, &field.into());
        Ok(())
    }

    pub(super) fn assign_field(&mut self, target: &Target, value: &Expr) -> Compiling {
        if let Some((name, [text])) = self.builtin_name(value)
            && name == "EVAL"
        {
            return self.eval(text, EvalForm::Assigned(target.clone())).map(drop);
        }
        match (target.is_list, self.shape(value)) {
            (true, Shape::Row) if matches!(value.kind, ExprKind::Row(_)) => {
                self.wrong_shape(value, 2497, "a ROW cannot be assigned to a list; take the [] off the target")
            }
            (true, _) => self.assign_list(target, value),
            (false, Shape::List) if !self.comes_from_database(value) => self.wrong_shape(
                value,
                2496,
                "a list cannot be assigned to one field; put [] after the target, or THE around a SELECT",
            ),
            (false, _) => self.assign_member(target, Member::Expr(value)),
        }
    }

    fn wrong_shape(&mut self, value: &Expr, number: i64, text: &str) -> Compiling {
        self.always_fails(value.span, "wrong-shape", Exception::recoverable(number, text));
        Ok(())
    }

    /// The new members are built apart, as the source may read the old ones.
    fn assign_list(&mut self, target: &Target, value: &Expr) -> Compiling {
        let (parent, step) = split_last(target.path.clone());
        // `rows[]`, for a ROW variable, is the list of its children.
        let step = step.unwrap_or_else(|| Step::any(StepIndex::First));
        let parent = self.make(parent);
        let holder = self.field_register();
        self.emit(Op::NewHolder { dst: holder, like: parent });
        self.add_members(holder, &step, value)?;
        self.emit(Op::Splice { parent, holder, step });
        Ok(())
    }

    /// Adds to `parent` a child, named by `step`, for each member of `list`.
    pub(super) fn add_members(&mut self, parent: FieldReg, step: &Step, list: &Expr) -> Compiling {
        self.for_each_member(list, &mut |this, member| this.add_member(parent, step, member))
    }

    pub(super) fn add_member(&mut self, parent: FieldReg, step: &Step, member: Member) -> Compiling {
        let dst = self.field_register();
        self.emit(Op::AddMember { dst, parent, step: step.clone() });
        match member {
            Member::Columns(columns) => self.fill_row(dst, columns),
            _ => self.assign_member(&Target::member(dst, step.is_nameless()), member),
        }
    }

    /// Assigns one scalar, field or row to one field.
    pub(super) fn assign_member(&mut self, target: &Target, member: Member) -> Compiling {
        let path = target.path.clone();
        let src = match member {
            Member::Field(src) => src,
            Member::Columns(columns) => {
                let (target, holder) = (self.make(path), self.field_register());
                self.emit(Op::NewHolder { dst: holder, like: target });
                self.fill_row(holder, columns)?;
                self.emit(Op::Adopt { target, holder });
                return Ok(());
            }
            Member::Expr(expr) if self.shape(expr) != Shape::Scalar => return self.assign_first(target, expr),
            Member::Expr(expr) => match (self.as_field(expr)?, &expr.kind) {
                (Some(syntax), _) => {
                    let source = self.compile_path(syntax)?;
                    self.trace_field(expr.span, Access::Read, &source, false);
                    self.emit(Op::CopyPath(Box::new(CopyOp { target: path, source, take_name: target.takes_name })));
                    return Ok(());
                }
                (_, ExprKind::Call(call)) if let Some(field) = self.call_for_reference(call, expr.span)? => field,
                _ => {
                    let src = self.value(expr)?.operand;
                    self.emit(Op::Store { src, path: Box::new(path) });
                    return Ok(());
                }
            },
        };
        self.emit(Op::Copy { src, take_name: target.takes_name, path: Box::new(path) });
        Ok(())
    }

    /// Assigns the first member of a list, or NULL if it has none.
    fn assign_first(&mut self, target: &Target, list: &Expr) -> Compiling {
        let done = self.label();
        self.for_each_member(list, &mut |this, member| {
            this.assign_member(target, member)?;
            this.emit(Op::Jump { to: done });
            Ok(())
        })?;
        self.emit(Op::Store { src: Typed::null().operand, path: Box::new(target.path.clone()) });
        self.place(done);
        Ok(())
    }

    /// A new tree with no parser that holds the value, row or list.
    pub(super) fn materialize(&mut self, expr: &Expr) -> Compiling<FieldReg> {
        let dst = self.field_register();
        let mark = self.mark();
        self.emit(Op::NewRow { dst });
        if self.shape(expr) == Shape::List {
            self.add_members(dst, &Step::any(StepIndex::First), expr)?;
        } else {
            self.assign_member(&Target::one(dst.into()), Member::Expr(expr))?;
        }
        self.release(mark);
        Ok(dst)
    }
}
