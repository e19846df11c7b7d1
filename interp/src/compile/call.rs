//! Calls of routines written in ESQL.
//!
//! Scalar arguments go to consecutive value registers and the others to consecutive field registers, which become
//! the callee's parameters. A routine that returns a REFERENCE or ROW leaves it in a field register before those.

use esql_grammar::Span;
use esql_grammar::ast::{Call, CallStatement, DataType, Direction, Expr, ExprKind, Passthru, Path};
use esql_runtime::Type;

use super::builtins::is_builtin;
use super::literal::{data_type, runtime_type, scalar_type};
use super::path::Resolved;
use super::symbols::dotted;
use super::{Compiler, Compiling, Typed};
use crate::bytecode::{ChunkId, FieldReg, Op, Reg, Role, Slot};

/// What a call gives.
pub(super) enum Returned {
    Value(Typed),
    Field(FieldReg),
}

/// What is done with a parameter once the callee has returned.
enum WriteBack<'a> {
    Value(&'a Path, Reg, Type),
    Reference { variable: FieldReg, parameter: FieldReg },
}

pub(super) fn arguments(count: usize) -> String {
    if count == 1 { "1 argument".to_owned() } else { format!("{count} arguments") }
}

impl Compiler<'_> {
    /// The routine that a call names; `None` if it can only be a built-in.
    pub(super) fn user_routine(&mut self, call: &Call) -> Compiling<Option<ChunkId>> {
        let (schema, name) = (dotted(&call.schema), &call.name);
        if !call.schema.is_empty() {
            return match self.symbols.qualified_routine(&schema, &name.text) {
                None if schema != "SQL" => {
                    let message = format!("there is no function or procedure called {schema}.{}", name.text);
                    Err(self.error(call.schema[0].span.to(name.span), "unknown-routine", message))
                }
                found => Ok(found),
            };
        }
        self.symbols.routine(self.home, &name.text).map_err(|both| {
            let [first, second] = both.map(|id| self.symbols.full_name(id));
            self.error(
                name.span,
                "ambiguous-routine",
                format!("{} could be {first} or {second}; write its schema", name.text),
            )
        })
    }

    /// The upper-case name of the built-in that an expression calls.
    pub(super) fn builtin_name<'a>(&self, expr: &'a Expr) -> Option<(String, &'a [Expr])> {
        let ExprKind::Call(call) = &expr.kind else { return None };
        let is_builtin = match &call.schema[..] {
            [] => self.symbols.routine(self.home, &call.name.text) == Ok(None),
            [schema] => schema.text == "SQL",
            _ => false,
        };
        is_builtin.then(|| (call.name.text.to_ascii_uppercase(), &call.args[..]))
    }

    /// Whether computing `expr` may run statements, which can change anything.
    pub(super) fn may_run_esql(&self, expr: &Expr) -> bool {
        let mut found = false;
        expr.walk(&mut |inner| {
            found |= matches!(inner.kind, ExprKind::Call(_))
                && self.builtin_name(inner).is_none_or(|(name, _)| name == "EVAL");
        });
        found
    }

    pub(super) fn call_value(&mut self, call: &Call, expr: &Expr) -> Compiling<Typed> {
        let mark = self.mark();
        let Some(routine) = self.user_routine(call)? else {
            let name = call.name.text.to_ascii_uppercase();
            if !is_builtin(&name) {
                return Err(self.unknown_routine(&call.name));
            }
            return self.builtin_call(&name, &call.args, expr.span);
        };
        if self.symbols.signature(routine).returns.is_none() {
            let reported =
                self.error(expr.span, "no-result", format!("{} returns nothing, so it has no value", call.name.text));
            return Err(self.help(reported, "run it with CALL, or give it a RETURNS clause"));
        }
        Ok(match self.call(routine, call, expr.span)? {
            Returned::Value(value) => value,
            Returned::Field(field) => self.result(mark, None, |dst| Op::Read { dst, path: field.into() }),
        })
    }

    /// Compiles a call only if it returns a REFERENCE or ROW.
    pub(super) fn call_for_reference(&mut self, call: &Call, span: Span) -> Compiling<Option<FieldReg>> {
        let returns_field = |routine: &ChunkId| {
            self.symbols.signature(*routine).returns.is_some_and(|returned| runtime_type(returned).is_none())
        };
        let symbols_say =
            self.symbols.routine(self.home, &call.name.text).ok().flatten().filter(|_| call.schema.is_empty());
        let routine = symbols_say.or_else(|| self.symbols.qualified_routine(&dotted(&call.schema), &call.name.text));
        let Some(routine) = routine.filter(returns_field) else { return Ok(None) };
        Ok(if let Returned::Field(field) = self.call(routine, call, span)? { Some(field) } else { None })
    }

    pub(super) fn call_statement(&mut self, statement: &CallStatement, span: Span) -> Compiling {
        let CallStatement { call, into, .. } = statement;
        into.iter().try_for_each(|target| self.check_writable(target))?;
        let mark = self.mark();
        let returned = match self.user_routine(call)? {
            Some(routine) if into.is_some() && self.symbols.signature(routine).returns.is_none() => {
                return Err(self.error(
                    span,
                    "no-result",
                    format!("{} returns nothing to put INTO a variable", call.name.text),
                ));
            }
            Some(routine) if self.is_stored_procedure(routine, statement) => {
                self.stored_procedure_call(routine, statement, span)?
            }
            Some(routine) => self.call(routine, call, span)?,
            None if call.name.text.eq_ignore_ascii_case("PASSTHRU")
                && let [sql, values @ ..] = &call.args[..] =>
            {
                let passthru = Passthru { sql: sql.clone(), database: None, values: values.to_vec() };
                Returned::Value(self.value(&Expr::new(ExprKind::Passthru(Box::new(passthru)), span))?)
            }
            None => Returned::Value(self.value(&Expr::new(ExprKind::Call(Box::new(call.clone())), span))?),
        };
        match (into, returned) {
            (None, _) => Ok(()),
            (Some(target), Returned::Value(value)) => self.assign_value(target, value, mark),
            (Some(target), Returned::Field(src)) => {
                let path = Box::new(self.field_path(target)?);
                self.emit(Op::Copy { src, take_name: false, path });
                Ok(())
            }
        }
    }

    fn call(&mut self, routine: ChunkId, call: &Call, span: Span) -> Compiling<Returned> {
        self.call_by(routine, call, span, |dst, values, fields| Op::Call { dst, values, fields, routine })
    }

    /// `invoke` makes the instruction, from the register for the result and the first of each kind for the arguments.
    pub(super) fn call_by(
        &mut self,
        routine: ChunkId,
        call: &Call,
        span: Span,
        invoke: impl FnOnce(Reg, Reg, FieldReg) -> Op,
    ) -> Compiling<Returned> {
        let signature = self.symbols.signature(routine);
        if call.args.len() != signature.parameters.len() {
            let (wanted, given) = (arguments(signature.parameters.len()), call.args.len());
            return Err(self.error(span, "argument-count", format!("{} takes {wanted}, not {given}", call.name.text)));
        }
        self.uses(routine);
        let result_type = signature.returns.map(runtime_type);
        let dst = self.register();
        let returned_field = (result_type == Some(None)).then(|| self.field_register());
        let mark = self.mark();
        let (values, fields) = (Reg(mark.values as u16), returned_field.unwrap_or(FieldReg::local(mark.fields)));

        let (mut write_backs, mut moves) = (Vec::new(), Vec::new());
        for ((direction, parameter), argument) in signature.parameters.iter().zip(&call.args) {
            self.code.span = argument.span;
            let write_back = match scalar_type(parameter.declared) {
                Some(to) => self.scalar_argument(*direction, to, argument, &mut moves)?,
                None => self.field_parameter(*direction, data_type(parameter.declared), argument)?,
            };
            write_backs.extend(write_back);
        }
        self.code.span = span;
        for (place, &(dst, src)) in moves.iter().enumerate() {
            let is_needed_again = moves[place + 1..].iter().any(|later: &(Reg, Reg)| later.1 == src);
            self.emit(if is_needed_again { Op::Move { dst, src: src.into() } } else { Op::Take { dst, src } });
        }
        self.emit(invoke(dst, values, fields));

        for write_back in write_backs {
            match write_back {
                WriteBack::Value(target, register, data_type) => {
                    let above = self.mark();
                    let value = self.result(above, Some(data_type), |dst| Op::Take { dst, src: register });
                    self.assign_value(target, value, above)?;
                    self.release(above);
                }
                WriteBack::Reference { variable, parameter } => {
                    self.emit(Op::MoveField { dst: variable, src: parameter })
                }
            }
        }
        self.release(mark);
        Ok(returned_field.map_or(Returned::Value(Typed::in_register(dst, result_type.flatten())), Returned::Field))
    }

    fn scalar_argument<'a>(
        &mut self,
        direction: Direction,
        to: Type,
        argument: &'a Expr,
        moves: &mut Vec<(Reg, Reg)>,
    ) -> Compiling<Option<WriteBack<'a>>> {
        // What comes back is dropped where the argument is not a variable or a field.
        let (mut target, mut local) = (None, None);
        if let (ExprKind::Path(path), Direction::Out | Direction::InOut) = (&argument.kind, direction) {
            match self.resolve(path)? {
                Resolved::Variable { slot, data_type, role: Role::Variable, .. } => {
                    target = Some(path);
                    if let Slot::Operand(operand) = slot {
                        local = operand.register().filter(|_| data_type == to);
                    }
                }
                Resolved::Field(_) => target = Some(path),
                Resolved::Variable { .. } | Resolved::Provided(_) => {}
            }
        }
        let dst = self.register();
        let mark = self.mark();
        match (direction, local) {
            (Direction::Out, _) => self.emit(Op::Move { dst, src: Typed::null().operand }),
            // Handing the value over lets the callee append to it in place. Only a handler here could tell.
            (_, Some(variable)) if !self.has_handlers => moves.push((dst, variable)),
            _ => {
                let value = self.converted(argument, to)?;
                self.move_into(dst, value.operand, mark);
                self.release(mark);
            }
        }
        Ok(target.map(|target| WriteBack::Value(target, dst, to)))
    }

    fn field_parameter(
        &mut self,
        direction: Direction,
        declared: DataType,
        argument: &Expr,
    ) -> Compiling<Option<WriteBack<'static>>> {
        let dst = self.field_register();
        let mark = self.mark();
        let mut write_back = None;
        match &argument.kind {
            // A ROW passed IN is a copy, which the callee may change.
            _ if declared == DataType::Row && direction == Direction::In => {
                let src = self.materialize(argument)?;
                self.emit(Op::MoveField { dst, src });
            }
            ExprKind::Path(path) => {
                let syntax = self.field_syntax(path)?;
                let is_reference = syntax.is_reference;
                let path = self.compile_path(syntax)?;
                if is_reference && direction != Direction::In {
                    write_back = Some(WriteBack::Reference { variable: path.base, parameter: dst });
                }
                self.emit(match (is_reference, declared) {
                    (true, _) => Op::MoveField { dst, src: path.base },
                    (false, DataType::Row) => Op::Make { dst, path },
                    (false, _) => Op::Point { dst, path },
                });
            }
            _ => {
                let src = self.field_argument(argument)?;
                self.emit(Op::MoveField { dst, src });
            }
        }
        self.release(mark);
        Ok(write_back)
    }
}
