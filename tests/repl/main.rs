//! `esql repl`, `esql eval` and `esql run --debug`, from the outside.

mod eval;
mod script;
mod support;
#[cfg(unix)]
mod terminal;
