//! Conditions that decide a jump, compiled without making a BOOLEAN.

use esql_grammar::ast::{BinaryOperator, Case, Expr, ExprKind, IsTest, UnaryOperator};

use super::emit::Label;
use super::operator::{chain, comparison};
use super::{Compiler, Compiling, Typed};
use crate::bytecode::{Mark, Op, Outcomes, Truths};

impl Compiler<'_> {
    /// Jumps to `to` if the condition has one of the truth values `on`.
    pub(super) fn jump_if(&mut self, condition: &Expr, on: Truths, to: Label) -> Compiling {
        let (mark, outer) = (self.mark(), self.code.span);
        self.code.span = condition.span;
        match &condition.kind {
            ExprKind::Unary(UnaryOperator::Not, inner) => self.jump_if(inner, on.negated(), to)?,
            ExprKind::Binary(operator @ (BinaryOperator::And | BinaryOperator::Or), ..)
                if on.on_true != on.on_false =>
            {
                self.jump_if_logic(*operator == BinaryOperator::And, &chain(*operator, condition), on, to)?;
            }
            ExprKind::Binary(operator, left, right)
                if let Some(test) = comparison(*operator)
                    && on.on_true != on.on_false
                    && !self.compares_lists(left, right) =>
            {
                let values = self.values([&**left, right])?;
                let test = if on.on_true { test } else { test.negated() };
                self.branch(
                    if on.on_unknown { test.or(Outcomes::UNKNOWN) } else { test },
                    values[0],
                    values[1],
                    to,
                    mark,
                );
            }
            ExprKind::Is { negated, value, test: IsTest::Null } if on.on_true != on.on_false => {
                let a = self.value(value)?.operand;
                self.emit(Op::JumpIfNull { null: on.on_true != *negated, a, to });
            }
            _ => {
                let cond = self.value(condition)?.operand;
                self.emit(Op::JumpIf { on, cond, to });
            }
        }
        self.release(mark);
        self.code.span = outer;
        Ok(())
    }

    /// Stops as soon as the jump is decided: once a term of an AND is UNKNOWN, the whole cannot be TRUE.
    fn jump_if_logic(&mut self, is_and: bool, terms: &[&Expr], on: Truths, to: Label) -> Compiling {
        let one_term_decides = if is_and { on.on_false } else { on.on_true };
        if one_term_decides {
            return terms.iter().try_for_each(|term| self.jump_if(term, on, to));
        }
        let no_jump = self.label();
        for (place, term) in terms.iter().enumerate() {
            if place + 1 < terms.len() {
                self.jump_if(term, on.others(), no_jump)
            } else {
                self.jump_if(term, on, to)
            }?;
        }
        self.place(no_jump);
        Ok(())
    }

    /// The registers from `mark` on are not read again.
    fn branch(&mut self, on: Outcomes, a: Typed, b: Typed, to: Label, mark: Mark) {
        let b_is_temporary = b.operand.register().is_some_and(|b| usize::from(b.0) >= mark.values);
        let registers = [a, b].map(|value| self.integer_register(value));
        // In `i <= LENGTH(s)`, the length is the last thing computed, into a register that nothing else reads.
        if let ([Some(a), Some(length)], Some(&Op::Length { dst, a: text })) = (registers, self.chunk.code.last())
            && let Some(text) = text.register()
            && (dst == length && b_is_temporary && !self.is_jumped_to())
        {
            let last = self.chunk.code.len() - 1;
            self.chunk.code[last] = Op::BranchLength { on, a, text, to };
            return;
        }
        self.emit(match (registers, [a, b].map(|value| self.integer_constant(value))) {
            ([Some(a), Some(b)], _) => Op::BranchIntegers { on, a, b, to },
            ([Some(a), _], [_, Some(b)]) => Op::BranchConstant { on, a, b, to },
            ([_, Some(a)], [Some(b), _]) => Op::BranchConstant { on: on.mirrored(), a, b, to },
            _ => Op::Branch { on, a: a.operand, b: b.operand, to },
        });
    }

    /// A CASE of either kind. `arm` compiles each result, and is given `None` for a missing ELSE.
    pub(super) fn case<T>(
        &mut self,
        case: &Case<T>,
        arm: &mut dyn FnMut(&mut Self, Option<&T>) -> Compiling,
    ) -> Compiling {
        let (span, mark, done) = (self.code.span, self.mark(), self.label());
        let subject = case.subject.as_ref().map(|subject| self.stable_value(subject)).transpose()?;
        for (place, branch) in case.branches.iter().enumerate() {
            let (next, mark) = (self.label(), self.mark());
            match subject {
                Some(subject) => {
                    let value = self.value(&branch.test)?;
                    self.code.span = branch.test.span;
                    self.branch(Outcomes::UNEQUAL.or(Outcomes::UNKNOWN), subject, value, next, mark);
                    self.release(mark);
                }
                None => self.jump_if(&branch.test, Truths::NOT_TRUE, next)?,
            }
            self.observe_branch(span, place);
            arm(self, Some(&branch.result))?;
            self.emit(Op::Jump { to: done });
            self.place(next);
        }
        self.observe_branch(span, case.branches.len());
        arm(self, case.otherwise.as_ref())?;
        self.place(done);
        self.release(mark);
        Ok(())
    }
}
