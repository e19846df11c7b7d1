//! A folder with flows in it, and the command run there.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const DEAD: &str = "SYSTEM.DEAD.LETTER.QUEUE";

pub struct Site(TempDir);

/// A server, which is killed when this is dropped.
pub struct Running(Child);

impl Site {
    pub fn new() -> Self {
        let site = Self(TempDir::new().unwrap());
        fs::create_dir(site.path("app")).unwrap();
        site
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// `wires` are separated by commas. Each node is `Name Type key=value...`; a Compute runs the module of its name.
    pub fn flow(&self, name: &str, wires: &str, nodes: &[&str]) -> &Self {
        let mut text = format!("wires = {:?}\n", wires.split(", ").collect::<Vec<_>>());
        for node in nodes {
            let mut words = node.split_whitespace();
            let (name, kind) = (words.next().unwrap(), words.next().unwrap());
            text += &format!("[nodes.{name}]\ntype = '{kind}'\n");
            if kind == "Compute" {
                text += &format!("module = '{name}'\n");
            }
            for (key, value) in words.map(|word| word.split_once('=').unwrap()) {
                text += &format!("{key} = '{}'\n", value.replace('+', " "));
            }
        }
        self.write(&format!("app/{name}.flow.toml"), text)
    }

    pub fn module(&self, name: &str, statements: &str) -> &Self {
        let main = format!("CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN\n{statements}\nRETURN TRUE; END;");
        self.write(&format!("app/{name}.esql"), format!("CREATE COMPUTE MODULE {name} {main} END MODULE;"))
    }

    /// `arguments` are split at blanks.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_esql"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace()).stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    #[track_caller]
    pub fn queue(&self, arguments: &str) -> String {
        let ran = self.run(&format!("queue {arguments}"));
        assert!(ran.status.success(), "{arguments}: {}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8_lossy(&ran.stdout).into_owned()
    }

    /// `arguments` start with the queue's name.
    pub fn put(&self, arguments: &str, body: impl AsRef<[u8]>) -> &Self {
        self.write("body", body).queue(&format!("put {arguments} body"));
        self
    }

    pub fn bodies(&self, queue: &str) -> Vec<String> {
        self.queue(&format!("browse {queue}")).lines().map(String::from).collect()
    }

    pub fn depth(&self, queue: &str) -> usize {
        self.queue(&format!("depth {queue}")).trim().parse().unwrap()
    }

    /// Removes a message, and gives its header and its body.
    #[track_caller]
    pub fn get(&self, arguments: &str) -> (Value, String) {
        let output = self.queue(&format!("get --headers {arguments}"));
        let (header, body) = output.split_once('\n').unwrap();
        (header.parse().unwrap(), body.into())
    }

    /// Serves until idle, and gives the log.
    #[track_caller]
    pub fn serve(&self) -> String {
        let ran = self.run("serve app --until-idle");
        let log = String::from_utf8_lossy(&ran.stderr).into_owned();
        assert!(ran.status.success() && !log.contains("refused"), "{log}");
        // Shown if the test fails.
        eprint!("{log}");
        log
    }

    pub fn start(&self) -> Running {
        Running(self.command("serve app").env("ESQL_LOG", "warn").spawn().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// Sends SIGTERM.
#[cfg(unix)]
pub fn terminate(process: &Child) {
    let id = nix::unistd::Pid::from_raw(process.id().try_into().unwrap());
    nix::sys::signal::kill(id, nix::sys::signal::SIGTERM).unwrap();
}

/// An id that is given as text, as `--headers` shows it.
pub fn shown(id: &str) -> String {
    esql_flow::queue::hex_id(id.as_bytes())
}
