//! Telling which applications have had a file saved.
//!
//! Flows may write beside their sources. So only files with a source's extension count, and those that loading read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use esql_flow::load::FlowFile;
use esql_flow::project::{Project, Workspace};
use esql_flow::sources::{Stamps, files_under, has_extension, stamps};

const INTERVAL: Duration = Duration::from_millis(200);
const SOURCES: [&str; 5] = ["esql", "xsd", "wsdl", "descriptor", "bar"];

pub struct Watch {
    /// What was named, and the projects that it led to.
    roots: BTreeSet<PathBuf>,
    /// The files that count whatever their extension.
    read: BTreeSet<PathBuf>,
    /// As the last load found them, and as the last look did.
    loaded: Stamps,
    seen: Stamps,
    next_look: Instant,
    /// The files of each application and its libraries, as the last load found them.
    applications: BTreeMap<String, Stamps>,
}

impl Watch {
    pub fn new(paths: &[PathBuf]) -> Self {
        let roots = paths.iter().map(|path| path.canonicalize().unwrap_or(path.clone())).collect();
        let (read, loaded, seen, applications) = Default::default();
        Self { roots, read, loaded, seen, next_look: Instant::now(), applications }
    }

    /// Whether files have changed since the last load, and have then been left alone for a moment.
    pub fn is_due(&mut self) -> bool {
        if Instant::now() < self.next_look {
            return false;
        }
        let (began, stamps) = (Instant::now(), self.look());
        // A huge workspace is looked at less often.
        self.next_look = Instant::now() + INTERVAL.max(10 * began.elapsed());
        std::mem::replace(&mut self.seen, stamps) == self.seen && self.seen != self.loaded
    }

    /// Call it before any file is read, so that a save during the load leads to another.
    pub fn begin_load(&mut self) {
        self.loaded = self.look();
    }

    /// Gives the names of the applications that differ from the load before. Call it when flows have been linked.
    pub fn end_load(&mut self, workspace: &Workspace) -> BTreeSet<String> {
        let mut applications = BTreeMap::<_, Stamps>::new();
        for project in workspace.projects() {
            self.roots.extend(project.root.is_dir().then(|| project.root.clone()));
            let read = project.files().iter().filter(|file| file.was_read());
            self.read.extend(read.filter_map(|file| file.on_disk().map(Path::to_owned)));
        }
        // Those that the load has brought to light.
        for (file, stamp) in self.look().into_iter().filter(|(file, _)| !self.seen.contains_key(file)) {
            self.loaded.entry(file).or_insert(stamp);
        }
        for project in workspace.projects() {
            let files = workspace.closure(project).into_iter().flat_map(files_of);
            let stamps = files.filter_map(|file| self.loaded.get_key_value(file)).map(|(file, at)| (file.clone(), *at));
            applications.entry(project.name.clone()).or_default().extend(stamps);
        }
        let before = std::mem::replace(&mut self.applications, applications);
        let changed = self.applications.iter().filter(|(name, stamps)| before.get(*name) != Some(stamps));
        changed.map(|(name, _)| name.clone()).collect()
    }

    fn look(&self) -> Stamps {
        let is_top = |root: &&PathBuf| !root.ancestors().skip(1).any(|above| self.roots.contains(above));
        let under = self.roots.iter().filter(is_top).flat_map(|root| files_under(root).unwrap_or_default());
        stamps(under.filter(|file| is_source(file) || self.read.contains(file)))
    }
}

fn is_source(file: &Path) -> bool {
    FlowFile::of(&file.to_string_lossy()).is_some() || SOURCES.iter().any(|extension| has_extension(file, extension))
}

/// A project in an archive lies under that file.
fn files_of(project: &Project) -> impl Iterator<Item = &Path> {
    project.files().iter().filter_map(|file| file.on_disk()).chain(project.root.ancestors())
}
