//! Schemas in memory, and trees as text. The fuzz target uses this too.

use std::io;
use std::path::{Path, PathBuf};

use esql_runtime::domain::{BitStream, DomainId, Options, Output};
use esql_runtime::models::{Models, SchemaFiles};
use esql_runtime::source::Source;
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{CodePage, Result, options};

pub const FORMATS: &str = include_str!("formats.xsd");

struct Files(String);

impl SchemaFiles for Files {
    fn list(&self, _: &str) -> Result<Vec<PathBuf>> {
        Ok(vec!["main.xsd".into()])
    }

    fn locate(&self, _: &Path, location: &str) -> Option<PathBuf> {
        (location == "defaults.xsd").then(|| location.into())
    }

    fn read(&self, file: &Path) -> io::Result<Vec<u8>> {
        Ok(if file == Path::new("main.xsd") { &self.0 } else { include_str!("defaults.xsd") }.into())
    }
}

pub fn tree_with(schema: &str) -> Tree {
    let mut tree = Tree::default();
    tree.models = Models::new(Box::new(Files(schema.into())), Some(&esql_dfdl::Dfdl));
    tree
}

pub fn parse(tree: &mut Tree, message: &str, bytes: &[u8], code_page: CodePage) -> Result<NodeId> {
    parse_with(tree, message, bytes, code_page, 0)
}

fn parse_with(tree: &mut Tree, message: &str, bytes: &[u8], code_page: CodePage, bits: i64) -> Result<NodeId> {
    let bit_stream = BitStream { source: Source::from_reader(bytes).unwrap(), code_page: Some(code_page) };
    tree.parse(DomainId::DFDL, bit_stream, &Options { message_type: message.into(), bits, ..Options::default() })
}

/// A parser that validates takes no shortcuts, so it tells whether they are right. Gives whether the bytes parse.
pub fn check_shortcuts(tree: &mut Tree, message: &str, bytes: &[u8], code_page: CodePage) -> bool {
    let [quick, careful] = [0, options::VALIDATE_CONTENT_AND_VALUE].map(|bits| {
        let fields = parse_with(tree, message, bytes, code_page, bits).and_then(|body| described(tree, body));
        fields.map_err(|exception| exception.number)
    });
    let is_invalid = careful == Err(5026);
    assert!(is_invalid || quick == careful, "{}\n{quick:?}\n{careful:?}", bytes.escape_ascii());
    quick.is_ok()
}

/// From the fields, even if they are unchanged.
pub fn write(tree: &mut Tree, body: NodeId, code_page: CodePage) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut out = Output::new(&mut bytes, None, code_page);
    let outcome = DomainId::DFDL.parser()?.write(tree, body, &Options::default(), &mut out);
    out.finish(outcome).map(|()| bytes)
}

/// The children of a field, such as `a=1 b(c='x')`.
pub fn described(tree: &mut Tree, parent: NodeId) -> Result<String> {
    let (mut parts, mut next) = (Vec::new(), tree.first_child(parent)?);
    while let Some(field) = next {
        let name = tree.local_name(field).to_string();
        parts.push(match tree.kind(field) {
            esql_runtime::field_type::NAME => format!("{name}({})", described(tree, field)?),
            _ => format!("{name}={}", tree.own_value(field).literal()),
        });
        next = tree.next_sibling(field)?;
    }
    Ok(parts.join(" "))
}
