//! Compiling a message: property scoping, and its sequences and choices.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use esql_runtime::{Text, Value};
use foldhash::HashMap;

use super::properties::{Layer, Properties};
use super::set::{Globals, Node, NodeKey, SchemaSet};
use super::simple_type::SimpleType;
use super::statements::Variable;
use crate::catalog::Encoding;
use crate::format::{Format, Subject};
use crate::model::{
    Choice, ComputedFormat, ElementName, Formats, Kind, Model, SeparatorPosition, Sequence, Suppression, Term, Uses,
};
use crate::parse::Shortcut;

/// Elements and groups inside one another, and references that lead to references.
pub const MAX_DEPTH: usize = 200;
const MAX_TERMS: u64 = 50_000_000;

pub type Compiled<T> = Result<T, String>;

pub struct Compiler<'s> {
    pub globals: Globals<'s>,
    pub simple_types: HashMap<NodeKey, SimpleType<'s>>,
    pub variables: HashMap<(String, String), Variable>,
    pub first_values: Vec<Value>,
    pub has_bits: bool,
    /// What the expressions of the term being compiled use.
    pub uses: Uses,
    terms: HashMap<NodeKey, Arc<Term>>,
    layers: HashMap<NodeKey, Vec<Arc<Layer>>>,
    names: Vec<[Text; 2]>,
    name_numbers: HashMap<[Text; 2], u32>,
    depth: usize,
}

pub fn compile(schemas: &SchemaSet, root: &str, encoding: Encoding) -> esql_runtime::Result<Model> {
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    let mut compiler = Compiler {
        globals: Globals::of(schemas),
        simple_types: HashMap::default(),
        variables: HashMap::default(),
        first_values: Vec::new(),
        has_bits: false,
        uses: Uses::default(),
        terms: HashMap::default(),
        layers: HashMap::default(),
        names: Vec::new(),
        name_numbers: HashMap::default(),
        depth: 0,
    };
    compiler.define_variables(schemas, encoding).map_err(super::invalid)?;
    let is_root = |node: &Node| node.name() == "element" && node.attribute("name") == Some(root);
    let declaration = schemas.roots().flat_map(Node::children).find(is_root).expect("the catalog has found it");
    let root = compiler.term(declaration).map_err(super::invalid)?;
    Ok(Model {
        serial: SERIAL.fetch_add(1, Ordering::Relaxed),
        plans: crate::plan::plans(&root, compiler.has_bits),
        has_paths: root.uses.has_paths,
        has_bits: compiler.has_bits,
        names: compiler.names,
        variables: compiler.first_values,
        root,
    })
}

impl<'s> Compiler<'s> {
    pub fn term(&mut self, node: Node<'s>) -> Compiled<Arc<Term>> {
        if let Some(known) = self.terms.get(&node.key()) {
            return Ok(known.clone());
        }
        let outer = std::mem::take(&mut self.uses);
        let mut term = self.nested(node, |compiler| match node.name() {
            "element" | "simpleType" => compiler.element(node),
            "sequence" | "choice" | "group" => compiler.group(node),
            other => Err(node.fault(format_args!("xs:{other} is not part of DFDL"))),
        })?;
        let mut uses = std::mem::replace(&mut self.uses, outer);
        term.parts().iter().for_each(|part| uses.add(&part.uses));
        (uses.depth, uses.size) = (uses.depth + 1, uses.size + 1);
        if uses.depth > MAX_DEPTH || uses.size > MAX_TERMS {
            return Err(node.fault(format_args!("this is past the limit of {MAX_DEPTH} levels or {MAX_TERMS} terms")));
        }
        term.uses = uses;
        Ok(self.terms.entry(node.key()).or_insert(Arc::new(term)).clone())
    }

