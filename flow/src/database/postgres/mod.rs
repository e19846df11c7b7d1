//! PostgreSQL.
//!
//! An error there spoils the whole transaction, so each statement after the first runs under a savepoint. A SELECT
//! before the first change needs no transaction, and takes one round trip.

mod connect;
mod markers;
mod procedure;
mod values;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use esql_interp::{DatabaseFault, DatabaseReply, ExternalRoutine, Rows, Sql, SqlKind};
use esql_runtime::{Text, Value};
use postgres::error::{DbError, Severity};
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::Type;
use postgres::{Client, Statement};

pub(super) use self::connect::connect;
use self::values::{Parameter, Received, declared_type};
use super::{CACHED_STATEMENTS, Connection, Faulty, changed, check_markers};

pub(super) struct Postgres {
    client: Client,
    /// By their text. One text is prepared once for each list of types that it is given.
    statements: HashMap<Box<str>, Vec<Arc<Prepared>>>,
    statement_count: usize,
    /// The stored procedures that have turned out to be functions.
    functions: HashSet<String>,
    transaction: Transaction,
    warning: Arc<Mutex<Option<Box<DatabaseFault>>>>,
    is_broken: bool,
}

struct Prepared {
    statement: Statement,
    declared: Vec<Type>,
    columns: Arc<[Text]>,
}

#[derive(Clone, Copy, PartialEq)]
enum Transaction {
    Closed,
    Open,
    /// Our savepoint is the latest.
    Saved,
}

impl Connection for Postgres {
    fn execute(&mut self, sql: Sql) -> Faulty<DatabaseReply> {
        let mut attempt = || {
            let prepared = self.prepare(sql.text, sql.values)?;
            let found = self.guarded(sql.kind != SqlKind::Select, |client| query(client, &prepared, sql.values));
            // A table's columns have changed since the statement was prepared.
            found.inspect_err(|fault| _ = (fault.state == "0A000").then(|| self.statements.remove(sql.text)))
        };
        let (rows, count) = attempt().or_else(|fault| if fault.state == "0A000" { attempt() } else { Err(fault) })?;
        if sql.kind == SqlKind::Passthru && self.transaction == Transaction::Saved && moves_savepoints(sql.text) {
            self.transaction = Transaction::Open;
        }
        Ok(self.with_warning(if rows.columns.is_empty() { changed(sql.kind, count > 0) } else { rows.into() }))
    }

    fn call(&mut self, name: &str, routine: &ExternalRoutine, arguments: &[Value]) -> Faulty<DatabaseReply> {
        self.call_procedure(name, routine, arguments).map(|reply| self.with_warning(reply))
    }

    fn end(&mut self, commit: bool) -> Faulty {
        if std::mem::replace(&mut self.transaction, Transaction::Closed) == Transaction::Closed {
            return Ok(());
        }
        self.client.batch_execute(if commit { "COMMIT" } else { "ROLLBACK" }).map_err(fault)
    }

    fn in_transaction(&self) -> bool {
        self.transaction != Transaction::Closed
    }

    fn is_broken(&mut self) -> bool {
        self.is_broken || self.client.is_closed()
    }
}

impl Postgres {
    /// Runs `action` so that its failure undoes only what it did.
    fn guarded<T>(&mut self, may_change: bool, action: impl FnOnce(&mut Client) -> Faulty<T>) -> Faulty<T> {
        let (before, undo, after) = match self.transaction {
            Transaction::Closed if !may_change => ("", "", Transaction::Closed),
            Transaction::Closed => ("BEGIN", "ROLLBACK", Transaction::Open),
            Transaction::Open => ("SAVEPOINT esql", "ROLLBACK TO esql", Transaction::Saved),
            Transaction::Saved => ("RELEASE esql; SAVEPOINT esql", "ROLLBACK TO esql", Transaction::Saved),
        };
        self.control(before)?;
        let outcome = action(&mut self.client);
        if outcome.is_ok() || after == Transaction::Saved {
            self.transaction = after;
        }
        outcome.inspect_err(|fault| {
            self.is_broken |= fault.state.starts_with("08") || fault.state.starts_with("57P");
            self.take_warning();
            _ = self.control(undo);
        })
    }

