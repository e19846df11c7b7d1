//! Gives a module that runs outside a flow its databases and its Java.

use esql_interp::{DatabaseReply, DatabaseRequest, Destination, LogEntry, Observation, RoutineCall, Vm};
use esql_runtime::message::Assembly;
use esql_runtime::tree::Tree;
use esql_runtime::{Result, Value};

use super::Session;
use crate::Outlet;
use crate::java::Java;

/// An outlet whose database statements go to a session, and whose routines go to Java.
pub struct WithDatabases<'a> {
    pub outlet: &'a mut dyn Outlet,
    pub session: &'a mut Session,
    pub java: &'a Java,
}

impl Outlet for WithDatabases<'_> {
    fn send(&mut self, tree: &mut Tree, destination: &Destination, message: Assembly) -> Result<()> {
        self.outlet.send(tree, destination, message)
    }

    fn log(&mut self, entry: LogEntry) {
        self.outlet.log(entry);
    }

    fn database(&mut self, request: DatabaseRequest) -> Result<DatabaseReply> {
        self.session.execute(request)
    }

    fn call_routine(&mut self, _: &mut Tree, call: RoutineCall) -> Result<Value> {
        self.java.call_routine(call)
    }

    fn observe(&mut self, vm: &mut Vm, observation: Observation) -> Result<()> {
        self.outlet.observe(vm, observation)
    }
}
