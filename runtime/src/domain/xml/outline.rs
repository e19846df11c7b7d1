//! The markup of a document, which tells where it ends.
//!
//! Only tags with the root's name are counted, so a document whose inner tags do not match still ends at its own end.

use crate::domain::split::{Outline, Step};

#[derive(Default)]
pub struct XmlOutline {
    state: State,
    root: Vec<u8>,
    /// The name of the tag or the instruction that is being read.
    name: Vec<u8>,
    /// Open elements that have the root's name.
    depth: u64,
    has_content: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Text,
    /// After `<`, and after `<!`.
    Opened,
    Exclaimed,
    Name(Markup),
    /// With the last byte, or the quote that is open.
    Inside(Markup, u8),
    /// Until `needed` of `closer` and then `>`: a comment, a CDATA section or an instruction.
    Until {
        closer: u8,
        needed: u8,
        seen: u8,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Markup {
    StartTag,
    EndTag,
    Instruction,
    Declaration,
}

impl Outline for XmlOutline {
    #[inline]
    fn passable(&self, bytes: &[u8]) -> usize {
        if self.state == State::Text && self.has_content {
            memchr::memchr(b'<', bytes).unwrap_or(bytes.len())
        } else {
            0
        }
    }

    #[inline]
    fn step(&mut self, byte: u8) -> Step {
        let until = |closer, needed| State::Until { closer, needed, seen: 0 };
        self.state = match (self.state, byte) {
            (
                State::Text | State::Opened | State::Name(_) | State::Inside(Markup::StartTag | Markup::EndTag, _),
                b'<',
            ) => {
                self.has_content |= self.state != State::Text;
                self.state = State::Opened;
                self.name.clear();
                return Step::Mark;
            }
            (State::Text, _) => {
                self.has_content |= !byte.is_ascii_whitespace();
                State::Text
            }
            (State::Opened, b'!') => State::Exclaimed,
            (State::Opened, b'?') => State::Name(Markup::Instruction),
            (State::Opened, b'/') => State::Name(Markup::EndTag),
            (State::Opened, _) => {
                self.name.push(byte);
                State::Name(Markup::StartTag)
            }
            (State::Exclaimed, b'-') => until(b'-', 2),
            (State::Exclaimed, b'[') => until(b']', 2),
            (State::Exclaimed, _) => State::Inside(Markup::Declaration, 0),
            (State::Name(markup), _) if byte.is_ascii_whitespace() || matches!(byte, b'/' | b'>' | b'?') => {
                return self.end_name(markup, byte);
            }
            (State::Name(_), _) => {
                self.name.push(byte);
                self.state
            }
            (State::Inside(markup, quote @ (b'"' | b'\'')), _) => {
                State::Inside(markup, if byte == quote { 0 } else { quote })
            }
            // The declarations of an internal subset are markup of their own.
            (State::Inside(Markup::Declaration, _), b'>' | b'[') => {
                self.has_content = true;
                State::Text
            }
            (State::Inside(markup, last), b'>') => return self.end_tag(markup, last == b'/'),
            (State::Inside(markup, _), _) => State::Inside(markup, byte),
            (State::Until { needed, seen, .. }, b'>') if seen == needed => State::Text,
            (State::Until { closer, needed, seen }, _) => {
                State::Until { closer, needed, seen: if byte == closer { needed.min(seen + 1) } else { 0 } }
            }
        };
        Step::Continue
    }

    fn has_content(&self) -> bool {
        self.has_content || self.state != State::Text
    }
}

impl XmlOutline {
    fn end_name(&mut self, markup: Markup, byte: u8) -> Step {
        if markup != Markup::Instruction {
            self.state = State::Inside(markup, 0);
            return self.step(byte);
        }
        self.state = State::Until { closer: b'?', needed: 1, seen: (byte == b'?').into() };
        if self.name != b"xml" {
            return Step::Continue;
        }
        // An XML declaration starts a document.
        self.has_content = true;
        Step::EndAtMark
    }

    fn end_tag(&mut self, markup: Markup, is_empty: bool) -> Step {
        (self.state, self.has_content) = (State::Text, true);
        if self.depth == 0 {
            self.root.clone_from(&self.name);
        }
        match markup {
            _ if self.name != self.root || is_empty => {}
            Markup::StartTag => self.depth += 1,
            _ => self.depth = self.depth.saturating_sub(1),
        }
        if self.depth == 0 { Step::EndAfter } else { Step::Continue }
    }
}
