//! An output file that grows by records, from any number of threads and servers, and outlasts a crash.
//!
//! All that is known of an unfinished file is on disk, in a [`Journal`] under `mqsitransit`, and is used under the
//! directory's lock. A record is in the file wholly or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use chrono::Utc;
use esql_runtime::{Exception, Result};

use super::names::Disposal;
use super::{Origin, TRANSIT_OUT, failed, timestamp};

/// What is done about a file that has the same name.
#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    Replace,
    Append,
    Fail,
    Archive(Disposal),
}

#[derive(Clone, Copy)]
pub struct Mode {
    pub existing: Existing,
    pub replaces_archives: bool,
    /// Records go straight to the output directory.
    pub is_in_place: bool,
}

/// Holds the directory's lock.
pub struct OutputFile<'a> {
    mode: Mode,
    directory: &'a Path,
    target: PathBuf,
    /// Where records are added.
    growing: PathBuf,
    journal: PathBuf,
    /// Where a file that is one message is written.
    whole: PathBuf,
    _lock: File,
}

#[derive(Default)]
struct Journal {
    /// Where the last whole record ends.
    length: u64,
    /// Bytes after `length` are a part of a record, and not another program's.
    is_writing: bool,
    /// All the records from `origin_start` on came from this reading of one input file.
    origin: Origin,
    origin_start: u64,
}

impl<'a> OutputFile<'a> {
    pub fn lock(directory: &'a Path, name: &str, mode: Mode) -> Result<Self> {
        let (transit, target) = (directory.join(TRANSIT_OUT), directory.join(name));
        let (own, journals) = (transit.join(".esql"), transit.join(".esql").join("journals"));
        let lock = match open(&own.join("lock")) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                fs::create_dir_all(&journals).and_then(|()| open(&own.join("lock")))
            }
            opened => opened,
        };
        let _lock = lock.and_then(|lock| lock.lock().map(|()| lock)).map_err(failed("write in", directory))?;
        let growing = if mode.is_in_place { target.clone() } else { transit.join(name) };
        Ok(Self { mode, directory, target, growing, journal: journals.join(name), whole: own.join("whole"), _lock })
    }

    /// Writes a file that is one message. Others see all of it or none.
    pub fn write_whole(&self, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
        let mut file = File::create(&self.whole).map_err(failed("write", &self.target))?;
        let outcome = write(&mut file).and_then(|()| self.publish(&self.whole));
        outcome.inspect_err(|_| _ = fs::remove_file(&self.whole))
    }

    /// `write` is given the file at its end, and its length.
    pub fn add(&self, origin: Origin, write: impl FnOnce(&mut File, u64) -> Result<()>) -> Result<()> {
        let failure = |error| failed("write", &self.growing)(error);
        let mut log = open(&self.journal).map_err(failure)?;
        let mut journal = match Journal::read(&mut log).map_err(failure)?.filter(|_| self.growing.exists()) {
            Some(journal) => journal,
            None => self.begin().map(|()| Journal::default())?,
        };
        let mut file = open(&self.growing).map_err(failure)?;
        journal.resume(&mut file, origin).and_then(|()| journal.write(&mut log)).map_err(failure)?;
        let outcome = write(&mut file, journal.length);
        let length = if outcome.is_ok() {
            file.stream_position()
        } else {
            file.set_len(journal.length).map(|()| journal.length)
        };
        (journal.length, journal.is_writing) = (length.map_err(failure)?, false);
        outcome.and(journal.write(&mut log).map_err(failure))
    }

    /// False if no file had been begun.
    pub fn finish(&self) -> Result<bool> {
        let failure = |error| failed("finish", &self.growing)(error);
        if !self.journal.exists() {
            return Ok(false);
        }
        let journal = open(&self.journal).and_then(|mut log| Journal::read(&mut log)).map_err(failure)?;
        let journal = journal.filter(|_| self.growing.exists());
        let was_begun = journal.is_some();
        if let Some(mut journal) = journal {
            let mut file = open(&self.growing).map_err(failure)?;
            journal.resume(&mut file, Origin::default()).map_err(failure)?;
            if self.mode.is_in_place { file.sync_data().map_err(failure)? } else { self.publish(&self.growing)? }
        }
        fs::remove_file(&self.journal).map(|()| was_begun).map_err(failure)
    }

    fn begin(&self) -> Result<()> {
        let begun = match (self.mode.existing, self.mode.is_in_place) {
            (Existing::Append, false) if self.target.exists() && !self.growing.exists() => {
                fs::rename(&self.target, &self.growing)
            }
            (Existing::Append, _) => Ok(()),
            (_, true) => self.make_way().map(|()| File::create(&self.growing).map(drop))?,
            (_, false) => File::create(&self.growing).map(drop),
        };
        begun.map_err(failed("write", &self.growing))
    }

    /// The bytes reach the disk before the name does, as the input is removed next.
    fn publish(&self, from: &Path) -> Result<()> {
        open(from).and_then(|file| file.sync_data()).map_err(failed("write", &self.target))?;
        self.make_way()?;
        fs::rename(from, &self.target).map_err(failed("write", &self.target))?;
        // Not every system can flush a directory.
        _ = File::open(self.directory).and_then(|directory| directory.sync_all());
        Ok(())
    }

    fn make_way(&self) -> Result<()> {
        let archive = |how: Disposal| {
            how.apply(&self.target, self.directory, &timestamp(Utc::now()), self.mode.replaces_archives)
        };
        match self.mode.existing {
            Existing::Replace => Ok(()),
            _ if !self.target.exists() => Ok(()),
            Existing::Archive(how) => archive(how),
            // Another program has made it since the file that was there was taken to be appended to.
            Existing::Append => archive(Disposal::ARCHIVE_STAMPED),
            Existing::Fail => Err(Exception::recoverable(3307, format!("{} already exists", self.target.display()))),
        }
    }
}

impl Journal {
    /// Cuts off a part of a record, and records that are about to be repeated, and readies for one from `origin`.
    fn resume(&mut self, file: &mut File, origin: Origin) -> io::Result<()> {
        let found = file.seek(SeekFrom::End(0))?;
        let mut length = if self.is_writing { found.min(self.length) } else { found };
        if length != self.length || origin.file != self.origin.file || origin.file == 0 {
            self.origin_start = length;
        } else if origin.attempt != self.origin.attempt {
            length = self.origin_start;
        }
        (self.length, self.is_writing, self.origin) = (length, true, origin);
        if length == found { Ok(()) } else { file.set_len(length).and_then(|()| file.seek(SeekFrom::End(0)).map(drop)) }
    }

    fn read(log: &mut File) -> io::Result<Option<Self>> {
        let mut words = [[0; 8]; 5];
        match log.read_exact(words.as_flattened_mut()) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
            outcome => outcome?,
        }
        let [length, is_writing, file, attempt, origin_start] = words.map(u64::from_le_bytes);
        Ok(Some(Self { length, is_writing: is_writing != 0, origin: Origin { file, attempt }, origin_start }))
    }

    fn write(&self, log: &mut File) -> io::Result<()> {
        let words = [self.length, self.is_writing.into(), self.origin.file, self.origin.attempt, self.origin_start];
        log.rewind()?;
        log.write_all(words.map(u64::to_le_bytes).as_flattened())
    }
}

fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}
