//! Parsing one occurrence of an element, in its nil, empty or normal representation.

use esql_runtime::{Text, Value};

use super::content::{Content, Form};
use super::{Parsed, Parser, Stop};
use crate::convert::{Conversion, Primitive, compare};
use crate::format::{Format, Framing, Nil, NilKind, Scope, hex};
use crate::model::{self, Element, Formats, Leaf, Length, Term};

const CONTENT_SHOWN: usize = 40;

#[derive(Clone, Copy)]
pub struct Occurrence {
    /// As `Item::occurrence`.
    pub number: u32,
    pub is_required: bool,
    /// Its initiator settles the innermost guess.
    pub resolves: bool,
}

impl Occurrence {
    pub const ONLY: Self = Self { number: 0, is_required: true, resolves: false };
}

impl Parser<'_> {
    pub(super) fn root(&mut self) -> Parsed<()> {
        let root = &self.model.root;
        self.element(root, root.element().expect("a message is an element"), Occurrence::ONLY, &Scope::default())
    }

    /// Adds the element to the infoset, unless it is optional and empty.
    #[inline(always)]
    pub(super) fn element(
        &mut self,
        term: &Term,
        element: &Element,
        occurrence: Occurrence,
        scope: &Scope,
    ) -> Parsed<()> {
        let is_careful = self.mode.explains || self.mode.validates;
        if let (true, model::Content::Simple(leaf), Formats::Fixed(format)) =
            (element.is_bare, &element.content, &term.formats)
            && self.bit == 0
            && !is_careful
        {
            let content = self.content(element, format, scope)?;
            if let Some(value) = self.value(content, Framing::BOTH, leaf, format, occurrence.is_required)? {
                self.infoset.add_leaf(element.name, occurrence.number, value);
            }
            return Ok(());
        }
        self.any_element(term, element, occurrence, scope)
    }

    fn any_element(&mut self, term: &Term, element: &Element, occurrence: Occurrence, scope: &Scope) -> Parsed<()> {
        let before = self.infoset.extent();
        self.infoset.enter(element.name, occurrence.number);
        let format = &*self.format_of(term)?;
        match &element.content {
            model::Content::Complex(group) => {
                self.among_statements(
                    term,
                    format,
                    None,
                    #[inline(always)]
                    |parser| parser.complex(element, group, format, occurrence, scope),
                )?;
            }
            model::Content::Simple(leaf) => {
                let mut is_absent = false;
                let outcome = self.among_statements(term, format, Some(&leaf.facets), |parser| {
                    parser.skip_leading(format)?;
                    let start = parser.at;
                    let value = parser.simple(element, leaf, format, occurrence, scope)?;
                    parser.skip_trailing(format)?;
                    is_absent = value.is_none();
                    // What is not there is not tested.
                    let value = value.ok_or(Stop::Mismatch)?;
                    if parser.mode.validates
                        && let Err(reason) = leaf.facets.check(&value)
                    {
                        parser.note_invalid(start, &reason);
                    }
                    parser.infoset.set_value(value);
                    Ok(())
                });
                if is_absent {
                    self.infoset.cut_back(before);
                    return Ok(());
                }
                outcome?;
            }
        }
        self.infoset.leave();
        Ok(())
    }

    #[inline(always)]
    fn complex(
        &mut self,
        element: &Element,
        group: &Term,
        format: &Format,
        occurrence: Occurrence,
        scope: &Scope,
    ) -> Parsed<()> {
        self.skip_leading(format)?;
        let inner = scope.with(format.terminator.as_ref());
        if let Some(nil) = &format.nil {
            let is_empty = |parser: &mut Self| {
                if inner.ends_value_at(parser.input, parser.at) { Ok(()) } else { Err(Stop::Mismatch) }
            };
            if self.guess(|parser| parser.framed(nil.framing, format, false, is_empty))?.is_some() {
                self.infoset.set_value(Value::Null);
                return self.skip_trailing(format);
            }
        }
        self.initiator(format, occurrence.resolves)?;
        if let Length::OfContent = element.length {
            self.group(group, false, &inner)?;
        } else {
            let end = self.end_by_length(element, format)?;
            self.within(end, |parser| parser.group(group, false, &Scope::default()))?;
        }
        self.close(format)
    }

    #[inline]
    fn framed<T>(
        &mut self,
        framing: Framing,
        format: &Format,
        resolves: bool,
        parse: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        if framing.initiator {
            self.initiator(format, resolves)?;
        }
        let parsed = parse(self)?;
        if framing.terminator {
            self.terminator(format)?;
        }
        Ok(parsed)
    }

    /// A nil or an empty value may lack delimiters that any other has, so those are tried next.
    fn simple(
        &mut self,
        element: &Element,
        leaf: &Leaf,
        format: &Format,
        occurrence: Occurrence,
        scope: &Scope,
    ) -> Parsed<Option<Value>> {
        let (start, scope) = (self.place(), scope.with(format.terminator.as_ref()));
        let others = [format.nil.as_ref().map(|nil| nil.framing), Some(format.when_empty)];
        for framing in
            [Framing::BOTH].into_iter().chain(others.into_iter().flatten().filter(|&other| other != Framing::BOTH))
        {
            (self.at, self.bit) = start;
            match self.framed(framing, format, occurrence.resolves, |parser| parser.content(element, format, &scope)) {
                Ok(content) => return self.value(content, framing, leaf, format, occurrence.is_required),
                Err(Stop::Mismatch) => {}
                Err(stop) => return Err(stop),
            }
        }
        Err(Stop::Mismatch)
    }

    /// `framing` has the delimiters that were found. `None` if the element is absent.
    #[inline(always)]
    fn value(
        &mut self,
        content: Content,
        framing: Framing,
        leaf: &Leaf,
        format: &Format,
        is_required: bool,
    ) -> Parsed<Option<Value>> {
        let whole = if content.form == Form::Plain {
            &self.input.bytes[content.start..content.end]
        } else {
            &self.buffers.content[..]
        };
        let is_quoted = content.form == Form::Quoted;
        let trimmed = if is_quoted { whole } else { format.padding.trim(whole) };
        let nil = format.nil.as_ref().filter(|nil| nil.framing == framing);
        if !is_quoted && nil.is_some_and(|nil| is_nil_literal(nil, whole, trimmed)) {
            return Ok(Some(Value::Null));
        }
        if whole.is_empty() && !is_quoted && framing == format.when_empty {
            return self.empty(leaf, format, is_required);
        }
        if framing != Framing::BOTH && !matches!(nil, Some(Nil { kind: NilKind::Logical(_), .. })) {
            return Err(Stop::Mismatch);
        }
        // The bytes after a short text make it quicker to copy.
        if let (Conversion::String, Form::Plain, None, true) =
            (&format.conversion, content.form, nil, format.charset.is_ascii_based)
        {
            let start = trimmed.as_ptr().addr().wrapping_sub(self.input.bytes.as_ptr().addr());
            if let Some(text) = Text::short_ascii(self.input.bytes, start..start + trimmed.len()) {
                return Ok(Some(text.into()));
            }
        }
        match (format.conversion.read(trimmed, leaf.primitive, format.charset, &mut self.buffers.decoded), nil) {
            (Ok(value), Some(Nil { kind: NilKind::Logical(values), .. }))
                if values.iter().any(|nil| compare(nil, &value).is_some_and(|order| order.is_eq())) =>
            {
                Ok(Some(Value::Null))
            }
            (Ok(value), _) if framing == Framing::BOTH => Ok(Some(value)),
            (Err(misfit), _) if self.mode.explains => {
                let shown = &whole[..whole.len().min(CONTENT_SHOWN)];
                let shown = if format.is_text {
                    format!("{:?}", format.charset.lossy(shown))
                } else {
                    format!("X'{}'", hex(shown))
                };
                Err(self.mismatch_at(content.start, || format!("{shown} {misfit}")))
            }
            _ => Err(Stop::Mismatch),
        }
    }

    fn empty(&mut self, leaf: &Leaf, format: &Format, is_required: bool) -> Parsed<Option<Value>> {
        let nothing = match leaf.primitive {
            _ if format.empty_is_error => None,
            Primitive::String => Some(Value::from(Text::EMPTY)),
            Primitive::HexBinary => Some(Vec::new().into()),
            _ => None,
        };
        if !is_required {
            let Framing { initiator, terminator } = format.when_empty;
            return Ok(nothing
                .filter(|_| initiator && format.initiator.is_some() || terminator && format.terminator.is_some()));
        }
        let nil = format.nil.as_ref().filter(|nil| nil.is_default).map(|_| Value::Null);
        let value = nil.or_else(|| leaf.default.clone()).or(nothing);
        value.map(Some).ok_or_else(|| self.mismatch(|| "it is empty, but is required and has no default".into()))
    }
}

#[inline]
fn is_nil_literal(nil: &Nil, whole: &[u8], trimmed: &[u8]) -> bool {
    match &nil.kind {
        NilKind::Literal(literals) => {
            literals.is_whole_of(trimmed) || whole.len() > trimmed.len() && literals.is_whole_of(whole)
        }
        NilKind::Repeated(character) => {
            !whole.is_empty() && whole.chunks(character.len().max(1)).all(|one| one == character)
        }
        NilKind::Logical(_) => false,
    }
}
