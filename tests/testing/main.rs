//! `esql test`, from the outside.

mod blessing;
mod failures;
mod passes;
mod reports;
#[path = "../run/support.rs"]
#[allow(dead_code, reason = "it is shared with the tests of `esql run`")]
mod support;

use std::process::{Command, Stdio};

use support::{Folder, Ran};

impl Folder {
    fn test_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_esql"));
        command.current_dir(self.path("")).arg("test").args(arguments.split_whitespace()).env_remove("ESQL_BLESS");
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn test(&self, arguments: &str) -> Ran {
        support::finish(self.test_command(arguments).spawn().unwrap())
    }
}

/// A folder whose `m.esql` runs `statements`, and whose `m.test.toml` has one test, called `t`, with `keys`.
fn one_test(statements: &str, keys: &str) -> Folder {
    let folder = Folder::with_main(statements);
    folder.write("m.test.toml", format!("[[test]]\nname = \"t\"\n{keys}\n"));
    folder
}

impl Ran {
    /// Looks in both standard output and standard error.
    #[track_caller]
    fn showed(&self, status: i32, parts: &[&str]) -> &Self {
        let all = format!("{}{}", self.output, self.errors);
        assert!(self.status == status && parts.iter().all(|part| all.contains(part)), "status {}\n{all}", self.status);
        self
    }
}
