//! The DFDL row of the domain table. The parser lies above this crate, and comes with the message models.

use std::sync::Arc;

use super::{BitStream, Domain, Options, Output, Splitter};
use crate::models::Models;
use crate::tree::{NodeId, Reader, Tree};
use crate::{CodePage, Result};

pub struct Dfdl;

fn parser(options: &Options) -> Result<&'static dyn Domain> {
    options.models.as_ref().map_or_else(|| Models::none().dfdl(), |models| models.dfdl())
}

impl Domain for Dfdl {
    fn open(&self, bit_stream: BitStream, options: &Options) -> Result<Arc<dyn Reader>> {
        parser(options)?.open(bit_stream, options)
    }

    fn write(&self, tree: &mut Tree, field: NodeId, options: &Options, out: &mut Output) -> Result<()> {
        tree.models.dfdl()?.write(tree, field, options, out)
    }

    fn is_text(&self) -> bool {
        false
    }

    fn has_code_page(&self) -> bool {
        true
    }

    fn splitter(&self, code_page: CodePage, options: &Options) -> Option<Box<dyn Splitter>> {
        parser(options).ok()?.splitter(code_page, options)
    }
}
