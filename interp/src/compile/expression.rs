//! Scalar expressions.
//!
//! Compiling one leaves its value in an operand. If that is a temporary, it is the one register that stays taken.

use esql_grammar::ast::{self, Case, DataType, Expr, ExprKind, IsTest, UnaryOperator};
use esql_runtime::{Decimal, Type, Value};
use esql_stdlib::operators::Predicate;
use esql_stdlib::{Cast, Format};

use super::literal::{runtime_qualifier, runtime_type};
use super::{Compiler, Compiling, Typed};
use crate::bytecode::{CastOp, Mark, Op, Operand, Outcomes, Reg, Truths};

impl Compiler<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Compiling<Typed> {
        let (mark, outer) = (self.mark(), self.code.span);
        self.code.span = expr.span;
        let value = self.value_above(expr, mark);
        self.code.span = outer;
        value.inspect(|&value| self.trace_result(expr, value))
    }

    fn value_above(&mut self, expr: &Expr, mark: Mark) -> Compiling<Typed> {
        const BOOLEAN: Option<Type> = Some(Type::Boolean);
        Ok(match &expr.kind {
            ExprKind::Literal(literal) => self.literal(literal, expr.span)?,
            ExprKind::Path(path) => self.path_value(path)?,
            ExprKind::Call(call) => self.call_value(call, expr)?,
            ExprKind::Special { function, args } => self.builtin_call(function, args, expr.span)?,
            ExprKind::Unary(UnaryOperator::Plus, operand) => self.value(operand)?,
            ExprKind::Unary(UnaryOperator::Minus, operand) => self.negation(operand)?,
            ExprKind::Unary(UnaryOperator::Not, operand) => {
                let a = self.value(operand)?.operand;
                self.result(mark, BOOLEAN, |dst| Op::Not { dst, a })
            }
            ExprKind::Binary(operator, left, right) => self.binary(*operator, left, right)?,
            ExprKind::Difference { left, right, qualifier } => {
                let ([a, b], qualifier) = (self.operands([left, right])?, runtime_qualifier(*qualifier));
                self.result(mark, Some(Type::Interval), |dst| Op::Difference { dst, qualifier, a, b })
            }
            ExprKind::Between { negated, symmetric, value, low, high } => {
                let operands = self.operands([value, low, high])?;
                let between = self.between(operands, *symmetric);
                self.negated_if(*negated, between, mark)
            }
            ExprKind::In { negated, value, list } => {
                let found = self.is_in(value, list)?;
                self.negated_if(*negated, found, mark)
            }
            ExprKind::Like { negated, value, pattern, escape } => {
                let [a, pattern] = self.operands([value, pattern])?;
                let escape = self.optional(escape.as_deref())?;
                let like = self.result(mark, BOOLEAN, |dst| Op::Like { dst, a, pattern, escape });
                self.negated_if(*negated, like.operand, mark)
            }
            ExprKind::Is { negated, value, test } => {
                let (a, test): (_, Predicate) = (self.value(value)?.operand, predicate(*test));
                let is = self.result(mark, BOOLEAN, |dst| Op::Is { dst, test, a });
                self.negated_if(*negated, is.operand, mark)
            }
            ExprKind::Cast(cast) => self.cast(cast, expr)?,
            ExprKind::Case(case) => self.case_value(case)?,
            ExprKind::Select(select) => self.select_value(select, expr)?,
            ExprKind::Quantified { all, sources, condition } => self.quantified(*all, sources, condition)?,
            ExprKind::AsBitStream(bit_stream) => self.as_bit_stream(bit_stream)?,
            ExprKind::Row(_) | ExprKind::List(_) | ExprKind::Passthru(_) => self.first_value(expr)?,
        })
    }

    pub(super) fn optional(&mut self, expr: Option<&Expr>) -> Compiling<Option<Operand>> {
        expr.map(|expr| self.stable_value(expr).map(|value| value.operand)).transpose()
    }

    /// A value that no later code can change: a variable's is copied.
    pub(super) fn stable_value(&mut self, expr: &Expr) -> Compiling<Typed> {
        let mark = self.mark();
        let value = self.value(expr)?;
        let is_temporary = value.operand.register().is_some_and(|register| usize::from(register.0) >= mark.values);
        if is_temporary || self.constant_value(value.operand).is_some() {
            return Ok(value);
        }
        Ok(self.result(mark, value.data_type, |dst| Op::Move { dst, src: value.operand }))
    }

    /// The values of several expressions, computed from left to right.
    pub(super) fn values<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Compiling<Vec<Typed>> {
        let exprs: Vec<_> = exprs.into_iter().collect();
        // A routine that runs later may assign to a variable that was read earlier.
        let last_call = exprs.iter().skip(1).rposition(|expr| self.may_run_esql(expr));
        let compile = |(place, expr)| if Some(place) <= last_call { self.stable_value(expr) } else { self.value(expr) };
        exprs.iter().copied().enumerate().map(compile).collect()
    }

    pub(super) fn operands<const N: usize>(&mut self, exprs: [&Expr; N]) -> Compiling<[Operand; N]> {
        let values = self.values(exprs)?;
        Ok(std::array::from_fn(|place| values[place].operand))
    }

    pub(super) fn operand_list<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Compiling<Box<[Operand]>> {
        Ok(self.values(exprs)?.iter().map(|value| value.operand).collect())
    }

    /// Computes `expr` into `dst`, and gives its type.
    pub(super) fn value_into(&mut self, dst: Reg, expr: &Expr) -> Compiling<Typed> {
        let mark = self.mark();
        let value = self.value(expr)?;
        self.move_into(dst, value.operand, mark);
        self.release(mark);
        Ok(value)
    }

    /// The implicit cast of an assignment. `mark` is from before `value` was compiled.
    pub(super) fn convert(&mut self, value: Typed, to: Type, mark: Mark) -> Typed {
        match (self.constant_value(value.operand), to) {
            _ if value.data_type == Some(to) => value,
            (Some(Value::Null), _) => value,
            (Some(&Value::Integer(integer)), Type::Decimal) => self.constant(Decimal::from(integer)),
            _ => self.result(mark, Some(to), |dst| Op::Convert { dst, to, src: value.operand }),
        }
    }

    pub(super) fn converted(&mut self, expr: &Expr, to: Type) -> Compiling<Typed> {
        let mark = self.mark();
        let value = self.value(expr)?;
        let outer = std::mem::replace(&mut self.code.span, expr.span);
        let converted = self.convert(value, to, mark);
        self.code.span = outer;
        Ok(converted)
    }

    fn negated_if(&mut self, negated: bool, a: Operand, mark: Mark) -> Typed {
        if negated {
            self.result(mark, Some(Type::Boolean), |dst| Op::Not { dst, a })
        } else {
            self.settle(a, Some(Type::Boolean), mark)
        }
    }

    /// Makes a value the only register taken above `mark`.
    pub(super) fn settle(&mut self, value: Operand, data_type: Option<Type>, mark: Mark) -> Typed {
        self.release(mark);
        let dst = self.register();
        self.move_into(dst, value, mark);
        Typed::in_register(dst, data_type)
    }

    fn between(&mut self, [value, low, high]: [Operand; 3], symmetric: bool) -> Operand {
        let mut within = |low, high| {
            let (dst, other) = (self.register(), self.register());
            self.emit(Op::Compare { dst, test: Outcomes::GREATER.or(Outcomes::EQUAL), a: value, b: low });
            self.emit(Op::Compare { dst: other, test: Outcomes::LESS.or(Outcomes::EQUAL), a: value, b: high });
            self.emit(Op::And { dst, a: dst.into(), b: other.into() });
            dst
        };
        let dst = within(low, high);
        if symmetric {
            let b = within(high, low).into();
            self.emit(Op::Or { dst, a: dst.into(), b });
        }
        dst.into()
    }

    fn is_in(&mut self, value: &Expr, list: &[Expr]) -> Compiling<Operand> {
        let (found, done) = (self.register(), self.label());
        let a =
            if list.iter().any(|item| self.may_run_esql(item)) { self.stable_value(value) } else { self.value(value) }?
                .operand;
        let src = self.constant(false).operand;
        self.emit(Op::Move { dst: found, src });
        for item in list {
            self.for_each_member(item, &mut |this, member| {
                let mark = this.mark();
                let b = this.member_value(member)?.operand;
                let equal = this.result(mark, None, |dst| Op::Compare { dst, test: Outcomes::EQUAL, a, b }).operand;
                this.emit(Op::Or { dst: found, a: found.into(), b: equal });
                this.emit(Op::JumpIf { on: Truths::TRUE, cond: equal, to: done });
                Ok(())
            })?;
        }
        self.place(done);
        Ok(found.into())
    }

    fn case_value(&mut self, case: &Case<Expr>) -> Compiling<Typed> {
        let dst = self.register();
        let mut types = Vec::new();
        self.case(case, &mut |this, result| {
            types.push(match result {
                Some(result) => this.value_into(dst, result)?,
                None => {
                    this.emit(Op::Move { dst, src: Typed::null().operand });
                    Typed::null()
                }
            });
            Ok(())
        })?;
        Ok(Typed::in_register(dst, common_type(&types)))
    }

    fn cast(&mut self, cast: &ast::Cast, expr: &Expr) -> Compiling<Typed> {
        let mark = self.mark();
        let Some(to) = runtime_type(cast.target) else {
            return Err(self.error(expr.span, "bad-cast", "CAST makes a scalar, not a ROW or a REFERENCE"));
        };
        let clauses = [&cast.ccsid, &cast.encoding, &cast.format, &cast.default];
        let (precision, qualifier) = match cast.target {
            DataType::Decimal(precision) => (precision, None),
            DataType::Interval(qualifier) => (None, qualifier.map(runtime_qualifier)),
            _ => (None, None),
        };
        if let ([source], [None, None, None, None], None, None) = (&cast.sources[..], clauses, precision, qualifier) {
            let source = self.value(source)?;
            return Ok(self.convert(source, to, mark));
        }
        let mut operands = self.operand_list(cast.sources.iter().chain(clauses.into_iter().flatten()))?.into_iter();
        let sources = operands.by_ref().take(cast.sources.len()).collect();
        let [ccsid, encoding, format, default] = clauses.map(|clause| clause.as_ref().and_then(|_| operands.next()));
        let (pattern, format) = match format.and_then(|format| self.constant_value(format)) {
            Some(Value::Character(pattern)) => (Some(Format::new(pattern)), None),
            _ => (None, format),
        };
        let digits = precision.map(|(precision, scale)| (precision, scale.min(i32::MAX as u32) as i32));
        let described = Cast { target: to, digits, qualifier, format: pattern };
        let cast = Box::new(CastOp { cast: described, sources, ccsid, encoding, format, default });
        Ok(self.result(mark, Some(to), |dst| Op::Cast { dst, cast }))
    }
}

/// The type that alternatives share, leaving out those that are the NULL literal.
pub(super) fn common_type(values: &[Typed]) -> Option<Type> {
    let mut types = values.iter().filter(|value| value.operand != Typed::null().operand).map(|value| value.data_type);
    let first = types.next()??;
    types.all(|other| other == Some(first)).then_some(first)
}

fn predicate(test: IsTest) -> Predicate {
    match test {
        IsTest::Null | IsTest::Unknown => Predicate::Null,
        IsTest::True => Predicate::True,
        IsTest::False => Predicate::False,
        IsTest::Infinite => Predicate::Infinite,
        IsTest::PositiveInfinity => Predicate::PositiveInfinity,
        IsTest::NegativeInfinity => Predicate::NegativeInfinity,
        IsTest::NotANumber => Predicate::NotANumber,
        IsTest::Number => Predicate::Number,
    }
}
