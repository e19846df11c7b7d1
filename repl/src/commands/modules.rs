//! Running modules, and looking at what they left.

use esql_interp::{ModuleKind, Wreck};
use esql_runtime::interrupt;
use esql_runtime::view::Layout;

use crate::Shell;
use crate::entry::{self, Entry};
use crate::problem::{Done, Problem, usage};
use crate::shell::source_file;

impl Shell {
    pub(super) fn run_command(&mut self, name: &str) -> Done {
        let index = self.choose_module(name)?;
        let program = self.session.program();
        let module = &program.modules()[index];
        let (kind, errors) = (module.kind, program.errors_of(module));
        if !errors.is_empty() {
            return Err(Problem::Source(errors.into_iter().cloned().collect()));
        }
        let is_unset = |external: &&esql_interp::External| {
            !external.has_default && !self.host.externals.contains_key(&external.name)
        };
        if let Some(external) = program.externals_of(module).into_iter().find(is_unset) {
            return usage(format!("the EXTERNAL variable {0} has no default; start with -D {0}=VALUE", external.name));
        }
        let outcome = match self.session.run_module(index, &mut self.host) {
            Ok(outcome) => outcome,
            Err(exception) => {
                self.after_report = (!interrupt::is_cause_of(&exception))
                    .then_some(":debug takes the variables of the routine that failed");
                return Err(exception.into());
            }
        };
        let destination = match (kind, outcome.result) {
            (ModuleKind::Filter, truth) => truth.map_or("unknown", |truth| if truth { "true" } else { "false" }),
            (_, Some(true)) => "out",
            _ => {
                self.host.console.note("Main did not return TRUE, so it sent nothing more");
                return Ok(());
            }
        };
        Ok(self.host.send(&mut self.session.vm.tree, destination.to_owned(), outcome.output.root)?)
    }

    pub(super) fn debug_command(&mut self, _: &str) -> Done {
        match self.session.vm.take_wreck() {
            Some(wreck) => self.open_wreck(*wreck),
            None => usage(":debug comes after a :run that has failed"),
        }
    }

    pub(crate) fn open_wreck(&mut self, wreck: Wreck) -> Done {
        let locals = self.session.open_wreck(wreck);
        self.go_to_body()?;
        let module = self.session.module().unwrap_or_default();
        self.host
            .console
            .note(format_args!("In {module}, with its trees and variables as they were at the exception."));
        self.list_variables(|name| locals.iter().any(|local| local == name))
    }

    pub(super) fn use_command(&mut self, name: &str) -> Done {
        let index = (!name.is_empty()).then(|| self.choose_module(name)).transpose()?;
        let name = index.map(|index| self.session.program().modules()[index].full_name());
        self.session.enter_module(name);
        Ok(())
    }

    /// With no name: the module in use, or else the only one.
    fn choose_module(&mut self, name: &str) -> Done<usize> {
        let used = self.session.module().map(str::to_owned);
        let name = if name.is_empty() { used.as_deref() } else { Some(name) };
        let program = self.session.program();
        if program.modules().is_empty() {
            return usage("there is no module; :load SOURCE, or type CREATE COMPUTE MODULE");
        }
        program.choose_module(name).or_else(usage)
    }

    pub(crate) fn module_names(&mut self) -> String {
        self.session.program().modules().iter().map(|module| module.full_name()).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn sent_command(&mut self, number: &str) -> Done {
        let kept = self.host.sent.messages.len();
        if kept == 0 {
            return usage("nothing has been propagated");
        }
        if number.is_empty() {
            let tree = &mut self.session.vm.tree;
            return Ok((0..kept).try_for_each(|index| self.host.announce(tree, index, &format!("[{}] ", index + 1)))?);
        }
        let Some(&(_, root)) = number.parse().ok().and_then(|n: usize| self.host.sent.messages.get(n.checked_sub(1)?))
        else {
            return usage(format!("give a number from 1 to {kept}"));
        };
        self.session.set_reference("sent", root);
        self.show_tree(root, Layout::Compact, Some("sent"), self.limits())
    }

    pub(super) fn bytecode_command(&mut self, text: &str) -> Done {
        let mut listing = self.session.program().listing(&format!(".{text}"));
        if listing.is_empty() && text.contains('.') {
            listing = self.session.program().listing(text);
        }
        if listing.is_empty() {
            let file = source_file("command", text);
            listing = match (Entry::parse(text), entry::with_semicolon(text).as_ref().map(|file| &file.items[..])) {
                (Entry::Expression(expr), _) => self.session.listing(&file, &expr)?,
                (_, Some([esql_grammar::ast::Item::Statement(only)])) => self.session.statement_listing(&file, only)?,
                (Entry::Wrong { errors, .. }, None) => return Err(entry::syntax_problem(&file, errors)),
                _ => return usage("give the name of a routine, one statement or an expression"),
            };
        }
        self.host.console.line(listing.trim_end());
        Ok(())
    }
}
