//! Evaluating an XPath. No ESQL runs meanwhile, so the fields that it holds stay good.

use std::collections::HashSet;

use esql_runtime::message::Assembly;
use esql_runtime::tree::{Filter, NodeId, Position, Tree, check_depth};
use esql_runtime::{Result, Value, field_type};

use super::{Axis, Expr, Operator, Step};
use crate::location::Top;
use crate::paths;

pub struct Evaluator<'a> {
    pub tree: &'a mut Tree,
    pub message: Assembly,
}

/// The context: a field, its position from 1, and how many it is among.
#[derive(Clone, Copy)]
pub struct Focus {
    field: Option<NodeId>,
    pub position: usize,
    pub size: usize,
}

#[derive(Clone)]
pub enum Item {
    Fields(Vec<NodeId>),
    Text(String),
    Number(f64),
    Truth(bool),
}

impl Focus {
    pub const BODY: Self = Self { field: None, position: 1, size: 1 };
}

impl Item {
    pub fn truth(&self) -> bool {
        match self {
            Self::Fields(fields) => !fields.is_empty(),
            Self::Text(text) => !text.is_empty(),
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::Truth(truth) => *truth,
        }
    }
}

impl Evaluator<'_> {
    pub(super) fn evaluate(&mut self, expr: &Expr, focus: Focus) -> Result<Item> {
        Ok(match expr {
            Expr::Text(text) => Item::Text(text.clone()),
            Expr::Number(number) => Item::Number(*number),
            Expr::Binary(operator, operands) => self.binary(*operator, operands, focus)?,
            Expr::Call(function, arguments) => {
                let mut items = arguments.iter().map(|it| self.evaluate(it, focus)).collect::<Result<Vec<_>>>()?;
                // The argument that a function may do without is the context.
                if items.is_empty() {
                    items.push(self.evaluate(&Expr::Path(None, Vec::new()), focus)?);
                }
                (function.call)(self, &items, focus)?
            }
            Expr::Path(top, steps) => {
                let start = match (top, focus.field) {
                    (None, Some(field)) => Some(field),
                    _ => top.unwrap_or(Top::Body).find(self.tree, self.message)?,
                };
                Item::Fields(steps.iter().try_fold(Vec::from_iter(start), |fields, step| self.step(&fields, step))?)
            }
        })
    }

    fn binary(&mut self, operator: Operator, [left, right]: &[Expr; 2], focus: Focus) -> Result<Item> {
        let left = self.evaluate(left, focus)?;
        if matches!((operator, left.truth()), (Operator::Or, true) | (Operator::And, false)) {
            return Ok(Item::Truth(left.truth()));
        }
        let right = self.evaluate(right, focus)?;
        let arithmetic: fn(f64, f64) -> f64 = match operator {
            Operator::Or | Operator::And => return Ok(Item::Truth(right.truth())),
            Operator::Add => |a, b| a + b,
            Operator::Subtract => |a, b| a - b,
            Operator::Multiply => |a, b| a * b,
            Operator::Divide => |a, b| a / b,
            Operator::Modulo => |a, b| a % b,
            _ => return self.compare(operator, &left, &right).map(Item::Truth),
        };
        Ok(Item::Number(arithmetic(self.number(&left)?, self.number(&right)?)))
    }

    /// Fields compare as true if any one of them does.
    fn compare(&mut self, operator: Operator, left: &Item, right: &Item) -> Result<bool> {
        let (lefts, rights) = (self.members(left, right)?, self.members(right, left)?);
        for (a, b) in lefts.iter().flat_map(|a| rights.iter().map(move |b| (a, b))) {
            let holds = match (operator, a, b) {
                (Operator::Less, ..) => self.number(a)? < self.number(b)?,
                (Operator::AtMost, ..) => self.number(a)? <= self.number(b)?,
                (Operator::Greater, ..) => self.number(a)? > self.number(b)?,
                (Operator::AtLeast, ..) => self.number(a)? >= self.number(b)?,
                (_, Item::Truth(_), _) | (_, _, Item::Truth(_)) => {
                    (a.truth() == b.truth()) == (operator == Operator::Equal)
                }
                (_, Item::Text(a), Item::Text(b)) => (a == b) == (operator == Operator::Equal),
                _ => (self.number(a)? == self.number(b)?) == (operator == Operator::Equal),
            };
            if holds {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn members(&mut self, item: &Item, other: &Item) -> Result<Vec<Item>> {
        match (item, other) {
            (Item::Fields(_), Item::Truth(_)) => Ok(vec![Item::Truth(item.truth())]),
            (Item::Fields(fields), _) => fields.iter().map(|&field| self.text_of(field, 0).map(Item::Text)).collect(),
            _ => Ok(vec![item.clone()]),
        }
    }

    fn step(&mut self, from: &[NodeId], step: &Step) -> Result<Vec<NodeId>> {
        let [namespace, name] =
            [&step.namespace, &step.name].map(|it| it.as_ref().map(|it| self.tree.names.intern(it)));
        let (filter, mut all) = (Filter::new(namespace, name), Vec::new());
        for &field in from {
            let mut found = match step.axis {
                Axis::Child | Axis::Attribute => self.children(field, &filter, step.axis == Axis::Attribute)?,
                Axis::Parent => Vec::from_iter(self.tree.parent(field)),
                Axis::Itself => vec![field],
                Axis::ItselfAndBelow => self.itself_and_below(field)?,
                Axis::Text => Vec::from_iter(self.own_text(field)?.filter(|text| !text.is_empty()).map(|_| field)),
            };
            found.retain(|&field| filter.accepts(self.tree.name(field), self.tree.kind(field)));
            for predicate in &step.predicates {
                found = self.filter(&found, predicate)?;
            }
            all.append(&mut found);
        }
        if matches!(step.axis, Axis::Parent | Axis::ItselfAndBelow) {
            let mut seen = HashSet::new();
            all.retain(|field| seen.insert(*field));
        }
        Ok(all)
    }

    fn filter(&mut self, fields: &[NodeId], predicate: &Expr) -> Result<Vec<NodeId>> {
        let mut kept = Vec::new();
        for (position, &field) in (1..).zip(fields) {
            let holds = match self.evaluate(predicate, Focus { field: Some(field), position, size: fields.len() })? {
                Item::Number(number) => number == position as f64,
                other => other.truth(),
            };
            kept.extend(holds.then_some(field));
        }
        Ok(kept)
    }

    /// Its elements or its attributes. Declarations, comments and text are neither.
    fn children(&mut self, parent: NodeId, filter: &Filter, attributes: bool) -> Result<Vec<NodeId>> {
        let (mut found, mut at) = (Vec::new(), self.tree.child(parent, filter)?);
        while let Some(child) = at {
            let (domain, kind) = (self.tree.domain(child), self.tree.kind(child));
            let is_declaration = kind & !1 == field_type::xmlnsc::NAMESPACE_DECL;
            let is_named = domain.is_portable(kind) && !is_declaration;
            found.extend((is_named && domain.is_attribute(kind) == attributes).then_some(child));
            at = self.tree.neighbour(child, Position::NextSibling, filter)?;
        }
        Ok(found)
    }

    fn itself_and_below(&mut self, top: NodeId) -> Result<Vec<NodeId>> {
        let (mut found, mut pending) = (Vec::new(), vec![top]);
        while let Some(field) = pending.pop() {
            found.push(field);
            pending.extend(self.children(field, &Filter::ANY, false)?.into_iter().rev());
        }
        Ok(found)
    }

    pub fn text(&mut self, item: &Item) -> Result<String> {
        Ok(match item {
            Item::Fields(fields) => return fields.first().map_or(Ok(String::new()), |&first| self.text_of(first, 0)),
            Item::Text(text) => text.clone(),
            Item::Number(number) if number.is_infinite() => number.to_string().replace("inf", "Infinity"),
            // The sum has no negative zero.
            Item::Number(number) => (number + 0.0).to_string(),
            Item::Truth(truth) => truth.to_string(),
        })
    }

    pub fn number(&mut self, item: &Item) -> Result<f64> {
        Ok(match item {
            Item::Number(number) => *number,
            Item::Truth(truth) => f64::from(*truth),
            _ => {
                let text = self.text(item)?;
                let is_plain = |text: &&str| text.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte));
                Some(text.trim()).filter(is_plain).and_then(|text| text.parse().ok()).unwrap_or(f64::NAN)
            }
        })
    }

    /// A field's value, or else the text of all the elements under it.
    fn text_of(&mut self, field: NodeId, depth: usize) -> Result<String> {
        check_depth(depth)?;
        if let Some(text) = self.own_text(field)?.filter(|text| !text.is_empty()) {
            return Ok(text);
        }
        self.children(field, &Filter::ANY, false)?.into_iter().map(|child| self.text_of(child, depth + 1)).collect()
    }

    fn own_text(&mut self, field: NodeId) -> Result<Option<String>> {
        match self.tree.value(field)? {
            Value::Boolean(truth) => self.text(&Item::Truth(truth)).map(Some),
            Value::Float(number) => self.text(&Item::Number(number)).map(Some),
            value => Ok(paths::as_text(value)?.map(|text| text.to_string())),
        }
    }
}
