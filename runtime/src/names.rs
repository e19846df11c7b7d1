//! Interned names, so that matching a path step compares integers.
//!
//! An [`Atom`] belongs to one tree, and is freed with the input that brought it. A [`Symbol`] is a name written in
//! a program: it belongs to the process, and each tree links it to an atom on first use.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::{LazyLock, Mutex, PoisonError};

use hashbrown::HashTable;

use crate::Text;
use crate::domain::DomainId;

/// A local name or a namespace URI in one tree's table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Atom(pub(crate) u32);

/// The atoms that every tree has, at fixed places. The domains' names follow them.
macro_rules! fixed_atoms {
    ($($name:ident = $text:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Fixed { $($name,)* }
        impl Atom { $(pub const $name: Self = Self(Fixed::$name as u32);)* }
        const FIXED: &[&str] = &[$($text,)*];
    };
}

fixed_atoms! {
    EMPTY = "",
    ROOT = "Root",
    DATA = "Data",
    ITEM = "Item",
    XMLNS = "xmlns",
    XMLNS_URI = "http://www.w3.org/2000/xmlns/",
    XML = "xml",
    XML_URI = "http://www.w3.org/XML/1998/namespace",
    ENCODING = "Encoding",
    CODED_CHAR_SET_ID = "CodedCharSetId",
}

impl Atom {
    /// A small number, for tables that a domain keeps beside the names.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn of_domain(domain: DomainId) -> Self {
        Self((FIXED.len() + domain.index()) as u32)
    }

    /// The domain that has this name.
    #[inline]
    pub(crate) fn domain(self) -> Option<DomainId> {
        DomainId::named_at(self.index().checked_sub(FIXED.len())?)
    }
}

/// Laid out so that `bits` is one load.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C, align(8))]
pub struct Name {
    pub namespace: Atom,
    pub local: Atom,
}

impl Name {
    pub const NONE: Self = Self::plain(Atom::EMPTY);

    /// A name in no namespace.
    #[inline]
    pub const fn plain(local: Atom) -> Self {
        Self { namespace: Atom::EMPTY, local }
    }

    #[inline]
    pub(crate) fn bits(self) -> u64 {
        u64::from(self.namespace.0) | u64::from(self.local.0) << 32
    }
}

/// A name written in a program, with its namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(u32);

#[derive(Default)]
struct Symbols {
    texts: Vec<[Text; 2]>,
    ids: HashMap<[Text; 2], Symbol>,
}

static SYMBOLS: LazyLock<Mutex<Symbols>> = LazyLock::new(Mutex::default);

impl Symbol {
    /// A local name, or a namespace's URI, by itself.
    pub fn new(text: &str) -> Self {
        Self::qualified("", text)
    }

    /// Symbols are never freed, so names that a message chose must not become one.
    pub fn qualified(namespace: &str, local: &str) -> Self {
        let Symbols { texts, ids } = &mut *SYMBOLS.lock().unwrap_or_else(PoisonError::into_inner);
        *ids.entry([namespace.into(), local.into()]).or_insert_with_key(|text| {
            texts.push(text.clone());
            Self(texts.len() as u32 - 1)
        })
    }

    pub fn text(self) -> Text {
        let [_, local] = self.parts();
        local
    }

    /// The namespace and the local name.
    pub fn parts(self) -> [Text; 2] {
        SYMBOLS.lock().unwrap_or_else(PoisonError::into_inner).texts[self.0 as usize].clone()
    }
}

const UNLINKED: Name = Name::plain(Atom(u32::MAX));

pub struct Names {
    texts: Vec<Text>,
    table: HashTable<Atom>,
    hasher: foldhash::fast::RandomState,
    links: Vec<Name>,
}

impl Default for Names {
    fn default() -> Self {
        let mut names = Self {
            texts: Vec::with_capacity(128),
            table: HashTable::with_capacity(128),
            hasher: Default::default(),
            links: Vec::new(),
        };
        for text in FIXED {
            names.intern(text);
        }
        // Each domain gets its own place, even one whose name is also a fixed atom's.
        for domain in DomainId::all() {
            names.add(domain.name());
        }
        names
    }
}

impl Names {
    #[inline]
    pub fn intern(&mut self, text: &str) -> Atom {
        self.find(text.as_bytes()).unwrap_or_else(|| self.add(text))
    }

    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<Atom> {
        self.table.find(self.hasher.hash_one(text), |atom| self.texts[atom.index()].as_bytes() == text).copied()
    }

    #[cold]
    fn add(&mut self, text: &str) -> Atom {
        let atom = Atom(self.texts.len() as u32);
        let known = self.find(text.as_bytes()).is_some();
        self.texts.push(text.into());
        if !known {
            let hash = |atom: &Atom| self.hasher.hash_one(self.texts[atom.index()].as_bytes());
            self.table.insert_unique(hash(&atom), atom, hash);
        }
        atom
    }

    #[inline]
    pub fn text(&self, atom: Atom) -> &Text {
        &self.texts[atom.index()]
    }

    #[inline(always)]
    pub fn link(&mut self, symbol: Symbol) -> Name {
        match self.links.get(symbol.0 as usize) {
            Some(&name) if name.bits() != UNLINKED.bits() => name,
            _ => self.link_first(symbol),
        }
    }

    #[cold]
    fn link_first(&mut self, symbol: Symbol) -> Name {
        let ([namespace, local], place) = (symbol.parts().map(|text| self.intern(&text)), symbol.0 as usize);
        if self.links.len() <= place {
            self.links.resize(place + 1, UNLINKED);
        }
        self.links[place] = Name { namespace, local };
        self.links[place]
    }

    pub(crate) fn len(&self) -> usize {
        self.texts.len()
    }
}
