//! Running one test's module on a machine of its own, with time and chance fixed.

use std::cell::Cell;
use std::time::{Duration, Instant};

use chrono::NaiveDateTime;
use esql_flow::database::Session;
use esql_flow::engine::{Harness, NodeModel, Role};
use esql_flow::report::log_line;
use esql_flow::sources::about;
use esql_flow::{InputFormat, Outlet, SingleNode, mxml};
use esql_interp::{DatabaseReply, DatabaseRequest, Destination, LogEntry, Observation, RoutineCall, Vm};
use esql_runtime::domain::{DomainId, Options, Output};
use esql_runtime::message::{Assembly, Properties};
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{Bytes, CodePage, Exception, ExceptionKind, Result, Value, headers};
use esql_stdlib::{Clock, Context};

use super::case::{Case, Expected, Form, Input};
use super::field::Field;
use super::flow::{NodeStub, Parsing, UnderTest};
use super::programs::Compiled;
use super::stubs::Answering;
use super::{Settings, driver};
use crate::observe::{Coverage, Tracer};

/// The clock is read once in so many statements.
const STATEMENTS_PER_CHECK: u32 = 256;
/// A runaway loop must not fill the memory before its time is up.
const KEPT_BYTES: usize = 256 << 20;
const TRACE_BYTES: usize = 4 << 20;

/// Everything that a test can expect something of.
#[derive(Default)]
pub struct Outcome {
    pub sent: Vec<Sent>,
    /// That of an expression or routine, cast to CHARACTER.
    pub value: Option<Value>,
    pub args: Vec<Field>,
    pub environment: Vec<Field>,
    pub log: Vec<String>,
    /// What went wrong with the calls to stubs.
    pub complaints: Vec<String>,
    pub exception: Option<Box<Exception>>,
    /// The run was stopped by one of the runner's limits, which no test can expect.
    pub was_stopped: bool,
}

/// A propagated message. Only the parts that the test looks at are kept, as taking them parses the whole message.
pub struct Sent {
    /// `out1`, `label.NAME` or `node.LABEL`.
    pub terminal: String,
    pub body: Option<Body>,
    /// The children of Root, LocalEnvironment, Environment and ExceptionList.
    pub trees: [Vec<Field>; 4],
    pub recording: String,
}

pub struct Body {
    pub bytes: Vec<u8>,
    pub domain: DomainId,
    pub code_page: CodePage,
    pub is_text: bool,
}

pub fn execute(
    case: &Case,
    compiled: &Compiled,
    settings: Settings,
    coverage: Option<&mut Coverage>,
    trace: &mut String,
) -> Result<Outcome, String> {
    check_externals(case, compiled)?;
    let runs = compiled.flow().map_or_else(|| deploy(case, compiled).map(Runs::Module), |flow| Ok(Runs::Flow(flow)))?;
    let mut vm = Vm::default();
    vm.context = Context::new(Box::new(FixedClock(Cell::new(case.now))));
    vm.context.set_zone(case.zone.clone());
    vm.context.seed(case.seed);
    vm.tree.models = compiled.models();
    let usual = compiled.flow().map(UnderTest::parsing).unwrap_or_default();
    let input = receive(&case.input, case.now, usual, &mut vm.tree)?;
    let mut probe = Probe {
        case,
        node_calls: vec![0; case.node_stubs.len()],
        outcome: Outcome::default(),
        stubs: Answering::new(&case.stubs),
        fixture: super::fixture::open(&case.database)?,
        kept: 0,
        limit: case.timeout.or(settings.timeout).map(|limit| (Instant::now(), limit)),
        statements: 0,
        coverage: coverage.map(|coverage| (coverage, compiled)),
        tracer: settings.trace.then(|| (Tracer::default(), trace)),
    };
    let mut ran = input.and_then(|input| {
        input.pin(&mut vm.tree);
        let ran = match &runs {
            Runs::Module(node) => node.process(&mut vm, input, &mut probe),
            Runs::Flow(UnderTest { flow, input: at }) => flow.inject(*at, &mut vm, input, &mut probe),
        };
        if !case.expected.environment.is_empty() {
            probe.outcome.environment = Field::children_of(&mut vm.tree, input.environment)?;
        }
        ran
    });
    let mut complaints = probe.stubs.complaints();
    for (stub, calls) in case.node_stubs.iter().zip(probe.node_calls) {
        let wanted = stub.calls.filter(|wanted| *wanted != calls);
        complaints.extend(wanted.map(|wanted| format!("the stub for {} got {calls} calls, not {wanted}", stub.node)));
    }
    if let Some(fixture) = &mut probe.fixture {
        ran = fixture.finish(ran);
        complaints.extend(case.expected.rows.iter().filter_map(|rows| rows.complaint(fixture)));
    }
    Ok(Outcome { exception: ran.err(), complaints, ..probe.outcome })
}

