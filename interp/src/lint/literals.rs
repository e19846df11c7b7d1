//! Literals that compile but do not mean what was intended: terminal names and date patterns.

use esql_grammar::ast::{Expr, ExprKind, Literal, StatementKind};

use super::Warnings;
use super::unit::{Body, Code, as_path, as_string, as_variable};
use crate::Terminal;

pub fn terminals(body: &Body, warnings: &mut Warnings) {
    for statement in &body.code.statements {
        if let StatementKind::Propagate(propagate) = &statement.kind {
            propagate.terminal.iter().for_each(|name| terminal(name, warnings));
        }
    }
}

fn terminal(terminal: &Expr, warnings: &mut Warnings) {
    let help = match &terminal.kind {
        ExprKind::Literal(Literal::String(name)) if name != "nowhere" && Terminal::from_name(name).is_none() => {
            match Terminal::from_name(&name.trim().to_lowercase()) {
                Some(meant) => format!("write '{}'; the names are in lower case", meant.name()),
                None => "write 'out', 'out1' to 'out4', 'failure' or 'nowhere'".to_owned(),
            }
        }
        ExprKind::Literal(Literal::Integer(5..)) => "write 0 for 'out', 1 to 4, or -1 for 'failure'".to_owned(),
        _ => return,
    };
    let message = format!("there is no terminal {}, so this PROPAGATE throws", warnings.text(terminal.span));
    warnings.add(terminal.span, "unknown-terminal", message, help);
}

/// Looks at each FORMAT that is a literal, or a variable which `declaring` starts off with one.
pub fn date_patterns(using: &Code, declaring: &[&Code], warnings: &mut Warnings) {
    for expr in &using.exprs {
        let ExprKind::Cast(cast) = &expr.kind else { continue };
        let Some(format) = &cast.format else { continue };
        let declared = as_path(format).and_then(as_variable).and_then(|name| {
            let mut declares = declaring.iter().flat_map(|code| code.declares());
            declares.find(|declare| declare.names.iter().any(|found| found.text == name))?.initial.as_ref()
        });
        let pattern = declared.unwrap_or(format);
        if let Some((mistakes, mended)) = as_string(pattern).and_then(mend) {
            let help = format!("write '{}'", mended.replace('\'', "''"));
            warnings.add(pattern.span, "date-pattern", format!("in a pattern, {}", mistakes.join(", and ")), help);
        }
    }
}

/// What is wrong with a pattern, and the pattern put right.
fn mend(pattern: &str) -> Option<(Vec<&'static str>, String)> {
    // Every other piece between quotes is text.
    let has = |letters: &str| pattern.split('\'').step_by(2).any(|piece| piece.contains(|c| letters.contains(c)));
    let rules = [
        ('Y', 'y', !has("w"), "Y is the year of the week, which is wrong around New Year"),
        ('D', 'd', has("M") || has("m") && !has("HhKk"), "D is the day of the year"),
        ('m', 'M', has("yY") && !has("MHhKk"), "m is the minute"),
    ];
    let broken: Vec<_> = rules.iter().filter(|(wrong, _, applies, _)| *applies && has(&wrong.to_string())).collect();
    let mend_letter = |letter| broken.iter().find(|rule| rule.0 == letter).map_or(letter, |rule| rule.1);
    let pieces = pattern.split('\'').enumerate();
    let pieces = pieces
        .map(|(place, piece)| if place % 2 == 0 { piece.chars().map(mend_letter).collect() } else { piece.to_owned() });
    let is_number_pattern = has("#0");
    (!broken.is_empty() && !is_number_pattern)
        .then(|| (broken.iter().map(|rule| rule.3).collect(), pieces.collect::<Vec<_>>().join("'")))
}
