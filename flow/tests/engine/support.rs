//! A folder of files, and stand-ins for queues that record how each transaction ends.

use std::collections::VecDeque;
use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use esql_flow::InputFormat;
use esql_flow::engine::*;
use esql_flow::load;
use esql_flow::project::Workspace;
use esql_flow::settings::Settings;
use esql_runtime::message::Assembly;
use esql_runtime::{Bytes, Exception, Result};
use tempfile::TempDir;

pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

pub fn server(settings: &str) -> Arc<Server> {
    let mut server = Server::new(Settings::parse(settings, "esql.toml".as_ref()).unwrap()).unwrap();
    server.until_idle = true;
    Arc::new(server)
}

#[derive(Clone, Default)]
pub struct World {
    pub waiting: Arc<Mutex<VecDeque<String>>>,
    pub events: Arc<Mutex<Vec<String>>>,
}

impl World {
    pub fn with(bodies: impl IntoIterator<Item = impl ToString>) -> Self {
        let waiting = bodies.into_iter().map(|body| body.to_string()).collect();
        Self { waiting: Arc::new(Mutex::new(waiting)), ..Self::default() }
    }

    /// Links `F.flow.toml`, whose nodes of the types `Get` and `Put` belong to this world.
    pub fn link(&self, folder: &TempDir, server: &Arc<Server>) -> Arc<Flow> {
        let workspace = Workspace::open(&[folder.path().into()]).unwrap();
        let resources = Resources::new(&workspace, &workspace.projects()[0], Default::default());
        let file = resources.projects[0].file("F.flow.toml").unwrap();
        let (model, lacks) = load::model(&resources.projects, file, &server.settings);
        assert!(lacks.is_empty(), "{lacks:?}");
        let build = |setup: &mut Setup| -> Option<Box<dyn Node>> {
            match setup.node.type_name.as_str() {
                "Get" => Some(Box::new(Get(self.clone(), setup.input_format()))),
                "Put" => Some(Box::new(Put(self.clone(), setup.flag("starts", true)))),
                _ => None,
            }
        };
        Flow::link(model, server, &resources, Some(&build)).unwrap()
    }

    /// Lets the flows finish what is waiting, and gives what happened.
    pub fn finish(&self, deployments: &Deployments) -> Vec<String> {
        while !deployments.is_idle() {
            std::thread::sleep(Duration::from_millis(2));
        }
        deployments.shut_down();
        self.events.lock().unwrap().clone()
    }

    fn enlist(&self, context: &mut Context, phase: Phase, what: String) -> Result<()> {
        let open = || Ok(Work { world: self.clone(), phase, staged: Vec::new() });
        context.worker.enlist(&format!("{phase:?}"), open).map(|work| work.staged.push(what))
    }
}

struct Work {
    world: World,
    phase: Phase,
    staged: Vec<String>,
}

impl Resource for Work {
    fn phase(&self) -> Phase {
        self.phase
    }

    fn commit(&mut self) -> Result<()> {
        if self.phase == Phase::Send && self.staged.iter().any(|what| what.contains("full")) {
            return Err(Exception::recoverable(2667, "the queue is full"));
        }
        self.world.events.lock().unwrap().append(&mut self.staged);
        Ok(())
    }

    fn rollback(&mut self) {
        self.world.events.lock().unwrap().extend(self.staged.drain(..).map(|what| format!("undo {what}")));
    }
}

struct Get(World, InputFormat);

impl Node for Get {
    fn as_input(&self) -> Option<&dyn Input> {
        Some(self)
    }
}

impl Input for Get {
    fn open<'a>(&'a self, _: &mut Instance) -> Result<Box<dyn Source + 'a>> {
        Ok(Box::new(self))
    }
}

impl Source for &Get {
    fn poll(&mut self, instance: &mut Instance) -> Result<Poll> {
        let next = self.0.waiting.lock().unwrap().pop_front();
        let Some(body) = next else {
            instance.wait(Duration::from_millis(1));
            return Ok(Poll::Idle);
        };
        let arrival = Arrival::new(&self.1, Some(Bytes::from(body.as_bytes()).into()));
        _ = instance.process(arrival, |context, _| self.0.enlist(context, Phase::Receive, format!("get {body}")));
        Ok(Poll::Busy)
    }
}

struct Put(World, bool);

impl Node for Put {
    fn start(&self, _: &NodeHandle) -> Result<()> {
        if self.1 { Ok(()) } else { Err(Exception::recoverable(2112, "it does not start")) }
    }

    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let mut body = Vec::new();
        let written = write_body(&mut context.vm.tree, message.root, &Default::default(), &mut body, None)?;
        let (label, domain) = (&context.model().label, written.unwrap().domain.name());
        self.0.enlist(context, Phase::Send, format!("{label} {domain} {}", String::from_utf8_lossy(&body)))?;
        context.propagate(Exit::OUT, message)
    }
}
