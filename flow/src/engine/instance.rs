//! One thread's instance of a flow, and the transaction around each input message.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use esql_interp::Vm;
use esql_runtime::domain::{BitStream, DomainId, Options};
use esql_runtime::message::{Assembly, Properties};
use esql_runtime::source::Source;
use esql_runtime::tree::Position;
use esql_runtime::{CodePage, Exception, ExceptionKind, Result};

use super::context::stack_address;
use super::{Context, Entry, Exit, Flow, NodeHandle, Stop, Worker};
use crate::statistics::Meter;
use crate::{InputFormat, user_trace};

/// The longest wait for work under `--until-idle`.
const BRIEFLY: Duration = Duration::from_millis(20);

/// It stays on the thread that made it, which needs [`esql_interp::STACK_SIZE`].
pub struct Instance {
    /// The input node.
    pub at: NodeHandle,
    /// Set when the flow is to stop.
    pub stop: Arc<Stop>,
    pub worker: Worker,
    vm: Vm,
    is_traced: bool,
}

/// A message that has reached an input node.
pub struct Arrival<'a> {
    pub domain: DomainId,
    pub options: &'a Options,
    /// Their CCSID and Encoding say how the body is read.
    pub properties: Properties,
    pub body: Option<Source>,
    /// Out, or such as End of Data.
    pub exit: Exit,
    /// A reason to send the message straight to Failure, such as its backout count.
    pub fault: Option<Box<Exception>>,
}

impl<'a> Arrival<'a> {
    pub fn new(format: &'a InputFormat, body: Option<Source>) -> Self {
        let (domain, properties) = (format.domain, format.properties.clone());
        Self { domain, options: &format.options, properties, body, exit: Exit::OUT, fault: None }
    }
}

impl Instance {
    pub fn new(at: NodeHandle, stop: Arc<Stop>) -> Self {
        let mut worker = Worker::new(&at.flow.server);
        worker.meter = at.flow.statistics.as_ref().map(Meter::new);
        Self { vm: new_vm(&at.flow, &worker), worker, at, stop, is_traced: false }
    }

    /// Runs one message through the flow, in one transaction, by IBM's rules ("Managing errors in the input node").
    /// An error means that the transaction was rolled back, and has been logged.
    ///
    /// `prepare` is given the message when it has only Properties. It adds headers, fills LocalEnvironment and enlists
    /// resources. A body that cannot be parsed here goes to Failure as a BLOB.
    pub fn process(
        &mut self,
        arrival: Arrival,
        prepare: impl FnOnce(&mut Context, Assembly) -> Result<()>,
    ) -> Result<()> {
        self.transact(arrival.body.as_ref().map_or(0, Source::len), |context| {
            let message = Assembly::new(&mut context.vm.tree);
            message.pin(&mut context.vm.tree);
            arrival.properties.add_to(&mut context.vm.tree, message.root);
            let prepared = prepare(context, message);
            let parsed = arrival.add_body(context, message);
            match arrival.fault.map_or(prepared.and(parsed), Err) {
                Ok(()) => context.propagate_and_catch(arrival.exit, message),
                Err(exception) => context.fail(message, exception),
            }
        })
    }

    /// Runs `work` as the input node, on an empty tree, and then commits; or, if it fails, rolls back and logs that.
    /// `process` is built on it. `size` is that of the input message, in bytes.
    pub fn transact<T>(&mut self, size: u64, work: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
        if self.at.flow.is_traced.load(Ordering::Relaxed) != self.is_traced {
            self.switch_trace();
        }
        if let Some(meter) = &mut self.worker.meter {
            meter.begin_message();
        }
        let NodeHandle { flow, index } = &self.at;
        let _busy = flow.server.until_idle.then(|| flow.server.activity.begin());
        tracing::trace!(flow = flow.key, size, "a message has arrived");
        (self.worker.depth, self.worker.stack_base) = (0, stack_address());
        let mut context =
            Context { vm: &mut self.vm, worker: &mut self.worker, harness: None, flow, node: *index, entry: Entry::IN };
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut context))).unwrap_or_else(|_| {
            self.vm = new_vm(flow, &self.worker);
            Err(Exception::new(ExceptionKind::Fatal, 2111, "an internal error stopped the message"))
        });
        // The trees may hold the input open, which its owner is about to move or delete.
        self.vm.reset();
        let outcome = self.worker.finish(outcome);
        if let Some(meter) = &mut self.worker.meter {
            meter.end_message(*index, size, outcome.is_ok(), self.vm.tree.stats().peak_fields);
        }
        outcome.inspect_err(|exception| flow.log_exception(*index, "the message was rolled back", exception))
    }

    #[cold]
    fn switch_trace(&mut self) {
        let flow = &self.at.flow;
        self.is_traced = !self.is_traced;
        let describer = flow.server.new_describer.filter(|_| self.is_traced);
        self.worker.tracer = describer.map(|new| user_trace::Tracer::new(new(), &flow.server.settings));
        user_trace::set_traced(self.is_traced.then_some(&flow.key));
        // What a machine has cached belongs to the program that it ran.
        self.vm = new_vm(flow, &self.worker);
    }

    /// How long a source that would like to wait for `wanted` may do so.
    pub fn patience(&self, wanted: Duration) -> Duration {
        if self.at.flow.server.until_idle { wanted.min(BRIEFLY) } else { wanted }
    }

    /// Waits for [`Instance::patience`], or until the flow stops.
    pub fn wait(&self, wanted: Duration) {
        self.stop.sleep(self.patience(wanted));
    }
}

fn new_vm(flow: &Flow, worker: &Worker) -> Vm {
    let mut vm = flow.new_vm();
    if let Some(meter) = &worker.meter {
        vm.tree.watch_parsers(meter.tally.clone());
    }
    vm
}

impl Arrival<'_> {
    fn add_body(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let Some(source) = &self.body else { return Ok(()) };
        let tree = &mut context.vm.tree;
        let bit_stream = |code_page| BitStream { source: source.clone(), code_page };
        let code_page = match self.domain {
            DomainId::BLOB => Ok(CodePage::UTF8),
            _ => CodePage::new(self.properties.ccsid, self.properties.encoding),
        };
        let (body, outcome) = match code_page.and_then(|it| {
            tree.parse_with_encoding(self.domain, bit_stream(Some(it)), self.properties.encoding, self.options)
        }) {
            Ok(body) => (body, Ok(())),
            Err(exception) => (tree.parse(DomainId::BLOB, bit_stream(None), &Options::default())?, Err(exception)),
        };
        tree.insert(body, message.root, Position::LastChild).and(outcome)
    }
}
