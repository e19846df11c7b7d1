//! What a caller cannot make the listener do or say.

use std::io::{Read, Write};

use crate::support::{Message, Server, Site, service};

#[test]
fn sizes_and_times_are_limited() {
    let site = Site::new();
    service(&site, "a", "", "SET OutputRoot = InputRoot;");
    let server = Server::start(site.write("esql.toml", "[http]\nmax-body-bytes = 4\ntransfer-seconds = 1"));
    assert_eq!(server.call("POST /a", "1234").outcome(), (200, "1234"));
    let status = |rest: &str| {
        let mut stream = server.connect();
        stream.get_mut().write_all(format!("POST /a HTTP/1.1\r\n{rest}").as_bytes()).unwrap();
        Message::read(&mut stream).status()
    };
    assert_eq!(status("Content-Length: 5\r\n\r\n"), 413);
    assert_eq!(status("Transfer-Encoding: chunked\r\n\r\n3\r\n123\r\n2\r\n45\r\n"), 413);
    assert_eq!(status("Content-Length: 4\r\n\r\n12"), 408);
    assert_eq!(status(&format!("{}\r\n", "A: b\r\n".repeat(200))), 431);
    let mut unfinished = server.connect();
    unfinished.get_mut().write_all(b"POST /a HT").unwrap();
    assert_eq!(unfinished.read(&mut [0]).unwrap(), 0);
    let mut idle = server.send("POST /a", "1");
    assert_eq!((Message::read(&mut idle).status(), idle.read(&mut [0]).unwrap()), (200, 0));
    let mut trickling = server.connect().into_inner();
    let mut bytes = b"POST /".iter().chain(std::iter::repeat_n(&b'a', 3000));
    let pause = || std::thread::sleep(std::time::Duration::from_millis(20));
    assert!(bytes.any(|&byte| trickling.write_all(&[byte]).map(|()| pause()).is_err()), "it was never cut off");
}

#[test]
fn a_failure_gives_numbers_and_no_text_in_each_format() {
    let site = Site::new();
    let formats = [
        ("a", "SOAP+1.1", "<faultcode>"),
        ("b", "SOAP+1.2", ":Receiver<"),
        ("c", "HTML", "<h1>500"),
        ("d", "JSON", "\"code\":500"),
    ];
    for (name, format, _) in formats {
        service(&site, name, &format!("faultFormat={format}"), "THROW USER EXCEPTION MESSAGE 2999 VALUES ('secret');");
    }
    let server = Server::start(&site);
    for (name, _, mark) in formats {
        let reply = server.call(&format!("GET /{name}"), "");
        assert!(reply.status() == 500 && reply.body.contains(mark) && reply.body.contains("BIP2999"), "{reply:?}");
        assert!(["secret", ".esql", "THROW"].iter().all(|text| !reply.body.contains(text)), "{reply:?}");
    }
}

#[test]
fn neither_a_value_nor_a_name_can_add_a_header() {
    let site = Site::new();
    let given = "InputLocalEnvironment.HTTP.Input.QueryString.q";
    service(&site, "a", "parseQueryString=true", &format!("SET OutputRoot.HTTPReplyHeader.Echo = {given};"));
    service(&site, "b", "parseQueryString=true", &format!("SET OutputRoot.HTTPReplyHeader.{{{given}}} = 'x';"));
    let server = Server::start(&site);
    assert_eq!(server.call("GET /a?q=fine", "").header("echo"), Some("fine"));
    for path in ["a", "b"] {
        let reply = server.call(&format!("GET /{path}?q=x%0D%0AAdded:+1"), "");
        assert_eq!((reply.status(), reply.header("added")), (500, None));
    }
}
