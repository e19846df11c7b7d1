//! What there is to say about a workspace. Each project is compiled with its libraries and answers for its own files.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{iter, panic, thread};

use esql_flow::project::{Build, Project, ProjectFile, Workspace};
use esql_interp::{CompileOptions, Diagnostic};
use esql_runtime::exception::SourceFile;

const MAX_THREADS: usize = 8;

/// In order of file and place, each once.
pub fn of_workspace(workspace: &Workspace, syntax_only: bool) -> Vec<Diagnostic> {
    let files: Vec<_> =
        workspace.projects().iter().flat_map(Project::esql_files).filter(|file| file.is_selected()).collect();
    let mut found = in_parallel(&files, |file| file.source().errors.clone());
    if !syntax_only {
        let is_selected = |project: &&Project| project.esql_files().any(ProjectFile::is_selected);
        let projects: Vec<_> = workspace.projects().iter().filter(is_selected).collect();
        let passes: [fn(&Workspace, &Project) -> Vec<Diagnostic>; 2] = [compile, lint];
        let jobs: Vec<_> = projects.iter().flat_map(|project| passes.map(|pass| (pass, project))).collect();
        found = in_parallel(&jobs, |(pass, project)| pass(workspace, project));
    }
    found.sort_by(|a, b| {
        (&a.file.name, a.span.start, a.code, !a.is_error(), &a.message).cmp(&(
            &b.file.name,
            b.span.start,
            b.code,
            !b.is_error(),
            &b.message,
        ))
    });
    // A missing library is a warning where it is mentioned, and an error for each project that needs it.
    found.dedup_by(|a, b| {
        (a.span, a.code, &a.file.name) == (b.span, b.code, &b.file.name)
            && (a.message == b.message || a.code == "missing-library")
    });
    found
}

/// The diagnostics of the selected files, and the errors elsewhere that their modules can reach.
fn compile(workspace: &Workspace, project: &Project) -> Vec<Diagnostic> {
    let closure = workspace.closure(project);
    let build = Build::new(&closure, CompileOptions::default());
    let own = selected_sources(project);
    let is_own = |file: &Arc<_>| own.contains(&Arc::as_ptr(file));

    let program = &build.program;
    let mut found: Vec<_> = program.diagnostics().filter(|found| is_own(&found.file)).collect();
    if program.diagnostics().any(|found| found.is_error() && !is_own(&found.file)) {
        let modules = program.modules().iter().filter(|module| is_own(&module.file));
        found.extend(modules.flat_map(|module| program.errors_of(module)));
    }
    let mut found = build.causes(found);

    for project in closure {
        found.extend(
            project.missing_libraries().filter_map(|library| library.warning()).chain(&project.faults).cloned(),
        );
    }
    found
}

fn lint(_: &Workspace, project: &Project) -> Vec<Diagnostic> {
    let own = selected_sources(project);
    let mut found = esql_interp::lint(&project.esql_files().map(ProjectFile::source).collect::<Vec<_>>());
    found.retain(|warning| own.contains(&Arc::as_ptr(&warning.file)));
    found
}

fn selected_sources(project: &Project) -> HashSet<*const SourceFile> {
    project.esql_files().filter(|file| file.is_selected()).map(|file| Arc::as_ptr(&file.source().file)).collect()
}

/// What `work` finds for each job, in no order.
fn in_parallel<T: Sync>(jobs: &[T], work: impl Fn(&T) -> Vec<Diagnostic> + Sync) -> Vec<Diagnostic> {
    let next = AtomicUsize::new(0);
    let drain = || iter::from_fn(|| jobs.get(next.fetch_add(1, Ordering::Relaxed))).flat_map(&work).collect::<Vec<_>>();
    let threads = thread::available_parallelism().map_or(1, usize::from).min(jobs.len()).min(MAX_THREADS);
    thread::scope(|scope| {
        // The share of a thread that cannot start falls to the others.
        let spawn = |_| thread::Builder::new().stack_size(esql_interp::STACK_SIZE).spawn_scoped(scope, drain).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut found = drain();
        found.extend(
            others.into_iter().flat_map(|other| other.join().unwrap_or_else(|panic| panic::resume_unwind(panic))),
        );
        found
    })
}
