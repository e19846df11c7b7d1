//! Starting, stopping and redeploying flows, their instances and their user trace.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::json;

use crate::http::relay;
use crate::support::{Admin, Message, Peer, Site, eventually, says, service};

#[test]
fn a_flow_stops_and_starts_and_keeps_its_counts() {
    let site = Site::new();
    service(&site, "a", "", &says("'one'"));
    service(&site, "b", "", &says("'two'"));
    let admin = Admin::start(&site);
    assert_eq!(admin.get("/a"), "one");
    let stopped = admin.json("POST /api/flows/app/a/stop");
    assert_eq!([&stopped["state"], &stopped["threads"]], [&json!("stopped"), &json!(0)]);
    assert_eq!((admin.server.call("GET /a", "").status(), &*admin.get("/b")), (404, "two"));
    assert_eq!(admin.json("POST /api/flows/app%2Fa/start")["state"], "running");
    assert_eq!(admin.get("/a"), "one");
    let statistics = admin.statistics("a", 2);
    assert_eq!(statistics["Threads"].as_array().unwrap().len(), 1);
    assert_eq!(statistics["MessageFlow"]["TotalInputMessages"], 2);
    assert!(admin.texts("log").ends_with("stopped\nasked to stop: done\nstarted\nasked to start: done\n"));
}

#[test]
fn a_wrong_request_says_what_is_wrong() {
    let site = Site::new();
    service(&site, "a", "", "");
    let admin = Admin::start(&site);
    let cases = [
        ("POST /api/flows/app/b/stop", 404, "no flow named app/b"),
        ("POST /api/flows/app/b/redeploy", 404, "no flow named app/b"),
        ("GET /api/flows/app/b/statistics", 404, "no flow named app/b"),
        ("POST /api/flows/app/a/instances?additional=257", 400, "from 0 to 256"),
        ("POST /api/flows/app/a/trace", 400, "?on=true"),
        ("POST /api/flows/app/a/fly", 404, "no POST /api/flows/app/a/fly"),
    ];
    for (start, status, reason) in cases {
        let reply = admin.call(start);
        assert!(reply.status() == status && reply.body.contains(reason), "{start}: {reply:?}");
    }
}

#[test]
fn more_instances_run_more_messages_at_once() {
    let (site, peer) = (Site::new(), Peer::start());
    relay(&site, "a", &format!("URLSpecifier={}", peer.url));
    let admin = Admin::start(&site);
    assert_eq!(admin.json("POST /api/flows/app/a/instances?additional=2")["threads"], 3);
    let callers = [(); 3].map(|()| admin.server.send("GET /a", ""));
    [(); 3].map(|()| peer.hold()).into_iter().for_each(|(_, held)| held.answer("200 OK", "done"));
    callers.into_iter().for_each(|mut caller| assert_eq!(Message::read(&mut caller).body, "done"));
    assert_eq!(admin.statistics("a", 3)["MessageFlow"]["TimesMaximumNumberOfThreadsReached"], 1);
    admin.json("POST /api/redeploy");
    assert_eq!(admin.json("GET /api/flows")[0]["threads"], 3);
}

#[test]
fn a_redeploy_that_does_not_compile_leaves_the_old_version_running() {
    let site = Site::new();
    service(&site, "a", "", &says("'one'"));
    let admin = Admin::start(&site);
    site.module("a", "SET OutputRoot.BLOB.BLOB = ;");
    let reply = admin.call("POST /api/flows/app/a/redeploy");
    assert!(reply.status() == 422 && reply.body.contains("SET OutputRoot.BLOB.BLOB = ;"), "{reply:?}");
    assert_eq!(admin.get("/a"), "one");
    let listed = &admin.json("GET /api/flows")[0];
    assert!(listed["state"] == "running" && listed["problem"].as_str().unwrap().starts_with("the old version stays"));

    site.module("a", &says("'two'"));
    assert_eq!(admin.json("POST /api/redeploy"), json!({ "deployed": ["app/a"], "removed": [], "refused": [] }));
    assert_eq!(admin.get("/a"), "two");
    assert!(admin.json("GET /api/flows")[0]["problem"].is_null());
}

#[test]
fn nor_does_one_that_cannot_start_or_finds_no_files() {
    let site = Site::new();
    service(&site, "a", "", &says("'one'"));
    service(&site, "b", "", &says("'two'"));
    let admin = Admin::start(&site);
    site.flow("a", "In -> Reply", &["In HTTPInput URLSpecifier=/b", "Reply HTTPReply"]);
    assert!(admin.call("POST /api/redeploy").body.contains("the path /b is already served by app/b"));
    fs::rename(site.path("app"), site.path("elsewhere")).unwrap();
    assert_eq!(admin.call("POST /api/redeploy").status(), 409);
    assert_eq!([admin.get("/a"), admin.get("/b")], ["one", "two"]);
}

#[test]
fn a_redeploy_adds_and_removes_flows_and_leaves_a_stopped_one_stopped() {
    let site = Site::new();
    service(&site, "a", "", &says("'one'"));
    service(&site, "b", "", &says("'two'"));
    let admin = Admin::start(&site);
    admin.json("POST /api/flows/app/b/stop");
    fs::rename(site.path("app/a.flow.toml"), site.path("app/c.flow.toml")).unwrap();
    site.module("b", &says("'three'"));
    let outcome = admin.json("POST /api/redeploy");
    assert_eq!(outcome, json!({ "deployed": ["app/b", "app/c"], "removed": ["app/a"], "refused": [] }));
    assert_eq!((&*admin.get("/a"), admin.server.call("GET /b", "").status()), ("one", 404));
    admin.json("POST /api/flows/app/b/start");
    assert_eq!(admin.get("/b"), "three");
}

