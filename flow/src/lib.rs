//! Loads ESQL sources, receives messages, and routes what modules propagate. It holds no rules of the language.

pub mod broker;
pub mod database;
pub mod engine;
pub mod files;
pub mod http;
mod input;
pub mod java;
pub mod load;
mod location;
pub mod markup;
mod module;
pub mod mxml;
pub mod nodes;
pub mod paths;
mod preset;
pub mod project;
pub mod queue;
pub mod records;
pub mod remap;
pub mod report;
pub mod settings;
mod single;
pub mod sources;
pub mod statistics;
pub mod user_trace;
pub mod validation;
mod xml_file;
mod xpath;

pub use input::InputFormat;
pub use preset::Preset;
pub use single::{Outlet, SingleNode};

/// A thread that panics has its message rolled back, and the others go on with what it held.
pub fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// For every TLS connection.
fn crypto_provider() -> rustls::crypto::CryptoProvider {
    #[allow(deprecated, reason = "the other provider needs far more to build")]
    rustls::crypto::ring::default_provider()
}
