//! Parsing a message a step at a time, by its plans, so that parsing can stop and go on later.
//!
//! A step that met the end of its window is undone, and taken again with a larger one.

use std::cell::Cell;

use esql_runtime::source::Source;
use esql_runtime::{Exception, Result};

use super::group::{List, Occurs, Slots};
use super::{Buffers, Fault, Mode, Parsed, Parser, Stop, Stretch};
use crate::format::{Format, Scope};
use crate::infoset::Infoset;
use crate::model::{Kind, Model, Term, UNBOUNDED};
use crate::plan::Pace;

const LEAST_WINDOW: usize = 16 << 10;
const LONGEST_STEP: usize = 1 << 30;

#[derive(Clone, Copy, Default)]
pub enum Cursor {
    /// At the start, to read the message in one step.
    Whole,
    Start,
    In(Position),
    #[default]
    End,
}

#[derive(Clone, Copy)]
pub struct Position {
    plan: usize,
    member: usize,
    slots: Slots,
    /// Within an array.
    pub occurs: Option<Occurs>,
}

impl Position {
    fn at(plan: usize, member: usize, has_previous: bool) -> Self {
        Self { plan, member, slots: Slots { has_previous, ends_empty: false }, occurs: None }
    }

    pub fn after_member(self) -> Self {
        Self::at(self.plan, self.member + 1, true)
    }
}

impl Cursor {
    /// The array that this is in, if each occurrence from here on is parsed in the same way.
    #[inline]
    pub fn steady(&self) -> Option<((usize, usize), Occurs)> {
        let Self::In(Position { plan, member, occurs: Some(occurs), .. }) = *self else { return None };
        (occurs.passed >= occurs.min.max(1) || occurs.passed > 0 && occurs.min == occurs.max)
            .then_some(((plan, member), occurs))
    }
}

impl Occurs {
    /// Whether parsing depends on how many have been passed.
    pub fn needs_count(self, validates: bool) -> bool {
        self.max != UNBOUNDED || validates
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    /// Any number of whole elements, which later expressions may read if they are `kept`.
    Elements {
        are_kept: bool,
    },
    /// The start of an element that is read by a plan.
    Entered,
    Left,
}

pub struct Step<'a> {
    pub event: Event,
    pub before: &'a Cursor,
    pub after: &'a Cursor,
    /// The byte and the bit.
    pub start: (u64, u8),
    pub end: u64,
    /// The first item that it added to the infoset.
    pub first_item: usize,
}

/// How far parsing has come. After a mismatch, it is where the step began.
#[derive(Default)]
pub struct Progress {
    pub cursor: Cursor,
    pub place: (u64, u8),
    pub infoset: Infoset,
    buffers: Buffers,
}

impl Progress {
    /// Takes steps until the message ends, or `take` gives false. Only a parser that explains tells its fault.
    #[inline]
    pub fn run(
        &mut self,
        model: &Model,
        source: &Source,
        mode: Mode,
        mut take: impl FnMut(&Step, &mut Infoset) -> bool,
    ) -> Result<Result<(), Option<Fault>>> {
        let (mut wanted, mut fault) = (LEAST_WINDOW, None);
        loop {
            let (window, wanted_more) = (source.window(self.place.0, wanted)?, Cell::new(false));
            let stretch = Stretch { bytes: &window.bytes, offset: window.start, is_last: window.is_last };
            let mut parser = Parser::new(model, stretch, &wanted_more, &mut self.infoset, &mut self.buffers, mode);
            (parser.at, parser.bit) = ((self.place.0 - window.start) as usize, self.place.1);
            parser.fault = fault;
            fault = loop {
                let (mark, before, known_fault) = (parser.mark(), self.cursor, parser.fault.clone());
                (parser.started, parser.furthest, parser.retries) = (parser.at, parser.at, 0);
                let outcome = parser.step(&mut self.cursor);
                if wanted_more.get() && !window.is_last {
                    parser.go_back(mark);
                    self.cursor = before;
                    break known_fault;
                }
                let (Ok(event), None) = (outcome, &parser.invalid) else {
                    let fault = parser.invalid.take().filter(|_| outcome.is_ok()).or(parser.fault.take());
                    parser.go_back(mark);
                    self.cursor = before;
                    return Ok(Err(fault));
                };
                let end = window.start + parser.at as u64;
                let start = std::mem::replace(&mut self.place, (end, parser.bit));
                let step =
                    Step { event, before: &before, after: &self.cursor, start, end, first_item: mark.extent.items };
                let goes_on = take(&step, parser.infoset);
                match event {
                    Event::Elements { are_kept: false } => parser.infoset.items.truncate(step.first_item),
                    Event::Left if let Some(left) = parser.infoset.open.pop() => parser.infoset.items.truncate(left),
                    _ => {}
                }
                if !goes_on || matches!(self.cursor, Cursor::End) {
                    return Ok(Ok(()));
                }
            };
            let seen = window.bytes.len() - (self.place.0 - window.start) as usize;
            if seen >= LONGEST_STEP {
                let text =
                    format!("the DFDL element at byte offset {} has no end within the limit of 1 GiB", self.place.0);
                return Err(Exception::parser(5807, text));
            }
            wanted = (2 * seen).clamp(LEAST_WINDOW, LONGEST_STEP);
        }
    }
}

