//! The reader of one JSON bit stream: finds the windows, and turns faults into exceptions.
//!
//! A window has to hold one name and value whole, so it grows until it does.

use std::ops::Range;
use std::sync::OnceLock;

use super::build::Build;
use super::fault::Problem;
use super::keys::Keys;
use super::scan::{List, Next, Scanned, Scanner};
use super::skip::{self, Extent, Skip};
use super::{Json, JsonSettings, spell};
use crate::Result;
use crate::domain::{BitStream, DomainId};
use crate::source::{Source, Window};
use crate::tree::{Builder, CacheSlot, OriginId, Place, Reach, Reader, Rest, Span, Tree, Unread};

const LEAST_WINDOW: usize = 2 << 10;
const KEYS: CacheSlot = CacheSlot::reader(DomainId::JSON);

pub struct JsonReader {
    bit_stream: BitStream,
    /// The text in UTF-8, unless the bit stream is known to be that.
    converted: OnceLock<Source>,
}

/// What a `Place` means here.
#[derive(Clone, Copy)]
pub struct Position {
    pub offset: u64,
    pub list: List,
    /// That of the fields in the list. `Data` is at 1, and so is a field that is read again by itself.
    pub depth: u32,
    /// Whether a comma or the list's end comes next, rather than a sibling.
    pub is_after_sibling: bool,
}

impl Position {
    #[inline]
    pub fn place(self, origin: OriginId) -> Place {
        let state = (self.depth - 1) << 1 | u32::from(self.is_after_sibling);
        Place { origin, offset: self.offset, state, hint: self.list as u8 }
    }
}

impl From<Place> for Position {
    #[inline]
    fn from(Place { offset, state, hint, .. }: Place) -> Self {
        let list = [List::Start, List::Object, List::Array, List::Document, List::PaddedDocument][usize::from(hint)];
        Self { offset, list, depth: (state >> 1) + 1, is_after_sibling: state & 1 == 1 }
    }
}

impl Reader for JsonReader {
    fn bit_stream(&self) -> &BitStream {
        &self.bit_stream
    }

    fn read(&self, builder: &mut Builder, from: Place, reach: Reach) -> Result<Rest> {
        let mut keys = builder.tree.take_cache::<Keys>(KEYS);
        let rest = self.scan_or_throw(builder.tree.json, from.offset, |scanner, window| {
            (Build::new(builder, &mut keys, window, from.origin).siblings(scanner, from.into(), reach), from.offset)
        });
        builder.tree.keep_cache(KEYS, keys);
        rest
    }

    fn skip_field(&self, tree: &mut Tree, at: Place) -> Result<u64> {
        self.skip(tree.json, Skip::new(at.into(), Extent::Field))
    }

    fn skip_rest(&self, tree: &mut Tree, from: Place) -> Result<u64> {
        self.skip(tree.json, Skip::new(from.into(), Extent::RestOfList))
    }

    fn reopen(&self, builder: &mut Builder, Span { origin, start, hint, .. }: Span) -> Result<Option<Unread>> {
        let field = Position::from(Place { origin, offset: start, state: 0, hint });
        self.scan_or_throw(builder.tree.json, start, |scanner, window| {
            let opened = skip::sibling(&scanner, (start - window.start) as usize, field.list, 1, &mut |_, _| true);
            let rest = opened.map(|(list, next)| {
                let Next::Sibling(first) = next else { return None };
                Some(Position { offset: window.start + first as u64, list, depth: 2, ..field }.place(origin).into())
            });
            (rest, start)
        })
    }
}

impl JsonReader {
    pub fn new(bit_stream: BitStream) -> Self {
        Self { bit_stream, converted: OnceLock::new() }
    }

    /// The bit stream in UTF-8, which is what offsets count.
    #[inline]
    pub fn text(&self) -> Result<&Source> {
        if self.bit_stream.code_page.is_some_and(|page| page.is_utf8()) {
            return Ok(&self.bit_stream.source);
        }
        match self.converted.get() {
            Some(text) => Ok(text),
            None => self.bit_stream.to_utf8(&Json).map(|text| self.converted.get_or_init(|| text)),
        }
    }

    /// The text of the siblings from `from` on, if it is well-formed and exactly what the writer would write.
    pub fn verbatim(&self, settings: JsonSettings, mut from: Position) -> Result<Option<Range<u64>>> {
        let (mut skip, mut written) = (Skip::new(from, Extent::RestOfList), Vec::new());
        let end = self.scan(settings, from.offset, |scanner, window| {
            let end = skip.run(Scanner { refuses_blanks: true, ..scanner }, window.start, |text, value| {
                spell::is_spelling(text, value, settings, &mut written)
            });
            (end, skip.position.offset)
        })?;
        // The list's own brackets and commas are the writer's to write.
        from.offset += u64::from(from.is_after_sibling);
        Ok(end.ok().map(|end| from.offset..from.offset.max(end - 1)))
    }

    fn skip(&self, settings: JsonSettings, mut skip: Skip) -> Result<u64> {
        self.scan_or_throw(settings, skip.position.offset, |scanner, window| {
            (skip.run(scanner, window.start, |_, _| true), skip.position.offset)
        })
    }

    #[inline]
    fn scan_or_throw<T>(
        &self,
        settings: JsonSettings,
        offset: u64,
        attempt: impl FnMut(Scanner, &Window) -> (Scanned<T>, u64),
    ) -> Result<T> {
        match self.scan(settings, offset, attempt)? {
            Ok(found) => Ok(found),
            Err((problem, offset)) => Err(problem.thrown(self.text()?, offset)),
        }
    }

    /// Gives `attempt` windows until one does not cut it short. It tells where the next has to begin.
    #[inline]
    fn scan<T>(
        &self,
        settings: JsonSettings,
        mut offset: u64,
        mut attempt: impl FnMut(Scanner, &Window) -> (Scanned<T>, u64),
    ) -> Result<Result<T, (Problem, u64)>> {
        let (text, mut wanted) = (self.text()?, LEAST_WINDOW);
        loop {
            let window = text.window(offset, wanted)?;
            let (bytes, is_last) = (&window.bytes[..], window.is_last);
            let scanner = Scanner { bytes, is_last, parses_floats: settings.parses_floats, refuses_blanks: false };
            match attempt(scanner, &window) {
                (Err(fault), next) if fault.problem == Problem::CutShort && !is_last => {
                    offset = next;
                    wanted = LEAST_WINDOW.max(2 * (bytes.len() - (offset - window.start) as usize));
                }
                (outcome, _) => return Ok(outcome.map_err(|fault| (fault.problem, window.start + fault.at as u64))),
            }
        }
    }
}
