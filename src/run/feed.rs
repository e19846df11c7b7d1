//! The messages of a run, in order and in batches. A batch never waits for more than its first message.

use std::fs::File;
use std::io::{self, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};
use std::slice;

use esql_flow::InputFormat;
use esql_flow::records::{Record, Records, SteadyFile};
use esql_runtime::source::{Source, unreadable};
use esql_runtime::{Exception, Result};

use super::Arguments;
use super::arguments::is_standard;
use super::progress::Progress;
use super::target::duplicate;

pub const LARGEST_BATCH: usize = 1024;

pub struct Feed {
    arguments: &'static Arguments,
    inputs: slice::Iter<'static, PathBuf>,
    /// The input that is being cut.
    current: Option<(&'static Path, Records<SteadyFile>)>,
    progress: Progress,
}

/// Messages from one input.
pub struct Batch {
    pub path: &'static Path,
    pub content: Content,
}

pub enum Content {
    Whole(Source),
    Records(Box<RecordBatch>),
    /// The input cannot be read any further. No batch follows.
    Fault(Box<Exception>),
}

pub struct RecordBatch {
    pub records: Vec<Record>,
    pub format: InputFormat,
    pub byte_order_mark: Vec<u8>,
    pub separator: Vec<u8>,
}

impl Feed {
    pub fn new(arguments: &'static Arguments, progress: Progress) -> Self {
        Self { arguments, inputs: arguments.inputs.iter(), current: None, progress }
    }

    pub fn next_batch(&mut self, most: usize) -> Option<Batch> {
        loop {
            let (path, content) = match &mut self.current {
                Some((path, records)) => (*path, arrived(records, most, &self.progress)),
                None => {
                    let path = self.inputs.next()?;
                    match self.open(path).transpose() {
                        Some(content) => (&**path, content.map(Some)),
                        None => continue,
                    }
                }
            };
            match content {
                Ok(Some(content)) => return Some(Batch { path, content }),
                Ok(None) => self.current = None,
                Err(fault) => {
                    (self.current, self.inputs) = (None, [].iter());
                    return Some(Batch { path, content: Content::Fault(fault) });
                }
            }
        }
    }

    /// Gives a whole input, or starts to cut it.
    fn open(&mut self, path: &'static Path) -> Result<Option<Content>> {
        if is_standard(path) && io::stdin().is_terminal() {
            self.progress
                .around(|| _ = writeln!(io::stderr(), "esql: reading from the terminal; -i FILE reads a file"));
        }
        let mut file = if is_standard(path) { duplicate(io::stdin()) } else { File::open(path) }.map_err(unreadable)?;
        let Some(framing) = &self.arguments.records.0 else {
            // Another program may have read the start of standard input.
            let is_at_start =
                esql_flow::files::is_regular(&file) && file.stream_position().is_ok_and(|position| position == 0);
            let source = if is_at_start { Source::from_file(file) } else { Source::from_reader(file) };
            let source = source.map_err(unreadable)?;
            self.progress.start_input(Some(&source));
            return Ok(Some(Content::Whole(source)));
        };
        self.progress.start_input(None);
        let (file, options) = (SteadyFile::new(file).map_err(unreadable)?, self.arguments.parser_options());
        let domain = self.arguments.domain.or_else(|| InputFormat::domain_of_file(path));
        self.current = Some((path, Records::open(file, framing, domain, self.arguments.ccsid, options)?));
        Ok(None)
    }
}

/// The next record, and those after it that have been read with it.
fn arrived(input: &mut Records<SteadyFile>, most: usize, progress: &Progress) -> Result<Option<Content>> {
    let Some(first) = input.next().transpose()? else { return Ok(None) };
    let mut records = vec![first];
    // A fault here is met again by the next batch, after these records have run.
    records.extend(std::iter::from_fn(|| input.next_arrived().ok().flatten()).take(most - 1));
    progress.reach(input.offset());
    Ok(Some(Content::Records(Box::new(RecordBatch {
        records,
        format: input.format.clone(),
        byte_order_mark: input.byte_order_mark.clone(),
        separator: input.separator.clone(),
    }))))
}
