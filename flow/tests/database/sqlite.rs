//! SQLite, and the settings of data sources.

use std::sync::Arc;

use esql_flow::database::{DataSources, Session};

use crate::support::{Node, sources};

#[test]
fn a_fixture_has_its_schemas_and_is_seen_by_every_session() {
    let fixture = Arc::new(DataSources::fixture("CREATE TABLE A.T (n INT); CREATE TABLE B.T (n INT)").unwrap());
    let node = || Node { session: Session::new(fixture.clone()), ..Node::default() };
    node().check("INSERT INTO Database.ANY.B.T VALUES (1); UPDATE Database.B.T SET n = n + 1 WHERE n = 1;", "");
    node().check("SET R.a[] = SELECT n FROM Database.A.T; SET R.b[] = SELECT n FROM Database.B.T;", "b(n=2)");
}

#[test]
fn a_text_column_keeps_every_digit() {
    let mut node = Node::new("sqlite = ':memory:'");
    node.sql("CREATE TABLE t (d DECIMAL_TEXT(34,2), b BOOLEAN)");
    node.check(
        "INSERT INTO Database.t VALUES (12345678901234567890123456789012.34, TRUE); INSERT INTO Database.t VALUES (5.10, FALSE);
         SET R.t[] = SELECT * FROM Database.t;",
        "t(d=12345678901234567890123456789012.34 b=TRUE) t(d=5.10 b=FALSE)",
    );
}

#[test]
fn a_transaction_that_the_database_undid_cannot_commit() {
    let mut node = Node::new("sqlite = ':memory:'");
    node.sql("CREATE TABLE t (n INT UNIQUE ON CONFLICT ROLLBACK)");
    node.errors.throw = false;
    node.check(&[1, 1, 2].map(|n| format!("INSERT INTO Database.t VALUES ({n});")).concat(), "D40000");
    node.check("SET R.n = SELECT COUNT(*) FROM Database.t;", "n=0");
}

#[test]
fn markers_and_values_must_agree() {
    Node::new("sqlite = ':memory:'").check("PASSTHRU('SELECT ?, ?', 1);", "D07002");
}

#[test]
fn settings_that_contradict_each_other_are_refused() {
    let refusal = |settings| sources(settings).err().unwrap();
    assert!(refusal("databases.A = { sqlite = 'a', odbc = 'b' }").contains("only one of"));
    assert!(refusal("databases.A.password = 'x'").contains("needs postgres or odbc"));
    assert!(refusal("databases = { A.default = true, B.default = true }").contains("both the default"));
    assert_eq!(sources("databases = { A = {}, B = {} }").unwrap().resolve(None), None);
    assert_eq!(sources("databases = { A = {}, B = {} }").unwrap().resolve(Some("b")), Some("B"));
}

#[test]
#[cfg(not(feature = "odbc"))]
fn a_build_without_odbc_says_what_to_install() {
    Node::new("odbc = 'X'")
        .check("PASSTHRU 'x';", "DIM003 cannot connect to the data source D: this esql was built without ODBC");
}
