//! The entities that a DTD declares, and the limits on expanding them.

use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;

use super::fault::{Fault, Lexed, malformed, shown};
use super::lexer::{self, Reference};
use crate::domain::xml::chars::is_space;

const MAX_NESTING: usize = 40;
/// What entities and defaults may add to any document. A large one is allowed more.
const LEAST_ALLOWANCE: usize = 16 << 20;
/// What each use counts for beside its text, so that empty entities are limited too.
const COST_OF_USE: usize = 16;

#[derive(Clone)]
pub enum Entity {
    Internal(Rc<[u8]>),
    External,
}

#[derive(Default)]
pub struct Entities {
    pub general: HashMap<Vec<u8>, Entity>,
    /// The replacement texts that are being expanded.
    open: Vec<Rc<[u8]>>,
    added: usize,
    pub further_allowance: usize,
}

impl Entities {
    /// Begins the general entity that is referred to at `at`, and gives its text. `leave` ends it.
    pub fn enter_general(&mut self, name: &[u8], at: usize) -> Lexed<Rc<[u8]>> {
        match self.general.get(name).cloned() {
            Some(Entity::Internal(text)) => self.enter(name, &text, at).map(|()| text),
            Some(Entity::External) => {
                Err(malformed(at, format!("&{}; is an external entity, and those are never read", shown(name))))
            }
            None => Err(malformed(at, format!("the entity &{}; is not declared", shown(name)))),
        }
    }

    pub fn enter(&mut self, name: &[u8], text: &Rc<[u8]>, at: usize) -> Lexed<()> {
        if self.open.iter().any(|open| Rc::ptr_eq(open, text)) {
            return Err(malformed(at, format!("the entity {} refers to itself", shown(name))));
        }
        if self.open.len() == MAX_NESTING {
            return Err(malformed(at, format!("the entities are nested more than {MAX_NESTING} deep")));
        }
        self.charge(text.len(), at)?;
        self.open.push(text.clone());
        Ok(())
    }

    /// Ends an entity. A fault in its text is placed at the reference.
    pub fn leave(&mut self, mut outcome: Lexed<()>, name: &[u8], reference: usize) -> Lexed<()> {
        self.open.pop();
        if let Err(fault) = &mut outcome
            && let Fault::Malformed { at, text } = &mut **fault
        {
            *at = reference as u64;
            if self.open.is_empty() {
                *text = format!("in the entity {}: {}", shown(name), text.replace("the message ends", "its text ends"));
            }
        }
        outcome
    }

    pub fn is_expanding(&self) -> bool {
        !self.open.is_empty()
    }

    /// Accounts for bytes that the DTD adds to the document.
    pub fn charge(&mut self, len: usize, at: usize) -> Lexed<()> {
        self.added += len + COST_OF_USE;
        let allowance = LEAST_ALLOWANCE.saturating_add(self.further_allowance);
        if self.added > allowance {
            return Err(malformed(at, format!("the DTD adds more than {} MiB to the message", allowance >> 20)));
        }
        Ok(())
    }

    /// The normalised value of the attribute at `range`.
    pub fn attribute_value(&mut self, bytes: &[u8], range: Range<usize>, is_tokens: bool) -> Lexed<Vec<u8>> {
        let mut value = Vec::new();
        self.normalise(&bytes[..range.end], range.start, &mut value, true)?;
        if is_tokens {
            value = value.split(|&byte| byte == b' ').filter(|token| !token.is_empty()).collect::<Vec<_>>().join(&b' ');
        }
        Ok(value)
    }

    fn normalise(&mut self, bytes: &[u8], mut at: usize, out: &mut Vec<u8>, is_literal: bool) -> Lexed<()> {
        while at < bytes.len() {
            let mut next = at + 1;
            match bytes[at..] {
                [b'<', ..] => return Err(malformed(at, "'<' must be written &lt; in an attribute's value")),
                [b'&', ..] => {
                    let reference;
                    (reference, next) = lexer::reference(bytes, at)?;
                    match reference {
                        Reference::Predefined(character) | Reference::Character(character) => {
                            lexer::push_char(out, character);
                        }
                        Reference::Entity(name) => {
                            let text = self.enter_general(name, at)?;
                            let outcome = self.normalise(&text, 0, out, false);
                            self.leave(outcome, name, at)?;
                        }
                    }
                }
                // In replacement text a CR came from a character reference, and counts by itself.
                [b'\r', b'\n', ..] if is_literal => {}
                _ => out.push(if is_space(bytes[at]) { b' ' } else { bytes[at] }),
            }
            at = next;
        }
        Ok(())
    }
}
