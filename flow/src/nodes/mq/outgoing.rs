//! From a message tree to a message for a queue.
//!
//! Properties and the MQMD both hold the code page, priority, persistence, expiry and correlation id. The one that the
//! flow changed counts. If it changed both, the MQMD counts for a message that came from a queue, and otherwise
//! Properties (IBM: "Properties versus MQMD folder behavior for various transports").

use esql_runtime::domain::{DomainId, Options};
use esql_runtime::message::Assembly;
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{Exception, Result, Type, Value};

use super::{Received, id_of, property_of, rfh2};
use crate::engine::Context;
use crate::paths;
use crate::queue::{BodyKind, Destination, Header, Message, Property, now_millis, significant, stored};

/// The fields of the MQMD that a provider only carries.
pub(super) const IDENTITY: [&str; 3] = ["UserIdentifier", "AccountingToken", "ApplIdentityData"];
pub(super) const ORIGIN: [&str; 3] = ["PutApplType", "PutApplName", "ApplOriginData"];
const GROUPING: [&str; 5] = ["GroupId", "MsgSeqNumber", "Offset", "MsgFlags", "OriginalLength"];

/// The fields of Properties that the MQMD has too. Whatever is absent, or is left to the queue, is `None`.
#[derive(Default)]
struct Shared {
    ccsid: Option<i64>,
    encoding: Option<i64>,
    priority: Option<u8>,
    persistent: Option<bool>,
    expires: Option<Option<i64>>,
    correlation_id: Option<Vec<u8>>,
    is_transactional: Option<bool>,
}

pub struct Outgoing {
    pub header: Header,
    pub is_transactional: bool,
    /// Properties has another code page or encoding than the one that counts.
    is_relabelled: bool,
}

pub(super) fn is_described(name: &str) -> bool {
    IDENTITY.contains(&name) || ORIGIN.contains(&name) || GROUPING.contains(&name)
}

impl Outgoing {
    /// Reads the headers of the message at `root`.
    pub fn read(context: &mut Context, root: NodeId) -> Result<Self> {
        let tree = &mut context.vm.tree;
        let mut header = Header { format: String::new(), ..Header::default() };
        let (mut properties, mut mqmd) = (Shared::default(), Shared::default());
        for folder in paths::children(tree, root)? {
            match tree.domain(folder) {
                DomainId::PROPERTIES => each_field(tree, folder, |name, value| properties.read(name, value))?,
                DomainId::MQMD => each_field(tree, folder, |name, value| {
                    mqmd.read(name, value).and_then(|()| read_mqmd_field(&mut header, name, value))
                })?,
                DomainId::MQRFH2 | DomainId::MQRFH2C => {
                    each_field(tree, folder, |name, value| match name {
                        "Format" => read_mqmd_field(&mut header, name, value),
                        _ => mqmd.read(name, value),
                    })?;
                    rfh2::read_folders(tree, folder, &mut header)?;
                }
                other @ (DomainId::MQDLH | DomainId::MQCIH | DomainId::MQIIH) => {
                    return Err(Exception::parser(
                        2310,
                        format!("writing an {} header is not supported", other.name()),
                    ));
                }
                _ => {}
            }
        }
        let received = &*context.worker.local::<Received>();
        let labelled = (properties.ccsid, properties.encoding);
        header.ccsid = received.choose(properties.ccsid, mqmd.ccsid, |it| &it.ccsid);
        header.encoding = received.choose(properties.encoding, mqmd.encoding, |it| &it.encoding);
        header.priority = received.choose(properties.priority, mqmd.priority, |it| &it.priority);
        header.persistent = received.choose(properties.persistent, mqmd.persistent, |it| &it.persistent);
        header.expires = received.choose(properties.expires, mqmd.expires, |it| &it.expires);
        header.correlation_id =
            received.choose(properties.correlation_id, mqmd.correlation_id, |it| &it.correlation_id);
        Ok(Self {
            is_transactional: properties
                .is_transactional
                .or(mqmd.is_transactional)
                .unwrap_or(received.is_transactional),
            is_relabelled: labelled.0.is_some_and(|it| it != header.ccsid)
                || labelled.1.is_some_and(|it| it != header.encoding),
            header,
        })
    }

    /// Writes the body.
    pub fn into_message(self, context: &mut Context, mut message: Assembly, options: &Options) -> Result<Message> {
        let mut header = self.header;
        if self.is_relabelled {
            message = context.copy_root(message)?;
            paths::set(&mut context.vm.tree, message.root, &["Properties", "CodedCharSetId"], header.ccsid)?;
            paths::set(&mut context.vm.tree, message.root, &["Properties", "Encoding"], header.encoding)?;
        }
        let (body, written) = stored::body_of(&mut context.vm.tree, message.root, options)?;
        let text = written.filter(|written| written.domain.parser().is_ok_and(|parser| parser.is_text()));
        // With no CCSID in any header, an unchanged body is written as it arrived.
        if let Some(text) = text.filter(|_| header.ccsid == 1208) {
            header.ccsid = text.code_page.ccsid();
        }
        if header.format == rfh2::FORMAT {
            header.format = if text.is_some() { "MQSTR" } else { "" }.into();
        }
        header.kind = if text.is_some() || header.format == "MQSTR" { BodyKind::Text } else { BodyKind::Bytes };
        if let Some(written) = written {
            keep_domain_true(&mut header, written.domain);
        }
        Ok(Message { header, body })
    }
}

