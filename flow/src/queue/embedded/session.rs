//! A session on the embedded queues, and the unit of work that it has open.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;

use esql_runtime::Bytes;

use super::Store;
use super::database::{Durability, execute, exists};
use super::insert::{self, HIGHEST_PRIORITY, Put, TEMPORARY_PREFIX};
use super::recovery::Cause;
use super::scan::{self, Found, Scan, Step};
use crate::queue::{Browse, Destination, Error, Get, Message, Result, Session, now_millis, significant, unique_id};

/// A larger body gets a file of its own.
const LARGEST_IN_A_ROW: u64 = 1 << 20;
/// Puts are held in memory up to this many bytes, and then staged.
const HELD_IN_MEMORY: usize = 1 << 20;
/// What a held put takes beside its body, roughly.
const PUT_OVERHEAD: usize = 600;
/// A unit of work with more leases than this stops passing over them all at each get.
const FEW_LEASES: usize = 64;
const SUBSCRIPTION_PREFIX: &str = "ESQL.SUBSCRIPTION.";

/// Whose lease, stage or temporary queue something is.
#[derive(Clone)]
pub(super) struct Holder {
    pub owner: Arc<str>,
    pub session: i64,
}

impl Holder {
    fn new(store: &Store) -> Self {
        Self { owner: store.owner.name.clone(), session: store.owner.next_number() }
    }

    pub fn key(&self) -> (&str, i64) {
        (&self.owner, self.session)
    }
}

pub(super) struct EmbeddedSession {
    store: Arc<Store>,
    is_transacted: bool,
    /// A new one follows each rollback, so that one which is finished later cannot touch later work.
    holder: Holder,
    work: Work,
    /// The id that was last browsed on each queue.
    cursors: HashMap<String, i64>,
    temporary_queues: Vec<String>,
    /// The queue of each topic, durable name and selector.
    subscriptions: HashMap<(String, Option<String>, String), String>,
}

/// The queue, the two ids and the selector.
type RequestKey = (String, [Vec<u8>; 2], Option<String>);

#[derive(Default)]
struct Work {
    leased: Vec<i64>,
    /// Once it has many leases, the last id that each kind of request took.
    last_taken: HashMap<RequestKey, i64>,
    held: Vec<Put>,
    held_bytes: usize,
    has_stage: bool,
    /// The files of its puts.
    files: Vec<String>,
    /// The queues that its commit changes, unless it may change any.
    changed: HashSet<String>,
    may_change_any: bool,
    /// The store has failed it, and puts that had been accepted may be lost, so it can only roll back.
    fault: Option<Error>,
}

impl Session for EmbeddedSession {
    fn get(&mut self, from: &Destination, request: &Get) -> Result<Option<Message>> {
        let queue = match from {
            Destination::Queue(queue) => queue,
            Destination::Topic(topic) => &self.subscribe(topic, request)?,
        };
        let store = self.store.clone();
        store.wait_for(queue, request.wait, || match request.browse {
            Some(browse) => self.browse(queue, request, browse),
            None => self.take(queue, request),
        })
    }

    fn put(&mut self, to: &Destination, Message { mut header, body }: Message) -> Result<Vec<u8>> {
        self.check(to)?;
        if significant(&header.message_id).is_empty() {
            header.message_id = unique_id();
        }
        if header.put_time == 0 {
            header.put_time = now_millis();
        }
        header.priority = header.priority.min(HIGHEST_PRIORITY);
        let (body, file) = match body.len() > LARGEST_IN_A_ROW {
            true => {
                let file = self.store.bodies.write(&body, &self.store.owner);
                self.work.fault =
                    file.as_ref().err().filter(|it| self.is_transacted && it.reason == Error::NO_SPACE).cloned();
                (Bytes::default(), Some(file?))
            }
            false => (body.to_bytes()?.detached(), None),
        };
        let (id, work) = (header.message_id.clone(), &mut self.work);
        work.note_change(to.name());
        work.may_change_any |= matches!(to, Destination::Topic(_));
        work.files.extend(file.clone());
        work.held_bytes += body.len() + PUT_OVERHEAD;
        work.held.push(Put { to: to.clone(), header, body, file });
        if !self.is_transacted {
            self.commit()?;
        } else if work.held_bytes > HELD_IN_MEMORY {
            self.stage()?;
        }
        Ok(id)
    }

