//! Finds every error in a text that does not parse, and words each as an author would.
//!
//! Each statement, and each line of a compound one, is parsed alone. So an error never causes another.

use crate::MAX_ERRORS;
use crate::ast::{DataType, Span};
use crate::build::Builder;
use crate::context::follows_operand;
use crate::driver::{Failure, run};
use crate::error::SyntaxError;
use crate::token::{Goal, Kind, Token, fragments, keyword};

/// `failure` is where the whole text stopped parsing. The result is never empty.
pub fn all_errors(
    source: &str,
    goal: Goal,
    tokens: &[Token],
    failure: &Failure,
    mut block_errors: Vec<SyntaxError>,
) -> Vec<SyntaxError> {
    let whole = Site { source, tokens, failure };
    if goal == Goal::Expression {
        return vec![whole.lost_quote().unwrap_or_else(|| whole.describe())];
    }
    let mut builder = Builder::new(source);
    let mut fragment_failed = false;
    for fragment in fragments(tokens) {
        if let Err(failure) = run(&mut builder, Goal::Fragment, fragment) {
            let site = Site { source, tokens: fragment, failure: &failure };
            if let Some(error) = site.lost_quote() {
                // From here on strings and code have changed places, so nothing more can be trusted.
                builder.errors.push(error);
                return builder.errors;
            }
            if site.may_hide_a_block() {
                block_errors.clear();
            }
            builder.errors.push(site.describe());
            fragment_failed = true;
        }
        if builder.errors.len() > MAX_ERRORS {
            break;
        }
    }
    if !fragment_failed && block_errors.is_empty() {
        builder.errors.push(whole.misplaced());
    }
    builder.errors.append(&mut block_errors);
    builder.errors
}

/// The tokens that were being parsed, and where that stopped.
struct Site<'a> {
    source: &'a str,
    tokens: &'a [Token],
    failure: &'a Failure,
}

