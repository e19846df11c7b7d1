//! Following the ways through a routine: statements that none comes to, and `RETURN TRUE` with nothing left to send.

use esql_grammar::Span;
use esql_grammar::ast::{Block, Branch, ExprKind, Literal, ModuleKind, Statement, StatementKind as Kind};
use foldhash::HashSet;

use super::Warnings;
use super::route::WriteKind;
use super::unit::{Body, Unit};

/// What holds after a statement.
#[derive(Clone, Copy, PartialEq)]
enum After {
    /// Control never gets here.
    Gone,
    Running,
    /// On some way here, this PROPAGATE was the last to touch the output.
    Emptied(Span),
}

impl After {
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Gone, _) | (Self::Running, Self::Emptied(_)) => other,
            _ => self,
        }
    }
}

pub fn check(unit: &Unit, body: &Body, warnings: &mut Warnings) {
    let has = |test: fn(&Kind) -> bool| body.code.statements.iter().any(|statement| test(&statement.kind));
    // A module that builds no message is in a node that passes its input on.
    let sends_output = body.is_main()
        && unit.module.is_some_and(|module| module.kind == ModuleKind::Compute)
        && has(|kind| matches!(kind, Kind::Propagate(_)))
        && unit.writes().any(|write| write.route[0] == "OutputRoot");
    let fills = body
        .writes
        .iter()
        .filter(|write| sends_output && write.route[0] == "OutputRoot" && !matches!(write.kind, WriteKind::Unknown));
    let fills = fills.map(|write| write.target.span).collect();
    let continues = has(|kind| matches!(kind, Kind::Handler { exit: false, .. }));
    if let Some(statement) = body.code.statements.first() {
        Walk { warnings, sends_output, continues, fills }.statement(statement, After::Running);
    }
}

struct Walk<'w, 'a> {
    warnings: &'w mut Warnings<'a>,
    sends_output: bool,
    /// A CONTINUE handler can come back to the statement after a THROW.
    continues: bool,
    /// The targets that lie in OutputRoot.
    fills: HashSet<Span>,
}

impl Walk<'_, '_> {
    fn block(&mut self, block: &[Statement], mut state: After) -> After {
        for (place, statement) in block.iter().enumerate() {
            if let After::Gone = state {
                let help = "remove it, or move it above the statement that leaves";
                self.warnings.add(self.first_line(statement.span), "unreachable-code", "this can never run", help);
                self.warnings.relate(self.first_line(block[place - 1].span), "control does not get past this");
                break;
            }
            state = self.statement(statement, state);
        }
        // A handler can leave the block from anywhere.
        let has_handler = block.iter().any(|statement| matches!(statement.kind, Kind::Handler { .. }));
        if has_handler { state.or(After::Running) } else { state }
    }

    fn statement(&mut self, statement: &Statement, state: After) -> After {
        match &statement.kind {
            Kind::Return(value) => {
                let is_true =
                    value.as_ref().is_some_and(|value| matches!(value.kind, ExprKind::Literal(Literal::Boolean(true))));
                if let After::Emptied(propagate) = state
                    && is_true
                {
                    let message = "this sends an empty message, as PROPAGATE has cleared the output";
                    let help =
                        "write RETURN FALSE; or, to send the same message again, add DELETE NONE to the PROPAGATE";
                    self.warnings.add(statement.span, "return-after-propagate", message, help);
                    self.warnings.relate(propagate, "cleared here");
                }
                After::Gone
            }
            Kind::Leave(_) | Kind::Iterate(_) => After::Gone,
            Kind::Throw(_) | Kind::Resignal if !self.continues => After::Gone,
            Kind::Propagate(propagate) if self.sends_output && !propagate.delete_none => After::Emptied(statement.span),
            Kind::Set { target, .. } if self.fills.contains(&target.span) => After::Running,
            Kind::Create(create) if self.fills.contains(&create.target.span) => After::Running,
            Kind::Call(_) | Kind::Eval(_) | Kind::Attach { .. } => After::Running,
            Kind::If { branches, otherwise } => self.branches(branches, otherwise, state),
            Kind::Case(case) => self.branches(&case.branches, &case.otherwise, state),
            Kind::Begin { label: None, body, .. } => self.block(body, state),
            Kind::Begin { body, .. }
            | Kind::Repeat { body, .. }
            | Kind::Loop { body, .. }
            | Kind::While { body, .. }
            | Kind::For { body, .. } => self.block(body, state).or(After::Running),
            Kind::Handler { body, .. } => {
                self.statement(body, After::Running);
                state
            }
            _ => state,
        }
    }

    fn branches(&mut self, branches: &[Branch<Block>], otherwise: &Option<Block>, state: After) -> After {
        let blocks = branches.iter().map(|branch| &branch.result[..]).chain([otherwise.as_deref().unwrap_or_default()]);
        let ends: Vec<_> = blocks.map(|block| self.block(block, state)).collect();
        // Where some branch fills the output again, its author most likely knows that one of those is taken.
        let is_refilled = ends.contains(&After::Running);
        let ends = ends
            .into_iter()
            .map(|end| if is_refilled && end == state && end != After::Gone { After::Running } else { end });
        ends.fold(After::Gone, After::or)
    }

    fn first_line(&self, span: Span) -> Span {
        let length = self.warnings.text(span).find(['\r', '\n']);
        length.map_or(span, |length| Span::new(span.start, span.start + length as u32))
    }
}
