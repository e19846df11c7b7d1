//! One open connection and its session, and the destinations that it has found.

use std::collections::HashMap;

use jni::Env;
use jni::objects::JObject;

use super::Shared;
use super::receive::Readers;
use crate::java::bridge::{self, Fault, Kept, Outcome, call, construct, text_from};
use crate::queue::Destination;

const DESTINATIONS_KEPT: usize = 1000;
/// Session.SESSION_TRANSACTED and Session.AUTO_ACKNOWLEDGE
const TRANSACTED: i32 = 0;
const AUTOMATIC: i32 = 1;
/// IBM's WMQ_CLIENT_NONJMS_MQ
const NOT_A_JMS_CLIENT: i32 = 1;

/// Left alone, ActiveMQ's client would decide what is poison, keep a thousand messages from the other processes, and
/// refuse a reply to a temporary queue that it has not yet heard of.
const ACTIVEMQ_DEFAULTS: [(&str, &str); 5] = [
    ("redeliveryPolicy.maximumRedeliveries", "-1"),
    ("redeliveryPolicy.initialRedeliveryDelay", "0"),
    ("redeliveryPolicy.redeliveryDelay", "0"),
    ("prefetchPolicy.queuePrefetch", "100"),
    ("watchTopicAdvisories", "false"),
];

/// The package of the client's interfaces.
#[derive(Clone, Copy)]
pub enum Api {
    Javax,
    Jakarta,
}

pub struct Link {
    pub api: Api,
    context: Kept,
    connection: Kept,
    pub session: Kept,
    /// It has no destination of its own.
    pub producer: Kept,
    pub interfaces: Interfaces,
    /// With whether they are for readers that are not JMS clients.
    destinations: HashMap<(Destination, bool), Kept>,
    pub temporary_queues: HashMap<String, Kept>,
    pub readers: Readers,
}

pub struct Interfaces {
    pub queue: Kept,
    pub topic: Kept,
    /// TextMessage, BytesMessage, MapMessage, StreamMessage and ObjectMessage.
    pub messages: Vec<Kept>,
}

impl Link {
    pub fn open(env: &mut Env, shared: &Shared, is_transacted: bool, subscription: Option<&str>) -> Outcome<Self> {
        let Shared { settings, java, .. } = shared;
        let context = initial_context(env, shared)?;
        let name = settings.connection_factory.as_deref().unwrap_or("ConnectionFactory");
        let factory = look_up(env, &context, name)?.ok_or_else(|| format!("JNDI has nothing named {name}"))?;
        let mut found = None;
        for (api, package) in [(Api::Jakarta, "jakarta.jms"), (Api::Javax, "javax.jms")] {
            if let Some(interface) = java.class(env, &format!("{package}.ConnectionFactory"))?
                && bridge::is_instance(env, &factory, &interface)?
            {
                found = Some((api, package));
            }
        }
        let (api, package) = found.ok_or_else(|| format!("{name} in JNDI is not a JMS connection factory"))?;
        let mut interface = |name: &str| -> Outcome<Kept> {
            let class = java.class(env, &format!("{package}.{name}"))?;
            Ok(env.new_global_ref(class.ok_or_else(|| format!("the class path lacks {package}.{name}"))?)?)
        };
        let kinds = ["TextMessage", "BytesMessage", "MapMessage", "StreamMessage", "ObjectMessage"];
        let messages = kinds.into_iter().map(&mut interface).collect::<Outcome<_>>()?;
        let interfaces = Interfaces { queue: interface("Queue")?, topic: interface("Topic")?, messages };
        let connection = connect(env, api, shared, &factory)?;
        let client_id = subscription.map(|name| format!("{}-{name}", settings.client_id.as_deref().unwrap_or("esql")));
        let (session, producer) = start(env, api, &connection, is_transacted, client_id).map_err(|fault| {
            let fault = Fault::pending(env).unwrap_or(fault);
            close_quietly(env, &connection);
            fault
        })?;
        let (context, connection) = (env.new_global_ref(context)?, env.new_global_ref(connection)?);
        let (destinations, temporary_queues, readers) = Default::default();
        Ok(Self { api, context, connection, session, producer, interfaces, destinations, temporary_queues, readers })
    }

    /// The provider rolls back what has not been committed.
    pub fn close(self, env: &mut Env) {
        close_quietly(env, &self.connection);
        close_quietly(env, &self.context);
    }

