//! What ESQL reaches from the shell. Its terminals are wired to the screen, and to a list that `:sent` shows.

use std::collections::HashMap;
use std::sync::Arc;

use esql_flow::database::Session;
use esql_flow::java::Java;
use esql_flow::report::log_line;
use esql_grammar::Span;
use esql_interp::{
    Access, DatabaseErrors, DatabaseReply, DatabaseRequest, Destination, Evaluated, Host, LogEntry, Observation,
    RoutineCall, Vm,
};
use esql_runtime::domain::DomainId;
use esql_runtime::message::Assembly;
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::view::{Prefixes, printable};
use esql_runtime::{Result, Value, interrupt};

use crate::console::Console;
use crate::formats;

/// Of the messages that one entry propagates.
const MESSAGES_KEPT: usize = 100;
const MESSAGES_ANNOUNCED: usize = 10;
const MISSES_EXPLAINED: usize = 3;
const PREVIEW_BYTES: usize = 400;

#[derive(Default)]
pub struct ShellHost {
    pub console: Console,
    pub externals: HashMap<String, Value>,
    pub databases: Session,
    pub data_source: Option<String>,
    pub database_errors: DatabaseErrors,
    pub java: Option<Arc<Java>>,
    pub sent: Sent,
    /// The constants that explanations may use as prefixes.
    pub namespaces: Vec<(String, String)>,
    /// The paths of this entry that found nothing, and why.
    pub misses: Vec<(Span, String)>,
}

/// What was propagated by the latest entry that propagated anything.
#[derive(Default)]
pub struct Sent {
    /// Each one's destination, and a pinned copy of its root.
    pub messages: Vec<(String, NodeId)>,
    pub count: usize,
    first_pin: Option<usize>,
    is_from_this_entry: bool,
}

impl ShellHost {
    pub fn send(&mut self, tree: &mut Tree, destination: String, root: NodeId) -> Result<()> {
        let sent = &mut self.sent;
        if !sent.is_from_this_entry {
            sent.first_pin.inspect(|&mark| tree.unpin(mark));
            *sent = Sent { is_from_this_entry: true, ..Sent::default() };
        }
        sent.count += 1;
        if sent.count <= MESSAGES_KEPT {
            let copy = tree.new_root(DomainId::MESSAGE);
            tree.copy(copy, root)?;
            sent.first_pin.get_or_insert(tree.pin(copy));
            sent.messages.push((destination, copy));
        }
        if sent.count <= MESSAGES_ANNOUNCED {
            self.announce(tree, self.sent.count - 1, "")?;
        }
        Ok(())
    }

    /// One line with a message's destination and the start of its body.
    pub fn announce(&mut self, tree: &mut Tree, index: usize, label: &str) -> Result<()> {
        let (destination, root) = &self.sent.messages[index];
        let preview = match tree.body_of(*root)? {
            Some(body) => {
                let (text, is_whole) =
                    formats::start_of(PREVIEW_BYTES, |out| tree.write(body, &Default::default(), out))?;
                format!("{}{}", printable(String::from_utf8_lossy(&text).trim_end()), if is_whole { "" } else { "…" })
            }
            None => "(no body)".to_owned(),
        };
        self.console.line(format_args!("{label}→ {}: {preview}", printable(destination)));
        Ok(())
    }

    pub fn end_entry(&mut self) {
        self.misses.drain(..).for_each(|(_, explanation)| self.console.note(explanation));
        let count = self.sent.count;
        if std::mem::take(&mut self.sent.is_from_this_entry) && count > MESSAGES_ANNOUNCED {
            self.console
                .note(format_args!("… {count} messages in all; :sent lists the first {}", count.min(MESSAGES_KEPT)));
        }
    }
}

impl Host for ShellHost {
    fn propagate(&mut self, vm: &mut Vm, destination: Destination, message: Assembly) -> Result<()> {
        let destination = match destination {
            Destination::Terminal(terminal) => terminal.name().to_owned(),
            Destination::Label(label) => format!("label {label}"),
        };
        self.send(&mut vm.tree, destination, message.root)
    }

    fn log(&mut self, entry: LogEntry) {
        self.console.note(log_line(&entry));
    }

    fn external(&mut self, name: &str) -> Option<Value> {
        self.externals.get(name).cloned()
    }

    fn database(&mut self, request: DatabaseRequest) -> Result<DatabaseReply> {
        self.databases.execute(request.or_source(self.data_source.as_deref()))
    }

    fn call_routine(&mut self, _: &mut Tree, call: RoutineCall) -> Result<Value> {
        match &self.java {
            Some(java) => java.call_routine(call),
            None => Err(call.unconfigured()),
        }
    }

    fn database_errors(&self) -> DatabaseErrors {
        self.database_errors
    }

    fn property(&mut self, name: &str) -> Value {
        esql_flow::broker::property(name)
    }

    fn observe(&mut self, vm: &mut Vm, observation: Observation) -> Result<()> {
        if let Observation::Access {
            span,
            access: Access::Read | Access::Move,
            found: Some(Evaluated::Missing { parent, filter, .. }),
            ..
        } = observation
            && self.misses.len() < MISSES_EXPLAINED
            && self.misses.iter().all(|(known, _)| *known != span)
        {
            self.misses.push((span, Prefixes(&self.namespaces).explain_missing(&mut vm.tree, parent, &filter)));
        }
        interrupt::check()
    }
}
