//! A code page, with what it takes to work on its bytes without decoding them.

use std::sync::{Mutex, PoisonError};

use esql_runtime::{CodePage, Text};

use crate::schema::Properties;

const LONGEST_CHARACTER: usize = 4;
const NOT_ASCII: u8 = 0xFF;

pub struct Charset {
    pub page: CodePage,
    /// The bytes of every character, or 0 if that varies.
    pub width: usize,
    /// What to step by when looking for a delimiter, or 0 if only whole characters will do.
    pub stride: usize,
    /// Bytes below 128 that stand alone are ASCII.
    pub is_ascii_based: bool,
    pub is_ebcdic: bool,
    /// What cannot be converted is replaced, and no error.
    replaces: bool,
    /// Used only where a character is one byte.
    to_ascii: [u8; 256],
}

impl Charset {
    /// There are only so many, and each is made once.
    pub fn of(properties: &Properties) -> Result<&'static Self, String> {
        type Key = (CodePage, bool, bool);
        static KNOWN: Mutex<Vec<(Key, &Charset)>> = Mutex::new(Vec::new());
        let name = properties.required("encoding")?.trim();
        let page = name.parse().map_or_else(|_| CodePage::from_label(name), |ccsid| CodePage::new(ccsid, 0));
        // The meaning of a byte in ISO 2022 depends on those long before it.
        let page = page.ok().filter(|page| page.ccsid() != 5054).ok_or_else(|| properties.unsupported("encoding"))?;
        let replaces = properties.is("encodingErrorPolicy", ["error", "replace"])?;
        let has_pairs = page.unit_len() == 2 && properties.is("utf16Width", ["fixed", "variable"])?;
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, charset)) = known.iter().find(|(key, _)| *key == (page, replaces, has_pairs)) {
            return Ok(charset);
        }
        let charset = Box::leak(Box::new(Self::new(page, replaces, has_pairs)));
        known.push(((page, replaces, has_pairs), charset));
        Ok(charset)
    }

    fn new(page: CodePage, replaces: bool, has_pairs: bool) -> Self {
        let (unit, table) = (page.unit_len(), page.ascii_table());
        let width = if has_pairs || unit == 1 && table.is_none() { 0 } else { unit };
        let stride = if unit > 1 || page.is_utf8() { unit } else { width };
        let is_ascii_based = table.map_or(unit == 1, |table| (0..128).all(|byte| table[usize::from(byte)] == byte));
        let to_ascii = table.copied().unwrap_or([NOT_ASCII; 256]);
        Self { page, width, stride, is_ascii_based, is_ebcdic: to_ascii[0xF0] == b'0', replaces, to_ascii }
    }

    /// Turns each byte into its character in ASCII, or into one that is neither ASCII nor UTF-8.
    #[inline]
    pub fn make_ascii(&self, bytes: &mut [u8]) {
        let convert = |byte: &mut u8| *byte = self.to_ascii[usize::from(*byte)];
        // A loop of a fixed length is unrolled.
        let (chunks, rest) = bytes.as_chunks_mut::<16>();
        chunks.iter_mut().for_each(|chunk| chunk.iter_mut().for_each(convert));
        rest.iter_mut().for_each(convert);
    }

    /// The length of the first character. More than there are bytes if it is cut short.
    pub fn character_len(&self, bytes: &[u8]) -> usize {
        match bytes.first() {
            _ if self.width > 0 => self.width,
            None => 1,
            Some(0..0x80) if self.is_ascii_based => 1,
            Some(&first) if self.page.is_utf8() => (first.leading_ones() as usize).clamp(1, LONGEST_CHARACTER),
            Some(_) => {
                let (mut decoder, mut text) = (self.page.decoder(), Vec::new());
                let ends = |byte| decoder.push(&[byte], false, &mut text).is_err() || !text.is_empty();
                bytes
                    .iter()
                    .copied()
                    .take(LONGEST_CHARACTER)
                    .position(ends)
                    .unwrap_or(bytes.len().min(LONGEST_CHARACTER))
                    + 1
            }
        }
    }

    /// The bytes of the first `count` characters. More than there are bytes if they are too few.
    #[inline]
    pub fn len_of(&self, bytes: &[u8], count: usize) -> usize {
        if self.width > 0 {
            return count.saturating_mul(self.width);
        }
        if count > bytes.len() || self.is_ascii_based && bytes[..count].is_ascii() {
            return count;
        }
        (0..count).fold(0, |len, _| len + self.character_len(bytes.get(len..).unwrap_or_default()))
    }

    pub fn count(&self, mut bytes: &[u8]) -> usize {
        if let Some(count) = bytes.len().checked_div(self.width) {
            return count;
        }
        let mut count = 0;
        while !bytes.is_empty() {
            (bytes, count) = (bytes.get(self.character_len(bytes)..).unwrap_or_default(), count + 1);
        }
        count
    }

    /// The text in UTF-8, which is not checked if that is the code page.
    #[inline]
    pub fn utf8<'a>(&self, bytes: &'a [u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        if self.is_ascii_based && (self.page.is_utf8() && !self.replaces || bytes.is_ascii()) {
            return Some(bytes);
        }
        buffer.clear();
        if self.width == 1 {
            buffer.extend_from_slice(bytes);
            self.make_ascii(buffer);
            if buffer.is_ascii() {
                return Some(buffer);
            }
        }
        self.decode(bytes, buffer, self.replaces).then_some(buffer)
    }

    #[inline]
    pub fn text(&self, bytes: &[u8], buffer: &mut Vec<u8>) -> Option<Text> {
        self.utf8(bytes, buffer).and_then(|text| Text::copied(text, 0..text.len()))
    }

    /// With U+FFFD for each character that cannot be decoded.
    pub fn lossy(&self, bytes: &[u8]) -> String {
        let mut text = Vec::new();
        self.decode(bytes, &mut text, true);
        String::from_utf8(text).unwrap_or_default()
    }

    fn decode(&self, mut bytes: &[u8], text: &mut Vec<u8>, replaces: bool) -> bool {
        text.clear();
        let is_clean = self.page.decode_into(bytes, text).is_ok();
        if !is_clean && replaces {
            text.clear();
            while !bytes.is_empty() {
                let (character, rest) = bytes.split_at(self.character_len(bytes).min(bytes.len()));
                let before = text.len();
                if self.page.decode_into(character, text).is_err() {
                    text.truncate(before);
                    text.extend("\u{FFFD}".as_bytes());
                }
                bytes = rest;
            }
        }
        is_clean || replaces
    }

    #[inline]
    pub fn encode(&self, text: &str, out: &mut Vec<u8>) -> Result<(), String> {
        if self.is_ascii_based && text.is_ascii() {
            out.extend_from_slice(text.as_bytes());
            return Ok(());
        }
        match self.page.encode(text, out) {
            Err(_) if self.replaces => text.chars().try_for_each(|character| {
                self.bytes_of(character).or_else(|_| self.bytes_of('?')).map(|bytes| out.extend(bytes))
            }),
            outcome => outcome.map_err(|exception| exception.text),
        }
    }

    pub fn bytes_of(&self, character: char) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        match self.page.encode(character.encode_utf8(&mut [0; 4]), &mut bytes) {
            Ok(()) => Ok(bytes),
            Err(_) => Err(format!("has {character:?}, which CCSID {} lacks", self.page.ccsid())),
        }
    }
}
