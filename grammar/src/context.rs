//! Decides from its neighbours whether a word is a keyword or a name.
//!
//! ESQL reserves almost nothing (IBM: *ESQL reserved keywords*), so `SET value VALUE = value` is valid. Each token
//! tells the [`Position`] of the next, and the position tells how a word is read. This pass accepts any sequence of
//! tokens; only the grammar says what is valid.

use crate::MAX_NESTING;
use crate::ast::{DataType, Direction, Span};
use crate::error::SyntaxError;
use crate::lexer::lex;
use crate::token::{Goal, Kind, Token, keyword};

/// The tokens that the grammar reads.
pub fn tokens(source: &str, goal: Goal) -> Result<Vec<Token>, SyntaxError> {
    let raw: Vec<Token> = lex(source).filter(|token| token.kind != Kind::Comment).collect();
    let mut context = Context {
        source,
        ahead: &raw,
        settled: Vec::with_capacity(raw.len() + 8),
        position: if goal == Goal::Expression { Position::Operand } else { Position::Keyword },
        frames: Vec::new(),
        statement: Kind::Semicolon,
        between_statements: goal != Goal::Expression,
        last_is_a_variable: false,
    };
    while let Some((&token, ahead)) = context.ahead.split_first() {
        context.ahead = ahead;
        context.settle(token);
        if context.frames.len() > MAX_NESTING {
            let message = format!("this expression nests more than {MAX_NESTING} levels deep");
            return Err(SyntaxError::new(token.span, message));
        }
    }
    context.close_selects(Kind::Semicolon);
    Ok(context.settled)
}

#[derive(Clone, Copy, PartialEq)]
enum Position {
    /// After an operand, or at the start of a statement: a word is a keyword if it can be.
    Keyword,
    /// An expression starts here: a word is a name, unless it opens a construct such as `CAST(` or `DATE '`.
    Operand,
    /// Every word is a name.
    Name,
    /// After the `(type)` of a path step, where the name may be left out.
    OptionalName,
}

/// Something open inside an expression.
#[derive(Clone, Copy, PartialEq)]
enum Frame {
    Brackets,
    FieldType,
    Parameters,
    Cast,
    Position,
    ContextReference,
    Case,
    /// With the last of SELECT, FROM and WHERE that was seen.
    Select(Kind),
}

struct Context<'a> {
    source: &'a str,
    ahead: &'a [Token],
    settled: Vec<Token>,
    position: Position,
    frames: Vec<Frame>,
    /// The keyword that says what the current statement is.
    statement: Kind,
    between_statements: bool,
    /// `a[last]` means the last `a`, unless a variable has that name.
    last_is_a_variable: bool,
}

