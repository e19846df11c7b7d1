//! The line of one field, in either layout. Nothing here parses.

use std::fmt::Display;
use std::io::Write;

use super::{Layout, View, labels, printable, quoted_name};
use crate::domain::DomainId;
use crate::names::Atom;
use crate::tree::{NodeId, Remainder, Tree};
use crate::value::literal::write_literal;
use crate::{Value, field_type};

/// Terminal colours.
const NAME: &str = "36";
const TEXT: &str = "32";
const OTHER_VALUE: &str = "33";
const NOTE: &str = "2";

pub struct Lines<'a> {
    pub view: &'a View<'a>,
    pub value_bytes: usize,
}

/// What the children of one field have in common.
pub struct Siblings {
    depth: usize,
    /// Of the parent.
    domain: DomainId,
    namespace: Atom,
    label_width: usize,
    name_width: usize,
}

impl Siblings {
    pub fn under(tree: &Tree, parent: NodeId, depth: usize) -> Self {
        let (domain, namespace) = (tree.domain(parent), tree.name(parent).namespace);
        Self { depth, domain, namespace, label_width: 0, name_width: 0 }
    }

    pub fn measure(&mut self, tree: &Tree, child: NodeId) {
        self.label_width = self.label_width.max(labels::kind(tree.domain(child), tree.kind(child)).len());
        self.name_width = self.name_width.max(name_width(tree, child));
    }
}

fn name_width(tree: &Tree, field: NodeId) -> usize {
    tree.namespace(field).units() + tree.local_name(field).units()
}

fn has_value(tree: &Tree, field: NodeId) -> bool {
    let is_leaf = tree.kind(field) & field_type::VALUE != 0 && !tree.may_have_children(field);
    is_leaf || !tree.own_value(field).is_null()
}

fn put(out: &mut Vec<u8>, shown: impl Display) {
    write!(out, "{shown}").expect("a Vec takes any bytes");
}

fn pad(out: &mut Vec<u8>, blanks: usize) {
    out.resize(out.len() + blanks, b' ');
}

