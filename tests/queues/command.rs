//! `esql queue`.

use serde_json::json;

use crate::support::{Site, shown};

#[test]
fn a_body_comes_back_as_it_went_in_and_an_empty_queue_exits_with_one() {
    let site = Site::new();
    for len in [0, 5, 3 << 20] {
        let body: Vec<u8> = (0..len).map(|at| (at % 251) as u8).collect();
        assert_eq!(site.put("Q", &body).depth("Q"), 1);
        assert!(site.run("queue get Q").stdout == body);
    }
    let ran = site.run("queue get Q");
    assert_eq!((ran.status.code(), ran.stdout.len(), site.depth("Q")), (Some(1), 0, 0));
}

#[test]
fn options_set_the_header_and_choose_the_message() {
    let site = Site::new();
    site.put("Q --lines", "\u{feff}a\r\n\r\nb\r\n").put("Q --expiry 0", "gone");
    site.put("Q --correlation-id one --reply-to R --property n:=7 --property s=7", "c").put("Q --priority 3", "d");
    assert_eq!(site.bodies("Q"), ["d", "a", "b", "c"]);
    assert_eq!(site.queue("browse Q --correlation-id one"), "c\n");
    let (header, _) = site.get("Q --selector n>5");
    assert_eq!((&header["correlation-id"], &header["reply-to"]), (&json!(shown("one")), &json!("R")));
    assert_eq!(header["properties"], json!({"n": 7, "s": "7"}));
    assert_eq!(site.queue("get Q --all"), "d\na\nb\n");
}

#[test]
fn all_takes_every_message_in_order() {
    let (site, lines) = (Site::new(), (0..2500).map(|number| format!("{number}\n")).collect::<String>());
    site.put("Q --lines", &lines).queue("get Q out --all");
    assert!(std::fs::read_to_string(site.path("out")).unwrap() == lines && site.depth("Q") == 0);
}

#[test]
fn a_message_that_cannot_be_written_out_stays() {
    let site = Site::new();
    assert_eq!(site.put("Q", "a").run("queue get Q missing/out").status.code(), Some(2));
    assert_eq!(site.bodies("Q"), ["a"]);
}

#[test]
fn a_durable_subscription_gathers_what_is_published_after_it_is_made() {
    let site = Site::new();
    site.put("news --topic", "early").run("queue get news --subscription mine");
    assert_eq!(site.put("news --topic", "late").queue("get news --subscription mine --all"), "late\n");
}
