//! The writer's buffer, which can end within a byte, and can be changed until it is flushed.

use esql_runtime::Result;
use esql_runtime::domain::Output;

const FLUSH_AT: usize = 64 << 10;
/// A length may come from the message, so what it makes the writer add is limited.
pub const MOST_FILLED: u64 = 256 << 20;

#[derive(Default)]
pub struct Bytes {
    held: Vec<u8>,
    /// The bits at the end of the last byte that are not yet written.
    spare: u8,
    flushed: u64,
    /// How many elements are open that will be measured.
    pub measurers: usize,
}

impl Bytes {
    /// In bits, from the start of the message.
    #[inline]
    pub fn position(&self) -> u64 {
        8 * (self.flushed + self.held.len() as u64) - u64::from(self.spare)
    }

    /// The bytes that are held, to add whole ones to.
    #[inline]
    pub fn whole(&mut self) -> &mut Vec<u8> {
        self.spare = 0;
        &mut self.held
    }

    /// Where a position that is held lies in `whole`.
    #[inline]
    pub fn index_of(&self, position: u64) -> usize {
        (position.div_ceil(8) - self.flushed) as usize
    }

    pub fn cut_back(&mut self, position: u64) {
        self.held.truncate(self.index_of(position));
        self.spare = (position.next_multiple_of(8) - position) as u8;
    }

    /// Adds the low bits of a byte.
    pub fn push_bits(&mut self, byte: u8, count: u64) {
        for bit in (0..count).rev() {
            if self.spare == 0 {
                self.held.push(0);
                self.spare = 8;
            }
            self.spare -= 1;
            let last = self.held.len() - 1;
            self.held[last] |= (byte >> bit & 1) << self.spare;
        }
    }

    pub fn fill(&mut self, bits: u64, byte: u8) -> Result<(), String> {
        if bits / 8 > MOST_FILLED {
            return Err(format!("filling {} bytes is past the limit of 256 MiB", bits / 8));
        }
        let first = bits.min(self.spare.into());
        self.push_bits(byte, first);
        self.held.resize(self.held.len() + ((bits - first) / 8) as usize, byte);
        self.push_bits(byte, (bits - first) % 8);
        Ok(())
    }

    /// To be called after something that is not empty, as nothing before that is cut back.
    #[inline]
    pub fn flush_if_large(&mut self, out: &mut Output) -> Result<()> {
        if self.held.len() > FLUSH_AT && self.measurers == 0 && self.spare == 0 { self.flush(out) } else { Ok(()) }
    }

    pub fn flush(&mut self, out: &mut Output) -> Result<()> {
        out.raw(&self.held)?;
        self.flushed += self.held.len() as u64;
        self.held.clear();
        Ok(())
    }
}
