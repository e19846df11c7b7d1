//! Following a type to the built-in one that it restricts.

use std::sync::Arc;

use super::compile::{Compiled, Compiler};
use super::document::SCHEMA_NAMESPACE;
use super::facets::Facets;
use super::set::Node;
use crate::convert::Primitive;

pub enum Type<'s> {
    Simple(SimpleType<'s>),
    Complex(Node<'s>),
}

#[derive(Clone)]
pub struct SimpleType<'s> {
    pub primitive: Primitive,
    pub facets: Arc<Facets>,
    /// The definitions that it is derived through, its own first.
    pub chain: Vec<Node<'s>>,
}

impl<'s> Compiler<'s> {
    /// The type of an element or of a variable, or the base of a restriction.
    pub fn type_of(&mut self, node: Node<'s>) -> Compiled<Type<'s>> {
        let definition = match node.attribute("type").or(node.attribute("base")) {
            Some(name) => match node.place().expand(name)? {
                (namespace, local) if namespace == SCHEMA_NAMESPACE => {
                    let unknown = || node.fault(format_args!("the type '{name}' is not part of DFDL"));
                    let primitive = Primitive::named(&local).ok_or_else(unknown)?;
                    return Ok(Type::Simple(SimpleType { primitive, facets: Arc::default(), chain: Vec::new() }));
                }
                _ => self.globals.find("type", name, &node.place())?,
            },
            None => {
                node.child("simpleType").or(node.child("complexType")).ok_or_else(|| node.fault("this has no type"))?
            }
        };
        if definition.name() == "complexType" {
            Ok(Type::Complex(definition))
        } else {
            self.simple_type(definition).map(Type::Simple)
        }
    }

    pub fn simple_type(&mut self, definition: Node<'s>) -> Compiled<SimpleType<'s>> {
        if let Some(known) = self.simple_types.get(&definition.key()) {
            return Ok(known.clone());
        }
        let mut derived =
            self.nested(definition, |compiler| match (definition.child("restriction"), definition.child("union")) {
                (Some(restriction), _) => {
                    let Type::Simple(base) = compiler.type_of(restriction)? else {
                        return Err(restriction.fault("the base of a simple type must be simple"));
                    };
                    Ok(SimpleType { facets: Facets::restrict(base.facets, restriction, base.primitive)?, ..base })
                }
                (None, Some(union)) => compiler.union(union),
                (None, None) => Err(definition.fault("in DFDL a simple type is a restriction or a union")),
            })?;
        derived.chain.insert(0, definition);
        self.simple_types.insert(definition.key(), derived.clone());
        Ok(derived)
    }

    /// The members of a union share a built-in type and have no properties, so only their facets differ.
    fn union(&mut self, union: Node<'s>) -> Compiled<SimpleType<'s>> {
        let names = union.attribute("memberTypes").unwrap_or_default().split_whitespace();
        let mut definitions =
            names.map(|name| self.globals.find("type", name, &union.place())).collect::<Compiled<Vec<_>>>()?;
        definitions.extend(union.children());
        let members = definitions.into_iter().map(|member| self.simple_type(member)).collect::<Compiled<Vec<_>>>()?;
        let primitive = members.first().map(|first| first.primitive);
        let primitive = primitive.filter(|&first| members.iter().all(|member| member.primitive == first));
        let primitive = primitive.ok_or_else(|| union.fault("the members of a union must restrict one type"))?;
        let facets = Facets::any_of(members.into_iter().map(|member| member.facets).collect());
        Ok(SimpleType { primitive, facets, chain: Vec::new() })
    }
}
