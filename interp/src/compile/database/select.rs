//! SELECT with tables among its sources.
//!
//! Neighbouring tables of one data source make one query, which takes the terms of the WHERE that have SQL. It fetches
//! the columns that the rest uses into a tree, and from there on it is a SELECT over trees. Trees that stand before a
//! table are looped over outside its query, so their values are bound.

use esql_grammar::ast::{BinaryOperator, Expr, ExprKind, Select, Selection, Source};
use esql_runtime::Type;

use super::sql::{Piece, Pieces};
use super::translate::{Query, Use};
use crate::SqlKind;
use crate::bytecode::{
    Aggregate, Binding, DatabaseOp, Fetched, FieldPath, FieldReg, NEXT_TABLE, NameKind, Op, SqlOp, Step, StepIndex,
};
use crate::compile::operator::chain;
use crate::compile::select::{EachRow, alias};
use crate::compile::{Compiler, Compiling, Typed};

fn terms(select: &Select) -> Vec<&Expr> {
    select.filter.as_ref().map_or(Vec::new(), |filter| chain(BinaryOperator::And, filter))
}

impl<'s> Compiler<'s> {
    pub(in crate::compile) fn for_each_database_row(&mut self, select: &Select, each: EachRow<'_, 's>) -> Compiling {
        self.for_each_joined(select, &select.sources, &terms(select), &[], each)
    }

    /// Loops over `sources`, inside the loops whose rows are `outer`. `terms` have yet to be tested.
    fn for_each_joined<'e>(
        &mut self,
        select: &'e Select,
        sources: &'e [Source],
        terms: &[&'e Expr],
        outer: &[FieldReg],
        each: EachRow<'_, 's>,
    ) -> Compiling {
        let (trees, rest) = sources.split_at(sources.iter().take_while(|source| !self.is_table(&source.path)).count());
        let Some(first) = rest.first() else {
            let filter = terms.iter().map(|&term| term.clone()).reduce(|left, right| {
                let span = left.span.to(right.span);
                Expr::new(ExprKind::Binary(BinaryOperator::And, Box::new(left), Box::new(right)), span)
            });
            return self.for_each_combination(trees, filter.as_ref(), &mut outer.to_vec(), each);
        };
        if !trees.is_empty() {
            return self.for_each_combination(trees, None, &mut outer.to_vec(), &mut |this, rows| {
                this.for_each_joined(select, rest, terms, rows, each)
            });
        }
        let count = rest.iter().take_while(|source| self.shares_source(&first.path, &source.path)).count();
        let (tables, later) = rest.split_at(count);
        let mut query = Query::new(&first.path, Vec::new(), later);
        let mut from = query.add_tables(tables);
        let unsent = self.add_where(&query, terms, &mut from);
        let uses = self.columns_used(&query, select, &unsent, later);
        let result = self.fetch(&query, &uses, from)?;

        let (locals, outer_row) = (self.scope.locals.len(), self.scope.row);
        let compiled = self.for_each_child(result.into(), Step::any(StepIndex::First), None, &mut |this, row| {
            let mut rows = outer.to_vec();
            for (table, place) in tables.iter().zip(1..) {
                let index = StepIndex::FromStart(this.constant(place).operand);
                let own = FieldPath { base: row, steps: [Step::any(index)].into() };
                let row = if count == 1 { row } else { this.find(own) };
                alias(table).inspect(|alias| this.bind(alias, Binding::Reference(row)));
                this.scope.row = Some(row);
                rows.push(row);
            }
            this.for_each_joined(select, later, &unsent, &rows, each)
        });
        self.scope.locals.truncate(locals);
        self.scope.row = outer_row;
        compiled
    }

