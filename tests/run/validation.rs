//! Validation against XML schemas: of the input, and in PARSE and ASBITSTREAM.

use crate::support::{COPY, Folder};

const ORDER: &str = "<s:element name='order'><s:complexType><s:sequence>
      <s:element name='n' type='s:int' maxOccurs='9' nillable='true'/>
      <s:element name='code' minOccurs='0'><s:simpleType>
        <s:restriction base='s:string'><s:pattern value='A|B[0-9]'/></s:restriction>
      </s:simpleType></s:element>
    </s:sequence><s:attribute name='on' type='s:boolean'/></s:complexType></s:element>";

fn schema(content: &str) -> String {
    format!("<s:schema xmlns:s='http://www.w3.org/2001/XMLSchema'>{content}</s:schema>")
}

fn folder(statements: &str) -> Folder {
    let folder = Folder::with_main(statements);
    folder.write("o.xsd", schema(ORDER));
    folder
}

#[test]
fn a_valid_input_passes_as_it_came_and_an_invalid_one_is_named() {
    let folder = folder(COPY);
    let valid = "<order on='1'>\n <n> 01 </n><!-- kept --><code>B1</code></order>";
    folder.pipe(valid, "--schema o.xsd").gave(&format!("{valid}\n"));
    for (invalid, named) in [
        ("<order><n>x</n></order>", "/order/n"),
        ("<order/>", "cvc-complex-type"),
        ("<order>stray<n>1</n></order>", "cvc-complex-type"),
        ("<order off='1'><n>1</n></order>", "off"),
        ("<order><n>1</n><code>Ax</code></order>", "pattern"),
        ("<order><n>1</n><code>xB1</code></order>", "pattern"),
        ("<other/>", "other"),
    ] {
        folder.pipe(invalid, "--schema o.xsd").failed(1, &["BIP5009", "BIP5025", named]);
        folder.pipe(invalid, "--schema o.xsd --validate none").gave(&format!("{invalid}\n"));
    }
    folder.pipe("<order><n>1</n></order>\n<order/>\n", "--schema o.xsd --records lines").failed(1, &["BIP5025"]);
    folder.pipe("{}", "--schema o.xsd").gave("{}\n");
    folder.pipe("{}", "--schema o.xsd --validate content").failed(1, &["validation in the JSON domain is not"]);
}

#[test]
fn the_tree_can_have_the_schemas_types() {
    let cases = [
        ("int", " +07 ", "7 (INTEGER)"),
        ("integer", "7", "7 (DECIMAL)"),
        ("decimal", "1.50", "1.50 (DECIMAL)"),
        ("decimal", "1234567890123456789012345678901234567", "(CHARACTER)"),
        ("double", "15e-1", "1.5E+0 (FLOAT)"),
        ("boolean", "1", "TRUE (BOOLEAN)"),
        ("base64Binary", "QQ==", "X'41' (BLOB)"),
        ("date", "2020-02-29", "DATE '2020-02-29'"),
        ("dateTime", "2020-01-01T01:02:03.25+02:00", "GMTTIMESTAMP '2019-12-31 23:02:03.25"),
        ("time", "24:00:00", "TIME '00:00:00"),
        ("gYear", "2020", "DATE '2020-01-01'"),
        ("duration", "P1Y2M", "(INTERVAL)"),
        ("duration", "P1Y2D", "(CHARACTER)"),
        ("token", " a ", "' a ' (CHARACTER)"),
    ];
    let folder = Folder::with_main(COPY);
    let declared = cases.iter().enumerate().map(|(at, case)| format!("<s:element name='e{at}' type='s:{}'/>", case.0));
    let declared: String = declared.collect();
    let root = format!("<s:complexType><s:all>{declared}</s:all><s:attribute name='a' type='s:byte'/></s:complexType>");
    folder.write("t.xsd", schema(&format!("<s:element name='r'>{root}</s:element>")));
    let given: String = cases.iter().enumerate().map(|(at, case)| format!("\n<e{at}>{}</e{at}>", case.1)).collect();
    let input = format!("<?xml version='1.0'?><r xmlns:p='u' a='5'>{given}</r>");
    let tree = folder.pipe(&input, "--schema t.xsd --validate types --output-format tree").output;
    let line = |name: &str| tree.lines().find(|line| line.contains(&format!(":{name} "))).unwrap_or(&tree).to_owned();
    assert!(line("a").contains("5 (INTEGER)"), "{tree}");
    for (at, (.., shown)) in cases.iter().enumerate() {
        assert!(line(&format!("e{at}")).contains(shown), "{shown}: {tree}");
    }
    let written = folder.pipe(&input, "--schema t.xsd --validate types").output;
    assert!(written.contains(">QQ==<") && written.contains(">2020<"), "{written}");
    folder.pipe(&written, "--schema t.xsd").gave(&format!("{written}\n"));
}

