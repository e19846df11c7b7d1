//! The trees of transport headers, with IBM's order of fields, types, defaults and padding.
//!
//! Each builder puts its header after the other headers of a message, and before any body. IBM's pages: "Accessing the
//! MQMD header", "MQRFH2 header", "HTTP headers".

use std::sync::{Arc, LazyLock};

use chrono::{NaiveDateTime, Timelike};

use crate::domain::{BitStream, DomainId};
use crate::message::Properties;
use crate::tree::{Builder, NodeId, Place, Position, Reach, Reader, Rest, Span, Tree, Unread};
use crate::{Bytes, Exception, Result, Text, Value, field_type};

/// The fields that have a fixed width. MQ pads text with blanks, and bytes with zeros.
const WIDTHS: [(&str, usize); 11] = [
    ("Format", 8),
    ("MsgId", 24),
    ("CorrelId", 24),
    ("ReplyToQ", 48),
    ("ReplyToQMgr", 48),
    ("UserIdentifier", 12),
    ("AccountingToken", 32),
    ("ApplIdentityData", 32),
    ("PutApplName", 28),
    ("ApplOriginData", 4),
    ("GroupId", 24),
];

/// The fields of a header whose values are all text.
pub trait HeaderFields: Send + Sync + 'static {
    fn each(&self, add: &mut dyn FnMut(&str, Text));
}

/// A header that is built only if something looks into it.
pub struct OnDemand<T>(pub T);

/// Adds the header that `domain` names, with its defaults. One that has no fixed fields starts empty.
pub fn add(tree: &mut Tree, root: NodeId, domain: DomainId, properties: &Properties) -> Result<NodeId> {
    match domain {
        DomainId::MQMD => add_fixed(tree, root, domain, mqmd(properties)),
        DomainId::MQRFH2 | DomainId::MQRFH2C => add_fixed(tree, root, domain, mqrfh2(properties)),
        _ => add_fixed(tree, root, domain, []),
    }
}

/// Gives a field of `header` a value, padded as MQ pads it. A field that is not there is added last.
pub fn set(tree: &mut Tree, header: NodeId, name: &str, value: Value) -> Result<NodeId> {
    let value = padded(tree.domain(header), name, value)?;
    let field = tree.child_named(header, name)?.unwrap_or_else(|| tree.append_folder(header, name));
    tree.assign(field, value);
    Ok(field)
}

pub fn add_on_demand<T: HeaderFields>(
    tree: &mut Tree,
    root: NodeId,
    domain: DomainId,
    fields: Arc<OnDemand<T>>,
) -> Result<()> {
    add_fixed(tree, root, domain, []).map(|header| tree.add_unread(header, fields))
}

impl<T: HeaderFields> Reader for OnDemand<T> {
    fn bit_stream(&self) -> &BitStream {
        static NONE: LazyLock<BitStream> =
            LazyLock::new(|| BitStream { source: Bytes::default().into(), code_page: None });
        &NONE
    }

    fn read(&self, builder: &mut Builder, _: Place, _: Reach) -> Result<Rest> {
        self.0.each(&mut |name, value| {
            let name = builder.tree.plain_name(name);
            builder.add(name, field_type::NAME_VALUE, value.into());
        });
        Ok(Rest::End(0))
    }

    fn skip_field(&self, _: &mut Tree, _: Place) -> Result<u64> {
        Ok(0)
    }

    fn skip_rest(&self, _: &mut Tree, _: Place) -> Result<u64> {
        Ok(0)
    }

    fn reopen(&self, _: &mut Builder, _: Span) -> Result<Option<Unread>> {
        // No field has children.
        Ok(None)
    }
}

pub fn add_http_response(
    tree: &mut Tree,
    root: NodeId,
    status_line: &str,
    status: u16,
    headers: &[(&str, &str)],
) -> Result<NodeId> {
    let first = [
        ("X-Original-HTTP-Status-Line", status_line.into()),
        ("X-Original-HTTP-Status-Code", Value::Integer(status.into())),
    ];
    let all = first.into_iter().chain(headers.iter().map(|&(name, value)| (name, value.into())));
    add_fixed(tree, root, DomainId::HTTP_RESPONSE_HEADER, all)
}

/// The value of a header's own field, at the width that MQ gives it. One that is wider is an error.
pub fn padded(header: DomainId, name: &str, value: Value) -> Result<Value> {
    let is_fixed =
        header == DomainId::MQMD || (matches!(header, DomainId::MQRFH2 | DomainId::MQRFH2C) && name == "Format");
    let Some(&(_, width)) = WIDTHS.iter().find(|(known, _)| is_fixed && *known == name) else { return Ok(value) };
    match &value {
        Value::Character(text) if text.chars().count() <= width => Ok(format!("{:width$}", &**text).into()),
        Value::Blob(bytes) if bytes.len() <= width => Ok([&bytes[..], &[0; 48][bytes.len()..width]].concat().into()),
        Value::Character(_) | Value::Blob(_) => {
            Err(Exception::parser(2328, format!("{}.{name} holds at most {width} bytes", header.name())))
        }
        _ => Ok(value),
    }
}

