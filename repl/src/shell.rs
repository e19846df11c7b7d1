//! The shell's state, and running one entry.

use std::path::PathBuf;
use std::sync::Arc;

use esql_flow::database;
use esql_flow::project::Schemas;
use esql_grammar::ast::{DottedName, File, Item};
use esql_interp::{DatabaseErrors, Diagnostic, Evaluated, Session, Severity, Source, Vm, Wreck};
use esql_runtime::domain::Options;
use esql_runtime::exception::SourceFile;
use esql_runtime::{Value, interrupt};

use crate::commands;
use crate::entry::{self, Entry};
use crate::host::ShellHost;
use crate::problem::{Done, Failed, Problem, usage};

/// The REFERENCE that `:cd` moves.
pub const HERE: &str = "here";
const DEFAULT_LINES: usize = 60;

pub struct Shell {
    pub(crate) session: Session,
    pub(crate) host: ShellHost,
    /// About how many lines a view may take; `None` for any number.
    pub(crate) lines: Option<usize>,
    pub(crate) loaded: Vec<PathBuf>,
    /// What the prompt says of where `here` is.
    pub(crate) place: Option<String>,
    /// The BROKER SCHEMA that was last typed.
    schema: Option<DottedName>,
    /// What the message is, for the first line at a terminal.
    pub(crate) greeting: Option<String>,
    /// Advice that is to follow the report of this entry's problem.
    pub(crate) after_report: Option<&'static str>,
    pub(crate) has_ended: bool,
    pub(crate) schemas: Schemas,
    /// Those with which a message is opened.
    pub(crate) parser_options: Options,
}

impl Default for Shell {
    /// A shell over a message that has Properties and no body.
    fn default() -> Self {
        let mut shell = Self::on(Vm::default());
        shell.open_empty_message();
        shell
    }
}

impl Shell {
    fn on(vm: Vm) -> Self {
        let (session, lines) = (Session::new(vm), Some(DEFAULT_LINES));
        let (host, loaded, place, schema, greeting, after_report, has_ended) = Default::default();
        let (schemas, parser_options) = Default::default();
        Self { session, host, lines, loaded, place, schema, greeting, after_report, has_ended, schemas, parser_options }
    }

    /// A shell at the place where a module failed on `vm`.
    pub fn at_wreck(vm: Vm, wreck: Wreck, sources: Vec<PathBuf>) -> Self {
        let mut shell = Self { loaded: sources, ..Self::on(vm) };
        _ = shell.attempt(|shell| shell.open_wreck(wreck));
        shell
    }

    /// Gives an EXTERNAL variable its value.
    pub fn set_external(&mut self, name: &str, text: &str) {
        self.host.externals.insert(name.to_owned(), Value::from(text));
    }

    /// Each entry is one transaction on these. `own` is the source of the statements that name none.
    pub fn use_databases(&mut self, databases: database::Session, own: Option<String>, errors: DatabaseErrors) {
        (self.host.databases, self.host.data_source, self.host.database_errors) = (databases, own, errors);
    }

    pub fn use_java(&mut self, java: std::sync::Arc<esql_flow::java::Java>) {
        self.host.java = Some(java);
    }

