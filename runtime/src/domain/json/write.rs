//! Writes fields as compact JSON, in tree order.
//!
//! Only the type `JSON.Array` makes an array. Any other field is its value if it has one, and otherwise an object.

use std::any::Any;

use super::PADDING;
use super::labels::Labels;
use super::read::{JsonReader, Position};
use super::scan::List;
use super::spell::write_value;
use crate::domain::{DomainId, Output};
use crate::names::{Atom, Name};
use crate::tree::{CacheSlot, Met, NodeId, Tree, Unread, Walk, check_depth};
use crate::{Exception, Result, Value, field_type};

const LABELS: CacheSlot = CacheSlot::writer(DomainId::JSON);

/// Writes a body as its document. ASBITSTREAM is also given `Data` or a field under it, and writes that itself.
pub fn write(tree: &mut Tree, field: NodeId, out: &mut Output) -> Result<()> {
    let is_inner = tree.parent(field).is_some_and(|parent| tree.domain(parent) == DomainId::JSON);
    let is_data = is_inner || tree.name(field).local == Atom::DATA;
    let mut labels = tree.take_cache(LABELS);
    let mut writer = Writer { tree, out, labels: &mut labels };
    let outcome = if is_data { writer.data(field) } else { writer.body(field) };
    tree.keep_cache(LABELS, labels);
    outcome
}

struct Writer<'a, 'o> {
    tree: &'a mut Tree,
    out: &'a mut Output<'o>,
    labels: &'a mut Labels,
}

/// An object or array that is being written.
struct Open {
    walk: Walk,
    list: List,
    depth: usize,
    /// What goes before the next child: the opening bracket, and then a comma.
    before: u8,
}

impl Writer<'_, '_> {
    fn body(&mut self, body: NodeId) -> Result<()> {
        let (mut is_padded, mut has_data) = (false, false);
        let mut walk = self.tree.walk(body);
        while let Some(child) = walk.next(self.tree)? {
            if self.tree.name(child).local == Atom::DATA && !has_data {
                has_data = true;
                self.data(child)?;
                continue;
            }
            match (self.tree.local_name(child).as_str(), self.tree.own_value(child)) {
                (PADDING, Value::Character(function)) if !is_padded && !has_data => {
                    is_padded = true;
                    self.out.text.extend_from_slice(function.as_bytes());
                    self.out.text.push(b'(');
                }
                (name, _) => {
                    return Err(unwritable(format!(
                        "a JSON body holds one 'Data', after a CHARACTER 'Padding' for JSONP, so '{name}' has no place in it"
                    )));
                }
            }
        }
        if is_padded && !has_data {
            return Err(unwritable("the JSON body has a 'Padding' but no 'Data'".into()));
        }
        self.out.text.extend(is_padded.then_some(b')'));
        Ok(())
    }

    fn data(&mut self, field: NodeId) -> Result<()> {
        if self.is_scalar(field) {
            let (name, value) = (self.tree.local_name(field), self.tree.own_value(field).type_name());
            return Err(unwritable(format!("a JSON message is an object or an array, but '{name}' holds a {value}")));
        }
        self.container(field, 1, false)
    }

    /// An element parsed as empty has no value of its own, so its attributes are not lost to it.
    #[inline(always)]
    fn is_scalar(&self, field: NodeId) -> bool {
        !self.tree.own_value(field).is_null()
            && self.tree.kind(field) != field_type::JSON_ARRAY
            && !self.tree.parsed_empty(field)
    }

