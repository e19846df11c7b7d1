//! The loop that runs instructions. Calls between routines use no Rust stack.

use esql_runtime::{Exception, Result, Value};
use esql_stdlib::{cast, operators};

use super::registers::{Registers, set};
use super::{Activation, Cursor, MAX_CALL_DEPTH, Run, Vm, quick, scalars};
use crate::bytecode::{Chunk, Op, Reg};

pub(super) struct Frame<'c> {
    pub chunk: &'c Chunk,
    /// The instruction after the one that is running.
    pub pc: usize,
    /// Where its value registers start, and its field registers.
    pub base: usize,
    pub field_base: usize,
    /// The register that waits for the result of its call.
    pub result: Reg,
}

impl Vm {
    /// Runs `entry` in the frame whose values start at `base`, under `depth` other frames.
    pub(super) fn execute<'c>(
        &mut self,
        run: &mut Run<'c>,
        activation: &mut Activation,
        entry: &'c Chunk,
        base: usize,
        depth: usize,
    ) -> Result<Value> {
        let mut callers: Vec<Frame> = Vec::new();
        let (mut chunk, mut pc, mut base) = (entry, 0, base);
        'frame: loop {
            if activation.values.len() < base + chunk.registers {
                activation.values.resize(base + chunk.registers, Value::Null);
            }
            if self.cursors.len() < self.bases[0] + chunk.references {
                self.cursors.resize(self.bases[0] + chunk.references, Cursor::default());
            }
            let (code, locals) = (&chunk.code[..], &mut activation.values[base..base + chunk.registers]);
            macro_rules! registers {
                () => {
                    Registers { locals: &mut *locals, globals: &mut activation.globals, constants: &chunk.constants }
                };
            }
            let exception = 'throw: loop {
                macro_rules! check {
                    ($result:expr) => {
                        match $result {
                            Ok(value) => value,
                            Err(exception) => break 'throw exception,
                        }
                    };
                }
                /// `dst =` the result of an expression, which reads operands through `$registers`.
                macro_rules! compute {
                    ($dst:expr, |$registers:ident| $result:expr) => {{
                        let $registers = registers!();
                        let value = check!($result);
                        set(locals, *$dst, value.into());
                    }};
                }
                /// Hands over to the quick loop, and does `$general` only if that cannot run this instruction.
                macro_rules! quickly {
                    ($general:expr) => {
                        match quick::run(code, pc - 1, locals, &chunk.constants) {
                            // It may also have come round to this instruction, and stopped there.
                            stop if stop == pc - 1 => $general,
                            stop => pc = stop,
                        }
                    };
                }
                macro_rules! jump_if {
                    ($condition:expr, $to:expr) => {
                        if $condition {
                            pc = *$to as usize;
                        }
                    };
                }

                let op = &code[pc];
                pc += 1;
                match op {
                    Op::Move { dst, src } => {
                        let value = registers!().get(*src).clone();
                        set(locals, *dst, value);
                    }
                    Op::Take { dst, src } => {
                        let value = std::mem::take(&mut locals[usize::from(src.0)]);
                        set(locals, *dst, value);
                    }
                    Op::SetGlobal { global, src } => {
                        let mut registers = registers!();
                        *registers.variable(*global) = registers.get(*src).clone();
                    }
                    // A value that comes back from a call is copied whole, which stalls if it was written in parts.
                    Op::Convert { dst, to: esql_runtime::Type::Integer, src }
                        if let &Value::Integer(same) = registers!().get(*src) =>
                    {
                        set(locals, *dst, Value::Integer(same))
                    }
                    Op::Convert { dst, to, src } => compute!(dst, |r| cast(&mut self.context, r.get(*src), *to)),
                    Op::Cast { dst, cast } => compute!(dst, |r| scalars::cast(&mut self.context, &r, cast)),

                    Op::Add { dst, a, b } => compute!(dst, |r| operators::add(r.get(*a), r.get(*b))),
                    Op::Subtract { dst, a, b } => compute!(dst, |r| operators::subtract(r.get(*a), r.get(*b))),
                    Op::Multiply { dst, a, b } => compute!(dst, |r| operators::multiply(r.get(*a), r.get(*b))),
                    Op::Divide { dst, a, b } => compute!(dst, |r| operators::divide(r.get(*a), r.get(*b))),
                    Op::Negate { dst, a } => compute!(dst, |r| operators::negate(r.get(*a))),
                    Op::AddIntegers { dst, .. }
                    | Op::SubtractIntegers { dst, .. }
                    | Op::MultiplyIntegers { dst, .. }
                    | Op::AddConstant { dst, .. }
                    | Op::MultiplyConstant { dst, .. }
                    | Op::MultiplyAdd { dst, .. }
                    | Op::DivideConstant { dst, .. }
                    | Op::ModConstant { dst, .. }
                    | Op::Length { dst, .. }
                    | Op::Substring { dst, .. }
                    | Op::CharacterAt { dst, .. }
                    | Op::PositionAmong { dst, .. } => {
                        quickly!(compute!(dst, |r| scalars::general(&mut self.context, &r, op)))
                    }
                    Op::Difference { dst, qualifier, a, b } => {
                        compute!(dst, |r| operators::difference(&mut self.context, r.get(*a), r.get(*b), *qualifier));
                    }

                    Op::Concatenate { dst, parts } => compute!(dst, |r| scalars::concatenate(&r, parts)),
                    Op::Append { variable, parts } => check!(scalars::append(&mut registers!(), *variable, parts)),
                    Op::Builtin { dst, call } => {
                        compute!(dst, |r| r
                            .with_all(&call.arguments, |values| (call.builtin.call)(&mut self.context, values)));
                    }

                    Op::Compare { dst, test, a, b } => compute!(dst, |r| {
                        scalars::compare(&mut self.context, *test, r.get(*a), r.get(*b))
                            .map(|order| order.map(|_| test.holds(order)))
                    }),
                    Op::Not { dst, a } => {
                        compute!(dst, |r| operators::truth("NOT", r.get(*a)).map(|truth| truth.map(|truth| !truth)))
                    }
                    Op::And { dst, a, b } => compute!(dst, |r| scalars::logic("AND", false, r.get(*a), r.get(*b))),
                    Op::Or { dst, a, b } => compute!(dst, |r| scalars::logic("OR", true, r.get(*a), r.get(*b))),
                    Op::Is { dst, test, a } => {
                        let is = operators::is(registers!().get(*a), *test);
                        set(locals, *dst, is.into());
                    }
                    Op::Like { dst, a, pattern, escape } => {
                        compute!(dst, |r| operators::like(r.get(*a), r.get(*pattern), r.optional(*escape)))
                    }
                    Op::Accumulate { result, how, src } => {
                        compute!(result, |r| scalars::accumulate(
                            &mut self.context,
                            *how,
                            r.get((*result).into()),
                            r.get(*src)
                        ));
                    }

                    Op::Jump { to } => pc = *to as usize,
                    Op::JumpIf { on, cond, to } => {
                        jump_if!(on.holds(check!(scalars::condition(registers!().get(*cond)))), to)
                    }
                    Op::JumpIfNull { null, a, to } => jump_if!(registers!().get(*a).is_null() == *null, to),
                    Op::Branch { on, a, b, to } => {
                        let r = registers!();
                        jump_if!(on.holds(check!(scalars::compare(&mut self.context, *on, r.get(*a), r.get(*b)))), to);
                    }
                    Op::BranchIntegers { on, to, .. } | Op::BranchConstant { on, to, .. } => {
                        // The operands are declared INTEGER, so only NULL stops the quick loop.
                        quickly!(jump_if!(on.holds(None), to));
                    }
                    Op::BranchLength { on, a, text, to } => quickly!(jump_if!(
                        on.holds(match (&locals[usize::from(a.0)], &locals[usize::from(text.0)]) {
                            (Value::Integer(a), Value::Character(text)) => Some(a.cmp(&(text.units() as i64))),
                            _ => None,
                        }),
                        to
                    )),
                    Op::JumpIfMissing { field, to } => jump_if!(!self.is_connected(self.cursor(*field)), to),

                    Op::Call { dst, values, fields, routine } => {
                        if depth + callers.len() >= MAX_CALL_DEPTH {
                            break too_deep();
                        }
                        callers.push(Frame { chunk, pc, base, field_base: self.bases[0], result: *dst });
                        (chunk, pc, base) = (run.program.chunk(*routine), 0, base + usize::from(values.0));
                        self.bases[0] += fields.index();
                        continue 'frame;
                    }
                    Op::Return { value } => {
                        let value = registers!().get(*value).clone();
                        // A value left behind would keep its owner from appending to it in place.
                        for register in locals[chunk.kept_registers..].iter_mut().filter(|value| value.may_own_memory())
                        {
                            register.clear();
                        }
                        let Some(caller) = callers.pop() else { return Ok(value) };
                        (chunk, pc, base, self.bases[0]) = (caller.chunk, caller.pc, caller.base, caller.field_base);
                        set(&mut activation.values[base..], caller.result, value);
                        continue 'frame;
                    }
                    Op::Eval { dst, eval } => {
                        let text = registers!().get(eval.text).clone();
                        let value =
                            check!(self.eval(run, activation, chunk, eval, &text, (base, depth + callers.len())));
                        set(&mut activation.values[base..], *dst, value);
                        continue 'frame;
                    }
                    Op::Lock(lock) => self.lock(&mut activation.open, lock, depth + callers.len()),
                    Op::Close => _ = self.close(&mut activation.open),
                    Op::Resume => pc = self.close(&mut activation.open).unwrap_or(pc),
                    Op::Resignal => break super::unwind::resignal(&activation.open),
                    Op::Throw(report) => break check!(super::report::user_exception(&registers!(), report)),
                    Op::Fail(exception) => break exception.clone(),
                    &Op::Log { user_trace, exception, full, ref report } => {
                        let handled = super::unwind::handled(&activation.open).filter(|_| exception);
                        let exception = handled.map(|handled| if full { handled } else { handled.root_cause() });
                        let message = check!(super::report::user_exception(&registers!(), report));
                        run.host.log(crate::LogEntry { user_trace, message: &message, exception });
                    }
                    Op::Propagate(propagate) => check!(self.propagate(run, &registers!(), propagate)),
                    Op::Database(op) => {
                        check!(self.database(run.host, &mut registers!(), &mut activation.indicators, op))
                    }
                    Op::Method(op) => check!(self.method(run.host, locals, op)),
                    Op::SqlStatus { dst, part } => {
                        set(locals, *dst, super::unwind::sql_status(&activation.open, &activation.indicators, *part))
                    }
                    Op::Property { dst, name } => set(locals, *dst, run.host.property(name)),
                    Op::External { dst, name, to } => {
                        if let Value::Character(name) = registers!().get(*name)
                            && let Some(value) = run.host.external(name)
                        {
                            set(locals, *dst, value);
                            pc = *to as usize;
                        }
                    }
                    Op::FindShared { dst, variable, to } => jump_if!(self.find_shared(*dst, *variable), to),
                    Op::Share { field, variable } => check!(self.share(*field, *variable)),
                    Op::Observe(watch) => {
                        check!(self.observe(run, &registers!(), &activation.open, chunk, pc - 1, watch))
                    }

                    Op::Read { dst, path } => check!(self.read(&mut registers!(), *dst, path)),
                    Op::Find { dst, path } => check!(self.find(&registers!(), *dst, path, false)),
                    Op::Point { dst, path } => check!(self.find(&registers!(), *dst, path, true)),
                    Op::Make { dst, path } => check!(self.make(&registers!(), *dst, path)),
                    Op::MoveField { dst, src } => self.set_cursor(*dst, self.cursor(*src)),
                    Op::Store { src, path } => check!(self.store(&registers!(), path, *src)),
                    Op::Copy { src, take_name, path } => {
                        check!(self.copy(&registers!(), path, self.cursor(*src), *take_name))
                    }
                    Op::CopyPath(copy) => check!(self.copy_path(&registers!(), copy)),
                    Op::AppendToField(append) => check!(self.append_to_field(&registers!(), &append.0, &append.1)),
                    Op::SetPart { field, part, src } => check!(self.set_part(*field, *part, registers!().get(*src))),
                    Op::Inspect { dst, what, field } => set(locals, *dst, check!(self.inspect(*field, *what))),
                    Op::SameField { dst, a, b } => set(locals, *dst, self.same_field(*a, *b)),
                    Op::Count { dst, parent, step } => compute!(dst, |r| self.count(&r, *parent, step)),
                    Op::Seek { field, position, step } => check!(self.seek(&registers!(), *field, *position, step)),
                    &Op::SeekAlike { field, position, same_type, same_name } => {
                        check!(self.seek_alike(field, position, same_type, same_name))
                    }
                    Op::SeekParent { field } => check!(self.move_by(*field, |tree, node| Ok(tree.parent(node)))),
                    Op::StartLoop { state, path } => check!(self.start_loop(&registers!(), *state, path)),
                    Op::Next { state, to, step } => jump_if!(check!(self.next(&registers!(), *state, step)), to),
                    Op::Create(create) => check!(self.create(&registers!(), create)),
                    Op::AddChild { dst, path } => check!(self.add_child(&registers!(), *dst, path)),
                    Op::Delete { field, position } => check!(self.delete(*field, *position)),
                    Op::Detach { field } => check!(self.detach(*field)),
                    Op::Attach { field, anchor, position } => check!(self.attach(*field, *anchor, *position)),
                    Op::AsBitStream { dst, field, clauses } => {
                        compute!(dst, |r| self.as_bit_stream(&r, *field, clauses))
                    }

                    Op::NewRow { dst } => self.new_row(*dst),
                    Op::NewHolder { dst, like } => check!(self.new_holder(*dst, *like)),
                    Op::AddMember { dst, parent, step } => check!(self.add_member(&registers!(), *dst, *parent, step)),
                    Op::AddChildren { parent, src } => check!(self.add_children(*parent, *src)),
                    Op::Adopt { target, holder } => check!(self.adopt(*target, *holder)),
                    Op::Splice { parent, holder, step } => check!(self.splice(&registers!(), *parent, *holder, step)),
                    Op::CompareChildren { dst, by_name, a, b } => {
                        set(locals, *dst, check!(self.compare_children(*a, *b, *by_name)).into())
                    }

                    Op::StartJoin { to, scan, join } => {
                        match check!(self.start_join(&registers!(), join, depth + callers.len())) {
                            super::joins::Plan::Build => {}
                            super::joins::Plan::Scan => pc = *scan as usize,
                            super::joins::Plan::Probe(first) => {
                                set(locals, join.position, i64::from(first).into());
                                pc = *to as usize;
                            }
                        }
                    }
                    Op::AddJoinKey { site, state, key } => {
                        self.add_join_key(*site, depth + callers.len(), *state, registers!().get(*key))
                    }
                    Op::SealJoin { site, state } => self.seal_join(*site, depth + callers.len(), *state),
                    Op::NextJoined { to, join } => {
                        jump_if!(check!(self.next_joined(&mut registers!(), join, depth + callers.len())), to)
                    }
                }
            };
            let thrower = Frame { chunk, pc, base, field_base: self.bases[0], result: Reg(0) };
            let catcher = self.unwind(&mut activation.open, thrower, &mut callers, depth, exception)?;
            (chunk, pc, base) = (catcher.chunk, catcher.pc, catcher.base);
        }
    }
}

#[cold]
fn too_deep() -> Box<Exception> {
    Exception::recoverable(
        2934,
        format!("routines have called each other {MAX_CALL_DEPTH} deep; is this recursion endless?"),
    )
}
