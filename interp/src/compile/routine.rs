//! The body of a function or procedure, and RETURN.

use esql_grammar::Span;
use esql_grammar::ast::{DataType, DeclaredType, Direction, Expr, ModuleKind, Routine, RoutineBody, StatementKind};
use esql_runtime::Type;

use super::literal::{data_type, runtime_type, scalar_type};
use super::{Compiler, Compiling, Typed};
use crate::bytecode::{Binding, FieldReg, Op, Reg, Role, Slot};

#[derive(Clone, Copy)]
pub(super) enum Returning {
    /// In EVAL, and in the initial value of a global.
    Forbidden,
    Nothing,
    Value(Type),
    Field(FieldReg),
}

impl Compiler<'_> {
    pub(super) fn routine(&mut self, routine: &Routine) {
        self.code.span = routine.name.span;
        self.returning = match routine.returns.map(runtime_type) {
            None => Returning::Nothing,
            Some(Some(data_type)) => Returning::Value(data_type),
            Some(None) => Returning::Field(self.field_register()),
        };
        let mut scalars = Vec::new();
        for parameter in &routine.parameters {
            let role = match parameter.declared {
                DeclaredType::Name => Role::Name,
                DeclaredType::Constant(_) => Role::Constant,
                DeclaredType::Variable(_) | DeclaredType::Namespace => Role::Variable,
            };
            let binding = match scalar_type(parameter.declared) {
                Some(data_type) => {
                    let register = self.register();
                    scalars.push((parameter, register, self.scope.locals.len()));
                    if parameter.direction.is_some_and(|direction| direction != Direction::In) {
                        self.chunk.kept_registers = self.mark().values;
                    }
                    Binding::Scalar { slot: Slot::Operand(register.into()), data_type, role }
                }
                None if data_type(parameter.declared) == DataType::Row => {
                    Binding::Tree { field: self.field_register(), role }
                }
                None => Binding::Reference(self.field_register()),
            };
            self.bind(&parameter.name, binding);
        }
        if let Returning::Field(dst) = self.returning {
            self.emit(Op::NewRow { dst });
        }
        for (parameter, register, local) in scalars {
            if self.boxed.contains(&parameter.name.span) {
                self.box_parameter(register, local);
            }
        }
        match &routine.body {
            RoutineBody::Statement(body) => {
                body.walk(&mut |inner| self.has_handlers |= matches!(inner.kind, StatementKind::Handler { .. }));
                self.block(std::slice::from_ref(body));
            }
            RoutineBody::External { .. } => self.external_routine(routine),
        }
        self.code.span = Span::new(routine.span.end.saturating_sub(3), routine.span.end);
        // Real modules end a Compute node's Main without RETURN, and their message is propagated.
        let sends = self.is_main() && matches!(self.module_kind(), Some(ModuleKind::Compute | ModuleKind::Database));
        let value = if sends { self.constant(true) } else { Typed::null() };
        self.leave_routine(value);
    }

    /// Moves a parameter that a REFERENCE points at into a field.
    fn box_parameter(&mut self, register: Reg, local: usize) {
        let field = self.new_cell(register.into());
        if let Binding::Scalar { slot, data_type, .. } = &mut self.scope.locals[local].1 {
            *slot = Slot::Field(field);
            self.enclosing.push(super::control::Enclosing::BoxedParameter { data_type: *data_type, register, field });
        }
    }

    fn is_main(&self) -> bool {
        self.home.module.is_some_and(|module| self.symbols.modules[module].main == Some(self.id))
    }

    pub(super) fn return_statement(&mut self, value: Option<&Expr>, span: Span) -> Compiling {
        let name = &self.symbols.name(self.id).text;
        let value = match (self.returning, value) {
            (Returning::Forbidden, _) => {
                return Err(self.error(span, "misplaced-return", "RETURN cannot be used here"));
            }
            (Returning::Nothing, Some(_)) if !self.is_main() => {
                return Err(self.error(
                    span,
                    "return-value",
                    format!("{name} has no RETURNS clause, so it cannot return a value"),
                ));
            }
            (Returning::Nothing, Some(value)) => self.converted(value, Type::Boolean)?,
            (Returning::Value(to), Some(value)) => self.converted(value, to)?,
            (Returning::Field(dst), Some(value)) => {
                let src = self.field_argument(value)?;
                self.emit(Op::MoveField { dst, src });
                Typed::null()
            }
            // A Filter's Main takes it as UNKNOWN.
            (_, None) if self.is_main() && self.module_kind() == Some(ModuleKind::Filter) => Typed::null(),
            (Returning::Nothing, None) => Typed::null(),
            (_, None) => {
                return Err(self.error(
                    span,
                    "return-value",
                    format!("{name} has a RETURNS clause, so RETURN needs a value"),
                ));
            }
        };
        self.leave_routine(value);
        Ok(())
    }

    fn leave_routine(&mut self, value: Typed) {
        self.close_down_to(0);
        self.emit(Op::Return { value: value.operand });
    }
}
