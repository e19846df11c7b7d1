//! The client of a request node. It follows redirects itself, so as to choose what another host is told.

use std::io::{self, Read};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use esql_runtime::source::Source;
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{Exception, ExceptionKind, Result, Text};
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use hyper::header::{self, HeaderValue};
use hyper::{HeaderMap, Method, StatusCode, Uri};
use rustls::crypto::CryptoProvider;
use ureq::{Agent, Proxy};

use super::fields::{encode_url, header_text, usual_spelling};
use super::{misconfigured, tls};
use crate::engine::Setup;
use crate::remap;
use crate::settings::Settings;

const MAX_REDIRECTS: usize = 10;
/// Any other header may be a credential, such as `X-Api-Key`, and so is not sent on to another origin.
const HARMLESS: [&str; 5] = ["accept", "accept-encoding", "accept-language", "content-type", "user-agent"];

pub struct Client {
    follows_redirects: bool,
    keeps_alive: bool,
    decompresses: bool,
    provider: CryptoProvider,
    key_alias: Option<String>,
    /// The second is for HTTPS, and reads certificates when it is first needed.
    agents: [OnceLock<Result<Agent, String>>; 2],
}

pub struct Call {
    pub method: Method,
    /// As the flow names it. `[urls]` is applied here.
    pub url: String,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// For the whole exchange, with its redirects.
    pub timeout: Duration,
    pub proxy: Option<String>,
}

pub struct Fetched {
    pub status: StatusCode,
    pub status_line: String,
    pub headers: Vec<(Text, Text)>,
    pub body: Source,
}

impl Fetched {
    pub fn header(&self, name: &str) -> Option<&Text> {
        self.headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// Adds HTTPResponseHeader to the message at `root`.
    pub fn add_header(&self, tree: &mut Tree, root: NodeId) -> Result<()> {
        let received: Vec<_> = self.headers.iter().map(|(name, value)| (&**name, &**value)).collect();
        esql_runtime::headers::add_http_response(tree, root, &self.status_line, self.status.as_u16(), &received)
            .map(drop)
    }
}

impl Client {
    /// Reads the properties of the connection and of TLS, by the names that HTTPRequest gives them.
    pub fn new(setup: &mut Setup) -> Self {
        let mut provider = crate::crypto_provider();
        if setup.text("protocol").or(setup.text("sslProtocol")) == Some("TLSv1.3") {
            provider.cipher_suites.retain(|suite| suite.tls13().is_some());
        }
        if let Some(allowed) = setup.text("allowedCiphers") {
            let is_allowed = |name: &str| allowed.split(',').any(|it| it.trim() == name.replace("TLS13_", "TLS_"));
            provider.cipher_suites.retain(|suite| suite.suite().as_str().is_some_and(is_allowed));
            if provider.cipher_suites.is_empty() {
                setup.lack(format!("none of allowedCiphers = {allowed} is supported"));
            }
        }
        // The host's name is always checked, and HTTP/1.1 is always spoken.
        setup.ignore(&["hostnameChecking", "httpVersion"]);
        setup.only("enableCRLCheck", &["false", "no"]);
        setup.only("requestCompressionType", &["none"]);
        Self {
            follows_redirects: setup.flag("followRedirection", false),
            keeps_alive: setup.flag("enableKeepAlive", true),
            decompresses: setup.flag("acceptCompressedResponses", false),
            provider,
            key_alias: setup.text("keyAlias").map(String::from),
            agents: Default::default(),
        }
    }

