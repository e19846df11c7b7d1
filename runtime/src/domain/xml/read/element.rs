//! Lexing an element as far as it takes to know its name, type and value: a leaf whole, or else its start tag.

use super::fault::{Fault, Lexed, expected, malformed, shown};
use super::lexer::{self, Run};
use super::scanner::Scanner;
use super::scope::forbidden_binding;
use super::tags::{Step, TagId};
use crate::domain::xml::chars::skip_space;
use crate::domain::xml::find_repeat;
use crate::names::{Atom, Name, Names};

/// Its attributes are in the scanner.
#[derive(Clone, Copy)]
pub struct Element {
    pub tag: TagId,
    pub name: Name,
    pub start: usize,
    pub content: Content,
    /// Starts where the start tag ends, and ends where the end tag of a leaf starts.
    pub text: Run,
    /// The end of a leaf, or where the content of an open element goes on.
    pub end: usize,
    /// The writer would spell its start tag with other bytes.
    pub is_irregular: bool,
    pub has_namespaced_attributes: bool,
    pub declares: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// `<a/>`
    None,
    /// One run of text, which may be empty.
    Text,
    /// Text, CDATA, comments and processing instructions.
    Pieces,
    /// There are child elements, so only the start tag has been lexed.
    Open,
}

pub struct Attribute {
    pub tag: TagId,
    pub name: Name,
    pub value: Run,
    pub is_single_quoted: bool,
    pub is_declaration: bool,
}

impl Scanner {
    /// The element at `start`. If it declares namespaces, their scope has been entered.
    #[inline(always)]
    pub(super) fn element(&mut self, bytes: &[u8], start: usize, names: &mut Names) -> Lexed<Element> {
        let (tag, mut at) = self.tags.lex(bytes, start + 1, self.last, names)?;
        let mut element = Element {
            tag,
            name: Name::NONE,
            start,
            content: Content::None,
            text: Run::default(),
            end: 0,
            is_irregular: false,
            has_namespaced_attributes: false,
            declares: false,
        };
        self.attributes.clear();
        if bytes[at] != b'>' {
            at = self.lex_attributes(bytes, at, &mut element, names)?;
        }
        if bytes[at] == b'/' {
            (element.text, element.end) = (Run::empty(at + 2), at + 2);
        } else {
            self.lex_content(bytes, at + 1, &mut element)?;
        }
        if element.has_namespaced_attributes {
            element.declares = self.resolve_attributes(bytes, names)?;
        }
        if self.attributes.len() > 1
            && let Some(repeat) = find_repeat(&self.attributes, |attribute| attribute.name.bits())
        {
            return Err(self.repeated(&self.attributes[repeat]));
        }
        element.name = self.resolve(tag, start + 1)?;
        Ok(element)
    }

    /// Gives the offset of the `>` or `/>` after them.
    #[inline(always)]
    fn lex_attributes(
        &mut self,
        bytes: &[u8],
        mut at: usize,
        element: &mut Element,
        names: &mut Names,
    ) -> Lexed<usize> {
        let mut from = (element.tag, Step::FirstAttribute);
        loop {
            let start = skip_space(bytes, at);
            match bytes[start..] {
                [b'>', ..] | [b'/', b'>', ..] => {
                    element.is_irregular |= start != at;
                    return Ok(start);
                }
                _ if start == at => return Err(expected(bytes, at, "a space, '>' or '/>' in the tag")),
                _ => {}
            }
            let (tag, name_end) = self.tags.lex(bytes, start, from, names)?;
            let (opening, quote) = match bytes[name_end..] {
                [b'=', b'"', ..] => (name_end + 1, b'"'),
                _ => {
                    let opening = skip_space(bytes, lexer::after(bytes, name_end, b'=')?);
                    (opening, lexer::quote(bytes, opening)?)
                }
            };
            let value = lexer::attribute_value(bytes, opening + 1, quote)?;
            element.is_irregular |=
                (start != at + 1) | (bytes[at] != b' ') | (opening != name_end + 1) | value.is_irregular;
            element.has_namespaced_attributes |= self.tags[tag].involves_namespace;
            let name = Name::plain(self.tags[tag].local);
            self.attributes.push(Attribute {
                tag,
                name,
                value,
                is_single_quoted: quote == b'\'',
                is_declaration: false,
            });
            (at, from) = (value.end + 1, (tag, Step::NextAttribute));
        }
    }

    #[inline(always)]
    fn lex_content(&self, bytes: &[u8], start: usize, element: &mut Element) -> Lexed<()> {
        element.text = lexer::text(bytes, start)?;
        (element.content, element.end) = match bytes.get(element.text.end + 1) {
            Some(b'/') => (Content::Text, self.end_tag(bytes, element.text.end, element.tag)?),
            Some(b'!' | b'?') => match self.lex_pieces(bytes, element.text.end, element.tag)? {
                Some(end_tag) => {
                    element.text.end = end_tag;
                    (Content::Pieces, self.end_tag(bytes, end_tag, element.tag)?)
                }
                None => (Content::Open, start),
            },
            Some(_) => (Content::Open, element.text.end),
            None => return Err(self.unclosed(bytes, element.tag)),
        };
        Ok(())
    }

