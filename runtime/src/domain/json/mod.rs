//! The JSON domain: a document is `JSON.Data`, after `JSON.Padding` if it is JSONP.
//!
//! `scan` knows the tokens. `build` and `skip` are the two ways through them, and accept the same documents.
//! `read` feeds both with windows of the bit stream.

mod build;
mod fault;
mod keys;
mod labels;
mod outline;
mod read;
mod scan;
mod settings;
mod skip;
mod spell;
mod write;

use std::sync::Arc;

pub use settings::JsonSettings;

use super::split::{Splitter, TextSplitter};
use super::{BitStream, Domain, Options, Output};
use crate::Result;
use crate::codepage::CodePage;
use crate::tree::{NodeId, Reader, Tree};

pub struct Json;

const PADDING: &str = "Padding";

impl Domain for Json {
    fn open(&self, bit_stream: BitStream, _: &Options) -> Result<Arc<dyn Reader>> {
        Ok(Arc::new(read::JsonReader::new(bit_stream)))
    }

    fn write(&self, tree: &mut Tree, field: NodeId, _: &Options, out: &mut Output) -> Result<()> {
        write::write(tree, field, out)
    }

    fn detect_code_page(&self, start: &[u8]) -> Result<CodePage> {
        Ok(CodePage::detect_json(start))
    }

    fn splitter(&self, code_page: CodePage, _: &Options) -> Option<Box<dyn Splitter>> {
        Some(Box::new(TextSplitter::<outline::JsonOutline>::new(code_page)))
    }
}
