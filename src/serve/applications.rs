//! Deploying the flows that the command line names, and deploying them again from their files.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use esql_flow::engine::{ADMINISTRATION, Deployments, FlowModel, Lack, Server};
use esql_flow::load::{self, Loaded};
use esql_flow::locked;
use esql_flow::report::Reporter;

use super::NO_FLOWS;
use super::watch::Watch;
use crate::failure::Failure;

pub struct Applications {
    paths: Vec<PathBuf>,
    pub deployments: Deployments,
    /// By key, the flows whose latest version is not deployed. An older one may be.
    refusals: Mutex<BTreeMap<String, Arc<Refusal>>>,
    watch: Option<Mutex<Watch>>,
}

pub struct Refusal {
    pub model: FlowModel,
    pub reasons: String,
    /// It lacks nothing, but could not start.
    is_sound: bool,
}

#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Everything,
    Flow(&'a str),
    /// The applications whose files have changed.
    Saved,
}

/// The keys of flows.
#[derive(Default)]
pub struct Outcome {
    pub deployed: Vec<String>,
    pub removed: Vec<String>,
    pub refused: Vec<(String, Arc<Refusal>)>,
}

impl Applications {
    pub fn new(paths: Vec<PathBuf>, server: Arc<Server>, watches: bool) -> Self {
        let watch = watches.then(|| Mutex::new(Watch::new(&paths)));
        Self { paths, deployments: Deployments::new(server), refusals: Mutex::default(), watch }
    }

    /// Fails only if no flow starts.
    pub fn deploy_first(&self) -> Result<(), Failure> {
        let Outcome { deployed, refused, .. } = self.deploy(Scope::Everything)?;
        tracing::info!("{} of {} flows are running", deployed.len(), deployed.len() + refused.len());
        match deployed.len() {
            0 if refused.iter().any(|(_, refusal)| refusal.is_sound) => Err(Failure::Run),
            0 => Err(Failure::Source),
            _ => Ok(()),
        }
    }

    /// Does nothing in a server that does not watch its files.
    pub fn redeploy_what_is_saved(&self) {
        if self.watch.as_ref().is_some_and(|watch| locked(watch).is_due()) {
            match self.deploy(Scope::Saved) {
                Ok(outcome) => tracing::info!(target: ADMINISTRATION, "files have changed: {outcome}"),
                Err(error) => tracing::error!(target: ADMINISTRATION, "nothing is redeployed: {error}"),
            }
        }
    }

    /// Reads the files afresh. A flow whose new version is refused goes on as it was; one whose file has gone stops.
    pub fn deploy(&self, scope: Scope) -> io::Result<Outcome> {
        let mut watch = self.watch.as_ref().filter(|_| !matches!(scope, Scope::Flow(_))).map(locked);
        watch.iter_mut().for_each(|watch| watch.begin_load());
        let (workspace, least) = load::workspace_of(&self.paths)?;
        let flows = load::main_flows(&workspace, least, &self.deployments.server);
        if flows.is_empty() {
            return Err(io::Error::other(NO_FLOWS));
        }
        self.warn_of_unused_overrides(&flows);
        let changed = watch.map_or_default(|mut watch| watch.end_load(&workspace));
        let (mut outcome, mut keys) =
            (Outcome::default(), flows.iter().map(|it| it.model.key()).collect::<HashSet<_>>());
        let is_other = |key: &str| matches!(scope, Scope::Flow(only) if only != key);

        // These go first, as a flow that has been renamed takes over their paths.
        locked(&self.refusals).retain(|key, _| keys.contains(key) || is_other(key));
        for old in self.deployments.list().iter().map(|state| &state.flow.key) {
            if !keys.contains(old) && !is_other(old) && self.deployments.remove(old).is_ok() {
                outcome.removed.push(old.clone());
            }
        }
        for Loaded { model, flow } in flows {
            let key = model.key();
            if is_other(&key) || matches!(scope, Scope::Saved) && !changed.contains(&model.application) {
                continue;
            }
            let is_first = keys.remove(&key);
            let (reasons, is_sound) = match flow.map(|flow| is_first.then(|| self.deployments.deploy(flow))) {
                Ok(Some(Ok(()))) => {
                    locked(&self.refusals).remove(&key);
                    outcome.deployed.push(key);
                    continue;
                }
                Ok(Some(Err(exception))) => (format!("cannot start: {}", exception.root_cause().text), true),
                Ok(None) => (format!("refused: {} has the name of another flow", model.file), false),
                Err(lacks) => (format!("refused:{}", lacks.iter().map(explain).collect::<String>()), false),
            };
            let has_older = is_first && self.deployments.find(&key).is_some();
            let reasons = if has_older {
                format!("the old version stays; the new one {}{reasons}", if is_sound { "" } else { "is " })
            } else {
                reasons
            };
            tracing::error!(target: ADMINISTRATION, flow = key, "{reasons}");
            let refusal = Arc::new(Refusal { model, reasons, is_sound });
            locked(&self.refusals).insert(key.clone(), refusal.clone());
            outcome.refused.push((key, refusal));
        }
        Ok(outcome)
    }

    pub fn refusals(&self) -> BTreeMap<String, Arc<Refusal>> {
        locked(&self.refusals).clone()
    }

    /// It is no error, as one file of settings may serve several applications.
    fn warn_of_unused_overrides(&self, flows: &[Loaded]) {
        let is_loaded = |name: &str| flows.iter().any(|it| it.model.name == name || it.model.subflows.contains(name));
        let overrides = self.deployments.server.settings.overrides.keys();
        for uri in overrides.filter(|uri| !uri.split_once('#').is_some_and(|(flow, _)| is_loaded(flow))) {
            tracing::warn!("the override {uri} has no effect, as it names none of these flows");
        }
    }
}

fn explain(lack: &Lack) -> String {
    let drawn = lack.diagnostics.iter().map(|diagnostic| Reporter { colour: false }.diagnostic(diagnostic));
    format!("\n  {lack}\n{}", drawn.collect::<String>()).trim_end().to_owned()
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} deployed, {} refused, {} removed", self.deployed.len(), self.refused.len(), self.removed.len())
    }
}
