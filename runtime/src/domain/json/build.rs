//! Builds fields from one window, until a list ends or something stops it: a limit, a fault or the window's end.
//!
//! Whatever stops it, each list that is open is left with an unread gap from which reading can go on.

use super::fault::Fault;
use super::keys::Keys;
use super::read::Position;
use super::scan::{List, Next, Quoted, Scanned, Scanner, Taker, utf8};
use crate::names::{Atom, Name, Names};
use crate::source::Window;
use crate::tree::{Builder, OriginId, Reach, Rest, Span, Unread};
use crate::{Text, Value, field_type};

/// A bit stream up to this size is built at once.
const SMALL: usize = 4 << 10;
/// A larger one is built in steps, which grow with the part that has been wanted so far.
const FIRST_STEP: u64 = 512;
const LONGEST_STEP: u64 = 16 << 10;
/// Deeper fields are left to a later read, which bounds the recursion.
const LEVELS_AT_ONCE: u32 = 32;

pub struct Build<'a, 't> {
    builder: &'a mut Builder<'t>,
    keys: &'a mut Keys,
    window: &'a Window,
    origin: OriginId,
    /// No nested field is begun at this offset or after it.
    nested_limit: usize,
    deepest: u32,
    /// Where the list last left goes on, and the fault that stopped it.
    rest: Unread,
    fault: Option<Fault>,
}

/// A list that is being built.
#[derive(Clone, Copy)]
struct Level {
    list: List,
    /// That of the fields in the list.
    depth: u32,
    /// The nearest name above that is not an array's `Item`.
    context: Atom,
    /// No second sibling is begun at this offset or after it.
    limit: usize,
}

impl<'a, 't> Build<'a, 't> {
    #[inline]
    pub fn new(builder: &'a mut Builder<'t>, keys: &'a mut Keys, window: &'a Window, origin: OriginId) -> Self {
        let rest = crate::tree::Place::default().into();
        Self { builder, keys, window, origin, nested_limit: 0, deepest: 0, rest, fault: None }
    }

    /// Adds the siblings at `from`. After a fault, nothing has been added.
    #[inline]
    pub fn siblings(mut self, scanner: Scanner, from: Position, reach: Reach) -> Scanned<Rest> {
        let Position { mut list, depth, .. } = from;
        let mut at = (from.offset - self.window.start) as usize;
        if from.is_after_sibling {
            at = match scanner.separator(at, list)? {
                Next::Sibling(at) => at,
                Next::End(end) => return Ok(Rest::End(self.offset(end))),
            };
        } else if list == List::Start {
            let padding;
            (padding, list, at) = scanner.prologue()?;
            if !padding.is_empty() {
                let name = self.builder.tree.plain_name(super::PADDING);
                self.builder.add(name, field_type::NAME_VALUE, self.window.text(padding).into());
                return Ok(Rest::Unread(Position { offset: self.offset(at), list, ..from }.place(self.origin).into()));
            }
        }
        let step = from.offset.clamp(FIRST_STEP, LONGEST_STEP) as usize;
        let is_small = self.window.is_last && self.offset(scanner.bytes.len()) <= SMALL as u64;
        let (limit, nested_limit) = match reach {
            Reach::Ahead if is_small => (usize::MAX, usize::MAX),
            Reach::Ahead => (at + step, at + 2 * step),
            Reach::AtMost(_) => (0, at + SMALL),
            Reach::Passing => (0, 0),
        };
        (self.nested_limit, self.deepest) = (nested_limit, depth + LEVELS_AT_ONCE);
        let context = self.builder.tree.name(self.builder.parent()).local;
        match (self.list(&scanner, at, Level { list, depth, context, limit }), self.fault) {
            (Some(end), _) => Ok(Rest::End(self.offset(end))),
            (None, Some(fault)) if self.rest.place.offset == self.offset(at) && !self.rest.after_open_field => {
                Err(fault)
            }
            (None, _) => Ok(Rest::Unread(self.rest)),
        }
    }

    /// Adds the sibling at `at` and those after it. Gives the end of the list, or else sets `rest`.
    fn list(&mut self, scanner: &Scanner, mut at: usize, level: Level) -> Option<usize> {
        let scanner = *scanner;
        let mut name = Atom::EMPTY;
        loop {
            let end = match self.sibling(&scanner, at, level, &mut name) {
                Ok(Some(end)) => end,
                Ok(None) => {
                    self.stop(at, level, true, None);
                    self.rest.after_open_field = true;
                    return None;
                }
                Err(fault) => return self.stop(at, level, false, Some(fault)),
            };
            at = match scanner.separator(end, level.list) {
                Ok(Next::Sibling(at)) if at < level.limit => at,
                Ok(Next::Sibling(at)) => return self.stop(at, level, false, None),
                Ok(Next::End(end)) => return Some(end),
                Err(fault) => return self.stop(end, level, true, Some(fault)),
            };
        }
    }

