//! Where `esql run` writes what is propagated: standard output, one file, or a folder of files.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use esql_flow::Outlet;
use esql_flow::report::log_line;
use esql_flow::sources::about;
use esql_interp::{Destination, LogEntry, Terminal};
use esql_runtime::Result;
use esql_runtime::domain::{DomainId, Options, Output, unwritable};
use esql_runtime::message::Assembly;
use esql_runtime::tree::{NodeId, Tree};
use tempfile::NamedTempFile;

use crate::failure::Failure;

const FLUSH_AT: usize = 128 << 10;

pub struct Printer {
    buffer: Vec<u8>,
    target: Target,
    options: Options,
}

enum Target {
    Stream(Stream),
    /// Written beside `path`, which it replaces at the end.
    File {
        temporary: NamedTempFile,
        path: PathBuf,
    },
    /// With the count of messages in each of its folders.
    Folder {
        path: PathBuf,
        counts: HashMap<String, u64>,
    },
}

/// Notices when its reader has gone.
struct Stream {
    writer: Box<dyn Write>,
    is_closed: bool,
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes).inspect_err(|error| self.is_closed |= error.kind() == io::ErrorKind::BrokenPipe)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().inspect_err(|error| self.is_closed |= error.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl Printer {
    pub fn open(path: Option<&Path>) -> io::Result<Self> {
        let target = match path.filter(|path| *path != Path::new("-")) {
            None => Target::stream(io::stdout().lock()),
            Some(path) => Target::at(path).map_err(|error| about(path, error))?,
        };
        Ok(Self { buffer: Vec::new(), target, options: Options::default() })
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.target, Target::Stream(Stream { is_closed: true, .. }))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let written =
            self.target.writer().map_or(Ok(()), |writer| writer.write_all(&self.buffer).and_then(|()| writer.flush()));
        self.buffer.clear();
        written
    }

    /// Ends a run. Only one that has succeeded replaces its file.
    pub fn close(mut self, outcome: Result<(), Failure>) -> Result<(), Failure> {
        let flushed = self.flush();
        outcome?;
        let closed = flushed.and_then(|()| match self.target {
            Target::File { temporary, path } => temporary.persist(&path).map(drop).map_err(|error| about(&path, error)),
            _ => Ok(()),
        });
        closed.map_err(|error| {
            if error.kind() == io::ErrorKind::BrokenPipe {
                return Failure::ClosedPipe;
            }
            eprintln!("error: {}", unwritable(error));
            Failure::Run
        })
    }

    fn write_file(&mut self, tree: &mut Tree, body: NodeId, path: &Path) -> Result<()> {
        let mut file = File::create(path).map_err(|error| unwritable(about(path, error)))?;
        let mut out = Output::new(&mut self.buffer, Some(&mut file), tree.code_page_of(body)?);
        let outcome = tree.write(body, &self.options, &mut out);
        let outcome = out
            .finish(outcome)
            .and_then(|()| file.write_all(&self.buffer).map_err(|error| unwritable(about(path, error))));
        self.buffer.clear();
        outcome.inspect_err(|_| _ = fs::remove_file(path))
    }
}

impl Outlet for Printer {
    fn send(&mut self, tree: &mut Tree, destination: &Destination, message: Assembly) -> Result<()> {
        if *destination == Destination::Terminal(Terminal::Failure) {
            eprintln!("esql: a message was propagated to the failure terminal");
        }
        let Some(body) = tree.body_of(message.root)? else { return Ok(()) };
        if let Target::Folder { path, counts } = &mut self.target {
            let path = next_file(path, counts, destination, tree.domain(body)).map_err(unwritable)?;
            return self.write_file(tree, body, &path);
        }
        let mut out = Output::new(&mut self.buffer, self.target.writer(), tree.code_page_of(body)?);
        let outcome = tree.write(body, &self.options, &mut out);
        if tree.domain(body).parser()?.is_text() {
            out.text.push(b'\n');
        }
        out.finish(outcome)?;
        if self.buffer.len() >= FLUSH_AT { self.flush().map_err(unwritable) } else { Ok(()) }
    }

    fn log(&mut self, entry: LogEntry) {
        _ = writeln!(io::stderr(), "{}", log_line(&entry));
    }
}

impl Target {
    fn stream(writer: impl Write + 'static) -> Self {
        Self::Stream(Stream { writer: Box::new(writer), is_closed: false })
    }

    fn at(path: &Path) -> io::Result<Self> {
        if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
            fs::create_dir_all(path)?;
            return Ok(Self::Folder { path: path.to_owned(), counts: HashMap::new() });
        }
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            // A device or a pipe cannot be replaced.
            return File::options().write(true).open(path).map(Self::stream);
        }
        // A link stays a link, to the new content.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let create = |name: &Path| File::options().write(true).create_new(true).open(name);
        let temporary = tempfile::Builder::new().prefix(".esql").make_in(path.parent().unwrap_or(&path), create)?;
        existing.map_or(Ok(()), |metadata| temporary.as_file().set_permissions(metadata.permissions()))?;
        Ok(Self::File { temporary, path })
    }

    fn writer(&mut self) -> Option<&mut dyn Write> {
        match self {
            Self::Stream(stream) => Some(stream),
            Self::File { temporary, .. } => Some(temporary.as_file_mut()),
            Self::Folder { .. } => None,
        }
    }
}

/// `out/000001.xml` and so on. Numbering goes on after the files that are there, so that none is overwritten.
fn next_file(
    root: &Path,
    counts: &mut HashMap<String, u64>,
    destination: &Destination,
    domain: DomainId,
) -> io::Result<PathBuf> {
    let name = match destination {
        Destination::Terminal(terminal) => terminal.name().to_owned(),
        // A label may come from a message, so it must not be able to name another folder.
        Destination::Label(label) => {
            label.chars().map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).take(60).collect()
        }
    };
    let folder = root.join(&name);
    let count = match counts.get_mut(&name) {
        Some(count) => count,
        None => {
            fs::create_dir_all(&folder).map_err(|error| about(&folder, error))?;
            let number = |entry: fs::DirEntry| entry.path().file_stem()?.to_str()?.parse::<u32>().ok();
            counts.entry(name).or_insert(fs::read_dir(&folder)?.flatten().filter_map(number).max().unwrap_or(0).into())
        }
    };
    *count += 1;
    let extension = match domain {
        DomainId::XMLNSC | DomainId::XMLNS | DomainId::XML => "xml",
        DomainId::JSON => "json",
        _ => "bin",
    };
    Ok(folder.join(format!("{count:06}.{extension}")))
}
