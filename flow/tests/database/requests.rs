//! What the host is asked.

use esql_interp::{DatabaseReply, Rows};

use crate::support::Node;

#[track_caller]
fn sends(statements: &str, expected: &[&str]) {
    let mut node = Node { reply: Some(DatabaseReply::default()), ..Node::default() };
    node.check(&format!("{statements} DELETE FIELD R.x;"), "");
    assert_eq!(node.requests, expected);
}

#[test]
fn what_involves_no_column_is_computed_and_bound() {
    sends(
        "DECLARE n INTEGER 2; SET R.x[] = SELECT A.a, b FROM Database.S.T AS A
         WHERE A.c = UPPER('x') || 'y' AND (n > 5 OR LOWER(d) NOT LIKE 'p%') AND A.e + n IN (1, n * 2);",
        &["SELECT T1.a, T1.b FROM S.T T1 WHERE (T1.c = ?) AND (1 = 0 OR NOT (LOWER(T1.d) LIKE ?)) \
           AND ((T1.e + ?) IN (?, ?)) | 'Xy' | 'p%' | 2 | 1 | 4"],
    );
}

#[test]
fn a_term_with_no_sql_has_its_columns_fetched() {
    sends(
        "SET R.x[] = SELECT T.a FROM Database.T WHERE STARTSWITH(T.b, 'x') AND T.c IS NOT NULL;",
        &["SELECT T1.a, T1.b FROM T T1 WHERE (T1.c IS NOT NULL)"],
    );
}

#[test]
fn changes_name_their_table_and_not_an_alias() {
    sends(
        "INSERT INTO DataSource.T (a, \"FIRST-NAME\") VALUES (1, NULL);
         UPDATE Database.D.S.T AS U SET a = U.a + 1, b = 'x' WHERE c BETWEEN 1 AND 2; DELETE FROM Database.T;",
        &[
            "INSERT INTO T (a, \"FIRST-NAME\") VALUES (?, ?) | 1 | NULL",
            "D: UPDATE S.T SET a = (S.T.a + ?), b = ? WHERE (S.T.c BETWEEN ? AND ?) | 1 | 'x' | 1 | 2",
            "DELETE FROM T",
        ],
    );
}

#[test]
fn a_change_with_no_sql_sends_nothing() {
    let mut node = Node::default();
    node.check("DELETE FROM Database.T WHERE STARTSWITH(T.b, 'x');", " STARTSWITH(T.b, 'x') has no portable SQL");
    assert!(node.requests.is_empty());
}

#[test]
fn a_computed_name_stays_a_name() {
    let deletes = |name: &str, sql: &str| {
        let statement =
            format!("DECLARE e CHARACTER ''; DECLARE n CHARACTER '{name}'; DELETE FROM Database.{{e}}.{{e}}.{{n}};");
        sends(&statement, &[&format!("DELETE FROM {sql}")]);
    };
    deletes("S.T", "S.T");
    deletes("\"Mixed\"", "\"Mixed\"");
    deletes("T WHERE 1=1; --", "\"T WHERE 1=1; --\"");
    deletes("\"a\" b \"c\"", "\"\"\"a\"\" b \"\"c\"\"\"");
    deletes("only", "\"only\"");
    Node::default().check(r"DELETE FROM Database.{'a\'};", "S42602");
    Node::default().check("DELETE FROM Database.{R.missing};", "S22004");
}

#[test]
fn passthru_takes_values_or_a_list() {
    sends(
        "PASSTHRU('a', 1, 2); PASSTHRU 'b' TO Database.{'D'} VALUES (LIST{1, NULL}, 3); SET R.x[] = PASSTHRU('c'); CALL PASSTHRU('d', 4);",
        &["a | 1 | 2", "D: b | 1 | NULL | 3", "c", "d | 4"],
    );
}

#[test]
fn a_stored_procedure_gives_outputs_a_result_and_result_sets() {
    let rows = Rows { columns: ["n".into()].into(), values: vec![1.into(), 2.into()] };
    let reply = DatabaseReply { outputs: vec!["7".into(), "x".into()], returned: 9.into(), ..rows.into() };
    let routines = "CREATE PROCEDURE p(IN a INTEGER, OUT b INTEGER, INOUT c CHARACTER) RETURNS CHARACTER
        LANGUAGE DATABASE DYNAMIC RESULT SETS 2 EXTERNAL NAME \"*.pkg.proc\";";
    let mut node = Node { reply: Some(reply), routines, ..Node::default() };
    node.check(
        "DECLARE c CHARACTER 'in'; CALL p('1', R.b, c, R.one[], R.two[]) IN Database.D.{'S'} INTO R.r; SET R.c = c;",
        "b=7 one(n=1) one(n=2) r='9' c='x'",
    );
    assert_eq!(node.requests, ["D: S.pkg.proc | 1 | NULL | 'in'"]);
}

#[test]
fn a_java_method_gives_outputs_and_a_result() {
    let routines = "CREATE PROCEDURE f(IN a INTEGER, OUT b CHARACTER, IN r REFERENCE, INOUT c INTEGER) RETURNS DECIMAL
        LANGUAGE JAVA EXTERNAL NAME \"Test.rotate\";
        CREATE FUNCTION g() RETURNS INTEGER LANGUAGE JAVA EXTERNAL NAME \"a.B.c\";";
    let mut node = Node { routines, ..Node::default() };
    node.check("SET R.v = 5; SET R.c = 3; SET R.r = f(1, R.b, R.v, R.c);", "v=5 c=1 b='5' r=1");
    node.check("SET R.x = g();", " g calls the Java method a.B.c");
}

#[test]
fn a_missing_data_source_is_named_and_never_hidden() {
    let mut node = Node::default();
    node.errors.throw = false;
    node.check("DELETE FROM Database.SHOP.S.T;", "DIM002 the data source SHOP is not configured");
    node.check("COMMIT; ROLLBACK;", "");
}
