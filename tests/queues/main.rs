//! Queues, timers and aggregation, driven from outside by `esql queue` and `esql serve`.

mod aggregation;
mod command;
mod crashes;
mod durability;
mod java;
mod jms;
mod kafka;
mod mq;
mod replication;
mod serving;
mod splitter;
mod support;
mod timers;
