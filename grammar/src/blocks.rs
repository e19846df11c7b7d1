//! Matches each END with the statement that it closes.
//!
//! The grammar does so too, but cannot say which of several open blocks lacks its END. This pass can, from the
//! indentation. It also checks end labels, and bounds the nesting before any tree is built.

use crate::ast::Span;
use crate::error::SyntaxError;
use crate::token::{Kind, Token, fragments};
use crate::{MAX_ERRORS, MAX_NESTING};

/// The errors in the structure of blocks, or `Err` if they nest too deeply to go on.
pub fn check(source: &str, tokens: &[Token]) -> Result<Vec<SyntaxError>, SyntaxError> {
    let mut blocks = Blocks { source, open: Vec::new(), errors: Vec::new() };
    let mut previous: &[Token] = &[];
    for fragment in fragments(tokens).filter(|fragment| fragment[0].starts_fragment) {
        blocks.fragment(fragment, previous);
        previous = fragment;
        if blocks.open.len() > MAX_NESTING {
            let message = format!("blocks nest more than {MAX_NESTING} levels deep here");
            return Err(SyntaxError::new(fragment[0].span, message));
        }
    }
    blocks.abandon(0, None);
    Ok(blocks.errors)
}

#[derive(Clone, Copy)]
struct Opener {
    kind: Kind,
    span: Span,
    label: Option<Span>,
    /// It is the IF of `ELSE IF`.
    follows_else: bool,
}

struct Open {
    opener: Opener,
    has_else: bool,
    /// Inner blocks of the same kind, each with its END. One of those may be meant for this block.
    closed: Vec<(Opener, Span)>,
}

struct Blocks<'a> {
    source: &'a str,
    open: Vec<Open>,
    errors: Vec<SyntaxError>,
}

