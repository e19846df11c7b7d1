//! Where the log goes: to standard error, and to the journal that the administration API reads.

use std::sync::Arc;

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::admin::Journal;
use crate::failure::Failure;

/// The environment variable that chooses what goes to standard error.
const LOG_LEVEL: &str = "ESQL_LOG";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

pub fn start(default: &str, format: LogFormat, journal: Option<Arc<Journal>>) -> Result<(), Failure> {
    let filter = std::env::var(LOG_LEVEL).unwrap_or_else(|_| default.into());
    let filter: Targets = filter.parse().map_err(|error| Failure::Usage(format!("{LOG_LEVEL}: {error}")))?;
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_ansi(false);
    let lines = match format {
        LogFormat::Text => lines.with_target(false).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(lines.with_filter(filter)).with(journal.map(Journal::layer)).init();
    Ok(())
}
