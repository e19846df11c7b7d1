//! The flows of a server. They start, stop and are replaced one at a time, and a stop waits for the messages in flight.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard};

use esql_runtime::{Exception, ExceptionKind, Result};

use super::threads::Threads;
use super::{Flow, Server};
use crate::locked;

/// The target of the log's entries for changes to what a server runs.
pub const ADMINISTRATION: &str = "admin";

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

    pub fn find(&self, key: &str) -> Option<FlowState> {
        self.with(key, |deployed| deployed.state.clone()).ok()
    }

    /// Starts a flow, in place of any with the same [`Flow::key`]. If it cannot start, the old one goes on.
    ///
    /// What was asked of the old one still holds: its instances, its user trace, and that it be stopped.
    pub fn deploy(&self, flow: Arc<Flow>) -> Result<()> {
        let _changing = self.begin_change();
        let Ok(old) = self.halt(&flow.key) else { return self.launch(flow, None) };
        flow.is_traced.store(old.flow.is_traced.load(Ordering::SeqCst), Ordering::SeqCst);
        if !old.is_running {
            return self.with(&old.flow.key, |deployed| deployed.state.flow = flow);
        }
        self.replace(&old, flow, old.additional_instances)
    }

    /// `key` is a [`Flow::key`].
    pub fn start(&self, key: &str) -> Result<()> {
        let _changing = self.begin_change();
        let state = self.with(key, |deployed| deployed.state.clone())?;
        if state.is_running { Ok(()) } else { self.launch(state.flow, state.additional_instances) }
    }

    pub fn stop(&self, key: &str) -> Result<()> {
        let _changing = self.begin_change();
        self.halt(key).map(drop)
    }

    pub fn remove(&self, key: &str) -> Result<()> {
        let _changing = self.begin_change();
        self.halt(key)?;
        locked(&self.flows).retain(|deployed| deployed.state.flow.key != key);
        Ok(())
    }

    /// A running flow restarts, and keeps its SHARED variables.
    pub fn set_additional_instances(&self, key: &str, count: usize) -> Result<()> {
        let _changing = self.begin_change();
        if count > Flow::MAX_ADDITIONAL_INSTANCES {
            return Err(refusal(format!("a flow has at most {} additional instances", Flow::MAX_ADDITIONAL_INSTANCES)));
        }
        match self.halt(key)? {
            old if old.is_running => self.replace(&old, old.flow.clone(), Some(count)),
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
        let _changing = self.begin_change();
        let running: Vec<_> = locked(&self.flows).iter_mut().filter_map(|deployed| deployed.threads.take()).collect();
        running.iter().for_each(|threads| threads.signal());
        running.into_iter().for_each(|threads| threads.stop());
        locked(&self.flows).clear();
        self.server.stop_services();
    }

    fn begin_change(&self) -> Change<'_> {
        Change { server: &self.server, _turn: locked(&self.changing) }
    }

    /// `old` was running, and has been halted.
    fn replace(&self, old: &FlowState, flow: Arc<Flow>, additional_instances: Option<usize>) -> Result<()> {
        let outcome = self.launch(flow, additional_instances);
        if outcome.is_err() {
            self.launch(old.flow.clone(), old.additional_instances)?;
        }
        outcome
    }

    fn launch(&self, flow: Arc<Flow>, additional_instances: Option<usize>) -> Result<()> {
        let (threads, key) = (Threads::start(&flow, additional_instances)?, flow.key.clone());
        tracing::info!(target: ADMINISTRATION, flow = key, "started");
        let state = FlowState { flow, is_running: true, threads: threads.count(), additional_instances };
        let (deployed, mut flows) = (Deployed { state, threads: Some(threads) }, locked(&self.flows));
        match flows.iter_mut().find(|known| known.state.flow.key == key) {
            Some(known) => *known = deployed,
            None => flows.push(deployed),
        }
        Ok(())
    }

    /// Gives the state that the flow was in.
    fn halt(&self, key: &str) -> Result<FlowState> {
        let (before, threads) = self.with(key, |deployed| (deployed.state.clone(), deployed.threads.take()))?;
        if let Some(threads) = threads {
            threads.stop();
            self.with(key, |deployed| (deployed.state.is_running, deployed.state.threads) = (false, 0))?;
            tracing::info!(target: ADMINISTRATION, flow = key, "stopped");
        }
        Ok(before)
    }

    fn with<T>(&self, key: &str, action: impl FnOnce(&mut Deployed) -> T) -> Result<T> {
        let mut flows = locked(&self.flows);
        let found = flows.iter_mut().find(|deployed| deployed.state.flow.key == key);
        found.map(action).ok_or_else(|| refusal(format!("there is no flow {key}")))
    }
}

/// When it ends, whatever stopped to restart has had its chance.
struct Change<'a> {
    server: &'a Server,
    _turn: MutexGuard<'a, ()>,
}

impl Drop for Change<'_> {
    fn drop(&mut self) {
        self.server.settle_services();
    }
}

fn refusal(text: String) -> Box<Exception> {
    Exception::new(ExceptionKind::Configuration, 2112, text)
}
