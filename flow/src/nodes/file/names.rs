//! The names of files and directories: those that nodes and messages give, patterns, and where a finished file goes.

use std::fs;
use std::path::{Path, PathBuf};

use esql_runtime::message::Assembly;
use esql_runtime::{Exception, Result, Text};

use super::failed;
use crate::engine::{Context, Setup};
use crate::location::Location;
use crate::paths;
use crate::remap;
use crate::settings::Settings;

/// A node's directory and file name, and the fields of a message that overrule them.
pub struct Naming {
    directory: String,
    name: String,
    directory_field: Location,
    name_field: Location,
}

/// What becomes of a file that is finished with.
#[derive(Clone, Copy, PartialEq)]
pub enum Disposal {
    Keep,
    Delete,
    Move { to: &'static str, is_stamped: bool },
}

impl Naming {
    pub fn new(setup: &mut Setup, directory: &str, name: &str) -> Self {
        Self {
            directory: setup.text(directory).unwrap_or_default().into(),
            name: setup.text(name).unwrap_or_default().into(),
            directory_field: setup.location("requestDirectoryLocation", "$LocalEnvironment/Destination/File/Directory"),
            name_field: setup.location("requestNameLocation", "$LocalEnvironment/Destination/File/Name"),
        }
    }

    /// A relative directory in a message lies under the node's.
    pub fn directory(&self, context: &mut Context, message: Assembly) -> Result<PathBuf> {
        let settings = &context.flow.server.settings;
        match text(&self.directory_field, context, message)? {
            None if self.directory.is_empty() => Err(bad_name("no directory is named, by the node or the message")),
            None => directory(settings, &self.directory),
            Some(given) if given.split(['/', '\\']).any(|part| part.trim() == "..") => {
                Err(bad_name(format!("a directory from a message may not hold '..': {}", given.escape_debug())))
            }
            Some(given) if is_windows_path(&given) || given.starts_with(['/', '\\']) => directory(settings, &given),
            Some(given) => Ok(directory(settings, &self.directory)?.join(given.replace('\\', "/"))),
        }
    }

    /// The message's name, or else the node's with `wildcard` in place of its `*`. It cannot leave its directory.
    pub fn name(&self, context: &mut Context, message: Assembly, wildcard: Option<&str>) -> Result<String> {
        let name = match (text(&self.name_field, context, message)?, wildcard) {
            (Some(given), _) => given.to_string(),
            (None, Some(wildcard)) => self.name.replacen('*', wildcard, 1),
            (None, None) => self.name.clone(),
        };
        // On Windows, a colon names a drive or a stream.
        let is_separator = |it| matches!(it, '/' | '\\' | '\0') || (cfg!(windows) && it == ':');
        if name.trim_matches(['.', ' ']).is_empty() || name.contains(is_separator) {
            return Err(bad_name(format!("'{}' is not the name of a file within its directory", name.escape_debug())));
        }
        Ok(name)
    }
}

/// The absolute path of a directory that a flow names. A relative one starts at the folder of `esql.toml`.
pub fn directory(settings: &Settings, named: &str) -> Result<PathBuf> {
    let path = match remap::directory(settings, named) {
        Some(path) => path,
        None if !cfg!(windows) && is_windows_path(named) => {
            return Err(bad_name(format!(
                "{named} is a Windows path: give it a place under [directories] in esql.toml"
            )));
        }
        None => settings.folder.join(named),
    };
    std::path::absolute(Path::new(".").join(&path)).map_err(failed("find", &path))
}

fn is_windows_path(path: &str) -> bool {
    matches!(path.as_bytes(), [b'\\', ..] | [b'a'..=b'z' | b'A'..=b'Z', b':', ..])
}

fn text(field: &Location, context: &mut Context, message: Assembly) -> Result<Option<Text>> {
    Ok(paths::as_text(field.value(&mut context.vm.tree, message)?)?.filter(|text| !text.is_empty()))
}

fn bad_name(text: impl Into<String>) -> Box<Exception> {
    Exception::recoverable(3325, text)
}

/// If `name` matches `pattern`, in any case, the part of it that the last `*` stands for. `?` is one character.
pub fn wildcard_match(pattern: &str, name: &str) -> Option<String> {
    let (pattern, name): (Vec<_>, Vec<_>) = (pattern.chars().collect(), name.chars().collect());
    // What follows the last star in the pattern, and the part of the name that the star has taken.
    let (mut wanted, mut at, mut star) = (0, 0, None);
    while wanted < pattern.len() || at < name.len() {
        match (pattern.get(wanted), name.get(at)) {
            (Some('*'), _) => (wanted, star) = (wanted + 1, Some((wanted + 1, at..at))),
            (Some(a), Some(b)) if *a == '?' || a.eq_ignore_ascii_case(b) => (wanted, at) = (wanted + 1, at + 1),
            _ => {
                let (after, taken) = star.as_mut().filter(|(_, taken)| taken.end < name.len())?;
                taken.end += 1;
                (wanted, at) = (*after, taken.end);
            }
        }
    }
    Some(star.map_or_default(|(_, taken)| name[taken].iter().collect()))
}

impl Disposal {
    pub const ARCHIVE: Self = Self::Move { to: super::ARCHIVE, is_stamped: false };
    pub const ARCHIVE_STAMPED: Self = Self::Move { to: super::ARCHIVE, is_stamped: true };
    pub const ON_SUCCESS: [(&str, Self); 3] = [
        ("delete", Self::Delete),
        ("moveToArchive", Self::ARCHIVE),
        ("moveToArchiveWithTimestamp", Self::ARCHIVE_STAMPED),
    ];

    /// Where a file of `directory` would go. It is an error if another is there that may not be replaced.
    pub fn destination(self, directory: &Path, name: &Path, stamp: &str, may_replace: bool) -> Result<Option<PathBuf>> {
        let Self::Move { to, is_stamped } = self else { return Ok(None) };
        let mut full_name = std::ffi::OsString::from(if is_stamped { format!("{stamp}_") } else { String::new() });
        full_name.push(name.file_name().unwrap_or_default());
        let destination = directory.join(to).join(full_name);
        if !may_replace && destination.exists() {
            let text = format!("{} exists, and replaceDuplicateArchives is off", destination.display());
            return Err(Exception::recoverable(3331, text));
        }
        Ok(Some(destination))
    }

    pub fn apply(self, file: &Path, directory: &Path, stamp: &str, may_replace: bool) -> Result<()> {
        match self.destination(directory, file, stamp, may_replace)? {
            Some(to) => {
                let folder = to.parent().unwrap_or(directory);
                fs::create_dir_all(folder).and_then(|()| fs::rename(file, &to)).map_err(failed("move a file to", &to))
            }
            None if self == Self::Delete => fs::remove_file(file).map_err(failed("delete", file)),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::wildcard_match;

    #[test]
    fn a_pattern_gives_what_its_last_star_took() {
        let cases = [
            ("in*.xml", "in1.xml.XML", Some("1.xml")),
            ("*", "é.a", Some("é.a")),
            ("?-*-*", "é-a-b-c", Some("b-c")),
            ("a.txt", "a.txt", Some("")),
            ("a*", "a", Some("")),
            ("*.xml", "a.xml.tmp", None),
            ("a?", "a", None),
        ];
        for (pattern, name, taken) in cases {
            assert_eq!(wildcard_match(pattern, name).as_deref(), taken, "{pattern} {name}");
        }
    }
}
