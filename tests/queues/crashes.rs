//! examples/database-replication from ActiveMQ to PostgreSQL, through two processes, while everything is killed in turn.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use esql_flow::queue::{Destination, Header, Message, Property, Queues, Session};
use esql_flow::settings::Settings;
use esql_runtime::Bytes;

use crate::jms::{broker_settings, unique_name, variable};
use crate::replication::{event, example};

const TABLES: usize = 6;
const COLUMNS: [&str; 4] = ["ISN", "BONUS_IX2", "FIRST-EVENT", "LAST-EVENT"];
const CRASHES: [&str; 8] = ["first", "activemq", "second", "postgres", "first", "postgres", "second", "activemq"];
/// The test fails after so long with no progress.
const PATIENCE: Duration = Duration::from_secs(180);

/// By key, the events that last inserted and last changed each row.
type Rows = BTreeMap<[i64; 2], [i64; 2]>;

#[test]
#[ignore = "needs ActiveMQ and PostgreSQL: see scripts/services"]
fn every_table_ends_up_exactly_right() {
    let count = env::var("ESQL_TEST_EVENTS").map_or(50_000, |count| count.parse().unwrap());
    let (site, queue) = (example(), unique_name());
    let tables: Vec<_> = (0..TABLES).map(|number| format!("{queue}-{number}")).collect();
    let own = format!(
        "[databases.REPLICA]\npostgres = '{}?sslmode=disable'\n[overrides]
        'Replicate#Changes.sourceQueueName' = '{queue}'\n'Replicate#Changes.backoutDestination' = '{queue}'
        'Replicate#Rejected.destinationQueueName' = '{queue}.REJECTED'",
        variable("ESQL_TEST_POSTGRES")
    );
    site.write("esql.toml", broker_settings("ESQL_TEST_JMS") + &own);
    let mut servers = [Some(site.start()), Some(site.start())];
    let queues = Queues::new(&site.path("data"), &Settings::load(Some(&site.path("esql.toml"))).unwrap());
    let mut session = queues.jms_provider("*", "").unwrap().session(true).unwrap();
    let (started, expected) = (Instant::now(), send_events(&mut *session, &queue, &tables, count));

    for (step, victim) in (1..).zip(CRASHES) {
        let goal = count * step / (CRASHES.len() as i64 + 2);
        let reached = wait_until(&tables, goal, |latest| latest.iter().sum::<i64>() / TABLES as i64);
        eprintln!("{:>4} s, near event {reached}: killing {victim}", started.elapsed().as_secs());
        assert!(reached < count, "the events ran out before the crashes did");
        match ["first", "second"].iter().position(|name| *name == victim) {
            Some(server) => {
                servers[server] = None;
                servers[server] = Some(site.start());
            }
            None => {
                let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/services");
                assert!(Command::new(script).args(["crash", victim]).status().unwrap().success());
            }
        }
    }
    wait_until(&tables, count * TABLES as i64, |latest| latest.iter().sum());
    drop(servers);
    eprintln!("{:>4} s: {count} events applied", started.elapsed().as_secs());
    for (table, expected) in tables.iter().zip(expected) {
        let found = connect().unwrap().query(&format!(r#"SELECT * FROM "{table}""#), &[]).unwrap();
        let found: Rows = found.iter().map(|row| ([row.get(0), row.get(1)], [row.get(2), row.get(3)])).collect();
        assert!(found == expected, "{table} has {} rows that differ from the {} expected", found.len(), expected.len());
    }
    assert_eq!(session.depth(&format!("{queue}.REJECTED")).unwrap(), 0);
}

/// Half of the events change a few keys again and again. The others each make a row, which shows any that is lost.
fn send_events(session: &mut dyn Session, queue: &str, tables: &[String], count: i64) -> Vec<Rows> {
    let mut send = |table: &str, event: String, commits: bool| {
        let header =
            Header { properties: vec![("JMSXGroupID".into(), Property::Text(table.into()))], ..Header::default() };
        session
            .put(&Destination::queue(queue), Message { header, body: Bytes::from(event.into_bytes()).into() })
            .unwrap();
        if commits {
            session.commit().unwrap();
        }
    };
    tables.iter().for_each(|table| send(table, event("create", table, &COLUMNS, &["integer"; 4]), false));
    let (mut expected, mut random) = (vec![Rows::new(); TABLES], 1u64);
    for number in 0..count {
        random = random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let [table, key, occurrence, kind] = [24, 32, 40, 48].map(|shift| (random >> shift) as u8 as usize);
        let (rows, table) = (&mut expected[table % TABLES], &tables[table % TABLES]);
        let key = if kind % 2 == 0 { [100 + number, 1] } else { [key as i64 % 20, occurrence as i64 % 2 + 1] };
        let change = match rows.get_mut(&key) {
            Some(_) if kind % 8 == 1 => {
                rows.remove(&key);
                event("delete", table, &COLUMNS, &key)
            }
            Some(row) => {
                row[1] = number;
                event("update", table, &[COLUMNS[0], COLUMNS[1], COLUMNS[3]], &[key[0], key[1], number])
            }
            None => {
                rows.insert(key, [number; 2]);
                event("insert", table, &COLUMNS, &[key, [number; 2]].concat())
            }
        };
        send(table, change, number % 1000 == 0);
    }
    for (table, rows) in tables.iter().zip(&mut expected) {
        rows.insert([-1, 1], [count; 2]);
        send(table, event("insert", table, &COLUMNS, &[-1, 1, count, count]), true);
    }
    expected
}

fn connect() -> Result<postgres::Client, postgres::Error> {
    postgres::Client::connect(&variable("ESQL_TEST_POSTGRES"), postgres::NoTls)
}

/// `progress` is given the latest event in each table.
fn wait_until(tables: &[String], goal: i64, progress: fn(&[i64]) -> i64) -> i64 {
    let (mut client, mut best) = (connect().unwrap(), (0, Instant::now()));
    loop {
        let latest = tables.iter().map(|table| {
            let row = client.query_one(&format!(r#"SELECT coalesce(max("LAST-EVENT"), 0) FROM "{table}""#), &[]);
            row.map_or(0, |row| row.get(0))
        });
        match progress(&latest.collect::<Vec<_>>()) {
            reached if reached >= goal => return reached,
            reached if reached > best.0 => best = (reached, Instant::now()),
            reached => assert!(best.1.elapsed() < PATIENCE, "stuck at {reached} of {goal}"),
        }
        thread::sleep(Duration::from_millis(200));
    }
}