    /// What JNDI has under that name, or else what the provider itself calls so.
    pub fn destination<'l>(&mut self, env: &mut Env<'l>, wanted: &Destination, is_plain: bool) -> Outcome<JObject<'l>> {
        let key = (wanted.clone(), is_plain);
        if let Some(known) = self.temporary_queues.get(wanted.name()).or_else(|| self.destinations.get(&key)) {
            return Ok(env.new_local_ref(&**known)?);
        }
        let is_queue = matches!(wanted, Destination::Queue(_));
        let interface = if is_queue { &self.interfaces.queue } else { &self.interfaces.topic };
        let bound = if stays_in_context(wanted.name()) { look_up(env, &self.context, wanted.name())? } else { None };
        let (api, session, name) = (self.api, &*self.session, env.new_string(wanted.name())?);
        let found = match bound {
            Some(bound) if bridge::is_instance(env, &bound, interface)? => bound,
            _ if is_queue => {
                call!(api; env, session, "createQueue", "(Ljava/lang/String;)Ljavax/jms/Queue;", &name)?.l()?
            }
            _ => call!(api; env, session, "createTopic", "(Ljava/lang/String;)Ljavax/jms/Topic;", &name)?.l()?,
        };
        if is_plain && is_queue && bridge::class_name(env, &found)?.starts_with("com.ibm.mq.") {
            call!(env, &found, "setTargetClient", "(I)V", NOT_A_JMS_CLIENT)?;
        }
        if self.destinations.len() >= DESTINATIONS_KEPT {
            self.destinations.clear();
        }
        self.destinations.insert(key, env.new_global_ref(&found)?);
        Ok(found)
    }

    pub fn name_of(&self, env: &mut Env, destination: &JObject) -> Outcome<Option<Destination>> {
        Ok(if destination.is_null() {
            None
        } else if bridge::is_instance(env, destination, &self.interfaces.queue)? {
            text_from!(env, destination, "getQueueName").map(Destination::Queue)
        } else if bridge::is_instance(env, destination, &self.interfaces.topic)? {
            text_from!(env, destination, "getTopicName").map(Destination::Topic)
        } else {
            None
        })
    }

    pub fn temporary_queue(&mut self, env: &mut Env) -> Outcome<Destination> {
        let queue =
            call!(self.api; env, &*self.session, "createTemporaryQueue", "()Ljavax/jms/TemporaryQueue;")?.l()?;
        let name = text_from!(env, &queue, "getQueueName").unwrap_or_default();
        self.temporary_queues.insert(name.clone(), env.new_global_ref(queue)?);
        Ok(Destination::Queue(name))
    }
}

/// A name may come from a message. JNDI would connect to one that is a URL, and follow a path out of its folder.
fn stays_in_context(name: &str) -> bool {
    !name.contains([':', '\\']) && !name.starts_with('/') && !name.contains("..")
}

fn initial_context<'l>(env: &mut Env<'l>, shared: &Shared) -> Outcome<JObject<'l>> {
    let Shared { settings, folder, java, .. } = shared;
    let factory = &settings.initial_context_factory;
    java.class(env, factory)?.ok_or_else(|| {
        format!("the class {factory} was not found: put the jars of the provider's client on class-path in [java]")
    })?;
    let mut entries = vec![
        ("java.naming.factory.initial", factory.clone()),
        ("java.naming.provider.url", settings.url.reveal(folder)?),
    ];
    if factory.starts_with("org.apache.activemq.jndi.") {
        entries.extend(ACTIVEMQ_DEFAULTS.map(|(key, value)| (key, value.into())));
    }
    for (key, value) in &settings.properties {
        entries.push((key, value.reveal(folder)?));
    }
    let table = construct!(env, "java/util/Hashtable", "()V")?;
    for (key, value) in entries {
        let (key, value) = (env.new_string(key)?, env.new_string(value)?);
        call!(env, &table, "put", "(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;", &key, &value)?;
    }
    Ok(construct!(env, "javax/naming/InitialContext", "(Ljava/util/Hashtable;)V", &table)?)
}

fn look_up<'l>(env: &mut Env<'l>, context: &JObject, name: &str) -> Outcome<Option<JObject<'l>>> {
    let name = env.new_string(name)?;
    let found = call!(env, context, "lookup", "(Ljava/lang/String;)Ljava/lang/Object;", &name);
    Ok(bridge::unless(env, found, "NameNotFoundException")?.map(|found| found.l()).transpose()?)
}

fn connect<'l>(env: &mut Env<'l>, api: Api, shared: &Shared, factory: &JObject) -> Outcome<JObject<'l>> {
    let Some(user) = &shared.settings.user else {
        return Ok(call!(api; env, factory, "createConnection", "()Ljavax/jms/Connection;")?.l()?);
    };
    let password = shared.settings.password.as_ref().map(|it| it.reveal(&shared.folder)).transpose()?;
    let (user, password) = (env.new_string(user)?, env.new_string(password.unwrap_or_default())?);
    let connection = call!(api; env, factory, "createConnection",
        "(Ljava/lang/String;Ljava/lang/String;)Ljavax/jms/Connection;", &user, &password)?;
    Ok(connection.l()?)
}

/// Gives the session and the producer. A client id that the factory has set stays.
fn start(
    env: &mut Env,
    api: Api,
    connection: &JObject,
    is_transacted: bool,
    client_id: Option<String>,
) -> Outcome<(Kept, Kept)> {
    if let Some(client_id) = client_id
        && text_from!(env, connection, "getClientID").is_none()
    {
        let client_id = env.new_string(client_id)?;
        call!(env, connection, "setClientID", "(Ljava/lang/String;)V", &client_id)?;
    }
    let (mode, none) = (if is_transacted { TRANSACTED } else { AUTOMATIC }, JObject::null());
    let session = call!(api; env, connection, "createSession", "(ZI)Ljavax/jms/Session;", is_transacted, mode)?.l()?;
    let producer =
        call!(api; env, &session, "createProducer", "(Ljavax/jms/Destination;)Ljavax/jms/MessageProducer;", &none)?;
    call!(env, connection, "start", "()V")?;
    Ok((env.new_global_ref(session)?, env.new_global_ref(producer.l()?)?))
}

/// If it fails, the connection has gone already, and the next call tells of that.
pub fn close_quietly(env: &mut Env, object: &JObject) {
    if call!(env, object, "close", "()V").is_err() {
        env.exception_clear();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_that_is_a_url_or_leaves_the_context_is_not_looked_up() {
        assert!(["ORDERS.IN", "jms/orders", "dynamicQueues/Q"].into_iter().all(super::stays_in_context));
        assert!(!["scheme://place/q", "java:comp/q", "../q", "/q"].into_iter().any(super::stays_in_context));
    }
}
