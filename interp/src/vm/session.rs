//! An interactive session: one run of a module that never ends, fed a statement at a time.
//!
//! Its variables are globals of the program, so that typed routines can name them. A definition compiles the program
//! again, and each global's content is carried over. Between two calls no frame is open.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use esql_grammar::Span;
use esql_grammar::ast::{Expr, ModuleKind, Statement, StatementKind, Storage};
use esql_runtime::domain::DomainId;
use esql_runtime::exception::SourceFile;
use esql_runtime::message::Assembly;
use esql_runtime::tree::NodeId;
use esql_runtime::{Exception, Result, Value};

use super::wreck::Held;
use super::{Activation, Cursor, Evaluated, Outcome, Run, Vm, Wreck};
use crate::bytecode::{ChunkId, FieldReg, Location, Variable};
use crate::compile::{Line, VariableKey, Workspace};
use crate::{CompileOptions, ComputeMode, Diagnostic, Host, Program, Source};

pub struct Session {
    pub vm: Vm,
    activation: Activation,
    workspace: Workspace,
    /// Each with whether it was typed.
    sources: Vec<(Source, bool)>,
    prompt_file: Arc<SourceFile>,
    inside: Option<String>,
    /// The globals that have been given a value.
    ready: HashSet<VariableKey>,
    /// The scalars that references may point at.
    boxed: HashSet<VariableKey>,
    /// Typed routines have yet to be compiled against the newest variables.
    is_stale: bool,
}

/// Why a line gave nothing. The session is as it was when that happened.
pub enum Refusal {
    Source(Vec<Diagnostic>),
    Exception(Box<Exception>),
}

impl From<Box<Exception>> for Refusal {
    fn from(exception: Box<Exception>) -> Self {
        Self::Exception(exception)
    }
}

fn observed() -> CompileOptions {
    CompileOptions { observed: true, ..CompileOptions::default() }
}

impl Session {
    /// A session over an empty message. Its code is observed, so a host can stop it.
    pub fn new(mut vm: Vm) -> Self {
        let prompt_file = Arc::new(SourceFile { name: "prompt".into(), text: String::new() });
        let boxed = HashSet::new();
        let workspace = Workspace::new(&[], &prompt_file, (ModuleKind::Compute, None), &[], &boxed, observed());
        let input = Assembly::new(&mut vm.tree);
        let activation = vm.enter(&workspace.program, input);
        vm.keep_wrecks();
        let (sources, ready) = Default::default();
        Self { vm, activation, workspace, sources, prompt_file, inside: None, ready, boxed, is_stale: false }
    }

    pub fn program(&mut self) -> &Program {
        self.refresh();
        &self.workspace.program
    }

    /// Adds sources, which replace those of the same name and any definitions that they repeat. If `accepts` refuses
    /// the program that they make, nothing changes.
    pub fn define(&mut self, added: Vec<Source>, typed: bool, accepts: impl FnOnce(&Program) -> bool) -> bool {
        let mut sources = self.sources.clone();
        sources.retain(|(old, _)| typed || added.iter().all(|new| new.file.name != old.file.name));
        for (old, _) in &mut sources {
            added.iter().for_each(|new| old.yield_to(new));
        }
        sources.retain(|(old, was_typed)| !(*was_typed && old.syntax.items.is_empty()));
        sources.extend(added.into_iter().map(|source| (source, typed)));
        let workspace = self.compile(&sources);
        let is_accepted = accepts(&workspace.program);
        if is_accepted {
            self.switch_to(workspace);
            self.sources = sources;
        }
        is_accepted
    }

    /// Lets lines name what is private to the module with this full name, or with `None` no longer.
    pub fn enter_module(&mut self, name: Option<String>) {
        (self.inside, self.is_stale) = (name, true);
        self.refresh();
    }

    pub fn module(&self) -> Option<&str> {
        self.inside.as_deref()
    }

