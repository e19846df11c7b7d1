//! Overrides, and the reasons for which a flow is refused.

use std::io::Write;

use esql_flow::load::{self, Loaded};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::support::{folder, server};

const MODULES: &str = "
DECLARE limit EXTERNAL INTEGER;
CREATE COMPUTE MODULE Limited CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN RETURN limit > 1; END; END MODULE;
CREATE COMPUTE MODULE Broken CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN RETURN nothing; END; END MODULE;";

fn lacks(loaded: &Loaded) -> String {
    loaded.flow.as_ref().err().into_iter().flatten().map(|lack| format!("{lack}\n")).collect()
}

fn refusal(name: &str, flow: &str, settings: &str) -> String {
    let own = "nodes.Again.subflow = 'Own.subflow.toml'";
    let folder = folder(&[(name, flow), ("m.esql", MODULES), ("Own.subflow.toml", own)]);
    lacks(&load::open(&[folder.path().join(name)], &server(settings)).unwrap()[0])
}

#[test]
fn a_flow_is_refused_by_the_name_of_what_it_lacks() {
    let cases = [
        ("nodes.N.type = 'JavaCompute'", "node 'N': the node type JavaCompute is not supported"),
        ("nodes.N = { type = 'Throw', colour = 'red' }", "the property colour is not supported"),
        ("nodes.N = { type = 'RouteToLabel', mode = 'any' }", "mode = any is not supported"),
        ("nodes.N = { type = 'Throw', messageNumber = 'x' }", "messageNumber is 'x'"),
        ("nodes.N = { type = 'Compute', module = 'None' }", "module None was not found"),
        ("nodes.N = { type = 'Compute', module = 'Broken' }", "m.esql:4"),
        ("nodes.N = { type = 'Filter', module = 'Limited' }", "needs a Filter one"),
        ("nodes.N = { type = 'Compute', module = 'Limited' }", "EXTERNAL variable limit has no value"),
        ("properties.limit = 'x'\nnodes.N = { type = 'Compute', module = 'Limited' }", "not of type INTEGER"),
        ("nodes.N = { type = 'Trace', pattern = '${1 +}' }", "${1 +} in the pattern"),
        ("nodes.N.subflow = 'Gone.subflow'", "subflow Gone.subflow was not found"),
        ("nodes.N.subflow = 'Own.subflow.toml'", "node 'N.Again': the subflow Own.subflow.toml contains itself"),
        ("wires = ['N.tyr -> N']\nnodes.N.type = 'TryCatch'", "terminal tyr"),
        ("wires = ['N -> M']\nnodes.N.type = 'TryCatch'", "names 'M'"),
        (
            "nodes.A = { type = 'Label', labelName = 'x' }\nnodes.B = { type = 'Label', labelName = 'x' }",
            "also named x",
        ),
        ("nodes.N.type = 'Passthrough'", "no input node"),
        ("\u{feff}\r\nwirse = []", "line 2: unknown field `wirse`"),
    ];
    for (flow, reason) in cases {
        let found = refusal("F.flow.toml", flow, "");
        assert!(found.contains(reason), "{flow} gave {found}");
    }
    assert!(refusal("F.MSGFLOW", "<a>", "").contains("not well-formed"));
    assert!(refusal("F.cmf", "<a/>", "").contains("compiled flow"));
    let variable = "nodes.N = { type = 'RouteToLabel', mode = 'to[iib.user-end]!' }";
    assert!(refusal("F.flow.toml", variable, "").contains("[iib.user-end] needs a value"));
    assert!(refusal("F.flow.toml", variable, "variables.end = 'Middle'").contains("mode = toMiddle! is not"));
    let limited = "nodes.N = { type = 'Compute', module = 'Limited' }";
    assert_eq!(refusal("F.flow.toml", limited, "variables.limit = 3"), "it has no input node\n");
    assert!(refusal("F.flow.toml", limited, "overrides.'F#M.dataSource' = 'x'").contains("F#M.dataSource names none"));
}

#[test]
fn a_property_that_is_declared_with_no_default_is_null() {
    let flow = r#"<p xmlns:xmi="http://www.omg.org/XMI"><eClassifiers><eStructuralFeatures name="limit"/><composition>
        <nodes xmi:type="ComIbmCompute.msgnode:FCMComposite_1" xmi:id="N" computeExpression="Limited"/>
        </composition></eClassifiers></p>"#;
    assert_eq!(refusal("F.msgflow", flow, ""), "it has no input node\n");
}

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn the_settings_override_the_bar_which_overrides_the_flow() {
    let flow = "properties.text = 'flow'\n[nodes]
        A = { subflow = 'S.subflow.toml', text = { property = 'text' } }
        B.subflow = 'S.subflow.toml'\nC.subflow = 'S.subflow.toml'\nD.subflow = 'S.subflow.toml'";
    let subflow = "properties.text = 'subflow'\nnodes.T = { type = 'Throw', messageText = { property = 'text' } }";
    let overrides = r#"<Broker><ConfigurableProperty uri="a.F#text" override="bar, promoted"/>
        <ConfigurableProperty uri="S#text" override="bar, subflow"/><ConfigurableProperty uri="a.F#B.T.messageText"/>
        <ConfigurableProperty uri="a.F#C.text" override="bar, use"/>
        <ConfigurableProperty uri="a.F#D.T.messageText" override="bar, node"/></Broker>"#;
    let files = [("a/F.flow.toml", flow), ("S.subflow.toml", subflow), ("META-INF/broker.xml", overrides)];
    let folder = folder(&[]);
    let bar = folder.path().join("x.bar");
    std::fs::write(&bar, zip(&[("App.appzip", &zip(&files.map(|(name, text)| (name, text.as_bytes()))))])).unwrap();

    let loaded = load::open(&[bar], &server("overrides.'a.F#D.T.messageText' = 'settings'")).unwrap();
    let model = &loaded[0].model;
    let texts =
        ["A.T", "B.T", "C.T", "D.T"].map(|node| &model.nodes[model.find(node).unwrap()].properties["messageText"]);
    assert_eq!(texts, ["bar, promoted", "bar, subflow", "bar, use", "settings"]);
    assert_eq!((model.application.as_str(), lacks(&loaded[0]).as_str()), ("App", "it has no input node\n"));
}
