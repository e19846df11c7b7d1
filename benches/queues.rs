//! Durable messages a second from queue to queue through `esql serve`, beside what the disk can sync. Then the
//! message splitter on a 1 GB file, while other flows ask and reply. It needs 5 GB of disk.
//!
//!     cargo bench --bench queues [-- throughput | splitter]

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use esql_flow::queue::embedded::Embedded;
use esql_flow::queue::{Destination, Get, Header, Message, Provider, Session};
use esql_runtime::Bytes;
use tempfile::TempDir;

const MESSAGES: usize = 20_000;
const SYNCS: usize = 2_000;
const FLOW: &str = "wires = ['In -> Mark -> Out']
nodes.In = { type = 'MQInput', queueName = 'IN', domain = 'JSON', additionalInstances = MORE }
nodes.Mark = { type = 'Compute', module = 'Mark' }
nodes.Out = { type = 'MQOutput', queueName = 'OUT' }";
const MODULE: &str = "CREATE COMPUTE MODULE Mark CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN
    SET OutputRoot = InputRoot; SET OutputRoot.JSON.Data.seen = TRUE; RETURN TRUE;
END; END MODULE;";
const ORDERS: u64 = 1_000_000;
const ASKING: &str = "wires = ['In -> Ask -> Match -> Get -> Out', 'Asked -> Reply']
nodes.In = { type = 'MQInput', queueName = 'IN' }
nodes.Ask = { type = 'MQOutput', queueName = 'ASK', request = true, replyToQ = 'ANSWERS', transactionMode = 'no' }
nodes.Match = { type = 'Compute', module = 'Match' }
nodes.Get = { type = 'MQGet', queueName = 'ANSWERS', getWithCorrelID = true, waitInterval = 60000 }
nodes.Out = { type = 'MQOutput', queueName = 'OUT' }
nodes.Asked = { type = 'MQInput', queueName = 'ASK' }
nodes.Reply = { type = 'MQReply' }";
const MATCH: &str = "CREATE COMPUTE MODULE Match CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN
    SET OutputRoot.MQMD.CorrelId = InputLocalEnvironment.WrittenDestination.MQ.DestinationData.msgId; RETURN TRUE;
END; END MODULE;";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let is_named = |part: &str| std::env::args().any(|argument| argument == part);
    if !is_named("splitter") {
        throughput()?;
    }
    if is_named("throughput") { Ok(()) } else { splitter() }
}

fn throughput() -> Result<()> {
    let line = format!("{{\"text\":\"{}\"}}\n", "x".repeat(1000));
    let plain = folder()?;
    let (mut file, started) = (File::create(plain.path().join("log"))?, Instant::now());
    (0..SYNCS).try_for_each(|_| file.write_all(line.as_bytes()).and_then(|()| file.sync_all()))?;
    println!("append and sync, one thread {:>8.0} a second", SYNCS as f64 / started.elapsed().as_secs_f64());
    for instances in [1, 4, 16, 64] {
        let site = folder()?;
        let site = site.path();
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

fn splitter() -> Result<()> {
    let site = folder()?;
    let site = site.path();
    fs::write(site.join("app/Asking.flow.toml"), ASKING)?;
    fs::write(site.join("app/match.esql"), MATCH)?;
    fs::create_dir(site.join("batches"))?;
    let (mut batch, note) = (BufWriter::new(File::create(site.join("batches/large.xml"))?), "x".repeat(1000));
    writeln!(batch, "<Batch>")?;
    for id in 0..ORDERS {
        let region = ["EU", "US"][id as usize % 2];
        writeln!(batch, "<Order id='{id}'><Region>{region}</Region><Amount>5</Amount><Note>{note}</Note></Order>")?;
    }
    writeln!(batch, "</Batch>")?;
    let file = batch.into_inner()?;
    let megabytes = file.sync_all().and_then(|()| file.metadata())?.len() / 1_000_000;
    drop(file);
    let mut session = Embedded::open(&site.join("esql-data"))?.session(false)?;
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/message-splitter");
    let mut server =
        Command::new(env!("CARGO_BIN_EXE_esql")).current_dir(site).args(["serve", "app", example]).spawn()?;
    let started = Instant::now();
    let waits = ask_until_split(&mut *session, site);
    let (took, status) = (started.elapsed(), fs::read_to_string(format!("/proc/{}/status", server.id())));
    server.kill().and_then(|()| server.wait())?;
    assert_eq!(session.depth("ORDERS.EUROPE")? + session.depth("ORDERS.OTHER")?, ORDERS);
    let peak = status.iter().flat_map(|it| it.lines()).find_map(|line| line.strip_prefix("VmHWM:"));
    println!("{megabytes} MB, {ORDERS} orders: {took:.1?}, peak memory {}", peak.unwrap_or("not known").trim());
    let mut waits = waits?;
    waits.sort();
    let at = |percent: usize| waits[(waits.len() - 1) * percent / 100];
    println!("{} replies meanwhile: median {:.1?}, 99% {:.1?}, longest {:.1?}", waits.len(), at(50), at(99), at(100));
    Ok(())
}

/// How long each reply took. The file is deleted when its orders have committed.
fn ask_until_split(session: &mut dyn Session, site: &Path) -> Result<Vec<Duration>> {
    let (mut waits, request) = (Vec::new(), Get { wait: Duration::from_secs(60), ..Get::default() });
    let is_batch = |entry: &walkdir::DirEntry| {
        entry.file_name().to_string_lossy().ends_with("large.xml")
            && !entry.path().to_string_lossy().contains("backout")
    };
    let is_waiting = || walkdir::WalkDir::new(site.join("batches")).into_iter().flatten().any(|entry| is_batch(&entry));
    // One look may miss a file that is being moved.
    while is_waiting() || is_waiting() {
        let started = Instant::now();
        session.put(&Destination::queue("IN"), Message { header: Header::default(), body: Bytes::default().into() })?;
        session.get(&Destination::queue("OUT"), &request)?.ok_or("there was no reply in a minute")?;
        waits.push(started.elapsed());
    }
    Ok(waits)
}

/// One with an empty `app`. The system's temporary folder may be in memory.
fn folder() -> Result<TempDir> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    Ok(fs::create_dir(folder.path().join("app")).map(|()| folder)?)
}

fn esql(folder: &Path, arguments: &str) -> Result<String> {
    let ran = Command::new(env!("CARGO_BIN_EXE_esql")).current_dir(folder).args(arguments.split(' ')).output()?;
    if ran.status.success() { Ok(String::from_utf8(ran.stdout)?) } else { Err(String::from_utf8(ran.stderr)?.into()) }
}
