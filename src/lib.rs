//! The parts of the `esql` command that other programs and the project's own tests call: the test runner, and the
//! observers of a run. Nothing here prints or picks an exit status.

pub mod observe;
pub mod testing;
