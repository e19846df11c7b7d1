//! Walks over the syntax tree, one level at a time. Paths are not nodes of their own: the expressions inside them
//! are visited in their place, and [`Statement::for_each_part`] reports the paths that a statement names.

use crate::ast::*;

/// Something directly inside a statement.
#[derive(Clone, Copy, Debug)]
pub enum Part<'a> {
    Expr(&'a Expr),
    /// A path outside any expression, such as the target of a SET.
    Path(&'a Path),
    /// A list of statements that forms one scope.
    Block(&'a [Statement]),
}

impl Expr {
    pub fn new(kind: ExprKind, span: Span) -> Expr {
        let mut expr = Expr { kind, span, depth: 0 };
        let mut below = 0;
        expr.for_each_child(&mut |child| below = below.max(child.depth));
        expr.depth = below + 1;
        expr
    }

    /// Visits this expression and all below it, parents first.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        visit(self);
        self.for_each_child(&mut |child| child.walk(visit));
    }

    /// Visits the expressions directly inside this one, those in its paths included.
    pub fn for_each_child<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match &self.kind {
            ExprKind::Literal(_) => {}
            ExprKind::Path(path) => path.for_each_expr(visit),
            ExprKind::Call(call) => call.args.iter().for_each(visit),
            ExprKind::Special { args, .. } | ExprKind::List(args) => args.iter().for_each(visit),
            ExprKind::Unary(_, value) | ExprKind::Is { value, .. } => visit(value),
            ExprKind::Binary(_, left, right) | ExprKind::Difference { left, right, .. } => {
                visit(left);
                visit(right);
            }
            ExprKind::Between { value, low, high, .. } => [value, low, high].into_iter().for_each(|e| visit(e)),
            ExprKind::In { value, list, .. } => [&**value].into_iter().chain(list).for_each(visit),
            ExprKind::Like { value, pattern, escape, .. } => {
                [value, pattern].into_iter().chain(escape).for_each(|e| visit(e));
            }
            ExprKind::Cast(cast) => {
                let clauses = [&cast.ccsid, &cast.encoding, &cast.format, &cast.default];
                cast.sources.iter().chain(clauses.into_iter().flatten()).for_each(visit);
            }
            ExprKind::Case(case) => {
                let branches = case.branches.iter().flat_map(|branch| [&branch.test, &branch.result]);
                case.subject.iter().chain(branches).chain(&case.otherwise).for_each(visit);
            }
            ExprKind::Select(select) => {
                match &select.selection {
                    Selection::All => {}
                    Selection::Item(item) => visit(item),
                    Selection::Columns(columns) => visit_columns(columns, visit),
                }
                select.sources.iter().for_each(|source| source.path.for_each_expr(visit));
                select.filter.iter().for_each(visit);
            }
            ExprKind::Row(columns) => visit_columns(columns, visit),
            ExprKind::Quantified { sources, condition, .. } => {
                sources.iter().for_each(|source| source.path.for_each_expr(visit));
                visit(condition);
            }
            ExprKind::AsBitStream(stream) => stream.arguments().for_each(visit),
            ExprKind::Passthru(passthru) => {
                visit(&passthru.sql);
                passthru.database.iter().for_each(|path| path.for_each_expr(visit));
                passthru.values.iter().for_each(visit);
            }
        }
    }
}

fn visit_columns<'a>(columns: &'a [Column], visit: &mut dyn FnMut(&'a Expr)) {
    for column in columns {
        visit(&column.value);
        column.alias.iter().for_each(|step| step.for_each_expr(visit));
    }
}

impl BitStream {
    fn arguments(&self) -> impl Iterator<Item = &Expr> {
        let clauses = [&self.encoding, &self.ccsid, &self.set, &self.message_type, &self.format, &self.options];
        [&self.subject].into_iter().chain(clauses.into_iter().flatten())
    }
}

impl Path {
    /// Visits the computed types, namespaces, names and indexes.
    pub fn for_each_expr<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        self.root_index.expr().into_iter().for_each(&mut *visit);
        self.steps.iter().for_each(|step| step.for_each_expr(visit));
    }
}

impl Step {
    /// Visits the computed type, namespace, name and index.
    pub fn for_each_expr<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        if let Some(field_type) = &self.field_type {
            visit(field_type);
        }
        if let StepNamespace::Computed(namespace) = &self.namespace {
            visit(namespace);
        }
        if let StepName::Computed(name) = &self.name {
            visit(name);
        }
        self.index.expr().into_iter().for_each(visit);
    }
}

impl Index {
    pub fn expr(&self) -> Option<&Expr> {
        match self {
            Index::Forward(position) | Index::Backward(position) => position.as_deref(),
            Index::None | Index::All => None,
        }
    }
}