    /// Goes on from where a module failed: in that module, with its trees and its variables. Gives the names of the
    /// failing routine's locals, which replace any variables of those names. A new session takes the module's sources.
    pub fn open_wreck(&mut self, wreck: Wreck) -> Vec<String> {
        if self.sources.is_empty() {
            let parsed = |file: Arc<SourceFile>| Source { file: file.clone(), ..Source::parse("", &*file.text) };
            self.sources = wreck.files.into_iter().map(|file| (parsed(file), false)).collect();
        }
        self.enter_module(Some(wreck.module));
        let globals = self.vm.bases[1];
        self.vm.cursors[globals..][..wreck.trees.len()].copy_from_slice(&wreck.trees);
        self.carry(wreck.globals);
        let names = wreck.locals.iter().map(|(local, _)| local.name.clone()).collect();
        wreck.locals.into_iter().for_each(|(local, held)| self.bind(&local, held));
        names
    }

    /// What a DECLARE declares stays, and hides any variable of its name.
    pub fn execute(
        &mut self,
        file: &Arc<SourceFile>,
        statement: &Statement,
        host: &mut dyn Host,
    ) -> Result<(), Refusal> {
        let mut statement = statement.clone();
        // Every variable here outlives its message, and there is no other thread.
        if let StatementKind::Declare(declare) = &mut statement.kind
            && declare.storage == Storage::Shared
        {
            declare.storage = Storage::Normal;
        }
        let mut has_loop = false;
        statement.walk(&mut |inner| {
            use StatementKind::{For, Loop, Repeat, While};
            has_loop |= matches!(inner.kind, For { .. } | Loop { .. } | Repeat { .. } | While { .. });
        });
        let line = self.prepare(!has_loop, |workspace| workspace.statement(file, &statement))?;
        self.run(&line, host)?;
        let frame = (0, self.vm.bases[0]);
        let held: Vec<_> = line.declared.iter().map(|local| self.vm.held(&self.activation, frame, local)).collect();
        line.declared.iter().zip(held).for_each(|(local, held)| self.bind(local, held));
        Ok(())
    }

    pub fn evaluate(&mut self, file: &Arc<SourceFile>, expr: &Expr, host: &mut dyn Host) -> Result<Evaluated, Refusal> {
        let line = self.prepare(true, |workspace| workspace.expression(file, expr, false))?;
        Ok(self.run(&line, host)?)
    }

    /// The bytecode of an expression, for reading.
    pub fn listing(&mut self, file: &Arc<SourceFile>, expr: &Expr) -> Result<String, Refusal> {
        self.prepare(false, |workspace| workspace.expression(file, expr, false)).map(|line| line.listing())
    }

    /// The bytecode of a statement.
    pub fn statement_listing(&mut self, file: &Arc<SourceFile>, statement: &Statement) -> Result<String, Refusal> {
        self.prepare(false, |workspace| workspace.statement(file, statement)).map(|line| line.listing())
    }

    /// Runs the Main of a module, by its place in `Program::modules`, with new output trees that then stay.
    pub fn run_module(&mut self, index: usize, host: &mut dyn Host) -> Result<Outcome> {
        self.refresh();
        self.clear_outputs();
        let program = &self.workspace.program;
        let module = &program.modules[index];
        let mode = if module.kind == ModuleKind::Compute { ComputeMode::MESSAGE } else { ComputeMode::NONE };
        self.vm.context.reset_clock();
        self.vm.take_wreck();
        let outcome = self.vm.run_main(&mut Run { program, host, mode }, &mut self.activation, module);
        self.ready.extend(module.initialisers.iter().map(|&id| program.symbols.key(id)));
        if outcome.is_err() {
            self.vm.record_wreck(program, module, &self.activation);
        }
        self.settle();
        outcome
    }

    /// Replaces the input trees, and empties the output ones.
    pub fn set_input(&mut self, input: Assembly) {
        for (register, root) in [
            (FieldReg::INPUT_ROOT, input.root),
            (FieldReg::INPUT_LOCAL_ENVIRONMENT, input.local_environment),
            (FieldReg::ENVIRONMENT, input.environment),
            (FieldReg::INPUT_EXCEPTION_LIST, input.exception_list),
        ] {
            self.vm.set_cursor(register, Cursor::at(&self.vm.tree, root, false));
        }
        self.vm.take_wreck();
        self.clear_outputs();
    }

    /// Makes `name` a REFERENCE to `field`.
    pub fn set_reference(&mut self, name: &str, field: NodeId) {
        let held = Held::Field(Cursor::at(&self.vm.tree, field, false));
        match self.workspace.variable(name).filter(|(known, key)| known.is_reference() && *key == self.prompt_key(name))
        {
            Some((known, _)) => self.vm.restore(&mut self.activation, &known, held),
            None => self.bind(&Variable::reference(name), held),
        }
    }

