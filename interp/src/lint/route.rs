//! Where in a tree each SET and CREATE writes, as far as the source tells.
//!
//! A reference is followed from where it was last pointed, going down the source. One that has moved to a place
//! unknown, or is a parameter, stays as the first name of its route.

use esql_grammar::ast::{
    Create, DataType, DeclaredType, Expr, FieldPart, MoveTarget, Path, Relation, StatementKind, Step, StepName,
};
use foldhash::HashMap;

use super::unit::{Code, as_path, as_string};

/// Stands for a name that only the run will tell.
pub const ANY: &str = "*";
/// A longer route is not followed, so that references to references cannot make routes without bound.
const LONGEST: usize = 64;

/// The correlation name and the name of each step.
pub type Route<'a> = Vec<&'a str>;

pub struct Write<'a> {
    pub target: &'a Path,
    /// The route of `target`.
    pub route: Route<'a>,
    pub kind: WriteKind<'a>,
    /// What lies between `target` and this place in the source runs only after this write.
    pub block_end: u32,
}

pub enum WriteKind<'a> {
    /// With the route of the value, if that is a path.
    Set { part: Option<FieldPart>, value: &'a Expr, source: Option<Route<'a>> },
    /// With the route of the field that is made.
    Create { create: &'a Create, made: Route<'a> },
    /// It is given to a routine or to ATTACH, which may do anything under it.
    Unknown,
}

pub fn writes<'a>(code: &Code<'a>) -> Vec<Write<'a>> {
    let (mut references, mut writes) = (References::default(), Vec::new());
    for (statement, &block_end) in code.statements.iter().zip(&code.block_ends) {
        let mut write = |target, route, kind| writes.push(Write { target, route, kind, block_end });
        match &statement.kind {
            StatementKind::Declare(declare) => {
                let is_reference = declare.declared == DeclaredType::Variable(DataType::Reference);
                let route =
                    declare.initial.as_ref().filter(|_| is_reference).and_then(as_path).map(|to| references.route(to));
                declare.names.iter().for_each(|name| references.point(&name.text, route.clone()));
            }
            StatementKind::For { variable, source, .. } => {
                references.point(&variable.text, Some(references.route(source)))
            }
            StatementKind::Move { reference, to } => {
                let route = if let MoveTarget::To(path) = to { Some(references.route(path)) } else { None };
                references.point(&reference.text, route);
            }
            StatementKind::Set { target, part, value } => {
                let source = as_path(value).map(|path| references.route(path));
                write(target, references.route(target), WriteKind::Set { part: *part, value, source });
            }
            StatementKind::Create(create) => {
                let route = references.route(&create.target);
                let made = made_by(create, route.clone());
                create.alias.iter().for_each(|alias| references.point(&alias.text, Some(made.clone())));
                write(&create.target, route, WriteKind::Create { create, made });
            }
            StatementKind::Attach { target, .. } => write(target, references.route(target), WriteKind::Unknown),
            StatementKind::Call(call) => {
                for target in call.call.args.iter().filter_map(as_path).chain(&call.into) {
                    write(target, references.route(target), WriteKind::Unknown);
                }
            }
            _ => {}
        }
    }
    writes
}

#[derive(Default)]
struct References<'a>(HashMap<&'a str, Route<'a>>);

impl<'a> References<'a> {
    fn point(&mut self, name: &'a str, route: Option<Route<'a>>) {
        match route.filter(|route| route.len() < LONGEST) {
            Some(route) => self.0.insert(name, route),
            None => self.0.remove(name),
        };
    }

    fn route(&self, path: &'a Path) -> Route<'a> {
        let root = [path.root.text.as_str()];
        let start = self.0.get(root[0]).map_or(&root[..], Vec::as_slice);
        start.iter().copied().chain(path.steps.iter().map(step_name)).collect()
    }
}

fn made_by<'a>(create: &'a Create, mut route: Route<'a>) -> Route<'a> {
    let identity = create.identity.as_ref().filter(|step| !matches!(step.name, StepName::Omitted)).map(step_name);
    let name = create.name.as_ref().or(create.domain.as_ref()).map(|name| as_string(name).unwrap_or(ANY));
    let name = identity.or(name);
    let is_child = matches!(create.relation, Some(Relation::FirstChild | Relation::LastChild));
    if create.relation.is_some() || name.is_some() {
        route.truncate(route.len() - usize::from(!is_child));
        route.push(name.unwrap_or(ANY));
    }
    route
}

pub fn step_name(step: &Step) -> &str {
    if let StepName::Named { name, .. } = &step.name { &name.text } else { ANY }
}

/// Whether `route` may be `above`, or lie under it.
pub fn may_be_under(route: &[&str], above: &[&str]) -> bool {
    route.len() >= above.len() && route.iter().zip(above).all(|(a, b)| a == b || *a == ANY || *b == ANY)
}
