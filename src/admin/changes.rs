//! The requests that change what a server runs. Each is written to the administration log, with what came of it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use esql_flow::engine::{ADMINISTRATION, Flow};
use esql_flow::http::fields::decode_query;
use esql_flow::http::{Identifier, Request, Response};
use http::StatusCode;
use serde_json::json;

use super::{Admin, Refused, flow_path, reply};
use crate::serve::{Outcome, Scope};

pub struct Change {
    admin: Arc<Admin>,
    caller: Identifier,
    address: String,
    /// `None` for every flow.
    key: Option<String>,
    action: Action,
}

#[derive(Clone, Copy)]
enum Action {
    Start,
    Stop,
    Redeploy,
    AdditionalInstances(usize),
    UserTrace(bool),
}

impl Change {
    pub(super) fn of(admin: &Arc<Admin>, path: &str, request: &Request<impl Sized>) -> Result<Self, Refused> {
        let given = |name| decode_query(request.uri.query().unwrap_or_default()).find(|it| it.0 == name).map(|it| it.1);
        let needs = |what: String| Refused(StatusCode::BAD_REQUEST, format!("this needs {what}"));
        let action = match flow_path(path) {
            None if path == "/api/redeploy" => Action::Redeploy,
            Some((_, "redeploy")) => Action::Redeploy,
            Some((_, "start")) => Action::Start,
            Some((_, "stop")) => Action::Stop,
            Some((_, "instances")) => {
                let most = Flow::MAX_ADDITIONAL_INSTANCES;
                let count = given("additional").and_then(|it| it.parse().ok()).filter(|count| *count <= most);
                Action::AdditionalInstances(count.ok_or_else(|| needs(format!("?additional=N, from 0 to {most}")))?)
            }
            Some((_, "trace")) => {
                let is_on = given("on").and_then(|it| it.parse().ok());
                Action::UserTrace(is_on.ok_or_else(|| needs("?on=true or ?on=false".into()))?)
            }
            _ => return Err(Refused::no_path("POST", path)),
        };
        let (key, address) =
            (flow_path(path).map(|(key, _)| key.to_owned()), request.share.peer.remote_address.to_string());
        Ok(Self { admin: admin.clone(), caller: request.identifier, address, key, action })
    }

    pub fn carry_out(self) {
        let outcome = self.apply();
        let (flow, from, action) = (self.key.as_deref(), &self.address, self.action);
        match &outcome {
            Ok((_, result)) => tracing::info!(target: ADMINISTRATION, flow, from, "asked to {action}: {result}"),
            Err(Refused(_, reason)) => {
                tracing::warn!(target: ADMINISTRATION, flow, from, "asked to {action}: {}", reason.escape_debug())
            }
        }
        self.admin.listeners.reply(&self.caller, outcome.map_or_else(Refused::response, |(response, _)| response));
    }

    /// Gives the response, and the result in words.
    fn apply(&self) -> Result<(Response, String), Refused> {
        let (deployments, key) = (&self.admin.applications.deployments, self.key.as_deref().unwrap_or_default());
        let outcome = match (self.action, deployments.find(key)) {
            (Action::Redeploy, _) => return self.redeploy(),
            (_, None) => return Err(Refused::no_flow(key)),
            (Action::Start, _) => deployments.start(key),
            (Action::Stop, _) => deployments.stop(key),
            (Action::AdditionalInstances(count), _) => deployments.set_additional_instances(key, count),
            (Action::UserTrace(is_on), Some(state)) => {
                state.flow.is_traced.store(is_on, Ordering::SeqCst);
                Ok(())
            }
        };
        outcome.map_err(|exception| Refused(StatusCode::CONFLICT, exception.root_cause().text.clone()))?;
        Ok((reply::json(StatusCode::OK, &self.admin.flow(key)), "done".into()))
    }

    fn redeploy(&self) -> Result<(Response, String), Refused> {
        let scope = self.key.as_deref().map_or(Scope::Everything, Scope::Flow);
        let outcome = self.admin.applications.deploy(scope);
        let outcome =
            outcome.map_err(|error| Refused(StatusCode::CONFLICT, format!("nothing is redeployed: {error}")))?;
        let Outcome { deployed, removed, refused } = &outcome;
        if let (Some(key), 0) = (&self.key, deployed.len() + removed.len() + refused.len()) {
            return Err(Refused::no_flow(key));
        }
        let status = if refused.is_empty() { StatusCode::OK } else { StatusCode::UNPROCESSABLE_ENTITY };
        let refused: Vec<_> = refused.iter().map(|(key, it)| json!({ "name": key, "problem": it.reasons })).collect();
        let body = json!({ "deployed": deployed, "removed": removed, "refused": refused });
        Ok((reply::json(status, &body), outcome.to_string()))
    }
}

impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Start => f.write_str("start"),
            Self::Stop => f.write_str("stop"),
            Self::Redeploy => f.write_str("redeploy"),
            Self::AdditionalInstances(count) => write!(f, "run {count} additional instances"),
            Self::UserTrace(is_on) => write!(f, "switch user trace {}", if *is_on { "on" } else { "off" }),
        }
    }
}
