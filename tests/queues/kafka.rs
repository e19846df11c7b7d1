//! The Kafka nodes, on librdkafka's mock cluster.

use crate::support::Site;

const CONSUMER: &str = "In KafkaConsumer topicName=in groupId=g initialOffset=earliest bootstrapServers=named:9092";

#[test]
fn a_flow_that_cannot_reach_kafka_is_refused_with_the_remedy() {
    let site = Site::new();
    let checked = site.flow("F", "In -> Out", &[CONSUMER, "Out MQOutput queueName=OUT"]).run("check app --support");
    let remedy = if cfg!(feature = "kafka") { "no [kafka.NAME] in esql.toml" } else { "--features kafka" };
    assert!(String::from_utf8_lossy(&checked.stdout).contains(remedy));
}

#[cfg(feature = "kafka")]
#[test]
fn an_offset_is_committed_only_after_its_flow() {
    let (site, cluster) = (Site::new(), rdkafka::mocking::MockCluster::new(1).unwrap());
    cluster.create_topic("in", 1, 1).unwrap();
    let servers = cluster.bootstrap_servers();
    site.write("esql.toml", format!("kafka.A = {{ bootstrap-servers = '{servers}', serves = ['named:9092'] }}"));
    let producer = "Send KafkaProducer topicName=other bootstrapServers=named:9092";
    site.flow(
        "Send",
        "In -> Key -> Send",
        &["In MQInput queueName=IN", "Key Compute computeMode=destination", producer],
    );
    site.module(
        "Key",
        "SET OutputLocalEnvironment.Destination.Kafka.Output.topicName = 'in';
        SET OutputLocalEnvironment.Destination.Kafka.Output.key = 'k';
        SET OutputLocalEnvironment.KafkaHeader.h = 'v';",
    );
    site.put("IN --lines", "<a>1</a>\n<a>2</a>\n<a>3</a>\n").serve();

    let consumer = format!("{CONSUMER} domain=XMLNSC sessionTimeout=6");
    site.flow(
        "Read",
        "In -> Main -> Out",
        &[&consumer, "Main Compute", "Out MQOutput queueName=OUT transactionMode=yes"],
    );
    let main = "DECLARE k REFERENCE TO InputLocalEnvironment.Kafka.Input;
        IF EXTRACT(YEAR FROM InputProperties.CreationTime) < 2020 THEN THROW USER EXCEPTION; END IF;
        SET OutputRoot.XMLNSC.r = InputRoot.XMLNSC.a || k.key || InputLocalEnvironment.KafkaHeader.h || CAST(k.offset AS CHARACTER);";
    site.module("Main", &format!("{main} IF k.offset = 1 THEN THROW USER EXCEPTION; END IF;"));
    assert!(!site.run("serve app --until-idle").status.success());
    assert_eq!(site.bodies("OUT"), ["<r>1kv0</r>"]);
    site.module("Main", main).serve();
    assert_eq!(site.bodies("OUT"), ["<r>1kv0</r>", "<r>2kv1</r>", "<r>3kv2</r>"]);
}
