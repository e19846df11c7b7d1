//! What is counted, in IBM's record and in Prometheus's format.

use serde_json::{Value, json};

use crate::http::relay;
use crate::support::{Admin, Peer, Site, eventually, service};

/// These fields of each row.
fn columns(rows: &Value, names: &[&str]) -> Value {
    rows.as_array().unwrap().iter().map(|row| names.iter().map(|name| row[name].clone()).collect::<Value>()).collect()
}

/// A server that has had two good messages, one that a node hands to Failure, and one that is rolled back.
fn after_four_messages(site: &Site) -> (Admin, Value) {
    let nodes = ["In HTTPInput URLSpecifier=/a domain=JSON", "Main Compute", "Reply HTTPReply", "Again Compute"];
    site.flow("a", "In -> Main -> Reply, Main.failure -> Again -> Reply", &nodes);
    site.module(
        "Main",
        "SET Environment.Broker.AccountingOrigin = InputRoot.JSON.Data.by;
        SET OutputRoot.XMLNSC.r = 6 / InputRoot.JSON.Data.n;",
    );
    site.module("Again", "SET OutputRoot.JSON.Data.n = InputRoot.JSON.Data.n;");
    let admin = Admin::start(site);
    let statuses = [r#"{"n":1,"by":"x"}"#, r#"{"n":2,"by":"x"}"#, r#"{"n":0}"#, "{!"]
        .map(|it| admin.server.call("POST /a", it).status());
    assert_eq!(statuses, [200, 200, 200, 500]);
    let statistics = admin.statistics("a", 4);
    (admin, statistics)
}

#[test]
fn flows_nodes_terminals_wires_and_parsers_are_counted() {
    let (_admin, record) = after_four_messages(&Site::new());
    let expected = [
        ("TotalInputMessages", 4),
        ("TotalSizeOfInputMessages", 41),
        ("MaximumSizeOfInputMessages", 16),
        ("MinimumSizeOfInputMessages", 2),
        ("NumberOfThreadsInPool", 1),
        ("TotalNumberOfMessagesWithErrors", 2),
        ("TotalNumberOfErrorsProcessingMessages", 3),
        ("TotalNumberOfMQErrors", 0),
        ("TotalNumberOfCommits", 3),
        ("TotalNumberOfBackouts", 1),
    ];
    expected.into_iter().for_each(|(name, count)| assert_eq!(record["MessageFlow"][name], count, "{name}"));
    assert_eq!(
        columns(&record["Nodes"], &["Label", "Type", "CountOfInvocations", "CountOfErrors"]),
        json!([
            ["Again", "Compute", 2, 1],
            ["In", "HTTPInput", 4, 0],
            ["Main", "Compute", 4, 2],
            ["Reply", "HTTPReply", 3, 0]
        ])
    );
    let terminals = columns(&record["Nodes"][2]["TerminalStatistics"], &["Label", "Type", "CountOfInvocations"]);
    assert_eq!(
        terminals.as_array().unwrap()[..3],
        [json!(["in", "Input", 4]), json!(["out", "Output", 2]), json!(["failure", "Output", 2])]
    );
    assert_eq!(
        columns(&record["Wires"], &["From", "To", "CountOfInvocations"]),
        json!([["In", "Main", 4], ["Main", "Reply", 2], ["Main", "Again", 2], ["Again", "Reply", 1]])
    );
    assert_eq!(
        columns(
            &record["Parsers"],
            &["Name", "Reads", "FailedReads", "Writes", "FailedWrites", "MaxReadKB", "MaxWrittenKB"]
        ),
        json!([
            ["summary", 4, 2, 3, 0, 0.02, 0.01],
            ["a.XMLNSC", 0, 0, 2, 0, 0.0, 0.01],
            ["a.JSON", 4, 2, 1, 0, 0.02, 0.01]
        ])
    );
    assert!(record["Parsers"][0]["Fields"].as_u64() > Some(10));
    assert_eq!(columns(&record["AccountingOrigins"], &["AccountingOrigin", "TotalInputMessages"]), json!([["x", 2]]));
}

#[test]
fn a_wait_is_charged_to_its_own_node_and_is_no_processor_time() {
    const WAIT: u64 = 300_000;
    let (site, peer) = (Site::new(), Peer::start());
    relay(&site, "a", &format!("URLSpecifier={}", peer.url));
    let admin = Admin::start(&site);
    let _caller = admin.server.send("GET /a", "");
    let (_, held) = peer.hold();
    std::thread::sleep(std::time::Duration::from_micros(WAIT));
    held.answer("200 OK", "done");
    let record = admin.statistics("a", 1);
    let times = |row: &Value| ["TotalElapsedTime", "TotalCPUTime"].map(|name| row[name].as_u64().unwrap());
    let ([elapsed, cpu], [whole, _]) = (times(&record["Nodes"][0]), times(&record["MessageFlow"]));
    assert_eq!(record["Nodes"][0]["Label"], "Call");
    assert!(elapsed - cpu > WAIT * 9 / 10, "{record}");
    let of_nodes: u64 = record["Nodes"].as_array().unwrap().iter().map(|node| times(node)[0]).sum();
    assert!(of_nodes.abs_diff(whole) <= 2, "each is rounded: {record}");
    assert!((elapsed..=whole).contains(&record["Wires"][0]["TotalElapsedTime"].as_u64().unwrap()), "{record}");
}

#[test]
fn prometheus_is_given_the_same_counts() {
    let metrics = after_four_messages(&Site::new()).0.call("GET /metrics").body;
    let expected = [
        "# TYPE esql_flow_messages_total counter",
        r#"esql_flow_messages_total{flow="app/a"} 4"#,
        r#"esql_flow_backouts_total{flow="app/a"} 1"#,
        "# TYPE esql_flow_threads gauge",
        r#"esql_node_errors_total{flow="app/a",node="Main",type="Compute"} 2"#,
        r#"esql_terminal_messages_total{flow="app/a",node="Main",terminal="failure"} 2"#,
        r#"esql_parser_reads_total{flow="app/a",parser="JSON"} 4"#,
    ];
    expected.into_iter().for_each(|line| assert!(metrics.lines().any(|it| it == line), "{line} in {metrics}"));
}

#[test]
fn queue_depths_are_shown_and_a_queue_from_a_message_stays_a_label() {
    let site = Site::new();
    let nodes =
        ["In MQInput queueName=IN", "Name Compute computeMode=destination", "Out MQOutput destinationMode=list"];
    site.flow("q", "In -> Name -> Out", &nodes);
    site.module("Name", "SET OutputLocalEnvironment.Destination.MQ.DestinationData.queueName = CAST(InputRoot.BLOB.BLOB AS CHARACTER CCSID 1208);");
    service(&site, "a", "", "");
    let admin = Admin::start(site.put("IN --lines", "A\nA\nB\"} 9\n"));
    let expected = json!([["A", 2], ["B\"} 9", 1], ["IN", 0]]);
    eventually(|| columns(&admin.json("GET /api/queues"), &["name", "depth"]) == expected);
    assert!(admin.call("GET /metrics").body.contains(r#"esql_queue_depth{queue="B\"} 9"} 1"#));
    site.get("A");
    site.get("A");
    eventually(|| admin.json("GET /api/queues")[0] == json!({ "name": "A", "depth": 0 }));
}
