//! The schema files that a program can see, as the message models of its trees.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use esql_runtime::models::{Models, SchemaFiles};
use esql_runtime::{Exception, Result};

use super::{Content, Project, ProjectFile, ProjectKind, Workspace};
use crate::sources;

#[derive(Clone, Default)]
pub struct Schemas {
    /// The nearest first.
    libraries: Vec<Library>,
    /// The files that lie in archives.
    in_memory: HashMap<PathBuf, Vec<u8>>,
}

#[derive(Clone)]
struct Library {
    name: String,
    root: PathBuf,
    files: Vec<PathBuf>,
    /// The libraries that it sees, itself first.
    closure: Vec<String>,
}

impl Workspace {
    /// What to put in `Tree::models` to run the code of `project`. Reads no file.
    pub fn models(&self, project: &Project) -> Arc<Models> {
        let mut schemas = Schemas::default();
        schemas.add_project(self, project);
        schemas.into_models()
    }
}

impl Project {
    /// What [`SchemaFiles`] calls a schema or a WSDL of this project.
    pub fn place_of(&self, file: &ProjectFile) -> PathBuf {
        match &file.content {
            Content::Disk(path) => path.clone(),
            Content::Memory(_) => self.root.join(&file.path),
        }
    }
}

impl Schemas {
    /// Adds a schema, or those under a folder. What is added first is found first.
    pub fn add_path(&mut self, path: &Path) -> io::Result<()> {
        let is_folder = fs::metadata(path).map_err(|error| sources::about(path, error))?.is_dir();
        let mut files = if is_folder { sources::files_under(path)? } else { vec![path.to_owned()] };
        files.retain(|file| !is_folder || sources::has_extension(file, "xsd"));
        let root = if is_folder { path } else { path.parent().unwrap_or(path) }.to_owned();
        let files = files.iter().map(|file| normalized(file)).collect();
        self.libraries.push(Library { name: String::new(), root, files, closure: Vec::new() });
        Ok(())
    }

    /// Adds the schemas of a project and of its libraries.
    pub fn add_project(&mut self, workspace: &Workspace, project: &Project) {
        for library in workspace.closure(project) {
            if self.libraries.iter().any(|known| !known.name.is_empty() && known.root == library.root) {
                continue;
            }
            let mut files = Vec::new();
            for file in library.files.iter().filter(|file| file.has_extension("xsd") || file.has_extension("wsdl")) {
                if let Content::Memory(bytes) = &file.content {
                    self.in_memory.insert(library.place_of(file), bytes.clone());
                }
                files.extend(file.has_extension("xsd").then(|| library.place_of(file)));
            }
            let name = if library.kind == ProjectKind::Loose { String::new() } else { library.name.clone() };
            let closure = workspace.closure(library).iter().map(|seen| seen.name.clone()).collect();
            self.libraries.push(Library { name, root: library.root.clone(), files, closure });
        }
    }

    pub fn into_models(self) -> Arc<Models> {
        Models::validating(Box::new(self), Some(&esql_dfdl::Dfdl), &crate::validation::Validator)
    }
}

impl SchemaFiles for Schemas {
    fn list(&self, set: &str) -> Result<Vec<PathBuf>> {
        let files_of = |library: &Library| library.files.clone();
        let Some(name) = set.strip_circumfix('{', '}').filter(|name| !name.is_empty()) else {
            return Ok(self.libraries.iter().flat_map(files_of).collect());
        };
        let named = |name: &str| self.libraries.iter().find(|library| library.name == name);
        // Schemas that belong to no project stand in for any library.
        let mut files: Vec<_> = self.libraries.iter().filter(|one| one.name.is_empty()).flat_map(files_of).collect();
        match named(name) {
            Some(library) => files.extend(library.closure.iter().filter_map(|name| named(name)).flat_map(files_of)),
            None if files.is_empty() => {
                return Err(Exception::parser(5801, format!("the message set {set} names no library that is loaded")));
            }
            None => {}
        }
        Ok(files)
    }

    /// When it is deployed, a static library's files join the application's, so a location may lead into any of them.
    fn locate(&self, from: &Path, location: &str) -> Option<PathBuf> {
        let location = location.replace("%20", " ").replace('\\', "/");
        let exists = |path: &PathBuf| self.in_memory.contains_key(path) || path.is_file();
        let beside = normalized(&from.parent()?.join(&location));
        let own = self.libraries.iter().find_map(|library| beside.strip_prefix(&library.root).ok());
        let tails = own.into_iter().chain([Path::new(location.trim_start_matches(['.', '/']))]);
        let elsewhere = tails.flat_map(|tail| self.libraries.iter().map(move |library| library.root.join(tail)));
        // `../Library/a.xsd` names a library that may lie anywhere.
        let by_library = location.trim_start_matches(['.', '/']).split_once('/').and_then(|(name, tail)| {
            self.libraries.iter().find(|library| library.name == name).map(|library| library.root.join(tail))
        });
        // A path that starts with two slashes is a network share on Windows.
        let is_local = !location.starts_with("//");
        [beside.clone()].into_iter().filter(|_| is_local).chain(by_library).chain(elsewhere).find(exists)
    }

    fn read(&self, file: &Path) -> io::Result<Vec<u8>> {
        self.in_memory.get(file).map_or_else(|| fs::read(file), |bytes| Ok(bytes.clone()))
    }
}

/// Without `.` and `..`, so that a file has one name.
fn normalized(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    plain
}
