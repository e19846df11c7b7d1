//! Headless Chromium, driven by WebDriver. It can resolve no name, so it reaches only loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::{call, eventually};

const OPTIONS: [&str; 9] = [
    "--headless",
    "--window-size=1400,1100",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Browser {
    driver: Child,
    address: String,
    session: String,
}

impl Browser {
    pub fn start() -> Self {
        let mut driver =
            Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn().expect("chromedriver");
        let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines().map_while(Result::ok);
        let port = lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', ""))).unwrap();
        std::thread::spawn(|| lines.for_each(drop));
        let mut browser = Self { driver, address: format!("127.0.0.1:{port}"), session: String::new() };
        // Chromium cannot run its sandbox as root.
        let options: Vec<_> = OPTIONS.into_iter().chain(is_root().then_some("--no-sandbox")).collect();
        let session = browser
            .post("", json!({ "capabilities": { "alwaysMatch": { "goog:chromeOptions": { "args": options } } } }));
        browser.session = format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({ "url": url }));
    }

    /// `body` is that of a function, whose promise is awaited.
    pub fn script(&self, body: &str) -> Value {
        self.post("/execute/sync", json!({ "script": body, "args": [] }))
    }

    /// Waits until the first element that `selector` finds is shown, and its text holds `text`.
    #[track_caller]
    pub fn sees(&self, selector: &str, text: &str) {
        let script = format!(
            "const it = document.querySelector({}); return it?.checkVisibility() ? it.textContent : null",
            json!(selector)
        );
        let mut last = Value::Null;
        eventually(|| {
            let found = self.script(&script);
            if std::mem::replace(&mut last, found) != last {
                eprintln!("{selector}: {last}");
            }
            last.as_str().is_some_and(|found| found.contains(text))
        });
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.post(&format!("/element/{}/click", self.element(selector)), json!({}));
    }

    #[track_caller]
    pub fn type_into(&self, selector: &str, text: &str) {
        self.post(&format!("/element/{}/value", self.element(selector)), json!({ "text": text }));
    }

    /// Saves a picture, if `ESQL_SCREENSHOTS` names a folder.
    pub fn screenshot(&self, name: &str) {
        if let Some(folder) = std::env::var_os("ESQL_SCREENSHOTS") {
            let picture = BASE64_STANDARD.decode(self.send("GET", "/screenshot", "").as_str().unwrap()).unwrap();
            std::fs::write(std::path::Path::new(&folder).join(format!("{name}.png")), picture).unwrap();
        }
    }

    #[track_caller]
    fn element(&self, selector: &str) -> String {
        self.sees(&format!("{selector}:not(:disabled)"), "");
        let found = self.post("/element", json!({ "using": "css selector", "value": selector }));
        found.as_object().unwrap().values().next().unwrap().as_str().unwrap().into()
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        self.send("POST", path, &body.to_string())
    }

    #[track_caller]
    fn send(&self, method: &str, path: &str, body: &str) -> Value {
        let reply = call(&self.address, &format!("{method} /session{}{path}", self.session), body);
        assert_eq!(reply.status(), 200, "{path} {body}: {}", reply.body);
        reply.body.parse::<Value>().unwrap()["value"].take()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        call(&self.address, &format!("DELETE /session{}", self.session), "");
        self.driver.kill().and_then(|()| self.driver.wait()).unwrap();
    }
}

fn is_root() -> bool {
    #[cfg(unix)]
    return nix::unistd::geteuid().is_root();
    #[cfg(not(unix))]
    false
}
