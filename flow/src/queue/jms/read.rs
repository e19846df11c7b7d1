//! From a JMS message to ours. The body of an object message is never asked for, as that would deserialise it.

use esql_runtime::Bytes;
use jni::Env;
use jni::objects::JObject;

use super::entries::{self, Entry};
use super::id;
use super::link::Link;
use crate::java::bridge::{self, Outcome, call, text_from};
use crate::queue::{BodyKind, Header, Message, Property};

/// DeliveryMode.PERSISTENT
pub const PERSISTENT: i32 = 2;
/// IBM's property for the character set of a bytes message.
pub const CHARACTER_SET: &str = "JMS_IBM_Character_Set";
/// In the order of [`super::link::Interfaces::messages`].
const KINDS: [BodyKind; 5] = [BodyKind::Text, BodyKind::Bytes, BodyKind::Map, BodyKind::Stream, BodyKind::Object];

pub fn message(env: &mut Env, link: &Link, message: &JObject, bytes_ccsid: i64) -> Outcome<Message> {
    let reply_to = call!(link.api; env, message, "getJMSReplyTo", "()Ljavax/jms/Destination;")?.l()?;
    let mut header = Header {
        message_id: id::from_text(&text_from!(env, message, "getJMSMessageID").unwrap_or_default()),
        correlation_id: id::from_text(&text_from!(env, message, "getJMSCorrelationID").unwrap_or_default()),
        kind: kind(env, link, message)?,
        priority: call!(env, message, "getJMSPriority", "()I")?.i()?.clamp(0, 9) as u8,
        persistent: call!(env, message, "getJMSDeliveryMode", "()I")?.i()? == PERSISTENT,
        put_time: call!(env, message, "getJMSTimestamp", "()J")?.j()?,
        expires: Some(call!(env, message, "getJMSExpiration", "()J")?.j()?).filter(|time| *time > 0),
        message_type: if reply_to.is_null() { Header::DATAGRAM } else { Header::REQUEST },
        reply_to: link.name_of(env, &reply_to)?,
        type_name: text_from!(env, message, "getJMSType").unwrap_or_default(),
        ..Header::default()
    };
    read_properties(env, message, &mut header)?;
    if call!(env, message, "getJMSRedelivered", "()Z")?.z()? {
        let count = object_property(env, message, "JMSXDeliveryCount")?.and_then(|count| count.as_integer());
        header.backout_count = count.unwrap_or(0).clamp(2, u32::MAX.into()) as u32 - 1;
    }
    if header.kind == BodyKind::Bytes {
        header.format.clear();
        header.ccsid = header.described(CHARACTER_SET).and_then(ccsid_of).unwrap_or(bytes_ccsid);
        header.encoding =
            header.described("JMS_IBM_Encoding").and_then(Property::as_integer).unwrap_or(header.encoding);
    }
    Ok(Message { body: Bytes::from(body(env, message, header.kind)?).into(), header })
}

fn kind(env: &mut Env, link: &Link, message: &JObject) -> Outcome<BodyKind> {
    for (interface, kind) in link.interfaces.messages.iter().zip(KINDS) {
        if bridge::is_instance(env, message, interface)? {
            return Ok(kind);
        }
    }
    Ok(BodyKind::None)
}

/// Those that the provider sets are not passed on, and so are only described.
fn read_properties(env: &mut Env, message: &JObject, header: &mut Header) -> Outcome<()> {
    let names = call!(env, message, "getPropertyNames", "()Ljava/util/Enumeration;")?.l()?;
    while let Some(name) = bridge::next(env, &names)? {
        let name = bridge::text(env, name)?.unwrap_or_default();
        let is_providers = name.starts_with("JMS") && !name.starts_with("JMSXGroup");
        if let Some(value) = object_property(env, message, &name)?.filter(|_| name != "JMSXDeliveryCount") {
            if is_providers { &mut header.descriptor } else { &mut header.properties }.push((name, value));
        }
    }
    Ok(())
}

fn object_property(env: &mut Env, message: &JObject, name: &str) -> Outcome<Option<Property>> {
    let name = env.new_string(name)?;
    let value = call!(env, message, "getObjectProperty", "(Ljava/lang/String;)Ljava/lang/Object;", &name)?.l()?;
    property(env, value)
}

/// A number, or a name such as `UTF-8` or `IBM500`.
fn ccsid_of(character_set: &Property) -> Option<i64> {
    let Property::Text(name) = character_set else { return character_set.as_integer() };
    match &*name.to_uppercase() {
        "UTF-8" | "UTF8" => Some(1208),
        "UTF-16" | "UTF-16BE" => Some(1200),
        "ISO-8859-1" => Some(819),
        "US-ASCII" => Some(367),
        name => {
            ["X-", "IBM", "CP", "WINDOWS", "-"].iter().fold(name, |rest, it| rest.trim_start_matches(it)).parse().ok()
        }
    }
}

fn body(env: &mut Env, message: &JObject, kind: BodyKind) -> Outcome<Vec<u8>> {
    let mut all: Vec<Entry> = Vec::new();
    match kind {
        BodyKind::Text => return Ok(text_from!(env, message, "getText").unwrap_or_default().into_bytes()),
        BodyKind::Bytes => {
            let length = call!(env, message, "getBodyLength", "()J")?.j()?;
            let array = env.new_byte_array(length as usize)?;
            call!(env, message, "readBytes", "([B)I", &array)?;
            return Ok(env.convert_byte_array(&array)?);
        }
        BodyKind::Object | BodyKind::None => return Ok(Vec::new()),
        BodyKind::Map => {
            let names = call!(env, message, "getMapNames", "()Ljava/util/Enumeration;")?.l()?;
            while let Some(name) = bridge::next(env, &names)? {
                let name = env.cast_local::<jni::objects::JString>(name)?;
                let value = call!(env, message, "getObject", "(Ljava/lang/String;)Ljava/lang/Object;", &name)?.l()?;
                all.push((bridge::text(env, name.into())?, property(env, value)?));
            }
            all.sort_by(|left, right| left.0.cmp(&right.0));
        }
        BodyKind::Stream => loop {
            let value = call!(env, message, "readObject", "()Ljava/lang/Object;");
            let Some(value) = bridge::unless(env, value, "MessageEOFException")? else { break };
            all.push((None, property(env, value.l()?)?));
        },
    }
    Ok(entries::write(kind, &all).into_bytes())
}

fn property(env: &mut Env, value: JObject) -> Outcome<Option<Property>> {
    if value.is_null() {
        return Ok(None);
    }
    Ok(Some(match &*bridge::class_name(env, &value)? {
        "java.lang.Boolean" => Property::Boolean(call!(env, &value, "booleanValue", "()Z")?.z()?),
        "java.lang.Byte" => Property::Byte(call!(env, &value, "byteValue", "()B")?.b()?),
        "java.lang.Short" => Property::Short(call!(env, &value, "shortValue", "()S")?.s()?),
        "java.lang.Integer" => Property::Int(call!(env, &value, "intValue", "()I")?.i()?),
        "java.lang.Long" => Property::Long(call!(env, &value, "longValue", "()J")?.j()?),
        "java.lang.Float" => Property::Float(call!(env, &value, "floatValue", "()F")?.f()?),
        "java.lang.Double" => Property::Double(call!(env, &value, "doubleValue", "()D")?.d()?),
        "[B" => Property::Bytes(bridge::bytes(env, value)?),
        _ => Property::Text(text_from!(env, &value, "toString").unwrap_or_default()),
    }))
}
