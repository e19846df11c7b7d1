//! Times `esql test` on 1,000 small tests of each kind: `cargo bench --bench test_runner`.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

const TESTS: usize = 1000;
const TESTS_IN_A_FILE: usize = 50;
const RUNS: usize = 5;

const SOURCE: &str = "
CREATE FUNCTION Twice(IN n INTEGER) RETURNS INTEGER RETURN 2 * n;
CREATE COMPUTE MODULE Invoice
    CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN
        SET OutputRoot.JSON.Data.id = InputRoot.XMLNSC.Order.Id;
        SET OutputRoot.JSON.Data.total = Twice(SELECT SUM(CAST(l AS INTEGER)) FROM InputRoot.XMLNSC.Order.Line[] AS l);
        RETURN TRUE;
    END;
END MODULE;";

fn main() {
    time("a module, with golden files", |folder, n| {
        let order = format!("<Order><Id>{n}</Id><Line>{n}</Line><Line>1</Line></Order>");
        fs::write(folder.join(format!("{n}.xml")), order).unwrap();
        fs::write(folder.join(format!("{n}.json")), format!("{{\"id\":\"{n}\",\"total\":{}}}", 2 * n + 2)).unwrap();
        format!("input.file = '{n}.xml'\nout.file = '{n}.json'")
    });
    time("a routine", |_, n| format!("routine = 'Twice'\nargs = [{n}]\nwant = {}", 2 * n));
    time("an expression", |_, n| format!("expr = 'ABS(-{n})'\nwant = {n}"));
}

/// `keys` gives those of the test with a number.
fn time(kind: &str, keys: fn(&Path, usize) -> String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("invoice.esql"), SOURCE).unwrap();
    for first in (0..TESTS).step_by(TESTS_IN_A_FILE) {
        let test = |n| format!("[[test]]\nname = 'test {n}'\n{}\n", keys(folder.path(), n));
        let file: String = (first..first + TESTS_IN_A_FILE).map(test).collect();
        fs::write(folder.path().join(format!("{first}.test.toml")), file).unwrap();
    }
    let run = |_| {
        let start = Instant::now();
        let ran = Command::new(env!("CARGO_BIN_EXE_esql")).arg("test").arg(folder.path()).output().unwrap();
        let output = String::from_utf8_lossy(&ran.stdout);
        assert!(output.starts_with(&format!("{TESTS} passed")), "{output}");
        start.elapsed()
    };
    let mut times: Vec<_> = (0..RUNS).map(run).collect();
    times.sort();
    println!("{TESTS} tests of {kind}: {:.3} s (median of {RUNS})", times[RUNS / 2].as_secs_f64());
}
