//! Start and end tags: names, attributes, and the prefixes in scope.
//!
//! Prefixes come only from declarations in the tree. Without one, `NS1`, `NS2` and so on are declared where they are
//! needed ("XML parsers namespace support").

use std::fmt::NumBuffer;

use super::{NO_NAMESPACE, ill_formed, values, without_form};
use crate::domain::xml::chars::{self, CHUNK};
use crate::domain::xml::find_repeat;
use crate::domain::xml::read::forbidden_binding;
use crate::field_type::{xml, xmlnsc};
use crate::names::{Atom, Name, Names};
use crate::{Exception, Result, Value};

/// A search for a prefix gives up, and declares a new one, after this many that inner declarations hide.
const HIDDEN_PREFIXES_TRIED: usize = 16;

pub struct Attribute {
    pub name: Name,
    pub kind: u32,
    pub value: Value,
}

/// An element whose start tag has been written.
#[derive(Clone, Copy)]
pub struct Open {
    pub prefix: Atom,
    local: Atom,
    outer_bindings: usize,
}

/// Bindings are numbered from 1, and 0 is none.
struct Binding {
    prefix: Atom,
    namespace: Atom,
    /// The binding of the same prefix that this one hides.
    hidden: u32,
    /// The one before it of the same namespace.
    alternative: u32,
}

/// What is known of an atom.
#[derive(Clone, Copy, Default)]
struct Facts {
    /// The bytes of a name that is short.
    short: [u8; CHUNK],
    short_len: u8,
    is_checked_name: bool,
    has_colon: bool,
    /// The innermost bindings in which it is the prefix, and the namespace.
    as_prefix: u32,
    as_namespace: u32,
}

#[derive(Default)]
pub struct TagWriter {
    pub has_namespaces: bool,
    /// Those of the next start tag, which takes them.
    pub attributes: Vec<Attribute>,
    facts: Vec<Facts>,
    bindings: Vec<Binding>,
    default_namespace: Atom,
    prefixes_generated: u64,
}

impl TagWriter {
    #[inline]
    pub fn start_document(&mut self, has_namespaces: bool) {
        self.unbind_to(0);
        self.attributes.clear();
        (self.has_namespaces, self.prefixes_generated) = (has_namespaces, 0);
    }

    /// Writes a start tag with `attributes`, up to and including its `>`.
    #[inline(always)]
    pub fn start_tag(&mut self, name: Name, names: &mut Names, out: &mut Vec<u8>) -> Result<Open> {
        if self.attributes.is_empty()
            && let Some(prefix) = self.prefix_of(name.namespace, false)
        {
            out.push(b'<');
            self.write_name(prefix, name.local, names, out)?;
            out.push(b'>');
            return Ok(self.opened(prefix, name.local));
        }
        let mut attributes = std::mem::take(&mut self.attributes);
        let open = self.start_tag_with(name, &mut attributes, names, out);
        attributes.clear();
        self.attributes = attributes;
        open
    }

    /// Writes a whole element that has only a value, if its name is known, short and needs no declaration.
    #[inline(always)]
    pub fn write_leaf(&self, name: Name, value: &Value, kind: u32, out: &mut Vec<u8>) -> Option<Result<()>> {
        let short = |atom: Atom| self.facts.get(atom.index()).filter(|facts| facts.short_len > 0 && !facts.has_colon);
        let local = short(name.local)?;
        let prefix = match self.prefix_of(name.namespace, false)? {
            Atom::EMPTY => None,
            prefix => Some(short(prefix)?),
        };
        out.push(b'<');
        finish_short_tag(prefix, local, out);
        let outcome = values::write_content(value, kind, out);
        out.extend_from_slice(b"</");
        finish_short_tag(prefix, local, out);
        Some(outcome)
    }

    /// An element whose start tag is written, and declares nothing.
    #[inline(always)]
    pub fn opened(&self, prefix: Atom, local: Atom) -> Open {
        Open { prefix, local, outer_bindings: self.bindings.len() }
    }

    #[inline(never)]
    fn start_tag_with(
        &mut self,
        name: Name,
        attributes: &mut Vec<Attribute>,
        names: &mut Names,
        out: &mut Vec<u8>,
    ) -> Result<Open> {
        let outer_bindings = self.bindings.len();
        if self.has_namespaces {
            for attribute in attributes.iter_mut() {
                self.bind_if_declaration(attribute, outer_bindings, names)?;
            }
            attributes.retain(|attribute| attribute.kind != 0);
        }
        if let Some(repeat) = find_repeat(attributes, |attribute| attribute.name.bits()) {
            let name = names.text(attributes[repeat].name.local);
            return Err(ill_formed(format!("it has two attributes named {name}")));
        }
        let known = match self.prefix_of(name.namespace, false) {
            None if name.namespace == Atom::EMPTY => Some(self.prefix_without_namespace(name.local, names)?),
            known => known,
        };
        let prefix = known.map_or_else(|| self.generate_prefix(name.namespace, names), Ok)?;
        out.push(b'<');
        self.write_name(prefix, name.local, names, out)?;
        if known.is_none() {
            self.write_generated(prefix, name.namespace, names, out)?;
        }
        for attribute in attributes {
            self.write_attribute(attribute, names, out)?;
        }
        out.push(b'>');
        Ok(Open { prefix, local: name.local, outer_bindings })
    }

