//! The MQ nodes, on the embedded queues.

use serde_json::json;

use crate::support::{DEAD, Site, shown};

const IN: &str = "In MQInput queueName=IN";
const OUT: &str = "Out MQOutput queueName=OUT";

/// IN, a module of `statements`, and OUT.
fn through(statements: &str) -> Site {
    let site = Site::new();
    site.flow("F", "In -> C -> Out", &[IN, "C Compute", OUT]).module("C", statements);
    site
}

#[test]
fn a_message_passes_with_its_header() {
    let site = through("SET OutputRoot = InputRoot;");
    site.put(
        "IN --message-id m --correlation-id c --priority 4 --expiry 900 --reply-to R --property n:=1 --ccsid 819",
        b"\xe9",
    );
    let before = site.queue("browse IN --headers");
    site.serve();
    let (header, _) = site.get("OUT");
    let mut expected: serde_json::Value = before.lines().next().unwrap().parse().unwrap();
    // MQ keeps hundredths of a second.
    assert_eq!(header["put-time"].as_str().unwrap()[..19], expected["put-time"].as_str().unwrap()[..19]);
    expected["put-time"] = header["put-time"].clone();
    assert_eq!(header, expected);
}

#[test]
fn of_properties_and_the_mqmd_the_one_that_was_changed_counts() {
    let site = through(
        "SET OutputRoot.Properties = InputRoot.Properties; SET OutputRoot.MQMD = InputRoot.MQMD;
         SET OutputRoot.Properties.ReplyIdentifier = InputRoot.MQMD.MsgId; SET OutputRoot.MQMD.Priority = 7;
         SET OutputRoot.MQMD.CodedCharSetId = 500; SET OutputRoot.MQMD.Expiry = 9000;
         SET OutputRoot.XMLNSC.a = TRIM(InputRoot.MQMD.SourceQueue);",
    );
    site.put("IN --message-id m --correlation-id c", "").serve();
    assert_eq!(site.run("queue browse OUT").stdout, b"\x4c\x81\x6e\xc9\xd5\x4c\x61\x81\x6e\n");
    let (header, _) = site.get("OUT");
    assert_eq!(
        [&header["correlation-id"], &header["priority"], &header["ccsid"]],
        [&json!(shown("m")), &json!(7), &json!(500)]
    );
    assert!(header["expires"].is_string());
}

