//! A test's own class path and database, and what that should hold afterwards.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use esql_flow::database::{DataSources, Session};
use esql_flow::java::Java;
use esql_flow::locked;
use esql_flow::settings::Settings;
use esql_interp::{DatabaseAction, DatabaseRequest, Rows, Sql, SqlKind};
use esql_runtime::Value;

use super::bless::bare;
use super::case::{Content, Form};
use super::file::read_text;
use super::keys::{self, Item, Keys, Reading, fault};
use super::stubs::rows;

/// A query that is run once the module's transaction has ended, and the rows that it should find.
pub struct WantedRows {
    sql: String,
    rows: Rows,
}

/// Tests with the same class path share its classes.
pub fn java(class_path: &[PathBuf]) -> Arc<Java> {
    static LOADED: Mutex<BTreeMap<Vec<PathBuf>, Arc<Java>>> = Mutex::new(BTreeMap::new());
    let load = || {
        let mut settings = Settings::default();
        settings.java.class_path = class_path.to_vec();
        Java::new(&settings)
    };
    locked(&LOADED).entry(class_path.to_vec()).or_insert_with(load).clone()
}

/// A new SQLite database in memory, which stands for every data source. `None` if there are no scripts.
pub fn open(scripts: &[Content]) -> Result<Option<Session>, String> {
    let mut sql = String::new();
    for script in scripts {
        match &script.form {
            Form::File(path) => sql += &read_text(path).map_err(|error| error.to_string())?.0,
            Form::Text(text) => sql += text,
            Form::Hex(_) | Form::Like(_) => unreachable!("a script is read only as text or a file"),
        }
        sql += "\n;";
    }
    let sources = (!scripts.is_empty()).then(|| DataSources::fixture(&sql)).transpose();
    Ok(sources.map_err(|error| format!("database: {error}"))?.map(Session::new))
}

impl WantedRows {
    pub fn read<'a>(item: &'a Item<'a>) -> Reading<Self> {
        let keys = Keys::new(keys::table(item)?, &[&["sql", "rows"]])?;
        match (keys.text("sql")?, keys.read("rows", rows)?) {
            (Some(sql), Some(rows)) => Ok(Self { sql, rows }),
            _ => fault(item.span(), "`want_rows` needs both `sql` and `rows`"),
        }
    }

    /// Values are compared as text. Columns that no wanted row names are not compared.
    pub fn complaint(&self, session: &mut Session) -> Option<String> {
        let action = DatabaseAction::Sql(Sql { kind: SqlKind::Passthru, text: &self.sql, values: &[] });
        let found = match session.execute(DatabaseRequest { source: None, action }) {
            Ok(reply) => reply.results.into_iter().next().unwrap_or_default(),
            Err(error) => return Some(format!("`{}` failed: {}", self.sql, error.root_cause().text)),
        };
        let names = if self.rows.columns.is_empty() { &found.columns } else { &self.rows.columns };
        let spell = |rows: &Rows| -> Vec<String> {
            let cell = |row: &[Value], name: &str| {
                let place = rows.columns.iter().position(|column| column.eq_ignore_ascii_case(name));
                match place.map(|place| &row[place]) {
                    None => format!("no column {name}"),
                    Some(Value::Null) => format!("{name} is NULL"),
                    Some(value) => format!("{name} = {}", bare(value)),
                }
            };
            rows.iter().map(|row| names.iter().map(|name| cell(row, name)).collect::<Vec<_>>().join(", ")).collect()
        };
        let (wanted, found) = (spell(&self.rows), spell(&found));
        let place = (0..wanted.len().max(found.len())).find(|&place| wanted.get(place) != found.get(place))?;
        let [wanted, found] = [&wanted, &found].map(|rows| rows.get(place).map_or("no row", String::as_str));
        Some(format!("row {} of `{}`: expected {wanted}, and found {found}", place + 1, self.sql))
    }
}
