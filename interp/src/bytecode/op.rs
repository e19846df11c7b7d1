//! The instructions. Each reads all its operands before it writes, and writes nothing if it throws.

use esql_runtime::tree::Position;
use esql_runtime::value::Qualifier;
use esql_runtime::{Exception, Type};
use esql_stdlib::operators::Predicate;

use super::{
    Aggregate, BitStreamClauses, BuiltinCall, CastOp, ChunkId, CopyOp, CreateOp, Divisor, EvalOp, FieldFact, FieldPart,
    FieldPath, FieldReg, JoinOp, JoinSite, LockOp, Operand, Outcomes, Pc, Places, PropagateOp, Reg, ReportOp, SqlPart,
    Step, Truths, Watch,
};

#[derive(Debug)]
#[repr(u8)]
pub enum Op {
    /// `dst = src`
    Move {
        dst: Reg,
        src: Operand,
    },
    /// `dst = src; src = NULL`, so that long text keeps a single owner.
    Take {
        dst: Reg,
        src: Reg,
    },
    /// `global = src`
    SetGlobal {
        global: Operand,
        src: Operand,
    },
    /// `dst = CAST(src AS to)`, as an assignment casts.
    Convert {
        dst: Reg,
        to: Type,
        src: Operand,
    },
    Cast {
        dst: Reg,
        cast: Box<CastOp>,
    },

    Add {
        dst: Reg,
        a: Operand,
        b: Operand,
    },
    Subtract {
        dst: Reg,
        a: Operand,
        b: Operand,
    },
    Multiply {
        dst: Reg,
        a: Operand,
        b: Operand,
    },
    Divide {
        dst: Reg,
        a: Operand,
        b: Operand,
    },
    Negate {
        dst: Reg,
        a: Operand,
    },
    /// The same operators, where the operands are declared INTEGER.
    AddIntegers {
        dst: Reg,
        a: Reg,
        b: Reg,
    },
    SubtractIntegers {
        dst: Reg,
        a: Reg,
        b: Reg,
    },
    MultiplyIntegers {
        dst: Reg,
        a: Reg,
        b: Reg,
    },
    AddConstant {
        dst: Reg,
        a: Reg,
        b: i64,
    },
    MultiplyConstant {
        dst: Reg,
        a: Reg,
        b: i64,
    },
    /// `dst = a * b + plus`
    MultiplyAdd {
        dst: Reg,
        a: Reg,
        plus: Operand,
        b: i64,
    },
    DivideConstant {
        dst: Reg,
        a: Reg,
        b: Divisor,
    },
    /// `dst = MOD(a, b)`
    ModConstant {
        dst: Reg,
        a: Reg,
        b: Divisor,
    },
    /// `dst = (a - b) qualifier`
    Difference {
        dst: Reg,
        qualifier: Qualifier,
        a: Operand,
        b: Operand,
    },

    /// `dst = parts[0] || parts[1] || ...`
    Concatenate {
        dst: Reg,
        parts: Box<[Operand]>,
    },
    /// `variable = variable || parts[0] || ...`, in place.
    Append {
        variable: Operand,
        parts: Box<[Operand]>,
    },
    /// `dst = LENGTH(a)`, where `a` is declared CHARACTER. The next is alike.
    Length {
        dst: Reg,
        a: Operand,
    },
    Substring {
        dst: Reg,
        source: Operand,
        from: Operand,
        length: Operand,
    },
    /// `dst = SUBSTRING(source FROM at FOR 1)`
    CharacterAt {
        dst: Reg,
        source: Reg,
        at: Reg,
    },
    /// `dst = POSITION(wanted IN source)`, for a constant alphabet: `places` has the answer for each ASCII character.
    PositionAmong {
        dst: Reg,
        wanted: Reg,
        source: Operand,
        places: Box<Places>,
    },
    Builtin {
        dst: Reg,
        call: Box<BuiltinCall>,
    },

    /// `dst =` whether comparing `a` with `b` has one of the outcomes; NULL if either is.
    Compare {
        dst: Reg,
        test: Outcomes,
        a: Operand,
        b: Operand,
    },
    Not {
        dst: Reg,
        a: Operand,
    },
    /// Three-valued AND. The code before it has already skipped `b` if `a` settles the answer.
    And {
        dst: Reg,
        a: Operand,
        b: Operand,
    },
    Or {
        dst: Reg,
        a: Operand,
        b: Operand,
    },
    Is {
        dst: Reg,
        test: Predicate,
        a: Operand,
    },
    Like {
        dst: Reg,
        a: Operand,
        pattern: Operand,
        escape: Option<Operand>,
    },
    /// Takes `src` into the running result of an aggregate, unless it is NULL.
    Accumulate {
        result: Reg,
        how: Aggregate,
        src: Operand,
    },

