//! The built-in functions, beyond their examples.

use esql_runtime::{Text, Value};
use esql_stdlib::{Context, Returns, lookup, position, substring_from};

use crate::{berlin, check, outcome, value};

fn call(context: &mut Context, cells: &[&str]) -> String {
    let (builtin, arguments) =
        (lookup(cells[0]).unwrap(), cells[1..].iter().map(|cell| value(cell)).collect::<Vec<_>>());
    let result = (builtin.call)(context, &arguments.iter().collect::<Vec<_>>());
    match (builtin.returns, result.as_ref().ok().and_then(Value::data_type)) {
        (Returns::Fixed(declared), Some(found)) => assert_eq!(found, declared),
        (Returns::FirstArgument, found @ Some(_)) => assert_eq!(found, arguments[0].data_type()),
        _ => {}
    }
    outcome(result)
}

fn run(cells: &[&str]) -> String {
    call(&mut berlin(), cells)
}

#[test]
fn strings_are_cut_by_element() {
    let table = "
        LENGTH | 'é😀 ' | 4
        LENGTH | 1 | BIP2453 S22018
        LEFT | 'añoré' | 2 | 'añ'
        RIGHT | 'añoré' | 2 | 'ré'
        RIGHT | B'110' | -9223372036854775808 | B''
        SUBSTRING FROM | 'crane' | -2 | 6 | 'cra'
        SUBSTRING FROM | 'crane' | 9223372036854775807 | 9223372036854775807 | ''
        SUBSTRING FROM | X'102030' | 2 | X'2030'
        SUBSTRING FROM | 'crane' | 1 | -1 | BIP2453 S22011
        SUBSTRING FROM | 'crane' | 1 | NULL | NULL
        SUBSTRING BEFORE | 'añoré.x' | '.' | 2 | 'ré'
        SUBSTRING BEFORE | 'crane' | '#' | ''
        SUBSTRING AFTER | 'a=>ñb=>c' | '=>' | 2 | 'ñb'
        SUBSTRING AFTER | 'crane' | '#' | ''
        SUBSTRING AFTER | 'crane' | X'41' | BIP2453 S22018
        OVERLAY PLACING | 'tug' | 'rbine' | 3 | 'turbine'
        OVERLAY PLACING | 'nórth-east' | '/' | 2 | 5 | 'n/east'";
    check(table, run);
}

#[test]
fn position_counts_matches_in_either_direction() {
    let table = "
        POSITION IN | '' | 'abc' | 1
        POSITION IN | 'é' | 'éaéaé' | 2 | 3
        POSITION IN | 'é' | 'éaéaé' | 1 | 3 | 5
        POSITION IN | 'aa' | 'aaa' | 1 | 2 | 2
        POSITION IN | 'a' | 'abc' | 9 | 0
        POSITION IN | 'yz' | 'xyzxyzxyzxyz' | 10 | -3 | 2
        POSITION IN | 'y' | 'xyzxyzxyzxyz' | 8 | -1 | 8
        POSITION REPEAT | 'é' | 'éaéaé' | -3 | 1
        POSITION REPEAT | 'é' | 'éaéaé' | -4 | 0
        POSITION REPEAT | 'a' | 'a' | 0 | 0";
    check(table, run);
}

#[test]
fn the_typed_entry_points_agree_with_the_functions() {
    let source = Text::from("añ,€😀".repeat(60));
    let literal = Value::from(source.clone()).literal().to_string();
    for start in (-3..370).step_by(7) {
        let part = outcome(substring_from(&source, start, Some(20)));
        assert_eq!(part, run(&["SUBSTRING FROM", &literal, &start.to_string(), "20"]));
    }
    assert_eq!(position(&"😀a".into(), &source), 5);
    assert_eq!(position(&";".into(), &source), 0);
}

