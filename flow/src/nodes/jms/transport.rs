//! The JMSTransport header (IBM: "Representation of messages in the JMS Transport").

use esql_runtime::domain::DomainId;
use esql_runtime::message::Properties;
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{Exception, Result, Value, headers};

use super::{named, spelled};
use crate::engine::Context;
use crate::nodes::mq::outgoing::Outgoing;
use crate::nodes::mq::{Received, property_of, value_of};
use crate::paths;
use crate::queue::jms::id;
use crate::queue::{BodyKind, Destination, Header, Property};

pub const FOLDERS: [&str; 2] = ["JMSTransport", "Transport_Folders"];
pub const HEADER_VALUES: &str = "Header_Values";
pub const APPLICATION: &str = "Application_Properties";
const STANDARD: &str = "Standard_Properties";
const PROVIDERS: &str = "Provider_Properties";
const PAYLOAD_TYPE: [&str; 2] = ["Message_MetaData", "PayloadType"];

/// JMS's numbers for the delivery modes.
pub const NOT_PERSISTENT: i64 = 1;
pub const PERSISTENT: i64 = 2;
pub const KINDS: [(&str, BodyKind); 6] = [
    ("jms_text", BodyKind::Text),
    ("jms_bytes", BodyKind::Bytes),
    ("jms_map", BodyKind::Map),
    ("jms_stream", BodyKind::Stream),
    ("jms_object", BodyKind::Object),
    ("jms_none", BodyKind::None),
];

pub fn add(tree: &mut Tree, root: NodeId, from: Option<&Destination>, header: &Header) -> Result<NodeId> {
    let transport = headers::add(tree, root, DomainId::JMS_TRANSPORT, &Properties::default())?;
    let folders = tree.append_folder(transport, FOLDERS[1]);
    let fields: [(&str, Value); _] = [
        ("JMSDestination", from.map(spelled).into()),
        ("JMSDeliveryMode", if header.persistent { PERSISTENT } else { NOT_PERSISTENT }.into()),
        ("JMSExpiration", header.expires.unwrap_or(0).into()),
        ("JMSPriority", i64::from(header.priority).into()),
        ("JMSTimestamp", header.put_time.into()),
        ("JMSMessageID", id::to_text(&header.message_id).into()),
        ("JMSCorrelationID", id::to_text(&header.correlation_id).into()),
        ("JMSReplyTo", header.reply_to.as_ref().map(spelled).into()),
        ("JMSType", Some(header.type_name.as_str()).filter(|name| !name.is_empty()).into()),
        ("JMSRedelivered", (header.backout_count > 0).into()),
    ];
    let values = tree.append_folder(folders, HEADER_VALUES);
    fields.into_iter().for_each(|(name, value)| _ = tree.append_value(values, name, value));
    let count = ("JMSXDeliveryCount".to_owned(), Property::Long(i64::from(header.backout_count) + 1));
    let described = header.descriptor.iter().filter(|(name, _)| name.starts_with("JMS"));
    for (name, value) in header.properties.iter().chain([&count]).chain(described) {
        let folder = paths::create(tree, folders, &[folder_of(name)])?;
        tree.append_value(folder, name, value_of(value));
    }
    let kind = KINDS.iter().find(|(_, kind)| *kind == header.kind).map(|found| found.0);
    paths::set(tree, folders, &PAYLOAD_TYPE, kind).map(|()| transport)
}

/// Reads all the headers of a message, of which JMSTransport counts most. Also gives the payload type, if it has one.
pub fn read(context: &mut Context, root: NodeId) -> Result<(Outgoing, Option<BodyKind>)> {
    let mut outgoing = Outgoing::read(context, root)?;
    let (tree, header) = (&mut context.vm.tree, &mut outgoing.header);
    let Some(folders) = paths::find(tree, root, &FOLDERS)? else { return Ok((outgoing, None)) };
    let input = context.worker.local::<Received>().input.as_ref();
    for folder in paths::children(tree, folders)? {
        match &**tree.local_name(folder) {
            HEADER_VALUES => read_values(tree, folder, header)?,
            APPLICATION | STANDARD | PROVIDERS => read_properties(tree, folder, header, input)?,
            _ => {}
        }
    }
    let kind = paths::text(tree, folders, &PAYLOAD_TYPE)?.map(|name| {
        let kind = KINDS.iter().find(|(known, _)| *known == name.as_str()).map(|found| found.1);
        kind.ok_or_else(|| Exception::recoverable(2211, format!("PayloadType cannot be '{name}'")))
    });
    Ok((outgoing, kind.transpose()?))
}

fn read_values(tree: &mut Tree, folder: NodeId, header: &mut Header) -> Result<()> {
    let mut text = |name| paths::text(tree, folder, &[name]).map(Option::unwrap_or_default);
    header.message_id = id::from_text(&text("JMSMessageID")?);
    header.correlation_id = id::from_text(&text("JMSCorrelationID")?);
    header.reply_to = Some(named(&text("JMSReplyTo")?)).filter(|it| !it.name().is_empty());
    header.type_name = text("JMSType")?.to_string();
    let mut integer = |name| paths::integer(tree, folder, &[name]);
    header.persistent = integer("JMSDeliveryMode")?.map_or(header.persistent, |mode| mode != NOT_PERSISTENT);
    header.priority = integer("JMSPriority")?.map_or(header.priority, |priority| priority.clamp(0, 9) as u8);
    header.expires = integer("JMSExpiration")?.or(header.expires).filter(|time| *time > 0);
    Ok(())
}

/// ESQL has one size of number. A property that came with the input and is unchanged keeps its type. Any other
/// integer is an int if it fits, which a reader may also take as a long.
fn read_properties(tree: &mut Tree, folder: NodeId, header: &mut Header, input: Option<&Header>) -> Result<()> {
    for field in paths::children(tree, folder)? {
        let name = tree.local_name(field).to_string();
        let is_providers_own = name.starts_with("JMSX") && !name.starts_with("JMSXGroup");
        let Some(value) = property_of(tree.value(field)?)?.filter(|_| !is_providers_own) else { continue };
        let is_same = |old: &&Property| property_of(value_of(old)).is_ok_and(|old| old.as_ref() == Some(&value));
        let value = match (input.and_then(|input| input.property(&name)).filter(is_same), value) {
            (Some(old), _) => old.clone(),
            (None, Property::Long(number)) => i32::try_from(number).map_or(Property::Long(number), Property::Int),
            (None, value) => value,
        };
        // What the provider said of the input does not hold for the output.
        if input.and_then(|input| input.described(&name)).is_none_or(|old| *old != value) {
            header.properties.retain(|(known, _)| *known != name);
            header.properties.push((name, value));
        }
    }
    Ok(())
}

fn folder_of(property: &str) -> &'static str {
    match property.get(..4) {
        Some("JMSX") => STANDARD,
        Some("JMS_") => PROVIDERS,
        _ => APPLICATION,
    }
}
