//! The DOCTYPE: checks its syntax, and collects the entities and attributes that its internal subset declares.
//!
//! Nothing external is fetched, and nothing is validated.

use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;

use super::entities::{Entities, Entity};
use super::fault::{Lexed, expected, malformed, shown};
use super::lexer::{self, Reference};
use super::prolog;
use crate::domain::xml::chars;
use crate::tree::MAX_DEPTH;

const TOKEN_TYPES: [&str; 7] = ["IDREFS", "IDREF", "ID", "ENTITY", "ENTITIES", "NMTOKENS", "NMTOKEN"];

#[derive(Default)]
pub struct DocumentType {
    pub name: Range<usize>,
    pub public_id: Option<Range<usize>>,
    pub system_id: Option<Range<usize>>,
    pub subset: Option<Range<usize>>,
    pub end: usize,
    pub declared: Declared,
}

#[derive(Default)]
pub struct Declared {
    pub entities: Entities,
    /// By the name of their element.
    pub attributes: HashMap<Vec<u8>, AttributeList>,
    parameter_entities: HashMap<Vec<u8>, Entity>,
    is_standalone: bool,
    /// A parameter entity that was not read might override what follows it, so that is only checked (XML, 5.1).
    is_closed: bool,
}

#[derive(Default)]
pub struct AttributeList {
    /// For each name, whether its value is tokens, between which spaces collapse.
    pub is_tokens: HashMap<Vec<u8>, bool>,
    pub defaults: Vec<(Vec<u8>, Vec<u8>)>,
}

pub fn document_type(bytes: &[u8], start: usize) -> Lexed<DocumentType> {
    let (mut cursor, mut found) = (Cursor { bytes, at: start }, DocumentType::default());
    cursor.expect("<!DOCTYPE")?;
    found.name = cursor.spaced_name()?;
    if cursor.space() && matches!(bytes.get(cursor.at), Some(b'S' | b'P')) {
        (found.public_id, found.system_id) = cursor.external_id(true)?;
        cursor.space();
    }
    if cursor.eat("[") {
        let subset = cursor.at;
        found.declared.is_standalone = prolog::says_standalone(bytes);
        cursor.declarations(&mut found.declared)?;
        found.subset = Some(subset..cursor.at);
        cursor.expect("]")?;
    }
    found.end = lexer::after(bytes, cursor.at, b'>')?;
    Ok(found)
}

struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

type Ids = (Option<Range<usize>>, Option<Range<usize>>);