    /// If one of our own statements fails, the state of the transaction is unknown.
    fn control(&mut self, sql: &str) -> Faulty {
        if sql.is_empty() {
            Ok(())
        } else {
            self.client.batch_execute(sql).map_err(fault).inspect_err(|_| self.is_broken = true)
        }
    }

    fn prepare(&mut self, text: &str, values: &[Value]) -> Faulty<Arc<Prepared>> {
        let fits = |known: &&Arc<Prepared>| known.declared.iter().eq(values.iter().map(declared_type));
        if let Some(prepared) = self.statements.get(text).and_then(|known| known.iter().find(fits)) {
            return Ok(prepared.clone());
        }
        let (numbered, markers) = markers::numbered(text);
        check_markers(markers, values)?;
        let declared: Vec<_> = values.iter().map(declared_type).cloned().collect();
        let mut types = declared.clone();
        let statement = loop {
            match self.guarded(false, |client| client.prepare_typed(&numbered, &types).map_err(fault)) {
                Ok(statement) => break statement,
                // As in `? IS NULL`, nothing tells the server the type.
                Err(fault) => match untyped_parameter(&fault).and_then(|place| types.get_mut(place)) {
                    Some(open) if *open == Type::UNKNOWN => *open = Type::TEXT,
                    _ => return Err(fault),
                },
            }
        };
        if self.statement_count == CACHED_STATEMENTS {
            self.statements.clear();
            self.statement_count = 0;
        }
        self.statement_count += 1;
        let prepared = Arc::new(Prepared::new(statement, declared));
        self.statements.entry(text.into()).or_default().push(prepared.clone());
        Ok(prepared)
    }

    fn take_warning(&self) -> Option<Box<DatabaseFault>> {
        crate::locked(&self.warning).take()
    }

    fn with_warning(&self, reply: DatabaseReply) -> DatabaseReply {
        DatabaseReply { warning: self.take_warning().or(reply.warning), ..reply }
    }
}

impl Prepared {
    fn new(statement: Statement, declared: Vec<Type>) -> Self {
        Self { columns: statement.columns().iter().map(|column| column.name().into()).collect(), statement, declared }
    }
}

/// The rows, and how many the statement changed.
fn query(client: &mut Client, prepared: &Prepared, values: &[Value]) -> Faulty<(Rows, u64)> {
    let mut found = client.query_raw(&prepared.statement, values.iter().map(Parameter)).map_err(fault)?;
    let mut rows = Rows { columns: prepared.columns.clone(), values: Vec::new() };
    while let Some(row) = found.next().map_err(fault)? {
        for (place, column) in prepared.columns.iter().enumerate() {
            let Received(value) = row.try_get(place).map_err(|error| {
                let cause = error.into_source().map_or_default(|cause| cause.to_string());
                DatabaseFault::new("07006", format!("the column {column} {cause}"))
            })?;
            rows.values.push(value);
        }
    }
    Ok((rows, found.rows_affected().unwrap_or_default()))
}

fn untyped_parameter(fault: &DatabaseFault) -> Option<usize> {
    let (_, after) = fault.text.rsplit_once('$').filter(|_| fault.state == "42P18")?;
    after.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()?.checked_sub(1)
}

/// After such a statement, releasing our savepoint would fail, or would release the author's too.
fn moves_savepoints(sql: &str) -> bool {
    let first = sql.split_whitespace().next().unwrap_or_default();
    ["SAVEPOINT", "RELEASE", "ROLLBACK"].iter().any(|word| word.eq_ignore_ascii_case(first))
}

fn fault(error: postgres::Error) -> Box<DatabaseFault> {
    error.as_db_error().map_or_else(
        || {
            let cause = std::error::Error::source(&error).map_or_default(|cause| format!(": {cause}"));
            DatabaseFault::new("08S01", format!("{error}{cause}"))
        },
        server_fault,
    )
}

fn server_fault(error: &DbError) -> Box<DatabaseFault> {
    DatabaseFault::new(error.code().code(), error.message())
}

fn is_warning(notice: &DbError) -> bool {
    notice.parsed_severity() == Some(Severity::Warning)
}
