//! Compiling an element: its name, type, length and number of occurrences.

use super::compile::{Compiled, Compiler};
use super::properties::Properties;
use super::set::Node;
use super::simple_type::{SimpleType, Type};
use crate::convert::Primitive;
use crate::format::Subject;
use crate::model::{Content, Count, Element, Kind, Leaf, Length, Term, UNBOUNDED, Units, Uses};
use crate::pattern::Pattern;

impl<'s> Compiler<'s> {
    /// `node` may also be a simple type, which is how the prefix of a length is described.
    pub fn element(&mut self, node: Node<'s>) -> Compiled<Term> {
        let mut chain = self.chain_of_element(node)?;
        let declaration = chain[chain.len() - 1];
        let name = self.name(namespace_of(declaration), declaration.attribute("name").unwrap_or_default());
        let element_type = if node.name() == "simpleType" {
            chain.clear();
            Type::Simple(self.simple_type(node)?)
        } else {
            self.type_of(declaration)?
        };
        if let Type::Simple(simple) = &element_type {
            chain.extend(&simple.chain);
        }
        let properties = self.properties(&chain)?;
        let (min_occurs, max_occurs) = (occurs(node, "minOccurs")?, occurs(node, "maxOccurs")?);
        let count = self.count(&properties, min_occurs, max_occurs)?;
        self.uses.has_arrays |= max_occurs > 1;
        let is_nillable = matches!(declaration.attribute("nillable"), Some("true" | "1"));

        let (content, (length, units), subject) = match element_type {
            Type::Simple(simple) => {
                let is_text = simple.primitive.is_text(&properties)?;
                let (length, units) = self.length(&properties, Some((&simple, is_text)))?;
                let SimpleType { primitive, facets, .. } = simple;
                let default = declaration.attribute("default").or(declaration.attribute("fixed"));
                let default = default.map(|text| primitive.cast(&text.into())).transpose();
                let default = default.map_err(|reason| declaration.fault(format_args!("its default: {reason}")))?;
                let (is_delimited, min_length) = (matches!(length, Length::Delimited), facets.min_length);
                let subject = Subject::Simple { primitive, is_text, is_nillable, is_delimited, min_length };
                (Content::Simple(Leaf { primitive, default, facets }), (length, units), subject)
            }
            Type::Complex(definition) => {
                let mut parts = definition.children();
                let (Some(group), None) = (parts.next(), parts.next()) else {
                    return Err(
                        definition.fault("in DFDL a complex type holds one sequence or choice, and no attributes")
                    );
                };
                (Content::Complex(self.term(group)?), self.length(&properties, None)?, Subject::Complex { is_nillable })
            }
        };
        self.has_bits |= units == Units::Bits;
        let (formats, statements) = (self.formats(properties, subject)?, self.statements(&chain)?);
        let is_bare = matches!((&content, &length), (Content::Simple(_), Length::Fixed(_) | Length::Delimited))
            && statements.is_none()
            && formats.fixed().is_some_and(|format| !format.has_delimiters() && !format.has_spacing());
        let element = Element { name, min_occurs, max_occurs, count, length, units, content, is_bare };
        Ok(Term { kind: Kind::Element(element), formats, statements, uses: Uses::default() })
    }