    /// Adds one field, and gives its end unless some of its children are left unread. `name` is that of the
    /// sibling before, and becomes this one's.
    #[inline(always)]
    fn sibling(&mut self, scanner: &Scanner, start: usize, level: Level, name: &mut Atom) -> Scanned<Option<usize>> {
        let at;
        (*name, at) = match level.list {
            List::Object => {
                let key = self.keys.after(level.context, *name);
                match key.matches(scanner.bytes, start) {
                    Some(predicted) => predicted,
                    None => {
                        let (atom, at) = intern_name(*scanner, start, &mut self.builder.tree.names)?;
                        key.learn(&scanner.bytes[start..at], atom);
                        (atom, at)
                    }
                }
            }
            List::Array => (Atom::ITEM, start),
            _ => (Atom::DATA, start),
        };
        let (first, at) = scanner.token(at)?;
        let span = self.span(start, 0, level);
        let mut leaf = Leaf { builder: self.builder, name: *name, span, window_start: self.window.start };
        Ok(Some(match first {
            b'"' => {
                let Quoted { range, has_escapes } = scanner.string(at)?;
                let end = range.end + 1;
                if !has_escapes && let Some(short) = Text::short_ascii(scanner.bytes, range.clone()) {
                    leaf.take(short.into(), end)
                } else if !has_escapes && let Some(plain) = self.window.text(range.clone()) {
                    leaf.take(plain.into(), end)
                } else {
                    leaf.take(scanner.unescaped(range)?.into(), end)
                }
            }
            b'{' | b'[' => {
                let (list, next) = scanner.open(first, at, level.depth)?;
                return Ok(self.container(scanner, start, level, *name, list, next));
            }
            _ => scanner.bare_value(first, at, &mut leaf)?,
        }))
    }

    #[inline(always)]
    fn container(
        &mut self,
        scanner: &Scanner,
        start: usize,
        outer: Level,
        name: Atom,
        list: List,
        next: Next,
    ) -> Option<usize> {
        let kind = if list == List::Array { field_type::JSON_ARRAY } else { field_type::JSON_OBJECT };
        let field = self.builder.add_spanned(Name::plain(name), kind, Value::Null, self.span(start, 0, outer));
        self.builder.enter(field);
        let context = if outer.list == List::Array { outer.context } else { name };
        let inner = Level { list, depth: outer.depth + 1, context, limit: self.nested_limit };
        let end = match next {
            Next::End(end) => Some(end),
            Next::Sibling(at) if at < inner.limit && inner.depth < self.deepest => self.list(&{ *scanner }, at, inner),
            Next::Sibling(at) => self.stop(at, inner, false, None),
        };
        match end {
            Some(end) => self.builder.leave(self.offset(end), outer.list as u8),
            None => self.builder.leave_unread(self.rest),
        }
        end
    }

    fn stop(&mut self, at: usize, level: Level, is_after_sibling: bool, fault: Option<Fault>) -> Option<usize> {
        let position = Position { offset: self.offset(at), list: level.list, depth: level.depth, is_after_sibling };
        (self.rest, self.fault) = (position.place(self.origin).into(), fault);
        None
    }

    #[inline(always)]
    fn span(&self, start: usize, end: u64, level: Level) -> Span {
        Span { origin: self.origin, start: self.offset(start), end, hint: level.list as u8 }
    }

    #[inline(always)]
    fn offset(&self, at: usize) -> u64 {
        self.window.start + at as u64
    }
}

/// A field that lacks only its value.
struct Leaf<'a, 't> {
    builder: &'a mut Builder<'t>,
    name: Atom,
    span: Span,
    window_start: u64,
}

impl Taker for Leaf<'_, '_> {
    type Output = usize;

    #[inline(always)]
    fn take(&mut self, value: Value, end: usize) -> usize {
        let span = Span { end: self.window_start + end as u64, ..self.span };
        self.builder.add_spanned(Name::plain(self.name), field_type::NAME_VALUE, value, span);
        end
    }
}

/// The name at `start`, and the offset after its colon.
#[inline(never)]
fn intern_name(scanner: Scanner, start: usize, names: &mut Names) -> Scanned<(Atom, usize)> {
    let (Quoted { range, has_escapes }, end) = scanner.name(start)?;
    if has_escapes {
        return Ok((names.intern(&scanner.unescaped(range)?), end));
    }
    match names.find(&scanner.bytes[range.clone()]) {
        Some(known) => Ok((known, end)),
        None => Ok((names.intern(utf8(scanner.bytes, range)?), end)),
    }
}
