//! Which input node serves a path: the one that names it exactly, or else the longest that ends with `*`.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use esql_runtime::Result;

use super::{FaultFormat, Inbox, misconfigured};
use crate::locked;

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
    /// Its flow has stopped, and requests wait in case it restarts.
    is_vacant: bool,
}

impl Routes {
    /// The route that is given back has the requests that came while its flow restarted.
    pub fn claim(&self, mut route: Route) -> Result<Arc<Route>> {
        let mut claims = locked(&self.0);
        if let Some(place) = claims.iter().position(|claim| claim.route.path == route.path) {
            if !claims[place].is_vacant {
                let owner = &claims[place].route.owner;
                return Err(misconfigured(format!("the path {} is already served by {owner}", route.path)));
            }
            let old = claims.remove(place).route;
            route.inbox = old.inbox.clone();
            route.timeouts = route.timeouts.map(|new| old.timeouts.clone().unwrap_or(new));
        }
        let route = Arc::new(route);
        claims.push(Claim { route: route.clone(), is_vacant: false });
        claims.sort_by_key(|claim| (claim.route.path.ends_with('*'), std::cmp::Reverse(claim.route.path.len())));
        Ok(route)
    }

    pub fn release(&self, route: &Arc<Route>) {
        locked(&self.0).iter_mut().filter(|claim| Arc::ptr_eq(&claim.route, route)).for_each(|it| it.is_vacant = true);
    }

    /// Gives up the routes that have been released and not claimed again.
    pub(super) fn remove_vacant(&self) -> Vec<Arc<Route>> {
        locked(&self.0).extract_if(.., |claim| claim.is_vacant).map(|claim| claim.route).collect()
    }

    pub(super) fn find(&self, path: &str) -> Option<Arc<Route>> {
        locked(&self.0).iter().find(|claim| matches(&claim.route.path, path)).map(|claim| claim.route.clone())
    }
}

fn matches(pattern: &str, path: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(start) => path.starts_with(start) || start.strip_suffix('/') == Some(path),
        None => pattern == path,
    }
}
