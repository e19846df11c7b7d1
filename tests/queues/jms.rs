//! The JMS nodes. Each scenario runs on the embedded queues, and on ActiveMQ.

use std::env;
use std::process::Command;

use esql_flow::queue::{hex_id, unique_id};

use crate::support::Site;

const FOLDERS: &str = "JMSTransport.Transport_Folders";

macro_rules! on_each_provider {
    ($($scenario:ident),* $(,)?) => {
        mod embedded {
            $(#[test] fn $scenario() { super::$scenario(&super::Site::new(), "Q") })*
        }
        mod activemq {
            $(#[test] #[ignore = "needs ActiveMQ: see scripts/services"]
            fn $scenario() { super::$scenario(&super::on_broker("ESQL_TEST_JMS"), &super::unique_name()) })*
        }
    };
}

on_each_provider!(
    a_selector_picks_messages_and_headers_are_a_tree,
    a_poison_message_goes_to_the_backout_destination_and_its_puts_are_undone,
    a_durable_subscription_gathers_while_its_flow_is_stopped,
    a_lookup_browses_or_removes,
    a_request_is_answered_on_a_temporary_queue,
    headers_pass_between_jms_and_mq_nodes,
);

pub fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set: see scripts/services"))
}

/// Settings under which every JMS and MQ node uses the broker at the URL in that variable.
pub fn broker_settings(url: &str) -> String {
    let jars: Vec<_> = env::split_paths(&variable("ESQL_TEST_JMS_CLASS_PATH")).collect();
    format!(
        "queue-managers.'*'.jms = '*'
        java = {{ class-path = {jars:?}, trust-store = {:?}, trust-store-password = 'loopback' }}
        [jms.'*']
        initial-context-factory = 'org.apache.activemq.jndi.ActiveMQInitialContextFactory'
        url = {{ env = '{url}' }}\n",
        variable("ESQL_TEST_JMS_STORE")
    )
}

fn on_broker(url: &str) -> Site {
    let site = Site::new();
    site.write("esql.toml", broker_settings(url));
    site
}

pub fn unique_name() -> String {
    format!("Q{}", hex_id(&unique_id()))
}

/// As `Site::flow`, with `@` for the prefix of the queues' names.
fn flow(site: &Site, prefix: &str, name: &str, wires: &str, nodes: &[&str]) {
    let nodes: Vec<_> = nodes.iter().map(|node| node.replace('@', prefix)).collect();
    site.flow(name, wires, &nodes.iter().map(String::as_str).collect::<Vec<_>>());
}

fn a_selector_picks_messages_and_headers_are_a_tree(site: &Site, q: &str) {
    let input = "In JMSInput sourceQueueName=@.IN applicationProperty=region+IS+NOT+NULL domain=XMLNSC";
    flow(site, q, "F", "In -> Main -> Out", &[input, "Main Compute", "Out JMSOutput destinationQueueName=@.OUT"]);
    site.module(
        "Main",
        &format!(
            "DECLARE f REFERENCE TO InputRoot.{FOLDERS};
            SET OutputRoot = InputRoot;
            SET OutputRoot.XMLNSC.a.b = f.Application_Properties.region || ' ' || f.Header_Values.JMSCorrelationID
                || ' ' || f.Message_MetaData.PayloadType || CAST(f.Standard_Properties.JMSXDeliveryCount AS CHARACTER);
            SET OutputRoot.{FOLDERS}.Application_Properties.size = 7;"
        ),
    );
    let (from, to) = (format!("{q}.IN"), format!("{q}.OUT"));
    site.put(&from, "<a>left</a>").put(&format!("{from} --property region=EU --correlation-id c1"), "<a/>").serve();
    assert_eq!(
        site.get(&format!("{to} --selector size>6 --correlation-id c1")).1.trim(),
        "<a><b>EU c1 jms_text1</b></a>"
    );
    assert_eq!(site.bodies(&from), ["<a>left</a>"]);
}

fn a_poison_message_goes_to_the_backout_destination_and_its_puts_are_undone(site: &Site, q: &str) {
    let nodes = [
        "In JMSInput sourceQueueName=@.IN backoutThreshold=8 backoutDestination=@.BAD domain=XMLNSC",
        "Seen JMSOutput destinationQueueName=@.SEEN",
        "Out JMSOutput destinationQueueName=@.OUT transactionMode=yes",
        "Main Compute",
    ];
    flow(site, q, "F", "In -> Seen -> Out -> Main", &nodes);
    site.module("Main", "IF InputRoot.XMLNSC.a = 'poison' THEN THROW USER EXCEPTION; END IF;");
    site.put(&format!("{q}.IN --lines"), "<a>poison</a>\n<a>good</a>\n").serve();
    assert_eq!(site.bodies(&format!("{q}.OUT")), ["<a>good</a>"]);
    assert_eq!(site.bodies(&format!("{q}.BAD")), ["<a>poison</a>"]);
    assert_eq!([site.depth(&format!("{q}.SEEN")), site.depth(&format!("{q}.IN"))], [9, 0]);
}

