//! Matching initiators, separators and terminators against raw bytes. The longest alternative wins.

use std::cell::Cell;

use super::Charset;
use super::finder::{Finder, Leads};
use super::literal::{self, Token};
use crate::schema::Properties;

const NEW_LINES: [&str; 5] = ["\r\n", "\n", "\r", "\u{85}", "\u{2028}"];
const SPACES: &str = " \t\n\u{B}\u{C}\r\u{85}\u{A0}\u{1680}\u{180E}\u{2000}\u{2001}\u{2002}\u{2003}\u{2004}\u{2005}\
    \u{2006}\u{2007}\u{2008}\u{2009}\u{200A}\u{2028}\u{2029}\u{202F}\u{205F}\u{3000}";

/// Bytes to look at, and a note of whether more of them could have changed an answer.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub bytes: &'a [u8],
    pub wanted_more: &'a Cell<bool>,
}

impl Input<'_> {
    #[inline(always)]
    pub fn has_at(self, at: usize, expected: &[u8]) -> bool {
        for (offset, byte) in expected.iter().enumerate() {
            match self.bytes.get(at + offset) {
                Some(found) if found == byte => {}
                Some(_) => return false,
                None => {
                    self.wanted_more.set(true);
                    return false;
                }
            }
        }
        true
    }

    #[inline]
    pub fn ends_at(self, at: usize) -> bool {
        let has_ended = at >= self.bytes.len();
        if has_ended {
            self.wanted_more.set(true);
        }
        has_ended
    }
}

#[derive(Clone, Copy, Default)]
struct ByteSet([u64; 4]);

impl ByteSet {
    fn of<'a>(options: impl IntoIterator<Item = &'a Vec<u8>>) -> Self {
        let mut set = Self::default();
        options.into_iter().for_each(|bytes| set.0[usize::from(bytes[0] >> 6)] |= 1 << (bytes[0] & 63));
        set
    }

    #[inline(always)]
    fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 6)] >> (byte & 63) & 1 == 1
    }

    #[inline]
    fn with(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

/// One of some runs of bytes, none of which is empty.
#[derive(Clone)]
struct Piece {
    options: Vec<Vec<u8>>,
    starts: ByteSet,
    /// Any number of times, or not at all.
    repeats: bool,
}

impl Piece {
    #[inline(always)]
    fn len_at(&self, input: Input, at: usize) -> Option<usize> {
        if input.ends_at(at) || !self.starts.has(input.bytes[at]) {
            return None;
        }
        self.options.iter().find(|option| input.has_at(at, option)).map(Vec::len)
    }
}

#[inline(always)]
fn end_of_match(mut pieces: &[Piece], input: Input, mut at: usize) -> Option<usize> {
    while let [piece, rest @ ..] = pieces {
        match piece.len_at(input, at) {
            Some(_) if piece.repeats => return end_of_repeats(piece, rest, input, at),
            Some(len) => at += len,
            None if piece.repeats => {}
            None => return None,
        }
        pieces = rest;
    }
    Some(at)
}

/// What follows may be white space too, as in `%WSP*;%NL;`.
fn end_of_repeats(piece: &Piece, rest: &[Piece], input: Input, mut at: usize) -> Option<usize> {
    let mut longest = None;
    loop {
        longest = longest.max(end_of_match(rest, input, at));
        let Some(len) = piece.len_at(input, at) else { return longest };
        at += len;
    }
}

#[derive(Clone, Default)]
pub struct Delimiters {
    alternatives: Vec<Vec<Piece>>,
    starts: ByteSet,
    leads: Leads,
    /// The commonest case by far.
    pub only_byte: Option<u8>,
    /// The first alternative.
    pub written: Vec<u8>,
    pub source: String,
}

impl Delimiters {
    pub fn compile(properties: &Properties, name: &str, charset: &Charset) -> Result<Option<Self>, String> {
        let source = properties.or(name, "");
        (!source.trim_ascii().is_empty()).then(|| Self::list(properties, name, source, charset)).transpose()
    }

    pub fn list(properties: &Properties, name: &str, source: &str, charset: &Charset) -> Result<Self, String> {
        let ignores_case = properties.is_yes("ignoreCase")?;
        let mut list = Self { source: source.into(), ..Self::default() };
        for literal in source.split_ascii_whitespace() {
            let fault = |reason| properties.fault(name, reason);
            let tokens = literal::tokens(literal).map_err(fault)?;
            if list.alternatives.is_empty() {
                let needs_new_line = tokens.contains(&Token::NewLine);
                let new_line = needs_new_line.then(|| literal::bytes_of(properties, "outputNewLine", "%LF;", charset));
                list.written =
                    literal::spelt(&tokens, &new_line.transpose()?.unwrap_or_default(), charset).map_err(fault)?;
            }
            list.add(pieces(&tokens, ignores_case, charset).map_err(fault)?);
        }
        Ok(list)
    }

    fn add(&mut self, pieces: Vec<Piece>) {
        let leading = pieces.iter().take_while(|piece| piece.repeats).count() + 1;
        self.starts = pieces.iter().take(leading).fold(self.starts, |starts, piece| starts.with(piece.starts));
        self.leads = Leads::of((0..=u8::MAX).filter(|&byte| self.starts.has(byte)));
        self.only_byte = match (&self.alternatives[..], &pieces[..]) {
            ([], [Piece { options, repeats: false, .. }])
                if let [only] = &options[..]
                    && only.len() == 1 =>
            {
                Some(only[0])
            }
            _ => None,
        };
        self.alternatives.push(pieces);
    }

    pub fn extend(&mut self, other: &Self) {
        other.alternatives.iter().for_each(|pieces| self.add(pieces.clone()));
    }

    /// The length of the match at `at`, which may be 0.
    #[inline(always)]
    pub fn len_at(&self, input: Input, at: usize) -> Option<usize> {
        match self.only_byte {
            Some(byte) => (!input.ends_at(at) && input.bytes[at] == byte).then_some(1),
            None => self.longest_at(input, at),
        }
    }

    fn longest_at(&self, input: Input, at: usize) -> Option<usize> {
        let mut longest = None;
        for pieces in &self.alternatives {
            longest = longest.max(end_of_match(pieces, input, at));
        }
        longest.map(|end| end - at)
    }

    #[inline]
    pub fn is_whole_of(&self, bytes: &[u8]) -> bool {
        bytes.first().is_none_or(|&first| self.starts.has(first))
            && self.len_at(Input { bytes, wanted_more: &Cell::new(false) }, 0) == Some(bytes.len())
    }
}

fn pieces(tokens: &[Token], ignores_case: bool, charset: &Charset) -> Result<Vec<Piece>, String> {
    let mut pieces: Vec<Piece> = Vec::new();
    for &token in tokens {
        let encoded = |text: &str| {
            text.chars().map(|one| charset.bytes_of(one).ok()).collect::<Option<Vec<_>>>().map(|parts| parts.concat())
        };
        let mut options: Vec<_> = match token {
            Token::Byte(byte) => vec![vec![byte]],
            Token::Character(character) => {
                let cases = [character.to_lowercase().to_string(), character.to_uppercase().to_string()];
                let cases = cases.iter().filter(|_| ignores_case).filter_map(|case| encoded(case));
                cases.chain([charset.bytes_of(character)?]).collect()
            }
            Token::NewLine => NEW_LINES.into_iter().filter_map(encoded).collect(),
            Token::Space | Token::Spaces => SPACES.chars().filter_map(|space| charset.bytes_of(space).ok()).collect(),
        };
        options.dedup();
        match pieces.last_mut() {
            Some(last) if last.options.len() == 1 && options.len() == 1 => last.options[0].append(&mut options[0]),
            _ => pieces.push(Piece { starts: ByteSet::of(&options), options, repeats: token == Token::Spaces }),
        }
    }
    Ok(pieces)
}

/// The separators and terminators of the enclosing terms, any of which ends a delimited value.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    starts: ByteSet,
    leads: Leads,
    own: Option<&'a Delimiters>,
    /// The nearest that has any of its own.
    outer: Option<&'a Scope<'a>>,
}

