//! The parser: recursive descent over a model, with backtracking, on one window of the bytes.
//!
//! It treats the window's end as the message's, and notes when it has met it. Its caller then knows whether to try
//! again with more. A failure is put into words only by a parser that `explains`, as most are only a wrong guess.

mod content;
mod element;
mod group;
mod shortcut;
mod steps;

use std::cell::Cell;

use esql_runtime::Exception;

use self::shortcut::AsciiCopy;
pub use self::shortcut::Shortcut;
pub use self::steps::{Cursor, Event, Progress, Step};
use crate::expression::Context;
use crate::format::{Charset, Delimiters, Format, Input, hex};
use crate::infoset::{Extent, Infoset};
use crate::model::{Check, FormatInUse, Model, Statements, Term, Test};
use crate::schema::Facets;

/// How many wrong guesses are allowed: so many, and so many more for each byte that has been looked at.
const FREE_RETRIES: u64 = 1_000_000;
const RETRIES_PER_BYTE: u64 = 1000;
const BYTES_SHOWN: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// The bytes are not what was tried.
    Mismatch,
    /// Nothing else is to be tried.
    Final,
}

type Parsed<T> = Result<T, Stop>;

#[derive(Clone, Copy, Default)]
pub struct Mode {
    pub explains: bool,
    pub validates: bool,
}

#[derive(Clone)]
pub struct Fault {
    pub offset: u64,
    /// Whether the bytes there can be shown as lines of text.
    pub is_in_text: bool,
    is_invalid: bool,
    text: String,
}

impl Fault {
    pub fn wants_carriage_return(&self) -> bool {
        self.is_in_text && self.text.contains("%CR;%LF;")
    }

    pub fn exception(&self) -> Box<Exception> {
        Exception::parser(if self.is_invalid { 5026 } else { 5807 }, self.text.clone())
    }
}

#[derive(Default)]
pub struct Buffers {
    /// Content that is not a run of the input: unescaped, or shifted to whole bytes.
    content: Vec<u8>,
    decoded: Vec<u8>,
}

/// Some bytes of a message.
#[derive(Clone, Copy)]
pub struct Stretch<'a> {
    pub bytes: &'a [u8],
    pub offset: u64,
    pub is_last: bool,
}

pub struct Parser<'a> {
    model: &'a Model,
    stretch: Stretch<'a>,
    /// The stretch, as far as the innermost length allows.
    input: Input<'a>,
    at: usize,
    /// The bits of the byte at `at` that have been used.
    bit: u8,
    infoset: &'a mut Infoset,
    buffers: &'a mut Buffers,
    ascii: AsciiCopy,
    mode: Mode,
    /// The innermost guess is known to be right, so a mismatch in it is a mismatch of the one around it.
    is_resolved: bool,
    retries: u64,
    /// The span of bytes that the retries have covered.
    started: usize,
    furthest: usize,
    charset: Option<&'static Charset>,
    /// The mismatch that lies furthest on, which is nearly always the real one.
    fault: Option<Fault>,
    /// The first value that validation refused. It does not make the parser go back.
    invalid: Option<Fault>,
}

#[derive(Clone, Copy)]
struct Mark {
    place: (usize, u8),
    extent: Extent,
    was_valid: bool,
}

impl<'a> Parser<'a> {
    pub fn new(
        model: &'a Model,
        stretch: Stretch<'a>,
        wanted_more: &'a Cell<bool>,
        infoset: &'a mut Infoset,
        buffers: &'a mut Buffers,
        mode: Mode,
    ) -> Self {
        Self {
            model,
            stretch,
            input: Input { bytes: stretch.bytes, wanted_more },
            at: 0,
            bit: 0,
            infoset,
            buffers,
            ascii: AsciiCopy::default(),
            mode,
            is_resolved: false,
            retries: 0,
            started: 0,
            furthest: 0,
            charset: None,
            fault: None,
            invalid: None,
        }
    }

    /// Parses the root element, and gives its length.
    pub fn document(&mut self) -> Result<usize, Option<Fault>> {
        self.skip_byte_order_mark();
        let outcome = self.root();
        outcome.map(|()| self.at + usize::from(self.bit > 0)).map_err(|_| self.fault.take())
    }

    #[inline]
    fn place(&self) -> (usize, u8) {
        (self.at, self.bit)
    }

    #[inline]
    fn mark(&self) -> Mark {
        Mark { place: self.place(), extent: self.infoset.extent(), was_valid: self.invalid.is_none() }
    }

    #[inline]
    fn go_back(&mut self, mark: Mark) {
        self.furthest = self.furthest.max(self.at);
        (self.at, self.bit) = mark.place;
        self.infoset.cut_back(mark.extent);
        if mark.was_valid {
            self.invalid = None;
        }
    }

