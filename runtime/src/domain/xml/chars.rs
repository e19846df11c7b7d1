//! The classes of characters in XML 1.0 (fifth edition), and sixteen-byte searches for them.

use wide::i8x16;

pub const CHUNK: usize = 16;

pub const PREDEFINED_ENTITIES: [(&[u8], char); 5] =
    [(b"&amp;", '&'), (b"&lt;", '<'), (b"&gt;", '>'), (b"&quot;", '"'), (b"&apos;", '\'')];

const NAME: u8 = 1;
const SPECIAL_IN_TEXT: u8 = 2;
const SPECIAL_IN_ATTRIBUTE: u8 = 4;

static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b':' | b'-' | b'.' => NAME,
            b'\t' | b'\n' => SPECIAL_IN_ATTRIBUTE,
            b'<' | b'>' | b'&' | b'"' | b'\'' | ..0x20 => SPECIAL_IN_TEXT | SPECIAL_IN_ATTRIBUTE,
            0x80.. => NAME | SPECIAL_IN_TEXT | SPECIAL_IN_ATTRIBUTE,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline(always)]
fn lanes(chunk: &[u8; CHUNK]) -> i8x16 {
    i8x16::from_array(chunk.map(u8::cast_signed))
}

/// A bit for each place at which the two are equal.
#[inline(always)]
pub fn equal_bytes(left: &[u8; CHUNK], right: &[u8; CHUNK]) -> u32 {
    lanes(left).simd_eq(lanes(right)).to_bitmask()
}

/// A bit for each byte that is not plain ASCII text.
#[inline(always)]
pub fn special_bytes<const IN_ATTRIBUTE: bool>(chunk: &[u8; CHUNK]) -> u32 {
    let (chunk, all) = (lanes(chunk), |byte: u8| i8x16::splat(byte.cast_signed()));
    // As signed numbers, the bytes of other characters than ASCII are below the space too.
    let mut unusual = chunk.simd_lt(all(b' '));
    if !IN_ATTRIBUTE {
        unusual ^= chunk.simd_eq(all(b'\n')) | chunk.simd_eq(all(b'\t'));
    }
    // `<` and `>` differ in one bit, as do `&` and `'`.
    let markup = (chunk | all(2)).simd_eq(all(b'>')) | (chunk | all(1)).simd_eq(all(b'\''));
    (unusual | markup | chunk.simd_eq(all(b'"'))).to_bitmask()
}

/// Appends the first `len` bytes of `chunk`. Copying all of it takes no call, as copying a part would.
#[inline(always)]
pub fn push_short<const N: usize>(out: &mut Vec<u8>, chunk: &[u8; N], len: usize) {
    let end = out.len() + len;
    out.extend_from_slice(chunk);
    out.truncate(end);
}

/// The offset of the first byte from `at` on that is not plain ASCII text, or else the length.
#[inline(always)]
pub fn find_special<const IN_ATTRIBUTE: bool>(bytes: &[u8], mut at: usize) -> usize {
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let found = special_bytes::<IN_ATTRIBUTE>(chunk);
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        at += CHUNK;
    }
    // What is left is the end of the last sixteen bytes, if there are that many.
    if let Some(last) = bytes.last_chunk().filter(|_| at < bytes.len()) {
        let found = (special_bytes::<IN_ATTRIBUTE>(last) | 1 << CHUNK) >> (at + CHUNK - bytes.len());
        return at + found.trailing_zeros() as usize;
    }
    let class = if IN_ATTRIBUTE { SPECIAL_IN_ATTRIBUTE } else { SPECIAL_IN_TEXT };
    while bytes.get(at).is_some_and(|&byte| CLASSES[usize::from(byte)] & class == 0) {
        at += 1;
    }
    at
}

#[inline(always)]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

#[inline(always)]
pub fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(|&byte| is_space(byte)) {
        at += 1;
    }
    at
}

/// The character at `at`, if there is one and it is UTF-8.
#[inline]
pub fn char_at(bytes: &[u8], at: usize) -> Option<char> {
    let tail = |byte: u8| u32::from(byte & 0x3F);
    let (code, least) = match *bytes.get(at..)? {
        [first @ ..0x80, ..] => return Some(first.into()),
        [first @ 0xC0..0xE0, second @ 0x80..0xC0, ..] => (u32::from(first & 0x1F) << 6 | tail(second), 0x80),
        [first @ 0xE0..0xF0, second @ 0x80..0xC0, third @ 0x80..0xC0, ..] => {
            (u32::from(first & 0xF) << 12 | tail(second) << 6 | tail(third), 0x800)
        }
        [first @ 0xF0..0xF8, second @ 0x80..0xC0, third @ 0x80..0xC0, fourth @ 0x80..0xC0, ..] => {
            (u32::from(first & 7) << 18 | tail(second) << 12 | tail(third) << 6 | tail(fourth), 0x1_0000)
        }
        _ => return None,
    };
    char::from_u32(code).filter(|_| code >= least)
}

