//! Applies an internal DTD once, by rewriting the document, so that the scanner needs to know nothing of it.
//!
//! The new text has no references to declared entities, and its attributes are defaulted and normalised. The scanner
//! checks it as any other; only what expansion would hide is checked here.

use std::io::{BufWriter, Write};

use foldhash::HashSet;

use super::dtd::{self, Declared};
use super::fault::{Lexed, expected, in_windows, malformed};
use super::lexer::{self, Reference};
use super::prolog::find_document_type;
use crate::Result;
use crate::domain::xml::chars::{self, skip_space};
use crate::source::{Source, Spool, unreadable};

/// A DTD may add this many times the size of its document, beside what any document is allowed.
const GROWTH: usize = 10;

#[inline]
pub fn apply_dtd(source: Source) -> Result<Source> {
    let found = in_windows(&source, &mut 0, |window, _| {
        find_document_type(window)?.map(|at| dtd::document_type(&window.bytes, at).map(Box::new)).transpose()
    });
    let expanded = found.and_then(|found| {
        let declares = |declared: &Declared| !declared.entities.general.is_empty() || !declared.attributes.is_empty();
        let found = found.filter(|found| declares(&found.declared));
        found.map(|found| expand(&source, found.end, found.declared)).transpose()
    });
    Ok(expanded.map_err(|fault| fault.into_exception(&source))?.unwrap_or(source))
}

#[cold]
fn expand(source: &Source, start: usize, mut declared: Declared) -> Lexed<Source> {
    let (bytes, mut spool) = (source.to_bytes()?, Spool::default());
    declared.entities.further_allowance = bytes.len().saturating_mul(GROWTH);
    let mut expansion = Expansion { declared, out: BufWriter::new(&mut spool) };
    expansion.write(&bytes[..start])?;
    expansion.content(&bytes, start)?;
    expansion.out.flush().map_err(unreadable)?;
    drop(expansion);
    Ok(spool.finish().map_err(unreadable)?)
}

struct Expansion<'a> {
    declared: Declared,
    out: BufWriter<&'a mut Spool>,
}

impl Expansion<'_> {
    /// Rewrites the rest of the document, or the text of an entity.
    fn content(&mut self, bytes: &[u8], mut at: usize) -> Lexed<()> {
        let (is_entity, mut open) = (self.declared.entities.is_expanding(), 0usize);
        while at < bytes.len() {
            let is_outside_root = open == 0 && !is_entity;
            at = match bytes[at..] {
                [b'<', b'!' | b'?', ..] => self.copy(bytes, at, lexer::markup(bytes, at)?.end)?,
                [b'<', b'/', ..] => {
                    open = open.checked_sub(1).ok_or_else(|| malformed(at, "this end tag has no start tag"))?;
                    self.copy(bytes, at, lexer::after(bytes, lexer::name(bytes, at + 2)?, b'>')?)?
                }
                [b'<', ..] => {
                    let end = self.start_tag(bytes, at)?;
                    open += usize::from(!bytes[..end].ends_with(b"/>"));
                    end
                }
                _ if is_outside_root => self.copy(bytes, at, at + 1)?,
                [b'&', ..] => self.reference(bytes, at)?,
                _ => self.text(bytes, at, is_entity)?,
            };
        }
        if is_entity && open > 0 { Err(expected(bytes, at, "an end tag")) } else { Ok(()) }
    }

    fn reference(&mut self, bytes: &[u8], at: usize) -> Lexed<usize> {
        match lexer::reference(bytes, at)? {
            (Reference::Entity(name), end) => {
                let text = self.declared.entities.enter_general(name, at)?;
                let outcome = self.content(&text, 0);
                self.declared.entities.leave(outcome, name, at).map(|()| end)
            }
            (_, end) => self.copy(bytes, at, end),
        }
    }

    /// Text is escaped, or it could form `]]>` or CR LF with the text of an entity beside it.
    fn text(&mut self, bytes: &[u8], at: usize, is_entity: bool) -> Lexed<usize> {
        let end = memchr::memchr2(b'<', b'&', &bytes[at..]).map_or(bytes.len(), |len| at + len);
        let (mut text, mut normalised) = (&bytes[lexer::text(&bytes[..end], at)?.range()], Vec::new());
        if !is_entity {
            lexer::normalise_line_ends(text, &mut normalised);
            text = &normalised;
        }
        let mut escaped = Vec::new();
        escape::<false>(text, at, &mut escaped)?;
        self.write(&escaped).map(|()| end)
    }

    fn start_tag(&mut self, bytes: &[u8], start: usize) -> Lexed<usize> {
        let Declared { entities, attributes, .. } = &mut self.declared;
        let mut at = lexer::name(bytes, start + 1)?;
        let list = attributes.get(&bytes[start + 1..at]);
        let (mut tag, mut given) = (bytes[start..at].to_vec(), HashSet::default());
        let end = loop {
            let next = skip_space(bytes, at);
            match bytes[next..] {
                [b'>', ..] => break next + 1,
                [b'/', b'>', ..] => break next + 2,
                _ => {}
            }
            let name = &bytes[next..lexer::name(bytes, next)?];
            let literal = lexer::literal(bytes, skip_space(bytes, lexer::after(bytes, next + name.len(), b'=')?))?;
            let is_tokens = list.is_some_and(|list| list.is_tokens.get(name) == Some(&true));
            tag.extend_from_slice(&bytes[at..literal.start]);
            escape::<true>(&entities.attribute_value(bytes, literal.clone(), is_tokens)?, at, &mut tag)?;
            tag.push(bytes[literal.end]);
            given.insert(name);
            at = literal.end + 1;
        };
        for (name, value) in list.iter().flat_map(|list| &list.defaults).filter(|(name, _)| !given.contains(&name[..]))
        {
            entities.charge(name.len() + value.len(), start)?;
            tag.extend([b" ", &name[..], b"=\""].concat());
            escape::<true>(value, at, &mut tag)?;
            tag.push(b'"');
        }
        self.write(&tag)?;
        self.copy(bytes, at, end)
    }

    fn copy(&mut self, bytes: &[u8], start: usize, end: usize) -> Lexed<usize> {
        self.write(&bytes[start..end]).map(|()| end)
    }

    fn write(&mut self, bytes: &[u8]) -> Lexed<()> {
        Ok(self.out.write_all(bytes).map_err(unreadable)?)
    }
}

fn escape<const IN_ATTRIBUTE: bool>(text: &[u8], at: usize, out: &mut Vec<u8>) -> Lexed<()> {
    chars::escape::<IN_ATTRIBUTE>(text, out).map_err(|character| malformed(at, chars::not_allowed(character)))
}
