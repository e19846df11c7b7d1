//! HTTPRequest. A status from 200 to 299 goes to Out and any other to Error; a fault of the connection is an exception.

use std::time::Duration;

use esql_runtime::domain::{BitStream, DomainId, Options, Output};
use esql_runtime::message::Assembly;
use esql_runtime::tree::{NodeId, Position, Tree};
use esql_runtime::{CodePage, Exception, Result, Text};
use hyper::Method;

use crate::InputFormat;
use crate::engine::{Context, Exit, Node, Setup, Written, write_body};
use crate::http::fields::{self, Current, encode_component};
use crate::http::{Call, Client, Fetched};
use crate::location::{Location, Top};
use crate::paths;

struct HttpRequest {
    client: Client,
    url: String,
    method: String,
    timeout_seconds: u32,
    proxy: Option<String>,
    copies_input_header: bool,
    /// What is sent, if not the body.
    request: Option<Location>,
    /// Where a response and an error are put, if not in place of the message.
    response: Option<Location>,
    error: Option<Location>,
    error_exit: Exit,
    format: InputFormat,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let mut location = |is_whole: &str, name: &str| {
        setup.ignore(&[name]);
        (!setup.flag(is_whole, true)).then(|| setup.location(name, "Root")).filter(|it| !it.is_whole(Top::Root))
    };
    Some(Box::new(HttpRequest {
        request: location("useWholeInputMsgAsRequest", "requestMsgLocationInTree"),
        response: location("replaceInputMsgWithWSResponse", "responseMsgLocationInTree"),
        error: location("replaceInputMsgWithHTTPError", "errorMsgLocationInTree"),
        client: Client::new(setup),
        url: setup.text("URLSpecifier").unwrap_or_default().into(),
        method: setup.text("httpMethod").unwrap_or("POST").into(),
        timeout_seconds: setup.number("timeoutForServer", 120),
        proxy: setup.text("httpProxyLocation").map(String::from),
        copies_input_header: setup.flag("generateDefaultHttpHeaders", true),
        error_exit: setup.exit("error"),
        format: setup.input_format(),
    }))
}

impl Node for HttpRequest {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let call = self.call(context, message)?;
        let url = call.url.clone();
        let fetched = self.client.send(&context.flow.server.settings, call)?;
        let message = context.copy_local_environment(message)?;
        let tree = &mut context.vm.tree;
        let written = paths::create(tree, message.local_environment, &["WrittenDestination", "HTTP"])?;
        paths::set(tree, written, &["RequestURL"], url)?;
        paths::set(tree, written, &["StatusCode"], fetched.status.as_str())?;
        let message = self.receive(context, message, &fetched)?;
        if fetched.status.is_success() {
            return context.propagate(Exit::OUT, message);
        }
        context.propagate_or_log(self.error_exit, message, format_args!("the response was {}", fetched.status))
    }
}

impl HttpRequest {
    fn call(&self, context: &mut Context, message: Assembly) -> Result<Call> {
        let tree = &mut context.vm.tree;
        let own = tree.child_named(message.root, "HTTPRequestHeader")?;
        let given = tree.child_named(message.root, "HTTPInputHeader")?.filter(|_| self.copies_input_header);
        let overrides = paths::find(tree, message.local_environment, &["Destination", "HTTP"])?;
        let method = text(tree, overrides, &["RequestLine", "Method"])?;
        let method = method.as_deref().unwrap_or(&self.method).trim().to_ascii_uppercase();
        let method = Method::from_bytes(method.as_bytes())
            .map_err(|_| Exception::recoverable(3162, format!("'{}' is not an HTTP method", method.escape_debug())))?;
        let mut number = |name| overrides.map_or(Ok(None), |from| paths::integer(tree, from, &[name]));
        let seconds = number("Timeout")?.unwrap_or(self.timeout_seconds.into());
        let milliseconds = number("TimeoutMillis")?.unwrap_or(seconds.saturating_mul(1000));
        let milliseconds = u32::try_from(milliseconds).ok().filter(|it| *it > 0).unwrap_or(u32::MAX);
        let mut body = Vec::new();
        let written = match method {
            Method::GET | Method::HEAD => None,
            _ => self.write(tree, message, &mut body)?,
        };
        Ok(Call {
            method,
            url: self.url(tree, own, overrides)?,
            timeout: Duration::from_millis(milliseconds.into()),
            proxy: text(tree, overrides, &["ProxyURL"])?.map(|it| it.to_string()).or_else(|| self.proxy.clone()),
            headers: fields::outgoing(context, message.root, (own, given), written)?,
            body,
        })
    }

