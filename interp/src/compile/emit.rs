//! Emitting instructions: registers, constants and labels.
//!
//! Registers are taken and given back as a stack. A jump holds its label's number until `finish` puts in the place.

use esql_grammar::Span;
use esql_runtime::{Exception, Type, Value};

use super::{Compiled, Compiler, Typed};
use crate::Diagnostic;
use crate::bytecode::{FieldReg, Mark, Op, Operand, OperandKind, Pc, Reg};

#[derive(Default)]
pub(super) struct Emitter {
    /// The source of the instructions being emitted.
    pub span: Span,
    pub top: Mark,
    /// How many locals `note_scope` last saw, and the newest of them.
    pub noted_scope: (usize, Option<Span>),
    labels: Vec<Pc>,
    /// The latest place that something jumps to.
    last_label: Option<Pc>,
}

pub(super) type Label = Pc;

impl Typed {
    /// The first constant of every chunk.
    pub fn null() -> Self {
        Self { operand: Operand::constant(0), data_type: None }
    }

    pub fn in_register(register: Reg, data_type: Option<Type>) -> Self {
        Self { operand: register.into(), data_type }
    }
}

impl Compiler<'_> {
    pub(super) fn emit(&mut self, op: Op) {
        if matches!(op, Op::Observe { .. }) {
            self.note_scope();
        }
        self.chunk.code.push(op);
        self.chunk.spans.push(self.code.span);
    }

    pub(super) fn pc(&self) -> Pc {
        self.chunk.code.len() as Pc
    }

    pub(super) fn label(&mut self) -> Label {
        self.code.labels.push(0);
        self.code.labels.len() as Label - 1
    }

    pub(super) fn place(&mut self, label: Label) {
        self.code.labels[label as usize] = self.pc();
        self.code.last_label = Some(self.pc());
    }

    /// A label placed at the next instruction.
    pub(super) fn here(&mut self) -> Label {
        let label = self.label();
        self.place(label);
        label
    }

    /// Whether the next instruction can be reached other than from the last.
    pub(super) fn is_jumped_to(&self) -> bool {
        self.code.last_label == Some(self.pc())
    }

    pub(super) fn mark(&self) -> Mark {
        self.code.top
    }

    pub(super) fn release(&mut self, mark: Mark) {
        self.code.top = mark;
    }

    pub(super) fn register(&mut self) -> Reg {
        self.code.top.values += 1;
        self.chunk.registers = self.chunk.registers.max(self.code.top.values);
        Reg((self.code.top.values - 1) as u16)
    }

    pub(super) fn field_register(&mut self) -> FieldReg {
        self.field_registers(1)
    }

    pub(super) fn field_registers(&mut self, count: usize) -> FieldReg {
        self.code.top.fields += count;
        self.chunk.references = self.chunk.references.max(self.code.top.fields);
        FieldReg::local((self.code.top.fields - count).min(FieldReg::LIMIT - count))
    }

    /// Gives back the registers above `mark`, and emits the instruction that `op` makes for a new one.
    pub(super) fn result(&mut self, mark: Mark, data_type: Option<Type>, op: impl FnOnce(Reg) -> Op) -> Typed {
        self.release(mark);
        let dst = self.register();
        self.emit(op(dst));
        Typed::in_register(dst, data_type)
    }

    pub(super) fn constant(&mut self, value: impl Into<Value>) -> Typed {
        let value = value.into();
        if value.is_null() {
            return Typed::null();
        }
        let data_type = value.data_type();
        self.chunk.constants.push(value);
        Typed { operand: Operand::constant(self.chunk.constants.len() - 1), data_type }
    }

    pub(super) fn constant_value(&self, operand: Operand) -> Option<&Value> {
        if let OperandKind::Constant(index) = operand.kind() { Some(&self.chunk.constants[index]) } else { None }
    }

    /// Puts a value in `dst`. One just computed into a register above `mark` is computed into `dst` instead.
    pub(super) fn move_into(&mut self, dst: Reg, src: Operand, mark: Mark) {
        let temporary = src.register().filter(|register| usize::from(register.0) >= mark.values);
        let is_jumped_to = self.is_jumped_to();
        match (self.chunk.code.last_mut().and_then(Op::result_mut), temporary) {
            _ if src == dst.into() => {}
            (Some(result), Some(temporary)) if *result == temporary && !is_jumped_to => *result = dst,
            (_, Some(src)) => self.emit(Op::Take { dst, src }),
            (_, None) => self.emit(Op::Move { dst, src }),
        }
    }

    /// Warns of a statement that IBM deploys and that always throws, and emits that exception.
    pub(super) fn always_fails(&mut self, span: Span, code: &'static str, exception: Box<Exception>) {
        self.warn(span, code, &exception.text);
        self.code.span = span;
        self.emit(Op::Fail(exception));
    }

    pub(super) fn warn(&mut self, span: Span, code: &'static str, message: &str) {
        self.diagnostics.push(Diagnostic::warning(&self.chunk.file, span, code, message));
    }

    pub(super) fn finish(mut self) -> Compiled {
        self.emit(Op::Return { value: Typed::null().operand });
        if self.chunk.registers > usize::from(u16::MAX) || self.chunk.references >= FieldReg::LIMIT {
            self.error(self.code.span, "too-large", "this routine has too many variables, or too long an expression");
        }
        for op in &mut self.chunk.code {
            op.for_each_target(|target| *target = self.code.labels[*target as usize]);
        }
        if let Some(error) = self.diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
            self.chunk.code = vec![Op::Fail(Exception::recoverable(2402, &error.message))];
            self.chunk.spans = vec![error.span];
            self.chunk.handlers.clear();
        }
        Compiled { chunk: self.chunk, diagnostics: self.diagnostics, globals_to_box: self.globals_to_box }
    }
}