fn add_fixed<'a>(
    tree: &mut Tree,
    root: NodeId,
    domain: DomainId,
    fields: impl IntoIterator<Item = (&'a str, Value)>,
) -> Result<NodeId> {
    let header = tree.new_loose(domain.field_name(), field_type::NAME, domain);
    match tree.body_of(root)? {
        Some(body) => tree.insert(header, body, Position::PreviousSibling)?,
        None => tree.insert(header, root, Position::LastChild)?,
    }
    for (name, value) in fields {
        tree.append_value(header, name, padded(domain, name, value)?);
    }
    Ok(header)
}

/// A datagram of text, as an MQInput node gives it.
fn mqmd(properties: &Properties) -> [(&'static str, Value); 30] {
    let (number, blank, zeros) = (Value::Integer, || Value::from(""), || Value::from(Vec::<u8>::new()));
    let put = to_hundredths(properties.creation_time);
    [
        ("SourceQueue", blank()),
        ("Transactional", properties.transactional.into()),
        ("Encoding", number(properties.encoding)),
        ("CodedCharSetId", number(properties.ccsid)),
        ("Format", "MQSTR".into()),
        ("Version", number(2)),
        ("Report", number(0)),
        ("MsgType", number(8)),
        ("Expiry", number(-1)),
        ("Feedback", number(0)),
        ("Priority", number(properties.priority)),
        ("Persistence", number(properties.persistence.into())),
        ("MsgId", zeros()),
        ("CorrelId", properties.reply_identifier.to_vec().into()),
        ("BackoutCount", number(0)),
        ("ReplyToQ", blank()),
        ("ReplyToQMgr", blank()),
        ("UserIdentifier", blank()),
        ("AccountingToken", zeros()),
        ("ApplIdentityData", blank()),
        ("PutApplType", number(0)),
        ("PutApplName", blank()),
        ("PutDate", Value::Date(put.date())),
        ("PutTime", Value::GmtTime(put.time())),
        ("ApplOriginData", blank()),
        ("GroupId", zeros()),
        ("MsgSeqNumber", number(1)),
        ("Offset", number(0)),
        ("MsgFlags", number(0)),
        ("OriginalLength", number(-1)),
    ]
}

/// Folders such as `usr` follow these.
fn mqrfh2(properties: &Properties) -> [(&'static str, Value); 6] {
    [
        ("Version", Value::Integer(2)),
        ("Format", "MQSTR".into()),
        ("Encoding", properties.encoding.into()),
        ("CodedCharSetId", properties.ccsid.into()),
        ("Flags", Value::Integer(0)),
        ("NameValueCCSID", Value::Integer(1208)),
    ]
}

/// MQ keeps no finer time.
fn to_hundredths(time: NaiveDateTime) -> NaiveDateTime {
    time.with_nanosecond(time.nanosecond() / 10_000_000 * 10_000_000).unwrap_or(time)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn children(tree: &Tree, parent: NodeId) -> Vec<String> {
        tree.resident_children(parent).map(|child| tree.local_name(child).to_string()).collect()
    }

    #[test]
    fn headers_stand_before_the_body_and_keep_their_padding() {
        let tree = &mut Tree::default();
        let root = tree.new_root(DomainId::MESSAGE);
        tree.append_folder(root, "JSON");
        let mqmd = add(tree, root, DomainId::MQMD, &Properties::default()).unwrap();
        let response = add_http_response(tree, root, "HTTP/1.1 200 OK", 200, &[("Format", "x")]).unwrap();
        assert_eq!(children(tree, root), ["MQMD", "HTTPResponseHeader", "JSON"]);
        let mut spelt = |header, name, value: Value| {
            set(tree, header, name, value).map(|field| tree.own_value(field).literal().to_string())
        };
        assert_eq!(spelt(mqmd, "UserIdentifier", "app".into()).unwrap(), "'app         '");
        assert_eq!(spelt(mqmd, "MsgId", vec![0x12].into()).unwrap(), format!("X'12{}'", "00".repeat(23)));
        assert_eq!(spelt(response, "Format", "y".into()).unwrap(), "'y'");
        assert!(spelt(mqmd, "Format", "NINE LONG".into()).unwrap_err().text.contains("at most 8"));
    }
}
