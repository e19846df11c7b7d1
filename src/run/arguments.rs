//! The command line of `esql run`.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::ValueEnum;
use esql_flow::records::{self, Framing};
use esql_flow::sources::about;
use esql_flow::{InputFormat, Preset};
use esql_runtime::domain::{DomainId, JsonSettings, Options};
use esql_runtime::models::Models;
use esql_runtime::{Bytes, CodePage, options};

use super::target::names_folder;
use crate::failure::Failure;
use crate::values;

/// Runs a module on messages, and writes what it propagates
#[derive(clap::Args)]
#[command(after_help = "Examples:
  esql run orders.esql -i order.xml
  esql run MyApp/ SharedLib/ --module Enrich -D region=north -i order.json -o result.json
  esql run pick.esql --records lines --jobs 4 --failed failed.jsonl < events.jsonl
  esql run reply.esql -i request.xml --set InputRoot.MQMD.ReplyToQ=REPLIES")]
pub struct Arguments {
    /// .esql files, folders, projects or .bar files
    #[arg(value_name = "SOURCE", required = true)]
    pub sources: Vec<PathBuf>,
    /// A message file, an .mxml recording, or - for standard input; give it several times for several
    #[arg(short, long = "input", value_name = "FILE", default_value = "-")]
    pub inputs: Vec<PathBuf>,
    /// A file, replaced only by a run that succeeds; or DIR/, for a file for each message [default: standard output]
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// What is written of each message: its body, its trees as a Trace node shows them, or a recording
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "body")]
    pub output_format: OutputFormat,
    /// The module to run, where the sources hold several
    #[arg(long, value_name = "NAME")]
    pub module: Option<String>,
    /// Sets an EXTERNAL variable
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = values::definition)]
    pub definitions: Vec<(String, String)>,
    /// Sets a field of each input's headers, InputLocalEnvironment or Environment
    #[arg(long = "set", value_name = "PATH=VALUE")]
    pub presets: Vec<Preset>,
    /// At an unhandled exception, opens the prompt of `esql repl` with the trees and variables as they were
    #[arg(long, conflicts_with_all = ["jobs", "failed"])]
    pub debug: bool,

    /// How an input is cut into messages: whole, lines, parsed, fixed:N or delimited:HEX
    #[arg(long, value_name = "HOW", default_value = "whole", value_parser = records, help_heading = "Records")]
    pub records: Records,
    /// Sends failed records to a file, or to DIR/, and goes on
    #[arg(long, value_name = "PATH", help_heading = "Records")]
    pub failed: Option<PathBuf>,
    /// The number of threads that records and input files are spread over
    #[arg(long, value_name = "N", default_value_t = 1, help_heading = "Records")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=256))]
    pub jobs: u16,

    /// The input's parser: XMLNSC, XMLNS, XML, SOAP, JSON, BLOB or DFDL [default: by the extension, or else the first character]
    #[arg(long, value_parser = values::domain, help_heading = "Parsing")]
    pub domain: Option<DomainId>,
    /// The input's code page [default: as its byte order mark or XML declaration says, or else 1208]
    #[arg(long, value_name = "N", value_parser = values::code_page, help_heading = "Parsing")]
    pub ccsid: Option<CodePage>,
    /// Whether the whole input is checked before the module runs
    #[arg(long, value_enum, value_name = "WHEN", default_value = "on-demand", help_heading = "Parsing")]
    parse_timing: ParseTiming,
    /// Whether XML input is checked against the schemas [default: content, if --schema names one that is not DFDL]
    #[arg(long, value_enum, value_name = "HOW", help_heading = "Parsing")]
    validate: Option<Validate>,
    /// Whether `--schema` asks for that by itself.
    #[arg(skip)]
    implies_validation: bool,
    /// What XMLNSC keeps, which it otherwise drops
    #[arg(long, value_enum, value_name = "WHAT", value_delimiter = ',', help_heading = "Parsing")]
    retain: Vec<Retained>,
    /// An element that XMLNSC leaves unparsed, such as //Payload
    #[arg(long, value_name = "XPATH", help_heading = "Parsing")]
    opaque: Vec<String>,
    /// numberPrecisionType=double, allowScientificNotation=true or escapeMode=preserveForwardSlashes
    #[arg(long, value_name = "NAME=VALUE", value_parser = json_setting, help_heading = "Parsing")]
    json: Vec<(String, String)>,

    /// Shows each statement on standard error, with the values that it read and set
    #[arg(long, help_heading = "Watching")]
    pub trace: bool,
    /// Reports time, bytes parsed, and peak fields and memory
    #[arg(long, help_heading = "Watching")]
    pub stats: bool,
    /// Reports the source lines that took the most time
    #[arg(long, conflicts_with = "trace", help_heading = "Watching")]
    pub profile: bool,

    #[command(flatten)]
    pub model: crate::model::ModelOptions,
    /// Those of `--schema` and of the module's project, once that is known.
    #[arg(skip = Models::none())]
    pub models: Arc<Models>,

    #[command(flatten)]
    pub databases: crate::database::DatabaseOptions,
}

