//! The commands, which start with a colon. One table gives their names, their help and their completion.

mod browse;
mod find;
mod help;
mod load;
mod modules;
mod render;

use esql_runtime::domain::DomainId;
use esql_runtime::view::Layout;

use crate::Shell;
use crate::problem::{Done, usage};

pub struct Command {
    /// The name, and then its arguments.
    usage: &'static str,
    summary: &'static str,
    pub argument: Argument,
    action: fn(&mut Shell, &str) -> Done,
}

/// What Tab offers after a command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Argument {
    Path,
    Files,
    Module,
    Topic,
    Other,
}

macro_rules! commands {
    ($($usage:literal, $argument:ident, $summary:literal, $action:expr;)*) => {
        &[$(Command { usage: $usage, summary: $summary, argument: Argument::$argument, action: $action },)*]
    };
}

const COMMANDS: &[Command] = commands! {
    "open FILE [DOMAIN [CCSID]]", Files, "make a file the input message", Shell::open_command;
    "load SOURCE...", Files, "load .esql files, folders, projects or .bar files", Shell::load_command;
    "reload", Other, "read the loaded sources again", |shell, _| shell.load_sources(&shell.loaded.clone());
    "run [MODULE]", Module, "run a module on the message; its output trees stay", Shell::run_command;
    "debug", Other, "after a :run that failed, take the failing routine's variables", Shell::debug_command;
    "use [MODULE]", Module, "name a module's own routines and variables; alone, stop", Shell::use_command;
    "sent [N]", Other, "list what was propagated, or show one message", Shell::sent_command;
    "cd [PATH]", Path, "move the reference `here`; also :cd .. and :cd /", Shell::cd_command;
    "ls [PATH]", Path, "list a field's children", Shell::ls_command;
    "pwd", Other, "print the ESQL path of `here`", Shell::pwd_command;
    "tree [PATH]", Path, "show a tree", |shell, path| shell.tree_command(path, Layout::Compact);
    "trace [PATH]", Path, "show a tree as a Trace node does", |shell, path| shell.tree_command(path, Layout::Trace);
    "xml [PATH]", Path, "show a field as XML", |shell, path| shell.text_command(path, DomainId::XMLNSC);
    "json [PATH]", Path, "show a field as JSON", |shell, path| shell.text_command(path, DomainId::JSON);
    "hex [PATH]", Path, "show the bytes of a body or a value", Shell::hex_command;
    "save FILE", Files, "write the body of OutputRoot to a file", Shell::save_command;
    "find TEXT", Other, "print the paths of fields under `here` whose name or value has TEXT", Shell::find_command;
    "namespaces", Other, "declare the namespace prefixes that the message uses", Shell::namespaces_command;
    "vars", Other, "list the variables, routines and modules", Shell::vars_command;
    "bytecode ROUTINE|ESQL", Topic, "show what a routine, a statement or an expression compiles to", Shell::bytecode_command;
    "limit [LINES|off]", Other, "set how much a view shows", Shell::limit_command;
    "help [FUNCTION]", Topic, "this list, or help on a function or routine", Shell::help_command;
    "quit", Other, "leave, as Ctrl-D does", |shell, _| { shell.has_ended = true; Ok(()) };
};

impl Command {
    fn name(&self) -> &'static str {
        self.usage.split(' ').next().unwrap_or_default()
    }
}

pub fn names() -> impl Iterator<Item = String> {
    COMMANDS.iter().map(|command| command.name().to_owned())
}

/// The start of a name will do, where only one has it.
pub fn find(name: &str) -> Option<&'static Command> {
    let name = match name.to_ascii_lowercase().as_str() {
        "exit" => "quit".to_owned(),
        "?" | "h" => "help".to_owned(),
        other => other.to_owned(),
    };
    let mut begun = COMMANDS.iter().filter(|command| command.name().starts_with(&name));
    begun.next().filter(|_| begun.next().is_none())
}

pub fn takes_files(line: &str) -> bool {
    let name = line.strip_prefix(':').and_then(|command| command.split_once(' '));
    name.and_then(|(name, _)| find(name)).is_some_and(|command| command.argument == Argument::Files)
}

/// `text` is what follows the colon.
pub fn run(shell: &mut Shell, text: &str) -> Done {
    let (name, argument) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let Some(command) = find(name.trim_end_matches(';')) else {
        return usage(format!("there is no command :{name}; :help lists them"));
    };
    let argument = argument.trim().trim_end_matches(';');
    let wanted = command.usage[command.name().len()..].trim_start();
    if argument.is_empty() != wanted.is_empty() && !wanted.starts_with('[') {
        return usage(format!("write :{}", command.usage));
    }
    (command.action)(shell, argument)
}
