//! What instructions carry besides registers: their options, constants and boxed arguments.

use std::ops::Range;
use std::sync::Arc;

pub use esql_grammar::ast::FieldPart;
use esql_runtime::tree::Position;
use esql_stdlib::{Builtin, Cast};

use super::{ChunkId, Environment, FieldPath, FieldReg, Operand, Pc, Reg, Step};

/// What an `Observe` tells. See [`crate::Observation`].
#[derive(Debug)]
pub enum Watch {
    Statement,
    Branch(u32),
    Handler,
    Value(Access, Operand),
    Field { access: Access, is_list: bool, path: Box<FieldPath> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Set,
    Create,
    /// A reference has been declared or moved.
    Move,
    /// The same, but it did not get there: LASTMOVE is FALSE.
    FailedMove,
}

/// A constant above 1, ready to divide by. A processor's own division takes several times as long.
#[derive(Clone, Copy)]
pub struct Divisor {
    value: i64,
    /// `2^64 / value`, rounded up.
    reciprocal: u64,
}

impl Divisor {
    pub fn new(value: i64) -> Option<Self> {
        (value > 1).then(|| Self { value, reciprocal: u64::MAX / value as u64 + 1 })
    }

    pub fn value(self) -> i64 {
        self.value
    }

    /// `None` for a negative dividend.
    #[inline(always)]
    pub fn divide(self, dividend: i64) -> Option<i64> {
        // The estimate is exact while both numbers fit 32 bits ("Faster Remainder by Direct Computation").
        if (dividend | self.value) as u64 >> 32 == 0 {
            return Some(((u128::from(self.reciprocal) * dividend as u128) >> 64) as i64);
        }
        u64::try_from(dividend).ok()?.checked_div(self.value as u64).map(|quotient| quotient as i64)
    }

    #[inline(always)]
    pub fn remainder(self, dividend: i64) -> Option<i64> {
        self.divide(dividend).map(|quotient| dividend - quotient * self.value)
    }
}

impl std::fmt::Debug for Divisor {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.value.fmt(f)
    }
}

/// For each ASCII character, its position in an alphabet, or 0.
pub struct Places(pub [u8; 128]);

impl std::fmt::Debug for Places {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("..")
    }
}

#[derive(Debug)]
pub struct CopyOp {
    pub target: FieldPath,
    pub source: FieldPath,
    pub take_name: bool,
}

#[derive(Debug)]
pub struct BuiltinCall {
    pub builtin: &'static Builtin,
    pub arguments: Box<[Operand]>,
}

#[derive(Debug)]
pub struct CastOp {
    pub cast: Cast,
    pub sources: Box<[Operand]>,
    pub ccsid: Option<Operand>,
    pub encoding: Option<Operand>,
    pub format: Option<Operand>,
    pub default: Option<Operand>,
}

#[derive(Debug)]
pub struct EvalOp {
    pub text: Operand,
    pub form: EvalForm,
    /// What the text can see.
    pub environment: Environment,
}

#[derive(Clone, Debug)]
pub enum EvalForm {
    Statements,
    Value,
    /// The expression is assigned to a field, so it may be a row or a list.
    Assigned(Target),
}

/// The fields that an assignment gives content to.
#[derive(Clone, Debug)]
pub struct Target {
    pub path: FieldPath,
    /// The path ends with `[]`.
    pub is_list: bool,
    /// The field has no name of its own, so it takes that of a field copied to it.
    pub takes_name: bool,
}

impl Target {
    pub fn new(path: FieldPath, is_list: bool) -> Self {
        Self { takes_name: path.steps.last().is_some_and(Step::is_nameless), is_list, path }
    }

    pub fn one(path: FieldPath) -> Self {
        Self::new(path, false)
    }

    /// A field just added to a list.
    pub fn member(field: FieldReg, takes_name: bool) -> Self {
        Self { path: field.into(), is_list: false, takes_name }
    }
}

#[derive(Debug)]
pub struct LockOp {
    pub name: Arc<str>,
    pub covers: Range<Pc>,
}

#[derive(Debug)]
pub struct ReportOp {
    pub severity: Option<Operand>,
    pub catalog: Option<Operand>,
    pub number: Option<Operand>,
    pub values: Box<[Operand]>,
}

#[derive(Debug)]
pub struct PropagateOp {
    pub terminal: Option<Operand>,
    pub label: Option<Operand>,
    /// Each overrides the node's compute mode.
    pub message: Option<FieldReg>,
    pub local_environment: Option<FieldReg>,
    pub exception_list: Option<FieldReg>,
    pub clear: bool,
}

#[derive(Debug)]
pub struct CreateOp {
    /// Gets the field.
    pub dst: FieldReg,
    pub anchor: FieldReg,
    /// `None` for CREATE FIELD, whose clauses apply to the anchor itself.
    pub position: Option<Position>,
    pub domain: Option<Operand>,
    /// The field's type, namespace and name; what it leaves open is left as it is.
    pub identity: Step,
    /// A field whose type and name are taken instead: the anchor for REPEAT, or the source of FROM.
    pub like: Option<FieldReg>,
    pub value: Option<Operand>,
    pub parse: Option<(Operand, BitStreamClauses)>,
}

#[derive(Debug, Default)]
pub struct BitStreamClauses {
    pub encoding: Option<Operand>,
    pub ccsid: Option<Operand>,
    pub set: Option<Operand>,
    pub message_type: Option<Operand>,
    pub format: Option<Operand>,
    pub options: Option<Operand>,
}

/// One equality in the WHERE of one SELECT.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JoinSite(pub ChunkId, pub u32);

#[derive(Clone, Debug)]
pub struct JoinOp {
    pub site: JoinSite,
    pub state: FieldReg,
    pub step: Step,
    pub probe: Operand,
    pub position: Reg,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Count,
    Sum,
    Minimum,
    Maximum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SqlPart {
    State,
    Code,
    NativeError,
    ErrorText,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldFact {
    Name,
    Namespace,
    Type,
    LastMove,
}
