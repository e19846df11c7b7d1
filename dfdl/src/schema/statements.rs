//! Compiling variables, asserts, discriminators, and the expressions in them and in properties.

use esql_runtime::{CodePage, Value};
use foldhash::HashSet;

use super::compile::{Compiled, Compiler};
use super::document::DFDL_NAMESPACE;
use super::properties::{Properties, within_braces};
use super::set::{Node, Place, SchemaSet};
use super::simple_type::Type;
use crate::catalog::Encoding;
use crate::convert::Primitive;
use crate::expression::{Expression, Surroundings};
use crate::model::{Check, Statements, Test, Uses};
use crate::pattern::Pattern;

/// One that nothing sets is a constant, so the formats that use it are compiled beforehand.
#[derive(Clone)]
pub enum Variable {
    Constant(Value),
    Slot(usize, Primitive),
}

struct Scope<'c, 's> {
    compiler: &'c mut Compiler<'s>,
    place: &'c Place,
}

impl Surroundings for Scope<'_, '_> {
    fn variable(&mut self, name: &str) -> Result<Expression, String> {
        Ok(
            match self
                .compiler
                .variable(name, self.place)
                .ok_or_else(|| format!("no schema has the variable '{name}'"))?
            {
                Variable::Constant(Value::Null) => return Err(format!("the variable '{name}' is never given a value")),
                Variable::Constant(value) => Expression::Constant(value),
                Variable::Slot(slot, _) => Expression::Variable(slot, name.into()),
            },
        )
    }

    fn local_name(&mut self, name: &str) -> u32 {
        self.compiler.name("", name).local
    }

    fn uses(&mut self) -> &mut Uses {
        &mut self.compiler.uses
    }
}

impl<'s> Compiler<'s> {
    pub fn define_variables(&mut self, schemas: &'s SchemaSet, encoding: Encoding) -> Compiled<()> {
        let mut assigned = HashSet::default();
        let mut pending: Vec<_> = schemas.roots().collect();
        while let Some(node) = pending.pop() {
            let assignments = node.annotations().filter(|note| note.name() == "setVariable");
            assigned.extend(assignments.filter_map(|note| note.place().expand(note.attribute("ref")?).ok()));
            pending.extend(node.children());
        }
        let define = |compiler: &mut Self, name: (String, String), primitive, value| {
            let variable = if assigned.contains(&name) {
                compiler.first_values.push(value);
                Variable::Slot(compiler.first_values.len() - 1, primitive)
            } else {
                Variable::Constant(value)
            };
            compiler.variables.insert(name, variable);
        };
        let page = encoding.code_page;
        // CCSID 1200 alone does not tell the byte order.
        let ccsid = if CodePage::new(1202, 0).is_ok_and(|reversed| reversed == page) { 1202 } else { page.ccsid() };
        let predefined = [
            ("encoding", &*format!("IBM{ccsid}")),
            ("byteOrder", if encoding.is_little_endian { "littleEndian" } else { "bigEndian" }),
            ("binaryFloatRep", if encoding.has_hex_floats { "ibm390Hex" } else { "ieee" }),
            ("outputNewLine", "%LF;"),
        ];
        for (name, value) in predefined {
            define(self, (DFDL_NAMESPACE.into(), name.into()), Primitive::String, value.into());
        }
        for node in schemas.roots().flat_map(Node::annotations).filter(|note| note.name() == "defineVariable") {
            let primitive = match node.attribute("type").map(|_| self.type_of(node)).transpose()? {
                Some(Type::Simple(simple)) => simple.primitive,
                Some(Type::Complex(_)) => return Err(node.fault("a variable must have a simple type")),
                None => Primitive::String,
            };
            let value = match written_value(node, "defaultValue").map(|text| self.value(text, node)).transpose()? {
                Some(Expression::Constant(value)) => primitive.cast(&value).map_err(|reason| node.fault(reason))?,
                Some(_) => return Err(node.fault("a defaultValue that is not constant is not supported")),
                None => Value::Null,
            };
            define(
                self,
                (node.file.namespace.clone(), node.attribute("name").unwrap_or_default().into()),
                primitive,
                value,
            );
        }
        Ok(())
    }

