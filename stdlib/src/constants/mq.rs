//! IBM MQ's constants. They are kept as sorted text, which the loader need not relocate as it would a table.

use std::cmp::Ordering;

use esql_runtime::Value;
use esql_runtime::domain::from_hex;

const TABLE: &str = include_str!("mq.txt");

pub fn value(name: &str) -> Option<Value> {
    let mut lines = TABLE;
    while !lines.is_empty() {
        let start = lines[..lines.len() / 2].rfind('\n').map_or(0, |end| end + 1);
        let (line, after) = lines[start..].split_once('\n')?;
        let (known, literal) = line.trim_end().split_once(' ')?;
        match name.cmp(known) {
            Ordering::Less => lines = &lines[..start],
            Ordering::Equal => return read_literal(literal),
            Ordering::Greater => lines = after,
        }
    }
    None
}

pub fn names() -> impl Iterator<Item = &'static str> {
    TABLE.lines().filter_map(|line| Some(line.split_once(' ')?.0)).filter(|&name| name != "#")
}

fn read_literal(literal: &str) -> Option<Value> {
    match literal.strip_suffix('\'').and_then(|literal| literal.split_once('\'')) {
        Some(("X", hex)) => from_hex(hex).map(Value::from),
        Some((_, text)) => Some(text.into()),
        None => literal.parse().ok().map(Value::Integer),
    }
}
