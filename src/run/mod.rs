//! `esql run`: one module over messages from files or standard input.
//!
//! The `feed` cuts inputs into batches of messages. A `worker` runs the module on each, and its `printer` turns what
//! is propagated into events for a `sink`. The last sink is `results`, the only one that writes anything. With
//! `threads`, events reach it through journals, in input order.

mod arguments;
mod debug;
mod feed;
mod printer;
mod progress;
mod results;
mod sink;
mod target;
mod threads;
mod watch;
mod worker;

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Instant;

use esql_flow::SingleNode;
use esql_flow::database::DataSources;
use esql_flow::java::Java;
use esql_interp::{CompileOptions, Shared};

pub use self::arguments::Arguments;
use self::feed::Feed;
use self::progress::Progress;
use self::results::Results;
use self::watch::Watch;
use self::worker::Worker;
use crate::database::Outside;
use crate::failure::Failure;
use crate::program;

/// What the threads of a run share.
struct Job {
    arguments: Arguments,
    node: SingleNode<'static>,
    shared: Arc<Shared>,
    sources: Arc<DataSources>,
    java: Arc<Java>,
    /// Whether each message gets a file of its own.
    writes_files: bool,
    watch: Watch,
}

/// Whether a run may go on. `Break` follows a failure that has been reported.
type Verdict = io::Result<ControlFlow<()>>;

pub fn run(mut arguments: Arguments) -> Result<(), Failure> {
    let started = Instant::now();
    let options = CompileOptions { observed: arguments.profile || arguments.debug, traced: arguments.trace };
    // A failed run does not wait for its threads, so what they use lasts as long as the process.
    let mut schemas = arguments.model.schemas()?;
    let (program, module) = program::load(&arguments.sources, arguments.module.as_deref(), options, &mut schemas)?;
    (arguments.models, arguments.domain) = (schemas.into_models(), arguments.model.domain(arguments.domain));
    arguments.prepare_validation()?;
    let program = Box::leak(Box::new(program));
    let node = program::deploy(program, &program.modules()[module], &arguments.definitions)?;
    arguments.check()?;
    let Outside { sources, data_source, java } = arguments.databases.open(&arguments.sources)?;
    let node = SingleNode { data_source, database_errors: arguments.databases.errors(), ..node };
    let watch = Watch::new(&arguments, started);
    let progress = Progress::start(&arguments.inputs, arguments.output.is_some());
    let mut results = Results::open(&arguments, progress.clone())?;
    let job = Box::leak(Box::new(Job {
        arguments,
        node,
        shared: Arc::default(),
        sources,
        java,
        writes_files: results.writes_files(),
        watch,
    }));
    let feed = Feed::new(&job.arguments, progress);
    let mut worker = None;
    let verdict = match job.arguments.jobs {
        1 => on_this_thread(worker.insert(Worker::new(job)), feed, &mut results),
        _ => threads::spread(job, feed, &mut results),
    };
    let outcome = results.close(verdict);
    _ = io::Write::write_all(&mut io::stderr(), job.watch.report().as_bytes());
    if let Some(worker) = worker.filter(|_| job.arguments.debug && matches!(outcome, Err(Failure::Run))) {
        debug::open_at_exception(worker.into_vm(), &job.arguments)?;
    }
    outcome
}

fn on_this_thread(worker: &mut Worker, mut feed: Feed, results: &mut Results) -> Verdict {
    while let Some(batch) = feed.next_batch(feed::LARGEST_BATCH) {
        if worker.batch(batch, results)?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
        results.flush()?;
    }
    Ok(ControlFlow::Continue(()))
}
