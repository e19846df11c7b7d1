//! `esql repl`, and the options that `esql eval` shares with it.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::ValueHint;
use esql_repl::{Failed, Shell};
use esql_runtime::CodePage;
use esql_runtime::domain::DomainId;

use crate::failure::Failure;
use crate::values;

/// Opens a prompt for trying ESQL on a message
#[derive(clap::Args)]
#[command(after_help = "Examples:
  esql repl order.xml
  esql repl order.json --load MyApp/ -D region=north
  esql repl order.xml < script.esql

At the prompt, :help lists the commands.")]
pub struct Arguments {
    /// The input message [default: one with no body]
    #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
    file: Option<PathBuf>,
    #[command(flatten)]
    setting: Setting,
}

#[derive(clap::Args)]
pub struct Setting {
    /// An .esql file, folder, project or .bar file whose routines and modules are wanted; give it once for each
    #[arg(short = 'l', long = "load", value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Sets an EXTERNAL variable
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = values::definition)]
    definitions: Vec<(String, String)>,
    /// The message's parser: XMLNSC, XMLNS, XML, SOAP, JSON, BLOB or DFDL [default: by the extension, or else the first character]
    #[arg(long, value_parser = values::domain)]
    domain: Option<DomainId>,
    /// The message's code page [default: as its byte order mark or XML declaration says, or else 1208]
    #[arg(long, value_name = "N", value_parser = values::code_page)]
    ccsid: Option<CodePage>,
    #[command(flatten)]
    model: crate::model::ModelOptions,
    #[command(flatten)]
    databases: crate::database::DatabaseOptions,
}

impl Setting {
    /// Also gives whether the sources were free of errors, which have been reported.
    pub fn shell(&self, message: Option<&Path>) -> Result<(Shell, Result<(), Failed>), Failure> {
        let mut shell = Shell::default();
        self.databases.give_to(&mut shell, &self.sources)?;
        self.definitions.iter().for_each(|(name, text)| shell.set_external(name, text));
        shell.use_schemas(self.model.schemas()?, self.model.parser_options(None));
        // The sources come first, as the message's schema may be among them.
        let (loaded, domain) = (shell.load(&self.sources), self.model.domain(self.domain));
        self.model.check(domain, shell.models())?;
        message.map(|path| shell.open(path, domain, self.ccsid)).transpose()?;
        Ok((shell, loaded))
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let message = arguments.file.as_deref();
    if let Some(source) = message.filter(|path| esql_flow::sources::has_extension(path, "esql")) {
        return Err(Failure::Usage(format!(
            "FILE is the message; to load a source, write --load {}",
            source.display()
        )));
    }
    let is_terminal = has_terminal(message == Some(Path::new("-")))?;
    let (shell, loaded) = arguments.setting.shell(message)?;
    // At a terminal, a source can be mended and read again.
    if !is_terminal {
        loaded?;
    }
    converse(shell, is_terminal)
}

/// Whether entries come from a terminal, as against a script on standard input.
pub fn has_terminal(is_input_taken: bool) -> Result<bool, Failure> {
    match is_input_taken {
        false => Ok(io::stdin().is_terminal()),
        true if io::stderr().is_terminal() => Ok(true),
        true => Err(Failure::Usage("standard input cannot hold both the message and the entries; name a file".into())),
    }
}

pub fn converse(mut shell: Shell, is_terminal: bool) -> Result<(), Failure> {
    if is_terminal { Ok(shell.run_terminal()?) } else { Ok(shell.run_script(io::stdin().lock())?) }
}

impl From<Failed> for Failure {
    fn from(failed: Failed) -> Self {
        if failed == Failed::Exception { Self::Run } else { Self::Source }
    }
}
