//! One thread's runs of a module.

use std::fmt;

use esql_flow::engine::write_body;
use esql_flow::report::log_line;
use esql_flow::{InputFormat, Outlet, SingleNode};
use esql_interp::{Destination, LogEntry, Vm};
use esql_runtime::domain::{DomainId, Options};
use esql_runtime::message::Assembly;
use esql_runtime::tree::Tree;
use esql_runtime::{Bytes, options};

use super::{Error, Module};

/// What parsing, copying and writing the most deeply nested message take (4.5 MiB, or 0.8 MiB optimised), and a margin.
const STACK_NEEDED: usize = if cfg!(debug_assertions) { 8 << 20 } else { 3 << 19 };

/// Runs one [`Module`] on one thread.
pub struct Runner<'m> {
    node: SingleNode<'m>,
    validates: bool,
    vm: Vm,
    input: Bytes,
    buffer: Vec<u8>,
}

/// The parser of an input message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Domain<'a> {
    /// XML, under `InputRoot.XMLNSC`. This is the usual parser for it.
    Xmlnsc,
    /// XML, under `InputRoot.XMLNS`.
    Xmlns,
    /// XML without namespaces, under `InputRoot.XML`.
    Xml,
    /// A whole envelope, under `InputRoot.SOAP`.
    Soap,
    /// JSON, under `InputRoot.JSON.Data`.
    Json,
    /// Bytes, as `InputRoot.BLOB.BLOB`.
    Blob,
    /// A message of the module's [schemas](super::Builder::schema), as `Name` or `{namespace}:Name`.
    Dfdl(&'a str),
}

/// What a module did with one message.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Results {
    /// What it propagated, in order. A message with no body is left out.
    pub messages: Vec<Message>,
    /// A line for each LOG statement.
    pub log: Vec<String>,
}

/// A message that a module propagated.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// A terminal's name, such as `out` or `out1`, or a label.
    pub destination: String,
    /// The body, written in its domain and code page.
    pub body: Vec<u8>,
}

impl<'m> Runner<'m> {
    pub(super) fn new(module: &'m Module) -> Self {
        let mut vm = Vm::new(module.shared.clone());
        vm.tree.models = module.models.clone();
        let node = module.node().expect("compiling has checked this");
        Self { node, validates: module.validates, vm, input: Bytes::default(), buffer: Vec::new() }
    }

    /// Runs the module on a message, whose code page is told from its first bytes.
    ///
    /// # Errors
    ///
    /// An exception that the module does not handle. What it had propagated is dropped, as by a rollback, and the runner
    /// is ready for the next message.
    pub fn run(&mut self, domain: Domain, message: impl AsRef<[u8]>) -> Result<Results, Error> {
        let outcome = stacker::maybe_grow(STACK_NEEDED, esql_interp::STACK_SIZE, || {
            let outcome = self.process(domain, message.as_ref());
            self.vm.reset();
            outcome
        });
        outcome.map_err(|exception| Error::exception(&exception))
    }

    fn process(&mut self, domain: Domain, message: &[u8]) -> esql_runtime::Result<Results> {
        esql_runtime::source::checked_value_len(message.len() as u64)?;
        let (domain, message_type) = domain.parser();
        let bits = if self.validates && domain.is_xml() { options::VALIDATE_CONTENT_AND_VALUE } else { 0 };
        let options = Options { bits, message_type: message_type.into(), ..Options::default() };
        let mut format = InputFormat::new(Some(domain), None, message)?.with_options(options);
        // To the second, so that messages that follow each other can share one Properties tree.
        format.properties.creation_time = chrono::SubsecRound::trunc_subsecs(self.vm.context.clock.now(), 0);
        self.input.refill(|input| input.extend_from_slice(message));
        let input = format.receive(&mut self.vm.tree, self.input.clone().into())?;
        let mut collector = Collector { results: Results::default(), buffer: &mut self.buffer };
        self.node.process(&mut self.vm, input, &mut collector)?;
        Ok(collector.results)
    }
}

impl fmt::Debug for Runner<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Runner").field("module", &self.node.module.name).finish_non_exhaustive()
    }
}

impl<'a> Domain<'a> {
    /// With the name of the message, if it has one.
    fn parser(self) -> (DomainId, &'a str) {
        match self {
            Self::Xmlnsc => (DomainId::XMLNSC, ""),
            Self::Xmlns => (DomainId::XMLNS, ""),
            Self::Xml => (DomainId::XML, ""),
            Self::Soap => (DomainId::SOAP, ""),
            Self::Json => (DomainId::JSON, ""),
            Self::Blob => (DomainId::BLOB, ""),
            Self::Dfdl(message) => (DomainId::DFDL, message),
        }
    }
}

struct Collector<'a> {
    results: Results,
    buffer: &'a mut Vec<u8>,
}

impl Outlet for Collector<'_> {
    fn send(&mut self, tree: &mut Tree, destination: &Destination, message: Assembly) -> esql_runtime::Result<()> {
        self.buffer.clear();
        let Some(_) = write_body(tree, message.root, &Options::default(), self.buffer, None)? else { return Ok(()) };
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
