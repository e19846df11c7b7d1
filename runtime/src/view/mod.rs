//! Trees as text for a person: IBM's Trace layout, a compact layout, and the ESQL path of a field.
//!
//! A whole view streams, and leaves the tree no larger. A bounded view parses only what it shows.

mod glimpse;
mod labels;
mod lines;
mod missing;
mod path;

use std::borrow::Cow;

pub use glimpse::Glimpse;
pub use path::{Prefixes, quoted_name, text_literal};

use self::lines::{Lines, Siblings};
use crate::Result;
use crate::domain::Output;
use crate::tree::{NodeId, Tree, check_depth};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// What a Trace node writes for `${Root}`. A parser's address is always 0, so that runs can be compared.
    #[default]
    Trace,
    /// A line for each field, named as a path step names it.
    Compact,
}

/// The default is a Trace node's.
#[derive(Clone, Copy, Default)]
pub struct View<'a> {
    pub layout: Layout,
    pub prefixes: Prefixes<'a>,
    /// The compact layout's name for the top field, in place of its own.
    pub title: Option<&'a str>,
    /// Makes the Trace layout [`printable`]. The compact one always is.
    pub escapes: bool,
    pub colour: bool,
}

/// How much a bounded view shows.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Levels below the top field.
    pub depth: usize,
    /// Of each field.
    pub children: usize,
    pub fields: usize,
    /// Of each value.
    pub value_bytes: usize,
}

impl View<'_> {
    /// Writes `top` and everything under it, ending with a line end.
    pub fn whole(&self, tree: &mut Tree, top: NodeId, out: &mut Output) -> Result<()> {
        let lines = Lines { view: self, value_bytes: usize::MAX };
        let is_open = lines.top(tree, top, out.text);
        if is_open {
            self.all_children(&lines, tree, top, 1, out)?;
            lines.close(0, out.text);
        }
        Ok(())
    }

    fn all_children(
        &self,
        lines: &Lines,
        tree: &mut Tree,
        parent: NodeId,
        depth: usize,
        out: &mut Output,
    ) -> Result<()> {
        check_depth(depth.saturating_sub(2))?;
        let mut siblings = Siblings::under(tree, parent, depth);
        if self.layout == Layout::Trace {
            let mut walk = tree.walk_keeping(parent);
            while let Some(child) = walk.next(tree)? {
                siblings.measure(tree, child);
            }
        }
        let mut walk = tree.walk(parent);
        while let Some(child) = walk.next(tree)? {
            if lines.field(tree, child, &siblings, None, out.text) {
                self.all_children(lines, tree, child, depth + 1, out)?;
                lines.close(depth, out.text);
            }
            out.checkpoint()?;
        }
        Ok(())
    }

    /// Appends the start of the tree under `top`, and says what is left out. After a fault in the message, `out` holds
    /// what came before it.
    pub fn bounded(&self, tree: &mut Tree, top: NodeId, mut limits: Limits, out: &mut Vec<u8>) -> Result<()> {
        let lines = Lines { view: self, value_bytes: limits.value_bytes };
        if lines.top(tree, top, out) {
            some_children(&lines, tree, top, 1, &mut limits, out)?;
            lines.close(0, out);
        }
        Ok(())
    }
}

fn some_children(
    lines: &Lines,
    tree: &mut Tree,
    parent: NodeId,
    depth: usize,
    limits: &mut Limits,
    out: &mut Vec<u8>,
) -> Result<()> {
    check_depth(depth.saturating_sub(2))?;
    let Glimpse { children, fault } = tree.glimpse(parent, limits.children.min(limits.fields));
    let mut siblings = Siblings::under(tree, parent, depth);
    children.iter().for_each(|&child| siblings.measure(tree, child));
    let mut last = None;
    for child in children {
        let Some(left) = limits.fields.checked_sub(1) else { break };
        (limits.fields, last) = (left, Some(child));
        let is_folded = (depth >= limits.depth || left == 0) && tree.may_have_children(child);
        let folded = is_folded.then(|| tree.remainder(child, None));
        if lines.field(tree, child, &siblings, folded, out) {
            some_children(lines, tree, child, depth + 1, limits, out)?;
            lines.close(depth, out);
        }
    }
    fault.map_or(Ok(()), Err)?;
    lines.remainder(tree.remainder(parent, last), depth, out);
    Ok(())
}

/// Whether a character could drive a terminal, forge a line or reorder the text around it.
pub fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text from a message, with escapes such as `\n` and `\u{1b}` for what [`is_unprintable`].
pub fn printable(text: &str) -> Cow<'_, str> {
    escaped(text, is_unprintable)
}

/// As [`printable`], but line ends and tabs stay.
pub fn printable_lines(text: &str) -> Cow<'_, str> {
    let needs_escape = |character| is_unprintable(character) && !matches!(character, '\n' | '\t');
    if text.contains('\r') {
        escaped(&text.replace("\r\n", "\n"), needs_escape).into_owned().into()
    } else {
        escaped(text, needs_escape)
    }
}

fn escaped(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&needs_escape) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if needs_escape(character) { safe.extend(character.escape_default()) } else { safe.push(character) }
    }
    safe.into()
}
