use super::*;

fn page(ccsid: i64) -> CodePage {
    CodePage::new(ccsid, 0).unwrap()
}

fn encoded(page: CodePage, text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    page.encode(text, &mut bytes).unwrap();
    bytes
}

#[test]
fn known_text_converts_both_ways() {
    let cases: [(i64, i64, &str, &[u8]); 13] = [
        (0, 0, "Ærø", b"\xC3\x86r\xC3\xB8"),
        (819, 0, "Ærø\u{80}", b"\xC6r\xF8\x80"),
        (1252, 0, "€", b"\x80"),
        (5348, 0, "€", b"\x80"),
        (850, 0, "é", b"\x82"),
        (37, 0, "Ok[1]!", b"\xD6\x92\xBA\xF1\xBB\x5A"),
        (500, 0, "Ok[1]!", b"\xD6\x92\x4A\xF1\x5A\x4F"),
        (1047, 0, "[\n", b"\xAD\x25"),
        (1141, 0, "€ä", b"\x9F\xC0"),
        (1200, 0, "Ωk", b"\x03\xA9\x00\x6B"),
        (1200, 546, "Ωk", b"\xA9\x03\x6B\x00"),
        (1232, 0, "😀", b"\x00\x01\xF6\x00"),
        (943, 0, "日本", b"\x93\xFA\x96\x7B"),
    ];
    for (ccsid, encoding, text, bytes) in cases {
        let page = CodePage::new(ccsid, encoding).unwrap();
        assert_eq!(encoded(page, text), bytes, "{ccsid}");
        assert_eq!(page.decode(bytes).unwrap().as_str(), text, "{ccsid}");
    }
}

#[test]
fn every_assigned_byte_of_a_single_byte_page_returns() {
    for (ccsid, table) in tables::PAGES {
        std::assert_matches!(table.chars().count(), 128 | 256, "{ccsid}");
        let page = page(ccsid.into());
        let assigned: Vec<u8> = (0..=255).filter(|&byte| page.decode(&[byte]).is_ok()).collect();
        assert!(assigned.len() >= 128);
        assert_eq!(encoded(page, &page.decode(&assigned).unwrap()), assigned, "{ccsid}");
    }
}

#[test]
fn chunks_may_end_anywhere() {
    for ccsid in [1208, 1201, 1202, 1232, 1234, 5488] {
        let text = "aé日😀z".repeat(200);
        let bytes = encoded(page(ccsid), &text);
        for size in [1, 2, 3, 5, 7, 4096] {
            let (mut decoder, mut out) = (page(ccsid).decoder(), Vec::new());
            bytes.chunks(size).for_each(|chunk| decoder.push(chunk, false, &mut out).unwrap());
            decoder.push(&[], true, &mut out).unwrap();
            assert_eq!(out, text.as_bytes(), "{ccsid} in chunks of {size}");
        }
    }
}

#[test]
fn a_fault_names_the_bytes_and_their_offset() {
    let fault = |ccsid, bytes: &[u8]| page(ccsid).decode(bytes).unwrap_err().text;
    assert_eq!(fault(1208, b"ab\xFF"), "an invalid character for CCSID 1208, X'ff', is at byte offset 2");
    assert_eq!(fault(1200, b"\0a\0"), "an incomplete character for CCSID 1200, X'00', is at byte offset 2");
    assert_eq!(fault(1200, b"\0a\xD8\0\0a"), "an invalid character for CCSID 1200, X'd800', is at byte offset 2");
    assert_eq!(fault(943, b"a\x93"), "an invalid character for CCSID 943, X'93', is at byte offset 1");
    assert!(fault(367, b"a line of twenty long\xE9").ends_with("X'e9', is at byte offset 21"));
}

#[test]
fn a_missing_character_is_never_replaced() {
    for ccsid in [819, 37, 943] {
        let mut out = b"kept".to_vec();
        let error = page(ccsid).encode("a line of twenty long€", &mut out).unwrap_err();
        assert_eq!(error.text, format!("CCSID {ccsid} lacks the character '€' (U+20AC), at offset 21"));
        assert_eq!(out, b"kept");
    }
}

#[test]
fn unknown_pages_throw() {
    assert!([-1, 4242, 1208 + 65536].iter().all(|&ccsid| CodePage::new(ccsid, 0).is_err()));
    assert!(CodePage::detect_xml(b"<?xml version='1.0' encoding='Klingon'?><a/>").is_err());
}

#[test]
fn xml_tells_its_own_page() {
    let cases = [
        (819, "ISO-8859-1"),
        (1252, "windows-1252"),
        (1141, "IBM01141"),
        (1202, "UTF-16"),
        (1232, "UTF-32"),
        (1208, "UTF-16"),
    ];
    for (ccsid, label) in cases {
        let bytes = encoded(page(ccsid), &format!("<?xml version=\"1.0\" encoding = '{label}'?><é/>"));
        assert_eq!(CodePage::detect_xml(&bytes).unwrap().ccsid(), ccsid);
    }
    assert!(CodePage::detect_xml(b"<a encoding='IBM037'/>").unwrap().is_utf8());
}

#[test]
fn unicode_is_told_with_or_without_a_byte_order_mark() {
    for page in [1208, 1201, 1202, 1232, 1234].map(page) {
        for mark in ["", "\u{FEFF}"] {
            let bytes = encoded(page, &format!("{mark}[1]"));
            assert_eq!(CodePage::detect_json(&bytes), page);
            assert_eq!(page.byte_order_mark_len(&bytes), encoded(page, mark).len());
        }
    }
    assert_eq!(page(1200).with_byte_order_of(b"\xFF\xFE<\0").ccsid(), 1202);
}
