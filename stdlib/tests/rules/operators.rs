//! The rules of the operators.

use esql_runtime::Value;
use esql_stdlib::operators::{self, Predicate};

use crate::{berlin, check, outcome, qualifier, value};

fn binary(cells: &[&str]) -> String {
    let (left, right, context) = (&value(cells[0]), &value(cells[2]), &mut berlin());
    match cells[1] {
        "+" => outcome(operators::add(left, right)),
        "-" => outcome(operators::subtract(left, right)),
        "*" => outcome(operators::multiply(left, right)),
        "/" => outcome(operators::divide(left, right)),
        "||" => {
            let mut joined = left.clone();
            outcome(operators::append(&mut joined, right).map(|()| joined))
        }
        "=" => outcome(operators::equals(context, left, right)),
        "<" => outcome(operators::compare(context, left, right).map(|order| order.map(|order| order.is_lt()))),
        "LIKE" => outcome(operators::like(left, right, cells.get(3).map(|escape| value(escape)).as_ref())),
        words => outcome(operators::difference(context, left, right, qualifier(words))),
    }
}

#[test]
fn numbers_widen_and_never_wrap() {
    let table = "
        -37 | / | 9 | -4
        37 | / | 8.0 | 4.625
        2.50 | * | 3 | 7.50
        1 | - | 0.25 | 0.75
        1.5 | + | 1e0 | 2.5E+0
        1 | + | NULL | NULL
        9223372036854775807 | + | 1 | BIP2439>2451 S22003
        -9223372036854775808 | / | -1 | BIP2439>2451 S22003
        DECIMAL '9e+999999999' | * | DECIMAL '9e+999999999' | BIP2439>2451 S22003
        1e308 | * | 10 | BIP2439>2451 S22003
        1 | / | 0 | BIP2439>2450 S22012
        1.5 | / | 0.0 | BIP2439>2450 S22012
        1e0 | / | 0 | BIP2439>2450 S22012
        '41' | + | 1 | BIP2420";
    check(table, binary);
}

#[test]
fn datetimes_and_intervals_add_by_the_wall_clock() {
    let table = "
        DATE '2024-01-31' | + | INTERVAL '1' MONTH | DATE '2024-02-29'
        DATE '2024-02-29' | - | INTERVAL '1-00' YEAR TO MONTH | DATE '2023-02-28'
        INTERVAL '47' HOUR | + | DATE '2024-12-31' | DATE '2025-01-01'
        DATE '2024-01-01' | - | INTERVAL '1' HOUR | DATE '2024-01-01'
        TIME '00:00:10' | - | INTERVAL '9 00:00:20.5' DAY TO SECOND | TIME '23:59:49.500'
        TIMESTAMP '2024-03-31 01:30:00' | + | INTERVAL '1' HOUR | TIMESTAMP '2024-03-31 02:30:00'
        DATE '9999-12-31' | + | INTERVAL '1' DAY | BIP2439>2451 S22008
        TIME '10:00:00' | + | INTERVAL '1' MONTH | BIP2420
        DATE '2024-01-02' | - | DATE '2024-01-01' | BIP2420
        DATE '2024-01-02' | + | 1 | BIP2420
        INTERVAL '1' DAY | + | INTERVAL '90' MINUTE | INTERVAL '1 01:30' DAY TO MINUTE
        INTERVAL '3' YEAR | - | INTERVAL '7' MONTH | INTERVAL '2-05' YEAR TO MONTH
        INTERVAL '1' DAY | + | INTERVAL '1' MONTH | BIP2420
        INTERVAL '5:00' HOUR TO MINUTE | / | 4 | INTERVAL '1:15' HOUR TO MINUTE
        0.1e0 | * | INTERVAL '30' DAY | INTERVAL '3' DAY
        INTERVAL '1' SECOND | / | 0 | BIP2439>2450 S22012
        INTERVAL '1' DAY | * | 9223372036854775807 | BIP2439>2451 S22015";
    check(table, binary);
}

