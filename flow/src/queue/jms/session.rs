//! [`Session`] on a JMS session.

use std::sync::Arc;

use jni::Env;

use super::link::Link;
use super::{Shared, read, write};
use crate::java::bridge::{Kept, Outcome, call};
use crate::queue::{BodyKind, Destination, Error, Get, Message, Result, Session};

pub struct JmsSession {
    shared: Arc<Shared>,
    is_transacted: bool,
    link: Option<Link>,
    /// The transaction holds a get or a put.
    has_work: bool,
    /// The ids of the messages that it has got.
    got: Vec<Vec<u8>>,
    /// Those of them that may have to be sent on as they are: object messages, and candidates for backout.
    originals: Vec<(Vec<u8>, Kept)>,
}

impl JmsSession {
    pub(super) fn new(shared: Arc<Shared>, is_transacted: bool) -> Self {
        Self { shared, is_transacted, link: None, has_work: false, got: Vec::new(), originals: Vec::new() }
    }

    /// A connection that broke while it held nothing is replaced, and the work tried again.
    fn attempt<T>(
        &mut self,
        subscription: Option<&str>,
        mut work: impl FnMut(&mut Env, &mut Link) -> Outcome<T>,
    ) -> Result<T> {
        loop {
            let may_retry = !self.has_work && self.link.as_ref().is_some_and(|it| it.temporary_queues.is_empty());
            let outcome = self.shared.java.enter(|env| {
                let link = match &mut self.link {
                    Some(link) => link,
                    none => none.insert(Link::open(env, &self.shared, self.is_transacted, subscription)?),
                };
                work(env, link)
            });
            match outcome.map_err(|fault| self.shared.error(&fault, self.link.is_some())) {
                Err(error) if error.reason == Error::CONNECTION_BROKEN => {
                    self.disconnect();
                    if !may_retry {
                        return Err(error);
                    }
                }
                outcome => return outcome,
            }
        }
    }

    fn end(&mut self, commits: bool) -> Result<()> {
        let Some(link) = &mut self.link else { return Ok(()) };
        let outcome = self.shared.java.enter(|env| {
            match commits {
                _ if !self.has_work => {}
                true => _ = call!(env, &*link.session, "commit", "()V")?,
                false => _ = call!(env, &*link.session, "rollback", "()V")?,
            }
            link.readers.release(env);
            Ok(())
        });
        if outcome.is_err() {
            self.disconnect();
        } else if !commits {
            self.shared.note_rollbacks(self.got.drain(..));
        }
        self.forget_work();
        outcome.map_err(|fault| self.shared.error(&fault, false))
    }

    fn disconnect(&mut self) {
        if let Some(link) = self.link.take() {
            _ = self.shared.java.enter(|env| {
                link.close(env);
                Ok(())
            });
        }
        self.forget_work();
    }

    fn forget_work(&mut self) {
        self.has_work = false;
        self.got.clear();
        self.originals.clear();
    }
}

impl Session for JmsSession {
    fn get(&mut self, from: &Destination, request: &Get) -> Result<Option<Message>> {
        let (is_transacted, ccsid) = (self.is_transacted, self.shared.settings.ccsid.unwrap_or(1208));
        let got = self.attempt(request.subscription.as_deref(), |env, link| {
            let received = link.receive(env, from, request)?;
            let got = received.as_ref().map(|received| read::message(env, link, received, ccsid)).transpose()?;
            if !is_transacted {
                link.readers.release(env);
            }
            let is_kept = got.as_ref().is_some_and(|it| is_transacted && is_sent_as_it_is(it));
            let original = received.filter(|_| is_kept).map(|received| env.new_global_ref(received)).transpose()?;
            Ok(got.map(|message| (message, original)))
        })?;
        let Some((mut message, original)) = got else { return Ok(None) };
        self.shared.tell_interruptions(&mut message.header);
        if is_transacted && request.browse.is_none() {
            self.has_work = true;
            self.got.push(message.header.message_id.clone());
            self.originals.extend(original.map(|original| (message.header.message_id.clone(), original)));
        }
        Ok(Some(message))
    }

    fn put(&mut self, to: &Destination, message: Message) -> Result<Vec<u8>> {
        let originals = std::mem::take(&mut self.originals);
        let original = originals.iter().find(|(id, _)| *id == message.header.message_id && is_sent_as_it_is(&message));
        let id = self.attempt(None, |env, link| write::send(env, link, to, &message, original.map(|it| &*it.1)));
        self.originals = originals;
        self.has_work |= self.is_transacted && id.is_ok();
        id
    }

    fn commit(&mut self) -> Result<()> {
        self.end(true)
    }

    fn rollback(&mut self) -> Result<()> {
        self.end(false)
    }

    fn temporary_queue(&mut self) -> Result<Destination> {
        self.attempt(None, |env, link| link.temporary_queue(env))
    }

    fn depth(&mut self, queue: &str) -> Result<u64> {
        self.attempt(None, |env, link| link.count(env, &Destination::queue(queue), "", u64::MAX))
    }
}

/// Only a header that came straight from a get has a backout count.
fn is_sent_as_it_is(message: &Message) -> bool {
    message.header.kind == BodyKind::Object || message.header.backout_count > 0
}

impl Drop for JmsSession {
    fn drop(&mut self) {
        self.disconnect();
    }
}
