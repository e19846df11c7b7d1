//! From the files of a workspace to flows that can run, or to the reasons why they cannot.
//!
//! Each file is read into a `Drawing`. `inline` then puts in its subflows and overrides, which gives a [`FlowModel`].

mod drawing;
mod inline;
mod msgflow;
mod overrides;
mod short_form;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use esql_interp::CompileOptions;

pub use self::drawing::FlowFile;
use self::inline::Inliner;
use crate::engine::{Flow, FlowModel, Lack, Resources, Server};
use crate::project::{Project, ProjectFile, ProjectKind, Selection, Workspace};
use crate::settings::Settings;

/// One main flow.
pub struct Loaded {
    /// It has no nodes if its file cannot be read.
    pub model: FlowModel,
    pub flow: Result<Arc<Flow>, Vec<Lack>>,
}

/// Every main flow that `paths` name. A path is what [`Workspace::open`] takes, or a flow's own file.
pub fn open(paths: &[PathBuf], server: &Arc<Server>) -> io::Result<Vec<Loaded>> {
    let (workspace, least) = workspace_of(paths)?;
    Ok(main_flows(&workspace, least, server))
}

/// A flow that is in no project has the files beside it. The selection is the least that was asked for.
pub fn workspace_of(paths: &[PathBuf]) -> io::Result<(Workspace, Selection)> {
    let is_flow = |path: &PathBuf| path.is_file() && FlowFile::of(&path.to_string_lossy()).is_some();
    let workspace = Workspace::open(paths)?;
    if !paths.iter().all(is_flow) || workspace.projects().iter().all(|project| project.kind != ProjectKind::Loose) {
        return Ok((workspace, Selection::InFolder));
    }
    let folder = |path: &PathBuf| path.parent().filter(|it| !it.is_empty()).unwrap_or(Path::new(".")).to_owned();
    let paths: Vec<_> = paths.iter().map(folder).chain(paths.iter().cloned()).collect();
    Ok((Workspace::open(&paths)?, Selection::Named))
}

/// The main flows of the files that are at `least` so selected. Those of a static library run in its application.
pub fn main_flows(workspace: &Workspace, least: Selection, server: &Arc<Server>) -> Vec<Loaded> {
    let (mut loaded, mut taken) = (Vec::new(), HashSet::new());
    let mut projects: Vec<_> = workspace.projects().iter().collect();
    projects.sort_by_key(|project| project.kind == ProjectKind::StaticLibrary);
    for project in projects.into_iter().filter(|project| project.files().iter().any(|file| file.selection >= least)) {
        let resources = Resources::new(workspace, project, CompileOptions::default());
        let is_whole = project.files().iter().all(|file| file.selection >= least);
        let libraries = resources.projects[1..].iter().filter(|it| is_whole && it.kind == ProjectKind::StaticLibrary);
        let own = project.files().iter().filter(|file| file.selection >= least);
        let mut files: Vec<_> = own.chain(libraries.flat_map(|library| library.files())).collect();
        files.retain(|file| FlowFile::of(&file.path).is_some_and(|it| !it.is_subflow));
        files.retain(|file| taken.insert(std::ptr::from_ref(*file)));
        let mut inliner = Inliner::new(&resources.projects, &server.settings);
        let models: Vec<_> = files.into_iter().map(|file| (file, inliner.model(file))).collect();
        for (_, (model, lacks)) in models.into_iter().filter(|(file, _)| !inliner.is_old_style_subflow(file)) {
            loaded.push(Loaded { flow: link(model.clone(), lacks, server, &resources), model });
        }
    }
    loaded
}

/// The model of one flow or subflow of `projects`, which are an application and its libraries; and what it lacks.
pub fn model(projects: &[&Project], file: &ProjectFile, settings: &Settings) -> (FlowModel, Vec<Lack>) {
    Inliner::new(projects, settings).model(file)
}

fn link(
    model: FlowModel,
    mut lacks: Vec<Lack>,
    server: &Arc<Server>,
    resources: &Resources,
) -> Result<Arc<Flow>, Vec<Lack>> {
    match Flow::link(model, server, resources, None) {
        Ok(flow) if lacks.is_empty() && flow.has_input() => return Ok(flow),
        Ok(_) if lacks.is_empty() => lacks.push(Lack::new("it has no input node")),
        Ok(_) => {}
        Err(more) => lacks.extend(more),
    }
    Err(lacks)
}
