//! JSON arrays that do not come out as arrays.
//!
//! An array is one field of type `JSON.Array` with a child for each member. Repeating the field itself writes its key
//! twice, and `Item` under any other field is written as a key called "Item".

use std::ops::Range;

use esql_grammar::Span;
use esql_grammar::ast::{Expr, ExprKind, FieldPart, Index, Literal, Step};

use foldhash::{HashMap, HashSet};

use super::Warnings;
use super::route::{ANY, Write, WriteKind, may_be_under, step_name};
use super::unit::{Unit, as_path};

const DATA: [&str; 3] = ["OutputRoot", "JSON", "Data"];

pub fn check(unit: &Unit, warnings: &mut Warnings) {
    let mut writes = unit.writes().filter(|write| write.route.starts_with(&DATA)).peekable();
    if writes.peek().is_none() {
        return;
    }
    let shapes = Shapes::of(unit);
    let mut reported = HashSet::default();
    for write in writes {
        if let Some((route, span, mistake)) = mistake(write, &shapes)
            && reported.insert(route)
        {
            let (name, path) = (route[route.len() - 1], route.join("."));
            let create = format!("`CREATE FIELD {path} IDENTITY (JSON.Array){name};`");
            let members = format!("set its members, as {name}.Item[i] or {name}.Item[]");
            let (message, help) = match mistake {
                Mistake::Repeated if shapes.arrays.contains_key(route) => {
                    (format!("this makes another field called {name}, and not a member of the array"), members)
                }
                Mistake::Repeated => (
                    format!("repeating {name} writes its key again, and not an array"),
                    format!("start with {create} and {members}"),
                ),
                Mistake::Valued => (format!("{name} is an array, so this value is not written"), members),
                Mistake::Keyed => (
                    format!("{name} is an array, so this name is not written"),
                    format!("for an object in the array, put Item[i] after {name}"),
                ),
                Mistake::NoArray => {
                    let message = format!("{name} is never made an array, so this writes keys called \"Item\"");
                    warnings.add(span, "item-without-json-array", message, format!("start with {create}"));
                    continue;
                }
            };
            warnings.add(span, "json-array-without-item", message, help);
        }
    }
}

enum Mistake {
    Repeated,
    Valued,
    Keyed,
    NoArray,
}

/// The first mistake in a SET, with the route of the field that is, or should be, the array.
fn mistake<'w>(write: &'w Write, shapes: &Shapes) -> Option<(&'w [&'w str], Span, Mistake)> {
    let WriteKind::Set { part: None, value, source } = &write.kind else { return None };
    let is_literal = match &value.kind {
        ExprKind::Literal(Literal::Null) => return None,
        kind => matches!(kind, ExprKind::Literal(_)),
    };
    let (steps, route) = (&write.target.steps, &write.route[..]);
    for (step, length) in steps.iter().zip(route.len() - steps.len() + 1..).filter(|(_, length)| *length > DATA.len()) {
        let (name, parent) = (step_name(step), &route[..length - 1]);
        let is_suspect = if name == "Item" {
            !matches!(step.index, Index::None)
        } else {
            name != ANY && may_repeat(&step.index, value)
        };
        if !is_suspect || shapes.may_be_array(parent) {
            continue;
        }
        return Some(match name {
            "Item" => (parent, step.span, Mistake::NoArray),
            _ => (&route[..length], step.span, Mistake::Repeated),
        });
    }
    let (last, parent) = (steps.last()?, &route[..route.len() - 1]);
    if is_literal && shapes.is_array_at(route, last.span) && matches!(last.index, Index::None) {
        return Some((route, last.span, Mistake::Valued));
    }
    let is_key = matches!(last.index, Index::None) && !["Item", ANY].contains(&step_name(last));
    (is_key && (is_literal || source.is_some()) && shapes.is_array_at(parent, last.span)).then_some((
        parent,
        last.span,
        Mistake::Keyed,
    ))
}

fn may_repeat(index: &Index, value: &Expr) -> bool {
    match index {
        Index::Forward(Some(position)) => !matches!(position.kind, ExprKind::Literal(Literal::Integer(1))),
        // A query often looks up one row, which is then a plain object.
        Index::All => matches!(value.kind, ExprKind::List(_) | ExprKind::Path(_)),
        Index::None | Index::Forward(None) | Index::Backward(_) => false,
    }
}

#[derive(Default)]
struct Shapes<'w> {
    /// Each with the stretches of the source in which it is sure to have been made.
    arrays: HashMap<&'w [&'w str], Vec<Range<u32>>>,
    /// Subtrees that are copied, parsed or built elsewhere, and so may hold arrays.
    unknown: HashSet<&'w [&'w str]>,
}

impl<'w> Shapes<'w> {
    fn of(unit: &'w Unit) -> Self {
        let Self { mut arrays, mut unknown } = Self::default();
        for Write { target, route, kind, block_end } in unit.writes() {
            let mut add_array = |route| arrays.entry(route).or_default().push(target.span.end..*block_end);
            let steps = target.steps.iter().zip(route.len() - target.steps.len() + 1..);
            steps.filter(|(step, _)| is_array_step(step)).for_each(|(_, length)| add_array(&route[..length]));
            match kind {
                WriteKind::Set { part: Some(FieldPart::Type), value, .. } if is_array_type(value) => add_array(route),
                WriteKind::Create { create, made }
                    if create.identity.iter().any(is_array_step) || create.field_type.iter().any(is_array_type) =>
                {
                    add_array(made)
                }
                WriteKind::Create { create, .. } if create.parse.is_some() || create.from.is_some() => {
                    _ = unknown.insert(route)
                }
                // The toolkit's CopyMessageHeaders copies to `OutputRoot.*[i]`, and leaves the body out.
                WriteKind::Set { .. } if route[..] == ["OutputRoot", ANY] => {}
                WriteKind::Set { source: Some(_), .. } | WriteKind::Unknown => _ = unknown.insert(route),
                _ => {}
            }
        }
        Self { arrays, unknown }
    }

    fn is_array_at(&self, route: &[&str], place: Span) -> bool {
        let is_made = |stretches: &Vec<Range<u32>>| stretches.iter().any(|stretch| stretch.contains(&place.start));
        !route.contains(&ANY) && self.arrays.get(route).is_some_and(is_made)
    }

    fn may_be_array(&self, route: &[&str]) -> bool {
        // An array that is made through a reference which was not followed is known only by its name.
        let may_be = |array: &&[&str]| match array {
            ["OutputRoot", ..] => array.len() == route.len() && may_be_under(route, array),
            [_, .., name] => may_be_under(&route[route.len() - 1..], &[name]),
            _ => true,
        };
        self.arrays.contains_key(route)
            || self.arrays.keys().any(may_be)
            || self.unknown.iter().any(|above| may_be_under(route, above))
    }
}

fn is_array_step(step: &Step) -> bool {
    step.field_type.as_deref().is_some_and(is_array_type)
}

fn is_array_type(field_type: &Expr) -> bool {
    matches!(field_type.kind, ExprKind::Literal(Literal::Integer(0x0100_1000)))
        || as_path(field_type).and_then(|path| path.steps.last()).is_some_and(|step| step_name(step) == "Array")
}
