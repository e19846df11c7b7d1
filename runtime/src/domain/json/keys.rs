//! Predicts a member's name from its object's name and the name before it.
//!
//! Messages of one kind repeat their names in order, so nearly every name is one comparison: no scan, no check of
//! its UTF-8 and no hash. A wrong prediction costs only that comparison.

use wide::u8x16;

use crate::names::Atom;

const SLOTS: usize = 512;
const HALF: usize = 16;

pub struct Keys([Key; SLOTS]);

/// The text from a name's opening quote to its colon.
#[derive(Clone, Copy)]
pub struct Key {
    text: [[u8; HALF]; 2],
    /// One bit for each byte of `text` that counts.
    mask: u32,
    len: u32,
    atom: Atom,
}

impl Default for Keys {
    fn default() -> Self {
        Self([Key { text: [[0; HALF]; 2], mask: 0, len: 0, atom: Atom::EMPTY }; SLOTS])
    }
}

impl Keys {
    #[inline(always)]
    pub fn after(&mut self, object: Atom, previous: Atom) -> &mut Key {
        &mut self.0[(object.index() * 67 + previous.index()) % SLOTS]
    }
}

impl Key {
    /// The name, and the offset after its colon, if this is what stands at `at`.
    #[inline(always)]
    pub fn matches(&self, bytes: &[u8], at: usize) -> Option<(Atom, usize)> {
        let same = |half: usize| {
            let chunk = bytes.get(at + half * HALF..)?.first_chunk()?;
            Some(u8x16::from_array(*chunk).simd_eq(u8x16::from_array(self.text[half])).to_bitmask() << (half * HALF))
        };
        let len = self.len as usize;
        let same = if (1..=HALF).contains(&len) { same(0)? } else { same(0)? | same(1).filter(|_| len > 0)? };
        (same & self.mask == self.mask).then_some((self.atom, at + len))
    }

    pub fn learn(&mut self, text: &[u8], atom: Atom) {
        if let Some(kept) = self.text.as_flattened_mut().get_mut(..text.len()) {
            kept.copy_from_slice(text);
            self.len = text.len() as u32;
            (self.mask, self.atom) = (!u32::MAX.unbounded_shl(self.len), atom);
        }
    }
}
