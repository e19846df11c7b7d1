//! What a tree tells of its own work.

use std::sync::Arc;

use super::{Node, Tree};
use crate::domain::DomainId;

/// The memory that a field takes, without any long value.
pub const FIELD_BYTES: usize = size_of::<Node>();

/// Told of each bit stream that a tree begins to parse or has written, and of each fault that a parser meets.
pub trait ParserWatch: Send + Sync {
    fn note(&self, domain: DomainId, event: ParserEvent);
}

#[derive(Clone, Copy)]
pub enum ParserEvent {
    Read {
        bytes: u64,
    },
    FailedRead,
    /// Text is measured before it is converted to its code page.
    Wrote {
        bytes: u64,
    },
    FailedWrite,
}

impl Tree {
    pub fn watch_parsers(&mut self, watch: Arc<dyn ParserWatch>) {
        self.parser_watch = Some(watch);
    }

    #[inline]
    pub(crate) fn note(&self, domain: DomainId, event: ParserEvent) {
        if let Some(watch) = &self.parser_watch {
            watch.note(domain, event);
        }
    }
}
