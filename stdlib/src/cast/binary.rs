//! Casts to and from BLOB and BIT. An INTEGER is eight bytes, big-endian.

use esql_runtime::{CodePage, Result, Text, Type, Value};

use super::unsupported;
use crate::errors;

pub(super) fn convert(source: &Value, target: Type) -> Result<Value> {
    match (source, target) {
        (Value::Integer(number), _) => of_bytes(number.to_be_bytes().into(), target),
        (Value::Blob(bytes), Type::Bit) => unpacked(bytes),
        (Value::Bit(bits), Type::Blob) => Ok(packed_bits(bits)?.into()),
        (Value::Blob(bytes), Type::Integer) => integer(bytes),
        (Value::Bit(bits), Type::Integer) => integer(&packed_bits(bits)?),
        _ => Err(unsupported(source, target)),
    }
}

pub(super) fn encode(text: &Text, code_page: CodePage, target: Type) -> Result<Value> {
    if code_page.is_utf8() && target == Type::Blob {
        return Ok(text.to_bytes().into());
    }
    let mut bytes = Vec::new();
    code_page.encode(text, &mut bytes)?;
    errors::check_length(bytes.len())?;
    of_bytes(bytes, target)
}

fn of_bytes(bytes: Vec<u8>, target: Type) -> Result<Value> {
    if target == Type::Bit { unpacked(&bytes) } else { Ok(bytes.into()) }
}

fn unpacked(bytes: &[u8]) -> Result<Value> {
    errors::check_length(bytes.len().saturating_mul(8))?;
    let bits: Vec<u8> = bytes.iter().flat_map(|byte| (0..8).rev().map(move |place| byte >> place & 1)).collect();
    Ok(Value::Bit(bits.into()))
}

pub(crate) fn packed_bits(bits: &[u8]) -> Result<Vec<u8>> {
    if !bits.len().is_multiple_of(8) {
        return Err(errors::wrong_type(format!("{} bits do not make whole bytes", bits.len())));
    }
    Ok(bits.chunks(8).map(|byte| byte.iter().fold(0, |packed, bit| packed << 1 | bit)).collect())
}

fn integer(bytes: &[u8]) -> Result<Value> {
    let bytes =
        bytes.try_into().map_err(|_| errors::wrong_type(format!("an INTEGER has 8 bytes, not {}", bytes.len())))?;
    Ok(i64::from_be_bytes(bytes).into())
}
