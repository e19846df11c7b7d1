//! Code pages: converting between a bit stream's bytes and UTF-8.
//!
//! Nothing is substituted. A byte or a character that has no counterpart is an exception that names it and its offset.
//! A byte order mark is an ordinary character here: a parser skips it with `byte_order_mark_len`.

mod decoder;
mod detect;
mod single_byte;
mod tables;
#[cfg(test)]
mod tests;

use encoding_rs::{EncoderResult, Encoding};

pub use decoder::Decoder;
use single_byte::SingleByte;

use crate::{Bytes, Exception, Result, Text, Value};

/// Two are equal if they convert alike, whatever their CCSIDs.
#[derive(Clone, Copy, Debug)]
pub struct CodePage {
    ccsid: u16,
    scheme: Scheme,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Scheme {
    Utf8,
    Utf16 {
        little_endian: bool,
    },
    Utf32 {
        little_endian: bool,
    },
    /// An index into `tables::PAGES`.
    SingleByte(u8),
    MultiByte(&'static Encoding),
}

impl CodePage {
    pub const UTF8: Self = Self { ccsid: 1208, scheme: Scheme::Utf8 };

    /// CCSID 0 is UTF-8. `encoding` is MQ's mask: reversed integers make plain UTF-16 little-endian.
    #[inline]
    pub fn new(ccsid: i64, encoding: i64) -> Result<Self> {
        if matches!(ccsid, 0 | 1208) {
            return Ok(Self::UTF8);
        }
        Self::known(ccsid, encoding & 0xF == 2).ok_or_else(|| {
            Exception::recoverable(2132, format!("CCSID {ccsid} is not a supported code page"))
                .with_inserts([Value::Integer(ccsid)])
        })
    }

    fn known(ccsid: i64, reversed: bool) -> Option<Self> {
        let ccsid = u16::try_from(ccsid).ok()?;
        let single_byte = |ccsid| {
            let index = tables::PAGES.binary_search_by_key(&ccsid, |page| page.0).ok()?;
            Some(Scheme::SingleByte(index as u8))
        };
        let scheme = match ccsid {
            1208 | 1209 => Scheme::Utf8,
            1200 | 13488 | 17584 => Scheme::Utf16 { little_endian: reversed },
            1201..=1203 => Scheme::Utf16 { little_endian: ccsid != 1201 },
            1232..=1235 => Scheme::Utf32 { little_endian: ccsid >= 1234 },
            932 | 942 | 943 => Scheme::MultiByte(encoding_rs::SHIFT_JIS),
            954 | 5050 | 33722 => Scheme::MultiByte(encoding_rs::EUC_JP),
            5054 => Scheme::MultiByte(encoding_rs::ISO_2022_JP),
            936 | 1383 | 1386 => Scheme::MultiByte(encoding_rs::GBK),
            1392 | 5488 => Scheme::MultiByte(encoding_rs::GB18030),
            950 | 1370 => Scheme::MultiByte(encoding_rs::BIG5),
            949 | 970 | 1363 => Scheme::MultiByte(encoding_rs::EUC_KR),
            // The Windows pages again, as IBM numbered them once they had the euro.
            5346..=5354 => single_byte(ccsid - 4096)?,
            _ => single_byte(ccsid)?,
        };
        Some(Self { ccsid, scheme })
    }

    #[inline]
    pub fn ccsid(self) -> i64 {
        self.ccsid.into()
    }

    #[inline]
    pub fn is_utf8(self) -> bool {
        matches!(self.scheme, Scheme::Utf8)
    }

    /// The bytes of a code unit. A delimiter counts only at a multiple of this.
    pub fn unit_len(self) -> usize {
        match self.scheme {
            Scheme::Utf16 { .. } => 2,
            Scheme::Utf32 { .. } => 4,
            _ => 1,
        }
    }

    /// For a page with one byte to a character: the ASCII character of each byte, or 0xFF if it is another.
    pub fn ascii_table(self) -> Option<&'static [u8; 256]> {
        if let Scheme::SingleByte(index) = self.scheme { Some(&SingleByte::get(index).to_ascii) } else { None }
    }

    pub fn decoder(self) -> Decoder {
        Decoder::new(self)
    }

    pub fn decode(self, bytes: &[u8]) -> Result<Text> {
        let mut utf8 = Vec::with_capacity(bytes.len());
        self.decode_into(bytes, &mut utf8)?;
        if utf8.len() > Bytes::MAX_LEN {
            return Err(Exception::overflow(format_args!("a text of {} bytes", utf8.len()), "CHARACTER"));
        }
        Ok(String::from_utf8(utf8).expect("a decoder writes UTF-8").into())
    }

    /// As `decode`, but long UTF-8 text shares the buffer of `bytes`.
    pub fn decode_shared(self, bytes: &Bytes) -> Result<Text> {
        let shared = if self.is_utf8() { Text::shared(bytes, 0..bytes.len()) } else { None };
        shared.map_or_else(|| self.decode(bytes), Ok)
    }

    /// Appends the whole of `bytes` as UTF-8.
    pub fn decode_into(self, bytes: &[u8], out: &mut Vec<u8>) -> Result<()> {
        self.decoder().push(bytes, true, out)
    }

    /// Appends `text`. After an exception, `out` is as it was.
    pub fn encode(self, text: &str, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        self.encode_or_find_fault(text, out).map_err(|at| {
            out.truncate(start);
            self.unencodable(text, at)
        })
    }

    fn encode_or_find_fault(self, text: &str, out: &mut Vec<u8>) -> Result<(), usize> {
        out.reserve(text.len() * self.unit_len());
        match self.scheme {
            Scheme::Utf8 => out.extend_from_slice(text.as_bytes()),
            Scheme::Utf16 { little_endian: true } => out.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            Scheme::Utf16 { little_endian: false } => out.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
            Scheme::Utf32 { little_endian: true } => out.extend(text.chars().flat_map(|c| u32::from(c).to_le_bytes())),
            Scheme::Utf32 { little_endian: false } => out.extend(text.chars().flat_map(|c| u32::from(c).to_be_bytes())),
            Scheme::SingleByte(index) => SingleByte::get(index).encode(text, out)?,
            Scheme::MultiByte(encoding) => encode_multi_byte(encoding, text, out)?,
        }
        Ok(())
    }

    #[cold]
    fn unencodable(self, text: &str, at: usize) -> Box<Exception> {
        let character = text[at..].chars().next().unwrap_or_default();
        let (code, offset) = (u32::from(character), text[..at].chars().count());
        let text = format!("CCSID {} lacks the character {character:?} (U+{code:04X}), at offset {offset}", self.ccsid);
        Exception::recoverable(2136, text)
            .with_state("S22021")
            .with_inserts([format!("{code:04x}").into(), self.ccsid().into()])
    }
}

fn encode_multi_byte(encoding: &'static Encoding, text: &str, out: &mut Vec<u8>) -> Result<(), usize> {
    let (mut encoder, mut buffer, mut done) = (encoding.new_encoder(), [0; 1024], 0);
    loop {
        let (result, read, written) = encoder.encode_from_utf8_without_replacement(&text[done..], &mut buffer, true);
        out.extend_from_slice(&buffer[..written]);
        done += read;
        match result {
            EncoderResult::InputEmpty => return Ok(()),
            EncoderResult::OutputFull => {}
            EncoderResult::Unmappable(_) => return Err(text.floor_char_boundary(done - 1)),
        }
    }
}

impl Default for CodePage {
    fn default() -> Self {
        Self::UTF8
    }
}

impl PartialEq for CodePage {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.scheme == other.scheme
    }
}

impl Eq for CodePage {}
