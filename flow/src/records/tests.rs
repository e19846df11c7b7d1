//! Cutting inputs into records.

use super::*;

/// Gives a byte at a time, as a slow pipe may.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(&mut buffer[..1])
    }
}

fn open<R: Read>(reader: R, framing: &Framing, domain: DomainId, ccsid: Option<i64>) -> Records<R> {
    let code_page = ccsid.map(|ccsid| CodePage::new(ccsid, 0).unwrap());
    Records::open(reader, framing, Some(domain), code_page, Options::default()).unwrap()
}

fn texts(records: Records<impl Read>) -> Vec<String> {
    let code_page = records.format.code_page;
    records.map(|record| code_page.decode(&record.unwrap().bytes()).unwrap().to_string()).collect()
}

fn encoded(text: &str, ccsid: i64) -> Vec<u8> {
    let mut bytes = Vec::new();
    CodePage::new(ccsid, 0).unwrap().encode(text, &mut bytes).unwrap();
    bytes
}

/// The records are the same however the bytes arrive.
fn cut(bytes: &[u8], framing: &Framing, domain: DomainId, ccsid: Option<i64>) -> Vec<String> {
    let at_once = texts(open(bytes, framing, domain, ccsid));
    assert_eq!(at_once, texts(open(Trickle(bytes), framing, domain, ccsid)));
    at_once
}

#[test]
fn lines_end_in_their_own_code_page() {
    // U+0A0A and U+0100 U+0A00 hold the bytes of a line feed.
    let line = "[\"\u{A0A}\u{100}\u{A00}\u{100}\u{85}\"]";
    for ccsid in [1208, 1201, 1202, 1232, 1234] {
        let bytes = encoded(&format!("\u{FEFF}{line}\r\n \n\n{{}}"), ccsid);
        assert_eq!(cut(&bytes, &Framing::Lines, DomainId::JSON, None), [line, "{}"]);
        assert_eq!(cut(&bytes, &Framing::Lines, DomainId::BLOB, None), [line, " ", "", "{}"]);
    }
    for ccsid in [37, 500, 1047] {
        let bytes = encoded("a\r\nb\u{85}c\n", ccsid);
        assert_eq!(cut(&bytes, &Framing::Lines, DomainId::BLOB, Some(ccsid)), ["a", "b", "c"]);
    }
}

#[test]
fn parsed_documents_end_where_their_syntax_says() {
    let xml = [
        r#"<?xml version="1.0"?><!-- <a> --><a x='>/' y="/>"><a/><a>]]</a><![CDATA[</a>]]]><?p </a> ??></a >"#,
        "<b/>",
        r#"<!DOCTYPE a [<!ENTITY e "<a>]>"><!-- ' -->]><a>é</a>"#,
        "<a><unclosed></a>",
        "<a>cut short",
        r#"<?xml version="1.0"?><c></c>"#,
    ];
    let json = [r#"{"a":"}\"\\","b":[[],{}]}"#, "[]", "call({})", r#"{"cut":1"#, "[\n\"é\"\n]", r#"{"a":"#];
    for ccsid in [1208, 1202, 1232, 37] {
        for (domain, documents) in [(DomainId::XMLNSC, xml), (DomainId::JSON, json)] {
            for between in ["", "\r\n "] {
                let found = cut(&encoded(&documents.join(between), ccsid), &Framing::Parsed, domain, Some(ccsid));
                assert_eq!(found.iter().map(|text| text.trim_end()).collect::<Vec<_>>(), documents);
            }
        }
    }
    for ccsid in [1208, 1202] {
        let joined = encoded(&"\u{FEFF}<?xml version='1.0'?><a/>\r\n".repeat(2), ccsid);
        assert_eq!(cut(&joined, &Framing::Parsed, DomainId::XMLNSC, None), ["<?xml version='1.0'?><a/>"; 2]);
    }
    let commented = b"<a/><!--x-->\n<?xml version='1.0'?><b/>\n<!--y-->\n";
    assert_eq!(cut(commented, &Framing::Parsed, DomainId::XMLNS, None), ["<a/>", "<?xml version='1.0'?><b/>"]);
    // The second byte of this character is a backslash.
    assert_eq!(cut(&encoded(r#"["表"][]"#, 943), &Framing::Parsed, DomainId::JSON, Some(943)), [r#"["表"]"#, "[]"]);
}

#[test]
fn only_an_infix_delimiter_has_a_record_after_it() {
    let blob = |bytes: &[u8], framing: Result<Framing, String>| cut(bytes, &framing.unwrap(), DomainId::BLOB, None);
    assert_eq!(blob(b"a|;|;b||;", Framing::delimited("7c3B", false)), ["a", "", "b|"]);
    assert_eq!(blob(b"a|;|;b||;", Framing::delimited("7c3B", true)), ["a", "", "b|", ""]);
    assert_eq!(blob(b"a|b", Framing::delimited("7C", true)), ["a", "b"]);
    assert_eq!(blob(b"abcdefg", "fixed:3".parse()), ["abc", "def", "g"]);
    assert!(blob(b"", Framing::delimited("7C", true)).is_empty());
}

#[test]
fn a_record_knows_its_place_and_its_delimiter() {
    let places = |framing| {
        let place = |record: Record| {
            (record.number, record.offset, record.start.line, record.start.column, record.delimiter().len())
        };
        let bytes = "\u{FEFF}[]\r\n\n[\"é\"] {}\n".as_bytes();
        open(bytes, &framing, DomainId::JSON, None).flatten().map(place).collect::<Vec<_>>()
    };
    assert_eq!(places(Framing::Lines), [(1, 3, 1, 1, 2), (3, 8, 3, 1, 1)]);
    assert_eq!(places(Framing::Parsed), [(1, 3, 1, 1, 0), (2, 8, 3, 1, 0), (3, 15, 3, 7, 0)]);
}

#[test]
fn records_that_are_kept_survive_later_reads() {
    let lines: Vec<_> = (0..40_usize).map(|number| number.to_string().repeat(number.pow(3) * 5)).collect();
    let text = lines.join("\n");
    let kept: Vec<_> = open(text.as_bytes(), &Framing::Lines, DomainId::BLOB, None).flatten().collect();
    assert!(kept.iter().map(|record| record.bytes().to_vec()).eq(lines.iter().map(|line| line.as_bytes())));
    assert!(texts(open(text.as_bytes(), &Framing::Lines, DomainId::BLOB, None)) == lines);
}
