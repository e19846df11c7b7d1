//! Entries from a pipe or a file. An error does not stop the script, but it decides the outcome.

use std::io::BufRead;

use esql_grammar::MAX_SOURCE_BYTES;

use crate::Shell;
use crate::problem::{Failed, usage};

/// A longer entry is parsed only at lines that could end it, as parsing it after each would be quadratic.
const SHORT_ENTRY_BYTES: usize = 2000;

impl Shell {
    /// Gives the gravest of the problems.
    pub fn run_script(&mut self, mut script: impl BufRead) -> Result<(), Failed> {
        let (mut entry, mut line, mut worst) = (String::new(), Vec::new(), None);
        let (mut number, mut first_number) = (0, 1);
        while !self.has_ended {
            line.clear();
            let limit = MAX_SOURCE_BYTES.saturating_sub(entry.len()) as u64;
            let read = std::io::Read::take(&mut script, limit).read_until(b'\n', &mut line);
            number += 1;
            let text = match (read, str::from_utf8(&line)) {
                (Ok(length), _) if length as u64 == limit => {
                    Err(format!("its entry is larger than the limit of {} MiB", MAX_SOURCE_BYTES >> 20))
                }
                (Ok(_), Ok(text)) => Ok(text.trim_start_matches('\u{feff}')),
                (Ok(_), Err(_)) => Err("it is not UTF-8".to_owned()),
                (Err(error), _) => Err(error.to_string()),
            };
            let text = match text {
                Ok(text) => text,
                Err(reason) => {
                    return self.attempt(|_| usage(format!("cannot read line {number} of the script: {reason}")));
                }
            };
            // A statement that lacks its `;` ends at a command, or at the end of the script.
            let is_boundary =
                text.is_empty() || text.starts_with(':') && crate::entry::with_semicolon(&entry).is_some();
            if is_boundary && !entry.is_empty() {
                worst = worst.max(self.enter_script(first_number, &mut entry));
            }
            if text.is_empty() {
                break;
            }
            if entry.is_empty() {
                first_number = number;
            }
            entry.push_str(text);
            if may_end(&entry, text) && !self.needs_more(&entry) {
                worst = worst.max(self.enter_script(first_number, &mut entry));
            }
        }
        worst.map_or(Ok(()), Err)
    }

    fn enter_script(&mut self, first_number: usize, entry: &mut String) -> Option<Failed> {
        self.enter(&format!("entry (script line {first_number})"), std::mem::take(entry).trim_end()).err()
    }
}

fn may_end(entry: &str, line: &str) -> bool {
    let indent = |text: &str| text.len() - text.trim_start().len();
    entry.len() < SHORT_ENTRY_BYTES || entry.len() == line.len() || line.contains(';') && indent(line) <= indent(entry)
}
