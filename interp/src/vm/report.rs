//! The exception that THROW and LOG describe.

use esql_runtime::exception::SqlStatus;
use esql_runtime::{Exception, ExceptionKind, Result};

use super::paths::{integer, text};
use super::registers::Registers;
use crate::bytecode::ReportOp;

pub(super) fn user_exception(registers: &Registers, report: &ReportOp) -> Result<Box<Exception>> {
    let given = |clause| registers.optional(clause).filter(|value| !value.is_null());
    let number = given(report.number).map_or(Ok(2951), |number| integer(number, "a MESSAGE number"))?;
    let mut exception = Exception::new(ExceptionKind::User, number, "User generated exception");
    exception.severity = given(report.severity).map_or(Ok(1), |severity| integer(severity, "a SEVERITY"))?;
    if let Some(catalog) = given(report.catalog) {
        exception.catalog = text(catalog, "a CATALOG")?.to_string();
    }
    exception.inserts = report.values.iter().map(|&value| registers.get(value).detached()).collect();
    // The first four values are also the SQL indicators.
    let number =
        |place: usize| exception.inserts.get(place).and_then(|value| integer(value, "").ok()).unwrap_or_default();
    let text = |place: usize| {
        exception.inserts.get(place).and_then(|value| text(value, "").ok()).unwrap_or_default().to_string()
    };
    exception.sql = SqlStatus { code: number(0), state: text(1), native_error: number(2), text: text(3) };
    Ok(exception)
}
