//! Reading a `.bar` and the archives inside it, in memory and within limits. Nothing is written to disk.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::ProjectKind;
use crate::sources::has_extension;

/// All that one `.bar` unpacks to, counting a nested archive and its contents.
const MAX_BYTES: u64 = 512 << 20;
const MAX_ENTRIES: usize = 100_000;
/// A `.bar`, an application in it and a static library in that are three.
const MAX_NESTING: usize = 4;

pub fn is_archive(path: &Path) -> bool {
    has_extension(path, "bar") || kind_of(path).is_some()
}

/// The kind of project that an archive with this name holds.
pub fn kind_of(path: &Path) -> Option<ProjectKind> {
    let kinds = [
        ("appzip", ProjectKind::Application),
        ("shlibzip", ProjectKind::SharedLibrary),
        ("libzip", ProjectKind::StaticLibrary),
        ("testzip", ProjectKind::Test),
    ];
    kinds.into_iter().find(|(extension, _)| has_extension(path, extension)).map(|(_, kind)| kind)
}

/// Every file, under its path as if each archive were a folder.
pub fn unpack(path: &Path) -> io::Result<Vec<(PathBuf, Vec<u8>)>> {
    let mut unpacker = Unpacker { files: Vec::new(), bytes_left: MAX_BYTES, entries_left: MAX_ENTRIES };
    unpacker.archive(BufReader::new(File::open(path)?), path, 1)?;
    Ok(unpacker.files)
}

struct Unpacker {
    files: Vec<(PathBuf, Vec<u8>)>,
    bytes_left: u64,
    entries_left: usize,
}

impl Unpacker {
    fn archive(&mut self, reader: impl Read + Seek, root: &Path, depth: usize) -> io::Result<()> {
        if depth > MAX_NESTING {
            return Err(refusal(format!("archives are nested more than {MAX_NESTING} deep")));
        }
        let mut archive = ZipArchive::new(reader).map_err(|error| refusal(error.to_string()))?;
        self.entries_left = (self.entries_left.checked_sub(archive.len()))
            .ok_or_else(|| refusal(format!("the archive holds more than {MAX_ENTRIES} files")))?;
        for index in 0..archive.len() {
            let entry = archive.by_index(index)?;
            if entry.is_dir() {
                continue;
            }
            let name = entry.name()?.into_owned();
            let within = |error: io::Error| refusal(format!("{}: {error}", name.escape_debug()));
            let path =
                inside(root, &name).ok_or_else(|| within(refusal("the path leads out of the archive".into())))?;
            let bytes = self.inflate(entry.size(), entry).map_err(within)?;
            if kind_of(&path).is_some() {
                self.archive(Cursor::new(bytes), &path, depth + 1).map_err(within)?;
            } else {
                self.files.push((path, bytes));
            }
        }
        Ok(())
    }

    /// The stated size only serves to refuse early: it may be false.
    fn inflate(&mut self, stated_size: u64, entry: impl Read) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if stated_size <= self.bytes_left {
            entry.take(self.bytes_left + 1).read_to_end(&mut bytes)?;
        }
        self.bytes_left = (self.bytes_left.checked_sub(stated_size.max(bytes.len() as u64)))
            .ok_or_else(|| refusal(format!("the archive unpacks to more than {} MiB", MAX_BYTES >> 20)))?;
        Ok(bytes)
    }
}

fn inside(root: &Path, name: &str) -> Option<PathBuf> {
    let mut parts = name.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    let path = parts.try_fold(root.to_owned(), |path, part| (part != "..").then(|| path.join(part)))?;
    (path.starts_with(root) && path != root).then_some(path)
}

fn refusal(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message)
}
