//! Warnings of the mistakes that IBM's toolkit and server leave silent.
//!
//! They read only the syntax tree. Each gives its fix as help, and keeps quiet where it cannot tell: a warning that is
//! often wrong gets all of them turned off.

mod control;
mod environment;
mod json;
mod literals;
mod loops;
mod route;
mod sql;
mod unit;
mod unused;

use std::sync::Arc;

use esql_grammar::Span;
use esql_runtime::exception::SourceFile;

use self::unit::{Constants, Unit};
use crate::{Diagnostic, Source};

/// The warnings of one project's files, in no order.
pub fn lint(sources: &[&Source]) -> Vec<Diagnostic> {
    let units: Vec<_> = sources.iter().flat_map(|source| Unit::all_of(source)).collect();
    let constants = Constants::of(sources, &units);
    let saved_trees = environment::SavedTrees::of(&units, sources.len() == 1);
    let mut found = Vec::new();
    for unit in &units {
        let warnings = &mut Warnings { file: unit.file, found: &mut found };
        unused::check(unit, warnings);
        json::check(unit, warnings);
        for body in &unit.bodies {
            control::check(unit, body, warnings);
            loops::check(body, warnings);
            literals::terminals(body, warnings);
            literals::date_patterns(&body.code, &[&body.code, &unit.declarations], warnings);
            sql::check(body, &constants, warnings);
            saved_trees.check(body, warnings);
        }
    }
    found
}

struct Warnings<'a> {
    file: &'a Arc<SourceFile>,
    found: &'a mut Vec<Diagnostic>,
}

impl<'a> Warnings<'a> {
    fn add(&mut self, span: Span, code: &'static str, message: impl Into<String>, help: impl Into<String>) {
        self.found.push(Diagnostic::warning(self.file, span, code, message).with_help(help));
    }

    /// Gives the warning just added a second place.
    fn relate(&mut self, span: Span, label: &str) {
        if let Some(warning) = self.found.last_mut() {
            warning.related = Some((span, label.to_owned()));
        }
    }

    fn text(&self, span: Span) -> &'a str {
        &self.file.text[span.range()]
    }
}
