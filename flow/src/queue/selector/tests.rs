//! Selectors against one header.

use super::*;

fn truth(selector: &str) -> Option<bool> {
    let properties = [
        ("region", Property::Text("O'Hare_1".into())),
        ("path", Property::Text(r"a\%".into())),
        ("amount", Property::Int(7)),
        ("rate", Property::Double(1.5)),
        ("urgent", Property::Boolean(true)),
    ];
    let header = Header {
        priority: 4,
        correlation_id: b"order-1\0\0".to_vec(),
        properties: properties.map(|(name, value)| (name.to_owned(), value)).into(),
        ..Header::default()
    };
    Selector::parse(selector).unwrap().0.1.truth(&header)
}

#[test]
fn selectors_have_three_values() {
    let all = |expected, selectors: &[&str]| selectors.iter().for_each(|it| assert_eq!(truth(it), expected, "{it}"));
    all(Some(true), &["", "urgent", "amount / 2 = 3", "amount * rate = 105e-1", "-amount + 1 < -5", "amount = 0x7"]);
    all(Some(true), &["region in ('x', 'O''Hare_1')", "region LIKE '%a%!__' ESCAPE '!'", "absent IS NULL"]);
    all(Some(true), &["absent = 1 OR amount NOT BETWEEN 8 AND 9", "JMSPriority = 4 AND JMSCorrelationID = 'order-1'"]);
    all(Some(false), &["amount = '7'", "amount <> '7'", "region LIKE 'O%e'", "absent = 1 AND FALSE", "region > 'A'"]);
    all(Some(true), &[r"path LIKE 'a\_'", r"path LIKE '!a\!%' ESCAPE '!'", r"path LIKE '_\\\%' ESCAPE '\'"]);
    all(Some(false), &[r"path LIKE 'a\\%'", "path LIKE 'a%%' ESCAPE '%'", "path LIKE 'a!%' ESCAPE '!'"]);
    all(None, &["absent = 1", "NOT absent = 1", "absent NOT IN ('a')", "absent NOT LIKE 'a'", "amount / 0 = 1"]);
}

#[test]
fn a_bad_selector_is_refused_with_its_place() {
    let fault = |selector: &str| Selector::parse(selector).err().unwrap().text;
    assert!(fault("a = AND").ends_with("expected a name or a value at character 5"));
    assert!(fault("a = 'b").contains("closing quote"));
    assert!(fault("a b").contains("an operator at character 3"));
    assert!(fault(&"(".repeat(100_000)).contains("nests more than 100"));
}