fn fixed_format(term: &Term) -> &Format {
    term.formats.fixed().expect("a plan's terms have fixed formats")
}

impl Parser<'_> {
    fn step(&mut self, cursor: &mut Cursor) -> Parsed<Event> {
        let position = match cursor {
            Cursor::In(position) => position,
            Cursor::End => return Ok(Event::Elements { are_kept: false }),
            Cursor::Start | Cursor::Whole => return self.start(cursor),
        };
        let plan = &self.model.plans[position.plan];
        let Some(&pace) = plan.paces.get(position.member) else {
            return self.leave(*position).map(|(next, event)| (*cursor = next, event).1);
        };
        let term = &plan.sequence.parts()[position.member];
        match (pace, term.element()) {
            (Pace::ByPlan(inner), _) => {
                self.in_plan(position.plan, |parser, list| parser.begin_slot(list, position.slots, term))?;
                self.enter(inner, cursor)
            }
            (Pace::Occurrences, Some(element)) => {
                let mut occurs = position.occurs.map_or_else(|| self.occurs(element), Ok)?;
                let goes_on = self.in_plan(
                    position.plan,
                    #[inline(always)]
                    |parser, list| parser.occurrence(list, &mut position.slots, term, element, &mut occurs),
                )?;
                (position.occurs, position.member) =
                    (goes_on.then_some(occurs), position.member + usize::from(!goes_on));
                Ok(Event::Elements { are_kept: false })
            }
            _ => {
                self.in_plan(position.plan, |parser, list| parser.member(list, &mut position.slots, term))?;
                position.member += 1;
                Ok(Event::Elements { are_kept: self.model.has_paths })
            }
        }
    }

    #[inline(always)]
    fn in_plan<T>(&mut self, plan: usize, parse: impl FnOnce(&mut Self, &List) -> Parsed<T>) -> Parsed<T> {
        let (plan, outermost) = (&self.model.plans[plan], Scope::default());
        let Kind::Sequence(sequence) = &plan.sequence.kind else { unreachable!("a plan is for a sequence") };
        let format = fixed_format(&plan.sequence);
        self.charset = Some(format.charset);
        parse(self, &List::of(sequence, format, &outermost.with(Some(&plan.delimiters))))
    }

    pub(super) fn skip_byte_order_mark(&mut self) {
        if let Some(format) = self.model.root.formats.fixed() {
            // In ASCII the mark of UTF-8 cannot be anything else.
            let page = if format.charset.page.ccsid() == 367 { Default::default() } else { format.charset.page };
            self.at = page.byte_order_mark_len(self.input.bytes);
        }
    }

    fn start(&mut self, cursor: &mut Cursor) -> Parsed<Event> {
        self.skip_byte_order_mark();
        if matches!(cursor, Cursor::Start) && !self.model.plans.is_empty() {
            return self.enter(0, cursor);
        }
        self.root()?;
        *cursor = self.finish()?;
        Ok(Event::Elements { are_kept: false })
    }

    fn enter(&mut self, index: usize, cursor: &mut Cursor) -> Parsed<Event> {
        let plan = &self.model.plans[index];
        let element = plan.element.as_ref().and_then(|term| term.element());
        element.inspect(|element| self.infoset.enter(element.name, 0));
        for term in plan.element.iter().chain([&plan.sequence]) {
            let format = self.format_of(term)?;
            self.open(&format, false)?;
        }
        *cursor = Cursor::In(Position::at(index, 0, false));
        Ok(if element.is_some() { Event::Entered } else { Event::Elements { are_kept: false } })
    }

    fn leave(&mut self, position: Position) -> Parsed<(Cursor, Event)> {
        let plan = &self.model.plans[position.plan];
        self.in_plan(position.plan, |parser, list| parser.end_sequence(list, position.slots))?;
        for term in [&plan.sequence].into_iter().chain(&plan.element) {
            self.close(fixed_format(term))?;
        }
        let event = if plan.element.is_some() { Event::Left } else { Event::Elements { are_kept: false } };
        let Some((outer, member)) = plan.parent else { return Ok((self.finish()?, event)) };
        let term = plan.element.as_ref().unwrap_or(&plan.sequence);
        self.in_plan(outer, |parser, list| parser.end_slot(list, &mut Slots::default(), term))?;
        Ok((Cursor::In(Position::at(outer, member + 1, true)), event))
    }

    fn finish(&mut self) -> Parsed<Cursor> {
        self.align_to_byte();
        if self.input.ends_at(self.at) {
            return Ok(Cursor::End);
        }
        // What could not be parsed here is the better explanation.
        if self.fault.as_ref().is_none_or(|known| known.offset < self.stretch.offset + self.at as u64) {
            self.mismatch(|| "bytes are left over after its last element".into());
        }
        Err(Stop::Mismatch)
    }
}
