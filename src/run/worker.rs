//! Runs the module on each message of a batch, and deals with those that fail. One belongs to each thread.

use std::io::{self, Write};
use std::ops::ControlFlow::{Break, Continue};
use std::path::Path;

use esql_flow::InputFormat;
use esql_flow::database::{Session, WithDatabases};
use esql_flow::records::Record;
use esql_flow::report::{MessagePlace, Reporter};
use esql_interp::Vm;
use esql_runtime::domain::{BitStream, DomainId, unwritable};
use esql_runtime::source::Source;
use esql_runtime::{CodePage, Exception, ExceptionKind, Result, options};

use super::arguments::is_standard;
use super::feed::{Batch, Content, RecordBatch};
use super::printer::{Printer, extension};
use super::sink::{Event, Journal, Sink, Stream};
use super::{Job, Verdict};

pub struct Worker {
    job: &'static Job,
    vm: Vm,
    session: Session,
    /// Output that no sink has been given yet.
    buffer: Vec<u8>,
    /// Those of the current batch.
    messages: u64,
}

struct Message<'a> {
    path: &'a Path,
    source: Source,
    /// A fault here is the message's own, such as an encoding that is not known.
    format: Result<&'a InputFormat>,
    record: Option<(&'a Record, &'a RecordBatch)>,
}

impl Worker {
    pub fn new(job: &'static Job) -> Self {
        let mut vm = Vm::new(job.shared.clone());
        vm.tree.models = job.arguments.models.clone();
        vm.tree.json = job.arguments.json_settings();
        if job.arguments.debug {
            vm.keep_wrecks();
        }
        Self { job, vm, session: Session::new(job.sources.clone()), buffer: Vec::new(), messages: 0 }
    }

    /// With `--debug`, it still has the trees of a message that has failed.
    pub fn into_vm(self) -> Vm {
        self.vm
    }

    /// By its end, `sink` has all that the batch gave.
    pub fn batch(&mut self, batch: Batch, sink: &mut dyn Sink) -> Verdict {
        let before = self.vm.tree.stats();
        let verdict = self.each_message(batch, sink);
        self.job.watch.add(std::mem::take(&mut self.messages), before, self.vm.tree.stats());
        verdict
    }

    fn each_message(&mut self, Batch { path, content }: Batch, sink: &mut dyn Sink) -> Verdict {
        match content {
            Content::Whole(source) => {
                let format = self.format_of(path, &source);
                let format = format.as_ref().map_err(Clone::clone);
                if self.attempt(&Message { path, source, format, record: None }, sink)?.is_break() {
                    return Ok(Break(()));
                }
            }
            Content::Records(mut batch) => {
                self.complete(&mut batch.format);
                for record in &batch.records {
                    let (source, format) = (record.bytes().into(), Ok(&batch.format));
                    if self.attempt(&Message { path, source, format, record: Some((record, &batch)) }, sink)?.is_break()
                    {
                        return Ok(Break(()));
                    }
                }
            }
            Content::Fault(exception) => return report(&exception, path, None, sink).map(Break),
        }
        self.printer(sink).flush().map(Continue)
    }

    /// The path of every message: from its bytes, through the module, to `sink`. It is one transaction.
    fn process(&mut self, message: &Message, sink: &mut dyn Sink) -> Result<()> {
        let (format, source) = (message.format.clone()?, message.source.clone());
        let input = match message.is_recording() {
            true => format.replay(&mut self.vm.tree, source)?,
            false => format.receive(&mut self.vm.tree, source)?,
        };
        let outlet = &mut Printer::new(self.job, &mut self.buffer, sink);
        let outlet = &mut WithDatabases { outlet, session: &mut self.session, java: &self.job.java };
        let outcome = self.job.node.process(&mut self.vm, input, outlet);
        self.session.finish(outcome)
    }

    /// With `--failed`, a message's output is held back until it has succeeded.
    fn attempt(&mut self, message: &Message, sink: &mut dyn Sink) -> Verdict {
        self.messages += 1;
        if self.job.arguments.trace {
            let record = message.record.map_or_default(|(record, _)| format!(", record {}", record.number));
            self.printer(sink).note(&format!("message: {}{record}", input_name(message.path)));
        }
        let outcome = if self.job.arguments.failed.is_some() {
            let mut held = Journal::default();
            let outcome = self.process(message, &mut held);
            self.printer(&mut held).flush()?;
            held.replay(sink, |event| outcome.is_ok() || event == Event::Note)?;
            outcome
        } else {
            self.process(message, sink)
        };
        self.job.watch.end_message();
        let verdict = outcome.map_or_else(|exception| self.fail(exception, message, sink), |()| Ok(Continue(())));
        if !(self.job.arguments.debug && matches!(verdict, Ok(Break(())))) {
            self.vm.reset();
        }
        verdict
    }

