//! Putting any text into XML that is written as a string, where it stays text.

use std::fmt::Write;

/// Text as XML. A character that XML cannot hold is spelt as Rust would.
pub fn escaped(text: &str, in_attribute: bool) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '"' if in_attribute => out.push_str("&quot;"),
            '\'' if in_attribute => out.push_str("&apos;"),
            '\n' | '\t' if !in_attribute => out.push(c),
            '\n' | '\t' | '\r' => _ = write!(out, "&#{};", u32::from(c)),
            _ if !is_xml_char(c) => out.extend(c.escape_default()),
            _ => out.push(c),
        }
    }
    out
}

pub(crate) fn is_xml_char(c: char) -> bool {
    matches!(c, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..)
}