impl Blocks<'_> {
    fn fragment(&mut self, fragment: &[Token], previous: &[Token]) {
        let first = fragment[0];
        let kind_at = |index: usize| fragment.get(index).map(|token| token.kind);
        let before = |kind| previous.first().filter(|token| token.kind == kind).map(|token| token.span);
        let opener = Opener { kind: first.kind, span: first.span, label: before(Kind::Label), follows_else: false };
        match first.kind {
            Kind::Begin | Kind::Case | Kind::While | Kind::Repeat | Kind::Loop | Kind::For => self.push(opener),
            Kind::If => {
                let gap = before(Kind::Else).map(|word| self.text(Span::new(word.end, first.span.start)));
                self.push(Opener { follows_else: gap.is_some_and(|gap| !gap.contains('\n')), ..opener });
            }
            Kind::Create if kind_at(1) == Some(Kind::Module) || kind_at(2) == Some(Kind::Module) => {
                self.abandon(0, Some(first.span));
                self.push(Opener { kind: Kind::Module, ..opener });
            }
            Kind::Create if matches!(kind_at(1), Some(Kind::Routine(_))) => {
                self.abandon(self.find(Kind::Module).map_or(0, |module| module + 1), Some(first.span));
            }
            Kind::Else | Kind::ElseIf | Kind::When | Kind::Until => self.branch(first),
            Kind::End => self.end(fragment),
            _ => {}
        }
    }

    fn push(&mut self, opener: Opener) {
        self.open.push(Open { opener, has_else: false, closed: Vec::new() });
    }

    fn branch(&mut self, word: Token) {
        let (owner, place) = match word.kind {
            Kind::Else => (self.find(Kind::If).max(self.find(Kind::Case)), "an IF or a CASE"),
            Kind::ElseIf => (self.find(Kind::If), "an IF"),
            Kind::When => (self.find(Kind::Case), "a CASE"),
            _ => (self.find(Kind::Repeat), "a REPEAT"),
        };
        let name = self.text(word.span).to_ascii_uppercase();
        let Some(owner) = owner else {
            return self.errors.push(SyntaxError::new(word.span, format!("this {name} is not inside {place}")));
        };
        self.abandon(owner + 1, Some(word.span));
        if std::mem::replace(&mut self.open[owner].has_else, word.kind == Kind::Else) {
            let error = SyntaxError::new(word.span, format!("this {name} comes after the ELSE"));
            self.errors.push(error.help("ELSE is the last branch; check that each inner IF has its END IF"));
        }
    }

    fn end(&mut self, fragment: &[Token]) {
        let closed = fragment.get(1).filter(|word| name(word.kind).is_some() && word.kind != Kind::Begin);
        let span = closed.map_or(fragment[0].span, |word| fragment[0].span.to(word.span));
        let kind = closed.map_or(Kind::Begin, |word| word.kind);
        let innermost = self.open.len().checked_sub(1);
        let lines_up = |index: usize| self.indent(self.open[index].opener.span) == self.indent(span);
        // A block that the END does not name, but lines up with, was closed with the wrong words.
        let target = match (self.find(kind), innermost) {
            (Some(named), Some(inner)) if named == inner || lines_up(named) || !lines_up(inner) => named,
            (_, Some(inner)) if lines_up(inner) => inner,
            _ => {
                let message = format!("this {} has no {} to close", closer(kind), name(kind).unwrap_or_default());
                return self.errors.push(SyntaxError::new(span, message));
            }
        };
        self.abandon(target + 1, Some(span));
        let Some(Open { opener, mut closed, .. }) = self.open.pop() else { return };
        if opener.kind != kind {
            let message = format!("expected {} here, not {}", closer(opener.kind), closer(kind));
            self.errors.push(SyntaxError::new(span, message).related(opener.span, "to close this"));
        } else if let [.., label, Token { kind: Kind::Semicolon, .. }] = fragment
            && matches!(label.kind, Kind::Word | Kind::QuotedName)
        {
            self.end_label(opener, label.span);
        }
        if let Some(outer) = self.open.last_mut().filter(|outer| outer.opener.kind == opener.kind) {
            closed.push((opener, span));
            outer.closed.append(&mut closed);
        }
    }

    fn end_label(&mut self, opener: Opener, end: Span) {
        let label = |span| self.text(span).trim_matches('"');
        let error = match opener.label {
            Some(start) if label(start) == label(end) => return,
            Some(start) => {
                let message = format!("the end label `{}` does not match `{}`", label(end), label(start));
                SyntaxError::new(end, message).related(start, "the block is labelled here")
            }
            None => SyntaxError::new(end, format!("the end label `{}` has no matching start label", label(end)))
                .related(opener.span, "this has no label"),
        };
        self.errors.push(error);
    }

    /// Reports the blocks from `depth` inwards, which were still open at `noticed`.
    fn abandon(&mut self, depth: usize, noticed: Option<Span>) {
        for Open { opener, closed, .. } in self.open.split_off(depth) {
            if self.errors.len() > MAX_ERRORS {
                return;
            }
            // An inner block whose END is indented less than itself has taken the END of the one around it.
            let thief = closed.iter().find(|(inner, end)| self.indent(*end) < self.indent(inner.span));
            let blamed = thief.or_else(|| closed.iter().find(|(inner, _)| inner.follows_else));
            let opener = blamed.map_or(opener, |(inner, _)| *inner);
            let message = format!("this {} has no {}", name(opener.kind).unwrap_or_default(), closer(opener.kind));
            let mut error = SyntaxError::new(opener.span, message);
            if let Some(span) = noticed {
                error = error.related(span, "it must be closed before this");
            }
            if opener.follows_else {
                error = error.help("`ELSE IF` starts a new IF; to continue the outer one, write `ELSEIF`");
            }
            self.errors.push(error);
        }
    }

    fn find(&self, kind: Kind) -> Option<usize> {
        self.open.iter().rposition(|open| open.opener.kind == kind)
    }

    /// The width of the blanks that start the line of `span`. It looks back a bounded way, as a line can be long.
    fn indent(&self, span: Span) -> usize {
        let start = span.start as usize;
        let before = &self.source.as_bytes()[start.saturating_sub(400)..start];
        let line = before.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        line.iter().take_while(|byte| byte.is_ascii_whitespace()).map(|byte| if *byte == b'\t' { 4 } else { 1 }).sum()
    }

    fn text(&self, span: Span) -> &str {
        &self.source[span.range()]
    }
}

fn name(kind: Kind) -> Option<&'static str> {
    Some(match kind {
        Kind::Begin => "BEGIN",
        Kind::If => "IF",
        Kind::Case => "CASE",
        Kind::While => "WHILE",
        Kind::Repeat => "REPEAT",
        Kind::Loop => "LOOP",
        Kind::For => "FOR",
        Kind::Module => "MODULE",
        _ => return None,
    })
}

fn closer(kind: Kind) -> String {
    name(kind).filter(|_| kind != Kind::Begin).map_or("END".to_owned(), |name| format!("END {name}"))
}
