//! `||`, which joins two strings of one type and casts nothing.

use esql_runtime::{Result, Value};

use crate::errors;

/// `target = target || more`, in place where nothing else holds the target. An error leaves the target as it was.
#[inline]
pub fn append(target: &mut Value, more: &Value) -> Result<()> {
    errors::check_length(target.byte_len().saturating_add(more.byte_len()))?;
    match (&mut *target, more) {
        (Value::Character(text), Value::Character(more)) => text.push(more),
        (Value::Blob(bytes), Value::Blob(more)) | (Value::Bit(bytes), Value::Bit(more)) => bytes.push(more),
        (Value::Null, _) | (_, Value::Null) => *target = Value::Null,
        _ => return Err(errors::incompatible(target, "||", more)),
    }
    Ok(())
}
