//! Database statements and routines that are not written in ESQL.

use esql_grammar::ast::{CallStatement, Expr, ExprKind, Passthru, Path, Routine, Select, Statement};

use super::builtins::unsupported;
use super::select::EachRow;
use super::{Compiler, Compiling};
use crate::bytecode::{ChunkId, FieldReg, Op};

impl<'s> Compiler<'s> {
    pub(super) fn is_table(&self, path: &Path) -> bool {
        path.root.text == "Database" && self.peek("Database").is_none()
    }

    /// Real modules assign such a list to one field, and mean its first row.
    pub(super) fn comes_from_database(&self, list: &Expr) -> bool {
        match &list.kind {
            ExprKind::Select(select) => select.sources.iter().any(|source| self.is_table(&source.path)),
            other => matches!(other, ExprKind::Passthru(_)),
        }
    }

    pub(super) fn is_stored_procedure(&self, routine: ChunkId, call: &CallStatement) -> bool {
        self.symbols.signature(routine).result_sets > 0 || call.database.is_some() || call.external_schema.is_some()
    }

    pub(super) fn database_statement(&mut self, _: &Statement) -> Compiling {
        self.no_database()
    }

    pub(super) fn stored_procedure_call(&mut self, _: ChunkId, _: &CallStatement) -> Compiling {
        self.no_database()
    }

    pub(super) fn for_each_database_row(&mut self, _: &Select, _: EachRow<'_, 's>) -> Compiling {
        self.no_database()
    }

    /// A field whose children are the rows.
    pub(super) fn passthru_rows(&mut self, _: &Passthru) -> Compiling<FieldReg> {
        self.no_database().map(|()| self.field_register())
    }

    pub(super) fn external_routine(&mut self, routine: &Routine) {
        self.emit(Op::Fail(unsupported(&format!("calling the external routine {}", routine.name.text))));
    }

    fn no_database(&mut self) -> Compiling {
        self.emit(Op::Fail(unsupported("using a database")));
        Ok(())
    }
}
