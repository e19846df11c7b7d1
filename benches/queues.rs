//! Durable messages a second from queue to queue through `esql serve`, beside what the disk can sync.
//!
//!     cargo bench --bench queues

use std::error::Error;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

const MESSAGES: usize = 20_000;
const SYNCS: usize = 2_000;
const FLOW: &str = "wires = ['In -> Mark -> Out']
nodes.In = { type = 'MQInput', queueName = 'IN', domain = 'JSON', additionalInstances = MORE }
nodes.Mark = { type = 'Compute', module = 'Mark' }
nodes.Out = { type = 'MQOutput', queueName = 'OUT' }";
const MODULE: &str = "CREATE COMPUTE MODULE Mark CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN
    SET OutputRoot = InputRoot; SET OutputRoot.JSON.Data.seen = TRUE; RETURN TRUE;
END; END MODULE;";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let line = format!("{{\"text\":\"{}\"}}\n", "x".repeat(1000));
    // The system's temporary folder may be in memory.
    let folder = || tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"));
    let plain = folder()?;
    let (mut file, started) = (File::create(plain.path().join("log"))?, Instant::now());
    (0..SYNCS).try_for_each(|_| file.write_all(line.as_bytes()).and_then(|()| file.sync_all()))?;
    println!("append and sync, one thread {:>8.0} a second", SYNCS as f64 / started.elapsed().as_secs_f64());
    for instances in [1, 4, 16, 64] {
        let site = folder()?;
        let site = site.path();
        fs::create_dir(site.join("app"))?;
        fs::write(site.join("app/Move.flow.toml"), FLOW.replace("MORE", &(instances - 1).to_string()))?;
        fs::write(site.join("app/mark.esql"), MODULE)?;
        fs::write(site.join("lines"), line.repeat(MESSAGES))?;
        esql(site, "queue put IN lines --lines")?;
        let started = Instant::now();
        esql(site, "serve app --until-idle")?;
        let rate = MESSAGES as f64 / started.elapsed().as_secs_f64();
        assert_eq!(esql(site, "queue depth OUT")?.trim(), MESSAGES.to_string());
        println!("1 KB messages, {instances:>2} instances {rate:>8.0} a second");
    }
    Ok(())
}

fn esql(folder: &Path, arguments: &str) -> Result<String> {
    let ran = Command::new(env!("CARGO_BIN_EXE_esql")).current_dir(folder).args(arguments.split(' ')).output()?;
    if ran.status.success() { Ok(String::from_utf8(ran.stdout)?) } else { Err(String::from_utf8(ran.stderr)?.into()) }
}
