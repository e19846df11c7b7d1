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
use self::tags::{Attribute, TagWriter};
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

    #[inline(always)]
    fn role(&self, tree: &Tree, field: NodeId) -> Role {
        Role::of(tree, field, self.tags.has_namespaces)
    }

    /// Writes a field that is content, and tells whether it was.
    #[inline(always)]
    fn field(&mut self, tree: &mut Tree, field: NodeId, role: Role, depth: usize, out: &mut Output) -> Result<bool> {
        let name = tree.name(field).local;
        let outcome = match role {
            Role::Element => self.element(tree, field, depth, out),
            Role::Attribute | Role::XmlDeclaration | Role::Marker => return Ok(false),
            _ => values::write_other(tree, field, role, out),
        };
        outcome.inspect_err(|_| self.failed_in.push(name))?;
        out.checkpoint()?;
        Ok(true)
    }

    #[inline(always)]
    fn element(&mut self, tree: &mut Tree, element: NodeId, depth: usize, out: &mut Output) -> Result<()> {
        check_depth(depth)?;
        let (name, kind) = (tree.name(element), tree.kind(element));
        if !tree.may_have_children(element)
            && has_text(tree, element)
            && let Some(outcome) = self.tags.write_leaf(name, tree.own_value(element), kind, out.text)
        {
            return outcome;
        }
        self.any_element(tree, element, depth, out)
    }

    fn any_element(&mut self, tree: &mut Tree, element: NodeId, depth: usize, out: &mut Output) -> Result<()> {
        let mut has_content = false;
        if tree.may_have_children(element) {
            for child in tree.resident_children(element) {
                if self.role(tree, child) == Role::Attribute {
                    let value = tree.own_value(child).clone();
                    self.tags.attributes.push(Attribute { name: tree.name(child), kind: tree.kind(child), value });
                }
            }
        }
        let open = self.tags.start_tag(tree.name(element), &mut tree.names, out.text)?;
        if has_text(tree, element) {
            values::write_content(tree.own_value(element), tree.kind(element), out.text)?;
            has_content = true;
        }
        if tree.may_have_children(element) {
            has_content |= self.children(tree, element, depth, out)?;
        }
        self.tags.end_tag(open, has_content, &tree.names, out.text);
        Ok(())
    }

    /// Tells whether any was content.
    #[inline(always)]
    fn children(&mut self, tree: &mut Tree, parent: NodeId, depth: usize, out: &mut Output) -> Result<bool> {
        let (mut walk, mut has_content) = (tree.walk(parent), false);
        while let Some(met) = walk.meet(tree)? {
            match met {
                Met::Field(child) => has_content |= self.field(tree, child, self.role(tree, child), depth + 1, out)?,
                Met::Unread(unread) => {
                    if let Some(has_written) = self.transcribe(tree, unread.place, depth, out)? {
                        has_content |= has_written;
                        walk.pass_unread(tree);
                    }
                }
            }
        }
        Ok(has_content)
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

/// A type without the bits that say how a value is spelt.
#[inline(always)]
fn without_form(kind: u32) -> u32 {
    kind & !xmlnsc::VALUE_FORM_MASK
}
