//! The XMLNSC, XMLNS and XML domains.

use esql_runtime::domain::{BitStream, DomainId, Options, Output};
use esql_runtime::field_type::{self, xml, xmlnsc};
use esql_runtime::names::Name;
use esql_runtime::source::Source;
use esql_runtime::tree::{Filter, MAX_DEPTH, NodeId, Tree};
use esql_runtime::value::{IntervalField, Qualifier};
use esql_runtime::{CodePage, Decimal, Exception, Interval, Result, Value, options};
use fastrand::Rng;

use crate::support::{build_all, find, parse, write};

/// Writes a document from its tree, from its bytes and after skipping it, and checks that the three agree.
fn rewritten(domain: DomainId, document: &[u8], options: &Options) -> Result<String> {
    let tree = &mut Tree::default();
    let source = Source::from_reader(document).unwrap();
    let [built, skipped, copied] =
        [(); 3].map(|()| tree.parse(domain, BitStream { source: source.clone(), code_page: None }, options).unwrap());
    let built = build_all(tree, built).and_then(|()| write(tree, built));
    let skipped = tree.check_unread(skipped).and_then(|()| write(tree, skipped));
    let copied = write_copy(tree, copied);
    let summary = |outcome: &Result<String>| outcome.clone().map_err(|error| cause(&error));
    assert!(summary(&built) == summary(&skipped), "{:.300?} {:.300?}", summary(&built), summary(&skipped));
    assert!(summary(&built) == summary(&copied), "{:.300?} {:.300?}", summary(&built), summary(&copied));
    built
}

/// A copy of an element shares its bytes, so XMLNSC writes it from those.
fn write_copy(tree: &mut Tree, body: NodeId) -> Result<String> {
    let (copy, mut at) = (tree.new_root(tree.domain(body)), tree.first_child(body)?);
    while let Some(child) = at {
        let target = tree.append(copy, tree.name(child), tree.kind(child));
        tree.copy(target, child)?;
        at = tree.next_sibling(child)?;
    }
    write(tree, copy)
}

fn compact(document: impl AsRef<[u8]>) -> Result<String> {
    rewritten(DomainId::XMLNSC, document.as_ref(), &Options::default())
}

fn cause(error: &Exception) -> String {
    let cause = error.root_cause();
    let place = cause.input.as_ref().map(|place| format!("{}:{} ", place.line, place.column));
    place.unwrap_or_default() + &cause.text
}

