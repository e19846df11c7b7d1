//! A compiled message: what the parser and the writer follow. Threads share one, and nothing in it changes.
//!
//! A declaration that is used in several places is one term, so a term knows nothing of what encloses it.

use std::ops::Deref;
use std::sync::Arc;

use esql_runtime::names::Name;
use esql_runtime::tree::Tree;
use esql_runtime::{Text, Value};

use crate::convert::Primitive;
use crate::expression::{Context, Expression};
use crate::format::{Format, Subject};
use crate::parse::Shortcut;
use crate::pattern::Pattern;
use crate::plan::Plan;
use crate::schema::{Facets, Properties};
use crate::variants::Variants;

pub const UNBOUNDED: u32 = u32::MAX;
/// A term keeps so many of the formats that its expressions have led to.
const FORMATS_KEPT: usize = 16;

pub struct Model {
    /// Different for each model in a process.
    pub serial: u64,
    pub root: Arc<Term>,
    /// The namespace and the local name, by `ElementName::qualified`.
    pub names: Vec<[Text; 2]>,
    /// The first value of each variable that the schema sets. NULL if it has none.
    pub variables: Vec<Value>,
    /// The sequences that are read a part at a time, outermost first. Empty if the message is read whole.
    pub plans: Vec<Plan>,
    /// Whether any expression reads an element.
    pub has_paths: bool,
    /// Whether anything may end within a byte.
    pub has_bits: bool,
}

impl Model {
    pub fn names_in(&self, tree: &mut Tree) -> Vec<Name> {
        let names = &mut tree.names;
        let intern =
            |[namespace, local]: &[Text; 2]| Name { namespace: names.intern(namespace), local: names.intern(local) };
        self.names.iter().map(intern).collect()
    }
}

pub struct Term {
    pub kind: Kind,
    pub formats: Formats,
    pub statements: Option<Box<Statements>>,
    pub uses: Uses,
}

pub enum Kind {
    Element(Element),
    Sequence(Sequence),
    Choice(Choice),
}

impl Term {
    #[inline]
    pub fn element(&self) -> Option<&Element> {
        if let Kind::Element(element) = &self.kind { Some(element) } else { None }
    }

    /// The terms directly inside this one.
    pub fn parts(&self) -> &[Arc<Term>] {
        match &self.kind {
            Kind::Element(Element { content: Content::Complex(group), .. }) => std::slice::from_ref(group),
            Kind::Element(_) => &[],
            Kind::Sequence(sequence) => &sequence.members,
            Kind::Choice(choice) => &choice.branches,
        }
    }
}

/// What a term and those inside it depend on and change, which decides whether it can be read by itself.
#[derive(Clone, Default)]
pub struct Uses {
    /// The local names in paths, and those of them that are counted or indexed.
    pub named: Vec<u32>,
    pub counted: Vec<u32>,
    pub has_paths: bool,
    pub reads_position: bool,
    pub sets_variables: bool,
    pub has_arrays: bool,
    pub depth: usize,
    /// The terms, with each use of a declaration counted.
    pub size: u64,
}

