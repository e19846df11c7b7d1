//! A compiled program: its routines, its global variables and its modules.

use std::collections::HashSet;
use std::fmt::Write;
use std::sync::Arc;

use esql_grammar::Span;
use esql_grammar::ast::ModuleKind;
use esql_runtime::exception::SourceFile;

use crate::bytecode::{Chunk, ChunkId, External, Op, Watch};
use crate::compile::Symbols;
use crate::{Diagnostic, Observation};

/// It never changes once compiled, so any number of threads can run it.
pub struct Program {
    /// One for each routine, and one for the initial value of each global variable.
    pub(crate) chunks: Vec<Chunk>,
    pub(crate) symbols: Symbols,
    pub(crate) modules: Vec<Module>,
    /// Each with the chunk that it is in, if there is one.
    pub(crate) diagnostics: Vec<(Option<ChunkId>, Diagnostic)>,
}

pub struct Module {
    /// Empty for the default schema.
    pub schema: String,
    pub name: String,
    pub kind: ModuleKind,
    pub file: Arc<SourceFile>,
    /// The span of its name.
    pub span: Span,
    pub(crate) main: Option<ChunkId>,
    /// The chunks that give the global variables which it uses their values, in the order in which they run.
    pub(crate) initialisers: Vec<ChunkId>,
}

impl Module {
    /// `schema.Name`, or the name alone in the default schema.
    pub fn full_name(&self) -> String {
        if self.schema.is_empty() { self.name.clone() } else { format!("{}.{}", self.schema, self.name) }
    }
}

impl Program {
    pub fn modules(&self) -> &[Module] {
        &self.modules
    }

    /// The modules with this name, which may have its schema before it. Case is ignored, except in the schema.
    pub fn find_modules(&self, name: &str) -> Vec<&Module> {
        let named = |name: &str, schema: Option<&str>| -> Vec<_> {
            let fits = |module: &&Module| schema.is_none_or(|schema| module.schema == schema);
            self.modules.iter().filter(|module| module.name.eq_ignore_ascii_case(name)).filter(fits).collect()
        };
        let qualified = name.rsplit_once('.').map(|(schema, name)| named(name, Some(schema)));
        qualified.filter(|found| !found.is_empty()).unwrap_or_else(|| named(name, None))
    }

    /// The place in `modules` of the one module that `name` means, or of the only one; or else why there is none.
    pub fn choose_module(&self, name: Option<&str>) -> Result<usize, String> {
        let all: Vec<_> = self.modules.iter().collect();
        let names =
            |modules: &[&Module]| modules.iter().map(|module| module.full_name()).collect::<Vec<_>>().join(", ");
        match (name, &name.map_or(all.clone(), |name| self.find_modules(name))[..]) {
            (_, [module]) => Ok(self.modules.element_offset(module).expect("it is one of them")),
            _ if all.is_empty() => Err("the sources hold no module; one starts with CREATE COMPUTE MODULE".to_owned()),
            (Some(name), []) => Err(format!("there is no module called {name}; the modules are {}", names(&all))),
            (_, several) => Err(format!("name one of the modules: {}", names(several))),
        }
    }

    /// Errors and warnings, by file and place. A routine with an error throws if it is called.
    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().map(|(_, diagnostic)| diagnostic)
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics().any(Diagnostic::is_error)
    }

    /// The errors in the code that `module` can reach.
    pub fn errors_of(&self, module: &Module) -> Vec<&Diagnostic> {
        let reached: HashSet<_> = self.reached_from(module.main).into_iter().collect();
        let is_its_own = |error: &Diagnostic| Arc::ptr_eq(&error.file, &module.file) && error.span == module.span;
        let concerns =
            |chunk: Option<ChunkId>, error| chunk.map_or(is_its_own(error), |chunk| reached.contains(&chunk));
        self.diagnostics
            .iter()
            .filter(|(chunk, error)| error.is_error() && concerns(*chunk, error))
            .map(|(_, error)| error)
            .collect()
    }

    /// The EXTERNAL variables that `module` uses.
    pub fn externals_of(&self, module: &Module) -> Vec<&External> {
        self.reached_from(module.main).into_iter().flat_map(|chunk| &self.chunk(chunk).externals).collect()
    }

    /// Every EXTERNAL variable that is declared.
    pub fn externals(&self) -> impl Iterator<Item = &External> {
        self.chunks.iter().flat_map(|chunk| &chunk.externals)
    }

    /// The bytecode of the routines whose full name ends with `name`, for reading.
    pub fn listing(&self, name: &str) -> String {
        let mut listing = String::new();
        for chunk in &self.chunks {
            if chunk.name.to_ascii_lowercase().ends_with(&name.to_ascii_lowercase()) && !chunk.is_initialiser {
                _ = write!(listing, "{chunk}");
            }
        }
        listing
    }

    /// The file of each routine and global variable.
    pub fn files(&self) -> impl Iterator<Item = &Arc<SourceFile>> {
        self.chunks.iter().map(|chunk| &chunk.file)
    }

    /// Every statement and branch that observed code can report.
    pub fn observation_points(&self) -> impl Iterator<Item = Observation<'_>> {
        self.chunks.iter().flat_map(|Chunk { file, code, spans, .. }| {
            code.iter().zip(spans).filter_map(move |(op, &span)| match *op {
                Op::Observe(Watch::Statement) => Some(Observation::Statement { file, span }),
                Op::Observe(Watch::Branch(arm)) => Some(Observation::Branch { file, span, arm }),
                _ => None,
            })
        })
    }

    #[inline]
    pub(crate) fn chunk(&self, id: ChunkId) -> &Chunk {
        &self.chunks[id.0 as usize]
    }

    /// The initialisers that code in `module` needs, in the order in which they run, if it uses these chunks.
    pub(crate) fn initialisers(&self, module: Option<usize>, uses: &[ChunkId], has_eval: bool) -> Vec<ChunkId> {
        let mut reached = self.reached_from(uses.iter().copied());
        if has_eval || reached.iter().any(|&id| self.chunk(id).has_eval) {
            reached = self.reached_from(self.symbols.visible_to_eval(module));
        }
        reached.retain(|&id| self.symbols.is_variable(id));
        reached
    }

    /// `starts` and the chunks that they use, each after those that it uses.
    pub(crate) fn reached_from(&self, starts: impl IntoIterator<Item = ChunkId>) -> Vec<ChunkId> {
        let (mut seen, mut order) = (HashSet::new(), Vec::new());
        for start in starts {
            let mut pending = if seen.insert(start) { vec![(start, 0)] } else { Vec::new() };
            while let Some((chunk, next)) = pending.pop() {
                let Some(&used) = self.chunk(chunk).uses.get(next) else {
                    order.push(chunk);
                    continue;
                };
                pending.push((chunk, next + 1));
                if seen.insert(used) {
                    pending.push((used, 0));
                }
            }
        }
        order
    }
}
