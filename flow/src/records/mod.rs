//! Cutting a stream into records, in the memory of the longest.
//!
//! Records share the block that they were read into. A caller that drops them before more is read has it used again.
//! Nothing waits for more bytes than the next record needs, so a pipe's records are seen as they arrive.

mod block;
mod framing;
mod lines;
mod steady_file;
#[cfg(test)]
mod tests;

use std::io::{self, Read};

use esql_runtime::domain::{DomainId, Options, Splitter};
use esql_runtime::source::unreadable;
use esql_runtime::{Bytes, CodePage, Exception, Result, options};
use memchr::memmem::Finder;

use self::block::{Block, LONGEST_RECORD};
pub use self::framing::Framing;
pub use self::lines::LineAndColumn;
use self::lines::Lines;
pub use self::steady_file::SteadyFile;
use crate::InputFormat;

/// One record, and where it lies in its stream.
pub struct Record {
    /// With the delimiter.
    framed: Bytes,
    len: usize,
    /// From 1. Blank records are counted even where they are skipped, so a line's number is its record's.
    pub number: u64,
    pub offset: u64,
    /// Known for lines, and for a text domain.
    pub start: LineAndColumn,
}

impl Record {
    pub fn bytes(&self) -> Bytes {
        self.framed.slice(0..self.len)
    }

    /// What ended the record. Empty if that was its length, its parser or the end of the stream.
    pub fn delimiter(&self) -> &[u8] {
        &self.framed[self.len..]
    }
}

pub struct Records<R> {
    pub format: InputFormat,
    /// The byte order mark that the stream began with, if any. It belongs to no record.
    pub byte_order_mark: Vec<u8>,
    /// What to write after a record that has no delimiter, for another to follow it.
    pub separator: Vec<u8>,
    block: Block<R>,
    cutter: Cutter,
    lines: Lines,
    is_text: bool,
    /// How much of the next record has been searched for its end.
    searched: usize,
    /// An infix delimiter has been passed, so a record follows even if it is empty.
    owes_record: bool,
    number: u64,
    position: LineAndColumn,
}

enum Cutter {
    Lines,
    Parsed(Box<dyn Splitter>),
    Fixed(usize),
    Delimited { finder: Box<Finder<'static>>, alignment: usize, is_infix: bool },
}

/// The lengths of a part of the stream, without and with its delimiter.
struct Part {
    len: usize,
    framed_len: usize,
    is_record: bool,
}

impl<R: Read> Records<R> {
    /// Reads as much as it takes to tell the domain and the code page, where they are not given.
    pub fn open(
        reader: R,
        framing: &Framing,
        domain: Option<DomainId>,
        code_page: Option<CodePage>,
        options: Options,
    ) -> Result<Self> {
        let mut block = Block::new(reader);
        let is_binary = *framing != Framing::Lines && domain == Some(DomainId::BLOB);
        while !is_binary && !block.has_ended && !tells_format(block.unread()) {
            block.read_more().map_err(unreadable)?;
        }
        // Lines are text whatever their domain.
        let marked = CodePage::from_byte_order_mark(block.unread()).filter(|_| *framing == Framing::Lines);
        let mut format = InputFormat::new(domain, code_page.or(marked), block.unread())?.with_options(options);
        let (parser, code_page) = (format.domain.parser()?, format.code_page);
        let (lines, is_text) = (Lines::new(code_page), parser.is_text());
        let (cutter, separator) = match framing {
            Framing::Lines => {
                // Such a stream is one line, of which a module would quietly see only the first document.
                if lines.has_only_carriage_returns(block.unread()) {
                    format.options.bits |= options::PARSE_COMPLETE;
                }
                (Cutter::Lines, lines.line_feed.clone())
            }
            // An empty stream has no records, whatever its domain.
            Framing::Parsed if block.unread().is_empty() && block.has_ended => (Cutter::Lines, Vec::new()),
            Framing::Parsed => {
                let splitter = parser.splitter(code_page, &format.options).ok_or_else(|| endless(format.domain))?;
                // Otherwise a record that lacks its end could swallow the next ones unnoticed.
                format.options.bits |= options::PARSE_COMPLETE;
                (Cutter::Parsed(splitter), if is_text { lines.line_feed.clone() } else { Vec::new() })
            }
            Framing::Fixed(len) => (Cutter::Fixed(len.get()), Vec::new()),
            Framing::Delimited { delimiter, is_infix } => {
                assert!(!delimiter.is_empty(), "an empty delimiter would never advance");
                let finder = Box::new(Finder::new(delimiter).into_owned());
                let alignment = Some(code_page.unit_len()).filter(|unit| delimiter.len() % unit == 0).unwrap_or(1);
                (Cutter::Delimited { finder, alignment, is_infix: *is_infix }, delimiter.clone())
            }
        };
        let is_marked = is_text || *framing == Framing::Lines;
        let mark_len = if is_marked { code_page.byte_order_mark_len(block.unread()) } else { 0 };
        Ok(Self {
            format,
            byte_order_mark: block.take(mark_len).to_vec(),
            separator,
            block,
            cutter,
            lines,
            is_text,
            searched: 0,
            owes_record: false,
            number: 0,
            position: LineAndColumn::START,
        })
    }

