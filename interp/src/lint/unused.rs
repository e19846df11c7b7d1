//! Variables that nothing names, and routines that their module never calls.
//!
//! What a schema declares is left alone: other projects, maps and Trace patterns can use it.

use esql_grammar::ast::{DeclaredType, ExprKind, StatementKind};
use foldhash::HashSet;

use super::Warnings;
use super::unit::{Code, Unit};

/// The toolkit writes these into every new module.
const GENERATED: [&str; 2] = ["CopyMessageHeaders", "CopyEntireMessage"];

pub fn check(unit: &Unit, warnings: &mut Warnings) {
    for body in &unit.bodies {
        let name = &body.routine.name;
        if !body.is_reached && !GENERATED.contains(&&*name.text) {
            let message = format!("nothing that Main runs calls {}", name.text);
            warnings.add(name.span, "unused-routine", message, "call it or remove it; only its own module can see it");
        }
        variables(&body.code, &mut std::iter::once(&body.code), warnings);
    }
    variables(&unit.declarations, &mut unit.all_code(), warnings);
}

fn variables(declaring: &Code, using: &mut dyn Iterator<Item = &Code>, warnings: &mut Warnings) {
    let mut declares = declaring.declares().peekable();
    if declares.peek().is_none() {
        return;
    }
    let mut named = HashSet::default();
    for code in using {
        if code.has_eval() {
            return;
        }
        named.extend(code.paths.iter().map(|path| &*path.root.text));
        named.extend(code.statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Move { reference, .. } => Some(&*reference.text),
            StatementKind::Create(create) => create.alias.as_ref().map(|alias| &*alias.text),
            _ => None,
        }));
    }
    for declare in declares.filter(|declare| !matches!(declare.declared, DeclaredType::Namespace | DeclaredType::Name))
    {
        for name in declare.names.iter().filter(|name| !named.contains(&*name.text)) {
            // A function's result has to go somewhere, even if it is called only for its effect.
            let has_effect = declare.initial.as_ref().map(Code::of_expr).is_some_and(|initial| {
                initial.routine_calls().next().is_some()
                    || initial.calls().any(|call| call.name.text.eq_ignore_ascii_case("SLEEP"))
                    || initial.exprs.iter().any(|expr| matches!(expr.kind, ExprKind::Passthru(_)))
            });
            if !has_effect {
                let message = format!("{} is never used", name.text);
                warnings.add(name.span, "unused-variable", message, "remove the declaration");
            }
        }
    }
}
