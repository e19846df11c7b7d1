//! A server with its administration listener.

use std::fs;
use std::io::{BufReader, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use serde_json::Value;

pub use crate::http::{Message, Peer, Server, Site, service};

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Admin {
    pub server: Server,
    pub address: String,
    pub token: String,
}

impl Admin {
    pub fn start(site: &Site) -> Self {
        Self::with(site, "app")
    }

    pub fn with(site: &Site, arguments: &str) -> Self {
        let server = Server::run(&mut site.command(&format!("serve --http-port 0 --admin-port 0 {arguments}")));
        let address =
            server.log.split("administration is at http://").nth(1).unwrap().split('/').next().unwrap().into();
        let token = fs::read_to_string(site.path("esql-data/admin-token")).unwrap_or_default().trim().into();
        Self { server, address, token }
    }

    /// `start` is a method and a path.
    pub fn call(&self, start: &str) -> Message {
        call(&self.address, &format!("{start}|Authorization: Bearer {}", self.token), "")
    }

    #[track_caller]
    pub fn json(&self, start: &str) -> Value {
        let reply = self.call(start);
        assert_eq!(reply.status(), 200, "{start}: {}", reply.body);
        reply.body.parse().unwrap()
    }

    /// A caller may have its reply before the message is counted, so this waits for so many.
    pub fn statistics(&self, flow: &str, messages: u64) -> Value {
        let read = || self.json(&format!("GET /api/flows/app/{flow}/statistics"))["WMQIStatisticsAccounting"].take();
        // The activity log is the last thing that a message writes to.
        eventually(|| self.texts(&format!("flows/app/{flow}/activity")).matches("received").count() as u64 >= messages);
        read()
    }

    /// The texts of a log, a line each.
    pub fn texts(&self, log: &str) -> String {
        let entries = self.json(&format!("GET /api/{log}"));
        entries.as_array().unwrap().iter().map(|entry| format!("{}\n", entry["text"].as_str().unwrap())).collect()
    }

    /// What a flow answers.
    pub fn get(&self, path: &str) -> String {
        self.server.call(&format!("GET {path}"), "").body
    }
}

/// `start` is a method and a path, and then any headers, with `|` before each.
pub fn call(address: &str, start: &str, body: &str) -> Message {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(2 * PATIENCE)).unwrap();
    stream.write_all(crate::http::request(start, body).replace("example.test:1", address).as_bytes()).unwrap();
    Message::read(&mut BufReader::new(stream))
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "it did not come to pass");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Statements that reply with this text.
pub fn says(expression: &str) -> String {
    format!("SET OutputRoot.BLOB.BLOB = CAST(CAST({expression} AS CHARACTER) AS BLOB CCSID 1208);")
}
