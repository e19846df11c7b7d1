//! The core functions of XPath 1.0, less `id`, `lang` and `name`: the tree has no DTD, and its names have no prefixes.

use std::ops::RangeInclusive;

use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{Result, Text};

use super::evaluate::{Evaluator, Focus, Item};

pub struct Function {
    name: &'static str,
    pub arguments: RangeInclusive<usize>,
    pub takes_fields: bool,
    pub call: Call,
}

/// It is given at least one item.
type Call = fn(&mut Evaluator, &[Item], Focus) -> Result<Item>;

static FUNCTIONS: &[Function] = &[
    Function::new("true", 0..=0, |_, _, _| Ok(Item::Truth(true))),
    Function::new("false", 0..=0, |_, _, _| Ok(Item::Truth(false))),
    Function::new("boolean", 1..=1, |_, items, _| Ok(Item::Truth(items[0].truth()))),
    Function::new("not", 1..=1, |_, items, _| Ok(Item::Truth(!items[0].truth()))),
    Function::new("position", 0..=0, |_, _, focus| Ok(Item::Number(focus.position as f64))),
    Function::new("last", 0..=0, |_, _, focus| Ok(Item::Number(focus.size as f64))),
    Function::of_fields("count", 1..=1, |_, items, _| Ok(Item::Number(fields(items).len() as f64))),
    Function::of_fields("sum", 1..=1, |on, items, _| {
        fields(items).iter().map(|&field| on.number(&Item::Fields(vec![field]))).sum::<Result<_>>().map(Item::Number)
    }),
    Function::of_fields("local-name", 0..=1, |on, items, _| name_part(on, items, Tree::local_name)),
    Function::of_fields("namespace-uri", 0..=1, |on, items, _| name_part(on, items, Tree::namespace)),
    Function::new("number", 0..=1, |on, items, _| on.number(&items[0]).map(Item::Number)),
    Function::new("floor", 1..=1, |on, items, _| Ok(Item::Number(on.number(&items[0])?.floor()))),
    Function::new("ceiling", 1..=1, |on, items, _| Ok(Item::Number(on.number(&items[0])?.ceil()))),
    Function::new("round", 1..=1, |on, items, _| Ok(Item::Number(round(on.number(&items[0])?)))),
    Function::new("string", 0..=1, |on, items, _| on.text(&items[0]).map(Item::Text)),
    Function::new("concat", 2..=usize::MAX, |on, items, _| on_texts(on, items, |all| Item::Text(all.concat()))),
    Function::new("string-length", 0..=1, |on, items, _| {
        on_texts(on, items, |it| Item::Number(it[0].chars().count() as f64))
    }),
    Function::new("starts-with", 2..=2, |on, items, _| {
        on_texts(on, items, |it| Item::Truth(it[0].starts_with(&it[1])))
    }),
    Function::new("contains", 2..=2, |on, items, _| on_texts(on, items, |it| Item::Truth(it[0].contains(&it[1])))),
    Function::new("substring-before", 2..=2, |on, items, _| {
        on_texts(on, items, |it| Item::Text(it[0].split_once(&it[1]).unwrap_or_default().0.into()))
    }),
    Function::new("substring-after", 2..=2, |on, items, _| {
        on_texts(on, items, |it| Item::Text(it[0].split_once(&it[1]).unwrap_or_default().1.into()))
    }),
    Function::new("normalize-space", 0..=1, |on, items, _| {
        on_texts(on, items, |it| Item::Text(it[0].split_ascii_whitespace().collect::<Vec<_>>().join(" ")))
    }),
    Function::new("translate", 3..=3, |on, items, _| on_texts(on, items, translate)),
    Function::new("substring", 2..=3, substring),
];

impl Function {
    pub fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    const fn new(name: &'static str, arguments: RangeInclusive<usize>, call: Call) -> Self {
        Self { name, arguments, takes_fields: false, call }
    }

    const fn of_fields(name: &'static str, arguments: RangeInclusive<usize>, call: Call) -> Self {
        Self { name, arguments, takes_fields: true, call }
    }
}

fn fields(items: &[Item]) -> &[NodeId] {
    if let Item::Fields(fields) = &items[0] { fields } else { &[] }
}

fn name_part(on: &mut Evaluator, items: &[Item], part: fn(&Tree, NodeId) -> &Text) -> Result<Item> {
    Ok(Item::Text(fields(items).first().map_or_default(|&first| part(on.tree, first).to_string())))
}

fn on_texts(on: &mut Evaluator, items: &[Item], function: fn(&[String]) -> Item) -> Result<Item> {
    Ok(function(&items.iter().map(|item| on.text(item)).collect::<Result<Vec<_>>>()?))
}

/// A half goes up.
fn round(number: f64) -> f64 {
    (number + 0.5).floor()
}

fn translate(texts: &[String]) -> Item {
    let replaced = |c| texts[1].chars().position(|from| from == c).map_or(Some(c), |place| texts[2].chars().nth(place));
    Item::Text(texts[0].chars().filter_map(replaced).collect())
}

fn substring(on: &mut Evaluator, items: &[Item], _: Focus) -> Result<Item> {
    let start = round(on.number(&items[1])?);
    let end = items.get(2).map_or(Ok(f64::INFINITY), |length| on.number(length).map(|length| start + round(length)))?;
    let is_inside = |(place, _): &(u32, char)| (start..end).contains(&f64::from(*place));
    Ok(Item::Text((1..).zip(on.text(&items[0])?.chars()).filter(is_inside).map(|(_, c)| c).collect()))
}