    Jump {
        to: Pc,
    },
    /// `if cond is one of on { pc = to }`
    JumpIf {
        on: Truths,
        cond: Operand,
        to: Pc,
    },
    /// `if (a IS NULL) = null { pc = to }`
    JumpIfNull {
        null: bool,
        a: Operand,
        to: Pc,
    },
    /// `if comparing a with b has one of the outcomes { pc = to }`
    Branch {
        on: Outcomes,
        a: Operand,
        b: Operand,
        to: Pc,
    },
    BranchIntegers {
        on: Outcomes,
        a: Reg,
        b: Reg,
        to: Pc,
    },
    BranchConstant {
        on: Outcomes,
        a: Reg,
        to: Pc,
        b: i64,
    },
    /// As `BranchIntegers`, comparing `a` with `LENGTH(text)`.
    BranchLength {
        on: Outcomes,
        a: Reg,
        text: Reg,
        to: Pc,
    },
    /// `if field refers to nothing { pc = to }`
    JumpIfMissing {
        field: FieldReg,
        to: Pc,
    },

    /// Starts a frame at the registers `values` and `fields`, which hold the arguments. The result goes to `dst`.
    Call {
        dst: Reg,
        values: Reg,
        fields: FieldReg,
        routine: ChunkId,
    },
    Return {
        value: Operand,
    },
    /// Compiles text and runs it in this frame.
    Eval {
        dst: Reg,
        eval: Box<EvalOp>,
    },
    /// Takes the lock of a BEGIN ATOMIC block.
    Lock(Box<LockOp>),
    /// Ends the innermost ATOMIC block or handler.
    Close,
    /// Ends a CONTINUE handler, and goes on after the statement that failed.
    Resume,
    Resignal,
    Throw(Box<ReportOp>),
    /// Throws what the compiler already knows will go wrong here.
    Fail(Box<Exception>),
    Log {
        user_trace: bool,
        exception: bool,
        full: bool,
        report: Box<ReportOp>,
    },
    Propagate(Box<PropagateOp>),
    Database(Box<super::DatabaseOp>),
    Method(Box<super::MethodOp>),
    /// `dst =` SQLSTATE or one of its kin.
    SqlStatus {
        dst: Reg,
        part: SqlPart,
    },
    /// `dst =` a broker property.
    Property {
        dst: Reg,
        name: &'static str,
    },
    /// `if the host has a value for the EXTERNAL variable { dst = it; pc = to }`
    External {
        dst: Reg,
        name: Operand,
        to: Pc,
    },
    /// `if the SHARED variable has its first value { dst = its field; pc = to }`
    FindShared {
        dst: FieldReg,
        variable: ChunkId,
        to: Pc,
    },
    /// Moves the loose field in `field` to the shared tree, as the first value of the variable.
    Share {
        field: FieldReg,
        variable: ChunkId,
    },
    /// Tells the host what is happening at this instruction's place in the source.
    Observe(Watch),

    /// `dst =` the value at `path`, or NULL.
    Read {
        dst: Reg,
        path: FieldPath,
    },
    /// `dst =` the field at `path`, or nothing.
    Find {
        dst: FieldReg,
        path: FieldPath,
    },
    /// As `Find`, but where the field is missing `dst` is the path's base, and LASTMOVE is FALSE.
    Point {
        dst: FieldReg,
        path: FieldPath,
    },
    /// `dst =` the field at `path`, which is created if need be.
    Make {
        dst: FieldReg,
        path: FieldPath,
    },
    /// `dst = src`, with its LASTMOVE.
    MoveField {
        dst: FieldReg,
        src: FieldReg,
    },
    /// `SET path = src`, for a scalar. NULL removes the field.
    Store {
        src: Operand,
        path: Box<FieldPath>,
    },
    /// `SET path = src`, for a field. If `src` refers to nothing, the field at `path` is removed.
    Copy {
        src: FieldReg,
        take_name: bool,
        path: Box<FieldPath>,
    },
    /// `Find` and `Copy` in one.
    CopyPath(Box<CopyOp>),
    /// `SET path = path || parts[0] || ...`, in place.
    AppendToField(Box<(FieldPath, Box<[Operand]>)>),
    SetPart {
        field: FieldReg,
        part: FieldPart,
        src: Operand,
    },
    Inspect {
        dst: Reg,
        what: FieldFact,
        field: FieldReg,
    },
    SameField {
        dst: Reg,
        a: FieldReg,
        b: FieldReg,
    },
    /// `dst =` how many children of `parent` match `step`.
    Count {
        dst: Reg,
        parent: FieldReg,
        step: Step,
    },
    /// MOVE in a direction, to the nearest field that matches.
    Seek {
        field: FieldReg,
        position: Position,
        step: Step,
    },
    /// MOVE in a direction with REPEAT.
    SeekAlike {
        field: FieldReg,
        position: Position,
        same_type: bool,
        same_name: bool,
    },
    SeekParent {
        field: FieldReg,
    },
    /// Starts a loop over the children of the field at `path`. It takes `LOOP_REGISTERS` from `state` on.
    StartLoop {
        state: FieldReg,
        path: FieldPath,
    },
    /// `if another child matches step { state = it; pc = to }`
    Next {
        state: FieldReg,
        to: Pc,
        step: Step,
    },
    Create(Box<CreateOp>),
    /// As `Make`, but the last step is a name, and always makes a new last child: the commonest CREATE.
    AddChild {
        dst: FieldReg,
        path: FieldPath,
    },
    /// Deletes the field, or its neighbour at `position`.
    Delete {
        field: FieldReg,
        position: Option<Position>,
    },
    Detach {
        field: FieldReg,
    },
    Attach {
        field: FieldReg,
        anchor: FieldReg,
        position: Position,
    },
    AsBitStream {
        dst: Reg,
        field: FieldReg,
        clauses: Box<BitStreamClauses>,
    },

