//! Large bodies, each in a file named `<owner>-<number>`. A file is synced before a row names it, is never changed, and
//! is removed once no row names it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use esql_runtime::source::Source;

use super::owner::Owner;
use crate::queue::Result;

pub(super) struct Bodies {
    folder: PathBuf,
}

impl Bodies {
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&folder).map(|()| Self { folder })
    }

    /// Gives the name of the new file.
    pub fn write(&self, body: &Source, owner: &Owner) -> Result<String> {
        let name = format!("{}-{}", owner.name, owner.next_number());
        let mut file = File::create_new(self.folder.join(&name))?;
        let mut fill = || {
            let mut at = 0;
            while at < body.len() {
                let window = body.window(at, 1)?;
                file.write_all(&window.bytes[(at - window.start) as usize..])?;
                at = window.start + window.bytes.len() as u64;
            }
            Ok(file.sync_all().and_then(|()| sync_folder(&self.folder))?)
        };
        fill().inspect_err(|_| self.remove(&name)).map(|()| name)
    }

    pub fn read(&self, name: &str) -> io::Result<Source> {
        let path = self.folder.join(name);
        let source = File::open(&path).and_then(Source::from_file);
        source.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
    }

    /// A file that cannot be removed costs only space, until the next recovery.
    pub fn remove(&self, name: &str) {
        _ = fs::remove_file(self.folder.join(name));
    }

    /// The files whose writers are no longer running.
    pub fn of_the_dead(&self, owner: &Owner) -> io::Result<Vec<String>> {
        let mut found = Vec::new();
        for name in file_names(&self.folder)? {
            if let Some((writer, _)) = name.split_once('-')
                && !owner.is_alive(writer)?
            {
                found.push(name);
            }
        }
        Ok(found)
    }
}

pub(super) fn file_names(folder: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

pub(super) fn remove_if_present(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Makes the names in a folder durable. Only Unix needs that, or allows it.
pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder.join("."))?.sync_all() } else { Ok(()) }
}
