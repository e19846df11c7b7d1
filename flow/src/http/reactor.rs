//! Which thread reads and writes the sockets.
//!
//! A flow's thread that has run out of requests drives all the sockets itself, until more have come for it. So under
//! load a request is read, run and answered on one thread, a batch at a time, and no thread is woken. Whenever no one
//! has driven for a tick, a standby thread takes over. So a slow flow holds up no other for longer than two ticks, and
//! a flow may call its own server.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::{Arc, Condvar, Mutex};
use std::task::{Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;
use tokio::time::timeout;

use super::waiting::Caller;
use super::{Request, Response};
use crate::engine::Stop;
use crate::locked;

/// Each tick takes the processor from a flow. So while the standby is not needed, they grow from the first to the second.
const TICK: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(8));
/// How long a flow's thread drives with nothing coming for it.
const LINGER: Duration = Duration::from_millis(10);
/// How long the last replies may take to leave when the server stops.
const LAST_WRITES: Duration = Duration::from_secs(5);
/// How many connections are served before a driver turns to its own requests.
const BATCH: u32 = 1024;

pub struct Reactor {
    pub runtime: Runtime,
    state: Mutex<State>,
    unattended: Condvar,
    standby_dismissed: Notify,
}

#[derive(Default)]
struct State {
    driver: Driver,
    /// Goes up when a driver leaves to run requests.
    batches: u64,
    /// Made while no one drove. The next driver sends them, which takes no system call from inside the runtime.
    replies: Vec<(Caller, Response)>,
    has_stopped: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Driver {
    #[default]
    Nobody,
    Standby,
    Flow,
}

/// The requests that wait for one input node.
#[derive(Default)]
pub struct Inbox {
    queue: Mutex<Queue>,
    arrived: Condvar,
}

#[derive(Default)]
struct Queue {
    requests: VecDeque<Request<Bytes>>,
    /// The thread of this inbox that drives, if one does.
    driver: Option<Waker>,
    sleepers: usize,
    is_closed: bool,
}

impl Reactor {
    pub fn start() -> std::io::Result<Arc<Self>> {
        let runtime = Builder::new_current_thread().enable_all().event_interval(BATCH).build()?;
        let reactor = Arc::new(Self {
            runtime,
            state: Mutex::default(),
            unattended: Condvar::new(),
            standby_dismissed: Notify::new(),
        });
        let standby = reactor.clone();
        std::thread::Builder::new().name("http".into()).spawn(move || standby.stand_by())?;
        Ok(reactor)
    }

    pub fn send(&self, caller: Caller, response: Response) {
        let mut state = locked(&self.state);
        if state.driver == Driver::Nobody {
            state.replies.push((caller, response));
        } else {
            _ = caller.send(response);
        }
    }

    /// Sends what is unsent, and gives `closing` a little time.
    pub fn stop(&self, closing: impl Future<Output = ()>) {
        let mut state = locked(&self.state);
        state.has_stopped = true;
        let replies = std::mem::take(&mut state.replies);
        drop(state);
        self.standby_dismissed.notify_one();
        self.drive(replies, async { _ = timeout(LAST_WRITES, closing).await });
    }

    fn stand_by(&self) {
        let (mut state, mut tick) = (locked(&self.state), TICK.0);
        while !state.has_stopped {
            let batches = state.batches;
            state = self.unattended.wait_timeout(state, tick).unwrap_or_else(|poison| poison.into_inner()).0;
            tick = TICK.1.min(tick + tick / 16);
            if state.driver == Driver::Nobody && state.batches == batches {
                state.driver = Driver::Standby;
                let replies = std::mem::take(&mut state.replies);
                drop(state);
                self.drive(replies, self.standby_dismissed.notified());
                (state, tick) = (locked(&self.state), TICK.0);
            }
        }
    }

    /// Drives until `inbox` has a request, unless another flow's thread is driving.
    fn drive_for(&self, inbox: &Inbox) {
        let mut state = locked(&self.state);
        match std::mem::replace(&mut state.driver, Driver::Flow) {
            Driver::Flow => return,
            Driver::Standby => self.standby_dismissed.notify_one(),
            Driver::Nobody => {}
        }
        let replies = std::mem::take(&mut state.replies);
        drop(state);
        let arrival = poll_fn(|context| {
            let mut queue = locked(&inbox.queue);
            queue.driver = queue.requests.is_empty().then(|| context.waker().clone());
            if queue.driver.is_some() { Poll::Pending } else { Poll::Ready(()) }
        });
        let has_work = self.drive(replies, async { timeout(LINGER, arrival).await.is_ok() });
        locked(&inbox.queue).driver = None;
        let mut state = locked(&self.state);
        state.driver = Driver::Nobody;
        if has_work { state.batches += 1 } else { self.unattended.notify_one() }
    }

    fn drive<T>(&self, replies: Vec<(Caller, Response)>, until: impl Future<Output = T>) -> T {
        self.runtime.block_on(async {
            replies.into_iter().for_each(|(caller, response)| _ = caller.send(response));
            until.await
        })
    }
}

impl Inbox {
    /// The next request. Waits for it for at most `patience`, or until `stop` is set and [`Inbox::wake`] is called.
    pub fn next(&self, listeners: &super::Listeners, patience: Duration, stop: &Stop) -> Option<Request<Bytes>> {
        self.pop().or_else(|| {
            listeners.reactor.drive_for(self);
            let mut queue = locked(&self.queue);
            queue.sleepers += 1;
            let is_idle = |queue: &mut Queue| queue.requests.is_empty() && !stop.is_set();
            let waited = self.arrived.wait_timeout_while(queue, patience, is_idle);
            let mut queue = waited.unwrap_or_else(|poison| poison.into_inner()).0;
            queue.sleepers -= 1;
            queue.requests.pop_front()
        })
    }

    /// Refuses any more requests, and gives those that were waiting.
    pub(super) fn close(&self) -> VecDeque<Request<Bytes>> {
        let mut queue = locked(&self.queue);
        queue.is_closed = true;
        std::mem::take(&mut queue.requests)
    }

    fn pop(&self) -> Option<Request<Bytes>> {
        locked(&self.queue).requests.pop_front()
    }

    pub fn wake(&self) {
        let _queue = locked(&self.queue);
        self.arrived.notify_all();
    }

    /// False if it is closed.
    pub(super) fn push(&self, request: Request<Bytes>) -> bool {
        let mut queue = locked(&self.queue);
        if queue.is_closed {
            return false;
        }
        queue.requests.push_back(request);
        match queue.driver.take() {
            Some(driver) => driver.wake(),
            None if queue.sleepers > 0 => self.arrived.notify_one(),
            None => {}
        }
        true
    }
}
