//! Standing in for databases, and for Java and .NET routines.

use std::sync::Arc;

use esql_flow::database::Session;
use esql_flow::java::Java;
use esql_grammar::ast::Direction;
use esql_interp::{DatabaseAction, DatabaseFault, DatabaseReply, DatabaseRequest, ExternalRoutine, RoutineCall, Rows};
use esql_runtime::view::printable;
use esql_runtime::{Exception, Result, Text, Value};

use super::bless::bare;
use super::keys::{self, Item, Keys, Reading, fault};

/// So many calls that no stub answered are reported.
const UNANSWERED_KEPT: usize = 10;

pub struct Stub {
    target: Target,
    /// The values that a call must have, if any are given. OUT parameters are left out.
    args: Option<Vec<Value>>,
    returns: Value,
    outputs: Vec<Value>,
    results: Vec<Rows>,
    /// The text, and for a database the SQLSTATE.
    error: Option<(String, String)>,
    pub calls: Option<i64>,
}

enum Target {
    /// By its name in ESQL or its EXTERNAL NAME.
    Routine(String),
    /// Any statement that holds this, as `plain` spells it.
    Sql(String),
}

impl Stub {
    pub fn read<'a>(item: &'a Item<'a>) -> Reading<Self> {
        const KEYS: &[&str] = &["routine", "sql", "args", "returns", "outputs", "rows", "error", "state", "calls"];
        let keys = Keys::new(keys::table(item)?, &[KEYS])?;
        let target = match (keys.text("routine")?, keys.text("sql")?) {
            (Some(name), None) => Target::Routine(name),
            (None, Some(sql)) => Target::Sql(plain(&sql)),
            _ => return fault(item.span(), "a stub needs either `routine` or `sql`"),
        };
        // A stored procedure may give several result sets, as an array of arrays.
        let results = keys.read("rows", |item| match keys::members(item) {
            sets @ [first, ..] if first.get_ref().is_array() => sets.iter().map(rows).collect(),
            _ => Ok(vec![rows(item)?]),
        })?;
        let error = match (keys.text("error")?, keys.text("state")?) {
            (None, None) => None,
            (text, state) => Some((text.unwrap_or_default(), state.unwrap_or_else(|| "HY000".into()))),
        };
        Ok(Self {
            target,
            args: keys.read("args", |_| keys.list("args", keys::scalar))?,
            returns: keys.read("returns", keys::scalar)?.unwrap_or_default(),
            outputs: keys.list("outputs", keys::scalar)?,
            results: results.unwrap_or_default(),
            error,
            calls: keys.read("calls", keys::integer)?,
        })
    }
}

/// A column that a row leaves out is NULL.
pub fn rows<'a>(item: &'a Item<'a>) -> Reading<Rows> {
    let rows = keys::members(item).iter().map(keys::table).collect::<Reading<Vec<_>>>()?;
    let mut columns: Vec<&str> = Vec::new();
    for name in rows.iter().flat_map(|row| row.keys()) {
        if !columns.contains(&&**name.get_ref()) {
            columns.push(name.get_ref());
        }
    }
    let cells = rows.iter().flat_map(|row| columns.iter().map(|&column| row.get(column)));
    let values = cells.map(|cell| cell.map_or(Ok(Value::Null), keys::scalar)).collect::<Reading<_>>()?;
    Ok(Rows { columns: columns.into_iter().map(Text::from).collect(), values })
}

/// SQL in upper case, with one blank between words.
fn plain(sql: &str) -> String {
    sql.split_whitespace().collect::<Vec<_>>().join(" ").to_uppercase()
}

/// The stubs of one run. The first that fits a call answers it.
pub struct Answering<'a> {
    stubs: &'a [Stub],
    calls: Vec<i64>,
    unanswered: Vec<String>,
}

impl<'a> Answering<'a> {
    pub fn new(stubs: &'a [Stub]) -> Self {
        Self { stubs, calls: vec![0; stubs.len()], unanswered: Vec::new() }
    }

