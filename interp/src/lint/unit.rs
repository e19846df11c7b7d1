//! The code that a warning looks at together, laid out flat so that each warning need not walk the tree.

use std::sync::Arc;

use esql_grammar::Part;
use esql_grammar::ast::{
    Call, Declare, DeclaredType, Expr, ExprKind, Index, Item, Literal, Module, Path, Routine, RoutineBody, Statement,
    StatementKind, Storage,
};
use esql_runtime::exception::SourceFile;
use foldhash::{HashMap, HashSet};

use super::route::{self, Write};
use crate::Source;

/// A module, or a routine outside any module.
pub struct Unit<'a> {
    pub file: &'a Arc<SourceFile>,
    pub module: Option<&'a Module>,
    /// The module's own declarations.
    pub declarations: Code<'a>,
    pub bodies: Vec<Body<'a>>,
}

pub struct Body<'a> {
    pub routine: &'a Routine,
    pub code: Code<'a>,
    pub writes: Vec<Write<'a>>,
    /// False only for a routine of a module that its Main never comes to.
    pub is_reached: bool,
}

/// All that is in some statements, at any depth, in the order of the source.
#[derive(Default)]
pub struct Code<'a> {
    pub statements: Vec<&'a Statement>,
    /// For each statement, where its block ends.
    pub block_ends: Vec<u32>,
    pub exprs: Vec<&'a Expr>,
    pub paths: Vec<&'a Path>,
}

impl<'a> Unit<'a> {
    pub fn all_of(source: &'a Source) -> impl Iterator<Item = Self> {
        source.syntax.items.iter().filter_map(|item| {
            let (module, items) = match item {
                Item::Module(module) => (Some(module), &module.items[..]),
                Item::Routine(_) => (None, std::slice::from_ref(item)),
                Item::Statement(_) => return None,
            };
            let routines =
                items.iter().filter_map(|item| if let Item::Routine(found) = item { Some(found) } else { None });
            let (declarations, bodies) = (Code::of(statements(items)), routines.map(Body::of).collect());
            let mut unit = Self { file: &source.file, module, declarations, bodies };
            unit.mark_reached();
            Some(unit)
        })
    }

    pub fn all_code(&self) -> impl Iterator<Item = &Code<'a>> {
        self.bodies.iter().map(|body| &body.code).chain([&self.declarations])
    }

    /// What the routines that can run write to trees.
    pub fn writes(&self) -> impl Iterator<Item = &Write<'a>> {
        self.bodies.iter().filter(|body| body.is_reached).flat_map(|body| &body.writes)
    }

    fn mark_reached(&mut self) {
        if self.module.is_none() || !self.bodies.iter().any(Body::is_main) || self.all_code().any(Code::has_eval) {
            return;
        }
        let names = self.bodies.iter().map(|body| body.routine.name.text.to_uppercase());
        let mut unreached: HashMap<_, _> = names.zip(0..).collect();
        let mut pending: Vec<_> = self.declarations.calls().map(|call| &*call.name.text).chain(["Main"]).collect();
        while let Some(name) = pending.pop() {
            if let Some(index) = unreached.remove(&name.to_uppercase()) {
                let body: &Body = &self.bodies[index];
                pending.extend(body.code.calls().map(|call| &*call.name.text));
            }
        }
        unreached.into_values().for_each(|index: usize| self.bodies[index].is_reached = false);
    }
}

fn statements(items: &[Item]) -> impl Iterator<Item = &Statement> {
    items.iter().filter_map(|item| if let Item::Statement(statement) = item { Some(statement) } else { None })
}

impl<'a> Body<'a> {
    fn of(routine: &'a Routine) -> Self {
        let code = Code::of(if let RoutineBody::Statement(body) = &routine.body { Some(&**body) } else { None });
        Self { routine, writes: route::writes(&code), code, is_reached: true }
    }

    pub fn is_main(&self) -> bool {
        self.routine.name.text.eq_ignore_ascii_case("Main")
    }
}

