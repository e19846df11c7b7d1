//! Writing sequences and choices, with the separators that their policy keeps.

use esql_runtime::Result;

use super::{Children, Writer};
use crate::format::{Delimiters, Scope};
use crate::model::{Choice, Count, Element, Kind, SeparatorPosition, Suppression, Term, UNBOUNDED};

/// A sequence as it is being written.
struct List<'a> {
    separator: Option<&'a Delimiters>,
    position: SeparatorPosition,
    suppression: Suppression,
    scope: &'a Scope<'a>,
    has_previous: bool,
    /// Empty slots, which are written only if something follows them.
    owed: u64,
}

impl<'a> List<'a> {
    fn unseparated(scope: &'a Scope<'a>) -> Self {
        Self {
            separator: None,
            position: SeparatorPosition::Infix,
            suppression: Suppression::Any,
            scope,
            has_previous: false,
            owed: 0,
        }
    }

    /// Whether an element is known by which slot it is in.
    fn is_positional(&self) -> bool {
        self.separator.is_some() && self.suppression != Suppression::Any
    }
}

impl Writer<'_, '_> {
    pub(super) fn group(&mut self, term: &Term, children: &mut Children, scope: &Scope) -> Result<()> {
        self.assign(term)?;
        let format = &*self.evaluated(|context| term.formats.resolve(context))?;
        self.skip_leading(format)?;
        self.delimiter(format.initiator.as_ref());
        let terminated = scope.with(format.terminator.as_ref());
        match &term.kind {
            Kind::Sequence(sequence) => {
                let (separator, position, suppression) =
                    (format.separator.as_ref(), sequence.position, sequence.suppression);
                let scope = terminated.with(separator);
                let mut list = List { separator, position, suppression, ..List::unseparated(&scope) };
                if sequence.is_ordered {
                    sequence.members.iter().try_for_each(|member| self.member(&mut list, member, children))?;
                } else {
                    self.unordered(&mut list, term, children)?;
                }
                if suppression == Suppression::Never {
                    self.write_owed(&mut list);
                }
            }
            Kind::Choice(choice) => {
                let (start, measures) = (self.bytes.position(), usize::from(choice.length.is_some()));
                self.bytes.measurers += measures;
                self.choice(choice, children, &terminated)?;
                self.bytes.measurers -= measures;
                if let Some(length) = choice.length {
                    let spare = length.saturating_mul(8).checked_sub(self.bytes.position() - start);
                    self.fill(
                        spare.ok_or_else(|| self.fault(format_args!("its choice is longer than {length} bytes")))?,
                        format,
                    )?;
                }
            }
            Kind::Element(_) => unreachable!("an element is not a group"),
        }
        self.delimiter(format.terminator.as_ref());
        self.fill(format.trailing_skip, format)
    }

    fn member(&mut self, list: &mut List, term: &Term, children: &mut Children) -> Result<()> {
        let Kind::Element(element) = &term.kind else {
            return self.slot(list, false, |writer, scope| writer.group(term, children, scope));
        };
        let (min, max) = match element.count {
            Count::Once | Count::Implicit => (element.min_occurs, element.max_occurs),
            Count::Fixed => (element.max_occurs, element.max_occurs),
            Count::Parsed | Count::Computed(_) if self.validates => (element.min_occurs, element.max_occurs),
            Count::Parsed | Count::Computed(_) => (0, UNBOUNDED),
        };
        let (mut count, before) = (0, self.infoset.items.len());
        while count < max {
            let field = self.occurrence_of(element, children);
            if field.is_none() && count >= min {
                break;
            }
            // A path into an array means its latest occurrence, unless it counts them.
            if count > 0 && !self.model.root.uses.counted.contains(&element.name.local) {
                self.infoset.items.truncate(before);
            }
            let is_required = count < min || matches!(element.count, Count::Computed(_));
            count = (count + 1).min(UNBOUNDED - 1);
            let number = if element.max_occurs > 1 { count } else { 0 };
            let outcome =
                self.slot(list, is_required, |writer, scope| writer.element(term, element, field, number, scope));
            outcome.map_err(|mut exception| {
                if let (None, Some(found), false) = (field, children.next, exception.text.contains("; the next")) {
                    exception.text += &format!("; the next field is {}", self.tree.local_name(found));
                }
                exception
            })?;
            if field.is_some() {
                children.advance(self.tree)?;
            }
        }
        if list.is_positional() && max != UNBOUNDED && matches!(element.count, Count::Implicit) {
            list.owed += u64::from(max.saturating_sub(count));
        }
        Ok(())
    }

