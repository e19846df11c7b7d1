//! A message body that is saved in an environment tree with no parser, which loses its attributes and arrays.
//!
//! One module usually saves it and another reads it, so this looks at the whole project.

use super::Warnings;
use super::route::{Write, WriteKind, may_be_under};
use super::unit::{Body, Unit};

const TREES: [&str; 3] = ["Environment", "OutputLocalEnvironment", "InputLocalEnvironment"];

/// Routes in the environment trees, less the tree's name.
#[derive(Default)]
pub struct SavedTrees<'w> {
    with_parser: Vec<&'w [&'w str]>,
    /// What a SET reads, and whether it goes to the top of an output body.
    read: Vec<(&'w [&'w str], bool)>,
}

impl<'w> SavedTrees<'w> {
    pub fn of(units: &'w [Unit]) -> Self {
        let mut trees = Self::default();
        for write in units.iter().flat_map(Unit::writes) {
            match &write.kind {
                WriteKind::Create { create, made } if create.domain.is_some() => {
                    trees.with_parser.extend(in_environment(made))
                }
                WriteKind::Set { source: Some(source), .. } => {
                    let is_to_body = write.route[0] == "OutputRoot" && write.route.len() <= 3;
                    trees.read.extend(in_environment(source).map(|source| (source, is_to_body)));
                }
                _ => {}
            }
        }
        trees.read.sort_unstable();
        trees.read.dedup();
        trees
    }

    pub fn check(&self, body: &Body, warnings: &mut Warnings) {
        for Write { target, route, kind } in &body.writes {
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
            if !self.with_parser.iter().any(|parser| may_be_under(saved, parser)) && !self.is_only_looked_into(saved) {
                let (name, parent) = (route[route.len() - 1], route[..route.len() - 1].join("."));
                let message = format!("{} has no parser, so in this copy {loss}", warnings.text(target.span));
                let help = format!("start with `CREATE LASTCHILD OF {parent} DOMAIN '{domain}' NAME '{name}';`");
                warnings.add(target.span, "parserless-copy", message, help);
            }
        }
    }

    /// Single values come out of the copy unharmed.
    fn is_only_looked_into(&self, saved: &[&str]) -> bool {
        let from = self.read.partition_point(|(read, _)| *read < saved);
        let mut reads = self.read[from..].iter().take_while(|(read, _)| read.starts_with(saved)).peekable();
        reads.peek().is_some() && reads.all(|(read, is_to_body)| read.len() > saved.len() && !is_to_body)
    }
}

fn in_environment<'w>(route: &'w [&'w str]) -> Option<&'w [&'w str]> {
    route.split_first().filter(|(tree, rest)| TREES.contains(tree) && !rest.is_empty()).map(|(_, rest)| rest)
}
