//! Kills and full disks. `ESQL_KILLS=200` makes the first test longer.

use std::time::Duration;

use esql_flow::queue::Provider;
use esql_flow::queue::embedded::Embedded;

use crate::support::Site;

const MESSAGES_A_ROUND: usize = 60;

#[test]
fn every_message_arrives_exactly_once_however_often_the_server_is_killed() {
    let kills: usize = std::env::var("ESQL_KILLS").map_or(8, |count| count.parse().unwrap());
    let site = Site::new();
    let input = |queue| format!("In MQInput queueName={queue} domain=JSON additionalInstances=2");
    site.flow("First", "In -> Out", &[&input("IN"), "Out MQOutput queueName=MID"]);
    site.flow(
        "Second",
        "In -> Copy -> Note -> Out",
        &[&input("MID"), "Copy MQOutput queueName=COPY", "Note Compute", "Out MQOutput queueName=OUT"],
    );
    site.module("Note", "SET OutputRoot.JSON.Data.n = InputRoot.JSON.Data.n; SET OutputRoot.MQRFH2.usr.backouts = InputRoot.MQMD.BackoutCount;");
    site.write("esql.toml", "[queues.'*']\nbackout-threshold = 1000");
    let mut random = std::iter::successors(Some(7u64), |it| Some(it.wrapping_mul(6364136223846793005).wrapping_add(1)))
        .map(|it| it >> 33);
    let mut watcher = Embedded::open(&site.path("esql-data")).unwrap().session(false).unwrap();
    for round in 0..kills {
        // Some bodies get a file of their own, and some are staged.
        let padding =
            |n| " ".repeat([(0, 1_100_000), (30, 1_048_400)].iter().find(|it| it.0 == n % 240).map_or(0, |it| it.1));
        let numbers = round * MESSAGES_A_ROUND..(round + 1) * MESSAGES_A_ROUND;
        site.put("IN --lines", numbers.map(|n| format!("{{\"n\":{n}}}{}\n", padding(n))).collect::<String>());
        let (before, server) = (watcher.depth("OUT").unwrap(), site.start());
        // Most kills fall while messages move, and the others while the server starts and recovers.
        if round % 4 != 3 {
            let has_moved = |_| {
                std::thread::sleep(Duration::from_millis(1));
                watcher.depth("OUT").unwrap() > before
            };
            assert!((0..60_000).any(has_moved), "the server does nothing");
        }
        std::thread::sleep(Duration::from_micros(random.next().unwrap() % 30_000));
        drop(server);
    }
    site.serve();
    for queue in ["OUT", "COPY"] {
        let number = |body: &String| body.trim_matches(|it: char| !it.is_ascii_digit()).parse().unwrap();
        let mut arrived: Vec<usize> = site.bodies(queue).iter().map(number).collect();
        arrived.sort_unstable();
        assert!(arrived.iter().copied().eq(0..kills * MESSAGES_A_ROUND), "{queue}: {arrived:?}");
    }
    let interrupted = site.bodies("OUT --selector backouts>0").len();
    eprintln!("{kills} kills interrupted {interrupted} messages in the second flow");
    assert!(interrupted > 0 || kills < 50, "no kill fell inside a transaction");
    assert_eq!([site.depth("IN"), site.depth("MID")], [0, 0]);
}

/// A limit on the size of files stands in for the disk. Every Unix has this shell, and only its built-ins are used.
#[cfg(unix)]
#[test]
fn a_full_disk_gives_an_error_and_loses_nothing() {
    let site = Site::new();
    site.flow("F", "In -> Many -> Out", &["In MQInput queueName=IN", "Many Compute", "Out MQOutput queueName=OUT"]);
    site.module("Many", "DECLARE n INTEGER 1; WHILE n < 20 DO SET OutputRoot = InputRoot; PROPAGATE; SET n = n + 1; END WHILE; SET OutputRoot = InputRoot;");
    site.put("IN", "x".repeat(200_000)).write("large", "x".repeat(3 << 20));
    for arguments in ["serve app --until-idle", "queue put IN large"] {
        let mut limited = std::process::Command::new("/bin/sh");
        limited.args([
            "-c",
            &format!("trap '' XFSZ; ulimit -f 2000; exec \"$0\" {arguments}"),
            env!("CARGO_BIN_EXE_esql"),
        ]);
        let ran = limited.current_dir(site.path("")).output().unwrap();
        let errors = String::from_utf8_lossy(&ran.stderr);
        assert!(!ran.status.success() && (errors.contains("full") || errors.contains("too large")), "{errors}");
        assert_eq!([site.depth("IN"), site.depth("OUT")], [1, 0]);
    }
    site.serve();
    assert_eq!([site.depth("IN"), site.depth("OUT")], [0, 20]);
}
