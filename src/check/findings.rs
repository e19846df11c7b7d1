//! What there is to say about a workspace. Each project is compiled with its libraries and answers for its own files.

use std::collections::HashSet;
use std::sync::Arc;

use esql_flow::project::{Build, Project, ProjectFile, Workspace};
use esql_interp::{CompileOptions, Diagnostic};

/// In order of file and place, each once.
pub fn of_workspace(workspace: &Workspace, syntax_only: bool) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for project in workspace.projects() {
        let mut selected = project.esql_files().filter(|file| file.is_selected());
        if syntax_only {
            found.extend(selected.flat_map(|file| file.source().errors.iter().cloned()));
        } else if selected.next().is_some() {
            found.extend(of_project(workspace, project));
        }
    }
    found.sort_by(|a, b| {
        (&a.file.name, a.span.start, a.code, !a.is_error()).cmp(&(&b.file.name, b.span.start, b.code, !b.is_error()))
    });
    // A missing library is a warning where it is mentioned, and an error for each project that needs it.
    found.dedup_by(|a, b| {
        (a.span, a.code, &a.file.name) == (b.span, b.code, &b.file.name)
            && (a.message == b.message || a.code == "missing-library")
    });
    found
}

/// The diagnostics of the selected files, and the errors elsewhere that their modules can reach.
fn of_project(workspace: &Workspace, project: &Project) -> Vec<Diagnostic> {
    let closure = workspace.closure(project);
    let build = Build::new(&closure, CompileOptions::default());
    let selected = || project.esql_files().filter(|file| file.is_selected()).map(|file| file.source());
    let own: HashSet<_> = selected().map(|source| Arc::as_ptr(&source.file)).collect();
    let is_own = |file: &Arc<_>| own.contains(&Arc::as_ptr(file));

    let program = &build.program;
    let mut found: Vec<_> = program.diagnostics().filter(|found| is_own(&found.file)).collect();
    if program.diagnostics().any(|found| found.is_error() && !is_own(&found.file)) {
        let modules = program.modules().iter().filter(|module| is_own(&module.file));
        found.extend(modules.flat_map(|module| program.errors_of(module)));
    }
    let mut found = build.causes(found);
    let sources: Vec<_> = project.esql_files().map(ProjectFile::source).collect();
    found.extend(esql_interp::lint(&sources).into_iter().filter(|warning| is_own(&warning.file)));
    for project in closure {
        found.extend(
            project.missing_libraries().filter_map(|library| library.warning()).chain(&project.faults).cloned(),
        );
    }
    found
}