fn a_durable_subscription_gathers_while_its_flow_is_stopped(site: &Site, q: &str) {
    let nodes = ["In JMSInput topic=@.NEWS durableSubscriptionID=@", "Out JMSOutput destinationQueueName=@.OUT"];
    flow(site, q, "F", "In -> Out", &nodes);
    let topic = format!("{q}.NEWS --topic");
    site.put(&topic, "before").serve();
    site.put(&topic, "meanwhile");
    let _server = site.start();
    assert_eq!(site.get(&format!("{q}.OUT --wait 60")).1.trim(), "meanwhile");
}

fn a_lookup_browses_or_removes(site: &Site, q: &str) {
    let nodes = [
        "In JMSInput sourceQueueName=@.IN",
        "Main Compute computeMode=destination",
        "Look JMSReceive sourceQueueName=@.STOCK browse=true receiveTimeout=0",
        "Take JMSReceive sourceQueueName=@.STOCK receiveTimeout=10 transactionMode=yes",
        "Out JMSOutput destinationQueueName=@.OUT",
        "None JMSOutput destinationQueueName=@.NONE",
    ];
    flow(site, q, "F", "In -> Main -> Look -> Take -> Out, Look.noMessage -> None", &nodes);
    site.module("Main", "SET OutputLocalEnvironment.Destination.JMS.Receive.JMSCorrelationID = 'it''s';");
    let stock = format!("{q}.STOCK");
    site.put(&stock, "other").put(&format!("{stock} --correlation-id it's"), "wanted");
    site.put(&format!("{q}.IN --lines"), "first\nsecond\n").serve();
    assert_eq!(
        ["OUT", "NONE", "STOCK"].map(|it| site.bodies(&format!("{q}.{it}"))),
        [["wanted"], ["second"], ["other"]]
    );
}

fn a_request_is_answered_on_a_temporary_queue(site: &Site, q: &str) {
    let nodes = [
        "In JMSInput sourceQueueName=@.IN",
        "Ask JMSOutput destinationQueueName=@.ASK replyToDestination=$temporary",
        "Wait JMSReceive sourceQueueName=$temporary receiveTimeout=60000",
        "Out JMSOutput destinationQueueName=@.OUT",
    ];
    flow(site, q, "Client", "In -> Ask -> Wait -> Out", &nodes);
    let nodes = ["In JMSInput sourceQueueName=@.ASK domain=XMLNSC", "Main Compute", "Reply JMSReply"];
    flow(site, q, "Service", "In -> Main -> Reply", &nodes);
    site.module("Main", "SET OutputRoot.XMLNSC.answer = InputRoot.XMLNSC.a;");
    site.put(&format!("{q}.IN --lines"), "<a>1</a>\n<a>2</a>\n").serve();
    assert_eq!(site.bodies(&format!("{q}.OUT")), ["<answer>1</answer>", "<answer>2</answer>"]);
}

fn headers_pass_between_jms_and_mq_nodes(site: &Site, q: &str) {
    let nodes = [
        "In MQInput queueName=@.IN",
        "ToJms MQJMSTransform",
        "Header JMSHeader jmsHeaderOptions=Modify+header jmsPriority=8",
        "ToMq JMSMQTransform",
        "Main Compute computeMode=destinationAndMessage",
        "Out JMSOutput useDistList=true",
    ];
    flow(site, q, "F", "In -> ToJms -> Header -> ToMq -> Main -> Out", &nodes);
    site.module(
        "Main",
        &format!(
            "SET OutputRoot.XMLNSC.a = InputRoot.MQRFH2.usr.region || CAST(InputRoot.MQMD.Priority AS CHARACTER);
            SET OutputLocalEnvironment.Destination.JMSDestinationList.DestinationData[1] = 'jndi://{q}.A';
            SET OutputLocalEnvironment.Destination.JMSDestinationList.DestinationData[2] = 'queue://{q}.B';"
        ),
    );
    site.put(&format!("{q}.IN --property region=EU"), "x").serve();
    assert_eq!(["A", "B"].map(|it| site.bodies(&format!("{q}.{it}"))), [["<a>EU8</a>"]; 2]);
}

