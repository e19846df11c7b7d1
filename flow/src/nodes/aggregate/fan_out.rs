//! AggregateControl and AggregateRequest.

use esql_runtime::message::Assembly;
use esql_runtime::{Bytes, Exception, Result, Type, Value};

use super::Ledger;
use crate::engine::{Context, Exit, Node, Setup};
use crate::location::Location;
use crate::paths;
use crate::queue::{Header, Message, now_millis, unique_id};

struct AggregateControl {
    name: String,
    ledger: Ledger,
    timeout_seconds: f64,
    timeout_location: Location,
}

struct AggregateRequest {
    folder: String,
}

/// For each AggregateControl that the message is inside, the reply id and the folder of each request so far.
#[derive(Default)]
struct FanOuts(Vec<Vec<(Bytes, String)>>);

pub fn control(setup: &mut Setup) -> Option<Box<dyn Node>> {
    // IBM keeps this terminal for old flows, and sends nothing to it.
    setup.exit("control");
    let name = setup.required("aggregateName")?;
    Some(Box::new(AggregateControl {
        name: name.into(),
        ledger: Ledger::new(name),
        timeout_seconds: setup.number("timeoutInterval", 0.0),
        timeout_location: setup.location("timeoutLocation", "$LocalEnvironment/Aggregation/Timeout"),
    }))
}

pub fn request(setup: &mut Setup) -> Option<Box<dyn Node>> {
    Some(Box::new(AggregateRequest { folder: setup.required("folderName")?.into() }))
}

impl Node for AggregateControl {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let (id, message) = (unique_id(), context.copy_local_environment(message)?);
        let tree = &mut context.vm.tree;
        let seconds = match paths::cast(self.timeout_location.value(tree, message)?, Type::Float)? {
            Value::Float(seconds) => seconds,
            _ => self.timeout_seconds,
        };
        let folder = paths::create(tree, message.local_environment, &["ComIbmAggregateControlNode"])?;
        paths::set(tree, folder, &["aggregateName"], self.name.as_str())?;
        paths::set(tree, folder, &["aggregateId"], id.clone())?;
        context.worker.local::<FanOuts>().0.push(Vec::new());
        let outcome = context.propagate(Exit::OUT, message);
        let requests = context.worker.local::<FanOuts>().0.pop().unwrap_or_default();
        if outcome.is_err() || requests.is_empty() {
            return outcome;
        }
        let channel = self.ledger.connection.transacted(context)?;
        let blank = Message { header: Header { message_id: id, ..Header::default() }, body: Bytes::default().into() };
        for (reply_id, folder) in &requests {
            let mut note = blank.clone();
            note.header.correlation_id = reply_id.to_vec();
            note.header.set_state(folder);
            channel.put(&self.ledger.notes, note)?;
        }
        let mut tally = blank;
        tally.header.due = (seconds > 0.0).then(|| now_millis().saturating_add((seconds * 1000.0) as i64));
        tally.header.set_state(&requests.len());
        channel.put(&self.ledger.tallies, tally).map(drop)
    }
}

impl Node for AggregateRequest {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let (tree, mut ids) = (&mut context.vm.tree, Vec::new());
        if let Some(list) = paths::find(tree, message.local_environment, &["WrittenDestination", "MQ"])? {
            for entry in paths::children(tree, list)? {
                if let Value::Blob(id) = paths::value(tree, entry, &["replyIdentifier"])? {
                    ids.push(id);
                }
            }
        }
        let fault = |why: &str| Exception::recoverable(4402, format!("cannot record the request: {why}"));
        let last = ids.pop().ok_or_else(|| fault("LocalEnvironment.WrittenDestination.MQ has no replyIdentifier"))?;
        let requests = context.worker.local::<FanOuts>().0.last_mut();
        let requests = requests.ok_or_else(|| fault("the message has not passed an AggregateControl node"))?;
        // The list also holds what earlier nodes on this path wrote.
        ids.retain(|id| requests.iter().all(|(known, _)| known != id));
        requests.extend(ids.into_iter().chain([last]).map(|id| (id, self.folder.clone())));
        context.propagate(Exit::OUT, message)
    }
}
