//! The smallest parts of a document: names, text, references, comments, CDATA and processing instructions.
//!
//! Each function checks what it passes and changes nothing, so an item can be lexed again in a larger window.

use std::ops::Range;

use super::fault::{Lexed, expected, forbidden, malformed, shown};
use crate::domain::xml::chars::{self, PREDEFINED_ENTITIES, char_at, find_special, skip_space};

/// Text, or an attribute's value.
#[derive(Clone, Copy, Default)]
pub struct Run {
    pub start: usize,
    pub end: usize,
    /// Its value is not its bytes, because of references or line ends.
    pub is_encoded: bool,
    /// The writer would spell its value with other bytes.
    pub is_irregular: bool,
}

impl Run {
    #[inline(always)]
    pub fn empty(at: usize) -> Self {
        Self { start: at, end: at, ..Self::default() }
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// Content other than an element.
pub struct Piece {
    pub kind: PieceKind,
    pub start: usize,
    /// What stands between its delimiters.
    pub inner: Run,
    pub end: usize,
}

#[derive(PartialEq, Eq)]
pub enum PieceKind {
    Text,
    /// White space outside the root element.
    Space,
    CData,
    Comment,
    Instruction {
        target: Range<usize>,
    },
}

impl From<Run> for Piece {
    #[inline]
    fn from(inner: Run) -> Self {
        Self { kind: PieceKind::Text, start: inner.start, inner, end: inner.end }
    }
}

impl Piece {
    /// Appends the characters that this stands for.
    pub fn decode(&self, bytes: &[u8], out: &mut Vec<u8>) {
        match self.kind {
            PieceKind::Text => decode::<false>(&bytes[self.inner.range()], out),
            _ => normalise_line_ends(&bytes[self.inner.range()], out),
        }
    }
}

/// The end of the name at `start`. Something must follow it.
#[inline]
pub fn name(bytes: &[u8], start: usize) -> Lexed<usize> {
    if !char_at(bytes, start).is_some_and(chars::starts_name) {
        return Err(expected(bytes, start, "a name"));
    }
    let end = chars::skip_name_characters(bytes, start);
    if end == bytes.len() { Err(malformed(end, "the message ends inside a name")) } else { Ok(end) }
}

/// The offset after `byte`, which must come next but for white space.
#[inline]
pub fn after(bytes: &[u8], at: usize, byte: u8) -> Lexed<usize> {
    let at = skip_space(bytes, at);
    if bytes.get(at) == Some(&byte) { Ok(at + 1) } else { Err(expected(bytes, at, &format!("'{}'", char::from(byte)))) }
}

/// The quote that opens a value at `at`.
#[inline]
pub fn quote(bytes: &[u8], at: usize) -> Lexed<u8> {
    bytes
        .get(at)
        .copied()
        .filter(|byte| matches!(byte, b'"' | b'\''))
        .ok_or_else(|| expected(bytes, at, "a quoted value"))
}

/// What stands between the quotes at `at`, with no meaning given to references.
pub fn literal(bytes: &[u8], at: usize) -> Lexed<Range<usize>> {
    Ok(until(bytes, at + 1, &[quote(bytes, at)?], "a quoted value")?.range())
}

/// Text, up to a `<` or the end of the bytes.
#[inline(always)]
pub fn text(bytes: &[u8], start: usize) -> Lexed<Run> {
    run::<false>(bytes, start, b'<')
}

/// An attribute's value, up to its closing quote.
#[inline(always)]
pub fn attribute_value(bytes: &[u8], start: usize, quote: u8) -> Lexed<Run> {
    run::<true>(bytes, start, quote)
}

#[inline(always)]
fn run<const IN_ATTRIBUTE: bool>(bytes: &[u8], start: usize, closer: u8) -> Lexed<Run> {
    let end = find_special::<IN_ATTRIBUTE>(bytes, start);
    if bytes.get(end) == Some(&closer) {
        return Ok(Run { end, ..Run::empty(start) });
    }
    // Only this run has to be in memory, so the usual one stays in registers.
    let mut run = Run { end, ..Run::empty(start) };
    finish_run::<IN_ATTRIBUTE>(bytes, &mut run, closer)?;
    Ok(Run { start, end: run.end, is_encoded: run.is_encoded, is_irregular: run.is_irregular })
}

#[inline(never)]
fn finish_run<const IN_ATTRIBUTE: bool>(bytes: &[u8], run: &mut Run, closer: u8) -> Lexed<()> {
    loop {
        let at = run.end;
        let next = match bytes.get(at) {
            Some(&byte) if byte == closer => return Ok(()),
            Some(0x80.. | ..b'\t' | 0xB | 0xC | 0xE..b' ') => after_characters(bytes, at)?,
            None if IN_ATTRIBUTE => return Err(malformed(at, "the message ends inside an attribute's value")),
            None => return Ok(()),
            Some(b'<') => return Err(malformed(at, "'<' must be written &lt; in an attribute's value")),
            Some(b'>') if !IN_ATTRIBUTE && bytes[run.start..at].ends_with(b"]]") => {
                return Err(malformed(at, "']]>' must be written ]]&gt; in text"));
            }
            Some(b'&') => {
                run.is_encoded = true;
                match reference(bytes, at)? {
                    (Reference::Predefined(_), end) => end,
                    (Reference::Character(_), end) => {
                        run.is_irregular = true;
                        end
                    }
                    (Reference::Entity(name), _) => {
                        return Err(malformed(at, format!("the entity &{}; is not declared", shown(name))));
                    }
                }
            }
            Some(&byte) => {
                (run.is_irregular, run.is_encoded) = (true, run.is_encoded || byte < b' ');
                at + 1
            }
        };
        run.end = find_special::<IN_ATTRIBUTE>(bytes, next);
    }
}

/// Checks the character at `at`, and those after it up to the next ASCII one.
#[inline(always)]
fn after_characters(bytes: &[u8], mut at: usize) -> Lexed<usize> {
    loop {
        let character = char_at(bytes, at).filter(|&character| chars::is_allowed(character));
        at += character.ok_or_else(|| forbidden(bytes, at))?.len_utf8();
        if bytes.get(at).is_none_or(u8::is_ascii) {
            return Ok(at);
        }
    }
}

pub enum Reference<'a> {
    Predefined(char),
    Character(char),
    Entity(&'a [u8]),
}

/// The reference whose `&` is at `at`, and the offset after it.
pub fn reference(bytes: &[u8], at: usize) -> Lexed<(Reference<'_>, usize)> {
    let rest = &bytes[at..];
    if let Some((spelling, character)) = PREDEFINED_ENTITIES.iter().find(|entity| rest.starts_with(entity.0)) {
        return Ok((Reference::Predefined(*character), at + spelling.len()));
    }
    let (radix, start) = match rest {
        [_, b'#', b'x', ..] => (16, at + 3),
        [_, b'#', ..] => (10, at + 2),
        _ => {
            let end = chars::skip_name_characters(bytes, at + 1);
            if bytes.get(end) != Some(&b';') || !char_at(bytes, at + 1).is_some_and(chars::starts_name) {
                return Err(malformed(end, "'&' must be written &amp; unless it begins a reference that ends in ';'"));
            }
            return Ok((Reference::Entity(&bytes[at + 1..end]), end + 1));
        }
    };
    let digits = bytes[start..].iter().map_while(|&byte| char::from(byte).to_digit(radix));
    let (code, end) =
        digits.fold((0u32, start), |(code, end), digit| (code.saturating_mul(radix).saturating_add(digit), end + 1));
    if end == start || bytes.get(end) != Some(&b';') {
        return Err(expected(bytes, end, "digits and ';' in a character reference"));
    }
    match char::from_u32(code).filter(|&character| chars::is_allowed(character)) {
        Some(character) => Ok((Reference::Character(character), end + 1)),
        None => Err(malformed(at, format!("XML does not allow the character {}", shown(&bytes[at..=end])))),
    }
}

/// The comment, CDATA section or processing instruction at `start`.
pub fn markup(bytes: &[u8], start: usize) -> Lexed<Piece> {
    let rest = &bytes[start..];
    if rest.starts_with(b"<!--") {
        let inner = until(bytes, start + 4, b"--", "a comment")?;
        return match bytes.get(inner.end + 2) {
            Some(b'>') => Ok(Piece { kind: PieceKind::Comment, start, inner, end: inner.end + 3 }),
            _ => Err(malformed(inner.end, "'--' in a comment must be followed by '>'")),
        };
    }
    if rest.starts_with(b"<![CDATA[") {
        let inner = until(bytes, start + 9, b"]]>", "a CDATA section")?;
        return Ok(Piece { kind: PieceKind::CData, start, inner, end: inner.end + 3 });
    }
    if !rest.starts_with(b"<?") {
        return Err(malformed(start, "'<!' must begin a comment or a CDATA section here"));
    }
    let target = start + 2..name(bytes, start + 2)?;
    if bytes[target.clone()].eq_ignore_ascii_case(b"xml") {
        return Err(malformed(
            start,
            "an XML declaration must be written '<?xml version=', and have nothing before it",
        ));
    }
    let inner = until(bytes, skip_space(bytes, target.end), b"?>", "a processing instruction")?;
    if inner.start == target.end && inner.end > inner.start {
        return Err(expected(bytes, target.end, "a space or '?>'"));
    }
    Ok(Piece { kind: PieceKind::Instruction { target }, start, inner, end: inner.end + 2 })
}

/// The text or markup at `at`, unless a tag or the end of the bytes is there.
pub fn piece(bytes: &[u8], at: usize) -> Lexed<Option<Piece>> {
    match bytes[at..] {
        [b'<', b'!' | b'?', ..] => markup(bytes, at).map(Some),
        [] | [b'<', ..] => Ok(None),
        _ => Ok(Some(text(bytes, at)?.into())),
    }
}

/// The pieces from `at` up to the next tag, which have been checked.
pub fn pieces(bytes: &[u8], at: usize) -> impl Iterator<Item = Piece> {
    let piece_at = move |at| piece(bytes, at).ok().flatten();
    std::iter::successors(piece_at(at), move |last| piece_at(last.end))
}

fn until(bytes: &[u8], start: usize, closer: &[u8], what: &str) -> Lexed<Run> {
    let rest = &bytes[start..];
    let len = memchr::memchr_iter(closer[0], rest)
        .find(|&at| rest[at..].starts_with(closer))
        .ok_or_else(|| malformed(bytes.len(), format!("the message ends inside {what}")))?;
    if let Some(at) = chars::find_forbidden(&rest[..len]) {
        return Err(forbidden(bytes, start + at));
    }
    let is_encoded = rest[..len].contains(&b'\r');
    Ok(Run { start, end: start + len, is_encoded, is_irregular: is_encoded })
}

/// Appends the value of a run that has been checked.
pub fn decode<const IN_ATTRIBUTE: bool>(run: &[u8], out: &mut Vec<u8>) {
    let (mut copied, mut at) = (0, find_special::<IN_ATTRIBUTE>(run, 0));
    while at < run.len() {
        let replaced = match run[at..] {
            [b'&', ..] => match reference(run, at) {
                Ok((Reference::Predefined(character) | Reference::Character(character), end)) => Some((character, end)),
                _ => None,
            },
            [..b' ', ..] => {
                Some((if IN_ATTRIBUTE { ' ' } else { '\n' }, at + 1 + usize::from(run[at..].starts_with(b"\r\n"))))
            }
            _ => None,
        };
        if let Some((character, end)) = replaced {
            out.extend_from_slice(&run[copied..at]);
            push_char(out, character);
            copied = end;
        }
        at = find_special::<IN_ATTRIBUTE>(run, copied.max(at + 1));
    }
    out.extend_from_slice(&run[copied..]);
}

pub fn push_char(out: &mut Vec<u8>, character: char) {
    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
}

/// Appends `text` with LF for each CR LF and each lone CR.
pub fn normalise_line_ends(mut text: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = memchr::memchr(b'\r', text) {
        out.extend_from_slice(&text[..at]);
        text = &text[at + 1..];
        out.extend((!text.starts_with(b"\n")).then_some(b'\n'));
    }
    out.extend_from_slice(text);
}
