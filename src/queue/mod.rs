//! `esql queue`: puts messages on queues and takes them off, whether or not a server is running.

mod get;
mod put;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use esql_flow::queue::{self, ConnectionProperties, Destination, ID_LEN, Queues, Session};
use esql_flow::settings::{DEFAULT_DATA, Settings};

use crate::failure::Failure;

/// Puts, gets and counts the messages of a queue
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
    /// The settings [default: esql.toml]
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// The folder that holds the embedded queues
    #[arg(long, value_name = "DIR", global = true, default_value = DEFAULT_DATA)]
    data: PathBuf,
    /// One of the queue managers in the settings
    #[arg(long, value_name = "NAME", global = true)]
    queue_manager: Option<String>,
    /// The JMS provider, as the settings name it
    #[arg(long, global = true, value_name = "NAME", conflicts_with = "queue_manager")]
    jms: Option<String>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Puts a file, or standard input, as one message
    Put(put::Arguments),
    /// Removes one message and writes its body; exits with 1 if there is none
    Get(get::Arguments),
    /// Writes the body of each message and a line break, and removes none
    Browse(get::Selection),
    /// Prints the number of messages
    Depth { name: String },
}

/// The bytes of a message id or correlation id.
#[derive(Clone, Default)]
struct Id(Vec<u8>);

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let settings = Settings::load(arguments.config.as_deref()).map_err(Failure::Usage)?;
    let queue_manager = arguments.queue_manager.as_deref().unwrap_or_default();
    let connection = ConnectionProperties { queue_manager, ..ConnectionProperties::default() };
    let queues = Queues::new(&arguments.data, &settings);
    let provider = match &arguments.jms {
        Some(name) if !settings.jms.contains_key(name) => {
            return Err(Failure::Usage(format!("--jms {name}: the settings have no [jms.{name}]")));
        }
        Some(name) => queues.jms_provider(name, "")?,
        None => queues.provider(connection)?,
    };
    let session: &mut dyn Session = &mut *provider.session(true)?;
    match arguments.action {
        Action::Put(arguments) => put::run(session, arguments),
        Action::Get(arguments) => get::run(session, arguments),
        Action::Browse(selection) => get::browse(session, &selection),
        Action::Depth { name } => Ok(writeln!(io::stdout(), "{}", session.depth(&name)?)?),
    }
}

/// Status 1 is kept for a queue that has no message.
impl From<queue::Error> for Failure {
    fn from(error: queue::Error) -> Self {
        Self::Usage(error.text)
    }
}

fn destination(name: &str, is_topic: bool) -> Destination {
    if is_topic { Destination::Topic(name.into()) } else { Destination::queue(name) }
}

fn id(text: &str) -> Result<Id, String> {
    match esql_runtime::domain::from_hex(text) {
        Some(bytes) if bytes.len() == ID_LEN => Ok(Id(bytes)),
        _ if text.len() <= ID_LEN => Ok(Id(text.into())),
        _ => Err(format!("expected {} hexadecimal digits, or text of at most {ID_LEN} bytes", 2 * ID_LEN)),
    }
}

fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or_else(|| "expected a number of seconds".into())
}
