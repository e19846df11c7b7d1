//! The operators, casts, format patterns, built-in functions and constants of ESQL.
//!
//! This crate works on values alone. It knows nothing of syntax, bytecode or the message tree.

pub mod builtin;
pub mod constants;
mod context;
pub mod errors;
pub mod functions;
pub mod patterns;

pub use builtin::{Builtin, Returns, all, lookup};
pub use constants::constant;
pub use context::{Clock, Context, SystemClock};
