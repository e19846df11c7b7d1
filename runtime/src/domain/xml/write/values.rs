//! Values as XML text, and the fields that are not elements or attributes.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{Datelike, NaiveDate};

use super::role::Role;
use super::{ill_formed, without_form};
use crate::domain::xml::chars;
use crate::domain::xml::read::lexer;
use crate::domain::{Output, unwritable};
use crate::field_type::xmlnsc;
use crate::tree::{NodeId, Tree};
use crate::value::{IntervalField, literal};
use crate::{Exception, Interval, Result, Value};

/// Writes the value of an element.
#[inline(always)]
pub fn write_content(value: &Value, kind: u32, out: &mut Vec<u8>) -> Result<()> {
    if without_form(kind) == xmlnsc::CDATA_FIELD {
        write_cdata(value, kind, out)
    } else {
        write_escaped::<false>(value, kind, out)
    }
}

#[inline(always)]
pub fn write_escaped<const IN_ATTRIBUTE: bool>(value: &Value, kind: u32, out: &mut Vec<u8>) -> Result<()> {
    match value {
        Value::Character(text) => match text.padded() {
            Some(chunk) if chars::special_bytes::<IN_ATTRIBUTE>(chunk) & ((1 << text.len()) - 1) == 0 => {
                chars::push_short(out, chunk, text.len());
                Ok(())
            }
            _ => chars::escape::<IN_ATTRIBUTE>(text.as_bytes(), out).map_err(not_allowed),
        },
        _ => write_unescaped(value, kind, out),
    }
}

pub fn write_as_is(value: &Value, out: &mut Vec<u8>) -> Result<()> {
    write_unescaped(value, 0, out)
}

/// The value of an attribute that is a list.
pub fn joined_list(tree: &mut Tree, list: NodeId) -> Result<Value> {
    let (mut items, mut walk, mut at) = (Vec::new(), tree.walk(list), Some(list));
    while let Some(item) = at {
        if !tree.own_value(item).is_null() {
            items.push(checked_text(tree.own_value(item), 0)?);
        }
        at = walk.next(tree)?;
    }
    Ok(items.join(" ").into())
}

/// Writes a field that is content, but no element.
pub fn write_other(tree: &Tree, field: NodeId, role: Role, out: &mut Output) -> Result<()> {
    let (value, kind, name) = (tree.own_value(field), tree.kind(field), tree.local_name(field));
    match (role, value) {
        (Role::BitStream, Value::Blob(bytes)) => out.raw(bytes),
        (Role::BitStream, other) => Err(ill_formed(format!("a BitStream holds a BLOB, not a {}", other.type_name()))),
        (Role::Text, _) => write_escaped::<false>(value, kind, out.text),
        (Role::CData, _) => write_cdata(value, kind, out.text),
        (Role::AsIs, _) => write_as_is(value, out.text),
        (Role::Comment, _) => match checked_text(value, kind)? {
            text if text.contains("--") || text.ends_with('-') => {
                Err(ill_formed("a comment cannot hold '--', or end in '-'"))
            }
            text => write!(out.text, "<!--{text}-->").map_err(unwritable),
        },
        (Role::Instruction, _) if !chars::is_name(name) || name.eq_ignore_ascii_case("xml") => {
            Err(ill_formed(format!("{name:?} is not a valid name for a processing instruction")))
        }
        (Role::Instruction, _) => match checked_text(value, kind)? {
            text if text.contains("?>") => Err(ill_formed("a processing instruction cannot hold '?>'")),
            text if text.is_empty() => write!(out.text, "<?{name}?>").map_err(unwritable),
            text => write!(out.text, "<?{name} {text}?>").map_err(unwritable),
        },
        (Role::EntityReference, _) => {
            let entity = if value.is_null() { name.to_string() } else { checked_text(value, kind)? };
            let reference = format!("&{entity};");
            match lexer::reference(reference.as_bytes(), 0) {
                Ok((_, end)) if end == reference.len() => out.text.write_all(reference.as_bytes()).map_err(unwritable),
                _ => Err(ill_formed(format!("{entity:?} is not a valid name for an entity"))),
            }
        }
        _ => Err(ill_formed(format!("a field of type 0x{kind:08X} cannot stand here"))),
    }
}

