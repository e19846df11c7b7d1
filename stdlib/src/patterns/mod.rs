//! The patterns of CAST's FORMAT clause, each compiled once.

pub(crate) mod datetime;
pub mod number;

pub use number::NumberPattern;
