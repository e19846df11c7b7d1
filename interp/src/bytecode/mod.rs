//! The bytecode. A routine is one [`Chunk`] of instructions over two files of registers: values, and references to
//! fields.
//!
//! A call does not copy its arguments: the caller computes them into its topmost registers, where the callee's frame
//! then begins.

mod arguments;
mod database;
mod op;
mod scope;
mod step;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use esql_grammar::Span;
use esql_runtime::Value;
use esql_runtime::exception::{SourceFile, SourcePlace};

pub use arguments::*;
pub use database::*;
pub use op::*;
pub use scope::*;
pub use step::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ChunkId(pub u32);

pub type Pc = u32;

pub struct Chunk {
    /// `schema.Module.Routine`
    pub name: Arc<str>,
    pub file: Arc<SourceFile>,
    pub code: Vec<Op>,
    /// The source of each instruction.
    pub spans: Vec<Span>,
    pub constants: Vec<Value>,
    /// In the order in which they are tried.
    pub handlers: Vec<Handler>,
    pub registers: usize,
    pub references: usize,
    /// The first registers, which the caller reads back. The rest are cleared on return.
    pub kept_registers: usize,
    /// The routines that it calls, and the initialisers of the globals that it names.
    pub uses: Vec<ChunkId>,
    pub externals: Vec<External>,
    pub is_initialiser: bool,
    pub has_eval: bool,
    /// In observed code, the local variables that can be named from each of these places on.
    pub scopes: Vec<(Pc, Vec<Variable>)>,
}

pub struct Handler {
    pub covers: Range<Pc>,
    pub body: Range<Pc>,
    /// Empty for the compiler's own handlers, which catch anything.
    pub states: Vec<StateTest>,
    /// For a CONTINUE handler, the end of each statement of its scope.
    pub resume_at: Vec<Pc>,
}

pub enum StateTest {
    Equals(Value),
    Like { pattern: Value, escape: Option<Value> },
}

impl Chunk {
    pub fn place(&self, pc: usize) -> SourcePlace {
        SourcePlace { file: self.file.clone(), span: self.spans[pc].range(), routine: self.name.clone() }
    }
}

impl fmt::Display for Chunk {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", self.name)?;
        for (index, constant) in self.constants.iter().enumerate() {
            writeln!(f, "  k{index} = {}", constant.literal())?;
        }
        for (pc, (op, span)) in self.code.iter().zip(&self.spans).enumerate() {
            writeln!(f, "  {pc:4}  line {:<4} {op:?}", self.file.line_and_column(span.start as usize).0)?;
        }
        self.handlers
            .iter()
            .try_for_each(|handler| writeln!(f, "  handler {:?} for {:?}", handler.body, handler.covers))
    }
}

/// A value register of the current frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Reg(pub u16);

/// A value that an instruction reads: a register, a constant or a global variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Operand(u32);

pub enum OperandKind {
    Register(Reg),
    Constant(usize),
    Global(usize),
}

impl Operand {
    const CONSTANT: u32 = 1 << 31;
    const GLOBAL: u32 = 1 << 30;

    pub fn constant(index: usize) -> Self {
        Self(Self::CONSTANT | index as u32)
    }

    pub fn global(index: usize) -> Self {
        Self(Self::GLOBAL | index as u32)
    }

    #[inline(always)]
    pub fn kind(self) -> OperandKind {
        if self.0 < Self::GLOBAL {
            OperandKind::Register(Reg(self.0 as u16))
        } else if self.0 >= Self::CONSTANT {
            OperandKind::Constant((self.0 - Self::CONSTANT) as usize)
        } else {
            OperandKind::Global((self.0 - Self::GLOBAL) as usize)
        }
    }

    pub fn register(self) -> Option<Reg> {
        if let OperandKind::Register(register) = self.kind() { Some(register) } else { None }
    }
}

impl From<Reg> for Operand {
    fn from(register: Reg) -> Self {
        Self(register.0.into())
    }
}

/// A register that refers to a field: one of the current frame, or a global one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FieldReg(u16);

impl FieldReg {
    /// How many there can be of either kind.
    pub const LIMIT: usize = 1 << 15;

