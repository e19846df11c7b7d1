//! A message body that is saved in an environment tree with no parser, which loses its attributes and arrays.
//!
//! One module usually saves it and another reads it, so this looks at the whole project.

use esql_grammar::ast::Path;
use foldhash::HashSet;

use super::Warnings;
use super::route::{Route, Write, WriteKind, may_be_under, step_name};
use super::unit::{Body, Unit};

const TREES: [&str; 3] = ["Environment", "OutputLocalEnvironment", "InputLocalEnvironment"];

/// Routes in the environment trees, less the tree's name.
#[derive(Default)]
pub struct SavedTrees<'w> {
    with_parser: HashSet<&'w [&'w str]>,
    /// What is copied to the output.
    restored: HashSet<&'w [&'w str]>,
    /// The fields whose child is copied to the top of an output body.
    restored_by_child: HashSet<&'w [&'w str]>,
    /// What is named other than as a target, in order.
    read: Vec<Route<'w>>,
    /// Only one file is in sight, so what it never reads is saved for some other.
    is_lone_file: bool,
}

impl<'w> SavedTrees<'w> {
    pub fn of(units: &'w [Unit], is_lone_file: bool) -> Self {
        let mut trees = Self { is_lone_file, ..Self::default() };
        for body in units.iter().flat_map(|unit| &unit.bodies).filter(|body| body.is_reached) {
            body.writes.iter().for_each(|write| trees.add(write));
            let is_target = |path: &Path| {
                let write = body.writes.binary_search_by_key(&path.span.start, |write| write.target.span.start);
                write.is_ok_and(|place| !matches!(body.writes[place].kind, WriteKind::Unknown))
            };
            let reads = body.code.paths.iter().filter(|path| TREES.contains(&&*path.root.text) && !is_target(path));
            trees.read.extend(reads.map(|path| path.steps.iter().map(step_name).collect()));
        }
        trees.read.sort_unstable();
        trees
    }

    fn add(&mut self, write: &'w Write) {
        match &write.kind {
            WriteKind::Create { create, made } if create.domain.is_some() => {
                self.with_parser.extend(in_environment(made))
            }
            WriteKind::Set { source: Some(source), .. } if write.route[0] == "OutputRoot" => {
                let source = in_environment(source);
                self.restored.extend(source);
                self.restored_by_child
                    .extend(source.filter(|_| write.route.len() <= 3).map(|source| &source[..source.len() - 1]));
            }
            _ => {}
        }
    }

    pub fn check(&self, body: &Body, warnings: &mut Warnings) {
        for Write { target, route, kind, .. } in &body.writes {
            let WriteKind::Set { part: None, source: Some(source), .. } = kind else { continue };
            let Some(saved) = in_environment(route) else { continue };
            let (domain, loss) = match source[..] {
                ["InputRoot" | "OutputRoot" | "Root", "JSON"]
                | ["InputRoot" | "OutputRoot" | "Root", "JSON", "Data"] => ("JSON", "arrays become objects"),
                ["InputRoot" | "OutputRoot" | "Root", domain @ ("XMLNSC" | "XMLNS"), ..] if source.len() <= 3 => {
                    (domain, "attributes become elements")
                }
                _ => continue,
            };
            // Single values come out of the copy unharmed, and picking those is what most copies are for.
            let is_restored = (1..=saved.len()).any(|length| self.restored.contains(&saved[..length]))
                || source.len() == 2 && self.restored_by_child.contains(saved);
            let is_for_others = self.is_lone_file && (source.len() == 2 || domain == "JSON") && !self.is_read(saved);
            if (is_restored || is_for_others) && !self.with_parser.iter().any(|parser| may_be_under(saved, parser)) {
                let (name, parent) = (route[route.len() - 1], route[..route.len() - 1].join("."));
                let message = format!("{} has no parser, so in this copy {loss}", warnings.text(target.span));
                let help = format!("start with `CREATE LASTCHILD OF {parent} DOMAIN '{domain}' NAME '{name}';`");
                warnings.add(target.span, "parserless-copy", message, help);
            }
        }
    }

    fn is_read(&self, saved: &[&str]) -> bool {
        self.read.get(self.read.partition_point(|read| read[..] < *saved)).is_some_and(|read| read.starts_with(saved))
    }
}

fn in_environment<'w>(route: &'w [&'w str]) -> Option<&'w [&'w str]> {
    route.split_first().filter(|(tree, rest)| TREES.contains(tree) && !rest.is_empty()).map(|(_, rest)| rest)
}
