//! The HTTP nodes and REST APIs, driven over loopback.

mod limits;
mod listener;
mod request;
mod rest;
#[path = "../queues/support.rs"]
#[allow(dead_code, reason = "it is shared with the tests of queues")]
mod site;
mod soap;
mod support;
mod tls;