    /// The message's trees are still as the exception left them.
    #[cold]
    fn fail(&mut self, mut exception: Box<Exception>, message: &Message, sink: &mut dyn Sink) -> Verdict {
        // What was propagated before the exception comes before its report.
        self.printer(sink).flush()?;
        message.place_in_input(&mut exception);
        report(&exception, message.path, message.record.map(|(record, _)| record), sink)?;
        let is_fatal = exception.chain().any(|level| level.kind == ExceptionKind::Fatal);
        if is_fatal || self.job.arguments.failed.is_none() {
            return Ok(Break(()));
        }
        message.keep(sink).map(Continue)
    }

    fn format_of(&self, path: &Path, source: &Source) -> Result<InputFormat> {
        let arguments = &self.job.arguments;
        let domain = arguments.domain.or_else(|| InputFormat::domain_of_file(path));
        let format = InputFormat::new(domain, arguments.ccsid, &source.window(0, CodePage::DETECTION_LEN)?.bytes)?;
        let mut format = format.with_options(arguments.parser_options());
        // If `--records lines` was forgotten, the module would quietly see only the first line.
        if InputFormat::is_file_of_lines(path) {
            format.options.bits |= options::PARSE_COMPLETE;
        }
        self.complete(&mut format);
        Ok(format)
    }

    /// Adds what does not depend on the bytes.
    fn complete(&self, format: &mut InputFormat) {
        format.properties.creation_time = self.vm.context.clock.now();
        format.options.bits |= self.job.arguments.validation(format.domain);
        format.presets.clone_from(&self.job.arguments.presets);
    }

    fn printer<'a>(&'a mut self, sink: &'a mut dyn Sink) -> Printer<'a> {
        Printer::new(self.job, &mut self.buffer, sink)
    }
}

impl Message<'_> {
    fn is_recording(&self) -> bool {
        self.record.is_none() && esql_flow::mxml::is_recording(self.path)
    }

    /// Makes the line and column of a fault in a record count from the start of its input.
    fn place_in_input(&self, exception: &mut Exception) {
        let (Some((record, batch)), Some(fault)) = (self.record, &mut exception.input) else {
            return exception.cause.iter_mut().for_each(|cause| self.place_in_input(cause));
        };
        let bit_stream = BitStream { source: self.source.clone(), code_page: Some(batch.format.code_page) };
        let text = batch.format.domain.parser().and_then(|parser| bit_stream.to_utf8(parser));
        // The fault may instead be in a bit stream that the module has parsed.
        if text.is_ok_and(|text| text.place(fault.offset).excerpt == fault.excerpt) {
            fault.column += if fault.line == 1 { record.start.column - 1 } else { 0 };
            fault.line += record.start.line - 1;
        }
        exception.cause.iter_mut().for_each(|cause| self.place_in_input(cause));
    }

    /// Writes the message as it arrived, so that the same command can read it again.
    fn keep(&self, sink: &mut dyn Sink) -> io::Result<()> {
        let domain = self.format.as_ref().map_or(DomainId::BLOB, |format| format.domain);
        let extension = if self.is_recording() { "mxml" } else { extension(domain) };
        sink.accept(Event::BeginFailed, format!("/{extension}").as_bytes())?;
        if let Some((_, batch)) = self.record {
            sink.accept(Event::ByteOrderMark, &batch.byte_order_mark)?;
        }
        let mut failed = Stream { sink, event: Event::Failed };
        let copied = self.source.pieces(0..self.source.len(), |piece| failed.write_all(piece).map_err(unwritable));
        copied.map_err(|exception| io::Error::other(exception.text))?;
        if let Some((record, batch)) = self.record {
            failed.write_all(if record.delimiter().is_empty() { &batch.separator } else { record.delimiter() })?;
        }
        sink.accept(Event::EndFailed, &[])
    }
}

fn report(exception: &Exception, path: &Path, record: Option<&Record>, sink: &mut dyn Sink) -> io::Result<()> {
    let place = MessagePlace { input: input_name(path), record: record.map(|record| (record.number, record.offset)) };
    sink.accept(Event::Note, Reporter::for_stderr().exception(exception, Some(&place)).as_bytes())
}

fn input_name(path: &Path) -> String {
    if is_standard(path) { "standard input".to_owned() } else { path.display().to_string() }
}
