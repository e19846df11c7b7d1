//! The JSON domain.

use chrono::NaiveDate;
use esql_runtime::domain::{BitStream, DomainId, JsonSettings, Options};
use esql_runtime::tree::{MAX_DEPTH, Tree};
use esql_runtime::{Bytes, CodePage, Decimal, Exception, Result, Value, field_type};

use crate::support::{build_all, find, parse, write};

/// Parses and writes, whole and on demand, which must agree with each other and with checking alone.
fn rewrite_with(settings: JsonSettings, text: impl AsRef<[u8]>) -> Result<String> {
    let mut tree = Tree::default();
    tree.json = settings;
    let [checked, streamed, built] = [(); 3].map(|()| parse(&mut tree, DomainId::JSON, &text));
    let written = build_all(&mut tree, built).and_then(|()| write(&mut tree, built));
    let fault = |error: &Exception| error.root_cause().input.as_ref().map(|place| place.offset);
    let outcome = written.as_ref().map_err(|error| fault(error));
    assert!(write(&mut tree, streamed).as_ref().map_err(|error| fault(error)) == outcome);
    assert_eq!(tree.check_unread(checked).map_err(|error| fault(&error)), outcome.map(drop));
    written
}

fn rewrite(text: impl AsRef<[u8]>) -> Result<String> {
    rewrite_with(JsonSettings::default(), text)
}

/// The text of an array that holds `value`.
fn spell(value: impl Into<Value>) -> Result<String> {
    let mut tree = Tree::default();
    let name = tree.plain_name("Data");
    let data = tree.new_loose(name, field_type::JSON_ARRAY, DomainId::JSON);
    tree.append_value(data, "ignored", value);
    write(&mut tree, data)
}