    /// `dst =` a new, empty tree with no parser.
    NewRow {
        dst: FieldReg,
    },
    /// `dst =` a loose field with the type and parser of `like`, in which a row or list is built.
    NewHolder {
        dst: FieldReg,
        like: FieldReg,
    },
    /// `dst =` a new last child of `parent`, named by `step`.
    AddMember {
        dst: FieldReg,
        parent: FieldReg,
        step: Step,
    },
    /// Adds to `parent` a copy of each child of `src`.
    AddChildren {
        parent: FieldReg,
        src: FieldReg,
    },
    /// Replaces the content of `target` by that of `holder`.
    Adopt {
        target: FieldReg,
        holder: FieldReg,
    },
    /// Replaces the children of `parent` that match `step` by those of `holder`.
    Splice {
        parent: FieldReg,
        holder: FieldReg,
        step: Step,
    },
    /// `dst =` whether the children of `a` and `b` are equal, by value and, for rows, by name.
    CompareChildren {
        dst: Reg,
        by_name: bool,
        a: FieldReg,
        b: FieldReg,
    },

    /// Decides how the loop at `join.state` finds the rows whose key equals `join.probe`: goes to `scan` to try them
    /// all, goes to `to` with the index's first candidate, or falls through to the code that builds the index.
    StartJoin {
        to: Pc,
        scan: Pc,
        join: Box<JoinOp>,
    },
    /// Adds the current row of the loop to the index being built.
    AddJoinKey {
        site: JoinSite,
        state: FieldReg,
        key: Operand,
    },
    /// Marks the index as complete, and rewinds the loop.
    SealJoin {
        site: JoinSite,
        state: FieldReg,
    },
    /// As `Next`, over the index's candidates unless `join.position` is NULL.
    NextJoined {
        to: Pc,
        join: Box<JoinOp>,
    },
}

const _: () = assert!(size_of::<Op>() <= 32);

/// A loop's registers: the row that ESQL sees, the parent, the loop's own hold on the row, and the row before it.
pub const LOOP_REGISTERS: usize = 4;

impl Op {
    /// The register that gets the result, if writing it is all that the instruction does to registers.
    pub fn result_mut(&mut self) -> Option<&mut Reg> {
        use Op::*;
        match self {
            Move { dst, .. }
            | Convert { dst, .. }
            | Cast { dst, .. }
            | Add { dst, .. }
            | Subtract { dst, .. }
            | Multiply { dst, .. }
            | Divide { dst, .. }
            | Negate { dst, .. }
            | AddIntegers { dst, .. }
            | SubtractIntegers { dst, .. }
            | MultiplyIntegers { dst, .. }
            | AddConstant { dst, .. }
            | MultiplyConstant { dst, .. }
            | DivideConstant { dst, .. }
            | ModConstant { dst, .. }
            | Concatenate { dst, .. }
            | Length { dst, .. }
            | Substring { dst, .. }
            | CharacterAt { dst, .. }
            | PositionAmong { dst, .. }
            | MultiplyAdd { dst, .. }
            | Builtin { dst, .. }
            | Compare { dst, .. }
            | Not { dst, .. }
            | Call { dst, .. }
            | Read { dst, .. }
            | Inspect { dst, .. }
            | Count { dst, .. }
            | AsBitStream { dst, .. } => Some(dst),
            _ => None,
        }
    }

    /// Visits the places that the instruction can jump to.
    pub fn for_each_target(&mut self, mut visit: impl FnMut(&mut Pc)) {
        use Op::*;
        match self {
            Jump { to }
            | JumpIf { to, .. }
            | JumpIfNull { to, .. }
            | Branch { to, .. }
            | BranchIntegers { to, .. }
            | BranchConstant { to, .. }
            | BranchLength { to, .. }
            | JumpIfMissing { to, .. }
            | External { to, .. }
            | FindShared { to, .. }
            | Next { to, .. }
            | NextJoined { to, .. } => visit(to),
            StartJoin { to, scan, .. } => [to, scan].into_iter().for_each(visit),
            Lock(lock) => [&mut lock.covers.start, &mut lock.covers.end].into_iter().for_each(visit),
            _ => {}
        }
    }
}
