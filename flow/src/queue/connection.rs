//! How nodes reach queues: each thread keeps two sessions for a provider, and one of them is in the flow's transaction.

use std::sync::{Arc, OnceLock};

use esql_runtime::{Exception, ExceptionKind, Result, Value};

use super::{Backout, ConnectionProperties, Destination, Error, Get, Message, Provider, Queues, Session};
use crate::engine::{Context, Flow, Phase, Resource, Server, Service, Setup, Worker};

const CANNOT_CONNECT: i64 = 2677;
const CANNOT_GET: i64 = 2622;
const CANNOT_PUT: i64 = 2667;
const CANNOT_COMMIT: i64 = 2609;

/// One node's way to its provider, which is opened on first use.
pub struct Connection {
    choose: Box<Choose>,
    /// With the names of a thread's immediate and transacted sessions on it.
    chosen: OnceLock<(Arc<dyn Provider>, [String; 2])>,
}

type Choose = dyn Fn(&Queues) -> super::Result<Arc<dyn Provider>> + Send + Sync;

/// A session that a thread keeps. It is opened again after its connection breaks.
pub struct Channel {
    provider: Arc<dyn Provider>,
    is_transacted: bool,
    session: Option<Box<dyn Session>>,
    /// The work of this transaction went with a broken connection.
    broken: Option<Error>,
    has_got: bool,
    temporary: Option<Destination>,
    /// The queues that have been browsed for this message.
    pub browsed: Vec<String>,
}

impl Service for Queues {
    fn create(server: &Arc<Server>) -> Result<Self> {
        Ok(Self::new(&server.data, &server.settings))
    }
}

impl Connection {
    pub fn new(choose: impl Fn(&Queues) -> super::Result<Arc<dyn Provider>> + Send + Sync + 'static) -> Self {
        Self { choose: Box::new(choose), chosen: OnceLock::new() }
    }

    /// By the MQ Connection and Policy tabs of a node.
    pub fn of_mq_node(setup: &mut Setup) -> Self {
        setup.ignore(&["connection", "listenerPortNumber", "securityIdentity", "useSSL", "SSL*", "ccdt*"]);
        let [queue_manager, host, channel, policy] =
            ["destinationQueueManagerName", "queueManagerHostname", "channelName", "policyUrl"]
                .map(|name| setup.text(name).unwrap_or_default().to_owned());
        Self::new(move |queues| {
            let (queue_manager, host, channel, policy) = (&*queue_manager, &*host, &*channel, &*policy);
            queues.provider(ConnectionProperties { queue_manager, host, channel, policy })
        })
    }

    /// This thread's session. A transacted one joins the flow's transaction.
    pub fn channel<'w>(&self, flow: &Flow, worker: &'w mut Worker, is_transacted: bool) -> Result<&'w mut Channel> {
        let (provider, names) = match self.chosen.get() {
            Some(chosen) => chosen,
            None => {
                let provider = (self.choose)(&*flow.server.service::<Queues>()?);
                let provider = provider.map_err(|error| error.raise(CANNOT_CONNECT, "open the queues"))?;
                let names = [false, true].map(|it| format!("{:p} {it}", Arc::as_ptr(&provider).cast::<()>()));
                self.chosen.get_or_init(|| (provider, names))
            }
        };
        worker.enlist(&names[usize::from(is_transacted)], || {
            let provider = provider.clone();
            Ok(Channel {
                provider,
                is_transacted,
                session: None,
                broken: None,
                has_got: false,
                temporary: None,
                browsed: Vec::new(),
            })
        })
    }

    /// The session that is in the transaction of the current message.
    pub fn transacted<'c>(&self, context: &'c mut Context) -> Result<&'c mut Channel> {
        self.channel(context.flow, context.worker, true)
    }
}

impl Channel {
    pub fn get(&mut self, from: &Destination, request: &Get) -> Result<Option<Message>> {
        let got = self.with_session(|session| session.get(from, request));
        self.has_got |= matches!(got, Ok(Some(_)));
        got.map_err(|error| error.raise(CANNOT_GET, format_args!("get a message from {}", from.name())))
    }

    pub fn put(&mut self, to: &Destination, message: Message) -> Result<Vec<u8>> {
        let id = self.with_session(|session| session.put(to, message));
        id.map_err(|error| error.raise(CANNOT_PUT, format_args!("put a message on {}", to.name())))
    }

    /// The same queue each time, while the connection lasts.
    pub fn temporary_queue(&mut self) -> Result<Destination> {
        let queue = self.temporary.take().map_or_else(|| self.with_session(|session| session.temporary_queue()), Ok);
        Ok(self.temporary.insert(queue.map_err(|error| error.raise(CANNOT_CONNECT, "make a temporary queue"))?).clone())
    }

    pub fn with_session<T>(&mut self, work: impl FnOnce(&mut dyn Session) -> super::Result<T>) -> super::Result<T> {
        self.broken.clone().map_or(Ok(()), Err)?;
        let session = match &mut self.session {
            Some(session) => session,
            none => none.insert(self.provider.session(self.is_transacted)?),
        };
        work(&mut **session).inspect_err(|error| {
            if error.reason == Error::CONNECTION_BROKEN {
                self.temporary = None;
                (self.session, self.broken) = (None, self.is_transacted.then(|| error.clone()));
            }
        })
    }

    /// Puts a message that the flow cannot process on its backout queue.
    pub fn back_out(&mut self, flow: &Flow, backout: &Backout, from: &Destination, message: Message) -> Result<()> {
        let (flow, id) = (&flow.key, super::hex_id(&message.header.message_id));
        self.put(&Destination::queue(&backout.queue), message)?;
        tracing::warn!(flow, "BIP2648: the message {id} from {} is moved to {}", from.name(), backout.queue);
        Ok(())
    }

    fn end(&mut self, how: fn(&mut dyn Session) -> super::Result<()>) -> super::Result<()> {
        let has_work = self.is_transacted && (self.session.is_some() || self.broken.is_some());
        let outcome = if has_work { self.with_session(how) } else { Ok(()) };
        (self.broken, self.has_got) = (None, false);
        self.browsed.clear();
        outcome
    }
}

impl Resource for Channel {
    fn phase(&self) -> Phase {
        if self.has_got { Phase::Receive } else { Phase::Send }
    }

    fn commit(&mut self) -> Result<()> {
        self.end(|session| session.commit()).map_err(|error| error.raise(CANNOT_COMMIT, "commit to the queues"))
    }

    fn rollback(&mut self) {
        // A provider rolls back by itself when a connection breaks.
        let was_broken = self.broken.is_some();
        if let Err(error) = self.end(|session| session.rollback())
            && !was_broken
        {
            tracing::warn!("the queues will finish a rollback later: {error}");
        }
    }
}

/// What an input node makes of a message's outcome. A fault of the provider is given back, so that the node pauses
/// before it tries again. Any other fault has been dealt with by the rollback.
pub fn outage_only(outcome: Result<()>) -> Result<()> {
    const OUTAGES: [u32; 4] =
        [Error::CONNECTION_BROKEN, Error::NO_SPACE, Error::NOT_AVAILABLE, Error::RESOURCE_PROBLEM];
    let is_outage = |level: &Exception| {
        let has_reason = |reason: &u32| matches!(level.inserts[..], [Value::Integer(it)] if it == i64::from(*reason));
        level.kind == ExceptionKind::Message && OUTAGES.iter().any(has_reason)
    };
    outcome.or_else(|exception| if exception.chain().any(is_outage) { Err(exception) } else { Ok(()) })
}
