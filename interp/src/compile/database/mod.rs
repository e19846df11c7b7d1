//! Database statements, and routines that are not written in ESQL. All become calls on the host.
//!
//! SQL is put together from fixed text, quoted names and `?` markers. Whatever involves no column is computed in ESQL.

mod routine;
mod select;
mod sql;
mod translate;

use esql_grammar::ast::{Expr, ExprKind, Ident, Passthru, Path, Source, Statement, StatementKind};

pub(super) use self::routine::describe_external;
use self::sql::{Piece, Pieces};
use self::translate::{Query, Table};
use super::builtins::unsupported;
use super::list::Shape;
use super::select::alias;
use super::{Compiler, Compiling};
use crate::SqlKind;
use crate::bytecode::{Bound, DatabaseOp, FieldReg, Op, SqlOp, SqlPiece};

impl Compiler<'_> {
    /// Published modules also write `DataSource`.
    pub(super) fn is_table(&self, path: &Path) -> bool {
        matches!(path.root.text.as_str(), "Database" | "DataSource") && self.peek(&path.root.text).is_none()
    }

    /// Real modules assign such a list to one field, and mean its first row.
    pub(super) fn comes_from_database(&self, list: &Expr) -> bool {
        match &list.kind {
            ExprKind::Select(select) => select.sources.iter().any(|source| self.is_table(&source.path)),
            other => matches!(other, ExprKind::Passthru(_)),
        }
    }

    pub(super) fn database_statement(&mut self, statement: &Statement) -> Compiling {
        let op = match &statement.kind {
            StatementKind::Insert { table, columns, values } => DatabaseOp::Sql(self.insert(table, columns, values)?),
            StatementKind::Update { table, assignments, filter } => return self.change(table, assignments, filter),
            StatementKind::DeleteFrom { table, filter } => return self.change(table, &[], filter),
            StatementKind::Passthru(passthru) => DatabaseOp::Sql(self.passthru(passthru)?),
            StatementKind::Commit => DatabaseOp::Commit,
            _ => DatabaseOp::Rollback,
        };
        self.emit(Op::Database(Box::new(op)));
        Ok(())
    }

    fn insert(&mut self, table: &Path, columns: &[Ident], values: &[Expr]) -> Compiling<SqlOp> {
        let mut sql = Pieces::from("INSERT INTO ");
        sql.push(Piece::Table(table));
        if !columns.is_empty() {
            sql.text(" (");
            sql.separated(", ", columns, |sql, column| sql.push(Piece::Column(column)));
            sql.text(")");
        }
        sql.text(" VALUES (");
        sql.separated(", ", values, |sql, value| sql.push(Piece::Value(value)));
        sql.text(")");
        self.sql_op(SqlKind::Insert, table, sql)
    }

    /// An UPDATE, or with no assignments a DELETE. Databases disagree on aliases here, so the table's name is used.
    fn change(&mut self, source: &Source, assignments: &[(Ident, Expr)], filter: &Option<Expr>) -> Compiling {
        let name = Pieces(self.table_name(&source.path)?.into_iter().map(Piece::Ready).collect());
        let query = &Query::new(&source.path, vec![Table { alias: alias(source), qualifier: name.clone() }], &[]);
        let (kind, start) =
            if assignments.is_empty() { (SqlKind::Delete, "DELETE FROM ") } else { (SqlKind::Update, "UPDATE ") };
        let mut sql = Pieces::from(start);
        sql.append(name);
        let mut unsent = None;
        for (place, (column, value)) in assignments.iter().enumerate() {
            sql.text(if place == 0 { " SET " } else { ", " });
            sql.push(Piece::Column(column));
            sql.text(" = ");
            unsent = unsent.or(self.translate_as(Piece::Value, query, value, &mut sql).err());
        }
        if let Some(filter) = filter {
            sql.text(" WHERE ");
            unsent = unsent.or(self.translate_as(Piece::Truth, query, filter, &mut sql).err());
        }
        if let Some(span) = unsent {
            let what = format!("{} has no portable SQL, so outside a SELECT or PASSTHRU it", self.source_text(span));
            self.always_fails(span, "no-sql", unsupported(&what));
            return Ok(());
        }
        let op = self.sql_op(kind, &source.path, sql)?;
        self.emit(Op::Database(Box::new(DatabaseOp::Sql(op))));
        Ok(())
    }

    /// A field whose children are the rows.
    pub(super) fn passthru_rows(&mut self, passthru: &Passthru) -> Compiling<FieldReg> {
        let rows = self.field_register();
        let mark = self.mark();
        let op = SqlOp { rows: Some(rows), ..self.passthru(passthru)? };
        self.emit(Op::Database(Box::new(DatabaseOp::Sql(op))));
        self.release(mark);
        Ok(rows)
    }

    fn passthru(&mut self, passthru: &Passthru) -> Compiling<SqlOp> {
        let text = vec![SqlPiece::Passed(self.stable_value(&passthru.sql)?.operand)];
        let source = match passthru.database.as_ref().map(|path| (path, &path.steps[..])) {
            None => None,
            Some((path, [] | [_])) if self.is_table(path) => self.optional_name(path.steps.first())?,
            Some((path, _)) => return Err(self.error(path.span, "bad-table", "TO takes Database.source")),
        };
        let mut values = Vec::new();
        for value in &passthru.values {
            values.push(match self.shape(value) {
                Shape::List => Bound::Children(self.member_values(std::slice::from_ref(value))?),
                _ => Bound::Value(self.stable_value(value)?.operand),
            });
        }
        Ok(SqlOp { kind: SqlKind::Passthru, source, text, values, rows: None, tables: Vec::new() })
    }
}
