//! The syntax tree.
//!
//! Names are kept as written; nothing here is resolved. No tree that the parser returns is deeper than
//! [`MAX_EXPRESSION_DEPTH`](crate::MAX_EXPRESSION_DEPTH) expressions inside [`MAX_NESTING`](crate::MAX_NESTING) blocks.

/// A range of bytes in the text that was parsed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub const fn new(start: u32, end: u32) -> Span {
        Span { start, end }
    }

    /// From the start of `self` to the end of `last`.
    pub const fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }

    pub const fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A name in its own case, without any double quotes.
#[derive(Clone, Debug)]
pub struct Ident {
    pub text: String,
    pub span: Span,
}

/// A dotted name, such as a schema's. Never empty. The default schema in a PATH, `""`, is one empty part.
#[derive(Clone, Debug)]
pub struct DottedName {
    pub parts: Vec<Ident>,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub struct File {
    pub schema: Option<DottedName>,
    pub path: Vec<DottedName>,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug)]
pub enum Item {
    Module(Module),
    Routine(Routine),
    /// In a file or a module this is always a [`StatementKind::Declare`]. The REPL takes any statement.
    Statement(Statement),
}

#[derive(Clone, Debug)]
pub struct Module {
    pub kind: ModuleKind,
    pub name: Ident,
    /// Routines and declarations; never another module.
    pub items: Vec<Item>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModuleKind {
    Compute,
    Filter,
    Database,
    DatabaseEvent,
}

#[derive(Clone, Debug)]
pub struct Routine {
    pub kind: RoutineKind,
    pub name: Ident,
    pub parameters: Vec<Parameter>,
    pub returns: Option<DataType>,
    pub returns_not_null: bool,
    /// `Esql` where no LANGUAGE is written, whatever the body.
    pub language: Language,
    pub result_sets: u32,
    pub body: RoutineBody,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoutineKind {
    Function,
    Procedure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Esql,
    Database,
    Java,
    /// `.NET` or `CLR`.
    DotNet,
}

#[derive(Clone, Debug)]
pub enum RoutineBody {
    Statement(Box<Statement>),
    /// `EXTERNAL NAME name`, then pairs such as `CLASSLOADER "x"` or `ASSEMBLY "y"`, the first word in upper case.
    External {
        name: Ident,
        options: Vec<(&'static str, Ident)>,
    },
}

#[derive(Clone, Debug)]
pub struct Parameter {
    /// `None` where it is left out, which means IN.
    pub direction: Option<Direction>,
    pub name: Ident,
    pub declared: DeclaredType,
    pub not_null: bool,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    In,
    Out,
    InOut,
}

/// What follows the name in a declaration or a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeclaredType {
    Variable(DataType),
    Constant(DataType),
    Namespace,
    Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataType {
    Boolean,
    Integer,
    Float,
    /// With precision and scale only in a CAST.
    Decimal(Option<(u32, u32)>),
    Character,
    Blob,
    Bit,
    Date,
    Time,
    Timestamp,
    GmtTime,
    GmtTimestamp,
    Interval(Option<Qualifier>),
    Row,
    Reference,
}

/// `DAY TO SECOND`; a lone `DAY` has `first == last`. Both are of one family, and `first <= last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Qualifier {
    pub first: IntervalField,
    pub last: IntervalField,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum IntervalField {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

pub type Block = Vec<Statement>;

/// The span leaves out the closing `;`.
#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Declare(Declare),
    /// `DECLARE CONTINUE|EXIT HANDLER FOR states body`
    Handler {
        exit: bool,
        states: Vec<SqlState>,
        body: Box<Statement>,
    },
    Set {
        target: Path,
        part: Option<FieldPart>,
        value: Expr,
    },
    Create(Box<Create>),
    /// `DELETE FIELD target` has no relation.
    Delete {
        relation: Option<Relation>,
        target: Path,
    },
    Detach(Path),
    Attach {
        source: Path,
        target: Path,
        relation: Relation,
    },
    Move {
        reference: Ident,
        to: MoveTarget,
    },
    Begin {
        label: Option<Ident>,
        atomic: bool,
        body: Block,
    },
    /// One branch for the IF and one for each ELSEIF.
    If {
        branches: Vec<Branch<Block>>,
        otherwise: Option<Block>,
    },
    Case(Case<Block>),
    While {
        label: Option<Ident>,
        condition: Expr,
        body: Block,
    },
    Repeat {
        label: Option<Ident>,
        body: Block,
        until: Expr,
    },
    Loop {
        label: Option<Ident>,
        body: Block,
    },
    For {
        variable: Ident,
        source: Path,
        body: Block,
    },
    Leave(Ident),
    Iterate(Ident),
    Return(Option<Expr>),
    Call(Box<CallStatement>),
    Eval(Expr),
    Propagate(Box<Propagate>),
    Throw(Box<Report>),
    /// `LOG EVENT` or `LOG USER TRACE`, then `[[FULL] EXCEPTION]`.
    Log {
        user_trace: bool,
        exception: bool,
        full: bool,
        report: Box<Report>,
    },
    Resignal,
    Insert {
        table: Path,
        columns: Vec<Ident>,
        values: Vec<Expr>,
    },
    Update {
        table: Source,
        assignments: Vec<(Ident, Expr)>,
        filter: Option<Expr>,
    },
    DeleteFrom {
        table: Source,
        filter: Option<Expr>,
    },
    Passthru(Box<Passthru>),
    Commit,
    Rollback,
}

#[derive(Clone, Debug)]
pub struct Declare {
    pub names: Vec<Ident>,
    pub storage: Storage,
    pub declared: DeclaredType,
    /// For `REFERENCE TO x` this is an [`ExprKind::Path`], or else a call of a CONTEXT function.
    pub initial: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Normal,
    Shared,
    External,
}

/// `SQLSTATE [VALUE] 'text'`, or `SQLSTATE LIKE 'text' [ESCAPE 'c']`.
#[derive(Clone, Debug)]
pub struct SqlState {
    pub like: bool,
    pub text: String,
    pub escape: Option<String>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldPart {
    Type,
    Namespace,
    Name,
    Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    FirstChild,
    LastChild,
    PreviousSibling,
    NextSibling,
}

/// The parser has checked that the clauses go together: at most one of `repeat`, `identity`, `from`, `parse` and
/// the group TYPE, NAMESPACE, NAME; no VALUE with `from` or `parse`; no PARSE with FIELD; REPEAT only for a sibling.
#[derive(Clone, Debug)]
pub struct Create {
    /// `CREATE FIELD` has none.
    pub relation: Option<Relation>,
    pub target: Path,
    pub alias: Option<Ident>,
    pub domain: Option<Expr>,
    pub repeat: bool,
    pub field_type: Option<Expr>,
    pub namespace: Option<Expr>,
    pub name: Option<Expr>,
    pub identity: Option<Step>,
    pub value: Option<Expr>,
    pub from: Option<Path>,
    pub parse: Option<Box<BitStream>>,
}

/// The arguments of PARSE or ASBITSTREAM, whether given by name or by position.
#[derive(Clone, Debug)]
pub struct BitStream {
    pub subject: Expr,
    pub encoding: Option<Expr>,
    pub ccsid: Option<Expr>,
    pub set: Option<Expr>,
    pub message_type: Option<Expr>,
    pub format: Option<Expr>,
    pub options: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum MoveTarget {
    To(Path),
    Parent,
    Relative(Relation, Box<MoveFilter>),
}

/// At most one of `identity`, the two REPEAT flags and the group TYPE, NAMESPACE, NAME is present.
#[derive(Clone, Debug, Default)]
pub struct MoveFilter {
    pub field_type: Option<Expr>,
    pub namespace: Option<Expr>,
    /// `NAMESPACE *`
    pub any_namespace: bool,
    pub name: Option<Expr>,
    pub identity: Option<Step>,
    pub repeat_type: bool,
    pub repeat_name: bool,
}

/// `WHEN test THEN result`, or a branch of an IF.
#[derive(Clone, Debug)]
pub struct Branch<T> {
    pub test: Expr,
    pub result: T,
}

/// A CASE statement (of blocks) or expression (of expressions). It has at least one branch.
#[derive(Clone, Debug)]
pub struct Case<T> {
    pub subject: Option<Expr>,
    pub branches: Vec<Branch<T>>,
    pub otherwise: Option<T>,
}

#[derive(Clone, Debug)]
pub struct CallStatement {
    pub call: Call,
    /// `IN Database[.source].schema`
    pub database: Option<Path>,
    pub external_schema: Option<Expr>,
    pub into: Option<Path>,
}

#[derive(Clone, Debug, Default)]
pub struct Propagate {
    /// Never together with `label`.
    pub terminal: Option<Expr>,
    pub label: Option<Expr>,
    pub environment: Option<Expr>,
    pub message: Option<Expr>,
    pub exception: Option<Expr>,
    pub finalize_none: bool,
    pub delete_none: bool,
}

/// The clauses that THROW and LOG share.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub severity: Option<Expr>,
    pub catalog: Option<Expr>,
    pub message: Option<Expr>,
    pub values: Vec<Expr>,
}

/// `PASSTHRU sql TO database VALUES (values)`, or the older `PASSTHRU(sql, values)`.
#[derive(Clone, Debug)]
pub struct Passthru {
    pub sql: Expr,
    pub database: Option<Path>,
    pub values: Vec<Expr>,
}

/// Build one with [`Expr::new`]. Brackets leave no node.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The number of expressions on the longest way down from here, this one included.
    pub depth: u32,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Literal(Literal),
    /// A variable, a constant, a field reference, or a function without brackets such as `CURRENT_DATE`.
    Path(Path),
    Call(Box<Call>),
    /// A built-in with keywords between its arguments, which are given here by position:
    ///
    /// | `function` | `args` |
    /// | --- | --- |
    /// | `SUBSTRING FROM`, `SUBSTRING BEFORE`, `SUBSTRING AFTER` | source, start or marker, \[length] |
    /// | `POSITION IN` | sought, source, \[from, \[repeat]] |
    /// | `POSITION REPEAT` (REPEAT with no FROM) | sought, source, repeat |
    /// | `OVERLAY PLACING` | source, replacement, from, \[length] |
    /// | `TRIM LEADING`, `TRIM TRAILING`, `TRIM BOTH` | source, \[character] |
    /// | `ROUND MODE` | number, places, the mode as an upper-case string |
    /// | `EXTRACT FROM` | the field as an upper-case string, source |
    /// | `CONTEXTREFERENCE` | pairs of a clause word, as an upper-case string, and its value |
    /// | `CONTEXT FIELD` | the call in `CONTEXTINVOCATIONNODE().a.b`, then each step as written, as a string |
    ///
    /// With no keyword inside, as in `TRIM(s)` or `ROUND(x, 2)`, it is an ordinary [`ExprKind::Call`].
    Special {
        function: &'static str,
        args: Vec<Expr>,
    },
    Unary(UnaryOperator, Box<Expr>),
    Binary(BinaryOperator, Box<Expr>, Box<Expr>),
    /// `(left - right) qualifier`
    Difference {
        left: Box<Expr>,
        right: Box<Expr>,
        qualifier: Qualifier,
    },
    Between {
        negated: bool,
        symmetric: bool,
        value: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
    },
    In {
        negated: bool,
        value: Box<Expr>,
        list: Vec<Expr>,
    },
    Like {
        negated: bool,
        value: Box<Expr>,
        pattern: Box<Expr>,
        escape: Option<Box<Expr>>,
    },
    Is {
        negated: bool,
        value: Box<Expr>,
        test: IsTest,
    },
    Cast(Box<Cast>),
    Case(Box<Case<Expr>>),
    Select(Box<Select>),
    Row(Vec<Column>),
    List(Vec<Expr>),
    /// `FOR ALL`, or `FOR ANY` and `FOR SOME`. A plain `FOR` means ALL.
    Quantified {
        all: bool,
        sources: Vec<Source>,
        condition: Box<Expr>,
    },
    AsBitStream(Box<BitStream>),
    Passthru(Box<Passthru>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Unknown,
    Boolean(bool),
    /// Never negative, except for a hexadecimal literal with its top bit set and for -9223372036854775808.
    Integer(i64),
    /// `5.10`, digits too large for an INTEGER, or the unchecked text of `DECIMAL '..'`.
    Decimal(String),
    /// Digits with an exponent.
    Float(String),
    String(String),
    Blob(Vec<u8>),
    Bit(Vec<bool>),
    /// `DATE '..'`, or one of the four other datetime types. The text is unchecked.
    Datetime(DataType, String),
    /// `negative` is the sign before the quotes. The text is unchecked.
    Interval {
        negative: bool,
        text: String,
        qualifier: Qualifier,
    },
}

#[derive(Clone, Debug)]
pub struct Call {
    pub schema: Vec<Ident>,
    pub name: Ident,
    pub args: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOperator {
    Not,
    Minus,
    Plus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Concatenate,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IsTest {
    Null,
    True,
    False,
    Unknown,
    Infinite,
    PositiveInfinity,
    NegativeInfinity,
    NotANumber,
    Number,
}

#[derive(Clone, Debug)]
pub struct Cast {
    pub sources: Vec<Expr>,
    pub target: DataType,
    pub ccsid: Option<Expr>,
    pub encoding: Option<Expr>,
    pub format: Option<Expr>,
    pub default: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Select {
    pub selection: Selection,
    pub sources: Vec<Source>,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum Selection {
    /// `SELECT *`
    All,
    /// `SELECT ITEM e`
    Item(Expr),
    /// An aggregate is a column that holds a [`Call`]. `COUNT(*)` arrives as `COUNT(1)`.
    Columns(Vec<Column>),
}

/// A member of a SELECT or a ROW.
#[derive(Clone, Debug)]
pub struct Column {
    pub value: Expr,
    /// The AS path, relative to the new row. Empty without AS.
    pub alias: Vec<Step>,
    /// `value INSERT`
    pub insert: bool,
    pub span: Span,
}

/// `path [AS alias]` in a FROM, a FOR predicate, an UPDATE or a DELETE FROM.
#[derive(Clone, Debug)]
pub struct Source {
    pub path: Path,
    pub alias: Option<Ident>,
}

#[derive(Clone, Debug)]
pub struct Path {
    pub root: Ident,
    /// An index straight after the root, as in `rows[]` or `r[1]`.
    pub root_index: Index,
    pub steps: Vec<Step>,
    pub span: Span,
}

/// `[(type)] [namespace:] name [index]`
#[derive(Clone, Debug)]
pub struct Step {
    /// Usually a path that names a constant, such as `XMLNSC.Attribute`.
    pub field_type: Option<Box<Expr>>,
    pub namespace: StepNamespace,
    pub name: StepName,
    pub index: Index,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StepNamespace {
    /// `A`
    Absent,
    /// `:A`
    Empty,
    /// `ns:A`
    Prefix(Ident),
    /// `{e}:A`
    Computed(Box<Expr>),
    /// `*:A`
    Any,
}

#[derive(Clone, Debug)]
pub enum StepName {
    /// A quoted name is never replaced by a NAME constant.
    Named {
        name: Ident,
        quoted: bool,
    },
    Computed(Box<Expr>),
    /// `*` or `{}`
    Any,
    /// `(type)` or `.[1]`. It matches as `*` does, but `IDENTITY(JSON.Array)` keeps a field's name.
    Omitted,
}

#[derive(Clone, Debug)]
pub enum Index {
    None,
    /// `[n]`, `[>n]` or `[>]`
    Forward(Option<Box<Expr>>),
    /// `[<n]`, `[<]` or `[LAST]`
    Backward(Option<Box<Expr>>),
    /// `[]`
    All,
}
