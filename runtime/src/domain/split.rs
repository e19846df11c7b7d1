//! Finding where each document ends in a stream of them.
//!
//! A text domain follows only the outline of a document. The parser checks the rest afterwards, so a malformed
//! document is one failed record, and the next is still found.

use crate::Result;
use crate::codepage::{CodePage, Decoder};

/// Cuts one stream.
pub trait Splitter: Send {
    /// The first part of `bytes`, or `None` if that takes more bytes. `bytes` starts where the last part ended, and
    /// is never empty. With `is_last` no more will come, and there must be an answer.
    fn cut(&mut self, bytes: &[u8], is_last: bool) -> Result<Option<Cut>>;
}

pub struct Cut {
    pub len: usize,
    /// As against what lies between documents.
    pub is_document: bool,
}

/// Follows the outline of a document in UTF-8, from its first character that is not white space.
pub trait Outline: Default + Send {
    /// How many of `bytes` can be passed with no effect.
    fn passable(&self, bytes: &[u8]) -> usize;

    fn step(&mut self, byte: u8) -> Step;

    /// Whether there has been more than comments and the like.
    fn has_content(&self) -> bool;
}

pub enum Step {
    Continue,
    /// The next document may turn out to start at this character.
    Mark,
    EndAtMark,
    EndBefore,
    EndAfter,
}

pub struct TextSplitter<O> {
    code_page: CodePage,
    decoder: Decoder,
    outline: O,
    /// Offsets from the start of the part.
    scanned: usize,
    mark: usize,
    had_content_at_mark: bool,
    /// Whether the part is white space. `None` before its first character.
    is_blank: Option<bool>,
}

impl<O: Outline> TextSplitter<O> {
    pub fn new(code_page: CodePage) -> Self {
        let (decoder, outline) = (code_page.decoder(), O::default());
        Self { code_page, decoder, outline, scanned: 0, mark: 0, had_content_at_mark: false, is_blank: None }
    }

    fn end_in_utf8(&mut self, bytes: &[u8]) -> Option<usize> {
        loop {
            if self.is_blank == Some(false) {
                self.scanned += self.outline.passable(&bytes[self.scanned..]);
            }
            let byte = *bytes.get(self.scanned)?;
            self.scanned += 1;
            if let Some(end) = self.take(byte, self.scanned - 1) {
                return Some(end);
            }
        }
    }

    /// A unit at a time, so that each character's offset is known.
    fn end_in_other_page(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut text = Vec::new();
        loop {
            let start = self.scanned;
            let unit = bytes.get(start..start + self.code_page.unit_len())?;
            self.scanned += unit.len();
            text.clear();
            if self.decoder.push(unit, false, &mut text).is_err() {
                // The parser reports it.
                self.decoder = self.code_page.decoder();
            }
            // NL ends a line of EBCDIC. A character that is incomplete or wrong is at least no white space.
            let byte = if text == "\u{85}".as_bytes() { b'\n' } else { text.last().copied().unwrap_or(u8::MAX) };
            if let Some(end) = self.take(byte, start) {
                return Some(end);
            }
        }
    }

    #[inline(always)]
    fn take(&mut self, byte: u8, start: usize) -> Option<usize> {
        if *self.is_blank.get_or_insert_with(|| byte.is_ascii_whitespace()) {
            return (!byte.is_ascii_whitespace()).then_some(start);
        }
        let had_content = self.outline.has_content();
        match self.outline.step(byte) {
            Step::Continue => None,
            Step::Mark => {
                (self.mark, self.had_content_at_mark) = (start, had_content);
                None
            }
            Step::EndAtMark => (self.mark > 0).then_some(self.mark),
            Step::EndBefore => Some(start),
            Step::EndAfter => Some(self.scanned),
        }
    }
}

impl<O: Outline> Splitter for TextSplitter<O> {
    fn cut(&mut self, bytes: &[u8], is_last: bool) -> Result<Option<Cut>> {
        // Files that were joined may each have a byte order mark.
        if self.scanned == 0 {
            match self.code_page.byte_order_mark_len(bytes) {
                0 if !is_last && self.code_page.is_utf8() && "\u{FEFF}".as_bytes().starts_with(bytes) => {
                    return Ok(None);
                }
                0 => {}
                len => return Ok(Some(Cut { len, is_document: false })),
            }
        }
        let end = if self.code_page.is_utf8() { self.end_in_utf8(bytes) } else { self.end_in_other_page(bytes) };
        let is_blank = self.is_blank == Some(true);
        let end = end.or(is_blank.then_some(self.scanned)).or(is_last.then_some(bytes.len()));
        Ok(end.map(|len| {
            let has_content = if len == self.mark { self.had_content_at_mark } else { self.outline.has_content() };
            let is_document = !is_blank && (has_content || self.scanned < len);
            *self = Self::new(self.code_page);
            Cut { len, is_document }
        }))
    }
}
