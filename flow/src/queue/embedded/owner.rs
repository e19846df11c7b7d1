//! Which processes are alive. Each holds a lock on a file of its own, which the system releases however it ends.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use crate::queue::message::unique_number;

pub(super) struct Owner {
    /// Hexadecimal digits.
    pub name: Arc<str>,
    counter: AtomicI64,
    folder: PathBuf,
    _lock: File,
}

impl Owner {
    pub fn register(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        loop {
            let name = format!("{:024x}", unique_number());
            let lock = File::create_new(folder.join(&name))?;
            lock.lock()?;
            // Before it was locked, another process may have taken the file for a dead one's.
            if folder.join(&name).try_exists()? {
                return Ok(Self { name: name.into(), counter: AtomicI64::new(1), folder, _lock: lock });
            }
        }
    }

    /// A number that this process gives out once.
    pub fn next_number(&self) -> i64 {
        self.counter.fetch_add(1, Ordering::Relaxed)
    }

    pub fn is_alive(&self, name: &str) -> io::Result<bool> {
        self.if_dead(name, |_| Ok(())).map(|was_dead| !was_dead)
    }

    /// The processes that have a file, alive or not.
    pub fn registered(&self) -> io::Result<Vec<String>> {
        super::bodies::file_names(&self.folder)
    }

    pub fn forget(&self, name: &str) -> io::Result<()> {
        self.if_dead(name, |path| super::bodies::remove_if_present(&path)).map(drop)
    }

    /// Runs `action` while holding the lock of the process `name`, if that is dead.
    fn if_dead(&self, name: &str, action: impl FnOnce(PathBuf) -> io::Result<()>) -> io::Result<bool> {
        if name == &*self.name {
            return Ok(false);
        }
        let path = self.folder.join(name);
        let file = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(true),
            other => other?,
        };
        match file.try_lock_shared() {
            Ok(()) => action(path).map(|()| true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // A file that stays is removed by the next process.
        _ = fs::remove_file(self.folder.join(&*self.name));
    }
}
