//! What a running ESQL program works on: values, exceptions, code pages and the message tree.
//!
//! This crate knows nothing of ESQL's syntax or bytecode.

pub mod codepage;
pub mod domain;
pub mod exception;
pub mod field_type;
pub mod headers;
pub mod interrupt;
pub mod message;
pub mod models;
pub mod names;
pub mod options;
pub mod source;
pub mod tree;
pub mod value;
pub mod view;

pub use codepage::CodePage;
pub use exception::{Exception, ExceptionKind, Result};
pub use value::{Bytes, Decimal, Interval, Rounding, Text, Type, Value};