#[test]
fn a_request_that_waits_for_a_flow_which_stops_is_told_so() {
    let (site, peer) = (Site::new(), Peer::start());
    relay(&site, "a", &format!("URLSpecifier={}", peer.url));
    let admin = Admin::start(&site);
    let mut first = admin.server.send("GET /a", "");
    let (_, held) = peer.hold();
    // Its body is still to come when the flow has gone.
    let mut late = admin.server.connect();
    std::io::Write::write_all(late.get_mut(), b"POST /a HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n")
        .unwrap();
    assert_eq!(Message::read(&mut late).status(), 100);
    held.answer("200 OK", "done");
    admin.json("POST /api/flows/app/a/stop");
    std::io::Write::write_all(late.get_mut(), b"x").unwrap();
    assert_eq!([&mut first, &mut late].map(|caller| Message::read(caller).status()), [200, 503]);
}

#[test]
fn no_message_is_lost_or_repeated_while_flows_keep_changing() {
    const COUNT: usize = 300;
    let site = Site::new();
    service(&site, "a", "", "SET OutputRoot.BLOB.BLOB = InputRoot.BLOB.BLOB;");
    site.flow("q", "In -> Out", &["In MQInput queueName=IN", "Out MQOutput queueName=OUT"]);
    site.flow(
        "f",
        "In -> Out",
        &["In FileInput inputDirectory=in recordDetection=delimited waitInterval=1", "Out MQOutput queueName=IN"],
    );
    let expected: Vec<_> = (0..COUNT).map(|number| format!("{number:03}")).collect();
    fs::create_dir(site.write("esql.toml", "files.settle-milliseconds = 0").path("in")).unwrap();
    expected.chunks(10).for_each(|lines| _ = site.write(&format!("in/{}", lines[0]), lines.join("\n")));
    let (admin, is_done) = (Admin::start(&site), AtomicBool::new(false));
    std::thread::scope(|scope| {
        let callers = [(); 2].map(|()| {
            scope.spawn(|| {
                for text in expected.iter().cycle().take_while(|_| !is_done.load(SeqCst)) {
                    assert_eq!(admin.server.call("POST /a", text).outcome(), (200, text.as_str()));
                }
            })
        });
        let changes = scope.spawn(|| {
            let mut rounds = 0;
            eventually(|| {
                rounds += 1;
                let instances =
                    ["a", "q", "f"].map(|flow| format!("flows/app/{flow}/instances?additional={}", rounds % 3));
                let trace = format!("flows/app/a/trace?on={}", rounds % 2 == 0);
                let others = ["redeploy", "flows/app/q/stop", "flows/app/q/start", &trace];
                instances
                    .iter()
                    .map(String::as_str)
                    .chain(others)
                    .for_each(|path| _ = admin.json(&format!("POST /api/{path}")));
                rounds >= 5 && site.depth("OUT") >= COUNT
            });
        });
        let outcome = changes.join();
        is_done.store(true, SeqCst);
        callers.into_iter().for_each(|caller| caller.join().unwrap());
        outcome.unwrap();
    });
    let mut arrived = site.bodies("OUT");
    arrived.sort();
    assert_eq!((arrived, site.depth("IN")), (expected, 0));
}

#[test]
fn user_trace_is_switched_without_a_restart_and_shows_the_deployed_text() {
    let site = Site::new();
    service(&site, "a", "", &format!("SET n = n + 1;\nLOG USER TRACE VALUES('note');\n{}", says("n")));
    let admin = Admin::start(site.write("app/0.esql", "DECLARE other SHARED INTEGER 70; DECLARE n SHARED INTEGER 0;"));
    let trace = || admin.texts("flows/app/a/activity");
    assert_eq!(admin.get("/a"), "1");
    site.module("a", "this is not deployed");
    assert_eq!(admin.json("POST /api/flows/app/a/trace?on=true")["userTrace"], true);
    assert!(!trace().contains("note"));
    assert_eq!(admin.get("/a"), "2");
    admin.json("POST /api/flows/app/a/trace?on=false");
    assert_eq!(admin.get("/a"), "3");
    for line in ["2  SET n = n + 1", "set  n = 2", "BIP2951: 'note'"] {
        assert_eq!(trace().matches(line).count(), 1, "{line} in {}", trace());
    }
    assert!(trace().contains("sent to terminal out\n"));
}

#[test]
fn user_trace_withholds_the_secrets_of_the_settings() {
    let site = Site::new();
    service(&site, "a", "", "SET Environment.Header = 'Key ' || apiKey; SET Environment.Plain = 'shown';");
    site.write("app/0.esql", "DECLARE apiKey EXTERNAL CHARACTER;").write("key", "it's\thunter2");
    let admin = Admin::start(site.write("esql.toml", "variables.apiKey = { file = 'key' }"));
    admin.json("POST /api/flows/app/a/trace?on=true");
    admin.get("/a");
    let trace = admin.texts("flows/app/a/activity");
    assert!(trace.contains("set  Environment.Header = <secret>") && trace.contains("set  Environment.Plain = 'shown'"));
    assert!(!trace.contains("hunter2") && !trace.contains("it'"), "{trace}");
}
