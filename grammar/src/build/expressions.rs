//! Operators, calls and paths.

use super::{Builder, Clause};
use crate::MAX_EXPRESSION_DEPTH;
use crate::ast::*;
use crate::error::SyntaxError;

/// The arguments between commas. PARSE and ASBITSTREAM may leave gaps; `f()` has one gap.
type Arguments = (Vec<Option<Expr>>, Span);

/// The built-ins with keywords between their arguments: the function, the number of arguments before the first
/// keyword, and the keywords. The first is required, and with the function's name it names the form.
const FORMS: &[(&str, usize, [&str; 3])] = &[
    ("SUBSTRING FROM", 1, ["FROM", "FOR", ""]),
    ("SUBSTRING BEFORE", 1, ["BEFORE", "FOR", ""]),
    ("SUBSTRING AFTER", 1, ["AFTER", "FOR", ""]),
    ("POSITION IN", 1, ["IN", "FROM", "REPEAT"]),
    ("OVERLAY PLACING", 1, ["PLACING", "FROM", "FOR"]),
    ("ROUND MODE", 2, ["MODE", "", ""]),
    ("EXTRACT FROM", 1, ["FROM", "", ""]),
    ("TRIM BOTH", 1, ["FROM", "", ""]),
];

#[rustfmt::skip]
const ROUNDING_MODES: &[&str] = &[
    "ROUND_UP", "ROUND_DOWN", "ROUND_CEILING", "ROUND_FLOOR", "ROUND_HALF_UP", "ROUND_HALF_DOWN", "ROUND_HALF_EVEN",
];

#[rustfmt::skip]
const DATETIME_FIELDS: &[&str] = &[
    "YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "DAYS", "DAYOFYEAR", "DAYOFWEEK", "MONTHS", "QUARTEROFYEAR",
    "QUARTERS", "WEEKS", "WEEKOFYEAR", "WEEKOFMONTH", "ISLEAPYEAR",
];

const STAND_IN: ExprKind = ExprKind::Literal(Literal::Null);

fn literal(value: Literal, span: Span) -> Expr {
    Expr::new(ExprKind::Literal(value), span)
}

/// Whether it is a call that gives a field of the context tree.
pub fn is_context(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Call(call) => {
            ["CONTEXTREFERENCE", "CONTEXTINVOCATIONNODE"].iter().any(|name| call.name.text.eq_ignore_ascii_case(name))
        }
        kind => matches!(kind, ExprKind::Special { function: "CONTEXTREFERENCE" | "CONTEXT FIELD", .. }),
    }
}

