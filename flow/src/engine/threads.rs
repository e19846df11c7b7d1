//! The threads of one running flow, and telling when a whole server is idle.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

use esql_runtime::{Exception, ExceptionKind, Result};

use super::{Flow, Input, Instance, NodeHandle, Poll, Stop};
use crate::locked;

/// The waits before a broken source is opened again double from the first to the second.
const BACK_OFF: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(10));

pub struct Threads {
    flow: Arc<Flow>,
    stop: Arc<Stop>,
    /// How many of the nodes have started.
    started: usize,
    handles: Vec<JoinHandle<()>>,
}

impl Threads {
    /// `additional` replaces the flow's own additional instances.
    pub fn start(flow: &Arc<Flow>, additional: Option<usize>) -> Result<Self> {
        let mut threads = Self { flow: flow.clone(), stop: Arc::default(), started: 0, handles: Vec::new() };
        match threads.start_all(additional) {
            Ok(()) => Ok(threads),
            Err(exception) => {
                threads.stop();
                Err(exception)
            }
        }
    }

    fn start_all(&mut self, additional: Option<usize>) -> Result<()> {
        let flow = &self.flow;
        for at in flow.handles() {
            flow.nodes[at.index].start(&at)?;
            self.started += 1;
        }
        for at in flow.handles() {
            let Some(input) = flow.nodes[at.index].as_input() else { continue };
            for _ in 0..input.threads(1 + additional.unwrap_or(flow.links[at.index].additional_instances)) {
                let (at, stop, idle) = (at.clone(), self.stop.clone(), flow.server.activity.add_source());
                let name = flow.model.name.replace('\0', "");
                let thread = std::thread::Builder::new().name(name).stack_size(esql_interp::STACK_SIZE);
                self.handles.push(thread.spawn(move || run(at, stop, &idle)).map_err(|error| {
                    Exception::new(ExceptionKind::Fatal, 2111, format!("cannot start a thread: {error}"))
                })?);
            }
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.handles.len()
    }

    /// Tells the threads to take no more messages.
    pub fn signal(&self) {
        if !self.stop.is_set() {
            self.stop.set();
            let inputs = self.flow.nodes[..self.started].iter().filter_map(|node| node.as_input());
            inputs.for_each(|input| input.wake());
        }
    }

    /// Returns when the messages in flight have finished.
    pub fn stop(self) {
        self.signal();
        self.handles.into_iter().for_each(|thread| _ = thread.join());
        self.flow.nodes[..self.started].iter().rev().for_each(|node| node.stop());
    }
}

fn run(at: NodeHandle, stop: Arc<Stop>, idle_at: &AtomicU64) {
    let (flow, index) = (at.flow.clone(), at.index);
    let Some(input) = flow.nodes[index].as_input() else { return };
    let (mut instance, mut outage) = (Instance::new(at, stop), None);
    while !instance.stop.is_set() {
        let Err(exception) = poll_until_stopped(input, &mut instance, idle_at, &mut outage) else { break };
        flow.log_exception(index, "the input cannot be read", &exception);
        if flow.server.until_idle {
            flow.server.activity.broken_sources.fetch_add(1, SeqCst);
            break;
        }
        let Outage { wait, .. } = outage.get_or_insert_with(|| Outage::begin(&flow));
        instance.stop.sleep(*wait);
        *wait = BACK_OFF.1.min(*wait * 2);
    }
}

fn poll_until_stopped(
    input: &dyn Input,
    instance: &mut Instance,
    idle_at: &AtomicU64,
    outage: &mut Option<Outage>,
) -> Result<()> {
    let server = instance.at.flow.server.clone();
    let mut source = input.open(instance)?;
    while !instance.stop.is_set() {
        let epoch = server.activity.epoch.load(SeqCst);
        match source.poll(instance)? {
            Poll::Idle => idle_at.store(epoch, SeqCst),
            Poll::Busy if server.until_idle => _ = server.activity.epoch.fetch_add(1, SeqCst),
            Poll::Busy => {}
        }
        *outage = None;
    }
    source.close(instance);
    Ok(())
}

/// Lasts while one thread cannot read its input.
struct Outage<'a> {
    flow: &'a Flow,
    wait: Duration,
}

impl<'a> Outage<'a> {
    fn begin(flow: &'a Flow) -> Self {
        flow.broken_inputs.fetch_add(1, SeqCst);
        Self { flow, wait: BACK_OFF.0 }
    }
}

impl Drop for Outage<'_> {
    fn drop(&mut self) {
        self.flow.broken_inputs.fetch_sub(1, SeqCst);
    }
}

/// A server is idle when every source has found nothing in a poll that began after the last work ended.
#[derive(Default)]
pub struct Activity {
    /// Goes up whenever work ends.
    epoch: AtomicU64,
    in_flight: AtomicUsize,
    /// For each thread, the epoch at the start of its last idle poll.
    sources: Mutex<Vec<Weak<AtomicU64>>>,
    pub broken_sources: AtomicUsize,
}

pub struct Busy<'a>(&'a Activity);

impl Activity {
    pub fn begin(&self) -> Busy<'_> {
        self.in_flight.fetch_add(1, SeqCst);
        Busy(self)
    }

    fn add_source(&self) -> Arc<AtomicU64> {
        let idle_at = Arc::new(AtomicU64::new(u64::MAX));
        let mut sources = locked(&self.sources);
        sources.retain(|source| source.strong_count() > 0);
        sources.push(Arc::downgrade(&idle_at));
        idle_at
    }

    pub fn is_idle(&self) -> bool {
        let epoch = self.epoch.load(SeqCst);
        let all_idle = locked(&self.sources).iter().filter_map(Weak::upgrade).all(|at| at.load(SeqCst) == epoch);
        all_idle && self.in_flight.load(SeqCst) == 0 && self.epoch.load(SeqCst) == epoch
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.epoch.fetch_add(1, SeqCst);
        self.0.in_flight.fetch_sub(1, SeqCst);
    }
}
