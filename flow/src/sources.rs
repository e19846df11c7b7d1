//! Finding and reading `.esql` files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fs, io};

use esql_grammar::{MAX_SOURCE_BYTES, Span};
use esql_interp::{Diagnostic, Source};
use esql_runtime::exception::SourceFile;

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Adds the file's name to an error about it.
pub fn about(path: &Path, error: impl Into<io::Error>) -> io::Error {
    let error = error.into();
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// What is under a folder, in order. Hidden folders, such as `.git`, are left out.
pub(crate) fn walk(folder: &Path, depth: usize) -> impl Iterator<Item = Result<walkdir::DirEntry, walkdir::Error>> {
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_type().is_dir() || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let by_name = |a: &walkdir::DirEntry, b: &walkdir::DirEntry| a.path().as_os_str().cmp(b.path().as_os_str());
    walkdir::WalkDir::new(folder).max_depth(depth).sort_by(by_name).into_iter().filter_entry(is_shown)
}

/// The files under a folder, in order.
pub fn files_under(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = walk(folder, usize::MAX);
    let paths: Result<Vec<_>, _> = entries.map(|entry| entry.map(walkdir::DirEntry::into_path)).collect();
    Ok(paths.map_err(|error| about(folder, error))?.into_iter().filter(|path| path.is_file()).collect())
}

/// The time and size of some files, by which a save is noticed.
pub type Stamps = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

/// A file that has gone is left out.
pub fn stamps(files: impl IntoIterator<Item = PathBuf>) -> Stamps {
    let stamp = |file: PathBuf| file.metadata().ok().map(|found| (file, (found.modified().ok(), found.len())));
    files.into_iter().filter_map(stamp).collect()
}

/// Parses each file that is named, and the `.esql` files under each folder. A file named twice counts once.
pub fn load(paths: &[PathBuf]) -> io::Result<Vec<Source>> {
    let (mut sources, mut seen) = (Vec::new(), std::collections::HashSet::new());
    for path in paths {
        let mut files = vec![path.clone()];
        if path.is_dir() {
            files = files_under(path)?;
            files.retain(|file| has_extension(file, "esql"));
        }
        for file in files
            .into_iter()
            .filter(|file| paths.len() == 1 || seen.insert(fs::canonicalize(file).unwrap_or(file.clone())))
        {
            sources.push(read(&file)?);
        }
    }
    Ok(sources)
}

pub fn read(path: &Path) -> io::Result<Source> {
    Ok(parse(path.display().to_string(), &read_bytes(path).map_err(|error| about(path, error))?))
}

pub(crate) fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    use io::Read;
    // Anything past the grammar's limit is refused by it, so need not be read.
    let mut bytes = Vec::with_capacity(16 << 10);
    fs::File::open(path)?.take(2 * MAX_SOURCE_BYTES as u64 + 4).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Stands for a file that cannot be read.
pub fn unreadable(name: String, error: &io::Error) -> Source {
    let file = Arc::new(SourceFile { name, text: String::new() });
    let error = Diagnostic::error(&file, Span::default(), "unreadable", format!("this cannot be read: {error}"));
    Source { file, syntax: Default::default(), errors: vec![error], inside: None }
}

/// Parses a file that is UTF-8, or UTF-16 with a byte order mark.
pub fn parse(name: String, bytes: &[u8]) -> Source {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    // What a comment was meant to say changes no result, so one saved in a Windows code page is let through.
    let tokens = if is_malformed { esql_grammar::highlight(&text) } else { Vec::new() };
    let mut code = tokens.iter().filter(|(_, class)| *class != esql_grammar::TokenClass::Comment);
    let fault_in = |span: &Span| Some(span.start as usize + text[span.range()].find(char::REPLACEMENT_CHARACTER)?);
    let Some(fault) = code.find_map(|(span, _)| fault_in(span)) else { return Source::parse(name, text) };
    let file = Arc::new(SourceFile { name, text: text.into_owned() });
    let span = Span::new(fault as u32, (fault + char::REPLACEMENT_CHARACTER.len_utf8()) as u32);
    let error = Diagnostic::error(&file, span, "not-utf8", "this character is not UTF-8; save the file as UTF-8");
    Source { file, syntax: Default::default(), errors: vec![error], inside: None }
}

#[cfg(test)]
mod tests {
    #[test]
    fn another_code_page_is_refused_only_where_it_could_change_a_result() {
        let codes = |bytes: &[u8]| {
            super::parse("a.esql".into(), bytes).errors.iter().map(|error| error.code).collect::<Vec<_>>()
        };
        assert_eq!(codes(b"-- caf\xE9\nDECLARE a CHAR 'cafe'; /* \xF1 */"), [""; 0]);
        assert_eq!(codes(b"DECLARE a CHAR 'caf\xE9';"), ["not-utf8"]);
    }
}
