//! From the sources named on the command line to a module that is ready to run.

use std::path::PathBuf;
use std::sync::Arc;

use esql_flow::SingleNode;
use esql_flow::project::{Build, Project, ProjectKind, Schemas, Selection, Workspace};
use esql_flow::report::Reporter;
use esql_interp::{CompileOptions, Diagnostic, Module, Program};

use crate::failure::Failure;

/// Compiles the project of one module, with its libraries, and gives the module's place in [`Program::modules`].
///
/// Only the errors that the module can reach, and those in files that are named, stand in its way.
/// The project's schemas are added to `schemas`.
pub fn load(
    paths: &[PathBuf],
    name: Option<&str>,
    options: CompileOptions,
    schemas: &mut Schemas,
) -> Result<(Program, usize), Failure> {
    let workspace = Workspace::open(paths)?;
    let files = || workspace.projects().iter().flat_map(Project::esql_files).filter(|file| file.is_selected());
    let (mut candidates, mut home) = (Vec::new(), None);
    for project in workspace.projects().iter().filter(|project| may_hold(project, name)) {
        let build = Build::new(&companions(&workspace, project), options);
        let found =
            name.map_or_else(|| build.program.modules().iter().collect(), |name| build.program.find_modules(name));
        let selected: Vec<_> = project.esql_files().filter(|file| file.is_selected()).collect();
        let is_selected = |module: &&Module| selected.iter().any(|file| Arc::ptr_eq(&file.source().file, &module.file));
        let places =
            found.into_iter().filter(is_selected).filter_map(|module| build.program.modules().element_offset(module));
        let places: Vec<_> = places.collect();
        home = home.or((!places.is_empty()).then_some(project));
        candidates.push((places, build));
    }
    candidates.retain(|(places, _)| !places.is_empty());

    // A file that did not parse may hold the module that was meant.
    let may_be_meant = |text: &str| name.is_none() && text.to_uppercase().contains("MODULE") || candidates.is_empty();
    let blocking = files().filter(|file| {
        file.selection == Selection::Named || !file.source().errors.is_empty() && may_be_meant(&file.source().file.text)
    });
    let blocking: Vec<_> = blocking.map(|file| file.source()).collect();
    let syntax_errors = blocking.iter().flat_map(|source| &source.errors);
    let place = match &candidates[..] {
        [(places, _)] if places.len() == 1 => places[0],
        _ => {
            refuse(syntax_errors)?;
            return Err(Failure::Usage(no_one_module(&workspace, name, &candidates)));
        }
    };
    let build = candidates.swap_remove(0).1;
    let loose = workspace.projects().iter().filter(|project| project.kind == ProjectKind::Loose);
    for project in home.into_iter().flat_map(|home| companions(&workspace, home)).chain(loose) {
        schemas.add_project(&workspace, project);
    }
    let is_blocking = |error: &&Diagnostic| blocking.iter().any(|source| Arc::ptr_eq(&source.file, &error.file));
    let named_errors = build.program.diagnostics().filter(|error| error.is_error()).filter(is_blocking);
    let reached_errors = build.program.errors_of(&build.program.modules()[place]);
    refuse(&build.causes(named_errors.chain(syntax_errors).chain(reached_errors)))?;
    Ok((build.program, place))
}

/// The schema and name of each module in the project's selected files.
fn module_names(project: &Project) -> impl Iterator<Item = String> {
    project.esql_files().filter(|file| file.is_selected()).flat_map(|file| file.source().module_names())
}

/// Spares compiling the projects that cannot have the module.
fn may_hold(project: &Project, name: Option<&str>) -> bool {
    module_names(project).any(|module| name.is_none_or(|name| module.to_uppercase().ends_with(&name.to_uppercase())))
}

/// A project, its libraries, and the libraries and loose files that were named with it.
fn companions<'w>(workspace: &'w Workspace, project: &'w Project) -> Vec<&'w Project> {
    let mut projects = workspace.closure(project);
    for named in workspace.projects().iter().filter(|other| other.is_named_library()) {
        if !projects.iter().any(|known| known.name == named.name && known.kind == named.kind) {
            let mut added = workspace.closure(named);
            added.retain(|library| !projects.iter().any(|known| std::ptr::eq(*known, *library)));
            projects.extend(added);
        }
    }
    projects
}

fn refuse<'d>(errors: impl IntoIterator<Item = &'d Diagnostic>) -> Result<(), Failure> {
    let report: String = errors.into_iter().map(|error| Reporter::for_stderr().diagnostic(error) + "\n").collect();
    _ = std::io::Write::write_all(&mut std::io::stderr(), report.as_bytes());
    if report.is_empty() { Ok(()) } else { Err(Failure::Source) }
}

fn no_one_module(workspace: &Workspace, name: Option<&str>, candidates: &[(Vec<usize>, Build)]) -> String {
    let all: Vec<_> = workspace.projects().iter().flat_map(module_names).collect();
    let found =
        candidates.iter().flat_map(|(places, build)| places.iter().map(|&place| &build.program.modules()[place]));
    let found: Vec<_> = found.map(|module| format!("\n  {} in {}", module.full_name(), module.file.name)).collect();
    match name {
        _ if all.is_empty() => "the sources hold no module; one starts with CREATE COMPUTE MODULE".to_owned(),
        None => format!("choose a module with --module: {}", all.join(", ")),
        Some(name) if found.is_empty() => {
            format!("there is no module called {name}; the modules are {}", all.join(", "))
        }
        Some(name) => {
            format!("several modules are called {name}; add the schema, or name one's file:{}", found.concat())
        }
    }
}

/// Gives the module's EXTERNAL variables the values of `-D`.
pub fn deploy<'p>(
    program: &'p Program,
    module: &'p Module,
    definitions: &[(String, String)],
) -> Result<SingleNode<'p>, Failure> {
    let hint = |name: &str| format!("give it a value with -D {name}=VALUE");
    esql::deploy::deploy(program, module, definitions, hint).map_err(Failure::Usage)
}
