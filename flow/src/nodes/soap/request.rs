//! SOAPRequest. A response goes to Out and a SOAP fault to Fault; anything else is an exception.

use std::time::Duration;

use esql_runtime::domain::soap::{self, Version};
use esql_runtime::domain::{BitStream, DomainId, Options};
use esql_runtime::message::{Assembly, Properties};
use esql_runtime::tree::{NodeId, Position, Tree};
use esql_runtime::{CodePage, Exception, Result};
use hyper::Method;
use hyper::header::CONTENT_TYPE;

use super::message;
use super::wsdl::{Operation, Wsdl};
use crate::engine::{Context, Exit, Node, Setup};
use crate::http::{Call, Client, Fetched, fields};
use crate::nodes::http::request::text;
use crate::paths;

const FAILED: i64 = 3754;
const OVERRIDES: [&str; 3] = ["Destination", "SOAP", "Request"];

struct SoapRequest {
    client: Client,
    /// `None` in gateway mode.
    wsdl: Option<Wsdl>,
    operation: String,
    url: String,
    timeout_seconds: u32,
    proxy: Option<String>,
    options: Options,
    fault: Exit,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let (wsdl, options) = super::service(setup)?;
    let operation = setup.text("selectedOperation").unwrap_or_default();
    if wsdl.as_ref().is_some_and(|wsdl| wsdl.operation(operation).is_none()) {
        setup.lack(format!("selectedOperation is '{operation}', which the WSDL's binding does not have"));
    }
    let address = wsdl.as_ref().and_then(|wsdl| wsdl.address.as_deref());
    Some(Box::new(SoapRequest {
        client: Client::new(setup),
        operation: operation.into(),
        url: setup.text("webServiceURL").or(address).unwrap_or_default().into(),
        timeout_seconds: setup.number("requestTimeout", 120),
        proxy: setup.text("httpProxyLocation").map(String::from),
        fault: setup.exit("fault"),
        wsdl,
        options,
    }))
}

impl Node for SoapRequest {
    fn evaluate(&self, context: &mut Context, input: Assembly) -> Result<()> {
        let overrides = paths::find(&mut context.vm.tree, input.local_environment, &OVERRIDES)?;
        if overrides.map_or(Ok(None), |from| context.vm.tree.child_named(from, "WSA"))?.is_some() {
            return Err(Exception::recoverable(FAILED, "Request.WSA needs WS-Addressing, which is not supported"));
        }
        let operation = self.operation(&mut context.vm.tree, overrides)?;
        let call = self.call(context, input, overrides, operation)?;
        let url = call.url.clone();
        let fetched = self.client.send(&context.flow.server.settings, call);
        let fetched =
            fetched.map_err(|cause| Exception::recoverable(FAILED, "the SOAP request failed").caused_by(cause))?;
        let local_environment = context.copy_local_environment(input)?.local_environment;
        let tree = &mut context.vm.tree;
        let written = ["WrittenDestination", "SOAP", "Request", "Transport", "HTTP", "WebServiceURL"];
        paths::set(tree, local_environment, &written, url)?;
        if let Some(given) = overrides.map_or(Ok(None), |from| tree.child_named(from, "UserContext"))? {
            let kept = paths::create(tree, local_environment, &["SOAP", "Response", "UserContext"])?;
            tree.copy(kept, given)?;
        }
        let (root, is_fault) = self.receive(tree, &fetched, operation).map_err(|cause| {
            Exception::recoverable(FAILED, format!("the response, {}, cannot be used", fetched.status)).caused_by(cause)
        })?;
        let message = Assembly { root, local_environment, ..input };
        match is_fault {
            true => context.propagate_or_log(self.fault, message, format_args!("the response was a SOAP fault")),
            false => context.propagate(Exit::OUT, message),
        }
    }
}

impl SoapRequest {
    fn operation(&self, tree: &mut Tree, overrides: Option<NodeId>) -> Result<Option<&Operation>> {
        let Some(wsdl) = &self.wsdl else { return Ok(None) };
        let chosen = text(tree, overrides, &["Operation"])?;
        let name = chosen.as_deref().unwrap_or(&self.operation);
        let missing = || Exception::recoverable(FAILED, format!("the WSDL has no operation '{}'", name.escape_debug()));
        wsdl.operation(name).map(Some).ok_or_else(missing)
    }

