//! SELECT over trees, as nested loops, and the FOR predicate.

use esql_grammar::ast::{Expr, ExprKind, Ident, Select, Selection, Source, StepName};
use esql_runtime::Type;

use super::{Compiler, Compiling, Typed};
use crate::bytecode::{Aggregate, Binding, FieldReg, Op, Truths};

const AGGREGATES: [(&str, Aggregate); 4] =
    [("COUNT", Aggregate::Count), ("SUM", Aggregate::Sum), ("MIN", Aggregate::Minimum), ("MAX", Aggregate::Maximum)];

/// Compiles the code for one combination of rows, given the register of each source's row.
pub(super) type EachRow<'f, 's> = &'f mut dyn FnMut(&mut Compiler<'s>, &[FieldReg]) -> Compiling;

pub(super) fn is_aggregate(name: &str) -> bool {
    AGGREGATES.iter().any(|known| known.0 == name)
}

/// Without AS, a source goes by its last name.
pub(super) fn alias(source: &Source) -> Option<&Ident> {
    source.alias.as_ref().or(match source.path.steps.last().map(|step| &step.name) {
        Some(StepName::Named { name, .. }) => Some(name),
        Some(_) => None,
        None => Some(&source.path.root),
    })
}

impl<'s> Compiler<'s> {
    /// The function and its argument, if the one column of `select` is an aggregate.
    pub(super) fn aggregate<'e>(&self, select: &'e Select) -> Option<(Aggregate, &'e Expr)> {
        let only = match &select.selection {
            Selection::Columns(columns) if columns.len() == 1 => &columns[0].value,
            Selection::Item(item) => item,
            _ => return None,
        };
        let ExprKind::Call(call) = &only.kind else { return None };
        let (_, how) = AGGREGATES.iter().find(|known| known.0.eq_ignore_ascii_case(&call.name.text))?;
        let [argument] = &call.args[..] else { return None };
        call.schema.is_empty().then_some((*how, argument))
    }

    pub(super) fn select_value(&mut self, select: &Select, expr: &Expr) -> Compiling<Typed> {
        let Some((how, argument)) = self.aggregate(select) else { return self.first_value(expr) };
        if let Some(value) = self.database_aggregate(select, how, argument)? {
            return Ok(value);
        }
        let result = self.register();
        let mark = self.mark();
        let start = if how == Aggregate::Count { self.constant(0) } else { Typed::null() };
        self.emit(Op::Move { dst: result, src: start.operand });
        self.for_each_row(select, &mut |this, _| {
            let src = this.value(argument)?.operand;
            this.code.span = argument.span;
            this.emit(Op::Accumulate { result, how, src });
            Ok(())
        })?;
        self.release(mark);
        Ok(Typed::in_register(result, start.data_type))
    }

    /// Compiles `each` for the combinations of rows that pass WHERE.
    pub(super) fn for_each_row(&mut self, select: &Select, each: EachRow<'_, 's>) -> Compiling {
        if select.sources.iter().any(|source| self.is_table(&source.path)) {
            return self.for_each_database_row(select, each);
        }
        self.for_each_combination(&select.sources, select.filter.as_ref(), &mut Vec::new(), each)
    }

    /// Loops over `sources`, the first slowest, inside the loops whose rows are in `rows`.
    pub(super) fn for_each_combination(
        &mut self,
        sources: &[Source],
        filter: Option<&Expr>,
        rows: &mut Vec<FieldReg>,
        each: EachRow<'_, 's>,
    ) -> Compiling {
        let Some((source, later)) = sources.split_first() else {
            let rejected = self.label();
            filter.map_or(Ok(()), |filter| self.jump_if(filter, Truths::NOT_TRUE, rejected))?;
            each(self, rows)?;
            self.place(rejected);
            return Ok(());
        };
        let (locals, outer_row) = (self.scope.locals.len(), self.scope.row);
        let join = filter.and_then(|filter| self.plan_join(source, later, filter));
        let compiled = self.for_each_field(&source.path, join, &mut |this, row| {
            alias(source).inspect(|alias| this.bind(alias, Binding::Reference(row)));
            this.scope.row = Some(row);
            rows.push(row);
            this.for_each_combination(later, filter, rows, each)
        });
        self.scope.locals.truncate(locals);
        self.scope.row = outer_row;
        compiled
    }

    /// FOR ALL is the AND of the condition over the rows, and FOR ANY its OR.
    pub(super) fn quantified(&mut self, all: bool, sources: &[Source], condition: &Expr) -> Compiling<Typed> {
        let (dst, done) = (self.register(), self.label());
        let (mark, src) = (self.mark(), self.constant(all).operand);
        self.emit(Op::Move { dst, src });
        self.for_each_combination(sources, None, &mut Vec::new(), &mut |this, _| {
            let (a, b) = (dst.into(), this.value(condition)?.operand);
            this.emit(if all { Op::And { dst, a, b } } else { Op::Or { dst, a, b } });
            this.emit(Op::JumpIf { on: if all { Truths::FALSE } else { Truths::TRUE }, cond: a, to: done });
            Ok(())
        })?;
        self.place(done);
        self.release(mark);
        Ok(Typed::in_register(dst, Some(Type::Boolean)))
    }
}