#[test]
fn strings_are_changed() {
    let table = "
        REPLACE | 'ooooo' | 'oo' | '8' | '88o'
        REPLACE | 'abc' | '' | '-' | 'abc'
        REPLACE | 'aa' | 'a' | ''
        TRANSLATE | '(é20) 5-1' | '-() -' | '/' | 'é205/1'
        TRANSLATE | 'añoñ' | 'ñoñ' | 'n' | 'ann'
        TRANSLATE | X'00ff' | X'ff' | X'80' | X'0080'
        REPLICATE | B'10' | 2 | B'1010'
        SPACE | 33554433 | BIP2453 S22003
        TRIM | X'00200100' | X'2001'
        TRIM BOTH | 'ababa' | 'ab' | 'a'
        TRIM BOTH | 'aaa' | 'a' | ''
        TRIM BOTH | ' a' | '' | ' a'
        TRIM TRAILING | 'éaéé' | 'é' | 'éa'
        UPPER | 'straße' | 'STRASSE'
        LCASE | 'AB' | 'ab'
        BASE64ENCODE | 'Köln' | 'S8O2bG4='
        BASE64ENCODE | B'101' | BIP2328 S22018
        BASE64DECODE | 'Y2Fy Z28' | X'636172676f'
        BASE64DECODE | 'Y2F*' | BIP2453 S22003
        NULLIF | 'a ' | 'a' | NULL
        NULLIF | 8 | NULL | 8";
    check(table, run);
}

#[test]
fn fields_are_extracted() {
    let table = "
        EXTRACT FROM | 'DAYOFWEEK' | DATE '2021-08-15' | 1
        EXTRACT FROM | 'WEEKOFYEAR' | DATE '2023-01-15' | 3
        EXTRACT FROM | 'WEEKOFYEAR' | DATE '2022-01-02' | 2
        EXTRACT FROM | 'WEEKOFMONTH' | DATE '2023-10-14' | 2
        EXTRACT FROM | 'DAYS' | DATE '0001-01-01' | 1
        EXTRACT FROM | 'WEEKS' | DATE '0001-01-06' | 1
        EXTRACT FROM | 'WEEKS' | DATE '0001-01-07' | 2
        EXTRACT FROM | 'QUARTERS' | DATE '0002-04-01' | 6
        EXTRACT FROM | 'MONTHS' | DATE '0000-12-31' | BIP2453 S22003
        EXTRACT FROM | 'HOUR' | DATE '2023-10-14' | BIP2453 S22003
        EXTRACT FROM | 'HOUR' | INTERVAL '-330' MINUTE | -5
        EXTRACT FROM | 'SECOND' | INTERVAL '2:03.5' MINUTE TO SECOND | 3.5E+0
        EXTRACT FROM | 'YEAR' | INTERVAL '3' DAY | BIP2453 S22003
        CURRENT_DATE | DATE '2024-07-02'
        CURRENT_GMTTIME | GMTTIME '22:30:15.123456'
        LOCAL_TIMEZONE | INTERVAL '120' MINUTE";
    check(table, run);
}

#[test]
fn the_clock_stands_still_until_it_is_reset() {
    let mut context = Context::default();
    let first = context.gmt_now();
    context.clock = berlin().clock;
    assert_eq!(context.gmt_now(), first);
    context.reset_clock();
    assert_eq!(context.gmt_now(), berlin().gmt_now());
}

#[test]
fn uuids_repeat_only_when_the_context_is_seeded() {
    let after = |prepare: fn(&mut Context)| {
        let mut context = berlin();
        prepare(&mut context);
        (0..100).map(|_| call(&mut context, &["UUIDASCHAR"])).collect::<std::collections::HashSet<_>>()
    };
    let unseeded = after(|context| context.seed_random(1));
    assert_eq!(unseeded.len(), 100);
    assert!(unseeded.is_disjoint(&after(|context| context.seed_random(1))));
    assert_eq!(after(|context| context.seed(1)), after(|context| context.seed(1)));
}
