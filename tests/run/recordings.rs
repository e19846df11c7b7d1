//! `.mxml` recordings as input, and `--output-format`.

use crate::support::{COPY, Folder};

const RECORDING: &str = r#"<?xml version="1.0" encoding="UTF-8"?><MessageAssembly xmlns:iib="http://com.ibm.iib/lt/1.0">
   <version iib:valueType="INTEGER">1</version>
   <message iib:parser="WSRoot">
      <Properties iib:parser="WSPROPERTYPARSER">
         <Topic iib:elementType="0x03000000"/>
         <ContentType iib:elementType="0x03000000" iib:valueType="CHARACTER"/>
      </Properties>
      <JSON iib:parser="json">
         <Data>
            <iib:element iib:name="unit price" iib:valueType="DECIMAL">2.50</iib:element>
            <tags iib:elementType="0x01001000">
               <Item iib:valueType="CHARACTER"> </Item>
               <Item iib:valueType="BOOLEAN">TRUE</Item>
            </tags>
         </Data>
      </JSON>
   </message>
   <localEnvironment>
      <Id iib:valueType="BLOB" iib:value="00ff">
         <At iib:valueType="GMTTIME">17:35:06.070</At>
      </Id>
   </localEnvironment>
   <environment/>
   <exceptionList/>
</MessageAssembly>
"#;

#[test]
fn a_recording_is_read_with_its_types_and_written_as_it_was() {
    let folder = Folder::with_main(COPY);
    folder.write("in.MXML", RECORDING).run("-i in.MXML").gave("{\"unit price\":2.50,\"tags\":[\" \",true]}\n");
    folder.run("-i in.MXML --output-format mxml").gave(RECORDING);
    folder.run("-i in.MXML --output-format mxml -o out/").gave("");
    assert_eq!(folder.read("out/out/000001.mxml"), RECORDING);
}

#[test]
fn whatever_a_tree_holds_survives_a_recording() {
    let awkward = "SET Environment.text = CAST(X'000d0a3c26' AS CHARACTER CCSID 1208);
        SET Environment.{CAST(X'22093c' AS CHARACTER CCSID 1208)} = CAST(X'0d0a' AS CHARACTER CCSID 1208);
        SET Environment.values = ROW(INTERVAL '1 02' DAY TO HOUR AS i, 1.5e300 AS f, B'10' AS b, CURRENT_TIMESTAMP AS t);";
    let xml =
        "<?xml version=\"1.0\"?><p:A xmlns:p=\"urn:a\" xmlns=\"urn:b\" xml:lang=\"en\" b='1'>x<é/><![CDATA[<]]></p:A>";
    let (first, second) = (Folder::with_main(&format!("{COPY} {awkward}")), Folder::with_main(COPY));
    for domain in ["XMLNSC", "XMLNS"] {
        let recording =
            first.pipe(xml, &format!("--domain {domain} --retain mixed-content --output-format mxml")).output;
        second.write("in.mxml", &recording).run("-i in.mxml --output-format mxml").gave(&recording);
        let body = second.run("-i in.mxml").output;
        assert!(
            body.contains("<p:A xmlns:p=\"urn:a\" xmlns=\"urn:b\" xml:lang=\"en\" b=")
                && body.contains("<![CDATA[<]]>"),
            "{body}"
        );
    }
}

#[test]
fn a_header_that_is_set_goes_before_the_recorded_body() {
    let folder =
        Folder::with_main("SET OutputRoot.JSON.Data.last = FIELDNAME(InputRoot.*[<]) || InputRoot.MQMD.Format;");
    folder
        .write("in.mxml", RECORDING)
        .run("-i in.mxml --set InputRoot.MQMD.Format=MQSTR")
        .gave("{\"last\":\"JSONMQSTR   \"}\n");
}

#[test]
fn a_bad_recording_is_reported_with_the_place() {
    let folder = Folder::with_main(COPY);
    let cases = [
        (RECORDING.replace("2.50", "cheap"), "at message/JSON/Data/element"),
        (RECORDING.replace("BOOLEAN", "TRUTH"), "'TRUTH' is not a type"),
        (RECORDING.replace("</tags>", ""), "line 15"),
        ("<MessageAssembly/>".into(), "no message element"),
    ];
    for (recording, reported) in cases {
        folder.write("in.mxml", recording).run("-i in.mxml").failed(1, &["in.mxml", reported]);
    }
    folder.run("-i in.mxml --records lines").failed(2, &["one message"]);
}

#[test]
fn trees_are_shown_as_a_trace_node_shows_them() {
    let ran = Folder::with_main("SET OutputRoot.JSON.Data.n = 3; SET Environment.a = 'x';")
        .pipe("{}", "--output-format tree");
    let parts = ["Root:\n", "(0x03000000:NameValue):n = 3 (INTEGER)", "Environment:\n", ":a = 'x' (CHARACTER)"];
    assert!(
        parts.iter().all(|part| ran.output.contains(part)) && !ran.output.contains("ExceptionList"),
        "{}",
        ran.output
    );
}
