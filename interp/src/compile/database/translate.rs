//! Which columns an expression uses, and its SQL if databases agree on that. Nothing here emits code.

use esql_grammar::Span;
use esql_grammar::ast::{
    BinaryOperator, Case, Expr, ExprKind, Ident, Index, IsTest, Path, Select, Source, Step, StepName, UnaryOperator,
};

use super::sql::{Piece, Pieces, source_step};
use crate::compile::Compiler;
use crate::compile::list::Shape;
use crate::compile::select::alias;

/// Built-ins that SQL has under the same name.
const FUNCTIONS: [&str; 10] =
    ["UPPER", "LOWER", "TRIM", "LTRIM", "RTRIM", "LENGTH", "REPLACE", "COALESCE", "NULLIF", "ABS"];

/// The tables of one SQL statement.
#[derive(Clone)]
pub(super) struct Query<'e> {
    /// The first table, which gives the data source.
    pub first: &'e Path,
    pub tables: Vec<Table<'e>>,
    /// Where the tables of the innermost subquery start.
    own: usize,
    /// The sources that are looped over for each row of the result.
    later: &'e [Source],
}

#[derive(Clone)]
pub(super) struct Table<'e> {
    pub alias: Option<&'e Ident>,
    pub qualifier: Pieces<'e>,
}

#[derive(Clone, Copy)]
pub(super) enum Use<'e> {
    Column {
        table: usize,
        step: &'e Step,
    },
    /// A column with no alias before it.
    Bare(&'e Ident),
    Row {
        table: usize,
    },
    Later,
}

/// The error is the part that has no SQL.
pub(super) type Translating = Result<(), Span>;

impl<'e> Query<'e> {
    pub fn new(first: &'e Path, tables: Vec<Table<'e>>, later: &'e [Source]) -> Self {
        Self { first, tables, own: 0, later }
    }

    /// Adds tables, and gives their FROM clause. An ESQL alias may be a keyword of SQL, so they are numbered.
    pub fn add_tables(&mut self, sources: &'e [Source]) -> Pieces<'e> {
        self.own = self.tables.len();
        let mut from = Pieces::from(" FROM ");
        from.separated(", ", sources, |from, source| {
            let name = format!("T{}", self.tables.len() + 1);
            from.push(Piece::Table(&source.path));
            from.text(&format!(" {name}"));
            self.tables.push(Table { alias: alias(source), qualifier: name.as_str().into() });
        });
        from
    }

    /// `T1.name`. Among several tables, it is for the database to say whose a bare column is.
    pub fn column(&self, used: Use<'e>) -> Option<Pieces<'e>> {
        let (table, name) = match used {
            Use::Column { table, step } => (table, Piece::Step(step)),
            Use::Bare(name) if self.own + 1 == self.tables.len() => (self.own, Piece::Column(name)),
            Use::Bare(name) => return Some(Pieces(vec![Piece::Column(name)])),
            Use::Row { .. } | Use::Later => return None,
        };
        let mut column = self.tables[table].qualifier.clone();
        column.text(".");
        column.push(name);
        Some(column)
    }
}

impl Compiler<'_> {
    /// Whether `path` is a table in the same data source as `first`.
    pub(super) fn shares_source(&self, first: &Path, path: &Path) -> bool {
        let source = |table| source_step(table).map(|step| self.source_text(step.span));
        self.is_table(path) && source(first) == source(path)
    }

    pub(super) fn uses_of<'e>(&mut self, query: &Query<'e>, expr: &'e Expr) -> Vec<Use<'e>> {
        let (mut uses, mut pending) = (Vec::new(), vec![(expr, Vec::new(), false)]);
        while let Some((expr, mut hidden, mut nested)) = pending.pop() {
            let (path, sources) = match &expr.kind {
                ExprKind::Path(path) => (Some(path), &[][..]),
                ExprKind::Select(select) => (None, &select.sources[..]),
                ExprKind::Quantified { sources, .. } => (None, &sources[..]),
                _ => (None, &[][..]),
            };
            nested |= !sources.is_empty();
            let paths = path.into_iter().chain(sources.iter().map(|source| &source.path));
            let visible = paths.filter(|path| !hidden.contains(&&path.root.text));
            uses.extend(visible.filter_map(|path| self.use_by(query, path, nested)));
            hidden.extend(sources.iter().filter_map(alias).map(|alias| &alias.text));
            let first = pending.len();
            expr.for_each_child(&mut |child| pending.push((child, hidden.clone(), nested)));
            pending[first..].reverse();
        }
        uses
    }

    /// A name that means nothing else is a column of the last source, but in a `nested` SELECT it is that one's.
    fn use_by<'e>(&mut self, query: &Query<'e>, path: &'e Path, nested: bool) -> Option<Use<'e>> {
        let is_root = |alias: Option<&Ident>| alias.is_some_and(|alias| alias.text == path.root.text);
        if query.later.iter().any(|source| is_root(alias(source))) {
            return Some(Use::Later);
        }
        if let Some(table) = query.tables.iter().rposition(|table| is_root(table.alias)) {
            return Some(match path.steps.first().map(|step| (step, &step.name)) {
                Some((step, StepName::Named { .. })) => Use::Column { table, step },
                Some((step, StepName::Computed(name))) if self.is_free(query, name) => Use::Column { table, step },
                _ => Use::Row { table },
            });
        }
        let outer_row = self.scope.row.take();
        let is_unknown = !nested && self.try_resolve(path).is_none();
        self.scope.row = outer_row;
        is_unknown.then_some(if query.later.is_empty() { Use::Bare(&path.root) } else { Use::Later })
    }

    /// Whether an expression can be computed before the statement is sent.
    pub(super) fn is_free<'e>(&mut self, query: &Query<'e>, expr: &'e Expr) -> bool {
        self.uses_of(query, expr).is_empty()
    }

