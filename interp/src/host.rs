//! The one door from running ESQL to the world outside it.

use std::sync::Arc;

use esql_grammar::Span;
use esql_runtime::exception::SourceFile;
use esql_runtime::message::Assembly;
use esql_runtime::tree::Tree;
use esql_runtime::{Exception, Result, Text, Value};

use crate::{Access, DatabaseErrors, DatabaseReply, DatabaseRequest, Evaluated, RoutineCall, Vm};

pub trait Host {
    /// Sends a message on, and returns when everything downstream has finished with it. An error surfaces at the
    /// PROPAGATE statement. Other modules may be run on `vm` meanwhile.
    fn propagate(&mut self, vm: &mut Vm, destination: Destination, message: Assembly) -> Result<()>;

    fn log(&mut self, entry: LogEntry);

    /// The value that deployment gives an EXTERNAL variable. It is cast to the variable's type.
    fn external(&mut self, name: &str) -> Option<Value>;

    /// A broker property such as `MessageFlowLabel`; NULL where it is not set.
    fn property(&mut self, name: &str) -> Value;

    /// Runs a database statement. An error from the database itself is made by `DatabaseFault::exception`.
    fn database(&mut self, request: DatabaseRequest) -> Result<DatabaseReply> {
        request.unconfigured()
    }

    fn database_errors(&self) -> DatabaseErrors {
        DatabaseErrors::default()
    }

    /// Calls a Java or .NET method, and gives its result.
    fn call_routine(&mut self, _tree: &mut Tree, call: RoutineCall) -> Result<Value> {
        Err(call.unconfigured())
    }

    /// Called only by code compiled with `CompileOptions::observed`. An error stops the program there.
    fn observe(&mut self, _vm: &mut Vm, _observation: Observation) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Terminal(Terminal),
    Label(Text),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Terminal {
    Failure,
    Out,
    Out1,
    Out2,
    Out3,
    Out4,
}

impl Terminal {
    /// In the order of their numbers, from -1.
    pub const ALL: [Self; 6] = [Self::Failure, Self::Out, Self::Out1, Self::Out2, Self::Out3, Self::Out4];

    pub fn name(self) -> &'static str {
        ["failure", "out", "out1", "out2", "out3", "out4"][self as usize]
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|terminal| terminal.name() == name)
    }
}

/// Which output trees leave a Compute node. For the others, the input's are passed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ComputeMode {
    pub message: bool,
    pub local_environment: bool,
    pub exception_list: bool,
}

impl ComputeMode {
    /// A Compute node's default.
    pub const MESSAGE: Self = Self { message: true, local_environment: false, exception_list: false };
    pub const ALL: Self = Self { message: true, local_environment: true, exception_list: true };
    pub const NONE: Self = Self { message: false, local_environment: false, exception_list: false };
}

/// A LOG statement.
#[derive(Debug)]
pub struct LogEntry<'a> {
    /// LOG USER TRACE, as against LOG EVENT.
    pub user_trace: bool,
    /// The severity, catalog, number and inserts.
    pub message: &'a Exception,
    /// With the EXCEPTION clause, the one being handled: all its levels if FULL, and otherwise its root cause.
    pub exception: Option<&'a Exception>,
}

#[derive(Debug)]
pub enum Observation<'a> {
    /// A statement is about to run, or a loop to test its condition again.
    Statement { file: &'a Arc<SourceFile>, span: Span },
    /// The IF or CASE at `span` has taken an arm, from 0; the last is its ELSE, written or not. A WHILE has two: its
    /// body, and its end.
    Branch { file: &'a Arc<SourceFile>, span: Span, arm: u32 },
    /// Only with `CompileOptions::traced`: a handler is about to run.
    Handled(&'a Exception),
    /// Only with `CompileOptions::traced`: what a variable, a call or a path gave. A field of a SHARED row is given as its
    /// value. There is nothing for a path that starts at a reference whose field is missing or has been deleted.
    Access { file: &'a Arc<SourceFile>, span: Span, access: Access, found: Option<Evaluated> },
}
