//! Calls of Java and .NET methods, and of stored procedures.

use esql_runtime::{Result, Value};
use esql_stdlib::cast;

use super::Vm;
use super::database::{Indicators, optional_name, send};
use super::registers::Registers;
use crate::bytecode::{MethodOp, NameKind, ProcedureOp, Reg};
use crate::sql_name::write_name;
use crate::{DatabaseAction, Direction, ExternalRoutine, ExternalType, Host, RoutineCall};

impl Vm {
    #[inline(never)]
    pub(super) fn method(&mut self, host: &mut dyn Host, locals: &mut [Value], op: &MethodOp) -> Result<()> {
        let (mut arguments, mut fields, mut scalars) = (Vec::new(), Vec::new(), locals.iter());
        for parameter in &op.routine.parameters {
            arguments.push(if parameter.data_type == ExternalType::Field {
                let cursor = self.cursor(op.fields.plus(fields.len() as u16));
                fields.push(self.tree.resolve(cursor.field).filter(|_| !cursor.shared));
                self.with_field(cursor, |tree, field| tree.value(field))?.unwrap_or_default()
            } else {
                scalars.next().cloned().unwrap_or_default()
            });
        }
        let call = RoutineCall { routine: &op.routine, arguments: &mut arguments, fields: &fields };
        let returned = host.call_routine(&mut self.tree, call)?;
        let outputs = op.routine.parameters.iter().zip(arguments).filter_map(|(parameter, value)| {
            (parameter.direction != Direction::In && parameter.data_type != ExternalType::Field).then_some(value)
        });
        self.put_back(&op.routine, locals, (Reg(0), outputs), (op.dst, returned))
    }

    pub(super) fn stored_procedure(
        &mut self,
        host: &mut dyn Host,
        registers: &mut Registers,
        indicators: &mut Indicators,
        op: &ProcedureOp,
    ) -> Result<()> {
        let routine = &*op.routine;
        let name = &procedure_name(&routine.external_name, optional_name(registers, op.schema)?.as_deref())?;
        let arguments =
            registers.locals[usize::from(op.values.0)..].get(..routine.parameters.len()).unwrap_or_default();
        let action = DatabaseAction::Procedure { name, routine, arguments };
        let reply = send(host, indicators, optional_name(registers, op.source)?, action)?.unwrap_or_default();
        let mut results = reply.results.into_iter();
        op.results.iter().try_for_each(|&dst| self.set_rows(registers, dst, results.next(), &[]))?;
        self.put_back(routine, registers.locals, (op.values, reply.outputs), (op.dst, reply.returned))
    }

    /// Casts the OUT values and the result to their declared types, and puts them in their registers.
    fn put_back(
        &mut self,
        routine: &ExternalRoutine,
        locals: &mut [Value],
        (first, outputs): (Reg, impl IntoIterator<Item = Value>),
        (dst, returned): (Reg, Value),
    ) -> Result<()> {
        let mut typed = |value: Value, data_type| match data_type {
            Some(ExternalType::Scalar(to)) => cast(&mut self.context, &value, to),
            _ => Ok(value),
        };
        let scalars = routine.parameters.iter().filter(|parameter| parameter.data_type != ExternalType::Field);
        let registers = locals[usize::from(first.0)..].iter_mut().zip(scalars);
        for ((register, parameter), value) in registers.filter(|(_, it)| it.direction != Direction::In).zip(outputs) {
            *register = typed(value, Some(parameter.data_type))?;
        }
        locals[usize::from(dst.0)] = typed(returned, routine.returns)?;
        Ok(())
    }
}

/// `external` is `[schema.][package.]name`, where the schema may be a wildcard. `schema` replaces it.
fn procedure_name(external: &str, schema: Option<&str>) -> Result<String> {
    let (declared, rest) = external.split_once('.').unwrap_or(("", external));
    let declared = if matches!(declared, "*" | "%") { "" } else { declared };
    let mut name = String::new();
    write_name(&mut name, NameKind::Schema, schema.unwrap_or(declared))?;
    write_name(&mut name, NameKind::Object, rest)?;
    Ok(name)
}