    fn variable(&self, name: &str, place: &Place) -> Option<Variable> {
        if let Ok(expanded) = place.expand(name) {
            return self.variables.get(&expanded).cloned();
        }
        // IBM's HL7 formats use a prefix that only the schemas which refer to them declare.
        let mut named = self.variables.iter().filter(|((_, local), _)| name.split(':').nth(1) == Some(local));
        named.next().filter(|_| named.next().is_none()).map(|(_, variable)| variable.clone())
    }

    pub fn statements(&mut self, chain: &[Node<'s>]) -> Compiled<Option<Box<Statements>>> {
        let mut statements = Statements::default();
        for node in chain.iter().rev().flat_map(|node| node.annotations()) {
            match node.name() {
                "assert" | "discriminator" => statements.checks.push(self.check(node)?),
                "setVariable" => {
                    let name = node.attribute("ref").unwrap_or_default();
                    let Some(Variable::Slot(slot, primitive)) = self.variable(name, &node.place()) else {
                        return Err(node.fault(format_args!("no schema has the variable '{name}'")));
                    };
                    let value = self.value(written_value(node, "value").unwrap_or_default(), node)?;
                    statements.assignments.push((slot, primitive, value));
                    self.uses.sets_variables = true;
                }
                "element" | "simpleType" | "sequence" | "choice" | "group" => {}
                other => return Err(node.fault(format_args!("dfdl:{other} is not supported"))),
            }
        }
        Ok((!statements.checks.is_empty() || !statements.assignments.is_empty()).then(|| Box::new(statements)))
    }

    fn check(&mut self, node: Node) -> Compiled<Check> {
        if let Some(other) = node.attribute("failureType").filter(|&kind| kind != "processingError") {
            return Err(node.fault(format_args!("failureType=\"{other}\" is not supported")));
        }
        let is_pattern = node.attribute("testKind") == Some("pattern");
        let source = written_value(node, if is_pattern { "testPattern" } else { "test" });
        let source = source.ok_or_else(|| node.fault("this has no test"))?;
        let test = if is_pattern {
            Test::Pattern(Pattern::compile(source, false).map_err(|reason| node.fault(reason))?)
        } else {
            let source = within_braces(source).ok_or_else(|| node.fault("a test is an expression in braces"))?;
            Test::Expression(self.expression(source, &node.place())?)
        };
        let message = match node.attribute("message").filter(|message| !message.is_empty()) {
            Some(message) => self.value(message, node)?,
            None => Expression::Constant(source.trim().into()),
        };
        Ok(Check { test, is_discriminator: node.name() == "discriminator", message })
    }

    /// An expression in braces, or else text.
    fn value(&mut self, text: &str, node: Node) -> Compiled<Expression> {
        within_braces(text)
            .map_or(Ok(Expression::Constant(text.into())), |source| self.expression(source, &node.place()))
    }

    pub fn property_expression(&mut self, properties: &Properties, name: &str) -> Compiled<Expression> {
        let written = properties.required(name)?;
        properties
            .expression(name)
            .map_or(Ok(Expression::Constant(written.into())), |(source, place)| self.expression(source, place))
    }

    fn expression(&mut self, source: &str, place: &Place) -> Compiled<Expression> {
        Expression::compile(source, &mut Scope { compiler: self, place })
            .map_err(|reason| place.fault(format_args!("in the expression {{{source}}}: {reason}")))
    }
}

/// An attribute, or else the element's text.
fn written_value<'s>(node: Node<'s>, attribute: &str) -> Option<&'s str> {
    node.attribute(attribute).or(Some(node.xml.text.trim()).filter(|text| !text.is_empty()))
}
