//! The grammar's actions: they build nodes, and check what the grammar leaves open.
//!
//! A failed check records an error and returns a stand-in, so that parsing goes on. A tree with a stand-in is never
//! handed out.

mod expressions;
mod literals;
mod routines;
mod statements;

pub use routines::RoutineClause;
pub use statements::{CreateClause, MoveClause, Operand};

use crate::MAX_ERRORS;
use crate::ast::{Block, Expr, File, Ident, Span};
use crate::error::SyntaxError;
use crate::token::{Kind, keyword};

pub enum Tree {
    File(File),
    Statements(Block),
    Expression(Expr),
    Fragment,
}

/// A word and its expression, such as `CCSID 1208`.
pub struct Clause {
    pub word: Span,
    pub value: Expr,
}

pub struct Builder<'a> {
    source: &'a str,
    pub errors: Vec<SyntaxError>,
}

pub fn append<T>(mut list: Vec<T>, item: T) -> Vec<T> {
    list.push(item);
    list
}

impl<'a> Builder<'a> {
    pub fn new(source: &'a str) -> Builder<'a> {
        Builder { source, errors: Vec::new() }
    }

    pub fn ident(&self, span: Span) -> Ident {
        let text = self.text(span);
        Ident { text: if text.starts_with('"') { self.unquote(span) } else { text.to_owned() }, span }
    }

    /// A name that is being declared. The few reserved words could never be read back.
    pub fn variable(&mut self, name: Ident) -> Ident {
        if matches!(keyword(self.text(name.span)), Kind::Case | Kind::From | Kind::Not | Kind::When) {
            let error = SyntaxError::new(name.span, format!("`{}` is a reserved word", name.text));
            self.report_error(error.help("choose another name, or put this one in double quotes"));
        }
        name
    }

    pub fn is_quoted(&self, name: &Ident) -> bool {
        self.text(name.span).starts_with('"')
    }

    /// Sorts `given` into one place for each of `words`. Any other clause of `owner`, or a repeated one, is an error.
    fn sort<T, const N: usize>(
        &mut self,
        owner: &str,
        words: [&str; N],
        given: impl IntoIterator<Item = (Span, T)>,
    ) -> [Option<T>; N] {
        let mut places = [const { None }; N];
        for (span, value) in given {
            let word = self.text(span);
            let problem = match words.iter().position(|known| known.eq_ignore_ascii_case(word)) {
                Some(index) if places[index].replace(value).is_none() => continue,
                Some(_) => "more than one",
                None => "no",
            };
            self.fail(span, format!("{owner} has {problem} {} clause", word.to_ascii_uppercase()));
        }
        places
    }

    fn clauses<const N: usize>(&mut self, owner: &str, words: [&str; N], given: Vec<Clause>) -> [Option<Expr>; N] {
        self.sort(owner, words, given.into_iter().map(|clause| (clause.word, clause.value)))
    }

    /// The one of `known` that `word` spells, in any case.
    fn one_of(&mut self, word: &Ident, what: &str, known: &[&'static str]) -> &'static str {
        known.iter().find(|known| known.eq_ignore_ascii_case(&word.text)).unwrap_or_else(|| {
            let error = SyntaxError::new(word.span, format!("`{}` is not {what}", word.text));
            self.report_error(error.help(format!("use one of {}", known.join(", "))));
            &known[0]
        })
    }

    fn fail(&mut self, span: Span, message: impl Into<String>) {
        self.report_error(SyntaxError::new(span, message));
    }

    #[cold]
    fn report_error(&mut self, error: SyntaxError) {
        if self.errors.len() <= MAX_ERRORS {
            self.errors.push(error);
        }
    }

    fn text(&self, span: Span) -> &'a str {
        &self.source[span.range()]
    }
}
