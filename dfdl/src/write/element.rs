//! Writing one occurrence of an element: its value, nil or default, made to fit its length.

use esql_runtime::tree::NodeId;
use esql_runtime::{Result, Value};

use super::bytes::MOST_FILLED;
use super::{Children, Writer};
use crate::convert::Primitive;
use crate::format::{Format, Framing, Nil, NilKind, Scope};
use crate::model::{Content, Element, Leaf, Length, Term, Units};

impl Writer<'_, '_> {
    /// Without a field, the element's defaults are written.
    pub(super) fn element(
        &mut self,
        term: &Term,
        element: &Element,
        field: Option<NodeId>,
        number: u32,
        scope: &Scope,
    ) -> Result<()> {
        let before = self.infoset.items.len();
        self.infoset.enter(element.name, number);
        let format = &*self.evaluated(|context| term.formats.resolve(context))?;
        self.skip_leading(format)?;
        let scope = &scope.with(format.terminator.as_ref());
        match &element.content {
            Content::Complex(group) => self.complex(element, group, format, field, scope)?,
            Content::Simple(leaf) => {
                let value = self.value_of(field, leaf, format)?;
                self.simple(element, &value, format, scope)?;
                self.infoset.set_value(value);
            }
        }
        self.fill(format.trailing_skip, format)?;
        self.assign(term)?;
        self.infoset.leave();
        if !self.model.has_paths {
            self.infoset.items.truncate(before);
        }
        Ok(())
    }

    fn complex(
        &mut self,
        element: &Element,
        group: &Term,
        format: &Format,
        field: Option<NodeId>,
        scope: &Scope,
    ) -> Result<()> {
        let mut children = Children::of(self.tree, field)?;
        if let Some(value) = field.map(|field| self.tree.own_value(field)).filter(|value| !is_blank(value)) {
            return Err(self
                .fault(format_args!("it holds the value {}, and in the schema only other elements", value.literal())));
        }
        if let (Some(nil), Some(_), None) = (&format.nil, field, children.next) {
            return self.framed(nil.framing, format, |_| Ok(()));
        }
        self.framed(Framing::BOTH, format, |writer| match element.length {
            Length::OfContent => writer.group(group, &mut children, scope),
            _ => writer.sized(element, format, |writer, _| writer.group(group, &mut children, &Scope::default())),
        })?;
        children.next.map_or(Ok(()), |stray| {
            let name = self.tree.local_name(stray);
            Err(self
                .fault(format_args!("the schema has no place for {name} here; fields must be in the schema's order")))
        })
    }

    #[inline]
    fn framed(&mut self, framing: Framing, format: &Format, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.delimiter(format.initiator.as_ref().filter(|_| framing.initiator));
        write(self)?;
        self.delimiter(format.terminator.as_ref().filter(|_| framing.terminator));
        Ok(())
    }

    /// Of the element's type. NULL only if the element is nillable.
    fn value_of(&mut self, field: Option<NodeId>, leaf: &Leaf, format: &Format) -> Result<Value> {
        let is_text = matches!(leaf.primitive, Primitive::String | Primitive::HexBinary);
        let given = field.map(|field| self.tree.own_value(field).clone());
        if let Some(field) = field.filter(|&field| self.tree.may_have_children(field))
            && let Some(child) = Children::of(self.tree, Some(field))?.next
        {
            let name = self.tree.local_name(child);
            return Err(self.fault(format_args!("it has the child {name}, and in the schema only a value")));
        }
        // An empty XML element is no number.
        let given = given.map(|value| if !is_text && is_blank(&value) { Value::Null } else { value });
        let value = match (given, &format.nil, &leaf.default) {
            (Some(Value::Null), Some(_), _) | (None, Some(Nil { is_default: true, .. }), _) => return Ok(Value::Null),
            (Some(Value::Null) | None, _, Some(default)) => return Ok(default.clone()),
            (Some(Value::Null), ..) if is_text => "".into(),
            (Some(Value::Null), ..) => {
                return Err(self.fault("it has no value, and is not nillable and has no default"));
            }
            (None, ..) => return Err(self.fault("it is required, and is missing and has no default")),
            (Some(value), ..) => value,
        };
        let value = leaf.primitive.cast(&value).map_err(|reason| self.fault(reason))?;
        if self.validates {
            leaf.facets.check(&value).map_err(|reason| self.fault(reason))?;
        }
        Ok(value)
    }

    fn simple(&mut self, element: &Element, value: &Value, format: &Format, scope: &Scope) -> Result<()> {
        let nil = format.nil.as_ref().filter(|_| value.is_null());
        let is_empty = matches!(value, Value::Character(_) | Value::Blob(_)) && value.byte_len() == 0;
        let has_own_length = matches!(element.length, Length::Fixed(_) | Length::Computed(_) | Length::Prefixed { .. });
        let usual = if is_empty && !has_own_length { format.when_empty } else { Framing::BOTH };
        self.framed(nil.map_or(usual, |nil| nil.framing), format, |writer| {
            if format.is_text {
                writer.bytes.whole();
            }
            writer.sized(element, format, |writer, length| {
                let mut content = std::mem::take(&mut writer.scratch);
                content.clear();
                let bits = length.map(|length| if element.units == Units::Bits { length } else { 8 * length });
                let outcome = spell(value, nil, element.units, length, bits, format, &mut content).and_then(|()| {
                    match &format.escape {
                        Some(escape) if nil.is_none() && !is_empty => {
                            return escape.write(&content, scope, format, writer.bytes.whole());
                        }
                        _ => writer.put(&content, bits, format),
                    }
                    Ok(())
                });
                writer.scratch = content;
                outcome.map_err(|reason| writer.fault(reason))
            })
        })
    }

