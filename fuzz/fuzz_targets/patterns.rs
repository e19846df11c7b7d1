//! FORMAT patterns in both directions. The input is a pattern, a line end and a value's text.
#![no_main]

use esql_runtime::{Type, Value};
use esql_stdlib::{Cast, Clauses, Context, Format, cast};

const TYPES: [Type; 8] = [
    Type::Integer,
    Type::Decimal,
    Type::Float,
    Type::Date,
    Type::Time,
    Type::GmtTime,
    Type::Timestamp,
    Type::GmtTimestamp,
];

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((pattern, text)) = input.split_once('\n') else { return };
    let (context, text) = (&mut Context::default(), Value::from(text));
    let mut formatted = Cast { format: Some(Format::new(pattern)), ..Cast::to(Type::Character) };
    let mut convert = |context: &mut Context, value: &Value, target| {
        formatted.target = target;
        formatted
            .apply(context, &[value], &Clauses::default())
            .inspect(|result| assert_eq!(result.data_type(), Some(target)))
    };
    for target in TYPES {
        // A pattern may drop digits or fields, so what is read back need not be what was written.
        for value in [convert(context, &text, target), cast(context, &text, target)].into_iter().flatten() {
            if let Ok(written) = convert(context, &value, Type::Character) {
                _ = convert(context, &written, target);
            }
        }
    }
});
