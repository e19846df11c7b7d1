//! Finding the files of an input directory that are ready, and taking one so that no other thread or server does.
//!
//! A file that is taken is locked and moved into a folder of its own under `mqsitransitin`. One that lies there
//! unlocked was left by a crash, and is found like any other.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use esql_runtime::Result;
use walkdir::{DirEntry, WalkDir};

use super::names::wildcard_match;
use super::{ARCHIVE, BACKOUT, TRANSIT_IN, TRANSIT_OUT, failed};

pub struct Selection {
    pub pattern: String,
    pub excluded: Option<String>,
    pub is_recursive: bool,
}

/// What the threads of one node have seen.
#[derive(Default)]
pub struct Watch {
    /// Since when each file has looked as it does.
    seen: HashMap<PathBuf, (Look, Instant)>,
    ready: VecDeque<Found>,
    /// Processed, but they could not be removed. They are not processed again by this server.
    pub stuck: HashSet<PathBuf>,
}

/// When a file was last changed, and its length.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Look(pub Option<SystemTime>, pub u64);

pub struct Found {
    pub path: PathBuf,
    /// Where it arrived.
    pub directory: PathBuf,
    pub look: Look,
    is_in_transit: bool,
}

impl Look {
    pub fn of(metadata: &Metadata) -> Self {
        Self(metadata.modified().ok(), metadata.len())
    }
}

impl Watch {
    pub fn next_ready(&mut self) -> Option<Found> {
        self.ready.pop_front()
    }

    /// Lists what is ready, oldest first. Tells whether there are files that are not ready yet.
    pub fn scan(&mut self, root: &Path, selection: &Selection, settle: Duration) -> Result<bool> {
        let (before, now, mut ready) = (std::mem::take(&mut self.seen), Instant::now(), Vec::new());
        // The system names open files by their real paths.
        let real_root = root.canonicalize().map_err(failed("read the directory", root))?;
        for entry in WalkDir::new(root).min_depth(1).into_iter().filter_entry(|entry| selection.admits(entry)) {
            let (entry, metadata) = match entry.and_then(|entry| entry.metadata().map(|metadata| (entry, metadata))) {
                Ok(found) => found,
                Err(error) if error.depth() == 0 => return Err(failed("read the directory", root)(error.into())),
                Err(error) if error.io_error().is_some_and(|it| it.kind() == ErrorKind::NotFound) => continue,
                Err(error) => {
                    tracing::warn!("a part of an input directory is passed over: {error}");
                    continue;
                }
            };
            if metadata.is_file() && !self.stuck.contains(entry.path()) {
                let look = Look(metadata.modified().ok(), metadata.len());
                let is_in_transit = is_named(entry.path(), 2, TRANSIT_IN);
                let since = before.get(entry.path()).filter(|seen| seen.0 == look).map(|seen| seen.1);
                self.seen.insert(entry.path().into(), (look, since.unwrap_or(now)));
                if since.is_some_and(|since| now - since >= settle) {
                    let directory = entry.path().ancestors().nth(if is_in_transit { 3 } else { 1 }).unwrap_or(root);
                    ready.push(Found { directory: directory.into(), path: entry.into_path(), look, is_in_transit });
                }
            }
        }
        if !ready.is_empty() {
            let written = open_for_writing(&real_root);
            ready.retain(|found| found.path.strip_prefix(root).is_ok_and(|path| !written.contains(path)));
        }
        ready.sort_by(|a, b| (!a.is_in_transit, a.look.0, &a.path).cmp(&(!b.is_in_transit, b.look.0, &b.path)));
        self.ready = ready.into();
        Ok(self.seen.len() > self.ready.len())
    }
}

impl Selection {
    fn admits(&self, entry: &DirEntry) -> bool {
        let (name, path) = (entry.file_name().to_string_lossy(), entry.path());
        if entry.file_type().is_dir() {
            let is_ours = [ARCHIVE, BACKOUT, TRANSIT_OUT].contains(&&*name);
            return name == TRANSIT_IN || is_named(path, 1, TRANSIT_IN) || (self.is_recursive && !is_ours);
        }
        let matches = |pattern: &String| wildcard_match(pattern, &name).is_some();
        matches(&self.pattern) && !self.excluded.as_ref().is_some_and(matches) && !is_named(path, 1, TRANSIT_IN)
    }
}

impl Found {
    /// Gives the file, locked, and changes `path`. `None` if someone else has it, or it has changed.
    pub fn take(&mut self, stamp: &str) -> io::Result<Option<File>> {
        match self.lock_and_move(stamp) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            outcome => outcome,
        }
    }

    fn lock_and_move(&mut self, stamp: &str) -> io::Result<Option<File>> {
        let file = File::open(&self.path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            outcome => outcome?,
        }
        if [file.metadata()?, fs::metadata(&self.path)?].iter().any(|metadata| Look::of(metadata) != self.look) {
            return Ok(None);
        }
        if !self.is_in_transit {
            let transit = self.directory.join(TRANSIT_IN);
            fs::create_dir_all(&transit)?;
            let folder = tempfile::Builder::new().prefix(stamp).tempdir_in(transit)?;
            let moved = folder.path().join(self.path.file_name().unwrap_or_default());
            fs::rename(&self.path, &moved)?;
            (self.path, self.is_in_transit, _) = (moved, true, folder.keep());
        }
        Ok(Some(file))
    }
}

/// Whether the folder that is `levels` above `path` has this name.
fn is_named(path: &Path, levels: usize, name: &str) -> bool {
    path.ancestors().nth(levels).and_then(Path::file_name).is_some_and(|found| found == name)
}

/// The files under `root` that a program is writing, however long it pauses. Only Linux tells, and only of the programs
/// that this user may see. Windows refuses to move such a file.
fn open_for_writing(root: &Path) -> HashSet<PathBuf> {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let descriptors = entries(Path::new("/proc")).flat_map(|process| entries(&process.path().join("fd")));
    let written = descriptors.filter_map(|descriptor| {
        let file = fs::read_link(descriptor.path()).ok()?.strip_prefix(root).ok()?.to_owned();
        (!descriptor.metadata().ok()?.permissions().readonly()).then_some(file)
    });
    written.collect()
}
