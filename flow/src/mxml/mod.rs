//! IBM's recorded message assemblies (`.mxml`): the four trees as XML, with each field's type and parser.
//!
//! A field is an element of the same name, and what XML cannot say of it is in attributes of IBM's namespace.
//! Reading what `write` gave makes the same trees.

mod read;
mod write;

use std::path::Path;

use esql_runtime::Result;
use esql_runtime::domain::DomainId;
use esql_runtime::message::Assembly;
use esql_runtime::tree::{Filter, NodeId, Position, Tree};

pub use read::{Recording, read};
pub use write::write;

const NAMESPACE: &str = "http://com.ibm.iib/lt/1.0";

/// IBM's names for parsers, where they are not the domain's in lower case. The first for a domain is the one written.
const PARSERS: [(&str, DomainId); 13] = [
    ("WSRoot", DomainId::MESSAGE),
    ("MQROOT", DomainId::MESSAGE),
    ("GENERICROOT", DomainId::MESSAGE),
    ("WSPROPERTYPARSER", DomainId::PROPERTIES),
    ("MQPROPERTYPARSER", DomainId::PROPERTIES),
    ("GENERICPROPERTYPARSER", DomainId::PROPERTIES),
    ("WSINPHDR", DomainId::HTTP_INPUT_HEADER),
    ("WSREPHDR", DomainId::HTTP_REPLY_HEADER),
    ("WSREQHDR", DomainId::HTTP_REQUEST_HEADER),
    ("WSRSPHDR", DomainId::HTTP_RESPONSE_HEADER),
    ("MQHMD", DomainId::MQMD),
    ("MQHRF2", DomainId::MQRFH2),
    ("none", DomainId::BLOB),
];

pub fn is_recording(path: &Path) -> bool {
    crate::sources::has_extension(path, "mxml")
}

/// Runs `add`, which appends headers to the root of a message, so that they come before its body.
pub fn before_body(tree: &mut Tree, root: NodeId, add: impl FnOnce(&mut Tree) -> Result<()>) -> Result<()> {
    let last = tree.neighbour(root, Position::LastChild, &Filter::ANY)?;
    add(tree)?;
    match last.filter(|&last| !tree.domain(last).is_header()) {
        Some(body) => tree.attach(body, root, Position::LastChild),
        None => Ok(()),
    }
}

/// The name and root of each tree, in the order of `Recording::holds`.
pub fn trees(assembly: Assembly) -> [(&'static str, NodeId); 4] {
    [
        ("Root", assembly.root),
        ("LocalEnvironment", assembly.local_environment),
        ("Environment", assembly.environment),
        ("ExceptionList", assembly.exception_list),
    ]
}

/// The element that holds each of the `trees`.
fn sections(assembly: Assembly) -> impl Iterator<Item = (&'static str, NodeId)> {
    ["message", "localEnvironment", "environment", "exceptionList"]
        .into_iter()
        .zip(trees(assembly).map(|(_, root)| root))
}
