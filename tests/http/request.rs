//! HTTPRequest, against a peer that the test answers for.

use crate::support::{Message, Peer, Server, Site, relay};

/// `before` and `after` are the ESQL on each side of the node.
fn start(site: &Site, properties: &str, before: &str, after: &str) -> Server {
    let call = format!("Call HTTPRequest {properties}");
    let nodes = [
        "In HTTPInput URLSpecifier=/a domain=JSON",
        "Before Compute computeMode=all",
        &call,
        "After Compute",
        "Reply HTTPReply",
    ];
    site.flow("a", "In -> Before -> Call -> After -> Reply", &nodes);
    Server::start(site.module("Before", before).module("After", after))
}

#[test]
fn the_message_overrules_the_node_and_urls_are_remapped() {
    let (site, peer) = (Site::new(), Peer::start());
    site.write("esql.toml", format!("[urls]\n'https://orders.invalid' = '{}/base'", peer.url));
    let before = "SET OutputRoot.HTTPRequestHeader.Token = 7; SET OutputRoot.JSON = InputRoot.JSON;
        SET OutputLocalEnvironment.Destination.HTTP.RequestURL = 'https://orders.invalid/old';
        SET OutputLocalEnvironment.Destination.HTTP.RequestLine = ROW('put' AS Method, '/new one' AS RequestURI);
        SET OutputLocalEnvironment.Destination.HTTP.QueryString.q = 'a&b=é';";
    let after =
        "SET OutputRoot.JSON.Data = ROW(InputBody.Data.n + 1 AS n, InputRoot.HTTPResponseHeader.\"X-Side\" AS side,
        InputLocalEnvironment.WrittenDestination.HTTP.StatusCode AS code);";
    let server = start(&site, "domain=JSON", before, after);
    let mut stream = server.send("POST /a", "[1]");
    let sent = peer.answer("201 Created|X-Side: far", r#"{"n":1}"#);
    assert!(sent.head.starts_with("PUT /base/new%20one?q=a%26b%3D%C3%A9 HTTP/1.1\r\n"), "{sent:?}");
    assert_eq!((sent.header("token"), &*sent.body), (Some("7"), "[1]"));
    assert_eq!(Message::read(&mut stream).body, r#"{"n":2,"side":"far","code":"201"}"#);
}

#[test]
fn a_part_is_sent_and_the_response_is_put_beside_the_message() {
    let (site, peer) = (Site::new(), Peer::start());
    let properties = format!(
        "URLSpecifier={} domain=XMLNSC useWholeInputMsgAsRequest=false requestMsgLocationInTree=InputRoot.JSON.Data.part
         replaceInputMsgWithWSResponse=false responseMsgLocationInTree=OutputRoot.JSON.Data.got",
        peer.url
    );
    let server = start(&site, &properties, "SET OutputRoot = InputRoot;", "SET OutputRoot = InputRoot;");
    let mut stream = server.send("POST /a", r#"{"part":{"a":1}}"#);
    assert_eq!(peer.answer("200 OK", "<b>2</b>").body, r#"{"a":1}"#);
    assert_eq!(Message::read(&mut stream).body, r#"{"part":{"a":1},"got":{"b":"2"}}"#);
}

#[test]
fn a_relay_passes_on_headers_and_an_error_status() {
    let (site, peer) = (Site::new(), Peer::start());
    relay(&site, "a", &format!("URLSpecifier={} domain=JSON", peer.url));
    let server = Server::start(&site);
    let mut stream = server.send("POST /a?x|Trace: 1|Accept-Encoding: br", "question");
    let sent = peer.answer("418 Teapot|Content-Type: text/plain", "not JSON");
    let names = ["trace", "host", "accept-encoding", "x-remote-addr", "x-original-http-command"];
    assert_eq!(names.map(|name| sent.header(name)), [Some("1"), peer.url.strip_prefix("http://"), None, None, None]);
    let reply = Message::read(&mut stream);
    assert_eq!((reply.outcome(), reply.header("content-type")), ((418, "not JSON"), Some("text/plain")));
}

#[test]
fn a_redirect_takes_credentials_only_to_the_same_origin() {
    let (site, first, second) = (Site::new(), Peer::start(), Peer::start());
    relay(&site, "a", &format!("URLSpecifier={} followRedirection=true", first.url));
    relay(&site, "b", &format!("URLSpecifier={}", first.url));
    let server = Server::start(&site);
    let mut stream = server.send("POST /a|Authorization: 1|Cookie: 2|X-Api-Key: 3", "body");
    let credentials = |sent: &Message| ["authorization", "cookie", "x-api-key"].map(|name| sent.header(name).is_some());
    first.answer("307 Moved|Location: /near", "");
    let near = first.answer(&format!("303 Moved|Location: {}/far", second.url), "");
    assert_eq!((credentials(&near), &*near.body), ([true; 3], "body"));
    let far = second.answer("200 OK", "found");
    assert_eq!((credentials(&far), &far.head[..9]), ([false; 3], "GET /far "));
    assert_eq!(Message::read(&mut stream).outcome(), (200, "found"));

    let mut stream = server.send("GET /b", "");
    first.answer("302 Moved|Location: /near", "");
    assert_eq!(Message::read(&mut stream).status(), 302);
}

#[test]
fn a_response_is_limited_in_time_and_in_size_after_decompression() {
    // Twenty times the letter a.
    const DEFLATED: [u8; 11] = [0x78, 0x9c, 0x4b, 0x4c, 0xc4, 0x04, 0x00, 0x4f, 0xa6, 0x07, 0x95];
    let (site, peer) = (Site::new(), Peer::start());
    relay(&site, "a", &format!("URLSpecifier={} acceptCompressedResponses=true", peer.url));
    relay(&site, "b", &format!("URLSpecifier={} timeoutForServer=1", peer.url));
    for (limit, status) in [(20, 200), (19, 500)] {
        let server = Server::start(site.write("esql.toml", format!("[http]\nmax-body-bytes = {limit}")));
        let mut stream = server.send("GET /a", "");
        peer.answer("200 OK|Content-Encoding: deflate", DEFLATED);
        let reply = Message::read(&mut stream);
        assert_eq!((reply.status(), reply.body == "a".repeat(20)), (status, status == 200));
    }
    assert!(Server::start(&site).call("GET /b", "").body.contains("SocketTimeoutException"));
}

#[test]
fn a_proxy_is_given_the_request() {
    let (site, proxy) = (Site::new(), Peer::start());
    relay(&site, "a", &format!("URLSpecifier=http://orders.invalid/x httpProxyLocation={}", &proxy.url[7..]));
    let server = Server::start(&site);
    let mut stream = server.send("GET /a", "");
    let sent = proxy.answer("200 OK", "proxied");
    assert!(sent.head.starts_with("POST http://orders.invalid/x "), "{sent:?}");
    assert_eq!(Message::read(&mut stream).body, "proxied");
}