impl Cursor<'_> {
    /// Reads up to a `]` or the end.
    fn declarations(&mut self, declared: &mut Declared) -> Lexed<()> {
        loop {
            self.space();
            match self.bytes[self.at..] {
                [] | [b']', ..] => return Ok(()),
                [b'%', ..] => self.parameter_reference(declared)?,
                [b'<', b'?', ..] | [b'<', b'!', b'-', ..] => self.at = lexer::markup(self.bytes, self.at)?.end,
                _ => {
                    self.declaration(declared)?;
                    self.at = lexer::after(self.bytes, self.at, b'>')?;
                }
            }
        }
    }

    fn declaration(&mut self, declared: &mut Declared) -> Lexed<()> {
        if self.eat("<!ENTITY") {
            self.entity(declared)
        } else if self.eat("<!ATTLIST") {
            self.attribute_list(declared)
        } else if self.eat("<!ELEMENT") {
            self.spaced_name()?;
            self.required_space()?;
            if self.eat("EMPTY") || self.eat("ANY") { Ok(()) } else { self.content_model(0) }
        } else if self.eat("<!NOTATION") {
            self.spaced_name()?;
            self.required_space()?;
            self.external_id(false).map(drop)
        } else {
            Err(expected(self.bytes, self.at, "a declaration in the DTD"))
        }
    }

    fn parameter_reference(&mut self, declared: &mut Declared) -> Lexed<()> {
        let start = self.at;
        self.at += 1;
        let name = &self.bytes[self.name()?];
        self.expect(";")?;
        let Some(Entity::Internal(text)) = declared.parameter_entities.get(name).cloned() else {
            declared.is_closed |= !declared.is_standalone;
            return Ok(());
        };
        declared.entities.enter(name, &text, start)?;
        let mut inner = Cursor { bytes: &text, at: 0 };
        let outcome = inner.declarations(declared).and_then(|()| match inner.at == text.len() {
            true => Ok(()),
            false => Err(expected(&text, inner.at, "a declaration in the DTD")),
        });
        declared.entities.leave(outcome, name, start)
    }

    fn entity(&mut self, declared: &mut Declared) -> Lexed<()> {
        self.required_space()?;
        let is_parameter = self.eat("%");
        let name = &self.bytes[if is_parameter { self.spaced_name()? } else { self.name()? }];
        self.required_space()?;
        let entity = if matches!(self.bytes.get(self.at), Some(b'"' | b'\'')) {
            Entity::Internal(self.entity_value()?)
        } else {
            self.external_id(true)?;
            if !is_parameter && self.space() && self.eat("NDATA") {
                self.spaced_name()?;
            }
            Entity::External
        };
        let entities = if is_parameter { &mut declared.parameter_entities } else { &mut declared.entities.general };
        if !declared.is_closed {
            entities.entry(name.into()).or_insert(entity);
        }
        Ok(())
    }

    /// The replacement text, in which only character references have been expanded.
    fn entity_value(&mut self) -> Lexed<Rc<[u8]>> {
        let Range { start: mut at, end } = self.literal()?;
        let mut text = Vec::new();
        while let Some(found) = memchr::memchr2(b'&', b'%', &self.bytes[at..end]).map(|len| at + len) {
            if self.bytes[found] == b'%' {
                return Err(malformed(found, "'%' cannot stand in the value of an entity in an internal DTD"));
            }
            lexer::normalise_line_ends(&self.bytes[at..found], &mut text);
            let (reference, after) = lexer::reference(self.bytes, found)?;
            match reference {
                Reference::Character(character) => lexer::push_char(&mut text, character),
                _ => text.extend_from_slice(&self.bytes[found..after]),
            }
            at = after;
        }
        lexer::normalise_line_ends(&self.bytes[at..end], &mut text);
        Ok(text.into())
    }

    fn attribute_list(&mut self, declared: &mut Declared) -> Lexed<()> {
        let list = declared.attributes.entry(self.bytes[self.spaced_name()?].into()).or_default();
        while self.space() && self.bytes.get(self.at) != Some(&b'>') {
            let name = &self.bytes[self.name()?];
            self.required_space()?;
            let is_tokens = self.attribute_type()?;
            self.required_space()?;
            let mut default = None;
            if !self.eat("#REQUIRED") && !self.eat("#IMPLIED") {
                if self.eat("#FIXED") {
                    self.required_space()?;
                }
                default = Some(self.literal()?);
            }
            if declared.is_closed {
                continue;
            }
            let default = default.map(|at| declared.entities.attribute_value(self.bytes, at, is_tokens)).transpose()?;
            if !list.is_tokens.contains_key(name) {
                list.is_tokens.insert(name.into(), is_tokens);
                list.defaults.extend(default.map(|value| (name.into(), value)));
            }
        }
        Ok(())
    }

    /// Tells whether values of the type are tokens.
    fn attribute_type(&mut self) -> Lexed<bool> {
        if self.eat("CDATA") {
            return Ok(false);
        }
        if TOKEN_TYPES.iter().any(|name| self.eat(name)) {
            return Ok(true);
        }
        let is_notation = self.eat("NOTATION");
        if is_notation {
            self.required_space()?;
        }
        self.expect("(")?;
        loop {
            self.space();
            match chars::skip_name_characters(self.bytes, self.at) {
                end if end > self.at && !is_notation => self.at = end,
                _ => _ = self.name()?,
            }
            self.space();
            if !self.eat("|") {
                return self.expect(")").map(|()| true);
            }
        }
    }

    fn content_model(&mut self, depth: usize) -> Lexed<()> {
        if depth == MAX_DEPTH {
            return Err(malformed(self.at, format!("the content model is nested more than {MAX_DEPTH} deep")));
        }
        self.expect("(")?;
        self.space();
        if depth == 0 && self.eat("#PCDATA") {
            return self.mixed_content_model();
        }
        let mut separator = None;
        loop {
            if self.bytes.get(self.at) == Some(&b'(') {
                self.content_model(depth + 1)?;
            } else {
                self.name()?;
                self.repetition();
            }
            self.space();
            separator =
                ["|", ","].into_iter().find(|&next| separator.is_none_or(|used| used == next) && self.eat(next));
            if separator.is_none() {
                return self.expect(")").map(|()| self.repetition());
            }
            self.space();
        }
    }

    fn mixed_content_model(&mut self) -> Lexed<()> {
        let mut has_names = false;
        self.space();
        while self.eat("|") {
            self.space();
            self.name()?;
            self.space();
            has_names = true;
        }
        if self.eat(")*") { Ok(()) } else { self.expect(if has_names { ")*" } else { ")" }) }
    }

    fn repetition(&mut self) {
        self.at += usize::from(matches!(self.bytes.get(self.at), Some(b'?' | b'*' | b'+')));
    }

    /// The public and the system identifier.
    fn external_id(&mut self, needs_system_id: bool) -> Lexed<Ids> {
        let mut public_id = None;
        if self.eat("PUBLIC") {
            self.required_space()?;
            let id = self.literal()?;
            if !chars::is_public_id(&self.bytes[id.clone()]) {
                return Err(malformed(
                    id.start,
                    format!("'{}' is not a valid public identifier", shown(&self.bytes[id])),
                ));
            }
            public_id = Some(id);
            if !needs_system_id && self.bytes.get(chars::skip_space(self.bytes, self.at)) == Some(&b'>') {
                return Ok((public_id, None));
            }
        } else {
            self.expect("SYSTEM")?;
        }
        self.required_space()?;
        Ok((public_id, Some(self.literal()?)))
    }

    fn literal(&mut self) -> Lexed<Range<usize>> {
        lexer::literal(self.bytes, self.at).inspect(|inner| self.at = inner.end + 1)
    }

    fn name(&mut self) -> Lexed<Range<usize>> {
        let start = self.at;
        self.at = lexer::name(self.bytes, start)?;
        Ok(start..self.at)
    }

    fn spaced_name(&mut self) -> Lexed<Range<usize>> {
        self.required_space()?;
        self.name()
    }

    fn space(&mut self) -> bool {
        let start = self.at;
        self.at = chars::skip_space(self.bytes, start);
        self.at > start
    }

    fn required_space(&mut self) -> Lexed<()> {
        if self.space() { Ok(()) } else { Err(expected(self.bytes, self.at, "a space")) }
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.bytes[self.at..].starts_with(word.as_bytes());
        self.at += if found { word.len() } else { 0 };
        found
    }

    fn expect(&mut self, word: &str) -> Lexed<()> {
        if self.eat(word) { Ok(()) } else { Err(expected(self.bytes, self.at, &format!("'{word}' in the DTD"))) }
    }
}