    /// Whether `name` is a variable or a correlation name.
    pub fn knows(&self, name: &str) -> bool {
        self.workspace.knows(name)
    }

    /// The name and type of each variable that a line can name, and whether it was declared at the prompt.
    pub fn variables(&self) -> Vec<(String, String, bool)> {
        let visible = self.workspace.visible_variables().into_iter();
        visible.map(|(variable, is_typed)| (variable.name.clone(), variable.type_name(), is_typed)).collect()
    }

    /// What a variable holds, if it has been given anything. Unlike `evaluate`, this runs no initial value.
    pub fn peek(&mut self, name: &str) -> Option<Evaluated> {
        let (variable, key) = self.workspace.variable(name)?;
        let is_ready = self.ready.contains(&key) || matches!(variable.location(), Location::Constant(_));
        match (is_ready.then(|| self.vm.held(&self.activation, (0, 0), &variable))?, variable.location()) {
            (Held::Field(cursor), Location::Field(_)) => self.vm.own_field(cursor).ok()?.map(Evaluated::Field),
            (held, _) => Some(Evaluated::Value(self.vm.scalar(held))),
        }
    }

    /// The correlation name, or else the variable, that holds the top field of a tree.
    pub fn name_of_root(&self, root: NodeId) -> Option<String> {
        let holds = |register| {
            let cursor = self.vm.cursor(register);
            !cursor.shared && self.vm.tree.resolve(cursor.field) == Some(root)
        };
        let predefined = (0..FieldReg::CORRELATION_NAMES).map(FieldReg::global).find(|&register| holds(register));
        predefined.map(|register| format!("{register:?}")).or_else(|| {
            let mut holders = self.workspace.visible_variables();
            holders.retain(|(variable, _)| matches!(variable.location(), Location::Cell(field) | Location::Field(field) if holds(field)));
            holders.into_iter().map(|(variable, _)| variable).min_by_key(Variable::is_reference).map(|variable| variable.name)
        })
    }

    /// The name and value of each constant that could stand for a namespace. The prompt's own come first.
    pub fn namespaces(&self) -> Vec<(String, String)> {
        let visible = self.workspace.visible_variables().into_iter().rev();
        let namespace = |(variable, _): (Variable, bool)| match variable.location() {
            Location::Constant(Value::Character(uri)) => Some((variable.name.clone(), uri.to_string())),
            _ => None,
        };
        visible.filter_map(namespace).collect()
    }

    /// Each routine that a line can call, with the place of its name.
    pub fn routines(&self) -> impl Iterator<Item = (&str, &Arc<SourceFile>, Span)> {
        self.workspace.visible_routines()
    }

    fn clear_outputs(&mut self) {
        for (register, domain) in [
            (FieldReg::OUTPUT_ROOT, DomainId::MESSAGE),
            (FieldReg::OUTPUT_LOCAL_ENVIRONMENT, DomainId::NONE),
            (FieldReg::OUTPUT_EXCEPTION_LIST, DomainId::NONE),
        ] {
            let root = self.vm.tree.new_root(domain);
            self.vm.set_cursor(register, Cursor::at(&self.vm.tree, root, false));
        }
    }

    /// A line that is `traced` tells the host what its own paths find; the routines that it calls do not.
    fn prepare(&mut self, traced: bool, compile: impl Fn(&Workspace) -> Line) -> Result<Line, Refusal> {
        let compile = |workspace: &mut Workspace| {
            workspace.program.symbols.options.traced = traced;
            let line = compile(workspace);
            workspace.program.symbols.options.traced = false;
            line
        };
        self.refresh();
        let mut line = compile(&mut self.workspace);
        if !line.to_box.is_empty() {
            self.boxed.extend(line.to_box.iter().map(|&id| self.workspace.program.symbols.key(id)));
            self.switch_to(self.compile(&self.sources));
            line = compile(&mut self.workspace);
        }
        line.diagnostics.retain(Diagnostic::is_error);
        if line.diagnostics.is_empty() { Ok(line) } else { Err(Refusal::Source(line.diagnostics)) }
    }

