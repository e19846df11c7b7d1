//! Routing by a REST API's definition.

use crate::support::{Server, Site};

const SWAGGER: &str = r##"{"swagger": "2.0", "basePath": "/v1",
    "parameters": {"key": {"name": "Key", "in": "header", "required": true}},
    "paths": {
        "/files/{name}.{type}": {"parameters": [{"$ref": "#/parameters/key"}],
            "get": {"operationId": "file", "parameters": [{"name": "tag", "in": "query"}]},
            "delete": {"operationId": "unwritten"}},
        "/files/{name}": {"post": {"parameters": [{"name": "size", "in": "formData"}]}},
        "/files/index.html": {"get": {"operationId": "index"}}}}"##;

#[test]
fn a_descriptor_ties_operations_to_labels() {
    let site = Site::new();
    let nodes = [
        "In HTTPInput URLSpecifier=/v1* faultFormat=JSON",
        "Route RouteToLabel",
        "A Label labelName=file",
        "B Label labelName=postName",
        "C Label labelName=index",
        "Show Compute",
        "Reply HTTPReply",
    ];
    site.flow("Api", "In -> Route, A -> Show -> Reply, B -> Show, C -> Show", &nodes)
        .module("Show", "SET OutputRoot.XMLNSC.{InputLocalEnvironment.REST.Input.Operation} = COALESCE(InputLocalEnvironment.REST.Input.Method, '');
            DECLARE given REFERENCE TO InputLocalEnvironment.REST.Input.Parameters;
            IF LASTMOVE(given) THEN SET OutputRoot.XMLNSC.*[1] = given; END IF;")
        .write("app/swagger.json", format!("\u{feff}{SWAGGER}"))
        .write("app/restapi.descriptor", r#"<d definitionFile="swagger.json" implementation="Api.msgflow"/>"#);
    let server = Server::start(&site);
    let file = server.call("GET /v1/files/a%2Fb.tar.gz?tag=1&other=2&tag=3|key: k", "");
    assert_eq!(file.body, "<file><name>a/b</name><type>tar.gz</type><tag>1</tag><tag>3</tag><Key>k</Key></file>");
    let form = server.call("POST /v1/files/a/|Content-Type: application/x-www-form-urlencoded", "size=4");
    assert_eq!(form.body, "<postName><name>a</name><size>4</size></postName>");
    assert_eq!(server.call("GET /v1/files/index.html", "").body, "<index>GET</index>");
    let refused = ["GET /v1/files/a.b", "GET /v1/files", "PUT /v1/files/a.b", "DELETE /v1/files/a.b"]
        .map(|it| server.call(it, ""));
    assert_eq!(refused.each_ref().map(|reply| reply.status()), [400, 404, 405, 501]);
    assert_eq!(refused[2].header("allow"), Some("DELETE, GET, POST"));
}

#[test]
fn a_definition_that_cannot_be_used_refuses_the_flow() {
    let site = Site::new();
    site.flow("Api", "In -> Reply", &["In HTTPInput URLSpecifier=/* definitionFile=api.yaml", "Reply HTTPReply"]);
    for (definition, reason) in [
        ("responses: {200: {}}", "neither a Swagger nor an OpenAPI"),
        ("paths: {/a: {$ref: '#/paths/~1a'}}", "without end"),
        ("paths: [", "api.yaml: "),
    ] {
        assert!(Server::start(site.write("app/api.yaml", definition)).log.contains(reason), "{reason}");
    }
}

#[test]
fn the_example_keeps_notes() {
    let site = Site::new();
    let server = Server::of(&site, concat!(env!("CARGO_MANIFEST_DIR"), "/examples/rest-api"));
    let added = server.call("POST /v1/notes", r#"{"text":"Buy tea"}"#);
    assert_eq!(
        (added.outcome(), added.header("location")),
        ((201, r#"{"id":1,"text":"Buy tea"}"#), Some("/v1/notes/1"))
    );
    assert_eq!(server.call("POST /v1/notes", r#"{"text":"Call home"}"#).status(), 201);
    assert_eq!(server.call("GET /v1/notes/1", "").body, added.body);
    assert_eq!(server.call("GET /v1/notes?containing=tea", "").body, format!("[{}]", added.body));
    assert_eq!(server.call("DELETE /v1/notes/1", "").outcome(), (204, ""));
    assert_eq!(server.call("GET /v1/notes/1", "").status(), 404);
    assert_eq!(server.call("GET /v1/notes", "").body, r#"[{"id":2,"text":"Call home"}]"#);
    assert_eq!(["{}", "{", ""].map(|body| server.call("POST /v1/notes", body).status()), [400; 3]);
}
