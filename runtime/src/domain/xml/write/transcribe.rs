//! Writing unread XMLNSC siblings straight from their bytes, with no fields built.
//!
//! The output is exactly what writing their tree would give. Whatever the input spells as the writer would is copied,
//! in runs as long as can be; the rest goes through the writer's own functions.

use std::any::Any;
use std::ops::Range;

use super::tags::{Attribute, Open, TagWriter};
use super::{Writer, values};
use crate::Result;
use crate::domain::Output;
use crate::domain::xml::read::{
    Content, Element, Lexed, Scanner, Sink, XmlReader, attribute_kind, leaf_value, run_value,
};
use crate::field_type::xmlnsc;
use crate::names::Names;
use crate::source::Window;
use crate::tree::{Place, Tree, check_depth};

#[derive(Default)]
pub struct Scratch {
    /// The open elements, each with the length of an end tag that can be copied, or 0.
    open: Vec<(Open, usize)>,
    text: Vec<u8>,
}

impl Writer {
    /// Writes the siblings from `place` on and tells whether there were any, unless they have to be built.
    pub(super) fn transcribe(
        &mut self,
        tree: &mut Tree,
        place: Place,
        depth: usize,
        out: &mut Output,
    ) -> Result<Option<bool>> {
        let reader = tree.reader(place.origin).clone();
        let reader = (&*reader as &dyn Any).downcast_ref::<XmlReader>();
        let Some(reader) = reader.filter(|reader| self.tags.has_namespaces && reader.has_only_elements_at(place))
        else {
            return Ok(None);
        };
        let (Self { tags, scratch, .. }, mut has_written) = (self, false);
        scratch.open.clear();
        reader.scan_rest(tree, place, |names, scan| {
            let mut sink = Transcription { tags, scratch, names, out, depth, pending: 0..0, has_written: false };
            scan.run(&mut sink).inspect(|_| has_written = sink.has_written)
        })?;
        Ok(Some(has_written))
    }
}

struct Transcription<'a, 'o> {
    tags: &'a mut TagWriter,
    scratch: &'a mut Scratch,
    names: &'a mut Names,
    out: &'a mut Output<'o>,
    /// That of the parent of the siblings.
    depth: usize,
    /// Bytes of the window that are yet to be copied.
    pending: Range<usize>,
    has_written: bool,
}

impl Transcription<'_, '_> {
    #[inline(always)]
    fn copy(&mut self, window: &Window, range: Range<usize>) -> Result<()> {
        if range.start != self.pending.end {
            self.flush(window)?;
            self.pending.start = range.start;
        }
        self.pending.end = range.end;
        Ok(())
    }

    #[inline(always)]
    fn flush(&mut self, window: &Window) -> Result<()> {
        self.out.text.extend_from_slice(&window.bytes[std::mem::take(&mut self.pending)]);
        // With nothing written, the parent's start tag may yet become an empty-element tag.
        if self.has_written { self.out.checkpoint() } else { Ok(()) }
    }

    /// Whether the writer would give the start tag the same bytes.
    #[inline(always)]
    fn can_copy_start_tag(&self, scanner: &Scanner, element: &Element) -> bool {
        !(element.is_irregular || element.declares)
            && self.tags.prefix_of(element.name.namespace, false) == Some(scanner.tags[element.tag].prefix)
            && (!element.has_namespaced_attributes || self.attributes_keep_their_prefixes(scanner))
    }

    fn attributes_keep_their_prefixes(&self, scanner: &Scanner) -> bool {
        let mut attributes = scanner.attributes.iter();
        attributes.all(|it| self.tags.prefix_of(it.name.namespace, true) == Some(scanner.tags[it.tag].prefix))
    }

    #[inline(never)]
    fn rewrite(&mut self, window: &Window, scanner: &Scanner, element: Element) -> Result<()> {
        self.flush(window)?;
        for attribute in &scanner.attributes {
            let value = run_value::<true>(window, attribute.value, &mut self.scratch.text).into();
            self.tags.attributes.push(Attribute { name: attribute.name, kind: attribute_kind(attribute), value });
        }
        let open = self.tags.start_tag(element.name, self.names, self.out.text)?;
        if element.content == Content::Open {
            let tag = &scanner.tags[element.tag];
            self.scratch.open.push((open, if open.prefix == tag.prefix { end_tag_len(tag.len) } else { 0 }));
            return Ok(());
        }
        let (kind, text) = leaf_value(window, element.content, element.text, &mut self.scratch.text);
        let has_content = kind != xmlnsc::FIELD || !text.is_empty();
        values::write_content(&text.into(), kind, self.out.text)?;
        self.tags.end_tag(open, has_content, self.names, self.out.text);
        Ok(())
    }
}

#[inline(always)]
fn end_tag_len(name_len: usize) -> usize {
    name_len + "</>".len()
}

impl Sink for Transcription<'_, '_> {
    #[inline(always)]
    fn names(&mut self) -> &mut Names {
        self.names
    }

    #[inline(always)]
    fn element(&mut self, window: &Window, scanner: &Scanner, element: &Element) -> Lexed<()> {
        check_depth(self.depth + self.scratch.open.len() + 1)?;
        self.has_written = true;
        let (tag, text) = (&scanner.tags[element.tag], element.text);
        let can_copy_content = match element.content {
            Content::Text => {
                !text.is_irregular && text.end > text.start && element.end == text.end + end_tag_len(tag.len)
            }
            Content::Pieces => false,
            Content::None | Content::Open => true,
        };
        if !(can_copy_content && self.can_copy_start_tag(scanner, element)) {
            self.rewrite(window, scanner, *element)?;
        } else if element.content == Content::Open {
            self.scratch.open.push((self.tags.opened(tag.prefix, tag.local), end_tag_len(tag.len)));
            self.copy(window, element.start..text.start)?;
        } else {
            self.copy(window, element.start..element.end)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn end(&mut self, window: &Window, end_tag: Range<usize>) -> Lexed<()> {
        let Some((open, regular_len)) = self.scratch.open.pop() else { return Ok(()) };
        if end_tag.len() == regular_len {
            self.tags.leave(open);
            self.copy(window, end_tag)?;
        } else {
            self.flush(window)?;
            self.tags.end_tag(open, true, self.names, self.out.text);
        }
        Ok(())
    }

    #[inline]
    fn leave_window(&mut self, window: &Window) -> Lexed<()> {
        Ok(self.flush(window)?)
    }
}