impl Received {
    fn choose<T: Clone + PartialEq>(&self, properties: Option<T>, mqmd: Option<T>, field: fn(&Header) -> &T) -> T {
        static UNSET: std::sync::LazyLock<Header> =
            std::sync::LazyLock::new(|| Header { persistent: false, ..Header::default() });
        let is_changed = |value: &T| {
            field(self.input.as_ref().unwrap_or(&UNSET)) != value && self.got.as_ref().map(field) != Some(value)
        };
        match (properties, mqmd) {
            (Some(properties), Some(mqmd))
                if is_changed(&properties) && (self.input.is_none() || !is_changed(&mqmd)) =>
            {
                properties
            }
            (properties, mqmd) => mqmd.or(properties).unwrap_or_else(|| field(&UNSET).clone()),
        }
    }
}

impl Shared {
    fn read(&mut self, name: &str, value: &Value) -> Result<()> {
        match (name, value) {
            ("CodedCharSetId", _) => self.ccsid = Some(integer(value)?).filter(|it| *it > 0).or(self.ccsid),
            ("Encoding", _) => self.encoding = Some(integer(value)?).filter(|it| *it > 0).or(self.encoding),
            ("Priority", _) => self.priority = u8::try_from(integer(value)?.min(9)).ok(),
            ("Persistence", Value::Integer(number)) => self.persistent = (*number < 2).then_some(*number == 1),
            ("Persistence", _) => self.persistent = Some(paths::as_boolean(value.clone())? == Some(true)),
            ("Transactional", _) => self.is_transactional = paths::as_boolean(value.clone())?,
            ("Expiry" | "ExpirationTime", _) => self.expires = Some(expiry(value)?),
            ("CorrelId" | "ReplyIdentifier", _) => self.correlation_id = id_of(value.clone())?,
            _ => {}
        }
        Ok(())
    }
}

fn read_mqmd_field(header: &mut Header, name: &str, value: &Value) -> Result<()> {
    let text = || Ok::<_, Box<Exception>>(paths::as_text(value.clone())?.unwrap_or_default().trim_end().to_owned());
    match (name, value) {
        ("Format", _) => header.format = text()?,
        ("Report", _) => header.report = integer(value)?,
        ("MsgType", _) => header.message_type = integer(value)?,
        ("Feedback", _) => header.feedback = integer(value)?,
        ("MsgId", _) => header.message_id = id_of(value.clone())?.unwrap_or_default(),
        ("ReplyToQ", _) => header.reply_to = Some(text()?).filter(|name| !name.is_empty()).map(Destination::Queue),
        ("ReplyToQMgr", _) => header.reply_to_queue_manager = text()?,
        ("PutDate", Value::Date(date)) => {
            header.put_time = date.and_time(Default::default()).and_utc().timestamp_millis()
        }
        ("PutTime", Value::GmtTime(time) | Value::Time(time)) if header.put_time != 0 => {
            header.put_time += (*time - chrono::NaiveTime::MIN).num_milliseconds();
        }
        ("MsgSeqNumber", Value::Integer(1)) | ("OriginalLength", Value::Integer(-1)) | (_, Value::Integer(0)) => {}
        (_, Value::Character(text)) if text.trim_end().is_empty() => {}
        (_, Value::Blob(bytes)) if significant(bytes).is_empty() => {}
        _ if is_described(name) => {
            let value = esql_runtime::headers::padded(DomainId::MQMD, name, value.clone())?;
            header.descriptor.extend(property_of(value)?.map(|value| (name.to_owned(), value)));
        }
        _ => {}
    }
    Ok(())
}

/// A time, or a number of tenths of a second from now.
fn expiry(value: &Value) -> Result<Option<i64>> {
    if let Value::Timestamp(_) | Value::GmtTimestamp(_) = value
        && let Value::GmtTimestamp(time) = paths::cast(value.clone(), Type::GmtTimestamp)?
    {
        return Ok(Some(time.and_utc().timestamp_millis()));
    }
    let tenths = integer(value)?;
    Ok((tenths > 0).then(|| now_millis().saturating_add(tenths.saturating_mul(100))))
}

/// `mcd.Msd` picks the next reader's parser, so it follows the body. JMS's own values stay.
fn keep_domain_true(header: &mut Header, domain: DomainId) {
    for field in header.folders.iter_mut().filter(|field| field.depth == 1 && field.name == "Msd") {
        if !matches!(&field.value, Some(Property::Text(name)) if name.starts_with("jms_")) {
            let name = if domain == DomainId::BLOB { "none".into() } else { domain.name().to_lowercase() };
            field.value = Some(Property::Text(name));
        }
    }
}

/// Visits the fields that have a value.
fn each_field(tree: &mut Tree, folder: NodeId, mut visit: impl FnMut(&str, &Value) -> Result<()>) -> Result<()> {
    for field in paths::children(tree, folder)? {
        let (name, value) = (tree.local_name(field), tree.own_value(field));
        if !matches!(value, Value::Null) {
            visit(name, value).map_err(|cause| {
                let text = format!("{}.{} has a value that it cannot take", &**tree.local_name(folder), &**name);
                Exception::parser(2328, text).caused_by(cause)
            })?;
        }
    }
    Ok(())
}

fn integer(value: &Value) -> Result<i64> {
    Ok(if let Value::Integer(number) = paths::cast(value.clone(), Type::Integer)? { number } else { 0 })
}
