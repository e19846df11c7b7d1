//! Where a writer writes: a buffer of UTF-8 that is converted, and drained, as it fills.

use std::io::Write;

use crate::codepage::CodePage;
use crate::{Exception, ExceptionKind, Result};

/// A message smaller than this reaches the drain whole or not at all.
const DRAIN_AT: usize = 256 << 10;

pub struct Output<'a> {
    /// A writer appends UTF-8 here, and calls `checkpoint` between fields.
    pub text: &'a mut Vec<u8>,
    /// Where this message starts in `text`.
    start: usize,
    /// How much of `text` is already in the code page.
    converted: usize,
    drain_at: usize,
    drained: u64,
    drain: Option<&'a mut dyn Write>,
    code_page: CodePage,
}

impl<'a> Output<'a> {
    /// Appends to `buffer`. With a `drain`, a buffer that grows large is emptied into that.
    #[inline]
    pub fn new(buffer: &'a mut Vec<u8>, drain: Option<&'a mut dyn Write>, code_page: CodePage) -> Self {
        let start = buffer.len();
        let drain_at = if drain.is_some() { start + DRAIN_AT } else { crate::Bytes::MAX_LEN };
        Self { start, converted: start, text: buffer, drain_at, drained: 0, drain, code_page }
    }

    #[inline]
    pub fn code_page(&self) -> CodePage {
        self.code_page
    }

    /// With what the buffer held at the start.
    #[inline]
    pub(crate) fn bytes_written(&self) -> u64 {
        self.drained + self.text.len() as u64
    }

    /// Bytes that are in their final form.
    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) -> Result<()> {
        self.convert()?;
        if bytes.len() >= DRAIN_AT / 4 && self.drain.is_some() {
            return self.drain_with(bytes);
        }
        self.text.extend_from_slice(bytes);
        self.converted = self.text.len();
        self.checkpoint()
    }

    /// The length of `text` past which `checkpoint` has something to do.
    #[inline]
    pub(super) fn limit(&self) -> usize {
        self.drain_at
    }

    /// Lets go of what has been written, if that is a lot. `text` must end with a whole character.
    #[inline]
    pub fn checkpoint(&mut self) -> Result<()> {
        if self.text.len() > self.drain_at { self.drain_with(&[]) } else { Ok(()) }
    }

    /// Ends a message whose writer gave `outcome`. Whatever has not been drained is left in the buffer, in the code
    /// page, or after a failure is taken back.
    #[inline]
    pub fn finish(&mut self, outcome: Result<()>) -> Result<()> {
        let outcome = outcome.and_then(|()| self.convert()).and_then(|()| self.checkpoint());
        outcome.inspect_err(|_| self.text.truncate(self.start))
    }

    #[inline]
    fn convert(&mut self) -> Result<()> {
        if !self.code_page.is_utf8() && self.converted < self.text.len() { self.encode_rest() } else { Ok(()) }
    }

    fn encode_rest(&mut self) -> Result<()> {
        let text = self.text.split_off(self.converted);
        self.code_page.encode(&String::from_utf8_lossy(&text), self.text)?;
        self.converted = self.text.len();
        Ok(())
    }

    fn drain_with(&mut self, more: &[u8]) -> Result<()> {
        self.convert()?;
        let Some(drain) = &mut self.drain else {
            return crate::source::checked_value_len(self.text.len() as u64).map(drop);
        };
        drain.write_all(self.text).and_then(|()| drain.write_all(more)).map_err(unwritable)?;
        self.drained += (self.text.len() + more.len()) as u64;
        self.text.clear();
        (self.start, self.converted, self.drain_at) = (0, 0, DRAIN_AT);
        Ok(())
    }
}

#[cold]
pub fn unwritable(error: std::io::Error) -> Box<Exception> {
    Exception::new(ExceptionKind::Fatal, 3331, format!("cannot write the message: {error}"))
}
