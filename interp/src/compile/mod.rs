//! The compiler: from sources to a [`Program`].
//!
//! `symbols` first collects what every file declares. Then a [`Compiler`] turns each routine, and each global
//! variable's initial value, into one chunk, resolving names as it goes. Its methods are spread over the other files
//! here by the kind of statement or expression.

mod assign;
mod builtins;
mod call;
mod condition;
mod control;
mod create;
mod database;
mod declare;
mod emit;
mod eval;
mod expression;
mod interactive;
mod join;
mod list;
mod literal;
mod observe;
mod operator;
mod path;
mod report;
mod routine;
mod scope;
mod select;
mod statement;
mod symbols;

use std::collections::HashSet;
use std::sync::Arc;

use esql_grammar::{Span, ast};
use esql_runtime::exception::SourceFile;
use esql_runtime::{Type, Value};

pub(crate) use eval::compile_eval;
pub(crate) use interactive::{Answer, Line, VariableKey, Workspace};
pub use literal::runtime_type;
pub(crate) use symbols::Symbols;

use self::symbols::{Definition, Home};
use crate::bytecode::{Chunk, ChunkId, Operand, Scope};
use crate::{Diagnostic, Module, Program};

/// Constants that are defined by constants declared after them are folded up to this many deep.
const FOLDING_ROUNDS: usize = 8;

/// One parsed file. It can go into any number of programs.
#[derive(Clone)]
pub struct Source {
    pub file: Arc<SourceFile>,
    /// Empty if there are syntax errors.
    pub syntax: ast::File,
    pub errors: Vec<Diagnostic>,
    /// A module of the same schema, in an earlier source, whose routines and variables the modules here can name.
    /// That is how a test calls a routine which is private to its module.
    pub inside: Option<String>,
}

impl Source {
    pub fn parse(name: impl Into<String>, text: impl Into<String>) -> Self {
        let file = Arc::new(SourceFile { name: name.into(), text: text.into() });
        match esql_grammar::parse_file(&file.text) {
            Ok(syntax) => Self { file, syntax, errors: Vec::new(), inside: None },
            Err(errors) => {
                let errors = errors.into_iter().map(|error| Diagnostic::from_syntax(&file, error)).collect();
                Self { file, syntax: ast::File::default(), errors, inside: None }
            }
        }
    }

    /// Empty for the default schema.
    fn schema_name(&self) -> String {
        symbols::dotted(self.syntax.schema.iter().flat_map(|schema| &schema.parts))
    }