    /// Gives the offset of the end tag, if no start tag comes first.
    #[inline(never)]
    fn lex_pieces(&self, bytes: &[u8], mut at: usize, tag: TagId) -> Lexed<Option<usize>> {
        while let Some(piece) = lexer::piece(bytes, at)? {
            at = piece.end;
        }
        Ok((*bytes.get(at + 1).ok_or_else(|| self.unclosed(bytes, tag))? == b'/').then_some(at))
    }

    /// The offset after the end tag at `start`, which must close `tag`.
    #[inline(always)]
    pub(super) fn end_tag(&self, bytes: &[u8], start: usize, tag: TagId) -> Lexed<usize> {
        let closer = start + 2 + self.tags[tag].len;
        if self.tags[tag].is_at(bytes, start + 2) && bytes.get(closer) == Some(&b'>') {
            return Ok(closer + 1);
        }
        self.unusual_end_tag(bytes, start, tag)
    }

    #[cold]
    fn unusual_end_tag(&self, bytes: &[u8], start: usize, tag: TagId) -> Lexed<usize> {
        let name_end = lexer::name(bytes, start + 2)?;
        let end = lexer::after(bytes, name_end, b'>')?;
        match &bytes[start + 2..name_end] {
            name if name == self.tags[tag].spelling.as_bytes() => Ok(end),
            name => Err(malformed(start, format!("</{}> closes <{}>", shown(name), self.shown(tag)))),
        }
    }

    /// Enters the scope of any declarations among the attributes, tells whether there are any, and names the rest.
    #[inline(never)]
    fn resolve_attributes(&mut self, bytes: &[u8], names: &mut Names) -> Lexed<bool> {
        self.scopes.declared.clear();
        for attribute in &mut self.attributes {
            let prefix = match (self.tags[attribute.tag].prefix, attribute.name.local) {
                (Atom::EMPTY, Atom::XMLNS) => Atom::EMPTY,
                (Atom::XMLNS, prefix) => {
                    attribute.name.namespace = Atom::XMLNS_URI;
                    prefix
                }
                _ => continue,
            };
            attribute.is_declaration = true;
            let (mut uri, mut decoded) = (&bytes[attribute.value.range()], Vec::new());
            if attribute.value.is_encoded {
                lexer::decode::<true>(uri, &mut decoded);
                uri = &decoded;
            }
            let namespace = names.find(uri).unwrap_or_else(|| names.intern(&String::from_utf8_lossy(uri)));
            if let Some(reason) = forbidden_binding(prefix, namespace) {
                return Err(malformed(attribute.value.start, reason));
            }
            self.scopes.declared.push((prefix, namespace));
        }
        let declares = !self.scopes.declared.is_empty();
        if declares {
            self.scopes.enter();
        }
        for place in 0..self.attributes.len() {
            let Attribute { tag, value, is_declaration, .. } = self.attributes[place];
            if !is_declaration && self.tags[tag].involves_namespace {
                self.attributes[place].name = self.resolve(tag, value.start)?;
            }
        }
        Ok(declares)
    }

    #[inline(always)]
    fn resolve(&mut self, tag: TagId, at: usize) -> Lexed<Name> {
        let namespace = match self.tags[tag].resolved {
            Some((scope, namespace)) if scope == self.scopes.current.id => namespace,
            _ => self.resolve_afresh(tag, at)?,
        };
        Ok(Name { namespace, local: self.tags[tag].local })
    }

    #[inline(never)]
    fn resolve_afresh(&mut self, tag: TagId, at: usize) -> Lexed<Atom> {
        let scope = &self.scopes.current;
        let namespace = scope.namespace_of(self.tags[tag].prefix);
        let namespace =
            namespace.ok_or_else(|| malformed(at, format!("the prefix of {} is not declared", self.shown(tag))))?;
        self.tags[tag].resolved = Some((scope.id, namespace));
        Ok(namespace)
    }

    #[cold]
    fn repeated(&self, attribute: &Attribute) -> Box<Fault> {
        malformed(attribute.value.start, format!("the attribute {} is given twice", self.shown(attribute.tag)))
    }

    #[cold]
    pub(super) fn unclosed(&self, bytes: &[u8], tag: TagId) -> Box<Fault> {
        malformed(bytes.len(), format!("the message ends before <{}> is closed", self.shown(tag)))
    }

    fn shown(&self, tag: TagId) -> String {
        shown(self.tags[tag].spelling.as_bytes())
    }
}
