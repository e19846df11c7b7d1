//! SQLite, which is built in. It stores few types, so a column's declared type says what its values are in ESQL.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use esql_interp::{DatabaseFault, DatabaseReply, ExternalRoutine, Rows, Sql};
use esql_runtime::{Decimal, Type, Value};
use rusqlite::ffi;
use rusqlite::types::ValueRef;

use super::values::{parse, spell};
use super::{CACHED_STATEMENTS, Connection, Faulty, changed, check_markers};

/// How long a writer waits for another.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// The digits that survive a trip through a double.
const FLOAT_DIGITS: u32 = 15;

/// A database, and one more for each of its schemas.
pub(super) struct Store {
    /// `None` for one in memory, which all the threads of the process see.
    file: Option<PathBuf>,
    state: Mutex<State>,
}

struct State {
    schemas: Vec<String>,
    /// Tells the databases in memory apart.
    number: u64,
    /// The connection that set it up. A database in memory lasts as long as one is open.
    first: Option<rusqlite::Connection>,
}

impl Store {
    pub fn new(file: Option<PathBuf>, schemas: Vec<String>) -> Self {
        Self { file, state: Mutex::new(State { schemas, number: 0, first: None }) }
    }

    /// Runs the script, the first time. In memory, a schema exists as soon as the script names it.
    pub fn set_up(&self, script: impl FnOnce() -> Faulty<String>) -> Faulty {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let mut state = crate::locked(&self.state);
        if state.first.is_some() {
            return Ok(());
        }
        let script = script()?;
        loop {
            state.number = COUNT.fetch_add(1, Ordering::Relaxed);
            let connection = self.open(&state).map_err(fault)?;
            let Err(error) = connection.execute_batch(script.trim_start_matches('\u{feff}')).map_err(fault) else {
                state.first = Some(connection);
                return Ok(());
            };
            match error.text.strip_prefix("unknown database ").map(|schema| schema.trim_matches('"').to_owned()) {
                Some(schema) if self.file.is_none() && !state.schemas.contains(&schema) => state.schemas.push(schema),
                _ => return Err(DatabaseFault::new(&error.state, format!("its setup SQL failed: {}", error.text))),
            }
        }
    }

    pub fn connect(&self) -> Faulty<rusqlite::Connection> {
        self.open(&crate::locked(&self.state)).map_err(fault)
    }

    fn open(&self, state: &State) -> rusqlite::Result<rusqlite::Connection> {
        let in_memory = |place: usize| PathBuf::from(format!("file:/esql-{}-{place}?vfs=memdb", state.number));
        let connection = rusqlite::Connection::open(self.file.clone().unwrap_or_else(|| in_memory(0)))?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        connection.execute_batch("PRAGMA case_sensitive_like = ON; PRAGMA foreign_keys = ON")?;
        for (schema, place) in state.schemas.iter().zip(1..) {
            let file = self.file.as_ref().map_or(in_memory(place), |file| file.with_extension(format!("{schema}.db")));
            connection.execute("ATTACH ? AS ?", [&*file.to_string_lossy(), schema])?;
        }
        Ok(connection)
    }
}

impl Connection for rusqlite::Connection {
    fn execute(&mut self, sql: Sql) -> Faulty<DatabaseReply> {
        let mut statement = self.prepare_cached(sql.text).map_err(fault)?;
        check_markers(statement.parameter_count(), sql.values)?;
        for (value, place) in sql.values.iter().zip(1usize..) {
            bind(&mut statement, place, value).map_err(fault)?;
        }
        if !statement.readonly() && self.is_autocommit() {
            // Taking the write lock at once is what lets a second writer wait, and not fail.
            self.execute_batch("BEGIN IMMEDIATE").map_err(fault)?;
        }
        if statement.column_count() == 0 {
            return Ok(changed(sql.kind, statement.raw_execute().map_err(fault)? > 0));
        }
        let (mut found, mut declared, mut rows) = (statement.raw_query(), Vec::new(), Rows::default());
        while let Some(row) = found.next().map_err(fault)? {
            // The first step compiles the statement again if its tables have changed, so only now are they known.
            if declared.is_empty() {
                declared.extend(row.as_ref().columns().map(|column| column.decl_type().and_then(Declared::new)));
                rows.columns = row.as_ref().column_names().map(Into::into).collect();
            }
            for (place, declared) in declared.iter().enumerate() {
                rows.values.push(read(row.get_ref(place).map_err(fault)?, *declared));
            }
        }
        Ok(rows.into())
    }

    fn call(&mut self, name: &str, _: &ExternalRoutine, _: &[Value]) -> Faulty<DatabaseReply> {
        Err(DatabaseFault::new("0A000", format!("SQLite has no stored procedures, so {name} cannot be called")))
    }

    fn end(&mut self, commit: bool) -> Faulty {
        if self.is_autocommit() {
            Ok(())
        } else {
            self.execute_batch(if commit { "COMMIT" } else { "ROLLBACK" }).map_err(fault)
        }
    }

    fn in_transaction(&self) -> bool {
        !self.is_autocommit()
    }

    fn is_broken(&mut self) -> bool {
        false
    }
}

