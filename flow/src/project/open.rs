//! Sorting the files that some paths name into projects. A file belongs to the nearest project above it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fs, io};

use super::descriptor::{self, MARKERS};
use super::{Content, Project, ProjectFile, ProjectKind, Selection, archive};
use crate::sources;

pub struct Opener {
    pub projects: Vec<Project>,
    pub failures: Vec<(PathBuf, io::Error)>,
    named: Vec<NamedPath>,
    working_folder: PathBuf,
}

struct NamedPath {
    absolute: PathBuf,
    given: PathBuf,
    /// An archive counts as a folder.
    is_folder: bool,
}

/// By absolute path.
type Files = BTreeMap<PathBuf, Content>;

impl Opener {
    pub fn new(paths: &[PathBuf]) -> Self {
        let working_folder = fs::canonicalize(".").unwrap_or_default();
        let mut opener = Self { projects: Vec::new(), failures: Vec::new(), named: Vec::new(), working_folder };
        let (mut files, mut listed) = (Files::new(), HashSet::new());
        for path in paths {
            if let Err(error) = opener.gather(path, &mut files, &mut listed) {
                opener.failures.push((path.clone(), error));
            }
        }
        opener.projects = opener.sort_into_projects(files);
        opener
    }

    /// Adds a project that no path named, and gives its place.
    pub fn add_library(&mut self, root: &Path) -> Option<usize> {
        let mut files = Files::new();
        self.list(root, &mut files);
        let project = self.sort_into_projects(files).into_iter().find(|project| project.root == root)?;
        self.projects.push(project);
        Some(self.projects.len() - 1)
    }

