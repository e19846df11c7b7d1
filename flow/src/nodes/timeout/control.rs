//! TimeoutControl: checks a timeout request, and stores it with its message.

use chrono::{Local, NaiveDate, NaiveTime, TimeDelta};
use esql_runtime::domain::DomainId;
use esql_runtime::message::Assembly;
use esql_runtime::tree::{NodeId, Position, Tree};
use esql_runtime::{Exception, Result, Value};

use super::{Request, Timers};
use crate::engine::{Context, Exit, Node, Setup};
use crate::location::Location;
use crate::paths;
use crate::queue::{Browse, Channel, stored};

struct TimeoutControl {
    timers: Timers,
    request: Location,
    stored: Location,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    // Every request outlasts the server.
    setup.ignore(&["requestPersistence"]);
    Some(Box::new(TimeoutControl {
        timers: Timers::new(setup),
        request: setup.location("requestLocation", "InputLocalEnvironment.TimeoutRequest"),
        stored: setup.location("storedMessageLocation", "InputRoot"),
    }))
}

impl Node for TimeoutControl {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let tree = &mut context.vm.tree;
        let folder =
            self.request.find(tree, message)?.ok_or_else(|| invalid("there is none at the request location"))?;
        let request = read(tree, folder)?;
        let root = match self.stored.find(tree, message)?.filter(|_| !request.is_cancel) {
            Some(root) if tree.domain(root) == DomainId::MESSAGE => root,
            part => message_of(tree, part)?,
        };
        let mut stored = stored::pack(tree, root)?;
        let channel = self.timers.connection.transacted(context)?;
        if !request.is_cancel && self.latest_namesake(channel, &request)?.is_some_and(|it| !it.allows_overwrite) {
            return Err(invalid(&format!("the timer '{}' is set, and may not be overwritten", request.identifier)));
        }
        stored.header.correlation_id = request.identifier.clone().into();
        stored.header.set_state(&request);
        channel.put(&self.timers.requests, stored)?;
        context.propagate(Exit::OUT, message)
    }
}

impl TimeoutControl {
    /// Meanwhile TimeoutNotification moves requests to the schedule, oldest first. So if any is still to be moved after
    /// they have all been seen, the last is the latest; and if none is, the schedule has it.
    fn latest_namesake(&self, channel: &mut Channel, request: &Request) -> Result<Option<Request>> {
        let Timers { requests, schedule, .. } = &self.timers;
        let (first, next) = (request.namesakes(Some(Browse::First)), request.namesakes(Some(Browse::Next)));
        let mut latest = channel.get(requests, &first)?;
        while let Some(later) = latest.as_ref().map_or(Ok(None), |_| channel.get(requests, &next))? {
            latest = Some(later);
        }
        if latest.is_none() || channel.get(requests, &first)?.is_none() {
            latest = channel.get(schedule, &first)?;
        }
        latest.map(|it| Request::of(&it.header)).transpose()
    }
}

/// A message whose body is `part`, or holds it.
fn message_of(tree: &mut Tree, part: Option<NodeId>) -> Result<NodeId> {
    let root = tree.new_root(DomainId::MESSAGE);
    let Some(part) = part else { return Ok(root) };
    let domain = Some(tree.domain(part))
        .filter(|it| it.is_body())
        .ok_or_else(|| invalid("only a body, or a part of one, can be stored"))?;
    let parent = if tree.name(part) == domain.field_name() { root } else { tree.append_folder(root, domain.name()) };
    let copy = tree.snapshot(part)?;
    tree.insert(copy, parent, Position::LastChild).map(|()| root)
}

fn read(tree: &mut Tree, folder: NodeId) -> Result<Request> {
    let is_cancel = match paths::text(tree, folder, &["Action"])?.unwrap_or_default().trim().to_uppercase().as_str() {
        "SET" => false,
        "CANCEL" => true,
        _ => return Err(invalid("its Action must be SET or CANCEL")),
    };
    let identifier = paths::text(tree, folder, &["Identifier"])?.filter(|text| !text.is_empty());
    let mut flag = |name| paths::as_boolean(paths::value(tree, folder, &[name])?).map(|it| it.unwrap_or(true));
    let request = Request {
        identifier: identifier.ok_or_else(|| invalid("it has no Identifier"))?.to_string(),
        is_cancel,
        ignores_missed: flag("IgnoreMissed")?,
        allows_overwrite: flag("AllowOverwrite")? || is_cancel,
        start: start(paths::value(tree, folder, &["StartDate"])?, paths::value(tree, folder, &["StartTime"])?)?,
        interval: paths::integer(tree, folder, &["Interval"])?.unwrap_or(0),
        count: paths::integer(tree, folder, &["Count"])?.unwrap_or(1),
        passed: 0,
    };
    match request {
        Request { is_cancel: true, .. } => Ok(request),
        Request { count: 0 | ..=-2, .. } => Err(invalid("its Count must be above 0, or -1")),
        Request { interval: ..0, .. } | Request { interval: 0, count: -1 | 2.., .. } => {
            Err(invalid("its Interval must be above 0, or may be 0 if it fires once"))
        }
        _ => Ok(request),
    }
}

/// Both are local.
fn start(date: Value, time: Value) -> Result<i64> {
    let now = Local::now();
    let date = match &date {
        Value::Null => Some(now.date_naive()),
        Value::Date(date) => Some(*date),
        Value::Character(text) if text.trim().eq_ignore_ascii_case("TODAY") => Some(now.date_naive()),
        Value::Character(text) => text.trim().parse::<NaiveDate>().ok(),
        _ => None,
    };
    let time = match &time {
        Value::Null => Some(now.time()),
        Value::Time(time) => Some(*time),
        Value::Character(text) if text.trim().eq_ignore_ascii_case("NOW") => Some(now.time()),
        Value::Character(text) => text.trim().parse::<NaiveTime>().ok(),
        _ => None,
    };
    let date = date.ok_or_else(|| invalid("its StartDate must be TODAY or yyyy-mm-dd"))?;
    let local = date.and_time(time.ok_or_else(|| invalid("its StartTime must be NOW or hh:mm:ss"))?);
    // A time that the clocks skip is taken an hour later.
    let mut candidates = [Some(local), local.checked_add_signed(TimeDelta::hours(1))].into_iter().flatten();
    let start = candidates.find_map(|it| it.and_local_timezone(Local).earliest());
    start.map(|it| it.timestamp_millis()).ok_or_else(|| invalid("its start is not a time"))
}

fn invalid(why: &str) -> Box<Exception> {
    Exception::recoverable(4601, format!("the timeout request is not valid: {why}"))
}
