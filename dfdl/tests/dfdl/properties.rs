//! A small schema, some bytes, and the fields that they give.

use esql_runtime::CodePage;

use crate::support::{check_shortcuts, described, parse, tree_with, write};

/// `content` is that of the root, with `<e` for an element, and `d:` for `dfdl:`.
fn schema(content: &str) -> String {
    let content = content.replace("<e ", "<element ").replace("</e>", "</element>");
    let content = content.replace("[[", "<annotation><appinfo>").replace("]]", "</appinfo></annotation>");
    let content = content.replace(" type='", " type='xs:").replace('<', "<xs:").replace("<xs:/", "</xs:");
    format!(
        "<xs:schema xmlns:xs='http://www.w3.org/2001/XMLSchema' xmlns:d='http://www.ogf.org/dfdl/dfdl-1.0/'
           xmlns:dfdl='http://www.ogf.org/dfdl/dfdl-1.0/'><xs:include schemaLocation='defaults.xsd'/>
         <xs:annotation><xs:appinfo><d:format ref='Text'/></xs:appinfo></xs:annotation>
         <xs:element name='r'><xs:complexType>{}</xs:complexType></xs:element></xs:schema>",
        content.replace("<xs:d:", "<d:")
    )
}

/// The fields, and what they are written as.
fn outcome(content: &str, bytes: &[u8]) -> Result<(String, Vec<u8>), String> {
    let tree = &mut tree_with(&schema(content));
    let mut run = || -> esql_runtime::Result<_> {
        let body = parse(tree, "r", bytes, CodePage::UTF8)?;
        let root = tree.first_child(body)?.unwrap();
        Ok((described(tree, root)?, write(tree, body, CodePage::UTF8)?))
    };
    run().map_err(|exception: Box<esql_runtime::Exception>| exception.text)
}

#[track_caller]
fn check(content: &str, bytes: &[u8], fields: &str) {
    assert_eq!(outcome(content, bytes), Ok((fields.into(), bytes.into())));
}

#[track_caller]
fn refuses(content: &str, bytes: &[u8], reason: &str) {
    let text = outcome(content, bytes).unwrap_err();
    assert!(text.contains(reason), "{text}");
}

fn one(attributes: &str) -> String {
    format!("<sequence><e name='a' {attributes}/></sequence>")
}

#[test]
fn numbers_and_calendars_have_each_representation() {
    let binary = "d:representation='binary' d:lengthKind='explicit' d:length='4'";
    let cases: [(&str, &[u8], &str); _] = [
        ("type='decimal' d:textNumberPattern='#,##0.00;(#)'", b"(1,234.50)", "-1234.50"),
        ("type='decimal' d:textNumberPattern='0.0' d:textStandardDecimalSeparator=','", b"1,5", "1.5"),
        ("type='decimal' d:textNumberPattern='000V00'", b"01234", "12.34"),
        ("type='int' d:textStandardBase='16'", b"FF", "255"),
        ("type='int' d:textNumberRep='zoned' d:textNumberPattern='+000'", b"q23", "-123"),
        (
            "type='int' d:textNumberRep='zoned' d:textNumberPattern='000+' d:textZonedSignStyle='asciiTranslatedEBCDIC'",
            b"12C",
            "123",
        ),
        ("type='int' d:ref='Fixed' d:length='3'", b"000", "0"),
        (&format!("type='int' {binary}"), b"\xFF\xFF\xFF\xFE", "-2"),
        (&format!("type='int' {binary} d:binaryNumberRep='packed'"), b"\0\0\x12\x3D", "-123"),
        (&format!("type='int' {binary} d:binaryNumberRep='bcd'"), b"\0\0\x12\x34", "1234"),
        (&format!("type='int' {binary} d:binaryNumberRep='ibm4690Packed'"), b"\xFF\xFF\xFD\x12", "-12"),
        (&format!("type='float' {binary}"), b"\x3F\xC0\0\0", "1.5E+0"),
        (&format!("type='float' {binary} d:binaryFloatRep='ibm390Hex'"), b"\xC2\x76\xA0\0", "-1.18625E+2"),
        (
            "type='date' d:calendarPatternKind='explicit' d:calendarPattern='ddMMyy' d:calendarCenturyStart='20'",
            b"090431",
            "DATE '1931-04-09'",
        ),
        (
            &format!(
                "type='date' {binary} d:binaryCalendarRep='bcd' d:calendarPatternKind='explicit' d:calendarPattern='yyyyMMdd'"
            ),
            b"\x20\x31\x04\x09",
            "DATE '2031-04-09'",
        ),
    ];
    for (attributes, bytes, value) in cases {
        check(&one(attributes), bytes, &format!("a={value}"));
    }
    refuses(&one("type='unsignedByte'"), b"256", "\"256\" is out of range");
}