#[test]
fn parse_and_asbitstream_validate_when_asked() {
    let statements = |options: &str| {
        format!(
            "CREATE LASTCHILD OF Environment DOMAIN 'XMLNSC' PARSE(InputRoot.BLOB.BLOB OPTIONS {options});
             SET OutputRoot.JSON.Data.n = Environment.XMLNSC.order.n;"
        )
    };
    let arguments = "--domain BLOB --schema o.xsd";
    let nil = "<order xmlns:i='http://www.w3.org/2001/XMLSchema-instance'><n i:nil='true'/></order>";
    let typed = folder(&statements("BITOR(ValidateContentAndValue, XMLNSC.BuildTreeUsingSchemaTypes)"));
    typed.pipe("<order><n>1</n></order>", arguments).gave("{\"n\":1}\n");
    assert!(!typed.pipe(nil, arguments).output.contains("\"\""));
    let twice_wrong = "<order><n>x</n><n>y</n></order>";
    assert!(!typed.pipe(twice_wrong, arguments).failed(1, &["'x'"]).errors.contains("'y'"));
    let all = folder(&statements("BITOR(ValidateContent, ValidateExceptionList)"));
    all.pipe(twice_wrong, arguments).failed(1, &["'x'", "'y'"]);
    let lenient = folder(&statements("BITOR(ValidateContent, ValidateLocalError)"));
    let ran = lenient.pipe(twice_wrong, arguments);
    assert!(ran.output == "{\"n\":\"x\"}\n" && ran.errors.contains("'y'"), "{ran:?}");

    let writer = folder(
        "CREATE LASTCHILD OF Environment DOMAIN 'XMLNSC';
         SET Environment.XMLNSC.order.n = InputRoot.JSON.Data.n;
         SET OutputRoot.BLOB.BLOB = ASBITSTREAM(Environment.XMLNSC CCSID 1208 OPTIONS ValidateContentAndValue);",
    );
    writer.pipe("{\"n\":1}", "--schema o.xsd").gave("<order><n>1</n></order>");
    writer.pipe("{\"n\":1.5}", "--schema o.xsd").failed(1, &["BIP5010", "BIP5026", "/order/n"]);
    writer.pipe("{\"n\":1}", "").failed(1, &["no XML schema"]);
}

#[test]
fn schemas_come_from_files_in_any_encoding_and_a_fault_names_its_file() {
    let folder = folder(COPY);
    let including = schema("<s:include schemaLocation='part two.xsd'/>");
    let declared = format!("\u{FEFF}<?xml version='1.0' encoding='UTF-16'?>\r\n{}", schema(ORDER));
    folder.write("main.xsd", including).write("part two.xsd", crate::support::utf16(&declared));
    folder
        .pipe("<order><n>1</n></order>", "--schema main.xsd --schema o.xsd --validate none")
        .gave("<order><n>1</n></order>\n");
    folder.pipe("<order><n>x</n></order>", "--schema main.xsd").failed(1, &["BIP5025"]);
    folder.write("bad.xsd", schema("\n<s:element name='a' type='missing'/>"));
    folder.pipe("<a/>", "--schema bad.xsd").failed(2, &["cannot validate", "bad.xsd:2", "missing"]);
}

#[test]
fn depth_and_prefixes_have_limits() {
    let folder = Folder::with_main("SET OutputRoot.JSON.Data.ok = TRUE;");
    folder.write("any.xsd", schema("<s:element name='a'/>"));
    let nested = |depth: usize| "<a>".repeat(depth) + &"</a>".repeat(depth);
    folder.pipe(nested(990), "--schema any.xsd --validate types").gave("{\"ok\":true}\n");
    folder.pipe(nested(5000), "--schema any.xsd").failed(1, &["1000"]);
    let prefixes: String = (0..1001).map(|number| format!(" xmlns:p{number}='u'")).collect();
    folder.pipe(format!("<a{prefixes}/>"), "--schema any.xsd").failed(1, &["at most 1000 prefixes"]);
}

#[test]
fn a_soap_message_is_a_tree_of_context_header_and_body() {
    let envelope = |body: &str| {
        format!(
            "<e:Envelope xmlns:e=\"http://www.w3.org/2003/05/soap-envelope\"><e:Body>{body}</e:Body></e:Envelope>\n"
        )
    };
    let order = "<order on=\"1\"><n>1</n></order>";
    folder(COPY).pipe(envelope(order), "--domain SOAP --schema o.xsd").gave(&envelope(order));
    folder(COPY).pipe(envelope("<order/>"), "--domain SOAP --schema o.xsd").failed(1, &["BIP5025"]);
    folder(COPY).pipe(order, "--domain SOAP").failed(1, &["not an Envelope"]);
    let bare = folder("SET OutputRoot.XMLNSC = InputRoot.SOAP.Body;");
    bare.pipe(envelope(order), "--domain SOAP").gave(&format!("{order}\n"));
    let attached = folder("SET OutputRoot = InputRoot; SET OutputRoot.SOAP.Attachment.a.BLOB = X'00';");
    attached.pipe(envelope(order), "--domain SOAP").failed(1, &["attachments are not supported"]);
}
