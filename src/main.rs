//! The `esql` command. Only this crate picks an exit status.

mod admin;
mod check;
mod completions;
mod database;
mod drawing;
mod eval;
mod examples;
mod failure;
mod logging;
mod man_pages;
mod model;
mod program;
mod queue;
mod repl;
mod run;
mod serve;
mod test_command;
mod values;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use failure::Failure;

/// Runs IBM Integration Bus and App Connect Enterprise ESQL, with no server.
#[derive(Parser)]
#[command(name = "esql", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(Box<run::Arguments>),
    Eval(eval::Arguments),
    Repl(repl::Arguments),
    Test(test_command::Arguments),
    Check(check::Arguments),
    Serve(serve::Arguments),
    Queue(Box<queue::Arguments>),
    Examples(examples::Arguments),
    Completions(completions::Arguments),
    ManPages(man_pages::Arguments),
}

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let work = move || match command {
        Command::Run(arguments) => run::run(*arguments),
        Command::Eval(arguments) => eval::run(&arguments),
        Command::Repl(arguments) => repl::run(&arguments),
        Command::Test(arguments) => test_command::run(&arguments),
        Command::Serve(arguments) => serve::run(arguments),
        Command::Queue(arguments) => queue::run(*arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Examples(arguments) => examples::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments, Arguments::command()),
        Command::ManPages(arguments) => man_pages::run(&arguments, Arguments::command()),
    };
    // The compiler recurses over the syntax tree, and the main thread's stack may be small.
    let thread = std::thread::Builder::new().stack_size(esql_interp::STACK_SIZE).spawn(work);
    let outcome = thread
        .map_err(Failure::from)
        .and_then(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
    outcome.map_or_else(Failure::exit, |()| ExitCode::SUCCESS)
}
