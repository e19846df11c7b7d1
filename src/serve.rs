//! `esql serve`: runs the flows of applications until it is told to stop.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use esql_flow::engine::{Deployments, Lack, Server};
use esql_flow::load::{self, Loaded};
use esql_flow::report::Reporter;
use esql_flow::settings::{DEFAULT_DATA, Settings};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::failure::Failure;

/// The environment variable that chooses what is logged.
const LOG_LEVEL: &str = "ESQL_LOG";

/// Runs the message flows of applications.
#[derive(clap::Args)]
pub struct Arguments {
    /// A project, a folder of projects, a .bar file or one flow's file
    #[arg(value_name = "APP", required = true)]
    paths: Vec<PathBuf>,
    /// The settings [default: ./esql.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where queues and timers are kept
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DATA)]
    data: PathBuf,
    /// The port that HTTP flows listen on [default: 7800]
    #[arg(long, value_name = "N")]
    http_port: Option<u16>,
    /// Process what is waiting, and exit
    #[arg(long)]
    until_idle: bool,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    start_logging("info")?;
    let settings = Settings::load(arguments.config.as_deref()).map_err(Failure::Usage)?;
    let mut server = Server::new(settings).map_err(Failure::Usage)?;
    (server.data, server.http_port, server.until_idle) = (arguments.data, arguments.http_port, arguments.until_idle);
    let deployments = Arc::new(Deployments::new(Arc::new(server)));
    let stop = stop_on_signal()?;
    let flows = load::open(&arguments.paths, &deployments.server)?;
    if flows.is_empty() {
        return Err(Failure::Usage("no message flow was found: a .msgflow, or a .flow.toml".into()));
    }
    warn_of_unused_overrides(&deployments.server.settings, &flows);
    let outcome = deploy_all(&deployments, flows);
    while outcome.is_ok() && !stop.load(Ordering::SeqCst) && !(arguments.until_idle && deployments.is_idle()) {
        std::thread::sleep(Duration::from_millis(if arguments.until_idle { 5 } else { 50 }));
    }
    deployments.shut_down();
    if deployments.has_broken_input() { Err(Failure::Run) } else { outcome }
}

/// It is no error, as one file of settings may serve several applications.
fn warn_of_unused_overrides(settings: &Settings, flows: &[Loaded]) {
    let is_loaded =
        |name: &str| flows.iter().any(|loaded| loaded.model.name == name || loaded.model.subflows.contains(name));
    for uri in settings.overrides.keys().filter(|uri| !uri.split_once('#').is_some_and(|(flow, _)| is_loaded(flow))) {
        tracing::warn!("the override {uri} has no effect, as it names none of these flows");
    }
}

/// Fails only if no flow starts.
fn deploy_all(deployments: &Deployments, flows: Vec<Loaded>) -> Result<(), Failure> {
    let (count, mut failure) = (flows.len(), Failure::Source);
    for Loaded { model, flow } in flows {
        let name = format!("{}/{}", model.application, model.name);
        if deployments.list().iter().any(|known| known.flow.key() == name) {
            tracing::error!(flow = name, "refused: {} has the name of a flow that has started", model.file);
            continue;
        }
        match flow.map(|flow| deployments.deploy(flow)) {
            Ok(Ok(())) => {}
            Ok(Err(exception)) => {
                tracing::error!(flow = name, "cannot start: {}", exception.root_cause().text);
                failure = Failure::Run;
            }
            Err(lacks) => tracing::error!(flow = name, "refused:{}", lacks.iter().map(explain).collect::<String>()),
        }
    }
    let started = deployments.list().len();
    tracing::info!("{started} of {count} flows are running");
    if started == 0 { Err(failure) } else { Ok(()) }
}

fn explain(lack: &Lack) -> String {
    let drawn = lack.diagnostics.iter().map(|diagnostic| Reporter { colour: false }.diagnostic(diagnostic));
    format!("\n  {lack}\n{}", drawn.collect::<String>()).trim_end().to_owned()
}

/// The first signal lets the messages in flight finish. A second ends the process, which rolls them back.
fn stop_on_signal() -> Result<Arc<AtomicBool>, Failure> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, 1, stop.clone())?;
        flag::register(signal, stop.clone())?;
    }
    Ok(stop)
}

pub fn start_logging(default: &str) -> Result<(), Failure> {
    let filter = std::env::var(LOG_LEVEL).unwrap_or_else(|_| default.into());
    let filter: Targets = filter.parse().map_err(|error| Failure::Usage(format!("{LOG_LEVEL}: {error}")))?;
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    tracing_subscriber::registry().with(lines.with_ansi(false)).with(filter).init();
    Ok(())
}
