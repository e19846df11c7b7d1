//! Consumers and browsers.
//!
//! A client fetches messages ahead for each open consumer, and so keeps them from other readers. Only the consumer of
//! an input node, a topic or a temporary queue outlasts its transaction.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use jni::Env;
use jni::objects::JObject;

use super::id;
use super::link::{Link, close_quietly};
use crate::java::bridge::{self, Kept, Outcome, call, text_from};
use crate::queue::{Browse, Destination, Get};

/// A shorter wait may end before a message that is on the queue has reached the client.
const SHORT_WAIT: Duration = Duration::from_millis(200);
/// How long a message that a browser has seen may take to arrive. It never does if another consumer holds it.
const DELIVERY: Duration = Duration::from_secs(2);
const BROWSE_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Readers {
    consumers: Vec<Consumer>,
    cursors: HashMap<Destination, Cursor>,
}

struct Consumer {
    from: Destination,
    selector: String,
    object: Kept,
    is_lasting: bool,
}

/// A browser shows a queue as it was. To see what has come since, it is opened again and what was seen is skipped.
#[derive(Default)]
struct Cursor {
    /// The browser, its enumeration and its selector.
    open: Option<(Kept, Kept, String)>,
    seen: HashSet<String>,
}

impl Readers {
    pub fn release(&mut self, env: &mut Env) {
        self.consumers.extract_if(.., |it| !it.is_lasting).for_each(|consumer| close_quietly(env, &consumer.object));
    }
}

