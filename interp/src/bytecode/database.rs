//! The instructions that reach a database or an external routine.

use std::sync::Arc;

use super::{FieldReg, Operand, Reg};
use crate::{ExternalRoutine, SqlKind};

/// The column that ends a `T1.*` when another table's columns follow.
pub const NEXT_TABLE: &str = "ESQL_NEXT_TABLE";

#[derive(Debug)]
pub enum DatabaseOp {
    Sql(SqlOp),
    Procedure(ProcedureOp),
    Commit,
    Rollback,
}

#[derive(Debug)]
pub struct SqlOp {
    pub kind: SqlKind,
    pub source: Option<Operand>,
    pub text: Vec<SqlPiece>,
    /// One for each `?`, in order.
    pub values: Vec<Bound>,
    /// Gets a new tree, whose children are the rows.
    pub rows: Option<FieldReg>,
    /// The tables whose columns are fetched. If there are several, each row has a child for each.
    pub tables: Vec<Fetched>,
}

/// Only `Passed` puts a computed value into SQL as it is.
#[derive(Clone, Debug)]
pub enum SqlPiece {
    Text(String),
    Name(NameKind, Operand),
    /// A condition that is always TRUE, FALSE or UNKNOWN. Not every database can bind a BOOLEAN.
    Truth(Operand),
    /// ` IN (?, ?)`, with a marker for each child of the field.
    Members(FieldReg),
    /// The statement given to PASSTHRU.
    Passed(Operand),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameKind {
    /// Written with a dot after it, or not at all if it is empty.
    Schema,
    /// A table or a procedure, which may bring its own schema.
    Object,
    Column,
}

#[derive(Debug)]
pub enum Bound {
    Value(Operand),
    Children(FieldReg),
}

/// The columns of one table in a result.
#[derive(Debug, Default)]
pub struct Fetched {
    /// As ESQL spells them. The database may give them another case.
    pub names: Vec<Operand>,
    /// Whether it is `T1.*`, which then has the named ones among its columns.
    pub all: bool,
}

/// The arguments are in the registers from `values` on, where OUT values are put back.
#[derive(Debug)]
pub struct ProcedureOp {
    pub routine: Arc<ExternalRoutine>,
    pub source: Option<Operand>,
    /// Replaces that of the external name.
    pub schema: Option<Operand>,
    pub dst: Reg,
    pub values: Reg,
    /// Each gets a new tree, whose children are the rows of a result set.
    pub results: Vec<FieldReg>,
}

/// The whole body of a Java or .NET routine. The arguments are the first registers, and the fields from `fields` on.
#[derive(Debug)]
pub struct MethodOp {
    pub routine: Arc<ExternalRoutine>,
    pub dst: Reg,
    pub fields: FieldReg,
}
