//! Bytes to trees, and trees to bytes.

use esql_runtime::domain::{BitStream, DomainId, Options, Output};
use esql_runtime::source::Source;
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{CodePage, Result};

/// A body of which nothing has been read. Over a megabyte, it is on disk.
pub fn parse(tree: &mut Tree, domain: DomainId, bytes: impl AsRef<[u8]>) -> NodeId {
    let source = Source::from_reader(bytes.as_ref()).unwrap();
    tree.parse(domain, BitStream { source, code_page: None }, &Options::default()).unwrap()
}

/// What the field's writer makes of it, even where the body is unchanged.
pub fn write(tree: &mut Tree, field: NodeId) -> Result<String> {
    let mut bytes = Vec::new();
    let mut out = Output::new(&mut bytes, None, CodePage::UTF8);
    let outcome = tree.domain(field).parser()?.write(tree, field, &Options::default(), &mut out);
    out.finish(outcome)?;
    Ok(String::from_utf8(bytes).unwrap())
}

/// Brings every field under `top` into memory.
pub fn build_all(tree: &mut Tree, top: NodeId) -> Result<()> {
    let mut pending = vec![tree.first_child(top)?];
    while let Some(next) = pending.pop() {
        if let Some(field) = next {
            let first = tree.first_child(field)?;
            pending.extend([tree.next_sibling(field)?, first]);
        }
    }
    Ok(())
}

/// The field at a path of names such as `Data.items`.
pub fn find(tree: &mut Tree, top: NodeId, path: &str) -> NodeId {
    path.split('.').fold(top, |parent, name| tree.child_named(parent, name).unwrap().expect(name))
}
