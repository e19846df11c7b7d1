//! SOAPInput. A request that is not one of the service's gets a fault that blames the caller, and starts no message.

use std::sync::Arc;

use esql_runtime::domain::soap::{self, Version};
use esql_runtime::domain::{BitStream, DomainId, Options};
use esql_runtime::message::{Assembly, Properties};
use esql_runtime::tree::{NodeId, Position, Tree};
use esql_runtime::{CodePage, Exception, ExceptionKind, Result, Text, Value};
use hyper::{Method, StatusCode};

use super::callers::{Caller, Callers, REPLY_IDENTIFIER};
use super::wsdl::{Operation, Wsdl};
use super::{extract, message, published};
use crate::engine::{Context, Exit, Instance, Node, NodeModel, Setup, Target};
use crate::http::{Endpoint, FaultFormat, Handler, Request, Response, fields};
use crate::location::Location;
use crate::markup::escaped;
use crate::paths;

const NO_OPERATION: i64 = 3610;
const NOT_UNDERSTOOD: i64 = 3611;
/// A header block is meant for this node if it names no role, or one of these.
const OWN_ROLES: [&str; 3] = [
    "http://schemas.xmlsoap.org/soap/actor/next",
    "http://www.w3.org/2003/05/soap-envelope/role/next",
    "http://www.w3.org/2003/05/soap-envelope/role/ultimateReceiver",
];

struct SoapInput {
    /// `None` in gateway mode.
    wsdl: Option<Wsdl>,
    options: Options,
    publishes_wsdl: bool,
    sends_faults_to_failure: bool,
    /// If the flow is given the bare payload, where the envelope is kept.
    extracts_to: Option<Location>,
    label_prefix: Option<String>,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let path = setup.required("urlSelector")?;
    // HTTP has no transaction to join. Only a security profile reads the others, and one of those is refused.
    setup.ignore(&["transactionMode", "treatSecurityExceptionsAsNormal"]);
    let (wsdl, options) = super::service(setup)?;
    let (extracts, prefix) = (setup.flag("extractSOAPBody", false), setup.text("labelPrefix").unwrap_or_default());
    let format = fault_format(wsdl.as_ref().map_or_default(|wsdl| wsdl.version));
    let node = SoapInput {
        wsdl,
        options,
        publishes_wsdl: setup.flag("allowQueryWSDL", false),
        sends_faults_to_failure: setup.flag("sendProcessingFaultsToFailure", false),
        extracts_to: Location::parse(extract::KEPT_AT, &|_| None).ok().filter(|_| extracts),
        label_prefix: setup.flag("setDestinationList", true).then(|| prefix.into()),
    };
    let wait_seconds = setup.number("maxClientWaitTime", 180);
    Some(Box::new(Endpoint::new(setup, path, wait_seconds, format, node)))
}

impl Handler for SoapInput {
    fn handle(&self, instance: &mut Instance, request: &Request, exit: Exit) -> Result<Option<Response>> {
        let is_12 = request.header("content-type").is_some_and(|it| it.contains("application/soap+xml"));
        let mut version = self.wsdl.as_ref().map_or(Version::ALL[usize::from(is_12)], |wsdl| wsdl.version);
        if request.method != Method::POST {
            let wsdl = self.wsdl.as_ref().filter(|_| self.publishes_wsdl && request.method == Method::GET);
            let refusal = || match request.uri.query() {
                Some(_) => fault_format(version).reply(StatusCode::NOT_FOUND, "No such document is published."),
                None => fault_format(version).reply(StatusCode::METHOD_NOT_ALLOWED, "A SOAP request is a POST."),
            };
            return Ok(Some(wsdl.and_then(|wsdl| published::document(wsdl, request)).unwrap_or_else(refusal)));
        }
        let outcome =
            instance.transact(request.body.len() as u64, |context| self.run(context, request, exit, &mut version));
        let timed_out = || fault_format(version).reply(StatusCode::GATEWAY_TIMEOUT, "The flow did not reply in time.");
        Ok(match outcome {
            Ok(response) => response.or_else(|| (exit != Exit::OUT).then(timed_out)),
            Err(exception) => Some(fault_format(version).failure(&exception)),
        })
    }
}

