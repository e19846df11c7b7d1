//! Telling the host what observed code is doing.

use esql_runtime::Result;
use esql_runtime::tree::{NodeId, Tree};

use super::registers::Registers;
use super::unwind::{Open, handled};
use super::{Run, Vm, paths};
use crate::bytecode::{Chunk, Step, Watch};
use crate::{Access, Found, Observation};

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
                Observation::Value { file, span, access, value: registers.get(value).clone() }
            }
            Watch::Field { access, is_list, ref path } => {
                let cursor = self.cursor(path.base);
                // A fault on the way is left for the instruction that needs the field, if any does, to throw.
                let Ok(found) =
                    self.with_field(cursor, |tree, base| look_up(tree, registers, base, &path.steps, is_list))
                else {
                    return Ok(());
                };
                match found {
                    _ if access == Access::Move && !cursor.moved => {
                        Observation::Field { file, span, access, found: Found::NotMoved }
                    }
                    Some(found) if cursor.shared => {
                        let value = match found {
                            Found::One(field) => self.shared.tree().own_value(field).clone(),
                            Found::Missing { .. } => Default::default(),
                            _ => return Ok(()),
                        };
                        Observation::Value { file, span, access, value }
                    }
                    found => Observation::Field { file, span, access, found: found.unwrap_or(Found::Nothing) },
                }
            }
        };
        run.host.observe(self, observation)
    }
}

fn look_up(tree: &mut Tree, registers: &Registers, base: NodeId, steps: &[Step], is_list: bool) -> Result<Found> {
    Ok(match (paths::follow(tree, registers, base, steps)?, steps.last()) {
        ((parent, [step, ..]), _) => Found::Missing { parent, filter: paths::filter(tree, registers, step)? },
        ((first, []), Some(last)) if is_list && let Some(parent) = tree.parent(first) => {
            Found::List { parent, filter: paths::filter(tree, registers, last)? }
        }
        ((field, []), _) => Found::One(field),
    })
}