    /// `computed` makes the piece for an expression that involves no column: `Piece::Value` or `Piece::Truth`.
    pub(super) fn translate_as<'e>(
        &mut self,
        computed: fn(&'e Expr) -> Piece<'e>,
        query: &Query<'e>,
        expr: &'e Expr,
        sql: &mut Pieces<'e>,
    ) -> Translating {
        if self.is_free(query, expr) {
            sql.push(computed(expr));
            return Ok(());
        }
        self.translate(query, expr, sql)
    }

    /// Writes each value after its text.
    fn translate_values<'e, 't>(
        &mut self,
        query: &Query<'e>,
        values: impl IntoIterator<Item = (&'t str, &'e Expr)>,
        sql: &mut Pieces<'e>,
    ) -> Translating {
        for (before, value) in values {
            sql.text(before);
            self.translate_as(Piece::Value, query, value, sql)?;
        }
        Ok(())
    }

    /// An expression that involves a column. Each operator gets its own brackets.
    fn translate<'e>(&mut self, query: &Query<'e>, expr: &'e Expr, sql: &mut Pieces<'e>) -> Translating {
        let opening = |negated: &bool| if *negated { "NOT (" } else { "(" };
        let listed = |first, values: &'e [Expr]| std::iter::once(first).chain(std::iter::repeat(", ")).zip(values);
        match &expr.kind {
            ExprKind::Path(path) => {
                let used = self.use_by(query, path, false).filter(|used| match (used, &path.steps[..]) {
                    (Use::Column { .. }, [step]) => matches!(step.index, Index::None),
                    (_, steps) => steps.is_empty(),
                });
                sql.append(used.and_then(|used| query.column(used)).ok_or(expr.span)?);
                return Ok(());
            }
            ExprKind::Unary(UnaryOperator::Not, condition) => {
                sql.text("NOT (");
                self.translate(query, condition, sql)?;
            }
            ExprKind::Unary(UnaryOperator::Minus, value) => self.translate_values(query, [("(-", &**value)], sql)?,
            ExprKind::Binary(operator @ (BinaryOperator::And | BinaryOperator::Or), left, right) => {
                for (before, condition) in [("(", left), (spelling(*operator), right)] {
                    sql.text(before);
                    self.translate_as(Piece::Truth, query, condition, sql)?;
                }
            }
            ExprKind::Binary(operator, left, right) if !self.compares_lists(left, right) => {
                self.translate_values(query, [("(", &**left), (spelling(*operator), right)], sql)?
            }
            ExprKind::Between { negated, symmetric: false, value, low, high } => {
                self.translate_values(query, [(opening(negated), &**value), (" BETWEEN ", low), (" AND ", high)], sql)?
            }
            ExprKind::Like { negated, value, pattern, escape } => {
                let escape = escape.as_deref().map(|escape| (" ESCAPE ", escape));
                let values = [(opening(negated), &**value), (" LIKE ", pattern)];
                self.translate_values(query, values.into_iter().chain(escape), sql)?
            }
            ExprKind::Is { negated, value, test: IsTest::Null } => {
                self.translate_values(query, [("(", &**value)], sql)?;
                sql.text(if *negated { " IS NOT NULL" } else { " IS NULL" });
            }
            ExprKind::In { negated, value, list } => {
                self.translate_values(query, [(opening(negated), &**value)], sql)?;
                if list.iter().all(|item| self.shape(item) != Shape::List) {
                    self.translate_values(query, listed(" IN (", list), sql)?;
                    sql.text(")");
                } else if list.iter().all(|item| self.is_free(query, item)) {
                    sql.push(Piece::Members(list));
                } else {
                    return Err(expr.span);
                }
            }
            ExprKind::Case(case) => self.translate_case(query, case, sql)?,
            _ => match self.builtin_name(expr) {
                Some((name, arguments)) if FUNCTIONS.contains(&name.as_str()) => {
                    sql.text(&name);
                    self.translate_values(query, listed("(", arguments), sql)?;
                }
                Some((name, [Expr { kind: ExprKind::Select(select), .. }])) if name == "EXISTS" => {
                    self.translate_exists(query, select, sql).map_err(|_| expr.span)?
                }
                _ => return Err(expr.span),
            },
        }
        sql.text(")");
        Ok(())
    }

    fn translate_case<'e>(&mut self, query: &Query<'e>, case: &'e Case<Expr>, sql: &mut Pieces<'e>) -> Translating {
        sql.text("(CASE");
        self.translate_values(query, case.subject.iter().map(|subject| (" ", subject)), sql)?;
        for branch in &case.branches {
            sql.text(" WHEN ");
            match case.subject {
                Some(_) => self.translate_as(Piece::Value, query, &branch.test, sql)?,
                None => self.translate_as(Piece::Truth, query, &branch.test, sql)?,
            }
            self.translate_values(query, [(" THEN ", &branch.result)], sql)?;
        }
        self.translate_values(query, case.otherwise.iter().map(|otherwise| (" ELSE ", otherwise)), sql)?;
        sql.text(" END");
        Ok(())
    }

    fn translate_exists<'e>(&mut self, query: &Query<'e>, select: &'e Select, sql: &mut Pieces<'e>) -> Translating {
        let is_near = |source: &Source| self.shares_source(query.first, &source.path);
        let (Some(filter), true, None) = (&select.filter, select.sources.iter().all(is_near), self.aggregate(select))
        else {
            return Err(Span::default());
        };
        let mut inner = query.clone();
        sql.text("EXISTS (SELECT 1");
        sql.append(inner.add_tables(&select.sources));
        sql.text(" WHERE ");
        self.translate_as(Piece::Truth, &inner, filter, sql)
    }
}

fn spelling(operator: BinaryOperator) -> &'static str {
    match operator {
        BinaryOperator::Or => " OR ",
        BinaryOperator::And => " AND ",
        BinaryOperator::Equal => " = ",
        BinaryOperator::NotEqual => " <> ",
        BinaryOperator::Less => " < ",
        BinaryOperator::LessOrEqual => " <= ",
        BinaryOperator::Greater => " > ",
        BinaryOperator::GreaterOrEqual => " >= ",
        BinaryOperator::Add => " + ",
        BinaryOperator::Subtract => " - ",
        BinaryOperator::Concatenate => " || ",
        BinaryOperator::Multiply => " * ",
        BinaryOperator::Divide => " / ",
    }
}
