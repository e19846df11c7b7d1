//! HTTPInput, which is also where a REST API's requests arrive.

use esql_runtime::Result;
use esql_runtime::domain::DomainId;
use esql_runtime::tree::{NodeId, Tree};

use crate::InputFormat;
use crate::engine::{Arrival, Exit, Instance, Node, Setup};
use crate::http::fields::{self, decode_path, decode_query};
use crate::http::rest::Api;
use crate::http::{Endpoint, FaultFormat, Handler, Request, Response};
use crate::paths;

struct HttpInput {
    format: InputFormat,
    fault_format: FaultFormat,
    parses_query: bool,
    /// With "Set destination list", what stands before the method in the name of a Label.
    label_prefix: Option<String>,
    api: Option<Api>,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let path = setup.required("URLSpecifier")?;
    let fault_format = setup.choice("faultFormat", FaultFormat::Soap11, &FaultFormat::NAMES);
    let label_prefix = setup.text("labelPrefix").unwrap_or_default();
    setup.only("decompressInputMessage", &["false", "no"]);
    // Only a security profile reads these, and one of those is refused.
    setup.ignore(&["identity*", "treatSecurityExceptionsAsNormal"]);
    let node = HttpInput {
        format: setup.input_format(),
        fault_format,
        parses_query: setup.flag("parseQueryString", false),
        label_prefix: setup.flag("setDestinationList", false).then(|| label_prefix.into()),
        api: Api::of(setup, path),
    };
    let wait_seconds = setup.number("timeoutForClient", 180);
    Some(Box::new(Endpoint::new(setup, path, wait_seconds, fault_format, node)))
}

impl Handler for HttpInput {
    fn handle(&self, instance: &mut Instance, request: &Request, exit: Exit) -> Result<Option<Response>> {
        let api = self.api.as_ref().filter(|_| exit == Exit::OUT);
        let invocation = match api.map(|api| api.find(request, self.fault_format)).transpose() {
            Ok(invocation) => invocation,
            Err(refusal) => return Ok(Some(*refusal)),
        };
        let domain = if exit == Exit::OUT { self.format.domain } else { DomainId::BLOB };
        let content_type = request.header(hyper::header::CONTENT_TYPE);
        let arrival = Arrival {
            domain,
            options: &self.format.options,
            properties: fields::properties(&self.format.properties, content_type.as_ref()),
            body: (!request.body.is_empty() || domain == DomainId::BLOB).then(|| request.body.clone().into()),
            exit,
            fault: None,
        };
        instance.process(arrival, |context, message| {
            fields::add_request(context, message, request, content_type.unwrap_or_default())?;
            let (tree, local_environment) = (&mut context.vm.tree, message.local_environment);
            if self.parses_query || self.label_prefix.is_some() || self.api.is_some() {
                self.describe(tree, local_environment, request)?;
            }
            match (&invocation, &self.label_prefix) {
                (Some(invocation), _) => invocation.add_to(tree, local_environment, request),
                (None, Some(prefix)) => {
                    paths::set(tree, local_environment, &paths::LABEL, format!("{prefix}{}", request.method))
                }
                (None, None) => Ok(()),
            }
        })?;
        Ok(None)
    }
}

impl HttpInput {
    /// Fills `HTTP.Input`. IBM's recordings have none for a plain node, and no RequestLine for a REST API.
    fn describe(&self, tree: &mut Tree, local_environment: NodeId, request: &Request) -> Result<()> {
        let input = paths::create(tree, local_environment, &["HTTP", "Input"])?;
        if self.api.is_none() {
            let line = tree.append_folder(input, "RequestLine");
            tree.append_value(line, "Method", request.method.as_str());
            tree.append_value(line, "RequestURI", request.uri.path());
            tree.append_value(line, "HTTPVersion", fields::version(request));
        }
        let path = tree.append_folder(input, "Path");
        for segment in request.uri.path().split('/').filter(|segment| !segment.is_empty()) {
            tree.append_value(path, "Segment", &*decode_path(segment));
        }
        if let Some(query) = request.uri.query().filter(|_| self.parses_query) {
            let folder = tree.append_folder(input, "QueryString");
            decode_query(query).for_each(|(name, value)| _ = tree.append_value(folder, &name, value));
        }
        Ok(())
    }
}
