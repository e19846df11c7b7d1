//! The activity log, recent errors, and the log as JSON.

use serde_json::Value;

use crate::support::{Admin, Site, service};

#[test]
fn the_activity_log_tells_of_each_message_in_order() {
    let site = Site::new();
    service(
        &site,
        "a",
        "",
        "LOG EVENT VALUES('seen'); IF LENGTH(InputRoot.BLOB.BLOB) = 1 THEN THROW USER EXCEPTION; END IF;",
    );
    let admin = Admin::start(&site);
    for (body, count) in [("abc", 1), ("a", 2)] {
        admin.server.call("POST /a", body);
        admin.statistics("a", count);
    }
    let entries = admin.json("GET /api/flows/app/a/activity");
    let of_node = |node: &str| -> Vec<_> {
        let own = entries.as_array().unwrap().iter().filter(|entry| entry["node"] == node);
        own.map(|entry| entry["text"].as_str().unwrap().lines().next().unwrap().split(" in ").next().unwrap()).collect()
    };
    let at_input =
        ["received 3 bytes, and committed", "received 1 bytes, and rolled back", "the message was rolled back"];
    assert_eq!(of_node("In"), at_input);
    assert_eq!(of_node("a"), ["event: BIP2951: 'seen'"; 2]);
    assert_eq!(of_node("Reply"), ["sent a message"]);
}

#[test]
fn recent_errors_have_their_source_lines_whether_or_not_they_were_handled() {
    let site = Site::new();
    service(&site, "a", "", "THROW USER EXCEPTION VALUES('unhandled');");
    site.flow("b", "In -> b, In.catch -> Reply", &["In HTTPInput URLSpecifier=/b", "b Compute", "Reply HTTPReply"]);
    let admin = Admin::start(site.module("b", "THROW USER EXCEPTION VALUES('caught');"));
    assert_eq!(["GET /a", "GET /b"].map(|start| admin.server.call(start, "").status()), [500, 200]);
    let errors = admin.json("GET /api/errors");
    for (error, (flow, level, word)) in
        [&errors[0], &errors[1]].into_iter().zip([("app/a", "ERROR", "unhandled"), ("app/b", "WARN", "caught")])
    {
        assert!(error["flow"] == flow && error["level"] == level, "{errors}");
        assert!(
            error["text"].as_str().unwrap().contains(&format!("2 │ THROW USER EXCEPTION VALUES('{word}');")),
            "{errors}"
        );
    }
}

#[test]
fn the_log_can_be_one_json_object_a_line() {
    let site = Site::new();
    site.flow("q", "In -> Main", &["In MQInput queueName=IN", "Main Compute"]).module("Main", "THROW USER EXCEPTION;");
    let ran = site
        .put("IN", "x")
        .command("serve app --until-idle --log-format json")
        .env_remove("ESQL_LOG")
        .output()
        .unwrap();
    let entries: Vec<Value> = String::from_utf8_lossy(&ran.stderr).lines().map(|line| line.parse().unwrap()).collect();
    let error = entries.iter().find(|entry| entry["level"] == "ERROR").unwrap();
    assert!(error["flow"] == "app/q" && error["node"] == "In" && error["thrower"] == "q.Main", "{error}");
    assert!(error["message"].as_str().unwrap().contains("THROW USER EXCEPTION;"));
}
