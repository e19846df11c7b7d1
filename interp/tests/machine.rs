//! What holds across runs of the machine: hashed joins equal nested loops, results do not depend on how much of a
//! tree is in memory, long loops stay small, and SHARED variables are safe between threads.

use std::fmt::Write;
use std::sync::Arc;

use esql_interp::{CompileOptions, ComputeMode, Destination, Host, LogEntry, Program, Shared, Source, Vm, compile};
use esql_runtime::domain::{BitStream, DomainId, Options, Output};
use esql_runtime::message::Assembly;
use esql_runtime::tree::Position;
use esql_runtime::{Bytes, CodePage, Result, Value};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

#[derive(Default)]
struct Collector(Vec<u8>);

impl Host for Collector {
    fn propagate(&mut self, vm: &mut Vm, _: Destination, message: Assembly) -> Result<()> {
        let Some(body) = vm.tree.body_of(message.root)? else { return Ok(()) };
        let mut out = Output::new(&mut self.0, None, CodePage::UTF8);
        let outcome = vm.tree.write(body, &Options::default(), &mut out);
        out.finish(outcome)
    }

    fn log(&mut self, _: LogEntry) {}

    fn external(&mut self, _: &str) -> Option<Value> {
        None
    }

    fn property(&mut self, _: &str) -> Value {
        Value::Null
    }
}

fn program(declarations: &str, main: &str) -> Program {
    let text = format!(
        "CREATE COMPUTE MODULE M {declarations} CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN {main} END; END MODULE;"
    );
    let program = compile([&Source::parse("test.esql", text)], CompileOptions::default());
    assert_eq!(program.diagnostics().map(|error| &error.message).collect::<Vec<_>>(), [""; 0]);
    program
}

/// What is propagated, or the number of the root cause.
fn run(vm: &mut Vm, program: &Program, message: &str) -> Result<String, i64> {
    let domain = if message.starts_with('<') { DomainId::XMLNSC } else { DomainId::JSON };
    let (input, mut host) = (Assembly::new(&mut vm.tree), Collector::default());
    let bit_stream = BitStream { source: Bytes::from(message.as_bytes()).into(), code_page: None };
    let body = vm.tree.parse(domain, bit_stream, &Options::default()).unwrap();
    vm.tree.insert(body, input.root, Position::LastChild).unwrap();
    let outcome = vm.run(program, &program.modules()[0], input, ComputeMode::MESSAGE, &mut host);
    let sent = outcome.and_then(|outcome| host.propagate(vm, Destination::Label("".into()), outcome.output));
    vm.reset();
    sent.map(|()| String::from_utf8(host.0).unwrap()).map_err(|exception| exception.root_cause().number)
}

fn with_budget(fields: usize) -> Vm {
    let mut vm = Vm::default();
    vm.tree.set_budget(fields);
    vm
}

