//! The world around code under test: it keeps what is sent and logged, answers with stubs, and enforces the limits.

use std::time::{Duration, Instant};

use esql_flow::Outlet;
use esql_flow::database::Session;
use esql_flow::engine::{Harness, NodeModel, Role};
use esql_flow::report::log_line;
use esql_interp::{DatabaseReply, DatabaseRequest, Destination, LogEntry, Observation, RoutineCall, Vm};
use esql_runtime::message::Assembly;
use esql_runtime::tree::Tree;
use esql_runtime::{Exception, ExceptionKind, Result, Value};

use super::case::Case;
use super::field::Field;
use super::flow::{NodeStub, Parsing};
use super::input::receive;
use super::outcome::{Outcome, Sent};
use super::programs::Compiled;
use super::stubs::Answering;
use super::{Settings, driver};
use crate::observe::{Coverage, Tracer};

/// The clock is read once in so many statements.
const STATEMENTS_PER_CHECK: u32 = 256;
/// A runaway loop must not fill the memory before its time is up.
const KEPT_BYTES: usize = 256 << 20;
const TRACE_BYTES: usize = 4 << 20;

/// What the module's terminals are wired to.
pub struct Probe<'a> {
    case: &'a Case,
    /// For each of its stubs for nodes.
    node_calls: Vec<i64>,
    pub outcome: Outcome,
    stubs: Answering<'a>,
    fixture: Option<Session>,
    kept: usize,
    limit: Option<(Instant, Duration)>,
    statements: u32,
    coverage: Option<(&'a mut Coverage, &'a Compiled)>,
    tracer: Option<(Tracer, &'a mut String)>,
}

impl<'a> Probe<'a> {
    pub fn new(
        case: &'a Case,
        settings: Settings,
        coverage: Option<(&'a mut Coverage, &'a Compiled)>,
        trace: &'a mut String,
    ) -> Result<Self, String> {
        Ok(Self {
            case,
            node_calls: vec![0; case.node_stubs.len()],
            outcome: Outcome::default(),
            stubs: Answering::new(&case.stubs),
            fixture: super::fixture::open(&case.database)?,
            kept: 0,
            limit: case.timeout.or(settings.timeout).map(|limit| (Instant::now(), limit)),
            statements: 0,
            coverage,
            tracer: settings.trace.then(|| (Tracer::default(), trace)),
        })
    }

    /// Ends the transaction, and checks the calls that the stubs got.
    pub fn finish(mut self, mut ran: Result<()>) -> Outcome {
        let mut complaints = self.stubs.complaints();
        for (stub, calls) in self.case.node_stubs.iter().zip(self.node_calls) {
            let wanted = stub.calls.filter(|wanted| *wanted != calls);
            complaints
                .extend(wanted.map(|wanted| format!("the stub for {} got {calls} calls, not {wanted}", stub.node)));
        }
        if let Some(fixture) = &mut self.fixture {
            ran = fixture.finish(ran);
            complaints.extend(self.case.expected.rows.iter().filter_map(|rows| rows.complaint(fixture)));
        }
        Outcome { exception: ran.err(), complaints, ..self.outcome }
    }

    fn keep(&mut self, tree: &mut Tree, terminal: String, message: Assembly) -> Result<()> {
        let sent = Sent::take(tree, terminal, message, &self.case.expected)?;
        self.kept += size_of::<Sent>() + sent.recording.len() + sent.body.as_ref().map_or(0, |body| body.bytes.len());
        self.outcome.sent.push(sent);
        Ok(())
    }

    fn stop(&mut self, why: String) -> Result<()> {
        self.outcome.was_stopped = true;
        Err(Exception::new(ExceptionKind::Fatal, 2111, why))
    }

    fn trace(&mut self, write: impl FnOnce(&mut Tracer, &mut String)) {
        if let Some((tracer, text)) = &mut self.tracer {
            write(tracer, text);
            if text.len() > TRACE_BYTES {
                text.push_str("(the trace of a test ends at 4 MiB)\n");
                self.tracer = None;
            }
        }
    }
}