impl Link {
    pub fn receive<'l>(
        &mut self,
        env: &mut Env<'l>,
        from: &Destination,
        request: &Get,
    ) -> Outcome<Option<JObject<'l>>> {
        let selector = selector(request);
        if let Some(browse) = request.browse {
            return self.browse(env, from, &selector, browse, request.wait);
        }
        let consumer = self.consumer(env, from, &selector, request)?;
        let is_queue = matches!(from, Destination::Queue(_));
        let mut wait = if is_queue { request.wait } else { request.wait.max(SHORT_WAIT) };
        loop {
            // To JMS, 0 means for ever.
            let millis = wait.as_millis().clamp(1, i32::MAX as u128) as i64;
            let message = call!(self.api; env, &consumer, "receive", "(J)Ljavax/jms/Message;", millis)?.l()?;
            if !message.is_null() || wait >= SHORT_WAIT || self.count(env, from, &selector, 1)? == 0 {
                return Ok(Some(message).filter(|message| !message.is_null()));
            }
            wait = DELIVERY;
        }
    }

    /// How many messages a browser finds, up to `most`.
    pub fn count(&mut self, env: &mut Env, queue: &Destination, selector: &str, most: u64) -> Outcome<u64> {
        let ((browser, messages), mut count) = (self.browser(env, queue, selector)?, 0);
        while count < most
            && let Some(message) = bridge::next(env, &messages)?
        {
            env.delete_local_ref(message);
            count += 1;
        }
        close_quietly(env, &browser);
        Ok(count)
    }

    fn consumer<'l>(
        &mut self,
        env: &mut Env<'l>,
        from: &Destination,
        selector: &str,
        request: &Get,
    ) -> Outcome<JObject<'l>> {
        if let Some(known) = self.readers.consumers.iter().find(|it| it.from == *from && it.selector == selector) {
            return Ok(env.new_local_ref(&*known.object)?);
        }
        let (destination, filter) = (self.destination(env, from, false)?, selector_or_null(env, selector)?);
        let is_topic = matches!(from, Destination::Topic(_));
        let consumer = match request.subscription.as_ref().filter(|_| is_topic) {
            Some(name) => {
                let name = env.new_string(name)?;
                call!(self.api; env, &*self.session, "createDurableSubscriber",
                    "(Ljavax/jms/Topic;Ljava/lang/String;Ljava/lang/String;Z)Ljavax/jms/TopicSubscriber;",
                    &destination, &name, &filter, false)?
            }
            None => call!(self.api; env, &*self.session, "createConsumer",
                "(Ljavax/jms/Destination;Ljava/lang/String;)Ljavax/jms/MessageConsumer;", &destination, &filter)?,
        }
        .l()?;
        self.readers.consumers.push(Consumer {
            from: from.clone(),
            selector: selector.into(),
            object: env.new_global_ref(&consumer)?,
            is_lasting: request.is_standing
                || is_topic
                || selector.is_empty() && self.temporary_queues.contains_key(from.name()),
        });
        Ok(consumer)
    }

    fn browse<'l>(
        &mut self,
        env: &mut Env<'l>,
        queue: &Destination,
        selector: &str,
        browse: Browse,
        wait: Duration,
    ) -> Outcome<Option<JObject<'l>>> {
        let (mut cursor, started) = (self.readers.cursors.remove(queue).unwrap_or_default(), Instant::now());
        if let Some((browser, ..)) = cursor.open.take_if(|open| browse == Browse::First || open.2 != selector) {
            close_quietly(env, &browser);
        }
        if browse == Browse::First {
            cursor.seen.clear();
        }
        let found = loop {
            let is_new = cursor.open.is_none();
            let (browser, messages) = match cursor.open.take() {
                Some((browser, messages, _)) => (browser, messages),
                None => self.browser(env, queue, selector)?,
            };
            if let Some(message) = next_unseen(env, &messages, &mut cursor.seen)? {
                cursor.open = Some((browser, messages, selector.into()));
                break Some(message);
            }
            close_quietly(env, &browser);
            match wait.checked_sub(started.elapsed()) {
                _ if !is_new => {}
                Some(left) => std::thread::sleep(left.min(BROWSE_INTERVAL)),
                None => break None,
            }
        };
        self.readers.cursors.insert(queue.clone(), cursor);
        Ok(found)
    }

    /// Also gives its enumeration.
    fn browser(&mut self, env: &mut Env, queue: &Destination, selector: &str) -> Outcome<(Kept, Kept)> {
        if let Destination::Topic(name) = queue {
            return Err(format!("{name} is a topic, and cannot be browsed").into());
        }
        env.with_local_frame(8, |env| {
            let (queue, filter) = (self.destination(env, queue, false)?, selector_or_null(env, selector)?);
            let browser = call!(self.api; env, &*self.session, "createBrowser",
                "(Ljavax/jms/Queue;Ljava/lang/String;)Ljavax/jms/QueueBrowser;", &queue, &filter)?
            .l()?;
            let messages = call!(env, &browser, "getEnumeration", "()Ljava/util/Enumeration;")?.l()?;
            Ok((env.new_global_ref(browser)?, env.new_global_ref(messages)?))
        })
    }
}

fn next_unseen<'l>(env: &mut Env<'l>, messages: &JObject, seen: &mut HashSet<String>) -> Outcome<Option<JObject<'l>>> {
    while let Some(message) = bridge::next(env, messages)? {
        if seen.insert(text_from!(env, &message, "getJMSMessageID").unwrap_or_default()) {
            return Ok(Some(message));
        }
        env.delete_local_ref(message);
    }
    Ok(None)
}

fn selector(request: &Get) -> String {
    let ids = [("JMSMessageID", &request.message_id), ("JMSCorrelationID", &request.correlation_id)];
    let ids = ids.iter().filter_map(|(name, id)| Some(format!("{name} = '{}'", id::to_text(id)?.replace('\'', "''"))));
    let own = request.selector.iter().map(|selector| format!("({})", selector.text()));
    own.chain(ids).collect::<Vec<_>>().join(" AND ")
}

fn selector_or_null<'l>(env: &mut Env<'l>, selector: &str) -> Outcome<JObject<'l>> {
    Ok(if selector.is_empty() { JObject::null() } else { env.new_string(selector)?.into() })
}
