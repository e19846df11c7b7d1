//! The aggregate nodes.

use crate::support::{DEAD, Site};

const JOIN: &str = "SET OutputRoot.JSON.Data.a = InputRoot.ComIbmAggregateReplyBody.a.JSON.Data.n;
    SET OutputRoot.JSON.Data.b = InputRoot.ComIbmAggregateReplyBody.b.JSON.Data.n;";

/// Asks the queues A and B, of which those in `answering` echo the request.
fn aggregation(control: &str, put: &str, answering: &[&str], join: &str) -> Site {
    let site = Site::new();
    let ask = |name| format!("{name} MQOutput queueName={name} request=true replyToQ=REPLIES {put}");
    let nodes = [
        "In MQInput queueName=IN additionalInstances=2",
        &format!("Fan AggregateControl aggregateName=G {control}"),
        &ask("A"),
        &ask("B"),
        "NoteA AggregateRequest folderName=a",
        "NoteB AggregateRequest folderName=b",
    ];
    site.flow("Out", "In -> Fan -> A -> NoteA, Fan -> B -> NoteB", &nodes);
    for queue in answering {
        site.flow(queue, "In -> Reply", &[&format!("In MQInput queueName={queue}"), "Reply MQReply"]);
    }
    let nodes = [
        "In MQInput queueName=REPLIES domain=JSON additionalInstances=2",
        "Gather AggregateReply aggregateName=G",
        "Join Compute",
        "Late Compute",
        "Out MQOutput queueName=OUT",
        "Partial MQOutput queueName=PARTIAL",
        "Unknown MQOutput queueName=UNKNOWN",
    ];
    site.flow(
        "Back",
        "In -> Gather -> Join -> Out, Gather.timeout -> Late -> Partial, Gather.unknown -> Unknown",
        &nodes,
    );
    site.module("Join", join).module("Late", JOIN);
    site
}

#[test]
fn each_reply_joins_its_own_aggregation_even_if_it_overtakes_the_fan_out() {
    for put in ["transactionMode=yes", "transactionMode=no"] {
        let site = aggregation("", put, &["A", "B"], JOIN);
        site.put("IN --lines", (0..10).map(|n| format!("{{\"n\":{n}}}\n")).collect::<String>()).serve();
        let mut joined = site.bodies("OUT");
        joined.sort();
        assert_eq!(joined, (0..10).map(|n| format!(r#"{{"a":{n},"b":{n}}}"#)).collect::<Vec<_>>());
    }
}

#[test]
fn a_timeout_gives_what_has_come_and_a_later_reply_is_unknown() {
    let site = aggregation("timeoutInterval=3", "", &["A"], JOIN);
    let _server = site.put("IN", r#"{"n":1}"#).start();
    assert_eq!(site.get("PARTIAL --wait 60").1, r#"{"a":1}"#);
    site.put(&format!("REPLIES --correlation-id {}", site.get("B").0["message-id"].as_str().unwrap()), r#"{"n":2}"#);
    assert_eq!(site.get("UNKNOWN --wait 60").1, r#"{"n":2}"#);
}

#[test]
fn the_replies_of_an_aggregation_that_fails_are_dead_letters() {
    let site = aggregation("", "", &["A", "B"], "THROW USER EXCEPTION;");
    site.put("IN", r#"{"n":1}"#).serve();
    assert_eq!(site.bodies(DEAD), [r#"{"n":1}"#; 2]);
}
