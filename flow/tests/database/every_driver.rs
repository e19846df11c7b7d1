//! The rules that hold whatever the driver.

use crate::support::{Node, POSTGRES};

macro_rules! on_every_driver {
    ($($rule:ident),*) => {$(
        mod $rule {
            fn on(source: &str, driver: &str) {
                super::$rule(&mut super::shop(source, &format!("{}_{driver}", stringify!($rule))));
            }

            #[test]
            fn sqlite() {
                on("sqlite = ':memory:'", "");
            }

            #[test]
            #[ignore = "needs PostgreSQL"]
            fn postgres() {
                on(super::POSTGRES, "native");
            }

            #[test]
            #[cfg(feature = "odbc")]
            #[ignore = "needs PostgreSQL and its ODBC driver"]
            fn odbc() {
                on("odbc = { env = 'ESQL_TEST_ODBC' }", "odbc");
            }
        }
    )*};
}

on_every_driver!(selects, joins, aggregates, changes, transactions, errors, types);

fn shop(source: &str, schema: &str) -> Node {
    let mut node = Node::in_schema(source, schema);
    node.sql(
        "CREATE TABLE customer (id INTEGER PRIMARY KEY, name VARCHAR(20), city VARCHAR(20));;
         INSERT INTO customer VALUES (1, 'Ann', 'Oslo'), (2, 'Bo', NULL), (3, 'Cy', 'Rome');;
         CREATE TABLE sale (id INTEGER, customer INTEGER, amount DECIMAL(9,2));;
         INSERT INTO sale VALUES (10, 1, 5.10), (11, 3, 7), (12, 3, 0.25)",
    );
    node
}

fn selects(node: &mut Node) {
    node.check(
        "SET R.c[] = SELECT C.NAME, city FROM Database.customer AS C WHERE C.id <= '2';",
        "c(NAME='Ann' city='Oslo') c(NAME='Bo' city=NULL)",
    );
    node.check("SET R.c = SELECT * FROM Database.customer WHERE id = 3;", "c(id=3 name='Cy' city='Rome')");
    node.check("SET R.c[] = SELECT C.* FROM Database.customer AS C WHERE C.id = 9;", "");
    node.check(
        "SET R.c = THE(SELECT ITEM LENGTH(C.{'na' || 'me'}) FROM Database.customer AS C WHERE C.{'id'} = 1);",
        "c=3",
    );
    node.check("SET R.c[] = SELECT C.id AS a.b FROM Database.customer AS C WHERE ENDSWITH(C.Name, 'y');", "c(a(b=3))");
    node.check("SET R.c = EXISTS(SELECT 1 FROM Database.customer AS C WHERE C.name LIKE 'a%');", "c=FALSE");
    node.check("SET R.c = EXISTS(SELECT 1 FROM Database.customer AS C WHERE NOT (R.no = 1 OR C.id = 7));", "c=FALSE");
    node.check("SET R.c[] = SELECT ITEM S.id FROM Database.sale AS S WHERE S.amount * 2 > 10.3;", "c=11");
    node.check(
        "DECLARE c ROW; SET c = PASSTHRU('SELECT name FROM customer WHERE id = ?', 2); SET R.n = c.name;",
        "n='Bo'",
    );
    node.check(
        "DECLARE c ROW; SET c = PASSTHRU('SELECT name FROM customer WHERE id = 9'); SET c.n = 1; SET R.c = c;",
        "c(n=1)",
    );
}

fn joins(node: &mut Node) {
    let wanted = "DECLARE w ROW; SET w.k[] = LIST{3, 1};";
    let mut selects = |select: &str, expected| node.check(&format!("{wanted} SET R.r[] = SELECT {select};"), expected);
    selects(
        "C.id, S.id AS s FROM Database.customer AS C, Database.sale AS S WHERE S.customer = C.id AND amount > 6",
        "r(id=3 s=11)",
    );
    selects(
        "* FROM Database.customer AS C, Database.sale AS S WHERE S.customer = C.id AND C.id = 1",
        "r(id=1 name='Ann' city='Oslo' id=10 customer=1 amount=5.10)",
    );
    selects("ITEM C.name FROM Database.customer AS C, w.k[] AS K WHERE C.id = K", "r='Ann' r='Cy'");
    selects("ITEM C.name FROM w.k[] AS K, Database.customer AS C WHERE C.id = K", "r='Cy' r='Ann'");
    selects("ITEM C.name FROM Database.customer AS C WHERE C.id NOT IN (w.k[])", "r='Bo'");
    selects("ITEM C.id FROM Database.customer AS C WHERE C.city NOT IN (w.none[]) AND C.id < 3", "r=1 r=2");
    selects(
        "ITEM C.id FROM Database.customer AS C WHERE NOT EXISTS(SELECT 1 FROM Database.sale WHERE customer = C.id)",
        "r=2",
    );
    selects(
        "(SELECT ITEM S.id FROM Database.sale AS S WHERE S.customer = C.id) AS s[] FROM Database.customer AS C WHERE C.name = 'Cy'",
        "r(s=11 s=12)",
    );
}