impl Context<'_> {
    fn settle(&mut self, mut token: Token) {
        if self.position == Position::Operand && self.semicolon_was_forgotten(token) {
            self.position = Position::Keyword;
        }
        token.kind = match (token.kind, self.position) {
            (Kind::Word, Position::Keyword) => self.in_keyword_position(token.span),
            (Kind::Word, Position::Operand) => self.in_operand_position(token.span),
            (Kind::Word, Position::Name) => self.in_name_position(token.span),
            (Kind::Word, Position::OptionalName) => self.after_field_type(token.span),
            (Kind::QuotedName, Position::Keyword) if self.is_label() => Kind::Label,
            (Kind::Times, position) if position != Position::Keyword => Kind::Wildcard,
            (kind, _) => kind,
        };
        self.close_selects(token.kind);
        if token.kind == Kind::End && self.frame() == Some(Frame::Case) {
            token.kind = Kind::EndOfCase;
        }
        // These belong to statements, so brackets that were left open end here and spoil nothing further.
        if matches!(token.kind, Kind::Semicolon | Kind::Do | Kind::ElseIf)
            || matches!(token.kind, Kind::Then | Kind::End) && !self.frames.contains(&Frame::Case)
        {
            self.frames.clear();
        }
        token.starts_fragment = self.frames.is_empty() && self.starts_fragment(token.kind);
        if token.starts_fragment || matches!(token.kind, Kind::Handler | Kind::Routine(_) | Kind::Module) {
            self.statement = token.kind;
        }
        self.between_statements = self.frames.is_empty() && self.ends_fragment(token.kind);
        let position = if self.between_statements { Position::Keyword } else { self.position_after(token.kind) };
        self.open_or_close(token.kind);
        self.position = position;
        self.settled.push(token);
    }

    fn in_keyword_position(&self, span: Span) -> Kind {
        if self.is_label() {
            return Kind::Label;
        }
        match keyword(self.text(span)) {
            Kind::To if matches!(self.behind(0), Kind::Unit(_)) => Kind::Through,
            Kind::In if self.frame() == Some(Frame::Position) => Kind::Clause,
            Kind::Word if self.frame() == Some(Frame::ContextReference) => Kind::Clause,
            // The label of `END LOOP loop;`.
            _ if self.behind(1) == Kind::End
                && !matches!(self.behind(0), Kind::End | Kind::Semicolon)
                && self.ends_line_of_statement(span) =>
            {
                Kind::Word
            }
            kind @ (Kind::If | Kind::Case | Kind::While | Kind::Repeat | Kind::Loop | Kind::For | Kind::Module) => kind,
            _ if self.behind(0) == Kind::End && self.ends_line_of_statement(span) => Kind::Word,
            kind => kind,
        }
    }

    fn in_operand_position(&self, span: Span) -> Kind {
        let kind = keyword(self.text(span));
        let (previous, next) = (self.behind(0), self.next(0));
        if previous == Kind::OpenParen && self.frame() == Some(Frame::ContextReference) && self.operand_follows() {
            return Kind::Clause;
        }
        let is_keyword = match kind {
            Kind::Case | Kind::From | Kind::Not | Kind::When | Kind::Null | Kind::True | Kind::False => true,
            Kind::Unknown => next != Kind::Dot,
            Kind::Cast | Kind::Passthru | Kind::DataType(DataType::Row) => next == Kind::OpenParen,
            Kind::List => next == Kind::OpenBrace,
            Kind::DataType(DataType::Interval(_)) if matches!(next, Kind::Plus | Kind::Minus) => {
                self.next(1) == Kind::String
            }
            Kind::DataType(_) => next == Kind::String,
            Kind::Select => next == Kind::Times || self.operand_follows(),
            Kind::Item => previous == Kind::Select && self.operand_follows(),
            Kind::For if self.operand_follows() && (matches!(next, Kind::All | Kind::Any) || self.path_follows()) => {
                return Kind::Quantifier;
            }
            Kind::All | Kind::Any => previous == Kind::Quantifier && self.operand_follows(),
            Kind::Symmetric | Kind::Asymmetric => previous == Kind::Between,
            Kind::Side => previous == Kind::OpenParen && self.is_call_of(1, "TRIM"),
            Kind::Last => previous == Kind::OpenBracket && next == Kind::CloseBracket && !self.last_is_a_variable,
            _ => false,
        };
        if is_keyword { kind } else { Kind::Word }
    }

    fn in_name_position(&mut self, span: Span) -> Kind {
        if matches!(self.behind(0), Kind::Dot | Kind::Colon) {
            return Kind::Word;
        }
        let starts_parameter =
            self.frame() == Some(Frame::Parameters) && matches!(self.behind(0), Kind::OpenParen | Kind::Comma);
        match keyword(self.text(span)) {
            Kind::In if starts_parameter => Kind::Direction(Direction::In),
            kind @ Kind::Direction(_) if starts_parameter => kind,
            kind @ (Kind::Continue | Kind::Exit) if self.next(0) == Kind::Handler => kind,
            Kind::Not if self.behind(0) == Kind::Is => Kind::Not,
            kind => {
                self.last_is_a_variable |=
                    kind == Kind::Last && matches!(self.statement, Kind::Declare | Kind::Routine(_));
                Kind::Word
            }
        }
    }

    /// `a.(t)name` and `a.(t) name = 1` have a name; `a.(t) NAME 'n'` and `a.(t) IS NULL` do not.
    fn after_field_type(&self, span: Span) -> Kind {
        let touches = self.settled.last().is_some_and(|bracket| bracket.span.end == span.start);
        let word = self.text(span);
        let is_keyword = match keyword(word) {
            _ if touches || matches!(self.next(0), Kind::Dot | Kind::Colon | Kind::OpenBracket) => false,
            Kind::Type | Kind::Namespace | Kind::Name | Kind::Value if self.next(0) == Kind::Equal => {
                self.statement == Kind::Set && word.bytes().all(|letter| letter.is_ascii_uppercase())
            }
            Kind::Type | Kind::Namespace | Kind::Name | Kind::Value | Kind::Clause | Kind::Default | Kind::Set => {
                self.operand_follows() && self.next(0) != Kind::Value
            }
            Kind::Identity | Kind::Parse | Kind::Values | Kind::From | Kind::To | Kind::For => self.operand_follows(),
            kind => follows_operand(kind) || kind == Kind::Not,
        };
        if is_keyword { self.in_keyword_position(span) } else { Kind::Word }
    }

    /// Call it before `kind` opens or closes a frame.
    fn position_after(&self, kind: Kind) -> Position {
        use Kind::*;
        let (previous, frame) = (self.behind(0), self.frame());
        let declares = self.statement == Declare && frame.is_none();
        let operand_if = |condition| if condition { Position::Operand } else { Position::Keyword };
        match kind {
            OpenParen if frame.is_none() && matches!(self.statement, Routine(_)) => Position::Name,
            Comma | Direction(_) if frame == Some(Frame::Parameters) => Position::Name,
            _ if frame == Some(Frame::Parameters) => Position::Keyword,
            CloseParen if frame == Some(Frame::FieldType) => Position::OptionalName,
            Colon if previous == Label => Position::Keyword,
            Comma if declares => Position::Name,
            Comma | For | Like | Value | Escape if self.statement == Handler => Position::Keyword,
            For | If | While | Case | Module if previous == End => Position::Keyword,
            Type | Name if previous == Repeat => Position::Keyword,
            As if frame == Some(Frame::Cast) || self.statement == Attach => Position::Keyword,
            To if self.statement == Propagate => Position::Keyword,
            Not if previous == Is => Position::Name,
            Not => operand_if(self.position == Position::Operand),
            Default | Repeat => operand_if(frame.is_some()),
            Exception => operand_if(self.statement == Propagate),
            DataType(_) => operand_if(declares && !self.type_continues(kind)),
            For | Set if frame.is_none() => Position::Name,
            Dot | Colon | As | To | Of | Field | Into | Identity | Is | Declare | Move | Call | Leave | Iterate
            | Attach | Detach | Update | Module | Routine(_) | Language | Path => Position::Name,
            Schema if previous == Broker => Position::Name,
            Comma | Plus | Minus | Times | Slash | Concatenate | Equal | NotEqual | Less | LessOrEqual | Greater
            | GreaterOrEqual | OpenParen | OpenBracket | OpenBrace | Invalid | And | Or | In | Like | Escape
            | Between | Symmetric | Asymmetric | If | ElseIf | While | Until | Case | When | Then | Else | Return
            | Eval | Passthru | Select | Item | From | Where | Quantifier | All | Any | Side | Clause | Type
            | Namespace | Name | Value | For | Set | Schema => Position::Operand,
            _ => Position::Keyword,
        }
    }

    fn open_or_close(&mut self, kind: Kind) {
        let opened = match kind {
            Kind::OpenParen if self.frames.is_empty() && matches!(self.statement, Kind::Routine(_)) => {
                Frame::Parameters
            }
            Kind::OpenParen if self.position == Position::Name => Frame::FieldType,
            Kind::OpenParen if self.behind(0) == Kind::Cast => Frame::Cast,
            Kind::OpenParen if self.is_call_of(0, "POSITION") => Frame::Position,
            Kind::OpenParen if self.is_call_of(0, "CONTEXTREFERENCE") => Frame::ContextReference,
            Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace => Frame::Brackets,
            Kind::Case if self.position == Position::Operand => Frame::Case,
            Kind::Select => Frame::Select(kind),
            Kind::From | Kind::Where if matches!(self.frame(), Some(Frame::Select(_))) => {
                self.frames.pop();
                Frame::Select(kind)
            }
            Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace | Kind::EndOfCase => {
                self.frames.pop();
                return;
            }
            _ => return,
        };
        self.frames.push(opened);
    }

    /// A SELECT needs no brackets, and takes in all that it can. This marks the end of each that `kind` cannot continue.
    fn close_selects(&mut self, kind: Kind) {
        use Kind::*;
        while let Some(Frame::Select(clause)) = self.frame() {
            let continues = match (clause, kind) {
                (_, Semicolon | CloseParen | CloseBracket | CloseBrace) => false,
                (Select, _) | (_, Word | Dot | Colon | OpenParen | OpenBracket | OpenBrace | Wildcard | QuotedName) => {
                    true
                }
                (From, Comma) => matches!(self.ahead.first(), Some(next) if matches!(next.kind, Word | QuotedName)),
                (From, As) => self.behind(1) != As,
                (From, _) => kind == Where,
                (_, And | Or | Not | Is | In | Like | Escape | Between | Unit(_) | Through) => true,
                (_, Comma) => false,
                (_, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual) => true,
                (_, Plus | Minus | Times | Slash | Concatenate | String | Invalid) => true,
                _ => self.position == Position::Operand,
            };
            if continues {
                return;
            }
            self.frames.pop();
            let end = self.settled.last().map_or(0, |last| last.span.end);
            self.settled.push(Token { kind: EndOfSelect, span: Span::new(end, end), starts_fragment: false });
        }
    }

    fn starts_fragment(&self, kind: Kind) -> bool {
        use Kind::*;
        let begins = match kind {
            If | Case | While | Repeat | Loop | For if matches!(self.behind(0), End | EndOfCase) => false,
            Set => self.statement != Update,
            Delete => !matches!(self.next(0), Default | None),
            Repeat => !matches!(self.statement, Create | Move),
            For => self.behind(0) != Handler,
            Label | Broker | Path | Declare | Create | Detach | Attach | Move | Begin | If | ElseIf | Else | Case
            | When | While | Until | Loop | End | Leave | Iterate | Return | Call | Eval | Propagate | Throw | Log
            | Resignal | Insert | Update | Passthru | Commit | Rollback => true,
            _ => false,
        };
        self.between_statements || begins && (self.position != Position::Operand || kind == When)
    }

    fn ends_fragment(&self, kind: Kind) -> bool {
        match kind {
            Kind::Semicolon | Kind::Then | Kind::Do | Kind::Else | Kind::Atomic => true,
            Kind::Loop | Kind::Repeat => self.statement == kind,
            Kind::Begin => !matches!(self.next(0), Kind::Not | Kind::Atomic) || self.next(1) == Kind::Colon,
            Kind::Word | Kind::QuotedName => {
                self.behind(0) == Kind::Module && matches!(self.behind(1), Kind::ModuleKind(_))
            }
            _ => false,
        }
    }

    /// After `DECLARE n INT` or `RETURN` a value may follow, but a line that starts `SET x` is not one.
    fn semicolon_was_forgotten(&self, token: Token) -> bool {
        use Kind::*;
        matches!(self.behind(0), DataType(_) | Return)
            && token.kind == Word
            && self.starts_line(token.span)
            && match keyword(self.text(token.span)) {
                End | Else | ElseIf => true,
                Call | Create | Declare | If | Move | Return | Set | While => self.operand_follows(),
                _ => false,
            }
    }

    fn starts_line(&self, word: Span) -> bool {
        self.settled.last().is_some_and(|last| self.text(Span::new(last.span.end, word.start)).contains('\n'))
    }

    fn is_label(&self) -> bool {
        self.frames.is_empty() && self.next(0) == Kind::Colon
    }

    fn ends_line_of_statement(&self, word: Span) -> bool {
        self.next(0) == Kind::Semicolon && !self.starts_line(word)
    }

    fn operand_follows(&self) -> bool {
        match self.next(0) {
            Kind::Number | Kind::String | Kind::Blob | Kind::Bits | Kind::QuotedName => true,
            Kind::OpenParen | Kind::Minus => true,
            kind => self.ahead.first().is_some_and(|next| next.kind == Kind::Word) && !follows_operand(kind),
        }
    }

    fn path_follows(&self) -> bool {
        matches!(self.next(1), Kind::Dot | Kind::OpenBracket | Kind::As | Kind::OpenParen)
    }

    fn type_continues(&self, kind: Kind) -> bool {
        matches!(
            (kind, self.next(0)),
            (Kind::DataType(DataType::Interval(_)), Kind::Unit(_)) | (Kind::DataType(DataType::Reference), Kind::To)
        )
    }

    fn is_call_of(&self, distance: usize, function: &str) -> bool {
        self.settled.iter().nth_back(distance).is_some_and(|name| self.text(name.span).eq_ignore_ascii_case(function))
    }

    fn frame(&self) -> Option<Frame> {
        self.frames.last().copied()
    }

    fn behind(&self, distance: usize) -> Kind {
        self.settled.iter().nth_back(distance).map_or(Kind::Semicolon, |token| token.kind)
    }

    /// A token that is not settled yet, read as a keyword if it can be one.
    fn next(&self, distance: usize) -> Kind {
        match self.ahead.get(distance) {
            Some(token) if token.kind == Kind::Word => keyword(self.text(token.span)),
            Some(token) => token.kind,
            None => Kind::Semicolon,
        }
    }

    fn text(&self, span: Span) -> &str {
        &self.source[span.range()]
    }
}

/// Whether the word nearly always comes after an operand, and hardly ever names a variable.
pub fn follows_operand(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, And | Or | Is | In | Like | Between | Then | Do | As | From | Where | When | Else | End)
}
