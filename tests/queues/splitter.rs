//! examples/message-splitter

use std::fs;

use crate::support::{DEAD, Site};

const BATCH: &str = include_str!("../../examples/message-splitter/batch.xml");
const QUEUES: [&str; 4] = ["ORDERS.EUROPE", "ORDERS.OTHER", "ORDERS.LARGE", "ORDERS.ERROR"];

fn splitter(error_queue: &str) -> Site {
    let site = Site::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/message-splitter")).unwrap() {
        let entry = entry.unwrap();
        if let Ok(text) = fs::read_to_string(entry.path()) {
            site.write(&format!("app/{}", entry.file_name().display()), text.replace("ORDERS.ERROR", error_queue));
        }
    }
    fs::create_dir(site.path("batches")).unwrap();
    site
}

fn ids(site: &Site) -> [String; 4] {
    QUEUES.map(|queue| site.bodies(queue).iter().map(|body| body.split('"').nth(1).unwrap()).collect())
}

#[test]
fn each_order_goes_to_its_queue_from_a_queue_or_a_file() {
    for from_file in [false, true] {
        let site = splitter("ORDERS.ERROR");
        if from_file { site.write("batches/one.xml", BATCH) } else { site.put("BATCHES", BATCH) }.serve();
        assert_eq!(ids(&site), ["15", "2", "3", "4"]);
        assert_eq!(site.get("ORDERS.ERROR").0["properties"]["fault"], "its Amount is not a number");
    }
}

#[test]
fn a_bad_order_fails_the_batch_if_there_is_no_error_queue() {
    let site = splitter("");
    assert!(site.put("BATCHES", BATCH).serve().contains("order 4 is not valid"));
    assert_eq!((ids(&site), site.depth(DEAD)), (Default::default(), 1));
}

#[test]
fn an_unreadable_batch_rolls_everything_back() {
    let site = splitter("ORDERS.ERROR");
    // It has enough orders for the puts to reach the disk.
    let long = format!("<Batch>{}", "<Order id=\"1\"><Amount>1</Amount></Order>".repeat(4000));
    let cut_off = BATCH.replace("</Batch>", "");
    for batch in
        [&long, &cut_off, &format!("{BATCH}<Batch>"), &BATCH.replace("</Region><Amount>9", "<"), "<Other/>", ""]
    {
        site.put("BATCHES", batch);
    }
    site.write("batches/cut.xml", &cut_off).serve();
    assert_eq!((ids(&site), site.depth(DEAD)), (Default::default(), 6));
    assert_eq!(fs::read_dir(site.path("batches/mqsibackout")).unwrap().count(), 1);
}
