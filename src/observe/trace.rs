//! A user trace: each statement with its line, and under it what it read and set.

use std::fmt::Write;
use std::sync::Arc;

use esql_flow::report::headline;
use esql_grammar::Span;
use esql_interp::{Access, Destination, Evaluated, Observation};
use esql_runtime::exception::SourceFile;
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::view::{Prefixes, View, printable};
use esql_runtime::{Value, interrupt};

use super::{Lines, one_line};

const STATEMENT_WIDTH: usize = 160;
const EXPRESSION_WIDTH: usize = 100;
const VALUE_BYTES: usize = 200;
const CHILDREN_SHOWN: usize = 6;
/// A list is counted only if that parses no more than so many bytes.
const COUNTING_REACH: u64 = 1 << 20;

/// Each method appends whole lines to `out`.
#[derive(Default)]
pub struct Tracer {
    lines: Lines,
    file: Option<Arc<SourceFile>>,
    /// What has been said of the running statement, which is not said again.
    said: Vec<String>,
}

impl Tracer {
    pub fn observe(&mut self, tree: &mut Tree, observation: &Observation, out: &mut String) {
        let (file, span, access, what) = match *observation {
            Observation::Statement { file, span } => return self.statement(file, span, out),
            Observation::Branch { .. } => return,
            Observation::Handled(exception) => {
                let (cause, state) = (headline(exception.root_cause()), &exception.sql_status().state);
                _ = writeln!(
                    out,
                    "{:9}threw {} (SQLSTATE '{}'), which is handled",
                    "",
                    printable(&cause),
                    printable(state)
                );
                return;
            }
            Observation::Access { file, span, access, ref found } => {
                (file, span, access, said(tree, access, found.as_ref()))
            }
        };
        let text = one_line(&words(&file.text[span.range()]), EXPRESSION_WIDTH);
        let line = match access {
            Access::Read => format!("read {text} {what}"),
            Access::Set => format!("set  {text} {what}"),
            Access::Create => format!("made {what}"),
            Access::Move | Access::FailedMove => format!("ref  {text} {what}"),
        };
        if access != Access::Read || !self.said.contains(&line) {
            _ = writeln!(out, "{:9}{line}", "");
            self.said.truncate(CHILDREN_SHOWN);
            self.said.insert(0, line);
        }
    }

    pub fn propagated(&mut self, destination: &Destination, out: &mut String) {
        _ = match destination {
            Destination::Terminal(terminal) => writeln!(out, "{:9}sent to terminal {}", "", terminal.name()),
            Destination::Label(label) => writeln!(out, "{:9}sent to label {}", "", printable(label)),
        };
    }

    fn statement(&mut self, file: &Arc<SourceFile>, span: Span, out: &mut String) {
        if self.file.replace(file.clone()).is_none_or(|last| !Arc::ptr_eq(&last, file)) {
            _ = writeln!(out, "{}", printable(&file.name));
        }
        let text = &file.text[span.range()];
        // A statement that holds others is shown by its first line, and any other whole.
        let text = if text.contains(';') { text.lines().next().unwrap_or_default() } else { text };
        _ = writeln!(out, "{:5}  {}", self.lines.line(file, span.start), one_line(&words(text), STATEMENT_WIDTH));
        self.said.clear();
    }
}

fn said(tree: &mut Tree, access: Access, found: Option<&Evaluated>) -> String {
    let found = match (found, access) {
        (_, Access::FailedMove) => return "did not get there; LASTMOVE is FALSE".into(),
        (None, _) => return "refers to no field".into(),
        (Some(found), _) => found,
    };
    match (found, access) {
        (Evaluated::Value(value), _) => format!("= {}", shown(value)),
        (&Evaluated::Field(field), Access::Move) => format!("-> {}", path(tree, field)),
        (&Evaluated::Field(field), Access::Create) => match tree.own_value(field).clone() {
            Value::Null => path(tree, field),
            value => format!("{} = {}", path(tree, field), shown(&value)),
        },
        (&(Evaluated::Field(field) | Evaluated::Row(field)), _) => content(tree, field),
        (&Evaluated::List { parent, filter }, _) => {
            match interrupt::reading_at_most(COUNTING_REACH, || tree.count_children(parent, &filter)) {
                Ok(Some(count)) => format!("= a list of {count}"),
                _ => "= a list, not yet all parsed".into(),
            }
        }
        (&Evaluated::Missing { .. }, Access::Set) => "= NULL, so there is no such field".into(),
        (&Evaluated::Missing { parent, filter, .. }, _) => {
            format!("is missing: {}", Prefixes::default().explain_missing(tree, parent, &filter))
        }
    }
}

/// A field's value, and the names of its first children.
fn content(tree: &mut Tree, field: NodeId) -> String {
    let children = tree.glimpse(field, CHILDREN_SHOWN + 1).children;
    let in_text = tree.domain(field).keeps_text_in_children() && children.len() <= CHILDREN_SHOWN;
    let value = if in_text { tree.value(field).unwrap_or_default() } else { tree.own_value(field).clone() };
    let named = children.iter().filter(|&&child| !tree.local_name(child).is_empty());
    let mut names: Vec<_> = named.map(|&child| printable(tree.local_name(child))).collect();
    if let Some(last) = names.get_mut(CHILDREN_SHOWN) {
        *last = "…".into();
    }
    match (value.is_null(), names.is_empty()) {
        (_, true) => format!("= {}", shown(&value)),
        (true, false) => format!("= ({})", names.join(", ")),
        (false, false) => format!("= {} ({})", shown(&value), names.join(", ")),
    }
}

/// From the root of its tree.
fn path(tree: &mut Tree, field: NodeId) -> String {
    let steps = Prefixes::default().path(tree, None, field).unwrap_or_default();
    steps.strip_prefix('.').unwrap_or("the root of its tree").to_owned()
}

fn shown(value: &Value) -> String {
    let mut text = Vec::new();
    View { escapes: true, ..View::default() }.value(value, VALUE_BYTES, &mut text);
    String::from_utf8_lossy_owned(text)
}

/// Source text with its lines joined.
fn words(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join(" ").replace('\t', " ")
}
