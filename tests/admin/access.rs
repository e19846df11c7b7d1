//! Who may reach the administration listener, and its probes.

use crate::support::{Admin, Peer, Server, Site, call, eventually, says, service};

fn site() -> Site {
    let site = Site::new();
    service(&site, "a", "", &says("'one'"));
    site
}

#[test]
fn it_is_off_unless_it_is_asked_for() {
    let site = site();
    let server = Server::start(&site);
    assert!(!server.log.contains("administration") && !site.path("esql-data").exists());
    assert_eq!(server.call("GET /api/flows", "").status(), 404);
}

#[test]
fn it_is_on_loopback_and_tells_and_changes_nothing_without_the_token() {
    let site = site();
    let admin = Admin::start(&site);
    assert!(admin.address.starts_with("127.0.0.1:") && admin.address != admin.server.address);
    assert!(admin.token.len() == 32 && !admin.server.log.contains(&admin.token));
    let (token, short) = (&admin.token, &admin.token[..31]);
    let ways = [
        String::new(),
        format!("?token={token}"),
        format!("|Cookie: token={token}"),
        format!("|Authorization: Basic {token}"),
        format!("|Authorization: Bearer {short}"),
        format!("|Authorization: Bearer {token}0"),
        "|Authorization: Bearer ".into(),
    ];
    for start in ["GET /api/flows", "GET /metrics", "GET /api/errors", "POST /api/flows/app/a/stop", "POST /"] {
        for way in &ways {
            assert_eq!(call(&admin.address, &format!("{start}{way}"), "").status(), 401, "{start}{way}");
        }
    }
    assert_eq!(admin.get("/a"), "one");
    assert_eq!(admin.call("GET /api/flows/app/a/stop").status(), 404);
    assert_eq!(admin.call("DELETE /api/flows/app/a/stop").status(), 405);
}

#[test]
fn another_site_is_given_no_leave_to_call_it_or_frame_it() {
    let site = site();
    let admin = Admin::start(&site);
    let preflight = "OPTIONS /api/flows/app/a/stop|Origin: http://other.test|Access-Control-Request-Method: POST";
    let reply = call(&admin.address, preflight, "");
    assert!(reply.status() == 401 && !reply.head.to_lowercase().contains("access-control"));
    let page = call(&admin.address, "GET /", "");
    let policy = page.header("content-security-policy").unwrap();
    assert!(policy.contains("frame-ancestors 'none'") && policy.contains("script-src 'self';"), "{policy}");
}

#[test]
fn a_token_that_is_made_up_lasts_and_only_its_owner_can_read_it() {
    let site = site();
    let first = Admin::start(&site).token;
    assert_eq!(Admin::start(&site).token, first);
    assert_ne!(Admin::start(&self::site()).token, first);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&site.path("esql-data/admin-token").metadata().unwrap()) & 0o77, 0);
}

#[test]
fn the_settings_may_give_the_token_if_it_is_long_enough() {
    let site = site();
    site.write("esql.toml", "[admin]\ntoken = { file = 'token' }").write("token", "\u{feff}0123456789abcdef\r\n");
    let admin = Admin { token: "0123456789abcdef".into(), ..Admin::start(&site) };
    assert_eq!(admin.json("GET /api/flows")[0]["name"], "app/a");
    let ran = site.write("token", "hunter2").run("serve app --admin-port 0");
    let said = String::from_utf8_lossy(&ran.stderr);
    assert!(ran.status.code() == Some(2) && said.contains("at least 16") && !said.contains("hunter2"), "{said}");
}

#[test]
fn probes_need_no_token_and_answer_while_a_stop_waits() {
    let (site, peer) = (Site::new(), Peer::start());
    crate::http::relay(&site, "a", &format!("URLSpecifier={}", peer.url));
    let admin = Admin::start(&site);
    let probe = |path: &str| call(&admin.address, &format!("GET {path}"), "");
    eventually(|| probe("/ready").outcome() == (200, "ready\n"));
    let mut caller = admin.server.send("GET /a", "");
    let (_, held) = peer.hold();
    std::thread::scope(|scope| {
        let stop = scope.spawn(|| admin.json("POST /api/flows/app/a/stop"));
        (0..20).for_each(|_| assert_eq!(probe("/health").status(), 200));
        assert!(!stop.is_finished());
        held.answer("200 OK", "done");
        assert_eq!(stop.join().unwrap()["state"], "stopped");
    });
    assert_eq!(crate::http::Message::read(&mut caller).outcome(), (200, "done"));
    assert_eq!(probe("/ready").outcome(), (503, "no flow is running\n"));
}

#[test]
fn it_is_not_ready_while_an_input_cannot_be_read() {
    let site = Site::new();
    site.flow("F", "In -> Out", &["In MQInput queueName=IN", "Out MQOutput queueName=OUT"]);
    std::fs::create_dir(site.path("esql-data")).unwrap();
    let admin = Admin::start(site.write("esql-data/queues", "a file where the folder should be"));
    let ready = || call(&admin.address, "GET /ready", "").body;
    eventually(|| ready() == "a flow cannot read its input\n");
    assert_eq!(admin.json("GET /api/flows")[0]["inputIsBroken"], true);
    std::fs::remove_file(site.path("esql-data/queues")).unwrap();
    eventually(|| ready() == "ready\n");
}
