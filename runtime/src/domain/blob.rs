//! The BLOB domain: the bytes as they are, in `BLOB.BLOB`.

use std::sync::Arc;

use super::{BitStream, Domain, DomainId, Options, Output};
use crate::tree::{Builder, Filter, NodeId, Place, Reach, Reader, Rest, Span, Tree, Unread};
use crate::{Exception, Result, Text, Value, field_type};

pub struct Blob;

impl Domain for Blob {
    fn open(&self, bit_stream: BitStream, _: &Options) -> Result<Arc<dyn Reader>> {
        Ok(Arc::new(BlobReader(bit_stream)))
    }

    fn write(&self, tree: &mut Tree, field: NodeId, _: &Options, out: &mut Output) -> Result<()> {
        let filter = Filter::named(DomainId::BLOB.field_name());
        // ASBITSTREAM is also given `BLOB.BLOB` itself.
        let holder = tree.child(field, &filter)?.unwrap_or(field);
        match tree.own_value(holder) {
            Value::Null => Ok(()),
            Value::Blob(bytes) => out.raw(bytes),
            // IBM casts, so text has to be hexadecimal digits.
            Value::Character(text) if let Some(bytes) = from_hex(text) => out.raw(&bytes),
            other => Err(Exception::parser(
                2328,
                format!("BLOB.BLOB holds a {}; CAST it AS BLOB, with a CCSID if it is text", other.type_name()),
            )),
        }
    }

    fn is_text(&self) -> bool {
        false
    }
}

/// The bytes that pairs of hexadecimal digits stand for.
pub fn from_hex(text: &str) -> Option<Vec<u8>> {
    let (pairs, []) = text.as_bytes().as_chunks::<2>() else { return None };
    let digit = |byte: u8| char::from(byte).to_digit(16);
    pairs.iter().map(|&[high, low]| Some((digit(high)? * 16 + digit(low)?) as u8)).collect()
}

struct BlobReader(BitStream);

impl Reader for BlobReader {
    fn bit_stream(&self) -> &BitStream {
        &self.0
    }

    fn read(&self, builder: &mut Builder, from: Place, _: Reach) -> Result<Rest> {
        if from.state == 0 {
            let name = builder.tree.plain_name("UnknownParserName");
            builder.add(name, field_type::NAME_VALUE, Text::EMPTY.into());
            return Ok(Rest::Unread(Place { state: 1, ..from }.into()));
        }
        builder.add(DomainId::BLOB.field_name(), field_type::NAME_VALUE, self.0.source.to_bytes()?.into());
        Ok(Rest::End(self.0.source.len()))
    }

    fn skip_field(&self, tree: &mut Tree, at: Place) -> Result<u64> {
        self.skip_rest(tree, at)
    }

    fn skip_rest(&self, _: &mut Tree, _: Place) -> Result<u64> {
        Ok(self.0.source.len())
    }

    fn reopen(&self, _: &mut Builder, _: Span) -> Result<Option<Unread>> {
        // Neither field has children.
        Ok(None)
    }
}
