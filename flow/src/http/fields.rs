//! Between HTTP's headers and URLs, and the fields of a message. IBM's page: "HTTP headers".

use std::borrow::Cow;
use std::sync::LazyLock;

use chrono::{SubsecRound, Utc};
use esql_runtime::domain::DomainId;
use esql_runtime::headers::{self, HeaderFields};
use esql_runtime::message::{Assembly, Properties};
use esql_runtime::names::Symbol;
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{Bytes, CodePage, Exception, Result, Text, Value};
use hyper::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use hyper::{HeaderMap, Version};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::Request;
use super::exchange::Head;
use crate::engine::{Context, Written};
use crate::paths;

pub static REQUEST_IDENTIFIER: LazyLock<[Symbol; 3]> =
    LazyLock::new(|| ["Destination", "HTTP", "RequestIdentifier"].map(Symbol::new));
static PROPERTIES_TYPE: LazyLock<[Symbol; 2]> = LazyLock::new(|| ["Properties", "ContentType"].map(Symbol::new));

/// These describe one connection or one body, and are made afresh for each.
const NEVER_SENT: [&str; 9] = [
    "connection",
    "content-length",
    "expect",
    "keep-alive",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
/// The listener's own. A caller cannot supply them.
const ADDED: [&str; 6] =
    ["x-server-name", "x-server-port", "x-remote-addr", "x-remote-host", "x-scheme", "x-query-string"];
/// These were meant for the hop that they came by.
const NEVER_FORWARDED: [&str; 3] = ["host", "accept-encoding", "proxy-authorization"];

/// What a thread remembers of the exchanges of its current message.
#[derive(Default)]
pub struct Current {
    pub identifier: Option<Bytes>,
    /// That of the request, and that of the last response.
    pub content_types: [Text; 2],
}

/// The Properties of a message that came with this Content-Type.
pub fn properties(base: &Properties, content_type: Option<&Text>) -> Properties {
    let content_type = content_type.cloned().unwrap_or_default();
    let mut parameters = content_type.split(';').skip(1).filter_map(|parameter| parameter.split_once('='));
    let charset = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"));
    let code_page = charset.and_then(|(_, label)| CodePage::from_label(label.trim().trim_matches('"')).ok());
    Properties {
        ccsid: code_page.unwrap_or(CodePage::UTF8).ccsid(),
        creation_time: Utc::now().naive_utc().trunc_subsecs(3),
        reply_protocol: "SOAP-HTTP".into(),
        content_type,
        ..base.clone()
    }
}

/// Adds HTTPInputHeader and the request's identifier. `content_type` is the request's.
pub fn add_request(context: &mut Context, message: Assembly, request: &Request, content_type: Text) -> Result<()> {
    let current = context.worker.local::<Current>();
    current.content_types = [content_type, Text::EMPTY];
    let identifier = current.identifier.get_or_insert_default();
    identifier.refill(|bytes| bytes.extend_from_slice(&request.identifier));
    let identifier = Value::Blob(identifier.clone());
    let tree = &mut context.vm.tree;
    headers::add_on_demand(tree, message.root, DomainId::HTTP_INPUT_HEADER, request.head.clone())?;
    paths::set(tree, message.local_environment, &*REQUEST_IDENTIFIER, identifier)
}

/// HTTPInputHeader, in IBM's order.
impl HeaderFields for Head {
    fn each(&self, add: &mut dyn FnMut(&str, Text)) {
        let lines = || self.bytes.split(|&byte| byte == b'\n').skip(1).take_while(|line| line.len() > 1);
        for (name, value) in self.headers.iter().map(|(name, value)| (name.as_str(), value)) {
            let is_it = |line: &&[u8]| {
                line.get(name.len()) == Some(&b':') && line[..name.len()].eq_ignore_ascii_case(name.as_bytes())
            };
            if !is_original(name) && !is_among(&ADDED, name) {
                let spelt =
                    lines().find(is_it).map_or_else(|| usual_spelling(name), |it| header_text(&it[..name.len()]));
                add(&spelt, header_text(value.as_bytes()));
            }
        }
        let (peer, host) = (&self.share.peer, self.host());
        let added = [
            ("X-Original-HTTP-Command", &*[self.method.as_str(), " ", &self.url(), " ", version(self)].concat()),
            ("X-Server-Name", host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or(&host, |(name, _)| name)),
            ("X-Server-Port", &peer.port.to_string()),
            ("X-Remote-Addr", &peer.remote_address),
            ("X-Remote-Host", &peer.remote_address),
            ("X-Scheme", peer.scheme),
        ];
        let query = self.uri.query().map(|query| ("X-Query-String", query));
        added.into_iter().chain(query).for_each(|(name, value)| add(name, value.into()));
    }
}

pub fn version(request: &Head) -> &'static str {
    if request.version == Version::HTTP_10 { "HTTP/1.0" } else { "HTTP/1.1" }
}

