//! Tokens, and the words that can be keywords.

use crate::ast::{DataType, Direction, IntervalField, ModuleKind, Relation, RoutineKind, Span};

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
    /// It is the first token of a statement or of a part of one: `ELSE`, `END IF`, a label.
    pub starts_fragment: bool,
}

/// What a text is parsed as. It reaches the grammar as the first token, so that one set of tables serves all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    File,
    Statements,
    Expression,
    Fragment,
}

/// Declares [`Kind`] and the table of keywords. A word in the first list has a kind of the same name.
macro_rules! kinds {
    (
        other { $($other:tt)* }
        own { $($word:literal $name:ident)* }
        shared { $($($spelling:literal)+ => $kind:expr,)* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind { $($name,)* $($other)* }

        /// The words that are keywords somewhere, in upper case. Nearly all are also valid names.
        pub const KEYWORDS: &[&str] = &[$($word,)* $($($spelling,)+)*];

        fn upper_case_keyword(word: &str) -> Option<Kind> {
            match word {
                $($word => Some(Kind::$name),)*
                $($($spelling)|+ => Some($kind),)*
                _ => None,
            }
        }
    };
}

kinds! {
    other {
        Start(Goal),
        /// An unquoted word that is no keyword here.
        Word,
        QuotedName,
        /// A name before the `:` of a labelled block.
        Label,
        Number, String, Blob, Bits,
        Dot, Comma, Colon, Semicolon, Plus, Minus, Times, Slash, Concatenate,
        Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual,
        OpenParen, CloseParen, OpenBracket, CloseBracket, OpenBrace, CloseBrace,
        /// A `*` that is no multiplication.
        Wildcard,
        Comment,
        /// A string, quoted name or comment that runs to the end of the text.
        Unterminated,
        Invalid,
        /// The END of a CASE expression.
        EndOfCase,
        /// Takes no room: it marks where a SELECT stops.
        EndOfSelect,
        /// The FOR of `FOR ALL`.
        Quantifier,
        /// The TO of `DAY TO HOUR`.
        Through,
        /// A word that introduces one expression, and has no other use. The tree builder knows who takes which.
        Clause,
        Any, Side,
        DataType(DataType), Unit(IntervalField), Relation(Relation), Direction(Direction),
        ModuleKind(ModuleKind), Routine(RoutineKind),
    }
    own {
        "ALL" All "AND" And "AS" As "ASYMMETRIC" Asymmetric "ATOMIC" Atomic "ATTACH" Attach "BEGIN" Begin
        "BETWEEN" Between "BROKER" Broker "CALL" Call "CASE" Case "CAST" Cast "COMMIT" Commit "CONSTANT" Constant
        "CONTINUE" Continue "CREATE" Create "DECLARE" Declare "DEFAULT" Default "DELETE" Delete "DETACH" Detach
        "DO" Do "DYNAMIC" Dynamic "ELSE" Else "ELSEIF" ElseIf "END" End "ESCAPE" Escape "EVAL" Eval "EVENT" Event
        "EXCEPTION" Exception "EXIT" Exit "EXTERNAL" External "FALSE" False "FIELD" Field "FINALIZE" Finalize
        "FOR" For "FROM" From "FULL" Full "HANDLER" Handler "IDENTITY" Identity "IF" If "IN" In "INSERT" Insert
        "INTO" Into "IS" Is "ITEM" Item "ITERATE" Iterate "LANGUAGE" Language "LAST" Last "LEAVE" Leave "LIKE" Like
        "LIST" List "LOG" Log "LOOP" Loop "MODULE" Module "MOVE" Move "NAME" Name "NAMESPACE" Namespace "NONE" None
        "NOT" Not "NULL" Null "NULLABLE" Nullable "OF" Of "OR" Or "PARENT" Parent "PARSE" Parse "PASSTHRU" Passthru
        "PATH" Path "PROPAGATE" Propagate "REPEAT" Repeat "RESIGNAL" Resignal "RESULT" Result "RETURN" Return
        "RETURNS" Returns "ROLLBACK" Rollback "SCHEMA" Schema "SELECT" Select "SET" Set "SETS" Sets "SHARED" Shared
        "SQLSTATE" SqlState "SYMMETRIC" Symmetric "THEN" Then "THROW" Throw "TO" To "TRACE" Trace "TRUE" True
        "TYPE" Type "UNKNOWN" Unknown "UNTIL" Until "UPDATE" Update "USER" User "VALUE" Value "VALUES" Values
        "WHEN" When "WHERE" Where "WHILE" While
    }
    shared {
        "AFTER" "BEFORE" "CATALOG" "CCSID" "DOMAIN" "ENCODING" "ENVIRONMENT" "FORMAT" "LABEL" "MESSAGE" "MODE"
        "OPTIONS" "PLACING" "SEVERITY" "TERMINAL" => Kind::Clause,
        "ANY" "SOME" => Kind::Any,
        "BOTH" "LEADING" "TRAILING" => Kind::Side,
        "BIT" => Kind::DataType(DataType::Bit),
        "BLOB" => Kind::DataType(DataType::Blob),
        "BOOL" "BOOLEAN" => Kind::DataType(DataType::Boolean),
        "CHAR" "CHARACTER" => Kind::DataType(DataType::Character),
        "DATE" => Kind::DataType(DataType::Date),
        "DEC" "DECIMAL" => Kind::DataType(DataType::Decimal(None)),
        "FLOAT" => Kind::DataType(DataType::Float),
        "GMTTIME" => Kind::DataType(DataType::GmtTime),
        "GMTTIMESTAMP" => Kind::DataType(DataType::GmtTimestamp),
        "INT" "INTEGER" => Kind::DataType(DataType::Integer),
        "INTERVAL" => Kind::DataType(DataType::Interval(None)),
        "REF" "REFERENCE" => Kind::DataType(DataType::Reference),
        "ROW" => Kind::DataType(DataType::Row),
        "TIME" => Kind::DataType(DataType::Time),
        "TIMESTAMP" => Kind::DataType(DataType::Timestamp),
        "YEAR" => Kind::Unit(IntervalField::Year),
        "MONTH" => Kind::Unit(IntervalField::Month),
        "DAY" => Kind::Unit(IntervalField::Day),
        "HOUR" => Kind::Unit(IntervalField::Hour),
        "MINUTE" => Kind::Unit(IntervalField::Minute),
        "SECOND" => Kind::Unit(IntervalField::Second),
        "FIRSTCHILD" => Kind::Relation(Relation::FirstChild),
        "LASTCHILD" => Kind::Relation(Relation::LastChild),
        "PREVIOUSSIBLING" => Kind::Relation(Relation::PreviousSibling),
        "NEXTSIBLING" => Kind::Relation(Relation::NextSibling),
        "OUT" => Kind::Direction(Direction::Out),
        "INOUT" => Kind::Direction(Direction::InOut),
        "COMPUTE" => Kind::ModuleKind(ModuleKind::Compute),
        "FILTER" => Kind::ModuleKind(ModuleKind::Filter),
        "DATABASE" => Kind::ModuleKind(ModuleKind::Database),
        "DATABASEEVENT" => Kind::ModuleKind(ModuleKind::DatabaseEvent),
        "FUNCTION" => Kind::Routine(RoutineKind::Function),
        "PROCEDURE" => Kind::Routine(RoutineKind::Procedure),
    }
}

/// The keyword that `word` spells, in any case, or else [`Kind::Word`].
pub fn keyword(word: &str) -> Kind {
    let mut buffer = [0; "PREVIOUSSIBLING".len()];
    let Some(upper) = buffer.get_mut(..word.len()) else { return Kind::Word };
    upper.copy_from_slice(word.as_bytes());
    upper.make_ascii_uppercase();
    str::from_utf8(upper).ok().and_then(upper_case_keyword).unwrap_or(Kind::Word)
}

/// Splits tokens into simple statements and the single lines of compound ones. None is empty.
pub fn fragments(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    tokens.chunk_by(|_, next| !next.starts_fragment)
}