impl Statement {
    /// Visits this statement and all nested in it, outer ones first.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Statement)) {
        visit(self);
        self.for_each_part(&mut |part| {
            if let Part::Block(block) = part {
                block.iter().for_each(|statement| statement.walk(visit));
            }
        });
    }

    /// Visits the expressions, paths and blocks directly inside this statement.
    pub fn for_each_part<'a>(&'a self, visit: &mut dyn FnMut(Part<'a>)) {
        use StatementKind as Kind;
        let mut parts = Parts(visit);
        match &self.kind {
            Kind::Declare(declare) => parts.exprs(&declare.initial),
            Kind::Handler { body, .. } => parts.blocks([std::slice::from_ref(&**body)]),
            Kind::Set { target, value, .. } => parts.paths([target]).exprs([value]),
            Kind::Create(create) => {
                let clauses = [&create.domain, &create.field_type, &create.namespace, &create.name, &create.value];
                parts.paths([&create.target]).paths(&create.from).identity(&create.identity);
                parts.exprs(clauses.into_iter().flatten()).exprs(create.parse.iter().flat_map(|p| p.arguments()))
            }
            Kind::Delete { target, .. } | Kind::Detach(target) | Kind::Move { to: MoveTarget::To(target), .. } => {
                parts.paths([target])
            }
            Kind::Attach { source, target, .. } => parts.paths([source, target]),
            Kind::Move { to: MoveTarget::Relative(_, filter), .. } => {
                parts.exprs(&filter.field_type).exprs(&filter.namespace).exprs(&filter.name).identity(&filter.identity)
            }
            Kind::Begin { body, .. } | Kind::Loop { body, .. } => parts.blocks([&body[..]]),
            Kind::If { branches, otherwise } => parts.branches(branches).blocks(otherwise.as_deref()),
            Kind::Case(case) => parts.exprs(&case.subject).branches(&case.branches).blocks(case.otherwise.as_deref()),
            Kind::While { condition, body, .. } => parts.exprs([condition]).blocks([&body[..]]),
            Kind::Repeat { body, until, .. } => parts.blocks([&body[..]]).exprs([until]),
            Kind::For { source, body, .. } => parts.paths([source]).blocks([&body[..]]),
            Kind::Return(value) => parts.exprs(value),
            Kind::Call(call) => {
                parts.exprs(&call.call.args).paths(&call.database).exprs(&call.external_schema).paths(&call.into)
            }
            Kind::Eval(text) => parts.exprs([text]),
            Kind::Propagate(to) => parts
                .exprs([&to.terminal, &to.label, &to.environment, &to.message, &to.exception].into_iter().flatten()),
            Kind::Throw(report) | Kind::Log { report, .. } => {
                parts.exprs(&report.severity).exprs(&report.catalog).exprs(&report.message).exprs(&report.values)
            }
            Kind::Insert { table, values, .. } => parts.paths([table]).exprs(values),
            Kind::Update { table, assignments, filter } => {
                parts.paths([&table.path]).exprs(assignments.iter().map(|(_, value)| value)).exprs(filter)
            }
            Kind::DeleteFrom { table, filter } => parts.paths([&table.path]).exprs(filter),
            Kind::Passthru(passthru) => parts.exprs([&passthru.sql]).paths(&passthru.database).exprs(&passthru.values),
            Kind::Move { to: MoveTarget::Parent, .. }
            | Kind::Leave(_)
            | Kind::Iterate(_)
            | Kind::Resignal
            | Kind::Commit
            | Kind::Rollback => &mut parts,
        };
    }
}

struct Parts<'a, 'v>(&'v mut dyn FnMut(Part<'a>));

impl<'a> Parts<'a, '_> {
    fn exprs(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> &mut Self {
        exprs.into_iter().map(Part::Expr).for_each(&mut self.0);
        self
    }

    fn paths(&mut self, paths: impl IntoIterator<Item = &'a Path>) -> &mut Self {
        paths.into_iter().map(Part::Path).for_each(&mut self.0);
        self
    }

    fn blocks(&mut self, blocks: impl IntoIterator<Item = &'a [Statement]>) -> &mut Self {
        blocks.into_iter().map(Part::Block).for_each(&mut self.0);
        self
    }

    fn branches(&mut self, branches: &'a [Branch<Block>]) -> &mut Self {
        for branch in branches {
            self.exprs([&branch.test]).blocks([&branch.result[..]]);
        }
        self
    }

    fn identity(&mut self, identity: &'a Option<Step>) -> &mut Self {
        if let Some(step) = identity {
            step.for_each_expr(&mut |expr| (self.0)(Part::Expr(expr)));
        }
        self
    }
}