#[test]
fn rfh2_folders_travel_and_mcd_picks_the_parser() {
    let site = through(
        "SET OutputRoot.MQRFH2.mcd.Msd = 'xmlnsc'; SET OutputRoot.MQRFH2.usr.retry.count = 2;
         SET OutputRoot.MQRFH2.usr.colour = InputRoot.MQRFH2.usr.colour; SET OutputRoot.JSON.Data.a = 'b';",
    );
    site.flow(
        "G",
        "In -> D -> Out",
        &["In MQInput queueName=OUT domain=XMLNSC", "D Compute", "Out MQOutput queueName=END"],
    );
    site.module(
        "D",
        "SET OutputRoot.JSON.Data.seen = InputRoot.MQMD.Format || InputRoot.JSON.Data.a || InputRoot.MQRFH2.usr.colour;
         SET OutputRoot.JSON.Data.count = InputRoot.MQRFH2.usr.retry.count;",
    );
    site.put("IN --property colour=red", "").serve();
    assert_eq!(site.bodies("END"), [r#"{"seen":"MQHRF2  bred","count":2}"#]);
}

#[test]
fn a_failing_message_is_tried_up_to_the_threshold_then_goes_to_failure_and_then_to_the_backout_queue() {
    let site = Site::new();
    let nodes = [IN, "Try Compute", "Failed Compute", OUT, "Log MQOutput queueName=LOG transactionMode=no"];
    site.flow("F", "In -> Try -> Log, Try.out1 -> Out, In.failure -> Failed -> Log", &nodes);
    let report =
        |name| format!("SET OutputRoot.JSON.Data.{name} = InputRoot.MQMD.BackoutCount; PROPAGATE DELETE NONE;");
    site.module("Try", &format!("{} PROPAGATE TO TERMINAL 'out1'; THROW USER EXCEPTION;", report("out")));
    site.module("Failed", &format!("{} THROW USER EXCEPTION;", report("failure")));
    site.write("esql.toml", "[queues.IN]\nbackout-threshold = 2\nbackout-queue = 'BAD'").put("IN", "poison").serve();
    assert_eq!(site.bodies("LOG"), [r#"{"out":0}"#, r#"{"out":1}"#, r#"{"failure":2}"#, r#"{"failure":3}"#]);
    assert_eq!((site.bodies("BAD"), site.depth("IN"), site.depth("OUT")), (vec!["poison".into()], 0, 0));
}

#[test]
fn with_no_settings_a_failed_message_is_a_dead_letter_unless_there_is_no_transaction() {
    for (mode, dead) in [("yes", 1), ("automatic", 1), ("no", 0)] {
        let site = Site::new();
        site.flow("F", "In -> C", &[&format!("{IN} transactionMode={mode}"), "C Compute"]);
        site.module("C", "THROW USER EXCEPTION;").put("IN", "poison").serve();
        assert_eq!((site.depth(DEAD), site.depth("IN")), (dead, 0), "{mode}");
    }
}

#[test]
fn a_destination_list_is_written_and_recorded() {
    let site = Site::new();
    let nodes =
        [IN, "List Compute computeMode=destination", "Put MQOutput destinationMode=list", "Report Compute", OUT];
    site.flow("F", "In -> List -> Put -> Report -> Out", &nodes).module(
        "List",
        "SET OutputLocalEnvironment.Destination.MQ.Defaults.newMsgId = 'yes';
         SET OutputLocalEnvironment.Destination.MQ.DestinationData[1].queueName = 'A';
         SET OutputLocalEnvironment.Destination.MQ.DestinationData[2].queueName = 'B';
         SET OutputLocalEnvironment.Destination.MQ.DestinationData[2].newMsgId = 'no';",
    );
    site.module("Report", "SET OutputRoot.Properties.ReplyIdentifier = InputLocalEnvironment.WrittenDestination.MQ.DestinationData[1].msgId;");
    site.put("IN --message-id m", "x").serve();
    let (first, second) = (site.get("A").0, site.get("B").0);
    assert!(first["message-id"] != shown("m") && second["message-id"] == shown("m"));
    assert_eq!(site.get("OUT").0["correlation-id"], first["message-id"]);
}

#[test]
fn one_flow_asks_and_waits_while_another_replies() {
    let site = Site::new();
    let ask = "Ask MQOutput queueName=ASK request=true replyToQ=ANSWERS transactionMode=no";
    let get = "Get MQGet queueName=ANSWERS getWithCorrelID=true waitInterval=60000 domain=JSON";
    site.flow("Client", "In -> Ask -> Match -> Get -> Out", &[IN, ask, "Match Compute", get, OUT]);
    site.module(
        "Match",
        "SET OutputRoot.MQMD.CorrelId = InputLocalEnvironment.WrittenDestination.MQ.DestinationData.msgId;",
    );
    site.flow(
        "Server",
        "In -> Double -> Reply",
        &["In MQInput queueName=ASK domain=JSON", "Double Compute", "Reply MQReply"],
    );
    site.module("Double", "SET OutputRoot = InputRoot; SET OutputRoot.JSON.Data.n = InputRoot.JSON.Data.n * 2;");
    site.put("ANSWERS --correlation-id other", "{}").put("IN", r#"{"n":21}"#).serve();
    let (header, body) = site.get("OUT");
    assert_eq!((&*body, &header["message-type"], site.depth("ANSWERS")), (r#"{"n":42}"#, &json!(2), 1));
}

#[test]
fn mqget_browses_from_the_start_for_each_message_and_places_its_result() {
    let site = Site::new();
    let get = "Get MQGet queueName=STORE browse=true waitInterval=0 domain=JSON copyMessage=copyEntireMessage \
               resultDataLocation=ResultRoot.JSON.Data.n outputDataLocation=Environment.n";
    site.flow(
        "F",
        "In -> Get -> Add -> Get, Get.noMessage -> Sum -> Out",
        &[IN, get, "Add Compute", "Sum Compute", OUT],
    );
    site.module(
        "Add",
        "SET OutputRoot = InputRoot; SET Environment.sum = COALESCE(Environment.sum, 0) + Environment.n;",
    );
    site.module(
        "Sum",
        "SET OutputRoot.JSON.Data.{CAST(InputRoot.BLOB.BLOB AS CHARACTER CCSID 1208)} = Environment.sum;",
    );
    site.put("STORE --lines", "{\"n\":1}\n{\"n\":2}").put("IN --lines", "a\nb").serve();
    assert_eq!(site.bodies("OUT"), [r#"{"a":3}"#, r#"{"b":3}"#]);
}

#[test]
fn mqinput_browses_and_matches() {
    let site = Site::new();
    site.flow("F", "In -> Out", &[&format!("{IN} browse=true matchCorrelId=61"), OUT]);
    site.put("IN --correlation-id a", "yes").put("IN", "no").serve();
    assert_eq!((site.bodies("OUT"), site.depth("IN")), (vec!["yes".into()], 2));
}

#[test]
fn mqheader_sets_fields_from_constants() {
    let site = Site::new();
    let header = "Header MQHeader mqmdAAAOptions=Modify+header mqmdPriority=MQPRI_PRIORITY_8 mqmdMsgType=MQMT_REQUEST \
                  mqmdCorrelId=MQCI_NONE mqmdMsgId=Inherit mqmdReplyToQ=R mqmdCodedCharSetId=MQCCSI_Q_MGR mqmdFormat=MQFMT_NONE";
    site.flow("F", "In -> Header -> Out", &[IN, header, OUT]).put("IN --message-id m --correlation-id c", "x").serve();
    let (header, _) = site.get("OUT");
    let fields =
        ["priority", "message-type", "correlation-id", "message-id", "reply-to", "format"].map(|it| &header[it]);
    assert_eq!(json!(fields), json!([8, 1, shown(""), shown("m"), "R", ""]));
}

#[test]
fn connection_properties_mean_the_embedded_queues_unless_the_settings_claim_them() {
    let site = Site::new();
    let remote = |name| {
        format!("{name} MQOutput queueName=OUT connection=CLIENT queueManagerHostname=localhost channelName={name}")
    };
    site.flow("F", "In -> A -> B", &[IN, &remote("A"), &remote("B")]);
    site.write("esql.toml", "[queue-managers.QM2]\nchannel = 'B'\ndata = 'second'").put("IN", "x").serve();
    assert_eq!((site.depth("OUT"), site.depth("OUT --queue-manager QM2")), (1, 1));
}
