//! Deciding which parts of a message are read a piece at a time.
//!
//! A part qualifies if nothing can make the parser go back over it, and no later expression looks into it.

use std::sync::Arc;

use crate::format::Delimiters;
use crate::model::{Content, Count, Element, Kind, Length, Term};

/// A declaration gets a plan for each use, which could be very many.
const MOST_PLANS: usize = 256;

/// A sequence that is certain to be there.
pub struct Plan {
    /// The element whose content it is, unless it lies directly in another sequence.
    pub element: Option<Arc<Term>>,
    pub sequence: Arc<Term>,
    /// Its own separator and terminator, and all those around it.
    pub delimiters: Delimiters,
    /// The plan that it is a member of, and which.
    pub parent: Option<(usize, usize)>,
    /// One for each member.
    pub paces: Vec<Pace>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    Whole,
    /// An occurrence at a time, each of which can be read again by itself.
    Occurrences,
    ByPlan(usize),
}

pub fn plans(root: &Arc<Term>, has_bits: bool) -> Vec<Plan> {
    let mut plans = Vec::new();
    add(&mut plans, root, None, has_bits);
    plans
}

fn add(plans: &mut Vec<Plan>, term: &Arc<Term>, parent: Option<(usize, usize)>, has_bits: bool) -> Option<usize> {
    let (element, sequence) = match &term.kind {
        Kind::Element(Element {
            count: Count::Once,
            length: Length::OfContent,
            content: Content::Complex(group),
            ..
        }) => (Some(term), group),
        Kind::Sequence(_) => (None, term),
        _ => return None,
    };
    let Kind::Sequence(details) = &sequence.kind else { return None };
    let mut delimiters = parent.map_or_default(|(outer, _)| plans[outer].delimiters.clone());
    for term in element.into_iter().chain([sequence]) {
        let format = term.formats.fixed().filter(|format| format.nil.is_none() && term.statements.is_none())?;
        [&format.terminator, &format.separator].into_iter().flatten().for_each(|own| delimiters.extend(own));
    }
    if !details.is_ordered || !term.uses.has_arrays || plans.len() == MOST_PLANS {
        return None;
    }
    let own = plans.len();
    plans.push(Plan { element: element.cloned(), sequence: sequence.clone(), delimiters, parent, paces: Vec::new() });
    let is_separated = sequence.formats.fixed().is_some_and(|format| format.separator.is_some());
    for (index, member) in details.members.iter().enumerate() {
        let mut later = details.members[index + 1..].iter().map(|later| &later.uses);
        let stands_alone = member.uses.has_arrays
            && !member.uses.sets_variables
            && match member.element() {
                Some(element) => !later.any(|uses| uses.named.contains(&element.name.local)),
                None => !is_separated && !later.any(|uses| uses.has_paths),
            };
        let pace = match member.element() {
            _ if !stands_alone => Pace::Whole,
            Some(element) if element.max_occurs > 1 => {
                let knows_others = member.uses.reads_position || member.uses.counted.contains(&element.name.local);
                if knows_others { Pace::Whole } else { Pace::Occurrences }
            }
            // The tree knows where a field ends only to the byte.
            _ if has_bits => Pace::Whole,
            _ => add(plans, member, Some((own, index)), has_bits).map_or(Pace::Whole, Pace::ByPlan),
        };
        plans[own].paces.push(pace);
    }
    Some(own)
}
