//! ASBITSTREAM, and the PARSE clause of CREATE.

use esql_runtime::domain::{BitStream, DomainId, Options, Output};
use esql_runtime::tree::NodeId;
use esql_runtime::{CodePage, Result, Text, Value, options};

use super::Vm;
use super::paths::{integer, text, unsuitable};
use super::registers::Registers;
use crate::bytecode::{BitStreamClauses, FieldReg};

/// The clauses' values. A CCSID or ENCODING of 0 is the same as none.
struct Given {
    options: Options,
    ccsid: Option<i64>,
    encoding: Option<i64>,
    has_null: bool,
}

fn given(registers: &Registers, clauses: &BitStreamClauses) -> Result<Given> {
    let &BitStreamClauses { encoding, ccsid, set, message_type, format, options } = clauses;
    let value = |clause| registers.optional(clause).filter(|value| !value.is_null());
    let number = |clause, what| {
        Ok::<_, Box<_>>(value(clause).map(|value| integer(value, what)).transpose()?.filter(|&number| number != 0))
    };
    let text = |clause, what| value(clause).map_or(Ok(Text::EMPTY), |value| text(value, what));
    Ok(Given {
        options: Options {
            bits: number(options, "OPTIONS")?.unwrap_or(0),
            message_set: text(set, "SET")?,
            message_type: text(message_type, "TYPE")?,
            format: text(format, "FORMAT")?,
            encoding: number(encoding, "an ENCODING")?.unwrap_or(0),
            ..Options::default()
        },
        ccsid: number(ccsid, "a CCSID")?,
        encoding: number(encoding, "an ENCODING")?,
        has_null: [encoding, ccsid, set, message_type, format, options]
            .into_iter()
            .flatten()
            .any(|clause| registers.get(clause).is_null()),
    })
}

impl Vm {
    pub(super) fn as_bit_stream(
        &mut self,
        registers: &Registers,
        field: FieldReg,
        clauses: &BitStreamClauses,
    ) -> Result<Value> {
        self.safe_point();
        let Given { options, mut ccsid, mut encoding, has_null } = given(registers, clauses)?;
        if has_null {
            return Ok(Value::Null);
        }
        let mut buffer = std::mem::take(&mut self.scratch);
        let written = self.with_field(self.cursor(field), |tree, field| {
            let is_message = tree.domain(field) == DomainId::MESSAGE;
            let field = if is_message { tree.body_of(field)? } else { Some(field) };
            // A tree that has no parser has no bit stream.
            let Some(field) = field.filter(|&field| tree.domain(field) != DomainId::NONE) else { return Ok(()) };
            if is_message || options.bits & options::BIT_STREAM_MASK == options::EMBEDDED_BIT_STREAM {
                let from_headers = tree.encoding_of(field)?;
                (ccsid, encoding) = (ccsid.or(from_headers.0), encoding.or(from_headers.1));
            }
            let mut out = Output::new(&mut buffer, None, CodePage::new(ccsid.unwrap_or(0), encoding.unwrap_or(0))?);
            let outcome = tree.write(field, &options, &mut out);
            out.finish(outcome)
        })?;
        // A small result is copied, so that it is no larger than it needs to be and the buffer is used again.
        let bytes = if buffer.len() < 64 << 10 { buffer.clone() } else { std::mem::take(&mut buffer) };
        buffer.clear();
        self.scratch = buffer;
        Ok(written.map(|()| bytes).into())
    }

    pub(super) fn parse(
        &mut self,
        registers: &Registers,
        domain: DomainId,
        bytes: &Value,
        clauses: &BitStreamClauses,
    ) -> Result<NodeId> {
        let Given { options, ccsid, encoding, .. } = given(registers, clauses)?;
        let code_page = ccsid
            .filter(|_| domain != DomainId::BLOB)
            .map(|ccsid| CodePage::new(ccsid, encoding.unwrap_or(0)))
            .transpose()?;
        let (bytes, code_page) = match bytes {
            Value::Blob(bytes) => (bytes.clone(), code_page),
            // Text needs no decoding, whatever the CCSID clause says.
            Value::Character(text) => (text.to_bytes(), Some(CodePage::UTF8)),
            other => return Err(unsuitable(other, "what PARSE reads", "a BLOB")),
        };
        self.tree.parse(domain, BitStream { source: bytes.into(), code_page }, &options)
    }
}