    /// Writes a field that is not a scalar, though with `may_be_bare` it turns out to be one if it has no children.
    fn container(&mut self, field: NodeId, depth: usize, may_be_bare: bool) -> Result<()> {
        let is_array = self.tree.kind(field) == field_type::JSON_ARRAY;
        let (list, [opener, closer]) = if is_array { (List::Array, *b"[]") } else { (List::Object, *b"{}") };
        if self.tree.may_have_children(field) {
            check_depth(depth).map_err(|cause| unwritable(cause.text))?;
        }
        let mut open = Open { walk: self.tree.walk(field), list, depth, before: opener };
        while let Some(child) = self.write_to_container(&mut open)? {
            self.container(child, depth + 1, true)?;
        }
        if open.before == opener {
            let has_value = self.tree.kind(field) & field_type::VALUE != 0 || self.tree.parsed_empty(field);
            if may_be_bare && !is_array && has_value {
                return self.scalar(field);
            }
            self.out.text.push(opener);
        }
        self.out.text.push(closer);
        Ok(())
    }

    /// Writes children up to and including the name of the next that is not a scalar, and gives that.
    #[inline]
    fn write_to_container(&mut self, open: &mut Open) -> Result<Option<NodeId>> {
        loop {
            let limit = self.out.limit();
            open.write_leaves(self.out.text, limit, self.labels, self.tree)?;
            self.out.checkpoint()?;
            match open.walk.meet(self.tree)? {
                Some(Met::Field(child)) => {
                    open.begin_child(self.out.text, self.tree.name(child), self.labels, self.tree);
                    if !self.is_scalar(child) {
                        return Ok(Some(child));
                    }
                    self.scalar(child)?;
                }
                Some(Met::Unread(unread)) => self.copy_unread(unread, open)?,
                None => return Ok(None),
            }
        }
    }

    /// Its frame is kept out of the one that recurses.
    #[inline(never)]
    fn scalar(&mut self, field: NodeId) -> Result<()> {
        write_scalar(self.out.text, self.tree.name(field), self.tree.own_value(field), self.tree)
    }

    /// Writes unparsed siblings from their bytes, if that gives just what parsing and writing them would.
    #[inline(never)]
    fn copy_unread(&mut self, unread: Unread, open: &mut Open) -> Result<()> {
        let reader: &dyn Any = &**self.tree.reader(unread.place.origin);
        let Some(reader) = reader.downcast_ref::<JsonReader>() else { return Ok(()) };
        let from = Position { depth: open.depth as u32 + 1, ..unread.place.into() };
        // A piece may end inside a character, which only UTF-8 output takes.
        if from.list != open.list || !self.out.code_page().is_utf8() {
            return Ok(());
        }
        let Some(range) = reader.verbatim(self.tree.json, from)? else { return Ok(()) };
        if !range.is_empty() {
            self.out.text.push(std::mem::replace(&mut open.before, b','));
            reader.text()?.pieces(range, |piece| self.out.raw(piece))?;
        }
        open.walk.pass_unread(self.tree);
        Ok(())
    }
}

impl Open {
    /// Writes the plain leaves that the walk has come to, until `out` is longer than `limit`.
    #[inline(never)]
    fn write_leaves(&mut self, out: &mut Vec<u8>, limit: usize, labels: &mut Labels, tree: &Tree) -> Result<()> {
        while out.len() <= limit
            && let Some((name, value)) = self.walk.next_leaf(tree)
        {
            self.begin_child(out, name, labels, tree);
            write_scalar(out, name, value, tree)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn begin_child(&mut self, out: &mut Vec<u8>, name: Name, labels: &mut Labels, tree: &Tree) {
        let before = std::mem::replace(&mut self.before, b',');
        match self.list {
            List::Object => labels.write(out, before, name.local, &tree.names, tree.json),
            _ => out.push(before),
        }
    }
}

#[inline(always)]
fn write_scalar(out: &mut Vec<u8>, name: Name, value: &Value, tree: &Tree) -> Result<()> {
    write_value(out, value, tree.json)
        .map_err(|cause| unwritable(format!("cannot write '{}': {}", tree.names.text(name.local), cause.text)))
}

#[cold]
fn unwritable(why: String) -> Box<Exception> {
    Exception::parser(5710, "the fields cannot be written as JSON").caused_by(Exception::parser(5711, why))
}