#[test]
fn a_separator_policy_says_which_empty_slots_are_kept() {
    let optional = |name| format!("<e name='{name}' type='string' minOccurs='0'/>");
    let sequence = |attributes: &str| {
        format!("<sequence d:separator=',' {attributes}>{}</sequence>", ["a", "b", "c"].map(optional).concat())
    };
    check(&sequence(""), b",x", "b='x'");
    check(&sequence("d:separatorPosition='prefix'"), b",,x", "b='x'");
    check(&sequence("d:separatorPosition='postfix'"), b",x,", "b='x'");
    check(&sequence("d:separatorPolicy='required'"), b",x,", "b='x'");
    assert_eq!(outcome(&sequence(""), b"x,,"), Ok(("a='x'".into(), b"x".into())));
    refuses(&sequence("d:separatorPolicy='required'"), b"x,y", "the separator ',' before c is missing");
    refuses(&sequence("d:separatorSuppressionPolicy='trailingEmptyStrict'"), b"x,", "trailingEmptyStrict");
    refuses(&sequence(""), b"x,y,z,w", "at byte offset 5: bytes are left over");
}

#[test]
fn an_empty_value_is_nil_or_the_default() {
    let content = "<sequence d:separator=','><e name='a' type='int' nillable='true'/><e name='b' type='int' default='7'/></sequence>";
    assert_eq!(outcome(content, b","), Ok(("a=NULL b=7".into(), b",7".into())));
    check(
        &one("type='int' nillable='true' d:nilKind='literalCharacter' d:nilValue='*' d:ref='Fixed' d:length='3'"),
        b"***",
        "a=NULL",
    );
    check(&one("type='int' nillable='true' d:nilKind='logicalValue' d:nilValue='-1'"), b"-1", "a=NULL");
    refuses(&one("type='int'"), b"", "it is empty, but is required");
}