    fn run(&mut self, line: &Line, host: &mut dyn Host) -> Result<Evaluated> {
        let program = &self.workspace.program;
        let run = &mut Run { program, host, mode: ComputeMode::MESSAGE };
        self.vm.context.reset_clock();
        let mut initialise = |id: ChunkId| {
            let key = program.symbols.key(id);
            if !self.ready.contains(&key) {
                self.vm.execute(run, &mut self.activation, program.chunk(id), 0, 0)?;
                self.ready.insert(key);
            }
            Ok(())
        };
        let initialised: Result<()> =
            self.workspace.initialisers_of(&line.chunk).into_iter().try_for_each(&mut initialise);
        let evaluated = initialised.and_then(|()| self.vm.run_line(run, &mut self.activation, line));
        self.settle();
        evaluated
    }

    /// Ends what a line left open, and forgets what was cached by the place of its instructions.
    fn settle(&mut self) {
        self.vm.wrecks.unhandled(None);
        self.vm.close_while(&mut self.activation.open, |_| true);
        self.vm.bases[0] = self.vm.bases[1] + self.workspace.program.symbols.global_fields;
        (self.vm.joins, self.vm.evals) = Default::default();
    }

    fn bind(&mut self, like: &Variable, held: Held) {
        let is_hiding = self.knows(&like.name);
        let global = self.workspace.declare(like);
        self.make_room();
        self.vm.restore(&mut self.activation, &global, held);
        self.ready.insert(self.prompt_key(&global.name));
        // Compiling again also frees the place of the variable that is now hidden.
        self.is_stale |= is_hiding || self.sources.iter().any(|(_, typed)| *typed);
    }

    fn prompt_key(&self, name: &str) -> VariableKey {
        (Arc::as_ptr(&self.prompt_file).addr(), Span::default(), name.to_owned())
    }

    /// Gives the globals that have been added their registers, in place of the last line's frame.
    fn make_room(&mut self) {
        let symbols = &self.workspace.program.symbols;
        self.activation.globals.resize(symbols.global_values, Value::Null);
        self.vm.cursors.truncate(self.vm.bases[0]);
        self.vm.bases[0] = self.vm.bases[1] + symbols.global_fields;
        self.vm.cursors.resize(self.vm.bases[0], Cursor::default());
    }

    fn refresh(&mut self) {
        if self.is_stale {
            self.switch_to(self.compile(&self.sources));
        }
    }

    fn compile(&self, sources: &[(Source, bool)]) -> Workspace {
        let visible = self.workspace.visible_variables().into_iter();
        let variables: Vec<_> = visible.filter_map(|(variable, is_typed)| is_typed.then_some(variable)).collect();
        let place = (ModuleKind::Compute, self.inside.as_deref());
        Workspace::new(sources, &self.prompt_file, place, &variables, &self.boxed, observed())
    }

    fn switch_to(&mut self, workspace: Workspace) {
        // A variable declared again comes later, and so replaces the first.
        let globals = self.workspace.program.symbols.globals().filter(|(_, key, _)| self.ready.contains(key));
        let held = globals.map(|(_, key, global)| (key, self.vm.held(&self.activation, (0, 0), &global))).collect();
        // The old program lives until the keys, which hold the addresses of its files, have been used.
        let _old = std::mem::replace(&mut self.workspace, workspace);
        self.vm.bases[0] = self.vm.bases[1] + FieldReg::CORRELATION_NAMES;
        self.activation.globals.clear();
        self.make_room();
        self.ready.clear();
        self.vm.shared.forget_variables();
        self.carry(held);
        self.is_stale = false;
    }

    fn carry(&mut self, mut held: HashMap<VariableKey, Held>) {
        for (id, key, global) in self.workspace.program.symbols.globals() {
            let Some(held) = held.remove(&key) else { continue };
            let is_shared = matches!(held, Held::Field(Cursor { shared: true, .. }));
            self.vm.restore(&mut self.activation, &global, held);
            if let (true, Location::Cell(field) | Location::Field(field)) = (is_shared, global.location()) {
                // It is in the shared tree already, so nothing is copied and nothing can fail.
                _ = self.vm.share(field, id);
            }
            self.ready.insert(key);
        }
    }
}
