//! Writing a name into SQL, where it stays a name whatever it holds.

use esql_runtime::{Exception, Result};

use crate::bytecode::NameKind;

/// An ordinary name is written as it is, so that the database folds its case as it does for IBM. Any other is quoted.
pub(crate) fn write_name(sql: &mut String, kind: NameKind, name: &str) -> Result<()> {
    if name.is_empty() && kind == NameKind::Schema {
        return Ok(());
    }
    // Some databases read a backslash before a quote as an escape.
    if name.is_empty() || name.contains(|c: char| c.is_control() || c == '\\') {
        let text = format!("{name:?} cannot be the name of a schema, a table or a column");
        return Err(Exception::recoverable(2328, text).with_state("S42602"));
    }
    let is_safe = |part: &str| is_ordinary(part) || is_quoted(part);
    if is_safe(name) || kind != NameKind::Column && name.split('.').all(is_safe) {
        sql.push_str(name);
    } else {
        sql.extend(["\"", &name.replace('"', "\"\""), "\""]);
    }
    if kind == NameKind::Schema {
        sql.push('.');
    }
    Ok(())
}

/// ONLY and LATERAL can stand before a table's name, so they would make its alias the table.
fn is_ordinary(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '$'))
        && !["ONLY", "LATERAL"].iter().any(|keyword| keyword.eq_ignore_ascii_case(name))
}

fn is_quoted(name: &str) -> bool {
    let inside = name.strip_circumfix('"', '"');
    inside.is_some_and(|inside| !inside.is_empty() && !inside.contains('"'))
}
