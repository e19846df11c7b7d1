//! Telling a file from a pipe, and replacing one whole, in the same way on every system.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Whether it is a regular file, and not a pipe, a terminal or a device. On Windows, metadata does not tell.
pub fn is_regular(file: &File) -> bool {
    #[cfg(windows)]
    if !winapi_util::file::typ(file).is_ok_and(|kind| kind.is_disk()) {
        return false;
    }
    file.metadata().is_ok_and(|metadata| metadata.is_file())
}

/// A file's next content. Until it is committed the old one stays whole, and dropping it leaves nothing.
pub struct Replacement {
    new: NamedTempFile,
    path: PathBuf,
}

impl Replacement {
    /// The file need not exist. A link stays a link, to the new content.
    pub fn of(path: &Path) -> io::Result<Self> {
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        // Made as any file is, as a temporary one would be private.
        let new = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), |name| File::create_new(name))?;
        if let Ok(old) = path.metadata() {
            new.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self { new, path })
    }

    pub fn file(&mut self) -> &mut File {
        self.new.as_file_mut()
    }

    pub fn commit(self) -> io::Result<()> {
        self.new.persist(self.path).map(drop).map_err(|failed| failed.error)
    }
}
