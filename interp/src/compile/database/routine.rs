//! Routines that have an EXTERNAL NAME: Java and .NET methods, and stored procedures.

use std::sync::Arc;

use esql_grammar::Span;
use esql_grammar::ast::{
    Call, CallStatement, DataType, Direction, Expr, ExprKind, FieldPart, Ident, Index, Language, Routine, RoutineBody,
};

use crate::bytecode::{Binding, ChunkId, DatabaseOp, FieldReg, MethodOp, Op, Operand, ProcedureOp, Reg, Role, Target};
use crate::compile::call::Returned;
use crate::compile::literal::{data_type, runtime_type};
use crate::compile::path::variable;
use crate::compile::routine::Returning;
use crate::compile::{Compiler, Compiling};
use crate::{ExternalParameter, ExternalRoutine, ExternalType};

pub(in crate::compile) fn describe_external(routine: &Routine) -> Option<Arc<ExternalRoutine>> {
    let RoutineBody::External { name, options } = &routine.body else { return None };
    let external_type = |declared: DataType| runtime_type(declared).map_or(ExternalType::Field, ExternalType::Scalar);
    let parameters = routine.parameters.iter().map(|parameter| ExternalParameter {
        direction: parameter.direction.unwrap_or(Direction::In),
        data_type: external_type(data_type(parameter.declared)),
    });
    Some(Arc::new(ExternalRoutine {
        name: routine.name.text.clone(),
        // Before LANGUAGE was written, every external routine was a stored procedure.
        language: if routine.language == Language::Esql { Language::Database } else { routine.language },
        external_name: name.text.clone(),
        options: options.iter().map(|(clause, value)| (*clause, value.text.clone())).collect(),
        parameters: parameters.collect(),
        returns: routine.returns.map(external_type),
        result_sets: routine.result_sets as usize,
    }))
}

impl Compiler<'_> {
    /// The body, which finds its arguments where any routine does.
    pub(in crate::compile) fn external_routine(&mut self, declared: &Routine) {
        let Some(routine) = self.symbols.signature(self.id).external.clone() else { return };
        let dst = self.register();
        let returned_field = if let Returning::Field(field) = self.returning { Some(field) } else { None };
        if routine.language != Language::Database {
            let fields = FieldReg::local(returned_field.iter().count());
            self.emit(Op::Method(Box::new(MethodOp { routine, dst, fields })));
        } else if routine.parameters.iter().any(|parameter| parameter.data_type == ExternalType::Field) {
            let message = "a stored procedure cannot take a REFERENCE or a ROW";
            self.error(declared.name.span, "bad-procedure", message);
        } else {
            let op = ProcedureOp { routine, source: None, schema: None, dst, values: Reg(0), results: Vec::new() };
            self.emit(Op::Database(Box::new(DatabaseOp::Procedure(op))));
        }
        returned_field.inspect(|&field| self.emit(Op::SetPart { field, part: FieldPart::Value, src: dst.into() }));
        self.emit(Op::Return { value: dst.into() });
    }

    /// Whether a CALL says more than its routine's body can know.
    pub(in crate::compile) fn is_stored_procedure(&self, routine: ChunkId, call: &CallStatement) -> bool {
        self.symbols.signature(routine).result_sets > 0 || call.database.is_some() || call.external_schema.is_some()
    }

    pub(in crate::compile) fn stored_procedure_call(
        &mut self,
        id: ChunkId,
        statement: &CallStatement,
        span: Span,
    ) -> Compiling<Returned> {
        let call = &statement.call;
        let external = self.symbols.signature(id).external.clone();
        let Some(routine) = external.filter(|routine| routine.language == Language::Database) else {
            let message = format!("{} is not LANGUAGE DATABASE, so it has no schema or result sets", call.name.text);
            return Err(self.error(span, "bad-procedure", message));
        };
        let (parameters, result_sets) = (routine.parameters.len(), routine.result_sets);
        if call.args.len() != parameters + result_sets {
            let wanted = crate::compile::call::arguments(parameters);
            let message =
                format!("{} takes {wanted}, then a list for each of {result_sets} result sets", call.name.text);
            return Err(self.error(span, "argument-count", message));
        }
        let (source, schema) = self.procedure_place(statement)?;
        let results: Vec<_> = (0..result_sets).map(|_| self.field_register()).collect();
        let scalars = Call { args: call.args[..parameters].to_vec(), ..call.clone() };
        let returned = self.call_by(id, &scalars, span, |dst, values, _| {
            let op = ProcedureOp { routine, source, schema, dst, values, results: results.clone() };
            Op::Database(Box::new(DatabaseOp::Procedure(op)))
        })?;
        call.args[parameters..].iter().zip(results).try_for_each(|(target, rows)| self.assign_rows(target, rows))?;
        Ok(returned)
    }

    /// The data source and the schema.
    fn procedure_place(&mut self, call: &CallStatement) -> Compiling<(Option<Operand>, Option<Operand>)> {
        match &call.database {
            None => Ok((None, self.optional(call.external_schema.as_ref())?)),
            Some(path) if self.is_table(path) && path.steps.len() <= 2 => {
                let source = path.steps.first().filter(|_| path.steps.len() == 2);
                Ok((self.optional_name(source)?, self.optional_name(path.steps.last())?))
            }
            Some(path) => Err(self.error(path.span, "bad-table", "IN takes Database.schema or Database.source.schema")),
        }
    }

    /// `SET target[] = rows[]`, through a name that no source can spell.
    fn assign_rows(&mut self, target: &Expr, rows: FieldReg) -> Compiling {
        let ExprKind::Path(path) = &target.kind else {
            return Err(self.error(target.span, "not-a-field", "a result set needs a list such as Environment.Row[]"));
        };
        let (name, target) =
            (Ident { text: String::new(), span: path.span }, Target::new(self.field_path(path)?, true));
        self.bind(&name, Binding::Tree { field: rows, role: Role::Variable });
        self.assign_field(&target, &Expr::new(ExprKind::Path(variable(&name, Index::All)), path.span))
    }
}
