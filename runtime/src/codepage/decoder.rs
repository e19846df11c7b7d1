//! Decoding a stream in chunks, which may end inside a character.

use encoding_rs::DecoderResult;

use super::single_byte::SingleByte;
use super::{CodePage, Scheme};
use crate::{Exception, Result};

/// The longest character of any scheme, in bytes.
const LONGEST: usize = 4;

pub struct Decoder {
    page: CodePage,
    /// The bytes converted so far.
    offset: u64,
    /// The start of a character that the last chunk did not finish.
    partial: Vec<u8>,
    multi_byte: Option<encoding_rs::Decoder>,
}

impl Decoder {
    pub(super) fn new(page: CodePage) -> Self {
        Self { page, offset: 0, partial: Vec::new(), multi_byte: None }
    }

    /// Appends the whole characters so far as UTF-8. After an exception, `out` holds all that came before the fault.
    pub fn push(&mut self, mut chunk: &[u8], last: bool, out: &mut Vec<u8>) -> Result<()> {
        while !self.partial.is_empty()
            && let Some((&byte, rest)) = chunk.split_first()
        {
            let mut partial = std::mem::take(&mut self.partial);
            partial.push(byte);
            self.convert(&partial, false, out)?;
            chunk = rest;
        }
        self.convert(chunk, last, out)?;
        if last && !self.partial.is_empty() {
            return Err(self.fault("an incomplete character", self.offset, &self.partial));
        }
        Ok(())
    }

    fn convert(&mut self, bytes: &[u8], last: bool, out: &mut Vec<u8>) -> Result<()> {
        let converted = match self.page.scheme {
            Scheme::Utf8 => copy_utf8(bytes, out),
            Scheme::Utf16 { little_endian: true } => decode_utf16(bytes, u16::from_le_bytes, out),
            Scheme::Utf16 { little_endian: false } => decode_utf16(bytes, u16::from_be_bytes, out),
            Scheme::Utf32 { little_endian: true } => decode_utf32(bytes, u32::from_le_bytes, out),
            Scheme::Utf32 { little_endian: false } => decode_utf32(bytes, u32::from_be_bytes, out),
            Scheme::SingleByte(index) => SingleByte::get(index).decode(bytes, out).map(|()| bytes.len()),
            Scheme::MultiByte(encoding) => return self.convert_multi_byte(encoding, bytes, last, out),
        };
        let done =
            converted.map_err(|at| self.invalid(self.offset + at as u64, &bytes[at..at + self.page.unit_len()]))?;
        self.offset += done as u64;
        self.partial.extend_from_slice(&bytes[done..]);
        Ok(())
    }

    /// encoding_rs holds an unfinished character itself.
    fn convert_multi_byte(
        &mut self,
        encoding: &'static encoding_rs::Encoding,
        bytes: &[u8],
        last: bool,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let decoder = self.multi_byte.get_or_insert_with(|| encoding.new_decoder_without_bom_handling());
        let (mut buffer, mut done) = ([0; 1024], 0);
        loop {
            let (result, read, written) = decoder.decode_to_utf8_without_replacement(&bytes[done..], &mut buffer, last);
            out.extend_from_slice(&buffer[..written]);
            done += read;
            self.offset += read as u64;
            match result {
                DecoderResult::InputEmpty => return Ok(()),
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(len, after) => {
                    let end = done.saturating_sub(after.into());
                    let start = self.offset.saturating_sub(u64::from(len + after));
                    return Err(self.invalid(start, &bytes[end.saturating_sub(len.into())..end]));
                }
            }
        }
    }

    fn invalid(&self, offset: u64, bytes: &[u8]) -> Box<Exception> {
        self.fault("an invalid character", offset, bytes)
    }

    /// `bytes` is empty where they lay in an earlier chunk.
    #[cold]
    fn fault(&self, what: &str, offset: u64, bytes: &[u8]) -> Box<Exception> {
        let hex: String = bytes.iter().take(LONGEST).map(|byte| format!("{byte:02x}")).collect();
        let shown = if hex.is_empty() { String::new() } else { format!(", X'{hex}',") };
        Exception::recoverable(2135, format!("{what} for CCSID {}{shown} is at byte offset {offset}", self.page.ccsid))
            .with_state("S22021")
            .with_inserts([hex.into(), self.page.ccsid().into()])
    }
}

// Each of these gives the length of the whole characters, or fails with the offset of an invalid one.

fn copy_utf8(bytes: &[u8], out: &mut Vec<u8>) -> Result<usize, usize> {
    let error = str::from_utf8(bytes).err();
    let valid = error.map_or(bytes.len(), |error| error.valid_up_to());
    out.extend_from_slice(&bytes[..valid]);
    if error.is_some_and(|error| error.error_len().is_some()) { Err(valid) } else { Ok(valid) }
}

fn decode_utf16(bytes: &[u8], read: impl Fn([u8; 2]) -> u16, out: &mut Vec<u8>) -> Result<usize, usize> {
    let units = bytes.as_chunks().0;
    let mut done = 0;
    for character in char::decode_utf16(units.iter().map(|&unit| read(unit))) {
        match character {
            Ok(character) => {
                push_utf8(character, out);
                done += character.len_utf16();
            }
            // The first half of a pair ends the chunk.
            Err(error) if done + 1 == units.len() && error.unpaired_surrogate() < 0xDC00 => break,
            Err(_) => return Err(done * 2),
        }
    }
    Ok(done * 2)
}

fn decode_utf32(bytes: &[u8], read: impl Fn([u8; 4]) -> u32, out: &mut Vec<u8>) -> Result<usize, usize> {
    let units = bytes.as_chunks().0;
    for (index, &unit) in units.iter().enumerate() {
        push_utf8(char::from_u32(read(unit)).ok_or(index * 4)?, out);
    }
    Ok(units.len() * 4)
}

#[inline]
pub(super) fn push_utf8(character: char, out: &mut Vec<u8>) {
    if character.is_ascii() {
        out.push(character as u8);
    } else {
        out.extend_from_slice(character.encode_utf8(&mut [0; LONGEST]).as_bytes());
    }
}
