//! Parsing the XML files of a project, such as flows, descriptors and schemas, under one set of limits.

use roxmltree::{Document, Error, ParsingOptions};

const MAX_NODES: u32 = 5_000_000;
/// On one element. The check for a repeated attribute is quadratic.
const MAX_ATTRIBUTES: u32 = 5_000;

/// A DTD's own entities are expanded, and nothing is fetched.
pub fn parse(text: &str) -> Result<Document<'_>, Error> {
    let limits = ParsingOptions { nodes_limit: MAX_NODES, attributes_limit: MAX_ATTRIBUTES, ..Default::default() };
    Document::parse_with_options(text, ParsingOptions { allow_dtd: true, ..limits })
}
