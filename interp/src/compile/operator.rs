//! Arithmetic, concatenation, comparison and logic as values.

use esql_grammar::ast::{BinaryOperator, Expr, ExprKind};
use esql_runtime::{Result, Type, Value};
use esql_stdlib::operators;

use super::{Compiler, Compiling, Typed};
use crate::bytecode::{Divisor, Op, Outcomes, Reg, Truths};

/// A longer result is left to be computed when it is needed.
pub(super) const FOLDED_BYTES: usize = 64 << 10;

pub(super) fn comparison(operator: BinaryOperator) -> Option<Outcomes> {
    Some(match operator {
        BinaryOperator::Equal => Outcomes::EQUAL,
        BinaryOperator::NotEqual => Outcomes::UNEQUAL,
        BinaryOperator::Less => Outcomes::LESS,
        BinaryOperator::LessOrEqual => Outcomes::LESS.or(Outcomes::EQUAL),
        BinaryOperator::Greater => Outcomes::GREATER,
        BinaryOperator::GreaterOrEqual => Outcomes::GREATER.or(Outcomes::EQUAL),
        _ => return None,
    })
}

/// The terms of `a op b op c`, from the left.
pub(super) fn chain(operator: BinaryOperator, mut expr: &Expr) -> Vec<&Expr> {
    let mut terms = Vec::new();
    while let ExprKind::Binary(found, left, right) = &expr.kind
        && *found == operator
    {
        terms.push(&**right);
        expr = left;
    }
    terms.push(expr);
    terms.reverse();
    terms
}

