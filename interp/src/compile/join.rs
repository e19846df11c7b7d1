//! Hash joins: an equality in a WHERE lets a loop visit only the rows that can match.
//!
//! One side, the key, depends on the row alone. The other, the probe, is known before the loop starts. The index
//! only proposes rows, in their order, and the whole WHERE still tests each. Whenever the key or the probe cannot be
//! computed, the loop tries every row, and so throws exactly where it would have.

use esql_grammar::ast::{BinaryOperator, Expr, ExprKind, Ident, Source};

use super::emit::Label;
use super::operator::chain;
use super::path::is_list;
use super::select::alias;
use super::{Compiler, Compiling, Typed};
use crate::bytecode::{Binding, FieldReg, Handler, JoinOp, JoinSite, Op, Role, Slot, Step};

#[derive(Clone, Copy)]
pub(super) struct Join<'a> {
    alias: &'a Ident,
    key: &'a Expr,
    probe: &'a Expr,
}

/// The names that the paths in an expression start with.
fn roots(expr: &Expr) -> Vec<&esql_grammar::ast::Path> {
    let mut roots = Vec::new();
    expr.walk(&mut |inner| {
        if let ExprKind::Path(path) = &inner.kind {
            roots.push(path);
        }
    });
    roots
}

impl Compiler<'_> {
    /// Whether an expression changes nothing, and gives the same each time while nothing else changes.
    pub(super) fn is_pure(&self, expr: &Expr) -> bool {
        let mut pure = true;
        expr.walk(&mut |inner| {
            let varies = |name: &str| {
                matches!(name, "RAND" | "UUIDASCHAR" | "UUIDASBLOB" | "SLEEP" | "INSTANCESTOPPING" | "EVAL")
            };
            pure &= match &inner.kind {
                ExprKind::Call(_) => self.builtin_name(inner).is_some_and(|(name, _)| !varies(&name)),
                ExprKind::Path(path) => !varies(&path.root.text.to_ascii_uppercase()),
                ExprKind::Select(_)
                | ExprKind::Quantified { .. }
                | ExprKind::Passthru(_)
                | ExprKind::AsBitStream(_) => false,
                _ => true,
            };
        });
        pure
    }

    pub(super) fn plan_join<'a>(&self, source: &'a Source, later: &[Source], filter: &'a Expr) -> Option<Join<'a>> {
        let name = alias(source)?;
        let is_later = |root: &str| later.iter().filter_map(alias).any(|alias| alias.text == root);
        if self.in_eval || !is_list(&source.path) || is_later(&name.text) || self.may_run_esql(filter) {
            return None;
        }
        let is_constant = |path: &esql_grammar::ast::Path| match self.peek(&path.root.text) {
            _ if is_later(&path.root.text) => false,
            Some((binding, _)) => matches!(binding, Binding::Scalar { slot: Slot::Constant(_), .. }),
            None => !path.steps.is_empty() && path.root.text.starts_with("XML"),
        };
        let is_key = |side: &Expr| {
            let roots = roots(side);
            let is_row = |path: &&esql_grammar::ast::Path| path.root.text == name.text;
            roots.iter().any(is_row)
                && roots.iter().all(|path| is_row(path) || is_constant(path))
                && self.has_fixed_steps(side)
        };
        let is_probe = |side: &Expr| {
            let is_outside = |root: &str| root != name.text && !is_later(root) && self.peek(root).is_some();
            roots(side)
                .iter()
                .all(|path| is_outside(&path.root.text) || path.root.text != name.text && is_constant(path))
        };
        let joins = chain(BinaryOperator::And, filter).into_iter().filter_map(|term| {
            let ExprKind::Binary(BinaryOperator::Equal, left, right) = &term.kind else { return None };
            let (key, probe) =
                [(left, right), (right, left)].into_iter().find(|(key, probe)| is_key(key) && is_probe(probe))?;
            (self.is_pure(term) && !self.compares_lists(key, probe)).then_some(Join { alias: name, key, probe })
        });
        // A probe that varies picks out fewer rows than a constant does.
        joins.min_by_key(|join| roots(join.probe).into_iter().all(is_constant))
    }

    /// Whether the names in the steps of an expression's paths are the same for every message.
    fn has_fixed_steps(&self, expr: &Expr) -> bool {
        use esql_grammar::ast::{StepName, StepNamespace};
        let varies = |name: &Ident, as_prefix: bool| match self.peek(&name.text) {
            Some((Binding::Scalar { slot: Slot::Constant(_), .. }, _)) => false,
            Some((Binding::Scalar { role, .. }, _)) => as_prefix || role == Role::Name,
            _ => false,
        };
        roots(expr).iter().flat_map(|path| &path.steps).all(|step| {
            !matches!(&step.namespace, StepNamespace::Prefix(prefix) if varies(prefix, true))
                && !matches!(&step.name, StepName::Named { name, .. } if varies(name, false))
        })
    }

    /// Emits what comes between the start of the loop at `state` and its first pass, which is at `ready`.
    pub(super) fn start_join(
        &mut self,
        join: Join,
        state: FieldReg,
        step: &Step,
        ready: Label,
    ) -> Compiling<Box<JoinOp>> {
        self.joins += 1;
        let (site, position, scan) = (JoinSite(self.id, self.joins), self.register(), self.label());
        let (mark, start) = (self.mark(), self.pc());
        let probe = self.value(join.probe)?.operand;
        let op = Box::new(JoinOp { site, state, step: step.clone(), probe, position });
        let decide = self.here();
        self.emit(Op::StartJoin { to: ready, scan, join: op.clone() });

        let next = self.label();
        self.emit(Op::Jump { to: next });
        let add = self.here();
        self.bind(join.alias, Binding::Reference(state));
        let key = self.value(join.key);
        self.scope.locals.pop();
        self.emit(Op::AddJoinKey { site, state, key: key?.operand });
        self.place(next);
        self.emit(Op::Next { state, to: add, step: step.clone() });
        self.emit(Op::SealJoin { site, state });
        self.emit(Op::Jump { to: decide });

        let failed = self.pc();
        self.chunk.handlers.push(Handler {
            covers: start..failed,
            body: failed..failed + 1,
            states: Vec::new(),
            resume_at: Vec::new(),
        });
        self.emit(Op::Close);
        self.emit(Op::StartLoop { state, path: state.plus(1).into() });
        self.place(scan);
        self.emit(Op::Move { dst: position, src: Typed::null().operand });
        self.release(mark);
        Ok(op)
    }
}
