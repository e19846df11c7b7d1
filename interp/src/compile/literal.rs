//! Literals and type names.

use esql_grammar::Span;
use esql_grammar::ast::{self, DataType, DeclaredType, Literal};
use esql_runtime::value::{IntervalField, Qualifier};
use esql_runtime::{Type, Value};
use esql_stdlib::{interval_literal, typed_literal};

use super::{Compiler, Compiling, Typed};

impl Compiler<'_> {
    pub(super) fn literal(&mut self, literal: &Literal, span: Span) -> Compiling<Typed> {
        let value = match literal {
            Literal::Null | Literal::Unknown => Ok(Value::Null),
            Literal::Boolean(truth) => Ok((*truth).into()),
            Literal::Integer(integer) => Ok((*integer).into()),
            Literal::String(text) => Ok(text.as_str().into()),
            Literal::Blob(bytes) => Ok(bytes.clone().into()),
            Literal::Bit(bits) => Ok(Value::Bit(bits.iter().map(|&bit| u8::from(bit)).collect::<Vec<_>>().into())),
            Literal::Decimal(text) => typed_literal(Type::Decimal, text),
            Literal::Float(text) => typed_literal(Type::Float, text).or_else(|_| typed_literal(Type::Decimal, text)),
            Literal::Datetime(data_type, text) => typed_literal(runtime_type(*data_type).unwrap_or(Type::Date), text),
            Literal::Interval { negative, text, qualifier } => {
                interval_literal(*negative, text, runtime_qualifier(*qualifier))
            }
        };
        match value {
            Ok(value) => Ok(self.constant(value)),
            Err(exception) => Err(self.error(span, "bad-literal", &exception.root_cause().text)),
        }
    }
}

/// `None` for ROW and REFERENCE.
pub fn runtime_type(data_type: DataType) -> Option<Type> {
    Some(match data_type {
        DataType::Boolean => Type::Boolean,
        DataType::Integer => Type::Integer,
        DataType::Float => Type::Float,
        DataType::Decimal(_) => Type::Decimal,
        DataType::Character => Type::Character,
        DataType::Blob => Type::Blob,
        DataType::Bit => Type::Bit,
        DataType::Date => Type::Date,
        DataType::Time => Type::Time,
        DataType::Timestamp => Type::Timestamp,
        DataType::GmtTime => Type::GmtTime,
        DataType::GmtTimestamp => Type::GmtTimestamp,
        DataType::Interval(_) => Type::Interval,
        DataType::Row | DataType::Reference => return None,
    })
}

pub(super) fn data_type(declared: DeclaredType) -> DataType {
    match declared {
        DeclaredType::Variable(data_type) | DeclaredType::Constant(data_type) => data_type,
        DeclaredType::Namespace | DeclaredType::Name => DataType::Character,
    }
}

pub(super) fn scalar_type(declared: DeclaredType) -> Option<Type> {
    runtime_type(data_type(declared))
}

pub(super) fn runtime_qualifier(qualifier: ast::Qualifier) -> Qualifier {
    let field = |field| match field {
        ast::IntervalField::Year => IntervalField::Year,
        ast::IntervalField::Month => IntervalField::Month,
        ast::IntervalField::Day => IntervalField::Day,
        ast::IntervalField::Hour => IntervalField::Hour,
        ast::IntervalField::Minute => IntervalField::Minute,
        ast::IntervalField::Second => IntervalField::Second,
    };
    Qualifier { first: field(qualifier.first), last: field(qualifier.last) }
}
