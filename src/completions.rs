//! `esql completions`: the script that teaches a shell this command line.

use std::io::{self, Write};

use clap_complete::Shell;

use crate::failure::Failure;

/// Prints a script that makes a shell complete esql's commands and options
#[derive(clap::Args)]
#[command(after_help = "Examples:
  esql completions bash > ~/.local/share/bash-completion/completions/esql
  esql completions zsh > \"${fpath[1]}/_esql\"
  esql completions fish > ~/.config/fish/completions/esql.fish
  esql completions powershell >> $PROFILE")]
pub struct Arguments {
    shell: Shell,
}

pub fn run(arguments: &Arguments, mut command: clap::Command) -> Result<(), Failure> {
    // The generator panics if it cannot write, so it is not given a pipe.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "esql", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
