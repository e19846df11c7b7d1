//! KafkaProducer. It waits for the broker's answer, and a rollback does not take the record back.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex};

use esql_runtime::domain::Options;
use esql_runtime::message::Assembly;
use esql_runtime::{Result, Value};
use rdkafka::error::KafkaResult;
use rdkafka::message::{DeliveryResult, Header, OwnedHeaders};
use rdkafka::producer::{BaseRecord, ProducerContext, ThreadedProducer};
use rdkafka::{ClientContext, Message};

use super::client::{Cluster, cannot_start, fault};
use crate::engine::{Context, Exit, Node, Server, Setup};
use crate::queue::stored;
use crate::{locked, paths};

struct KafkaProducer {
    cluster: Cluster,
    topic: String,
    acks: &'static str,
    timeout_millis: String,
    options: Options,
    producer: Mutex<Option<Arc<ThreadedProducer<Reports>>>>,
}

/// Tells the sender of each record its partition and offset.
struct Reports;

impl ClientContext for Reports {}

impl ProducerContext for Reports {
    type DeliveryOpaque = Box<SyncSender<KafkaResult<(i32, i64)>>>;

    fn delivery(&self, result: &DeliveryResult, sender: Self::DeliveryOpaque) {
        _ = sender.send(result.as_ref().map(|it| (it.partition(), it.offset())).map_err(|(error, _)| error.clone()));
    }
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    Some(Box::new(KafkaProducer {
        acks: setup.choice("acks", "all", &[("0", "0"), ("1", "1"), ("all", "all"), ("-1", "all")]),
        timeout_millis: (u32::from(setup.number("timeout", 60u16)) * 1000).to_string(),
        options: setup.validation(),
        producer: Mutex::default(),
        cluster: Cluster::of(setup)?,
        topic: setup.required("topicName")?.into(),
    }))
}

impl Node for KafkaProducer {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let (tree, local_environment) = (&mut context.vm.tree, message.local_environment);
        let mut given = |name| paths::value(tree, local_environment, &["Destination", "Kafka", "Output", name]);
        let (topic, key) = (paths::as_text(given("topicName")?)?, bytes_of(given("key")?)?);
        let topic = topic.as_deref().unwrap_or(&self.topic);
        if topic.contains('\0') {
            return Err(fault("send", "a topic's name cannot hold a null character"));
        }
        let (body, written) = stored::body_of(tree, message.root, &self.options)?;
        let (body, (sender, report)) = (body.to_bytes()?, sync_channel(1));
        let mut record = BaseRecord::<[u8], [u8], _>::with_opaque_to(topic, Box::new(sender));
        (record.key, record.payload) = (key.as_deref(), written.map(|_| &*body));
        if let Some(folder) = tree.child_named(local_environment, "KafkaHeader")? {
            let mut headers = OwnedHeaders::new();
            for field in paths::children(tree, folder)? {
                let value = bytes_of(tree.value(field)?)?;
                headers = headers.insert(Header { key: tree.local_name(field), value: value.as_deref() });
            }
            record.headers = Some(headers);
        }
        let cannot_send = |error: &dyn std::fmt::Display| fault(&format!("send to {topic}"), error);
        let producer = self.producer(&context.flow.server)?;
        producer.send(record).map_err(|(error, _)| cannot_send(&error))?;
        let (partition, offset) = report.recv().map_err(|it| cannot_send(&it))?.map_err(|it| cannot_send(&it))?;
        let message = context.copy_local_environment(message)?;
        let tree = &mut context.vm.tree;
        let list = paths::create(tree, message.local_environment, &["WrittenDestination"])?;
        let entry = tree.append_folder(list, "Kafka");
        tree.append_value(entry, "topicName", topic);
        tree.append_value(entry, "partition", i64::from(partition));
        tree.append_value(entry, "offset", offset);
        context.propagate(Exit::OUT, message)
    }
}

impl KafkaProducer {
    fn producer(&self, server: &Server) -> Result<Arc<ThreadedProducer<Reports>>> {
        match &mut *locked(&self.producer) {
            Some(producer) => Ok(producer.clone()),
            none => {
                // Java's partitioner, so that a key goes where IBM's node sends it.
                let own = [
                    ("acks", self.acks),
                    ("message.timeout.ms", &self.timeout_millis),
                    ("linger.ms", "0"),
                    ("partitioner", "murmur2_random"),
                ];
                let producer = self.cluster.config(server, &own)?.create_with_context(Reports).map_err(cannot_start)?;
                Ok(none.insert(Arc::new(producer)).clone())
            }
        }
    }
}

fn bytes_of(value: Value) -> Result<Option<Vec<u8>>> {
    match value {
        Value::Blob(bytes) => Ok(Some(bytes.to_vec())),
        other => Ok(paths::as_text(other)?.map(|text| text.as_bytes().to_vec())),
    }
}
