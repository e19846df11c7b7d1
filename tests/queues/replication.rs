//! examples/database-replication, on the embedded queues and SQLite.

use std::fs;
use std::path::Path;

use crate::support::Site;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/database-replication");
const BONUSES: [&str; 3] = ["ISN_INCOME_INDEX", "BONUS_IX2", "BONUS-AMOUNT"];

pub fn example() -> Site {
    let site = Site::new();
    for name in ["Replicate.flow.toml", "replicate.esql"] {
        fs::copy(Path::new(EXAMPLE).join(name), site.path("app").join(name)).unwrap();
    }
    fs::copy(Path::new(EXAMPLE).join("esql.toml"), site.path("esql.toml")).unwrap();
    site
}

/// For `create`, the values are types.
pub fn event(method: &str, table: &str, names: &[&str], values: &[impl std::fmt::Display]) -> String {
    let attribute = if method == "create" { "type" } else { "value" };
    let fields = names.iter().zip(values).map(|(name, value)| format!("<field name='{name}' {attribute}='{value}'/>"));
    let fields: String = fields.collect();
    format!(
        "<artdocument version='1'><method>{method}</method><tableName>{table}</tableName><fields>{fields}</fields></artdocument>\n"
    )
}

/// Sends each event twice.
fn apply(site: &Site, events: &str) {
    let doubled: String = events.lines().map(|line| format!("{line}\n{line}\n")).collect();
    site.put("CHANGES --lines --property JMSXGroupID=T", doubled).serve();
}

/// `row` is SQL for the text of a row.
fn rows(site: &Site, row: &str, table: &str) -> String {
    let sql = format!("SELECT coalesce(group_concat({row}, ';'), '') AS r FROM {table}").replace('\'', "''");
    let module = format!("SET Environment.Found[] = PASSTHRU('{sql}'); SET OutputRoot.XMLNSC.r = Environment.Found.r;");
    let ran = site.module("Query", &module).write("in.xml", "<a/>").run("run app --module Query -i in.xml");
    String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap().trim().into()
}

#[test]
fn each_method_may_be_applied_twice() {
    let site = example();
    apply(&site, &fs::read_to_string(Path::new(EXAMPLE).join("events.txt")).unwrap());
    let row = r#"ISN || ' ' || "FIRST-NAME" || ' ' || SALARY || ' ' || BIRTH"#;
    assert_eq!(rows(&site, row, "EMPLOYEES"), "<r>1 first 1300.25 1980-02-29</r>");
    apply(&site, &event("drop", "EMPLOYEES", &[], &[""]));
    assert!(rows(&site, row, "EMPLOYEES").contains("no such table"));
    assert_eq!(site.depth("CHANGES.REJECTED"), 0);
}

fn bonuses(site: &Site) -> String {
    let changes = [("insert", [1, 1, 10]), ("insert", [1, 2, 20]), ("insert", [1, 3, 30]), ("update", [1, 2, 25])];
    let mut events = event("create", "BONUS", &BONUSES, &["integer"; 3]);
    events.extend(changes.map(|(method, values)| event(method, "BONUS", &BONUSES, &values)));
    apply(site, &(events + &event("delete", "BONUS", &BONUSES, &[1, 3, 30])));
    rows(site, r#"BONUS_IX2 || '=' || "BONUS-AMOUNT""#, "BONUS")
}

#[test]
fn occurrences_under_one_parent_are_rows_of_their_own() {
    assert_eq!(bonuses(&example()), "<r>1=10;2=25</r>");
}

#[test]
fn the_keys_are_a_setting() {
    let site = example();
    let settings = "databases.REPLICA = {}\noverrides.'Replicate#KeyColumns' = 'A: B; BONUS: BONUS_IX2, BONUS-AMOUNT'";
    assert_eq!(bonuses(site.write("esql.toml", settings)), "<r>1=10;2=20;2=25</r>");
}

#[test]
fn a_bad_event_is_rejected_and_names_and_values_stay_text() {
    let (site, names) = (example(), ["ISN", "A\"?B"]);
    let events = [
        event("create", "T", &names, &["integer", "string"]),
        "<artdocument".to_owned() + "\n",
        event("merge", "T", &names, &["1", "x"]),
        event("insert", "MISSING", &names, &["1", "x"]),
        event("insert", "T", &["ISN", "UNKNOWN"], &["1", "x"]),
        event("delete", "T", &names, &["", "x"]),
        event("insert", "T", &names, &["1", "&apos;); --"]),
    ];
    apply(&site, &events.concat());
    assert_eq!(rows(&site, r#"length("A""?B")"#, "T"), "<r>6</r>");
    assert_eq!(site.depth("CHANGES.REJECTED"), 10);
    assert_eq!(site.get("CHANGES.REJECTED --selector fault<>''").1.trim(), "<artdocument");
}

#[test]
fn events_wait_in_order_while_the_database_is_away() {
    let site = example();
    site.write("esql.toml", "databases.REPLICA.sqlite = 'away/replica.db'");
    let events = event("create", "T", &["ISN"], &["integer"]) + &event("insert", "T", &["ISN"], &[7]);
    assert!(!site.put("CHANGES --lines", events).run("serve app --until-idle").status.success());
    assert_eq!(site.depth("CHANGES"), 2);
    fs::create_dir(site.path("away")).unwrap();
    site.serve();
    assert_eq!(rows(&site, "ISN", "T"), "<r>7</r>");
}