/// Keys of a few kinds at a time, so that lists are sometimes of one type and sometimes mixed.
fn rows() -> impl Strategy<Value = String> {
    const KINDS: [&[&str]; 6] = [
        &["1", "2", "3", "10"],
        &["1.0", "2.50", "2.5", "3.00"],
        &[r#""1""#, r#""01""#, r#""2 ""#, r#""2""#, r#""10""#],
        &[r#""a""#, r#""a  ""#, r#""A""#, r#"" a""#, r#""""#, r#"" ""#],
        &["true", "false"],
        &["null"],
    ];
    let keys =
        prop::sample::subsequence(KINDS.to_vec(), 1..=2).prop_map(|kinds| [kinds.concat(), vec!["null"]].concat());
    keys.prop_flat_map(|keys| prop::collection::vec(prop::sample::select(keys), 0..24)).prop_map(|keys| {
        keys.iter().enumerate().map(|(n, key)| format!(r#"{{"n":{n},"k":{key}}}"#)).collect::<Vec<_>>().join(",")
    })
}

/// Each asks with `@` for an equality, which is hashed, or for the same test in a form that is not.
const JOINS: [&str; 5] = [
    "SET OutputRoot.JSON.Data.r[] = SELECT a.n AS a, b.n AS b FROM d.a.Item[] AS a, d.b.Item[] AS b WHERE @(a.k, b.k);",
    "SET OutputRoot.JSON.Data.r[] = SELECT a.n AS a, b.n AS b FROM d.a.Item[] AS a, d.b.Item[] AS b
        WHERE @(CAST(b.k AS DECIMAL), a.k) AND a.n <> b.n;",
    "FOR a AS d.a.Item[] DO
        CREATE LASTCHILD OF OutputRoot.JSON.Data NAME 'r' VALUE (SELECT SUM(b.n) FROM d.b.Item[] AS b WHERE @(b.k, a.k));
    END FOR;",
    // The list changes under the index.
    "FOR a AS d.a.Item[] DO
        CREATE LASTCHILD OF OutputRoot.JSON.Data NAME 'r' VALUE THE(SELECT ITEM b.n FROM d.b.Item[] AS b WHERE @(b.k, a.k));
        IF MOD(a.n, 7) = 6 THEN SET d.b.Item[1].k = a.k; END IF;
        IF a.n = 17 THEN DELETE FIELD d.b.Item[2]; END IF;
    END FOR;",
    "SET cache = d.b;
    FOR a AS d.a.Item[] DO
        CREATE LASTCHILD OF OutputRoot.JSON.Data NAME 'r' VALUE (SELECT COUNT(*) FROM cache.Item[] AS b WHERE @(b.k, a.k));
    END FOR;",
];

fn join(template: &str, hashed: bool) -> Program {
    let (before, rest) = template.split_once("@(").unwrap();
    let (left, rest) = rest.split_once(", ").unwrap();
    let (right, after) = rest.split_once(')').unwrap();
    let test = if hashed { format!("{left} = {right}") } else { format!("NOT {left} <> {right}") };
    let program = program(
        "DECLARE cache SHARED ROW;",
        &format!("DECLARE d REFERENCE TO InputRoot.JSON.Data; {before}{test}{after}"),
    );
    assert_eq!(program.listing("Main").contains("StartJoin"), hashed);
    program
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_hashed_join_gives_what_nested_loops_do(a in rows(), b in rows(), which in 0..JOINS.len(), budget in prop::sample::select(&[8, 1 << 20][..])) {
        let (hashed, nested) = (join(JOINS[which], true), join(JOINS[which], false));
        let (mut vm, mut plain) = (with_budget(budget), Vm::default());
        // An index must not serve the next message.
        for (a, b) in [(&a, &b), (&b, &a), (&b, &b)] {
            let message = format!(r#"{{"a":[{a}],"b":[{b}]}}"#);
            prop_assert_eq!(run(&mut vm, &hashed, &message), run(&mut plain, &nested, &message));
        }
    }
}

fn batch(records: usize) -> String {
    let mut text = String::from("<Batch id='7'><Head>h</Head>");
    for n in 1..=records {
        write!(text, "\n<Order n='{n}'><Key>{}</Key><Note>note &amp; order number {n}</Note></Order>", n % 97).unwrap();
    }
    text + "<Tail>t</Tail></Batch>"
}

const FORWARD_WALKS: [&str; 5] = [
    "FOR o AS b.Order[] DO SET OutputRoot.XMLNSC.O = o; SET OutputRoot.XMLNSC.O.T = b.Tail || b.Head; PROPAGATE; END FOR;",
    "DECLARE o REFERENCE TO b.Order; DECLARE n INTEGER 0;
    WHILE LASTMOVE(o) DO SET n = n + LENGTH(o.Note); MOVE o NEXTSIBLING REPEAT TYPE NAME; END WHILE;
    SET OutputRoot.XMLNSC.N = n;",
    "SET OutputRoot.XMLNSC.N = SELECT SUM(CAST(o.Key AS INTEGER)) FROM b.Order[] AS o WHERE o.Key <> '5';",
    "SET OutputRoot.XMLNSC.All.O[] = SELECT o.Note, CAST(o.Key AS INTEGER) * 1.5 AS Half FROM b.Order[] AS o;",
    "DECLARE i INTEGER 1;
    WHILE i <= CARDINALITY(b.Order[]) DO
        DECLARE scratch ROW b.Order[i];
        SET OutputRoot.XMLNSC.All.O[i].Key = scratch.Key;
        SET i = i + 1;
    END WHILE;",
];

const LOOKING_BACK: [&str; 3] = [
    "FOR o AS b.Order[] DO SET OutputRoot.XMLNSC.All.Last = b.Order[CAST(o.Key AS INTEGER) + 1].Note; END FOR;",
    "DECLARE o REFERENCE TO b.Order[<];
    WHILE LASTMOVE(o) DO CREATE FIRSTCHILD OF OutputRoot.XMLNSC.All FROM o; MOVE o PREVIOUSSIBLING NAME 'Order'; END WHILE;
    SET OutputRoot.XMLNSC.All.Order[3].Key = OutputRoot.XMLNSC.All.Order[<3].Key;",
    "SET OutputRoot = InputRoot;
    FOR o AS OutputRoot.XMLNSC.Batch.Order[] DO IF o.Key < 50 THEN DELETE FIELD o; END IF; END FOR;",
];

fn walk(main: &str) -> Program {
    program("", &format!("DECLARE b REFERENCE TO InputRoot.XMLNSC.Batch; {main}"))
}

#[test]
fn results_do_not_depend_on_the_memory_budget() {
    let message = batch(600);
    for main in FORWARD_WALKS.iter().chain(&LOOKING_BACK) {
        let expected = run(&mut with_budget(usize::MAX / 4), &walk(main), &message).unwrap();
        for budget in [1, 50, 700] {
            assert!(run(&mut with_budget(budget), &walk(main), &message).unwrap() == expected, "{budget}: {main}");
        }
    }
}

#[test]
fn a_forward_walk_keeps_few_fields_in_memory() {
    let message = batch(30_000);
    for main in FORWARD_WALKS {
        let mut vm = with_budget(4000);
        run(&mut vm, &walk(main), &message).unwrap();
        // The whole tree has 120,000.
        assert!(vm.tree.stats().peak_fields < 25_000, "{:?}: {main}", vm.tree.stats());
    }
}

#[test]
fn threads_take_turns_in_an_atomic_block() {
    let program = program(
        "DECLARE hits SHARED INTEGER 0; DECLARE seen SHARED ROW;",
        "BEGIN ATOMIC
            SET hits = hits + 1;
            SET seen.{'n' || CAST(hits AS CHARACTER)} = InputRoot.XMLNSC.In;
            SET OutputRoot.XMLNSC.N = hits * 10000 + CARDINALITY(seen.*[]);
        END;
        -- Outside a block nothing is promised but that it does no harm.
        DECLARE r REFERENCE TO seen.n1;
        SET r.Scratch[] = LIST{1, 2};
        DELETE FIELD r.Scratch;",
    );
    let shared = Arc::new(Shared::default());
    let send = |count| {
        let mut vm = Vm::new(shared.clone());
        (0..count).map(|_| run(&mut vm, &program, "<In><A>1</A></In>").unwrap()).last()
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| send(250))));
    assert_eq!(send(1).unwrap(), "<N>10011001</N>");
}

#[test]
fn an_exception_gives_up_the_locks_that_it_leaves() {
    let program = program(
        "",
        "BEGIN ATOMIC IF InputRoot.XMLNSC.In = 'bad' THEN THROW USER EXCEPTION; END IF; END; SET OutputRoot.XMLNSC.Ok = '';",
    );
    let shared = Arc::new(Shared::default());
    assert_eq!(run(&mut Vm::new(shared.clone()), &program, "<In>bad</In>"), Err(2951));
    assert_eq!(run(&mut Vm::new(shared), &program, "<In>good</In>").unwrap(), "<Ok></Ok>");
}

#[test]
fn a_path_is_advised_only_where_it_would_find_the_name() {
    let library =
        Source::parse("b.esql", "BROKER SCHEMA b DECLARE rate INT; CREATE FUNCTION tax() RETURNS INT RETURN 1;");
    let advice = |expr: &str| {
        let user = Source::parse("a.esql", format!("DECLARE own INT; CREATE FUNCTION f() RETURNS INT RETURN {expr};"));
        let program = compile([&library, &user], CompileOptions::default());
        program.diagnostics().next().unwrap().help.clone()
    };
    for expr in ["rate", "TAX()"] {
        assert_eq!(advice(expr).unwrap(), "the schema b has one: add `PATH b;` at the top of this file");
    }
    for expr in ["own()", "rate()", "tax", "RATE"] {
        assert_eq!(advice(expr), None, "{expr}");
    }
}

#[test]
fn no_form_of_assignment_changes_a_constant_row() {
    for statement in ["SET k.a = 2", "SET k.a VALUE = 2", "SET k.a NAME = 'b'", "CALL ABS(2) INTO k.a"] {
        let text = format!("CREATE PROCEDURE p() BEGIN DECLARE k CONSTANT ROW ROW(1 AS a); {statement}; END;");
        let program = compile([&Source::parse("test.esql", text)], CompileOptions::default());
        assert_eq!(program.diagnostics().map(|error| error.code).collect::<Vec<_>>(), ["read-only"], "{statement}");
    }
}

#[test]
fn a_path_keeps_the_values_that_it_read_before_a_call() {
    let next = "CREATE FUNCTION next(INOUT i INTEGER) RETURNS INTEGER BEGIN SET i = i + 1; RETURN 7; END;";
    for (statement, wanted) in [
        ("SET r.a[i] = next(i)", "<r><a>7</a></r>"),
        ("SET r.a[i + 0] = next(i)", "<r><a>7</a></r>"),
        ("SET r.a[<i] VALUE = next(i)", "<r><a>7</a></r>"),
        ("CREATE FIELD r.a[i] VALUE next(i)", "<r><a>7</a></r>"),
        ("SET r.a[i].{'b' || CAST(next(i) AS CHARACTER)} = i", "<r><a>0<b7>2</b7></a></r>"),
    ] {
        let main = format!(
            "DECLARE i INTEGER 1; SET OutputRoot.XMLNSC.r.a = 0; DECLARE r REFERENCE TO OutputRoot.XMLNSC.r; {statement};"
        );
        assert_eq!(run(&mut Vm::default(), &program(next, &main), "<m/>").as_deref(), Ok(wanted), "{statement}");
    }
}
