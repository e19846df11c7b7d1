//! FileOutput.

use std::fs;

use crate::{COPY, file_to_file, names, new_site, text};

#[test]
fn each_mode_treats_an_existing_file_in_its_way() {
    let custom = "recordDefinition=delimited recordDelimiter=customDelimiter customDelimiter=3B";
    for (properties, result, archived) in [
        ("", "b", 0),
        ("outputMode=append", "oldab", 0),
        ("outputMode=create", "old", 0),
        ("outputMode=archiveAndReplaceWithTimestamp", "b", 2),
        ("outputMode=archiveAndReplace replaceDuplicateArchives=true", "b", 1),
        ("outputMode=archiveAndReplace", "a", 1),
        ("recordDefinition=unmodifiedData", "ab", 0),
        ("recordDefinition=fixedLength recordLength=3 recordPadding=2E", "a..b..", 0),
        (&format!("{custom} delimiterType=infix"), "a;b", 0),
        (&format!("{custom} outputMode=append"), "olda;b;", 0),
        (&format!("{custom} writeMode=writeInPlace outputMode=archiveAndReplace"), "a;b;", 1),
    ] {
        let site = new_site();
        file_to_file(&site, "recordDetection=delimited", COPY, &format!("outputFilename=x {properties}"));
        fs::create_dir(site.path("out")).unwrap();
        site.write("out/x", "old").write("in/a", "a\nb").serve();
        assert_eq!((&*text(&site, "out/x"), names(&site, "out/mqsiarchive").len()), (result, archived), "{properties}");
    }
}

#[test]
fn records_wait_in_transit_and_one_that_fails_leaves_nothing() {
    let site = new_site();
    file_to_file(
        &site,
        "recordDetection=delimited",
        COPY,
        "outputFilename=x recordDefinition=fixedLength recordLength=2",
    );
    site.write("in/a", "a\nlong").serve();
    assert_eq!((names(&site, "out").len(), &*text(&site, "out/mqsitransit/x")), (0, "a "));
    site.write("in/b", "b").serve();
    assert_eq!(text(&site, "out/x"), "a b ");
}

#[test]
fn a_name_from_a_message_stays_in_its_directory() {
    let site = new_site();
    let statements = "SET OutputRoot = InputRoot; SET OutputLocalEnvironment.Destination.File = InputBody.Data;";
    file_to_file(&site, "domain=JSON", statements, "outputFilename=default");
    let outside = serde_json::json!({ "Name": site.path("escaped") }).to_string();
    let refused = [
        r#"{"Name":"../escaped"}"#,
        r#"{"Name":"..\\escaped"}"#,
        r#"{"Name":".."}"#,
        r#"{"Directory":"a/../..","Name":"escaped"}"#,
        &outside,
    ];
    for (place, content) in refused.iter().enumerate() {
        site.write(&format!("in/{place}"), content);
    }
    site.write("in/good", r#"{"Directory":"below","Name":"a..b"}"#).serve();
    assert_eq!(names(&site, "in/mqsibackout").len(), refused.len());
    assert_eq!((names(&site, "."), names(&site, "out/below")), (vec!["esql.toml".into()], vec!["a..b".into()]));
}
