//! `esql man-pages`: the command line's help, as a manual page for each command.

use std::fs;
use std::path::PathBuf;

use clap::ValueHint;
use esql_flow::sources::about;

use crate::failure::Failure;

/// Writes a manual page for each command
#[derive(clap::Args)]
#[command(after_help = "Examples:
  esql man-pages ~/.local/share/man/man1")]
pub struct Arguments {
    /// Where they go
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
    folder: PathBuf,
}

pub fn run(Arguments { folder }: &Arguments, command: clap::Command) -> Result<(), Failure> {
    let written = fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder));
    Ok(written.map_err(|error| about(folder, error))?)
}
