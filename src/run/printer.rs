//! What the node's terminals are wired to: it writes each propagated body, and hands the bytes to a sink.

use std::io;

use esql::observe::Tracer;
use esql_flow::report::log_line;
use esql_flow::{Outlet, mxml};
use esql_interp::{Destination, LogEntry, Observation, Terminal, Vm};
use esql_runtime::domain::{DomainId, Options, Output, unwritable};
use esql_runtime::message::Assembly;
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::view::View;
use esql_runtime::{CodePage, Result};

use super::Job;
use super::arguments::OutputFormat;
use super::sink::{Event, Sink, Stream};

const FLUSH_AT: usize = 128 << 10;

pub struct Printer<'a> {
    job: &'a Job,
    buffer: &'a mut Vec<u8>,
    sink: &'a mut dyn Sink,
    /// Made when it is first needed, so that each message's trace starts afresh.
    tracer: Option<Box<Tracer>>,
}

impl<'a> Printer<'a> {
    pub fn new(job: &'a Job, buffer: &'a mut Vec<u8>, sink: &'a mut dyn Sink) -> Self {
        Self { job, buffer, sink, tracer: None }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let accepted = if self.buffer.is_empty() { Ok(()) } else { self.sink.accept(Event::Output, self.buffer) };
        self.buffer.clear();
        accepted
    }

    /// A line for standard error, in its place among the output. A sink that fails here fails again later.
    pub fn note(&mut self, line: &str) {
        _ = self.flush().and_then(|()| self.sink.accept(Event::Note, format!("{line}\n").as_bytes()));
    }

    fn write(&mut self, tree: &mut Tree, body: NodeId) -> Result<()> {
        let mut drain = Stream { sink: self.sink, event: Event::Output };
        let mut out = Output::new(self.buffer, Some(&mut drain), tree.code_page_of(body)?);
        let outcome = tree.write(body, Options::NONE, &mut out);
        if !self.job.writes_files && tree.domain(body).parser()?.is_text() {
            out.text.push(b'\n');
        }
        out.finish(outcome)
    }

    /// Root, and each other tree that is not empty.
    fn write_trees(&mut self, tree: &mut Tree, message: Assembly) -> Result<()> {
        let mut drain = Stream { sink: self.sink, event: Event::Output };
        let mut out = Output::new(self.buffer, Some(&mut drain), CodePage::UTF8);
        let outcome = mxml::trees(message).into_iter().try_for_each(|(name, root)| {
            if root != message.root && tree.first_child(root)?.is_none() {
                return Ok(());
            }
            out.text.extend_from_slice(format!("{name}:\n").as_bytes());
            View { escapes: true, ..View::default() }.whole(tree, root, &mut out)
        });
        out.finish(outcome)
    }

    /// Runs `write`, whose output with `-o DIR/` is a file of its own.
    #[inline]
    fn emit(
        &mut self,
        destination: &Destination,
        extension: &str,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if !self.job.writes_files {
            write(self)?;
            return if self.buffer.len() >= FLUSH_AT { self.flush().map_err(unwritable) } else { Ok(()) };
        }
        let name = format!("{}/{extension}", folder(destination));
        self.sink.accept(Event::BeginFile, name.as_bytes()).map_err(unwritable)?;
        let outcome = write(self);
        let last = if outcome.is_ok() { Event::EndFile } else { Event::DiscardFile };
        outcome.and(self.flush().and_then(|()| self.sink.accept(last, &[])).map_err(unwritable))
    }

    #[cold]
    fn trace(&mut self, write: impl FnOnce(&mut Tracer, &mut String)) -> Result<()> {
        let mut text = String::new();
        write(self.tracer.get_or_insert_default(), &mut text);
        self.flush().and_then(|()| self.sink.accept(Event::Note, text.as_bytes())).map_err(unwritable)
    }
}

impl Outlet for Printer<'_> {
    fn send(&mut self, tree: &mut Tree, destination: &Destination, message: Assembly) -> Result<()> {
        if *destination == Destination::Terminal(Terminal::Failure) {
            self.note("esql: a message was propagated to the failure terminal");
        }
        if self.job.arguments.trace {
            self.trace(|tracer, text| tracer.propagated(destination, text))?;
        }
        match self.job.arguments.output_format {
            OutputFormat::Body => {
                let Some(body) = tree.body_of(message.root)? else { return Ok(()) };
                self.emit(destination, extension(tree.domain(body)), |this| this.write(tree, body))
            }
            OutputFormat::Tree => self.emit(destination, "txt", |this| this.write_trees(tree, message)),
            OutputFormat::Mxml => self.emit(destination, "mxml", |this| {
                mxml::write(tree, message).map(|recording| this.buffer.extend_from_slice(recording.as_bytes()))
            }),
        }
    }

    fn observe(&mut self, vm: &mut Vm, observation: Observation) -> Result<()> {
        self.job.watch.observe(self.job.node.program, &observation);
        if self.job.arguments.trace {
            self.trace(|tracer, text| tracer.observe(&mut vm.tree, &observation, text))?;
        }
        Ok(())
    }

    fn log(&mut self, entry: LogEntry) {
        self.note(&log_line(&entry));
    }
}

fn folder(destination: &Destination) -> String {
    match destination {
        Destination::Terminal(terminal) => terminal.name().to_owned(),
        // A label may come from a message, so it must not be able to name another folder.
        Destination::Label(label) => {
            label.chars().map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).take(60).collect()
        }
    }
}

pub fn extension(domain: DomainId) -> &'static str {
    match domain {
        DomainId::XMLNSC | DomainId::XMLNS | DomainId::XML => "xml",
        DomainId::JSON => "json",
        _ => "bin",
    }
}
