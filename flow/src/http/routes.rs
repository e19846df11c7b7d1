//! Which input node serves a path: the one that names it exactly, or else the longest that ends with `*`.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use esql_runtime::Result;

use super::{FaultFormat, Inbox, misconfigured};
use crate::engine::{Stopping, locked};

/// How long a path is held for a flow that is restarting.
const RESTART: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Route {
    pub path: String,
    /// What holds the path, for the error that a second claim gets.
    pub owner: String,
    pub inbox: Arc<Inbox>,
    /// Where a request goes again when it has waited too long, if the flow handles that.
    pub timeouts: Option<Arc<Inbox>>,
    pub client_wait: Duration,
    pub fault_format: FaultFormat,
}

#[derive(Default)]
pub struct Routes(Mutex<Vec<Claim>>);

struct Claim {
    route: Arc<Route>,
    vacant_since: Option<Instant>,
}

impl Routes {
    /// The route that is given back has the requests that came while its flow restarted.
    pub fn claim(&self, mut route: Route) -> Result<Arc<Route>> {
        let mut claims = locked(&self.0);
        if let Some(place) = claims.iter().position(|claim| claim.route.path == route.path) {
            if claims[place].vacant_since.is_none() {
                let owner = &claims[place].route.owner;
                return Err(misconfigured(format!("the path {} is already served by {owner}", route.path)));
            }
            route.inbox = claims.remove(place).route.inbox.clone();
        }
        let route = Arc::new(route);
        claims.push(Claim { route: route.clone(), vacant_since: None });
        claims.sort_by_key(|claim| (claim.route.path.ends_with('*'), std::cmp::Reverse(claim.route.path.len())));
        Ok(route)
    }

    pub fn release(&self, route: &Arc<Route>, why: Stopping) {
        let mut claims = locked(&self.0);
        let Some(place) = claims.iter().position(|claim| Arc::ptr_eq(&claim.route, route)) else { return };
        match why {
            Stopping::ForGood => drop(claims.remove(place)),
            Stopping::ToRestart => claims[place].vacant_since = Some(Instant::now()),
        }
    }

    pub(super) fn find(&self, path: &str) -> Option<Arc<Route>> {
        let is_held = |claim: &&Claim| claim.vacant_since.is_none_or(|since| since.elapsed() < RESTART);
        let claims = locked(&self.0);
        claims.iter().filter(is_held).find(|claim| matches(&claim.route.path, path)).map(|claim| claim.route.clone())
    }
}

fn matches(pattern: &str, path: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(start) => path.starts_with(start) || start.strip_suffix('/') == Some(path),
        None => pattern == path,
    }
}