/// A DECIMAL is a number where that is exact, as text would not compare as one.
fn bind(statement: &mut rusqlite::Statement, place: usize, value: &Value) -> rusqlite::Result<()> {
    let spelt;
    let stored = match value {
        Value::Null => ValueRef::Null,
        Value::Boolean(truth) => ValueRef::Integer((*truth).into()),
        Value::Integer(integer) => ValueRef::Integer(*integer),
        Value::Float(float) => ValueRef::Real(*float),
        Value::Decimal(decimal) if let Some((integer, 0)) = decimal.small_parts() => ValueRef::Integer(integer),
        Value::Decimal(decimal) if decimal.normalized().precision().is_some_and(|digits| digits <= FLOAT_DIGITS) => {
            ValueRef::Real(decimal.to_f64())
        }
        Value::Character(text) => ValueRef::Text(text.as_bytes()),
        Value::Blob(bytes) => ValueRef::Blob(bytes),
        other => {
            spelt = spell(other);
            ValueRef::Text(spelt.as_bytes())
        }
    };
    statement.raw_bind_parameter(place, stored)
}

#[derive(Clone, Copy)]
struct Declared {
    data_type: Type,
    scale: Option<u8>,
}

impl Declared {
    fn new(declared: &str) -> Option<Self> {
        const PREFIXES: [(&str, Type); 8] = [
            ("DEC", Type::Decimal),
            ("NUMERIC", Type::Decimal),
            ("NUMBER", Type::Decimal),
            ("BOOL", Type::Boolean),
            ("TIMESTAMP", Type::Timestamp),
            ("DATETIME", Type::Timestamp),
            ("DATE", Type::Date),
            ("TIME", Type::Time),
        ];
        let starts =
            |prefix: &str| declared.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
        let scale = declared.split([',', ')']).nth(1).and_then(|scale| scale.trim().parse().ok());
        PREFIXES.iter().find(|known| starts(known.0)).map(|known| Self { data_type: known.1, scale })
    }
}

fn read(stored: ValueRef, declared: Option<Declared>) -> Value {
    let Declared { data_type, scale } = declared.unwrap_or(Declared { data_type: Type::Character, scale: None });
    let value = match (stored, data_type) {
        (ValueRef::Null, _) => Value::Null,
        (ValueRef::Integer(integer), Type::Boolean) => (integer != 0).into(),
        (ValueRef::Integer(integer), Type::Decimal) => Decimal::from(integer).into(),
        (ValueRef::Integer(integer), _) => integer.into(),
        (ValueRef::Real(float), Type::Decimal) => {
            // Arithmetic in the database leaves noise in the last digits.
            let rounded = format!("{float:.*e}", FLOAT_DIGITS as usize - 1).parse().unwrap_or(float);
            parse(&rounded.to_string(), data_type)
        }
        (ValueRef::Real(float), _) => float.into(),
        (ValueRef::Text(bytes), _) if let Ok(text) = str::from_utf8(bytes) => parse(text, data_type),
        (ValueRef::Text(bytes) | ValueRef::Blob(bytes), _) => Value::Blob(bytes.into()),
    };
    match (&value, scale) {
        (Value::Decimal(decimal), Some(scale)) => {
            decimal.add(&Decimal::new(0, scale.into())).map_or(value, Value::Decimal)
        }
        _ => value,
    }
}

/// SQLite has no SQLSTATEs. These are the standard's, or Db2's, so that handlers written for a server still match.
fn fault(error: rusqlite::Error) -> Box<DatabaseFault> {
    let (code, text) = match error {
        rusqlite::Error::SqliteFailure(code, text) => {
            (code.extended_code.get(), text.unwrap_or_else(|| code.to_string()))
        }
        rusqlite::Error::SqlInputError { error, msg, .. } => (error.extended_code.get(), msg),
        other => (0, other.to_string()),
    };
    let state = match (code, code & 0xff) {
        (ffi::SQLITE_CONSTRAINT_PRIMARYKEY | ffi::SQLITE_CONSTRAINT_UNIQUE, _) => "23505",
        (ffi::SQLITE_CONSTRAINT_NOTNULL, _) => "23502",
        (ffi::SQLITE_CONSTRAINT_FOREIGNKEY, _) => "23503",
        (ffi::SQLITE_CONSTRAINT_CHECK, _) => "23514",
        (_, ffi::SQLITE_CONSTRAINT) => "23000",
        (_, ffi::SQLITE_MISMATCH) => "22018",
        (_, ffi::SQLITE_BUSY | ffi::SQLITE_LOCKED) => "HYT00",
        (_, ffi::SQLITE_CANTOPEN | ffi::SQLITE_NOTADB) => "08001",
        _ if text.starts_with("no such table") => "42S02",
        _ if text.starts_with("no such column") || text.contains(" has no column named ") => "42S22",
        _ if text.ends_with("already exists") => "42S01",
        _ if text.ends_with("syntax error") || text.starts_with("ON CONFLICT clause") => "42000",
        _ => "HY000",
    };
    Box::new(DatabaseFault { state: state.into(), native_error: code.into(), text })
}