#[test]
fn a_difference_drops_what_is_finer_than_its_qualifier() {
    let table = "
        DATE '2024-03-01' | DAY | DATE '2023-12-25' | INTERVAL '67' DAY
        DATE '2024-03-09' | YEAR | DATE '2000-03-10' | INTERVAL '23' YEAR
        DATE '2020-02-10' | YEAR TO MONTH | DATE '2023-09-10' | INTERVAL '-3-07' YEAR TO MONTH
        TIME '10:20:30' | MINUTE TO SECOND | TIME '08:00:00' | INTERVAL '140:30' MINUTE TO SECOND
        TIMESTAMP '2024-01-01 12:59:00' | HOUR | GMTTIMESTAMP '2024-01-01 09:00:00' | INTERVAL '1' HOUR
        DATE '2024-01-01' | DAY | TIME '08:00:00' | BIP2420";
    check(table, binary);
}

#[test]
fn comparisons_cast_text_and_ignore_trailing_blanks() {
    let table = "
        'dock  ' | = | 'dock' | TRUE
        ' dock' | = | 'dock' | FALSE
        '100' | < | '25' | TRUE
        '100' | < | 25 | FALSE
        '😀' | < | 'ﬁ' | TRUE
        'five' | = | 5 | BIP2521>2595 S22018
        6 | = | 6.00 | TRUE
        6 | < | 6.5 | TRUE
        DECIMAL 'NAN' | = | 1.0 | NULL
        B'0111' | < | B'10' | TRUE
        DATE '2024-01-01' | = | GMTTIMESTAMP '2024-01-01 00:00:00' | TRUE
        GMTTIME '23:00:00' | = | TIME '01:00:00' | TRUE
        GMTTIMESTAMP '2024-01-01 10:00:00' | = | TIMESTAMP '2024-01-01 12:00:00' | TRUE
        'INTERVAL ''24'' HOUR' | = | INTERVAL '1' DAY | TRUE
        '1' | = | INTERVAL '1' DAY | BIP2521>2463 S22018
        1 | = | TRUE | BIP2420
        X'41' | = | NULL | NULL";
    check(table, binary);
}

#[test]
fn strings_join_and_match() {
    let table = r"
        X'ca' | || | X'fe' | X'cafe'
        'a' | || | NULL | NULL
        'a' | || | 1 | BIP2420
        'abcabd' | LIKE | '%ab_' | TRUE
        'año' | LIKE | 'a_o' | TRUE
        'a ' | LIKE | 'a' | FALSE
        '' | LIKE | '%%' | TRUE
        '405' | LIKE | '40\%' | FALSE
        'c:\in' | LIKE | 'c:\in%' | TRUE
        'a_b' | LIKE | 'a!_b' | '!' | TRUE
        'a' | LIKE | 'a' | '!!' | BIP2420 S22019";
    check(table, binary);
    assert!(!operators::like_text(&"a".repeat(500), &format!("{}b", "%a".repeat(100)), '\\'));
}

#[test]
fn appending_reuses_the_buffer() {
    let mut blob = value("X''");
    let mut places = std::collections::HashSet::new();
    for _ in 0..10_000 {
        operators::append(&mut blob, &value("X'01'")).unwrap();
        let Value::Blob(bytes) = &blob else { panic!("{blob:?} is no BLOB") };
        places.insert(bytes.as_ptr());
    }
    assert_eq!(blob.byte_len(), 10_000);
    assert!(places.len() < 20);
}

#[test]
fn only_numbers_are_numbers() {
    assert!(operators::is(&value("DECIMAL '1e+7000'"), Predicate::Number));
    assert!(operators::is(&value("DECIMAL '-INF'"), Predicate::NegativeInfinity));
    assert!(!operators::is(&value("'12'"), Predicate::Number));
}
