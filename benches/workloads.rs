//! Modules in the styles of real projects, timed through each interface: `cargo bench --bench workloads [NAME]`.
//!
//! `workloads/NAME/` holds a module and its message, or else it takes `workloads/order.xml`. Each message has its own
//! number in place of `####`. The figures are microseconds for each message, with start-up included.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use esql::{Domain, Module};

const MESSAGES: usize = 100_000;
/// A test or a command of the REPL costs more than a record does.
const ONE_AT_A_TIME: usize = 1_000;
const RUNS: usize = 3;

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/workloads");
    let only = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let mut folders: Vec<_> = fs::read_dir(&root).unwrap().map(|entry| entry.unwrap().path()).collect();
    folders.retain(|folder| folder.is_dir() && folder.to_string_lossy().ends_with(&only));
    folders.sort();
    println!("{:<14} {:>6} {:>9} {:>9} {:>9} {:>9}", "workload", "bytes", "library", "run", "test", "repl");
    for folder in folders {
        let own = ["message.xml", "message.txt"].map(|name| folder.join(name)).into_iter().find(|path| path.exists());
        let workload = Workload::new(folder.join("program.esql"), &own.unwrap_or(root.join("order.xml")));
        let name = folder.file_name().unwrap().to_string_lossy();
        let [library, run, test, repl] =
            [Workload::library, Workload::run, Workload::test, Workload::repl].map(|time| time(&workload));
        println!("{name:<14} {:>6} {library:>9.2} {run:>9.2} {test:>9.1} {repl:>9.1}", workload.messages[0].len());
    }
}

struct Workload {
    program: PathBuf,
    messages: Vec<String>,
    is_xml: bool,
    scratch: tempfile::TempDir,
}

impl Workload {
    fn new(program: PathBuf, message: &Path) -> Self {
        let template = fs::read_to_string(message).unwrap();
        let numbered = |n: usize| template.trim_end().replace("####", &format!("{:04}", n * 7919 % 10_000));
        let (messages, is_xml) = ((0..MESSAGES).map(numbered).collect(), template.starts_with('<'));
        Self { program, messages, is_xml, scratch: tempfile::tempdir().unwrap() }
    }

    fn library(&self) -> f64 {
        let domain = if self.is_xml { Domain::Xmlnsc } else { Domain::Blob };
        best(MESSAGES, || {
            let module = Module::builder().path(&self.program).compile().unwrap();
            let mut runner = module.runner();
            for message in &self.messages {
                assert_eq!(runner.run(domain, message.as_bytes()).unwrap().messages.len(), 1);
            }
        })
    }

    fn run(&self) -> f64 {
        let input = self.file("input", self.messages.join("\n"));
        let records = if self.messages[0].contains('\n') { "parsed" } else { "lines" };
        best(MESSAGES, || succeed(esql("run").arg(&self.program).args(["--records", records, "-i"]).arg(&input)))
    }

    fn test(&self) -> f64 {
        fs::copy(&self.program, self.scratch.path().join("program.esql")).unwrap();
        let mut text = format!("domain = '{}'\n", if self.is_xml { "XMLNSC" } else { "BLOB" });
        for (n, message) in self.messages[..ONE_AT_A_TIME].iter().enumerate() {
            writeln!(text, "[[test]]\nname = 'm{n}'\ninput = '''{message}'''\nwant = {{ file = 'm{n}.golden' }}")
                .unwrap();
        }
        let tests = self.file("program.test.toml", text);
        succeed(esql("test").arg("--bless").arg(&tests));
        best(ONE_AT_A_TIME, || succeed(esql("test").arg(&tests)))
    }

    fn repl(&self) -> f64 {
        let message = self.file(if self.is_xml { "message.xml" } else { "message.txt" }, self.messages[0].clone());
        let script = self.file("script", ":run\n".repeat(ONE_AT_A_TIME));
        best(ONE_AT_A_TIME, || {
            succeed(
                esql("repl").arg(&message).arg("--load").arg(&self.program).stdin(fs::File::open(&script).unwrap()),
            );
        })
    }

    fn file(&self, name: &str, content: String) -> PathBuf {
        let path = self.scratch.path().join(name);
        fs::write(&path, content).unwrap();
        path
    }
}

fn esql(subcommand: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_esql"));
    command.arg(subcommand).stdout(Stdio::null());
    command
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// The microseconds for each of `count` messages, in the quickest run.
fn best(count: usize, mut work: impl FnMut()) -> f64 {
    let timed = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64() * 1e6 / count as f64
    };
    (0..RUNS).map(timed).fold(f64::INFINITY, f64::min)
}
