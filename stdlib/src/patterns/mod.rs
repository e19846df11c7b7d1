//! The patterns of CAST's FORMAT clause, each compiled once.

pub mod number;

pub use number::NumberPattern;
