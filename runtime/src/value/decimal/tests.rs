use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn decimal(text: &str) -> Decimal {
    Decimal::parse_literal(text.as_bytes()).unwrap()
}

fn plain(text: &str) -> Result<String> {
    let mut out = Vec::new();
    decimal(text).write_plain(&mut out)?;
    Ok(String::from_utf8(out).unwrap())
}

#[test]
fn arithmetic_keeps_scales_and_34_digits() {
    assert_eq!(decimal("4.250").add(&decimal("1.5")).unwrap(), decimal("5.750"));
    assert_eq!(decimal("2.50").mul(&decimal("4.2")).unwrap(), decimal("10.500"));
    assert_eq!(decimal("6.00").div(&decimal("2")).unwrap(), decimal("3.00"));
    assert_eq!(decimal("45").div(&decimal("4")).unwrap(), decimal("11.25"));
    assert_eq!(decimal("100").div(&decimal("7")).unwrap(), decimal("14.28571428571428571428571428571429"));
    assert_eq!(decimal("1e+7000").mul(&decimal("3e-7000")).unwrap(), decimal("3"));
    let even = decimal("1000000000000000000000000000000002");
    assert_eq!(even.add(&decimal("0.5")).unwrap(), even);
}

#[test]
fn division_by_zero_and_overflow_throw() {
    assert_eq!(decimal("1").div(&decimal("0.0")).unwrap_err().sql.state, "S22012");
    assert_eq!(decimal("MAX").mul(&decimal("10")).unwrap_err().sql.state, "S22003");
    assert_eq!(Decimal::new(1, i32::MIN), Decimal::INFINITY);
    assert!(Decimal::new(1, i32::MAX).is_zero());
}

#[test]
fn special_values_propagate() {
    assert!(decimal("inf").add(&decimal("-Infinity")).unwrap().is_nan());
    assert_eq!(decimal("-inf").compare(&decimal("MIN")), Some(Ordering::Less));
    assert_eq!(decimal("nan").compare(&decimal("1")), None);
    assert_eq!(Decimal::from_f64(f64::NEG_INFINITY).to_f64(), f64::NEG_INFINITY);
}

#[test]
fn malformed_text_is_refused() {
    for text in ["", "-", ".", "1..2", "1e", " 1", "1 ", "1,5", "NaN", "Inf", "1\0", "1e9999999999", "1e-9999999999"] {
        assert_eq!(Decimal::parse(text.as_bytes()), None, "{text:?}");
    }
}

#[test]
fn plain_text_has_no_exponent() {
    assert_eq!(plain("-1.2E+3").unwrap(), "-1200");
    assert_eq!(plain("1.20E-7").unwrap(), "0.000000120");
    assert_eq!(plain("0E+3").unwrap(), "0");
    assert_eq!(plain("12.3456789").unwrap(), "12.3456789");
    assert!(plain("1E+99999").is_err() && plain("NaN").is_err());
}

#[test]
fn a_float_gives_its_shortest_digits() {
    assert_eq!(Decimal::from_f64(0.1), decimal("0.1"));
    assert_eq!(Decimal::from_f64(1250.0), decimal("1250"));
    assert_eq!(Decimal::from_f64(0.1 + 0.2).limit_precision(15).normalized(), decimal("0.3"));
}

fn small() -> impl Strategy<Value = Decimal> {
    let coefficient = prop_oneof![
        (any::<i64>(), 0..64).prop_map(|(bits, shift)| bits >> shift),
        (-9..=9i64, 0..=18u32, -1..=1i64).prop_map(|(digit, zeros, nudge)| digit * 10i64.pow(zeros) + nudge),
        (0..63u32).prop_map(|shift| 1i64 << shift),
        Just(i64::MIN),
        Just(i64::MAX),
    ];
    (coefficient, prop_oneof![0..5, -25..25]).prop_map(|(coefficient, scale)| Decimal::new(coefficient, scale))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn inline_arithmetic_equals_decnumber(left in small(), right in small()) {
        let general = |operation| wide::apply(operation, &left, &right).ok();
        prop_assert_eq!(left.add(&right).ok(), general(Operation::Add));
        prop_assert_eq!(left.sub(&right).ok(), general(Operation::Subtract));
        prop_assert_eq!(left.mul(&right).ok(), general(Operation::Multiply));
        prop_assert_eq!(left.div(&right).ok(), general(Operation::Divide));
        prop_assert_eq!(left.compare(&right), wide::compare(&left, &right));
        prop_assert_eq!(left.key() == right.key(), left.compare(&right) == Some(Ordering::Equal));
    }

    #[test]
    fn text_and_rescaling_equal_decnumber(value in small(), scale in -25..40i32) {
        let (coefficient, old_scale) = value.small_parts().unwrap();
        let mut context = dec::Context::<dec::Decimal<12>>::default();
        context.set_precision(34).unwrap();
        let number = context.parse(format!("{coefficient}E{}", -old_scale)).unwrap();
        prop_assert_eq!(value.to_string(), number.to_string());
        prop_assert_eq!(&decimal(&value.to_text()), &value);
        prop_assert_eq!(value.to_f64(), number.to_string().parse::<f64>().unwrap());
        for (ours, theirs) in [
            (Rounding::Up, dec::Rounding::Up),
            (Rounding::Down, dec::Rounding::Down),
            (Rounding::Ceiling, dec::Rounding::Ceiling),
            (Rounding::Floor, dec::Rounding::Floor),
            (Rounding::HalfUp, dec::Rounding::HalfUp),
            (Rounding::HalfDown, dec::Rounding::HalfDown),
            (Rounding::HalfEven, dec::Rounding::HalfEven),
        ] {
            let mut rescaled = number;
            context.set_rounding(theirs);
            context.rescale(&mut rescaled, &dec::Decimal::<12>::from(-scale));
            prop_assert_eq!(value.rescale(scale, ours), Decimal::parse(rescaled.to_string().as_bytes()));
        }
    }
}
