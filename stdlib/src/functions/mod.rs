//! The built-in functions, one family to a file.

pub mod numeric;

use crate::builtin::Family;

/// In the order of the reference.
pub const FAMILIES: &[Family] = &[Family { title: "Numbers", builtins: numeric::BUILTINS }];
