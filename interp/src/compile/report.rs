//! PROPAGATE, and the clauses that THROW and LOG share.

use esql_grammar::Span;
use esql_grammar::ast::{Expr, ModuleKind, Propagate, Report};

use super::{Compiler, Compiling};
use crate::bytecode::{FieldReg, Op, PropagateOp, ReportOp};

impl Compiler<'_> {
    pub(super) fn propagate(&mut self, propagate: &Propagate, span: Span) -> Compiling {
        if self.module_kind() == Some(ModuleKind::Filter) {
            return Err(self.error(
                span,
                "misplaced-propagate",
                "a Filter module cannot PROPAGATE; its RETURN chooses the terminal",
            ));
        }
        let op = PropagateOp {
            terminal: self.optional(propagate.terminal.as_ref())?,
            label: self.optional(propagate.label.as_ref())?,
            local_environment: self.propagated_tree(propagate.environment.as_ref())?,
            message: self.propagated_tree(propagate.message.as_ref())?,
            exception_list: self.propagated_tree(propagate.exception.as_ref())?,
            clear: !propagate.delete_none,
        };
        self.emit(Op::Propagate(Box::new(op)));
        Ok(())
    }

    fn propagated_tree(&mut self, tree: Option<&Expr>) -> Compiling<Option<FieldReg>> {
        tree.map(|tree| self.field_argument(tree)).transpose()
    }

    pub(super) fn report(&mut self, report: &Report) -> Compiling<Box<ReportOp>> {
        Ok(Box::new(ReportOp {
            severity: self.optional(report.severity.as_ref())?,
            catalog: self.optional(report.catalog.as_ref())?,
            number: self.optional(report.message.as_ref())?,
            values: self.operand_list(&report.values)?,
        }))
    }
}
