//! What a running ESQL program works on: values, exceptions, code pages and the message tree.
//!
//! This crate knows nothing of ESQL's syntax or bytecode.

pub mod codepage;
pub mod exception;
pub mod field_type;
pub mod options;
pub mod value;

pub use codepage::CodePage;
pub use exception::{Exception, ExceptionKind, Result};
pub use value::{Bytes, Decimal, Interval, Rounding, Text, Type, Value};
