//! `--debug`: the prompt, at the exception that ended a run.

use esql_interp::Vm;
use esql_repl::Shell;

use super::arguments::{Arguments, is_standard};
use crate::failure::Failure;
use crate::repl::{converse, has_terminal};

/// The run has failed, whatever is then done at the prompt.
pub fn open_at_exception(mut vm: Vm, arguments: &Arguments) -> Result<(), Failure> {
    let Some(wreck) = vm.take_wreck() else {
        eprintln!("the module did not start, so there is nothing for --debug to open");
        return Ok(());
    };
    let is_terminal = has_terminal(arguments.inputs.iter().any(|input| is_standard(input)))?;
    let mut shell = Shell::at_wreck(vm, *wreck, arguments.sources.clone());
    arguments.databases.give_to(&mut shell, &arguments.sources)?;
    arguments.definitions.iter().for_each(|(name, text)| shell.set_external(name, text));
    converse(shell, is_terminal).or_else(|failure| if let Failure::Usage(_) = failure { Err(failure) } else { Ok(()) })
}
