//! The trees of a message that has come from a queue: Properties, and MQMD and MQRFH2 or else JMSTransport.

use chrono::{DateTime, NaiveDateTime};
use esql_runtime::domain::{BitStream, DomainId, Options};
use esql_runtime::message::Properties;
use esql_runtime::tree::{NodeId, Position, Tree};
use esql_runtime::{CodePage, Result, Value, headers};

use super::{id_bytes, rfh2, value_of};
use crate::InputFormat;
use crate::engine::Setup;
use crate::nodes::jms::transport;
use crate::paths;
use crate::queue::{BodyKind, Destination, Header, Message};

/// How a node reads its messages.
pub struct Reading {
    format: InputFormat,
    rfh2: DomainId,
    pub is_jms: bool,
}

impl Reading {
    pub fn new(setup: &mut Setup) -> Self {
        let is_compact = setup.flag("parserMqrfh2cUseForMqrfh2Domain", false);
        setup.only("convert", &["false", "no"]);
        // They count only where the message is converted.
        setup.ignore(&["convertEncoding", "convertCodedCharSetId"]);
        let rfh2 = if is_compact { DomainId::MQRFH2C } else { DomainId::MQRFH2 };
        Self { format: setup.input_format(), rfh2, is_jms: false }
    }

    pub fn of_jms_node(setup: &mut Setup) -> Self {
        Self { format: setup.input_format(), rfh2: DomainId::MQRFH2, is_jms: true }
    }

    /// The root of a message that is got in the middle of a flow.
    pub fn tree_of(
        &self,
        tree: &mut Tree,
        from: &Destination,
        message: &Message,
        is_transactional: bool,
    ) -> Result<NodeId> {
        let Message { header, body } = message;
        let (domain, options, properties) = self.describe(header, is_transactional);
        let root = tree.new_root(DomainId::MESSAGE);
        properties.add_to(tree, root);
        self.add_headers(tree, root, from, header, &properties)?;
        let code_page = (domain != DomainId::BLOB).then(|| CodePage::new(header.ccsid, header.encoding)).transpose()?;
        let body =
            tree.parse_with_encoding(domain, BitStream { source: body.clone(), code_page }, header.encoding, &options)?;
        tree.insert(body, root, Position::LastChild).map(|()| root)
    }

    /// The domain, options and Properties of a message. Its `mcd` folder outranks the node.
    pub fn describe(&self, header: &Header, is_transactional: bool) -> (DomainId, Options, Properties) {
        let mcd = |name| header.folder_text("mcd", name);
        let is_named = |domain: &DomainId| mcd("Msd").is_some_and(|name| name.eq_ignore_ascii_case(domain.name()));
        let (mut options, named) =
            (self.format.options.clone(), DomainId::all().filter(|it| it.is_body()).find(is_named));
        let described =
            [("Set", &mut options.message_set), ("Type", &mut options.message_type), ("Fmt", &mut options.format)];
        for (name, option) in described {
            if let Some(text) = mcd(name).filter(|text| named.is_some() && !text.is_empty()) {
                *option = text.into();
            }
        }
        let properties = Properties {
            message_set: options.message_set.clone(),
            message_type: options.message_type.clone(),
            message_format: options.format.clone(),
            encoding: header.encoding,
            ccsid: header.ccsid,
            transactional: is_transactional,
            persistence: header.persistent,
            creation_time: gmt(header.put_time / 10 * 10),
            priority: header.priority.into(),
            reply_identifier: id_bytes(&header.correlation_id),
            reply_protocol: if self.is_jms { "JMS" } else { "MQ" }.into(),
            ..Properties::default()
        };
        let by_kind = match header.kind {
            BodyKind::Map | BodyKind::Stream if self.format.domain != DomainId::XMLNS => DomainId::XMLNSC,
            BodyKind::Object | BodyKind::None => DomainId::BLOB,
            _ => self.format.domain,
        };
        (named.unwrap_or(by_kind), options, properties)
    }

    /// Adds the headers to a message that has only `properties`.
    pub fn add_headers(
        &self,
        tree: &mut Tree,
        root: NodeId,
        from: &Destination,
        header: &Header,
        properties: &Properties,
    ) -> Result<()> {
        if self.is_jms {
            return transport::add(tree, root, Some(from), header).map(drop);
        }
        let has_rfh2 = !header.properties.is_empty() || !header.folders.is_empty();
        let mqmd = headers::add(tree, root, DomainId::MQMD, properties)?;
        let fields: [(&str, Value); _] = [
            ("SourceQueue", from.name().into()),
            ("Format", if has_rfh2 { rfh2::FORMAT } else { &header.format }.into()),
            ("Report", header.report.into()),
            ("MsgType", header.message_type.into()),
            ("Feedback", header.feedback.into()),
            ("MsgId", id_bytes(&header.message_id).to_vec().into()),
            ("BackoutCount", i64::from(header.backout_count).into()),
            ("ReplyToQMgr", header.reply_to_queue_manager.as_str().into()),
        ];
        let described = header.descriptor.iter().filter(|(name, _)| super::outgoing::is_described(name));
        for (name, value) in fields.into_iter().chain(described.map(|(name, value)| (name.as_str(), value_of(value)))) {
            headers::set(tree, mqmd, name, value)?;
        }
        // A broker's name for a queue may be longer than MQ's field.
        if let Some(reply_to) = &header.reply_to {
            paths::set(tree, mqmd, &["ReplyToQ"], format!("{:48}", reply_to.name()))?;
        }
        if let Some(expires) = header.expires.map(|millis| Value::GmtTimestamp(gmt(millis))) {
            paths::set(tree, root, &["Properties", "ExpirationTime"], expires.clone())?;
            paths::set(tree, mqmd, &["Expiry"], expires)?;
        }
        if has_rfh2 {
            let folders = headers::add(tree, root, self.rfh2, properties)?;
            headers::set(tree, folders, "Format", header.format.as_str().into())?;
            rfh2::add_folders(tree, folders, header)?;
        }
        Ok(())
    }
}

pub fn gmt(millis: i64) -> NaiveDateTime {
    DateTime::from_timestamp_millis(millis).map_or(NaiveDateTime::MAX, |time| time.naive_utc())
}
