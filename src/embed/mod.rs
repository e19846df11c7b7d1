//! Running a module from a Rust program.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use esql_flow::report::{Reporter, log_line};
use esql_flow::{InputFormat, Outlet, SingleNode};
use esql_interp::{CompileOptions, Destination, LogEntry, Program, Shared, Source, Vm};
use esql_runtime::domain::{DomainId, Options, Output};
use esql_runtime::message::Assembly;
use esql_runtime::tree::Tree;
use esql_runtime::{Bytes, Exception};

const PLAIN: Reporter = Reporter { colour: false };

/// The sources of a module, and its settings.
#[derive(Default)]
pub struct Builder {
    paths: Vec<PathBuf>,
    texts: Vec<(String, String)>,
    module: Option<String>,
    externals: Vec<(String, String)>,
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

    pub fn compile(self) -> Result<Module, Error> {
        let compile = || {
            let mut sources = esql_flow::sources::load(&self.paths).map_err(Error::new)?;
            sources.extend(self.texts.iter().map(|(name, text)| Source::parse(name, text)));
            Ok(esql_interp::compile(&sources, CompileOptions::default()))
        };
        // The compiler recurses over the syntax tree, and the caller's stack may be small.
        let program = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(esql_interp::STACK_SIZE).spawn_scoped(scope, compile);
            thread.map_err(Error::new)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        if program.has_errors() {
            let errors = program.diagnostics().filter(|diagnostic| diagnostic.is_error());
            return Err(Error::new(errors.map(|error| PLAIN.diagnostic(error)).collect::<String>()));
        }
        let index = program.choose_module(self.module.as_deref()).map_err(Error::new)?;
        let module = Module { program, index, externals: self.externals, shared: Arc::default() };
        module.node().map_err(Error::new)?;
        Ok(module)
    }
}

/// A compiled module. Any number of threads can run it at once, and they share its SHARED variables.
pub struct Module {
    program: Program,
    index: usize,
    externals: Vec<(String, String)>,
    shared: Arc<Shared>,
}

impl Module {
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A machine for one thread. Keep it: it reuses its memory from message to message.
    pub fn runner(&self) -> Runner<'_> {
        Runner {
            node: self.node().expect("compiling has checked this"),
            vm: Vm::new(self.shared.clone()),
            input: Bytes::default(),
            buffer: Vec::new(),
        }
    }

    fn node(&self) -> Result<SingleNode<'_>, String> {
        let hint = |name: &str| format!("call `external({name:?}, ...)`");
        crate::deploy::deploy(&self.program, &self.program.modules()[self.index], &self.externals, hint)
    }
}

/// The parser of an input message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Domain {
    Xmlnsc,
    Xmlns,
    Json,
    Blob,
}

/// Runs one [`Module`] on one thread.
pub struct Runner<'m> {
    node: SingleNode<'m>,
    vm: Vm,
    input: Bytes,
    buffer: Vec<u8>,
}

/// What a module did with one message.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Results {
    /// What it propagated, in order. A message with no body is left out.
    pub messages: Vec<Message>,
    /// A line for each LOG statement.
    pub log: Vec<String>,
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Message {
    /// A terminal's name, such as `out` or `out1`, or a label.
    pub destination: String,
    pub body: Vec<u8>,
}

impl Runner<'_> {
    /// Runs the module on a message, whose code page is told from its first bytes.
    pub fn run(&mut self, domain: Domain, message: &[u8]) -> Result<Results, Error> {
        let mut collector = Collector { results: Results::default(), buffer: &mut self.buffer };
        let domain = match domain {
            Domain::Xmlnsc => DomainId::XMLNSC,
            Domain::Xmlns => DomainId::XMLNS,
            Domain::Json => DomainId::JSON,
            Domain::Blob => DomainId::BLOB,
        };
        let outcome = esql_runtime::source::checked_value_len(message.len() as u64).and_then(|_| {
            let mut format = InputFormat::new(Some(domain), None, message)?;
            // To the second, so that messages that follow each other can share one Properties tree.
            format.properties.creation_time = chrono::SubsecRound::trunc_subsecs(self.vm.context.clock.now(), 0);
            self.input.refill(|input| input.extend_from_slice(message));
            let input = format.receive(&mut self.vm.tree, self.input.clone().into())?;
            self.node.process(&mut self.vm, input, &mut collector)
        });
        self.vm.reset();
        outcome.map(|()| collector.results).map_err(|exception| Error::from_exception(&exception))
    }
}

struct Collector<'a> {
    results: Results,
    buffer: &'a mut Vec<u8>,
}

impl Outlet for Collector<'_> {
    fn send(&mut self, tree: &mut Tree, destination: &Destination, message: Assembly) -> esql_runtime::Result<()> {
        let Some(body) = tree.body_of(message.root)? else { return Ok(()) };
        self.buffer.clear();
        let mut out = Output::new(self.buffer, None, tree.code_page_of(body)?);
        let outcome = tree.write(body, &Options::default(), &mut out);
        out.finish(outcome)?;
        let destination = match destination {
            Destination::Terminal(terminal) => terminal.name().to_owned(),
            Destination::Label(label) => label.to_string(),
        };
        self.results.messages.push(Message { destination, body: self.buffer.clone() });
        Ok(())
    }

    fn log(&mut self, entry: LogEntry) {
        self.results.log.push(log_line(&entry));
    }
}

/// Sources that do not compile, or an exception that the module did not handle. It displays as the command's report.
pub struct Error {
    report: String,
    numbers: Vec<i64>,
}

impl Error {
    fn new(report: impl ToString) -> Self {
        Self { report: report.to_string(), numbers: Vec::new() }
    }

    fn from_exception(exception: &Exception) -> Self {
        Self {
            report: PLAIN.exception(exception, None),
            numbers: exception.chain().map(|level| level.number).collect(),
        }
    }

    /// The BIP numbers of an exception, with its root cause last. Empty for any other error.
    pub fn numbers(&self) -> &[i64] {
        &self.numbers
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.report.trim_end())
    }
}

/// The same as `Display`, so that `main` returning one prints a report.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
