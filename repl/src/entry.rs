//! Telling what has been typed: a command, statements and definitions, an expression, or only the start of one.

use std::sync::Arc;

use esql_grammar::ast::{Expr, File};
use esql_grammar::{SyntaxError, TokenClass};
use esql_interp::Diagnostic;
use esql_runtime::exception::SourceFile;

use crate::problem::Problem;

/// Few keywords are reserved, so `BEGIN` or `WHILE (a)` at the end of a line would also be an expression.
const STATEMENT_STARTS: &str = "ATTACH BEGIN BROKER CALL COMMIT CREATE DECLARE DELETE DETACH FOR IF INSERT ITERATE LEAVE \
    LOOP MOVE PATH PROPAGATE REPEAT RESIGNAL RETURN ROLLBACK SET THROW UPDATE WHILE";

pub enum Entry {
    Items(File),
    Expression(Expr),
    Wrong { errors: Vec<SyntaxError>, is_unfinished: bool },
}

impl Entry {
    pub fn parse(text: &str) -> Self {
        let as_items = match esql_grammar::parse_interactive(text) {
            Ok(items) => return Self::Items(items),
            Err(errors) => errors,
        };
        let tokens = code_tokens(text);
        let first = tokens.first().map_or("", |(_, token)| token);
        let is_statement = STATEMENT_STARTS.split(' ').any(|word| word.eq_ignore_ascii_case(first));
        let is_lone_opener =
            tokens.len() == 1 && ["SELECT", "CASE"].iter().any(|word| word.eq_ignore_ascii_case(first));
        if is_statement && as_items[0].incomplete || is_lone_opener {
            return Self::Wrong { errors: as_items, is_unfinished: true };
        }
        let end = tokens.last().filter(|(_, token)| *token == ";").map(|(start, _)| *start);
        match esql_grammar::parse_expression(&text[..end.unwrap_or(text.len())]) {
            Ok(expr) => Self::Expression(expr),
            Err(as_expression) => {
                let is_unfinished = as_items[0].incomplete || as_expression[0].incomplete && end.is_none();
                let got_further = as_items[0].span.start > as_expression[0].span.start;
                Self::Wrong {
                    errors: if is_statement || got_further { as_items } else { as_expression },
                    is_unfinished,
                }
            }
        }
    }

    fn is_unfinished(&self) -> bool {
        matches!(self, Self::Wrong { is_unfinished: true, .. })
    }
}

/// Whether another line has to be read before `text` can run.
pub fn needs_more(text: &str) -> bool {
    !text.trim_start().starts_with(':') && Entry::parse(text).is_unfinished()
}

/// The statements that `text` would be with its last `;`, if that is all that it lacks.
pub fn with_semicolon(text: &str) -> Option<File> {
    esql_grammar::parse_interactive(&format!("{text}\n;")).ok()
}

pub fn syntax_problem(file: &Arc<SourceFile>, errors: Vec<SyntaxError>) -> Problem {
    Problem::Source(errors.into_iter().map(|error| Diagnostic::from_syntax(file, error)).collect())
}

/// Each token that is not a comment, with its offset.
fn code_tokens(text: &str) -> Vec<(usize, &str)> {
    let tokens = esql_grammar::highlight(text).into_iter().filter(|(_, class)| *class != TokenClass::Comment);
    tokens.map(|(span, _)| (span.start as usize, &text[span.range()])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_more_text_could_mend_waits_for_it() {
        for text in
            ["BEGIN", "select", "WHILE (a)", "SET a = 1", "1 +", "'open", "f(1,", "l:", "IF a THEN SET b = 1;", "/* c"]
        {
            assert!(needs_more(text), "{text}");
        }
        for text in ["", "a", "a;", "a; -- b", "1 + ;", "SET a = 1;", "LOG(2, 8)", "1 2", ":ls (", "SET = = ;"] {
            assert!(!needs_more(text), "{text}");
        }
    }
}
