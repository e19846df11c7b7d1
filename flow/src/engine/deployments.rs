//! The flows of a server. They start, stop and are replaced one at a time, and a stop waits for the messages in flight.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use esql_runtime::{Exception, ExceptionKind, Result};

use super::threads::Threads;
use super::{Flow, Server, Stopping, locked};

pub struct Deployments {
    pub server: Arc<Server>,
    /// Held throughout a change, so that a listing need not wait for one.
    changing: Mutex<()>,
    flows: Mutex<Vec<Deployed>>,
}

struct Deployed {
    state: FlowState,
    threads: Option<Threads>,
}

#[derive(Clone)]
pub struct FlowState {
    pub flow: Arc<Flow>,
    pub is_running: bool,
    pub threads: usize,
    /// What has been asked for in place of the flow's own additional instances.
    pub additional_instances: Option<usize>,
}

impl Deployments {
    pub fn new(server: Arc<Server>) -> Self {
        Self { server, changing: Mutex::default(), flows: Mutex::default() }
    }

    pub fn list(&self) -> Vec<FlowState> {
        locked(&self.flows).iter().map(|deployed| deployed.state.clone()).collect()
    }

    /// Starts a flow, in place of any with the same [`Flow::key`]. If it cannot start, the old one goes on.
    pub fn deploy(&self, flow: Arc<Flow>) -> Result<()> {
        let _changing = locked(&self.changing);
        let Ok(old) = self.halt(&flow.key(), Stopping::ToRestart) else { return self.launch(flow, None) };
        self.replace(old, |old| (flow, old.additional_instances))
    }

    /// `key` is a [`Flow::key`].
    pub fn start(&self, key: &str) -> Result<()> {
        let _changing = locked(&self.changing);
        let state = self.with(key, |deployed| deployed.state.clone())?;
        if state.is_running { Ok(()) } else { self.launch(state.flow, state.additional_instances) }
    }

    pub fn stop(&self, key: &str) -> Result<()> {
        let _changing = locked(&self.changing);
        self.halt(key, Stopping::ForGood).map(drop)
    }

    pub fn remove(&self, key: &str) -> Result<()> {
        let _changing = locked(&self.changing);
        self.halt(key, Stopping::ForGood)?;
        locked(&self.flows).retain(|deployed| deployed.state.flow.key() != key);
        Ok(())
    }

    /// A running flow restarts, and keeps its SHARED variables.
    pub fn set_additional_instances(&self, key: &str, count: usize) -> Result<()> {
        let _changing = locked(&self.changing);
        if count > Flow::MAX_ADDITIONAL_INSTANCES {
            return Err(refusal(format!("a flow has at most {} additional instances", Flow::MAX_ADDITIONAL_INSTANCES)));
        }
        match self.halt(key, Stopping::ToRestart)? {
            old if old.is_running => self.replace(old, |old| (old.flow.clone(), Some(count))),
            _ => self.with(key, |deployed| deployed.state.additional_instances = Some(count)),
        }
    }

    /// Whether no input has work waiting. It is kept only for a server that runs `until_idle`.
    pub fn is_idle(&self) -> bool {
        self.server.activity.is_idle()
    }

    /// Whether an input could not be read, in a server that runs `until_idle`.
    pub fn has_broken_input(&self) -> bool {
        self.server.activity.broken_sources.load(Ordering::SeqCst) > 0
    }

    /// Finishes the messages in flight, and stops every flow and service.
    pub fn shut_down(&self) {
        let _changing = locked(&self.changing);
        let running: Vec<_> = locked(&self.flows).drain(..).filter_map(|deployed| deployed.threads).collect();
        running.iter().for_each(|threads| threads.signal(Stopping::ForGood));
        running.into_iter().for_each(|threads| threads.stop(Stopping::ForGood));
        self.server.stop_services();
    }

    fn replace(&self, old: FlowState, new: impl FnOnce(&FlowState) -> (Arc<Flow>, Option<usize>)) -> Result<()> {
        let (flow, additional_instances) = new(&old);
        let outcome = self.launch(flow, additional_instances);
        if outcome.is_err() && old.is_running {
            self.launch(old.flow, old.additional_instances)?;
        }
        outcome
    }

    fn launch(&self, flow: Arc<Flow>, additional_instances: Option<usize>) -> Result<()> {
        let (threads, key) = (Threads::start(&flow, additional_instances)?, flow.key());
        tracing::info!(flow = key, "started");
        let state = FlowState { flow, is_running: true, threads: threads.count(), additional_instances };
        let (deployed, mut flows) = (Deployed { state, threads: Some(threads) }, locked(&self.flows));
        match flows.iter_mut().find(|known| known.state.flow.key() == key) {
            Some(known) => *known = deployed,
            None => flows.push(deployed),
        }
        Ok(())
    }

    /// Gives the state that the flow was in.
    fn halt(&self, key: &str, why: Stopping) -> Result<FlowState> {
        let (before, threads) = self.with(key, |deployed| (deployed.state.clone(), deployed.threads.take()))?;
        if let Some(threads) = threads {
            threads.stop(why);
            self.with(key, |deployed| (deployed.state.is_running, deployed.state.threads) = (false, 0))?;
            tracing::info!(flow = key, "stopped");
        }
        Ok(before)
    }

    fn with<T>(&self, key: &str, action: impl FnOnce(&mut Deployed) -> T) -> Result<T> {
        let mut flows = locked(&self.flows);
        let found = flows.iter_mut().find(|deployed| deployed.state.flow.key() == key);
        found.map(action).ok_or_else(|| refusal(format!("there is no flow {key}")))
    }
}

fn refusal(text: String) -> Box<Exception> {
    Exception::new(ExceptionKind::Configuration, 2112, text)
}
