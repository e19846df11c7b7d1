//! Parsed Record Sequence: a record ends where the message's root element does.

use std::cell::Cell;
use std::sync::Arc;

use esql_runtime::domain::{Cut, Splitter};
use esql_runtime::{Exception, Result};

use crate::infoset::Infoset;
use crate::model::Model;
use crate::parse::{Buffers, Mode, Parser, Stretch};

/// A record longer than this is tried again only when twice as much has arrived.
const EAGER_LEN: usize = 256 << 10;

pub struct Records {
    model: Result<Arc<Model>>,
    infoset: Infoset,
    buffers: Buffers,
    offset: u64,
    number: u64,
    /// How many bytes were last found too few.
    tried: usize,
}

impl Records {
    pub fn new(model: Result<Arc<Model>>) -> Self {
        Self { model, infoset: Infoset::default(), buffers: Buffers::default(), offset: 0, number: 1, tried: 0 }
    }
}

impl Splitter for Records {
    fn cut(&mut self, bytes: &[u8], is_last: bool) -> Result<Option<Cut>> {
        let model = self.model.as_ref().map_err(Clone::clone)?;
        if !is_last && self.tried > EAGER_LEN && bytes.len() < 2 * self.tried {
            return Ok(None);
        }
        let wanted_more = Cell::new(false);
        let mut parse = |explains| {
            self.infoset.begin(model);
            let (stretch, mode) = (Stretch { bytes, offset: 0, is_last }, Mode { explains, validates: false });
            Parser::new(model, stretch, &wanted_more, &mut self.infoset, &mut self.buffers, mode).document()
        };
        let outcome = parse(false);
        if wanted_more.get() && !is_last {
            self.tried = bytes.len();
            return Ok(None);
        }
        let Ok(len @ 1..) = outcome else {
            // Without its end, the records after it cannot be found.
            let reason = parse(true).err().flatten().map_or("it takes no bytes".into(), |fault| fault.exception().text);
            let text = format!(
                "cannot find the end of record {}, which starts at byte offset {}: {reason}",
                self.number, self.offset
            );
            return Err(Exception::parser(5807, text));
        };
        (self.offset, self.number, self.tried) = (self.offset + len as u64, self.number + 1, 0);
        Ok(Some(Cut { len, is_document: true }))
    }
}