impl Lines<'_> {
    /// Starts a view. True if the children of `top` are to follow, and then `close`.
    pub fn top(&self, tree: &Tree, top: NodeId, out: &mut Vec<u8>) -> bool {
        if self.view.layout == Layout::Compact {
            self.compact(tree, top, Atom::EMPTY, self.view.title, out);
            if !tree.may_have_children(top) && !has_value(tree, top) {
                self.paint(NOTE, out, |out| out.extend_from_slice(b"  (empty)"));
            }
            out.push(b'\n');
            return tree.may_have_children(top);
        }
        let is_parser_root = tree.parent(top).is_none_or(|parent| tree.domain(parent) != tree.domain(top));
        let is_open = tree.may_have_children(top) || is_parser_root && !has_value(tree, top);
        if !is_open || has_value(tree, top) {
            self.literal(tree.own_value(top), out);
            out.push(b'\n');
        }
        if is_open {
            open(is_parser_root.then(|| tree.domain(top)), out);
        }
        is_open
    }

    /// As `top`, for a child. One that is `folded` says what it holds instead.
    pub fn field(
        &self,
        tree: &Tree,
        field: NodeId,
        siblings: &Siblings,
        folded: Option<Remainder>,
        out: &mut Vec<u8>,
    ) -> bool {
        let is_open = tree.may_have_children(field) && folded.is_none();
        pad(out, 2 * siblings.depth);
        match self.view.layout {
            Layout::Compact => self.compact(tree, field, siblings.namespace, None, out),
            Layout::Trace => {
                self.trace(tree, field, siblings, out);
                if is_open {
                    if has_value(tree, field) {
                        out.push(b'\n');
                        pad(out, 2 * siblings.depth);
                    }
                    open(Some(tree.domain(field)).filter(|&domain| domain != siblings.domain), out);
                    return true;
                }
            }
        }
        if let Some(remainder) = folded {
            pad(out, usize::from(out.last() != Some(&b' ')));
            self.paint(NOTE, out, |out| put(out, remainder));
        }
        out.push(b'\n');
        is_open
    }

    pub fn close(&self, depth: usize, out: &mut Vec<u8>) {
        if self.view.layout == Layout::Trace {
            pad(out, 2 * depth);
            out.extend_from_slice(b")\n");
        }
    }

    pub fn remainder(&self, remainder: Remainder, depth: usize, out: &mut Vec<u8>) {
        if remainder.known > 0 || remainder.unparsed {
            pad(out, 2 * depth);
            self.paint(NOTE, out, |out| put(out, remainder));
            out.push(b'\n');
        }
    }

    fn trace(&self, tree: &Tree, field: NodeId, siblings: &Siblings, out: &mut Vec<u8>) {
        let (kind, width) = (tree.kind(field), siblings.label_width);
        let label = labels::kind(tree.domain(field), kind);
        self.paint(NOTE, out, |out| put(out, format_args!("(0x{kind:08X}:{label:width$})")));
        self.paint(NAME, out, |out| {
            self.text(tree.namespace(field), out);
            out.push(b':');
            self.text(tree.local_name(field), out);
        });
        pad(out, siblings.name_width.saturating_sub(name_width(tree, field)));
        out.extend_from_slice(b" = ");
        if has_value(tree, field) {
            let value = tree.own_value(field);
            self.literal(value, out);
            if let Some(data_type) = value.data_type() {
                self.paint(NOTE, out, |out| put(out, format_args!(" ({data_type})")));
            }
        }
    }

    /// A namespace that is the parent's, and has no prefix, is shown as `*`.
    fn compact(&self, tree: &Tree, field: NodeId, inherited: Atom, title: Option<&str>, out: &mut Vec<u8>) {
        let (name, kind, domain) = (tree.name(field), tree.kind(field), tree.domain(field));
        self.paint(NAME, out, |out| {
            if let Some(title) = title {
                return self.text(title, out);
            }
            let uri = tree.namespace(field);
            if name.namespace == inherited && !uri.is_empty() && self.view.prefixes.of(uri).is_none() {
                out.extend_from_slice(b"*:");
            } else {
                put(out, self.view.prefixes.qualifier(uri));
            }
            put(out, if name.local == Atom::EMPTY { "*".into() } else { quoted_name(tree.local_name(field)) });
        });
        if has_value(tree, field) {
            out.extend_from_slice(b" = ");
            self.literal(tree.own_value(field), out);
        }
        if !labels::is_ordinary(domain, kind) {
            self.paint(NOTE, out, |out| put(out, format_args!("  ({})", labels::kind(domain, kind))));
        }
    }

    fn literal(&self, value: &Value, out: &mut Vec<u8>) {
        self.view.value(value, self.value_bytes, out);
    }

    fn text(&self, text: &str, out: &mut Vec<u8>) {
        self.view.text(text, out);
    }

    fn paint(&self, colour: &str, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        self.view.paint(colour, out, write);
    }
}

impl View<'_> {
    /// Appends the literal of a value. Of a longer one than `most_bytes`, it gives the start and the length.
    pub fn value(&self, value: &Value, most_bytes: usize, out: &mut Vec<u8>) {
        let cut = (value.byte_len() > most_bytes).then(|| match value {
            Value::Character(text) => (text[..text.floor_char_boundary(most_bytes)].into(), text.units(), "characters"),
            Value::Bit(bits) => (Value::Bit(bits.slice(0..most_bytes)), bits.len(), "bits"),
            Value::Blob(bytes) => (bytes.slice(0..most_bytes / 2).into(), bytes.len(), "bytes"),
            _ => unreachable!("only strings have a length"),
        });
        match cut.as_ref().map_or(value, |(start, ..)| start) {
            Value::Character(text) => self.paint(TEXT, out, |out| {
                for part in text.split('\'') {
                    out.push(b'\'');
                    self.text(part, out);
                    out.push(b'\'');
                }
            }),
            other => self.paint(OTHER_VALUE, out, |out| write_literal(out, other)),
        }
        if let Some((_, length, units)) = cut {
            self.paint(NOTE, out, |out| put(out, format_args!("… {length} {units}")));
        }
    }

    fn text(&self, text: &str, out: &mut Vec<u8>) {
        let text = if self.escapes || self.layout == Layout::Compact { printable(text) } else { text.into() };
        out.extend_from_slice(text.as_bytes());
    }

    fn paint(&self, colour: &str, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        if !self.colour {
            return write(out);
        }
        put(out, format_args!("\x1b[{colour}m"));
        write(out);
        out.extend_from_slice(b"\x1b[0m");
    }
}

fn open(parser: Option<DomainId>, out: &mut Vec<u8>) {
    match parser {
        Some(domain) => put(out, format_args!("( ['{}' : 0x0]\n", labels::parser(domain))),
        None => out.extend_from_slice(b"(\n"),
    }
}
