//! From the text of an XPath to an expression. Whether a word is an operator depends on where it stands.

use super::functions::Function;
use super::{Axis, Expr, Operator, Step};
use crate::location::Top;

/// Bounds the depth of an expression too.
const MAX_OPERANDS: usize = 150;

/// From the loosest to the tightest. A spelling comes before any that it starts with.
const LEVELS: [&[(&str, Operator)]; 6] = [
    &[("or", Operator::Or)],
    &[("and", Operator::And)],
    &[("=", Operator::Equal), ("!=", Operator::Unequal)],
    &[("<=", Operator::AtMost), ("<", Operator::Less), (">=", Operator::AtLeast), (">", Operator::Greater)],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[("*", Operator::Multiply), ("div", Operator::Divide), ("mod", Operator::Modulo)],
];

type Parsed<T> = Result<T, String>;

struct Parser<'a> {
    rest: &'a str,
    namespaces: &'a dyn Fn(&str) -> Option<String>,
    operands: usize,
}

pub fn parse(text: &str, namespaces: &dyn Fn(&str) -> Option<String>) -> Parsed<Expr> {
    let mut parser = Parser { rest: text.trim(), namespaces, operands: 0 };
    let expr = parser.binary(0)?;
    if parser.rest.is_empty() { Ok(expr) } else { parser.unexpected() }
}

impl<'a> Parser<'a> {
    fn binary(&mut self, level: usize) -> Parsed<Expr> {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1)?;
        while let Some(&(_, operator)) = operators.iter().find(|(spelling, _)| self.eat(spelling)) {
            left = Expr::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Expr> {
        self.operands += 1;
        let after_name = self.rest[self.peek_name().len()..].trim_start();
        if self.operands > MAX_OPERANDS {
            Err("it is too long".into())
        } else if self.eat("-") {
            Ok(Expr::Binary(Operator::Subtract, Box::new([Expr::Number(0.0), self.operand()?])))
        } else if self.eat("(") {
            self.closed_by(")")
        } else if let Some(quote) = self.rest.chars().next().filter(|first| "'\"".contains(*first)) {
            let length = self.rest[1..].find(quote).ok_or("a string has no end")?;
            Ok(Expr::Text(self.take(length + 2)[1..=length].into()))
        } else if self.rest.trim_prefix('.').starts_with(|c: char| c.is_ascii_digit()) {
            let digits =
                self.take(self.rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(self.rest.len()));
            digits.parse().map(Expr::Number).map_err(|_| format!("{digits} is not a number"))
        } else if after_name.starts_with('(') && !matches!(self.peek_name(), "text" | "node") {
            self.call()
        } else {
            self.path()
        }
    }

    fn call(&mut self) -> Parsed<Expr> {
        let (name, mut arguments) = (self.name()?, Vec::new());
        let function = Function::named(name).ok_or(format!("there is no function {name}"))?;
        self.eat("(");
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return self.unexpected();
            }
            arguments.push(self.binary(0)?);
        }
        if !function.arguments.contains(&arguments.len()) {
            return Err(format!("{name} does not take {} arguments", arguments.len()));
        }
        if function.takes_fields && !arguments.iter().all(|argument| matches!(argument, Expr::Path(..))) {
            return Err(format!("{name} takes a path"));
        }
        Ok(Expr::Call(function, arguments))
    }

    fn path(&mut self) -> Parsed<Expr> {
        let mut steps = Vec::new();
        let top = if self.eat("$") {
            let name = self.name()?;
            if matches!(name, "Properties" | "InputProperties") {
                steps.push(Step { name: Some("Properties".into()), ..Step::any(Axis::Child) });
                Some(Top::Root)
            } else {
                Some(Top::from_name(name).ok_or(format!("there is no variable ${name}"))?)
            }
        } else if self.rest.starts_with('/') {
            Some(Top::Body)
        } else {
            steps.push(self.step()?);
            None
        };
        while self.rest.starts_with('/') {
            if self.eat("//") {
                steps.push(Step::any(Axis::ItselfAndBelow));
            }
            self.eat("/");
            steps.push(self.step()?);
        }
        Ok(Expr::Path(top, steps))
    }

    fn step(&mut self) -> Parsed<Step> {
        if self.eat("..") {
            return Ok(Step::any(Axis::Parent));
        } else if self.eat(".") {
            return Ok(Step::any(Axis::Itself));
        }
        let mut step = Step::any(if self.eat("@") { Axis::Attribute } else { Axis::Child });
        if self.rest[self.peek_name().len()..].starts_with("::") {
            step.axis = match self.name()? {
                "child" => Axis::Child,
                "attribute" => Axis::Attribute,
                "parent" => Axis::Parent,
                "self" => Axis::Itself,
                "descendant-or-self" => Axis::ItselfAndBelow,
                other => return Err(format!("the axis {other} cannot be used")),
            };
            self.eat("::");
        }
        if self.eat("text()") {
            step.axis = Axis::Text;
        } else if !self.eat("*") && !self.eat("node()") {
            let name = self.name()?;
            (step.namespace, step.name) = if self.eat(":") {
                let uri = (self.namespaces)(name).ok_or(format!("the prefix {name} is not declared"))?;
                (Some(uri), if self.eat("*") { None } else { Some(self.name()?.into()) })
            } else {
                (Some(String::new()), Some(name.into()))
            };
        }
        while self.eat("[") {
            step.predicates.push(self.closed_by("]")?);
        }
        Ok(step)
    }

    fn closed_by(&mut self, bracket: &str) -> Parsed<Expr> {
        let expr = self.binary(0)?;
        if self.eat(bracket) { Ok(expr) } else { self.unexpected() }
    }

    fn name(&mut self) -> Parsed<&'a str> {
        match self.peek_name().len() {
            0 => self.unexpected(),
            length => Ok(self.take(length)),
        }
    }

    fn peek_name(&self) -> &'a str {
        let is_part = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        let length = self.rest.find(|c| !is_part(c)).unwrap_or(self.rest.len());
        if self.rest.starts_with(|c: char| c.is_alphabetic() || c == '_') { &self.rest[..length] } else { "" }
    }

    /// A word must be whole.
    fn eat(&mut self, token: &str) -> bool {
        let is_word = token.bytes().all(|byte| byte.is_ascii_alphabetic());
        let is_next = if is_word { self.peek_name() == token } else { self.rest.starts_with(token) };
        if is_next {
            self.take(token.len());
        }
        is_next
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn unexpected<T>(&self) -> Parsed<T> {
        Err(if self.rest.is_empty() { "it ends too soon".into() } else { format!("cannot read '{}'", self.rest) })
    }
}

impl Step {
    fn any(axis: Axis) -> Self {
        Self { axis, namespace: None, name: None, predicates: Vec::new() }
    }
}