/// `None` takes each input whole.
#[derive(Clone)]
pub struct Records(pub Option<Framing>);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum OutputFormat {
    Body,
    Tree,
    Mxml,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ParseTiming {
    OnDemand,
    Complete,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Validate {
    None,
    Content,
    /// Also give each value the type that its schema has for it
    Types,
}

#[derive(Clone, Copy, ValueEnum)]
enum Retained {
    MixedContent,
    Comments,
    ProcessingInstructions,
}

impl Arguments {
    /// Finds what is wrong before anything is written.
    pub fn check(&self) -> Result<(), Failure> {
        for path in self.inputs.iter().filter(|path| !is_standard(path)) {
            check_readable(path).map_err(|error| about(path, error))?;
        }
        self.model.check(self.domain, &self.models)?;
        let refused = |flag, text: &str| Failure::Usage(format!("{flag}: {text}"));
        if self.profile && self.jobs > 1 {
            return Err(refused("--profile", "it times one thread, so leave out --jobs"));
        }
        if self.inputs.iter().any(|path| esql_flow::mxml::is_recording(path)) && self.records.0.is_some() {
            return Err(refused("--records", "an .mxml recording is one message"));
        }
        let joins_messages = self.records.0.is_none() && self.inputs.len() > 1;
        match &self.failed {
            Some(path) if joins_messages && !names_folder(path) => {
                return Err(refused("--failed", "several whole messages cannot share a file; name a folder, as DIR/"));
            }
            Some(path) if is_standard(path) => return Err(refused("--failed", "name a file or a folder")),
            _ => {}
        }
        if let (Some(framing), Some(domain)) = (&self.records.0, self.domain) {
            let opened = records::Records::open(&b" "[..], framing, Some(domain), self.ccsid, self.parser_options());
            opened.map_err(|exception| refused("--records", &exception.text))?;
        }
        let try_out = |flag, format: esql_runtime::Result<InputFormat>| {
            let received =
                format.and_then(|format| format.receive(&mut Default::default(), Bytes::from(&b"<a/>"[..]).into()));
            received.map(drop).map_err(|exception| refused(flag, &exception.root_cause().text))
        };
        let plain = || InputFormat::new(Some(DomainId::XMLNSC), None, &[]);
        if !self.opaque.is_empty() {
            try_out("--opaque", plain().map(|format| InputFormat { options: self.parser_options(), ..format }))?;
        }
        if !self.presets.is_empty() {
            try_out("--set", plain().map(|format| InputFormat { presets: self.presets.clone(), ..format }))?;
        }
        Ok(())
    }

    /// Loads the schemas if XML is to be validated, so that a fault in them is not taken for one in the input.
    pub fn prepare_validation(&mut self) -> Result<(), Failure> {
        // ESQL may ask for errors to be logged, and not thrown.
        if self.models.files().list("").is_ok_and(|files| !files.is_empty()) {
            crate::logging::start("esql_flow::validation=warn", crate::logging::LogFormat::Text, None)?;
        }
        if self.domain == Some(DomainId::DFDL) || self.validate == Some(Validate::None) {
            return Ok(());
        }
        self.implies_validation = self.model.names_plain_schema()?;
        if self.implies_validation || self.validate.is_some() {
            let prepared = esql_flow::validation::prepare(&self.models, &Options::default());
            prepared.map_err(|exception| Failure::Usage(format!("cannot validate: {}", exception.text)))?;
        }
        Ok(())
    }

    /// The bits of the parser's options that validate an input of this domain.
    pub fn validation(&self, domain: DomainId) -> i64 {
        match self.validate.or((self.implies_validation && domain.is_xml()).then_some(Validate::Content)) {
            None | Some(Validate::None) => options::VALIDATE_NONE,
            Some(Validate::Content) => options::VALIDATE_CONTENT_AND_VALUE,
            Some(Validate::Types) => options::VALIDATE_CONTENT_AND_VALUE | options::BUILD_TREE_USING_SCHEMA_TYPES,
        }
    }

    pub fn parser_options(&self) -> Options {
        let timing = if self.parse_timing == ParseTiming::Complete { options::PARSE_COMPLETE } else { 0 };
        let bits = self.retain.iter().fold(timing, |bits, retained| {
            bits | match retained {
                Retained::MixedContent => options::MIXED_CONTENT_RETAIN_ALL,
                Retained::Comments => options::COMMENTS_RETAIN_ALL,
                Retained::ProcessingInstructions => options::PROCESSING_INSTRUCTIONS_RETAIN_ALL,
            }
        });
        Options { bits, opaque_elements: self.opaque.clone(), ..self.model.parser_options(Some(self.models.clone())) }
    }

    pub fn json_settings(&self) -> JsonSettings {
        let mut settings = JsonSettings::default();
        self.json.iter().for_each(|(name, value)| settings.set(name, value).expect("json_setting has tried it"));
        settings
    }
}

/// Whether `path` stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// A pipe is not opened, as that would wait for its writer.
fn check_readable(path: &Path) -> io::Result<()> {
    match path.metadata()? {
        metadata if metadata.is_dir() => Err(io::Error::other("this is a folder; give each of its files with -i")),
        metadata if metadata.is_file() => File::open(path).map(drop),
        _ => Ok(()),
    }
}

fn records(text: &str) -> Result<Records, String> {
    (text != "whole").then(|| text.parse()).transpose().map(Records)
}

fn json_setting(text: &str) -> Result<(String, String), String> {
    let (name, value) = values::definition(text)?;
    JsonSettings::default().set(&name, &value).map(|()| (name, value))
}
