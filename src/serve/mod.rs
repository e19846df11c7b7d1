//! `esql serve`: runs the flows of applications until it is told to stop.
//!
//! Only this command's own thread changes what runs, whether a signal, a saved file or the administration API asks.

mod applications;
mod watch;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use esql::observe::Tracer;
use esql_flow::engine::Server;
use esql_flow::settings::{DEFAULT_DATA, Settings};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

pub use self::applications::{Applications, Outcome, Scope};
use crate::admin::{Admin, Journal};
use crate::failure::Failure;
use crate::logging::{self, LogFormat};

pub const NO_FLOWS: &str = "no message flow was found: a .msgflow, or a .flow.toml";

/// Runs the message flows of applications
#[derive(clap::Args)]
#[command(after_help = "Examples:
  esql serve Orders.bar
  esql serve workspace/ --watch --admin
  esql serve app/ --until-idle")]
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
    /// Processes what is waiting, and exits
    #[arg(long)]
    until_idle: bool,
    /// Redeploys an application whenever one of its files is saved
    #[arg(long, conflicts_with = "until_idle")]
    watch: bool,
    /// Keeps statistics, and serves the web page, the administration API and metrics
    #[arg(long)]
    admin: bool,
    /// As --admin, on this port [default: 7600]
    #[arg(long, value_name = "N")]
    admin_port: Option<u16>,
    /// Lines to read, or one JSON object a line
    #[arg(long, value_enum, default_value = "text")]
    log_format: LogFormat,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let server = Arc::new(server(&arguments)?);
    let journal = server.keeps_statistics.then(Arc::<Journal>::default);
    logging::start("info", arguments.log_format, journal.clone())?;
    let stop = stop_on_signal()?;
    let applications = Arc::new(Applications::new(arguments.paths, server.clone(), arguments.watch));
    let (sender, changes) = mpsc::channel();
    let admin = journal.map(|journal| Admin::start(&applications, journal, sender.clone())).transpose()?;

    let outcome = match applications.deploy_first() {
        // The next save may put it right.
        Err(Failure::Source | Failure::Run) if arguments.watch => Ok(()),
        outcome => outcome,
    };
    let deployments = &applications.deployments;
    admin.iter().for_each(|admin| admin.set_serving(outcome.is_ok()));
    while outcome.is_ok() && !stop.load(Ordering::SeqCst) && !(arguments.until_idle && deployments.is_idle()) {
        if let Ok(change) = changes.recv_timeout(Duration::from_millis(if arguments.until_idle { 5 } else { 50 })) {
            change.carry_out();
        }
        applications.redeploy_what_is_saved();
    }
    admin.iter().for_each(|admin| admin.set_serving(false));
    deployments.shut_down();
    if deployments.has_broken_input() { Err(Failure::Run) } else { outcome }
}

fn server(arguments: &Arguments) -> Result<Server, Failure> {
    let mut settings = Settings::load(arguments.config.as_deref()).map_err(Failure::Usage)?;
    if arguments.admin || arguments.admin_port.is_some() {
        let admin = settings.admin.get_or_insert_default();
        admin.port = arguments.admin_port.unwrap_or(admin.port);
    }
    let mut server = Server::new(settings).map_err(Failure::Usage)?;
    server.data = arguments.data.clone();
    (server.http_port, server.until_idle) = (arguments.http_port, arguments.until_idle);
    server.keeps_statistics = server.settings.admin.is_some();
    server.new_describer = Some(|| {
        let mut tracer = Tracer::default();
        Box::new(move |vm, observation, lines| tracer.observe(&mut vm.tree, &observation, lines))
    });
    Ok(server)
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
