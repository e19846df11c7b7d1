//! A folder with a module in it, and the command run there.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

/// Writes 100 divided by the `n` of a JSON message.
pub const DIVIDE: &str = "SET OutputRoot.JSON.Data.q = 100 / InputRoot.JSON.Data.n;";
pub const COPY: &str = "SET OutputRoot = InputRoot;";

pub struct Folder(TempDir);

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub status: i32,
    pub output: String,
    pub errors: String,
}

impl Folder {
    /// `m.esql` holds a module whose Main has `statements`, from line 2 on.
    pub fn with_main(statements: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        let head = "CREATE COMPUTE MODULE m CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN";
        folder.write("m.esql", format!("{head}\n{statements}\nRETURN TRUE; END; END MODULE;\n"));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn names_in(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `arguments` follow `esql run m.esql`, and are split at blanks.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_esql"));
        command.current_dir(self.0.path()).args(["run", "m.esql"]).args(arguments.split_whitespace());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn start(&self, arguments: &str) -> Child {
        self.command(arguments).spawn().unwrap()
    }

    pub fn run(&self, arguments: &str) -> Ran {
        finish(self.start(arguments))
    }

    /// `input` must fit in a pipe.
    pub fn pipe(&self, input: impl AsRef<[u8]>, arguments: &str) -> Ran {
        let mut child = self.start(arguments);
        // A refused command reads nothing.
        _ = child.stdin.take().unwrap().write_all(input.as_ref());
        finish(child)
    }
}

pub fn finish(child: Child) -> Ran {
    let ended = child.wait_with_output().unwrap();
    let [output, errors] = [ended.stdout, ended.stderr].map(String::from_utf8_lossy_owned);
    Ran { status: ended.status.code().expect(&errors), output, errors }
}

impl Ran {
    #[track_caller]
    pub fn gave(&self, output: &str) {
        assert_eq!((self.status, &*self.output, &*self.errors), (0, output, ""));
    }

    #[track_caller]
    pub fn failed(&self, status: i32, reported: &[&str]) -> &Self {
        assert!(self.status == status && reported.iter().all(|part| self.errors.contains(part)), "{self:.2000?}");
        self
    }
}

/// A line for each of `numbers`, as `DIVIDE` reads them.
pub fn numbered(numbers: impl IntoIterator<Item = usize>) -> String {
    numbers.into_iter().map(|number| format!("{{\"n\":{number}}}\n")).collect()
}

pub fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}
