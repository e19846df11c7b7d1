//! Reads a selector. Chains of operators become lists, so only brackets and signs nest, and they have a limit.

use std::cmp::Ordering;

use super::{AT_MOST, Comparison, EQUAL, ESCAPE, Expression, Operand};

const DEEPEST: usize = 100;
const RESERVED: [&str; 9] = ["NULL", "NOT", "AND", "OR", "BETWEEN", "LIKE", "IN", "IS", "ESCAPE"];
const COMPARISONS: [(&str, Comparison); 6] = [
    ("<>", Comparison { accepts: Ordering::is_ne, needs_order: false }),
    ("<=", AT_MOST),
    (">=", Comparison { accepts: Ordering::is_ge, needs_order: true }),
    ("<", Comparison { accepts: Ordering::is_lt, needs_order: true }),
    (">", Comparison { accepts: Ordering::is_gt, needs_order: true }),
    ("=", EQUAL),
];

type Parsed<T = Expression> = Result<T, String>;

struct Parser<'a> {
    whole: &'a str,
    /// Never starts with white space.
    rest: &'a str,
    depth: usize,
}

/// An empty selector admits every message.
pub(super) fn parse(text: &str) -> Parsed {
    let mut parser = Parser { whole: text, rest: text.trim_start(), depth: 0 };
    if parser.rest.is_empty() {
        return Ok(Expression::All(Vec::new()));
    }
    let expression = parser.disjunction()?;
    if parser.rest.is_empty() { Ok(expression) } else { parser.expected("an operator") }
}

impl<'a> Parser<'a> {
    fn disjunction(&mut self) -> Parsed {
        let conjunction = |parser: &mut Self| Ok(joined(parser.list("AND", Self::negation)?, Expression::All));
        Ok(joined(self.list("OR", conjunction)?, Expression::Any))
    }

    fn negation(&mut self) -> Parsed {
        if self.eat("NOT") { Ok(Expression::Not(self.nested(Self::negation)?.into())) } else { self.predicate() }
    }

    fn predicate(&mut self) -> Parsed {
        let left = self.sum()?;
        if let Some(&(_, comparison)) = COMPARISONS.iter().find(|(symbol, _)| self.eat(symbol)) {
            return Ok(Expression::Compare([left, self.sum()?].into(), comparison));
        }
        let (has_is, is_negated) = (self.eat("IS"), self.eat("NOT"));
        let test = if has_is {
            self.expect("NULL")?;
            Expression::IsNull(left.into())
        } else if self.eat("BETWEEN") {
            let low = self.sum()?;
            self.expect("AND")?;
            Expression::Between([left, low, self.sum()?].into())
        } else if self.eat("IN") {
            self.expect("(")?;
            let list = self.list(",", |parser| parser.nested(Self::sum))?;
            self.expect(")")?;
            Expression::In(left.into(), list)
        } else if self.eat("LIKE") {
            Expression::Like(left.into(), self.pattern()?)
        } else if is_negated {
            return self.expected("BETWEEN, IN or LIKE");
        } else {
            left
        };
        Ok(if is_negated { Expression::Not(test.into()) } else { test })
    }

    fn sum(&mut self) -> Parsed {
        self.chain(['+', '-'], |parser| parser.chain(['*', '/'], Self::operand))
    }

    fn chain(&mut self, operators: [char; 2], operand: fn(&mut Self) -> Parsed) -> Parsed {
        let (first, mut rest) = (operand(self)?, Vec::new());
        while let Some(operator) = self.rest.chars().next().filter(|next| operators.contains(next)) {
            self.take(1);
            rest.push((operator, operand(self)?));
        }
        Ok(if rest.is_empty() { first } else { Expression::Arithmetic(first.into(), rest) })
    }

