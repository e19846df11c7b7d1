//! Loads ESQL sources, receives messages, and routes what modules propagate. It holds no rules of the language.

pub mod broker;
pub mod database;
pub mod engine;
pub mod files;
pub mod http;
mod input;
pub mod java;
pub mod load;
pub mod markup;
mod module;
pub mod mxml;
pub mod nodes;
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
mod xpath;

pub use input::InputFormat;
pub use preset::Preset;
pub use single::{Outlet, SingleNode};