    /// Without content, the start tag becomes an empty-element tag.
    #[inline]
    pub fn end_tag(&mut self, open: Open, has_content: bool, names: &Names, out: &mut Vec<u8>) {
        if has_content {
            out.extend_from_slice(b"</");
            self.write_checked_name(open.prefix, open.local, names, out);
            out.push(b'>');
        } else {
            out.pop();
            out.extend_from_slice(b"/>");
        }
        self.leave(open);
    }

    /// Ends the scope of an element's declarations.
    #[inline(always)]
    pub fn leave(&mut self, open: Open) {
        if self.bindings.len() > open.outer_bindings {
            self.unbind_to(open.outer_bindings);
        }
    }

    /// The prefix that a name in this namespace gets, unless it needs a declaration.
    #[inline(always)]
    pub fn prefix_of(&self, namespace: Atom, is_attribute: bool) -> Option<Atom> {
        if namespace == Atom::EMPTY || !self.has_namespaces {
            return (is_attribute || self.default_namespace == Atom::EMPTY).then_some(Atom::EMPTY);
        }
        let mut number = self.facts.get(namespace.index()).map_or(0, |facts| facts.as_namespace);
        for _ in 0..HIDDEN_PREFIXES_TRIED {
            let Some(binding) = self.binding(number) else { break };
            if self.facts[binding.prefix.index()].as_prefix == number
                && !(is_attribute && binding.prefix == Atom::EMPTY)
            {
                return Some(binding.prefix);
            }
            number = binding.alternative;
        }
        match namespace {
            // In ESQL a prefix that names no constant is its own namespace.
            Atom::XML_URI | Atom::XML => Some(Atom::XML),
            Atom::XMLNS_URI if is_attribute => Some(Atom::XMLNS),
            _ => None,
        }
    }

    #[inline(always)]
    fn binding(&self, number: u32) -> Option<&Binding> {
        self.bindings.get((number as usize).wrapping_sub(1))
    }

    #[cold]
    fn prefix_without_namespace(&self, local: Atom, names: &Names) -> Result<Atom> {
        // A name that spells out its own prefix is written as it is.
        if names.text(local).contains(':') {
            return Ok(Atom::EMPTY);
        }
        let (local, default) = (names.text(local), names.text(self.default_namespace));
        let text = format!("{local} has no namespace, but the default namespace is '{default}' here");
        Err(Exception::parser(NO_NAMESPACE, text).with_inserts([local.clone().into()]))
    }

    /// Gives a declaration the name that the parser would, or type 0 if the element already has the same one.
    #[inline]
    fn bind_if_declaration(
        &mut self,
        attribute: &mut Attribute,
        outer_bindings: usize,
        names: &mut Names,
    ) -> Result<()> {
        let Name { namespace, local } = attribute.name;
        let is_typed =
            matches!(attribute.kind, xmlnsc::NAMESPACE_DECL | xmlnsc::DOUBLE_NAMESPACE_DECL | xml::NAMESPACE_DECL);
        let is_named = matches!(namespace, Atom::XMLNS_URI | Atom::XMLNS);
        let prefix = match local {
            Atom::XMLNS if is_typed || is_named || namespace == Atom::EMPTY => Atom::EMPTY,
            _ if self.facts.get(local.index()).is_none_or(|facts| facts.has_colon || !facts.is_checked_name)
                && let Some(prefix) = names.text(local).clone().strip_prefix("xmlns:") =>
            {
                names.intern(prefix)
            }
            _ if is_typed || is_named => local,
            _ => return Ok(()),
        };
        let declared = match &attribute.value {
            Value::Character(uri) => names.intern(uri),
            Value::Null => Atom::EMPTY,
            other => return Err(ill_formed(format!("a namespace is a CHARACTER, not a {}", other.type_name()))),
        };
        if let Some(reason) = forbidden_binding(prefix, declared) {
            return Err(ill_formed(format!("xmlns:{}: {reason}", names.text(prefix))));
        }
        let number = self.facts_mut(prefix).as_prefix;
        if number as usize > outer_bindings && self.binding(number).is_some_and(|same| same.namespace == declared) {
            attribute.kind = 0;
            return Ok(());
        }
        attribute.name = match prefix {
            Atom::EMPTY => Name::plain(Atom::XMLNS),
            _ => Name { namespace: Atom::XMLNS_URI, local: prefix },
        };
        self.bind(prefix, declared);
        Ok(())
    }

    fn generate_prefix(&mut self, namespace: Atom, names: &mut Names) -> Result<Atom> {
        loop {
            self.prefixes_generated += 1;
            let prefix = names.intern(&["NS", self.prefixes_generated.format_into(&mut NumBuffer::new())].concat());
            if let Some(reason) = forbidden_binding(prefix, namespace) {
                return Err(ill_formed(reason));
            }
            if self.facts_mut(prefix).as_prefix == 0 {
                self.bind(prefix, namespace);
                return Ok(prefix);
            }
        }
    }

