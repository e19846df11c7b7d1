//! The DFDL domain: text and binary formats that an annotated XML Schema describes.
//!
//! `schema` compiles a message to a `model`, once for each code page and byte order. `parse` reads bytes by it into
//! an `infoset`, from which `reader` builds fields; `write` goes the other way.

mod cache;
mod catalog;
mod convert;
mod expression;
mod format;
mod infoset;
mod model;
mod parse;
mod pattern;
mod plan;
mod reader;
mod schema;
mod split;
mod variants;
mod write;

use std::sync::Arc;

use esql_runtime::domain::{BitStream, Domain, Options, Output, Splitter};
use esql_runtime::models::Models;
use esql_runtime::tree::{NodeId, Reader, Tree};
use esql_runtime::{CodePage, Result};

use catalog::{Encoding, model_of};
pub use catalog::{check, messages};

/// The parser to give to `Models::new`.
pub struct Dfdl;

impl Domain for Dfdl {
    fn open(&self, bit_stream: BitStream, options: &Options) -> Result<Arc<dyn Reader>> {
        let model = model_for_input(bit_stream.code_page.unwrap_or_default(), options)?;
        let encoding = Encoding::mask_or_native(options.encoding);
        Ok(reader::open(model, bit_stream, encoding, options.validates()))
    }

    fn write(&self, tree: &mut Tree, field: NodeId, options: &Options, out: &mut Output) -> Result<()> {
        write::write(tree, field, options, out)
    }

    fn splitter(&self, code_page: CodePage, options: &Options) -> Option<Box<dyn Splitter>> {
        Some(Box::new(split::Records::new(model_for_input(code_page, options))))
    }
}

fn model_for_input(code_page: CodePage, options: &Options) -> Result<Arc<model::Model>> {
    let encoding = Encoding::new(code_page, options.encoding);
    let find = |models: &Models| model_of(models, &options.message_set, &options.message_type, encoding);
    options.models.as_deref().map_or_else(|| find(&Models::none()), find)
}
