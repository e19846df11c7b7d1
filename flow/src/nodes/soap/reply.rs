//! SOAPReply. It answers the request that LocalEnvironment names, or else the one that began the message.

use esql_runtime::domain::Options;
use esql_runtime::message::Assembly;
use esql_runtime::{Exception, Result, Value};
use hyper::StatusCode;

use super::callers::{Caller, Callers, REPLY_IDENTIFIER};
use super::message;
use crate::engine::{Context, Exit, Node, Setup};
use crate::http::Response;
use crate::paths;

const STATUS: [&str; 6] = ["Destination", "SOAP", "Reply", "Transport", "HTTP", "ReplyStatusCode"];

struct SoapReply {
    options: Options,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    super::refuse_lacking(setup);
    Some(Box::new(SoapReply { options: setup.validation() }))
}

impl Node for SoapReply {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let callers = context.service::<Callers>()?;
        let is_answered = match caller(context, &callers, message)? {
            Some(caller) if caller.is_one_way => true,
            Some(caller) => {
                let response = self.response(context, message, &caller)?;
                callers.remove(&caller.identifier);
                callers.listeners.reply(&caller.identifier, response)
            }
            None => false,
        };
        if !is_answered {
            let (flow, node) = (&context.flow.key, &context.model().label);
            tracing::warn!(flow, node, "no caller waits for this reply: it has had one, or has timed out");
        }
        context.propagate(Exit::OUT, message)
    }
}

impl SoapReply {
    fn response(&self, context: &mut Context, message: Assembly, caller: &Caller) -> Result<Response> {
        let options =
            Options { wsdl: caller.wsdl.clone(), message_set: caller.message_set.clone(), ..self.options.clone() };
        let outgoing = message::write(context, (message.root, "HTTPReplyHeader"), Some(caller.version), &options)?;
        let tree = &mut context.vm.tree;
        let in_header = paths::integer(tree, message.root, &["HTTPReplyHeader", "X-Original-HTTP-Status-Code"])?;
        let mut response = Response::new(outgoing.body.into());
        *response.headers_mut() = outgoing.headers;
        *response.status_mut() = match in_header.or(paths::integer(tree, message.local_environment, &STATUS)?) {
            Some(number) => crate::nodes::http::reply::status_of(number)?,
            None if outgoing.is_fault => StatusCode::INTERNAL_SERVER_ERROR,
            None => StatusCode::OK,
        };
        Ok(response)
    }
}

fn caller(context: &mut Context, callers: &Callers, message: Assembly) -> Result<Option<Caller>> {
    let current = context.worker.local::<Option<Caller>>().clone();
    match (&paths::value(&mut context.vm.tree, message.local_environment, &REPLY_IDENTIFIER)?, current) {
        (Value::Null, Some(current)) => Ok(Some(current)),
        (Value::Blob(bytes), Some(current)) if bytes[..] == current.identifier => Ok(Some(current)),
        (Value::Blob(bytes), _) if let Ok(identifier) = bytes[..].try_into() => Ok(callers.find(identifier)),
        _ => {
            let text = "LocalEnvironment.Destination.SOAP.Reply.ReplyIdentifier must be the BLOB that SOAPInput gave";
            Err(Exception::recoverable(3745, text))
        }
    }
}