impl Outlet for Probe<'_> {
    fn send(&mut self, tree: &mut Tree, destination: &Destination, message: Assembly) -> Result<()> {
        self.trace(|tracer, text| tracer.propagated(destination, text));
        let terminal = match destination {
            Destination::Terminal(terminal) => terminal.name().to_owned(),
            Destination::Label(label) => format!("label.{label}"),
        };
        self.keep(tree, terminal, message)
    }

    fn log(&mut self, entry: LogEntry) {
        match &entry.message.inserts[..] {
            [value] if entry.message.catalog == driver::CATALOG => self.outcome.value = Some(value.clone()),
            [Value::Character(name), value] if entry.message.catalog == driver::CATALOG => {
                self.outcome.args.push(Field { name: name.clone(), value: value.clone(), ..Field::default() });
            }
            _ => {
                let line = log_line(&entry);
                self.kept += line.len();
                self.outcome.log.push(line);
            }
        }
    }

    fn database(&mut self, request: DatabaseRequest) -> Result<DatabaseReply> {
        self.stubs.database(request, self.fixture.as_mut())
    }

    fn call_routine(&mut self, _: &mut Tree, call: RoutineCall) -> Result<Value> {
        self.stubs.call_routine(call, self.case.class_path.as_deref().map(super::fixture::java))
    }

    fn observe(&mut self, vm: &mut Vm, observation: Observation) -> Result<()> {
        if let Some((coverage, compiled)) = &mut self.coverage {
            coverage.count(&observation, compiled.files());
        }
        self.trace(|tracer, text| tracer.observe(&mut vm.tree, &observation, text));
        self.statements = self.statements.wrapping_add(1);
        match self.limit {
            _ if self.kept > KEPT_BYTES => {
                self.stop("the test was stopped here, with over 256 MiB of messages and log".into())
            }
            Some((start, limit)) if self.statements.is_multiple_of(STATEMENTS_PER_CHECK) && start.elapsed() > limit => {
                self.stop(format!("the test was stopped here after {limit:?}; `timeout` gives it more seconds"))
            }
            _ => Ok(()),
        }
    }
}

impl Harness for Probe<'_> {
    fn answer(&mut self, tree: &mut Tree, node: &NodeModel, role: Role, input: Assembly) -> Result<(String, Assembly)> {
        let (case, name) = (self.case, format!("node.{}", node.label));
        if role == Role::Output || case.expected.terminals.iter().any(|terminal| terminal.name == name) {
            self.keep(tree, name, input)?;
        }
        // Stubs for one node take turns, each for its `calls`.
        let own = || (0..case.node_stubs.len()).filter(|&place| case.node_stubs[place].node == node.label);
        let is_due = |&place: &usize| case.node_stubs[place].calls.is_none_or(|calls| self.node_calls[place] < calls);
        let Some(place) = own().find(is_due).or(own().next_back()) else {
            if role != Role::Output {
                self.stop(format!("no stub answers the node '{}'", node.label))?;
            }
            return Ok(("out".into(), input));
        };
        self.node_calls[place] += 1;
        let NodeStub { terminal, reply, error, .. } = &case.node_stubs[place];
        if let Some(text) = error {
            return Err(Exception::recoverable(3162, text));
        }
        let usual = Parsing::of(node);
        let received = receive(reply, case.now, usual, tree).or_else(|why| self.stop(why).map(|()| Ok(input)))??;
        let root = if reply.body.is_none() && reply.headers.is_empty() { input.root } else { received.root };
        tree.copy(received.local_environment, input.local_environment)?;
        Field::set_all(&reply.local_environment, tree, received.local_environment)?;
        Ok((terminal.clone(), Assembly { root, local_environment: received.local_environment, ..input }))
    }
}
