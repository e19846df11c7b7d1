//! The rules of CAST.

use esql_runtime::{Type, Value};
use esql_stdlib::{Cast, Clauses, cast, typed_literal};

use crate::{berlin, check, outcome, qualifier, value};

/// The cells are the sources, the type, and clauses such as `CCSID 37`.
pub fn run(cells: &[&str]) -> String {
    let sources: Vec<_> = cells[0].split(" & ").map(value).collect();
    let (name, detail) = cells[1].split_once(' ').unwrap_or((cells[1], ""));
    let mut description = Cast::to(Type::from_name(name).unwrap());
    match detail.split_once(',') {
        Some((precision, scale)) => description.digits = Some((precision.parse().unwrap(), scale.parse().unwrap())),
        None if !detail.is_empty() => description.qualifier = Some(qualifier(detail)),
        None => {}
    }
    let [ccsid, encoding, format, default] = ["CCSID ", "ENCODING ", "FORMAT ", "DEFAULT "]
        .map(|word| cells[2..].iter().find_map(|cell| cell.strip_prefix(word)).map(value));
    let clauses = Clauses {
        ccsid: ccsid.as_ref(),
        encoding: encoding.as_ref(),
        format: format.as_ref(),
        default: default.as_ref(),
    };
    let found = outcome(description.apply(&mut berlin(), &sources.iter().collect::<Vec<_>>(), &clauses));
    if let ([source], 2, "") = (&sources[..], cells.len(), detail) {
        assert_eq!(outcome(cast(&mut berlin(), source, description.target)), found, "the quick cast of {source:?}");
    }
    found
}

#[test]
fn text_is_read_as_a_literal() {
    let table = "
        ' -00340 ' | INTEGER | -340
        '-9223372036854775808' | INTEGER | -9223372036854775808
        '9223372036854775808' | INTEGER | BIP2521>2451 S22003
        '99999999999999999999999' | INTEGER | BIP2521>2451 S22003
        '0x1F' | INTEGER | 31
        '1.5' | INTEGER | BIP2521>2595 S22018
        '' | INTEGER | BIP2521>2595 S22018
        '019.90' | DECIMAL | 19.90
        '12.5' | FLOAT | 1.25E+1
        'inf' | FLOAT | BIP2521>2595 S22018
        'true' | BOOLEAN | TRUE
        'Unknown' | BOOLEAN | NULL
        'C0ffee' | BLOB | X'c0ffee'
        'x''0A''' | BLOB | X'0a'
        'abc' | BLOB | BIP2521>2590 S22018
        '2023-02-29' | DATE | BIP2521>2460 S22007
        'é' | DATE | BIP2521>2460 S22007
        '24:00:00' | TIME | BIP2521>2461 S22007
        '2024-01-05T10:00:00.1234567Z' | TIMESTAMP | TIMESTAMP '2024-01-05 11:00:00.123456'
        '3 04:05:06' | INTERVAL DAY TO SECOND | INTERVAL '3 04:05:06' DAY TO SECOND
        'INTERVAL -''- 2'' DAY' | INTERVAL HOUR | INTERVAL '48' HOUR
        '1:60' | INTERVAL HOUR TO MINUTE | BIP2521>2463 S22018
        DATE '2024-03-09' | CHARACTER | 'DATE ''2024-03-09'''
        -7 | CHARACTER | '-7'";
    check(table, run);
    assert_eq!(outcome(typed_literal(Type::Time, "10:00:00Z")), "BIP2461 S22007");
}

#[test]
fn numbers_convert() {
    let table = "
        -8.99e0 | INTEGER | -8
        1e19 | INTEGER | BIP2521>2451 S22003
        2.5 | INTEGER | 2
        0.30000000000000004e0 | DECIMAL | 0.3
        75 | DECIMAL 6,2 | 75.00
        99.995 | DECIMAL 4,2 | BIP2521>2451 S22003
        258 | BLOB | X'0000000000000102'
        X'fffffffffffffffe' | INTEGER | -2
        X'01' | INTEGER | BIP2521>2328 S22018
        TRUE | INTEGER | BIP2521>2328 S22018
        1 | DATE | BIP2521>2328 S22018
        1.25 | INTERVAL SECOND | INTERVAL '1.250' SECOND
        1 & 90 | INTERVAL HOUR TO MINUTE | INTERVAL '2:30' HOUR TO MINUTE
        1 | INTERVAL HOUR TO MINUTE | BIP2521>2328 S22018
        INTERVAL '-1.75' SECOND | INTEGER | -1
        INTERVAL '1.75' SECOND | DECIMAL | 1.75
        INTERVAL '90' MINUTE | FLOAT | 9E+1
        INTERVAL '2' MONTH | INTERVAL DAY | BIP2521>2328 S22018";
    check(table, run);
}

#[test]
fn the_clock_fills_what_a_datetime_lacks() {
    let table = "
        DATE '2023-10-29' | TIMESTAMP | TIMESTAMP '2023-10-29 00:30:15.123456'
        DATE '2023-10-29' | GMTTIMESTAMP | GMTTIMESTAMP '2023-10-29 22:30:15.123456'
        TIME '08:00:00' | TIMESTAMP | TIMESTAMP '2024-07-02 08:00:00'
        TIME '01:00:00' | GMTTIME | GMTTIME '23:00:00'
        GMTTIMESTAMP '2023-12-31 23:00:00' | DATE | DATE '2024-01-01'
        DATE '2023-10-29' | TIME | BIP2521>2328 S22018
        2024 & 2 & 29 & 7 & 5 & 1.5 | TIMESTAMP | TIMESTAMP '2024-02-29 07:05:01.500'
        2023 & 2 & 29 | DATE | BIP2521>2451 S22008
        2023 & NULL & 1 | DATE | NULL
        DATE '2023-10-29' & TIME '08:00:00' | TIMESTAMP | TIMESTAMP '2023-10-29 08:00:00'";
    check(table, run);
}

#[test]
fn clauses_apply_where_they_mean_something() {
    let table = "
        'Ok' | BLOB | CCSID 37 | X'd692'
        'A' | BIT | ENCODING 273 | B'01000001'
        X'a9036b00' | CHARACTER | CCSID 1200 | ENCODING 546 | 'Ωk'
        X'03a9' | CHARACTER | CCSID 1200 | 'Ω'
        X'ff' | CHARACTER | CCSID 1208 | DEFAULT '?' | '?'
        X'41' | CHARACTER | CCSID NULL | NULL
        12 | CHARACTER | CCSID 37 | '12'
        47 | CHARACTER | FORMAT '0000' | '0047'
        '(310)' | INTEGER | FORMAT '0;(0)' | -310
        TIMESTAMP '2024-03-09 07:05:00' | DATE | FORMAT 'yyyy' | DATE '2024-03-09'
        'n/a' | INTEGER | DEFAULT -7 | -7
        'n/a' | INTEGER | DEFAULT NULL | NULL
        NULL | INTEGER | DEFAULT -7 | NULL
        'n/a' | INTEGER | DEFAULT 'none' | BIP2521>2328 S22018";
    check(table, run);
}

#[test]
fn a_message_shows_the_value_cut_short() {
    let error = cast(&mut berlin(), &Value::from("it's\n".repeat(1000)), Type::Integer).unwrap_err();
    assert_eq!(error.text, format!("cannot cast the CHARACTER '{}'... to INTEGER", r"it''s\n".repeat(8)));
}
