//! Any field as XML, JSON or bytes: all of it, or only the start.

use std::fmt::Write as _;
use std::io::{self, Write};

use esql_runtime::domain::{DomainId, Options, Output, unwritable};
use esql_runtime::names::{Atom, Name};
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{CodePage, Result, Value, field_type, interrupt, options};

/// What may be read from disk to show the start of a field.
const READ_FOR_A_VIEW: u64 = 4 << 20;

pub fn is_xml(domain: DomainId) -> bool {
    matches!(domain, DomainId::XMLNSC | DomainId::XMLNS | DomainId::XML)
}

/// The body of a message's root, and any other field itself.
pub fn content(tree: &mut Tree, field: NodeId) -> Result<NodeId> {
    Ok(if tree.domain(field) == DomainId::MESSAGE { tree.body_of(field)?.unwrap_or(field) } else { field })
}

pub fn is_body(tree: &Tree, field: NodeId) -> bool {
    tree.domain(field).is_body() && tree.parent(field).is_some_and(|parent| tree.domain(parent) != tree.domain(field))
}

/// Writes a field in `domain`, which is XMLNSC or JSON. One of another domain is copied to it as SET would.
pub fn write_as(tree: &mut Tree, field: NodeId, domain: DomainId, out: &mut Output) -> Result<()> {
    let mut field = content(tree, field)?;
    let is_own = tree.domain(field) == domain || is_xml(domain) && is_xml(tree.domain(field));
    if is_own && is_body(tree, field) {
        return tree.write(field, &Options::default(), out);
    }
    if is_own
        && is_xml(domain)
        && tree.kind(field) & field_type::NAME != 0
        && !tree.domain(field).is_attribute(tree.kind(field))
    {
        return tree.write(field, &Options { bits: options::FOLDER_BIT_STREAM, ..Options::default() }, out);
    }
    if domain == DomainId::JSON && is_scalar(tree, field)? {
        let value = tree.value(field)?;
        return write_json_value(tree, value, out);
    }
    if tree.domain(field) == DomainId::JSON && is_body(tree, field) {
        field = tree.child_named(field, "Data")?.unwrap_or(field);
    }
    let name = match tree.name(field) {
        _ if domain == DomainId::JSON => Name::plain(Atom::DATA),
        Name::NONE => tree.plain_name("Row"),
        name => name,
    };
    let body = tree.new_loose(domain.field_name(), field_type::NAME, domain);
    let top = tree.append(body, name, field_type::NAME);
    let written = tree.copy(top, field).and_then(|()| tree.write(body, &Options::default(), out));
    tree.delete(body);
    written
}

/// A JSON message is an object or an array, so a value is written as an array's one member.
fn write_json_value(tree: &mut Tree, value: Value, out: &mut Output) -> Result<()> {
    let body = tree.new_loose(DomainId::JSON.field_name(), field_type::NAME, DomainId::JSON);
    let array = tree.append(body, Name::plain(Atom::DATA), field_type::JSON_ARRAY);
    tree.append_value(array, "Item", value);
    let mut text = Vec::new();
    let written = stream(&mut text, CodePage::UTF8, |out| tree.write(body, &Options::default(), out));
    tree.delete(body);
    written.and_then(|()| out.raw(&text[1..text.len() - 1]))
}

/// Whether a field is a value, with no more under it than attributes or its own text.
pub fn is_scalar(tree: &mut Tree, field: NodeId) -> Result<bool> {
    let (domain, kind) = (tree.domain(field), tree.kind(field));
    if !tree.own_value(field).is_null() || !tree.may_have_children(field) {
        return Ok(domain != DomainId::JSON || kind & field_type::VALUE != 0 || !tree.own_value(field).is_null());
    }
    if !domain.keeps_text_in_children() {
        return Ok(false);
    }
    let (mut children, mut has_text) = (tree.walk_keeping(field), false);
    while let Some(child) = children.next(tree)? {
        let kind = tree.kind(child);
        has_text |= domain.is_text_content(kind);
        if !domain.is_text_content(kind) && !domain.is_attribute(kind) {
            return Ok(false);
        }
    }
    Ok(has_text)
}

