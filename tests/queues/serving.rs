//! `esql serve` itself, and `esql check --support`.

use serde_json::{Value, json};

use crate::support::Site;

/// One flow that can run, and one that cannot.
fn site(statements: &str) -> Site {
    let site = Site::new();
    let nodes = ["In MQInput queueName=IN domain=JSON", "Work Compute", "Out MQOutput queueName=OUT"];
    site.flow("Good", "In -> Work -> Out", &nodes).module("Work", statements);
    site.flow("Bad", "In -> Odd", &["In MQInput queueName=OTHER colour=red", "Odd Teleport"]);
    site
}

#[test]
fn a_flow_that_lacks_something_is_refused_and_the_others_run() {
    let site = site("SET OutputRoot = InputRoot;");
    site.write("esql.toml", "[overrides]\n'Good#Out.queueName' = 'ELSEWHERE'\n'Gone#Out.queueName' = 'X'");
    let ran = site.put("IN", "[1]").run("serve app --until-idle");
    let log = String::from_utf8_lossy(&ran.stderr);
    let expected = ["the node type Teleport is not supported", "1 of 2 flows", "Gone#Out.queueName has no effect"];
    assert!(ran.status.success() && expected.iter().all(|part| log.contains(part)), "{log}");
    assert_eq!(site.bodies("ELSEWHERE"), ["[1]"]);
    assert_eq!(site.run("serve app/Bad.flow.toml").status.code(), Some(2));
}

#[test]
fn support_lists_what_each_flow_lacks_and_starts_nothing() {
    let site = site("");
    let output = String::from_utf8(site.run("check app --support --format json").stdout).unwrap();
    let flows = output.lines().map(|line| line.parse::<Value>().unwrap());
    let found: Vec<_> = flows.map(|flow| json!([flow["flow"], flow["runnable"], flow["missing"]])).collect();
    let missing =
        ["node 'In': the property colour is not supported", "node 'Odd': the node type Teleport is not supported"];
    assert_eq!(found, [json!(["Bad", false, missing]), json!(["Good", true, []])]);
    assert!(!site.path("esql-data").exists());
}

#[cfg(unix)]
#[test]
fn sigterm_lets_the_message_in_flight_finish() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    let site = site("LOG EVENT VALUES('begun'); DECLARE slept BOOLEAN SLEEP(500); SET OutputRoot = InputRoot;");
    let mut server = site.put("IN", "[1]").command("serve app").stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(server.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("'begun'")));
    crate::support::terminate(&server);
    assert!(server.wait().unwrap().success());
    assert_eq!((site.bodies("OUT"), site.depth("IN")), (vec!["[1]".to_owned()], 0));
}
