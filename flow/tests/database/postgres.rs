//! What only a server has: wide numbers, stored procedures, TLS, and connections that break.

use crate::support::{Node, POSTGRES};

fn drivers() -> impl Iterator<Item = &'static str> {
    [POSTGRES].into_iter().chain(cfg!(feature = "odbc").then_some("odbc = { env = 'ESQL_TEST_ODBC' }"))
}

#[test]
#[ignore = "needs PostgreSQL"]
fn decimals_are_exact() {
    for mut node in drivers().map(Node::new) {
        for number in ["0", "0.00", "10000", "0.00010", "-100000000.5", "1234567890123456789012345678.901234"] {
            node.check(
                &format!("SET R.r = PASSTHRU('SELECT CAST(? AS numeric) AS n', {number});"),
                &format!("r(n={number})"),
            );
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn other_types_arrive_or_are_named() {
    let mut node = Node::new(POSTGRES);
    node.check(
        "SET R.r = PASSTHRU('SELECT CAST(? AS timestamptz) AS z, ? AS i, ? IS NULL AS u, CAST(''[1]'' AS jsonb) AS j',
            GMTTIMESTAMP '2024-01-02 03:04:05.5', INTERVAL '1-02' YEAR TO MONTH, 1);",
        "r(z=GMTTIMESTAMP '2024-01-02 03:04:05.500' i=INTERVAL '1-02' YEAR TO MONTH u=FALSE j='[1]')",
    );
    node.check("PASSTHRU 'SELECT point(1, 2) AS p';", "D07006 the column p is of type point");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_cached_statement_follows_its_table() {
    let mut node = Node::in_schema(POSTGRES, "cached");
    node.sql("CREATE TABLE t AS SELECT 1 AS a");
    node.check("SET R.t = SELECT * FROM Database.t;", "t(a=1)");
    node.sql("ALTER TABLE t ADD b int");
    node.check("SET R.t = SELECT * FROM Database.t;", "t(a=1 b=NULL)");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn stored_procedures_give_outputs_and_result_sets() {
    let mut node = Node::in_schema(POSTGRES, "routines");
    node.sql(
        "CREATE PROCEDURE p(a int, OUT b numeric, INOUT c text, OUT r refcursor, OUT s refcursor) LANGUAGE plpgsql AS $$
         BEGIN b = a * 1.5; c = c || '?'; OPEN r FOR SELECT generate_series(1, a) AS n; OPEN s FOR SELECT 'x' AS m; END $$;;
         CREATE FUNCTION twice(a int) RETURNS int LANGUAGE sql AS 'SELECT 2 * a';;
         CREATE FUNCTION halves(a int, OUT b int, OUT c text) LANGUAGE sql AS 'SELECT a / 2, ''é'''",
    );
    node.routines = r#"
        CREATE PROCEDURE p(IN a INT, OUT b DECIMAL, INOUT c CHAR) LANGUAGE DATABASE DYNAMIC RESULT SETS 2 EXTERNAL NAME "routines.p";
        CREATE PROCEDURE twice(IN a INT) RETURNS INT LANGUAGE DATABASE EXTERNAL NAME "routines.twice";
        CREATE PROCEDURE halves(IN a INT, OUT b INT, OUT c CHAR) LANGUAGE DATABASE EXTERNAL NAME "%.halves";"#;
    node.check("SET R.c = 'x'; CALL p(2, R.b, R.c, R.r[], R.s[]);", "c='x?' b=3.0 r(n=1) r(n=2) s(m='x')");
    // With statements prepared on the server, PostgreSQL's ODBC driver drops the argument of `{? = call f(?)}`.
    let odbc = format!("odbc = '{};UseServerSidePrepare=0'", std::env::var("ESQL_TEST_ODBC").unwrap());
    for source in [POSTGRES].into_iter().chain(cfg!(feature = "odbc").then_some(&*odbc)) {
        Node { routines: node.routines, ..Node::new(source) }
            .check("SET R.a = twice(4); CALL halves(6, R.b, R.c) EXTERNAL SCHEMA 'routines';", "a=8 b=3 c='é'");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_broken_connection_is_replaced_unless_it_held_changes() {
    for source in drivers() {
        let mut node = Node::in_schema(source, "broken");
        node.sql("CREATE TABLE t (n int)");
        node.session = esql_flow::database::Session::new(
            crate::support::sources(&format!("[databases.D]\ndefault = true\n{source}\n[databases.K]\n{POSTGRES}"))
                .unwrap(),
        );
        let insert = |n| format!("INSERT INTO Database.broken.t VALUES ({n});");
        let find = "DECLARE own ROW; SET own = PASSTHRU('SELECT pg_backend_pid() AS pid');";
        let end = "PASSTHRU 'SELECT pg_terminate_backend(?, 5000)' TO Database.K VALUES (own.pid);";
        node.check(&format!("{find} COMMIT; {end} {}", insert(1)), "");
        node.errors.throw = false;
        node.check(&format!("{find} {} {end} {} {}", insert(2), insert(3), insert(4)), "D40000");
        node.check("SET R.n[] = SELECT ITEM n FROM Database.broken.t;", "n=1");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_needs_a_trusted_certificate() {
    let [address, trusted] = ["ESQL_TEST_POSTGRES", "ESQL_TEST_POSTGRES_CA"].map(|name| std::env::var(name).unwrap());
    let (source, ask) = (
        format!("postgres = '{address}?sslmode=require'"),
        "SET R.r = PASSTHRU('SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()');",
    );
    Node::new(&format!("{source}\nca-file = '{trusted}'")).check(ask, "r(ssl=TRUE)");
    Node::new(&source).check(ask, "D08S01 cannot connect to the data source D: error performing TLS handshake");
}
