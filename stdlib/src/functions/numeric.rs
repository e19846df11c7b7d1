//! The numeric functions. Those that give a FLOAT throw where the result is not a finite number.

use esql_runtime::{Decimal, Exception, Result, Rounding, Value};

use crate::builtin::{Rest, builtins};
use crate::{Returns, errors};

/// `MOD(dividend, divisor)`
#[inline]
pub fn modulo(dividend: i64, divisor: i64) -> Result<i64> {
    if divisor == 0 {
        return Err(errors::division_by_zero(&Value::Integer(dividend), &Value::Integer(divisor)));
    }
    Ok(dividend.wrapping_rem(divisor))
}

builtins! {
    /// The number without its sign, in the same type.
    names: ["ABS", "ABSVAL"],
    syntax: "ABS(number)",
    examples: ["ABS(-14)" => "14", "ABSVAL(-2.50)" => "2.50"],
    returns: Returns::FirstArgument,
    fn abs(number: &Value) -> Result<Value> {
        Ok(match number {
            Value::Integer(integer) => integer.checked_abs().ok_or_else(|| out_of_range("ABS", number))?.into(),
            Value::Decimal(decimal) => decimal.abs().into(),
            Value::Float(float) => float.abs().into(),
            _ => return Err(not_a_number("ABS", number)),
        })
    }

    /// -1, 0 or 1, in the type of the number.
    names: ["SIGN"],
    syntax: "SIGN(number)",
    examples: ["SIGN(-40)" => "-1", "SIGN(0.00)" => "0"],
    returns: Returns::FirstArgument,
    fn sign(number: &Value) -> Result<Value> {
        Ok(match number {
            Value::Integer(integer) => integer.signum().into(),
            Value::Decimal(decimal) => {
                decimal.compare(&Decimal::ZERO).map_or(Decimal::NAN, |order| Decimal::from(order as i64)).into()
            }
            Value::Float(float) => if *float == 0.0 { 0.0 } else { float.signum() }.into(),
            _ => return Err(not_a_number("SIGN", number)),
        })
    }

    /// Rounds half to even, to `places` digits after the point, or before it if `places` is negative.
    /// The result has the type of the number. A DECIMAL gains zeros if need be, and is infinite if it cannot.
    names: ["ROUND"],
    syntax: "ROUND(number, places)",
    examples: ["ROUND(8.125, 2)" => "8.12", "ROUND(8.5, 3)" => "8.500", "ROUND(4861, -1)" => "4860"],
    returns: Returns::FirstArgument,
    fn round(number: &Value, places: i64) -> Result<Value> {
        rounded("ROUND", number, places, Rounding::HalfEven)
    }

    /// As ROUND, in one of these modes: `ROUND_UP` (away from zero), `ROUND_DOWN`, `ROUND_CEILING`, `ROUND_FLOOR`,
    /// `ROUND_HALF_UP`, `ROUND_HALF_DOWN`, `ROUND_HALF_EVEN`.
    names: ["ROUND MODE"],
    syntax: "ROUND(number, places MODE mode)",
    examples: ["ROUND(8.125, 2 MODE ROUND_HALF_UP)" => "8.13", "ROUND(-3.11, 1 MODE ROUND_UP)" => "-3.2"],
    returns: Returns::FirstArgument,
    fn round_mode(number: &Value, places: i64, mode: &str) -> Result<Value> {
        let rounding = match mode {
            "ROUND_UP" => Rounding::Up,
            "ROUND_DOWN" => Rounding::Down,
            "ROUND_CEILING" => Rounding::Ceiling,
            "ROUND_FLOOR" => Rounding::Floor,
            "ROUND_HALF_UP" => Rounding::HalfUp,
            "ROUND_HALF_DOWN" => Rounding::HalfDown,
            "ROUND_HALF_EVEN" => Rounding::HalfEven,
            _ => return Err(errors::invalid_argument("ROUND", format_args!("{mode} is not a rounding mode"))),
        };
        rounded("ROUND", number, places, rounding)
    }

    /// As ROUND, toward zero.
    names: ["TRUNCATE"],
    syntax: "TRUNCATE(number, places)",
    examples: ["TRUNCATE(-63.489, 1)" => "-63.4", "TRUNCATE(6389, -2)" => "6300"],
    returns: Returns::FirstArgument,
    fn truncate(number: &Value, places: i64) -> Result<Value> {
        rounded("TRUNCATE", number, places, Rounding::Down)
    }

    /// The least whole number that is not below the number, in the same type.
    names: ["CEIL", "CEILING"],
    syntax: "CEIL(number)",
    examples: ["CEIL(6.01)" => "7", "CEILING(-6.9)" => "-6"],
    returns: Returns::FirstArgument,
    fn ceiling(number: &Value) -> Result<Value> {
        whole("CEIL", number, Rounding::Ceiling, f64::ceil)
    }

    /// The greatest whole number that is not above the number, in the same type.
    names: ["FLOOR"],
    syntax: "FLOOR(number)",
    examples: ["FLOOR(-6.01)" => "-7"],
    returns: Returns::FirstArgument,
    fn floor(number: &Value) -> Result<Value> {
        whole("FLOOR", number, Rounding::Floor, f64::floor)
    }

    /// The remainder of two integers, with the sign of the dividend.
    names: ["MOD"],
    syntax: "MOD(dividend, divisor)",
    examples: ["MOD(-23, 5)" => "-3", "MOD(23, -5)" => "3"],
    fn remainder(dividend: i64, divisor: i64) -> Result<i64> { modulo(dividend, divisor) }

    /// The bits that are set in all the integers.
    names: ["BITAND"],
    syntax: "BITAND(integer, integer, ...)",
    examples: ["BITAND(0xFF, 0x3C, 0x0F)" => "12"],
    fn bit_and(first: i64, second: i64, more: Rest<i64>) -> i64 { more.fold(first & second, |all, next| all & next) }

    /// The bits that are set in any of the integers.
    names: ["BITOR"],
    syntax: "BITOR(integer, integer, ...)",
    examples: ["BITOR(1, 8, 64)" => "73"],
    fn bit_or(first: i64, second: i64, more: Rest<i64>) -> i64 { more.fold(first | second, |any, next| any | next) }

    /// The bits that are set in an odd number of the integers.
    names: ["BITXOR"],
    syntax: "BITXOR(integer, integer, ...)",
    examples: ["BITXOR(0x5A, 0x0F)" => "85"],
    fn bit_xor(first: i64, second: i64, more: Rest<i64>) -> i64 { more.fold(first ^ second, |odd, next| odd ^ next) }

    /// The integer with every bit inverted.
    names: ["BITNOT"],
    syntax: "BITNOT(integer)",
    examples: ["BITNOT(20)" => "-21"],
    fn bit_not(integer: i64) -> i64 { !integer }

    /// `base` raised to `exponent`, as a FLOAT.
    names: ["POWER"],
    syntax: "POWER(base, exponent)",
    examples: ["POWER(3, 4)" => "8.1E+1"],
    fn power(base: f64, exponent: f64) -> Result<f64> { finite("POWER", &[base, exponent], base.powf(exponent)) }

    /// The square root, as a FLOAT. A negative number throws.
    names: ["SQRT"],
    syntax: "SQRT(number)",
    examples: ["SQRT(16)" => "4E+0"],
    fn sqrt(x: f64) -> Result<f64> { finite("SQRT", &[x], x.sqrt()) }

    /// The constant e raised to the number.
    names: ["EXP"],
    syntax: "EXP(number)",
    examples: ["EXP(0)" => "1E+0"],
    fn exp(x: f64) -> Result<f64> { finite("EXP", &[x], x.exp()) }

    /// The natural logarithm, under either name.
    names: ["LN", "LOG"],
    syntax: "LN(number)",
    examples: ["LOG(1)" => "0E+0"],
    fn ln(x: f64) -> Result<f64> { finite("LN", &[x], x.ln()) }

    /// The logarithm to base ten.
    names: ["LOG10"],
    syntax: "LOG10(number)",
    examples: ["LOG10(1000)" => "3E+0"],
    fn log10(x: f64) -> Result<f64> { finite("LOG10", &[x], x.log10()) }

    /// An angle in radians, in degrees.
    names: ["DEGREES"],
    syntax: "DEGREES(number)",
    examples: ["ROUND(DEGREES(1), 1)" => "5.73E+1"],
    fn degrees(x: f64) -> Result<f64> { finite("DEGREES", &[x], x.to_degrees()) }

    /// An angle in degrees, in radians.
    names: ["RADIANS"],
    syntax: "RADIANS(number)",
    examples: ["ROUND(RADIANS(180), 2)" => "3.14E+0"],
    fn radians(x: f64) -> Result<f64> { finite("RADIANS", &[x], x.to_radians()) }

    /// The sine of an angle in radians.
    names: ["SIN"],
    syntax: "SIN(number)",
    examples: ["ROUND(SIN(1), 3)" => "8.41E-1"],
    fn sin(x: f64) -> Result<f64> { finite("SIN", &[x], x.sin()) }

    /// The cosine of an angle in radians.
    names: ["COS"],
    syntax: "COS(number)",
    examples: ["ROUND(COS(1), 3)" => "5.4E-1"],
    fn cos(x: f64) -> Result<f64> { finite("COS", &[x], x.cos()) }

    /// The tangent of an angle in radians.
    names: ["TAN"],
    syntax: "TAN(number)",
    examples: ["ROUND(TAN(1), 3)" => "1.557E+0"],
    fn tan(x: f64) -> Result<f64> { finite("TAN", &[x], x.tan()) }

    /// The cotangent of an angle in radians.
    names: ["COT"],
    syntax: "COT(number)",
    examples: ["ROUND(COT(1), 3)" => "6.42E-1"],
    fn cot(x: f64) -> Result<f64> { finite("COT", &[x], x.tan().recip()) }

    /// The angle, in radians, that has this sine.
    names: ["ASIN"],
    syntax: "ASIN(number)",
    examples: ["ROUND(ASIN(0.5), 3)" => "5.24E-1"],
    fn asin(x: f64) -> Result<f64> { finite("ASIN", &[x], x.asin()) }

    /// The angle, in radians, that has this cosine.
    names: ["ACOS"],
    syntax: "ACOS(number)",
    examples: ["ROUND(ACOS(0.5), 3)" => "1.047E+0"],
    fn acos(x: f64) -> Result<f64> { finite("ACOS", &[x], x.acos()) }

    /// The angle, in radians, that has this tangent.
    names: ["ATAN"],
    syntax: "ATAN(number)",
    examples: ["ROUND(ATAN(1), 3)" => "7.85E-1"],
    fn atan(x: f64) -> Result<f64> { finite("ATAN", &[x], x.atan()) }

    /// The hyperbolic sine.
    names: ["SINH"],
    syntax: "SINH(number)",
    examples: ["ROUND(SINH(1), 3)" => "1.175E+0"],
    fn sinh(x: f64) -> Result<f64> { finite("SINH", &[x], x.sinh()) }

    /// The hyperbolic cosine.
    names: ["COSH"],
    syntax: "COSH(number)",
    examples: ["ROUND(COSH(1), 3)" => "1.543E+0"],
    fn cosh(x: f64) -> Result<f64> { finite("COSH", &[x], x.cosh()) }

    /// The hyperbolic tangent.
    names: ["TANH"],
    syntax: "TANH(number)",
    examples: ["ROUND(TANH(1), 3)" => "7.62E-1"],
    fn tanh(x: f64) -> Result<f64> { finite("TANH", &[x], x.tanh()) }

    /// The angle, in radians, from the x axis to the point (x, y).
    names: ["ATAN2"],
    syntax: "ATAN2(y, x)",
    examples: ["ATAN2(0, 5)" => "0E+0"],
    fn atan2(y: f64, x: f64) -> Result<f64> { finite("ATAN2", &[y, x], y.atan2(x)) }

    /// A pseudo-random FLOAT from 0 up to 1. A seed restarts the sequence, and its fraction is ignored.
    /// The numbers are not those of IBM's runtime, and are no good for secrets.
    names: ["RAND"],
    syntax: "RAND([seed])",
    examples: ["RAND(31) = RAND(31)" => "TRUE"],
    fn rand[context](seed: Option<&Value>) -> Result<f64> {
        match seed {
            None => {}
            Some(Value::Integer(seed)) => context.seed_random(*seed as u64),
            Some(Value::Decimal(seed)) => context.seed_random(seed.to_f64() as i64 as u64),
            Some(Value::Float(seed)) => context.seed_random(*seed as i64 as u64),
            Some(other) => return Err(not_a_number("RAND", other)),
        }
        Ok(context.random())
    }
}

