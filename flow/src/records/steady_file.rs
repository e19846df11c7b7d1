//! A file whose reads fail once another program has changed it. A pipe or a device is read as it is.

use std::fs::File;
use std::io::{self, Read};
use std::time::SystemTime;

pub struct SteadyFile {
    file: File,
    stamp: Option<(u64, Option<SystemTime>)>,
}

impl SteadyFile {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self { stamp: crate::files::is_regular(&file).then(|| stamp(&file)).transpose()?, file })
    }
}

impl Read for SteadyFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.file.read(buffer)?;
        if let Some(first) = self.stamp
            && stamp(&self.file)? != first
        {
            return Err(io::Error::other("another program changed it while it was being read"));
        }
        Ok(read)
    }
}

fn stamp(file: &File) -> io::Result<(u64, Option<SystemTime>)> {
    file.metadata().map(|metadata| (metadata.len(), metadata.modified().ok()))
}
