//! The brackets and strings of a document, which tell where it ends.

use crate::domain::split::{Outline, Step};

#[derive(Default)]
pub struct JsonOutline {
    depth: u64,
    in_string: bool,
    in_escape: bool,
    /// Something came before the first bracket: a JSONP name, or rubbish that lasts to the end of its line.
    is_padded: bool,
    /// The last byte outside strings that is not white space.
    last: u8,
}

impl Outline for JsonOutline {
    #[inline]
    fn passable(&self, bytes: &[u8]) -> usize {
        if !self.in_string || self.in_escape {
            return 0;
        }
        memchr::memchr3(b'"', b'\\', b'\n', bytes).unwrap_or(bytes.len())
    }

    #[inline]
    fn step(&mut self, byte: u8) -> Step {
        match byte {
            // No string holds a line end, so the document was cut short.
            b'\n' if self.in_string || self.depth == 0 => return Step::EndBefore,
            _ if self.in_escape => self.in_escape = false,
            b'\\' if self.in_string => self.in_escape = true,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string || byte.is_ascii_whitespace() => return Step::Continue,
            // No value can stand here, so this is the next document after one that was cut short.
            b'{' | b'[' if self.depth > 0 && !matches!(self.last, b':' | b',' | b'[') => return Step::EndBefore,
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' if self.depth == 1 && !self.is_padded => return Step::EndAfter,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            b')' if self.depth == 0 => return Step::EndAfter,
            _ => self.is_padded |= self.depth == 0,
        }
        self.last = byte;
        Step::Continue
    }

    fn has_content(&self) -> bool {
        true
    }
}
