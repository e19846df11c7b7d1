//! Sending one of our messages as a JMS message.

use esql_runtime::CodePage;
use jni::Env;
use jni::objects::JObject;

use super::link::Link;
use super::read::{CHARACTER_SET, PERSISTENT};
use super::{FROM_JMS_NODE, entries, id};
use crate::java::bridge::{Outcome, call, call_static, text_from};
use crate::queue::{BodyKind, Destination, Header, Message, Property, now_millis};

/// DeliveryMode.NON_PERSISTENT
const NOT_PERSISTENT: i32 = 1;

/// `original`, if it is given, has the body and the properties. Gives the id that the provider made.
pub fn send(
    env: &mut Env,
    link: &mut Link,
    to: &Destination,
    message: &Message,
    original: Option<&JObject>,
) -> Outcome<Vec<u8>> {
    let header = &message.header;
    let made = match original {
        Some(original) => env.new_local_ref(original)?,
        None => {
            let made = with_body(env, link, message)?;
            header.properties.iter().try_for_each(|(name, value)| set_property(env, &made, name, value))?;
            made
        }
    };
    // A message that is backed out goes exactly as it came.
    if original.is_none() || header.backout_count == 0 {
        set_headers(env, link, &made, header)?;
    }
    let is_plain = original.is_none()
        && header.properties.is_empty()
        && header.folders.is_empty()
        && header.described(FROM_JMS_NODE).is_none();
    let destination = link.destination(env, to, is_plain)?;
    let mode = if header.persistent { PERSISTENT } else { NOT_PERSISTENT };
    let lifetime = header.expires.map_or(0, |time| time.saturating_sub(now_millis()).max(1));
    call!(link.api; env, &*link.producer, "send", "(Ljavax/jms/Destination;Ljavax/jms/Message;IIJ)V",
        &destination, &made, mode, i32::from(header.priority), lifetime)?;
    Ok(id::from_text(&text_from!(env, &made, "getJMSMessageID").unwrap_or_default()))
}

fn with_body<'l>(env: &mut Env<'l>, link: &Link, Message { header, body }: &Message) -> Outcome<JObject<'l>> {
    let (api, session, bytes) = (link.api, &*link.session, body.to_bytes()?);
    let text = || CodePage::new(header.ccsid, header.encoding)?.decode_shared(&bytes);
    Ok(match header.kind {
        BodyKind::None => call!(api; env, session, "createMessage", "()Ljavax/jms/Message;")?.l()?,
        BodyKind::Text => {
            let text = env.new_string(text()?.as_str())?;
            call!(api; env, session, "createTextMessage", "(Ljava/lang/String;)Ljavax/jms/TextMessage;", &text)?.l()?
        }
        BodyKind::Bytes => {
            let made = call!(api; env, session, "createBytesMessage", "()Ljavax/jms/BytesMessage;")?.l()?;
            let array = env.byte_array_from_slice(&bytes)?;
            call!(env, &made, "writeBytes", "([B)V", &array)?;
            if header.ccsid != 1208 {
                set_property(env, &made, CHARACTER_SET, &Property::Text(header.ccsid.to_string()))?;
            }
            made
        }
        BodyKind::Map => {
            let made = call!(api; env, session, "createMapMessage", "()Ljavax/jms/MapMessage;")?.l()?;
            for (name, value) in entries::read(header.kind, &text()?)? {
                let (name, value) = (env.new_string(name.unwrap_or_default())?, object(env, value.as_ref())?);
                call!(env, &made, "setObject", "(Ljava/lang/String;Ljava/lang/Object;)V", &name, &value)?;
            }
            made
        }
        BodyKind::Stream => {
            let made = call!(api; env, session, "createStreamMessage", "()Ljavax/jms/StreamMessage;")?.l()?;
            for (_, value) in entries::read(header.kind, &text()?)? {
                let value = object(env, value.as_ref())?;
                call!(env, &made, "writeObject", "(Ljava/lang/Object;)V", &value)?;
            }
            made
        }
        BodyKind::Object => {
            let text =
                "an object message can only be passed on, to its own provider and in the transaction of its input";
            return Err(text.to_owned().into());
        }
    })
}

fn set_headers(env: &mut Env, link: &mut Link, made: &JObject, header: &Header) -> Outcome<()> {
    if let Some(id) = id::to_text(&header.correlation_id) {
        let id = env.new_string(id)?;
        call!(env, made, "setJMSCorrelationID", "(Ljava/lang/String;)V", &id)?;
    }
    if !header.type_name.is_empty() {
        let name = env.new_string(&header.type_name)?;
        call!(env, made, "setJMSType", "(Ljava/lang/String;)V", &name)?;
    }
    if let Some(reply_to) = &header.reply_to {
        let reply_to = link.destination(env, reply_to, false)?;
        call!(link.api; env, made, "setJMSReplyTo", "(Ljavax/jms/Destination;)V", &reply_to)?;
    }
    Ok(())
}

fn set_property(env: &mut Env, made: &JObject, name: &str, value: &Property) -> Outcome<()> {
    let value = match value {
        // JMS has no property of bytes.
        Property::Bytes(_) => env.new_string(entries::spell(value).1)?.into(),
        _ => object(env, Some(value))?,
    };
    let name = env.new_string(name)?;
    call!(env, made, "setObjectProperty", "(Ljava/lang/String;Ljava/lang/Object;)V", &name, &value)?;
    Ok(())
}

fn object<'l>(env: &mut Env<'l>, value: Option<&Property>) -> Outcome<JObject<'l>> {
    let Some(value) = value else { return Ok(JObject::null()) };
    let boxed = match *value {
        Property::Boolean(it) => call_static!(env, "java/lang/Boolean", "valueOf", "(Z)Ljava/lang/Boolean;", it),
        Property::Byte(it) => call_static!(env, "java/lang/Byte", "valueOf", "(B)Ljava/lang/Byte;", it),
        Property::Short(it) => call_static!(env, "java/lang/Short", "valueOf", "(S)Ljava/lang/Short;", it),
        Property::Int(it) => call_static!(env, "java/lang/Integer", "valueOf", "(I)Ljava/lang/Integer;", it),
        Property::Long(it) => call_static!(env, "java/lang/Long", "valueOf", "(J)Ljava/lang/Long;", it),
        Property::Float(it) => call_static!(env, "java/lang/Float", "valueOf", "(F)Ljava/lang/Float;", it),
        Property::Double(it) => call_static!(env, "java/lang/Double", "valueOf", "(D)Ljava/lang/Double;", it),
        Property::Text(ref text) => return Ok(env.new_string(text)?.into()),
        Property::Bytes(ref bytes) => return Ok(env.byte_array_from_slice(bytes)?.into()),
    };
    Ok(boxed?.l()?)
}
