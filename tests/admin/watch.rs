//! `esql serve --watch`

use std::fs;

use crate::support::{Admin, Site, eventually, says, service};

#[test]
fn a_save_redeploys_and_a_broken_one_leaves_the_old_version() {
    let site = Site::new();
    service(&site, "a", "", &says("'one'"));
    let admin = Admin::with(&site, "app --watch");
    site.module("a", &says("'second'"));
    eventually(|| admin.get("/a") == "second");
    site.module("a", "IF TRUE THEN");
    eventually(|| admin.json("GET /api/flows")[0]["problem"].is_string());
    assert_eq!(admin.get("/a"), "second");
    service(&site, "b", "", &says("'new'"));
    site.module("a", &says("'the third'"));
    eventually(|| [admin.get("/a"), admin.get("/b")] == ["the third", "new"]);
    fs::remove_file(site.path("app/b.flow.toml")).unwrap();
    eventually(|| admin.server.call("GET /b", "").status() == 404);
}

#[test]
fn it_waits_for_a_first_version_that_compiles() {
    let site = Site::new();
    service(&site, "a", "", "IF TRUE THEN");
    let admin = Admin::with(&site, "app --watch");
    assert_eq!(admin.json("GET /api/flows")[0]["state"], "refused");
    assert!(admin.call("GET /api/flows/app/a/drawing").body.contains("<svg"));
    site.module("a", "");
    eventually(|| admin.json("GET /api/flows")[0]["state"] == "running");
}

#[test]
fn only_an_application_whose_sources_or_libraries_changed_is_redeployed() {
    let site = Site::new();
    for name in ["one", "two"] {
        service(&site, name, "", &says(if name == "one" { "Word()" } else { "'two'" }));
        fs::write(site.path("app/application.descriptor"), "<a/>").unwrap();
        fs::rename(site.path("app"), site.path(name)).and_then(|()| fs::create_dir(site.path("app"))).unwrap();
    }
    let reference = "<sharedLibraryReference><libraryName>lib</libraryName></sharedLibraryReference>";
    site.write("one/application.descriptor", format!("<a><references>{reference}</references></a>"));
    fs::create_dir(site.path("lib")).unwrap();
    let library =
        |word: &str| site.write("lib/w.esql", format!("CREATE FUNCTION Word() RETURNS CHARACTER RETURN '{word}';"));
    library("first").write("lib/library.descriptor", "<a/>");
    let admin = Admin::with(&site, "one two --watch");
    let deployed = || admin.json("GET /api/flows")[1]["deployed"].clone();
    let before = deployed();
    site.write("two/output.json", "{}");
    library("and second");
    eventually(|| admin.texts("log").contains("files have changed"));
    assert!(admin.texts("log").contains("files have changed: 1 deployed, 0 refused, 0 removed"));
    assert_eq!((&*admin.get("/one"), deployed()), ("and second", before));
}

#[test]
fn a_file_that_loading_read_counts_whatever_its_extension() {
    let site = Site::new();
    assert!(site.run("examples").status.success());
    let admin = Admin::with(&site, "examples/rest-api --watch");
    assert_eq!(admin.server.call("GET /v1/notes", "").status(), 200);
    let file = site.path("examples/rest-api/openapi.yaml");
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("  /notes:", "  /all-notes:")).unwrap();
    eventually(|| admin.server.call("GET /v1/all-notes", "").status() == 200);
}
