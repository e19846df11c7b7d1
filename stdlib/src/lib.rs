//! The operators, casts, format patterns, built-in functions and constants of ESQL.
//!
//! This crate works on values alone. It knows nothing of syntax, bytecode or the message tree.

pub mod builtin;
mod calendar;
pub mod cast;
pub mod constants;
mod context;
pub mod errors;
pub mod functions;
pub mod operators;
pub mod patterns;
mod reference;
mod scanner;
mod zone;

pub use builtin::{Builtin, Returns, all, lookup};
pub use cast::{Cast, Clauses, Format, cast, interval_literal, typed_literal};
pub use constants::constant;
pub use context::{Clock, Context, SystemClock};
pub use functions::{position, substring_from};
pub use reference::reference_markdown;
pub use zone::Zone;