/// CDATA can hold neither `]]>` nor a CR, so it is interrupted for those.
fn write_cdata(value: &Value, kind: u32, out: &mut Vec<u8>) -> Result<()> {
    let text = checked_text(value, kind)?.replace("]]>", "]]]]><![CDATA[>").replace('\r', "]]>&#xD;<![CDATA[");
    write!(out, "<![CDATA[{text}]]>").map_err(unwritable)
}

/// The text of a value, which has only characters that XML allows.
pub fn checked_text(value: &Value, kind: u32) -> Result<String> {
    let mut text = Vec::new();
    write_unescaped(value, kind, &mut text)?;
    match chars::find_forbidden(&text) {
        Some(at) => Err(not_allowed(chars::char_at(&text, at).unwrap_or_default())),
        None => Ok(String::from_utf8(text).expect("values are spelt in UTF-8")),
    }
}

#[cold]
fn not_allowed(character: char) -> Box<Exception> {
    ill_formed(chars::not_allowed(character))
}

/// Spells a value as XML Schema does. Only a CHARACTER can need escaping.
fn write_unescaped(value: &Value, kind: u32, out: &mut Vec<u8>) -> Result<()> {
    let form = kind & xmlnsc::VALUE_FORM_MASK;
    let is_partial_date = (xmlnsc::G_YEAR..=xmlnsc::G_MONTH_DAY).contains(&form);
    match value {
        Value::Null => {}
        Value::Integer(number) => literal::write_integer(out, *number),
        Value::Decimal(number) if number.is_finite() => number.write_plain(out)?,
        Value::Decimal(number) => return write_unescaped(&Value::Float(number.to_f64()), kind, out),
        Value::Float(number) if number.is_nan() => out.extend_from_slice(b"NaN"),
        Value::Boolean(truth) => out.extend_from_slice(if *truth { b"true" } else { b"false" }),
        Value::Blob(bytes) if form == xmlnsc::BASE64_BINARY => out.extend(BASE64_STANDARD.encode(&bytes[..]).bytes()),
        Value::Date(date) if is_partial_date => write_partial_date(*date, form, out)?,
        Value::Timestamp(moment) | Value::GmtTimestamp(moment) if is_partial_date => {
            write_partial_date(moment.date(), form, out)?;
        }
        Value::Timestamp(moment) | Value::GmtTimestamp(moment) => literal::write_timestamp(out, *moment, b'T'),
        Value::Interval(interval) => write_duration(*interval, out),
        _ => literal::write_bare(out, value),
    }
    if matches!(value, Value::GmtTime(_) | Value::GmtTimestamp(_)) {
        out.push(b'Z');
    }
    Ok(())
}

fn write_partial_date(date: NaiveDate, form: u32, out: &mut Vec<u8>) -> Result<()> {
    let (year, month, day) = (date.year(), date.month(), date.day());
    let written = match form {
        xmlnsc::G_YEAR => write!(out, "{year:04}"),
        xmlnsc::G_YEAR_MONTH => write!(out, "{year:04}-{month:02}"),
        xmlnsc::G_MONTH => write!(out, "--{month:02}"),
        xmlnsc::G_MONTH_DAY => write!(out, "--{month:02}-{day:02}"),
        _ => write!(out, "---{day:02}"),
    };
    written.map_err(unwritable)
}

/// `P1Y2M` or `-P3DT4H5M6.500S`, with the fields of its qualifier.
fn write_duration(interval: Interval, out: &mut Vec<u8>) {
    out.extend_from_slice(if interval.amount < 0 { b"-P" } else { b"P" });
    let mut has_time = false;
    for &field in interval.qualifier.fields() {
        if !has_time && matches!(field, IntervalField::Hour | IntervalField::Minute | IntervalField::Second) {
            out.push(b'T');
            has_time = true;
        }
        literal::write_integer(out, interval.field(field).saturating_abs());
        if field == IntervalField::Second {
            literal::write_fraction(out, (interval.amount % field.unit()).unsigned_abs() as u32);
        }
        out.push(field.name().as_bytes()[0]);
    }
}