impl<'a> Code<'a> {
    pub fn of(statements: impl IntoIterator<Item = &'a Statement>) -> Self {
        let mut code = Self::default();
        statements.into_iter().for_each(|statement| code.add_statement(statement, u32::MAX));
        code
    }

    pub fn of_expr(expr: &'a Expr) -> Self {
        let mut code = Self::default();
        code.add_expr(expr);
        code
    }

    fn add_statement(&mut self, statement: &'a Statement, block_end: u32) {
        self.statements.push(statement);
        self.block_ends.push(block_end);
        statement.for_each_part(&mut |part| match part {
            Part::Expr(expr) => self.add_expr(expr),
            Part::Path(path) => {
                self.paths.push(path);
                path.for_each_expr(&mut |expr| self.add_expr(expr));
            }
            Part::Block(block) => {
                block.iter().for_each(|inner| self.add_statement(inner, block[block.len() - 1].span.end))
            }
        });
    }

    fn add_expr(&mut self, expr: &'a Expr) {
        expr.walk(&mut |expr| {
            self.exprs.push(expr);
            match &expr.kind {
                ExprKind::Path(path) => self.paths.push(path),
                ExprKind::Select(select) => self.paths.extend(select.sources.iter().map(|source| &source.path)),
                ExprKind::Quantified { sources, .. } => self.paths.extend(sources.iter().map(|source| &source.path)),
                _ => {}
            }
        });
    }

    pub fn calls(&self) -> impl Iterator<Item = &'a Call> {
        let statements = self.statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Call(statement) => Some(&statement.call),
            _ => None,
        });
        let exprs = self
            .exprs
            .iter()
            .filter_map(|expr| if let ExprKind::Call(call) = &expr.kind { Some(&**call) } else { None });
        statements.chain(exprs)
    }

    /// The calls that can have an effect: those that are not of built-in functions.
    pub fn routine_calls(&self) -> impl Iterator<Item = &'a Call> {
        self.calls().filter(|call| !call.schema.is_empty() || esql_stdlib::lookup(&call.name.text).is_none())
    }

    pub fn declares(&self) -> impl Iterator<Item = &'a Declare> {
        self.statements.iter().copied().filter_map(as_declare)
    }

    /// EVAL can name anything.
    pub fn has_eval(&self) -> bool {
        self.statements.iter().any(|statement| matches!(statement.kind, StatementKind::Eval(_)))
            || self.calls().any(|call| call.name.text.eq_ignore_ascii_case("EVAL"))
    }
}

fn as_declare(statement: &Statement) -> Option<&Declare> {
    if let StatementKind::Declare(declare) = &statement.kind { Some(declare) } else { None }
}

/// The names that a project declares CONSTANT or EXTERNAL, which no message can set.
pub struct Constants<'a>(HashSet<&'a str>);

impl<'a> Constants<'a> {
    pub fn of(sources: &[&'a Source], units: &[Unit<'a>]) -> Self {
        let in_schemas = sources.iter().flat_map(|source| statements(&source.syntax.items)).filter_map(as_declare);
        let declares = in_schemas.chain(units.iter().flat_map(Unit::all_code).flat_map(Code::declares));
        let constants = declares.filter(|declare| {
            declare.storage == Storage::External || !matches!(declare.declared, DeclaredType::Variable(_))
        });
        Self(constants.flat_map(|declare| &declare.names).map(|name| &*name.text).collect())
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(name)
    }
}

pub fn as_path(expr: &Expr) -> Option<&Path> {
    if let ExprKind::Path(path) = &expr.kind { Some(path) } else { None }
}

pub fn as_string(expr: &Expr) -> Option<&str> {
    if let ExprKind::Literal(Literal::String(text)) = &expr.kind { Some(text) } else { None }
}

/// The name, if the path is nothing more.
pub fn as_variable(path: &Path) -> Option<&str> {
    (path.steps.is_empty() && matches!(path.root_index, Index::None)).then_some(&path.root.text)
}
