//! `:find`, which streams through a message of any size, and prints each path as it finds it.

use std::collections::HashMap;

use esql_runtime::tree::{NodeId, Tree, check_depth};
use esql_runtime::value::literal::write_bare;
use esql_runtime::view::{Layout, Prefixes, View};
use esql_runtime::{Result, interrupt};

use crate::Shell;
use crate::console::Console;
use crate::problem::Done;

const VALUE_BYTES: usize = 60;

struct Search<'a> {
    /// In lower case.
    wanted: String,
    view: View<'a>,
    console: &'a mut Console,
    top: String,
    /// The fields from the top down, each with its subscript.
    way: Vec<(NodeId, u64)>,
    found: usize,
    most: usize,
    buffer: Vec<u8>,
}

impl Shell {
    pub(super) fn find_command(&mut self, text: &str) -> Done {
        let text = text.strip_circumfix('\'', '\'').unwrap_or(text);
        let here = self.field("")?;
        let (top, namespaces) = (self.path_of(here)?, self.session.namespaces());
        let mut search = Search {
            wanted: text.to_lowercase(),
            view: self.view(Layout::Compact, Prefixes(&namespaces)),
            console: &mut self.host.console,
            top,
            way: Vec::new(),
            found: 0,
            most: self.lines.map_or(usize::MAX, |lines| lines.div_ceil(3)),
            buffer: Vec::new(),
        };
        search.under(&mut self.session.vm.tree, here)?;
        if search.found == 0 {
            search.console.note(format_args!("no name or value under {} has '{text}'", search.top));
        } else if search.found == search.most {
            search.console.note(format_args!("… stopped at {} fields; :limit finds more", search.most));
        }
        Ok(())
    }
}

impl Search<'_> {
    fn under(&mut self, tree: &mut Tree, parent: NodeId) -> Result<()> {
        check_depth(self.way.len())?;
        let (mut children, mut counts) = (tree.walk(parent), HashMap::new());
        while self.found < self.most
            && !self.console.is_closed
            && let Some(child) = children.next(tree)?
        {
            interrupt::check()?;
            let (name, kind) = (tree.name(child), tree.kind(child));
            // A step names its type only for an attribute, or for a field with no name.
            let typed = (name.local == Default::default()).then_some(kind);
            let count = counts.entry((name, tree.domain(child).is_attribute(kind), typed)).or_insert(0);
            *count += 1;
            self.way.push((child, *count));
            if self.matches(tree, child) {
                self.print(tree, child);
            }
            if tree.may_have_children(child) {
                self.under(tree, child)?;
            }
            self.way.pop();
        }
        Ok(())
    }

    fn matches(&mut self, tree: &Tree, field: NodeId) -> bool {
        self.buffer.clear();
        self.buffer.extend_from_slice(tree.local_name(field).as_bytes());
        self.buffer.push(b'\n');
        if !tree.own_value(field).is_null() {
            write_bare(&mut self.buffer, tree.own_value(field));
        }
        self.buffer.make_ascii_lowercase();
        let text = String::from_utf8_lossy(&self.buffer);
        if self.wanted.is_ascii() { text.contains(&self.wanted) } else { text.to_lowercase().contains(&self.wanted) }
    }

    fn print(&mut self, tree: &Tree, field: NodeId) {
        let mut line = self.top.clone();
        for &(field, position) in &self.way {
            line += &format!(".{}", self.view.prefixes.step(tree, field).0);
            if position > 1 {
                line += &format!("[{position}]");
            }
        }
        let mut line = line.into_bytes();
        if !tree.own_value(field).is_null() {
            line.extend(b" = ");
            self.view.value(tree.own_value(field), VALUE_BYTES, &mut line);
        }
        line.push(b'\n');
        self.console.put(&line);
        self.found += 1;
    }
}