impl Compiler<'_> {
    pub(super) fn binary(&mut self, operator: BinaryOperator, left: &Expr, right: &Expr) -> Compiling<Typed> {
        let mark = self.mark();
        if let Some(test) = comparison(operator) {
            if self.compares_lists(left, right) {
                return self.compare_lists(test, left, right);
            }
            let [a, b] = self.operands([left, right])?;
            return Ok(self.result(mark, Some(Type::Boolean), |dst| Op::Compare { dst, test, a, b }));
        }
        let terms = || chain(operator, left).into_iter().chain([right]);
        match operator {
            BinaryOperator::Concatenate => self.concatenation(terms().collect()),
            BinaryOperator::And | BinaryOperator::Or => self.logic(operator == BinaryOperator::And, terms()),
            _ => {
                let values = self.values([left, right])?;
                let (a, b) = (values[0], values[1]);
                if let Some(folded) = self.fold_arithmetic(operator, a, b) {
                    return Ok(folded);
                }
                self.release(mark);
                let dst = self.register();
                if operator == BinaryOperator::Add && self.add_to_product(dst, a, b) {
                    return Ok(Typed::in_register(dst, Some(Type::Integer)));
                }
                self.emit(self.integer_arithmetic(operator, dst, a, b).unwrap_or_else(|| {
                    let (a, b) = (a.operand, b.operand);
                    match operator {
                        BinaryOperator::Add => Op::Add { dst, a, b },
                        BinaryOperator::Subtract => Op::Subtract { dst, a, b },
                        BinaryOperator::Multiply => Op::Multiply { dst, a, b },
                        _ => Op::Divide { dst, a, b },
                    }
                }));
                Ok(Typed::in_register(dst, numeric_result(a.data_type, b.data_type)))
            }
        }
    }

    pub(super) fn negation(&mut self, operand: &Expr) -> Compiling<Typed> {
        let mark = self.mark();
        let value = self.value(operand)?;
        Ok(match self.constant_value(value.operand).map(operators::negate) {
            Some(Ok(negated)) => self.constant(negated),
            _ => self.result(mark, value.data_type, |dst| Op::Negate { dst, a: value.operand }),
        })
    }

    pub(super) fn integer_register(&self, value: Typed) -> Option<Reg> {
        value.operand.register().filter(|_| value.data_type == Some(Type::Integer))
    }

    pub(super) fn integer_constant(&self, value: Typed) -> Option<i64> {
        if let Value::Integer(integer) = self.constant_value(value.operand)? { Some(*integer) } else { None }
    }

    fn integer_arithmetic(&self, operator: BinaryOperator, dst: Reg, a: Typed, b: Typed) -> Option<Op> {
        use BinaryOperator::{Add, Divide, Multiply, Subtract};
        let (registers, constants) =
            ([a, b].map(|value| self.integer_register(value)), [a, b].map(|value| self.integer_constant(value)));
        Some(match (operator, registers, constants) {
            (Add, [Some(a), Some(b)], _) => Op::AddIntegers { dst, a, b },
            (Subtract, [Some(a), Some(b)], _) => Op::SubtractIntegers { dst, a, b },
            (Multiply, [Some(a), Some(b)], _) => Op::MultiplyIntegers { dst, a, b },
            (Add, [Some(a), _], [_, Some(b)]) | (Add, [_, Some(a)], [Some(b), _]) => Op::AddConstant { dst, a, b },
            (Subtract, [Some(a), _], [_, Some(b)]) => Op::AddConstant { dst, a, b: b.checked_neg()? },
            (Multiply, [Some(a), _], [_, Some(b)]) | (Multiply, [_, Some(a)], [Some(b), _]) => {
                Op::MultiplyConstant { dst, a, b }
            }
            (Divide, [Some(a), _], [_, Some(b)]) => Op::DivideConstant { dst, a, b: Divisor::new(b)? },
            _ => return None,
        })
    }

    /// Makes `x * 10`, just computed into `dst`, into `x * 10 + plus`.
    fn add_to_product(&mut self, dst: Reg, product: Typed, plus: Typed) -> bool {
        let is_plain = product.operand == dst.into() && plus.data_type == Some(Type::Integer) && !self.is_jumped_to();
        match self.chunk.code.last_mut() {
            Some(last @ &mut Op::MultiplyConstant { dst: result, a, b }) if is_plain && result == dst => {
                *last = Op::MultiplyAdd { dst, a, b, plus: plus.operand };
                true
            }
            _ => false,
        }
    }

    /// An operation that would throw is not folded: it throws when it runs, if it ever does.
    fn fold_arithmetic(&mut self, operator: BinaryOperator, a: Typed, b: Typed) -> Option<Typed> {
        numeric_result(a.data_type, b.data_type)?;
        let apply: fn(&Value, &Value) -> Result<Value> = match operator {
            BinaryOperator::Add => operators::add,
            BinaryOperator::Subtract => operators::subtract,
            BinaryOperator::Multiply => operators::multiply,
            _ => operators::divide,
        };
        let folded = apply(self.constant_value(a.operand)?, self.constant_value(b.operand)?).ok()?;
        Some(self.constant(folded))
    }

    fn concatenation(&mut self, terms: Vec<&Expr>) -> Compiling<Typed> {
        let mark = self.mark();
        let values = self.values(terms)?;
        let folded = values[1..].iter().fold(self.constant_value(values[0].operand).cloned(), |whole, part| {
            let mut whole = whole.filter(|whole| whole.byte_len() < FOLDED_BYTES)?;
            operators::append(&mut whole, self.constant_value(part.operand)?).ok().map(|()| whole)
        });
        if let Some(folded) = folded {
            return Ok(self.constant(folded));
        }
        let data_type = values.iter().find_map(|value| value.data_type);
        let parts = values.iter().map(|value| value.operand).collect();
        Ok(self.result(mark, data_type, |dst| Op::Concatenate { dst, parts }))
    }

    fn logic<'e>(&mut self, is_and: bool, terms: impl Iterator<Item = &'e Expr>) -> Compiling<Typed> {
        let (dst, done) = (self.register(), self.label());
        let (mark, src) = (self.mark(), self.constant(is_and).operand);
        self.emit(Op::Move { dst, src });
        for term in terms {
            let (a, b) = (dst.into(), self.value(term)?.operand);
            self.emit(if is_and { Op::And { dst, a, b } } else { Op::Or { dst, a, b } });
            self.emit(Op::JumpIf { on: if is_and { Truths::FALSE } else { Truths::TRUE }, cond: a, to: done });
            self.release(mark);
        }
        self.place(done);
        Ok(Typed::in_register(dst, Some(Type::Boolean)))
    }
}

fn numeric_result(a: Option<Type>, b: Option<Type>) -> Option<Type> {
    const BY_RANK: [Type; 3] = [Type::Integer, Type::Decimal, Type::Float];
    let rank = |data_type| BY_RANK.iter().position(|&number| Some(number) == data_type);
    Some(BY_RANK[rank(a)?.max(rank(b)?)])
}