    /// A status of any kind is no error.
    pub fn send(&self, settings: &Settings, mut call: Call) -> Result<Fetched> {
        let mut uri = parse_url(&remap::url(settings, call.url.trim()))?;
        if self.decompresses {
            call.headers.entry(header::ACCEPT_ENCODING).or_insert(HeaderValue::from_static("gzip, deflate"));
        }
        if !self.keeps_alive {
            call.headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        let started = Instant::now();
        for _ in 0..=MAX_REDIRECTS {
            let agent = self.agent(settings, &uri)?;
            let response = run(agent, settings, &call, &uri, call.timeout.saturating_sub(started.elapsed()));
            let response = response.map_err(|error| failure(&uri, error))?;
            let status = response.status().as_u16();
            let is_followed = self.follows_redirects && matches!(status, 301..=303 | 307 | 308);
            let Some(location) = response.headers().get(header::LOCATION).filter(|_| is_followed) else {
                return self.read(settings, response).map_err(|error| failure(&uri, error.into()));
            };
            let next = parse_url(&remap::url(settings, &resolve(&uri, &header_text(location.as_bytes()))))?;
            if (next.scheme(), next.authority()) != (uri.scheme(), uri.authority()) {
                let kept = call.headers.iter().filter(|(name, _)| HARMLESS.contains(&name.as_str()));
                call.headers = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
            }
            if status == 303 && call.method != Method::HEAD {
                (call.method, call.body) = (Method::GET, Vec::new());
                call.headers.remove(header::CONTENT_TYPE);
            }
            uri = next;
        }
        Err(failure(&uri, ureq::Error::TooManyRedirects))
    }

    fn agent(&self, settings: &Settings, uri: &Uri) -> Result<&Agent> {
        let is_secure = uri.scheme_str() == Some("https");
        let agent = self.agents[usize::from(is_secure)].get_or_init(|| {
            let mut config = Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
            if is_secure {
                config = config.tls_config(tls::connector(settings, self.provider.clone(), self.key_alias.as_deref())?);
            }
            let config = config.allow_non_standard_methods(true).user_agent("esql");
            Ok(config.max_idle_connections(256).max_idle_connections_per_host(256).build().new_agent())
        });
        agent.as_ref().map_err(|reason| misconfigured(reason.clone()))
    }

    fn read(&self, settings: &Settings, response: hyper::Response<ureq::Body>) -> io::Result<Fetched> {
        let (mut parts, body) = response.into_parts();
        let (coding, is_empty) = (parts.headers.get(header::CONTENT_ENCODING), body.content_length() == Some(0));
        let coding = coding.filter(|_| self.decompresses && !is_empty).map(|it| it.as_bytes().to_ascii_lowercase());
        let (reader, is_decoded): (Box<dyn Read>, _) = match coding.as_deref() {
            Some(b"gzip" | b"x-gzip") => (Box::new(MultiGzDecoder::new(body.into_reader())), true),
            Some(b"deflate") => (Box::new(ZlibDecoder::new(body.into_reader())), true),
            _ => (Box::new(body.into_reader()), false),
        };
        if is_decoded {
            parts.headers.remove(header::CONTENT_ENCODING);
        }
        let limit = u64::from(settings.http.max_body_bytes.get());
        let body = Source::from_reader(reader.take(limit + 1))?;
        if body.len() > limit {
            return Err(io::Error::other(format!("the response is larger than max-body-bytes, which is {limit}")));
        }
        let headers =
            parts.headers.iter().map(|(name, it)| (usual_spelling(name.as_str()), header_text(it.as_bytes())));
        let status_line = format!("{:?} {}", parts.version, parts.status);
        Ok(Fetched { status: parts.status, status_line, headers: headers.collect(), body })
    }
}

fn run(
    agent: &Agent,
    settings: &Settings,
    call: &Call,
    uri: &Uri,
    timeout: Duration,
) -> Result<hyper::Response<ureq::Body>, ureq::Error> {
    let mut request = hyper::Request::new(());
    (*request.method_mut(), *request.uri_mut()) = (call.method.clone(), uri.clone());
    *request.headers_mut() = call.headers.clone();
    let proxy = call.proxy.as_deref().map(|proxy| Proxy::new(&remap::url(settings, proxy))).transpose()?;
    let request = agent.configure_request(request).timeout_global(Some(timeout)).proxy(proxy).build();
    if call.body.is_empty() && !matches!(call.method, Method::POST | Method::PUT | Method::PATCH) {
        agent.run(request)
    } else {
        agent.run(request.map(|()| &call.body[..]))
    }
}

fn parse_url(url: &str) -> Result<Uri> {
    let is_whole = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some();
    // The URL is not quoted, as it may hold a password.
    let refusal = || Exception::recoverable(3162, "the URL is not of the form http://host/path or https://host/path");
    encode_url(url).parse().ok().filter(is_whole).ok_or_else(refusal)
}

/// The URL that a `Location` header means.
fn resolve(base: &Uri, location: &str) -> String {
    let (scheme, authority) = (base.scheme_str().unwrap_or_default(), base.authority().map_or("", |it| it.as_str()));
    match location.find([':', '/', '?', '#']).map(|at| (at, &location[at..=at])) {
        Some((_, ":")) => location.into(),
        _ if location.starts_with("//") => format!("{scheme}:{location}"),
        Some((0, "/")) => format!("{scheme}://{authority}{location}"),
        Some((0, _)) => format!("{scheme}://{authority}{}{location}", base.path()),
        _ => format!("{scheme}://{authority}{}/{location}", base.path().rsplit_once('/').unwrap_or_default().0),
    }
}

/// Names the host, and not the rest of the URL, which may hold a secret.
#[cold]
fn failure(uri: &Uri, error: ureq::Error) -> Box<Exception> {
    let host = uri.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
    let cause = match error {
        ureq::Error::Timeout(_) => Exception::new(ExceptionKind::SocketTimeout, 3151, "the request timed out"),
        error => Exception::new(ExceptionKind::Socket, 3150, error.to_string()),
    };
    Exception::recoverable(3162, format!("the HTTP request to {host} failed")).caused_by(cause)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_location_is_resolved_against_the_request() {
        let base = "https://a:1/b/c?d".parse().unwrap();
        let resolved = ["http://e/f", "//e/f", "/e", "e?u=http://f", "?e"].map(|it| super::resolve(&base, it));
        assert_eq!(
            resolved,
            ["http://e/f", "https://e/f", "https://a:1/e", "https://a:1/b/e?u=http://f", "https://a:1/b/c?e"]
        );
    }
}
