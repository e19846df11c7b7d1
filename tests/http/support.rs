//! A server on a port that the system chooses, a client that sends exactly what it is given, and a scripted peer.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

pub use crate::site::Site;

const PATIENCE: Duration = Duration::from_secs(60);

/// It is killed when this is dropped.
pub struct Server {
    pub process: Child,
    /// Of the first port that it opened.
    pub address: String,
    /// Up to the line that says how many flows run.
    pub log: String,
}

#[derive(Debug)]
pub struct Message {
    pub head: String,
    pub body: String,
}

/// A flow at `/name` that runs `statements` and replies. `input` holds more properties of its HTTPInput.
pub fn service(site: &Site, name: &str, input: &str, statements: &str) {
    let nodes = [
        &format!("In HTTPInput URLSpecifier=/{name} {input}"),
        &format!("{name} Compute computeMode=all"),
        "Reply HTTPReply",
    ];
    site.flow(name, &format!("In -> {name} -> Reply"), &nodes).module(name, statements);
}

/// A flow at `/name` that replies with what its HTTPRequest gets, which has these `properties`.
pub fn relay(site: &Site, name: &str, properties: &str) {
    let nodes =
        [&format!("In HTTPInput URLSpecifier=/{name}"), &format!("Call HTTPRequest {properties}"), "Reply HTTPReply"];
    site.flow(name, "In -> Call -> Reply, Call.error -> Reply", &nodes);
}

impl Server {
    pub fn start(site: &Site) -> Self {
        Self::of(site, "app")
    }

    pub fn of(site: &Site, application: &str) -> Self {
        Self::run(site.command("serve --http-port 0").arg(application))
    }

    pub fn run(command: &mut Command) -> Self {
        let mut process = command.env_remove("ESQL_LOG").stderr(Stdio::piped()).spawn().unwrap();
        let (mut lines, mut log) = (BufReader::new(process.stderr.take().unwrap()), String::new());
        while !log.contains("flows are running") && lines.read_line(&mut log).unwrap() > 0 {}
        eprint!("{log}");
        std::thread::spawn(|| lines.lines().map_while(Result::ok).for_each(|line| eprintln!("{line}")));
        let url = log.split("listening on ").nth(1).and_then(|rest| rest.lines().next()).unwrap_or("://");
        Self { process, address: url.split_once("://").unwrap().1.into(), log }
    }

    pub fn connect(&self) -> BufReader<TcpStream> {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        BufReader::new(stream)
    }

    /// `start` is a method and a path, and then any headers, with `|` before each.
    pub fn send(&self, start: &str, body: &str) -> BufReader<TcpStream> {
        let mut stream = self.connect();
        stream.get_mut().write_all(request(start, body).as_bytes()).unwrap();
        stream
    }

    pub fn call(&self, start: &str, body: &str) -> Message {
        Message::read(&mut self.send(start, body))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

pub fn request(start: &str, body: &str) -> String {
    let (line, headers) = start.split_at(start.find('|').unwrap_or(start.len()));
    let (headers, length) = (headers.replace('|', "\r\n"), body.len());
    format!("{line} HTTP/1.1\r\nHost: example.test:1\r\nContent-Length: {length}{headers}\r\n\r\n{body}")
}

impl Message {
    pub fn read(stream: &mut impl BufRead) -> Self {
        let mut message = Self { head: String::new(), body: String::new() };
        while !message.head.ends_with("\r\n\r\n") {
            assert!(stream.read_line(&mut message.head).unwrap() > 0, "closed after {:?}", message.head);
        }
        let length = message.header("content-length").map_or(0, |length| length.parse().unwrap());
        stream.take(length).read_to_string(&mut message.body).unwrap();
        message
    }

    pub fn status(&self) -> u16 {
        self.head[9..12].parse().unwrap()
    }

    pub fn outcome(&self) -> (u16, &str) {
        (self.status(), &self.body)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(':'));
        headers.find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim_start())
    }
}

/// A server that the test answers for.
pub struct Peer {
    pub url: String,
    requests: Receiver<(Message, TcpStream)>,
}

pub struct Held(TcpStream);

impl Peer {
    pub fn start() -> Self {
        let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for stream in listener.incoming().map(Result::unwrap) {
                _ = sender.send((Message::read(&mut BufReader::new(&stream)), stream));
            }
        });
        Self { url, requests }
    }

    pub fn hold(&self) -> (Message, Held) {
        self.requests.recv_timeout(PATIENCE).map(|(request, stream)| (request, Held(stream))).unwrap()
    }

    /// Answers the next request, and gives it.
    pub fn answer(&self, start: &str, body: impl AsRef<[u8]>) -> Message {
        let (request, held) = self.hold();
        held.answer(start, body);
        request
    }
}

impl Held {
    /// `start` is a status and its reason, and then any headers, with `|` before each.
    pub fn answer(mut self, start: &str, body: impl AsRef<[u8]>) {
        let (start, body) = (start.replace('|', "\r\n"), body.as_ref());
        let head = format!("HTTP/1.1 {start}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
        self.0.write_all(&[head.as_bytes(), body].concat()).unwrap();
    }
}