/// The headers to send with the message at `root`: those of its `own` header, or else those of one that it was
/// `given`. `written` is how its body was written, if it has one.
pub fn outgoing(
    context: &mut Context,
    root: NodeId,
    (own, given): (Option<NodeId>, Option<NodeId>),
    written: Option<Written>,
) -> Result<HeaderMap> {
    let (tree, mut headers) = (&mut context.vm.tree, HeaderMap::new());
    let mut at = own.or(given).map_or(Ok(None), |header| tree.first_child(header))?;
    while let Some(field) = at {
        let name = tree.local_name(field).clone();
        let is_stale = own.is_none() && (is_among(&NEVER_FORWARDED, &name) || is_among(&ADDED, &name));
        if !(is_stale || is_original(&name) || is_among(&NEVER_SENT, &name))
            && let Some(value) = paths::as_text(tree.value(field)?)?
        {
            let sent = HeaderName::from_bytes(name.as_bytes()).map_err(|_| unsendable(&name, "name"))?;
            headers.try_append(sent, header_value(&name, &value)?).map_err(|_| unsendable(&name, "number"))?;
        }
        at = tree.next_sibling(field)?;
    }
    let Some(written) = written.filter(|_| own.is_none() || !headers.contains_key(CONTENT_TYPE)) else {
        return Ok(headers);
    };
    // One that merely came along with Properties describes the body that was received, not this one.
    let chosen = paths::text(tree, root, &*PROPERTIES_TYPE)?;
    match chosen.filter(|it| !it.is_empty() && !context.worker.local::<Current>().content_types.contains(it)) {
        Some(chosen) => _ = headers.insert(CONTENT_TYPE, header_value("Content-Type", &chosen)?),
        None => _ = headers.entry(CONTENT_TYPE).or_insert_with(|| default_content_type(written)),
    }
    Ok(headers)
}

/// Refuses a line break, which would add a header.
pub fn header_value(name: &str, value: &str) -> Result<HeaderValue> {
    HeaderValue::from_bytes(value.trim_matches(' ').as_bytes()).map_err(|_| unsendable(name, "value"))
}

fn default_content_type(Written { domain, code_page }: Written) -> HeaderValue {
    let is_json = domain == DomainId::JSON;
    if code_page.is_utf8() {
        return HeaderValue::from_static(if is_json {
            "application/json; charset=utf-8"
        } else {
            "text/xml; charset=utf-8"
        });
    }
    let text = format!("{}; charset={}", if is_json { "application/json" } else { "text/xml" }, charset(code_page));
    HeaderValue::try_from(text).expect("it is printable")
}

/// The name that Content-Type gives a code page.
pub fn charset(code_page: CodePage) -> Cow<'static, str> {
    match code_page.ccsid() {
        _ if code_page.is_utf8() => "utf-8".into(),
        367 => "us-ascii".into(),
        819 => "iso-8859-1".into(),
        923 => "iso-8859-15".into(),
        943 => "shift_jis".into(),
        1200..=1205 | 13488 | 17584 if CodePage::new(1200, 273).is_ok_and(|big| big == code_page) => "utf-16be".into(),
        1200..=1205 | 13488 | 17584 => "utf-16le".into(),
        ccsid @ 1250..=1258 => format!("windows-{ccsid}").into(),
        ccsid @ 5346..=5354 => format!("windows-{}", ccsid - 4096).into(),
        ccsid => format!("ibm{ccsid:03}").into(),
    }
}

/// The first field of a header that has this name, in any case.
pub fn header_field(tree: &mut Tree, header: NodeId, name: &str) -> Result<Option<NodeId>> {
    let mut at = tree.first_child(header)?;
    while let Some(field) = at.filter(|&field| !tree.local_name(field).eq_ignore_ascii_case(name)) {
        at = tree.next_sibling(field)?;
    }
    Ok(at)
}

/// UTF-8 if it can be, and otherwise ISO 8859-1.
pub fn header_text(bytes: &[u8]) -> Text {
    str::from_utf8(bytes).map_or_else(|_| bytes.iter().map(|&it| char::from(it)).collect::<String>().into(), Text::from)
}

/// `content-type` as `Content-Type`, where the sender's own spelling is not known.
pub fn usual_spelling(name: &str) -> Text {
    let odd =
        ["ETag", "SOAPAction", "WWW-Authenticate", "Content-MD5"].into_iter().find(|it| it.eq_ignore_ascii_case(name));
    let pairs = "-".chars().chain(name.chars()).zip(name.chars());
    let capitalised = pairs.map(|(before, it)| if before == '-' { it.to_ascii_uppercase() } else { it });
    odd.map_or_else(|| capitalised.collect::<String>().into(), Text::from)
}

pub fn decode_path(path: &str) -> Cow<'_, str> {
    percent_decode_str(path).decode_utf8_lossy()
}

/// The names and values of a query string or a form.
pub fn decode_query(query: &str) -> impl Iterator<Item = (String, String)> {
    let decode = |text: &str| decode_path(&text.replace('+', " ")).into_owned();
    let pairs = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    pairs.map(move |(name, value)| (decode(name), decode(value)))
}

/// For a name or a value in a query string.
pub fn encode_component(text: &str) -> Cow<'_, str> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).into()
}

/// Escapes only what no URL may hold.
pub fn encode_url(url: &str) -> Cow<'_, str> {
    const FORBIDDEN: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');
    utf8_percent_encode(url, FORBIDDEN).into()
}

fn is_among(names: &[&str], name: &str) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// Such as `X-Original-HTTP-Status-Code`, which holds a part of the first line.
fn is_original(name: &str) -> bool {
    name.get(..16).is_some_and(|start| start.eq_ignore_ascii_case("X-Original-HTTP-"))
}

#[cold]
fn unsendable(name: &str, part: &str) -> Box<Exception> {
    Exception::recoverable(
        3153,
        format!("the header '{}' cannot be sent: HTTP forbids its {part}", name.escape_debug()),
    )
}