    fn url(&self, tree: &mut Tree, header: Option<NodeId>, overrides: Option<NodeId>) -> Result<String> {
        let chosen = text(tree, header, &["X-Original-HTTP-URL"])?.or(text(tree, overrides, &["RequestURL"])?);
        let mut url = chosen.as_deref().unwrap_or(&self.url).trim().to_owned();
        if let Some(path) = text(tree, overrides, &["RequestLine", "RequestURI"])? {
            let host = url.find("://").map_or(0, |at| at + 3);
            url.truncate(url[host..].find(['/', '?']).map_or(url.len(), |at| host + at));
            // Without the slash, the path could name another host.
            url.extend(["/", path.trim_prefix('/')]);
        }
        let query = overrides.map_or(Ok(None), |from| tree.child_named(from, "QueryString"))?;
        let mut at = query.map_or(Ok(None), |query| tree.first_child(query))?;
        while let Some(field) = at {
            let value = paths::as_text(tree.value(field)?)?.unwrap_or_default();
            url.push(if url.contains('?') { '&' } else { '?' });
            url.extend([encode_component(tree.local_name(field)), "=".into(), encode_component(&value)]);
            at = tree.next_sibling(field)?;
        }
        Ok(url)
    }

    fn write(&self, tree: &mut Tree, message: Assembly, body: &mut Vec<u8>) -> Result<Option<Written>> {
        let options = Options::default();
        let Some(location) = &self.request else { return write_body(tree, message.root, &options, body, None) };
        let missing = || Exception::recoverable(3162, "the message has no field at requestMsgLocationInTree");
        let field = location.find(tree, message)?.ok_or_else(missing)?;
        let written = Written { domain: tree.domain(field), code_page: tree.code_page_of(field)? };
        let mut out = Output::new(body, None, written.code_page);
        let outcome = tree.write(field, &options, &mut out);
        out.finish(outcome).map(|()| Some(written))
    }

    /// The message that leaves the node.
    fn receive(&self, context: &mut Context, message: Assembly, fetched: &Fetched) -> Result<Assembly> {
        let (location, domain) = match fetched.status.is_success() {
            true => (&self.response, self.format.domain),
            false => (&self.error, DomainId::BLOB),
        };
        let properties = fields::properties(&self.format.properties, fetched.header("content-type"));
        context.worker.local::<Current>().content_types[1] = properties.content_type.clone();
        let tree = &mut context.vm.tree;
        let root = tree.new_root(DomainId::MESSAGE);
        properties.add_to(tree, root);
        fetched.add_header(tree, root)?;
        if !fetched.body.is_empty() || domain == DomainId::BLOB {
            let code_page = Some(CodePage::new(properties.ccsid, properties.encoding)?);
            let body =
                tree.parse(domain, BitStream { source: fetched.body.clone(), code_page }, &self.format.options)?;
            tree.insert(body, root, Position::LastChild)?;
        }
        let Some(location) = location else { return Ok(Assembly { root, ..message }) };
        let message = context.copy_root(message)?;
        let tree = &mut context.vm.tree;
        let target = location.create(tree, message)?;
        if let Some(body) = tree.body_of(root)? {
            tree.copy(target, body)?;
        }
        if let Some(stale) = tree.child_named(message.root, "HTTPResponseHeader")? {
            tree.delete(stale);
        }
        fetched.add_header(tree, message.root)?;
        Ok(message)
    }
}

/// The text at `path` under `from`, unless that is missing or empty.
pub fn text(tree: &mut Tree, from: Option<NodeId>, path: &[&str]) -> Result<Option<Text>> {
    Ok(from.map_or(Ok(None), |from| paths::text(tree, from, path))?.filter(|text| !text.is_empty()))
}
