//! Reading an expression, by precedence climbing. What is constant is worked out here.

use std::cmp::Ordering::{Equal, Greater, Less};

use esql_runtime::Decimal;

use super::{Context, Expression, Function, Operator, Outcome, Path, Surroundings};
use crate::infoset::Infoset;

/// This also bounds the depth to which an expression is read and evaluated.
const MAX_OPERANDS: usize = 500;

/// With their precedence. A symbol comes before any that it starts with.
const OPERATORS: [(&str, u8, Operator); 20] = [
    ("or", 1, Operator::Or),
    ("and", 2, Operator::And),
    ("eq", 3, Operator::Compare([Equal; 2])),
    ("ne", 3, Operator::Compare([Less, Greater])),
    ("lt", 3, Operator::Compare([Less; 2])),
    ("le", 3, Operator::Compare([Less, Equal])),
    ("gt", 3, Operator::Compare([Greater; 2])),
    ("ge", 3, Operator::Compare([Greater, Equal])),
    ("=", 3, Operator::Compare([Equal; 2])),
    ("!=", 3, Operator::Compare([Less, Greater])),
    ("<=", 3, Operator::Compare([Less, Equal])),
    ("<", 3, Operator::Compare([Less; 2])),
    (">=", 3, Operator::Compare([Greater, Equal])),
    (">", 3, Operator::Compare([Greater; 2])),
    ("+", 4, Operator::Add),
    ("-", 4, Operator::Subtract),
    ("*", 5, Operator::Multiply),
    ("div", 5, Operator::Divide),
    ("idiv", 5, Operator::DivideWhole),
    ("mod", 5, Operator::Modulo),
];

impl Expression {
    pub fn compile(source: &str, surroundings: &mut dyn Surroundings) -> Outcome<Self> {
        let mut reader = Reader { rest: source, surroundings, operands: 0 };
        let expression = reader.binary(0)?;
        reader.skip_blanks();
        if reader.rest.is_empty() { Ok(expression) } else { Err(reader.unexpected()) }
    }

    fn folded(self) -> Self {
        let operands = match &self {
            Self::If(parts) => &parts[..],
            Self::Binary(_, sides) => &sides[..],
            Self::Call(function, arguments) if !function.reads_infoset() => arguments,
            _ => return self,
        };
        if !operands.iter().all(|operand| matches!(operand, Self::Constant(_))) {
            return self;
        }
        self.evaluate(Context::from(&Infoset::default())).map_or(self, Self::Constant)
    }
}

struct Reader<'a> {
    rest: &'a str,
    surroundings: &'a mut dyn Surroundings,
    operands: usize,
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-' | '.' | ':')
}

