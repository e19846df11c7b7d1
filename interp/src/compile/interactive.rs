//! Compiling for a prompt: a program that grows, and single statements and expressions that run against it.

use std::collections::HashSet;
use std::sync::Arc;

use esql_grammar::Span;
use esql_grammar::ast::{Expr, ExprKind, Item, ModuleKind, Statement, StatementKind};
use esql_runtime::exception::SourceFile;

use super::list::Shape;
use super::path::is_list;
use super::scope::Origin;
use super::symbols::Definition;
use super::{CompileOptions, Compiled, Compiler, Compiling, Source, Symbols, compile_collected};
use crate::bytecode::{Binding, Chunk, ChunkId, FieldPath, FieldReg, Op, Slot, Step, StepIndex, Variable};
use crate::{Diagnostic, Program};

/// A program with a prompt.
pub(crate) struct Workspace {
    pub program: Program,
    prompt: ChunkId,
}

/// A statement or an expression, ready to run in a frame of its own.
pub(crate) struct Line {
    pub chunk: Chunk,
    pub answer: Answer,
    /// What a DECLARE leaves in that frame.
    pub declared: Vec<Variable>,
    /// Scalars that it refers to as fields. It cannot run until the program keeps them so.
    pub to_box: Vec<ChunkId>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Where the result of an expression is, once its chunk has run.
pub(crate) enum Answer {
    Returned,
    /// The path has yet to be followed, with the registers that the chunk left.
    Path {
        path: FieldPath,
        is_list: bool,
    },
    Row(FieldReg),
    /// The members are the children of this field.
    List(FieldReg),
}

/// What tells a global variable from the others, in any program compiled from its source.
pub(crate) type VariableKey = (usize, Span, String);

impl Workspace {
    /// `sources` are each marked as typed or not. `inside` is the full name of the module that the prompt is in.
    pub fn new(
        sources: &[(Source, bool)],
        prompt_file: &Arc<SourceFile>,
        (kind, inside): (ModuleKind, Option<&str>),
        variables: &[Variable],
        boxed: &HashSet<VariableKey>,
        options: CompileOptions,
    ) -> Self {
        let all: Vec<_> = sources.iter().map(|(source, _)| source).collect();
        let (mut symbols, mut definitions, errors) = Symbols::collect(&all, options);
        let module = symbols.modules.iter().position(|module| {
            let name = format!("{}.{}", symbols.schema_name(module.file), module.name);
            inside.is_some_and(|inside| name.trim_start_matches('.').eq_ignore_ascii_case(inside))
        });
        let typed = (0..sources.len()).filter(|&file| sources[file].1);
        let prompt = symbols.add_prompt(prompt_file, kind, module, typed);
        definitions.push(Definition::Prompt { id: prompt });
        for Variable { name, binding } in variables {
            definitions.push(Definition::Prompt { id: symbols.add_prompt_variable(prompt, name, binding) });
        }
        let is_unboxed = |id| matches!(symbols.binding(id), Binding::Scalar { slot: Slot::Operand(_), .. });
        let to_box =
            symbols.globals().filter(|(id, key, _)| is_unboxed(*id) && boxed.contains(key)).map(|found| found.0);
        symbols.box_globals(&to_box.collect());
        Self { program: compile_collected(&all, symbols, definitions, errors), prompt }
    }

    /// Adds a variable like `local` to the prompt's, and gives it with its new place.
    pub fn declare(&mut self, local: &Variable) -> Variable {
        let symbols = &mut self.program.symbols;
        let id = symbols.add_prompt_variable(self.prompt, &local.name, &local.binding);
        self.program.chunks.push(Chunk { is_initialiser: true, ..Compiler::new(symbols, id).finish().chunk });
        symbols.variable(id)
    }

    /// The variables that a line can name, in the order of their declarations, each with whether it was typed.
    pub fn visible_variables(&self) -> Vec<(Variable, bool)> {
        let (symbols, compiler) = (&self.program.symbols, Compiler::new(&self.program.symbols, self.prompt));
        let is_visible = |id, name| matches!(compiler.peek(name), Some((_, Origin::Global(found))) if found == id);
        let ids = symbols.homes().filter(|&(id, _)| symbols.is_variable(id) && is_visible(id, &symbols.name(id).text));
        ids.map(|(id, home)| (symbols.variable(id), home.file == compiler.home.file)).collect()
    }

    pub fn variable(&self, name: &str) -> Option<(Variable, VariableKey)> {
        let symbols = &self.program.symbols;
        let (_, Origin::Global(id)) = Compiler::new(symbols, self.prompt).peek(name)? else { return None };
        Some((symbols.variable(id), symbols.key(id)))
    }

    /// Whether a path can start with this name.
    pub fn knows(&self, name: &str) -> bool {
        Compiler::new(&self.program.symbols, self.prompt).peek(name).is_some()
    }

    /// The routines that a line can call without their schema.
    pub fn visible_routines(&self) -> impl Iterator<Item = (&str, &Arc<SourceFile>, Span)> {
        let symbols = &self.program.symbols;
        let home = symbols.home(self.prompt);
        let visible =
            symbols.homes().filter(move |&(id, _)| symbols.routine(home, &symbols.name(id).text) == Ok(Some(id)));
        visible.map(|(id, home)| (symbols.name(id).text.as_str(), symbols.file(home.file), symbols.name(id).span))
    }