    /// What no stub answers goes to the test's own database, if it has one.
    pub fn database(&mut self, request: DatabaseRequest, fixture: Option<&mut Session>) -> Result<DatabaseReply> {
        let unanswered = self.unanswered.len();
        let stub = match request.action {
            DatabaseAction::Commit | DatabaseAction::Rollback => {
                return fixture.map_or(Ok(DatabaseReply::default()), |fixture| fixture.execute(request));
            }
            DatabaseAction::Procedure { routine, arguments, .. } => self.routine(routine, arguments),
            DatabaseAction::Sql(sql) => {
                let text = plain(sql.text);
                let fits = |target: &Target| matches!(target, Target::Sql(part) if text.contains(part));
                self.find(fits, sql.text, sql.values.iter().collect())
            }
        };
        match stub {
            Err(_) if let (Some(fixture), DatabaseAction::Sql(_)) = (fixture, request.action) => {
                self.unanswered.truncate(unanswered);
                fixture.execute(request)
            }
            Err(text) => request.unconfigured().map_err(|error| Box::new(Exception { text, ..*error })),
            Ok(Stub { error: Some((text, state)), .. }) => Err(DatabaseFault::new(state, text).exception()),
            Ok(Stub { results, outputs, returns, .. }) => Ok(DatabaseReply {
                results: results.clone(),
                outputs: outputs.clone(),
                returned: returns.clone(),
                warning: None,
            }),
        }
    }

    pub fn call_routine(&mut self, call: RoutineCall, java: Option<Arc<Java>>) -> Result<Value> {
        let thrown = |text| Box::new(Exception { text, ..*call.unconfigured() });
        let unanswered = self.unanswered.len();
        let stub = match (self.routine(call.routine, call.arguments), java) {
            (Err(_), Some(java)) => {
                self.unanswered.truncate(unanswered);
                return java.call_routine(call);
            }
            (stub, _) => stub.map_err(thrown)?,
        };
        if let Some((text, _)) = &stub.error {
            return Err(thrown(text.clone()));
        }
        let outputs = call
            .arguments
            .iter_mut()
            .zip(&call.routine.parameters)
            .filter(|(_, parameter)| parameter.direction != Direction::In);
        outputs.zip(&stub.outputs).for_each(|((argument, _), output)| *argument = output.clone());
        Ok(stub.returns.clone())
    }

    fn routine(&mut self, routine: &ExternalRoutine, arguments: &[Value]) -> Result<&'a Stub, String> {
        let fits = |target: &Target| matches!(target, Target::Routine(name) if name.eq_ignore_ascii_case(&routine.name) || *name == routine.external_name);
        let given =
            arguments.iter().zip(&routine.parameters).filter(|(_, parameter)| parameter.direction != Direction::Out);
        self.find(fits, &routine.name, given.map(|(argument, _)| argument).collect())
    }

    fn find(&mut self, fits: impl Fn(&Target) -> bool, what: &str, values: Vec<&Value>) -> Result<&'a Stub, String> {
        let is_same = |(a, b): (&Value, &&Value)| a.is_null() == b.is_null() && bare(a) == bare(b);
        let has_values = |args: &Vec<Value>| args.len() == values.len() && args.iter().zip(&values).all(is_same);
        let Some(found) =
            self.stubs.iter().position(|stub| fits(&stub.target) && stub.args.as_ref().is_none_or(has_values))
        else {
            let values: Vec<_> = values.iter().map(|value| value.literal().to_string()).collect();
            let text =
                printable(&format!("no stub answers {what}, with the values ({})", values.join(", "))).into_owned();
            if self.unanswered.len() < UNANSWERED_KEPT && !self.unanswered.contains(&text) {
                self.unanswered.push(text.clone());
            }
            return Err(text);
        };
        self.calls[found] += 1;
        Ok(&self.stubs[found])
    }

    /// The calls that went unanswered, even if a handler hid that, and the stubs that were called too much or too little.
    pub fn complaints(self) -> Vec<String> {
        let miscounted = self.stubs.iter().zip(self.calls).filter_map(|(stub, calls)| {
            let (expected, Target::Routine(name) | Target::Sql(name)) =
                (stub.calls.filter(|&expected| expected != calls)?, &stub.target);
            Some(format!("the stub for {name}: expected {expected} for `calls` but got {calls}"))
        });
        self.unanswered.into_iter().chain(miscounted).collect()
    }
}