#[inline]
fn rounded(function: &str, number: &Value, places: i64, rounding: Rounding) -> Result<Value> {
    let scale = places.clamp((-Decimal::MAX_SCALE).into(), Decimal::MAX_SCALE.into()) as i32;
    let result = match number {
        Value::Decimal(decimal) => Some(Value::Decimal(match decimal.rescale(scale, rounding) {
            Some(rescaled) => rescaled,
            None if decimal.is_nan() => Decimal::NAN,
            None if decimal.is_negative() => Decimal::NEG_INFINITY,
            None => Decimal::INFINITY,
        })),
        Value::Integer(integer) => {
            Decimal::from(*integer).limit_scale(scale, rounding).to_i64(rounding).map(Value::Integer)
        }
        // The digits that are rounded are those that the FLOAT shows, so 0.29E0 is not truncated to 0.28.
        Value::Float(float) => {
            let result = Decimal::from_f64(*float).limit_scale(scale, rounding).to_f64();
            (result.is_finite() || !float.is_finite()).then_some(Value::Float(result))
        }
        _ => return Err(not_a_number(function, number)),
    };
    result.ok_or_else(|| out_of_range(function, number))
}

fn whole(function: &str, number: &Value, rounding: Rounding, of_float: fn(f64) -> f64) -> Result<Value> {
    Ok(match number {
        Value::Integer(_) => number.clone(),
        Value::Decimal(decimal) => decimal.rescale(0, rounding).unwrap_or_else(|| decimal.clone()).into(),
        // Adding zero turns a negative zero positive.
        Value::Float(float) => (of_float(*float) + 0.0).into(),
        _ => return Err(not_a_number(function, number)),
    })
}

