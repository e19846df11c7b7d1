//! Parsing sequences and choices, with their separators and the occurrences of their elements.

use super::element::Occurrence;
use super::{Parsed, Parser};
use crate::format::{Delimiters, Format, Scope};
use crate::infoset::Item;
use crate::model::{
    Choice, Content, Count, Element, Kind, Leaf, SeparatorPosition, Sequence, Suppression, Term, UNBOUNDED,
};

/// How the members of a group are set apart.
pub struct List<'a> {
    separator: Option<&'a Delimiters>,
    position: SeparatorPosition,
    suppression: Suppression,
    /// Whether an initiator settles a guess: that of an optional element, and that of a required one.
    resolves: [bool; 2],
    scope: &'a Scope<'a>,
}

impl<'a> List<'a> {
    #[inline]
    pub fn of(sequence: &Sequence, format: &'a Format, scope: &'a Scope<'a>) -> Self {
        let (position, suppression) = (sequence.position, sequence.suppression);
        Self {
            separator: format.separator.as_ref(),
            position,
            suppression,
            resolves: [sequence.is_initiated, false],
            scope,
        }
    }
}

/// The places between separators that have been passed.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Slots {
    pub has_previous: bool,
    /// The last one had nothing in it, and need not have been there.
    pub ends_empty: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Occurs {
    pub min: u32,
    pub max: u32,
    pub passed: u32,
}

