//! One pass over a document, which tells the library of each element, attribute and run of text.

use std::cell::RefCell;

use esql_runtime::domain::soap::Version;
use esql_runtime::domain::{DomainId, Typed};
use esql_runtime::field_type::xmlnsc;
use esql_runtime::names::Atom;
use esql_runtime::tree::{NodeId, Tree, check_depth};
use esql_runtime::{Exception, Result, Text, Value};
use xsd_schema::SchemaSet;
use xsd_schema::namespace::context::NamespaceContextSnapshot;
use xsd_schema::validation::{
    SchemaInfo, SchemaValidator, ValidationError, ValidationRoot, ValidationRuntime, ValidationSink, ValidationWarning,
};

use super::values;

const SCHEMA_INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";
/// They are copied for each element that declares one.
const MOST_PREFIXES: usize = 1000;

pub struct Pass<'a> {
    set: &'a SchemaSet,
    validator: &'a SchemaValidator<'a>,
    errors: &'a RefCell<Vec<ValidationError>>,
    /// The pass ends at this many.
    most_errors: usize,
    /// `None` if they are not wanted.
    pub types: Option<Vec<Typed>>,
    prefixes: NamespaceContextSnapshot,
    /// That of the next field, as [`Typed`] counts.
    place: u64,
}

/// What an element is to the schemas.
#[derive(Clone, Copy)]
pub enum Part {
    /// The root of what they describe.
    Declared,
    /// The same, but one that they do not declare is let through: a header block, or a fault's detail.
    MaybeDeclared,
    Envelope,
    InEnvelope,
    InBody,
    InFault,
    Unchecked,
}

type Run<'a> = ValidationRuntime<'a, Errors<'a>>;

pub struct Errors<'a>(&'a RefCell<Vec<ValidationError>>);

impl ValidationSink for Errors<'_> {
    fn on_error(&mut self, error: ValidationError) {
        self.0.borrow_mut().push(error);
    }

    fn on_warning(&mut self, _: ValidationWarning) {}
}

