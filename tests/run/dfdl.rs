//! The DFDL domain, with the schema of examples/three-formats.

use std::process::{Command, Stdio};

use crate::support::{Folder, Ran, finish};

const SCHEMA: &str = include_str!("../../examples/three-formats/order.xsd");
const CSV: &str = include_str!("../../examples/three-formats/order.csv");
const FIXED: &str = include_str!("../../examples/three-formats/order.txt");

fn with_schema(statements: &str) -> Folder {
    let folder = Folder::with_main(statements);
    folder.write("order.xsd", SCHEMA);
    folder
}

fn esql(folder: &Folder, arguments: &[&str]) -> Ran {
    let mut command = Command::new(env!("CARGO_BIN_EXE_esql"));
    command.current_dir(folder.path("")).args(arguments).stdin(Stdio::null());
    finish(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
}

#[test]
fn the_example_passes_its_tests() {
    let ran = esql(&with_schema(""), &["test", concat!(env!("CARGO_MANIFEST_DIR"), "/examples/three-formats")]);
    assert!(ran.output.contains("5 passed, 0 failed"), "{ran:?}");
}

#[test]
fn parse_and_asbitstream_find_the_schemas_of_the_project() {
    let folder = with_schema(
        "CREATE LASTCHILD OF Environment DOMAIN 'DFDL' PARSE(InputRoot.BLOB.BLOB TYPE '{}:CsvOrder' CCSID 1208);
        SET Environment.DFDL.CsvOrder NAME = 'FixedOrder';
        SET OutputRoot.BLOB.BLOB = ASBITSTREAM(Environment.DFDL TYPE '{}:FixedOrder' CCSID 1208);",
    );
    folder.pipe(CSV, "").failed(1, &["no DFDL schema has the message '{}:CsvOrder'"]);
    folder.write("application.descriptor", "<appDescriptor/>");
    folder.pipe(CSV, "").gave(FIXED);
}

#[test]
fn each_parsed_record_is_a_message() {
    let folder = with_schema("SET OutputRoot.JSON.Data.n = CARDINALITY(InputRoot.DFDL.FixedOrder.Line[]);");
    let arguments = "--schema order.xsd --message FixedOrder --records parsed";
    folder.pipe(FIXED.repeat(2), arguments).gave("{\"n\":2}\n{\"n\":2}\n");
    folder.pipe(format!("{FIXED}Hx"), arguments).failed(1, &["record 2", "FixedOrder/Id"]);
}

#[test]
fn a_message_has_to_be_named_where_there_are_several() {
    with_schema("").run("--schema order.xsd --domain DFDL").failed(2, &["the messages are CsvOrder, FixedOrder"]);
}

#[test]
fn eval_takes_a_schema() {
    let folder = with_schema("");
    folder.write("order.csv", CSV);
    let arguments = ["--schema", "order.xsd", "--message", "CsvOrder", "-i", "order.csv"];
    esql(&folder, &[&["eval", "InputBody.CsvOrder.Line[2].Price"][..], &arguments].concat()).gave("14.50\n");
}

#[test]
fn a_writer_refuses_what_the_schema_has_no_room_for() {
    let order = |more: &str| {
        let copy = "SET OutputRoot.DFDL.FixedOrder = InputRoot.DFDL.CsvOrder;";
        with_schema(&format!("{copy} {more}")).pipe(CSV, "--schema order.xsd --message CsvOrder")
    };
    order("SET OutputRoot.DFDL.FixedOrder.Id = 'far too long';").failed(1, &["FixedOrder/Id", "its length is 8"]);
    order("SET OutputRoot.DFDL.FixedOrder.Note = 'x';").failed(1, &["no place for Note"]);
    order("SET OutputRoot.DFDL.FixedOrder.Id = NULL;").failed(1, &["FixedOrder/Id", "is missing"]);
}

#[test]
fn a_flows_input_node_names_its_message() {
    let folder = with_schema("SET OutputRoot.DFDL.FixedOrder = InputRoot.DFDL.CsvOrder;");
    let flow = "wires = ['In -> Convert -> Out']
        nodes.In = { type = 'MQInput', queueName = 'IN', domain = 'DFDL', messageTypeProperty = '{}:CsvOrder' }
        nodes.Convert = { type = 'Compute', module = 'm' }
        nodes.Out = { type = 'MQOutput', queueName = 'OUT' }";
    let test = "[[test]]\nname = 't'\nflow = 'Orders'\ninput.file = 'in.csv'\nnode.Out.file = 'out.txt'";
    folder.write("Orders.flow.toml", flow).write("a.test.toml", test).write("in.csv", CSV).write("out.txt", FIXED);
    let ran = esql(&folder, &["test"]);
    assert!(ran.output.contains("1 passed, 0 failed"), "{ran:?}");
}

#[test]
fn an_unchanged_body_takes_the_encoding_of_its_properties() {
    let schema = r#"<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:dfdl="http://www.ogf.org/dfdl/dfdl-1.0/">
      <xs:annotation><xs:appinfo source="http://www.ogf.org/dfdl/">
        <dfdl:format encoding="ASCII" byteOrder="{$dfdl:byteOrder}" representation="binary" binaryNumberRep="binary"
            lengthKind="implicit"/>
      </xs:appinfo></xs:annotation>
      <xs:element name="Count"><xs:complexType><xs:sequence>
        <xs:element name="N" type="xs:short"/>
      </xs:sequence></xs:complexType></xs:element>
    </xs:schema>"#;
    for (encoding, bytes) in [(546, "AB"), (273, "BA")] {
        let folder =
            Folder::with_main(&format!("SET OutputRoot = InputRoot; SET OutputRoot.Properties.Encoding = {encoding};"));
        folder.write("count.xsd", schema);
        folder.pipe("AB", "--schema count.xsd --message Count").gave(bytes);
    }
}
