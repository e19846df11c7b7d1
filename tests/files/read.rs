//! FileRead.

use crate::{names, new_site, text};

#[test]
fn a_record_is_chosen_by_a_key_or_an_offset() {
    let site = new_site();
    let flow = r#"wires = ["In -> Aim -> Read -> Show -> Out", "Read.noMatch -> Show"]
        [nodes]
        In = { type = "FileInput", inputDirectory = "in", domain = "JSON", recordDetection = "delimited" }
        Aim = { type = "Compute", module = "Aim", computeMode = "destination" }
        Show = { type = "Compute", module = "Show", computeMode = "all" }
        Out = { type = "FileOutput", outputDirectory = "out", outputFilename = "x", outputMode = "append" }
        [nodes.Read]
        type = "FileRead"
        inputDirectory = "."
        filenamePattern = "*.jsonl"
        domain = "JSON"
        recordDetection = "delimited"
        recordSelectionExpression = "$ResultRoot/JSON/Data/k = $InputRoot/JSON/Data/key"
        resultDataLocation = "$ResultRoot/JSON/Data/v"
        outputDataLocation = "$OutputRoot/JSON/Data/value""#;
    site.write("app/a.flow.toml", flow)
        .module("Aim", "SET OutputLocalEnvironment.Destination.File = InputBody.Data;")
        .module(
            "Show",
            "DECLARE r REFERENCE TO InputLocalEnvironment.File.Read;
             SET OutputRoot.XMLNSC.r = COALESCE(r.NoMatchReason, InputBody.Data.value || CAST(r.NextRecordOffset AS CHAR));",
        )
        .write("table.jsonl", "{\"k\":1,\"v\":\"a\"}\n{\"k\":2,\"v\":\"b\"}\n{\"k\":1,\"v\":\"c\"}\n");
    let asked = [r#""key":2"#, r#""key":1,"Offset":16"#, r#""key":3"#, r#""Offset":48"#, r#""Name":"none""#];
    site.write("in/a", asked.map(|fields| format!("{{{fields}}}\n")).concat()).serve();
    assert_eq!(text(&site, "out/x"), "<r>b32</r><r>c48</r><r>NoRecord</r><r>NoData</r><r>NoFile</r>");
}

#[test]
fn a_whole_file_replaces_the_message_and_is_archived_only_after_a_commit() {
    let site = new_site();
    let nodes = [
        "In FileInput inputDirectory=in",
        "Read FileRead inputDirectory=. filenamePattern=table processedFileAction=moveToArchive",
        "Out FileOutput outputDirectory=out outputFilename=*",
        "Fail Throw",
    ];
    site.write("table", "content").flow("a", "In -> Read -> Fail", &nodes).write("in/a", "").serve();
    assert_eq!(names(&site, "."), ["esql.toml", "table"]);
    site.flow("a", "In -> Read -> Out", &nodes).write("in/b", "").serve();
    assert_eq!(["out/b", "mqsiarchive/table"].map(|it| text(&site, it)), ["content"; 2]);
}
