//! What one thread keeps beside its VM: connections and other state, and the transaction of its current message.

use std::any::Any;
use std::sync::Arc;

use esql_runtime::Result;

use super::Server;
use crate::database::Session;
use crate::statistics::Meter;
use crate::user_trace::Tracer;

pub struct Worker {
    pub databases: Session,
    /// In a server that keeps statistics.
    pub(super) meter: Option<Meter>,
    /// While the flow's user trace is on.
    pub(crate) tracer: Option<Tracer>,
    locals: Vec<Box<dyn Any + Send>>,
    resources: Vec<Kept>,
    after_commit: Vec<Hook>,
    after_rollback: Vec<Hook>,
    /// How many nodes are active, and where the stack stood before the first.
    pub(super) depth: usize,
    pub(super) stack_base: usize,
}

type Hook = Box<dyn FnOnce() + Send>;

/// The order of commits, after the databases'. The input's own resource commits last, so that a crash between two
/// commits may repeat a message, and never loses one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Files,
    /// Queues and brokers that this message only sends to.
    Send,
    /// Where the message came from.
    Receive,
}

/// One thread's connection to something that commits. It is kept from message to message.
pub trait Resource: Any + Send {
    /// Asked at each commit.
    fn phase(&self) -> Phase;

    /// After an error `rollback` is called, here and on the resources that have not yet committed.
    fn commit(&mut self) -> Result<()>;

    fn rollback(&mut self);
}

struct Kept {
    name: String,
    resource: Box<dyn Resource>,
    is_enlisted: bool,
}

impl Worker {
    pub(super) fn new(server: &Server) -> Self {
        Self {
            databases: Session::new(Arc::clone(&server.databases)),
            meter: None,
            tracer: None,
            locals: Vec::new(),
            resources: Vec::new(),
            after_commit: Vec::new(),
            after_rollback: Vec::new(),
            depth: 0,
            stack_base: 0,
        }
    }

    /// This thread's one value of a type. It lasts from message to message.
    pub fn local<T: Any + Send + Default>(&mut self) -> &mut T {
        let place = self.locals.iter().position(|local| local.is::<T>()).unwrap_or_else(|| {
            self.locals.push(Box::new(T::default()));
            self.locals.len() - 1
        });
        self.locals[place].downcast_mut().expect("it was found by its type")
    }

    /// This thread's resource of a type and a name, which joins the current transaction. `open` makes it, once.
    pub fn enlist<R: Resource>(&mut self, name: &str, open: impl FnOnce() -> Result<R>) -> Result<&mut R> {
        let is_it = |kept: &Kept| (&*kept.resource as &dyn Any).is::<R>() && kept.name == name;
        let place = match self.resources.iter().position(is_it) {
            Some(place) => place,
            None => {
                self.resources.push(Kept { name: name.into(), resource: Box::new(open()?), is_enlisted: false });
                self.resources.len() - 1
            }
        };
        let kept = &mut self.resources[place];
        kept.is_enlisted = true;
        Ok((&mut *kept.resource as &mut dyn Any).downcast_mut().expect("it was found by its type"))
    }

    /// Runs when everything has committed.
    pub fn after_commit(&mut self, hook: impl FnOnce() + Send + 'static) {
        self.after_commit.push(Box::new(hook));
    }

    pub fn after_rollback(&mut self, hook: impl FnOnce() + Send + 'static) {
        self.after_rollback.push(Box::new(hook));
    }

    /// Commits if the message succeeded. Rolls back if it did not, or if a commit fails.
    pub(super) fn finish<T>(&mut self, outcome: Result<T>) -> Result<T> {
        let outcome = self.databases.finish(outcome).and_then(|value| self.commit_resources().map(|()| value));
        let (due, void) = match outcome {
            Ok(_) => (&mut self.after_commit, &mut self.after_rollback),
            Err(_) => (&mut self.after_rollback, &mut self.after_commit),
        };
        for kept in self.resources.iter_mut().filter(|kept| kept.is_enlisted) {
            kept.is_enlisted = false;
            kept.resource.rollback();
        }
        void.clear();
        due.drain(..).for_each(|hook| hook());
        outcome
    }

    fn commit_resources(&mut self) -> Result<()> {
        self.resources.sort_by_key(|kept| kept.resource.phase());
        for kept in self.resources.iter_mut().filter(|kept| kept.is_enlisted) {
            kept.resource.commit()?;
            kept.is_enlisted = false;
        }
        Ok(())
    }
}