impl Site<'_> {
    /// A string or comment that does not end, or a string that spans lines and is followed by nonsense.
    fn lost_quote(&self) -> Option<SyntaxError> {
        let is_open = |token: &&Token| match token.kind {
            Kind::String | Kind::QuotedName if self.text(token).contains('\n') => {
                self.source[token.span.end as usize..].starts_with(|c: char| !c.is_whitespace() && !"),;|".contains(c))
            }
            kind => kind == Kind::Unterminated,
        };
        let token = self.tokens.iter().find(is_open)?;
        let span = Span::new(token.span.start, token.span.start + 1);
        Some(match self.text(token).as_bytes()[0] {
            b'/' => SyntaxError::new(span, "this comment has no closing `*/`"),
            b'"' => SyntaxError::new(span, "this name has no closing `\"`"),
            _ => SyntaxError::new(span, "this string has no closing `'`")
                .help("a quote inside a string is written twice; a backslash is not an escape"),
        })
    }

    /// Whether this error may be the cause of an END that seems to be missing or spare.
    fn may_hide_a_block(&self) -> bool {
        let (first, rest) = (self.tokens[0].kind, &self.tokens[1..]);
        let is_block_word =
            |token| matches!(keyword(self.text(token)), Kind::Begin | Kind::Module | Kind::ModuleKind(_));
        matches!(first, Kind::Word | Kind::Invalid | Kind::Module | Kind::ModuleKind(_))
            || matches!(first, Kind::Create | Kind::Broker) && rest.iter().any(is_block_word)
    }

    /// Every fragment is valid alone, but one is out of place.
    fn misplaced(&self) -> SyntaxError {
        let Some(found) = self.found() else { return self.describe() };
        let message = match found.kind {
            _ if self.expects("WHEN") && !self.expects("SET") => "a CASE needs a WHEN here",
            _ if self.expects("UNTIL") => "this REPEAT needs UNTIL and a condition before its END",
            _ if self.before(0).is_some_and(|token| token.kind == Kind::Colon) => {
                "only BEGIN, WHILE, REPEAT and LOOP take a label"
            }
            Kind::Broker => "BROKER SCHEMA must come first in the file",
            Kind::Routine(_) | Kind::ModuleKind(_) => "a routine or a module cannot be defined here",
            Kind::Continue | Kind::Exit => "a handler's statement cannot be another handler",
            _ if self.expects("RETURNS") => "this routine has no body",
            _ => return self.describe(),
        };
        SyntaxError::new(found.span, message)
    }

    fn describe(&self) -> SyntaxError {
        self.merge_mark()
            .or_else(|| self.foreign_token())
            .or_else(|| self.bad_start())
            .or_else(|| self.foreign_syntax())
            .or_else(|| self.missing_operand())
            .or_else(|| self.missing_closer())
            .unwrap_or_else(|| self.missing_word())
    }

    fn merge_mark(&self) -> Option<SyntaxError> {
        let rest = &self.source[self.found()?.span.start as usize..];
        let is_mark = ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|mark| rest.starts_with(mark));
        is_mark.then(|| SyntaxError::new(self.span(), "this is the mark of a merge conflict"))
    }

    fn foreign_token(&self) -> Option<SyntaxError> {
        let found = self.found().filter(|token| token.kind == Kind::Invalid)?;
        let message = match self.text(found) {
            "!=" => "`!=` is written `<>`".to_owned(),
            text @ ("==" | ":=") => format!("`{text}` is written `=`"),
            "=>" => "`=>` is written `>=`".to_owned(),
            "=<" => "`=<` is written `<=`".to_owned(),
            "&&" => "`&&` is written `AND`".to_owned(),
            "!" => "`!` is written `NOT`".to_owned(),
            "|" => "strings are joined with `||`".to_owned(),
            "%" => "there is no `%` operator; use `MOD(a, b)`".to_owned(),
            "//" => "a comment starts with `--`, not `//`".to_owned(),
            "‘" | "’" | "“" | "”" => "this is a typographic quote; use a plain `'` or `\"`".to_owned(),
            text if text.bytes().all(|byte| byte.is_ascii_graphic()) => {
                let error = SyntaxError::new(found.span, format!("`{text}` has no meaning here"));
                return Some(error.help("a name that contains it must be in double quotes"));
            }
            text => format!("the character U+{:04X} is not allowed here", u32::from(text.chars().next()?)),
        };
        Some(SyntaxError::new(found.span, message))
    }

    fn bad_start(&self) -> Option<SyntaxError> {
        let found = self.found().filter(|_| self.failure.index == 0 && self.expects("SET"))?;
        let error = SyntaxError::new(found.span, format!("{} does not start a statement", self.found_text()));
        let has = |kind| self.tokens.iter().any(|token| token.kind == kind);
        let after_name = self.tokens.iter().find(|token| !matches!(token.kind, Kind::Word | Kind::Dot));
        Some(match &*self.text(found).to_ascii_uppercase() {
            "ELSIF" | "ELIF" => error.help("write `ELSEIF`"),
            "ENDIF" => error.help("write `END IF`"),
            "BREAK" | "CONTINUE" | "EXIT" => error.help("use `LEAVE label` or `ITERATE label`"),
            "SELECT" => error.help("SELECT is an expression: `SET rows[] = SELECT ...`"),
            _ if has(Kind::Equal) && !has(Kind::Then) => error.help("an assignment starts with `SET`"),
            _ if after_name.is_some_and(|token| token.kind == Kind::OpenParen) => {
                error.help("a procedure is run with `CALL`")
            }
            _ => error,
        })
    }

    /// What other dialects of SQL have.
    fn foreign_syntax(&self) -> Option<SyntaxError> {
        let found = self.found()?;
        let word = self.text(found).to_ascii_uppercase();
        let previous = self.before(0)?;
        let declares = self.tokens[0].kind == Kind::Declare;
        let in_select = self.expects("end of SELECT");
        let message = match &*word {
            "ORDER" | "GROUP" if in_select => format!("SELECT has no {word} BY"),
            "HAVING" | "UNION" | "LIMIT" | "FETCH" if in_select => format!("SELECT has no {word}"),
            "JOIN" | "INNER" | "LEFT" | "RIGHT" if in_select => {
                "SELECT has no JOIN; list the sources with commas and match them in WHERE".to_owned()
            }
            _ if self.text(previous).eq_ignore_ascii_case("DISTINCT") => {
                return Some(SyntaxError::new(previous.span, "SELECT has no DISTINCT"));
            }
            _ if in_select && found.kind == Kind::Word && self.expects("AS") => {
                format!("write `AS {}`", self.text(found))
            }
            "=" if declares && matches!(previous.kind, Kind::DataType(_) | Kind::Namespace | Kind::Name) => {
                "an initial value follows the type directly, with no `=`".to_owned()
            }
            "," if declares && self.before(2).is_some_and(|t| t.kind == Kind::DataType(DataType::Decimal(None))) => {
                "a DECIMAL variable has no precision or scale; only CAST takes them".to_owned()
            }
            ";" if self.expects("RETURNS") => "this routine has no body".to_owned(),
            _ if previous.kind == Kind::To && self.expects("clause") => {
                "TO needs TERMINAL or LABEL after it".to_owned()
            }
            "CASE" if previous.kind == Kind::EndOfCase => "a CASE expression ends with END, not END CASE".to_owned(),
            _ if found.kind == Kind::Word && self.expects("type") && !self.expects("(") => {
                format!("{} is not a data type", self.found_text())
            }
            _ => return None,
        };
        Some(SyntaxError::new(found.span, message))
    }

    fn missing_operand(&self) -> Option<SyntaxError> {
        // In `IF a = THEN` the THEN was read as a variable.
        if let Some(word) = self.before(0).filter(|token| token.kind == Kind::Word)
            && follows_operand(keyword(self.text(word)))
            && self.before(1).is_some_and(|token| token.kind != Kind::Dot)
            && self.expects("OR")
        {
            return Some(SyntaxError::new(word.span, format!("an expression is missing before `{}`", self.text(word))));
        }
        let wanted = self.expects("NULL") && self.expects("number") && !self.expects(";");
        wanted.then(|| self.missing("an expression"))
    }

    fn missing_closer(&self) -> Option<SyntaxError> {
        let ends = self.found().is_none_or(|token| token.kind == Kind::Semicolon || follows_operand(token.kind));
        for (closer, open, close) in [
            (")", Kind::OpenParen, Kind::CloseParen),
            ("]", Kind::OpenBracket, Kind::CloseBracket),
            ("}", Kind::OpenBrace, Kind::CloseBrace),
            ("end of CASE", Kind::Case, Kind::EndOfCase),
        ] {
            if self.expects(closer) {
                let closer = if open == Kind::Case { "END".to_owned() } else { format!("`{closer}`") };
                let opener = self.unmatched(open, close)?;
                if ends {
                    let error = SyntaxError::new(opener.span, format!("this `{}` has no {closer}", self.text(opener)));
                    return Some(error.related(self.span(), "it must be closed by here"));
                }
                let wanted = if self.expects(",") { format!("a `,` or {closer}") } else { closer };
                return Some(self.missing(&wanted).related(opener.span, "opened here"));
            }
            if close != Kind::EndOfCase && self.found().is_some_and(|token| token.kind == close) {
                let is_spare = self.unmatched(open, close).is_none();
                return is_spare.then(|| SyntaxError::new(self.span(), format!("this `{closer}` closes nothing")));
            }
        }
        let previous = self.before(0)?;
        let gap = |found: &Token| &self.source[previous.span.end as usize..found.span.start as usize];
        let line_ends = self.found().is_none_or(|found| gap(found).contains('\n'));
        (self.expects(";") && line_ends)
            .then(|| SyntaxError::new(previous.span, "a `;` is missing after this statement"))
    }

    /// Names the one thing that most likely belongs here.
    fn missing_word(&self) -> SyntaxError {
        const LIKELY: &[(&str, &str)] = &[
            ("THEN", "THEN"),
            ("DO", "DO"),
            ("WHEN", "WHEN"),
            ("routine kind", "FIELD, LASTCHILD OF, FUNCTION, COMPUTE MODULE or the like"),
            ("FIELD", "FIELD, FROM, LASTCHILD OF or the like"),
            ("relation", "a direction such as FIRSTCHILD"),
            ("name", "a name"),
            ("type", "a data type"),
            (";", "a `;`"),
            ("EXCEPTION", "EXCEPTION"),
            ("EVENT", "EVENT or USER TRACE"),
            ("FROM", "FROM"),
            ("AS", "AS"),
            ("TO", "TO"),
            ("SET", "a statement"),
            ("VALUES", "VALUES"),
            ("unit", "an interval field such as DAY"),
            ("string", "a string"),
            ("number", "a number"),
            ("NONE", "DEFAULT or NONE"),
        ];
        let likely = LIKELY.iter().find(|(token, _)| self.expects(token)).map(|(_, words)| *words);
        let before_value = self.expects("=") && !self.expects("<>");
        match (likely, &self.failure.expected[..]) {
            _ if before_value => self.missing("`=`"),
            (_, [only]) if likely.is_none() || only == "\"SET\"" => {
                self.missing(&format!("`{}`", only.trim_matches('"')))
            }
            (Some("a `;`") | None, _) if self.found().is_some_and(|token| token.kind != Kind::Semicolon) => {
                SyntaxError::new(self.span(), format!("{} is not expected here", self.found_text()))
            }
            (Some(words), _) => self.missing(words),
            (None, _) => SyntaxError::new(self.span(), "this statement is not complete"),
        }
    }

    fn missing(&self, what: &str) -> SyntaxError {
        let place = match (self.found(), self.before(0)) {
            (Some(_), _) => format!(" before {}", self.found_text()),
            (None, Some(last)) => format!(" after {}", self.quote(last)),
            (None, None) => String::new(),
        };
        SyntaxError::new(self.span(), format!("{what} is missing{place}"))
    }

    fn unmatched(&self, open: Kind, close: Kind) -> Option<&Token> {
        let mut depth = 0;
        self.tokens[..self.failure.index].iter().rfind(|token| {
            depth += i32::from(token.kind == close) - i32::from(token.kind == open);
            depth < 0
        })
    }

    fn expects(&self, token: &str) -> bool {
        self.failure.expected.iter().any(|expected| expected.trim_matches('"') == token)
    }

    fn found(&self) -> Option<&Token> {
        self.tokens.get(self.failure.index)
    }

    fn before(&self, distance: usize) -> Option<&Token> {
        self.tokens[..self.failure.index].iter().filter(|token| token.kind != Kind::EndOfSelect).nth_back(distance)
    }

    fn span(&self) -> Span {
        self.found().or(self.before(0)).map_or(Span::default(), |token| token.span)
    }

    fn found_text(&self) -> String {
        self.found().map_or_default(|token| self.quote(token))
    }

    fn quote(&self, token: &Token) -> String {
        match self.text(token) {
            text if text.len() <= 60 && !text.contains(char::is_control) => format!("`{text}`"),
            _ => "this".to_owned(),
        }
    }

    fn text(&self, token: &Token) -> &str {
        &self.source[token.span.range()]
    }
}