    fn gather(&mut self, path: &Path, files: &mut Files, listed: &mut HashSet<PathBuf>) -> io::Result<()> {
        let is_folder = fs::metadata(path)?.is_dir();
        // A file that is a link keeps its own name and project.
        let absolute = match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) if !is_folder => fs::canonicalize(Path::new(".").join(parent))?.join(name),
            _ => fs::canonicalize(path)?,
        };
        let is_archive = !is_folder && archive::is_archive(path);
        self.named.push(NamedPath {
            absolute: absolute.clone(),
            given: path.into(),
            is_folder: is_folder || is_archive,
        });
        if is_archive {
            files.extend(archive::unpack(&absolute)?.into_iter().map(|(path, bytes)| (path, Content::Memory(bytes))));
            return Ok(());
        }
        for folder in self.project_around(&absolute).into_iter().chain(is_folder.then_some(&*absolute)) {
            if listed.insert(folder.to_owned()) {
                self.list(folder, files);
            }
        }
        if !is_folder {
            files.insert(absolute.clone(), Content::Disk(absolute));
        }
        Ok(())
    }

    fn list(&mut self, folder: &Path, files: &mut Files) {
        for entry in sources::walk(folder, usize::MAX) {
            match entry {
                Ok(entry) if entry.file_type().is_file() || entry.path_is_symlink() && entry.path().is_file() => {
                    files.entry(entry.path().to_owned()).or_insert(Content::Disk(entry.into_path()));
                }
                Ok(_) => {}
                Err(error) => self.failures.push((self.shown(error.path().unwrap_or(folder)), error.into())),
            }
        }
    }

    /// The integration project that `path` is part of. A `.project` of another tool, far above, does not count.
    fn project_around<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let (root, project) = path.ancestors().find_map(|folder| Some((folder, self.outline(folder)?)))?;
        (project.kind != ProjectKind::Other).then_some(root)
    }

    /// The project at `root` with only its descriptors for files, if there is one.
    pub fn outline(&self, root: &Path) -> Option<Project> {
        let markers = MARKERS.iter().map(|(marker, _)| root.join(marker)).filter(|path| path.is_file());
        self.sort_into_projects(markers.map(|path| (path.clone(), Content::Disk(path))).collect()).pop()
    }

    fn sort_into_projects(&self, files: Files) -> Vec<Project> {
        let mut roots = HashSet::new();
        for (path, content) in &files {
            roots.extend(path.parent().filter(|_| descriptor::is_marker(path)).map(Path::to_owned));
            if let Content::Memory(_) = content {
                roots.extend(path.ancestors().skip(1).find(|folder| archive::is_archive(folder)).map(Path::to_owned));
            }
        }
        let mut groups: BTreeMap<Option<&PathBuf>, Vec<ProjectFile>> = BTreeMap::new();
        for (path, content) in files {
            let root = path.ancestors().skip(1).find_map(|folder| roots.get(folder));
            groups.entry(root).or_default().push(self.file(&path, root, content));
        }
        groups.into_iter().map(|(root, files)| self.project(root, files)).collect()
    }

    fn file(&self, path: &Path, root: Option<&PathBuf>, content: Content) -> ProjectFile {
        let named = self.named_above(path);
        let selection = match named {
            Some(named) if named.is_folder => Selection::InFolder,
            Some(_) => Selection::Named,
            None => Selection::Implied,
        };
        let base = root.or(named.filter(|named| named.is_folder).map(|named| &named.absolute));
        let relative = base.map(PathBuf::as_path).or(path.parent()).and_then(|base| path.strip_prefix(base).ok());
        let parts: Vec<_> = relative.unwrap_or(path).iter().map(|part| part.to_string_lossy()).collect();
        let name = self.shown(path).display().to_string();
        ProjectFile { path: parts.join("/"), name, selection, content, source: OnceLock::new(), was_read: false.into() }
    }

    fn project(&self, root: Option<&PathBuf>, mut files: Vec<ProjectFile>) -> Project {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        if root.is_some() {
            drop_build_output(&mut files);
        }
        let (kind, root) = match root {
            Some(root) if archive::is_archive(root) => {
                (archive::kind_of(root).unwrap_or(ProjectKind::Independent), root)
            }
            Some(root) => (ProjectKind::Other, root),
            None => {
                let folder = self.named.iter().find(|named| named.is_folder);
                (ProjectKind::Loose, folder.map_or(&self.working_folder, |named| &named.absolute))
            }
        };
        let name = if archive::is_archive(root) { root.file_stem() } else { root.file_name() };
        let name = name.unwrap_or_default().to_string_lossy().into_owned();
        let is_named = kind == ProjectKind::Loose || self.named.iter().any(|named| named.absolute.starts_with(root));
        let mut project =
            Project { name, kind, root: root.clone(), is_named, faults: Vec::new(), files, references: Vec::new() };
        descriptor::describe(&mut project);
        project
    }

    /// The nearest named path that is `path` or is above it.
    fn named_above(&self, path: &Path) -> Option<&NamedPath> {
        let bytes = path.as_os_str().as_encoded_bytes();
        // Comparing bytes first spares cutting each path into components.
        let may_hold = |named: &&NamedPath| bytes.starts_with(named.absolute.as_os_str().as_encoded_bytes());
        let above = self.named.iter().filter(may_hold).filter(|named| path.starts_with(&named.absolute));
        above.max_by_key(|named| named.absolute.as_os_str().len())
    }

    fn shown(&self, path: &Path) -> PathBuf {
        let Some(named) = self.named_above(path) else {
            return path.strip_prefix(&self.working_folder).unwrap_or(path).to_owned();
        };
        match path.strip_prefix(&named.absolute) {
            Ok(rest) if named.given == Path::new(".") => rest.to_owned(),
            Ok(rest) if !rest.as_os_str().is_empty() => named.given.join(rest),
            _ => named.given.clone(),
        }
    }
}

/// The Java builder copies a project's sources into its output folder, where they would define everything again.
fn drop_build_output(files: &mut Vec<ProjectFile>) {
    let is_copy = |file: &ProjectFile| {
        let original = ["bin/", "target/classes/"].iter().find_map(|output| file.path.strip_prefix(output));
        file.selection != Selection::Named
            && original.is_some_and(|path| files.binary_search_by(|other| other.path.as_str().cmp(path)).is_ok())
    };
    let mut copies = files.iter().map(is_copy).collect::<Vec<_>>().into_iter();
    files.retain(|_| copies.next() == Some(false));
}
