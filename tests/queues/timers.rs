//! The timeout nodes.

use crate::support::{DEAD, Site};

/// Each message on IN is a timeout request. Each firing puts its number and the stored `note` on OUT.
fn controlled(on_firing: &str) -> Site {
    let site = Site::new();
    let control = "Control TimeoutControl uniqueIdentifier=T requestLocation=InputRoot.JSON.Data";
    site.flow("Set", "In -> Control", &["In MQInput queueName=IN domain=JSON", control]);
    let timer = "Timer TimeoutNotification uniqueIdentifier=T operationMode=controlled";
    site.flow(
        "Fire",
        "Timer -> C -> Out, C.out1 -> Control",
        &[timer, "C Compute", "Out MQOutput queueName=OUT", control],
    );
    let report = "SET OutputRoot.JSON.Data.{InputRoot.JSON.Data.note} = InputLocalEnvironment.TimeoutRequest.Count;";
    site.module("C", &format!("{on_firing} {report}"));
    site
}

fn request(identifier: &str, rest: &str) -> String {
    format!(r#"{{"Action":"SET","Identifier":"{identifier}",{rest}}}"#)
}

#[test]
fn an_automatic_timer_fires_at_the_start() {
    let site = Site::new();
    site.flow(
        "F",
        "T -> C -> Out",
        &["T TimeoutNotification uniqueIdentifier=tick", "C Compute", "Out MQOutput queueName=OUT"],
    );
    site.module("C", "SET OutputRoot.JSON.Data.id = InputLocalEnvironment.TimeoutRequest.Identifier;").serve();
    assert_eq!(site.bodies("OUT"), [r#"{"id":"tick"}"#]);
}

#[test]
fn a_timer_outlasts_its_server_and_fires_as_often_as_asked() {
    let site = controlled("");
    site.put("IN", request("a", r#""Count":2,"Interval":1,"note":"n""#)).serve();
    let _server = site.start();
    assert_eq!([(); 2].map(|()| site.get("OUT --wait 60").1), [r#"{"n":1}"#, r#"{"n":2}"#]);
    assert_eq!(site.depth("SYSTEM.BROKER.TIMEOUT.QUEUE.T"), 0);
}

#[test]
fn a_request_overwrites_its_namesake_unless_that_forbids_it() {
    let (site, later) = (controlled(""), r#""StartDate":"2999-01-01","note":"later""#);
    site.put("IN", request("a", later)).put("IN", request("b", &format!(r#"{later},"AllowOverwrite":false"#)));
    site.put("IN", request("a", r#""note":"a""#)).put("IN", request("b", r#""note":"b""#));
    let log = site.put("IN", request("c", r#""Count":0"#)).serve();
    assert!(log.contains("may not be overwritten") && log.contains("its Count must be"));
    assert_eq!(site.bodies("OUT"), [r#"{"a":1}"#]);
    assert_eq!((site.depth("SYSTEM.BROKER.TIMEOUT.QUEUE.T"), site.depth(DEAD)), (1, 2));
}

#[test]
fn a_firing_can_cancel_its_own_timer() {
    let site = controlled(
        "SET OutputRoot.JSON.Data.Action = 'CANCEL'; SET OutputRoot.JSON.Data.Identifier = 'a'; PROPAGATE TO TERMINAL 'out1';",
    );
    // Each of its times since then is due.
    site.put("IN", request("a", r#""StartDate":"2020-01-01","Count":-1,"Interval":1,"IgnoreMissed":false,"note":"n""#))
        .serve();
    assert_eq!(site.bodies("OUT"), [r#"{"n":1}"#]);
}

#[test]
fn a_firing_that_fails_is_a_dead_letter() {
    let site = controlled("THROW USER EXCEPTION;");
    site.put("IN", request("a", r#""note":"n""#)).serve();
    assert_eq!(site.bodies(DEAD), [request("a", r#""note":"n""#)]);
}
