//! What must hold for any bytes in any domain.

use std::fmt::Write;

use esql_runtime::domain::{BitStream, DomainId, Options, Output};
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{Bytes, CodePage, Result, Value};

/// Building and skipping give the same verdict and the same output, and that output parses back to the same tree.
pub fn check_domain(tree: &mut Tree, domain: DomainId, options: &Options, document: &[u8]) {
    let parse = |tree: &mut Tree, bytes: &[u8], code_page| {
        let bit_stream = BitStream { source: Bytes::from(bytes).into(), code_page };
        tree.parse(domain, bit_stream, options).expect("opening reads nothing")
    };
    let [built, skipped] = [(); 2].map(|()| parse(tree, document, None));
    let (fields, verdict) = (described(tree, built), tree.check_unread(skipped));
    assert_eq!(fields.is_ok(), verdict.is_ok(), "built: {fields:?}, skipped: {verdict:?}");
    let Ok(fields) = fields else { return };
    let written = match write(tree, built) {
        // A JSON number such as `1e99999` is refused rather than spelled out.
        Err(error) if error.chain().any(|level| level.text.contains("as plain digits")) => return,
        written => written.expect("what was parsed can be written"),
    };
    assert_eq!(written, write(tree, skipped).expect("what was skipped can be written"));
    let again = parse(tree, written.as_bytes(), Some(CodePage::UTF8));
    assert_eq!(fields, described(tree, again).expect(&written), "{written}");
}

fn write(tree: &mut Tree, body: NodeId) -> Result<String> {
    let mut bytes = Vec::new();
    let mut out = Output::new(&mut bytes, None, CodePage::UTF8);
    let outcome = tree.domain(body).parser()?.write(tree, body, &Options::default(), &mut out);
    out.finish(outcome)?;
    Ok(String::from_utf8(bytes).expect("the output is UTF-8"))
}

/// Every name and value under `top`. Runs of text are joined, as a dropped comment joins them.
fn described(tree: &mut Tree, top: NodeId) -> Result<String> {
    let (mut text, mut pending) = (String::new(), vec![(tree.first_child(top)?, "")]);
    while let Some((next, close)) = pending.pop() {
        let Some(field) = next else {
            text.push_str(close);
            continue;
        };
        let is_text = tree.domain(field).is_text_content(tree.kind(field));
        let first = tree.first_child(field)?;
        if !is_text {
            _ = write!(text, "({{{}}}{} ", tree.namespace(field), tree.local_name(field));
        }
        match tree.own_value(field) {
            Value::Null => {}
            Value::Character(value) => text.push_str(value),
            // JSON has one kind of number, so `1e0` may come back as an INTEGER.
            number @ (Value::Integer(_) | Value::Decimal(_) | Value::Float(_)) => {
                let float = esql_stdlib::cast(&mut Default::default(), number, esql_runtime::Type::Float);
                _ = write!(
                    text,
                    "{:?}",
                    float.ok().map(|float| if let Value::Float(float) = float { float + 0.0 } else { 0.0 })
                );
            }
            other => _ = write!(text, "{}", other.literal()),
        }
        pending.extend([(tree.next_sibling(field)?, close), (first, if is_text { "" } else { ")" })]);
    }
    Ok(text)
}
