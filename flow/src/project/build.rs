//! Compiling a project with its libraries, and telling a fault from its echoes.

use std::collections::HashSet;
use std::sync::Arc;

use esql_interp::{CompileOptions, Diagnostic, Program, Severity, Source};

use super::{Project, ProjectFile, Reference};

pub struct Build<'w> {
    pub program: Program,
    /// The files that did not parse, each with its text in upper case.
    broken: Vec<(&'w Source, String)>,
    missing: Vec<&'w Reference>,
}

impl<'w> Build<'w> {
    /// Compiles all the ESQL of `projects`, which is usually a [`closure`](super::Workspace::closure).
    pub fn new(projects: &[&'w Project], options: CompileOptions) -> Self {
        Self::with_sources(projects, [], options)
    }

    /// As `new`, with `more` files that are in no project.
    pub fn with_sources(
        projects: &[&'w Project],
        more: impl IntoIterator<Item = &'w Source>,
        options: CompileOptions,
    ) -> Self {
        let sources: Vec<_> = Self::sources(projects).collect();
        let broken = sources.iter().filter(|source| !source.errors.is_empty());
        Self {
            broken: broken.map(|source| (*source, source.file.text.to_uppercase())).collect(),
            missing: projects.iter().flat_map(|project| project.missing_libraries()).collect(),
            program: esql_interp::compile(sources.into_iter().chain(more), options),
        }
    }

    /// Libraries come first, so that a name defined twice is reported in the project that uses them.
    pub fn sources(projects: &[&'w Project]) -> impl Iterator<Item = &'w Source> {
        projects.iter().rev().flat_map(|project| project.esql_files()).map(ProjectFile::source)
    }

    /// Gives each diagnostic once. An unknown name that a file which did not parse, or a missing library, may define
    /// gives way to that file's errors, or to one error for the library.
    pub fn causes<'d>(&self, diagnostics: impl IntoIterator<Item = &'d Diagnostic>) -> Vec<Diagnostic> {
        let (mut causes, mut unexplained) = (Vec::new(), Vec::new());
        for diagnostic in diagnostics {
            if !matches!(diagnostic.code, "undeclared-name" | "unknown-routine") {
                causes.push(diagnostic);
                continue;
            }
            let name = diagnostic.file.text[diagnostic.span.range()].rsplit('.').next().unwrap_or_default();
            let name = name.trim_matches('"').to_uppercase();
            let known = causes.len();
            let suspects = self.broken.iter().filter(|(_, text)| text.is_empty() || has_word(text, &name));
            causes.extend(suspects.flat_map(|(source, _)| &source.errors));
            if causes.len() == known {
                // With advice, the compiler has found what was meant.
                let is_echo = !self.missing.is_empty() && diagnostic.help.is_none();
                if is_echo { &mut unexplained } else { &mut causes }.push(diagnostic);
            }
        }
        let mut seen = HashSet::new();
        causes.retain(|cause| seen.insert((Arc::as_ptr(&cause.file), cause.span, &cause.message)));
        let mut causes: Vec<_> = causes.into_iter().cloned().collect();
        if let Some(first) = unexplained.first() {
            let (name, line) = (&first.file.text[first.span.range()], first.place().0);
            let need = format!("nothing else defines {name}, used at {}:{line}", first.file.name);
            causes.extend(self.missing.iter().filter_map(|library| library.warning()).map(|warning| Diagnostic {
                severity: Severity::Error,
                message: format!("{}, and {need}", warning.message),
                ..warning.clone()
            }));
        }
        causes
    }
}

fn has_word(text: &str, word: &str) -> bool {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let is_alone = |at: usize| !text[..at].ends_with(is_letter) && !text[at + word.len()..].starts_with(is_letter);
    text.match_indices(word).any(|(at, _)| is_alone(at))
}
