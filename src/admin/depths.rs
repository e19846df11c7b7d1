//! The depths of the embedded queues, counted no more often than is cheap.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use esql_flow::engine::Server;
use esql_flow::locked;
use esql_flow::queue::Queues;

/// Counting takes at most one part in so many of the time.
const THRIFT: u32 = 100;
/// While there are fewer queues than this, one that has been emptied is still listed.
const MOST_KEPT: usize = 500;

/// The last count, and when another is due.
#[derive(Default)]
pub struct Depths(Mutex<(BTreeMap<String, u64>, Option<Instant>)>);

impl Depths {
    pub fn get(&self, server: &Arc<Server>) -> Result<BTreeMap<String, u64>, String> {
        let ((depths, due), began) = (&mut *locked(&self.0), Instant::now());
        if due.is_none_or(|due| began >= due) {
            let queues = server.service::<Queues>().map_err(|exception| exception.text)?;
            let counted = queues.depths().map_err(|error| error.text)?;
            if depths.len() >= MOST_KEPT {
                depths.clear();
            }
            depths.values_mut().for_each(|depth| *depth = 0);
            depths.extend(counted);
            *due = Some(began + THRIFT * began.elapsed());
        }
        Ok(depths.clone())
    }
}