    pub fn nested<T>(&mut self, node: Node, work: impl FnOnce(&mut Self) -> Compiled<T>) -> Compiled<T> {
        if self.depth == MAX_DEPTH {
            return Err(node.fault(format_args!("this refers to itself, or is nested more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let outcome = work(self);
        self.depth -= 1;
        outcome
    }

    fn group(&mut self, node: Node<'s>) -> Compiled<Term> {
        let (chain, group) = self.chain_of_group(node)?;
        if chain.iter().any(|node| {
            ["minOccurs", "maxOccurs"].iter().any(|name| node.attribute(name).is_some_and(|count| count != "1"))
        }) {
            return Err(node.fault("in DFDL only an element can be optional or repeat, and a group cannot"));
        }
        let properties = self.properties(&chain)?;
        let parts = group.children().map(|child| self.term(child)).collect::<Compiled<Vec<_>>>()?;
        let is_initiated = properties.is_yes("initiatedContent")?;
        let (kind, subject) = if group.name() == "sequence" {
            (Kind::Sequence(sequence(&properties, parts, is_initiated)?), Subject::Sequence)
        } else {
            let has_length = properties.is("choiceLengthKind", ["implicit", "explicit"])?;
            let length = has_length.then(|| properties.number("choiceLength", None)).transpose()?;
            let dispatch = match properties.get("choiceDispatchKey").filter(|key| !key.is_empty()) {
                Some(_) => {
                    Some((self.property_expression(&properties, "choiceDispatchKey")?, self.branch_keys(group)?))
                }
                None => None,
            };
            (Kind::Choice(Choice { branches: parts, length, is_initiated, dispatch }), Subject::Choice)
        };
        let (formats, statements) = (self.formats(properties, subject)?, self.statements(&chain)?);
        Ok(Term { kind, formats, statements, uses: Uses::default() })
    }

    /// The nodes that give a group its properties, and the sequence or choice itself.
    fn chain_of_group(&self, node: Node<'s>) -> Compiled<(Vec<Node<'s>>, Node<'s>)> {
        if node.name() != "group" {
            return Ok((vec![node], node));
        }
        let definition = self.globals.find("group", node.attribute("ref").unwrap_or_default(), &node.place())?;
        let group = definition.child("sequence").or(definition.child("choice"));
        let group = group.ok_or_else(|| definition.fault("a group needs a sequence or a choice"))?;
        Ok((vec![node, group], group))
    }

    fn branch_keys(&mut self, choice: Node<'s>) -> Compiled<Vec<Vec<String>>> {
        let keys = |branch: Node<'s>| {
            let chain = if branch.name() == "element" {
                self.chain_of_element(branch)?
            } else {
                self.chain_of_group(branch)?.0
            };
            Ok(self.properties(&chain)?.required("choiceBranchKey")?.split_whitespace().map(String::from).collect())
        };
        choice.children().map(keys).collect()
    }

    /// `chain` leads from a use to what it refers to. The defaults of the last one's schema come first.
    pub fn properties(&mut self, chain: &[Node<'s>]) -> Compiled<Properties> {
        let mut layers: Vec<Arc<Layer>> = Vec::new();
        for node in chain.iter().copied().chain(chain.iter().rev().map(|node| node.schema())) {
            for layer in self.layers_of(node)? {
                if !layers.iter().any(|known| Arc::ptr_eq(known, &layer)) {
                    layers.push(layer);
                }
            }
        }
        let properties = Properties::new(layers, chain[0].place());
        properties.refuse_unsupported().map(|()| properties)
    }

    /// What a node says itself, and then what the named formats that it refers to say.
    fn layers_of(&mut self, node: Node<'s>) -> Compiled<Vec<Arc<Layer>>> {
        if let Some(known) = self.layers.get(&node.key()) {
            return Ok(known.clone());
        }
        let is_format = |note: &Node| {
            matches!(
                note.name(),
                "format" | "escapeScheme" | "element" | "simpleType" | "sequence" | "choice" | "group"
            )
        };
        let sources: Vec<_> = match node.xml.is_dfdl {
            true => node.children().filter(is_format).collect(),
            false => {
                node.annotations().filter(is_format).chain((!node.xml.short_form.is_empty()).then_some(node)).collect()
            }
        };
        let mut layers =
            sources.into_iter().map(|source| Layer::of(source).map(Arc::new)).collect::<Compiled<Vec<_>>>()?;
        if let Some((name, place)) = layers.iter().find_map(|layer| Some((layer.reference()?, &layer.place))) {
            let format = self.globals.find("defineFormat", name, place)?;
            layers.extend(self.nested(format, |compiler| compiler.layers_of(format))?);
        }
        self.layers.insert(node.key(), layers.clone());
        Ok(layers)
    }

    pub fn formats(&mut self, mut properties: Properties, subject: Subject) -> Compiled<Formats> {
        if subject.may_be_escaped()
            && let Some((name, place)) = properties.written("escapeSchemeRef").filter(|(name, _)| !name.is_empty())
        {
            let scheme = self.globals.find("defineEscapeScheme", name, place)?;
            properties.layers.extend(self.layers_of(scheme)?);
            properties.refuse_unsupported()?;
        }
        let (mut expressions, mut samples) = (Vec::new(), Vec::new());
        for &(name, sample) in subject.computable_properties() {
            match properties.expression(name) {
                None => {}
                // The toolkit writes `{}` where its wizard was given nothing.
                Some((source, _)) if source.trim().is_empty() && name == "outputNewLine" => {
                    properties.set(name, sample)
                }
                Some(_) => {
                    let expression = self.property_expression(&properties, name)?;
                    if let Some(constant) = expression.constant_text() {
                        properties.set(name, &constant);
                    } else {
                        expressions.push((name, expression));
                        samples.push(Text::from(sample));
                    }
                }
            }
        }
        if expressions.is_empty() {
            let format = Format::compile(&properties, &subject)?;
            self.has_bits |= format.counts_bits();
            return Ok(Formats::Fixed(Box::new(format)));
        }
        let computed = ComputedFormat { properties, subject, expressions, known: Default::default() };
        // So that a fault in any other property is found now.
        self.has_bits |= computed.compile(&samples)?.counts_bits();
        Ok(Formats::Computed(Box::new(computed)))
    }

    pub fn name(&mut self, namespace: &str, local: &str) -> ElementName {
        let mut number = |namespace: &str| {
            *self.name_numbers.entry([namespace.into(), local.into()]).or_insert_with_key(|name| {
                self.names.push(name.clone());
                self.names.len() as u32 - 1
            })
        };
        ElementName { qualified: number(namespace), local: number("") }
    }
}

fn sequence(properties: &Properties, members: Vec<Arc<Term>>, is_initiated: bool) -> Compiled<Sequence> {
    use SeparatorPosition::{Infix, Postfix, Prefix};
    let position =
        properties.choose("separatorPosition", &[("infix", Infix), ("prefix", Prefix), ("postfix", Postfix)])?;
    let policies = [
        ("anyEmpty", Suppression::Any),
        ("never", Suppression::Never),
        ("trailingEmpty", Suppression::Trailing),
        ("trailingEmptyStrict", Suppression::TrailingStrict),
    ];
    let is_ordered = !properties.is("sequenceKind", ["ordered", "unordered"])?;
    if !is_ordered && members.iter().any(|member| member.element().is_none()) {
        return Err(properties.fault("sequenceKind", "allows only elements in the sequence"));
    }
    let suppression =
        if is_ordered { properties.choose("separatorSuppressionPolicy", &policies)? } else { Suppression::Any };
    let shortcuts = members.iter().map(Shortcut::of).collect();
    Ok(Sequence { members, position, suppression, is_ordered, is_initiated, shortcuts })
}