impl<'a> Pass<'a> {
    pub fn new(
        (set, validator): (&'a SchemaSet, &'a SchemaValidator<'a>),
        errors: &'a RefCell<Vec<ValidationError>>,
        most_errors: usize,
        wants_types: bool,
    ) -> Self {
        let prefixes = NamespaceContextSnapshot::default();
        Self { set, validator, errors, most_errors, types: wants_types.then(Vec::new), prefixes, place: 0 }
    }

    /// Visits what `parent` holds. Its elements are part of `run` if there is one, and otherwise each is a `part`.
    pub fn content(
        &mut self,
        tree: &mut Tree,
        parent: NodeId,
        (mut run, part): (Option<&mut Run<'a>>, Part),
        depth: usize,
    ) -> Result<()> {
        check_depth(depth)?;
        let mut walk = tree.walk(parent);
        while self.errors.borrow().len() < self.most_errors
            && let Some(child) = walk.next(tree)?
        {
            match (tree.kind(child), run.as_deref_mut()) {
                (kind, Some(run)) if DomainId::XMLNSC.is_text_content(kind) => tell_text(run, &text_of(tree, child)),
                _ if !tree.is_element(child) => {}
                (_, run) => {
                    let outer = self.declare_prefixes(tree, child)?;
                    match run {
                        Some(run) => self.element(tree, child, run, depth)?,
                        None => self.outer_element(tree, child, part, depth)?,
                    }
                    if let Some(outer) = outer {
                        self.prefixes = outer;
                    }
                }
            }
        }
        Ok(())
    }

    /// An element that is not inside one which is being validated.
    #[inline(never)]
    fn outer_element(&mut self, tree: &mut Tree, element: NodeId, part: Part, depth: usize) -> Result<()> {
        let inside = match (part, tree.local_name(element).as_str()) {
            (Part::Envelope, _) => Part::InEnvelope,
            (Part::InEnvelope, "Body") => Part::InBody,
            (Part::InEnvelope, _) | (Part::InFault, "detail" | "Detail") => Part::MaybeDeclared,
            (Part::InBody, _) if Version::of_element(tree, element, "Fault").is_some() => Part::InFault,
            (Part::InFault | Part::Unchecked, _) => Part::Unchecked,
            (Part::Declared | Part::InBody | Part::MaybeDeclared, _) => {
                let mut run = Box::new(self.validator.start_run(Errors(self.errors)));
                if matches!(part, Part::MaybeDeclared) {
                    run.set_validation_root(ValidationRoot::Lax);
                }
                self.element(tree, element, &mut run, depth)?;
                let ended = run.end_validation();
                self.errors.borrow_mut().extend(ended.err());
                return Ok(());
            }
        };
        self.place += 1 + tree.attributes(element).count() as u64;
        self.content(tree, element, (None, inside), depth + 1)
    }

    /// This recurses, so whatever needs much of the stack is left to other functions.
    fn element(&mut self, tree: &mut Tree, element: NodeId, run: &mut Run<'a>, depth: usize) -> Result<()> {
        let (place, text) = (self.place, text_of(tree, element));
        self.start_tag(tree, element, run);
        if !text.is_empty() {
            tell_text(run, &text);
        }
        self.content(tree, element, (Some(run), Part::Declared), depth + 1)?;
        self.end_tag(run, place, &text);
        Ok(())
    }

    #[inline(never)]
    fn start_tag(&mut self, tree: &Tree, element: NodeId, run: &mut Run<'a>) {
        let instance = |local: &str| {
            let is_it = |&it: &NodeId| **tree.local_name(it) == *local && **tree.namespace(it) == *SCHEMA_INSTANCE;
            tree.attributes(element).find(is_it).map(|attribute| text_of(tree, attribute))
        };
        let (local, namespace) = (tree.local_name(element), tree.namespace(element));
        let (stated_type, nil) = (instance("type"), instance("nil"));
        run.validate_element_novalue(local, namespace, stated_type.as_deref(), nil.as_deref(), &self.prefixes);
        for attribute in tree.attributes(element) {
            self.place += 1;
            let (local, namespace) = (tree.local_name(attribute), tree.namespace(attribute));
            // Such as mustUnderstand, which any header block may have.
            let is_soap = Version::ALL.iter().any(|version| version.namespace() == namespace.as_str());
            if tree.kind(attribute) != xmlnsc::NAMESPACE_DECL && !is_soap {
                let text = text_of(tree, attribute);
                let info = run.validate_attribute(local, namespace, &text);
                if namespace.as_str() != SCHEMA_INSTANCE {
                    self.keep_type(&info, self.place, &text);
                }
            }
        }
        self.place += 1;
        run.validate_end_of_attributes_novalue();
    }

    #[inline(never)]
    fn end_tag(&mut self, run: &mut Run<'a>, place: u64, text: &str) {
        if self.types.is_some() {
            self.keep_type(&run.validate_end_element(), place, text);
        } else {
            run.validate_end_element_novalue();
        }
    }

    fn keep_type(&mut self, info: &SchemaInfo, place: u64, text: &str) {
        let Some(types) = self.types.as_mut().filter(|_| !info.is_default) else { return };
        let typed = info.typed_value.as_ref().and_then(|value| values::typed(value, text));
        let typed = if info.is_nil { Some((Value::Null, 0)) } else { typed };
        types.extend(typed.map(|(value, form)| Typed { place, value, form }));
    }

    /// Gives the prefixes that were in scope before, if the element declares any.
    fn declare_prefixes(&mut self, tree: &Tree, element: NodeId) -> Result<Option<NamespaceContextSnapshot>> {
        let mut outer = None;
        for declaration in tree.attributes(element).filter(|&it| tree.kind(it) == xmlnsc::NAMESPACE_DECL) {
            outer.get_or_insert_with(|| self.prefixes.clone());
            if self.prefixes.bindings.len() >= MOST_PREFIXES {
                let text = format!("a message that is validated may have at most {MOST_PREFIXES} prefixes in scope");
                return Err(Exception::parser(5009, text));
            }
            let uri = text_of(tree, declaration);
            let namespace = self.set.name_table.add(&uri);
            if tree.name(declaration).local == Atom::XMLNS {
                self.prefixes.default_ns = (!uri.is_empty()).then_some(namespace);
            } else {
                // The library takes the first that it finds.
                self.prefixes.bindings.insert(0, (self.set.name_table.add(tree.local_name(declaration)), namespace));
            }
        }
        Ok(outer)
    }
}

fn text_of(tree: &Tree, field: NodeId) -> Text {
    if let Value::Character(text) = tree.own_value(field) { text.clone() } else { Text::EMPTY }
}

fn tell_text(run: &mut Run, text: &str) {
    if text.trim_ascii().is_empty() { run.validate_whitespace(text) } else { run.validate_text(text) }
}