    fn commit(&mut self) -> Result<()> {
        self.try_commit().inspect_err(|error| {
            self.work.fault = Some(error.clone());
            _ = self.rollback();
        })
    }

    fn rollback(&mut self) -> Result<()> {
        let work = std::mem::take(&mut self.work);
        let holder = std::mem::replace(&mut self.holder, Holder::new(&self.store));
        if work.has_stage || !work.leased.is_empty() {
            self.store.roll_back(&holder, if work.fault.is_some() { Cause::Outage } else { Cause::Rollback })?;
        }
        self.store.remove_unused(&work.files)
    }

    fn temporary_queue(&mut self) -> Result<Destination> {
        let holder = Holder::new(&self.store);
        let queue = format!("{TEMPORARY_PREFIX}{}.{:x}", holder.owner, holder.session);
        let (sql, name) = ("INSERT INTO temporary_queues VALUES (?1, ?2, ?3)", queue.clone());
        let add = move |connection: &_| execute(connection, sql, (name, &*holder.owner, holder.session));
        self.store.database.write(Durability::Written, add)?;
        self.temporary_queues.push(queue.clone());
        Ok(Destination::Queue(queue))
    }

    fn depth(&mut self, queue: &str) -> Result<u64> {
        self.store.database.read(|connection| scan::depth(connection, queue))
    }
}

impl EmbeddedSession {
    pub fn new(store: Arc<Store>, is_transacted: bool) -> Self {
        Self {
            holder: Holder::new(&store),
            store,
            is_transacted,
            work: Work::default(),
            cursors: HashMap::new(),
            temporary_queues: Vec::new(),
            subscriptions: HashMap::new(),
        }
    }

    fn take(&mut self, queue: &str, request: &Get) -> Result<Option<Message>> {
        let database = &self.store.database;
        let step = |scan: Box<Scan>| database.write(Durability::Written, move |connection| scan.step(connection));
        let key = (self.work.leased.len() > FEW_LEASES).then(|| {
            let ids = [request.message_id.clone(), request.correlation_id.clone()];
            (queue.to_owned(), ids, request.selector.as_ref().map(|selector| selector.text().to_owned()))
        });
        let resumed = key.as_ref().and_then(|key| self.work.last_taken.get(key)).copied();
        let mut searches =
            resumed.into_iter().chain([0]).map(|after| search(Scan::new(queue, request, &self.holder, after), step));
        let Some(found) = searches.find_map(Result::transpose).transpose()? else { return Ok(None) };
        let id = found.id;
        self.work.last_taken.extend(key.map(|key| (key, id)));
        self.work.leased.push(id);
        if found.header.property("JMSXGroupID").is_some() {
            self.work.note_change(queue);
        }
        let message = self.with_body(found);
        if !self.is_transacted {
            if message.is_ok() { self.commit()? } else { self.rollback()? }
        } else if request.only_persistent_is_transacted && message.as_ref().is_ok_and(|it| !it.header.persistent) {
            let files = self.store.database.write(Durability::Written, move |connection| {
                let mut files = Vec::new();
                scan::delete(connection, id, &mut files).map(|()| files)
            })?;
            self.work.leased.pop();
            self.work.files.extend(files);
        }
        Ok(Some(message?))
    }

    fn browse(&mut self, queue: &str, request: &Get, browse: Browse) -> Result<Option<Message>> {
        if browse == Browse::First {
            self.cursors.remove(queue);
        }
        let mut missing = None;
        loop {
            let after = self.cursors.get(queue).copied().unwrap_or(0);
            let step = |scan: Box<Scan>| self.store.database.read(|connection| scan.step(connection));
            let Some(found) = search(Scan::new(queue, request, &self.holder, after), step)? else { return Ok(None) };
            let id = found.id;
            match self.with_body(found) {
                // Another session has taken it meanwhile, unless it is found again.
                Err(error) if error.kind() == io::ErrorKind::NotFound && missing.replace(id) != Some(id) => {}
                message => {
                    self.cursors.insert(queue.to_owned(), id);
                    return Ok(Some(message?));
                }
            }
        }
    }

    fn with_body(&self, Found { header, body, file, .. }: Found) -> io::Result<Message> {
        let body = file.map_or_else(|| Ok(Bytes::from(body).into()), |file| self.store.bodies.read(&file))?;
        Ok(Message { header, body })
    }

