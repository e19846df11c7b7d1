//! A place that messages are written to: a stream, a file that is replaced at the end, or a folder of files.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use esql_flow::sources::about;

/// Larger writes, which are the usual ones, are not copied.
const BUFFER: usize = 32 << 10;

pub struct Target {
    /// As errors name it.
    path: PathBuf,
    /// A folder has one only while a message is being written.
    file: Option<BufWriter<File>>,
    kind: Kind,
}

enum Kind {
    Stream,
    /// The file has no name until it replaces this one, so nothing is left of it however the process ends.
    Replacement(PathBuf),
    /// With the last number given in each of its folders.
    Folder {
        numbers: HashMap<String, u64>,
        unfinished: Option<PathBuf>,
    },
}

impl Target {
    pub fn standard_output() -> io::Result<Self> {
        Ok(Self::new(Path::new("standard output"), duplicate(io::stdout())?, Kind::Stream))
    }

    /// With `is_deferred`, a file stays as it is until `commit`.
    pub fn at(path: &Path, is_deferred: bool) -> io::Result<Self> {
        let open = || {
            if names_folder(path) {
                fs::create_dir_all(path)?;
                let kind = Kind::Folder { numbers: HashMap::new(), unfinished: None };
                return Ok(Self { path: path.to_owned(), file: None, kind });
            }
            if is_device(path) {
                return Ok(Self::new(path, File::options().write(true).open(path)?, Kind::Stream));
            }
            if !is_deferred {
                return Ok(Self::new(path, File::create(path)?, Kind::Stream));
            }
            // A link stays a link, to the new content.
            let replaced = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            let folder = replaced.parent().unwrap_or(&replaced);
            fs::metadata(folder)?;
            io::Result::Ok(Self::new(path, tempfile::tempfile_in(folder)?, Kind::Replacement(replaced)))
        };
        open().map_err(|error| about(path, error))
    }

    fn new(path: &Path, file: File, kind: Kind) -> Self {
        Self { path: path.to_owned(), file: Some(BufWriter::with_capacity(BUFFER, file)), kind }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.kind, Kind::Folder { .. })
    }

    /// In a folder, starts the next file for `FOLDER/EXTENSION`: `out/000001.xml` and so on. Numbering goes on after
    /// the files that are there, and none is overwritten.
    pub fn begin(&mut self, name: &str) -> io::Result<()> {
        let Kind::Folder { numbers, unfinished } = &mut self.kind else { return Ok(()) };
        let (name, extension) = name.split_once('/').expect("the printer joins the two");
        let folder = self.path.join(name);
        let number = match numbers.get_mut(name) {
            Some(number) => number,
            None => {
                numbers.entry(name.to_owned()).or_insert(last_number(&folder).map_err(|error| about(&folder, error))?)
            }
        };
        loop {
            *number += 1;
            let path = folder.join(format!("{number:06}.{extension}"));
            match File::create_new(&path) {
                Ok(file) => (self.file, *unfinished) = (Some(BufWriter::with_capacity(0, file)), Some(path)),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
                Err(error) => return Err(about(&path, error)),
            }
            return Ok(());
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = self.file.as_mut().expect("a file has been begun");
        file.write_all(bytes).map_err(|error| about(&self.path, error))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.file.as_mut().map_or(Ok(()), Write::flush).map_err(|error| about(&self.path, error))
    }

    /// Ends a message.
    pub fn end(&mut self) -> io::Result<()> {
        self.flush()?;
        if let Kind::Folder { unfinished, .. } = &mut self.kind {
            (self.file, *unfinished) = (None, None);
        }
        Ok(())
    }

    /// Removes the file of a message that could not be written to its end.
    pub fn discard(&mut self) {
        if let Kind::Folder { unfinished, .. } = &mut self.kind {
            self.file = None;
            _ = unfinished.take().map(fs::remove_file);
        }
    }

    /// With `is_partial`, a file that is there stays, and `NAME.partial` is written beside it. Gives that path if so.
    pub fn commit(mut self, is_partial: bool) -> io::Result<Option<PathBuf>> {
        self.flush()?;
        let (Kind::Replacement(old), Some(file)) = (&self.kind, &self.file) else { return Ok(None) };
        let beside = (is_partial && old.exists()).then(|| self.path.with_added_extension("partial"));
        let written =
            std::path::absolute(beside.as_ref().unwrap_or(old)).and_then(|path| replace(&path, old, file.get_ref()));
        written.map_err(|error| about(beside.as_ref().unwrap_or(&self.path), error))?;
        Ok(beside)
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        self.discard();
    }
}

pub fn names_folder(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator)
}

/// A device or a pipe cannot be replaced. On Windows, `NUL` and its kin have no metadata, but lie under `\\.\`.
fn is_device(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
        || std::path::absolute(path).is_ok_and(|path| path.as_os_str().as_encoded_bytes().starts_with(br"\\.\"))
}

/// A standard stream as a plain file, without the buffer and the search for line ends that Rust puts before it.
#[cfg(not(windows))]
pub fn duplicate(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
pub fn duplicate(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}

fn last_number(folder: &Path) -> io::Result<u64> {
    fs::create_dir_all(folder)?;
    let number = |entry: fs::DirEntry| entry.path().file_stem()?.to_str()?.parse::<u32>().ok();
    Ok(fs::read_dir(folder)?.flatten().filter_map(number).max().unwrap_or(0).into())
}

/// Names `content` beside `path`, by a link where the system can and otherwise by a copy, and then renames it.
/// It gets the permissions of `model`.
fn replace(path: &Path, model: &Path, mut content: &File) -> io::Result<()> {
    let permissions = fs::metadata(model).ok().map(|metadata| metadata.permissions());
    let restrict = |file: &File| permissions.clone().map_or(Ok(()), |permissions| file.set_permissions(permissions));
    restrict(content)?;
    let (mut names, folder) = (tempfile::Builder::new(), path.parent().unwrap_or(path));
    let names = names.prefix(".esql");
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, linkat};
        let open = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(content));
        if let Ok(linked) = names.make_in(folder, |name| Ok(linkat(CWD, &open, CWD, name, AtFlags::SYMLINK_FOLLOW)?)) {
            return linked.persist(path).map_err(|failed| failed.error);
        }
    }
    let mut copy = names.make_in(folder, |name| File::create_new(name))?;
    restrict(copy.as_file())?;
    content.rewind()?;
    io::copy(&mut content, copy.as_file_mut())?;
    copy.persist(path).map(drop).map_err(|failed| failed.error)
}
