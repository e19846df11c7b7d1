//! A SELECT by primary key, one for each message, through ESQL and through a plain `postgres` client.
//!
//!     scripts/services start && eval "$(scripts/services env)" && cargo bench --bench keyed_select

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use esql_flow::database::{DataSources, Session, WithDatabases};
use esql_flow::settings::Settings;
use esql_flow::{Outlet, SingleNode};
use esql_interp::{CompileOptions, Destination, LogEntry, Source, Vm, compile};
use esql_runtime::Value;
use esql_runtime::message::Assembly;
use esql_runtime::tree::Tree;

const ROWS: i64 = 10_000;
const ROUNDS: usize = 41;
const QUERIES: i64 = 1_000;

const MODULE: &str = "CREATE COMPUTE MODULE Lookup CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN
    SET Environment.Customer = THE(
        SELECT C.name, C.city, C.visits FROM Database.keyed_select AS C WHERE C.id = Environment.Key);
    RETURN TRUE;
END; END MODULE;";

/// Adds up the visits, to show that both sides have read the same rows.
struct Total(i64);

impl Outlet for Total {
    fn send(&mut self, tree: &mut Tree, _: &Destination, message: Assembly) -> esql_runtime::Result<()> {
        if let Some(customer) = tree.child_named(message.environment, "Customer")?
            && let Some(visits) = tree.child_named(customer, "visits")?
            && let Value::Integer(visits) = tree.value(visits)?
        {
            self.0 += visits;
        }
        Ok(())
    }

    fn log(&mut self, _: LogEntry) {}
}

fn main() -> Result<(), Box<dyn Error>> {
    let address = std::env::var("ESQL_TEST_POSTGRES").map_err(|_| "see `scripts/services env`")?;
    let mut client = postgres::Client::connect(&address, postgres::NoTls)?;
    client.batch_execute(&format!(
        "DROP TABLE IF EXISTS keyed_select;
         CREATE TABLE keyed_select (id bigint PRIMARY KEY, name text, city text, visits bigint);
         INSERT INTO keyed_select SELECT n, 'customer ' || n, 'city ' || n % 97, n % 13 FROM generate_series(0, {ROWS}) n;
         ANALYZE keyed_select"
    ))?;
    let select = client.prepare("SELECT name, city, visits FROM keyed_select WHERE id = $1")?;

    let program = compile([&Source::parse("lookup.esql", MODULE)], CompileOptions::default());
    let (node, mut vm) = (SingleNode::new(&program, &program.modules()[0]), Vm::default());
    let settings = Settings::parse("databases.D.postgres = { env = 'ESQL_TEST_POSTGRES' }", Path::new(""))?;
    let java = esql_flow::java::Java::new(&settings);
    let mut session = Session::new(DataSources::new(&settings)?);

    // The two take turns, so that whatever else the machine does slows both alike.
    let (mut plain_total, mut esql_total, mut rounds) = (0, Total(0), Vec::new());
    for _ in 0..ROUNDS {
        let plain = rate(|key| {
            for row in client.query(&select, &[&key])? {
                plain_total +=
                    std::hint::black_box((row.get::<_, &str>(0), row.get::<_, &str>(1), row.get::<_, i64>(2))).2;
            }
            Ok(())
        })?;
        let esql = rate(|key| {
            let input = Assembly::new(&mut vm.tree);
            vm.tree.append_value(input.environment, "Key", key);
            let outcome = node.process(
                &mut vm,
                input,
                &mut WithDatabases { outlet: &mut esql_total, session: &mut session, java: &java },
            );
            vm.reset();
            Ok(session.finish(outcome)?)
        })?;
        rounds.push((esql / plain, plain, esql));
    }
    assert_eq!(esql_total.0, plain_total);
    rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
    let ((ratio, plain, esql), low, high) = (rounds[ROUNDS / 2], rounds[ROUNDS / 4].0, rounds[3 * ROUNDS / 4].0);
    println!("the median round: plain client {plain:.0} queries/s, ESQL {esql:.0} queries/s");
    println!("ESQL reaches {:.0}% (quartiles {:.0}% and {:.0}%)", 100.0 * ratio, 100.0 * low, 100.0 * high);
    Ok(client.batch_execute("DROP TABLE keyed_select")?)
}

fn rate(mut query: impl FnMut(i64) -> Result<(), Box<dyn Error>>) -> Result<f64, Box<dyn Error>> {
    let start = Instant::now();
    (0..QUERIES).try_for_each(|count| query(count * 7919 % ROWS))?;
    Ok(QUERIES as f64 / start.elapsed().as_secs_f64())
}
