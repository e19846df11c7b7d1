//! A folder with two messages and a source in it, and the command run there.

use std::fs;
use std::io::{Seek, Write};
use std::process::Command;

use tempfile::TempDir;

const XML: &str = r#"<s:Order xmlns:s="urn:shop" id="7"><Item><unit-price>1.50</unit-price></Item><Item><unit-price>2</unit-price></Item></s:Order>"#;
const JSON: &str = r#"{"items":[{"sku":"a","n":4},{"sku":"b","n":0}],"note":"x\u001b[2Jy","none":[]}"#;
const SOURCE: &str = "BROKER SCHEMA shop
DECLARE calls SHARED INT 0;
CREATE FUNCTION counted() RETURNS INT BEGIN SET calls = calls + 1; RETURN calls; END;
CREATE COMPUTE MODULE Share
  DECLARE whole EXTERNAL INT 100;
  CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN
    FOR item AS InputRoot.JSON.Data.items.Item[] DO
      SET OutputRoot.JSON.Data.sku = item.sku;
      SET OutputRoot.JSON.Data.part = part(item);
      PROPAGATE TO TERMINAL 'out1';
    END FOR;
    RETURN FALSE;
  END;
  CREATE FUNCTION part(row1 REFERENCE) RETURNS INT BEGIN
    DECLARE divisor INT row1.n;
    RETURN whole / divisor;
  END;
END MODULE;";

pub struct Folder(pub TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub output: String,
    pub errors: String,
}

impl Folder {
    pub fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("o.xml", XML).write("o.json", JSON).write("m.esql", SOURCE);
        folder
    }

    pub fn write(&self, name: &str, content: &str) -> &Self {
        fs::write(self.0.path().join(name), content).unwrap();
        self
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_esql"));
        command.current_dir(self.0.path()).args(arguments).env("ESQL_HISTORY", "history");
        command
    }

    pub fn run(&self, arguments: &[&str], input: &str) -> Ran {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
        let ended = self.command(arguments).stdin(file).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: ended.status.code().unwrap(), output: text(ended.stdout), errors: text(ended.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn ended(&self, status: i32, output: &str, remarks: &[&str]) {
        assert_eq!((self.status, &*self.output), (status, output), "{}", self.errors);
        assert!(remarks.iter().all(|remark| self.errors.contains(remark)), "{}", self.errors);
    }
}
