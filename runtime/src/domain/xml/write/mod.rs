//! Writing a tree as XML: in tree order, with no added white space.
//!
//! What would make the output ill-formed is an exception. Only the fields whose type says so, such as a
//! BitStream, are written unchecked.

mod prolog;
mod role;
mod tags;
mod transcribe;
mod values;

use self::role::Role;
use self::tags::{Attribute, Open, TagWriter};
use super::Xml;
use crate::domain::Output;
use crate::field_type::xmlnsc;
use crate::names::Atom;
use crate::tree::{CacheSlot, Met, NodeId, Tree, check_depth};
use crate::{Exception, ExceptionKind, Result, Value};

/// IBM's numbers for the causes of BIP5010.
const NOT_ONE_ROOT: i64 = 5005;
const NO_NAMESPACE: i64 = 5014;
const ILL_FORMED: i64 = 5016;
/// The steps of a field's path that an exception names.
const PATH_SHOWN: usize = 12;

#[derive(Default)]
struct Writer {
    tags: TagWriter,
    scratch: transcribe::Scratch,
    /// After a failure, the names of the fields that were being written, innermost first.
    failed_in: Vec<Atom>,
}

pub(super) fn write(domain: Xml, tree: &mut Tree, field: NodeId, is_folder: bool, out: &mut Output) -> Result<()> {
    let slot = CacheSlot::writer(domain.id());
    let mut writer: Box<Writer> = tree.take_cache(slot);
    writer.tags.start_document(domain.has_namespaces());
    let outcome = if is_folder { writer.folder(tree, field, out) } else { writer.document(tree, field, out) };
    let outcome = outcome.map_err(|cause| writer.explain(tree, field, is_folder, cause));
    tree.keep_cache(slot, writer);
    outcome
}

#[cold]
fn ill_formed(text: impl Into<String>) -> Box<Exception> {
    Exception::parser(ILL_FORMED, text)
}

impl Writer {
    fn folder(&mut self, tree: &mut Tree, field: NodeId, out: &mut Output) -> Result<()> {
        let role = self.role(tree, field);
        self.field(tree, field, if role == Role::Attribute { Role::Element } else { role }, 1, out).map(drop)
    }

    fn document(&mut self, tree: &mut Tree, body: NodeId, out: &mut Output) -> Result<()> {
        let (mut root, mut is_first, mut has_unchecked, mut has_document_type) = (None, true, false, false);
        let mut walk = tree.walk(body);
        while let Some(child) = walk.next(tree)? {
            let (role, name) = (self.role(tree, child), tree.name(child).local);
            match role {
                Role::XmlDeclaration if is_first => prolog::declaration(tree, child, out.text)?,
                Role::DocumentType if root.is_none() && !has_document_type => {
                    prolog::document_type(tree, child, out.text)?;
                    has_document_type = true;
                }
                Role::Element if let Some(first) = root.replace(name) => {
                    let (first, second) = (tree.names.text(first), tree.names.text(name));
                    let text = format!("a document has one root element, but this has both {first} and {second}");
                    return Err(Exception::parser(NOT_ONE_ROOT, text));
                }
                Role::Text if matches!(tree.own_value(child), Value::Character(text) if text.bytes().all(super::chars::is_space)) =>
                {
                    values::write_as_is(tree.own_value(child), out.text)?;
                }
                // The prefixes that these would have given are generated.
                Role::Attribute if tree.name(child).namespace == Atom::XMLNS_URI || name == Atom::XMLNS => continue,
                Role::Attribute | Role::Text | Role::CData | Role::EntityReference => {
                    self.failed_in.push(name);
                    return Err(ill_formed("text and attributes must be inside the root element"));
                }
                _ => {
                    has_unchecked |= matches!(role, Role::BitStream | Role::AsIs);
                    if !self.field(tree, child, role, 1, out)? {
                        continue;
                    }
                }
            }
            is_first = false;
        }
        if root.is_none() && !has_unchecked {
            return Err(Exception::parser(NOT_ONE_ROOT, "a document needs a root element, and this has none"));
        }
        Ok(())
    }

    #[inline]
    fn role(&self, tree: &Tree, field: NodeId) -> Role {
        Role::of(tree, field, self.tags.has_namespaces)
    }

