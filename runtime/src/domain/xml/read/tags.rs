//! The names of elements and attributes as they are spelt, each with the name that followed it last time.
//!
//! Messages repeat themselves, so most names cost one comparison, and are neither scanned nor hashed.

use std::ops::{Index, IndexMut};

use foldhash::HashMap;

use super::fault::{Lexed, malformed, shown};
use super::lexer;
use crate::Text;
use crate::domain::xml::chars::{self, CHUNK};
use crate::names::{Atom, Names};

/// The bits of a `TagId`, which shares the state of a gap with a depth.
pub const TAG_BITS: u32 = 22;

/// The default matches no name.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct TagId(pub u32);

/// How one name follows another.
#[derive(Clone, Copy, Default)]
pub enum Step {
    #[default]
    FirstChild,
    NextSibling,
    FirstAttribute,
    NextAttribute,
}

#[derive(Default)]
pub struct Tag {
    head: [u8; CHUNK],
    /// A bit for each byte of `head` that is part of the name.
    head_bits: u32,
    pub len: usize,
    followers: [TagId; 4],
    pub prefix: Atom,
    pub local: Atom,
    /// Whether an attribute of this name declares a namespace or is in one.
    pub involves_namespace: bool,
    /// The namespace of its prefix, in the scope where it was last met.
    pub resolved: Option<(u64, Atom)>,
    pub spelling: Text,
}

impl Tag {
    #[inline(always)]
    pub fn is_at(&self, bytes: &[u8], at: usize) -> bool {
        let rest = bytes.get(at..).unwrap_or_default();
        match rest.first_chunk() {
            Some(chunk) if self.len <= CHUNK => {
                chars::equal_bytes(chunk, &self.head) & self.head_bits == self.head_bits
            }
            _ => self.begins(rest),
        }
    }

    #[inline(never)]
    fn begins(&self, bytes: &[u8]) -> bool {
        self.len > 0 && bytes.starts_with(self.spelling.as_bytes())
    }
}

pub struct Tags {
    tags: Vec<Tag>,
    ids: HashMap<Atom, TagId>,
    pub have_namespaces: bool,
}

impl Default for Tags {
    fn default() -> Self {
        let none = Tag { head_bits: 1 << CHUNK, ..Tag::default() };
        Self { tags: vec![none], ids: HashMap::default(), have_namespaces: true }
    }
}

impl Index<TagId> for Tags {
    type Output = Tag;

    #[inline(always)]
    fn index(&self, id: TagId) -> &Tag {
        &self.tags[id.0 as usize]
    }
}

impl IndexMut<TagId> for Tags {
    #[inline(always)]
    fn index_mut(&mut self, id: TagId) -> &mut Tag {
        &mut self.tags[id.0 as usize]
    }
}

impl Tags {
    /// The name at `at`, which is one step from an earlier one, and its end.
    #[inline(always)]
    pub fn lex(&mut self, bytes: &[u8], at: usize, from: (TagId, Step), names: &mut Names) -> Lexed<(TagId, usize)> {
        let guess = self[from.0].followers[from.1 as usize];
        let (tag, end) = (&self[guess], at + self[guess].len);
        if tag.is_at(bytes, at) && bytes.get(end).is_some_and(|&byte| !chars::may_continue_name(byte)) {
            return Ok((guess, end));
        }
        let found = self.look_up(bytes, at, names)?;
        self[from.0].followers[from.1 as usize] = found;
        Ok((found, at + self[found].len))
    }

    #[inline(never)]
    fn look_up(&mut self, bytes: &[u8], at: usize, names: &mut Names) -> Lexed<TagId> {
        let end = lexer::name(bytes, at)?;
        match names.find(&bytes[at..end]).and_then(|atom| self.ids.get(&atom)) {
            Some(&known) => Ok(known),
            None => self.add(&String::from_utf8_lossy(&bytes[at..end]), names).map_err(|text| malformed(end, text)),
        }
    }

    #[cold]
    fn add(&mut self, spelling: &str, names: &mut Names) -> Result<TagId, String> {
        let (prefix, local) = match spelling.split_once(':').filter(|_| self.have_namespaces) {
            Some((prefix, local)) if prefix.is_empty() || local.contains(':') || !chars::is_name(local) => {
                return Err(format!("'{}' is not a name, or a prefix and a name", shown(spelling.as_bytes())));
            }
            parts => parts.unwrap_or(("", spelling)),
        };
        let id = TagId(self.tags.len() as u32);
        if id.0 >> TAG_BITS != 0 {
            return Err(format!("the message has more than {} different names", id.0 - 1));
        }
        let (atom, mut head, head_len) = (names.intern(spelling), [0; CHUNK], spelling.len().min(CHUNK));
        head[..head_len].copy_from_slice(&spelling.as_bytes()[..head_len]);
        self.ids.insert(atom, id);
        self.tags.push(Tag {
            head,
            head_bits: (1 << head_len) - 1,
            len: spelling.len(),
            prefix: names.intern(prefix),
            local: names.intern(local),
            involves_namespace: self.have_namespaces && (!prefix.is_empty() || atom == Atom::XMLNS),
            spelling: names.text(atom).clone(),
            ..Tag::default()
        });
        Ok(id)
    }
}
