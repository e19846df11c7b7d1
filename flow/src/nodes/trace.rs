//! Trace and Log: the nodes that write something down, and pass the message on.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;

use esql_interp::{Evaluated, Expression};
use esql_runtime::domain::Output;
use esql_runtime::message::Assembly;
use esql_runtime::tree::{NodeId, Position, Tree};
use esql_runtime::view::{View, printable_lines};
use esql_runtime::{CodePage, Result, Value};
use tracing::Level;

use crate::engine::{Binding, Context, Exit, Node, NodeHandle, Setup};
use crate::locked;
use crate::user_trace;

struct Trace {
    /// Each expression with the text before it, and the text after the last.
    parts: Vec<(String, Expression)>,
    end: String,
    destination: Destination,
    number: i64,
    binding: Binding,
}

#[derive(Clone)]
enum Destination {
    UserTrace,
    LocalError,
    File(PathBuf),
    None,
}

/// Several nodes may name one file, and a large entry takes several writes.
static FILES: Mutex<()> = Mutex::new(());

pub fn trace(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let kinds = ["userTrace", "localError", "file", "none"].map(|name| (name, name));
    let destination = match setup.choice("destination", "userTrace", &kinds) {
        "localError" => Destination::LocalError,
        "file" => Destination::File(setup.required("filePath")?.into()),
        "none" => Destination::None,
        _ => Destination::UserTrace,
    };
    setup.ignore(&["filePath", "messageCatalog"]);
    let (mut parts, mut rest) = (Vec::new(), setup.text("pattern").unwrap_or_default());
    while let Some((before, after)) = rest.split_once("${") {
        let Some(end) = closing_brace(after) else { return setup.refuse("the pattern has a ${ with no } after it") };
        match Expression::compile(&setup.node.label, &after[..end]) {
            Ok(expression) => parts.push((before.to_owned(), expression)),
            Err(errors) => {
                let reason = errors.first().map_or("", |error| &error.message);
                setup.lack(format!("${{{}}} in the pattern does not compile: {reason}", &after[..end]));
            }
        }
        rest = &after[end + 1..];
    }
    let number = setup.number("messageNumber", 3051);
    Some(Box::new(Trace { parts, end: rest.into(), destination, number, binding: Binding::default() }))
}

/// An expression may hold braces of its own, and quoted text.
fn closing_brace(text: &str) -> Option<usize> {
    let (mut depth, mut quote) = (1, None);
    text.bytes().position(|byte| {
        match (byte, quote) {
            (b'\'' | b'"', None) => quote = Some(byte),
            (_, Some(open)) if byte == open => quote = None,
            (b'{', None) => depth += 1,
            (b'}', None) => depth -= 1,
            _ => {}
        }
        depth == 0
    })
}

impl Node for Trace {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let (flow, node, mut text) = (&context.flow.key, &context.model().label, Vec::new());
        match &self.destination {
            Destination::UserTrace if user_trace::is_wanted() => {
                self.fill(context, message, &mut text, None)?;
                user_trace::write(Some(flow), Some(node), shown(&text));
            }
            Destination::UserTrace | Destination::None => {}
            Destination::LocalError => {
                self.fill(context, message, &mut text, None)?;
                tracing::error!(flow, node, "BIP{}: {}", self.number, shown(&text));
            }
            // A test leaves no file behind.
            Destination::File(_) if context.is_under_test() => self.fill(context, message, &mut text, None)?,
            Destination::File(path) => {
                let _turn = locked(&FILES);
                let written = match OpenOptions::new().create(true).append(true).open(path) {
                    Ok(mut file) => {
                        self.fill(context, message, &mut text, Some(&mut file))?;
                        file.write_all(&text)
                    }
                    Err(error) => Err(error),
                };
                // As in IBM's, a trace that cannot be written does not fail the message.
                if let Err(error) = written {
                    tracing::warn!(flow, node, "cannot write the trace to {}: {error}", path.display());
                }
            }
        }
        context.propagate(Exit::OUT, message)
    }
}

impl Trace {
    fn fill<'a>(
        &self,
        context: &mut Context,
        message: Assembly,
        text: &'a mut Vec<u8>,
        drain: Option<&'a mut dyn Write>,
    ) -> Result<()> {
        let out = &mut Output::new(text, drain, CodePage::UTF8);
        let (vm, mut host) = context.esql(&self.binding);
        for (before, expression) in &self.parts {
            out.text.extend_from_slice(before.as_bytes());
            match expression.evaluate(vm, message, &mut host)? {
                Evaluated::Field(field) | Evaluated::Row(field) => write_field(&mut vm.tree, field, out)?,
                Evaluated::List { parent, filter } => {
                    let mut at = vm.tree.child(parent, &filter)?;
                    while let Some(member) = at {
                        View::default().whole(&mut vm.tree, member, out)?;
                        at = vm.tree.neighbour(member, Position::NextSibling, &filter)?;
                    }
                }
                other => write_value(&other.value(&mut vm.tree)?, out),
            }
        }
        out.text.extend_from_slice(self.end.as_bytes());
        if !out.text.ends_with(b"\n") {
            out.text.push(b'\n');
        }
        Ok(())
    }
}

fn write_field(tree: &mut Tree, field: NodeId, out: &mut Output) -> Result<()> {
    match tree.first_child(field)? {
        Some(_) => View::default().whole(tree, field, out),
        None if tree.parent(field).is_none() => Ok(()),
        None => tree.value(field).map(|value| write_value(&value, out)),
    }
}

/// As an ESQL literal, but a date or time has no keyword or quotes.
fn write_value(value: &Value, out: &mut Output) {
    use Value::{Date, GmtTime, GmtTimestamp, Time, Timestamp};
    let literal = value.literal().to_string();
    let is_moment = matches!(value, Date(_) | Time(_) | GmtTime(_) | Timestamp(_) | GmtTimestamp(_));
    out.text.extend_from_slice(literal.split('\'').nth(1).filter(|_| is_moment).unwrap_or(&literal).as_bytes());
}

/// Later lines are indented, so that a message's text cannot pass for an entry of the log.
fn shown(text: &[u8]) -> String {
    printable_lines(String::from_utf8_lossy(text).trim_end()).replace('\n', "\n  ")
}

struct Log {
    level: Level,
    text: String,
    has_map: bool,
}

pub fn log(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let levels = [("Info", Level::INFO), ("Error", Level::ERROR), ("Debug", Level::DEBUG)];
    setup.ignore(&["mappingInput"]);
    Some(Box::new(Log {
        level: setup.choice("logLevel", Level::INFO, &levels),
        text: setup.text("logMessage").unwrap_or_default().into(),
        has_map: !setup.table("requestMap").is_empty(),
    }))
}

impl Node for Log {
    fn start(&self, at: &NodeHandle) -> Result<()> {
        if self.has_map {
            let (flow, node) = (&at.flow.key, &at.model().label);
            tracing::warn!(flow, node, "mapped details are not supported, so only the log message is written");
        }
        Ok(())
    }

    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let (flow, node, text) = (&context.flow.key, &context.model().label, &self.text);
        match self.level {
            Level::ERROR => tracing::error!(flow, node, "{text}"),
            Level::DEBUG => tracing::debug!(flow, node, "{text}"),
            _ => tracing::info!(flow, node, "{text}"),
        }
        context.propagate(Exit::OUT, message)
    }
}
