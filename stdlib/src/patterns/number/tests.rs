//! Numbers printed and read by FORMAT patterns.

use std::cmp::Ordering;

use esql_runtime::{Decimal, Value};

use super::NumberPattern;

fn decimal(text: &str) -> Decimal {
    Decimal::parse_literal(text.as_bytes()).unwrap()
}

fn formatted(pattern: &str, value: impl Into<Value>) -> String {
    NumberPattern::compile(pattern).unwrap().format(&value.into()).unwrap().to_string()
}

#[test]
fn exact_numbers_are_written_and_read_back() {
    for (pattern, number, text) in [
        ("000000", "47", "000047"),
        ("0000", "-47", "-0047"),
        ("0.000", "47.5", "47.500"),
        ("#", "0", "0"),
        ("#.##", "0.50", "0.5"),
        ("#.00", "0.5", ".50"),
        ("0.", "7", "7."),
        ("0", "1.2E+3", "1200"),
        ("0,000.00", "10", "0,010.00"),
        ("#,##,##0:groupsep=_", "87654321", "8_76_54_321"),
        ("#,##0.00:groupsep=.:decsep=,", "7654321.5", "7.654.321,50"),
        ("#,##0.00:decsep=,", "4321.5", "4321,50"),
        ("+#,##0.0;-#:groupsep='':decsep=,", "1234.5", "+1'234,5"),
        ("+0", "-3", "-3"),
        ("0.00;(0.00)", "-47.5", "(47.50)"),
        ("0+;0-", "-5", "5-"),
        ("0;0", "-5", "-5"),
        ("$0.00 x", "47", "$47.00 x"),
        ("0.0EUR", "2", "2.0EUR"),
        ("'No. #'0 o''clock", "3", "No. #3 o'clock"),
        ("*_#####0", "47", "____47"),
        ("*0###0", "0", "0000"),
        ("$*x#,##0", "-12", "-$xx12"),
        ("###0* €", "12", "12  €"),
        ("0.00E0", "1250", "1.25E3"),
        ("00.0e+00", "0.00123", "12.3e-04"),
        ("0.0E+0", "0", "0.0E+0"),
        ("##0.###E0", "12340", "12.34E3"),
        ("#E0", "12345", "1.2345E4"),
    ] {
        assert_eq!(formatted(pattern, decimal(number)), text, "{pattern}");
        let read = NumberPattern::compile(pattern).unwrap().parse(text).unwrap();
        assert_eq!(read.compare(&decimal(number)), Some(Ordering::Equal), "{pattern}");
    }
}

#[test]
fn surplus_digits_round_half_to_even() {
    assert_eq!(formatted("0.00", decimal("8.125")), "8.12");
    assert_eq!(formatted("#,##0.00", decimal("999.995")), "1,000.00");
    assert_eq!(formatted("0.0E0", decimal("9.96")), "1.0E1");
    assert_eq!(formatted("0.00", 1250.005), "1250.00");
    assert_eq!(formatted("00", i64::MIN), "-9223372036854775808");
}

#[test]
fn text_must_match_in_full() {
    let pattern = NumberPattern::compile("#,##0.00").unwrap();
    assert_eq!(pattern.parse(" +1234.500 ").unwrap(), decimal("1234.500"));
    for text in ["", "-", "12x", "1,5", ",123", "1.2.3", "--1", "-+1", "1E", "NaN"] {
        assert_eq!(pattern.parse(text).unwrap_err().number, 3204, "{text}");
    }
}

#[test]
fn a_malformed_pattern_is_refused() {
    for pattern in ["", "abc", "0;0;0", "0.0.0", "#,", "'0", "0*", "*x0*y"] {
        assert!(NumberPattern::compile(pattern).is_err(), "{pattern}");
    }
    let error = NumberPattern::compile("00-00").unwrap_err();
    assert!(error.text.ends_with("in its suffix, at character 4"), "{error}");
}

#[test]
fn a_number_without_plain_digits_is_refused() {
    let pattern = NumberPattern::compile("0").unwrap();
    assert!(["NaN", "INF", "MAX"].iter().all(|text| pattern.format(&decimal(text).into()).is_err()));
    assert_eq!(formatted("0E0", decimal("MAX")), "1E1000000000");
}
