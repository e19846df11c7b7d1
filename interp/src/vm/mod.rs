//! The virtual machine. One belongs to each thread, and runs the modules of one [`Program`].
//!
//! Every field that running code holds is in `cursors`, for all the modules that are active on the thread. So the
//! start of any instruction is a safe point at which to collect the tree.

mod bit_stream;
mod create;
mod database;
mod dispatch;
mod eval;
mod evaluated;
mod expression;
mod external;
mod fields;
mod joins;
mod observe;
mod paths;
mod propagate;
mod quick;
mod registers;
mod report;
mod rows;
mod scalars;
mod session;
mod shared;
mod unwind;
mod wreck;

use std::sync::Arc;

use esql_runtime::domain::DomainId;
use esql_runtime::message::Assembly;
use esql_runtime::tree::{NodeId, Reference, Tree};
use esql_runtime::{Exception, Result, Value};
use esql_stdlib::Context;

pub use evaluated::Evaluated;
pub use expression::Expression;
pub use session::{Refusal, Session};
pub use shared::Shared;
pub use wreck::Wreck;

use crate::bytecode::FieldReg;
use crate::{ComputeMode, Host, Module, Program};

/// How deeply routines may call each other.
pub const MAX_CALL_DEPTH: usize = 10_000;

pub struct Vm {
    pub tree: Tree,
    pub context: Context,
    shared: Arc<Shared>,
    /// The field registers of every active module: its globals, and then its frames.
    cursors: Vec<Cursor>,
    /// Where the current frame's field registers start, and where the current module's global ones do.
    bases: [usize; 2],
    spare: Vec<Activation>,
    joins: joins::Joins,
    evals: eval::Evals,
    locks: shared::LockOwner,
    /// For ASBITSTREAM to write in.
    scratch: Vec<u8>,
    wrecks: wreck::Recorder,
}

/// What a field register holds.
#[derive(Clone, Copy, Default)]
struct Cursor {
    field: Reference,
    /// The field is in the tree of SHARED variables.
    shared: bool,
    /// LASTMOVE
    moved: bool,
}

/// The state of one run of a module.
#[derive(Default)]
struct Activation {
    values: Vec<Value>,
    globals: Vec<Value>,
    open: Vec<unwind::Open>,
    indicators: database::Indicators,
}

/// What stays the same throughout one run of a module.
struct Run<'a> {
    program: &'a Program,
    host: &'a mut dyn Host,
    mode: ComputeMode,
}

/// How a module's Main ended.
pub struct Outcome {
    /// What it returned. Sending the message on is left to the caller.
    pub result: Option<bool>,
    /// The trees that the compute mode chose. Pin them before anything else runs.
    pub output: Assembly,
}

impl Default for Vm {
    fn default() -> Self {
        Self::new(Arc::default())
    }
}

impl Vm {
    /// The machines that are given the same `shared` see the same SHARED variables and ATOMIC locks.
    pub fn new(shared: Arc<Shared>) -> Self {
        Self {
            tree: Tree::default(),
            context: Context::default(),
            shared,
            cursors: Vec::new(),
            bases: [0; 2],
            spare: Vec::new(),
            joins: Default::default(),
            evals: Default::default(),
            locks: Default::default(),
            scratch: Vec::new(),
            wrecks: Default::default(),
        }
    }

    /// Frees every tree, ready for the next message. No module may be running.
    pub fn reset(&mut self) {
        self.tree.reset();
        self.cursors.clear();
        self.joins.end_message();
        self.wrecks.wreck = None;
    }

    /// Runs the Main of `module`, which belongs to `program`, on a message in this machine's tree.
    pub fn run(
        &mut self,
        program: &Program,
        module: &Module,
        input: Assembly,
        mode: ComputeMode,
        host: &mut dyn Host,
    ) -> Result<Outcome> {
        let outer = self.bases;
        let mut activation = self.enter(program, input);
        let outcome = self.run_main(&mut Run { program, host, mode }, &mut activation, module);
        // What Main returns may still fail to be written.
        if self.wrecks.is_on {
            self.record_wreck(program, module, &activation);
        }
        self.leave(activation, outer);
        outcome
    }

    #[inline]
    fn run_main(&mut self, run: &mut Run, activation: &mut Activation, module: &Module) -> Result<Outcome> {
        let main = module
            .main
            .ok_or_else(|| Exception::recoverable(2402, format!("the module {} has no Main", module.name)))?;
        let mut result = Value::Null;
        for &chunk in module.initialisers.iter().chain([&main]) {
            result = self.execute(run, activation, run.program.chunk(chunk), 0, 0)?;
        }
        let result = esql_stdlib::operators::truth("RETURN", &result)?;
        Ok(Outcome { result, output: self.outgoing(run.mode, [None; 3])? })
    }

    /// Sets up a module's correlation names and globals.
    fn enter(&mut self, program: &Program, input: Assembly) -> Activation {
        let mut activation = self.spare.pop().unwrap_or_default();
        activation.globals.resize(program.symbols.global_values, Value::Null);
        let globals = self.cursors.len();
        let outputs = [DomainId::MESSAGE, DomainId::NONE, DomainId::NONE].map(|domain| self.tree.new_root(domain));
        for root in
            [input.root, input.local_environment, input.environment, input.exception_list].into_iter().chain(outputs)
        {
            self.cursors.push(Cursor::at(&self.tree, root, false));
        }
        self.bases = [globals + program.symbols.global_fields, globals];
        self.cursors.resize(self.bases[0], Cursor::default());
        self.context.reset_clock();
        activation
    }

    fn leave(&mut self, mut activation: Activation, outer: [usize; 2]) {
        self.close_while(&mut activation.open, |_| true);
        self.cursors.truncate(self.bases[1]);
        self.bases = outer;
        self.free_detached_shared();
        activation.values.clear();
        activation.globals.clear();
        activation.indicators = None;
        self.spare.push(activation);
    }

    #[inline(always)]
    fn cursor(&self, register: FieldReg) -> Cursor {
        self.cursors[self.bases[usize::from(register.is_global())] + register.index()]
    }

    #[inline(always)]
    fn set_cursor(&mut self, register: FieldReg, cursor: Cursor) {
        self.cursors[self.bases[usize::from(register.is_global())] + register.index()] = cursor;
    }

    /// Runs `action` on the field that `cursor` holds, in whichever tree that is. `None` if it holds nothing.
    #[inline(always)]
    fn with_field<T>(
        &mut self,
        cursor: Cursor,
        action: impl FnOnce(&mut Tree, NodeId) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut guard;
        let tree = if cursor.shared {
            guard = self.shared.tree();
            &mut *guard
        } else {
            &mut self.tree
        };
        match tree.resolve(cursor.field) {
            Some(node) => action(tree, node).map(Some),
            None => Ok(None),
        }
    }

    /// An instruction that can add fields calls this first, while it holds none.
    #[inline(always)]
    fn safe_point(&mut self) {
        if self.tree.wants_collection() {
            self.collect();
        }
    }

    #[cold]
    fn collect(&mut self) {
        let held = self.cursors.iter().filter(|cursor| !cursor.shared).map(|cursor| cursor.field);
        if self.tree.live_fields() < 2 * joins::SPARED_FIELDS {
            self.joins.lists().for_each(|list| self.tree.spare(list));
        }
        self.tree.collect(held);
    }
}

impl Cursor {
    #[inline(always)]
    fn at(tree: &Tree, node: NodeId, shared: bool) -> Self {
        Self { field: tree.reference(node), shared, moved: true }
    }
}
