//! The namespaces in scope while a document is read.
//!
//! The same declarations in the same scope give the same scope again, also in the next message, so a name remembers
//! its namespace and is seldom resolved.

use std::sync::Arc;

use foldhash::HashMap;

use crate::names::Atom;

const SCOPES_KEPT: usize = 256;

/// A prefix and its namespace.
type Binding = (Atom, Atom);

/// The default has no declarations.
#[derive(Clone, Default)]
pub struct Scope {
    /// Different for each scope of a tree.
    pub id: u64,
    innermost: Option<Arc<Declarations>>,
}

struct Declarations {
    /// In the order of their prefixes.
    bindings: Box<[Binding]>,
    outer: Scope,
}

impl Scope {
    pub fn namespace_of(&self, prefix: Atom) -> Option<Atom> {
        let mut levels = std::iter::successors(self.innermost.as_deref(), |level| level.outer.innermost.as_deref());
        let declared = levels.find_map(|level| {
            let found = level.bindings.binary_search_by_key(&prefix.index(), |binding| binding.0.index());
            Some(level.bindings[found.ok()?].1)
        });
        declared.or(match prefix {
            Atom::EMPTY => Some(Atom::EMPTY),
            Atom::XML => Some(Atom::XML_URI),
            _ => None,
        })
    }
}

#[derive(Default)]
pub struct Scopes {
    pub current: Scope,
    outer: Vec<Scope>,
    /// The declarations of the start tag being read.
    pub declared: Vec<Binding>,
    /// The scope that each list of declarations last gave, and the id of the scope outside it.
    known: HashMap<Box<[Binding]>, (u64, Scope)>,
    last_id: u64,
}

impl Scopes {
    #[inline]
    pub fn start_in(&mut self, scope: &Scope) {
        self.outer.clear();
        if self.current.id != scope.id {
            self.current = scope.clone();
        }
    }

    /// Enters the scope that `declared` makes.
    pub fn enter(&mut self) {
        let inner = match self.known.get(&self.declared[..]) {
            Some((outer, known)) if *outer == self.current.id => known.clone(),
            _ => self.add(),
        };
        self.outer.push(std::mem::replace(&mut self.current, inner));
    }

    fn add(&mut self) -> Scope {
        if self.known.len() == SCOPES_KEPT {
            self.known.clear();
        }
        let mut bindings: Box<[Binding]> = self.declared[..].into();
        bindings.sort_unstable_by_key(|binding| binding.0.index());
        self.last_id += 1;
        let innermost = Some(Arc::new(Declarations { bindings, outer: self.current.clone() }));
        let scope = Scope { id: self.last_id, innermost };
        self.known.insert(self.declared[..].into(), (self.current.id, scope.clone()));
        scope
    }

    pub fn leave(&mut self) {
        self.current = self.outer.pop().unwrap_or_default();
    }

    /// Leaves all but the first `entered` scopes.
    #[inline]
    pub fn leave_to(&mut self, entered: usize) {
        while self.outer.len() > entered {
            self.leave();
        }
    }
}

/// Why "Namespaces in XML" forbids a declaration, if it does.
pub fn forbidden_binding(prefix: Atom, namespace: Atom) -> Option<&'static str> {
    if prefix == Atom::XMLNS || namespace == Atom::XMLNS_URI {
        Some("the prefix xmlns and its namespace cannot be declared")
    } else if (prefix == Atom::XML) != (namespace == Atom::XML_URI) {
        Some("the prefix xml and its namespace belong only to each other")
    } else if prefix != Atom::EMPTY && namespace == Atom::EMPTY {
        Some("a prefix cannot be declared with an empty namespace")
    } else {
        None
    }
}
