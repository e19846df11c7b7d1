//! A message tree as a message on a queue, which is how timers and aggregations outlast the process. The body is kept
//! as bytes, and the headers as a recording.

use std::io::Write;

use esql_runtime::domain::{BitStream, DomainId, Options, unwritable};
use esql_runtime::message::Assembly;
use esql_runtime::source::{Source, Spool};
use esql_runtime::tree::{NodeId, Position, Tree};
use esql_runtime::{Bytes, Result};

use super::{Header, Message, Property};
use crate::engine::{Written, write_body};
use crate::mxml;
use crate::paths;

const HEADERS: &str = "esql.headers";
const DOMAIN: &str = "esql.domain";

/// The body of the message at `root` as a bit stream, which is on disk if it is large.
pub fn body_of(tree: &mut Tree, root: NodeId, options: &Options) -> Result<(Source, Option<Written>)> {
    let (mut end, mut spool) = (Vec::new(), Spool::default());
    let written = write_body(tree, root, options, &mut end, Some(&mut spool))?;
    let body = spool.write_all(&end).and_then(|()| spool.finish()).map_err(unwritable)?;
    Ok((body, written))
}

pub fn pack(tree: &mut Tree, root: NodeId) -> Result<Message> {
    let (body, written) = body_of(tree, root, &Options::default())?;
    let headers = Assembly::new(tree);
    copy_headers(tree, headers.root, root)?;
    let mut header = Header::default();
    header.descriptor.push((HEADERS.into(), Property::Text(mxml::write(tree, headers)?)));
    if let Some(written) = written {
        header.descriptor.push((DOMAIN.into(), Property::Text(written.domain.name().into())));
    }
    Ok(Message { header, body })
}

/// Fills the empty `root` with what `pack` was given.
pub fn unpack(tree: &mut Tree, root: NodeId, Message { header, body }: &Message) -> Result<()> {
    if let Some(headers) = header.described_text(HEADERS) {
        let recorded = mxml::read(tree, Bytes::from(headers.as_bytes()).into())?.assembly.root;
        copy_headers(tree, root, recorded)?;
    }
    let Some(domain) = header.described_text(DOMAIN).map(DomainId::from_name).transpose()? else { return Ok(()) };
    let message_type = paths::text(tree, root, &["Properties", "MessageType"])?.unwrap_or_default();
    let mut options = Options { message_type, ..Options::default() };
    // An empty body stands in for the real one while the headers are asked how it was written.
    let stand_in = tree.append_folder(root, domain.name());
    let code_page = Some(tree.code_page_of(stand_in)?);
    options.encoding = tree.encoding_of(stand_in)?.1.unwrap_or(0);
    tree.delete(stand_in);
    let body = tree.parse(domain, BitStream { source: body.clone(), code_page }, &options)?;
    tree.insert(body, root, Position::LastChild)
}

/// Adds to the root `to` a copy of Properties and each other header of `from`.
pub fn copy_headers(tree: &mut Tree, to: NodeId, from: NodeId) -> Result<()> {
    for header in paths::children(tree, from)? {
        if tree.domain(header).is_header() {
            let copy = tree.snapshot(header)?;
            tree.insert(copy, to, Position::LastChild)?;
        }
    }
    Ok(())
}
