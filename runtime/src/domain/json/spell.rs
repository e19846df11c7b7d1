//! The JSON text of a value.

use chrono::Timelike;

use super::JsonSettings;
use super::scan::{find_special, specials};
use crate::value::literal;
use crate::{Decimal, Exception, Result, Text, Value};

#[inline(always)]
pub fn write_value(out: &mut Vec<u8>, value: &Value, settings: JsonSettings) -> Result<()> {
    match value {
        Value::Character(text) => write_string(out, text, settings),
        Value::Integer(integer) => literal::write_integer(out, *integer),
        Value::Decimal(decimal) if !settings.writes_exponents => return decimal.write_plain(out),
        Value::Boolean(true) => out.extend_from_slice(b"true"),
        Value::Boolean(false) => out.extend_from_slice(b"false"),
        Value::Null => out.extend_from_slice(b"null"),
        _ => return write_rare_value(out, value, settings),
    }
    Ok(())
}

fn write_rare_value(out: &mut Vec<u8>, value: &Value, settings: JsonSettings) -> Result<()> {
    match value {
        Value::Decimal(decimal) if decimal.is_finite() => decimal.write(out),
        Value::Float(float) if float.is_finite() && settings.writes_exponents => literal::write_float(out, *float),
        Value::Float(float) if float.is_finite() => Decimal::from_f64(*float).write_plain(out)?,
        Value::Decimal(_) | Value::Float(_) => {
            return Err(Exception::parser(5711, format!("JSON has no number for {}", value.literal())));
        }
        _ => {
            out.push(b'"');
            match value {
                Value::Time(time) | Value::GmtTime(time) => {
                    literal::write_time(out, time.with_nanosecond(0).unwrap_or(*time));
                    out.push(b'.');
                    literal::write_padded(out, time.nanosecond() / 1000, 6);
                }
                Value::Timestamp(moment) | Value::GmtTimestamp(moment) => literal::write_timestamp(out, *moment, b'T'),
                Value::Interval(_) => literal::write_literal(out, value),
                _ => literal::write_bare(out, value),
            }
            out.push(b'"');
        }
    }
    Ok(())
}

#[inline(always)]
pub fn write_string(out: &mut Vec<u8>, text: &Text, settings: JsonSettings) {
    let also = if settings.preserves_slashes { b'"' } else { b'/' };
    // Short text is checked and copied as one block. Its padding is zeros, which count as special.
    if let Some(block) = text.padded()
        && (specials(block, also) | 1 << block.len()).trailing_zeros() as usize == text.len()
    {
        return literal::write_block(out, &[b'"'; 18], |quoted| {
            quoted[1..17].copy_from_slice(block);
            quoted[1 + text.len()] = b'"';
            text.len() + 2
        });
    }
    write_escaped(out, text.as_bytes(), also);
}

fn write_escaped(out: &mut Vec<u8>, text: &[u8], also: u8) {
    out.push(b'"');
    let mut from = 0;
    loop {
        let at = find_special(text, from, also);
        out.extend_from_slice(&text[from..at]);
        let letter = match text.get(at) {
            None => return out.push(b'"'),
            Some(0x08) => b'b',
            Some(0x0C) => b'f',
            Some(b'\n') => b'n',
            Some(b'\r') => b'r',
            Some(b'\t') => b't',
            Some(..b' ') => b'u',
            Some(&same) => same,
        };
        out.extend_from_slice(&[b'\\', letter]);
        if letter == b'u' {
            literal::write_hex(out, &[0, text[at]]);
        }
        from = at + 1;
    }
}

/// Whether `text`, which was parsed as `value`, is how that is written. A string with no escapes needs no `value`.
#[inline(always)]
pub fn is_spelling(text: &[u8], value: Option<&Value>, settings: JsonSettings, scratch: &mut Vec<u8>) -> bool {
    match value {
        None => settings.preserves_slashes || !text.iter().fold(false, |found, &byte| found | (byte == b'/')),
        Some(Value::Null | Value::Boolean(_)) => true,
        Some(Value::Integer(_)) => text != b"-0",
        Some(value) => {
            scratch.clear();
            write_value(scratch, value, settings).is_ok() && scratch == text
        }
    }
}
