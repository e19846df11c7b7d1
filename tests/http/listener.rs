//! HTTPInput, HTTPReply and HTTPHeader.

use std::io::Write;

use crate::support::{Message, Peer, Server, Site, request, service};

const ECHO: &str = "SET OutputRoot = InputRoot;";

#[test]
fn a_flow_sees_the_request_as_it_was_sent() {
    let site = Site::new();
    service(
        &site,
        "a",
        "domain=JSON parseQueryString=true",
        "DECLARE h REFERENCE TO InputRoot.HTTPInputHeader;
         SET OutputRoot.JSON.Data = ROW(h.\"x-API-key\" AS k, h.\"X-Original-HTTP-Command\" AS c, h.\"X-Remote-Addr\" AS r,
             InputLocalEnvironment.HTTP.Input.QueryString.q AS q, InputRoot.Properties.CodedCharSetId AS p, InputBody.Data.n AS n);",
    );
    let server = Server::start(&site);
    assert!(server.address.starts_with("127.0.0.1:"));
    let start = "PUT /a?q=b+%C3%A9|x-API-key: 7|X-Remote-Addr: forged|Content-Type: text/plain; charset=\"ISO-8859-1\"";
    let mut stream = server.connect();
    for _ in 0..2 {
        stream.get_mut().write_all(request(start, r#"{"n":1}"#).as_bytes()).unwrap();
        let reply = Message::read(&mut stream);
        let command = "PUT http://example.test:1/a?q=b+%C3%A9 HTTP/1.1";
        let seen: serde_json::Value = reply.body.parse().unwrap();
        assert_eq!(seen, serde_json::json!({"k": "7", "c": command, "r": "127.0.0.1", "q": "b é", "p": 819, "n": 1}));
        assert_eq!(reply.header("content-type"), Some("application/json; charset=utf-8"));
    }
}

#[test]
fn chunked_and_pipelined_requests_are_answered_in_order() {
    let site = Site::new();
    service(&site, "a", "", ECHO);
    let server = Server::start(&site);
    let chunked = "POST /a HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n2\r\non\r\n1\r\ne\r\n0\r\n\r\n";
    let mut stream = server.connect();
    stream.get_mut().write_all((chunked.to_owned() + &request("POST /a", "two")).as_bytes()).unwrap();
    assert_eq!([(); 2].map(|()| Message::read(&mut stream).body), ["one", "two"]);
}

#[test]
fn an_exact_path_outranks_the_longest_wildcard_and_has_one_flow() {
    let site = Site::new();
    for (name, path) in [("a", "/x/*"), ("b", "/x/y/*"), ("c", "http://host/x/y/z"), ("d", "x/y/z")] {
        let nodes = [&format!("In HTTPInput URLSpecifier={path}"), &format!("{name} Compute"), "Reply HTTPReply"];
        site.flow(name, &format!("In -> {name} -> Reply"), &nodes);
        site.module(name, &format!("SET OutputRoot.BLOB.BLOB = CAST('{name}' AS BLOB CCSID 1208);"));
    }
    let server = Server::start(&site);
    assert_eq!(
        ["/x", "/x/yy", "/x/y/zz", "/x/y/%7A"].map(|it| server.call(&format!("GET {it}"), "").body),
        ["a", "a", "b", "c"]
    );
    assert_eq!(server.call("GET /xy", "").status(), 404);
    assert!(server.log.contains("the path /x/y/z is already served by"));
}

#[test]
fn the_reply_header_outranks_local_environment_and_properties() {
    let site = Site::new();
    let chosen = "SET OutputLocalEnvironment.Destination.HTTP.ReplyStatusCode = 201;
                  SET OutputRoot.Properties.ContentType = 'text/csv';";
    let header =
        "SET OutputRoot.HTTPReplyHeader = ROW('404' AS \"X-Original-HTTP-Status-Code\", 9 AS \"Content-Length\",
                  'text/html' AS \"Content-Type\");";
    let body = "SET OutputRoot.XMLNSC.a = 1;";
    service(&site, "a", "", &[chosen, body].concat());
    service(&site, "b", "", &[chosen, header, body].concat());
    service(&site, "c", "", &["SET OutputRoot.Properties = InputRoot.Properties;", body].concat());
    let server = Server::start(&site);
    for (path, status, kind) in [("a", 201, "text/csv"), ("b", 404, "text/html"), ("c", 200, "text/xml; charset=utf-8")]
    {
        let reply = server.call(&format!("POST /{path}|Content-Type: application/json"), "{}");
        assert_eq!((reply.outcome(), reply.header("content-type")), ((status, "<a>1</a>"), Some(kind)));
    }
}

#[test]
fn the_header_node_adds_copies_and_deletes() {
    let site = Site::new();
    let flow = r#"wires = ["In -> First -> Second -> Reply"]
        [nodes]
        In = { type = "HTTPInput", URLSpecifier = "/a" }
        Reply = { type = "HTTPReply" }
        [nodes.First]
        type = "HTTPHeader"
        nameValue4ReplyHeader = [{ name = "A", value = "1" }, { name = "B", value = "2" },
            { name = "C", type = "XPath", value = "$InputRoot/HTTPInputHeader/Host" }]
        [nodes.Second]
        type = "HTTPHeader"
        httpReplyHeader = "Modify"
        nameValue4ReplyHeader = [{ name = "a", value = "3" }, { name = "B", type = "Delete" }]"#;
    let reply = Server::start(site.write("app/a.flow.toml", flow)).call("POST /a", "body");
    assert_eq!(["a", "b", "c"].map(|name| reply.header(name)), [Some("3"), None, Some("example.test:1")]);
    assert_eq!(reply.body, "body");
}

#[test]
fn another_flow_replies_by_the_identifier() {
    let site = Site::new();
    site.flow("a", "In -> Keep -> Put", &["In HTTPInput URLSpecifier=/a", "Keep Compute", "Put MQOutput queueName=Q"])
        .module(
            "Keep",
            "SET OutputRoot.BLOB.BLOB = InputLocalEnvironment.Destination.HTTP.RequestIdentifier || InputBody.BLOB;",
        )
        .flow(
            "b",
            "Get -> Find -> Reply",
            &["Get MQInput queueName=Q", "Find Compute computeMode=all", "Reply HTTPReply"],
        )
        .module(
            "Find",
            "SET OutputLocalEnvironment.Destination.HTTP.RequestIdentifier = LEFT(InputBody.BLOB, 24);
             SET OutputRoot.BLOB.BLOB = SUBSTRING(InputBody.BLOB FROM 25);",
        );
    let server = Server::start(&site);
    let streams = ["1", "2", "3"].map(|body| server.send("POST /a", body));
    assert_eq!(streams.map(|mut stream| Message::read(&mut stream).body), ["1", "2", "3"]);
}

#[test]
fn a_flow_that_is_held_up_stalls_no_other_and_its_timeout_terminal_fires() {
    let (site, peer) = (Site::new(), Peer::start());
    let nodes = [
        "In HTTPInput URLSpecifier=/slow timeoutForClient=1",
        &format!("Call HTTPRequest URLSpecifier={}", peer.url),
        "Late Compute",
        "Reply HTTPReply",
    ];
    site.flow("slow", "In -> Call -> Reply, In.timeout -> Late -> Reply", &nodes)
        .module("Late", "SET OutputRoot.XMLNSC.late = 1;");
    service(&site, "quick", "", ECHO);
    service(&site, "silent", "timeoutForClient=1", "RETURN FALSE;");
    let server = Server::start(&site);
    let mut stream = server.send("GET /slow", "");
    let _held = peer.hold();
    assert_eq!(server.call("GET /silent", "").status(), 504);
    assert_eq!(Message::read(&mut stream).body, "<late>1</late>");
    stream.get_mut().write_all(request("POST /quick", "hello").as_bytes()).unwrap();
    assert_eq!(Message::read(&mut stream).body, "hello");
}

#[test]
fn a_flow_calls_its_own_server_for_many_callers_at_once() {
    let site = Site::new();
    let nodes = [
        "In HTTPInput URLSpecifier=/outer additionalInstances=2",
        "Aim Compute computeMode=destination",
        "Call HTTPRequest",
        "Reply HTTPReply",
    ];
    site.flow("outer", "In -> Aim -> Call -> Reply", &nodes).module(
        "Aim",
        "SET OutputLocalEnvironment.Destination.HTTP.RequestURL =
             'http://127.0.0.1:' || InputRoot.HTTPInputHeader.\"X-Server-Port\" || '/inner';",
    );
    service(&site, "inner", "", ECHO);
    let server = &Server::start(&site);
    std::thread::scope(|scope| {
        for caller in 0..8 {
            scope.spawn(move || {
                for body in (0..25).map(|turn| format!("{caller}.{turn}")) {
                    assert_eq!(
                        server.call(if caller < 5 { "POST /outer" } else { "POST /inner" }, &body).outcome(),
                        (200, &*body)
                    );
                }
            });
        }
    });
}

#[cfg(unix)]
#[test]
fn a_request_in_flight_is_answered_before_the_server_stops() {
    let (site, peer) = (Site::new(), Peer::start());
    crate::support::relay(&site, "a", &format!("URLSpecifier={}", peer.url));
    let mut server = Server::start(&site);
    let mut stream = server.send("GET /a", "");
    let (_, held) = peer.hold();
    crate::site::terminate(&server.process);
    held.answer("200 OK", "done");
    assert_eq!(Message::read(&mut stream).outcome(), (200, "done"));
    assert!(server.process.wait().unwrap().success());
}

#[test]
fn a_header_that_is_named_like_a_property_does_not_change_the_reply() {
    let site = Site::new();
    service(&site, "a", "domain=JSON", "SET OutputRoot.HTTPInputHeader = InputRoot.HTTPInputHeader; SET OutputRoot.HTTPReplyHeader = InputRoot.HTTPInputHeader;
        SET OutputRoot.JSON = InputRoot.JSON; SET OutputRoot.JSON.Data.b = 2;");
    let reply = Server::start(&site).call("POST /a|Encoding: gzip|CodedCharSetId: many", r#"{"a":1}"#);
    assert_eq!(reply.outcome(), (200, r#"{"a":1,"b":2}"#));
}

#[test]
fn a_copy_of_the_input_header_is_changed_apart_from_it() {
    let site = Site::new();
    let statements = "SET Environment.h = InputRoot.HTTPInputHeader; SET OutputRoot = InputRoot;
        SET OutputRoot.HTTPInputHeader.\"x-A\" = 'changed';
        SET OutputRoot.JSON.Data.a = InputRoot.HTTPInputHeader.\"x-A\" || Environment.h.\"x-A\" || OutputRoot.HTTPInputHeader.\"x-A\";";
    service(&site, "a", "domain=JSON", statements);
    assert_eq!(Server::start(&site).call("GET /a|x-A: 1", "").body, r#"{"a":"11changed"}"#);
}

#[test]
fn a_large_body_comes_and_goes_whole() {
    let site = Site::new();
    service(&site, "a", "", "SET OutputRoot.BLOB.BLOB = InputRoot.BLOB.BLOB;");
    let server = Server::start(&site);
    for count in [3, 9_000, 500_000, 3] {
        let body: String = (0..count).map(|number| format!("{number:07} ")).collect();
        assert!(server.call("POST /a", &body).body == body, "{count}");
    }
}
