//! Database statements: building the request, and turning the reply into trees, values and SQL indicators.

use std::borrow::Cow;

use esql_runtime::domain::DomainId;
use esql_runtime::exception::SqlStatus;
use esql_runtime::{Exception, ExceptionKind, Result, Text, Value, field_type};
use esql_stdlib::operators;

use super::paths::text;
use super::registers::Registers;
use super::{Cursor, Vm};
use crate::bytecode::{Bound, DatabaseOp, Fetched, FieldReg, NEXT_TABLE, NameKind, Operand, SqlOp, SqlPiece};
use crate::sql_name::write_name;
use crate::{DatabaseAction, DatabaseReply, DatabaseRequest, Host, Rows, Sql};

/// What the last database statement left for SQLSTATE and its kin, if it failed and did not throw.
pub(super) type Indicators = Option<Box<SqlStatus>>;

impl Vm {
    #[inline(never)]
    pub(super) fn database(
        &mut self,
        host: &mut dyn Host,
        registers: &mut Registers,
        indicators: &mut Indicators,
        op: &DatabaseOp,
    ) -> Result<()> {
        let action = match op {
            DatabaseOp::Sql(op) => return self.sql(host, registers, indicators, op),
            DatabaseOp::Procedure(op) => return self.stored_procedure(host, registers, indicators, op),
            DatabaseOp::Commit => DatabaseAction::Commit,
            DatabaseOp::Rollback => DatabaseAction::Rollback,
        };
        send(host, indicators, None, action).map(drop)
    }

    fn sql(
        &mut self,
        host: &mut dyn Host,
        registers: &Registers,
        indicators: &mut Indicators,
        op: &SqlOp,
    ) -> Result<()> {
        let mut values = Vec::with_capacity(op.values.len());
        for bound in &op.values {
            match *bound {
                Bound::Value(value) => values.push(registers.get(value).clone()),
                Bound::Children(list) => values.extend(self.child_values(list)),
            }
        }
        let (sql, source) = (self.sql_text(registers, &op.text)?, optional_name(registers, op.source)?);
        let reply =
            send(host, indicators, source, DatabaseAction::Sql(Sql { kind: op.kind, text: &sql, values: &values }))?;
        let Some(dst) = op.rows else { return Ok(()) };
        self.set_rows(registers, dst, reply.and_then(|reply| reply.results.into_iter().next()), &op.tables)
    }

    fn child_values(&self, list: FieldReg) -> impl Iterator<Item = Value> {
        let list = self.tree.resolve(self.cursor(list).field);
        list.into_iter()
            .flat_map(|list| self.tree.resident_children(list))
            .map(|child| self.tree.own_value(child).clone())
    }

    fn sql_text<'o>(&self, registers: &Registers, pieces: &'o [SqlPiece]) -> Result<Cow<'o, str>> {
        if let [SqlPiece::Text(whole)] = pieces {
            return Ok(whole.into());
        }
        let mut sql = String::new();
        for piece in pieces {
            match *piece {
                SqlPiece::Text(ref text) => sql.push_str(text),
                SqlPiece::Name(kind, name) => {
                    let what = if kind == NameKind::Column { "a column's name" } else { "a schema's or table's name" };
                    write_name(&mut sql, kind, &text(registers.get(name), what)?)?
                }
                SqlPiece::Truth(condition) => {
                    sql.push_str(match operators::truth("WHERE", registers.get(condition))? {
                        Some(true) => "1 = 1",
                        Some(false) => "1 = 0",
                        None => "1 = NULLIF(1, 1)",
                    })
                }
                SqlPiece::Members(list) => match self.child_values(list).count() {
                    // SQL has no empty list.
                    0 => sql.push_str(" IS NULL AND 1 = 0"),
                    count => sql.extend([" IN (?", &", ?".repeat(count - 1), ")"]),
                },
                SqlPiece::Passed(statement) => sql.push_str(&text(registers.get(statement), "PASSTHRU's statement")?),
            }
        }
        Ok(sql.into())
    }

    /// `dst =` a new tree with a child for each row. A NULL is a field with no value.
    pub(super) fn set_rows(
        &mut self,
        registers: &Registers,
        dst: FieldReg,
        rows: Option<Rows>,
        tables: &[Fetched],
    ) -> Result<()> {
        self.safe_point();
        let root = self.tree.new_root(DomainId::NONE);
        self.set_cursor(dst, Cursor::at(&self.tree, root, false));
        let Some(rows) = rows.filter(|rows| !rows.values.is_empty() && !rows.columns.is_empty()) else { return Ok(()) };
        let tree = &mut self.tree;
        let layout = lay_out(registers, &rows.columns, tables)?;
        let layout: Vec<_> =
            layout.iter().map(|column| column.as_ref().map(|(table, name)| (*table, tree.plain_name(name)))).collect();
        let (row_name, mut parents) = (tree.plain_name("Row"), vec![root; tables.len().max(1)]);
        for (place, value) in rows.values.into_iter().enumerate() {
            if place % layout.len() == 0 {
                let row = tree.append(root, row_name, field_type::NAME);
                parents.fill_with(|| if tables.len() > 1 { tree.append(row, row_name, field_type::NAME) } else { row });
            }
            if let Some((table, name)) = layout[place % layout.len()] {
                let field = tree.append(parents[table], name, field_type::NAME);
                tree.assign(field, value);
            }
        }
        Ok(())
    }
}