    fn operand(&mut self) -> Parsed {
        Ok(match self.rest.chars().next() {
            Some('(') => {
                self.take(1);
                let inner = self.nested(Self::disjunction)?;
                self.expect(")")?;
                inner
            }
            Some(sign @ ('+' | '-')) => {
                self.take(1);
                let zero = Expression::Literal(Operand::Integer(0));
                Expression::Arithmetic(zero.into(), vec![(sign, self.nested(Self::operand)?)])
            }
            Some('\'') => Expression::Literal(Operand::Text(self.text()?.into())),
            Some('0'..='9' | '.') => Expression::Literal(self.number()?),
            _ if self.eat("TRUE") => Expression::Literal(Operand::Boolean(true)),
            _ if self.eat("FALSE") => Expression::Literal(Operand::Boolean(false)),
            _ => match self.word() {
                word if word.is_empty() || RESERVED.iter().any(|reserved| reserved.eq_ignore_ascii_case(word)) => {
                    return self.expected("a name or a value");
                }
                word => Expression::Name(self.take(word.len()).to_owned()),
            },
        })
    }

    fn number(&mut self) -> Parsed<Operand<'static>> {
        let mut spelt = self.word();
        if spelt.ends_with(['e', 'E'])
            && self.rest[spelt.len()..].starts_with(['+', '-'])
            && !spelt.contains(['x', 'X'])
        {
            spelt = &self.rest[..spelt.len() + 1 + word_len(&self.rest[spelt.len() + 1..])];
        }
        let digits = spelt.trim_end_matches(['l', 'L']);
        let integer = match digits.strip_prefix('0') {
            Some(rest) if rest.starts_with(['x', 'X']) => i64::from_str_radix(&rest[1..], 16),
            Some(_) => i64::from_str_radix(digits, 8),
            None => digits.parse(),
        };
        let float = || spelt.trim_end_matches(['f', 'F', 'd', 'D']).parse().map(Operand::Float);
        let number = integer.map(Operand::Integer).or_else(|_| float()).or_else(|_| self.expected("a number"))?;
        self.take(spelt.len());
        Ok(number)
    }

    fn text(&mut self) -> Parsed<String> {
        let mut end = 0;
        while self.rest[end..].starts_with('\'') {
            let Some(len) = self.rest[end + 1..].find('\'') else { return self.expected("text with a closing quote") };
            end += len + 2;
        }
        if end == 0 { self.expected("text in quotes") } else { Ok(self.take(end)[1..end - 1].replace("''", "'")) }
    }

    fn pattern(&mut self) -> Parsed<String> {
        let text = self.text()?;
        let escape = match self.eat("ESCAPE") {
            true => Some(self.text()?.parse::<char>().map_err(|_| "ESCAPE takes one character")?),
            false => None,
        };
        let (mut characters, mut pattern) = (text.chars(), String::new());
        while let Some(character) = characters.next() {
            let is_escaped = Some(character) == escape;
            let meant = if is_escaped { characters.next() } else { Some(character) };
            let meant = meant.ok_or("a pattern ends with its escape character")?;
            if meant == ESCAPE || is_escaped && matches!(meant, '%' | '_') {
                pattern.push(ESCAPE);
            }
            pattern.push(meant);
        }
        Ok(pattern)
    }

    fn list(&mut self, separator: &str, item: fn(&mut Self) -> Parsed) -> Parsed<Vec<Expression>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn nested(&mut self, inner: fn(&mut Self) -> Parsed) -> Parsed {
        if self.depth == DEEPEST {
            return Err(format!("it nests more than {DEEPEST} deep"));
        }
        self.depth += 1;
        inner(self).inspect(|_| self.depth -= 1)
    }

    fn word(&self) -> &'a str {
        &self.rest[..word_len(self.rest)]
    }

    fn take(&mut self, len: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(len);
        self.rest = rest.trim_start();
        taken
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_word = word_len(token) > 0;
        let is_next = if is_word { self.word().eq_ignore_ascii_case(token) } else { self.rest.starts_with(token) };
        if is_next {
            self.take(token.len());
        }
        is_next
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.expected(token) }
    }

    fn expected<T>(&self, what: &str) -> Parsed<T> {
        let column = self.whole[..self.whole.len() - self.rest.len()].chars().count() + 1;
        Err(format!("expected {what} at character {column}"))
    }
}

fn word_len(text: &str) -> usize {
    text.find(|next: char| !next.is_alphanumeric() && !matches!(next, '_' | '$' | '.')).unwrap_or(text.len())
}

fn joined(mut terms: Vec<Expression>, join: fn(Vec<Expression>) -> Expression) -> Expression {
    if terms.len() == 1 { terms.remove(0) } else { join(terms) }
}
