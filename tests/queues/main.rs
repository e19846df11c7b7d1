//! Queues, timers and aggregation, driven from outside by `esql queue` and `esql serve`.

mod aggregation;
mod command;
mod durability;
mod mq;
mod serving;
mod splitter;
mod support;
mod timers;