    fn call(
        &self,
        context: &mut Context,
        input: Assembly,
        overrides: Option<NodeId>,
        operation: Option<&Operation>,
    ) -> Result<Call> {
        let version = self.wsdl.as_ref().map(|wsdl| wsdl.version);
        let mut outgoing = message::write(context, (input.root, "HTTPRequestHeader"), version, &Options::default())?;
        let tree = &mut context.vm.tree;
        let http = overrides.map_or(Ok(None), |from| paths::find(tree, from, &["Transport", "HTTP"]))?;
        // A gateway passes on the action that it was sent.
        let given = tree.child_named(input.root, "HTTPInputHeader")?.filter(|_| operation.is_none());
        let given = given.map_or(Ok(None), |header| fields::header_field(tree, header, "SOAPAction"))?;
        let own = outgoing.headers.remove("soapaction").map(|value| fields::header_text(value.as_bytes()));
        let action = text(tree, overrides, &["SOAPAction"])?.or(own).or(text(tree, given, &[])?);
        let action = action.as_deref().or(operation.map(|it| &*it.action)).unwrap_or_default().trim_matches('"');
        let quoted = format!("\"{}\"", action.replace('"', "%22"));
        if outgoing.version == Version::Soap11 {
            outgoing.headers.insert("soapaction", fields::header_value("SOAPAction", &quoted)?);
        } else if !action.is_empty() {
            let media_type = fields::header_text(outgoing.headers[CONTENT_TYPE].as_bytes());
            let with_action = fields::header_value("Content-Type", &format!("{media_type}; action={quoted}"))?;
            outgoing.headers.insert(CONTENT_TYPE, with_action);
        }
        let seconds = http.map_or(Ok(None), |from| paths::integer(tree, from, &["Timeout"]))?;
        let seconds = u32::try_from(seconds.unwrap_or(self.timeout_seconds.into())).ok().filter(|it| *it > 0);
        Ok(Call {
            method: Method::POST,
            url: text(tree, http, &["WebServiceURL"])?.map_or_else(|| self.url.clone(), |it| it.to_string()),
            headers: outgoing.headers,
            body: outgoing.body,
            timeout: Duration::from_secs(seconds.unwrap_or(u32::MAX / 1000).into()),
            proxy: text(tree, http, &["ProxyURL"])?.map(|it| it.to_string()).or_else(|| self.proxy.clone()),
        })
    }

    /// The root of the message that leaves the node, and whether it is a fault.
    fn receive(&self, tree: &mut Tree, fetched: &Fetched, operation: Option<&Operation>) -> Result<(NodeId, bool)> {
        let base = Properties { message_set: self.options.message_set.clone(), ..Properties::default() };
        let (properties, root) =
            (fields::properties(&base, fetched.header("content-type")), tree.new_root(DomainId::MESSAGE));
        properties.add_to(tree, root);
        fetched.add_header(tree, root)?;
        if fetched.body.is_empty() && fetched.status.is_success() && operation.is_none_or(|it| it.is_one_way) {
            return Ok((root, false));
        }
        let code_page = Some(CodePage::new(properties.ccsid, properties.encoding)?);
        let bit_stream = BitStream { source: fetched.body.clone(), code_page };
        let envelope = message::read(tree, bit_stream, &properties.content_type, &self.options)?;
        if let Some((wsdl, operation)) = self.wsdl.as_ref().zip(operation) {
            let context = paths::create(tree, envelope, &["Context"])?;
            message::add_attributes(tree, context, &wsdl.context)?;
            message::add_attributes(tree, context, &[("operation", operation.name.clone())])?;
        }
        let is_fault =
            soap::payload(tree, envelope)?.is_some_and(|it| Version::of_element(tree, it, "Fault").is_some());
        if !is_fault && !fetched.status.is_success() {
            return Err(Exception::parser(
                soap::NOT_AN_ENVELOPE,
                "its status is that of an error, but it has no Fault",
            ));
        }
        tree.insert(envelope, root, Position::LastChild).map(|()| (root, is_fault))
    }
}
