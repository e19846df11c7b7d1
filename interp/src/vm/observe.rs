//! Telling the host what observed code is doing.

use esql_runtime::{Result, Value};

use super::registers::Registers;
use super::unwind::{Open, handled};
use super::{Evaluated, Run, Vm};
use crate::bytecode::{Chunk, Watch};
use crate::{Access, Observation};

impl Vm {
    #[inline(never)]
    pub(super) fn observe(
        &mut self,
        run: &mut Run,
        registers: &Registers,
        open: &[Open],
        chunk: &Chunk,
        pc: usize,
        watch: &Watch,
    ) -> Result<()> {
        let (file, span) = (&chunk.file, chunk.spans[pc]);
        let observation = match *watch {
            Watch::Statement => Observation::Statement { file, span },
            Watch::Handler => Observation::Handled(handled(open).expect("a handler has just been entered")),
            Watch::Branch(arm) => Observation::Branch { file, span, arm },
            Watch::Value(access, value) => {
                Observation::Access { file, span, access, found: Some(Evaluated::Value(registers.get(value).clone())) }
            }
            Watch::Field { access, is_list, ref path } => {
                let cursor = self.cursor(path.base);
                // A fault on the way is left for the instruction that needs the field, if any does, to throw.
                let Ok(found) =
                    self.with_field(cursor, |tree, base| Evaluated::at(tree, registers, base, &path.steps, is_list))
                else {
                    return Ok(());
                };
                let found = match found {
                    Some(Evaluated::Field(field)) if cursor.shared => {
                        Some(Evaluated::Value(self.shared.tree().own_value(field).clone()))
                    }
                    Some(Evaluated::Missing { .. }) if cursor.shared => Some(Evaluated::Value(Value::Null)),
                    Some(_) if cursor.shared => return Ok(()),
                    found => found,
                };
                match access {
                    Access::Move if !cursor.moved => {
                        Observation::Access { file, span, access: Access::FailedMove, found: None }
                    }
                    _ => Observation::Access { file, span, access, found },
                }
            }
        };
        run.host.observe(self, observation)
    }
}