    /// The next record, if all of it has been read. Never waits.
    pub fn next_arrived(&mut self) -> Result<Option<Record>> {
        while let Some(Part { len, framed_len, is_record }) = self.next_part()? {
            let (offset, start) = (self.block.offset(), self.position);
            let framed = self.block.take(framed_len);
            match self.cutter {
                Cutter::Lines => self.position.line += 1,
                _ if self.is_text => self.lines.advance(&mut self.position, &framed),
                _ => {}
            }
            (self.searched, self.number) = (0, self.number + u64::from(is_record));
            if is_record && !(self.is_text && self.lines.is_blank(&framed[..len])) {
                return Ok(Some(Record { framed, len, number: self.number, offset, start }));
            }
        }
        Ok(None)
    }

    /// How many bytes of the stream lie before the next record.
    pub fn offset(&self) -> u64 {
        self.block.offset()
    }

    fn next_part(&mut self) -> Result<Option<Part>> {
        let (bytes, has_ended) = (self.block.unread(), self.block.has_ended);
        let record = |len, framed_len| Part { len, framed_len, is_record: true };
        if bytes.is_empty() {
            return Ok((has_ended && std::mem::take(&mut self.owes_record)).then_some(record(0, 0)));
        }
        let searched = std::mem::replace(&mut self.searched, bytes.len());
        let found = match &mut self.cutter {
            Cutter::Lines => self.lines.first(bytes, searched).map(|(len, framed_len)| record(len, framed_len)),
            Cutter::Parsed(splitter) => splitter
                .cut(bytes, has_ended)?
                .map(|cut| Part { is_record: cut.is_document, ..record(cut.len, cut.len) }),
            Cutter::Fixed(len) => (bytes.len() >= *len).then_some(record(*len, *len)),
            Cutter::Delimited { finder, alignment, is_infix } => {
                let delimiter_len = finder.needle().len();
                let found = find_aligned(finder, bytes, searched.saturating_sub(delimiter_len - 1), *alignment);
                self.owes_record = *is_infix && found.is_some();
                found.map(|at| record(at, at + delimiter_len))
            }
        };
        Ok(found.or(has_ended.then_some(record(bytes.len(), bytes.len()))))
    }

    fn next_record(&mut self) -> Result<Option<Record>> {
        loop {
            let record = self.next_arrived()?;
            if record.is_some() || self.block.has_ended {
                return Ok(record);
            }
            if self.block.unread().len() >= LONGEST_RECORD {
                let (number, offset) = (self.number + 1, self.offset());
                let text = format!("record {number} at byte offset {offset} has no end within the limit of 1 GiB");
                return Err(unreadable(io::Error::other(text)));
            }
            self.block.read_more().map_err(unreadable)?;
        }
    }
}

/// Waits for each record. The first error ends the stream's use.
impl<R: Read> Iterator for Records<R> {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_record().transpose()
    }
}

/// Whether more bytes could not change the domain or the code page that `start` suggests.
fn tells_format(start: &[u8]) -> bool {
    let is_printed = |byte: &u8| !byte.is_ascii_whitespace() && !b"\0\xEF\xBB\xBF\xFE\xFF".contains(byte);
    let is_in_declaration =
        |opener: &[u8], closer| (start.starts_with(opener) || opener.starts_with(start)) && !start.contains(&closer);
    let shows_width = start.len() >= 4 || (start.len() >= 2 && !start.contains(&0));
    start.len() >= CodePage::DETECTION_LEN
        || (shows_width
            && start.iter().any(is_printed)
            && !is_in_declaration(b"<?xm", b'>')
            && !is_in_declaration(b"\x4C\x6F\xA7\x94", 0x6E))
}

fn find_aligned(finder: &Finder, bytes: &[u8], mut from: usize, alignment: usize) -> Option<usize> {
    loop {
        let at = from + finder.find(&bytes[from..])?;
        if at.is_multiple_of(alignment) {
            return Some(at);
        }
        from = at + 1;
    }
}

fn endless(domain: DomainId) -> Box<Exception> {
    let text =
        format!("a {} message does not show where it ends, so it cannot be cut into parsed records", domain.name());
    Exception::parser(2310, text)
}