#[test]
fn xmlnsc_drops_layout_and_keeps_values() {
    for (document, expected) in [
        ("<a/>", "<a/>"),
        (
            "\u{FEFF}<?xml version='1.0' standalone='no' ?>\r\n<a ></a >\n",
            r#"<?xml version="1.0" standalone="no"?><a/>"#,
        ),
        ("<a>x<b> y </b><!--c--><?p q?>z<c></c><d><!--c--></d></a><!--e-->", "<a><b> y </b><c/><d/></a>"),
        (
            "<a><b\nx = '1'  y=\"'\" /><b>\"&#65;&#x20AC;&lt;></b></a>",
            "<a><b x='1' y=\"&apos;\"/><b>&quot;A€&lt;&gt;</b></a>",
        ),
        ("<a><b x='1\r\n\t2&#9;&#10;'>1\r\n2\r3&#13;</b></a>", "<a><b x='1  2&#x9;&#xA;'>1\n2\n3&#xD;</b></a>"),
        ("<a><b><![CDATA[<&]]></b><c>x<![CDATA[<]]><!---->y</c></a>", "<a><b><![CDATA[<&]]></b><c>x&lt;y</c></a>"),
        ("<a><b><![CDATA[]]></b><é ü='😀'>]]</é></a>", "<a><b><![CDATA[]]></b><é ü='😀'>]]</é></a>"),
        (
            "<a xmlns='u'><p:b xmlns:p='v' p:x='1' xml:lang='en'><c/><c xmlns=''/></p:b ></a>",
            r#"<a xmlns="u"><p:b xmlns:p="v" p:x='1' xml:lang='en'><c/><c xmlns=""/></p:b></a>"#,
        ),
        (r#"<a xmlns:p="u" xmlns:q="u"><p:b><p:c/></p:b></a>"#, r#"<a xmlns:p="u" xmlns:q="u"><q:b><q:c/></q:b></a>"#),
        ("<!DOCTYPE a SYSTEM 'absent.dtd'><a/>", "<a/>"),
    ] {
        assert_eq!(compact(document).unwrap(), expected);
    }
}

#[test]
fn xmlns_keeps_everything() {
    let document = "<?xml version=\"1.0\"?>\n<!DOCTYPE a PUBLIC \"p\" \"s\" [<!ELEMENT a ANY>]><!--c-->\n\
        <a xmlns:p=\"u\" p:x=\"1\">t<b>u<![CDATA[<]]></b> <?p q?><c/></a>\n";
    for domain in [DomainId::XMLNS, DomainId::XML] {
        assert_eq!(rewritten(domain, document.as_bytes(), &Options::default()).unwrap(), document);
        let tree = &mut Tree::default();
        let body = parse(tree, domain, "<a><b>u<![CDATA[<]]></b></a>");
        let element = find(tree, body, "a.b");
        assert_eq!(tree.value(element).unwrap(), "u<".into());
    }
    assert_eq!(rewritten(DomainId::XML, b"<p:a/>", &Options::default()).unwrap(), "<p:a/>");
}

#[test]
fn options_retain_more() {
    let document = b"<!--0--><a>x<b>1<!--c-->2</b><?p q?><![CDATA[y]]></a>";
    for (bits, expected) in [
        (options::MIXED_CONTENT_RETAIN_ALL, "<a>x<b>12</b><![CDATA[y]]></a>"),
        (options::COMMENTS_RETAIN_ALL, "<!--0--><a><b>12<!--c--></b></a>"),
        (options::PROCESSING_INSTRUCTIONS_RETAIN_ALL, "<a><b>12</b><?p q?></a>"),
    ] {
        assert_eq!(rewritten(DomainId::XMLNSC, document, &Options { bits, ..Options::default() }).unwrap(), expected);
    }
}

#[test]
fn an_opaque_element_is_checked_and_kept_as_text() {
    let options = Options { opaque_elements: vec!["//o".into(), "//{u}p".into()], ..Options::default() };
    let opaque = format!("<o x = '1'> {}</o><p xmlns='u'></p>", "<o><b></b> </o>".repeat(80_000));
    let written = rewritten(DomainId::XMLNSC, format!("<a> {opaque} <p></p></a>").as_bytes(), &options);
    assert!(written.unwrap() == format!("<a>{opaque}<p/></a>"));
    assert_eq!(
        cause(&rewritten(DomainId::XMLNSC, b"<a><o><b></o></a>", &options).unwrap_err()),
        "1:10 </o> closes <b>"
    );
}

#[test]
fn a_fault_is_named_and_placed() {
    for (document, expected) in [
        (&b""[..], "1:1 expected the root element, but the message ends"),
        (b"not XML", "1:1 expected the root element, but found 'n'"),
        (b"<a>\n<b></c></a>", "2:4 </c> closes <b>"),
        (b"<a><b/></ab>", "1:8 </ab> closes <a>"),
        (b"<a><b/>", "1:8 the message ends before <a> is closed"),
        (b"<a/>x", "1:5 only comments and processing instructions may follow"),
        (b"<a/><a/>", "1:5 only comments and processing instructions may follow"),
        (b"<a><b/><1/></a>", "1:9 expected a name, but found '1'"),
        (b"<a><b/>]]></a>", "1:10 ']]>' must be written"),
        (b"<a><b/>\x01</a>", "1:8 XML does not allow the character U+0001"),
        (b"<a><b>\xEF\xBF\xBE</b></a>", "1:7 XML does not allow the character U+FFFE"),
        (b"<a><b>&#0;</b></a>", "1:7 XML does not allow the character &#0;"),
        (b"<a><b>\xE9t</b></a>", "1:7 the byte 0xE9 is not UTF-8"),
        (b"<a><b>\xC0\xBC</b></a>", "1:7 the byte 0xC0 is not UTF-8"),
        (b"<a><b>&nbsp;</b></a>", "1:7 the entity &nbsp; is not declared"),
        (b"<a><b>x & y</b></a>", "1:10 '&' must be written &amp;"),
        (b"<a><b x='<'/></a>", "1:10 '<' must be written &lt;"),
        (b"<a><b x='1'y='2'/></a>", "1:12 expected a space"),
        (b"<a><b x='1' x='2'/></a>", "1:16 the attribute x is given twice"),
        (b"<a xmlns:p='u'><b xmlns:q='u' p:x='' q:x=''/></a>", "1:43 the attribute q:x is given twice"),
        (b"<a><b xmlns:p='u'/><p:b/></a>", "1:21 the prefix of p:b is not declared"),
        (b"<a><b xmlns:p=''/></a>", "1:16 a prefix cannot be declared with an empty namespace"),
        (b"<a><b/><!-- -- --></a>", "1:13 '--' in a comment"),
        (b" <?xml version='1.0'?><a/>", "1:2 an XML declaration must"),
        (b"<!DOCTYPE a [<!ENTITY e '<b>'>]><a>&e;</b></a>", "1:36 in the entity e: expected an end tag"),
        (b"<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>", "1:36 in the entity e: the entity e refers to itself"),
        (b"<!DOCTYPE a [<!ENTITY e SYSTEM 'e.xml'>]><a>&e;</a>", "1:45 &e; is an external entity"),
    ] {
        let error = compact(document).unwrap_err();
        assert!(cause(&error).starts_with(expected), "{}, not {expected}", cause(&error));
        assert_eq!(error.chain().map(|level| level.number).collect::<Vec<_>>(), [5009, 5004]);
    }
}

#[test]
fn a_fault_is_thrown_only_when_it_is_reached() {
    let tree = &mut Tree::default();
    let body = parse(tree, DomainId::XMLNSC, "<a><b>1</b><c>2</oops></a>");
    let sound = find(tree, body, "a.b");
    assert_eq!(tree.value(sound).unwrap(), "1".into());
    assert_eq!(cause(&tree.next_sibling(sound).unwrap_err()), "1:16 </oops> closes <c>");
}

#[test]
fn a_search_that_passes_pages_meets_only_the_faults_before_its_match() {
    let (tree, records) = (&mut Tree::default(), "<r><b/></r><r><![CDATA[x]]></r>".repeat(5000));
    let body = parse(tree, DomainId::XMLNSC, format!("<a>{records}<end><b>1</b></oops></a>"));
    let (root, sound) = (find(tree, body, "a"), find(tree, body, "a.end.b"));
    assert_eq!(tree.value(sound).unwrap(), "1".into());
    let cdata = Filter::ANY.of_kind(xmlnsc::CDATA_FIELD);
    assert!(tree.nth_child(root, &cdata, 5000).unwrap().is_some());
    assert!(cause(&tree.nth_child(root, &cdata, 5001).unwrap_err()).ends_with("</oops> closes <end>"));
}

#[test]
fn declarations_after_an_unread_parameter_entity_apply_only_if_standalone() {
    let document = "<!DOCTYPE a [<!ENTITY % p SYSTEM 'p.ent'>%p;<!ATTLIST a x CDATA '1'>]><a/>";
    assert_eq!(compact(document).unwrap(), "<a/>");
    assert!(compact(format!("<?xml version='1.0' standalone='yes'?>{document}")).unwrap().ends_with(r#"<a x="1"/>"#));
}

#[test]
fn an_internal_dtd_is_applied() {
    let document = "<!DOCTYPE a [<!ENTITY % p '<!ENTITY w \"w&#38;#38;#60;\">'>%p;<!ENTITY m '<b y=\" 1  2 \">&w;</b>'>\
        <!ATTLIST b x CDATA '&w;' y NMTOKENS #IMPLIED><!ATTLIST a xmlns:p CDATA #FIXED 'u'>]><a>&m;<p:c>]]&w;></p:c></a>";
    assert_eq!(
        compact(document).unwrap(),
        r#"<a xmlns:p="u"><b y="1 2" x="w&lt;">w&lt;</b><p:c>]]w&lt;&gt;</p:c></a>"#
    );
}

#[test]
fn limits_are_kept() {
    let nested = |depth: usize| format!("{}x{}", "<a>".repeat(depth), "</a>".repeat(depth));
    assert_eq!(compact(nested(MAX_DEPTH)).unwrap(), nested(MAX_DEPTH));
    assert_eq!(cause(&compact(nested(100_000)).unwrap_err()), "1:3001 the elements are nested more than 1000 deep");

    let levels: String = (1..10).map(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10))).collect();
    let document = format!("<!DOCTYPE a [<!ENTITY e0 '{}'>{levels}]><a x='&e9;'/>", "x".repeat(500));
    let tree = &mut Tree::default();
    let body = parse(tree, DomainId::XMLNSC, document);
    assert!(cause(&tree.first_child(body).unwrap_err()).ends_with("the DTD adds more than 16 MiB to the message"));

    let attributes: String = (0..20_000).map(|n| format!(r#" xmlns:p{n}="u{n}" p{n}:x="1""#)).collect();
    let document = format!("<a><b{attributes}/></a>");
    assert!(compact(&document).unwrap() == document);
}

#[test]
fn a_code_page_is_detected() {
    let utf16: Vec<u8> = "\u{FEFF}<a>é</a>".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(compact(utf16).unwrap(), "<a>é</a>");
    assert!(compact(b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xE9</a>").unwrap().ends_with("<a>é</a>"));
}

/// A file is read in windows of 128 KiB, and the padding moves the end of the first through a whole record.
#[test]
fn a_window_may_end_anywhere() {
    const RECORD: &str =
        "<p:r xmlns:p='u' é = 'a&amp;'>\r\n<!--c--><b>€&#65;\r\n</b ><c><![CDATA[x]]></c><?p q?><d/></p:r>";
    let records = |count: usize| compact(format!("<a>{}</a>", RECORD.repeat(count))).unwrap();
    let (expected, tail) = (records(2), format!("<!--{}-->", " ".repeat(1 << 20)));
    for cut in 0..RECORD.len() {
        let padding = " ".repeat((128 << 10) - "<a>".len() - RECORD.len() - cut);
        let document = format!("<a>{RECORD}{padding}{RECORD}</a>{tail}");
        let tree = &mut Tree::default();
        let body = parse(tree, DomainId::XMLNSC, &document);
        let (root, copy) = (find(tree, body, "a"), tree.new_root(DomainId::XMLNSC));
        let target = tree.append_folder(copy, "a");
        tree.copy(target, root).unwrap();
        assert_eq!(write(tree, copy).unwrap(), expected, "cut at {cut}");
    }
}

#[test]
fn a_large_file_is_read_as_a_small_one_is() {
    let random = &mut Rng::with_seed(1);
    let parts: Vec<_> = (0..12).map(|_| crate::documents::document(DomainId::XMLNSC, random)).collect();
    let mut parts: Vec<_> = parts.iter().map(|part| part[part.find("<Data").unwrap()..].to_string()).collect();
    parts.push(format!("<huge x='{0}'>{0}</huge>", "é&amp; and some more words after it".repeat(4000)));
    // The blanks put it on disk.
    let document = format!("<a>{}</a{}>", parts.concat(), " ".repeat(1 << 20));
    for domain in [DomainId::XMLNSC, DomainId::XMLNS] {
        let rewritten = |text: &str| rewritten(domain, text.as_bytes(), &Options::default()).unwrap();
        let expected: String = parts.iter().map(|part| rewritten(part)).collect();
        assert!(rewritten(&document) == format!("<a>{expected}</a>"));
    }
    let expected = format!("{}:", document.lines().count());
    assert!(cause(&compact(&document[..document.len() - 1]).unwrap_err()).starts_with(&expected));
}

/// Writes `<Out>` with these children: a namespace, a name, a type and a value each.
fn written(namespace: &str, children: &[(&str, &str, u32, Value)]) -> Result<String> {
    let tree = &mut Tree::default();
    let add = |tree: &mut Tree, parent, namespace, local, kind| {
        let name = Name { namespace: tree.names.intern(namespace), local: tree.names.intern(local) };
        tree.append(parent, name, kind)
    };
    let body = tree.new_root(DomainId::XMLNSC);
    let root = add(tree, body, namespace, "Out", xmlnsc::FOLDER);
    for (namespace, local, kind, value) in children {
        let child = add(tree, root, namespace, local, *kind);
        tree.set_value(child, value.clone());
    }
    write(tree, body)
}

#[test]
fn values_are_spelt_as_xml_schema_does() {
    let moment = chrono::NaiveDate::from_ymd_opt(2031, 4, 9).unwrap().and_hms_milli_opt(8, 5, 9, 250).unwrap();
    let day_to_second = Qualifier { first: IntervalField::Day, last: IntervalField::Second };
    for (form, value, expected) in [
        (0, "".into(), ""),
        (0, true.into(), "true"),
        (0, Decimal::new(1, 8).into(), "0.00000001"),
        (0, 1.5.into(), "1.5E+0"),
        (0, vec![0x4F, 0x6B].into(), "4f6b"),
        (0, Value::GmtTimestamp(moment), "2031-04-09T08:05:09.250Z"),
        (0, Interval::new(-90_061_250_000, day_to_second).into(), "-P1DT1H1M1.250S"),
        (xmlnsc::BASE64_BINARY, vec![0x4F, 0x6B].into(), "T2s="),
        (xmlnsc::G_MONTH_DAY, moment.date().into(), "--04-09"),
        (1, "]]>\r".into(), "<![CDATA[]]]]><![CDATA[>]]>&#xD;<![CDATA[]]>"),
    ] {
        assert_eq!(
            written("", &[("", "v", xmlnsc::FIELD + form, value)]).unwrap(),
            format!("<Out><v>{expected}</v></Out>")
        );
    }
}

#[test]
fn a_list_is_written_with_spaces() {
    let tree = &mut Tree::default();
    let body = tree.new_root(DomainId::XMLNSC);
    let (root, name) = (tree.append_folder(body, "a"), tree.plain_name("n"));
    for kind in [xmlnsc::FIELD, xmlnsc::ATTRIBUTE] {
        let list = tree.append(root, name, kind + xmlnsc::LIST);
        for number in 1..=2 {
            let item = tree.append(list, Name::NONE, xmlnsc::VALUE);
            tree.set_value(item, number.into());
        }
    }
    assert_eq!(write(tree, body).unwrap(), r#"<a n="1 2"><n>1 2</n></a>"#);
}

#[test]
fn prefixes_are_declared_or_generated() {
    const XMLNS: &str = "http://www.w3.org/2000/xmlns/";
    let children = [
        ("v", "a", xmlnsc::FIELD, Value::Null),
        ("v", "a", xmlnsc::FIELD, Value::Null),
        ("u", "x", xmlnsc::ATTRIBUTE, 1.into()),
        (XMLNS, "NS2", field_type::NAME_VALUE, "w".into()),
        ("", "xmlns", xmlnsc::NAMESPACE_DECL, "u".into()),
        ("", "", xml::XML_DECL, Value::Null),
    ];
    let expected =
        r#"<Out xmlns:NS1="u" NS1:x="1" xmlns:NS2="w" xmlns="u"><NS3:a xmlns:NS3="v"/><NS4:a xmlns:NS4="v"/></Out>"#;
    assert_eq!(written("u", &children).unwrap(), expected);
    assert_eq!(written("", &children).unwrap_err().root_cause().number, 5014);
}

#[test]
fn a_copy_takes_the_prefixes_of_its_new_place() {
    let tree = &mut Tree::default();
    let input =
        parse(tree, DomainId::XMLNSC, r#"<a xmlns:p="u" xmlns:q="v"><b><p:c q:x="1"><p:d>1</p:d></p:c></b></a>"#);
    let output = parse(tree, DomainId::XMLNSC, r#"<o xmlns:q="u"><b/></o>"#);
    let (source, target) = (find(tree, input, "a.b"), find(tree, output, "o.b"));
    tree.copy(target, source).unwrap();
    let expected = r#"<o xmlns:q="u"><b><q:c xmlns:NS1="v" NS1:x="1"><q:d>1</q:d></q:c></b></o>"#;
    assert_eq!(write(tree, output).unwrap(), expected);
}

#[test]
fn ill_formed_output_is_refused_with_its_path() {
    let attribute = ("", "x", xmlnsc::ATTRIBUTE, Value::Null);
    for (children, expected) in [
        (vec![("", "a b", xmlnsc::FIELD, Value::Null)], "Root.Out.a b: \"a b\" is not a valid XML name"),
        (vec![("", "a", xmlnsc::FIELD, "\0".into())], "Root.Out.a: XML does not allow the character U+0000"),
        (vec![("", "", xmlnsc::COMMENT, "--".into())], "Root.Out.*: a comment cannot hold '--', or end in '-'"),
        (vec![("", "a", xmlnsc::BIT_STREAM, "".into())], "Root.Out.a: a BitStream holds a BLOB, not a CHARACTER"),
        (vec![attribute.clone(), attribute], "Root.Out: it has two attributes named x"),
    ] {
        let error = written("", &children).unwrap_err();
        assert_eq!((error.number, cause(&error)), (5010, format!("cannot write {expected}")));
    }
}

#[test]
fn a_large_output_is_drained_as_it_is_written() {
    let (tree, document) = (&mut Tree::default(), format!("<a>{}</a>", "<b><c>1</c></b>".repeat(100_000)));
    let body = parse(tree, DomainId::XMLNSC, &document);
    let root = find(tree, body, "a");
    let (mut buffer, mut drained) = (Vec::new(), Vec::new());
    let mut out = Output::new(&mut buffer, Some(&mut drained), CodePage::UTF8);
    let outcome = tree.write(root, &Options { bits: options::FOLDER_BIT_STREAM, ..Options::default() }, &mut out);
    out.finish(outcome).unwrap();
    assert!(buffer.capacity() < document.len());
    assert!([drained, buffer].concat() == document.as_bytes());
}