/// The table and the field name of each column. A column that ESQL names is spelt as it is there.
fn lay_out(registers: &Registers, mut columns: &[Text], tables: &[Fetched]) -> Result<Vec<Option<(usize, Text)>>> {
    let mut layout = Vec::with_capacity(columns.len());
    let whole = [Fetched::default()];
    for (place, table) in if tables.is_empty() { &whole } else { tables }.iter().enumerate() {
        let count = match table.all {
            _ if place + 1 >= tables.len() => None,
            true => columns.iter().position(|column| column.eq_ignore_ascii_case(NEXT_TABLE)),
            false => Some(table.names.len()),
        };
        let (own, rest) = columns.split_at(count.unwrap_or(usize::MAX).min(columns.len()));
        let start = layout.len();
        layout.extend(own.iter().map(|column| Some((place, column.clone()))));
        for (asked_at, &name) in table.names.iter().enumerate() {
            let name = text(registers.get(name), "a column's name")?;
            let is_it = |column: &Text| column.eq_ignore_ascii_case(&name);
            let in_place = (!table.all && own.len() == table.names.len()).then_some(asked_at);
            if let Some(at) = in_place.filter(|&at| is_it(&own[at])).or_else(|| own.iter().position(is_it)).or(in_place)
            {
                layout[start + at] = Some((place, name));
            }
        }
        columns = rest;
        if let (true, [_separator, rest @ ..]) = (table.all, columns) {
            layout.push(None);
            columns = rest;
        }
    }
    Ok(layout)
}

/// The name of a data source or a schema. An empty one stands for the default.
pub(super) fn optional_name(registers: &Registers, name: Option<Operand>) -> Result<Option<Text>> {
    let name = registers.optional(name).map(|name| text(name, "a data source's or schema's name")).transpose()?;
    Ok(name.filter(|name| !name.is_empty()))
}

/// `None` if the database refused, and the node is set not to throw.
pub(super) fn send(
    host: &mut dyn Host,
    indicators: &mut Indicators,
    source: Option<Text>,
    action: DatabaseAction,
) -> Result<Option<DatabaseReply>> {
    *indicators = None;
    let settings = host.database_errors();
    let (reply, error) = match host.database(DatabaseRequest { source: source.as_deref(), action }) {
        Ok(mut reply) => match reply.warning.take().filter(|_| settings.warnings_are_errors) {
            Some(warning) => (Some(reply), warning.exception()),
            None => return Ok(Some(reply)),
        },
        Err(error) => (None, error),
    };
    if !settings.throw && error.kind == ExceptionKind::Database {
        *indicators = Some(Box::new(error.sql_status().clone()));
        return Ok(reply);
    }
    let statement = match action {
        DatabaseAction::Sql(sql) => sql.text,
        DatabaseAction::Procedure { name, .. } => name,
        DatabaseAction::Commit => "COMMIT",
        DatabaseAction::Rollback => "ROLLBACK",
    };
    // The bound values are left out, as they may be anyone's private data.
    let inserts = ["".into(), "".into(), source.unwrap_or_default().into(), statement.into(), "".into()];
    Err(Exception::recoverable(2519, format!("this SQL failed: {statement}")).with_inserts(inserts).caused_by(error))
}