    /// Gives the queue on which the subscription's messages gather.
    fn subscribe(&mut self, topic: &str, request: &Get) -> Result<String> {
        let selector = request.selector.as_ref().map_or("", |selector| selector.text());
        let key = (topic.to_owned(), request.subscription.clone(), selector.to_owned());
        if let Some(queue) = self.subscriptions.get(&key) {
            return Ok(queue.clone());
        }
        let queue = match &request.subscription {
            Some(name) => format!("{SUBSCRIPTION_PREFIX}{name}"),
            None => self.temporary_queue()?.name().to_owned(),
        };
        // JMS starts a durable subscription afresh when its topic or selector changes.
        let row = [queue.clone(), key.0.clone(), key.2.clone()];
        let differs = "SELECT 1 FROM subscriptions WHERE queue = ?1 AND (topic, selector) <> (?2, ?3)";
        if self.store.database.read(|connection| exists(connection, differs, row.each_ref()))? {
            self.store.remove_queue(queue.clone())?;
        }
        let add = "REPLACE INTO subscriptions VALUES (?1, ?2, ?3)";
        self.store.database.write(Durability::Synced, move |connection| execute(connection, add, row))?;
        self.subscriptions.insert(key, queue.clone());
        Ok(queue)
    }

    fn check(&self, to: &Destination) -> Result<()> {
        let name = to.name();
        if name.is_empty() {
            return Err(Error::new(Error::UNKNOWN_QUEUE, "no queue is named"));
        }
        if name.starts_with(TEMPORARY_PREFIX)
            && self.store.database.read(|connection| insert::is_gone(connection, name))?
        {
            return Err(Error::new(Error::UNKNOWN_QUEUE, format!("the temporary queue {name} no longer exists")));
        }
        self.work.fault.clone().map_or(Ok(()), Err)
    }

    /// Moves the held puts to disk.
    fn stage(&mut self) -> Result<()> {
        let (puts, holder) = (std::mem::take(&mut self.work.held), self.holder.clone());
        (self.work.held_bytes, self.work.has_stage) = (0, true);
        let fits = self
            .store
            .database
            .write(Durability::Written, move |connection| insert::staged(connection, &puts, &holder));
        fits.and_then(|fits| fits.ok_or_else(insert::too_many))
            .inspect_err(|error| self.work.fault = Some(error.clone()))
    }

    fn try_commit(&mut self) -> Result<()> {
        self.work.fault.clone().map_or(Ok(()), Err)?;
        let Work { leased, held, has_stage, .. } = &mut self.work;
        let mut files = Vec::new();
        if *has_stage || !leased.is_empty() || !held.is_empty() {
            // Puts that are added now follow those of the stage, which has earlier numbers.
            let (leased, puts, stage) = (leased.clone(), std::mem::take(held), has_stage.then(|| self.holder.clone()));
            files = self.store.database.write(Durability::Synced, move |connection| {
                leased.into_iter().try_for_each(|id| scan::delete(connection, id, &mut files))?;
                if let Some(holder) = stage {
                    execute(connection, "DELETE FROM stages WHERE owner = ?1 AND session = ?2", holder.key())?;
                }
                insert::directly(connection, &puts).map(|()| files)
            })?;
        }
        let mut work = std::mem::take(&mut self.work);
        self.store.wake(|queue| work.may_change_any || work.changed.contains(queue));
        files.append(&mut work.files);
        // The commit has happened, whatever becomes of this.
        _ = self.store.remove_unused(&files);
        Ok(())
    }
}

impl Work {
    fn note_change(&mut self, queue: &str) {
        if !self.changed.contains(queue) {
            self.changed.insert(queue.to_owned());
        }
    }
}

impl Drop for EmbeddedSession {
    fn drop(&mut self) {
        // What cannot be undone now is recovered later.
        _ = self.rollback();
        for queue in self.temporary_queues.drain(..) {
            _ = self.store.remove_queue(queue);
        }
    }
}

fn search(mut scan: Box<Scan>, step: impl Fn(Box<Scan>) -> Result<Step>) -> Result<Option<Found>> {
    loop {
        match step(scan)? {
            Step::Found(found) => return Ok(Some(*found)),
            Step::Unfinished(rest) => scan = rest,
            Step::Nothing => return Ok(None),
        }
    }
}