    /// The initialisers that `chunk` needs, in the order in which they run.
    pub fn initialisers_of(&self, chunk: &Chunk) -> Vec<ChunkId> {
        self.program.initialisers(self.program.symbols.home(self.prompt).module, &chunk.uses, chunk.has_eval)
    }

    pub fn statement(&self, file: &Arc<SourceFile>, statement: &Statement) -> Line {
        self.line(file, false, |compiler| {
            if matches!(statement.kind, StatementKind::Handler { .. }) {
                let message = "a handler covers the rest of its block: put it and the statements in BEGIN ... END;";
                return Err(compiler.error(statement.span, "misplaced-handler", message));
            }
            compiler.open_block(std::slice::from_ref(statement));
            Ok(Answer::Returned)
        })
    }

    /// One that is `standalone` may run on any machine, so it plans no join: those are numbered by their program.
    pub fn expression(&self, file: &Arc<SourceFile>, expr: &Expr, standalone: bool) -> Line {
        self.line(file, standalone, |compiler| compiler.answer(expr))
    }

    fn line(
        &self,
        file: &Arc<SourceFile>,
        in_eval: bool,
        compile: impl Fn(&mut Compiler) -> Compiling<Answer>,
    ) -> Line {
        let attempt = |boxed| {
            // What a failed statement has not changed stays to be seen, as it does for a handler.
            let mut compiler =
                Compiler { in_eval, boxed, has_handlers: true, ..Compiler::new(&self.program.symbols, self.prompt) };
            (compiler.chunk.file, compiler.chunk.name) = (file.clone(), "the prompt".into());
            (compile(&mut compiler).unwrap_or(Answer::Returned), compiler)
        };
        let (mut answer, mut compiler) = attempt(HashSet::new());
        if !compiler.boxed.is_empty() {
            (answer, compiler) = attempt(compiler.boxed);
        }
        let declared = compiler.scope.locals.iter().map(Variable::from).collect();
        compiler.chunk.kept_registers = compiler.chunk.registers;
        let Compiled { chunk, diagnostics, globals_to_box: to_box, .. } = compiler.finish();
        Line { chunk, answer, declared, to_box, diagnostics }
    }
}

impl Symbols {
    pub(crate) fn globals(&self) -> impl Iterator<Item = (ChunkId, VariableKey, Variable)> {
        self.homes().filter(|&(id, _)| self.is_variable(id)).map(|(id, _)| (id, self.key(id), self.variable(id)))
    }

    pub(crate) fn key(&self, id: ChunkId) -> VariableKey {
        let name = self.name(id);
        (Arc::as_ptr(self.file(self.home(id).file)).addr(), name.span, name.text.clone())
    }

    fn variable(&self, id: ChunkId) -> Variable {
        Variable { name: self.name(id).text.clone(), binding: self.binding(id).clone() }
    }
}

impl Compiler<'_> {
    fn answer(&mut self, expr: &Expr) -> Compiling<Answer> {
        self.code.span = expr.span;
        if let ExprKind::Path(written) = &expr.kind
            && let Some(syntax) = self.as_field(expr)?
        {
            let (is_row, mut path) = (!syntax.is_reference, self.compile_path(syntax)?);
            // `rows[]`, for a ROW variable, is the list of its children.
            if is_list(written) && path.steps.is_empty() && is_row {
                path.steps = [Step::any(StepIndex::First)].into();
            }
            return Ok(Answer::Path { path, is_list: is_list(written) });
        }
        if let ExprKind::Call(call) = &expr.kind
            && let Some(field) = self.call_for_reference(call, expr.span)?
        {
            return Ok(Answer::Path { path: field.into(), is_list: false });
        }
        Ok(match self.shape(expr) {
            Shape::Row => Answer::Row(self.materialize(expr)?),
            Shape::List => Answer::List(self.materialize(expr)?),
            Shape::Scalar => {
                let value = self.value(expr)?.operand;
                self.emit(Op::Return { value });
                Answer::Returned
            }
        })
    }

    /// Records the locals that are in scope, if they are not those last recorded.
    pub(super) fn note_scope(&mut self) {
        let newest = (self.scope.locals.len(), self.scope.locals.last().map(|(name, _)| name.span));
        if std::mem::replace(&mut self.code.noted_scope, newest) != newest {
            self.chunk.scopes.push((self.pc(), self.scope.locals.iter().map(Variable::from).collect()));
        }
    }
}

impl Source {
    /// Takes out the modules and routines that `newer` defines again.
    pub(crate) fn yield_to(&mut self, newer: &Self) {
        let same = |old: &Item, new: &Item| match (old, new) {
            (Item::Module(old), Item::Module(new)) => old.name.text.eq_ignore_ascii_case(&new.name.text),
            (Item::Routine(old), Item::Routine(new)) => old.name.text.eq_ignore_ascii_case(&new.name.text),
            _ => false,
        };
        if self.schema_name() == newer.schema_name() {
            self.syntax.items.retain(|old| !newer.syntax.items.iter().any(|new| same(old, new)));
        }
    }
}

impl Line {
    pub fn listing(&self) -> String {
        match &self.answer {
            Answer::Path { path, .. } => format!("{}  gives the field at {path:?}\n", self.chunk),
            _ => self.chunk.to_string(),
        }
    }
}
