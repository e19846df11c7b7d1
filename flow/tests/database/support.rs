//! Running some ESQL as one message.

use std::path::Path;

use esql_flow::database::{DataSources, Session};
use esql_flow::settings::Settings;
use esql_flow::{Outlet, SingleNode};
use esql_interp::*;
use esql_runtime::message::Assembly;
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{Result, Value};

pub const POSTGRES: &str = "postgres = { env = 'ESQL_TEST_POSTGRES' }";

#[derive(Default)]
pub struct Node {
    pub session: Session,
    pub errors: DatabaseErrors,
    /// What stands before the module.
    pub routines: &'static str,
    /// The requests of the latest message, and a reply that stands in for the session's.
    pub requests: Vec<String>,
    pub reply: Option<DatabaseReply>,
}

pub fn sources(settings: &str) -> std::result::Result<DataSources, String> {
    DataSources::new(&Settings::parse(settings, Path::new(""))?)
}

impl Node {
    /// `source` is the settings of the data source `D`.
    pub fn new(source: &str) -> Self {
        Self { session: Session::new(sources(&format!("[databases.D]\n{source}")).unwrap()), ..Self::default() }
    }

    /// On a server, in a schema of its own.
    pub fn in_schema(source: &str, schema: &str) -> Self {
        let mut node = Self::new(source);
        if !source.starts_with("sqlite") {
            node.sql(&format!(
                "DROP SCHEMA IF EXISTS {schema} CASCADE;; CREATE SCHEMA {schema};; SET search_path = {schema}"
            ));
        }
        node
    }

    /// Statements, with `;;` between them.
    #[track_caller]
    pub fn sql(&mut self, script: &str) {
        let statements = script.split(";;").map(|sql| format!("PASSTHRU '{}';", sql.replace('\'', "''")));
        self.check(&statements.collect::<String>(), "");
    }

    /// `expected` is what the statements leave under `R`, or the SQLSTATE and the start of the root cause.
    #[track_caller]
    pub fn check(&mut self, statements: &str, expected: &str) {
        match self.run(statements) {
            Ok(found) => assert_eq!(found, expected, "{:#?}", self.requests),
            Err(error) => {
                let found = format!("{} {}", error.sql_status().state, error.root_cause().text);
                assert!(!expected.is_empty() && found.starts_with(expected), "{found}\n{:#?}", self.requests);
            }
        }
    }

    #[track_caller]
    fn run(&mut self, statements: &str) -> Result<String> {
        let text = format!(
            "{} CREATE COMPUTE MODULE M CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN
             DECLARE R REFERENCE TO Environment; {statements} RETURN FALSE; END; END MODULE;",
            self.routines
        );
        let program = compile([&Source::parse("test.esql", text)], CompileOptions::default());
        let errors: Vec<_> = program.diagnostics().filter(|it| it.is_error()).map(|it| &it.message).collect();
        assert!(errors.is_empty(), "{errors:?}");
        let node = SingleNode { database_errors: self.errors, ..SingleNode::new(&program, &program.modules()[0]) };
        let mut vm = Vm::default();
        let input = Assembly::new(&mut vm.tree);
        input.pin(&mut vm.tree);
        self.requests.clear();
        let outcome = node.process(&mut vm, input, self);
        self.session.finish(outcome).map(|()| children(&vm.tree, input.environment))
    }
}

fn children(tree: &Tree, parent: NodeId) -> String {
    let field = |child| match children(tree, child) {
        none if none.is_empty() => format!("{}={}", tree.local_name(child), tree.own_value(child).literal()),
        some => format!("{}({some})", tree.local_name(child)),
    };
    tree.resident_children(parent).map(field).collect::<Vec<_>>().join(" ")
}

impl Outlet for Node {
    fn send(&mut self, _: &mut Tree, _: &Destination, _: Assembly) -> Result<()> {
        Ok(())
    }

    fn log(&mut self, _: LogEntry) {}

    fn database(&mut self, request: DatabaseRequest) -> Result<DatabaseReply> {
        let (text, values) = match request.action {
            DatabaseAction::Sql(sql) => (sql.text, sql.values),
            DatabaseAction::Procedure { name, arguments, .. } => (name, arguments),
            DatabaseAction::Commit | DatabaseAction::Rollback => ("end", &[][..]),
        };
        let values: String = values.iter().map(|value| format!(" | {}", value.literal())).collect();
        self.requests.push(format!("{}{text}{values}", request.source.map_or_default(|it| format!("{it}: "))));
        self.reply.clone().map_or_else(|| self.session.execute(request), Ok)
    }

    /// `Test.rotate` returns its first argument, and moves each of the others one place to the left.
    fn call_routine(&mut self, _: &mut Tree, call: RoutineCall) -> Result<Value> {
        if call.routine.external_name != "Test.rotate" {
            return Err(call.unconfigured());
        }
        call.arguments.rotate_left(1);
        Ok(call.arguments.last().cloned().into())
    }
}
