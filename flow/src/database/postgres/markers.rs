//! From ODBC's `?` to PostgreSQL's `$1`.

/// The statement, and how many markers it has. `??` is the operator `?`, and `{call p(?)}` loses its braces.
pub(super) fn numbered(sql: &str) -> (String, usize) {
    let mut rest = sql.trim().strip_circumfix('{', '}').unwrap_or(sql);
    let (mut numbered, mut count) = (String::with_capacity(sql.len()), 0);
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest));
        match token {
            "?" => {
                count += 1;
                numbered.push_str(&format!(" ${count} "));
            }
            "??" => numbered.push('?'),
            _ => numbered.push_str(token),
        }
        rest = after;
    }
    (numbered, count)
}

/// A string, a quoted name and a comment are each one token. One that is never closed runs to the end.
fn token_length(sql: &str) -> usize {
    let through = |start: usize, end: &str| sql[start..].find(end).map_or(sql.len(), |at| start + at + end.len());
    let word_end = |start: usize, more: &[char]| {
        let is_part = |c: char| c.is_alphanumeric() || more.contains(&c);
        sql[start..].find(|c| !is_part(c)).map_or(sql.len(), |at| start + at)
    };
    match sql.as_bytes() {
        [b'?', b'?', ..] => 2,
        [b'\'' | b'"', ..] => through(1, &sql[..1]),
        [b'E' | b'e', b'\'', ..] => escaped_string_length(sql.as_bytes()),
        [b'-', b'-', ..] => through(2, "\n"),
        [b'/', b'*', ..] => through(2, "*/"),
        [b'$', ..] => match word_end(1, &['_']) {
            tag if sql[tag..].starts_with('$') => through(tag + 1, &sql[..=tag]),
            tag => tag,
        },
        _ => word_end(0, &['_', '$']).max(sql.ceil_char_boundary(1)),
    }
}

fn escaped_string_length(sql: &[u8]) -> usize {
    let mut at = 2;
    loop {
        at += match sql.get(at..).unwrap_or_default() {
            [] => return sql.len(),
            [b'\\', ..] | [b'\'', b'\'', ..] => 2,
            [b'\'', ..] => return at + 1,
            _ => 1,
        };
    }
}

#[test]
fn only_markers_outside_quotes_and_comments_are_numbered() {
    let quiet = r#"'?''?' "?" E'\'?' $$?$$ $é$ $$? $é$ /* ? */ a$b$ -- ?"#;
    assert_eq!(numbered(&format!("?{quiet}\n?,a ?? b")), (format!(" $1 {quiet}\n $2 ,a ? b"), 2));
    assert_eq!(numbered(" {call p(?)}"), ("call p( $1 )".into(), 1));
    assert_eq!(numbered("€ E'?\\").1, 0);
}
