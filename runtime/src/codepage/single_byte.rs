//! Pages with one byte to a character. Each holds all of ASCII, which is converted a block at a time.

use std::sync::OnceLock;

use super::tables::PAGES;

const BLOCK: usize = 16;
const UNASSIGNED: char = char::REPLACEMENT_CHARACTER;

pub(super) struct SingleByte {
    characters: [char; 256],
    /// The ASCII character of each byte, or 0xFF.
    pub to_ascii: [u8; 256],
    from_ascii: [u8; 128],
    /// By code point. An entry counts only if `characters` leads back to it.
    bytes: Vec<u8>,
}

impl SingleByte {
    /// The tables of a page are built when it is first used.
    pub fn get(index: u8) -> &'static Self {
        static BUILT: [OnceLock<Box<SingleByte>>; PAGES.len()] = [const { OnceLock::new() }; PAGES.len()];
        BUILT[usize::from(index)].get_or_init(|| Box::new(Self::build(PAGES[usize::from(index)].1)))
    }

    fn build(table: &str) -> Self {
        let mut characters: [char; 256] = std::array::from_fn(|byte| char::from(byte as u8));
        characters.iter_mut().rev().zip(table.chars().rev()).for_each(|(slot, character)| *slot = character);
        let mut bytes = Vec::new();
        for (byte, &character) in characters.iter().enumerate().filter(|(_, character)| **character != UNASSIGNED) {
            bytes.resize(bytes.len().max(character as usize + 1), 0);
            bytes[character as usize] = byte as u8;
        }
        Self {
            characters,
            to_ascii: characters.map(|character| if character.is_ascii() { character as u8 } else { 0xFF }),
            from_ascii: std::array::from_fn(|ascii| bytes[ascii]),
            bytes,
        }
    }

    /// Fails with the offset of an unassigned byte.
    pub fn decode(&self, bytes: &[u8], out: &mut Vec<u8>) -> Result<(), usize> {
        out.reserve(bytes.len());
        let (blocks, tail) = bytes.as_chunks::<BLOCK>();
        for (index, block) in blocks.iter().enumerate() {
            let ascii = block.map(|byte| self.to_ascii[usize::from(byte)]);
            if ascii.is_ascii() {
                out.extend_from_slice(&ascii);
            } else {
                self.decode_each(block, out).map_err(|at| index * BLOCK + at)?;
            }
        }
        self.decode_each(tail, out).map_err(|at| blocks.len() * BLOCK + at)
    }

    fn decode_each(&self, bytes: &[u8], out: &mut Vec<u8>) -> Result<(), usize> {
        for (at, &byte) in bytes.iter().enumerate() {
            match self.characters[usize::from(byte)] {
                UNASSIGNED => return Err(at),
                character => super::decoder::push_utf8(character, out),
            }
        }
        Ok(())
    }

    /// Fails with the byte offset of a character that the page lacks.
    pub fn encode(&self, text: &str, out: &mut Vec<u8>) -> Result<(), usize> {
        let mut done = 0;
        while done < text.len() {
            if let Some(block) = text.as_bytes()[done..].first_chunk::<BLOCK>().filter(|block| block.is_ascii()) {
                out.extend_from_slice(&block.map(|ascii| self.from_ascii[usize::from(ascii & 0x7F)]));
                done += BLOCK;
                continue;
            }
            for character in text[done..].chars().take(BLOCK) {
                match self.bytes.get(character as usize) {
                    Some(&byte) if self.characters[usize::from(byte)] == character => out.push(byte),
                    _ => return Err(done),
                }
                done += character.len_utf8();
            }
        }
        Ok(())
    }
}
