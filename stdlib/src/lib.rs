//! The operators, casts, format patterns, built-in functions and constants of ESQL.
//!
//! This crate works on values alone. It knows nothing of syntax, bytecode or the message tree.

pub mod builtin;
mod context;
pub mod errors;
pub mod functions;

pub use builtin::{Builtin, Returns, all, lookup};
pub use context::{Clock, Context, SystemClock};
