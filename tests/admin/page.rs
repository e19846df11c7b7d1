//! The web page, in a real browser.

use serde_json::json;

use crate::browser::Browser;
use crate::support::{Admin, Site, eventually, says, service};

const MARKUP: &str = "<img src=x onerror=document.title=1></pre><b>bold</b>";

fn site() -> Site {
    let site = Site::new();
    site.write(
        "app/Orders.flow.toml",
        r#"wires = ["In -> Price -> Audit -> Reply", "Price.failure -> <b>Reject</b> -> Reply"]
        [nodes]
        In = { type = "HTTPInput", URLSpecifier = "/orders", domain = "JSON" }
        Price = { type = "Compute", module = "Price" }
        Audit = { subflow = "Audit.subflow.toml" }
        "<b>Reject</b>" = { type = "MQOutput", queueName = "<b>REJECTED</b>" }
        Reply = { type = "HTTPReply" }"#,
    );
    site.write(
        "app/Audit.subflow.toml",
        "wires = ['Input -> Keep -> Output']
        nodes = { Input.type = 'Input', Keep = { type = 'MQOutput', queueName = 'AUDIT' }, Output.type = 'Output' }",
    );
    site.module("Price", "SET OutputRoot.JSON.Data.total = 2 * CAST(InputRoot.JSON.Data.n AS INTEGER);");
    service(&site, "Ping", "", &says("'pong'"));
    site
}

#[test]
#[ignore = "needs Chromium: see scripts/services"]
fn it_shows_live_figures_and_errors_and_keeps_their_text_as_text() {
    let (site, browser) = (site(), Browser::start());
    let admin = Admin::start(&site);
    browser.open(&format!("http://{}/", admin.address));
    browser.type_into("#token", "not the token\n");
    browser.sees("#wrong-token", "does not take");
    browser.screenshot("sign-in");
    browser.type_into("#token", &format!("{}\n", admin.token));
    browser.sees("#name", "app/Orders");
    browser.sees("#summary", "0 messages");

    (0..7).for_each(|n| _ = admin.server.call("POST /orders", &json!({ "n": n }).to_string()));
    admin.server.call("POST /orders", &json!({ "n": MARKUP }).to_string());
    browser.sees("#summary", "8 messages");
    browser.sees(".node.failed", "Price8 × ");
    browser.sees(".node.failed", "1 failed");
    browser.sees(".node.opens", "Audit7 × ");
    browser.sees(".wire.error", "failure1 × ");
    browser.sees("#drawing", "<b>Reject</b>");
    browser.sees("#queues", "<b>REJECTED</b>1AUDIT7");
    browser.sees("#details", "<img src=x onerror=");
    browser.sees("#details", "2 │ SET OutputRoot.JSON.Data.total");
    browser.sees("#memory output", " MB");
    eventually(|| {
        browser.script("return /peak (?!0$)/.test(document.querySelector('#throughput .peak').textContent)") == true
    });
    browser.screenshot("flow");
    for (tab, text) in [
        ("activity", "sent a message"),
        ("nodes", "out 7, failure 1"),
        ("parsers", "Orders.JSON8"),
        ("log", "started"),
        ("errors", "<img"),
    ] {
        browser.click(&format!("[data-tab={tab}]"));
        browser.sees("#details", text);
        browser.screenshot(tab);
        assert_eq!(
            browser.script("return [document.title, document.querySelectorAll('img, b').length]"),
            json!(["esql", 0])
        );
    }
    drop(admin);
    browser.sees("#offline", "does not answer");
}

#[test]
#[ignore = "needs Chromium: see scripts/services"]
fn its_controls_change_a_flow_and_another_site_cannot() {
    let (site, browser) = (site(), Browser::start());
    let admin = Admin::start(&site);
    browser.open(&format!("http://{}/#token={}", admin.address, admin.token));
    browser.click("#flows a:last-child");
    browser.sees("#name", "app/Ping");
    assert_eq!(browser.script("return location.hash"), "#flow=app%2FPing");
    let flow = || admin.json("GET /api/flows")[1].take();
    browser.click("#stop");
    browser.sees("#state", "stopped");
    assert_eq!(admin.server.call("GET /Ping", "").status(), 404);
    browser.click("#start");
    browser.sees("#state", "running");
    browser.click("#trace");
    eventually(|| flow()["userTrace"] == true);
    // The key is Arrow Up.
    browser.type_into("#instances", "\u{e013}");
    eventually(|| flow()["threads"] == 2);
    site.module("Ping", "SET a = ;");
    browser.click("#redeploy");
    browser.sees("#problem", "SET a = ;");
    browser.screenshot("refused");

    // To a browser, another port is another origin.
    browser.open(&format!("http://{}/no-flow", admin.server.address));
    // Not even with the token.
    let attempts = format!(
        "const [url, headers] = ['http://{}/api/flows/app/Ping/stop', {{ Authorization: 'Bearer {}' }}];
        const outcome = (mode) => fetch(url, {{ method: 'POST', mode, headers, credentials: 'include' }}).then((it) => it.type, () => 'blocked');
        return Promise.all(['cors', 'no-cors'].map(outcome))",
        admin.address, admin.token
    );
    assert_eq!(browser.script(&attempts), json!(["blocked", "opaque"]));
    assert_eq!(admin.get("/Ping"), "pong");
}
