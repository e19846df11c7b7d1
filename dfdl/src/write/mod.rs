//! The writer: follows a model, and takes the fields of a tree in the schema's order.
//!
//! Nothing is left out in silence. A field that the schema has no place for is an error, as is a value that does not
//! fit.

mod bytes;
mod element;
mod group;

use std::sync::Arc;

use esql_runtime::domain::{Options, Output};
use esql_runtime::names::{Atom, Name};
use esql_runtime::tree::{NodeId, Tree, Walk};
use esql_runtime::{Exception, Result, Text};

use self::bytes::Bytes;
use crate::cache::Cache;
use crate::catalog::{Encoding, NOT_FOUND, model_of, split_name};
use crate::expression::Context;
use crate::format::{Delimiters, Format, Scope};
use crate::infoset::Infoset;
use crate::model::{Element, Model, Term};

const UNWRITABLE: i64 = 5835;
const SCHEMA_INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";

pub fn write(tree: &mut Tree, body: NodeId, options: &Options, out: &mut Output) -> Result<()> {
    if options.is_folder() {
        return Err(Exception::parser(UNWRITABLE, "the DFDL domain has no FolderBitStream"));
    }
    let mut children = Children::of(tree, Some(body))?;
    let root = children.next.ok_or_else(|| Exception::parser(UNWRITABLE, "the DFDL body has no root element"))?;
    let mask = if options.encoding == 0 { tree.encoding_of(body)?.1.unwrap_or(0) } else { options.encoding };
    let model = &model_for(tree, body, root, options, Encoding::new(out.code_page(), mask))?;
    let names = &Cache::names(tree, model);
    let mut infoset = Infoset::default();
    infoset.begin(model);
    let validates = options.validates();
    let mut writer =
        Writer { tree, model, names, out, bytes: Bytes::default(), scratch: Vec::new(), infoset, validates };
    let element = model.root.element().expect("a message is an element");
    writer.element(&model.root, element, Some(root), 0, &Scope::default())?;
    children.advance(writer.tree)?;
    if let Some(second) = children.next {
        let text = format!("a DFDL body has one root element, and {} is a second", writer.tree.local_name(second));
        return Err(Exception::parser(UNWRITABLE, text));
    }
    writer.bytes.flush(writer.out)
}

/// The message that the root element is named after, or else the one that TYPE or Properties names. Properties
/// often still describe the input, so they do not come first.
fn model_for(tree: &mut Tree, body: NodeId, root: NodeId, options: &Options, encoding: Encoding) -> Result<Arc<Model>> {
    let set = given_or_property(tree, body, &options.message_set, "MessageSet")?;
    let named = given_or_property(tree, body, &options.message_type, "MessageType")?;
    let own = match (tree.namespace(root), tree.local_name(root)) {
        (namespace, local) if !namespace.is_empty() => format!("{{{namespace}}}:{local}").into(),
        (_, local) if split_name(&named).1 == local.as_str() => named.clone(),
        (_, local) => local.clone(),
    };
    let mut missing = None;
    for (set, name) in
        [(&set, &own), (&Text::EMPTY, &own), (&set, &named)].into_iter().filter(|(_, name)| !name.is_empty())
    {
        match model_of(&tree.models, set, name, encoding) {
            Err(exception) if exception.number == NOT_FOUND => missing = missing.or(Some(exception)),
            outcome => return outcome,
        }
    }
    Err(missing.unwrap_or_else(|| Exception::parser(NOT_FOUND, "the root element of the DFDL body has no name")))
}

fn given_or_property(tree: &mut Tree, body: NodeId, given: &Text, name: &str) -> Result<Text> {
    let Some(message) = tree.parent(body).filter(|_| given.is_empty()) else { return Ok(given.clone()) };
    tree.property_text(message, name)
}

/// The children of a field that are still to be written.
struct Children {
    walk: Option<Walk>,
    next: Option<NodeId>,
}

impl Children {
    fn of(tree: &mut Tree, parent: Option<NodeId>) -> Result<Self> {
        let mut children = Self { walk: parent.map(|parent| tree.walk(parent)), next: None };
        children.advance(tree).map(|()| children)
    }

    /// A copy from XML brings declarations with it, which are no data.
    #[inline]
    fn advance(&mut self, tree: &mut Tree) -> Result<()> {
        let Some(walk) = &mut self.walk else { return Ok(()) };
        loop {
            self.next = walk.next(tree)?;
            let is_declaration = |field| match tree.name(field) {
                Name { namespace: Atom::EMPTY, local } => local == Atom::XMLNS,
                Name { namespace, .. } => {
                    matches!(namespace, Atom::XMLNS | Atom::XMLNS_URI)
                        || **tree.names.text(namespace) == *SCHEMA_INSTANCE
                }
            };
            if !self.next.is_some_and(is_declaration) {
                return Ok(());
            }
        }
    }
}

struct Writer<'a, 'o> {
    tree: &'a mut Tree,
    model: &'a Model,
    names: &'a [Name],
    out: &'a mut Output<'o>,
    bytes: Bytes,
    scratch: Vec<u8>,
    /// What has been written, as far as expressions and errors need it.
    infoset: Infoset,
    validates: bool,
}

impl Writer<'_, '_> {
    #[cold]
    fn fault(&self, reason: impl std::fmt::Display) -> Box<Exception> {
        Exception::parser(UNWRITABLE, format!("cannot write {}: {reason}", self.infoset.path(self.model)))
    }

    #[inline]
    fn evaluated<T>(&self, evaluate: impl FnOnce(Context) -> Result<T, String>) -> Result<T> {
        evaluate(Context::from(&self.infoset)).map_err(|reason| self.fault(reason))
    }

    /// The next child, if it is an occurrence of `element`.
    #[inline]
    fn occurrence_of(&self, element: &Element, children: &Children) -> Option<NodeId> {
        children.next.filter(|&field| self.tree.name(field).local == self.names[element.name.qualified as usize].local)
    }

    #[inline]
    fn delimiter(&mut self, delimiters: Option<&Delimiters>) {
        if let Some(delimiters) = delimiters {
            self.bytes.whole().extend_from_slice(&delimiters.written);
        }
    }

    #[inline]
    fn skip_leading(&mut self, format: &Format) -> Result<()> {
        let position = self.bytes.position() + format.leading_skip;
        if format.has_spacing() || !position.is_multiple_of(8) {
            self.fill(format.leading_skip + position.next_multiple_of(format.alignment) - position, format)?;
        }
        Ok(())
    }

    #[inline]
    fn fill(&mut self, bits: u64, format: &Format) -> Result<()> {
        if bits > 0 { self.bytes.fill(bits, format.fill).map_err(|reason| self.fault(reason)) } else { Ok(()) }
    }

    /// Asserts and discriminators are for the parser alone.
    fn assign(&mut self, term: &Term) -> Result<()> {
        for (variable, primitive, expression) in term.statements.iter().flat_map(|statements| &statements.assignments) {
            let value = self.evaluated(|context| primitive.cast(&expression.evaluate(context)?))?;
            self.infoset.assign(*variable, value);
        }
        Ok(())
    }
}