enum Runs<'p> {
    Module(SingleNode<'p>),
    Flow(&'p UnderTest),
}

fn check_externals(case: &Case, compiled: &Compiled) -> Result<(), String> {
    let is_declared = |name: &str| compiled.program().externals().any(|external| external.name == name);
    match case.subject.externals.iter().find(|(name, _)| !is_declared(name)) {
        Some((name, _)) => Err(format!("externals.{name}: the sources declare no EXTERNAL variable with that name")),
        None => Ok(()),
    }
}

fn deploy<'p>(case: &Case, compiled: &'p Compiled) -> Result<SingleNode<'p>, String> {
    let (subject, program) = (&case.subject, compiled.program());
    let mut node = SingleNode::new(program, compiled.module()?);
    node.mode = subject.mode.unwrap_or(node.mode);
    node.externals.extend(subject.externals.iter().cloned());
    match node.missing_externals().first().map(|external| &external.name) {
        Some(name) => Err(format!("the EXTERNAL variable {name} has no default; set `externals.{name}`")),
        None => Ok(node),
    }
}

/// A fault in the body is an exception that the test may expect. One in a file is not.
fn receive(input: &Input, now: NaiveDateTime, mut usual: Parsing, tree: &mut Tree) -> Result<Result<Assembly>, String> {
    if let Some(message) = &input.message {
        (usual.domain, usual.options.message_type) = (Some(DomainId::DFDL), message.as_str().into());
    }
    usual.options.encoding = input.encoding.unwrap_or(0);
    let (mut domain, mut code_page) = (input.domain.or(usual.domain), input.code_page);
    let bytes = match input.body.as_ref().map(|body| &body.form) {
        None | Some(Form::Like(_)) => None,
        Some(Form::Hex(bytes)) => Some(bytes.clone()),
        Some(Form::File(path)) => {
            domain = domain.or_else(|| InputFormat::domain_of_file(path));
            Some(std::fs::read(path).map_err(|error| about(path, error).to_string())?)
        }
        Some(Form::Text(text)) => {
            let mut bytes = Vec::new();
            let encoded = code_page.get_or_insert(CodePage::UTF8).encode(text, &mut bytes);
            encoded.map_err(|error| format!("input: {}", error.root_cause().text))?;
            Some(bytes)
        }
    };
    let assembly = match (bytes.map(Bytes::from), input.body.as_ref().and_then(|body| body.recording())) {
        (Some(bytes), Some(path)) => {
            let recording = mxml::read(tree, bytes.into());
            Ok(recording.map_err(|error| format!("{}: {}", path.display(), error.root_cause().text))?.assembly)
        }
        (Some(bytes), None) => InputFormat::new(domain, code_page, &bytes).and_then(|mut format| {
            format.properties.creation_time = now;
            format.with_options(usual.options).receive(tree, bytes.into())
        }),
        (None, _) => {
            let assembly = Assembly::new(tree);
            let ccsid = code_page.unwrap_or(CodePage::UTF8).ccsid();
            Properties { creation_time: now, ccsid, ..Properties::default() }.add_to(tree, assembly.root);
            Ok(assembly)
        }
    };
    if let Ok(assembly) = assembly {
        let refuse = |key: &str, error: Box<Exception>| format!("{key}: {}", error.root_cause().text);
        set_headers(input, now, tree, assembly.root).map_err(|error| refuse("headers", error))?;
        let set = Field::set_all(&input.local_environment, tree, assembly.local_environment);
        set.and_then(|()| Field::set_all(&input.environment, tree, assembly.environment))
            .map_err(|error| refuse("environment", error))?;
        Field::set_all(&input.exception_list, tree, assembly.exception_list)
            .map_err(|error| refuse("exception_list", error))?;
    }
    Ok(assembly)
}

