//! FileInput.

use std::fs::{self, File};
use std::io::Write;

use crate::{COPY, file_to_file, names, new_site, text};

#[test]
fn each_record_detection_numbers_and_places_its_records() {
    let show = "DECLARE f REFERENCE TO InputLocalEnvironment.File;
        SET OutputRoot.BLOB.BLOB = CAST(CAST(f.Record AS CHAR) || '@' || CAST(f.Offset AS CHAR) || ' ' AS BLOB CCSID 1208)
            || COALESCE(f.Delimiter, X'') || ASBITSTREAM(InputBody);";
    let custom = "recordDetection=delimited recordDelimiter=customDelimiter customDelimiter=2C";
    for (properties, content, records) in [
        ("", "a\nb", "1@0 a\nb|"),
        ("", "", "1@0 |"),
        ("recordDetection=fixedLength recordLength=2", "abcde", "1@0 ab|2@2 cd|3@4 e|"),
        ("recordDetection=delimited", "a\r\nb\n", "1@0 a|2@3 \r\nb|"),
        ("recordDetection=delimited", "", "1@0 |"),
        ("recordDetection=delimited skipFirstRecord=true", "a\nb", "2@2 \nb|"),
        (custom, "a,b,", "1@0 a|2@2 ,b|"),
        (&format!("{custom} delimiterType=infix"), "a,b,", "1@0 a|2@2 ,b|3@4 ,|"),
        ("recordDetection=parsedRecordSequence domain=XMLNSC", "<a/>\n<b>1</b>", "1@0 <a/>|2@5 <b>1</b>|"),
    ] {
        let site = new_site();
        file_to_file(
            &site,
            properties,
            show,
            "outputFilename=* recordDefinition=delimited recordDelimiter=customDelimiter customDelimiter=7C",
        );
        site.write("in/a", content).serve();
        assert_eq!((&*text(&site, "out/a"), names(&site, "in").len()), (records, 0), "{properties}");
        assert_eq!(fs::read_dir(site.path("in/mqsitransitin")).unwrap().count(), 0);
    }
}

#[test]
fn patterns_choose_files_and_an_archive_is_not_overwritten() {
    let site = new_site();
    let input =
        "filenamePattern=in*.txt excludePattern=*x.txt recursiveDirectories=true processedFileAction=moveToArchive";
    file_to_file(&site, input, COPY, "outputFilename=out*.dat");
    fs::create_dir(site.path("in/below")).unwrap();
    site.write("in/in1.TXT", "1").write("in/below/in2.txt", "2").write("in/inx.txt", "").write("in/other", "").serve();
    assert_eq!(names(&site, "out"), ["out1.dat", "out2.dat"]);
    assert_eq!(names(&site, "in"), ["inx.txt", "other"]);
    assert_eq!(text(&site, "in/below/mqsiarchive/in2.txt"), "2");

    let ran = site.write("in/in1.TXT", "again").run("serve app --until-idle");
    assert!(!ran.status.success() && String::from_utf8_lossy(&ran.stderr).contains("BIP3331"));
    assert_eq!(["in/in1.TXT", "in/mqsiarchive/in1.TXT", "out/out1.dat"].map(|it| text(&site, it)), ["again", "1", "1"]);
}

#[test]
fn a_bad_record_backs_its_file_out_unless_failure_takes_it() {
    let site = new_site();
    let nodes = [
        "In FileInput inputDirectory=in recordDetection=delimited domain=JSON",
        "Work Compute",
        "Good FileOutput outputDirectory=out outputFilename=good outputMode=append",
        "Bad FileOutput outputDirectory=out outputFilename=bad outputMode=append",
    ];
    site.module("Work", "SET OutputRoot.JSON.Data.n = 6 / InputBody.Data.n;");
    let content = "{\"n\":1}\n{\"n\":0}\n{\"n\":2}\n";
    for count in 1..=2 {
        site.flow("a", "In -> Work -> Good", &nodes).write("in/a", content).serve();
        assert_eq!(names(&site, "in/mqsibackout").len(), count);
    }
    assert_eq!((&*text(&site, "in/mqsibackout/a"), text(&site, "out/good")), (content, r#"{"n":6}"#.repeat(2)));
    fs::remove_file(site.path("out/good")).unwrap();
    site.flow("a", "In -> Work -> Good, In.failure -> Bad", &nodes).write("in/a", content).serve();
    assert_eq!(["out/good", "out/bad"].map(|it| text(&site, it)), [r#"{"n":6}{"n":3}"#, r#"{"n":0}"#]);
    assert_eq!(names(&site, "in/mqsibackout").len(), 2);
}

#[test]
fn a_locked_file_is_left() {
    let site = new_site();
    file_to_file(&site, "", COPY, "outputFilename=*");
    let mut file = File::create(site.path("in/a")).unwrap();
    file.write_all(b"a").unwrap();
    drop(file);
    let file = File::open(site.path("in/a")).unwrap();
    file.lock().unwrap();
    site.write("in/b", "b").serve();
    assert_eq!((names(&site, "in"), names(&site, "out")), (vec!["a".into()], vec!["b".into()]));
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_is_open_for_writing_waits_for_its_end() {
    let site = new_site();
    file_to_file(&site, "waitInterval=0", COPY, "outputFilename=*");
    let mut older = File::create(site.path("in/a")).unwrap();
    older.write_all(b"half").unwrap();
    let _server = site.write("in/b", "").start();
    crate::crashes::wait_until(|| site.path("out/b").exists());
    assert_eq!(names(&site, "out"), ["b"]);
    older.write_all(b" and half").unwrap();
    drop(older);
    crate::crashes::wait_until(|| site.path("out/a").exists());
    assert_eq!(text(&site, "out/a"), "half and half");
}

#[test]
fn remote_transfer_is_refused_by_name() {
    let site = new_site();
    file_to_file(&site, "fileFtp=true remoteTransferType=SFTP", COPY, "fileFtp=true");
    let log = String::from_utf8(site.run("serve app --until-idle").stderr).unwrap();
    assert!(
        log.contains("'In': fileFtp is not supported") && log.contains("by SFTP") && log.contains("by FTP"),
        "{log}"
    );
}
