//! PROPAGATE: where a message goes, and which trees leave with it.

use esql_runtime::message::Assembly;
use esql_runtime::{Exception, Result, Value};
use esql_stdlib::errors;

use super::registers::Registers;
use super::{Run, Vm};
use crate::bytecode::{FieldReg, PropagateOp};
use crate::{ComputeMode, Destination, Terminal};

const OUTPUTS: [FieldReg; 3] =
    [FieldReg::OUTPUT_ROOT, FieldReg::OUTPUT_LOCAL_ENVIRONMENT, FieldReg::OUTPUT_EXCEPTION_LIST];
const INPUTS: [FieldReg; 3] = [FieldReg::INPUT_ROOT, FieldReg::INPUT_LOCAL_ENVIRONMENT, FieldReg::INPUT_EXCEPTION_LIST];

impl Vm {
    pub(super) fn propagate(&mut self, run: &mut Run, registers: &Registers, op: &PropagateOp) -> Result<()> {
        let destination = match (registers.optional(op.label), registers.optional(op.terminal)) {
            (Some(Value::Character(label)), _) => Some(Destination::Label(label.clone())),
            (Some(other), _) => {
                let text = format!("a label must be CHARACTER, not {}", errors::described(other));
                return Err(Exception::recoverable(2584, text).with_state("SPS002"));
            }
            (None, Some(terminal)) => terminal_of(terminal)?.map(Destination::Terminal),
            (None, None) => Some(Destination::Terminal(Terminal::Out)),
        };
        if let Some(destination) = destination {
            let message = self.outgoing(run.mode, [op.message, op.local_environment, op.exception_list])?;
            // The clock stands still for this node, whatever the nodes after it read.
            let reading = self.context.reading();
            let sent = run.host.propagate(self, destination, message);
            self.context.restore_reading(reading);
            sent?;
        }
        if op.clear {
            OUTPUTS.into_iter().try_for_each(|output| self.delete(output, None))?;
        }
        Ok(())
    }

    /// The message, LocalEnvironment and ExceptionList that leave: those `chosen`, or else the compute mode's.
    #[inline]
    pub(super) fn outgoing(&self, mode: ComputeMode, chosen: [Option<FieldReg>; 3]) -> Result<Assembly> {
        let root = |register| {
            let cursor = self.cursor(register);
            let root = self.tree.resolve(cursor.field).filter(|_| !cursor.shared);
            root.ok_or_else(|| {
                Exception::recoverable(
                    2585,
                    "PROPAGATE needs a tree such as OutputRoot, and this one is missing or SHARED",
                )
            })
        };
        let sends = [mode.message, mode.local_environment, mode.exception_list];
        let tree =
            |which: usize| root(chosen[which].unwrap_or(if sends[which] { OUTPUTS[which] } else { INPUTS[which] }));
        Ok(Assembly {
            root: tree(0)?,
            local_environment: tree(1)?,
            exception_list: tree(2)?,
            environment: root(FieldReg::ENVIRONMENT)?,
        })
    }
}

/// `None` for the terminal `'nowhere'`.
fn terminal_of(value: &Value) -> Result<Option<Terminal>> {
    let terminal = match value {
        Value::Integer(-2) => return Ok(None),
        Value::Character(name) if name.as_str() == "nowhere" => return Ok(None),
        Value::Integer(number @ -1..=4) => Some(Terminal::ALL[(number + 1) as usize]),
        Value::Character(name) => Terminal::from_name(name),
        _ => None,
    };
    terminal.map(Some).ok_or_else(|| {
        let text = format!(
            "{} is not a terminal; they are 'out', 'out1' to 'out4', 'failure' and 'nowhere'",
            errors::shown(value)
        );
        Exception::recoverable(2583, text).with_state("SPS001")
    })
}
