//! JMSHeader, which adds, changes or deletes JMSTransport; and the two nodes that turn it into MQ's headers and back.

use esql_runtime::domain::DomainId;
use esql_runtime::message::{Assembly, Properties};
use esql_runtime::tree::{NodeId, Position, Tree};
use esql_runtime::{Result, Value};

use super::transport::{self, FOLDERS, HEADER_VALUES, NOT_PERSISTENT, PERSISTENT};
use crate::engine::{Context, Exit, Node, Setup};
use crate::nodes::header_action::Action;
use crate::nodes::mq::incoming::Reading;
use crate::paths;
use crate::queue::{BodyKind, Destination, Header, now_millis, stored};

struct JmsHeader {
    action: Action,
    fields: Vec<(&'static str, Value)>,
    lifetime_millis: Option<i64>,
}

/// With how the MQ headers are to be written, or else to JMS.
struct Transform(Option<Reading>);

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let persistent = setup.choice("jmsDeliveryMode", None, &super::output::DELIVERY_MODES);
    let mut fields: Vec<(_, Value)> = vec![
        ("JMSDeliveryMode", persistent.map(|it| if it { PERSISTENT } else { NOT_PERSISTENT }).into()),
        ("JMSPriority", Some(setup.number("jmsPriority", -1i64)).filter(|priority| *priority >= 0).into()),
        ("JMSCorrelationID", setup.text("jmsCorrelationID").into()),
        ("JMSReplyTo", setup.text("jmsReplyTo").into()),
    ];
    fields.retain(|(_, value)| !value.is_null());
    Some(Box::new(JmsHeader {
        action: setup.choice("jmsHeaderOptions", Action::CarryForward, &Action::NAMES),
        fields,
        lifetime_millis: Some(setup.number("jmsExpiration", -1)).filter(|millis| *millis >= 0),
    }))
}

pub fn to_mq(setup: &mut Setup) -> Option<Box<dyn Node>> {
    Some(Box::new(Transform(Some(Reading::new(setup)))))
}

pub fn from_mq(_: &mut Setup) -> Option<Box<dyn Node>> {
    Some(Box::new(Transform(None)))
}

impl Node for JmsHeader {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let message = context.copy_root(message)?;
        let tree = &mut context.vm.tree;
        match (self.action, tree.child_named(message.root, FOLDERS[0])?) {
            (Action::Add | Action::Modify, Some(header)) => self.set(tree, header)?,
            (Action::Add, None) => {
                let header = transport::add(tree, message.root, None, &Header { priority: 4, ..Header::default() })?;
                // The body will tell its own type.
                paths::find(tree, header, &[FOLDERS[1], "Message_MetaData"])?.inspect(|&folder| tree.delete(folder));
                if let Some(properties) = tree.child_named(message.root, "Properties")? {
                    tree.attach(header, properties, Position::NextSibling)?;
                }
                self.set(tree, header)?;
            }
            (Action::Delete, Some(header)) => tree.delete(header),
            _ => {}
        }
        context.propagate(Exit::OUT, message)
    }
}

impl JmsHeader {
    fn set(&self, tree: &mut Tree, header: NodeId) -> Result<()> {
        let values = paths::create(tree, header, &[FOLDERS[1], HEADER_VALUES])?;
        let time = self.lifetime_millis.map(|millis| if millis > 0 { now_millis().saturating_add(millis) } else { 0 });
        let mut fields = self.fields.iter().cloned().chain(time.map(|time| ("JMSExpiration", time.into())));
        fields.try_for_each(|(name, value)| paths::set(tree, values, &[name], value))
    }
}

impl Node for Transform {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let (outgoing, kind) = transport::read(context, message.root)?;
        let (tree, mut header) = (&mut context.vm.tree, outgoing.header);
        let root = tree.new_root(DomainId::MESSAGE);
        stored::copy_headers(tree, root, message.root)?;
        for old in paths::children(tree, root)? {
            if matches!(
                tree.domain(old),
                DomainId::JMS_TRANSPORT | DomainId::MQMD | DomainId::MQRFH2 | DomainId::MQRFH2C
            ) {
                tree.delete(old);
            }
        }
        if let Some(reading) = &self.0 {
            header.format = if kind == Some(BodyKind::Bytes) { "" } else { "MQSTR" }.into();
            let properties: Properties = reading.describe(&header, outgoing.is_transactional).2;
            reading.add_headers(tree, root, &Destination::queue(""), &header, &properties)?;
        } else {
            header.kind = if header.format == "MQSTR" { BodyKind::Text } else { BodyKind::Bytes };
            transport::add(tree, root, None, &header)?;
        }
        if let Some(body) = tree.body_of(message.root)? {
            let body = tree.snapshot(body)?;
            tree.insert(body, root, Position::LastChild)?;
        }
        context.propagate(Exit::OUT, Assembly { root, ..message })
    }
}
