//! Compiles ESQL to a register bytecode, and runs it.
//!
//! [`compile`] turns sources into a [`Program`], which threads share. Each thread runs its modules on a [`Vm`], which
//! reaches the outside only through a [`Host`].

mod bytecode;
mod compile;
mod diagnostic;
mod external;
mod host;
mod lint;
mod program;
mod sql_name;
mod vm;

pub use bytecode::{Access, External};
pub use compile::{CompileOptions, Source, compile, runtime_type};
pub use diagnostic::{Diagnostic, Severity};
pub use esql_grammar::ast::{Direction, Language, ModuleKind};
pub use external::{
    DatabaseAction, DatabaseErrors, DatabaseFault, DatabaseReply, DatabaseRequest, ExternalParameter, ExternalRoutine,
    ExternalType, RoutineCall, Rows, Sql, SqlKind,
};
pub use host::{ComputeMode, Destination, Host, LogEntry, Observation, Terminal};
pub use lint::lint;
pub use program::{Module, Program};
pub use vm::{Evaluated, Expression, MAX_CALL_DEPTH, Outcome, Refusal, Session, Shared, Vm, Wreck};

/// The stack that a thread needs to compile or run the deepest source that the grammar accepts.
pub const STACK_SIZE: usize = 256 << 20;
