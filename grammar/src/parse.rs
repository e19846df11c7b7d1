//! The entry points, and the order of the passes.

use crate::ast::{Block, Expr, File, Item, Span, StatementKind};
use crate::build::{Builder, Tree};
use crate::driver::run;
use crate::error::SyntaxError;
use crate::token::{Goal, Kind};
use crate::{MAX_ERRORS, MAX_SOURCE_BYTES, blocks, context, diagnose};

/// A tree, or at least one error, in the order of the text.
pub type Parsed<T> = Result<T, Vec<SyntaxError>>;

/// Parses an `.esql` file.
pub fn parse_file(source: &str) -> Parsed<File> {
    parse_items(source, false)
}

/// Parses any mix of modules, routines and statements, as typed into a REPL.
pub fn parse_interactive(source: &str) -> Parsed<File> {
    parse_items(source, true)
}

/// Parses a list of statements, as EVAL runs them.
pub fn parse_statements(source: &str) -> Parsed<Block> {
    let Tree::Statements(block) = parse(source, Goal::Statements)? else { unreachable!("the goal picks the tree") };
    Ok(block)
}

/// Parses one expression.
pub fn parse_expression(source: &str) -> Parsed<Expr> {
    let Tree::Expression(expr) = parse(source, Goal::Expression)? else { unreachable!("the goal picks the tree") };
    Ok(expr)
}

fn parse_items(source: &str, takes_statements: bool) -> Parsed<File> {
    let Tree::File(file) = parse(source, Goal::File)? else { unreachable!("the goal picks the tree") };
    let in_modules =
        file.items.iter().flat_map(|item| if let Item::Module(module) = item { &*module.items } else { &[] });
    let at_top = if takes_statements { &[] } else { &*file.items };
    let misplaced = at_top.iter().chain(in_modules).filter_map(|item| match item {
        Item::Statement(statement) if !matches!(statement.kind, StatementKind::Declare(_)) => {
            Some(SyntaxError::new(statement.span, "this statement must be inside a function or a procedure"))
        }
        _ => None,
    });
    let errors: Vec<_> = misplaced.collect();
    if errors.is_empty() { Ok(file) } else { Err(in_order(errors)) }
}

fn parse(source: &str, goal: Goal) -> Parsed<Tree> {
    if source.len() > MAX_SOURCE_BYTES {
        let message = format!("this source is larger than the limit of {} MiB", MAX_SOURCE_BYTES >> 20);
        return Err(vec![SyntaxError::new(Span::default(), message)]);
    }
    let tokens = context::tokens(source, goal).map_err(|error| vec![error])?;
    let mut errors = blocks::check(source, &tokens).map_err(|error| vec![error])?;
    let mut builder = Builder::new(source);
    match run(&mut builder, goal, &tokens) {
        Ok(tree) if errors.is_empty() && builder.errors.is_empty() => return Ok(tree),
        Ok(_) => errors.append(&mut builder.errors),
        Err(failure) => {
            let ran_out = tokens.get(failure.index).is_none_or(|token| token.kind == Kind::Unterminated);
            let incomplete = ran_out && builder.errors.is_empty();
            errors = diagnose::all_errors(source, goal, &tokens, &failure, errors);
            errors.iter_mut().for_each(|error| error.incomplete = incomplete);
        }
    }
    Err(in_order(errors))
}

fn in_order(mut errors: Vec<SyntaxError>) -> Vec<SyntaxError> {
    errors.sort_by_key(|error| error.span.start);
    errors.truncate(MAX_ERRORS + 1);
    if let Some(last) = errors.get_mut(MAX_ERRORS) {
        let message = format!("there are more than {MAX_ERRORS} errors; those from here on are left out");
        *last = SyntaxError { incomplete: last.incomplete, ..SyntaxError::new(last.span, message) };
    }
    errors
}
