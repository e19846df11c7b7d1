//! `.bar` files.

use std::fs;
use std::io::{Cursor, Write};

use esql_flow::project::{ProjectKind, Workspace};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::{answer, check, descriptor, esql, folder, function, module};

fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        writer.start_file(*name, SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn an_archive_holds_applications_and_their_libraries() {
    let application = zip(&[
        ("application.descriptor", descriptor("Shared").as_bytes()),
        ("META-INF\\broker.xml", b"<Broker/>"),
        ("main.esql", module("Main", "first() || sharing()").as_bytes()),
        ("One.libzip", &zip(&[("one.esql", function("first", "second()").as_bytes())])),
        ("Two.libzip", &zip(&[("two.esql", function("second", "'static, '").as_bytes())])),
    ]);
    let shared = zip(&[("shared.esql", function("sharing", "'shared'").as_bytes())]);
    let root = folder(&[]);
    let path = root.path().join("all.BAR");
    fs::write(&path, zip(&[("App.appzip", &application), ("Shared.shlibzip", &shared)])).unwrap();
    assert_eq!(answer(&root, "all.BAR"), "static, shared");
    assert_eq!(check(&root, "all.BAR"), (0, vec![]));

    let workspace = Workspace::open(&[path]).unwrap();
    let closure = workspace.closure(&workspace.projects()[0]);
    let names: Vec<_> = closure.iter().map(|project| (&*project.name, project.kind)).collect();
    let (shared, packed) = (ProjectKind::SharedLibrary, ProjectKind::StaticLibrary);
    assert_eq!(names, [("App", ProjectKind::Application), ("Shared", shared), ("One", packed), ("Two", packed)]);
    assert_eq!(*closure[0].file("META-INF/broker.xml").unwrap().bytes().unwrap(), *b"<Broker/>");
    assert_eq!(workspace.find(closure[0], "two.esql").unwrap().0.name, "Two");
}

#[test]
fn an_archive_past_a_limit_is_refused_by_name() {
    let plain = zip(&[("a.esql", b"")]);
    let nested = (0..4).fold(plain.clone(), |inner, _| zip(&[("L.libzip", &inner)]));
    // The unpacked size stands 24 bytes into an entry of the central directory.
    let mut large = plain.clone();
    let size = large.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap() + 24;
    large[size..size + 4].copy_from_slice(&(1u32 << 30).to_le_bytes());
    for (bytes, cause) in [
        (nested, "nested more than 4 deep"),
        (large, "more than 512 MiB"),
        (zip(&[("../a.esql", b"")]), "leads out of the archive"),
        (plain[..plain.len() / 2].to_vec(), "invalid Zip archive"),
    ] {
        let root = folder(&[]);
        fs::write(root.path().join("a.bar"), bytes).unwrap();
        let outcome = esql(&root, "check a.bar");
        assert!(
            outcome.status == 2 && outcome.errors.contains("a.bar") && outcome.errors.contains(cause),
            "{}",
            outcome.errors
        );
    }
}