    /// Tries something that may not be there. `None` if it is not, and then nothing has changed.
    #[inline(always)]
    fn guess<T>(&mut self, attempt: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        let (mark, outer) = (self.mark(), std::mem::take(&mut self.is_resolved));
        let outcome = attempt(self);
        match (outcome, std::mem::replace(&mut self.is_resolved, outer)) {
            (Err(Stop::Mismatch), false) => {
                self.go_back(mark);
                self.count_retry().map(|()| None)
            }
            (outcome, _) => outcome.map(Some),
        }
    }

    fn count_retry(&mut self) -> Parsed<()> {
        self.retries += 1;
        if self.retries > FREE_RETRIES + RETRIES_PER_BYTE * (self.furthest.max(self.at) - self.started) as u64 {
            self.fault = None;
            self.mismatch(|| "the schema makes the parser backtrack, or repeat what is empty, past its limit".into());
            return Err(Stop::Final);
        }
        Ok(())
    }

    #[inline]
    fn mismatch(&mut self, reason: impl FnOnce() -> String) -> Stop {
        self.mismatch_at(self.at, reason)
    }

    #[inline]
    fn mismatch_at(&mut self, at: usize, reason: impl FnOnce() -> String) -> Stop {
        if self.mode.explains {
            self.explain(at, reason);
        }
        Stop::Mismatch
    }

    #[cold]
    #[inline(never)]
    fn explain(&mut self, at: usize, reason: impl FnOnce() -> String) {
        if self.fault.as_ref().is_none_or(|known| known.offset <= self.stretch.offset + at as u64) {
            self.fault = Some(self.describe(at, &reason(), false));
        }
    }

    fn note_invalid(&mut self, at: usize, reason: &str) {
        if self.invalid.is_none() {
            self.invalid = Some(self.describe(at, reason, true));
        }
    }

    #[cold]
    fn describe(&self, at: usize, reason: &str, is_invalid: bool) -> Fault {
        let (offset, rest) = (self.stretch.offset + at as u64, self.stretch.bytes.get(at..).unwrap_or_default());
        let shown = &rest[..rest.len().min(BYTES_SHOWN)];
        let text = self.charset.map(|charset| charset.lossy(shown));
        let there = match &text {
            _ if shown.is_empty() => "the message ends there".into(),
            Some(text) => format!("the bytes there are X'{}', or {text:?}", hex(shown)),
            None => format!("the bytes there are X'{}'", hex(shown)),
        };
        let is_in_text = self.charset.is_some_and(|charset| charset.is_ascii_based) && !shown.contains(&0);
        let (verb, path) = (if is_invalid { "validate" } else { "parse" }, self.infoset.path(self.model));
        Fault {
            offset,
            is_in_text,
            is_invalid,
            text: format!("cannot {verb} {path} at byte offset {offset}: {reason}; {there}"),
        }
    }

    /// What an expression gives. Its failure is a mismatch.
    #[inline]
    fn evaluated<T>(&mut self, evaluate: impl FnOnce(Context) -> Result<T, String>) -> Parsed<T> {
        evaluate(Context::from(&*self.infoset)).map_err(|reason| self.mismatch(|| reason))
    }

