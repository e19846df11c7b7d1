//! `esql run`: one module over messages from files or standard input.

mod output;
mod progress;

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use esql_flow::records::Lines;
use esql_flow::report::{MessagePlace, Reporter};
use esql_flow::sources::about;
use esql_flow::{InputFormat, SingleNode};
use esql_interp::{CompileOptions, Vm};
use esql_runtime::domain::DomainId;
use esql_runtime::source::Source;
use esql_runtime::{CodePage, Exception, options};

use self::output::Printer;
use self::progress::Progress;
use crate::failure::Failure;
use crate::program;

/// Runs a module on messages, and writes what it propagates
#[derive(clap::Args)]
#[command(after_help = "Examples:
  esql run orders.esql -i order.xml
  esql run MyApp/ SharedLib/ --module Enrich -D region=north -i order.json -o result.json
  esql run pick.esql --records lines --domain JSON < events.jsonl")]
pub struct Arguments {
    /// .esql files, folders, projects or .bar files
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    /// A message file; give it several times for several [default: standard input]
    #[arg(short, long = "input", value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// A file, replaced only if the run succeeds; or DIR/, for a file for each message [default: standard output]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The input's parser: XMLNSC, XMLNS, XML, JSON or BLOB [default: by the extension, or else the first character]
    #[arg(long, value_parser = domain)]
    domain: Option<DomainId>,
    /// The input's code page [default: as its byte order mark or XML declaration says, or else 1208]
    #[arg(long, value_name = "N", value_parser = code_page)]
    ccsid: Option<CodePage>,
    /// How an input is cut into messages
    #[arg(long, value_enum, default_value = "whole")]
    records: Records,
    /// The number of threads
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1))]
    jobs: u16,
    /// The module to run, where the sources hold several
    #[arg(long, value_name = "NAME")]
    module: Option<String>,
    /// Sets an EXTERNAL variable
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = program::definition)]
    definitions: Vec<(String, String)>,
    /// Whether the whole input is checked before the module runs
    #[arg(long, value_enum, default_value = "on-demand")]
    parse_timing: ParseTiming,
}

#[derive(Clone, Copy, ValueEnum)]
enum Records {
    Whole,
    Lines,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ParseTiming {
    OnDemand,
    Complete,
}

fn domain(name: &str) -> Result<DomainId, String> {
    let domain = DomainId::from_name(&name.to_ascii_uppercase());
    domain.and_then(|domain| domain.parser().map(|_| domain)).map_err(|exception| exception.text)
}

fn code_page(ccsid: &str) -> Result<CodePage, String> {
    CodePage::new(ccsid.parse().map_err(|_| "a CCSID is a number, such as 1208 for UTF-8")?, 0)
        .map_err(|exception| exception.text)
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (program, module) = program::load(&arguments.sources, arguments.module.as_deref(), CompileOptions::default())?;
    let module = &program.modules()[module];
    let node = program::deploy(&program, module, &arguments.definitions)?;
    let inputs = if arguments.inputs.is_empty() { &[PathBuf::from("-")] } else { &arguments.inputs[..] };
    let progress = Progress::start(inputs, arguments.output.is_some());
    let mut job =
        Job { arguments, node, vm: Vm::default(), printer: Printer::open(arguments.output.as_deref())?, progress };
    let outcome = inputs.iter().try_for_each(|input| job.input(input));
    job.progress.stop();
    job.printer.close(outcome)
}

struct Job<'a> {
    arguments: &'a Arguments,
    node: SingleNode<'a>,
    vm: Vm,
    printer: Printer,
    progress: Progress,
}

impl Job<'_> {
    fn input(&mut self, path: &Path) -> Result<(), Failure> {
        let is_stdin = path == Path::new("-");
        let named = if is_stdin { Path::new("standard input") } else { path };
        let mut place = MessagePlace { input: named.display().to_string(), record: None };
        if is_stdin && io::stdin().is_terminal() {
            eprintln!("esql: reading a message from the terminal; -i FILE reads a file");
        }
        let file = (!is_stdin).then(|| File::open(path)).transpose().map_err(|error| about(named, error))?;
        match self.arguments.records {
            Records::Whole => {
                let source = file
                    .map_or_else(|| Source::from_reader(io::stdin().lock()), Source::from_file)
                    .map_err(|error| about(named, error))?;
                let format =
                    source.window(0, CodePage::DETECTION_LEN).and_then(|start| self.format(path, &start.bytes));
                let format = format.map_err(|exception| self.failed(&exception, &place))?;
                self.progress.follow(&source);
                self.message(&format, source).map_err(|exception| self.failed(&exception, &place))
            }
            Records::Lines => {
                let reader: Box<dyn Read> =
                    file.map_or_else(|| Box::new(io::stdin().lock()) as _, |file| Box::new(file) as _);
                let (mut lines, mut format) = (Lines::new(reader), None);
                while let Some(record) = lines.next(|| Ok(())).map_err(|error| about(named, error))? {
                    place.record = Some((record.number, record.offset));
                    if record.bytes.trim_ascii().is_empty() {
                        continue;
                    }
                    let format = match &mut format {
                        Some(known) => known,
                        None => format.insert(
                            self.format(path, &record.bytes).map_err(|exception| self.failed(&exception, &place))?,
                        ),
                    };
                    self.progress.advance(record.bytes.len() as u64 + 1);
                    self.message(format, record.bytes.into()).map_err(|exception| self.failed(&exception, &place))?;
                }
                Ok(())
            }
        }
    }

    fn format(&mut self, path: &Path, start: &[u8]) -> esql_runtime::Result<InputFormat> {
        let domain = self.arguments.domain.or_else(|| InputFormat::domain_of_file(path));
        let mut format = InputFormat::new(domain, self.arguments.ccsid, start)?;
        format.properties.creation_time = self.vm.context.clock.now();
        if self.arguments.parse_timing == ParseTiming::Complete {
            format.options.bits |= options::PARSE_COMPLETE;
        }
        Ok(format)
    }

    fn message(&mut self, format: &InputFormat, source: Source) -> esql_runtime::Result<()> {
        let outcome = format
            .receive(&mut self.vm.tree, source)
            .and_then(|input| self.node.process(&mut self.vm, input, &mut self.printer));
        self.vm.reset();
        outcome
    }

    fn failed(&mut self, exception: &Exception, place: &MessagePlace) -> Failure {
        self.progress.stop();
        if self.printer.is_closed() {
            return Failure::ClosedPipe;
        }
        // What was propagated before the exception comes before its report.
        _ = self.printer.flush();
        eprint!("{}", Reporter::for_stderr().exception(exception, Some(place)));
        Failure::Run
    }
}