    /// Adds content, which for a binary number may be only some bits of its bytes.
    fn put(&mut self, content: &[u8], bits: Option<u64>, format: &Format) {
        let binary = format.conversion.binary();
        let odd = bits.filter(|_| binary.is_some()).map_or(0, |bits| bits % 8);
        if odd == 0 && self.bytes.position().is_multiple_of(8) {
            return self.bytes.whole().extend_from_slice(content);
        }
        let most_significant =
            if binary.is_some_and(|binary| binary.is_little_endian) { content.len().saturating_sub(1) } else { 0 };
        for (index, &byte) in content.iter().enumerate() {
            self.bytes.push_bits(byte, if index == most_significant && odd > 0 { odd } else { 8 });
        }
    }

    /// Runs `write`, which is told the length if there is one, and then fills that or adds the prefix.
    fn sized(
        &mut self,
        element: &Element,
        format: &Format,
        write: impl FnOnce(&mut Self, Option<u64>) -> Result<()>,
    ) -> Result<()> {
        let length = match &element.length {
            Length::Fixed(length) => Some(*length),
            Length::Computed(length) => Some(self.evaluated(|context| length.count(context))?.into()),
            Length::Prefixed { .. } => None,
            _ => return write(self, None),
        };
        let start = self.bytes.position();
        self.bytes.measurers += 1;
        write(self, length)?;
        let (bits, from) = (self.bytes.position() - start, self.bytes.index_of(start));
        let (written, unit_bits, unit) = match element.units {
            Units::Bits => (bits, 1, "bits"),
            Units::Bytes => (bits.div_ceil(8), 8, "bytes"),
            Units::Characters => (
                format.charset.count(&self.bytes.whole()[from..]) as u64,
                8 * format.charset.page.unit_len() as u64,
                "characters",
            ),
        };
        match (&element.length, length) {
            (_, Some(length)) if written > length => {
                return Err(self.fault(format_args!("it takes {written} {unit}, and its length is {length}")));
            }
            (_, Some(length)) if element.units == Units::Bytes => self.fill(8 * length - bits, format)?,
            (_, Some(length)) => self.fill((length - written) * unit_bits, format)?,
            (Length::Prefixed { prefix, counts_itself }, _) => {
                self.insert_prefix(prefix, *counts_itself, written, start)?
            }
            _ => {}
        }
        self.bytes.measurers -= 1;
        Ok(())
    }

    fn insert_prefix(&mut self, prefix: &Term, counts_itself: bool, length: u64, start: u64) -> Result<()> {
        let element = prefix.element().expect("a prefix is an element");
        let (Content::Simple(leaf), Length::Fixed(own)) = (&element.content, &element.length) else {
            unreachable!("a prefix is simple, and has a fixed length")
        };
        let value = Value::Integer((length + if counts_itself { *own } else { 0 }) as i64);
        let value = leaf.primitive.cast(&value).map_err(|reason| self.fault(format_args!("its length {reason}")))?;
        let (format, end) = (self.evaluated(|context| prefix.formats.resolve(context))?, self.bytes.position());
        self.simple(element, &value, &format, &Scope::default())?;
        if !(start | end | self.bytes.position()).is_multiple_of(8) {
            return Err(self.fault("a prefixed length that is not in whole bytes cannot be written"));
        }
        let (start, end) = (self.bytes.index_of(start), self.bytes.index_of(end));
        self.bytes.whole()[start..].rotate_left(end - start);
        Ok(())
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || matches!(value, Value::Character(text) if text.trim_ascii().is_empty())
}

/// The content of a simple element, padded or cut to its length where the schema says so.
fn spell(
    value: &Value,
    nil: Option<&Nil>,
    units: Units,
    length: Option<u64>,
    bits: Option<u64>,
    format: &Format,
    content: &mut Vec<u8>,
) -> Result<(), String> {
    let Format { charset, padding, conversion, .. } = format;
    let in_characters = units == Units::Characters;
    let room = if in_characters { length } else { bits.map(|bits| bits / 8) };
    if room.unwrap_or(padding.min_length) > MOST_FILLED {
        return Err("its length is past the limit of 256 MiB".into());
    }
    match nil.map(|nil| &nil.kind) {
        Some(NilKind::Literal(literals)) => content.extend_from_slice(&literals.written),
        Some(NilKind::Repeated(character)) => {
            let count = room.map_or(1, |room| room as usize / if in_characters { 1 } else { character.len().max(1) });
            *content = character.repeat(count);
        }
        Some(NilKind::Logical(values)) => conversion.write(values.first().unwrap_or(value), bits, charset, content)?,
        None => conversion.write(value, bits, charset, content)?,
    }
    let measure = |content: &[u8]| if in_characters { charset.count(content) } else { content.len() };
    if let (Some(room), true, Value::Character(text)) = (room, padding.truncates, value)
        && measure(content) > room as usize
    {
        let mut kept: Vec<_> = if padding.cuts_start() { text.chars().rev().collect() } else { text.chars().collect() };
        let mut taken = 0;
        kept.retain(|&character| {
            taken += charset.bytes_of(character).map_or(1, |bytes| measure(&bytes));
            taken <= room as usize
        });
        let kept: String = if padding.cuts_start() { kept.iter().rev().collect() } else { kept.iter().collect() };
        content.clear();
        charset.encode(&kept, content)?;
    }
    if padding.pads {
        let least = room.unwrap_or(if nil.is_some() { 0 } else { padding.min_length }) as usize;
        let missing = least.saturating_sub(measure(content));
        padding.pad(content, if in_characters { missing } else { missing / padding.character_len() });
    }
    Ok(())
}