    pub const INPUT_ROOT: Self = Self::global(0);
    pub const INPUT_LOCAL_ENVIRONMENT: Self = Self::global(1);
    pub const ENVIRONMENT: Self = Self::global(2);
    pub const INPUT_EXCEPTION_LIST: Self = Self::global(3);
    pub const OUTPUT_ROOT: Self = Self::global(4);
    pub const OUTPUT_LOCAL_ENVIRONMENT: Self = Self::global(5);
    pub const OUTPUT_EXCEPTION_LIST: Self = Self::global(6);
    /// The first global registers hold the correlation names.
    pub const CORRELATION_NAMES: usize = 7;

    pub const fn local(index: usize) -> Self {
        Self((index % Self::LIMIT) as u16)
    }

    pub const fn global(index: usize) -> Self {
        Self((Self::LIMIT + index % Self::LIMIT) as u16)
    }

    #[inline(always)]
    pub fn is_global(self) -> bool {
        usize::from(self.0) >= Self::LIMIT
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        usize::from(self.0) % Self::LIMIT
    }

    #[inline(always)]
    pub fn plus(self, offset: u16) -> Self {
        Self(self.0 + offset)
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "r{}", self.0)
    }
}

impl fmt::Debug for Operand {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kind() {
            OperandKind::Register(register) => register.fmt(f),
            OperandKind::Constant(index) => write!(f, "k{index}"),
            OperandKind::Global(index) => write!(f, "g{index}"),
        }
    }
}

impl fmt::Debug for FieldReg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const NAMES: [&str; FieldReg::CORRELATION_NAMES] = [
            "InputRoot",
            "InputLocalEnvironment",
            "Environment",
            "InputExceptionList",
            "OutputRoot",
            "OutputLocalEnvironment",
            "OutputExceptionList",
        ];
        match (self.is_global(), NAMES.get(self.index())) {
            (true, Some(name)) => f.write_str(name),
            (true, None) => write!(f, "gf{}", self.index()),
            (false, _) => write!(f, "f{}", self.index()),
        }
    }
}

/// The outcomes of a comparison for which a test holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Outcomes(u8);

impl Outcomes {
    pub const LESS: Self = Self(1);
    pub const EQUAL: Self = Self(2);
    pub const GREATER: Self = Self(4);
    /// An operand is NULL.
    pub const UNKNOWN: Self = Self(8);
    pub const UNEQUAL: Self = Self::LESS.or(Self::GREATER);

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The outcomes that make the test FALSE.
    pub fn negated(self) -> Self {
        Self(!self.0 & 7)
    }

    /// The same test with its operands swapped.
    pub fn mirrored(self) -> Self {
        Self(self.0 & 10 | (self.0 & 1) << 2 | (self.0 & 4) >> 2)
    }

    /// Whether only equality matters, which is quicker to find than an order.
    #[inline(always)]
    pub fn ignores_order(self) -> bool {
        matches!(self.0 & 5, 0 | 5)
    }

    #[inline(always)]
    pub fn holds_between(self, a: i64, b: i64) -> bool {
        self.0 >> (u8::from(a >= b) + u8::from(a > b)) & 1 != 0
    }

    #[inline(always)]
    pub fn holds(self, outcome: Option<std::cmp::Ordering>) -> bool {
        self.0 >> outcome.map_or(3, |order| order as i8 + 1) & 1 != 0
    }
}

impl fmt::Debug for Outcomes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        "<=>?"
            .chars()
            .enumerate()
            .filter(|(bit, _)| self.0 >> bit & 1 != 0)
            .try_for_each(|(_, sign)| write!(f, "{sign}"))
    }
}

/// A set of the three truth values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Truths {
    pub on_true: bool,
    pub on_false: bool,
    pub on_unknown: bool,
}

impl Truths {
    pub const TRUE: Self = Self { on_true: true, on_false: false, on_unknown: false };
    pub const FALSE: Self = Self::TRUE.negated();
    pub const NOT_TRUE: Self = Self::TRUE.others();

    /// The same set, of a condition under NOT.
    pub const fn negated(self) -> Self {
        Self { on_true: self.on_false, on_false: self.on_true, ..self }
    }

    pub const fn others(self) -> Self {
        Self { on_true: !self.on_true, on_false: !self.on_false, on_unknown: !self.on_unknown }
    }

    #[inline(always)]
    pub fn holds(self, truth: Option<bool>) -> bool {
        match truth {
            Some(true) => self.on_true,
            Some(false) => self.on_false,
            None => self.on_unknown,
        }
    }
}
