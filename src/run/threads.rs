//! `--jobs`: each thread takes the next batch and writes a journal of it, and journals are replayed in input order.
//!
//! A thread takes its place in a bounded queue as it takes its batch, so none can run far ahead. After a failure the
//! threads are not waited for: one may be reading a pipe, or running a record that one thread would never have reached.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use super::feed::{Feed, LARGEST_BATCH};
use super::results::Results;
use super::sink::Journal;
use super::worker::Worker;
use super::{Job, Verdict};

/// Batches grow until they take about this long: enough to hide the cost of handing them over.
const BATCH_TIME: Duration = Duration::from_millis(8);
/// How many batches may wait for their turn, for each thread.
const WAITING: usize = 2;

type Turn = Receiver<(Journal, Verdict)>;

pub fn spread(job: &'static Job, feed: Feed, results: &mut Results) -> Verdict {
    let count = usize::from(job.arguments.jobs);
    let (queue, turns) = mpsc::sync_channel(WAITING * count);
    let shared = Arc::new(Mutex::new((feed, queue)));
    let start = |shared: Arc<_>| {
        thread::Builder::new().stack_size(esql_interp::STACK_SIZE).spawn(move || work(Worker::new(job), &shared))
    };
    let threads: Vec<_> = std::iter::repeat_n(shared, count).map(start).collect::<Result<_, _>>()?;
    for turn in turns {
        let (journal, verdict) = turn.recv().expect("a thread has panicked");
        journal.replay(results, |_| true)?;
        if verdict?.is_break() {
            return Ok(Break(()));
        }
        results.flush()?;
    }
    threads.into_iter().for_each(|thread| _ = thread.join().expect("a thread has panicked"));
    Ok(Continue(()))
}

/// Ends when the feed does, or when nothing waits for its journals.
fn work(mut worker: Worker, shared: &Mutex<(Feed, SyncSender<Turn>)>) -> Option<()> {
    let mut most = 1;
    loop {
        let (done, turn) = mpsc::sync_channel(1);
        let batch = {
            let (feed, queue) = &mut *shared.lock().ok()?;
            let batch = feed.next_batch(most)?;
            queue.send(turn).ok()?;
            batch
        };
        let (started, mut journal) = (Instant::now(), Journal::default());
        let verdict = worker.batch(batch, &mut journal);
        most = if started.elapsed() < BATCH_TIME { LARGEST_BATCH.min(most * 2) } else { most.div_ceil(2) };
        let goes_on = matches!(verdict, Ok(Continue(())));
        done.send((journal, verdict)).ok().filter(|()| goes_on)?;
    }
}
