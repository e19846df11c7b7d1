//! KafkaConsumer. An offset is committed only after its flow has, so a crash may repeat a record and never loses one.
//!
//! A record that is rolled back is read again, and then goes to Failure if that is wired.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use esql_runtime::{Bytes, Exception, Result};
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::{BorrowedMessage, Headers};
use rdkafka::{Message, Offset};

use super::client::{Cluster, cannot_start, fault};
use crate::InputFormat;
use crate::engine::{Arrival, Exit, Input, Instance, Node, Poll, Setup, Source};
use crate::paths;

/// A stop is noticed after at most this.
const WAIT: Duration = Duration::from_millis(250);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// A member of a group that has been given no partition for so long is idle.
const JOINING: Duration = Duration::from_secs(30);

struct KafkaConsumer {
    cluster: Cluster,
    topic: String,
    group: String,
    first_offset: &'static str,
    waits_for_commit: bool,
    connection_timeout: Duration,
    session_timeout_millis: String,
    format: InputFormat,
}

struct Reader<'a> {
    node: &'a KafkaConsumer,
    consumer: BaseConsumer,
    opened: Instant,
    /// The partitions that have been read to their end.
    ended: HashSet<i32>,
    /// For a partition, the offset that was last rolled back.
    failed: HashMap<i32, i64>,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    setup.only("enableAutoCommit", &["true", "yes"]);
    setup.ignore(&["receiveBatchSize"]);
    Some(Box::new(KafkaConsumer {
        first_offset: setup.choice("initialOffset", "latest", &[("latest", "latest"), ("earliest", "earliest")]),
        waits_for_commit: setup.flag("useSyncCommit", true),
        connection_timeout: Duration::from_secs(setup.number("connectionTimeout", 15u16).into()),
        session_timeout_millis: (u32::from(setup.number("sessionTimeout", 10u16)) * 1000).to_string(),
        format: setup.input_format(),
        cluster: Cluster::of(setup)?,
        topic: setup.required("topicName")?.into(),
        group: setup.required("groupId")?.into(),
    }))
}

impl Node for KafkaConsumer {
    fn as_input(&self) -> Option<&dyn Input> {
        Some(self)
    }
}

impl Input for KafkaConsumer {
    fn open<'a>(&'a self, instance: &mut Instance) -> Result<Box<dyn Source + 'a>> {
        let own = [
            ("group.id", &*self.group),
            ("auto.offset.reset", self.first_offset),
            ("session.timeout.ms", &self.session_timeout_millis),
            ("enable.partition.eof", "true"),
        ];
        let mut config = self.cluster.config(&instance.at.flow.server, &own)?;
        let consumer: BaseConsumer = config.set("enable.auto.offset.store", "false").create().map_err(cannot_start)?;
        consumer.fetch_metadata(Some(&self.topic), self.connection_timeout).map_err(|it| fault("connect", it))?;
        consumer.subscribe(&[&self.topic]).map_err(|error| fault("subscribe", error))?;
        let (ended, failed) = Default::default();
        Ok(Box::new(Reader { node: self, consumer, opened: Instant::now(), ended, failed }))
    }
}

impl Source for Reader<'_> {
    fn poll(&mut self, instance: &mut Instance) -> Result<Poll> {
        let record = match self.consumer.poll(instance.patience(WAIT)) {
            Some(Ok(record)) => record,
            Some(Err(KafkaError::PartitionEOF(partition))) => {
                self.ended.insert(partition);
                return Ok(Poll::Busy);
            }
            Some(Err(error)) => return Err(fault("read", error)),
            None => return Ok(if self.has_read_all() { Poll::Idle } else { Poll::Busy }),
        };
        let (partition, offset) = (record.partition(), record.offset());
        self.ended.remove(&partition);
        let is_spent = self.failed.remove(&partition) == Some(offset) && instance.at.is_wired(Exit::FAILURE);
        if let Err(exception) = self.node.process(instance, &record, is_spent) {
            if instance.at.flow.server.until_idle && (is_spent || !instance.at.is_wired(Exit::FAILURE)) {
                return Err(exception);
            }
            self.failed.insert(partition, offset);
            let again =
                self.consumer.seek(record.topic(), partition, Offset::Offset(offset), self.node.connection_timeout);
            instance.stop.sleep(RETRY_PAUSE);
            return again.map(|()| Poll::Busy).map_err(|error| fault("read a record again", error));
        }
        let mut committed = self.consumer.store_offset_from_message(&record);
        if self.node.waits_for_commit {
            committed = committed.and_then(|()| self.consumer.commit_message(&record, CommitMode::Sync));
        }
        if let Err(error) = committed {
            tracing::warn!("offset {offset} of {}/{partition} may be read again: {error}", record.topic());
        }
        Ok(Poll::Busy)
    }
}

impl Reader<'_> {
    fn has_read_all(&self) -> bool {
        let assigned = self.consumer.assignment().unwrap_or_default();
        (assigned.count() > 0 || self.opened.elapsed() > JOINING)
            && assigned.elements().iter().all(|element| self.ended.contains(&element.partition()))
    }
}

impl KafkaConsumer {
    fn process(&self, instance: &mut Instance, record: &BorrowedMessage, is_spent: bool) -> Result<()> {
        let mut arrival = Arrival::new(&self.format, record.payload().map(|bytes| Bytes::from(bytes).into()));
        arrival.properties.creation_time =
            crate::nodes::mq::incoming::gmt(record.timestamp().to_millis().unwrap_or_else(crate::queue::now_millis));
        arrival.fault = is_spent.then(|| Exception::recoverable(2652, "the record has been rolled back"));
        instance.process(arrival, |context, message| {
            let tree = &mut context.vm.tree;
            let input = paths::create(tree, message.local_environment, &["Kafka", "Input"])?;
            tree.append_value(input, "topicName", record.topic());
            tree.append_value(input, "partition", i64::from(record.partition()));
            tree.append_value(input, "offset", record.offset());
            if let Some(key) = record.key() {
                tree.append_value(input, "key", text_or_blob(key));
            }
            for header in record.headers().into_iter().flat_map(Headers::iter) {
                let folder = paths::create(tree, message.local_environment, &["KafkaHeader"])?;
                tree.append_value(folder, header.key, header.value.map(text_or_blob));
            }
            Ok(())
        })
    }
}

fn text_or_blob(bytes: &[u8]) -> esql_runtime::Value {
    std::str::from_utf8(bytes).map_or_else(|_| bytes.to_vec().into(), Into::into)
}