impl Builder<'_> {
    /// Every expression with children is made here, which bounds the depth of the tree.
    pub fn expr(&mut self, kind: ExprKind, span: Span) -> Expr {
        let expr = Expr::new(kind, span);
        if expr.depth <= MAX_EXPRESSION_DEPTH {
            return expr;
        }
        if self.errors.last().is_none_or(|last| last.span.start < span.start) {
            let message = format!("this expression is more than {MAX_EXPRESSION_DEPTH} operators deep");
            let start = Span::new(span.start, span.start);
            self.report_error(SyntaxError::new(start, message).help("split it into several statements"));
        }
        Expr::new(STAND_IN, span)
    }

    pub fn binary(&mut self, left: Expr, operator: BinaryOperator, right: Expr) -> Expr {
        let span = left.span.to(right.span);
        self.expr(ExprKind::Binary(operator, left.into(), right.into()), span)
    }

    pub fn unary(&mut self, operator: UnaryOperator, start: u32, value: Expr) -> Expr {
        let span = Span::new(start, value.span.end);
        // The digits of the least INTEGER do not fit one without their sign.
        if operator == UnaryOperator::Minus && self.text(value.span) == "9223372036854775808" {
            return literal(Literal::Integer(i64::MIN), span);
        }
        self.expr(ExprKind::Unary(operator, value.into()), span)
    }

    pub fn difference(&mut self, inner: Expr, qualifier: Qualifier) -> ExprKind {
        if let ExprKind::Binary(BinaryOperator::Subtract, left, right) = inner.kind {
            return ExprKind::Difference { left, right, qualifier };
        }
        self.fail(inner.span, "only a subtraction takes an interval qualifier, as in `(a - b) DAY`");
        STAND_IN
    }

    pub fn is_test(&mut self, sign: Option<UnaryOperator>, word: Ident) -> IsTest {
        let known = ["NULL", "TRUE", "FALSE", "UNKNOWN", "INF", "INFINITY", "NAN", "NUM", "NUMBER"];
        match (
            sign,
            self.one_of(&word, "something that IS can test", if sign.is_some() { &known[4..6] } else { &known }),
        ) {
            (Some(UnaryOperator::Minus), _) => IsTest::NegativeInfinity,
            (Some(_), _) => IsTest::PositiveInfinity,
            (None, "NULL") => IsTest::Null,
            (None, "TRUE") => IsTest::True,
            (None, "FALSE") => IsTest::False,
            (None, "UNKNOWN") => IsTest::Unknown,
            (None, "INF" | "INFINITY") => IsTest::Infinite,
            (None, "NAN") => IsTest::NotANumber,
            (None, _) => IsTest::Number,
        }
    }

    pub fn cast(&mut self, sources: Vec<Expr>, target: DataType, clauses: Vec<Clause>) -> ExprKind {
        let [ccsid, encoding, format, default] =
            self.clauses("CAST", ["CCSID", "ENCODING", "FORMAT", "DEFAULT"], clauses);
        ExprKind::Cast(Box::new(Cast { sources, target, ccsid, encoding, format, default }))
    }

    pub fn call(&mut self, name: Path, arguments: Arguments, clauses: Vec<Clause>) -> ExprKind {
        let mut call = self.callee(name);
        let is =
            |name: &str| call.schema.iter().all(|part| part.text == "SQL") && call.name.text.eq_ignore_ascii_case(name);
        if is("ASBITSTREAM") {
            return ExprKind::AsBitStream(self.bit_stream("ASBITSTREAM", arguments, clauses));
        }
        let takes_pairs = is("CONTEXTREFERENCE");
        let (arguments, span) = arguments;
        if arguments.len() > 1 && arguments.iter().any(Option::is_none) {
            self.fail(span, "an argument is missing in this list");
        }
        call.args = arguments.into_iter().flatten().collect();
        if clauses.is_empty() {
            ExprKind::Call(Box::new(call))
        } else if takes_pairs && call.args.is_empty() {
            let word = |span| literal(Literal::String(self.text(span).to_ascii_uppercase()), span);
            let args = clauses.into_iter().flat_map(|clause| [word(clause.word), clause.value]).collect();
            ExprKind::Special { function: "CONTEXTREFERENCE", args }
        } else {
            self.special(call, clauses)
        }
    }

    fn special(&mut self, Call { name, mut args, .. }: Call, clauses: Vec<Clause>) -> ExprKind {
        let (owner, first) = (name.text.to_ascii_uppercase(), self.text(clauses[0].word).to_ascii_uppercase());
        let mut forms = FORMS.iter().filter(|(form, ..)| form.split(' ').next() == Some(&owner)).peekable();
        let usual = forms.peek().map(|(_, _, words)| words[0]);
        let Some(&(mut function, leading, words)) = forms.find(|(_, _, words)| words[0] == first) else {
            let message = match usual {
                Some(word) => format!("{owner} needs {word} here, not {first}"),
                None => format!("{} has no {first} clause", name.text),
            };
            self.fail(clauses[0].word, message);
            return STAND_IN;
        };
        let [Some(first_value), second, third] = self.clauses(&owner, words, clauses) else { return STAND_IN };
        if function == "TRIM BOTH" && args.len() <= 1 {
            args.insert(0, first_value);
            return ExprKind::Special { function, args };
        }
        if args.len() != leading {
            let count = if leading == 1 { "one argument" } else { "two arguments" };
            self.fail(name.span, format!("{owner} takes {count} before {first}"));
            return STAND_IN;
        }
        args.push(first_value);
        match function {
            "ROUND MODE" => self.word_argument(&mut args[2], "a rounding mode", ROUNDING_MODES),
            "EXTRACT FROM" => self.word_argument(&mut args[0], "a field of a datetime", DATETIME_FIELDS),
            "OVERLAY PLACING" if second.is_none() => self.fail(name.span, "OVERLAY needs a FROM clause"),
            // With no FROM, a negative count searches from the end, so no start can be filled in.
            "POSITION IN" if second.is_none() && third.is_some() => function = "POSITION REPEAT",
            _ => {}
        }
        args.extend(second.into_iter().chain(third));
        ExprKind::Special { function, args }
    }

    /// Replaces a bare word, which was read as a variable, by a string.
    fn word_argument(&mut self, argument: &mut Expr, what: &str, known: &[&'static str]) {
        let word = Ident { text: self.text(argument.span).to_owned(), span: argument.span };
        *argument = literal(Literal::String(self.one_of(&word, what, known).to_owned()), word.span);
    }

    pub fn context_field(&mut self, (call, span): (ExprKind, Span), steps: Vec<Step>) -> ExprKind {
        let call = self.expr(call, span);
        if !is_context(&call) {
            self.fail(span, "a path cannot start from this function's result; assign it to a variable first");
        }
        let steps = steps.iter().map(|step| literal(Literal::String(self.text(step.span).to_owned()), step.span));
        ExprKind::Special { function: "CONTEXT FIELD", args: [call].into_iter().chain(steps).collect() }
    }

    pub fn trim(&mut self, side: Span, character: Option<Expr>, source: Expr) -> ExprKind {
        let function = match self.text(side).as_bytes()[0].to_ascii_uppercase() {
            b'L' => "TRIM LEADING",
            b'T' => "TRIM TRAILING",
            _ => "TRIM BOTH",
        };
        ExprKind::Special { function, args: [source].into_iter().chain(character).collect() }
    }

    pub fn count_rows(&mut self, name: Path, star: Span) -> ExprKind {
        let call = self.callee(name);
        if !call.name.text.eq_ignore_ascii_case("COUNT") {
            self.fail(star, "only COUNT takes `*`");
        }
        ExprKind::Call(Box::new(Call { args: vec![literal(Literal::Integer(1), star)], ..call }))
    }

    /// Until the `(`, a routine's name reads as a path.
    fn callee(&mut self, path: Path) -> Call {
        let mut call = Call { schema: Vec::new(), name: path.root, args: Vec::new() };
        let mut is_plain = matches!(path.root_index, Index::None);
        for step in path.steps {
            match (step.field_type, step.namespace, step.name, step.index) {
                (None, StepNamespace::Absent, StepName::Named { name, .. }, Index::None) => {
                    call.schema.push(std::mem::replace(&mut call.name, name));
                }
                _ => is_plain = false,
            }
        }
        if !is_plain {
            self.fail(path.span, "this field reference is followed by `(`, but cannot be called");
        }
        call
    }

    pub fn bit_stream(&mut self, owner: &str, (arguments, span): Arguments, clauses: Vec<Clause>) -> Box<BitStream> {
        const WORDS: [&str; 6] = ["ENCODING", "CCSID", "SET", "TYPE", "FORMAT", "OPTIONS"];
        let mut places = self.clauses(owner, WORDS, clauses);
        let mut arguments = arguments.into_iter();
        let subject = arguments.next().flatten().unwrap_or_else(|| {
            self.fail(Span::new(span.start, span.start), format!("{owner} needs its first argument"));
            Expr::new(STAND_IN, span)
        });
        for (index, argument) in arguments.enumerate() {
            match (places.get_mut(index), argument) {
                (None, _) => self.fail(span, format!("{owner} takes at most seven arguments")),
                (Some(Some(_)), Some(_)) => {
                    self.fail(span, format!("{owner} has more than one {} clause", WORDS[index]))
                }
                (Some(place), argument) => *place = place.take().or(argument),
            }
        }
        let [encoding, ccsid, set, message_type, format, options] = places;
        Box::new(BitStream { subject, encoding, ccsid, set, message_type, format, options })
    }

    pub fn step(
        &self,
        field_type: Option<Box<Expr>>,
        name: Option<(StepNamespace, StepName)>,
        index: Option<Index>,
        span: Span,
    ) -> Step {
        let (namespace, name) = name.unwrap_or((StepNamespace::Absent, StepName::Omitted));
        Step { field_type, namespace, name, index: index.unwrap_or(Index::None), span }
    }

    /// Until the `:`, a namespace reads as a name.
    pub fn namespace(&self, written: StepName) -> StepNamespace {
        match written {
            StepName::Named { name, .. } => StepNamespace::Prefix(name),
            StepName::Computed(uri) => StepNamespace::Computed(uri),
            StepName::Any | StepName::Omitted => StepNamespace::Any,
        }
    }
}
