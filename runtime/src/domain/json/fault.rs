//! What can be wrong with a document. A fault is two words, and is put into words only when it is thrown.

use crate::Exception;
use crate::source::Source;
use crate::tree::MAX_DEPTH;

/// A problem at an offset in a window.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub at: usize,
    pub problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    /// The window has ended. That is a fault only if the bit stream has too.
    CutShort,
    NoDocument,
    NoName,
    NoColon,
    NoValue,
    NoCommaInObject,
    NoCommaInArray,
    NoParenthesis,
    TrailingText,
    BadNumber,
    HugeNumber,
    BadEscape,
    LoneSurrogate,
    ControlCharacter,
    NotUtf8,
    TooDeep,
    /// Well-formed, but not what the writer would write.
    NotVerbatim,
}

impl Problem {
    #[inline(always)]
    pub fn at(self, at: usize) -> Fault {
        Fault { at, problem: self }
    }

    /// The exception for this problem at `offset` of the UTF-8 `text`, which is read up to there for the line.
    #[cold]
    pub fn thrown(self, text: &Source, offset: u64) -> Box<Exception> {
        let place = text.place(offset);
        let found = place.excerpt[place.excerpt_offset..].chars().next();
        let expected = |what: &str| match found {
            Some(found) => format!("expected {what}, but found '{found}'"),
            None => format!("expected {what}"),
        };
        let words = match self {
            Self::CutShort if text.is_empty() => "the message is empty, so it is not JSON".into(),
            Self::CutShort => "the message ends before its JSON is complete".into(),
            Self::NoDocument => expected("'{' or '[', as a JSON message is an object or an array"),
            Self::NoName => expected("a member's name in double quotes"),
            Self::NoColon => expected("':' after the member's name"),
            Self::NoValue => expected("a JSON value"),
            Self::NoCommaInObject => expected("',' or '}' after the member"),
            Self::NoCommaInArray => expected("',' or ']' after the item"),
            Self::NoParenthesis => expected("')' to end the JSONP call"),
            Self::TrailingText => expected("nothing more after the JSON document"),
            Self::BadNumber => "this is not a JSON number, such as 0, -12, 0.5 or 1e3".into(),
            Self::HugeNumber => "this number is out of range".into(),
            Self::BadEscape => {
                r#"a backslash must be followed by one of " \ / b f n r t, or by u and four hex digits"#.into()
            }
            Self::LoneSurrogate => "this escape is half of a surrogate pair, and the other half is missing".into(),
            Self::ControlCharacter => "a string holds a line break or control character that is not escaped".into(),
            Self::NotUtf8 => "this text is not UTF-8; give the message's CCSID if it has another".into(),
            Self::TooDeep => format!("objects and arrays are nested more than {MAX_DEPTH} deep"),
            Self::NotVerbatim => "the text differs from what would be written".into(),
        };
        let inserts = [(place.line as i64).into(), (place.column as i64).into()];
        let mut cause = Exception::parser(5719, words).with_inserts(inserts);
        cause.input = Some(place);
        let invalid = Exception::parser(5705, "the message is not valid JSON").caused_by(cause);
        Exception::parser(5902, "the JSON parser cannot read the message").caused_by(invalid)
    }
}