impl SoapInput {
    /// Leaves in `version` that in which the caller is answered.
    fn run(
        &self,
        context: &mut Context,
        request: &Request,
        exit: Exit,
        version: &mut Version,
    ) -> Result<Option<Response>> {
        let (message, properties) = self.begin(context, request)?;
        let code_page = Some(CodePage::new(properties.ccsid, properties.encoding)?);
        let bit_stream = BitStream { source: request.body.clone().into(), code_page };
        let tree = &mut context.vm.tree;
        let received = match exit {
            Exit::OUT => message::read(tree, bit_stream.clone(), &properties.content_type, &self.options)
                .and_then(|envelope| self.receive(tree, message, envelope, request, version)),
            // A message for the Timeout terminal has no body.
            _ => Ok(false),
        };
        let (wsdl, message_set) = (self.options.wsdl.clone(), self.options.message_set.clone());
        let is_one_way = matches!(received, Ok(true));
        let caller = Caller { identifier: request.identifier, version: *version, is_one_way, wsdl, message_set };
        *context.worker.local() = Some(caller.clone());
        let callers: Arc<Callers> = context.service()?;
        match received {
            Err(exception)
                if !(self.sends_faults_to_failure && leads_anywhere(context, context.node, Exit::FAILURE)) =>
            {
                context.flow.log_exception(context.node, "the request is refused", &exception);
                return Ok(Some(refusal(*version, &exception)));
            }
            Ok(true) => {
                let mut accepted = Response::default();
                *accepted.status_mut() = StatusCode::ACCEPTED;
                callers.listeners.reply(&request.identifier, accepted);
            }
            _ => callers.add(caller),
        }
        let outcome = match received {
            Ok(_) if leads_anywhere(context, context.node, Exit::CATCH) => context.propagate_and_catch(exit, message),
            Ok(_) => context.propagate(exit, message),
            Err(exception) => {
                let body = context.vm.tree.parse(DomainId::BLOB, bit_stream, &Options::default())?;
                context.vm.tree.insert(body, message.root, Position::LastChild)?;
                context.fail(message, exception)
            }
        };
        outcome.map(|()| None)
    }

    /// A pinned message that has all but its body.
    fn begin(&self, context: &mut Context, request: &Request) -> Result<(Assembly, Properties)> {
        let properties = Properties {
            message_set: self.options.message_set.clone(),
            reply_identifier: request.identifier,
            reply_protocol: "SOAP-AXIS2".into(),
            ..fields::properties(&Properties::default(), request.header("content-type").as_ref())
        };
        let message = Assembly::new(&mut context.vm.tree);
        message.pin(&mut context.vm.tree);
        properties.add_to(&mut context.vm.tree, message.root);
        fields::add_request(context, message, request, properties.content_type.clone())?;
        let identifier = Value::Blob(request.identifier[..].into());
        paths::set(&mut context.vm.tree, message.local_environment, &REPLY_IDENTIFIER, identifier)?;
        Ok((message, properties))
    }

    /// Makes the loose SOAP tree `envelope` the body of the message, and tells whether its operation is one-way.
    fn receive(
        &self,
        tree: &mut Tree,
        message: Assembly,
        envelope: NodeId,
        request: &Request,
        version: &mut Version,
    ) -> Result<bool> {
        let (sent_in, payload) =
            (soap::version_of(tree, envelope)?.unwrap_or_default(), soap::payload(tree, envelope)?);
        let context = paths::create(tree, envelope, &["Context"])?;
        let (name, kind) = match &self.wsdl {
            Some(wsdl) if wsdl.version != sent_in => {
                let text = format!("this service speaks SOAP {}, not {}", wsdl.version.number(), sent_in.number());
                return Err(Exception::parser(soap::WRONG_VERSION, text));
            }
            Some(wsdl) => {
                let operation = choose(wsdl, tree, payload, request)?;
                require_understood(tree, envelope, operation, sent_in)?;
                message::add_attributes(tree, context, &wsdl.context)?;
                (operation.name.clone(), if operation.is_one_way { "ONE_WAY" } else { "REQUEST_RESPONSE" })
            }
            None => {
                *version = sent_in;
                message::add_attributes(tree, context, &[("service", "ComIbmBrokerGenericGatewayService".into())])?;
                let name = payload.map(|payload| tree.local_name(payload).clone());
                (name.unwrap_or_else(|| "ComIbmBrokerGenericGatewayOperation".into()), "GATEWAY")
            }
        };
        if let Some(prefix) = &self.label_prefix {
            paths::set(tree, message.local_environment, &paths::LABEL, format!("{prefix}{name}"))?;
        }
        message::add_attributes(tree, context, &[("operation", name), ("operationType", kind.into())])?;
        let body =
            self.extracts_to.as_ref().map_or(Ok(envelope), |at| extract::take_off(tree, message, envelope, at))?;
        tree.insert(body, message.root, Position::LastChild).map(|()| kind == "ONE_WAY")
    }
}

