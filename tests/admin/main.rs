//! Statistics, the administration API, `--watch` and the web page, driven over loopback.

mod access;
mod browser;
mod changes;
#[path = "../http/support.rs"]
#[allow(dead_code, reason = "it is shared with the tests of HTTP")]
mod http;
mod logs;
mod page;
#[path = "../queues/support.rs"]
#[allow(dead_code, reason = "it is shared with the tests of queues")]
mod site;
mod statistics;
mod support;
mod watch;
