//! The HTTP nodes. [`crate::http`] has the listener and the client.

pub mod header;
pub mod input;
pub mod reply;
pub mod request;