    /// Spelt as [`Module::full_name`] spells them.
    pub fn module_names(&self) -> impl Iterator<Item = String> {
        self.syntax.items.iter().filter_map(|item| {
            let ast::Item::Module(module) = item else { return None };
            Some(symbols::dotted(self.syntax.schema.iter().flat_map(|schema| &schema.parts).chain([&module.name])))
        })
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CompileOptions {
    /// Adds the instructions that call `Host::observe`. Without them, observing costs nothing.
    pub observed: bool,
    /// As `observed`, and the host is also told of each value that is read or set.
    pub traced: bool,
}

/// Compiles files that can see each other. It always gives a program, whose diagnostics say what is wrong.
pub fn compile<'s>(sources: impl IntoIterator<Item = &'s Source>, options: CompileOptions) -> Program {
    let sources: Vec<_> = sources.into_iter().collect();
    let (symbols, definitions, errors) = Symbols::collect(&sources, options);
    compile_collected(&sources, symbols, definitions, errors)
}

fn compile_collected(
    sources: &[&Source],
    mut symbols: Symbols,
    definitions: Vec<Definition>,
    errors: Vec<(Option<ChunkId>, Diagnostic)>,
) -> Program {
    fold_constants(&mut symbols, &definitions);

    // A scalar that a REFERENCE points at has to live in a field. That is only known once the reference has been
    // compiled, so whatever finds one is compiled again.
    let mut compiled = compile_all(&symbols, &definitions);
    let boxed: HashSet<_> = compiled.iter().flat_map(|result| result.globals_to_box.iter().copied()).collect();
    if !boxed.is_empty() {
        symbols.box_globals(&boxed);
        compiled = compile_all(&symbols, &definitions);
    }

    let syntax_errors = sources.iter().flat_map(|source| source.errors.iter().cloned());
    let mut diagnostics: Vec<_> = syntax_errors.map(|error| (None, error)).chain(errors).collect();
    let mut chunks = Vec::with_capacity(compiled.len());
    for result in compiled {
        let id = Some(ChunkId(chunks.len() as u32));
        diagnostics.extend(result.diagnostics.into_iter().map(|diagnostic| (id, diagnostic)));
        chunks.push(result.chunk);
    }
    diagnostics.sort_by(|(_, a), (_, b)| (&a.file.name, a.span.start).cmp(&(&b.file.name, b.span.start)));
    diagnostics
        .dedup_by(|(_, a), (_, b)| Arc::ptr_eq(&a.file, &b.file) && (a.span, &a.message) == (b.span, &b.message));

    let mut program = Program { chunks, symbols, modules: Vec::new(), diagnostics };
    program.modules = (0..program.symbols.modules.len()).map(|index| describe_module(&program, index)).collect();
    program
}

fn fold_constants(symbols: &mut Symbols, definitions: &[Definition]) {
    for _ in 0..FOLDING_ROUNDS {
        let mut progress = false;
        for definition in definitions {
            if let Definition::Global { id, declare } = definition
                && let Some(value) = Compiler::new(symbols, *id).fold_global(declare)
            {
                symbols.make_constant(*id, value);
                progress = true;
            }
        }
        if !progress {
            break;
        }
    }
}

fn compile_all(symbols: &Symbols, definitions: &[Definition]) -> Vec<Compiled> {
    let compile_one = |definition: &Definition| {
        let mut boxed = HashSet::new();
        loop {
            let mut compiler = Compiler { boxed, ..Compiler::new(symbols, definition.id()) };
            let known = compiler.boxed.len();
            match definition {
                Definition::Routine { routine, .. } => compiler.routine(routine),
                Definition::Global { declare, .. } => compiler.global(declare),
                Definition::Prompt { .. } => compiler.chunk.is_initialiser = true,
            }
            if compiler.boxed.len() == known {
                return compiler.finish();
            }
            boxed = compiler.boxed;
        }
    };
    definitions.iter().map(compile_one).collect()
}

fn describe_module(program: &Program, index: usize) -> Module {
    let (symbols, module) = (&program.symbols, &program.symbols.modules[index]);
    Module {
        schema: symbols.schema_name(module.file).to_owned(),
        name: module.name.clone(),
        kind: module.kind,
        file: symbols.file(module.file).clone(),
        span: module.span,
        main: module.main,
        initialisers: program.initialisers(Some(index), module.main.as_slice(), false),
    }
}

struct Compiled {
    chunk: Chunk,
    diagnostics: Vec<Diagnostic>,
    globals_to_box: Vec<ChunkId>,
}

/// The error has been added to the compiler's diagnostics, and the rest of the statement is given up.
struct Reported;

type Compiling<T = ()> = Result<T, Reported>;

/// Where an expression's value is, and its type if that is known and the value is not NULL.
#[derive(Clone, Copy)]
struct Typed {
    operand: Operand,
    data_type: Option<Type>,
}

/// Compiles one chunk.
struct Compiler<'s> {
    symbols: &'s Symbols,
    id: ChunkId,
    home: Home,
    chunk: Chunk,
    code: emit::Emitter,
    scope: Scope,
    /// The loops, blocks, locks and handlers around the current statement, outermost first.
    enclosing: Vec<control::Enclosing>,
    returning: routine::Returning,
    /// The declarations, by the place of their name, of local scalars that a REFERENCE points at.
    boxed: HashSet<Span>,
    globals_to_box: Vec<ChunkId>,
    diagnostics: Vec<Diagnostic>,
    has_handlers: bool,
    /// In the text given to EVAL, whose names must not become symbols.
    in_eval: bool,
    /// The current statement calls a routine, which may change a variable that one of its paths has read.
    calls_routine: bool,
    joins: u32,
}

impl<'s> Compiler<'s> {
    fn new(symbols: &'s Symbols, id: ChunkId) -> Self {
        let home = symbols.home(id);
        let chunk = Chunk {
            name: symbols.full_name(id),
            file: symbols.file(home.file).clone(),
            code: Vec::new(),
            spans: Vec::new(),
            constants: vec![Value::Null],
            handlers: Vec::new(),
            registers: 0,
            references: 0,
            kept_registers: 0,
            uses: Vec::new(),
            externals: Vec::new(),
            is_initialiser: false,
            has_eval: false,
            scopes: Vec::new(),
        };
        Self {
            symbols,
            id,
            home,
            chunk,
            code: Default::default(),
            scope: Default::default(),
            enclosing: Vec::new(),
            returning: routine::Returning::Forbidden,
            boxed: HashSet::new(),
            globals_to_box: Vec::new(),
            diagnostics: Vec::new(),
            has_handlers: false,
            in_eval: false,
            calls_routine: false,
            joins: 0,
        }
    }

    fn error(&mut self, span: Span, code: &'static str, message: impl Into<String>) -> Reported {
        self.diagnostics.push(Diagnostic::error(&self.chunk.file, span, code, message));
        Reported
    }

    /// Adds advice to the error just reported.
    fn help(&mut self, reported: Reported, help: impl Into<String>) -> Reported {
        if let Some(diagnostic) = self.diagnostics.last_mut() {
            diagnostic.help = Some(help.into());
        }
        reported
    }

    fn source_text(&self, span: Span) -> &str {
        &self.chunk.file.text[span.range()]
    }
}