/// A header that is not there yet starts with its defaults, as a transport would give it.
fn set_headers(input: &Input, now: NaiveDateTime, tree: &mut Tree, root: NodeId) -> Result<()> {
    if input.headers.is_empty() {
        return Ok(());
    }
    let ccsid = input.code_page.unwrap_or(CodePage::UTF8).ccsid();
    let properties = Properties { creation_time: now, ccsid, ..Properties::default() };
    mxml::before_body(tree, root, |tree| {
        for domain in input.headers.iter().filter_map(|header| DomainId::from_name(&header.name).ok()) {
            if tree.child_named(root, domain.name())?.is_none() {
                headers::add(tree, root, domain, &properties)?;
            }
        }
        Field::set_all(&input.headers, tree, root)
    })
}

/// Only SLEEP moves it, and at once.
struct FixedClock(Cell<NaiveDateTime>);

impl Clock for FixedClock {
    fn now(&self) -> NaiveDateTime {
        self.0.get()
    }

    fn sleep(&self, duration: Duration) -> bool {
        let later = chrono::TimeDelta::from_std(duration).ok().and_then(|by| self.now().checked_add_signed(by));
        later.map(|later| self.0.set(later)).is_some()
    }
}

/// What the module's terminals are wired to.
struct Probe<'a> {
    case: &'a Case,
    /// For each of its stubs for nodes.
    node_calls: Vec<i64>,
    outcome: Outcome,
    stubs: Answering<'a>,
    fixture: Option<Session>,
    kept: usize,
    limit: Option<(Instant, Duration)>,
    statements: u32,
    coverage: Option<(&'a mut Coverage, &'a Compiled)>,
    tracer: Option<(Tracer, &'a mut String)>,
}

impl Probe<'_> {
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

impl Sent {
    pub fn take(tree: &mut Tree, terminal: String, message: Assembly, expected: &Expected) -> Result<Self> {
        let own =
            || expected.terminals.iter().filter(|wanted| wanted.name == terminal).flat_map(|wanted| &wanted.messages);
        let is_recorded =
            |wanted: &super::case::Message| wanted.body.as_ref().is_some_and(|body| body.recording().is_some());
        let wants_recording = own().any(is_recorded);
        let mut trees: [Vec<Field>; 4] = Default::default();
        let roots = mxml::trees(message).map(|(_, root)| root);
        let wanted = [
            own().any(|wanted| !wanted.headers.is_empty()),
            own().any(|wanted| !wanted.local_environment.is_empty()),
            false,
            false,
        ];
        for ((fields, root), is_wanted) in trees.iter_mut().zip(roots).zip(wanted) {
            if is_wanted || wants_recording {
                *fields = Field::children_of(tree, root)?;
            }
        }
        let recording = if wants_recording { mxml::write(tree, message)? } else { String::new() };
        // A recording can hold a body that cannot be written.
        let wants_body = expected.want.is_some() || !wants_recording || !own().all(is_recorded);
        let body = if wants_body { Body::of(tree, message)? } else { None };
        Ok(Self { terminal, body, trees, recording })
    }
}

impl Body {
    fn of(tree: &mut Tree, message: Assembly) -> Result<Option<Self>> {
        let Some(body) = tree.body_of(message.root)? else { return Ok(None) };
        let (mut bytes, code_page, domain) = (Vec::new(), tree.code_page_of(body)?, tree.domain(body));
        let mut out = Output::new(&mut bytes, None, code_page);
        let written = tree.write(body, &Options::default(), &mut out);
        out.finish(written)?;
        Ok(Some(Self { bytes, domain, code_page, is_text: domain.parser()?.is_text() }))
    }
}
