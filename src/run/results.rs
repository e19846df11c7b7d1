//! The sink that writes: output, standard error and failed records. It also decides how the run has ended.

use std::io::{self, Write};
use std::path::Path;

use same_file::Handle;

use super::arguments::is_standard;
use super::progress::Progress;
use super::sink::{Event, Sink};
use super::target::{Target, names_folder};
use super::{Arguments, Verdict};
use crate::failure::Failure;

pub struct Results {
    output: Target,
    failed: Option<Target>,
    failed_count: u64,
    /// Why writing has failed. From then on nothing is written, not even the report of the exception that follows.
    trouble: Option<io::Error>,
    progress: Progress,
}

impl Results {
    pub fn open(arguments: &Arguments, progress: Progress) -> Result<Self, Failure> {
        let path = arguments.output.as_deref().filter(|path| !is_standard(path));
        if path.zip(arguments.failed.as_deref()).is_some_and(|(output, failed)| is_same(output, failed)) {
            return Err(Failure::Usage("--failed and -o name the same place".into()));
        }
        let output = path.map_or_else(Target::standard_output, |path| Target::at(path, true))?;
        // Failed records are written at once, to outlive an interrupted run, unless that would destroy an input.
        let is_input = |path| arguments.inputs.iter().any(|input| is_same(input, path));
        let failed = arguments.failed.as_deref().map(|path| Target::at(path, is_input(path))).transpose()?;
        Ok(Self { output, failed, failed_count: 0, trouble: None, progress })
    }

    pub fn writes_files(&self) -> bool {
        self.output.is_folder()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.guarded(|results| results.output.flush())
    }

    /// Only a run that succeeds replaces its output. One that has set failed records aside keeps the rest beside it.
    pub fn close(mut self, verdict: Verdict) -> Result<(), Failure> {
        _ = self.flush();
        self.progress.stop();
        let kept_in = self.failed.as_ref().map(|failed| failed.path().display().to_string());
        let has_ended = self.trouble.map_or(verdict, Err).and_then(|verdict| {
            if verdict.is_continue() {
                // Failed records may replace an input, so the others' output must be safe first.
                let name = self.output.path().display().to_string();
                if let Some(beside) = self.output.commit(self.failed_count > 0)? {
                    _ = writeln!(io::stderr(), "esql: {name} is as it was; the output is in {}", beside.display());
                }
                self.failed.map(|failed| failed.commit(false)).transpose()?;
            }
            Ok(verdict.is_continue())
        });
        let count = self.failed_count;
        match (has_ended, kept_in.filter(|_| count > 0)) {
            (Ok(true), None) => return Ok(()),
            (Ok(true), Some(path)) if count == 1 => {
                _ = writeln!(io::stderr(), "esql: 1 record failed, and is in {path}")
            }
            (Ok(true), Some(path)) => _ = writeln!(io::stderr(), "esql: {count} records failed, and are in {path}"),
            (Err(error), None) if error.kind() == io::ErrorKind::BrokenPipe => return Err(Failure::ClosedPipe),
            (Err(error), _) if error.kind() != io::ErrorKind::BrokenPipe => {
                _ = writeln!(io::stderr(), "error: cannot write to {error}");
            }
            _ => {}
        }
        Err(Failure::Run)
    }

    fn guarded(&mut self, write: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        if self.trouble.is_none() {
            self.trouble = write(self).err();
        }
        self.trouble.as_ref().map_or(Ok(()), |error| Err(error.kind().into()))
    }

    fn write(&mut self, event: Event, bytes: &[u8]) -> io::Result<()> {
        match (event, &mut self.failed) {
            (Event::Output, _) => self.output.write(bytes),
            (Event::Note, _) => {
                self.output.flush()?;
                // A run goes on without its standard error.
                self.progress.around(|| _ = io::stderr().write_all(bytes));
                Ok(())
            }
            (Event::BeginFile, _) => self.output.begin(&String::from_utf8_lossy(bytes)),
            (Event::EndFile, _) => self.output.end(),
            (Event::DiscardFile, _) => {
                self.output.discard();
                Ok(())
            }
            (Event::BeginFailed, Some(failed)) => failed.begin(&String::from_utf8_lossy(bytes)),
            (Event::ByteOrderMark, Some(failed)) if self.failed_count > 0 && !failed.is_folder() => Ok(()),
            (Event::ByteOrderMark | Event::Failed, Some(failed)) => failed.write(bytes),
            (Event::EndFailed, Some(failed)) => {
                self.failed_count += 1;
                // Were this pipe's closing taken for the output's, records would be lost quietly.
                failed.end().map_err(io::Error::other)
            }
            (_, None) => unreachable!("failed records are kept only with --failed"),
        }
    }
}

impl Sink for Results {
    fn accept(&mut self, event: Event, bytes: &[u8]) -> io::Result<()> {
        self.guarded(|results| results.write(event, bytes))
    }
}

/// Whether two paths lead to one file, which need not exist yet.
fn is_same(one: &Path, other: &Path) -> bool {
    let handle = |path: &Path| match path {
        _ if is_standard(path) => Handle::stdin().ok(),
        _ => path.is_file().then(|| Handle::from_path(path).ok())?,
    };
    let is_spelt_alike = !names_folder(one) && std::path::absolute(one).ok() == std::path::absolute(other).ok();
    is_spelt_alike || handle(one).is_some_and(|one| Some(one) == handle(other))
}