impl Uses {
    pub fn add(&mut self, other: &Self) {
        for (names, more) in [(&mut self.named, &other.named), (&mut self.counted, &other.counted)] {
            names.extend(more);
            names.sort_unstable();
            names.dedup();
        }
        self.has_paths |= other.has_paths;
        self.reads_position |= other.reads_position;
        self.sets_variables |= other.sets_variables;
        self.has_arrays |= other.has_arrays;
        self.depth = self.depth.max(other.depth);
        self.size = self.size.saturating_add(other.size);
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ElementName {
    pub qualified: u32,
    /// The same for elements of one local name, which is all that paths and the writer compare.
    pub local: u32,
}

pub struct Element {
    pub name: ElementName,
    pub min_occurs: u32,
    pub max_occurs: u32,
    pub count: Count,
    pub length: Length,
    pub units: Units,
    pub content: Content,
    /// Simple, with a fixed format, no statements, and nothing around its content.
    pub is_bare: bool,
}

pub enum Count {
    Once,
    Fixed,
    Implicit,
    Parsed,
    Computed(Expression),
}

pub enum Length {
    Fixed(u64),
    Computed(Expression),
    Prefixed {
        prefix: Arc<Term>,
        counts_itself: bool,
    },
    Pattern(Pattern),
    Delimited,
    EndOfParent,
    /// A complex element that ends where its content does.
    OfContent,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Units {
    Bits,
    Bytes,
    Characters,
}

pub enum Content {
    Simple(Leaf),
    Complex(Arc<Term>),
}

pub struct Leaf {
    pub primitive: Primitive,
    pub default: Option<Value>,
    pub facets: Arc<Facets>,
}

pub struct Sequence {
    pub members: Vec<Arc<Term>>,
    pub position: SeparatorPosition,
    pub suppression: Suppression,
    pub is_ordered: bool,
    /// Finding a member's initiator settles that the member is there.
    pub is_initiated: bool,
    /// One for each member.
    pub shortcuts: Vec<Option<Shortcut>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SeparatorPosition {
    Infix,
    Prefix,
    Postfix,
}

/// Which empty members have no separator.
#[derive(Clone, Copy, PartialEq)]
pub enum Suppression {
    Never,
    TrailingStrict,
    Trailing,
    Any,
}

pub struct Choice {
    pub branches: Vec<Arc<Term>>,
    /// In bytes.
    pub length: Option<u64>,
    pub is_initiated: bool,
    /// The expression that picks a branch, and the keys of each.
    pub dispatch: Option<(Expression, Vec<Vec<String>>)>,
}

#[derive(Default)]
pub struct Statements {
    pub checks: Vec<Check>,
    pub assignments: Vec<(usize, Primitive, Expression)>,
}

/// An assert or a discriminator.
pub struct Check {
    pub test: Test,
    pub is_discriminator: bool,
    pub message: Expression,
}

pub enum Test {
    Expression(Expression),
    /// Matched before the term is parsed.
    Pattern(Pattern),
}

pub enum Formats {
    Fixed(Box<Format>),
    Computed(Box<ComputedFormat>),
}

/// Some properties are expressions, so the format is compiled when their values are known.
pub struct ComputedFormat {
    pub properties: Properties,
    pub subject: Subject,
    pub expressions: Vec<(&'static str, Expression)>,
    pub known: Variants<Vec<Text>, Result<Format, String>>,
}

pub enum FormatInUse<'m> {
    Kept(&'m Format),
    Passing(Box<Format>),
}

impl Deref for FormatInUse<'_> {
    type Target = Format;

    #[inline]
    fn deref(&self) -> &Format {
        match self {
            Self::Kept(format) => format,
            Self::Passing(format) => format,
        }
    }
}

impl Formats {
    #[inline]
    pub fn fixed(&self) -> Option<&Format> {
        if let Self::Fixed(format) = self { Some(format) } else { None }
    }

    #[inline]
    pub fn resolve(&self, context: Context) -> Result<FormatInUse<'_>, String> {
        match self {
            Self::Fixed(format) => Ok(FormatInUse::Kept(format)),
            Self::Computed(computed) => computed.resolve(context),
        }
    }
}

impl ComputedFormat {
    fn resolve(&self, context: Context) -> Result<FormatInUse<'_>, String> {
        let values = self.expressions.iter().map(|(_, expression)| expression.text(context));
        let values: Vec<_> = values.collect::<Result<_, _>>()?;
        match self.known.get_or_add(&values, FORMATS_KEPT, || self.compile(&values)) {
            Some(kept) => kept.as_ref().map(FormatInUse::Kept).map_err(Clone::clone),
            None => self.compile(&values).map(|format| FormatInUse::Passing(Box::new(format))),
        }
    }

    pub fn compile(&self, values: &[Text]) -> Result<Format, String> {
        let mut properties = self.properties.clone();
        for ((name, _), value) in self.expressions.iter().zip(values) {
            properties.set(name, value);
        }
        Format::compile(&properties, &self.subject)
    }
}