    /// Does one piece of work, and reports what goes wrong with it.
    pub(crate) fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Done) -> Result<(), Failed> {
        interrupt::clear();
        self.host.misses.clear();
        // Completion evaluates what is only half typed.
        self.host.databases.rollback();
        let outcome = work(self).and_then(|()| Ok(self.host.databases.commit()?));
        self.host.databases.rollback();
        interrupt::clear();
        self.host.end_entry();
        let console = &mut self.host.console;
        _ = std::io::Write::flush(console);
        self.has_ended |= console.is_closed;
        match console.fault.take().map_or(outcome, |fault| Err(fault.into())) {
            Err(problem) if !console.is_closed => {
                let failed = console.report(&problem);
                self.after_report.take().inspect(|advice| console.note(advice));
                Err(failed)
            }
            _ => Ok(()),
        }
    }

    /// Runs a command, statements and definitions, or an expression. `name` is what errors call the text.
    pub(crate) fn enter(&mut self, name: &str, text: &str) -> Result<(), Failed> {
        self.attempt(|shell| {
            if let Some(command) = shell.as_command(text) {
                return commands::run(shell, command);
            }
            let file = source_file(name, text);
            match shell.enter_esql(&file)? {
                Some(evaluated) => shell.show(&evaluated),
                None => Ok(()),
            }
        })
    }

    /// The text after the colon. The commonest commands need none, where no variable has their name.
    pub(crate) fn as_command<'t>(&self, text: &'t str) -> Option<&'t str> {
        let text = text.trim();
        let word = text.split_whitespace().next()?;
        let is_bare = matches!(word, "help" | "exit" | "quit" | "ls" | "cd" | "pwd") && !self.session.knows(word);
        text.strip_prefix(':').or(is_bare.then_some(text))
    }

    pub(crate) fn needs_more(&self, text: &str) -> bool {
        self.as_command(text).is_none() && entry::needs_more(text)
    }

    /// Gives the result, if the text is an expression.
    pub(crate) fn enter_esql(&mut self, file: &Arc<SourceFile>) -> Done<Option<Evaluated>> {
        self.host.namespaces = self.session.namespaces();
        match Entry::parse(&file.text) {
            Entry::Expression(expr) => Ok(Some(self.session.evaluate(file, &expr, &mut self.host)?)),
            Entry::Items(items) => self.items(file, items).map(|()| None),
            Entry::Wrong { errors, .. } => match entry::with_semicolon(&file.text) {
                Some(items) => self.items(file, items).map(|()| None),
                None => Err(entry::syntax_problem(file, errors)),
            },
        }
    }

    fn items(&mut self, file: &Arc<SourceFile>, File { schema, path, items }: File) -> Done {
        self.schema = schema.or(self.schema.take());
        let is_statement = |item: &Item| matches!(item, Item::Statement(_));
        // Routines that are pasted together can call each other.
        for run in items.chunk_by(|first, second| !is_statement(first) && !is_statement(second)) {
            match run {
                [Item::Statement(statement)] => {
                    self.session.execute(file, statement, &mut self.host)?;
                    self.host.namespaces = self.session.namespaces();
                }
                _ => {
                    self.define(file, File { schema: self.schema.clone(), path: path.clone(), items: run.to_vec() })?
                }
            }
        }
        Ok(())
    }

    /// A definition with errors is refused, unless it only calls routines that are still to come.
    fn define(&mut self, file: &Arc<SourceFile>, syntax: File) -> Done {
        let source = Source { file: file.clone(), syntax, ..Source::parse("", "") };
        let mut errors: Vec<Diagnostic> = Vec::new();
        let is_defined = self.session.define(vec![source], true, |program| {
            errors.extend(
                program.diagnostics().filter(|error| error.is_error() && Arc::ptr_eq(&error.file, file)).cloned(),
            );
            errors.iter().all(|error| error.code == "unknown-routine")
        });
        if !is_defined {
            return Err(Problem::Source(errors));
        }
        for error in errors {
            let help = Some("the call works once that routine has been defined".to_owned());
            let warning = Diagnostic { severity: Severity::Warning, help: error.help.clone().or(help), ..error };
            self.host.console.remark(self.host.console.reporter.diagnostic(&warning));
        }
        Ok(())
    }

    /// The value of an expression that a command or completion was given.
    pub(crate) fn evaluate(&mut self, text: &str) -> Done<Evaluated> {
        let file = source_file("command", text);
        let expr = esql_grammar::parse_expression(text).map_err(|errors| entry::syntax_problem(&file, errors))?;
        Ok(self.session.evaluate(&file, &expr, &mut self.host)?)
    }

    /// As `evaluate`, but a path may also start from `here`, as in a shell.
    pub(crate) fn locate(&mut self, text: &str) -> Done<Evaluated> {
        let first = text.split(|character: char| !character.is_alphanumeric() && character != '_').next().unwrap_or("");
        let is_absolute = self.session.knows(first) && !text[first.len()..].starts_with(':');
        let relative = format!("{HERE}.{text}");
        match text {
            "" | "." => self.evaluate(HERE),
            "/" => self.evaluate("InputRoot"),
            _ if let Some(rest) = text.strip_prefix("..") => self.above_here(rest),
            _ if is_absolute || esql_grammar::parse_expression(&relative).is_err() => self.evaluate(text),
            _ => self.evaluate(&relative),
        }
    }

    /// `rest` is what follows the first `..` of `../..`.
    fn above_here(&mut self, rest: &str) -> Done<Evaluated> {
        let rest = rest.trim_end_matches('/');
        if !rest.replace("/..", "").is_empty() {
            return usage("only more of /.. can follow ..");
        }
        let here = self.field("")?;
        let levels = 2 + rest.len() / 3;
        Ok(Evaluated::Field(self.session.vm.tree.ancestors(here).take(levels).last().unwrap_or(here)))
    }
}

pub fn source_file(name: &str, text: &str) -> Arc<SourceFile> {
    Arc::new(SourceFile { name: name.into(), text: text.into() })
}
