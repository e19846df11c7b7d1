//! Checks fields without building them, in constant memory, through any number of windows.

use super::fault::Problem;
use super::read::Position;
use super::scan::{List, Next, Quoted, Scanned, Scanner, Taker, utf8};
use crate::Value;
use crate::tree::MAX_DEPTH;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Field,
    RestOfList,
}

/// How far a skip has come. It changes only by whole steps, so a step that a window cuts short is taken again.
pub struct Skip {
    pub position: Position,
    extent: Extent,
    /// The list in which the skip began, and its depth.
    base: (List, u32),
    /// One bit for each depth, set while an array is open there.
    arrays: [u64; MAX_DEPTH / 64 + 2],
}

impl Skip {
    pub fn new(mut position: Position, extent: Extent) -> Self {
        position.is_after_sibling &= extent == Extent::RestOfList;
        Self { position, extent, base: (position.list, position.depth), arrays: [0; _] }
    }

    /// Goes on in the window that starts at `start`, and gives the offset of the end. Each name and value is shown
    /// to `accepts`, with its text, unless it is a string that has no escapes: that is shown without a value.
    #[inline]
    pub fn run(
        &mut self,
        scanner: Scanner,
        start: u64,
        mut accepts: impl FnMut(&[u8], Option<&Value>) -> bool,
    ) -> Scanned<u64> {
        let Position { mut list, mut depth, mut is_after_sibling, offset } = self.position;
        let mut at = (offset - start) as usize;
        if list == List::Start {
            (_, list, at) = scanner.prologue()?;
            self.base.0 = list;
        }
        let outcome = loop {
            let step = if !is_after_sibling {
                sibling(&scanner, at, list, depth, &mut accepts)
            } else if depth == self.base.1 && self.extent == Extent::Field {
                break Ok(at);
            } else {
                match scanner.separator(at, list) {
                    Ok(Next::Sibling(next)) => {
                        (at, is_after_sibling) = (next, false);
                        continue;
                    }
                    Ok(Next::End(end)) if depth == self.base.1 => break Ok(end),
                    Ok(Next::End(end)) => {
                        (at, depth) = (end, depth - 1);
                        list = self.list_at(depth);
                        continue;
                    }
                    Err(fault) => Err(fault),
                }
            };
            match step {
                Ok((_, Next::End(end))) => (at, is_after_sibling) = (end, true),
                Ok((inner, Next::Sibling(first))) => {
                    (at, list, depth) = (first, inner, depth + 1);
                    let (word, bit) = (&mut self.arrays[depth as usize / 64], depth % 64);
                    *word = *word & !(1 << bit) | u64::from(list == List::Array) << bit;
                }
                Err(fault) => break Err(fault),
            }
        };
        self.position = Position { offset: start + at as u64, list, depth, is_after_sibling };
        outcome.map(|end| start + end as u64)
    }

    #[inline]
    fn list_at(&self, depth: u32) -> List {
        if depth == self.base.1 {
            self.base.0
        } else if self.arrays[depth as usize / 64] >> (depth % 64) & 1 == 1 {
            List::Array
        } else {
            List::Object
        }
    }
}

/// Checks the field at `at` as far as its end or, if it has children, the first of them, whose list it gives.
#[inline(always)]
pub fn sibling(
    scanner: &Scanner,
    mut at: usize,
    list: List,
    depth: u32,
    accepts: &mut impl FnMut(&[u8], Option<&Value>) -> bool,
) -> Scanned<(List, Next)> {
    if list == List::Object {
        let (name, after) = scanner.name(at)?;
        string(scanner, name, accepts)?;
        at = after;
    }
    let end = match scanner.token(at)? {
        (b'"', at) => string(scanner, scanner.string(at)?, accepts)?,
        (bracket @ (b'{' | b'['), at) => return scanner.open(bracket, at, depth),
        (first, start) => scanner.bare_value(first, start, &mut Shown { bytes: scanner.bytes, start, accepts })??,
    };
    Ok((list, Next::End(end)))
}

/// Shows `accepts` the value that begins at `start`.
struct Shown<'a, F> {
    bytes: &'a [u8],
    start: usize,
    accepts: F,
}

impl<F: FnMut(&[u8], Option<&Value>) -> bool> Taker for Shown<'_, F> {
    type Output = Scanned;

    #[inline(always)]
    fn take(&mut self, value: Value, end: usize) -> Scanned {
        let is_accepted = (self.accepts)(&self.bytes[self.start..end], Some(&value));
        is_accepted.then_some(end).ok_or(Problem::NotVerbatim.at(self.start))
    }
}

#[inline(always)]
fn string(scanner: &Scanner, quoted: Quoted, accepts: &mut impl FnMut(&[u8], Option<&Value>) -> bool) -> Scanned {
    let Quoted { range, has_escapes } = quoted;
    let (start, end) = (range.start - 1, range.end + 1);
    let text = &scanner.bytes[start..end];
    let is_accepted = if has_escapes {
        accepts(text, Some(&scanner.unescaped(range)?.into()))
    } else {
        if !text.is_ascii() {
            utf8(scanner.bytes, range)?;
        }
        accepts(text, None)
    };
    is_accepted.then_some(end).ok_or(Problem::NotVerbatim.at(start))
}