    #[inline(always)]
    fn format_of<'t>(&mut self, term: &'t Term) -> Parsed<FormatInUse<'t>> {
        let format = match term.formats.fixed() {
            Some(fixed) => FormatInUse::Kept(fixed),
            None => self.evaluated(|context| term.formats.resolve(context))?,
        };
        self.charset = Some(format.charset);
        Ok(format)
    }

    /// Moves on by some bits, which must be there.
    fn skip(&mut self, bits: u64) -> Parsed<()> {
        let bits = bits + u64::from(self.bit);
        let needed = bits.div_ceil(8);
        if needed > (self.input.bytes.len() - self.at) as u64 {
            return Err(self.too_short(needed));
        }
        (self.at, self.bit) = (self.at + (bits / 8) as usize, (bits % 8) as u8);
        Ok(())
    }

    #[cold]
    fn too_short(&mut self, needed: u64) -> Stop {
        self.input.wanted_more.set(true);
        let left = self.input.bytes.len() - self.at;
        self.mismatch(|| format!("it needs {needed} bytes, and only {left} are left"))
    }

    /// Text always starts at a whole byte.
    #[inline]
    fn align_to_byte(&mut self) {
        self.at += usize::from(std::mem::take(&mut self.bit) > 0);
    }

    #[inline(always)]
    fn skip_leading(&mut self, format: &Format) -> Parsed<()> {
        if format.has_spacing() || self.bit > 0 {
            let position = 8 * (self.stretch.offset + self.at as u64) + u64::from(self.bit) + format.leading_skip;
            self.skip(format.leading_skip + position.next_multiple_of(format.alignment) - position)?;
        }
        Ok(())
    }

    #[inline]
    fn skip_trailing(&mut self, format: &Format) -> Parsed<()> {
        if format.trailing_skip > 0 { self.skip(format.trailing_skip) } else { Ok(()) }
    }

    #[inline(always)]
    fn eat(&mut self, delimiters: &Delimiters) -> bool {
        let start = self.at + usize::from(self.bit > 0);
        delimiters.len_at(self.input, start).map(|len| (self.at, self.bit) = (start + len, 0)).is_some()
    }

    /// With `resolves`, finding it settles the innermost guess.
    #[inline(always)]
    fn initiator(&mut self, format: &Format, resolves: bool) -> Parsed<()> {
        match &format.initiator {
            Some(initiator) if !self.eat(initiator) => {
                return Err(self.mismatch(|| format!("the initiator '{}' is missing", initiator.source)));
            }
            Some(_) => self.is_resolved |= resolves,
            None => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn terminator(&mut self, format: &Format) -> Parsed<()> {
        match &format.terminator {
            Some(terminator) if !(self.eat(terminator) || format.may_lack_final_terminator && self.is_at_end()) => {
                Err(self.mismatch(|| format!("the terminator '{}' is missing", terminator.source)))
            }
            _ => Ok(()),
        }
    }

    fn is_at_end(&self) -> bool {
        self.stretch.is_last && self.at == self.stretch.bytes.len()
    }

    #[inline(always)]
    fn open(&mut self, format: &Format, resolves: bool) -> Parsed<()> {
        self.skip_leading(format)?;
        self.initiator(format, resolves)
    }

    #[inline(always)]
    fn close(&mut self, format: &Format) -> Parsed<()> {
        self.terminator(format)?;
        self.skip_trailing(format)
    }

    /// Runs `parse` with the input ending at `end`, and then goes there.
    fn within<T>(&mut self, end: (usize, u8), parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let (outer, wanted_more) = (self.input.bytes, self.input.wanted_more.get());
        self.input.bytes = &outer[..end.0 + usize::from(end.1 > 0)];
        let outcome = parse(self);
        self.input.bytes = outer;
        self.input.wanted_more.set(wanted_more);
        outcome.inspect(|_| (self.at, self.bit) = end)
    }

    /// Runs `parse` among the statements of a term: its patterns before, and its expressions after. A group sets its
    /// variables before too.
    #[inline(always)]
    fn among_statements(
        &mut self,
        term: &Term,
        format: &Format,
        facets: Option<&Facets>,
        parse: impl FnOnce(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        let (start, depth, is_group) = (self.at, self.infoset.open.len(), term.element().is_none());
        if let Some(statements) = &term.statements {
            self.statements_before(statements, format, is_group)?;
        }
        let outcome = parse(self);
        match &term.statements {
            Some(statements) => self.statements_after(statements, facets, is_group, (start, depth), outcome),
            None => outcome,
        }
    }

    fn statements_before(&mut self, statements: &Statements, format: &Format, is_group: bool) -> Parsed<()> {
        for check in &statements.checks {
            if let Test::Pattern(pattern) = &check.test {
                let holds = self.pattern_len(pattern, format.charset)? > 0;
                self.conclude(check, holds, self.at)?;
            }
        }
        if is_group { self.assign(statements) } else { Ok(()) }
    }

    fn statements_after(
        &mut self,
        statements: &Statements,
        facets: Option<&Facets>,
        is_group: bool,
        (start, depth): (usize, usize),
        outcome: Parsed<()>,
    ) -> Parsed<()> {
        if outcome.is_ok() && !is_group {
            self.assign(statements)?;
        }
        self.infoset.open.truncate(depth);
        for check in &statements.checks {
            let Test::Expression(test) = &check.test else { continue };
            match (test.truth(Context { infoset: self.infoset, facets }), &outcome) {
                // A discriminator counts even then, so that the fault is reported and no other branch is tried.
                (holds, Err(_)) => self.is_resolved |= check.is_discriminator && holds == Ok(true),
                (Ok(holds), _) => self.conclude(check, holds, start)?,
                (Err(reason), _) => return Err(self.mismatch(|| reason)),
            }
        }
        outcome
    }

    fn conclude(&mut self, check: &Check, holds: bool, start: usize) -> Parsed<()> {
        self.is_resolved |= holds && check.is_discriminator;
        if holds || !self.mode.explains {
            return if holds { Ok(()) } else { Err(Stop::Mismatch) };
        }
        let message = check.message.text((&*self.infoset).into()).map_or_else(|reason| reason, |text| text.to_string());
        // What a false discriminator rules out was never there, and what a false assert refuses has been read.
        let (kind, at) = if check.is_discriminator { ("discriminator", start) } else { ("assert", self.at) };
        Err(self.mismatch_at(at, || format!("its {kind} fails: {message}")))
    }

    fn assign(&mut self, statements: &Statements) -> Parsed<()> {
        for (variable, primitive, expression) in &statements.assignments {
            let value = self.evaluated(|context| primitive.cast(&expression.evaluate(context)?))?;
            self.infoset.assign(*variable, value);
        }
        Ok(())
    }
}