impl Parser<'_> {
    #[inline(never)]
    pub(super) fn group(&mut self, term: &Term, resolves: bool, scope: &Scope) -> Parsed<()> {
        let format = &*self.format_of(term)?;
        self.among_statements(
            term,
            format,
            None,
            #[inline(always)]
            |parser| {
                parser.open(format, resolves)?;
                let terminated = scope.with(format.terminator.as_ref());
                match &term.kind {
                    Kind::Sequence(sequence) => {
                        let scope = terminated.with(format.separator.as_ref());
                        parser.sequence(sequence, &List::of(sequence, format, &scope))?;
                    }
                    Kind::Choice(choice @ Choice { length: Some(length), .. }) => {
                        let end = parser.end_after_bits(length.saturating_mul(8).min(u64::MAX / 2))?;
                        parser.within(end, |parser| parser.choice(choice, &Scope::default()))?;
                    }
                    Kind::Choice(choice) => parser.choice(choice, &terminated)?,
                    Kind::Element(_) => unreachable!("an element is not a group"),
                }
                parser.close(format)
            },
        )
    }

    #[inline(always)]
    fn sequence(&mut self, sequence: &Sequence, list: &List) -> Parsed<()> {
        if !sequence.is_ordered {
            return self.unordered(sequence, list);
        }
        let separator = list.separator.and_then(|separator| separator.only_byte);
        let is_plain = list.separator.is_none() || separator.is_some() && list.position == SeparatorPosition::Infix;
        let takes_shortcuts = is_plain && !self.mode.explains && !self.mode.validates;
        let (mut slots, mut next) = (Slots::default(), 0);
        loop {
            if let (true, Some(shortcuts @ [Some(_), ..]), 0) =
                (takes_shortcuts, sequence.shortcuts.get(next..), self.bit)
                && let taken @ 1.. = self.shortcuts(shortcuts, list.scope, separator, slots.has_previous)
            {
                (slots, next) = (Slots { has_previous: true, ends_empty: false }, next + taken);
            }
            let Some(member) = sequence.members.get(next) else { return self.end_sequence(list, slots) };
            self.member(list, &mut slots, member)?;
            next += 1;
        }
    }

    #[inline]
    pub(super) fn end_sequence(&mut self, list: &List, slots: Slots) -> Parsed<()> {
        if slots.ends_empty && list.suppression == Suppression::TrailingStrict {
            return Err(self.mismatch(|| "a separator has nothing after it, which trailingEmptyStrict forbids".into()));
        }
        Ok(())
    }

    pub(super) fn member(&mut self, list: &List, slots: &mut Slots, term: &Term) -> Parsed<()> {
        match &term.kind {
            Kind::Element(element @ Element { count: Count::Once, .. }) => {
                self.begin_slot(list, *slots, term)?;
                self.element(term, element, Occurrence { resolves: list.resolves[1], ..Occurrence::ONLY }, list.scope)?;
                self.end_slot(list, slots, term)
            }
            Kind::Element(element) => self.occurrences(list, slots, term, element),
            _ => self.inner_group(list, slots, term),
        }
    }

    fn occurrences(&mut self, list: &List, slots: &mut Slots, term: &Term, element: &Element) -> Parsed<()> {
        let mut occurs = self.occurs(element)?;
        while self.occurrence(list, slots, term, element, &mut occurs)? {}
        Ok(())
    }

    #[inline(always)]
    fn separator_before<'l>(list: &List<'l>, slots: Slots) -> Option<&'l Delimiters> {
        list.separator.filter(|_| match list.position {
            SeparatorPosition::Infix => slots.has_previous,
            position => position == SeparatorPosition::Prefix,
        })
    }

    #[inline(always)]
    pub(super) fn begin_slot(&mut self, list: &List, slots: Slots, term: &Term) -> Parsed<()> {
        match Self::separator_before(list, slots) {
            Some(separator) if !self.eat(separator) => Err(self.missing_separator(separator, "before", term)),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    pub(super) fn end_slot(&mut self, list: &List, slots: &mut Slots, term: &Term) -> Parsed<()> {
        match list.separator.filter(|_| list.position == SeparatorPosition::Postfix) {
            Some(separator) if !self.eat(separator) => return Err(self.missing_separator(separator, "after", term)),
            _ => *slots = Slots { has_previous: true, ends_empty: false },
        }
        Ok(())
    }

    #[cold]
    fn missing_separator(&mut self, separator: &Delimiters, side: &str, term: &Term) -> super::Stop {
        let name = term.element().map_or("a group", |element| &self.model.names[element.name.qualified as usize][1]);
        self.mismatch(|| format!("the separator '{}' {side} {name} is missing", separator.source))
    }

    /// Passes the separator of a slot that need not be there. It does not count if it begins a longer delimiter.
    #[inline(always)]
    fn begin_optional_slot(&mut self, list: &List, slots: Slots) -> bool {
        let start = self.at;
        Self::separator_before(list, slots).is_none_or(|separator| {
            let is_found = self.eat(separator) && !list.scope.has_longer_at(self.input, start, self.at - start);
            if !is_found {
                self.at = start;
            }
            is_found
        })
    }

    /// Passes a slot whose member is absent, if the slot is there and empty. `start` is before its separator.
    fn end_empty_slot(&mut self, list: &List, slots: &mut Slots, start: (usize, u8)) -> bool {
        let is_there = list.separator.is_some_and(|separator| match list.position {
            SeparatorPosition::Postfix => self.eat(separator) && self.place() > start,
            _ if self.place() > start => list.scope.ends_value_at(self.input, self.at),
            _ => !slots.has_previous && separator.len_at(self.input, self.at) > Some(0),
        });
        if is_there {
            *slots = Slots { has_previous: true, ends_empty: true };
        } else {
            (self.at, self.bit) = start;
        }
        is_there
    }

    /// A group that has nothing in it may lack its separator.
    fn inner_group(&mut self, list: &List, slots: &mut Slots, term: &Term) -> Parsed<()> {
        if list.separator.is_none() || list.suppression == Suppression::Never {
            self.begin_slot(list, *slots, term)?;
            self.group(term, list.resolves[1], list.scope)?;
            return self.end_slot(list, slots, term);
        }
        let start = self.place();
        if !self.begin_optional_slot(list, *slots) {
            let is_empty = self.guess(|parser| parser.within(start, |parser| parser.group(term, false, list.scope)))?;
            return is_empty.map_or_else(|| self.begin_slot(list, *slots, term).and(Err(super::Stop::Mismatch)), Ok);
        }
        let inside = self.place();
        self.group(term, false, list.scope)?;
        if self.place() == inside {
            self.end_empty_slot(list, slots, start);
            return Ok(());
        }
        self.end_slot(list, slots, term)
    }

    pub(super) fn occurs(&mut self, element: &Element) -> Parsed<Occurs> {
        let (min, max) = match &element.count {
            Count::Once | Count::Implicit => (element.min_occurs, element.max_occurs),
            Count::Fixed => (element.max_occurs, element.max_occurs),
            Count::Parsed => (0, UNBOUNDED),
            Count::Computed(count) => {
                let before = self.infoset.extent();
                self.infoset.enter(element.name, 0);
                let count = self.evaluated(|context| count.count(context))?;
                self.infoset.cut_back(before);
                (count, count)
            }
        };
        Ok(Occurs { min, max, passed: 0 })
    }

    /// Passes the next occurrence, or an empty slot for one. False if there are no more.
    #[inline(always)]
    pub(super) fn occurrence(
        &mut self,
        list: &List,
        slots: &mut Slots,
        term: &Term,
        element: &Element,
        occurs: &mut Occurs,
    ) -> Parsed<bool> {
        let number = if element.max_occurs > 1 { occurs.passed + 1 } else { 0 };
        let (start, is_required) = (self.place(), occurs.passed < occurs.min);
        let occurrence = Occurrence { number, is_required, resolves: list.resolves[usize::from(is_required)] };
        let goes_on = if is_required {
            self.begin_slot(list, *slots, term)?;
            self.element(term, element, occurrence, list.scope)?;
            self.end_slot(list, slots, term)?;
            true
        } else {
            occurs.passed < occurs.max
                && self.optional(list, slots, term, element, occurrence, occurs.max != UNBOUNDED)?
        };
        if goes_on {
            occurs.passed = (occurs.passed + 1).min(UNBOUNDED - 2);
            if self.place() == start {
                self.count_retry()?;
            }
        } else if self.mode.validates
            && !matches!(element.count, Count::Implicit)
            && !(element.min_occurs..=element.max_occurs).contains(&occurs.passed)
        {
            let name = &self.model.names[element.name.qualified as usize][1];
            self.note_invalid(
                self.at,
                &format!("{name} occurs {} times, which its minOccurs or maxOccurs forbids", occurs.passed),
            );
        }
        Ok(goes_on)
    }

    #[inline(always)]
    fn optional(
        &mut self,
        list: &List,
        slots: &mut Slots,
        term: &Term,
        element: &Element,
        occurrence: Occurrence,
        is_bounded: bool,
    ) -> Parsed<bool> {
        let start = self.place();
        if !self.begin_optional_slot(list, *slots) {
            let is_needed = is_bounded && list.suppression == Suppression::Never;
            return if is_needed {
                self.begin_slot(list, *slots, term).and(Err(super::Stop::Mismatch))
            } else {
                Ok(false)
            };
        }
        let (inside, mut after) = (self.mark(), *slots);
        let found = self.guess(#[inline(always)] |parser| {
            parser.element(term, element, occurrence, list.scope)?;
            let is_nil = || matches!(parser.infoset.items.get(inside.extent.items), Some(Item { value: Some(value), .. }) if value.is_null());
            // A nil that takes no bytes needs a slot, or it would be found without end.
            let is_there = parser.place() > inside.place || is_nil() && (list.separator.is_some() || is_bounded);
            if is_there {
                parser.end_slot(list, &mut after, term)?;
            }
            Ok(is_there && (parser.place() > start || is_bounded || !slots.has_previous && !parser.input.ends_at(parser.at)))
        })?;
        if found == Some(true) {
            *slots = after;
            return Ok(true);
        }
        self.go_back(inside);
        Ok(self.end_empty_slot(list, slots, start))
    }

    fn choice(&mut self, choice: &Choice, scope: &Scope) -> Parsed<()> {
        let resolves = [choice.is_initiated && choice.dispatch.is_none(); 2];
        let list = List {
            separator: None,
            position: SeparatorPosition::Infix,
            suppression: Suppression::Any,
            resolves,
            scope,
        };
        let parse = |parser: &mut Self, branch| parser.member(&list, &mut Slots::default(), branch);
        if let Some((key, keys)) = &choice.dispatch {
            let key = self.evaluated(|context| key.text(context))?;
            let Some(index) = keys.iter().position(|keys| keys.iter().any(|known| *known == *key)) else {
                return Err(self.mismatch(|| format!("no branch of its choice has the key '{key}'")));
            };
            return parse(self, &choice.branches[index]);
        }
        for branch in &choice.branches {
            if self.guess(|parser| parse(parser, branch))?.is_some() {
                return Ok(());
            }
        }
        Err(self.mismatch(|| "no branch of its choice matches".into()))
    }

    /// The elements may come in any order, and are put into the schema's.
    fn unordered(&mut self, sequence: &Sequence, list: &List) -> Parsed<()> {
        let members = || sequence.members.iter().filter_map(|term| Some((term, term.element()?)));
        let (first, mut slots, mut found) = (self.infoset.items.len(), Slots::default(), Vec::new());
        found.resize_with(sequence.members.len(), || (0, Vec::new()));
        'next: loop {
            for (index, (term, element)) in members().enumerate() {
                let occurrence = Occurrence { number: 0, is_required: false, resolves: sequence.is_initiated };
                let before = self.infoset.items.len();
                if self.optional(list, &mut slots, term, element, occurrence, false)? {
                    found[index].0 += u32::from(self.infoset.items.len() > before);
                    found[index].1.extend(before..self.infoset.items.len());
                    continue 'next;
                }
            }
            break;
        }
        let parsed = self.infoset.items.split_off(first);
        for ((_, element), (count, items)) in members().zip(found) {
            self.infoset.items.extend(items.into_iter().map(|index| parsed[index - first].clone()));
            match (&element.content, count) {
                _ if matches!(element.count, Count::Parsed)
                    || (element.min_occurs..=element.max_occurs).contains(&count) => {}
                (Content::Simple(Leaf { default: Some(value), .. }), 0) => {
                    self.infoset.add_leaf(element.name, 0, value.clone());
                }
                _ => {
                    let name = &self.model.names[element.name.qualified as usize][1];
                    return Err(self.mismatch(|| {
                        format!("{name} occurs {count} times, which its minOccurs or maxOccurs forbids")
                    }));
                }
            }
        }
        Ok(())
    }
}
