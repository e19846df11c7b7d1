//! What the node's terminals are wired to: it writes each propagated body, and hands the bytes to a sink.

use std::io;

use esql_flow::Outlet;
use esql_flow::report::log_line;
use esql_interp::{Destination, LogEntry, Terminal};
use esql_runtime::Result;
use esql_runtime::domain::{DomainId, Options, Output, unwritable};
use esql_runtime::message::Assembly;
use esql_runtime::tree::{NodeId, Tree};

use super::Job;
use super::sink::{Event, Sink, Stream};

const FLUSH_AT: usize = 128 << 10;

pub struct Printer<'a> {
    job: &'a Job,
    buffer: &'a mut Vec<u8>,
    sink: &'a mut dyn Sink,
}

impl<'a> Printer<'a> {
    pub fn new(job: &'a Job, buffer: &'a mut Vec<u8>, sink: &'a mut dyn Sink) -> Self {
        Self { job, buffer, sink }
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
        let outcome = tree.write(body, &Options::default(), &mut out);
        if !self.job.writes_files && tree.domain(body).parser()?.is_text() {
            out.text.push(b'\n');
        }
        out.finish(outcome)
    }

    fn write_file(&mut self, tree: &mut Tree, destination: &Destination, body: NodeId) -> Result<()> {
        let name = format!("{}/{}", folder(destination), extension(tree.domain(body)));
        self.sink.accept(Event::BeginFile, name.as_bytes()).map_err(unwritable)?;
        let outcome = self.write(tree, body);
        let last = if outcome.is_ok() { Event::EndFile } else { Event::DiscardFile };
        outcome.and(self.flush().and_then(|()| self.sink.accept(last, &[])).map_err(unwritable))
    }
}

impl Outlet for Printer<'_> {
    fn send(&mut self, tree: &mut Tree, destination: &Destination, message: Assembly) -> Result<()> {
        if *destination == Destination::Terminal(Terminal::Failure) {
            self.note("esql: a message was propagated to the failure terminal");
        }
        let Some(body) = tree.body_of(message.root)? else { return Ok(()) };
        if self.job.writes_files {
            return self.write_file(tree, destination, body);
        }
        self.write(tree, body)?;
        if self.buffer.len() >= FLUSH_AT { self.flush().map_err(unwritable) } else { Ok(()) }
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
