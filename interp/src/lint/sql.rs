//! A value that is pasted into the text of a PASSTHRU, where it can change the statement.
//!
//! Names of tables and schemas cannot be parameters, so only what stands where SQL expects a value counts.

use esql_grammar::ast::{BinaryOperator, DataType, Expr, ExprKind, StatementKind};
use esql_grammar::{Part, Span};
use foldhash::HashMap;

use super::Warnings;
use super::unit::{Body, Constants, as_path, as_string, as_variable};

/// What is known of a text so far.
#[derive(Clone, Copy, Default)]
struct Text {
    in_quotes: bool,
    /// It ends in a comparison, or inside the brackets of VALUES or IN.
    expects_value: bool,
    in_list: bool,
    pasted: Option<Span>,
}

pub fn check(body: &Body, constants: &Constants, warnings: &mut Warnings) {
    if !body.code.exprs.iter().any(|expr| matches!(expr.kind, ExprKind::Passthru(_)))
        && !body.code.statements.iter().any(|statement| matches!(statement.kind, StatementKind::Passthru(_)))
    {
        return;
    }
    let mut reader = Reader { constants, variables: HashMap::default() };
    for statement in &body.code.statements {
        let mut check = |sql| {
            if let Some(pasted) = reader.read(Text::default(), sql).pasted {
                let message = "this value becomes part of an SQL statement, so a quote in it can change the statement";
                let help = "write ? in the SQL and pass the value apart: PASSTHRU('... WHERE id = ?' VALUES (id))";
                warnings.add(pasted, "sql-concatenation", message, help);
            }
        };
        statement.for_each_part(&mut |part| {
            let Part::Expr(expr) = part else { return };
            expr.walk(&mut |inner| {
                if let ExprKind::Passthru(passthru) = &inner.kind {
                    check(&passthru.sql);
                }
            });
        });
        match &statement.kind {
            StatementKind::Passthru(passthru) => check(&passthru.sql),
            StatementKind::Set { target, value, .. } => reader.assign(as_variable(target), value),
            StatementKind::Declare(declare) => {
                declare
                    .initial
                    .iter()
                    .for_each(|value| reader.assign(declare.names.first().map(|name| &*name.text), value));
            }
            _ => {}
        }
    }
}

struct Reader<'a> {
    constants: &'a Constants<'a>,
    /// The variables that were last given literals, or a concatenation.
    variables: HashMap<&'a str, Text>,
}

impl<'a> Reader<'a> {
    fn assign(&mut self, name: Option<&'a str>, value: &Expr) {
        let Some(name) = name else { return };
        if matches!(value.kind, ExprKind::Literal(_) | ExprKind::Binary(BinaryOperator::Concatenate, ..)) {
            self.variables.insert(name, self.read(Text::default(), value));
        } else {
            self.variables.remove(name);
        }
    }

    /// `text` with `piece` added to it.
    fn read(&self, text: Text, piece: &Expr) -> Text {
        if let ExprKind::Binary(BinaryOperator::Concatenate, left, right) = &piece.kind {
            return self.read(self.read(text, left), right);
        }
        if let Some(literal) = as_string(piece) {
            let end = literal.trim_end().to_uppercase();
            let in_list = text.in_list || ["VALUES", " IN (", " IN("].iter().any(|word| end.contains(word));
            return Text {
                in_quotes: text.in_quotes != (literal.matches('\'').count() % 2 == 1),
                expects_value: end.ends_with(['=', '<', '>'])
                    || end.ends_with("LIKE")
                    || in_list && end.ends_with(['(', ',']),
                in_list,
                ..text
            };
        }
        let name = as_path(piece).and_then(as_variable);
        let is_value = text.in_quotes || text.expects_value;
        match name.and_then(|name| self.variables.get(name)) {
            Some(known) if !is_value => {
                Text { pasted: text.pasted.or(known.pasted), in_list: text.in_list || known.in_list, ..*known }
            }
            _ => {
                let is_safe = name.is_some_and(|name| self.constants.contains(name)) || is_harmless(piece);
                Text {
                    pasted: text.pasted.or((is_value && !is_safe).then_some(piece.span)),
                    expects_value: false,
                    ..text
                }
            }
        }
    }
}

/// A number or a time holds no quote.
fn is_harmless(piece: &Expr) -> bool {
    match &piece.kind {
        ExprKind::Cast(cast) if cast.target == DataType::Character => {
            cast.format.is_some() || cast.sources.iter().all(is_harmless)
        }
        ExprKind::Cast(_) | ExprKind::Literal(_) => true,
        ExprKind::Path(path) => path.root.text.to_ascii_uppercase().starts_with("CURRENT_"),
        _ => false,
    }
}