impl<'a> Scope<'a> {
    #[inline]
    pub fn with(&'a self, delimiters: Option<&'a Delimiters>) -> Self {
        let (starts, leads) = delimiters.map_or_else(Default::default, |own| (own.starts, own.leads));
        let outer = if self.own.is_some() { Some(self) } else { self.outer };
        Self { starts: self.starts.with(starts), leads: self.leads.with(leads), own: delimiters, outer }
    }

    /// `None` if the delimiters start with too many different bytes.
    #[inline]
    pub fn finder(&self) -> Option<Finder> {
        Finder::of(self.leads)
    }

    /// Whether a delimiter of more than `len` bytes starts at `at`.
    pub fn has_longer_at(&self, input: Input, at: usize, len: usize) -> bool {
        let Some(&first) = input.bytes.get(at) else { return false };
        let mut all = std::iter::successors(Some(self), |scope| scope.outer).filter_map(|scope| scope.own);
        all.any(|delimiters| delimiters.starts.has(first) && delimiters.len_at(input, at) > Some(len))
    }

    /// Whether a delimited value that has come to `at` ends there.
    #[inline(always)]
    pub fn ends_value_at(&self, input: Input, at: usize) -> bool {
        input.ends_at(at) || self.starts.has(input.bytes[at]) && self.has_longer_at(input, at, 0)
    }

    /// Where a value that starts at `at` ends. Without a character set, the value is binary.
    #[inline(always)]
    pub fn end_of_value(&self, input: Input, mut at: usize, charset: Option<&Charset>) -> usize {
        if let Some(charset) = charset.filter(|charset| charset.stride != 1) {
            while !self.ends_value_at(input, at) {
                at += charset.character_len(&input.bytes[at..]);
            }
            return at.min(input.bytes.len());
        }
        loop {
            let rest = &input.bytes[at..];
            at += rest.iter().position(|&byte| self.starts.has(byte)).unwrap_or(rest.len());
            if input.ends_at(at) || self.has_longer_at(input, at, 0) {
                return at;
            }
            at += 1;
        }
    }
}
