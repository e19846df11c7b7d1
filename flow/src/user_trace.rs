//! User trace: what a flow tells its author. It is logged at the debug level, and at the info level for a message that
//! began while its flow's trace was switched on.

use std::cell::RefCell;
use std::fmt::Display;

use esql_interp::{Observation, Vm};
use tracing::Level;

use crate::settings::{Settings, Variable};

const TARGET: &str = "user_trace";
/// A trace shows at least so many characters of a value.
const SURELY_SHOWN: usize = 40;

/// Appends the lines that tell of an observation.
pub type Describer = dyn FnMut(&mut Vm, Observation, &mut String) + Send;

/// Tells of each statement, without the values that hold one of the settings' secrets.
pub(crate) struct Tracer {
    describe: Box<Describer>,
    /// A part of each secret that no quoting changes.
    telltales: Vec<String>,
}

thread_local! {
    /// The key of this thread's flow, while it is traced. A validator that has a fault to tell knows no flow.
    static TRACED: RefCell<Option<String>> = const { RefCell::new(None) };
}

impl Tracer {
    pub fn new(describe: Box<Describer>, settings: &Settings) -> Self {
        let secrets = settings.variables.values().filter(|variable| matches!(variable, Variable::Secret(_)));
        let secrets = secrets.filter_map(|secret| secret.reveal(&settings.folder).ok());
        let telltale = |secret: String| {
            let start = &secret[..secret.floor_char_boundary(SURELY_SHOWN)];
            start.split(|it: char| !it.is_ascii_alphanumeric()).max_by_key(|run| run.len()).unwrap_or_default().into()
        };
        Self { describe, telltales: secrets.filter(|secret| !secret.is_empty()).map(telltale).collect() }
    }

    pub fn observe(&mut self, vm: &mut Vm, observation: Observation, node: &str) {
        let (is_source, mut lines) = (matches!(observation, Observation::Statement { .. }), String::new());
        (self.describe)(vm, observation, &mut lines);
        for line in lines.lines() {
            let is_secret = |text: &str| !is_source && self.telltales.iter().any(|telltale| text.contains(telltale));
            match line.split_once(" = ").filter(|(what, _)| !is_secret(what)) {
                _ if !is_secret(line) => write(None, Some(node), line),
                Some((what, _)) => write(None, Some(node), format_args!("{what} = <secret>")),
                None => write(None, Some(node), "<secret>"),
            }
        }
    }
}

pub(crate) fn set_traced(flow: Option<&str>) {
    TRACED.set(flow.map(String::from));
}

pub(crate) fn is_wanted() -> bool {
    TRACED.with_borrow(Option::is_some) || tracing::enabled!(target: TARGET, Level::DEBUG)
}

pub(crate) fn write(flow: Option<&str>, node: Option<&str>, text: impl Display) {
    TRACED.with_borrow(|traced| match traced {
        Some(flow) => tracing::info!(target: TARGET, flow, node, "{text}"),
        None => tracing::debug!(target: TARGET, flow, node, "{text}"),
    });
}
