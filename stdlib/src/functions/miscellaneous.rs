//! Base64, UUIDs, NULLIF, and the functions that wait or watch the flow.

use std::time::Duration;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use esql_runtime::{Bytes, Result, Text, Value};
use uuid::Uuid;

use super::sequence::Sequence;
use crate::builtin::builtins;
use crate::cast::packed_bits;
use crate::{Context, Returns, errors, operators};

/// Writes padding, and reads text with or without it.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

fn new_uuid(context: &mut Context) -> Result<Uuid> {
    Ok(uuid::Builder::from_random_bytes(context.unique_bytes()?).into_uuid())
}

builtins! {
    /// A string in base64, on one line. Text is taken as UTF-8, and bits must fill whole bytes.
    names: ["BASE64ENCODE"],
    syntax: "BASE64ENCODE(string)",
    examples: ["BASE64ENCODE('esql')" => "ZXNxbA==", "BASE64ENCODE(X'FFFE00')" => "//4A"],
    fn base64_encode(source: Sequence) -> Result<String> {
        errors::check_length(source.bytes.len().div_ceil(3).saturating_mul(4))?;
        Ok(match source.value {
            Value::Bit(bits) => BASE64.encode(packed_bits(bits)?),
            _ => BASE64.encode(source.bytes),
        })
    }

    /// The BLOB that base64 text stands for. White space is passed over, and padding may be missing.
    names: ["BASE64DECODE"],
    syntax: "BASE64DECODE(text)",
    examples: [
        "BASE64DECODE('//4A')" => "X'fffe00'",
        "CAST(BASE64DECODE('ZXNxbA==') AS CHARACTER CCSID 1208)" => "esql",
    ],
    fn base64_decode(text: &str) -> Result<Vec<u8>> {
        let without_white_space = || text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect::<Vec<_>>();
        BASE64.decode(text).or_else(|_| BASE64.decode(without_white_space())).map_err(|_| {
            errors::invalid_argument("BASE64DECODE", format_args!("{} is not base64", errors::quoted(text)))
        })
    }

    /// A new random UUID as 36 characters, or the text of the 16 bytes given.
    names: ["UUIDASCHAR"],
    syntax: "UUIDASCHAR[(blob)]",
    examples: [
        "LENGTH(UUIDASCHAR)" => "36",
        "UUIDASCHAR(X'00112233445566778899AABBCCDDEEFF')" => "00112233-4455-6677-8899-aabbccddeeff",
    ],
    bare: true,
    fn uuid_as_char[context](bytes: Option<&Bytes>) -> Result<Text> {
        let uuid = match bytes {
            None => new_uuid(context)?,
            Some(bytes) => Uuid::from_slice(bytes).map_err(|_| {
                errors::invalid_argument("UUIDASCHAR", format_args!("a UUID has 16 bytes, not {}", bytes.len()))
            })?,
        };
        Ok(Text::from(&*uuid.hyphenated().encode_lower(&mut Uuid::encode_buffer())))
    }

    /// A new random UUID as 16 bytes, or the bytes of the text given.
    names: ["UUIDASBLOB"],
    syntax: "UUIDASBLOB[(text)]",
    examples: [
        "LENGTH(UUIDASBLOB)" => "16",
        "UUIDASBLOB('00112233-4455-6677-8899-aabbccddeeff')" => "X'00112233445566778899aabbccddeeff'",
    ],
    bare: true,
    fn uuid_as_blob[context](text: Option<&str>) -> Result<Vec<u8>> {
        let uuid = match text {
            None => new_uuid(context)?,
            // IBM's page joins the groups with `_`.
            Some(text) => Uuid::try_parse(&text.replace('_', "-")).map_err(|_| {
                errors::invalid_argument("UUIDASBLOB", format_args!("{} is not a UUID", errors::quoted(text)))
            })?,
        };
        Ok(uuid.as_bytes().to_vec())
    }

    /// NULL if the two values are equal, and otherwise the first.
    names: ["NULLIF"],
    syntax: "NULLIF(value, other)",
    examples: ["NULLIF('none', 'none')" => "<NULL>", "NULLIF(3, 0)" => "3", "NULLIF(3, NULL)" => "3"],
    returns: Returns::FirstArgument,
    takes_null: true,
    fn null_if[context](value: &Value, other: &Value) -> Result<Value> {
        Ok(if operators::equals(context, value, other)? == Some(true) { Value::Null } else { value.clone() })
    }

    /// Waits, and tells whether the whole time passed. Inside BEGIN ATOMIC it gives FALSE at once.
    names: ["SLEEP"],
    syntax: "SLEEP(milliseconds)",
    examples: ["SLEEP(1)" => "TRUE"],
    fn sleep[context](milliseconds: i64) -> bool {
        !context.in_atomic && context.clock.sleep(Duration::from_millis(milliseconds.try_into().unwrap_or(0)))
    }

    /// Tells whether the flow has been asked to stop, so that a long loop can end early.
    names: ["INSTANCESTOPPING"],
    syntax: "INSTANCESTOPPING()",
    examples: ["INSTANCESTOPPING()" => "FALSE"],
    bare: true,
    fn instance_stopping[context]() -> bool {
        context.clock.instance_stopping()
    }
}