/// The element in the Body decides. Between operations that share one, the action does.
fn choose<'w>(wsdl: &'w Wsdl, tree: &Tree, payload: Option<NodeId>, request: &Request) -> Result<&'w Operation> {
    let name = payload.map(|payload| (tree.namespace(payload).as_str(), tree.local_name(payload).as_str()));
    let mut fitting = wsdl.operations.iter().filter(|it| it.request.as_ref().map(|it| (&*it.0, &*it.1)) == name);
    let (content_type, action) = (request.header("content-type"), request.header("soapaction"));
    let in_type = || content_type.as_ref()?.split(';').find_map(|it| it.trim().strip_prefix("action="));
    let action = action.as_ref().map(Text::as_str).or_else(in_type).unwrap_or_default();
    let chosen = fitting.clone().find(|it| it.action == action.trim().trim_matches('"')).or_else(|| fitting.next());
    chosen.ok_or_else(|| {
        let what = name.map_or("an empty Body".into(), |(namespace, local)| format!("{{{namespace}}}:{local}"));
        Exception::parser(NO_OPERATION, format!("no operation of this service takes {what}"))
    })
}

/// The header blocks that the WSDL gives the operation are the flow's to handle. No other may insist on it.
fn require_understood(tree: &mut Tree, envelope: NodeId, operation: &Operation, version: Version) -> Result<()> {
    let header = paths::create(tree, envelope, &["Header"])?;
    for block in paths::children(tree, header)? {
        let attribute = |names: &[&str]| {
            let is_it = |&it: &NodeId| names.iter().any(|name| Version::of_element(tree, it, name) == Some(version));
            match tree.resident_children(block).find(is_it).map(|it| tree.own_value(it)) {
                Some(Value::Character(text)) => Some(text.trim()),
                _ => None,
            }
        };
        let (namespace, local) = (tree.namespace(block).as_str(), tree.local_name(block).as_str());
        if matches!(attribute(&["mustUnderstand"]), Some("1" | "true"))
            && attribute(&["actor", "role"]).is_none_or(|role| OWN_ROLES.contains(&role))
            && !operation.headers.iter().any(|known| (&*known.0, &*known.1) == (namespace, local))
        {
            return Err(Exception::parser(
                NOT_UNDERSTOOD,
                format!("the header {{{namespace}}}:{local} is not understood"),
            ));
        }
    }
    Ok(())
}

/// What is wrong with the caller's own message is told in words. They come from the parser, and so hold no source.
fn refusal(version: Version, exception: &Exception) -> Response {
    let (format, cause) = (fault_format(version), exception.root_cause());
    let (status, blame) = match cause.number {
        soap::WRONG_VERSION => (StatusCode::INTERNAL_SERVER_ERROR, "VersionMismatch"),
        NOT_UNDERSTOOD => (StatusCode::INTERNAL_SERVER_ERROR, "MustUnderstand"),
        _ if cause.kind != ExceptionKind::Parser || cause.number == crate::validation::NO_SCHEMAS => {
            return format.failure(exception);
        }
        _ if version == Version::Soap11 => (StatusCode::INTERNAL_SERVER_ERROR, "Client"),
        _ => (StatusCode::BAD_REQUEST, "Sender"),
    };
    format.response(status, Some(blame), &escaped(&cause.to_string(), false))
}

fn fault_format(version: Version) -> FaultFormat {
    if version == Version::Soap11 { FaultFormat::Soap11 } else { FaultFormat::Soap12 }
}

/// A service starts with handlers that are empty subflows. A wire to one of those counts as none.
fn leads_anywhere(context: &Context, node: usize, exit: Exit) -> bool {
    let (mut pending, mut seen) = (vec![(node, exit)], Vec::new());
    while let Some((node, exit)) = pending.pop() {
        for &Target { node: target, .. } in &context.flow.links[node].targets[exit.index()] {
            if !matches!(
                &*context.flow.model.nodes[target].type_name,
                NodeModel::SUBFLOW_INPUT | NodeModel::SUBFLOW_OUTPUT
            ) {
                return true;
            }
            if !seen.contains(&target) {
                seen.push(target);
                pending.push((target, Exit::OUT));
            }
        }
    }
    false
}