#[test]
fn an_address_in_a_flow_is_not_connected_to() {
    let (site, listener) = (Site::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let input = format!("In JMSInput sourceQueueName=IN locationJndiBindings=tcp://{}", listener.local_addr().unwrap());
    site.flow("F", "In -> Out", &[&input, "Out JMSOutput destinationQueueName=OUT"]);
    assert!(site.put("IN", "x").serve().contains("uses the embedded queues"));
    assert_eq!(site.bodies("OUT"), ["x"]);
    assert!(listener.set_nonblocking(true).is_ok() && listener.accept().is_err());
}

#[test]
fn without_java_a_provider_says_what_to_install() {
    let site = Site::new();
    site.write("esql.toml", "jms.A = { initial-context-factory = 'a.B', url = 'file:none' }");
    let ran = site.command("queue depth Q --jms A").env("JAVA_HOME", site.path("app")).output().unwrap();
    assert!(String::from_utf8_lossy(&ran.stderr).contains("install a Java runtime"));
}

/// What a Java client makes of the replies to its requests.
fn peer(url: &str, queue: &str, kinds: &str) -> Vec<String> {
    let store = format!("-Djavax.net.ssl.trustStore={}", variable("ESQL_TEST_JMS_STORE"));
    // The server may be given another client than the peer's.
    let jars = env::var("ESQL_TEST_PEER_CLASS_PATH").unwrap_or_else(|_| variable("ESQL_TEST_JMS_CLASS_PATH"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/queues/java/Peer.java");
    let arguments =
        ["-cp", &jars, &store, "-Djavax.net.ssl.trustStorePassword=loopback", source, &variable(url), queue];
    let ran = Command::new("java").args(arguments).arg(kinds).output().unwrap();
    eprint!("{}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8(ran.stdout).unwrap().lines().map(String::from).collect()
}

#[test]
#[ignore = "needs ActiveMQ: see scripts/services"]
fn a_java_client_exchanges_each_kind_of_message_with_and_without_tls() {
    for url in ["ESQL_TEST_JMS", "ESQL_TEST_JMS_TLS"] {
        let (site, q) = (on_broker(url), unique_name());
        let nodes =
            ["In JMSInput sourceQueueName=@ transactionMode=yes", "Main Compute", "Reply JMSReply transactionMode=yes"];
        flow(&site, &q, "F", "In -> Main -> Reply", &nodes);
        site.module(
            "Main",
            &format!(
                "SET OutputRoot = InputRoot;
                DECLARE f REFERENCE TO OutputRoot.{FOLDERS};
                SET f.Application_Properties.added = f.Application_Properties.small + 1;
                SET f.Application_Properties.seen = f.Message_MetaData.PayloadType
                    || COALESCE(' ' || f.Header_Values.JMSType, '')
                    || COALESCE(' ' || LEFT(CAST(InputRoot.BLOB.BLOB AS CHARACTER CCSID InputProperties.CodedCharSetId), 4), '');
                IF f.Message_MetaData.PayloadType = 'jms_map' THEN SET OutputRoot.XMLNSC.map.elt[1] VALUE = 4; END IF;"
            ),
        );
        let _server = site.start();
        let expected = [
            "text [café 😀, 7, Short:3, Float:0.5, Boolean:true, Integer:4] | jms_text greeting café | true",
            "bytes [-63, -62] 500 | jms_bytes AB | true",
            "map Integer:4 [1, -1] <a&b> | jms_map | true",
            "stream Long:5 String:five | jms_stream | true",
            "none | jms_none  | true",
            "object Parcel[content=sealed] | null | true",
        ];
        assert_eq!(peer(url, &q, "6"), expected);
    }
}

#[test]
#[ignore = "needs ActiveMQ: see scripts/services"]
fn an_mq_reply_finds_its_jms_requester() {
    let (site, q) = (on_broker("ESQL_TEST_JMS"), unique_name());
    flow(&site, &q, "F", "In -> Reply", &["In MQInput queueName=@", "Reply MQReply"]);
    let _server = site.start();
    let replies = peer("ESQL_TEST_JMS", &q, "5");
    assert!(replies.len() == 5 && replies.iter().all(|reply| reply.ends_with("true")), "{replies:?}");
    assert!(replies[0].starts_with("text [café 😀, 7,"), "{replies:?}");
}

#[test]
#[ignore = "needs ActiveMQ: see scripts/services"]
fn a_broker_whose_certificate_is_not_trusted_is_refused() {
    let (site, jars) = (Site::new(), broker_settings("ESQL_TEST_JMS_TLS"));
    let (start, end) = (jars.find(", trust-store").unwrap(), jars.find("'loopback'").unwrap() + "'loopback'".len());
    let ran = site.write("esql.toml", [&jars[..start], &jars[end..]].concat()).run("queue depth Q");
    let said = String::from_utf8_lossy(&ran.stderr);
    assert!(!ran.status.success() && said.contains("the TLS handshake failed: see that trust-store"), "{said}");
    assert_eq!(site.write("esql.toml", jars).depth(&unique_name()), 0);
}