    /// Adds the terms that have SQL, and gives the others.
    fn add_where<'e>(&mut self, query: &Query<'e>, terms: &[&'e Expr], sql: &mut Pieces<'e>) -> Vec<&'e Expr> {
        let (mut before, mut unsent) = (" WHERE ", Vec::new());
        for &term in terms {
            let mut condition = Pieces::from(before);
            if self.translate_as(Piece::Truth, query, term, &mut condition).is_ok() {
                sql.append(condition);
                before = " AND ";
            } else {
                unsent.push(term);
            }
        }
        unsent
    }

    /// What the code that runs for each row needs of it.
    fn columns_used<'e>(
        &mut self,
        query: &Query<'e>,
        select: &'e Select,
        unsent: &[&'e Expr],
        later: &'e [Source],
    ) -> Vec<Use<'e>> {
        let mut exprs = Vec::new();
        match &select.selection {
            Selection::All => {}
            Selection::Item(item) => exprs.push(item),
            Selection::Columns(columns) => {
                for column in columns {
                    exprs.push(&column.value);
                    column.alias.iter().for_each(|step| step.for_each_expr(&mut |expr| exprs.push(expr)));
                }
            }
        }
        exprs.extend(unsent);
        later.iter().for_each(|source| source.path.for_each_expr(&mut |expr| exprs.push(expr)));
        let mut uses: Vec<_> = exprs.into_iter().flat_map(|expr| self.uses_of(query, expr)).collect();
        if matches!(select.selection, Selection::All) {
            uses.extend((0..query.tables.len()).map(|table| Use::Row { table }));
        }
        uses
    }

    /// Emits the query, and gives the field whose children are its rows.
    fn fetch<'e>(&mut self, query: &Query<'e>, uses: &[Use<'e>], from: Pieces<'e>) -> Compiling<FieldReg> {
        let rows = self.field_register();
        let (mark, last) = (self.mark(), query.tables.len() - 1);
        let (mut columns, mut tables) = (Vec::new(), Vec::new());
        for (place, table) in query.tables.iter().enumerate() {
            let all = uses.iter().any(|used| matches!(used, &Use::Row { table } if table == place));
            let mut names = Vec::new();
            for &used in uses {
                let name = match used {
                    Use::Column { table, step } if table == place => self.step_name(step)?,
                    Use::Bare(name) if place == last => self.constant(name.text.as_str()).operand,
                    _ => continue,
                };
                let spelling = self.constant_value(name);
                if spelling.is_some() && names.iter().any(|&known| self.constant_value(known) == spelling) {
                    continue;
                }
                names.push(name);
                if let Some(mut column) = query.column(used).filter(|_| !all) {
                    // Its name has just been computed.
                    column.0.pop();
                    column.push(Piece::Ready(self.name_piece(NameKind::Column, name)));
                    columns.push(column);
                }
            }
            if all {
                let mut star = table.qualifier.clone();
                star.text(&if place == last { ".*".into() } else { format!(".*, 0 AS {NEXT_TABLE}") });
                columns.push(star);
            }
            tables.push(Fetched { names, all });
        }
        let mut sql = Pieces::from(if columns.is_empty() { "SELECT 1" } else { "SELECT " });
        sql.separated(", ", columns, Pieces::append);
        sql.append(from);
        let op = SqlOp { rows: Some(rows), tables, ..self.sql_op(SqlKind::Select, query.first, sql)? };
        self.emit(Op::Database(Box::new(DatabaseOp::Sql(op))));
        self.release(mark);
        Ok(rows)
    }

    /// Leaves an aggregate to the database, if all of its SELECT has SQL.
    pub(in crate::compile) fn database_aggregate(
        &mut self,
        select: &Select,
        how: Aggregate,
        argument: &Expr,
    ) -> Compiling<Option<Typed>> {
        let first = &select.sources[0].path;
        if !select.sources.iter().all(|source| self.shares_source(first, &source.path)) {
            return Ok(None);
        }
        let mut query = Query::new(first, Vec::new(), &[]);
        let from = query.add_tables(&select.sources);
        let mut sql = Pieces::from(match how {
            Aggregate::Count => "SELECT COUNT(",
            Aggregate::Sum => "SELECT SUM(",
            Aggregate::Minimum => "SELECT MIN(",
            Aggregate::Maximum => "SELECT MAX(",
        });
        if how == Aggregate::Count && matches!(argument.kind, ExprKind::Literal(esql_grammar::ast::Literal::Integer(_)))
        {
            sql.text("*");
        } else if self.is_free(&query, argument) || self.translate_as(Piece::Value, &query, argument, &mut sql).is_err()
        {
            return Ok(None);
        }
        sql.text(")");
        sql.append(from);
        if !self.add_where(&query, &terms(select), &mut sql).is_empty() {
            return Ok(None);
        }
        let (mark, rows) = (self.mark(), self.field_register());
        let op = SqlOp { rows: Some(rows), ..self.sql_op(SqlKind::Select, first, sql)? };
        self.emit(Op::Database(Box::new(DatabaseOp::Sql(op))));
        let path = FieldPath { base: rows, steps: vec![Step::any(StepIndex::First); 2].into() };
        let value = self.result(mark, None, |dst| Op::Read { dst, path });
        // Oracle counts in DECIMAL.
        Ok(Some(if how == Aggregate::Count { self.convert(value, Type::Integer, mark) } else { value }))
    }
}
