//! Compiling a module for a Rust program to run.

#![warn(missing_docs, missing_debug_implementations)]

mod error;
mod runner;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use esql_flow::SingleNode;
use esql_flow::project::Schemas;
use esql_interp::{CompileOptions, Program, Shared, Source};
use esql_runtime::domain::Options;
use esql_runtime::models::Models;

pub use self::error::{Error, ErrorKind};
pub use self::runner::{Domain, Message, Results, Runner};

/// A compiled module. Any number of threads can run it at once, and they share its SHARED variables.
pub struct Module {
    program: Program,
    index: usize,
    externals: Vec<(String, String)>,
    shared: Arc<Shared>,
    models: Arc<Models>,
    validates: bool,
}

impl Module {
    /// Starts with no sources.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A machine for one thread. Keep it: it reuses its memory from message to message.
    pub fn runner(&self) -> Runner<'_> {
        Runner::new(self)
    }

    fn node(&self) -> Result<SingleNode<'_>, String> {
        let hint = |name: &str| format!("call `external({name:?}, ...)`");
        crate::deploy::deploy(&self.program, &self.program.modules()[self.index], &self.externals, hint)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Module").field("name", &self.program.modules()[self.index].name).finish_non_exhaustive()
    }
}

/// The sources of a [`Module`], and its settings.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    paths: Vec<PathBuf>,
    texts: Vec<(String, String)>,
    module: Option<String>,
    externals: Vec<(String, String)>,
    schemas: Vec<PathBuf>,
    validates: bool,
}

impl Builder {
    /// Adds an `.esql` file, or a folder of them.
    pub fn path(mut self, path: impl AsRef<Path>) -> Self {
        self.paths.push(path.as_ref().to_owned());
        self
    }

    /// Adds ESQL text. Reports call it `name`.
    pub fn text(mut self, name: &str, text: &str) -> Self {
        self.texts.push((name.to_owned(), text.to_owned()));
        self
    }

    /// Chooses the module, where the sources hold several.
    pub fn module(mut self, name: &str) -> Self {
        self.module = Some(name.to_owned());
        self
    }

    /// Sets an EXTERNAL variable. The text is cast to its type.
    pub fn external(mut self, name: &str, value: &str) -> Self {
        self.externals.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Adds a DFDL or XML schema, or a folder of them, for [`Domain::Dfdl`], PARSE, ASBITSTREAM and output.
    ///
    /// A DFDL schema is read when a message first needs it, so a fault in one is an error of that run.
    pub fn schema(mut self, path: impl AsRef<Path>) -> Self {
        self.schemas.push(path.as_ref().to_owned());
        self
    }

    /// Whether XML input is checked against the schemas before the module runs. By default it is not.
    pub fn validate(mut self, validates: bool) -> Self {
        self.validates = validates;
        self
    }

    /// Reads and compiles the sources.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Source`] with every error in the sources, or [`ErrorKind::Setup`].
    pub fn compile(self) -> Result<Module, Error> {
        // The compiler recurses over the syntax tree, and the caller's stack may be small.
        let thread = std::thread::Builder::new().stack_size(esql_interp::STACK_SIZE).spawn(|| self.compile_here());
        thread.map_err(Error::setup)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    fn compile_here(self) -> Result<Module, Error> {
        let mut sources = esql_flow::sources::load(&self.paths).map_err(Error::setup)?;
        sources.extend(self.texts.iter().map(|(name, text)| Source::parse(name, text)));
        let program = esql_interp::compile(&sources, CompileOptions::default());
        if program.has_errors() {
            return Err(Error::in_sources(program.diagnostics().filter(|diagnostic| diagnostic.is_error())));
        }
        let index = program.choose_module(self.module.as_deref()).map_err(Error::setup)?;
        let (models, Self { externals, validates, .. }) = (self.models()?, self);
        let module = Module { program, index, externals, shared: Arc::default(), models, validates };
        module.node().map_err(Error::setup)?;
        Ok(module)
    }

    fn models(&self) -> Result<Arc<Models>, Error> {
        let mut schemas = Schemas::default();
        self.schemas.iter().try_for_each(|path| schemas.add_path(path)).map_err(Error::setup)?;
        let models = schemas.into_models();
        if self.validates {
            let prepared = esql_flow::validation::prepare(&models, &Options::default());
            prepared.map_err(|exception| Error::setup(format!("cannot validate: {}", exception.text)))?;
        }
        Ok(models)
    }
}
