//! What a module had when an exception ended it, kept for a prompt to open.

use std::collections::HashMap;
use std::sync::Arc;

use esql_runtime::Value;
use esql_runtime::domain::DomainId;
use esql_runtime::exception::SourceFile;

use super::dispatch::Frame;
use super::{Activation, Cursor, Vm};
use crate::bytecode::{FieldReg, Location, OperandKind, Variable};
use crate::compile::VariableKey;
use crate::{Module, Program};

/// Its fields are in the tree of the machine that made it, and are good until anything else runs there.
pub struct Wreck {
    pub(super) files: Vec<Arc<SourceFile>>,
    pub(super) module: String,
    pub(super) trees: Vec<Cursor>,
    pub(super) globals: HashMap<VariableKey, Held>,
    /// Those of the routine that threw. A later one hides an earlier one.
    pub(super) locals: Vec<(Variable, Held)>,
}

/// The content of a variable, apart from any program.
#[derive(Clone)]
pub(super) enum Held {
    Value(Value),
    Field(Cursor),
}

#[derive(Default)]
pub(super) struct Recorder {
    pub is_on: bool,
    site: Option<Site>,
    pub wreck: Option<Box<Wreck>>,
}

/// The locals at a throw, and where the value and field registers of their frame start.
#[derive(Default)]
pub(super) struct Site {
    locals: Vec<Variable>,
    frame: (usize, usize),
}

impl Recorder {
    pub fn site(&self, frame: &Frame) -> Option<Site> {
        self.is_on.then(|| {
            let scope = frame.chunk.scopes.iter().rfind(|(from, _)| (*from as usize) < frame.pc);
            Site { locals: scope.map_or_default(|scope| scope.1.clone()), frame: (frame.base, frame.field_base) }
        })
    }

    pub fn unhandled(&mut self, site: Option<Site>) {
        self.site = site;
    }
}

impl Vm {
    /// From now on each module leaves a [`Wreck`], until the next `reset`. Only observed code knows its local variables.
    pub fn keep_wrecks(&mut self) {
        self.wrecks.is_on = true;
    }

    pub fn take_wreck(&mut self) -> Option<Box<Wreck>> {
        self.wrecks.wreck.take()
    }

    #[cold]
    pub(super) fn record_wreck(&mut self, program: &Program, module: &Module, activation: &Activation) {
        let Site { locals, frame } = self.wrecks.site.take().unwrap_or_default();
        let globals = program.symbols.globals().filter(|(id, ..)| module.initialisers.contains(id));
        self.wrecks.wreck = Some(Box::new(Wreck {
            files: program.symbols.files().cloned().collect(),
            module: module.full_name(),
            trees: self.cursors[self.bases[1]..][..FieldReg::CORRELATION_NAMES].to_vec(),
            globals: globals.map(|(_, key, global)| (key, self.held(activation, frame, &global))).collect(),
            locals: locals.iter().map(|local| (local.clone(), self.held(activation, frame, local))).collect(),
        }));
    }

    /// What a global holds, or a local of the frame whose registers start at `frame`.
    pub(super) fn held(&self, activation: &Activation, frame: (usize, usize), variable: &Variable) -> Held {
        match variable.location() {
            Location::Constant(value) => Held::Value(value.clone()),
            Location::Operand(operand) => Held::Value(match operand.kind() {
                OperandKind::Register(register) => activation.values[frame.0 + usize::from(register.0)].clone(),
                OperandKind::Global(index) => activation.globals[index].clone(),
                OperandKind::Constant(_) => unreachable!("a constant's binding holds its value"),
            }),
            Location::Cell(field) | Location::Field(field) if field.is_global() => Held::Field(self.cursor(field)),
            Location::Cell(field) | Location::Field(field) => Held::Field(self.cursors[frame.1 + field.index()]),
        }
    }

    /// Gives a global what a variable of its type held.
    pub(super) fn restore(&mut self, activation: &mut Activation, global: &Variable, held: Held) {
        match (global.location(), held) {
            (Location::Constant(_), _) => {}
            (Location::Cell(field) | Location::Field(field), Held::Field(cursor)) => self.set_cursor(field, cursor),
            (Location::Cell(field) | Location::Field(field), Held::Value(value)) => {
                let cell = self.tree.new_root(DomainId::NONE);
                self.tree.set_value(cell, value);
                self.set_cursor(field, Cursor::at(&self.tree, cell, false));
            }
            (Location::Operand(operand), held) => {
                let OperandKind::Global(index) = operand.kind() else { unreachable!("it is a global") };
                activation.globals[index] = self.scalar(held);
            }
        }
    }

    pub(super) fn scalar(&mut self, held: Held) -> Value {
        match held {
            Held::Value(value) => value,
            Held::Field(cell) => {
                self.with_field(cell, |tree, cell| tree.value(cell)).ok().flatten().unwrap_or_default()
            }
        }
    }
}