fn aggregates(node: &mut Node) {
    node.check("SET R.n = SELECT COUNT(*) FROM Database.sale WHERE customer = 3;", "n=2");
    assert_eq!(node.requests, ["SELECT COUNT(*) FROM sale T1 WHERE (T1.customer = ?) | 3"]);
    node.check(
        "SET R.n = SELECT MAX(S.id) FROM Database.sale AS S; SET R.m = SELECT MIN(id) FROM Database.sale WHERE id = 0;",
        "n=12",
    );
    node.check("SET R.n = SELECT SUM(S.amount) FROM Database.sale AS S WHERE MOD(S.id, 2) = 0;", "n=5.35");
}

fn changes(node: &mut Node) {
    node.check(
        "INSERT INTO Database.customer (id, name) VALUES (4, 'O''Neil ? é😀');
         UPDATE Database.customer AS C SET city = CASE WHEN C.id = 4 THEN C.name || '!' ELSE 'x' END WHERE C.city IS NULL;
         DELETE FROM Database.customer AS C WHERE EXISTS(SELECT 1 FROM Database.sale AS S WHERE S.customer = C.id);
         SET R.c[] = PASSTHRU('SELECT city FROM customer ORDER BY id');",
        "c(city='x') c(city='O''Neil ? é😀!')",
    );
}

fn transactions(node: &mut Node) {
    let delete = |id| format!("DELETE FROM Database.sale WHERE id = {id};");
    node.check(&format!("{} ROLLBACK; {} COMMIT; {} SET R.x = 1 / 0;", delete(10), delete(11), delete(12)), "S22012");
    node.check(&format!("{} PASSTHRU 'rollback work';", delete(10)), "");
    node.check(&format!("{} PASSTHRU 'SAVEPOINT a'; {} PASSTHRU 'ROLLBACK TO a';", delete(0), delete(12)), "");
    node.check("SET R.s[] = SELECT ITEM id FROM Database.sale;", "s=10 s=12");
}

fn errors(node: &mut Node) {
    let duplicate = "INSERT INTO Database.customer (id) VALUES (1);";
    node.check(duplicate, "D23505");
    node.check(
        &format!(
            "DECLARE CONTINUE HANDLER FOR SQLSTATE LIKE 'D%' SET R.code = SQLCODE;
             {duplicate} INSERT INTO Database.customer (id) VALUES (5); {duplicate} DELETE FROM Database.missing;
             INSERT INTO Database.customer (id) VALUES (6);"
        ),
        "code=-1",
    );
    node.check("SET R.n = SELECT COUNT(*) FROM Database.customer;", "n=5");
    let nothing = "UPDATE Database.customer SET name = 'x' WHERE id = 0; SET R.b = SQLCODE;";
    node.errors.throw = false;
    node.check(&format!("{duplicate} SET R.a = SQLSTATE; {nothing}"), "a='D23505' b=0");
    node.errors.warnings_are_errors = true;
    node.check(nothing, "b=100");
    node.errors.throw = true;
    node.check(nothing, "D02000");
}

fn types(node: &mut Node) {
    node.sql("CREATE TABLE kinds (i BIGINT, d DECIMAL(15,4), f DOUBLE PRECISION, s TIMESTAMP, a DATE, t TIME, b BYTEA, c TEXT, e TEXT)");
    let values = [
        ("i", "-9223372036854775807"),
        ("d", "-12345678901.0100"),
        ("s", "TIMESTAMP '1999-12-31 23:59:59.000001'"),
        ("a", "DATE '2024-02-29'"),
        ("t", "TIME '01:02:03'"),
        ("b", "X'00ff5c'"),
        ("e", "''"),
        ("f", "1.25E-1"),
        ("c", "REPLICATE('é€', 5000)"),
    ];
    for (column, value) in values {
        node.check(
            &format!(
                "INSERT INTO Database.kinds ({column}) VALUES ({value}); INSERT INTO Database.kinds ({column}) VALUES (NULL);
                 DECLARE k ROW; SET k.v[] = SELECT ITEM {column} FROM Database.kinds WHERE {column} = {value};
                 SET R.same = CAST(k.v AS CHARACTER) = CAST({value} AS CHARACTER);"
            ),
            "same=TRUE",
        );
    }
}
