//! Writes fields as compact JSON, in tree order.
//!
//! Only the type `JSON.Array` makes an array. Any other field is its value if it has one, and otherwise an object.

use std::any::Any;

use super::read::{JsonReader, Position};
use super::scan::List;
use super::spell::{write_string, write_value};
use super::{JsonSettings, PADDING};
use crate::domain::{DomainId, Output};
use crate::names::Atom;
use crate::tree::{Met, NodeId, Tree, Unread, Walk, check_depth};
use crate::{Exception, Result, Value, field_type};

/// Writes a body as its document. ASBITSTREAM is also given `Data` or a field under it, and writes that itself.
pub fn write(tree: &mut Tree, field: NodeId, out: &mut Output) -> Result<()> {
    let is_inner = tree.parent(field).is_some_and(|parent| tree.domain(parent) == DomainId::JSON);
    let is_data = is_inner || tree.name(field).local == Atom::DATA;
    let mut writer = Writer { settings: tree.json, tree, out };
    if is_data { writer.data(field) } else { writer.body(field) }
}

struct Writer<'a, 'o> {
    tree: &'a mut Tree,
    out: &'a mut Output<'o>,
    settings: JsonSettings,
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
        let mut open = Open { walk: self.tree.walk(field), list, depth, before: opener };
        while let Some(child) = self.write_to_container(&mut open)? {
            self.container(child, depth + 1, true)?;
        }
        if open.before == opener {
            let has_value = self.tree.kind(field) & field_type::VALUE != 0 || self.tree.parsed_empty(field);
            if may_be_bare && !is_array && has_value {
                return self.bare(field);
            }
            self.out.text.push(opener);
        }
        self.out.text.push(closer);
        Ok(())
    }

    /// Writes children up to and including the name of the next that is not a scalar, and gives that.
    #[inline]
    fn write_to_container(&mut self, open: &mut Open) -> Result<Option<NodeId>> {
        while let Some(met) = open.walk.meet(self.tree)? {
            check_depth(open.depth).map_err(|cause| unwritable(cause.text))?;
            self.out.checkpoint()?;
            match met {
                Met::Field(child) => {
                    self.out.text.push(std::mem::replace(&mut open.before, b','));
                    if open.list == List::Object {
                        write_string(self.out.text, self.tree.local_name(child), self.settings);
                        self.out.text.push(b':');
                    }
                    if !self.is_scalar(child) {
                        return Ok(Some(child));
                    }
                    self.scalar(child)?;
                }
                Met::Unread(unread) => self.copy_unread(unread, open)?,
            }
        }
        Ok(None)
    }

    #[inline(always)]
    fn scalar(&mut self, field: NodeId) -> Result<()> {
        write_value(self.out.text, self.tree.own_value(field), self.settings)
            .map_err(|cause| unwritable(format!("cannot write '{}': {}", self.tree.local_name(field), cause.text)))
    }

    /// As `scalar`, but outside the frame that recurses.
    #[inline(never)]
    fn bare(&mut self, field: NodeId) -> Result<()> {
        self.scalar(field)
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
        let Some(range) = reader.verbatim(self.settings, from)? else { return Ok(()) };
        if !range.is_empty() {
            self.out.text.push(std::mem::replace(&mut open.before, b','));
            reader.text()?.pieces(range, |piece| self.out.raw(piece))?;
        }
        open.walk.pass_unread(self.tree);
        Ok(())
    }
}

#[cold]
fn unwritable(why: String) -> Box<Exception> {
    Exception::parser(5710, "the fields cannot be written as JSON").caused_by(Exception::parser(5711, why))
}