    /// Writes a member with its separator. One that is not required loses that if it turns out empty.
    #[inline]
    fn slot(
        &mut self,
        list: &mut List,
        is_required: bool,
        write: impl FnOnce(&mut Self, &Scope) -> Result<()>,
    ) -> Result<()> {
        let (start, had_previous, owed) = (self.bytes.position(), list.has_previous, list.owed);
        self.write_owed(list);
        self.separate(list, true);
        let inside = self.bytes.position();
        write(self, list.scope)?;
        let is_empty = self.bytes.position() == inside;
        if is_empty && !is_required {
            self.bytes.cut_back(start);
            (list.has_previous, list.owed) = (had_previous, owed + u64::from(list.is_positional()));
            return Ok(());
        }
        self.separate(list, false);
        if is_empty { Ok(()) } else { self.bytes.flush_if_large(self.out) }
    }

    #[inline]
    fn separate(&mut self, list: &mut List, is_before: bool) {
        let is_due = match list.position {
            SeparatorPosition::Infix => is_before && std::mem::replace(&mut list.has_previous, true),
            position => is_before == (position == SeparatorPosition::Prefix),
        };
        self.delimiter(list.separator.filter(|_| is_due));
    }

    #[inline]
    fn write_owed(&mut self, list: &mut List) {
        for _ in 0..std::mem::take(&mut list.owed) {
            self.separate(list, true);
            self.separate(list, false);
        }
    }

    /// The fields go in their own order, and then the defaults of those that are missing.
    fn unordered(&mut self, list: &mut List, sequence: &Term, children: &mut Children) -> Result<()> {
        let mut is_written = vec![false; sequence.parts().len()];
        while let Some(index) = sequence.parts().iter().position(|member| self.holds_next(member, children)) {
            let member = &sequence.parts()[index];
            if let Some(Element { name, max_occurs, .. }) = member.element()
                && *max_occurs <= u32::from(is_written[index])
            {
                let name = &self.model.names[name.qualified as usize][1];
                return Err(self.fault(format_args!("{name} occurs more often than its maxOccurs allows")));
            }
            is_written[index] = true;
            self.member(list, member, children)?;
        }
        let mut missing = sequence.parts().iter().zip(is_written).filter(|(_, is_written)| !is_written);
        missing.try_for_each(|(member, _)| self.member(list, member, children))
    }

    /// The branch that has the next field, or else one that needs none, or else the first.
    fn choice(&mut self, choice: &Choice, children: &mut Children, scope: &Scope) -> Result<()> {
        let branches = || choice.branches.iter();
        let branch = branches().find(|branch| self.holds_next(branch, children));
        let branch = branch.or_else(|| branches().find(|branch| needs_no_field(branch))).or(choice.branches.first());
        branch.map_or(Ok(()), |branch| self.member(&mut List::unseparated(scope), branch, children))
    }

    fn holds_next(&self, term: &Term, children: &Children) -> bool {
        match term.element() {
            Some(element) => self.occurrence_of(element, children).is_some(),
            None => term.parts().iter().any(|part| self.holds_next(part, children)),
        }
    }
}

/// A group with an assert, such as one that only refuses what no other branch takes, is not chosen.
fn needs_no_field(term: &Term) -> bool {
    match &term.kind {
        Kind::Element(element) => element.min_occurs == 0,
        _ if term.statements.is_some() => false,
        Kind::Sequence(sequence) => sequence.members.iter().all(|member| needs_no_field(member)),
        Kind::Choice(choice) => choice.branches.iter().any(|branch| needs_no_field(branch)),
    }
}
