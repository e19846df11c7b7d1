//! Finding the project that each reference means.
//!
//! Names repeat across a repository, so the nearest wins: first among the projects that the paths name, then among
//! the folders beside the project, then anywhere in its Git repository or Eclipse workspace.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::open::Opener;
use super::{Project, ProjectKind, Reference, archive, descriptor};
use crate::sources;

/// A search of the folders around a project ends after this many files.
const MAX_SEARCHED: usize = 200_000;

pub fn resolve(opener: &mut Opener) {
    let named = opener.projects.len();
    let mut surroundings = Surroundings::new();
    let mut index = 0;
    while index < opener.projects.len() {
        for place in 0..opener.projects[index].references.len() {
            let project = &opener.projects[index];
            let name = &project.references[place].name;
            let others = opener.projects[..named].iter().enumerate().filter(|(other, _)| *other != index);
            let candidates = others.filter(|(_, other)| other.name == *name && other.kind != ProjectKind::Loose);
            let target = match nearest(&project.root, candidates.map(|(other, found)| (other, &*found.root))) {
                Some(target) => Some(target),
                None => search(opener, &mut surroundings, &project.root, name).and_then(|root| {
                    opener.projects.iter().position(|known| known.root == root).or_else(|| opener.add_library(&root))
                }),
            };
            opener.projects[index].references[place].target = target;
        }
        let implied = implied_references(&opener.projects[..named], &opener.projects[index]);
        opener.projects[index].references.extend(implied);
        index += 1;
    }
}

/// What is built or deployed does not list its static libraries: it holds them, and they see each other. Loose files
/// see the libraries that were named with them.
fn implied_references(projects: &[Project], project: &Project) -> Vec<Reference> {
    let is_packed =
        |project: &Project| project.kind == ProjectKind::StaticLibrary && project.file(".project").is_none();
    let holds_projects =
        |folder: &&Path| archive::is_archive(folder) || projects.iter().any(|other| other.root == *folder);
    let container =
        project.root.parent().filter(|_| is_packed(project)).filter(holds_projects).unwrap_or(&project.root);
    let is_implied = |other: &Project| match project.kind {
        ProjectKind::Loose => other.is_named_library(),
        _ => is_packed(other) && other.root.parent() == Some(container),
    };
    let implied = projects.iter().enumerate().filter(|(_, other)| !std::ptr::eq(*other, project) && is_implied(other));
    implied.map(|(index, other)| Reference { name: other.name.clone(), mention: None, target: Some(index) }).collect()
}

impl Project {
    /// Whether it was named, and is of a kind that others can use.
    pub fn is_named_library(&self) -> bool {
        self.is_named && !matches!(self.kind, ProjectKind::Application | ProjectKind::Test)
    }
}

fn nearest<'p, T>(from: &Path, candidates: impl Iterator<Item = (T, &'p Path)>) -> Option<T> {
    let shared = |root: &Path| from.iter().zip(root).take_while(|(a, b)| a == b).count();
    candidates.min_by_key(|(_, root)| (Reverse(shared(root)), root.iter().count())).map(|(found, _)| found)
}

/// The name and root of each project under a folder, down to a depth.
type Surroundings = HashMap<(PathBuf, usize), Vec<(String, PathBuf)>>;

fn search(opener: &Opener, surroundings: &mut Surroundings, from: &Path, name: &str) -> Option<PathBuf> {
    // A .bar stands for what is deployed, which the sources that happen to lie near it are not.
    if !from.is_dir() {
        return None;
    }
    let is_top = |folder: &&Path| folder.join(".git").is_dir() || folder.join(".metadata").is_dir();
    let beside = from.parent().map(|parent| (parent, 2));
    beside.into_iter().chain(from.ancestors().find(is_top).map(|top| (top, usize::MAX))).find_map(|(folder, depth)| {
        let projects = surroundings.entry((folder.to_owned(), depth)).or_insert_with(|| {
            let entries = sources::walk(folder, depth).take(MAX_SEARCHED).flatten();
            let markers = entries.filter(|entry| descriptor::is_marker(entry.path()));
            let mut roots: Vec<_> = markers.filter_map(|entry| entry.path().parent().map(Path::to_owned)).collect();
            roots.dedup();
            roots.into_iter().filter_map(|root| Some((opener.outline(&root)?.name, root))).collect()
        });
        let candidates = projects.iter().filter(|(found, root)| found == name && root != from);
        nearest(from, candidates.map(|(_, root)| (root, &**root))).cloned()
    })
}
