//! The XML declaration and the DOCTYPE.

use std::io::Write;

use super::ill_formed;
use super::values::checked_text;
use crate::Result;
use crate::domain::unwritable;
use crate::domain::xml::{DECLARATION_PARTS, chars};
use crate::field_type::{xml, xmlnsc};
use crate::tree::{NodeId, Tree};

/// The parts are written in the order that XML asks for, and the version is 1.0 unless the tree has one.
pub fn declaration(tree: &mut Tree, declaration: NodeId, out: &mut Vec<u8>) -> Result<()> {
    let mut values = [Some(("1.0".into(), '"')), None, None];
    let mut walk = tree.walk(declaration);
    while let Some(child) = walk.next(tree)? {
        let (kind, name) = (tree.kind(child), tree.local_name(child));
        let place =
            DECLARATION_PARTS.iter().position(|part| kind == part.kind || name.eq_ignore_ascii_case(part.keyword));
        let place = place.ok_or_else(|| {
            ill_formed(format!("an XML declaration has Version, Encoding and StandAlone, but no {name:?}"))
        })?;
        let quote = if kind == xmlnsc::SINGLE_ATTRIBUTE { '\'' } else { '"' };
        values[place] = Some((checked_text(tree.own_value(child), 0)?, quote));
    }
    out.extend_from_slice(b"<?xml");
    for (part, value) in DECLARATION_PARTS.iter().zip(values) {
        let Some((value, quote)) = value else { continue };
        if !chars::is_valid_in_declaration(part.keyword, value.as_bytes()) {
            return Err(ill_formed(format!("{value:?} is not a valid {} in an XML declaration", part.compact_name)));
        }
        write!(out, " {}={quote}{value}{quote}", part.keyword).map_err(unwritable)?;
    }
    out.extend_from_slice(b"?>");
    Ok(())
}

pub fn document_type(tree: &mut Tree, document_type: NodeId, out: &mut Vec<u8>) -> Result<()> {
    let mut text = format!("<!DOCTYPE {}", tree.local_name(document_type));
    let (mut public_id, mut system_id, mut subset) = (None, None, None::<String>);
    let mut walk = tree.walk(document_type);
    while let Some(child) = walk.next(tree)? {
        let value = checked_text(tree.own_value(child), 0)?;
        match tree.kind(child) {
            xml::PUBLIC_ID => public_id = Some(value),
            xml::SYSTEM_ID => system_id = Some(value),
            xml::INT_SUBSET if !tree.may_have_children(child) => *subset.get_or_insert_default() += &value,
            kind @ (xmlnsc::ENTITY_DEFINITION | xmlnsc::SINGLE_ENTITY_DEFINITION) => {
                let quote = if kind == xmlnsc::ENTITY_DEFINITION { '"' } else { '\'' };
                let value = value.replace(quote, &format!("&#{};", u32::from(quote))).replace('%', "&#37;");
                *subset.get_or_insert_default() +=
                    &format!("<!ENTITY {} {quote}{value}{quote}>", tree.local_name(child));
            }
            kind => {
                return Err(ill_formed(format!("writing a field of type 0x{kind:08X} in a DOCTYPE is not supported")));
            }
        }
    }
    if public_id.is_some() || system_id.is_some() {
        text += if public_id.is_some() { " PUBLIC" } else { " SYSTEM" };
    }
    for id in public_id.iter().chain(&system_id) {
        text += &if id.contains('"') { format!(" '{id}'") } else { format!(" \"{id}\"") };
    }
    text.extend(subset.map(|subset| format!(" [{subset}]")));
    text.push('>');
    if !crate::domain::xml::read::is_document_type(text.as_bytes()) {
        return Err(ill_formed(format!("{text} is not a well-formed DOCTYPE")));
    }
    out.extend_from_slice(text.as_bytes());
    Ok(())
}
