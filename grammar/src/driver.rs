//! Feeds tokens to the generated parser: a whole text for `parse`, and one fragment at a time for `diagnose`.

use lalrpop_util::ParseError;

use crate::build::{Builder, Tree};
use crate::token::{Goal, Kind, Token};

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all)]
    esql
);

/// Where the grammar stopped.
pub struct Failure {
    /// Of the token that does not fit, or the number of tokens if they ran out.
    pub index: usize,
    /// The grammar's names for the tokens that would fit, in double quotes.
    pub expected: Vec<String>,
}

pub fn run(builder: &mut Builder, goal: Goal, tokens: &[Token]) -> Result<Tree, Failure> {
    let mut rest = tokens.iter();
    let stream = rest.by_ref().map(|token| (token.span.start, token.kind, token.span.end));
    let result = esql::StartParser::new().parse(builder, [(0, Kind::Start(goal), 0)].into_iter().chain(stream));
    let last_read = (tokens.len() - rest.len()).saturating_sub(1);
    let mut failure = match result {
        Ok(tree) => return Ok(tree),
        Err(ParseError::UnrecognizedEof { expected, .. }) => Failure { index: tokens.len(), expected },
        Err(ParseError::UnrecognizedToken { expected, .. }) => Failure { index: last_read, expected },
        Err(_) => Failure { index: last_read, expected: Vec::new() },
    };
    // The author cannot see these, so blame what follows.
    failure.index += tokens[failure.index..].iter().take_while(|token| token.kind == Kind::EndOfSelect).count();
    Err(failure)
}