#[inline]
fn finite(function: &str, arguments: &[f64], result: f64) -> Result<f64> {
    if result.is_finite() { Ok(result) } else { Err(no_finite_result(function, arguments)) }
}

#[cold]
fn no_finite_result(function: &str, arguments: &[f64]) -> Box<Exception> {
    let shown: Vec<String> = arguments.iter().map(|&argument| Decimal::from_f64(argument).to_string()).collect();
    errors::invalid_argument(function, format_args!("there is no finite result for {}", shown.join(" and ")))
}

#[cold]
fn out_of_range(function: &str, number: &Value) -> Box<Exception> {
    Exception::overflow(format_args!("{function} of {}", errors::shown(number)), number.type_name())
}

#[cold]
fn not_a_number(function: &str, found: &Value) -> Box<Exception> {
    errors::wrong_argument(function, 1, "a number", found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(name: &str, arguments: &[Value]) -> Result<Value> {
        (crate::lookup(name).unwrap().call)(&mut crate::Context::default(), &arguments.iter().collect::<Vec<_>>())
    }

    #[test]
    fn a_float_is_rounded_as_it_is_shown() {
        assert_eq!(call("TRUNCATE", &[0.29.into(), 2.into()]).unwrap(), Value::Float(0.29));
        assert_eq!(call("ROUND", &[2.5.into(), 0.into()]).unwrap(), Value::Float(2.0));
    }

    #[test]
    fn extreme_places_are_handled() {
        assert_eq!(call("ROUND", &[5.into(), i64::MAX.into()]).unwrap(), Value::Integer(5));
        assert_eq!(call("ROUND", &[5.into(), i64::MIN.into()]).unwrap(), Value::Integer(0));
        assert_eq!(call("ROUND", &[Decimal::from(-5).into(), 34.into()]).unwrap(), Decimal::NEG_INFINITY.into());
    }

    #[test]
    fn a_result_that_does_not_exist_throws() {
        assert_eq!(call("MOD", &[1.into(), 0.into()]).unwrap_err().sql_status().state, "S22012");
        assert!(call("ROUND", &[i64::MAX.into(), (-1).into()]).is_err());
        assert!(call("ABS", &[i64::MIN.into()]).is_err());
        assert!(call("SQRT", &[(-9).into()]).is_err());
        assert!(call("LN", &[0.into()]).is_err());
    }

    #[test]
    fn the_least_integer_has_a_remainder() {
        assert_eq!(modulo(i64::MIN, -1).unwrap(), 0);
    }

    #[test]
    fn any_number_serves_as_a_float() {
        assert_eq!(call("SQRT", &[Decimal::new(225, 2).into()]).unwrap(), Value::Float(1.5));
    }
}
