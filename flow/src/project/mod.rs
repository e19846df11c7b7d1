//! A workspace: the projects that some paths name, and the libraries that those reference.
//!
//! A path is a file, a project, a folder of projects at any depth, a folder with no project, or a `.bar`. Naming any
//! part of a project brings in all of it, and [`ProjectFile::selection`] tells what was asked for. Files are read on
//! demand, and ESQL is parsed once however many projects use it.

mod archive;
mod build;
mod descriptor;
mod libraries;
mod open;
mod schemas;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io};

use esql_interp::{Diagnostic, Source};

pub use self::build::Build;
pub use self::schemas::Schemas;
use crate::sources;

pub struct Workspace {
    projects: Vec<Project>,
}

pub struct Project {
    pub name: String,
    pub kind: ProjectKind,
    /// Absolute. An archive counts as a folder: `/apps/a.bar/App.appzip`.
    pub root: PathBuf,
    /// A path named this project itself or a part of it, and not just a folder above it.
    pub is_named: bool,
    /// What is wrong with its `.project` or descriptor.
    pub faults: Vec<Diagnostic>,
    /// In order of path.
    files: Vec<ProjectFile>,
    references: Vec<Reference>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProjectKind {
    /// REST APIs and services too.
    Application,
    StaticLibrary,
    SharedLibrary,
    /// An integration project that is neither an application nor a library, or the top level of a `.bar`.
    Independent,
    Policy,
    Test,
    /// Java, message sets, and whatever else has a `.project`.
    Other,
    /// All the files that are in no project.
    Loose,
}

/// One project's mention of another.
pub struct Reference {
    pub name: String,
    /// A warning that the library is missing, at the mention. Only a reference that a file spells out has one.
    mention: Option<Diagnostic>,
    /// The place in the workspace.
    target: Option<usize>,
}

pub struct ProjectFile {
    /// From the project's root, with `/` between folders.
    pub path: String,
    /// What messages call it: as the user named it or its folder.
    pub name: String,
    pub selection: Selection,
    content: Content,
    source: OnceLock<Source>,
    was_read: AtomicBool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selection {
    /// It came along with its project, or with a library.
    Implied,
    /// It is under a folder, or in an archive, that was named.
    InFolder,
    Named,
}

enum Content {
    Disk(PathBuf),
    Memory(Vec<u8>),
}

impl Workspace {
    /// Fails at a path or an archive that cannot be read.
    pub fn open(paths: &[PathBuf]) -> io::Result<Self> {
        let (workspace, failures) = Self::open_readable(paths);
        failures.into_iter().next().map_or(Ok(workspace), |(path, error)| Err(sources::about(&path, error)))
    }

    /// Opens what it can, and gives what it could not.
    pub fn open_readable(paths: &[PathBuf]) -> (Self, Vec<(PathBuf, io::Error)>) {
        let mut opener = open::Opener::new(paths);
        libraries::resolve(&mut opener);
        (Self { projects: opener.projects }, opener.failures)
    }

    /// Libraries that were only referenced come last.
    pub fn projects(&self) -> &[Project] {
        &self.projects
    }

    /// `project`, then all that it references, directly or not: each once, the more direct first.
    pub fn closure<'w>(&'w self, project: &'w Project) -> Vec<&'w Project> {
        let (mut closure, mut next) = (vec![project], 0);
        while let Some(&current) = closure.get(next) {
            for target in current.references.iter().filter_map(|reference| reference.target) {
                let library = &self.projects[target];
                if !closure.iter().any(|known| std::ptr::eq(*known, library)) {
                    closure.push(library);
                }
            }
            next += 1;
        }
        closure
    }

    /// The file at `path` in `project`, or else in a library of it.
    pub fn find<'w>(&'w self, project: &'w Project, path: &str) -> Option<(&'w Project, &'w ProjectFile)> {
        self.closure(project).into_iter().find_map(|project| Some((project, project.file(path)?)))
    }
}

impl Project {
    pub fn files(&self) -> &[ProjectFile] {
        &self.files
    }

    pub fn file(&self, path: &str) -> Option<&ProjectFile> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|index| &self.files[index])
    }

    pub fn esql_files(&self) -> impl Iterator<Item = &ProjectFile> {
        self.files.iter().filter(|file| file.is_esql())
    }

    /// Its own references that nothing answers.
    pub fn missing_libraries(&self) -> impl Iterator<Item = &Reference> {
        self.references.iter().filter(|reference| reference.target.is_none())
    }
}

impl Reference {
    /// Says that the library was not found.
    pub fn warning(&self) -> Option<&Diagnostic> {
        self.mention.as_ref()
    }
}

impl ProjectFile {
    pub fn has_extension(&self, extension: &str) -> bool {
        sources::has_extension(Path::new(&self.path), extension)
    }

    /// A file that is named is taken for ESQL, unless its extension says that it is another part of a project.
    pub fn is_esql(&self) -> bool {
        let is_other =
            || ["msgflow", "subflow", "xsd", "wsdl", "descriptor", "toml"].iter().any(|x| self.has_extension(x));
        self.has_extension("esql") || self.selection == Selection::Named && !is_other()
    }

    pub fn is_selected(&self) -> bool {
        self.selection != Selection::Implied
    }

    /// `None` for a file in an archive.
    pub fn on_disk(&self) -> Option<&Path> {
        if let Content::Disk(path) = &self.content { Some(path) } else { None }
    }

    /// Whether anything has asked for its [`bytes`](Self::bytes).
    pub fn was_read(&self) -> bool {
        self.was_read.load(Ordering::Relaxed)
    }

    pub fn bytes(&self) -> io::Result<Cow<'_, [u8]>> {
        self.was_read.store(true, Ordering::Relaxed);
        match &self.content {
            Content::Disk(path) => fs::read(path).map(Cow::Owned).map_err(|e| sources::about(Path::new(&self.name), e)),
            Content::Memory(bytes) => Ok(Cow::Borrowed(bytes)),
        }
    }

    /// Parsed as ESQL. A file that cannot be read has that as its error.
    pub fn source(&self) -> &Source {
        self.source.get_or_init(|| match &self.content {
            Content::Memory(bytes) => sources::parse(self.name.clone(), bytes),
            Content::Disk(path) => match sources::read_bytes(path) {
                Ok(bytes) => sources::parse(self.name.clone(), &bytes),
                Err(error) => sources::unreadable(self.name.clone(), &error),
            },
        })
    }
}
