//! HTTPReply. It answers the request that LocalEnvironment names, or else the one that began the message.

use std::sync::LazyLock;

use esql_runtime::domain::{DomainId, Options};
use esql_runtime::message::Assembly;
use esql_runtime::names::Symbol;
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{Exception, Result, Value};
use hyper::StatusCode;

use crate::engine::{Context, Exit, Node, Setup, write_body};
use crate::http::fields::{self, Current, REQUEST_IDENTIFIER};
use crate::http::{Identifier, Listeners, Response};
use crate::paths;

/// In a header, and in LocalEnvironment.
static STATUS: LazyLock<([Symbol; 1], [Symbol; 3])> = LazyLock::new(|| {
    (["X-Original-HTTP-Status-Code"].map(Symbol::new), ["Destination", "HTTP", "ReplyStatusCode"].map(Symbol::new))
});

struct HttpReply {
    options: Options,
    copies_response_header: bool,
    ignores_transport_failures: bool,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    // The listener writes the reply, within its own limit.
    setup.ignore(&["timeoutForReply"]);
    Some(Box::new(HttpReply {
        options: setup.validation(),
        copies_response_header: setup.flag("generateDefaultHttpHeaders", true),
        ignores_transport_failures: setup.flag("ignoreTransportFailures", true),
    }))
}

impl Node for HttpReply {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let identifier = identifier(context, message)?;
        let mut body = Vec::with_capacity(1024);
        let tree = &mut context.vm.tree;
        let written = write_body(tree, message.root, &self.options, &mut body, None)?;
        let own = tree.child_called(message.root, DomainId::HTTP_REPLY_HEADER.field_name())?;
        let given = tree
            .child_called(message.root, DomainId::HTTP_RESPONSE_HEADER.field_name())?
            .filter(|_| self.copies_response_header);
        let mut response = Response::new(body.into());
        *response.status_mut() = status(tree, message, own, given)?;
        *response.headers_mut() = fields::outgoing(context, message.root, (own, given), written)?;
        if !context.service::<Listeners>()?.reply(&identifier, response) {
            const TEXT: &str = "no caller waits for this reply: it has had one, or has timed out";
            if !self.ignores_transport_failures {
                return Err(Exception::recoverable(3145, TEXT));
            }
            tracing::warn!(flow = context.flow.key, node = context.model().label, "{TEXT}");
        }
        context.propagate(Exit::OUT, message)
    }
}

fn identifier(context: &mut Context, message: Assembly) -> Result<Identifier> {
    let found = match paths::value(&mut context.vm.tree, message.local_environment, &*REQUEST_IDENTIFIER)? {
        Value::Null => context.worker.local::<Current>().identifier.clone(),
        Value::Blob(bytes) => Some(bytes),
        _ => None,
    };
    let found = found.and_then(|bytes| bytes[..].try_into().ok());
    let text = "LocalEnvironment.Destination.HTTP.RequestIdentifier must be the 24-byte BLOB that HTTPInput gave";
    found.ok_or_else(|| Exception::recoverable(3143, text))
}

fn status(tree: &mut Tree, message: Assembly, own: Option<NodeId>, given: Option<NodeId>) -> Result<StatusCode> {
    let places: [(_, &[_]); _] = [(own, &STATUS.0), (Some(message.local_environment), &STATUS.1), (given, &STATUS.0)];
    for (from, path) in places {
        if let Some(number) = from.map_or(Ok(None), |from| paths::integer(tree, from, path))? {
            return status_of(number);
        }
    }
    Ok(StatusCode::OK)
}

pub fn status_of(number: i64) -> Result<StatusCode> {
    let status = u16::try_from(number).ok().filter(|it| *it >= 200).and_then(|it| it.try_into().ok());
    status.ok_or_else(|| Exception::recoverable(3153, format!("{number} is not the status of a reply")))
}
