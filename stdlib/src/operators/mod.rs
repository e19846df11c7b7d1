//! ESQL's operators and predicates, on values of any type. A NULL operand gives NULL, or `None` for a truth value.
//!
//! The commonest pairs of types are settled inline; the rest, and every error, lie behind a call.

mod arithmetic;
mod comparison;
mod concatenation;
mod like;
mod temporal;

pub use arithmetic::{add, divide, multiply, negate, subtract};
pub use comparison::{Predicate, compare, equals, is, truth};
pub use concatenation::append;
pub use like::{like, like_text};
pub use temporal::difference;