    /// An element, and the global one that it refers to.
    pub fn chain_of_element(&self, node: Node<'s>) -> Compiled<Vec<Node<'s>>> {
        let global = node.attribute("ref").map(|name| self.globals.find("element", name, &node.place())).transpose()?;
        Ok([node].into_iter().chain(global).collect())
    }

    fn count(&mut self, properties: &Properties, min_occurs: u32, max_occurs: u32) -> Compiled<Count> {
        if (min_occurs, max_occurs) == (1, 1) {
            return Ok(Count::Once);
        }
        Ok(match properties.required("occursCountKind")? {
            "fixed" if max_occurs == UNBOUNDED => return Err(properties.fault("occursCountKind", "needs a maxOccurs")),
            "fixed" => Count::Fixed,
            "implicit" => Count::Implicit,
            "parsed" => Count::Parsed,
            "expression" => Count::Computed(self.property_expression(properties, "occursCount")?),
            _ => return Err(properties.unsupported("occursCountKind")),
        })
    }

    /// `simple` has whether the value is represented as text.
    fn length(&mut self, properties: &Properties, simple: Option<(&SimpleType, bool)>) -> Compiled<(Length, Units)> {
        let all_units = [("bytes", Units::Bytes), ("characters", Units::Characters), ("bits", Units::Bits)];
        let units = match (properties.choose("lengthUnits", &all_units)?, simple) {
            (Units::Characters, Some((_, false))) => Units::Bytes,
            (units, _) => units,
        };
        let length = match (properties.required("lengthKind")?, simple) {
            ("explicit", _) if properties.expression("length").is_some() => {
                Length::Computed(self.property_expression(properties, "length")?)
            }
            ("explicit", _) => Length::Fixed(properties.number::<u32>("length", None)?.into()),
            ("implicit" | "delimited", None) => return Ok((Length::OfContent, Units::Bytes)),
            ("implicit", Some((simple, is_text))) => return implicit_length(properties, simple, is_text, units),
            ("delimited", _) => {
                return Ok((Length::Delimited, if units == Units::Bits { Units::Bytes } else { units }));
            }
            ("endOfParent", _) => Length::EndOfParent,
            ("pattern", _) => {
                let pattern = Pattern::compile(properties.required("lengthPattern")?, false);
                Length::Pattern(
                    pattern.map_err(|reason| properties.fault("lengthPattern", format_args!("fails: {reason}")))?,
                )
            }
            ("prefixed", _) => self.prefixed(properties)?,
            _ => return Err(properties.unsupported("lengthKind")),
        };
        Ok((length, units))
    }

    fn prefixed(&mut self, properties: &Properties) -> Compiled<Length> {
        properties.required("prefixLengthType")?;
        let (name, place) = properties.written("prefixLengthType").expect("it has just been read");
        let prefix = self.term(self.globals.find("type", name, place)?)?;
        let is_fit = |element: &Element| {
            matches!(element.content, Content::Simple(Leaf { primitive: Primitive::Integer(_), .. }))
                && matches!(element.length, Length::Fixed(_))
        };
        if !prefix.element().is_some_and(is_fit) {
            return Err(properties.fault("prefixLengthType", "must name an integer type of fixed length"));
        }
        self.uses.add(&prefix.uses);
        Ok(Length::Prefixed { prefix, counts_itself: properties.is_yes("prefixIncludesPrefixLength")? })
    }
}

fn implicit_length(
    properties: &Properties,
    simple: &SimpleType,
    is_text: bool,
    units: Units,
) -> Compiled<(Length, Units)> {
    let longest = |name| properties.or(name, "").split_whitespace().map(|word| word.chars().count() as u64).max();
    let known = match simple.primitive {
        Primitive::String => simple.facets.max_length.map(|length| (length, units)),
        Primitive::HexBinary => simple.facets.max_length.map(|length| (length, Units::Bytes)),
        Primitive::Boolean if is_text => {
            longest("textBooleanTrueRep").max(longest("textBooleanFalseRep")).map(|length| (length, Units::Characters))
        }
        _ if is_text => None,
        primitive => primitive.binary_size(properties).map(|length| (length, Units::Bytes)),
    };
    let unknown = || properties.fault("lengthKind", "needs a type with a size of its own, or a maxLength");
    known.map(|(length, units)| (Length::Fixed(length), units)).ok_or_else(unknown)
}

fn namespace_of(declaration: Node<'_>) -> &str {
    let schema = declaration.schema();
    let is_global = schema.xml.children.as_ptr_range().contains(&std::ptr::from_ref(declaration.xml));
    let form = declaration.attribute("form").or(schema.attribute("elementFormDefault"));
    if is_global || form == Some("qualified") { &declaration.file.namespace } else { "" }
}

fn occurs(node: Node, name: &str) -> Compiled<u32> {
    match node.attribute(name).map(str::trim) {
        None => Ok(1),
        Some("unbounded") => Ok(UNBOUNDED),
        Some(text) => match text.parse::<u64>() {
            Ok(count) => Ok(count.try_into().unwrap_or(UNBOUNDED)),
            Err(_) => Err(node.fault(format_args!("{name}=\"{text}\" is not a count"))),
        },
    }
}
