//! Remembers how the names of members are written, so that writing one again is a copy of a fixed size.

use super::JsonSettings;
use super::spell::write_string;
use crate::names::{Atom, Names};
use crate::value::literal::write_block;

const SLOTS: usize = 256;

pub struct Labels([Label; SLOTS]);

#[derive(Clone, Copy)]
struct Label {
    /// From the comma or bracket before the name to the colon after it.
    text: [u8; 32],
    len: u8,
    atom: Atom,
}

impl Default for Labels {
    fn default() -> Self {
        Self([Label { text: [0; _], len: 0, atom: Atom(u32::MAX) }; SLOTS])
    }
}

impl Labels {
    /// Appends `before`, the name in quotes, and a colon.
    #[inline(always)]
    pub fn write(&mut self, out: &mut Vec<u8>, before: u8, atom: Atom, names: &Names, settings: JsonSettings) {
        let label = &mut self.0[atom.index() % SLOTS];
        if label.atom != atom {
            return label.learn(out, before, atom, names, settings);
        }
        write_block(out, &label.text, |text| {
            text[0] = before;
            label.len.into()
        });
    }
}

impl Label {
    #[inline(never)]
    fn learn(&mut self, out: &mut Vec<u8>, before: u8, atom: Atom, names: &Names, settings: JsonSettings) {
        let start = out.len();
        out.push(before);
        write_string(out, names.text(atom), settings);
        out.push(b':');
        let written = &out[start..];
        // How a slash is written depends on the settings.
        if let Some(kept) = self.text.get_mut(..written.len()).filter(|_| !written.contains(&b'/')) {
            kept.copy_from_slice(written);
            (self.len, self.atom) = (written.len() as u8, atom);
        }
    }
}