    fn bind(&mut self, prefix: Atom, namespace: Atom) {
        let number = self.bindings.len() as u32 + 1;
        let hidden = std::mem::replace(&mut self.facts_mut(prefix).as_prefix, number);
        let alternative = std::mem::replace(&mut self.facts_mut(namespace).as_namespace, number);
        self.bindings.push(Binding { prefix, namespace, hidden, alternative });
        if prefix == Atom::EMPTY {
            self.default_namespace = namespace;
        }
    }

    fn unbind_to(&mut self, kept: usize) {
        while self.bindings.len() > kept
            && let Some(Binding { prefix, namespace, hidden, alternative }) = self.bindings.pop()
        {
            self.facts[prefix.index()].as_prefix = hidden;
            self.facts[namespace.index()].as_namespace = alternative;
            if prefix == Atom::EMPTY {
                self.default_namespace = self.binding(hidden).map_or(Atom::EMPTY, |outer| outer.namespace);
            }
        }
    }

    fn write_generated(&mut self, prefix: Atom, namespace: Atom, names: &mut Names, out: &mut Vec<u8>) -> Result<()> {
        let (name, value) = (Name { namespace: Atom::XMLNS_URI, local: prefix }, names.text(namespace).clone().into());
        self.write_attribute(&Attribute { name, kind: xmlnsc::NAMESPACE_DECL, value }, names, out)
    }

    #[inline]
    fn write_attribute(
        &mut self,
        Attribute { name, kind, value }: &Attribute,
        names: &mut Names,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let prefix = match self.prefix_of(name.namespace, true) {
            Some(prefix) => prefix,
            None => {
                let prefix = self.generate_prefix(name.namespace, names)?;
                self.write_generated(prefix, name.namespace, names, out)?;
                prefix
            }
        };
        let quote = if without_form(*kind) == xmlnsc::SINGLE_ATTRIBUTE { b'\'' } else { b'"' };
        out.push(b' ');
        self.write_name(prefix, name.local, names, out)?;
        out.extend_from_slice(&[b'=', quote]);
        values::write_escaped::<true>(value, *kind, out).map_err(|mut error| {
            error.text += &format!(", in the attribute {}", names.text(name.local));
            error
        })?;
        out.push(quote);
        Ok(())
    }

    #[inline(always)]
    fn write_name(&mut self, prefix: Atom, local: Atom, names: &Names, out: &mut Vec<u8>) -> Result<()> {
        let is_plain =
            |atom: Atom| self.facts.get(atom.index()).is_some_and(|facts| facts.is_checked_name && !facts.has_colon);
        if !(is_plain(local) && (prefix == Atom::EMPTY || is_plain(prefix))) {
            self.check_name(prefix, local, names)?;
        }
        self.write_checked_name(prefix, local, names, out);
        Ok(())
    }

    #[inline(always)]
    fn write_checked_name(&self, prefix: Atom, local: Atom, names: &Names, out: &mut Vec<u8>) {
        if prefix != Atom::EMPTY {
            self.write_atom(prefix, names, out);
            out.push(b':');
        }
        self.write_atom(local, names, out);
    }

    #[inline(always)]
    fn write_atom(&self, atom: Atom, names: &Names, out: &mut Vec<u8>) {
        match self.facts.get(atom.index()) {
            Some(Facts { short, short_len: len @ 1.., .. }) => chars::push_short(out, short, usize::from(*len)),
            _ => out.extend_from_slice(names.text(atom).as_bytes()),
        }
    }

    #[cold]
    fn check_name(&mut self, prefix: Atom, local: Atom, names: &Names) -> Result<()> {
        for atom in [local].into_iter().chain((prefix != Atom::EMPTY).then_some(prefix)) {
            let text = names.text(atom);
            let is_simple = |part: &str| chars::is_name(part) && !part.contains(':');
            let is_valid = match text.split_once(':').filter(|_| self.has_namespaces) {
                Some((own_prefix, rest)) => prefix == Atom::EMPTY && is_simple(own_prefix) && is_simple(rest),
                None => chars::is_name(text),
            };
            if !is_valid {
                return Err(ill_formed(format!("{text:?} is not a valid XML name")));
            }
            let facts = self.facts_mut(atom);
            (facts.is_checked_name, facts.has_colon) = (true, text.contains(':'));
            if let Some(short) = facts.short.get_mut(..text.len()) {
                short.copy_from_slice(text.as_bytes());
                facts.short_len = text.len() as u8;
            }
        }
        Ok(())
    }

    #[inline]
    fn facts_mut(&mut self, atom: Atom) -> &mut Facts {
        if self.facts.len() <= atom.index() {
            self.facts.resize(atom.index() + 1, Facts::default());
        }
        &mut self.facts[atom.index()]
    }
}

#[inline(always)]
fn finish_short_tag(prefix: Option<&Facts>, local: &Facts, out: &mut Vec<u8>) {
    if let Some(prefix) = prefix {
        chars::push_short(out, &prefix.short, prefix.short_len.into());
        out.push(b':');
    }
    chars::push_short(out, &local.short, local.short_len.into());
    out.push(b'>');
}