    /// Writes a field that is content, and tells whether it was.
    #[inline(always)]
    fn field(&mut self, tree: &mut Tree, field: NodeId, role: Role, depth: usize, out: &mut Output) -> Result<bool> {
        let name = tree.name(field).local;
        let outcome = match role {
            Role::Element => {
                check_depth(depth)?;
                match self.leaf(tree, field, out.text) {
                    Some(outcome) => outcome,
                    None => self.element(tree, field, depth, out),
                }
            }
            Role::Attribute | Role::XmlDeclaration | Role::Marker => return Ok(false),
            _ => values::write_other(tree, field, role, out),
        };
        outcome.inspect_err(|_| self.failed_in.push(name))?;
        out.checkpoint()?;
        Ok(true)
    }

    /// Writes an element that has only a value and a name that is known, or else nothing.
    #[inline]
    fn leaf(&self, tree: &Tree, element: NodeId, out: &mut Vec<u8>) -> Option<Result<()>> {
        if tree.may_have_children(element) || !has_text(tree, element) {
            return None;
        }
        self.tags.write_leaf(tree.name(element), tree.own_value(element), tree.kind(element), out)
    }

    /// This recurses, so whatever needs much of the stack is left to other functions.
    fn element(&mut self, tree: &mut Tree, element: NodeId, depth: usize, out: &mut Output) -> Result<()> {
        let (open, mut has_content) = self.start_element(tree, element, out.text)?;
        let (mut walk, is_list) = (tree.walk(element), is_list(tree.kind(element)));
        while let Some(met) = walk.meet(tree)? {
            match met {
                Met::Field(child) => {
                    let role = self.role(tree, child);
                    if is_list && has_content && role == Role::Text {
                        out.text.push(b' ');
                    }
                    has_content |= self.field(tree, child, role, depth + 1, out)?;
                }
                Met::Unread(unread) => {
                    if let Some(has_written) = self.transcribe(tree, unread.place, depth, out)? {
                        has_content |= has_written;
                        walk.pass_unread(tree);
                    }
                }
            }
        }
        self.tags.end_tag(open, has_content, &tree.names, out.text);
        Ok(())
    }

    /// Writes the start tag and the element's own value, and tells whether it has one.
    #[inline]
    fn start_element(&mut self, tree: &mut Tree, element: NodeId, out: &mut Vec<u8>) -> Result<(Open, bool)> {
        let mut lists = Vec::new();
        for child in tree.resident_children(element) {
            if self.role(tree, child) == Role::Attribute {
                let (name, kind) = (tree.name(child), tree.kind(child));
                if is_list(kind) {
                    lists.push((self.tags.attributes.len(), child));
                }
                self.tags.attributes.push(Attribute { name, kind, value: tree.own_value(child).clone() });
            }
        }
        for (place, list) in lists {
            self.tags.attributes[place].value = values::joined_list(tree, list)?;
        }
        let open = self.tags.start_tag(tree.name(element), &mut tree.names, out)?;
        let has_text = has_text(tree, element);
        if has_text {
            values::write_content(tree.own_value(element), tree.kind(element), out)?;
        }
        Ok((open, has_text))
    }

    /// Adds the path of the field that could not be written. A fault in reading, or in the drain, stays as it is.
    #[cold]
    fn explain(&mut self, tree: &Tree, top: NodeId, is_folder: bool, mut cause: Box<Exception>) -> Box<Exception> {
        let mut path = std::mem::take(&mut self.failed_in);
        if cause.kind == ExceptionKind::Fatal || cause.chain().any(|level| level.input.is_some()) {
            return cause;
        }
        path.extend(tree.ancestors(top).skip(usize::from(is_folder)).map(|field| tree.name(field).local));
        let spelt = |&step: &Atom| if step == Atom::EMPTY { "*" } else { tree.names.text(step).as_str() };
        let steps: Vec<&str> = path.iter().take(PATH_SHOWN).rev().map(spelt).collect();
        let more = if path.len() > PATH_SHOWN { "…" } else { "" };
        cause.text = format!("cannot write {more}{}: {}", steps.join("."), cause.text);
        Exception::parser(5010, "the XML message cannot be written").caused_by(cause)
    }
}

/// An assigned `''` counts, but not that of an element which was parsed empty.
#[inline(always)]
fn has_text(tree: &Tree, element: NodeId) -> bool {
    let value = tree.own_value(element);
    !value.is_null() && (!tree.parsed_empty(element) || value.byte_len() > 0)
}

/// Whether the values of its children are written with spaces between them ("XMLNSC list type support").
#[inline(always)]
fn is_list(kind: u32) -> bool {
    kind & xmlnsc::VALUE_FORM_MASK == xmlnsc::LIST
}

/// A type without the bits that say how a value is spelt.
#[inline(always)]
fn without_form(kind: u32) -> u32 {
    kind & !xmlnsc::VALUE_FORM_MASK
}
