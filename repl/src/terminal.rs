//! The line editor: history, colour, completion, entries of several lines, and Ctrl-C.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io;
use std::path::PathBuf;

use esql_grammar::TokenClass;
use esql_runtime::interrupt;
use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::config::Behavior;
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::{Hint, Hinter};
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{ColorMode, CompletionType, Config, Context, Editor, Helper};

use crate::{Shell, commands, entry};

const HISTORY_ENTRIES: usize = 2000;

impl Shell {
    /// Reads entries from the terminal until its user leaves.
    pub fn run_terminal(mut self) -> io::Result<()> {
        self.greet();
        // While a line is being edited, the terminal sends no signal.
        ctrlc::set_handler(interrupt::request).map_err(io::Error::other)?;
        let config = Config::builder()
            .behavior(Behavior::PreferTerm)
            .completion_type(CompletionType::List)
            .completion_show_all_if_ambiguous(true)
            .color_mode(if self.host.console.colour { ColorMode::Enabled } else { ColorMode::Disabled })
            .max_history_size(HISTORY_ENTRIES)
            .map_err(io::Error::other)?;
        let mut editor = Editor::<_, FileHistory>::with_config(config.build()).map_err(io::Error::other)?;
        let shell = RefCell::new(self);
        editor.set_helper(Some(Assistant { shell: &shell, files: FilenameCompleter::new() }));
        // A history that cannot be kept is no reason not to work.
        let history = history_file();
        _ = history.as_ref().map(|file| editor.load_history(file));
        while !shell.borrow().has_ended {
            let prompt = shell.borrow().prompt();
            match editor.readline(&prompt) {
                Ok(text) if text.trim().is_empty() => {}
                Ok(text) => {
                    _ = editor.add_history_entry(text.trim_end());
                    _ = history.as_ref().map(|file| editor.append_history(file));
                    _ = shell.borrow_mut().enter("entry", text.trim_end());
                }
                Err(ReadlineError::Interrupted) => {}
                Err(ReadlineError::Eof) => break,
                Err(error) => return Err(io::Error::other(error)),
            }
        }
        Ok(())
    }

    fn greet(&mut self) {
        let modules =
            Some(self.module_names()).filter(|names| !names.is_empty()).map(|names| format!("modules: {names}"));
        let advice = "Type an expression, or statements. Tab completes, :help lists the commands, Ctrl-D leaves.";
        for line in [self.greeting.as_deref(), modules.as_deref(), Some(advice)].into_iter().flatten() {
            self.host.console.note(line);
        }
    }

    fn prompt(&self) -> String {
        let module = self.session.module().map(|module| format!("({module})"));
        let place = self.place.as_ref().map(|place| format!(" {place}"));
        format!("esql{}{}> ", module.unwrap_or_default(), place.unwrap_or_default())
    }
}

/// `ESQL_HISTORY` names another file or, if it is empty, none.
fn history_file() -> Option<PathBuf> {
    match std::env::var_os("ESQL_HISTORY") {
        Some(named) => (!named.is_empty()).then(|| named.into()),
        None => Some(std::env::home_dir()?.join(".esql_history")),
    }
}

struct Assistant<'a> {
    shell: &'a RefCell<Shell>,
    files: FilenameCompleter,
}

impl Helper for Assistant<'_> {}

impl Completer for Assistant<'_> {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, context: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        let before = &line[..cursor];
        if commands::takes_files(before) {
            return self.files.complete(line, cursor, context);
        }
        let (start, words) = match before.rsplit_once('\n') {
            Some((_, indent)) if indent.trim().is_empty() => (cursor, vec!["  ".to_owned()]),
            _ => self.shell.borrow_mut().complete(before),
        };
        Ok((start, words.into_iter().map(|word| Pair { display: word.clone(), replacement: word }).collect()))
    }
}

impl Validator for Assistant<'_> {
    /// An empty line stands for a missing last `;`.
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let text = context.input();
        let is_ended = text.ends_with('\n') && entry::with_semicolon(text).is_some();
        let needs_more = !is_ended && self.shell.borrow().needs_more(text);
        Ok(if needs_more { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

/// Words that are shown after the cursor, and never inserted.
struct Advice(&'static str);

impl Hint for Advice {
    fn display(&self) -> &str {
        self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for Assistant<'_> {
    type Hint = Advice;

    /// The editor has no prompt for further lines, so this says why the entry has not run.
    fn hint(&self, line: &str, cursor: usize, _: &Context) -> Option<Advice> {
        (cursor == line.len() && line.ends_with('\n')).then(|| match entry::with_semicolon(line) {
            Some(_) => Advice("… go on, or run it with ; or Enter"),
            None => Advice("… go on, or drop it with Ctrl-C"),
        })
    }
}

impl Highlighter for Assistant<'_> {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        if line.starts_with(':') {
            let (command, rest) = line.split_at(line.find(' ').unwrap_or(line.len()));
            return format!("\x1b[1m{command}\x1b[0m{rest}").into();
        }
        let (mut coloured, mut done) = (String::new(), 0);
        for (span, class) in esql_grammar::highlight(line) {
            let colour = match class {
                TokenClass::Keyword => "35",
                TokenClass::Type => "36",
                TokenClass::Number => "33",
                TokenClass::String => "32",
                TokenClass::Comment => "2",
                TokenClass::Invalid => "31",
                TokenClass::Name | TokenClass::Punctuation => continue,
            };
            let span = span.range();
            coloured += &format!("{}\x1b[{colour}m{}\x1b[0m", &line[done..span.start], &line[span.clone()]);
            done = span.end;
        }
        (coloured + &line[done..]).into()
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        format!("\x1b[2m{hint}\x1b[0m").into()
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind != CmdKind::MoveCursor
    }
}