#[test]
fn a_choice_backtracks_until_a_discriminator_settles_it() {
    let choice = "<choice><sequence d:separator=':'>
        <e name='kind' type='string'>[[<d:discriminator test=\"{fn:starts-with(., 'n')}\"/>]]</e><e name='n' type='int'/>
      </sequence><e name='other' type='string'/></choice>";
    check(choice, b"n:1", "kind='n' n=1");
    check(choice, b"t:x", "other='t:x'");
    refuses(choice, b"n:x", "r/n at byte offset 2");
}

#[test]
fn an_unordered_sequence_is_put_into_the_schemas_order() {
    let content = "<sequence d:separator=',' d:sequenceKind='unordered'>
        <e name='a' type='int' d:initiator='a='/><e name='b' type='int' d:initiator='b=' maxOccurs='2'/></sequence>";
    assert_eq!(outcome(content, b"b=1,a=2,b=3"), Ok(("a=2 b=1 b=3".into(), b"a=2,b=1,b=3".into())));
    refuses(content, b"b=1", "a occurs 0 times");
}

#[test]
fn an_escape_escape_character_before_a_delimiter_is_escaped() {
    let content = one("type='string' d:terminator=';' d:escapeSchemeRef='SlashAndHash'");
    check(&content, b"a/#/;b;", "a='a#;b'");
    check(&content, b"a#b##/#;", "a='a#b#/#'");
}

#[test]
fn a_length_may_be_an_expression() {
    let content = "<sequence><e name='n' type='int' d:ref='Fixed' d:length='1'/>
        <e name='a' type='string' d:ref='Fixed' d:length='{if (/r/n gt 1) then ../n * 2 - 1 else 1}'/></sequence>";
    check(content, b"3ab   ", "n=3 a='ab'");
    refuses(content, b"3ab", "it needs 5 bytes, and only 2 are left");
}

#[test]
fn a_pattern_may_repeat_a_class_of_unicode_many_times() {
    let content = r"<sequence><e name='a' type='string' d:lengthKind='pattern' d:lengthPattern='\w{0,4000}'/>
        <e name='b' type='string'/></sequence>";
    check(content, "aßж1€b".as_bytes(), "a='aßж1' b='€b'");
}

#[test]
fn a_timestamp_with_no_time_is_at_midnight() {
    let content = one("type='dateTime' d:calendarPatternKind='explicit' d:calendarPattern='yyyyMMdd'");
    check(&content, b"20310409", "a=TIMESTAMP '2031-04-09 00:00:00'");
}

#[test]
fn a_byte_order_mark_is_no_data() {
    assert_eq!(outcome(&one("type='int'"), b"\xEF\xBB\xBF1").unwrap().0, "a=1");
}

#[test]
fn what_is_lacking_is_refused_by_name_and_place() {
    refuses(&one("type='int' d:floating='yes'"), b"", "main.xsd:4: dfdl:floating=\"yes\" is not supported");
    refuses(&one("type='int' d:colour='red'"), b"", "main.xsd:4: the property 'colour' is not supported");
    refuses(
        &one("type='int' d:ref='Fixed' d:length='{dfdl:valueLength(.)}'"),
        b"",
        "dfdl:valueLength is not supported",
    );
    refuses("<sequence><e ref='r'/></sequence>", b"", "this refers to itself");
}

#[test]
fn a_schema_that_is_too_deep_is_refused() {
    refuses(&("<sequence>".repeat(50_000) + &"</sequence>".repeat(50_000)), b"", "nested more than 400 deep");
}

#[test]
fn backtracking_has_a_limit() {
    let content = "<sequence><e name='n' type='long' d:terminator=';'/><e name='a' type='string' maxOccurs='unbounded'
        d:ref='Fixed' d:length='0' d:occursCountKind='expression' d:occursCount='{../n}'/><e name='z' type='string'
        d:ref='Fixed' d:length='{fn:count(../a)}'/></sequence>";
    refuses(content, b"4000000000;", "past its limit");
}

#[test]
fn shortcuts_give_what_the_general_way_gives() {
    let fixed = |length: usize, more: &str| format!("d:ref='Fixed' d:length='{length}' {more}");
    // Each kind of field, with the parts that its values are made of. `_` stands for a blank.
    let kinds = [
        ("type='string'".into(), "a_é_€ some_more_words ; \t"),
        ("type='string' d:escapeSchemeRef='Quotes' nillable='true'".into(), "\"a,\"\"\" b long_enough_to_share"),
        ("type='string' d:textTrimKind='padChar' minOccurs='0'".into(), "_ ________________ a é"),
        ("type='string' d:textTrimKind='padChar' d:textStringJustification='right' nillable='true'".into(), "_ a"),
        ("type='byte' minOccurs='0'".into(), "1 2 7 8"),
        ("type='unsignedByte'".into(), "2 5 6"),
        ("type='long' default='5'".into(), "1 0 922337203"),
        ("type='decimal' d:textNumberPattern='0.0'".into(), "1 .5 00 123456789"),
        ("type='integer' nillable='true'".into(), "1 -1 0"),
        (fixed(2, "type='string' nillable='true'"), "_ a é"),
        (fixed(40, "type='string'"), "____________________ twenty_letters______ é___________________"),
        (fixed(4, "type='int' d:textNumberRep='zoned' d:textNumberPattern='0000+'"), "00 12 3q"),
    ];
    let mut parsed = 0;
    for seed in 0..100 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let fields: Vec<_> = (0..random.usize(1..4)).filter_map(|_| random.choice(&kinds)).collect();
        let elements: String = fields.iter().map(|(attributes, _)| format!("<e name='a' {attributes}/>")).collect();
        let (terminator, end) = random.choice([("%NL;", "\n"), (",,", ",,"), ("| ~ ^", "~")]).unwrap();
        let tree = &mut tree_with(&schema(&format!(
            "<sequence><e name='row' maxOccurs='unbounded' d:terminator='{terminator}'><complexType>
             <sequence d:separator=','>{elements}</sequence></complexType></e></sequence>"
        )));
        for _ in 0..40 {
            let mut value = |(attributes, parts): &&(String, &str)| -> String {
                let parts: Vec<_> = parts.split(' ').collect();
                let count = if attributes.contains("Fixed") { 2 } else { random.usize(..4) };
                (0..count).map(|_| parts[random.usize(..parts.len())].replace('_', " ")).collect()
            };
            let row = fields.iter().map(&mut value).collect::<Vec<_>>().join(",") + end;
            let (page, mut bytes) = (CodePage::new(random.choice([1208, 1252, 1140]).unwrap(), 0).unwrap(), Vec::new());
            page.encode(&row.repeat(10), &mut bytes).unwrap();
            parsed += usize::from(check_shortcuts(tree, "r", &bytes, page));
        }
    }
    assert!(parsed > 1500, "{parsed}");
}
