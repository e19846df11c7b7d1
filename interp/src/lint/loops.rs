//! A loop that tests a reference which its body never moves.

use esql_grammar::ast::{DataType, DeclaredType, Expr, ExprKind, Literal, Statement, StatementKind as Kind};

use super::Warnings;
use super::unit::{Body, Code, as_path, as_variable};

pub fn check(body: &Body, warnings: &mut Warnings) {
    for statement in &body.code.statements {
        let (Kind::While { condition, body: block, .. } | Kind::Repeat { until: condition, body: block, .. }) =
            &statement.kind
        else {
            continue;
        };
        let test = Code::of_expr(condition);
        let Some(name) = test.paths.first().map(|path| &*path.root.text) else { continue };
        if test.paths.iter().all(|path| path.root.text == name)
            && is_own_reference(body, name)
            && test.routine_calls().next().is_none()
            && !block.iter().any(|inner| matches!(inner.kind, Kind::Return(_) | Kind::Leave(_) | Kind::Throw(_)))
            && !may_change(block, name, tests_only_moves(&test))
        {
            let message = format!("this loop tests {name} but never moves it, so it cannot come to its end");
            let help = format!("end its body with a move, such as `MOVE {name} NEXTSIBLING REPEAT TYPE NAME;`");
            warnings.add(condition.span, "reference-never-moves", message, help);
        }
    }
}

/// Any routine could move a module's reference.
fn is_own_reference(body: &Body, name: &str) -> bool {
    let parameters = body.routine.parameters.iter().map(|parameter| (&parameter.name, parameter.declared));
    let locals = body.code.declares().flat_map(|declare| declare.names.iter().map(|name| (name, declare.declared)));
    parameters
        .chain(locals)
        .any(|(found, declared)| found.text == name && declared == DeclaredType::Variable(DataType::Reference))
}

fn tests_only_moves(test: &Code) -> bool {
    test.calls().filter(|call| call.name.text.eq_ignore_ascii_case("LASTMOVE")).count() == test.paths.len()
}

/// Whether the block may move the reference, remove its field, or change a value that is tested.
fn may_change(block: &[Statement], name: &str, tests_only_moves: bool) -> bool {
    let code = Code::of(block);
    let is_it = |argument: &Expr| as_path(argument).and_then(as_variable) == Some(name);
    code.has_eval()
        || code.routine_calls().any(|call| !tests_only_moves || call.args.iter().any(is_it))
        || code.statements.iter().any(|statement| match &statement.kind {
            Kind::Move { reference, .. } => reference.text == name,
            Kind::Create(create) => {
                create.alias.as_ref().is_some_and(|alias| alias.text == name)
                    || create.target.root.text == name && !tests_only_moves
            }
            Kind::Set { target, value, .. } => {
                !tests_only_moves
                    && (target.root.text == name || matches!(value.kind, ExprKind::Literal(Literal::Null)))
            }
            Kind::Delete { target, .. } | Kind::Detach(target) => {
                !tests_only_moves || as_variable(target) == Some(name)
            }
            _ => false,
        })
}
