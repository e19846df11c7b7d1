//! Line ends and blanks in any code page, found without converting the text.

use esql_runtime::CodePage;

/// Both from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineAndColumn {
    pub line: u64,
    pub column: u64,
}

impl LineAndColumn {
    pub const START: Self = Self { line: 1, column: 1 };
}

/// Each character here is one code unit.
pub struct Lines {
    pub line_feed: Vec<u8>,
    /// In EBCDIC, NL, with which z/OS ends lines. Elsewhere a line feed again.
    new_line: Vec<u8>,
    carriage_return: Vec<u8>,
    blanks: Vec<u8>,
    is_utf8: bool,
}

impl Lines {
    pub fn new(code_page: CodePage) -> Self {
        let encoded = |text| {
            let mut bytes = Vec::new();
            code_page.encode(text, &mut bytes).map(|()| bytes)
        };
        let [line_feed, carriage_return, blanks] =
            ["\n", "\r", " \t\r\n"].map(|text| encoded(text).expect("every code page has these"));
        let new_line = encoded("\u{85}").ok().filter(|_| !line_feed.contains(&b'\n')).unwrap_or(line_feed.clone());
        let blanks = [&blanks[..], &new_line].concat();
        Self { line_feed, new_line, carriage_return, blanks, is_utf8: code_page.is_utf8() }
    }

    /// The length of the first line, without and with its end. The first `searched` bytes hold no whole line end.
    #[inline]
    pub fn first(&self, bytes: &[u8], searched: usize) -> Option<(usize, usize)> {
        let unit = self.line_feed.len();
        let end = match (&self.line_feed[..], &self.new_line[..]) {
            ([one], [other]) if one == other => searched + memchr::memchr(*one, &bytes[searched..])?,
            ([one], [other]) => searched + memchr::memchr2(*one, *other, &bytes[searched..])?,
            (wide, _) => {
                let from = searched - searched % unit;
                let starts = memchr::memchr_iter(b'\n', &bytes[from..]).map(|at| from + at - at % unit);
                starts.into_iter().find(|&at| bytes[at..].starts_with(wide))?
            }
        };
        Some((if bytes[..end].ends_with(&self.carriage_return) { end - unit } else { end }, end + unit))
    }

    /// Whether `bytes` holds a carriage return that something follows, and no line end.
    pub fn has_only_carriage_returns(&self, bytes: &[u8]) -> bool {
        let mut characters = bytes.chunks(self.line_feed.len()).rev().skip(1);
        self.first(bytes, 0).is_none() && characters.any(|character| character == self.carriage_return)
    }

    #[inline]
    pub fn is_blank(&self, bytes: &[u8]) -> bool {
        let unit = self.line_feed.len();
        bytes.chunks(unit).all(|character| self.blanks.chunks(unit).any(|blank| blank == character))
    }

    /// Moves `position` past `bytes`. Outside UTF-8, a column is a code unit.
    pub fn advance(&self, position: &mut LineAndColumn, mut bytes: &[u8]) {
        while let Some((_, framed_len)) = self.first(bytes, 0) {
            (position.line, position.column, bytes) = (position.line + 1, 1, &bytes[framed_len..]);
        }
        let is_narrow = !self.is_utf8 || bytes.is_ascii();
        let continuations = if is_narrow { 0 } else { bytes.iter().filter(|&&byte| byte & 0xC0 == 0x80).count() };
        position.column += (bytes.len() / self.line_feed.len() - continuations) as u64;
    }
}
