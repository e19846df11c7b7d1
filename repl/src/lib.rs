//! The interactive shell, and the one-line form of it that `esql eval` is.
//!
//! A [`Shell`] takes entries from a terminal or a script. All ESQL runs in one `esql_interp::Session`.
//! Whatever comes from a message is escaped before it reaches a terminal.

mod commands;
mod complete;
mod console;
mod entry;
mod formats;
mod host;
mod plain;
mod problem;
mod script;
mod shell;
mod show;
mod terminal;

pub use plain::Format;
pub use problem::Failed;
pub use shell::Shell;
