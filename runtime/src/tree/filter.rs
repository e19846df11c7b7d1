//! Which children a path step selects.

use super::Node;
use crate::field_type;
use crate::names::{Atom, Name};

/// A test of a field's name and type, as masks so that wildcards cost no branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Filter {
    name: u64,
    name_mask: u64,
    kind: u32,
    kind_mask: u32,
}

const LOCAL_MASK: u64 = (u32::MAX as u64) << 32;
const NAMESPACE_MASK: u64 = u32::MAX as u64;
/// `XMLNSC.gYear` and the other flags that only say how a value is written.
const FORMAT_BITS: u32 = 0x70;

impl Filter {
    pub const ANY: Self = Self { name: 0, name_mask: 0, kind: 0, kind_mask: 0 };

    /// `None` stands for any.
    #[inline(always)]
    pub fn new(namespace: Option<Atom>, local: Option<Atom>) -> Self {
        let name = Name { namespace: namespace.unwrap_or_default(), local: local.unwrap_or_default() };
        let name_mask = namespace.map_or(0, |_| NAMESPACE_MASK) | local.map_or(0, |_| LOCAL_MASK);
        Self { name: name.bits(), name_mask, ..Self::ANY }
    }

    #[inline(always)]
    pub fn named(name: Name) -> Self {
        Self { name: name.bits(), name_mask: u64::MAX, ..Self::ANY }
    }

    /// Also asks for a field type, or for the family that it stands for: `XMLNSC.Field` matches a CDATA field, and
    /// `XMLNSC.Attribute` both kinds of quote ("XMLNSC: Using field types").
    #[inline(always)]
    pub fn of_kind(self, kind: u32) -> Self {
        let alike = match kind {
            field_type::NAME_VALUE | field_type::VALUE => FORMAT_BITS | 0x3,
            field_type::xmlnsc::ATTRIBUTE | field_type::xmlnsc::NAMESPACE_DECL => FORMAT_BITS | 0x1,
            field_type::xmlnsc::ELEMENT => field_type::VALUE | FORMAT_BITS | 0x7,
            _ => 0,
        };
        Self { kind: kind & !alike, kind_mask: !alike, ..self }
    }

    #[inline(always)]
    pub fn accepts(&self, name: Name, kind: u32) -> bool {
        name.bits() & self.name_mask == self.name && kind & self.kind_mask == self.kind
    }

    #[inline(always)]
    pub(super) fn matches(&self, node: &Node) -> bool {
        self.accepts(node.name, node.kind)
    }

    /// The local name, unless any will do.
    #[inline(always)]
    pub fn local(&self) -> Option<Atom> {
        (self.name_mask & LOCAL_MASK != 0).then_some(self.name().local)
    }

    /// The namespace, unless any will do.
    #[inline(always)]
    pub fn namespace(&self) -> Option<Atom> {
        (self.name_mask & NAMESPACE_MASK != 0).then_some(self.name().namespace)
    }

    /// The name of a field created to match; a wildcard leaves its part empty.
    #[inline(always)]
    pub fn name(&self) -> Name {
        Name { namespace: Atom(self.name as u32), local: Atom((self.name >> 32) as u32) }
    }

    /// The field type, unless any will do.
    #[inline(always)]
    pub fn kind(&self) -> Option<u32> {
        (self.kind_mask != 0).then_some(self.kind)
    }
}
