//! What running ESQL asks of databases, and of routines that are written in other languages.

use std::sync::Arc;

use esql_grammar::ast::{Direction, Language};
use esql_runtime::exception::SqlStatus;
use esql_runtime::tree::NodeId;
use esql_runtime::{Exception, ExceptionKind, Text, Type, Value};

#[derive(Clone, Copy, Debug)]
pub struct DatabaseRequest<'a> {
    /// `None` stands for the node's data source. COMMIT and ROLLBACK apply to every source that is in use.
    pub source: Option<&'a str>,
    pub action: DatabaseAction<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum DatabaseAction<'a> {
    Sql(Sql<'a>),
    /// A stored procedure. Its name is `[schema.][package.]name`, already quoted where SQL needs that.
    Procedure {
        name: &'a str,
        routine: &'a ExternalRoutine,
        arguments: &'a [Value],
    },
    Commit,
    Rollback,
}

#[derive(Clone, Copy, Debug)]
pub struct Sql<'a> {
    pub kind: SqlKind,
    /// With a `?` for each value, such as `SELECT T1.NAME FROM SHOP.CUSTOMER T1 WHERE (T1.ID = ?)`.
    pub text: &'a str,
    pub values: &'a [Value],
}

/// The ESQL that some SQL came from. Only `Select` is known to change nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SqlKind {
    Select,
    Insert,
    Update,
    Delete,
    Passthru,
}

#[derive(Clone, Debug, Default)]
pub struct DatabaseReply {
    /// One for a query, none for a change, and any number for a stored procedure.
    pub results: Vec<Rows>,
    /// The values of a stored procedure's OUT and INOUT parameters, in order.
    pub outputs: Vec<Value>,
    /// What a stored procedure returned.
    pub returned: Value,
    pub warning: Option<Box<DatabaseFault>>,
}

/// A result set. A SELECT finds its columns in it by name, whatever their case.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    pub columns: Arc<[Text]>,
    /// Row after row.
    pub values: Vec<Value>,
}

impl Rows {
    pub fn iter(&self) -> impl Iterator<Item = &[Value]> {
        self.values.chunks_exact(self.columns.len().max(1))
    }
}

impl From<Rows> for DatabaseReply {
    fn from(rows: Rows) -> Self {
        Self { results: vec![rows], ..Self::default() }
    }
}

/// An error or a warning, as a driver gives it.
#[derive(Clone, Debug)]
pub struct DatabaseFault {
    /// The five characters of the driver's SQLSTATE.
    pub state: String,
    pub native_error: i64,
    pub text: String,
}

impl DatabaseFault {
    #[cold]
    pub fn new(state: &str, text: impl Into<String>) -> Box<Self> {
        Box::new(Self { state: state.into(), native_error: 0, text: text.into() })
    }

    /// The exception that ESQL sees. Its SQLCODE is ODBC's return code: 100 for no data, 1 for a warning, else -1.
    #[cold]
    pub fn exception(self) -> Box<Exception> {
        let Self { state, native_error, text } = self;
        let code = match state.get(..2) {
            Some("02") => 100,
            Some("01") => 1,
            _ => -1,
        };
        let mut child = Exception::new(ExceptionKind::Database, 2322, format!("{text} (SQLSTATE {state})"))
            .with_inserts([state.as_str().into(), native_error.into(), text.as_str().into()]);
        child.sql = SqlStatus { state: format!("D{state}"), code, native_error, text };
        Exception::new(ExceptionKind::Database, 2321, "Root SQL exception").with_inserts([code.into()]).caused_by(child)
    }
}

/// A node's "Throw exception on database error" and "Treat warnings as errors".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DatabaseErrors {
    /// If false, an error from the database only sets SQLSTATE and its kin.
    pub throw: bool,
    pub warnings_are_errors: bool,
}

impl Default for DatabaseErrors {
    fn default() -> Self {
        Self { throw: true, warnings_are_errors: false }
    }
}

impl<'a> DatabaseRequest<'a> {
    /// The same request, for the node's data source unless it names another.
    pub fn or_source(self, source: Option<&'a str>) -> Self {
        Self { source: self.source.or(source), ..self }
    }

    /// The answer of a host that lacks the data source. No setting of the node hides this error.
    #[cold]
    pub fn unconfigured(&self) -> esql_runtime::Result<DatabaseReply> {
        let text = match (self.action, self.source) {
            (DatabaseAction::Commit | DatabaseAction::Rollback, _) => return Ok(DatabaseReply::default()),
            (_, Some(source)) => {
                format!("the data source {source} is not configured; add [databases.{source}] to esql.toml")
            }
            (_, None) => {
                "this statement needs the node's data source, and none is configured; see [databases] in esql.toml"
                    .into()
            }
        };
        Err(Exception::recoverable(2393, text).with_state("DIM002"))
    }
}

/// The declaration of a routine that has an EXTERNAL NAME.
#[derive(Clone, Debug)]
pub struct ExternalRoutine {
    /// Its name in ESQL, with no schema.
    pub name: String,
    pub language: Language,
    /// `com.example.Class.method`, or `schema.procedure`.
    pub external_name: String,
    /// Clauses such as `CLASSLOADER` and `ASSEMBLY`.
    pub options: Vec<(&'static str, String)>,
    pub parameters: Vec<ExternalParameter>,
    pub returns: Option<ExternalType>,
    pub result_sets: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct ExternalParameter {
    pub direction: Direction,
    pub data_type: ExternalType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExternalType {
    Scalar(Type),
    /// A REFERENCE or a ROW.
    Field,
}

/// A call of a Java or .NET method.
#[derive(Debug)]
pub struct RoutineCall<'a> {
    pub routine: &'a ExternalRoutine,
    /// One for each parameter. The host replaces those of OUT and INOUT parameters, which are then cast to their types.
    pub arguments: &'a mut [Value],
    /// What the REFERENCE and ROW parameters point at, in order. Their `arguments` are those fields' values.
    pub fields: &'a [Option<NodeId>],
}

impl RoutineCall<'_> {
    /// The answer of a host that cannot make the call.
    #[cold]
    pub fn unconfigured(&self) -> Box<Exception> {
        let ExternalRoutine { name, external_name, .. } = self.routine;
        let text = match self.routine.language {
            Language::DotNet => format!("{name} calls the .NET method {external_name}, and .NET is not supported"),
            _ => format!("{name} calls the Java method {external_name}, and no Java class path is configured"),
        };
        Exception::recoverable(2943, text).with_inserts([external_name.as_str().into()])
    }
}
