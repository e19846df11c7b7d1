//! Faults in a document, and lexing across the windows of a large one.
//!
//! Lexing knows nothing of windows. An item that is cut short is a fault at the end of its bytes, and a fault near
//! the end of a window is tried again in a larger one.

use crate::domain::xml::chars;
use crate::source::{Source, Window};
use crate::{Exception, Value};

/// No fault is placed further than this before the bytes that decide it.
pub const LOOKAHEAD: usize = 16;

pub type Lexed<T> = Result<T, Box<Fault>>;

/// Cheaper than an exception, whose place costs a pass over the document.
pub enum Fault {
    Malformed { at: u64, text: String },
    Thrown(Box<Exception>),
}

impl From<Box<Exception>> for Box<Fault> {
    #[cold]
    fn from(exception: Box<Exception>) -> Self {
        Box::new(Fault::Thrown(exception))
    }
}

impl Fault {
    #[cold]
    pub fn into_exception(self, source: &Source) -> Box<Exception> {
        match self {
            Self::Thrown(exception) => exception,
            Self::Malformed { at, text } => {
                let place = source.place(at);
                let inserts = [Value::Integer(place.line as i64), Value::Integer(place.column as i64), (*text).into()];
                let mut cause = Exception::parser(5004, text).with_inserts(inserts);
                cause.input = Some(place);
                Exception::parser(5009, "the XML message cannot be parsed").caused_by(cause)
            }
        }
    }
}

#[cold]
pub fn malformed(at: usize, text: impl Into<String>) -> Box<Fault> {
    Box::new(Fault::Malformed { at: at as u64, text: text.into() })
}

#[cold]
pub fn expected(bytes: &[u8], at: usize, what: &str) -> Box<Fault> {
    match chars::char_at(bytes, at) {
        Some(found) if chars::is_allowed(found) => malformed(at, format!("expected {what}, but found {found:?}")),
        _ if at < bytes.len() => forbidden(bytes, at),
        _ => malformed(at, format!("expected {what}, but the message ends")),
    }
}

#[cold]
pub fn forbidden(bytes: &[u8], at: usize) -> Box<Fault> {
    let text = match chars::char_at(bytes, at) {
        Some(character) => chars::not_allowed(character),
        None => format!("the byte 0x{:02X} is not UTF-8 here; the message may have another CCSID", bytes[at]),
    };
    malformed(at, text)
}

/// A part of the document, short enough for a message.
#[cold]
pub fn shown(bytes: &[u8]) -> String {
    const LONGEST: usize = 80;
    String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST)]).into_owned()
        + if bytes.len() > LONGEST { "…" } else { "" }
}

/// Runs `lex` from `offset`, in as many windows as it needs. It moves its index past each item that it is done with,
/// and `offset` follows. An item that does not fit doubles the window, so a huge one is lexed in linear time.
#[inline(always)]
pub fn in_windows<T>(
    source: &Source,
    offset: &mut u64,
    mut lex: impl FnMut(&Window, &mut usize) -> Lexed<T>,
) -> Lexed<T> {
    let mut wanted = 1;
    loop {
        let window = source.window(*offset, wanted)?;
        let mut resume = (*offset - window.start) as usize;
        let mut outcome = lex(&window, &mut resume);
        *offset = window.start + resume as u64;
        if let Err(fault) = &mut outcome
            && let Fault::Malformed { at, .. } = &mut **fault
        {
            if !window.is_last && *at as usize + LOOKAHEAD >= window.bytes.len() {
                wanted = 2 * (window.bytes.len() - resume + LOOKAHEAD);
                continue;
            }
            *at += window.start;
        }
        return outcome;
    }
}