#[inline]
pub fn is_allowed(character: char) -> bool {
    matches!(character, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..)
}

/// The offset of the first thing in `bytes` that is no character of XML.
pub fn find_forbidden(bytes: &[u8]) -> Option<usize> {
    let mut at = find_special::<false>(bytes, 0);
    while at < bytes.len() {
        let Some(character) = char_at(bytes, at).filter(|&character| is_allowed(character)) else { return Some(at) };
        at = find_special::<false>(bytes, at + character.len_utf8());
    }
    None
}

#[inline(always)]
pub fn may_continue_name(byte: u8) -> bool {
    CLASSES[usize::from(byte)] & NAME != 0
}

pub fn starts_name(character: char) -> bool {
    matches!(character,
        'a'..='z' | 'A'..='Z' | '_' | ':' | '\u{C0}'..='\u{D6}' | '\u{D8}'..='\u{F6}' | '\u{F8}'..='\u{2FF}'
        | '\u{370}'..='\u{37D}' | '\u{37F}'..='\u{1FFF}' | '\u{200C}'..='\u{200D}' | '\u{2070}'..='\u{218F}'
        | '\u{2C00}'..='\u{2FEF}' | '\u{3001}'..='\u{D7FF}' | '\u{F900}'..='\u{FDCF}' | '\u{FDF0}'..='\u{FFFD}'
        | '\u{10000}'..='\u{EFFFF}')
}

/// The end of the run of name characters at `at`.
#[inline]
pub fn skip_name_characters(bytes: &[u8], mut at: usize) -> usize {
    let continues =
        |&c: &char| starts_name(c) || matches!(c, '\u{B7}' | '\u{300}'..='\u{36F}' | '\u{203F}' | '\u{2040}');
    loop {
        match bytes.get(at) {
            Some(&byte @ ..0x80) if may_continue_name(byte) => at += 1,
            Some(0x80..) if let Some(character) = char_at(bytes, at).filter(continues) => at += character.len_utf8(),
            _ => return at,
        }
    }
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(starts_name) && skip_name_characters(text.as_bytes(), 0) == text.len()
}

/// Whether a part of the XML declaration may have this value.
pub fn is_valid_in_declaration(part: &str, value: &[u8]) -> bool {
    match part {
        "version" => {
            matches!(value, [b'1', b'.', digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit))
        }
        "encoding" => {
            value.first().is_some_and(u8::is_ascii_alphabetic)
                && value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte))
        }
        _ => matches!(value, b"yes" | b"no"),
    }
}

pub fn is_public_id(value: &[u8]) -> bool {
    value.iter().all(|byte| byte.is_ascii_alphanumeric() || b" \r\n-'()+,./:=?;!*#@$_%".contains(byte))
}

/// Appends `text` so that a parser reads it back unchanged. Fails with a character that XML cannot hold.
#[inline]
pub fn escape<const IN_ATTRIBUTE: bool>(text: &[u8], out: &mut Vec<u8>) -> Result<(), char> {
    let (mut copied, mut at) = (0, find_special::<IN_ATTRIBUTE>(text, 0));
    while at < text.len() {
        let character = char_at(text, at).unwrap_or_default();
        let reference: &[u8] = match character {
            '\t' => b"&#x9;",
            '\n' => b"&#xA;",
            '\r' => b"&#xD;",
            _ if !is_allowed(character) => return Err(character),
            '\u{80}'.. => b"",
            _ => PREDEFINED_ENTITIES.iter().find(|entity| entity.1 == character).map_or(b"", |entity| entity.0),
        };
        if !reference.is_empty() {
            out.extend_from_slice(&text[copied..at]);
            out.extend_from_slice(reference);
            copied = at + 1;
        }
        at = find_special::<IN_ATTRIBUTE>(text, at + character.len_utf8());
    }
    out.extend_from_slice(&text[copied..]);
    Ok(())
}

#[cold]
pub fn not_allowed(character: char) -> String {
    format!("XML does not allow the character U+{:04X}", u32::from(character))
}