fn local_part(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

impl<'a> Reader<'a> {
    fn binary(&mut self, above: u8) -> Outcome<Expression> {
        let mut left = self.operand()?;
        while let Some(&(_, level, operator)) =
            OPERATORS.iter().find(|(word, level, _)| *level > above && self.eat(word))
        {
            left = Expression::Binary(operator, Box::new([left, self.binary(level)?])).folded();
        }
        Ok(left)
    }

    fn operand(&mut self) -> Outcome<Expression> {
        self.operands += 1;
        if self.operands > MAX_OPERANDS {
            return Err(format!("it has more than {MAX_OPERANDS} operands"));
        }
        if let Some(&(_, _, sign)) = OPERATORS.iter().find(|(word, level, _)| *level == 4 && self.eat(word)) {
            return Ok(Expression::Binary(sign, Box::new([Expression::Constant(0.into()), self.operand()?])).folded());
        }
        if self.eat("(") {
            return self.closed_by(")");
        }
        if self.eat("$") {
            let name = self.name()?;
            return self.surroundings.variable(name);
        }
        if let Some(quote) = self.rest.chars().next().filter(|first| matches!(first, '\'' | '"')) {
            return self.string(quote);
        }
        if self.rest.trim_prefix('.').starts_with(|first: char| first.is_ascii_digit()) {
            return self.number();
        }
        let start = self.rest;
        match self.name() {
            Ok("if") if self.eat("(") => {
                let condition = self.closed_by(")")?;
                self.expect("then")?;
                Ok(Expression::If(Box::new([condition, self.closed_by("else")?, self.binary(0)?])).folded())
            }
            Ok(name) if self.eat("(") => self.call(name),
            _ => {
                self.rest = start;
                self.path()
            }
        }
    }

    fn closed_by(&mut self, closer: &str) -> Outcome<Expression> {
        let expression = self.binary(0)?;
        self.expect(closer).map(|()| expression)
    }

    /// A quote is doubled to stand for itself.
    fn string(&mut self, quote: char) -> Outcome<Expression> {
        let mut parts = Vec::new();
        while let Some(rest) = self.rest.strip_prefix(quote) {
            let (part, rest) = rest.split_once(quote).ok_or("a quote is not closed")?;
            parts.push(part);
            self.rest = rest;
        }
        Ok(Expression::Constant(parts.join(&quote.to_string()).into()))
    }

    fn number(&mut self) -> Outcome<Expression> {
        let mut previous = ' ';
        let end = self.rest.find(|next: char| {
            let is_in_exponent =
                matches!(std::mem::replace(&mut previous, next), 'e' | 'E') && matches!(next, '+' | '-');
            !(next.is_ascii_digit() || matches!(next, '.' | 'e' | 'E') || is_in_exponent)
        });
        let (digits, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        let value =
            digits.parse::<i64>().ok().map(Into::into).or_else(|| Decimal::parse(digits.as_bytes()).map(Into::into));
        let value = value.ok_or_else(|| self.unexpected())?;
        self.rest = rest;
        Ok(Expression::Constant(value))
    }

    fn call(&mut self, name: &str) -> Outcome<Expression> {
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.binary(0)?);
        }
        let function = Function::named(local_part(name), &arguments);
        let function = function.ok_or_else(|| format!("the function {name} is not supported with these arguments"))?;
        let uses = self.surroundings.uses();
        uses.has_paths |= function.reads_infoset();
        match (function, arguments.first()) {
            (Function::OccursIndex, _) => uses.reads_position = true,
            (Function::Count, Some(Expression::Path(path))) => {
                uses.counted.extend(path.steps.last().map(|step| step.0))
            }
            _ => {}
        }
        Ok(Expression::Call(function, arguments).folded())
    }

    fn path(&mut self) -> Outcome<Expression> {
        let start = self.rest;
        let (mut ascent, mut steps) = ((!self.eat("/")).then_some(0), Vec::new());
        loop {
            if self.eat("..") {
                if steps.pop().is_none() {
                    *ascent.as_mut().ok_or("a path leads above the root")? += 1;
                }
            } else if !self.eat(".") {
                let name = local_part(self.name()?);
                let name = self.surroundings.local_name(name);
                let position = self.eat("[").then(|| self.closed_by("]")).transpose()?;
                let uses = self.surroundings.uses();
                uses.named.push(name);
                uses.counted.extend(position.as_ref().map(|_| name));
                steps.push((name, position));
            }
            if !self.eat("/") {
                self.surroundings.uses().has_paths = true;
                let source = start[..start.len() - self.rest.len()].trim().into();
                return Ok(Expression::Path(Path { source, ascent, steps }));
            }
        }
    }

    fn name(&mut self) -> Outcome<&'a str> {
        self.skip_blanks();
        if !self.rest.starts_with(|first: char| first.is_alphabetic() || first == '_') {
            return Err(self.unexpected());
        }
        let (name, rest) = self.rest.split_at(self.rest.find(|next| !is_in_name(next)).unwrap_or(self.rest.len()));
        self.rest = rest;
        Ok(name)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.skip_blanks();
        let is_whole =
            |rest: &&str| !(token.starts_with(char::is_alphabetic) && rest.starts_with(char::is_alphanumeric));
        self.rest.strip_prefix(token).filter(is_whole).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Outcome<()> {
        if self.eat(token) { Ok(()) } else { Err(format!("'{token}' is missing: {}", self.unexpected())) }
    }

    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start();
        while let Some((_, rest)) = self.rest.strip_prefix("(:").and_then(|comment| comment.split_once(":)")) {
            self.rest = rest.trim_start();
        }
    }

    fn unexpected(&self) -> String {
        if self.rest.is_empty() { "it ends too soon".into() } else { format!("it cannot be read from '{}'", self.rest) }
    }
}
