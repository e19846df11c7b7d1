//! Field references, with their names interned and their computed parts already in registers.

use std::fmt;

use esql_runtime::names::Symbol;

use super::{FieldReg, Operand};

/// Steps from the field in a register.
#[derive(Clone)]
pub struct FieldPath {
    pub base: FieldReg,
    pub steps: Box<[Step]>,
}

#[derive(Clone)]
pub enum Step {
    /// The first child with a name, and perhaps a type, that the source spells out. Nearly every step is one.
    Named {
        name: Symbol,
        kind: Option<u32>,
    },
    /// `Item[n]`, with a name that the source spells out.
    Nth {
        name: Symbol,
        n: Operand,
    },
    General(Box<GeneralStep>),
}

#[derive(Clone, Debug)]
pub struct GeneralStep {
    pub namespace: NamePart,
    pub local: NamePart,
    pub kind: Option<Operand>,
    pub index: StepIndex,
}

#[derive(Clone, Copy)]
pub enum NamePart {
    Any,
    Fixed(Symbol),
    Computed(Operand),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepIndex {
    First,
    Last,
    FromStart(Operand),
    FromEnd(Operand),
}

impl From<FieldReg> for FieldPath {
    fn from(base: FieldReg) -> Self {
        Self { base, steps: Box::default() }
    }
}

impl Step {
    pub fn any(index: StepIndex) -> Self {
        Self::General(Box::new(GeneralStep { namespace: NamePart::Any, local: NamePart::Any, kind: None, index }))
    }

    pub fn plain(local: &str) -> Self {
        Self::Named { name: Symbol::new(local), kind: None }
    }

    #[inline]
    pub fn has_kind(&self) -> bool {
        match self {
            Self::Named { kind, .. } => kind.is_some(),
            Self::Nth { .. } => false,
            Self::General(step) => step.kind.is_some(),
        }
    }

    #[inline]
    pub fn index(&self) -> StepIndex {
        match self {
            Self::Named { .. } => StepIndex::First,
            Self::Nth { n, .. } => StepIndex::FromStart(*n),
            Self::General(step) => step.index,
        }
    }

    /// Whether a field made for it has no name until one is copied to it.
    pub fn is_nameless(&self) -> bool {
        matches!(self, Self::General(step) if matches!(step.local, NamePart::Any))
    }
}

impl fmt::Debug for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.base.fmt(f)?;
        self.steps.iter().try_for_each(|step| write!(f, ".{step:?}"))
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Named { name, kind } => {
                kind.map_or(Ok(()), |kind| write!(f, "({kind:#010x})"))?;
                match name.parts() {
                    [uri, local] if uri.is_empty() => write!(f, "{local}"),
                    [uri, local] => write!(f, "{{{uri}}}:{local}"),
                }
            }
            &Self::Nth { name, n } => write!(f, "{:?}[{n:?}]", Self::Named { name, kind: None }),
            Self::General(step) => {
                step.kind.map_or(Ok(()), |kind| write!(f, "({kind:?})"))?;
                write!(f, "{:?}:{:?}", step.namespace, step.local)?;
                match step.index {
                    StepIndex::First => Ok(()),
                    StepIndex::Last => write!(f, "[<]"),
                    StepIndex::FromStart(n) => write!(f, "[{n:?}]"),
                    StepIndex::FromEnd(n) => write!(f, "[<{n:?}]"),
                }
            }
        }
    }
}

impl fmt::Debug for NamePart {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Any => f.write_str("*"),
            Self::Fixed(symbol) => f.write_str(&symbol.text()),
            Self::Computed(operand) => write!(f, "{{{operand:?}}}"),
        }
    }
}
