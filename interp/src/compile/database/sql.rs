//! SQL whose computed parts are still syntax, and compiling those parts.

use esql_grammar::ast::{Expr, FieldPart, Ident, Index, Path, Step, StepName};
use esql_runtime::Value;

use crate::SqlKind;
use crate::bytecode::{self, Binding, Bound, FieldReg, NameKind, Op, Operand, Role, SqlOp, SqlPiece, StepIndex};
use crate::compile::path::variable;
use crate::compile::{Compiler, Compiling};
use crate::sql_name::write_name;

#[derive(Clone)]
pub(super) enum Piece<'e> {
    Ready(SqlPiece),
    Table(&'e Path),
    Column(&'e Ident),
    /// A column's name that may be computed.
    Step(&'e Step),
    Value(&'e Expr),
    Truth(&'e Expr),
    Members(&'e [Expr]),
}

#[derive(Clone, Default)]
pub(super) struct Pieces<'e>(pub Vec<Piece<'e>>);

impl From<&str> for Pieces<'_> {
    fn from(text: &str) -> Self {
        Self(vec![Piece::Ready(SqlPiece::Text(text.into()))])
    }
}

impl<'e> Pieces<'e> {
    pub fn push(&mut self, piece: Piece<'e>) {
        self.0.push(piece);
    }

    pub fn text(&mut self, text: &str) {
        self.append(text.into());
    }

    pub fn append(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn separated<T>(&mut self, by: &str, items: impl IntoIterator<Item = T>, mut each: impl FnMut(&mut Self, T)) {
        for (place, item) in items.into_iter().enumerate() {
            self.text(if place == 0 { "" } else { by });
            each(self, item);
        }
    }
}

/// The step of `Database.source.schema.table` that names the source.
pub(super) fn source_step(table: &Path) -> Option<&Step> {
    table.steps.first().filter(|_| table.steps.len() == 3)
}

impl Compiler<'_> {
    /// Computes the names and values of a statement on the data source of `table`. Their registers stay taken.
    pub(super) fn sql_op(&mut self, kind: SqlKind, table: &Path, sql: Pieces) -> Compiling<SqlOp> {
        let source = self.optional_name(source_step(table))?;
        let (mut text, mut values) = (Vec::new(), Vec::new());
        for piece in sql.0 {
            let piece = match piece {
                Piece::Ready(piece) => piece,
                Piece::Table(path) => {
                    self.table_name(path)?.into_iter().for_each(|piece| add_piece(&mut text, piece));
                    continue;
                }
                Piece::Column(name) => {
                    let name = self.constant(name.text.as_str()).operand;
                    self.name_piece(NameKind::Column, name)
                }
                Piece::Step(step) => self.step_name(step).map(|name| self.name_piece(NameKind::Column, name))?,
                Piece::Value(value) => {
                    values.push(Bound::Value(self.stable_value(value)?.operand));
                    SqlPiece::Text("?".into())
                }
                Piece::Truth(condition) => SqlPiece::Truth(self.stable_value(condition)?.operand),
                Piece::Members(lists) => {
                    let members = self.member_values(lists)?;
                    values.push(Bound::Children(members));
                    SqlPiece::Members(members)
                }
            };
            add_piece(&mut text, piece);
        }
        Ok(SqlOp { kind, source, text, values, rows: None, tables: Vec::new() })
    }

    pub(super) fn table_name(&mut self, table: &Path) -> Compiling<Vec<SqlPiece>> {
        if !self.is_table(table) || !(1..=3).contains(&table.steps.len()) {
            let message = "a table is Database.table, Database.schema.table or Database.source.schema.table";
            return Err(self.error(table.span, "bad-table", message));
        }
        let steps = &table.steps[table.steps.len().saturating_sub(2)..];
        let kinds = &[NameKind::Schema, NameKind::Object][2 - steps.len()..];
        let piece = |(step, &kind)| self.step_name(step).map(|name| self.name_piece(kind, name));
        steps.iter().zip(kinds).map(piece).collect()
    }

    /// A constant name is written now. One that is no name throws only if its statement runs.
    pub(super) fn name_piece(&self, kind: NameKind, name: Operand) -> SqlPiece {
        let mut text = String::new();
        match self.constant_value(name) {
            Some(Value::Character(name)) if write_name(&mut text, kind, name).is_ok() => SqlPiece::Text(text),
            _ => SqlPiece::Name(kind, name),
        }
    }

    pub(super) fn optional_name(&mut self, step: Option<&Step>) -> Compiling<Option<Operand>> {
        step.map(|step| self.step_name(step)).transpose()
    }

    pub(super) fn step_name(&mut self, step: &Step) -> Compiling<Operand> {
        let name = match &step.name {
            StepName::Named { name, quoted: false }
                if let Some((Binding::Scalar { role: Role::Name, .. }, _)) = self.peek(&name.text) =>
            {
                self.path_value(&variable(name, Index::None))?
            }
            StepName::Named { name, .. } => self.constant(name.text.as_str()),
            StepName::Computed(name) => self.stable_value(name)?,
            StepName::Any | StepName::Omitted => {
                return Err(self.error(step.span, "bad-table", "a data source, a schema or a table needs a name"));
            }
        };
        Ok(name.operand)
    }

    /// A new tree with a child for the value of each member of the lists.
    pub(super) fn member_values(&mut self, lists: &[Expr]) -> Compiling<FieldReg> {
        let parent = self.field_register();
        self.emit(Op::NewRow { dst: parent });
        for list in lists {
            self.for_each_member(list, &mut |this, member| {
                let (src, field) = (this.member_value(member)?.operand, this.field_register());
                this.emit(Op::AddMember { dst: field, parent, step: bytecode::Step::any(StepIndex::First) });
                this.emit(Op::SetPart { field, part: FieldPart::Value, src });
                Ok(())
            })?;
        }
        Ok(parent)
    }
}

/// Neighbouring texts are joined, so that most statements are one piece and need no building.
fn add_piece(pieces: &mut Vec<SqlPiece>, piece: SqlPiece) {
    match (pieces.last_mut(), piece) {
        (Some(SqlPiece::Text(text)), SqlPiece::Text(more)) => text.push_str(&more),
        (_, piece) => pieces.push(piece),
    }
}