#[test]
fn documents_are_written_compactly() {
    for (text, written) in [
        (" {\r\n\t\"a\" : [ 1 , { } , [ ] , null ] , \"a\":true } \n", r#"{"a":[1,{},[],null],"a":true}"#),
        (r#"["a/b\/\u0041\u00f8\ud83d\ude00\u001f\b\f\n\r\t\"\\"]"#, r#"["a\/b\/Aø😀\u001f\b\f\n\r\t\"\\"]"#),
        (
            r#"{"":0,"a\"/":1,"é":2,"0123456789abcdef":"0123456789abcde/"}"#,
            r#"{"":0,"a\"\/":1,"é":2,"0123456789abcdef":"0123456789abcde\/"}"#,
        ),
        ("[-0,-0.0,19.50,1e3,1.5E-8,-9223372036854775808]", "[0,0.0,19.50,1000,0.000000015,-9223372036854775808]"),
        ("[9223372036854775808,12345678901234567.891]", "[9223372036854775808,12345678901234567.891]"),
        ("\u{FEFF}[false]", "[false]"),
        (" app.show ( [1] ) ; ", "app.show([1])"),
    ] {
        assert_eq!(rewrite(text).unwrap(), written);
    }
}

#[test]
fn numbers_take_the_type_that_holds_them() {
    let mut tree = Tree::default();
    let body = parse(&mut tree, DomainId::JSON, r#"{"a":9223372036854775807,"b":9223372036854775808,"c":-1.50}"#);
    let values = ["Data.a", "Data.b", "Data.c"].map(|path| {
        let field = find(&mut tree, body, path);
        tree.value(field).unwrap()
    });
    assert_eq!(values, [i64::MAX.into(), Decimal::from_parts(1 << 63, 0).into(), Decimal::new(-150, 2).into()]);
}

#[test]
fn settings_change_numbers_and_slashes() {
    let (mut settings, text) = (JsonSettings::default(), r#"[19.50,7,"/\/"]"#);
    for (name, value, written) in [
        ("numberPrecisionType", "double", r#"[19.5,7,"\/\/"]"#),
        ("allowScientificNotation", "true", r#"[1.95E+1,7,"\/\/"]"#),
        ("escapeMode", "preserveForwardSlashes", r#"[1.95E+1,7,"//"]"#),
    ] {
        settings.set(name, value).unwrap();
        assert_eq!(rewrite_with(settings, text).unwrap(), written);
    }
    assert!(settings.set("escapeMode", "loose").unwrap_err().contains("'strict' or 'preserveForwardSlashes'"));
    assert!(settings.set("escape", "strict").unwrap_err().contains("escapeMode"));
}

#[test]
fn names_that_were_written_before_are_written_right_again() {
    // More names than are remembered, of every length around the longest that is.
    let members: String = (0..600).map(|n| format!(r#""{n:0>0$}":{n},"#, n % 40)).collect();
    let mut tree = Tree::default();
    let body = parse(&mut tree, DomainId::JSON, format!(r#"{{{members}"a/b":{{"a/b":1}}}}"#));
    build_all(&mut tree, body).unwrap();
    for (preserves_slashes, name) in [(false, r"a\/b"), (true, "a/b"), (false, r"a\/b")] {
        tree.json.preserves_slashes = preserves_slashes;
        assert_eq!(write(&mut tree, body).unwrap(), format!(r#"{{{members}"{name}":{{"{name}":1}}}}"#));
    }
}

#[test]
fn other_types_are_strings() {
    let moment = NaiveDate::from_ymd_opt(2031, 4, 9).unwrap().and_hms_milli_opt(8, 5, 9, 250).unwrap();
    assert_eq!(spell(moment.date()).unwrap(), r#"["2031-04-09"]"#);
    assert_eq!(spell(Value::Time(moment.time())).unwrap(), r#"["08:05:09.250000"]"#);
    assert_eq!(spell(Value::Timestamp(moment)).unwrap(), r#"["2031-04-09T08:05:09.250"]"#);
    assert_eq!(spell(vec![0, 0xA1]).unwrap(), r#"["00a1"]"#);
    assert_eq!(spell(Value::Bit(vec![1, 0].into())).unwrap(), r#"["10"]"#);
    assert!(spell(f64::NAN).unwrap_err().root_cause().text.contains("no number"));
}

#[test]
fn a_fault_has_its_cause_and_place() {
    for (text, offset, words) in [
        (&b""[..], 0, "empty"),
        (b" 42", 1, "an object or an array"),
        (br#"{"a" 1}"#, 5, "expected ':' after the member's name, but found '1'"),
        (br#"{"a":12"#, 7, "ends before"),
        (br#"{"a":1,}"#, 7, "member's name"),
        (b"[1 2]", 3, "',' or ']'"),
        (b"[[01]]", 2, "not a JSON number"),
        (b"[1e9999999999]", 1, "out of range"),
        (b"[tru]", 1, "a JSON value"),
        (br#"["a\x"]"#, 3, "backslash"),
        (br#"["\ud800a"]"#, 2, "surrogate"),
        (b"[\"a\nb\"]", 3, "line break"),
        (b"{\"a\xFF\":1}", 3, "UTF-8"),
        (b"{} x", 3, "nothing more"),
        (b"f({}]", 4, "')'"),
    ] {
        let error = rewrite(text).unwrap_err();
        assert_eq!(error.chain().map(|level| level.number).collect::<Vec<_>>(), [5902, 5705, 5719]);
        let cause = error.root_cause();
        assert!(cause.text.contains(words), "{cause}");
        assert_eq!(cause.input.as_ref().unwrap().offset, offset, "{cause}");
    }
}

#[test]
fn what_stands_before_a_fault_can_be_read() {
    let mut tree = Tree::default();
    let body = parse(&mut tree, DomainId::JSON, r#"{"a":{"b":1,"c":?"#);
    let field = find(&mut tree, body, "Data.a.b");
    assert_eq!(tree.value(field).unwrap(), Value::Integer(1));
    assert!(tree.next_sibling(field).is_err());
}

#[test]
fn a_body_that_is_no_document_is_not_written() {
    for (name, words) in [("Data", "an object or an array"), ("data", "'data' has no place"), ("Padding", "no 'Data'")]
    {
        let mut tree = Tree::default();
        let body = tree.new_loose(DomainId::JSON.field_name(), field_type::NAME, DomainId::JSON);
        tree.append_value(body, name, "text");
        assert!(write(&mut tree, body).unwrap_err().root_cause().text.contains(words));
    }
}

#[test]
fn nesting_has_a_limit() {
    let nested = |depth| "[ ".repeat(depth) + &"]".repeat(depth);
    assert_eq!(rewrite(nested(MAX_DEPTH)).unwrap().len(), 2 * MAX_DEPTH);
    for depth in [MAX_DEPTH + 1, 100_000] {
        assert!(rewrite(nested(depth)).unwrap_err().root_cause().text.contains("1000 deep"));
    }
}

#[test]
fn code_pages_are_detected_or_given() {
    for (ccsid, mark, is_given) in [(1201, "", false), (1202, "\u{FEFF}", false), (1234, "", false), (1047, "", true)] {
        let (page, mut bytes, mut tree) = (CodePage::new(ccsid, 0).unwrap(), Vec::new(), Tree::default());
        page.encode(&format!(r#"{mark}{{"s":["ø"]}}"#), &mut bytes).unwrap();
        let bit_stream = BitStream { source: Bytes::from(bytes).into(), code_page: is_given.then_some(page) };
        let body = tree.parse(DomainId::JSON, bit_stream, &Options::default()).unwrap();
        assert_eq!(write(&mut tree, body).unwrap(), r#"{"s":["ø"]}"#, "{ccsid}");
    }
}

#[test]
fn windows_may_end_anywhere() {
    let record = r#"{"name":"é\n😀","n":[-12.50,1234567,true,null],"o":{}},"#;
    let long = "é".repeat(200_000);
    // Each shift moves the end of the first window to another byte of a record.
    for shift in (0..record.len()).step_by(5) {
        let text = format!(r#"[["{}"],[{}"{long}"]]"#, "x".repeat(shift), record.repeat(12_000));
        assert!(rewrite(format!("{text}{}", " ".repeat(150_000))).unwrap() == text);
    }
}
