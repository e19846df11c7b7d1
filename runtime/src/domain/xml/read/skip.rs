//! The sinks that build nothing: the scanner has checked whatever they are given.

use std::ops::Range;

use super::build::leaf_value;
use super::element::{Content, Element};
use super::fault::Lexed;
use super::scanner::{Scanner, Sink};
use crate::field_type::xmlnsc;
use crate::names::{Name, Names};
use crate::source::Window;

/// Passes whole siblings, up to an offset or the end of their list.
pub struct Skip<'a> {
    pub names: &'a mut Names,
    pub open: usize,
    pub up_to: u64,
}

impl Sink for Skip<'_> {
    #[inline(always)]
    fn names(&mut self) -> &mut Names {
        self.names
    }

    #[inline(always)]
    fn is_done(&self, offset: u64) -> bool {
        offset >= self.up_to && self.open == 0
    }

    #[inline(always)]
    fn element(&mut self, _: &Window, _: &Scanner, element: &Element) -> Lexed<()> {
        self.open += usize::from(element.content == Content::Open);
        Ok(())
    }

    #[inline(always)]
    fn end(&mut self, _: &Window, _: Range<usize>) -> Lexed<()> {
        self.open -= 1;
        Ok(())
    }
}

/// Passes XMLNSC siblings for as long as `admit` takes their name, type and offset.
pub struct Pass<'a> {
    pub names: &'a mut Names,
    pub admit: &'a mut dyn FnMut(Name, u32, u64) -> bool,
    pub open: usize,
    /// That of the last sibling admitted.
    pub end: u64,
    pub is_refused: bool,
}

impl Sink for Pass<'_> {
    #[inline(always)]
    fn names(&mut self) -> &mut Names {
        self.names
    }

    #[inline(always)]
    fn is_done(&self, _: u64) -> bool {
        self.is_refused
    }

    #[inline(always)]
    fn element(&mut self, window: &Window, _: &Scanner, element: &Element) -> Lexed<()> {
        if self.open == 0 {
            let kind = match element.content {
                Content::Open => xmlnsc::FOLDER,
                Content::Pieces => leaf_value(window, element.content, element.text, &mut Vec::new()).0,
                Content::None | Content::Text => xmlnsc::FIELD,
            };
            self.is_refused = !(self.admit)(element.name, kind, window.start + element.start as u64);
            if !self.is_refused {
                self.end = window.start + element.end as u64;
            }
        }
        self.open += usize::from(element.content == Content::Open);
        Ok(())
    }

    #[inline(always)]
    fn end(&mut self, window: &Window, end_tag: Range<usize>) -> Lexed<()> {
        self.open -= 1;
        self.end = window.start + end_tag.end as u64;
        Ok(())
    }
}