/// Sends all that `write` writes to `drain`.
pub fn stream(drain: &mut dyn Write, code_page: CodePage, write: impl FnOnce(&mut Output) -> Result<()>) -> Result<()> {
    let mut rest = Vec::new();
    let mut stoppable = Stoppable(drain);
    let mut out = Output::new(&mut rest, Some(&mut stoppable), code_page);
    let outcome = write(&mut out);
    out.finish(outcome).map_err(|fault| interrupt::check().err().unwrap_or(fault))?;
    drain.write_all(&rest).map_err(unwritable)
}

/// Up to `most` bytes of what `write` writes, and whether that is all.
pub fn start_of(most: usize, write: impl FnOnce(&mut Output) -> Result<()>) -> Result<(Vec<u8>, bool)> {
    start_in(CodePage::UTF8, most, write)
}

pub fn start_in(
    code_page: CodePage,
    most: usize,
    write: impl FnOnce(&mut Output) -> Result<()>,
) -> Result<(Vec<u8>, bool)> {
    let mut start = Start { bytes: Vec::new(), most, is_full: false };
    let allowance = READ_FOR_A_VIEW.max(2 * most as u64);
    match interrupt::reading_at_most(allowance, || stream(&mut start, code_page, write)) {
        Err(fault) if !start.is_full => Err(fault),
        outcome => Ok((start.bytes, matches!(outcome, Ok(Some(()))))),
    }
}

struct Start {
    bytes: Vec<u8>,
    most: usize,
    is_full: bool,
}

impl Write for Start {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = bytes.len().min(self.most - self.bytes.len());
        self.bytes.extend_from_slice(&bytes[..taken]);
        self.is_full |= taken < bytes.len();
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Stoppable<'a>(&'a mut dyn Write);

impl Write for Stoppable<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        interrupt::check().map_err(io::Error::other)?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// JSON, or the start of it, with a member on each line.
pub fn indented_json(text: &str) -> String {
    let (mut indented, mut depth, mut in_string) = (String::new(), 0usize, false);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' if in_string => indented.extend([Some(character), characters.next()].into_iter().flatten()),
            '"' => {
                in_string = !in_string;
                indented.push(character);
            }
            _ if in_string => indented.push(character),
            '{' | '[' if let Some(end) = characters.next_if(|next| matches!(next, '}' | ']')) => {
                indented.extend([character, end]);
            }
            '{' | '[' | ',' => {
                depth += usize::from(character != ',');
                _ = write!(indented, "{character}\n{:1$}", "", 2 * depth);
            }
            '}' | ']' => {
                depth = depth.saturating_sub(1);
                _ = write!(indented, "\n{:1$}{character}", "", 2 * depth);
            }
            ':' => indented.push_str(": "),
            _ if character.is_ascii_whitespace() => {}
            _ => indented.push(character),
        }
    }
    indented
}

/// XML, or the start of it, with an element on each line. Text that has its own line ends, or in which a tag could be
/// mistaken, stays as it is.
pub fn indented_xml(text: &str) -> String {
    if text.trim_end().lines().nth(2).is_some() || text.contains("<!") {
        return text.trim_end().to_owned();
    }
    let (mut indented, mut depth, mut was_start) = (String::new(), 0usize, false);
    for piece in text.trim_end().split('<').skip(1) {
        let is_end = piece.starts_with('/');
        depth = depth.saturating_sub(usize::from(is_end));
        if indented.ends_with('>') && !(is_end && was_start) {
            _ = write!(indented, "\n{:1$}", "", 2 * depth);
        }
        _ = write!(indented, "<{piece}");
        was_start =
            !is_end && !piece.starts_with('?') && !piece.split('>').next().is_some_and(|tag| tag.ends_with('/'));
        depth += usize::from(was_start);
    }
    indented
}

/// Sixteen bytes to a line: their offset, their digits, and those that are ASCII.
pub fn hex_dump(bytes: &[u8]) -> String {
    let line = |(number, bytes): (usize, &[u8])| {
        let digits: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        let shown = |&byte: &u8| if byte == b' ' || byte.is_ascii_graphic() { char::from(byte) } else { '.' };
        format!("{:08x}  {:47}  {}", 16 * number, digits.join(" "), bytes.iter().map(shown).collect::<String>())
    };
    bytes.chunks(16).enumerate().map(line).collect::<Vec<_>>().join("\n")
}
