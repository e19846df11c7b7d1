//! What the API tells: the server, its flows, their drawings and the logs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use esql_flow::engine::{Flow, Role};
use esql_flow::http::Response;
use esql_flow::statistics::{Deed, DeedKind};
use http::StatusCode;
use serde_json::{Value, json};
use tracing::Level;

use super::journal::{ENTRIES_KEPT, Entry};
use super::reply::{self, timestamp};
use super::{Admin, Refused, flow_path, memory, metrics, statistics};
use crate::drawing;

impl Admin {
    pub(super) fn view(&self, path: &str) -> Result<Response, Refused> {
        let deployments = &self.applications.deployments;
        let depths = || self.depths.get(&deployments.server);
        let deployed = |key| deployments.find(key).ok_or_else(|| Refused::no_flow(key));
        let body = match (path, flow_path(path)) {
            ("/metrics", _) => {
                let text = metrics::text(&deployments.list(), &depths().unwrap_or_default(), self.started);
                let text = text.map_err(|error| Refused(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
                return Ok(reply::with(StatusCode::OK, "text/plain; version=0.0.4; charset=utf-8", text));
            }
            ("/api/server", _) => {
                json!({ "version": env!("CARGO_PKG_VERSION"), "started": timestamp(self.started), "memory": memory() })
            }
            ("/api/queues", _) => {
                let depths = depths().map_err(|reason| Refused(StatusCode::SERVICE_UNAVAILABLE, reason))?;
                depths.iter().map(|(name, depth)| json!({ "name": name, "depth": depth })).collect()
            }
            ("/api/flows", _) => {
                let mut keys: BTreeSet<_> = self.applications.refusals().into_keys().collect();
                keys.extend(deployments.list().iter().map(|state| state.flow.key.clone()));
                keys.iter().map(|key| self.flow(key)).collect()
            }
            ("/api/errors", _) => self.journal.errors().iter().map(|it| entry(it)).collect(),
            ("/api/log", _) => self.journal.administration().iter().map(|it| entry(it)).collect(),
            (_, Some((key, "statistics"))) => statistics::record(&deployed(key)?),
            (_, Some((key, "activity"))) => self.activity(&deployed(key)?.flow),
            (_, Some((key, "drawing"))) => {
                let svg = match self.applications.refusals().get(key) {
                    Some(refusal) if deployed(key).is_err() => drawing::svg(&refusal.model),
                    _ => drawing::svg(&deployed(key)?.flow.model),
                };
                return Ok(reply::with(StatusCode::OK, "image/svg+xml", svg));
            }
            _ => return Err(Refused::no_path("GET", path)),
        };
        Ok(reply::json(StatusCode::OK, &body))
    }

    pub(super) fn flow(&self, key: &str) -> Value {
        let problem = self.applications.refusals().get(key).map(|refusal| refusal.reasons.clone());
        let Some(state) = self.applications.deployments.find(key) else {
            return json!({ "name": key, "state": "refused", "problem": problem });
        };
        let (flow, statistics) = (&state.flow, state.flow.statistics.as_ref());
        let total = statistics.map_or_default(|statistics| statistics.total());
        let own_instances = flow.links.iter().map(|links| links.additional_instances).max();
        json!({
            "name": key,
            "state": if state.is_running { "running" } else { "stopped" },
            "problem": problem,
            "deployed": statistics.map(|statistics| timestamp(statistics.since)),
            "threads": state.threads,
            "additionalInstances": state.additional_instances.or(own_instances),
            "userTrace": flow.is_traced.load(Ordering::SeqCst),
            "inputIsBroken": flow.broken_inputs.load(Ordering::SeqCst) > 0,
            "messages": total.cost.count.get(),
            "messagesWithErrors": total.messages_with_errors.get(),
        })
    }

    /// What the flow has received and sent, with what it has logged.
    fn activity(&self, flow: &Flow) -> Value {
        let deeds = flow.statistics.iter().flat_map(|statistics| statistics.deeds());
        let mut entries: Vec<_> = deeds.map(|(time, deed)| Arc::new(describe(flow, time, deed))).collect();
        entries.extend(self.journal.of_flow(&flow.key));
        entries.sort_by_key(|entry| entry.time);
        entries[entries.len().saturating_sub(ENTRIES_KEPT)..].iter().map(|it| entry(it)).collect()
    }
}

fn describe(flow: &Flow, time: SystemTime, Deed { node, elapsed, kind, .. }: Deed) -> Entry {
    let (is_well, what) = match kind {
        DeedKind::Message { size, is_committed } => (
            is_committed,
            format!("received {size} bytes, and {}", if is_committed { "committed" } else { "rolled back" }),
        ),
        DeedKind::Outside { has_failed: true } => (false, "failed".into()),
        DeedKind::Outside { .. } if flow.model.role(node) == Role::Request => (true, "made its request".into()),
        DeedKind::Outside { .. } => (true, "sent a message".into()),
    };
    let (level, text) = (if is_well { Level::INFO } else { Level::WARN }, format!("{what} in {} µs", elapsed / 1000));
    Entry {
        time,
        level,
        flow: Some(flow.key.clone()),
        node: Some(flow.model.nodes[node].label.clone()),
        from: None,
        text,
    }
}

fn entry(Entry { time, level, flow, node, from, text }: &Entry) -> Value {
    json!({ "time": timestamp(*time), "level": level.as_str(), "flow": flow, "node": node, "from": from, "text": text })
}
