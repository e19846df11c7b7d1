//! What code keeps of its variables: for an EVAL to compile against, and for a prompt to show.

use std::fmt;
use std::sync::Arc;

use esql_grammar::Span;
use esql_grammar::ast::{DeclaredType, Ident, Storage};
use esql_runtime::exception::SourceFile;
use esql_runtime::{Type, Value};

use super::{ChunkId, FieldReg, Operand, Step};

/// What a name stands for.
#[derive(Clone)]
pub enum Binding {
    Scalar {
        slot: Slot,
        data_type: Type,
        role: Role,
    },
    /// A REFERENCE variable, or a name bound by FOR or SELECT.
    Reference(FieldReg),
    /// A ROW variable or a correlation name, which cannot be moved.
    Tree {
        field: FieldReg,
        role: Role,
    },
    /// `InputBody` or `InputProperties`.
    UnderRoot(Step),
}

#[derive(Clone)]
pub enum Slot {
    /// A register or a global.
    Operand(Operand),
    Constant(Value),
    /// The value of a field: for a SHARED scalar, and one that a REFERENCE points at.
    Field(FieldReg),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Variable,
    Constant,
    External,
    /// A constant that also stands for a path step of the same spelling.
    Name,
}

impl Role {
    pub fn of(declared: DeclaredType, storage: Storage) -> Self {
        match (declared, storage) {
            (DeclaredType::Name, _) => Self::Name,
            (_, Storage::External) => Self::External,
            (DeclaredType::Variable(_), _) => Self::Variable,
            (DeclaredType::Constant(_) | DeclaredType::Namespace, _) => Self::Constant,
        }
    }
}

#[derive(Clone, Default)]
pub struct Scope {
    /// Innermost last.
    pub locals: Vec<(Ident, Binding)>,
    /// Inside a SELECT, the row whose columns can be named without its alias.
    pub row: Option<FieldReg>,
}

/// All that the text given to an EVAL can see.
#[derive(Clone)]
pub struct Environment {
    pub routine: ChunkId,
    pub scope: Scope,
    pub top: Mark,
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.scope.locals.iter().map(|(name, _)| &name.text)).finish()
    }
}

/// How many registers of each kind are in use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark {
    pub values: usize,
    pub fields: usize,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub binding: Binding,
}

/// Where a variable is kept.
pub enum Location<'a> {
    Constant(&'a Value),
    Operand(Operand),
    /// A scalar that is the value of a field.
    Cell(FieldReg),
    Field(FieldReg),
}

impl From<&(Ident, Binding)> for Variable {
    fn from((name, binding): &(Ident, Binding)) -> Self {
        Self { name: name.text.clone(), binding: binding.clone() }
    }
}

impl Variable {
    pub fn reference(name: &str) -> Self {
        Self { name: name.to_owned(), binding: Binding::Reference(FieldReg::local(0)) }
    }

    pub fn is_reference(&self) -> bool {
        matches!(self.binding, Binding::Reference(_))
    }

    pub fn location(&self) -> Location<'_> {
        match &self.binding {
            Binding::Scalar { slot: Slot::Constant(value), .. } => Location::Constant(value),
            &Binding::Scalar { slot: Slot::Operand(operand), .. } => Location::Operand(operand),
            &Binding::Scalar { slot: Slot::Field(field), .. } => Location::Cell(field),
            &(Binding::Reference(field) | Binding::Tree { field, .. }) => Location::Field(field),
            Binding::UnderRoot(_) => unreachable!("no declaration makes one"),
        }
    }

    pub fn type_name(&self) -> String {
        match &self.binding {
            Binding::Scalar { role: Role::Name, .. } => "NAME".to_owned(),
            Binding::Scalar { role: Role::Constant, data_type, .. } => format!("CONSTANT {data_type}"),
            Binding::Scalar { role: Role::External, data_type, .. } => format!("EXTERNAL {data_type}"),
            Binding::Scalar { data_type, .. } => data_type.to_string(),
            Binding::Reference(_) => "REFERENCE".to_owned(),
            Binding::Tree { .. } | Binding::UnderRoot(_) => "ROW".to_owned(),
        }
    }
}

/// An EXTERNAL variable.
#[derive(Clone, Debug)]
pub struct External {
    pub name: String,
    pub data_type: Type,
    pub has_default: bool,
    pub file: Arc<SourceFile>,
    pub span: Span,
}
