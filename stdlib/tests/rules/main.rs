//! The rules of operators, casts and functions. Values go in and come out as ESQL literals.

mod casts;
mod datetime_patterns;
mod functions;
mod operators;

use std::time::Duration;

use chrono::{NaiveDate, NaiveDateTime};
use esql_runtime::{Result, Type, Value};
use esql_stdlib::{Clock, Context, Zone, typed_literal};

/// Stands at 22:30:15.123456789 GMT on 1 July 2024, which in Berlin is the next day.
struct StoppedClock;

impl Clock for StoppedClock {
    fn now(&self) -> NaiveDateTime {
        NaiveDate::from_ymd_opt(2024, 7, 1).unwrap().and_hms_nano_opt(22, 30, 15, 123_456_789).unwrap()
    }

    fn sleep(&self, _: Duration) -> bool {
        true
    }
}

fn berlin() -> Context {
    let mut context = Context::new(Box::new(StoppedClock));
    context.set_zone(Zone::named("Europe/Berlin").unwrap());
    context
}

fn value(literal: &str) -> Value {
    let kind = match literal.split([' ', '\'']).next().unwrap() {
        "" => return literal[1..literal.len() - 1].replace("''", "'").into(),
        "NULL" => return Value::Null,
        "TRUE" | "FALSE" => Type::Boolean,
        "X" => Type::Blob,
        "B" => Type::Bit,
        "DATE" => Type::Date,
        "TIME" => Type::Time,
        "GMTTIME" => Type::GmtTime,
        "TIMESTAMP" => Type::Timestamp,
        "GMTTIMESTAMP" => Type::GmtTimestamp,
        "INTERVAL" => Type::Interval,
        number if number.contains('e') => Type::Float,
        number if number.contains('.') || number == "DECIMAL" => Type::Decimal,
        _ => Type::Integer,
    };
    typed_literal(kind, literal).unwrap()
}

/// A literal, or the BIP numbers and SQLSTATE of an exception.
fn outcome(result: Result<impl Into<Value>>) -> String {
    match result {
        Ok(value) => value.into().literal().to_string(),
        Err(error) => {
            let numbers: Vec<_> = error.chain().map(|level| level.number.to_string()).collect();
            format!("BIP{} {}", numbers.join(">"), error.sql_status().state).trim_end().into()
        }
    }
}

/// Checks each line of a table, whose cells are parted by ` | `. The last cell is what `run` must give for the others.
#[track_caller]
fn check(table: &str, mut run: impl FnMut(&[&str]) -> String) {
    let mut failures = Vec::new();
    for line in table.trim().lines().map(str::trim) {
        let cells: Vec<_> = line.split(" | ").collect();
        let (expected, inputs) = cells.split_last().unwrap();
        let found = run(inputs);
        if found != *expected {
            failures.push(format!("{line}\n    gave {found}"));
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

fn qualifier(words: &str) -> esql_runtime::value::Qualifier {
    let field = |name| esql_runtime::value::IntervalField::from_name(name).unwrap();
    let (first, last) = words.split_once(" TO ").unwrap_or((words, words));
    esql_runtime::value::Qualifier { first: field(first), last: field(last) }
}
