//! Literals and data types. A literal whose value needs the runtime keeps its text.

use super::Builder;
use crate::ast::{DataType, IntervalField, Literal, Qualifier, Span};

impl Builder<'_> {
    /// The text inside the quotes. A line break is `\n` however the file spells it.
    pub fn unquote(&self, span: Span) -> String {
        let text = self.text(span);
        let (quote, inner) = (&text[..1], &text[1..text.len() - 1]);
        if inner.bytes().any(|byte| matches!(byte, b'\'' | b'"' | b'\r')) {
            inner.replace(&quote.repeat(2), quote).replace("\r\n", "\n")
        } else {
            inner.to_owned()
        }
    }

    pub fn number(&mut self, span: Span) -> Literal {
        let text = self.text(span);
        if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
            let bits = u64::from_str_radix(digits, 16).unwrap_or_else(|_| {
                self.fail(span, "this number does not fit the 64 bits of an INTEGER");
                0
            });
            Literal::Integer(bits.cast_signed())
        } else if let Ok(value) = text.parse() {
            Literal::Integer(value)
        } else if text.contains(['e', 'E']) {
            Literal::Float(text.to_owned())
        } else {
            Literal::Decimal(text.to_owned())
        }
    }

    pub fn count(&mut self, span: Span) -> u32 {
        self.text(span).parse().unwrap_or_else(|_| {
            self.fail(span, "a small whole number is needed here");
            1
        })
    }

    pub fn blob(&mut self, span: Span) -> Literal {
        let digits = self.digits(span, 16, "a BLOB literal holds only hexadecimal digits");
        let (pairs, odd) = digits.as_chunks();
        if !odd.is_empty() {
            self.fail(span, "a BLOB literal needs an even number of digits");
        }
        Literal::Blob(pairs.iter().map(|[high, low]| high << 4 | low).collect())
    }

    pub fn bits(&mut self, span: Span) -> Literal {
        Literal::Bit(self.digits(span, 2, "a BIT literal holds only 0 and 1").iter().map(|bit| *bit == 1).collect())
    }

    fn digits(&mut self, span: Span, radix: u32, complaint: &str) -> Vec<u8> {
        let inner = self.text(Span::new(span.start + 2, span.end - 1));
        let digits: Option<_> = inner.chars().map(|digit| digit.to_digit(radix).map(|value| value as u8)).collect();
        digits.unwrap_or_else(|| {
            self.fail(span, complaint);
            Vec::new()
        })
    }

    pub fn typed_literal(&mut self, (data_type, span): (DataType, Span), text: String) -> Literal {
        match data_type {
            DataType::Decimal(_) => Literal::Decimal(text),
            DataType::Date | DataType::Time | DataType::Timestamp | DataType::GmtTime | DataType::GmtTimestamp => {
                Literal::Datetime(data_type, text)
            }
            _ => {
                let name = self.text(span).to_ascii_uppercase();
                self.fail(span, format!("a literal cannot start with {name}; use `CAST('...' AS {name})`"));
                Literal::Null
            }
        }
    }

    pub fn qualifier(&mut self, first: IntervalField, last: Option<IntervalField>, span: Span) -> Qualifier {
        if last.is_some_and(|last| last <= first) {
            self.fail(span, "an interval runs from a larger field to a smaller one");
        } else if last.is_some_and(|last| first <= IntervalField::Month && last > IntervalField::Month) {
            self.fail(span, "an interval cannot mix years or months with days or times");
        }
        Qualifier { first, last: last.unwrap_or(first) }
    }

    pub fn sized_decimal(
        &mut self,
        (data_type, span): (DataType, Span),
        precision: u32,
        scale: Option<u32>,
    ) -> DataType {
        if data_type != DataType::Decimal(None) {
            self.fail(span, "only DECIMAL takes a size");
        }
        DataType::Decimal(Some((precision, scale.unwrap_or(0))))
    }
}
